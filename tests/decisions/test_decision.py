from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from turgor.core.calibration import ClassCalibration, ValueCalibration
from turgor.core.errors import InputError
from turgor.core.target import GAS_EXCHANGE_LABELS, WATER_POTENTIAL_LABELS, Target
from turgor.design.days import read_days
from turgor.model.decisions.course import PlantDay, current_decision, dry_spells
from turgor.model.decisions.decision import Decision, decide
from turgor.model.decisions.doubts import next_step
from turgor.model.decisions.policy import Policy
from turgor.model.decisions.pooling import ScoredInputs
from turgor.model.decisions.symptoms import warning_cells
from turgor.model.decisions.threshold import Threshold, threshold_for
from turgor.steps.watch.smoothing import Smoother, TimedInput

STAGES = Target("stress", "ordered", GAS_EXCHANGE_LABELS)
POTENTIAL = Target("mpa", "value")
# Scores are log probabilities.
AS_GIVEN = ClassCalibration(tuple(map(tuple, np.eye(3))), (0, 0, 0), (1 / 3,) * 3, (0.1,) * 3, ordered=True)
POLICY = Policy(STAGES, AS_GIVEN, threshold_for(STAGES))
WET, DRY = [0.94, 0.05, 0.01], [0.02, 0.58, 0.4]


def scored(views, status, scores, columns=None):
    unseen, no_drift = np.zeros(len(scores), bool), np.full(len(scores), "")
    return ScoredInputs(scores=scores, status=status, views=views, in_training=unseen, drift=no_drift, columns=columns)


def one(rows, policy=POLICY, views=None, status=None, force=False, columns=None):
    scores = np.array(rows, float).reshape(len(rows), -1) if policy.target.is_value else np.log(rows)
    views, status = np.array(views or range(len(rows))), np.array(status or ["ok"] * len(rows))
    (found,) = decide(policy, np.zeros(len(rows), int), scored(views, status, scores, columns), force)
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
    assert (few.decision, few.doubt, few.prediction) == ("check", "few_usable_inputs", "normal")
    assert one([DRY], status=["unfamiliar"]).prediction is None
    forced = one([DRY], status=["unfamiliar"], force=True)
    assert (forced.decision, forced.prediction) == ("check", "early_drought")


@pytest.mark.parametrize(
    ("change", "doubt"),
    [
        ({"no_skill": True}, "no_skill"),
        ({"threshold": None}, "no_line"),
        ({"threshold": None, "no_skill": True}, "no_line"),
        ({"min_distinct": 2}, "few_distinct_inputs"),
        # Whatever its words, a finding is a flaw of the model.
        ({"doubts": ("no irrigation line {has} drifted",)}, "serious_finding"),
    ],
)
def test_no_advice_without_skill_or_a_line(change, doubt):
    found = one([DRY], replace(POLICY, **change))
    assert (found.decision, found.doubt, found.prediction) == ("check", doubt, "early_drought")
    assert found.reason and next_step(found.doubt)


SURELY_WET = [0.9998, 0.0001, 0.0001]
LINE = Policy(POTENTIAL, ValueCalibration(0.2), Threshold(below=-1))


@pytest.mark.parametrize(("policy", "wet", "dry"), [(POLICY, SURELY_WET, DRY), (LINE, -0.2, -1.3)])
@pytest.mark.parametrize(
    ("wet_count", "dry_count", "doubt"), [(4, 1, "dry_inputs"), (12, 3, "dry_inputs"), (5, 1, None), (13, 3, None)]
)
def test_no_wait_while_a_fifth_of_the_inputs_are_dry(policy, wet, dry, wet_count, dry_count, doubt):
    found = one([wet] * wet_count + [dry] * dry_count, policy)
    assert (found.decision, found.doubt) == ("check" if doubt else "wait", doubt)


