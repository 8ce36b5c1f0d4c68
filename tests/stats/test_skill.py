from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from turgor.core.calibration import Predictions
from turgor.core.target import Target
from turgor.show.verdict import verdict
from turgor.stats.evaluation import Scored
from turgor.stats.skill import p_value
from turgor.stats.summary import summarise

CLASSES, VALUE = Target("stress", "classes", ("wet", "dry")), Target("mpa", "value")


def classes(truth, plants, p_dry=None):
    """Scored rows; without `p_dry`, all are predicted rightly."""
    p = 0.1 + 0.8 * truth if p_dry is None else p_dry
    both = np.column_stack([1 - p, p])
    return Scored(CLASSES, np.arange(len(p)), truth, plants, Predictions(both.argmax(axis=1), both, both > 0.2))


def values(truth, predicted, plants):
    found = Predictions(predicted, np.empty((len(truth), 0)), predicted[:, None] + [-1, 1])
    return Scored(VALUE, np.arange(len(truth)), truth, plants, found)


def faultless(dry, wet, rows=5):
    plants = np.repeat(np.arange(dry + wet), rows)
    return classes((plants < dry).astype(int), plants)


@pytest.mark.parametrize(("count", "slack"), [(7, 1e-9), (30, 0.015), (600, 0.015)])
def test_with_one_label_a_plant_it_is_the_permutation_test_of_plant_means(count, slack):
    rng = np.random.default_rng(count)
    plants = np.repeat(np.arange(count), rng.integers(1, 6, count))
    p = (0.5 + 0.15 / count**0.5 * (plants % 2) + rng.normal(0, 0.1, len(plants))).clip(0, 1)
    means = np.bincount(plants, p) / np.bincount(plants)
    expected = stats.permutation_test(
        (means[1::2], means[::2]), lambda a, b, axis: a.mean(axis) - b.mean(axis), alternative="greater", rng=0
    )
    assert p_value(classes(plants % 2, plants, p)) == pytest.approx(expected.pvalue, abs=slack)


@pytest.mark.parametrize(
    ("dry", "wet", "needed"), [(4, 4, None), (3, 21, None), (3, 4, None), (3, 3, 7), (2, 2, 7), (1, 10, 12)]
)
def test_faultless_plants_show_skill_unless_they_are_too_few(dry, wet, needed):
    evaluation = summarise(faultless(dry, wet, rows=50), "plant")
    assert (evaluation.skill, evaluation.plants_needed) == (needed is None, needed)
    assert (f"at least {needed} plants" in verdict(evaluation, CLASSES)[0]) == bool(needed)


@pytest.mark.parametrize(("count", "needed"), [(4, 6), (6, None)])
def test_plants_that_all_dry_out_alike_count_one_by_one(count, needed):
    evaluation = summarise(classes(np.tile([0, 0, 1, 1], count), np.repeat(np.arange(count), 4)), "plant")
    assert evaluation.p_value == pytest.approx(2.0**-count, rel=0.1)
    assert (evaluation.skill, evaluation.plants_needed) == (needed is None, needed)


def test_plants_that_drift_each_their_own_way_seldom_show_skill():
    rng, plants, days = np.random.default_rng(0), np.repeat(np.arange(4), 30), np.tile(np.linspace(-1, 1, 30), 4)
    drifts = (0.5 + 0.1 * rng.normal(size=4)[plants] * days for _ in range(200))
    assert np.mean([p_value(classes((days > 0).astype(int), plants, p)) <= 0.03 for p in drifts]) <= 0.04


def test_three_large_sites_that_agree_show_skill():
    rng, sites = np.random.default_rng(0), np.repeat(np.arange(3), 200)
    truth = rng.normal(size=600)
    assert summarise(values(truth, 0.7 * truth + rng.normal(0, 0.5, 600), sites), "site").skill


def test_a_value_model_worse_than_the_mean_has_no_skill():
    truth = np.arange(20.0)
    evaluation = summarise(values(truth, truth + 10, np.arange(20)), "plant")
    assert evaluation.p_value < 0.001
    assert not evaluation.skill


def test_the_verdict_calls_groups_what_they_are():
    text = " ".join(verdict(summarise(faultless(4, 4), "Species_Code"), CLASSES))
    assert "On new species, expect" in text
    assert "40 samples of 8 species" in text
    assert "plants" not in text


@pytest.mark.parametrize(("group", "same_plants"), [("plant", True), (None, False)])
def test_rows_that_may_be_of_the_same_plants_promise_nothing_of_new_ones(group, same_plants):
    evaluation = summarise(faultless(10, 10), group, same_plants=same_plants)
    assert evaluation.skill != same_plants
    assert not any("On new" in each or "expect" in each for each in verdict(evaluation, CLASSES))


def test_an_evaluation_shows_itself_briefly():
    evaluation = summarise(faultless(4, 4), "plot")
    assert repr(evaluation) == "<turgor.Evaluation: MCC 1.00 (0.26 to 1.00) on 8 plots, skill>"
    assert repr(replace(evaluation, skill=False)).endswith("no skill shown>")
    assert evaluation.to_frame().iloc[0].tolist() == ["mcc", 1, pytest.approx(2 * 0.025 ** (1 / 8) - 1), 1]
    assert "balanced_accuracy" in evaluation._repr_html_()
