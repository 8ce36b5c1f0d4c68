from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from turgor.core.calibration import ClassCalibration, ValueCalibration
from turgor.core.errors import InputError
from turgor.core.target import GAS_EXCHANGE_LABELS, WATER_POTENTIAL_LABELS, Target
from turgor.model.decisions.course import turning_point
from turgor.model.decisions.decision import Evidence, decide
from turgor.model.decisions.policy import Policy
from turgor.model.decisions.threshold import Threshold, threshold_for
from turgor.steps.watch.smoothing import Smoother

STAGES = Target("stress", "ordered", GAS_EXCHANGE_LABELS)
POTENTIAL = Target("mpa", "value")
# Scores are log probabilities.
AS_GIVEN = ClassCalibration(tuple(map(tuple, np.eye(3))), (0, 0, 0), (1 / 3,) * 3, (0.1,) * 3, ordered=True)
POLICY = Policy(STAGES, AS_GIVEN, threshold_for(STAGES))
WET, DRY = [0.94, 0.05, 0.01], [0.02, 0.58, 0.4]


def evidence(views, status, scores):
    return Evidence(scores, np.array(status), np.array(views), np.zeros(len(scores), bool), np.full(len(scores), ""))


def one(rows, policy=POLICY, views=None, status=None, force=False):
    scores = np.array(rows, float).reshape(len(rows), -1) if policy.target.is_value else np.log(rows)
    views, status = np.array(views or range(len(rows))), np.array(status or ["ok"] * len(rows))
    (found,) = decide(policy, np.zeros(len(rows), int), evidence(views, status, scores), force)
    return found


@pytest.mark.parametrize(
    ("row", "action", "plausible"),
    [
        (WET, "wait", ("normal",)),
        (DRY, "irrigate", ("early_drought", "late_drought")),
        ([0.8, 0.15, 0.05], "check", ("normal", "early_drought")),
        ([0.15, 0.05, 0.8], "check", GAS_EXCHANGE_LABELS),
    ],
)
def test_check_is_for_plausible_classes_on_both_sides(row, action, plausible):
    found = one([row])
    assert (found.decision, found.plausible) == (action, plausible)
    assert found.confidence == pytest.approx(max(row))


def test_repeating_an_input_adds_no_confidence():
    assert one([[0.8, 0.15, 0.05]] * 50).confidence == pytest.approx(0.8)


def test_fifty_copies_weigh_as_much_as_one():
    found = one([WET] * 50 + [DRY] * 2, views=[0] * 50 + [1, 2])
    assert (found.inputs, found.usable, found.distinct) == (52, 52, 3)
    geometric = np.cbrt(np.prod([WET, DRY, DRY], axis=0))
    assert list(found.probabilities.values()) == pytest.approx(geometric / geometric.sum(), rel=1e-5)
    assert one([WET] * 50, replace(POLICY, min_distinct=2), views=[0] * 50).decision == "check"


def test_a_sharp_model_does_not_settle_inputs_that_disagree():
    sharp = replace(POLICY, calibration=replace(AS_GIVEN, floors=(0.95,) * 3))
    assert one([[0.99, 0.009, 0.001]] * 3 + [[0.009, 0.99, 0.001]] * 2, sharp).decision == "check"


def test_one_extreme_input_does_not_overrule_the_rest():
    found = one([WET, WET, [1e-30, 1e-15, 1]])
    assert (found.decision, found.plausible) == ("check", GAS_EXCHANGE_LABELS)


def test_unusable_inputs_are_counted_but_not_pooled():
    half = one([WET, DRY], status=["ok", "unfamiliar"])
    assert (half.decision, half.usable, half.confidence) == ("wait", 1, pytest.approx(0.94))
    few = one([WET, DRY, DRY], status=["ok", "unfamiliar", "invalid"])
    assert (few.decision, few.reason, few.prediction) == ("check", "only 1 of 3 inputs can be used", "normal")
    assert one([DRY], status=["unfamiliar"]).prediction is None
    forced = one([DRY], status=["unfamiliar"], force=True)
    assert (forced.decision, forced.prediction) == ("check", "early_drought")


@pytest.mark.parametrize("change", [{"no_skill": True}, {"threshold": None}, {"doubts": ("it is confounded",)}])
def test_no_advice_without_skill_or_a_line(change):
    found = one([DRY], replace(POLICY, **change))
    assert found.decision == "check" and found.reason and found.prediction == "early_drought"


