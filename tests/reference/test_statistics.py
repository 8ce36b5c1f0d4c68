"""On simulated scores."""

import numpy as np
import pytest

from turgor.model.reference import wilt
from turgor.model.reference.own_past import OwnPast

WAIT_BELOW, IRRIGATE_ABOVE = wilt.LIMITS_SD


def above_five(rng, shift, sd, plants=5):
    """Of plants that are shifted by so many standard deviations, for many references in settings of any level."""
    found = []
    for _ in range(400):
        level = rng.normal(-1, 1)
        watered = rng.normal(level, sd, plants)
        found.append(wilt.sds_above_watered(rng.normal(level + shift * sd, sd, 20), watered[:, None]))
    return np.concatenate(found)


@pytest.mark.parametrize("sd", [0.4, 0.7, 1.0])
def test_few_turgid_plants_are_irrigated_and_most_wait(sd):
    above = above_five(np.random.default_rng(0), 0, sd)
    assert np.mean(above > IRRIGATE_ABOVE) < 0.1 and np.mean(above < WAIT_BELOW) > 0.68


def test_wilt_of_three_standard_deviations_is_found_and_seldom_waits():
    above = above_five(np.random.default_rng(0), 3, 0.7)
    assert np.mean(above > IRRIGATE_ABOVE) > 0.75 and np.mean(above < WAIT_BELOW) < 0.04


def test_one_wilted_plant_among_the_watered_ones_seldom_makes_wilted_plants_wait():
    rng = np.random.default_rng(0)
    above = []
    for _ in range(400):
        watered = rng.normal([0, 0, 4 * 0.7, 0, 0], 0.7)
        above.append(wilt.sds_above_watered(rng.normal(3 * 0.7, 0.7, 20), watered[:, None]))
    assert np.mean(np.concatenate(above) < WAIT_BELOW) < 0.08


def test_a_turgid_plant_is_seldom_left_out_of_the_watered_ones():
    references = np.random.default_rng(0).normal(0, 0.7, (1000, 5, 1))
    assert np.mean([wilt.wilted_among(watered) is not None for watered in references]) < 0.04


def test_many_photos_of_one_watered_plant_raise_no_false_alarms_for_others():
    rng = np.random.default_rng(0)
    above = []
    for _ in range(500):
        burst = rng.normal(rng.normal(0, 0.7), 0.05, 50)
        above.append(wilt.sds_above_watered(rng.normal(0, 0.7, 10), [burst]))
    assert np.mean(np.concatenate(above) > IRRIGATE_ABOVE) < 0.06


def test_the_limits_are_where_a_class_is_ruled_out():
    def plausible(class_scores):
        return wilt.calibration().plausible(wilt.calibration().probabilities(class_scores)).tolist()

    expected = [[True, False], [True, True], [True, True], [False, True]]
    steps = np.array([-0.01, 0.01, -0.01, 0.01])
    assert plausible(np.outer(np.repeat(wilt.LIMITS, 2) + steps, [-0.5, 0.5])) == expected
    assert plausible(wilt.class_scores_at(np.repeat(wilt.LIMITS_SD, 2) + steps)) == expected


def course(level, hours=2, days=60, seed=0):
    """The days of a camera's frames, and each one's distance from the past."""
    times = np.arange(0, days, hours / 24)
    scores = level(times) + np.random.default_rng(seed).normal(0, 0.4, len(times))
    past = OwnPast()
    return times, np.array([past.add(time, score) for time, score in zip(times, scores, strict=True)])


@pytest.mark.parametrize(("hours", "rise_per_day"), [(2, 0.05), (2, -0.05), (24, 0.01), (24, -0.05)])
def test_the_past_follows_growth_and_the_light_of_the_day(hours, rise_per_day):
    def level(days):
        return -3 + rise_per_day * days + 0.3 * np.sin(2 * np.pi * days)

    assert np.mean([course(level, hours, seed=seed)[1] > IRRIGATE_ABOVE for seed in range(5)]) < 0.06


@pytest.mark.parametrize("seed", range(3))
def test_a_plant_that_stays_wilted_stays_so_until_it_recovers(seed):
    days, above = course(lambda days: -2 + 1.3 * ((days > 10) & (days < 50)), seed=seed)
    assert np.mean(above[(days > 40) & (days < 50)] > IRRIGATE_ABOVE) > 0.85
    assert np.mean(above[days > 51] < WAIT_BELOW) > 0.7


def test_a_plant_that_is_plainly_wilted_from_the_start_has_no_past():
    _, above = course(lambda days: np.full(len(days), 3.0), days=5)
    assert np.isnan(above).all()


def test_a_live_camera_leaves_a_frame_every_ten_minutes():
    past = OwnPast()
    for second in range(0, 7200, 2):
        past.add(second / 86400, -1.0)
    assert len(past.scores) == 12