@pytest.mark.parametrize("views", [[0] * 8 + [1, 2], [*range(8), 8, 8]])
def test_copies_hide_no_dry_fifth(views):
    assert one([SURELY_WET] * 8 + [DRY] * 2, views=views).doubt == "dry_inputs"
    assert one([SURELY_WET] * 50 + [DRY], views=[*range(4)] * 12 + [0, 0, 4]).doubt == "dry_inputs"


def test_only_inputs_that_are_pooled_and_predicted_dry_count():
    assert one([[0.4, 0.5, 0.1]]).decision == "check"
    assert one([SURELY_WET] * 4 + [[0.4, 0.5, 0.1]]).doubt == "dry_inputs"
    assert one([SURELY_WET] * 4 + [[0.5, 0.4, 0.1]]).decision == "wait"
    status = ["ok"] * 4 + ["unfamiliar"]
    assert one([SURELY_WET] * 4 + [DRY], status=status).decision == "wait"
    assert one([SURELY_WET] * 4 + [DRY], status=status, force=True).doubt == "dry_inputs"


def test_only_inputs_that_contradict_each_other_change_the_reason_of_a_check():
    assert one([DRY, WET]).doubt == "dry_inputs"
    assert one([DRY, [0.8, 0.15, 0.05]]).doubt == one([[0.4, 0.5, 0.1], WET]).doubt == "either_side"
    assert one([DRY] * 9 + [WET]).decision == "irrigate"


def test_the_reason_lists_the_columns_that_vary_among_the_pooled_inputs():
    columns = pd.DataFrame({"id": list("abcdef"), "visit": list("111122"), "note": [*"xxxxx", "torn"]}, dtype="str")
    found = one([SURELY_WET] * 4 + [DRY, DRY], status=["ok"] * 5 + ["invalid"], columns=columns)
    assert "1 of 5" in found.reason and found.reason.endswith("'visit', 'id'")


@given(st.lists(st.floats(-2, 0), min_size=1, max_size=12))
def test_a_wait_always_has_under_a_fifth_of_dry_inputs(values):
    dry = [one([value], LINE).decision == "irrigate" for value in values]
    assert one(values, LINE).decision != "wait" or 5 * sum(dry) < len(values)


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
    for group, found in enumerate(decide(POLICY, groups, scored(views, status, scores))):
        own = groups == group
        assert [found] == list(decide(POLICY, groups[own] * 0, scored(views[own], status[own], scores[own])))
        assert not found.usable or sum(found.probabilities.values()) == pytest.approx(1, abs=1e-5)


def test_smoothing_hides_no_dry_frame_and_follows_a_change():
    smoother, rows = Smoother(2), [WET] * 30 + [DRY] + [WET] * 9 + [DRY] * 21
    actions = [smoother.add(POLICY, TimedInput(at / 10, np.log(row))).decision for at, row in enumerate(rows)]
    assert set(actions[:30] + actions[31:40]) == {"wait"}
    assert actions[30] == actions[40] == actions[50] == "check" and actions[-1] == "irrigate"


def test_smoothing_rides_out_a_frame_that_is_unsure_or_unusable():
    wet, unsure = np.log(WET), np.log([0.5, 0.25, 0.25])
    for stray in (TimedInput(1, unsure), TimedInput(1, np.log(DRY), status="invalid")):
        smoother = Smoother(2)
        for at in range(10):
            smoother.add(POLICY, TimedInput(at / 10, wet))
        assert Smoother(2).add(POLICY, stray).decision == "check"
        assert smoother.add(POLICY, stray).decision == "wait"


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


def course_of(letters):
    actions = {"w": "wait", "c": "check", "i": "irrigate"}
    return [PlantDay(str(day), Decision(actions[letter], "", 1, 1, 1)) for day, letter in enumerate(letters)]


@pytest.mark.parametrize(("course", "starts"), [("wcici", [2]), ("iwwi", [0, 3]), ("wiw", [1]), ("wcc", [])])
def test_a_dry_spell_runs_from_irrigate_to_wait(course, starts):
    assert [spell.start for spell in dry_spells(course_of(course))] == starts