@pytest.mark.parametrize(
    ("line", "values", "action"),
    [
        (Threshold(below=-1), [-1.3, -1.5], "irrigate"),
        (Threshold(below=-1), [-1.1], "check"),
        (Threshold(below=-1), [-0.5], "wait"),
        (Threshold(below=-1), [0.0, -1.4], "check"),
        (Threshold(above=0), [0.3], "irrigate"),
        (Threshold(above=1), [0.3], "wait"),
    ],
)
def test_a_value_is_decided_by_its_whole_range(line, values, action):
    found = one(values, Policy(POTENTIAL, ValueCalibration(0.2), line))
    assert (found.decision, found.prediction) == (action, pytest.approx(np.mean(values), rel=1e-5))
    assert found.high - found.low >= 0.4 - 1e-9


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), st.booleans(), st.floats(-5, 5)), min_size=1))
def test_a_plant_is_decided_alike_alone_and_among_others(rows):
    plants, views, ok, slopes = map(np.array, zip(*rows, strict=True))
    groups = np.unique(plants, return_inverse=True)[1]
    status, scores = np.where(ok, "ok", "invalid"), np.outer(slopes, [-1, 0, 1])
    for group, found in enumerate(decide(POLICY, groups, evidence(views, status, scores))):
        own = groups == group
        assert [found] == list(decide(POLICY, groups[own] * 0, evidence(views, status, scores)[own]))
        assert not found.usable or sum(found.probabilities.values()) == pytest.approx(1, abs=1e-5)


def test_smoothing_rides_out_a_stray_frame_and_follows_a_change():
    smoother, rows = Smoother(2), [WET] * 30 + [DRY] + [WET] * 9 + [DRY] * 21
    actions = [
        smoother.add(POLICY, at / 10, evidence([0], ["ok"], np.log([row]))).decision for at, row in enumerate(rows)
    ]
    assert set(actions[:40]) == {"wait"} and actions[50] == "check" and actions[-1] == "irrigate"


@pytest.mark.parametrize(
    ("classes", "kind", "named", "thirsty"),
    [
        (GAS_EXCHANGE_LABELS, "ordered", [], ("early_drought", "late_drought")),
        (WATER_POTENTIAL_LABELS, "ordered", [], ("moderate", "high", "very_high")),
        (("none", "high"), "ordered", [], ("high",)),
        (("none", "low"), "ordered", [], None),
        (("dry", "wet"), "classes", [], None),
        (WATER_POTENTIAL_LABELS, "ordered", ["High "], ("high", "very_high")),
        (("DR", "SD", "WW"), "classes", ["dr", "sd"], ("DR", "SD")),
        (("0", "1", "2", "3"), "classes", ["2"], ("2", "3")),
    ],
)
def test_lines(classes, kind, named, thirsty):
    assert threshold_for(Target("stress", kind, classes), named) == (thirsty and Threshold(thirsty))


@pytest.mark.parametrize(
    ("target", "line", "message"),
    [
        (STAGES, {"classes": ["wilted"]}, "no class 'wilted'"),
        (STAGES, {"classes": ["normal"]}, "every class"),
        (STAGES, {"below": 1}, "irrigate_from="),
        (POTENTIAL, {"classes": ["-1"]}, "irrigate_below="),
        (POTENTIAL, {"below": 1, "above": 2}, "one number"),
        (POTENTIAL, {"below": float("nan")}, "one number"),
    ],
)
def test_wrong_lines(target, line, message):
    with pytest.raises(InputError, match=message):
        threshold_for(target, **line)


@pytest.mark.parametrize(
    ("course", "until", "start"),
    [
        ("wcici", None, 2),
        ("iwwi", None, 3),
        ("wiw", None, 1),
        ("wcc", None, None),
        ("iiwi", 1, 0),
        ("iwwi", 2, 3),
        ("iww", 2, None),
    ],
)
def test_turning_points(course, until, start):
    assert turning_point([{"w": "wait", "c": "check", "i": "irrigate"}[day] for day in course], until) == start


def test_amounts_are_taken_as_named():
    water = Target("irrigation", "ordered", ("none", "low", "high"))
    assert threshold_for(water) is None and threshold_for(water, "none, low") == Threshold(("none", "low"))
    with pytest.raises(InputError, match="Name all"):
        threshold_for(water, "low")
