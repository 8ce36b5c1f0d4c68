import pandas as pd
import pytest

from turgor.core.target import Target
from turgor.model.decisions.threshold import threshold_for
from turgor.training.labels import encode, infer_target

SPELLINGS = ["well-watered", "well watered", "Well_watered", "WellWatered", "well  watered.", "well-watered"]


def column(*labels):
    return pd.Series(labels, name="stress", dtype="str")


def test_spellings_of_a_class_are_one_under_the_commonest():
    labels = column("dry", *SPELLINGS)
    target = infer_target(labels, None)
    assert target.classes == ("dry", "well-watered")
    assert encode(labels, target).tolist() == [0] + [1] * len(SPELLINGS)


def test_the_order_and_the_irrigation_line_take_any_spelling():
    target = infer_target(column("very dry", *SPELLINGS), ["well_watered", "very-dry"])
    assert target.classes == ("well_watered", "very-dry")
    assert threshold_for(target, "Very dry").classes == ("very-dry",)


def test_turgors_own_labels_are_known_in_any_spelling():
    target = infer_target(column("Early drought", "early-drought", "normal"), None)
    assert (target.kind, target.classes) == ("ordered", ("normal", "early_drought"))


@pytest.mark.parametrize(
    "pair",
    [("-1", "1"), ("+N", "-N"), ("N", "-N"), ("N-", "N"), ("1-2", "12"), ("1_2", "12"), ("1 2", "12"), ("T-1", "T1")],
)
def test_signs_and_ranges_keep_classes_apart(pair):
    labels = column(*pair)
    assert sorted(encode(labels, infer_target(labels, None))) == [0, 1]


def test_a_stored_model_with_two_spellings_as_classes_keeps_both():
    target = Target("stress", "classes", ("dry", "well watered", "well-watered"))
    assert encode(column("Well-watered", "well watered", "dry"), target).tolist() == [2, 1, 0]
