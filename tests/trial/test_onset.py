import numpy as np
import pytest
from scipy import stats

from turgor.steps.trial.difference import difference
from turgor.steps.trial.onset import ALPHA, Course
from turgor.steps.trial.whole import held_out_scores

DAYS = 8


def plants(rng, count, spread=1.0, days=DAYS):
    return spread * (0.6 * rng.normal(size=(count, 1)) + 0.8 * rng.normal(size=(count, days)))


def with_gaps(rng, values):
    """A fifth of the values are missing, and a plant dies halfway."""
    values = np.where(rng.random(values.shape) < 0.2, np.nan, values)
    values[0, DAYS // 2 :] = np.nan
    return values


def on_one_day_each(rng, count):
    """As when leaves are harvested: each day has its own plants."""
    values = np.full((count * DAYS, DAYS), np.nan)
    values[np.arange(count * DAYS), np.arange(count * DAYS) % DAYS] = rng.normal(size=count * DAYS)
    return values


UNCHANGED = {
    "three of each": lambda rng: (plants(rng, 3), plants(rng, 3)),
    "the small group varies more": lambda rng: (plants(rng, 4, 3), plants(rng, 16)),
    "the large group varies more": lambda rng: (plants(rng, 4), plants(rng, 16, 3)),
    "skewed": lambda rng: (np.exp(plants(rng, 6)), np.exp(plants(rng, 24))),
    "scores of 0 and 1": lambda rng: (1.0 * (plants(rng, 4) > 0.3), 1.0 * (plants(rng, 4) > 0.3)),
    "gaps and deaths": lambda rng: (with_gaps(rng, plants(rng, 6)), with_gaps(rng, plants(rng, 9))),
    "harvested": lambda rng: (on_one_day_each(rng, 3), on_one_day_each(rng, 3)),
}


def test_the_interval_is_welchs():
    rng = np.random.default_rng(0)
    treated, control = with_gaps(rng, plants(rng, 7, 2)), with_gaps(rng, plants(rng, 11))
    found = difference(treated, control)
    low, high = stats.ttest_ind(treated, control, equal_var=False, nan_policy="omit").confidence_interval()
    np.testing.assert_allclose([found.value - found.margin(), found.value + found.margin()], [low, high])


@pytest.mark.parametrize(("few", "many", "spread"), [(3, 12, 1), (3, 12, 3), (3, 3, 4), (5, 10, 3)])
def test_very_small_p_values_are_no_more_common_than_they_say(few, many, spread):
    rng = np.random.default_rng(1)
    found = difference(spread * rng.normal(size=(few, 20_000)), rng.normal(size=(many, 20_000)), conservative=True)
    assert np.mean(found.p_value(1) < 0.002) < 0.0028


@pytest.mark.parametrize("design", UNCHANGED)
@pytest.mark.slow
def test_false_onsets_stay_within_the_risk(design):
    rng = np.random.default_rng(2)
    assert np.mean([bool(Course(*UNCHANGED[design](rng)).spells(ALPHA)) for _ in range(300)]) <= ALPHA


def test_an_onset_is_on_its_day_and_seldom_before():
    rng = np.random.default_rng(3)
    courses = (Course(plants(rng, 8) - 2.5 * (np.arange(DAYS) >= 4), plants(rng, 8)) for _ in range(300))
    spells = [spell for course in courses for spell in course.spells(ALPHA)[:1]]
    onsets = np.array([spell.onset for spell in spells])
    assert np.sum(onsets == 4) > 270
    assert np.mean(onsets < 4) <= ALPHA
    assert np.mean([spell.recovery is not None for spell in spells]) <= ALPHA


def test_a_small_lasting_change_is_found_by_its_days_together():
    rng = np.random.default_rng(4)
    courses = (Course(rng.normal(0.7, size=(8, 16)), rng.normal(size=(8, 16))) for _ in range(60))
    assert np.mean([bool(course.spells(ALPHA)) for course in courses]) > 0.7


def test_two_spells_and_the_recovery_between_them():
    rng = np.random.default_rng(5)
    dry = np.array([0, 0, 1, 1, 1, 0, 0, 0, 1, 1])
    spells = Course(plants(rng, 10, days=10) - 5 * dry, plants(rng, 10, days=10)).spells(ALPHA)
    assert [(each.sign, each.onset, each.last, each.recovery) for each in spells] == [(-1, 2, 4, 5), (-1, 8, 9, None)]


@pytest.mark.parametrize("count", [4, 12])
@pytest.mark.slow
def test_the_detectable_difference_is_found_in_about_four_trials_of_five(count):
    rng = np.random.default_rng(6)
    size = np.mean([Course(plants(rng, count), plants(rng, count)).detectable(ALPHA) for _ in range(30)])
    courses = (Course(plants(rng, count) + size * (np.arange(DAYS) == 3), plants(rng, count)) for _ in range(150))
    assert 0.7 < np.mean([bool(course.spells(ALPHA)) for course in courses]) < 0.95


def held_out_course(features, count):
    units, days = np.indices(features.shape[:2]).reshape(2, -1)
    scores = held_out_scores(features[units, days], units, days, units < count, days >= 0).reshape(features.shape[:2])
    return Course(scores[:count], scores[count:], learnt=True, signs=(1,))


@pytest.mark.parametrize(("count", "others", "width"), [(8, 8, 30), (4, 12, 3), (20, 20, 30)])
@pytest.mark.slow
def test_held_out_scores_of_plants_that_only_resemble_themselves_do_not_part(count, others, width):
    rng = np.random.default_rng(7)

    def parts():
        features = rng.normal(size=(count + others, 1, width)) + 0.3 * rng.normal(size=(count + others, 3, width))
        return bool(held_out_course(features, count).spells(ALPHA))

    assert np.mean([parts() for _ in range(100)]) <= ALPHA


def test_held_out_scores_find_a_change_that_no_feature_shows_alone():
    rng = np.random.default_rng(8)
    features = rng.normal(size=(20, DAYS, 1)) + 0.05 * rng.normal(size=(20, DAYS, 20))
    features[:10, 4:] += 0.1 * np.resize([1, -1], 20)
    assert not any(Course(band[:10], band[10:]).spells(ALPHA / 20) for band in features.transpose(2, 0, 1))
    assert held_out_course(features, 10).spells(ALPHA)[0].onset == 4
