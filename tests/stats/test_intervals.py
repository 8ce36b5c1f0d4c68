import numpy as np
import pytest
from scipy import stats

from turgor.core.target import Target
from turgor.stats.intervals import class_intervals, intervals
from turgor.stats.metrics import plant_sums

CLASSES, VALUE = Target("y", "classes", ("wet", "dry")), Target("y", "value")


def accuracy(right, plants):
    truth = plants % 2
    return intervals(plant_sums(truth, np.where(right, truth, 1 - truth), plants, CLASSES), CLASSES)["accuracy"]


def test_measuring_the_same_plants_again_does_not_narrow_an_interval():
    right = np.arange(20) % 3 > 0
    again, once = accuracy(np.repeat(right, 30), np.repeat(np.arange(20), 30)), accuracy(right, np.arange(20))
    assert (again.low, again.high) == pytest.approx((once.low, once.high), abs=0.005)


@pytest.mark.parametrize(("right", "plants", "slack"), [(8, 8, 1e-9), (0, 8, 1e-9), (150, 200, 0.002)])
def test_with_a_row_a_plant_accuracy_has_the_exact_binomial_interval(right, plants, slack):
    found = accuracy(np.arange(plants) < right, np.arange(plants))
    assert (found.low, found.high) == pytest.approx(stats.binomtest(right, plants).proportion_ci(), abs=slack)


def test_one_wrong_row_does_not_make_rows_count_as_plants():
    by_rows = stats.binomtest(39, 40).proportion_ci().low
    assert accuracy(np.arange(40) > 0, np.repeat(np.arange(8), 5)).low < by_rows - 0.15


def test_a_rare_class_rests_on_its_own_plants():
    truth = (np.arange(24) < 3).astype(int)
    sums = plant_sums(truth, truth, np.arange(24), CLASSES)
    assert class_intervals(sums, CLASSES)[1]["sensitivity"].low == pytest.approx(0.025 ** (1 / 3))
    assert intervals(sums, CLASSES)["mcc"].low < 0.5


def test_bias_has_the_t_interval_of_the_plants_means():
    errors, plants = np.random.default_rng(0).normal(size=30), np.arange(30) // 5
    found = intervals(plant_sums(np.arange(30.0), np.arange(30) + errors, plants, VALUE), VALUE)["bias"]
    expected = stats.ttest_1samp(errors.reshape(6, 5).mean(axis=1), 0).confidence_interval()
    assert (found.low, found.high) == pytest.approx(expected)


@pytest.mark.parametrize(("count", "widest"), [(6, 5.0), (12, 2.6), (100, 1.35)])
def test_rmse_intervals_hold_the_truth_where_errors_come_by_the_plant(count, widest):
    rng, plants, found = np.random.default_rng(0), np.repeat(np.arange(count), 5), []
    for _ in range(300):
        truth = rng.normal(size=len(plants))
        errors = 0.96 * rng.normal(size=count)[plants] + 0.28 * rng.normal(size=len(plants))
        found.append(intervals(plant_sums(truth, truth + errors, plants, VALUE), VALUE)["rmse"])
    assert np.mean([each.low <= 1 <= each.high for each in found]) >= 0.92
    assert np.median([each.high / each.low for each in found]) < widest


def test_accuracy_intervals_from_few_plants_hold_the_truth():
    rng, plants = np.random.default_rng(0), np.repeat(np.arange(8), 20)
    found = [accuracy(rng.random(160) < rng.beta(0.8, 0.2, 8)[plants], plants) for _ in range(200)]
    assert np.mean([each.low <= 0.8 <= each.high for each in found]) >= 0.92


@pytest.mark.parametrize(("plants", "inflation"), [(4, 2), (12, 1.5), (60, 1.1)])
def test_cross_validation_inflates_a_t_interval_s_variance(plants, inflation):
    truth, errors = np.random.default_rng(0).normal(size=(2, plants))
    sums = plant_sums(truth, truth + errors, np.arange(plants), VALUE)
    textbook = stats.ttest_1samp(errors, 0).confidence_interval()
    plain, inflated = (intervals(sums, VALUE, cross_validated=each)["bias"] for each in (False, True))
    assert (plain.low, plain.high) == pytest.approx(textbook)
    assert inflated.high - inflated.low == pytest.approx((textbook.high - textbook.low) * inflation**0.5)
