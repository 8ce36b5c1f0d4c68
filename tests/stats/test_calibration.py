import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, ndtr

from turgor.core.calibration import interpret
from turgor.core.target import Target
from turgor.stats.calibration import calibrate, conformal_quantile, small_sample_widening


def one_in_ten(count, seed):
    """Scores of a fit with balanced weights, whose true log odds are known."""
    rng = np.random.default_rng(seed)
    y = (rng.random(count) < 0.1).astype(int)
    x = rng.normal(2 * y - 1)
    return np.column_stack([-x, x]) * 7, y, expit(2 * x + np.log(1 / 9))


def test_probabilities_are_those_of_the_data_and_the_rare_class_is_covered():
    scores, y, _ = one_in_ten(3000, 0)
    calibration = calibrate(scores, y, np.arange(3000), Target("y", "classes", ("wet", "dry")))
    scores, y, truth = one_in_ten(5000, 1)
    found = interpret(calibration, scores)
    assert np.abs(found.probabilities[:, 1] - truth).mean() < 0.015
    for code in (0, 1):
        assert found.plausible[y == code, code].mean() >= 0.87
    assert found.predicted[y == 1].mean() > (truth[y == 1] > 0.5).mean() + 0.1


def test_a_class_of_one_in_ten_is_named_from_one_chance_in_four():
    scores, y, truth = one_in_ten(3000, 0)
    calibration = calibrate(scores, y, np.arange(3000), Target("y", "classes", ("wet", "dry")))
    predicted = interpret(calibration, scores).predicted
    assert set(predicted[truth < 0.21]) == {0}
    assert set(predicted[truth > 0.29]) == {1}


@given(st.integers(0, 100))
def test_plausible_ordered_classes_are_contiguous_and_hold_the_prediction(seed):
    rng, y = np.random.default_rng(seed), np.arange(100) % 5
    calibration = calibrate(
        np.eye(5)[y] + rng.normal(0, 0.5, (100, 5)), y, np.arange(100), Target("y", "ordered", tuple("abcde"))
    )
    found = interpret(calibration, rng.normal(0, 1, (50, 5)))
    np.testing.assert_allclose(found.probabilities.sum(axis=1), 1)
    for kept, predicted in zip(found.plausible, found.predicted, strict=True):
        assert kept[predicted]
        assert np.ptp(np.flatnonzero(kept)) + 1 == kept.sum()


@given(st.lists(st.floats(0, 9), min_size=9, max_size=60))
def test_with_a_row_a_plant_the_quantile_is_the_textbook_one(errors):
    rank = math.ceil(9 * (len(errors) + 1) / 10)
    assert conformal_quantile(np.array(errors), np.arange(len(errors))) == sorted(errors)[rank - 1]


def test_one_much_measured_plant_does_not_set_the_range():
    errors, plants = np.r_[np.zeros(1000), np.arange(1, 20)], np.r_[np.zeros(1000), np.arange(1, 20)]
    assert conformal_quantile(errors, plants) == 18


def test_scores_that_point_the_wrong_way_are_not_turned_round():
    scores, y, _ = one_in_ten(500, 0)
    calibration = calibrate(-scores, y, np.arange(500), Target("y", "classes", ("wet", "dry")))
    assert interpret(calibration, -scores).probabilities[:, 1] == pytest.approx(y.mean(), abs=0.02)


def test_a_class_that_the_few_held_out_plants_lack_is_still_predicted():
    rng, y = np.random.default_rng(0), np.arange(300) % 3
    scores = 4 * np.eye(3)[y] + rng.normal(size=(300, 3))
    held_out = np.where(((y < 2) & (np.arange(300) < 60))[:, None], scores, np.nan)
    calibration = calibrate(held_out, y, np.arange(300), Target("y", "ordered", tuple("abc")))
    assert (interpret(calibration, scores).predicted[y == 2] == 2).mean() > 0.9


@pytest.mark.parametrize(("count", "rows", "widest"), [(6, 1, 1.4), (6, 10, 1.6), (12, 10, 1.35), (200, 5, 1.05)])
def test_ranges_hold_a_new_plant_and_narrow_as_plants_are_added(count, rows, widest):
    rng, plants = np.random.default_rng(0), np.repeat(np.arange(count), rows)
    errors = (0.96 * rng.normal(size=count)[plants] + 0.28 * rng.normal(size=len(plants)) for _ in range(300))
    margins = np.array([calibrate(each[:, None], 0 * each, plants, Target("y", "value")).margin for each in errors])
    assert np.mean(2 * ndtr(margins) - 1) >= 0.89
    assert margins.mean() < widest * 1.645


def test_margins_are_widened_only_for_errors_that_come_by_plant():
    plants = np.repeat(np.arange(5), 4)
    assert small_sample_widening(np.repeat([1.0, -2, 3, 1, -1], 4), plants) == pytest.approx(1 + 4.5 / 5 - 2.5 / 20)
    assert small_sample_widening(np.tile([1.0, -1], 10), plants) == 1