@pytest.mark.parametrize(("course", "symptoms", "warning"), [("iiwi", 1, 1), ("iwwi", 2, -1), ("iww", 2, None)])
def test_the_warning_is_of_the_spell_that_holds_at_the_symptoms_or_follows_them(course, symptoms, warning):
    days = read_days(pd.Series(range(len(course)), dtype="str"))
    assert warning_cells(course_of(course), days.numbers, symptoms, days)["warning_days"] == warning


@pytest.mark.parametrize(
    ("day", "doubt"), [("undated", "undated_inputs_disagree"), ("3", "models_disagree"), ("2", None)]
)
def test_dry_inputs_that_may_be_as_recent_hold_back_a_wait(day, doubt):
    course = [PlantDay(day, one([SURELY_WET] * 4 + [DRY])), PlantDay("3", one([WET]))]
    assert current_decision(course).doubt == doubt


@pytest.mark.parametrize(("doubt", "decision"), [("no_watered_plant", "check"), ("no_usable_input", "wait")])
def test_an_undated_input_that_could_not_be_judged_holds_back_a_wait_unless_it_is_unusable(doubt, decision):
    course = [PlantDay("undated", one([DRY]).doubted(doubt)), PlantDay("3", one([WET]))]
    assert current_decision(course).decision == decision


@pytest.mark.parametrize(
    ("classes", "middle", "worst"),
    [
        ("control,mild,severe", "mild", "severe"),
        ("high,low,medium", "medium", "high"),
        ("none,severe,very_severe", "severe", "very_severe"),
        ("Control,Moderately stressed,Severely stressed", "Moderately stressed", "Severely stressed"),
        ("Mild drought,Moderate drought,Watered", "Mild drought", "Moderate drought"),
    ],
)
def test_a_middle_degree_of_unordered_classes_is_no_line(classes, middle, worst):
    target = Target("level", "classes", tuple(classes.split(",")))
    with pytest.raises(InputError, match="have no order"):
        threshold_for(target, middle)
    assert set(threshold_for(target, [middle, worst]).classes) == {middle, worst}
    assert threshold_for(target, worst) == Threshold((worst,))


def test_a_list_of_degrees_must_reach_the_worst_unless_they_are_amounts_of_water():
    with pytest.raises(InputError, match="after 'moderate'"):
        threshold_for(Target("level", "classes", ("mild", "moderate", "none", "severe")), "mild,moderate")
    assert threshold_for(Target("water", "classes", ("high", "low", "medium")), "low,medium").classes == (
        "low",
        "medium",
    )


def test_one_stress_among_others_is_a_line():
    assert threshold_for(Target("y", "classes", ("control", "drought", "high_heat")), "drought") == Threshold(
        ("drought",)
    )


def test_amounts_are_taken_as_named():
    water = Target("irrigation", "ordered", ("none", "low", "high"))
    assert threshold_for(water) is None and threshold_for(water, "none, low") == Threshold(("none", "low"))
    with pytest.raises(InputError, match="Name all"):
        threshold_for(water, "low")


def test_a_table_gives_the_chance_past_the_line_and_the_next_step():
    dry, unsure = one([DRY]).cells(POLICY), one([[0.8, 0.15, 0.05]]).cells(POLICY)
    assert (dry["p_dry"], dry["next_step"]) == (pytest.approx(0.98), "")
    assert (unsure["p_dry"], unsure["next_step"]) == (pytest.approx(0.2), next_step("either_side"))
    assert one([-1], LINE).p_dry == 0.5
    assert one([DRY], replace(POLICY, threshold=None)).p_dry is None
    assert one([DRY], status=["unfamiliar"], force=True).p_dry is None


def test_a_class_called_dry_is_not_taken_for_the_chance_past_the_line():
    target = Target("state", "ordered", ("wet", "dry", "wilted"))
    policy = Policy(target, AS_GIVEN, threshold_for(target, "dry"))
    cells = one([DRY], policy).cells(policy)
    assert (cells["p_dry"], cells["p_class_dry"]) == pytest.approx((0.98, 0.58))
