import numpy as np
import pytest
from scipy import stats

from turgor.stats.fixed_effects import effect_count, fit_effects
from turgor.steps.trial.beginning import beginning
from turgor.steps.trial.course import ALPHA, Course
from turgor.steps.trial.difference import Groups, difference
from turgor.steps.trial.onset import detectable, find_spells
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


def course(treated, control, factors=(), **options):
    is_treated = np.arange(len(treated) + len(control)) < len(treated)
    return Course(np.vstack([treated, control]), Groups(is_treated, list(factors)), **options)


def spells(one):
    return find_spells([one]).spells[0]


def in_blocks(rng, effect=0.0):
    blocks = 3 * rng.normal(size=(6, 1))
    return course(plants(rng, 6) + blocks + effect, plants(rng, 6) + blocks, [np.tile(np.arange(6), 2)])


UNCHANGED = {
    "three of each": lambda rng: course(plants(rng, 3), plants(rng, 3)),
    "one group varies more": lambda rng: course(plants(rng, 6, 3), plants(rng, 6)),
    "the small group varies more": lambda rng: course(plants(rng, 4, 3), plants(rng, 16)),
    "the large group varies more": lambda rng: course(plants(rng, 4), plants(rng, 16, 3)),
    "skewed": lambda rng: course(np.exp(plants(rng, 6)), np.exp(plants(rng, 24))),
    "scores of 0 and 1": lambda rng: course(1.0 * (plants(rng, 4) > 0.3), 1.0 * (plants(rng, 4) > 0.3)),
    "gaps and deaths": lambda rng: course(with_gaps(rng, plants(rng, 6)), with_gaps(rng, plants(rng, 9))),
    "harvested": lambda rng: course(on_one_day_each(rng, 3), on_one_day_each(rng, 3)),
    "blocks": in_blocks,
    "blocks with gaps": lambda rng: course(
        with_gaps(rng, plants(rng, 8)), with_gaps(rng, plants(rng, 5)), [np.array([*range(8), *range(5)])]
    ),
    "a baseline": lambda rng: course(plants(rng, 8), plants(rng, 8), before=1),
    "unlike from the start": lambda rng: course(plants(rng, 8) + 2, plants(rng, 8), before=2),
}


def test_the_interval_is_welchs():
    rng = np.random.default_rng(0)
    treated, control = with_gaps(rng, plants(rng, 7, 2)), with_gaps(rng, plants(rng, 11))
    found = course(treated, control).daily
    low, high = stats.ttest_ind(treated, control, equal_var=False, nan_policy="omit").confidence_interval()
    np.testing.assert_allclose([found.value - found.margin(), found.value + found.margin()], [low, high])


def test_in_blocks_of_two_it_is_the_paired_test_whatever_stands_alone():
    rng = np.random.default_rng(0)
    treated, control = plants(rng, 6), plants(rng, 3)
    found = course(treated, control, [np.array([*range(6), *range(3)])]).daily
    low, high = stats.ttest_rel(treated[:3], control).confidence_interval()
    np.testing.assert_allclose([found.value - found.margin(), found.value + found.margin()], [low, high])


@pytest.mark.parametrize("seed", range(5))
def test_backfitting_is_least_squares(seed):
    rng = np.random.default_rng(seed)
    factors = [rng.permutation(40) % levels for levels in (5, 7)]
    values = np.where(rng.random((40, 3)) < 0.1, np.nan, rng.normal(size=(40, 3)))
    residuals, _ = fit_effects(values, factors)
    counts = effect_count(np.isfinite(values), factors)
    for column, found, count in zip(values.T, residuals.T, counts, strict=True):
        known = np.isfinite(column)
        design = np.hstack([np.eye(7)[codes] for codes in factors])[known]
        slopes, _, rank, _ = np.linalg.lstsq(design, column[known])
        np.testing.assert_allclose(found[known], column[known] - design @ slopes, atol=1e-6)
        assert count == rank


@pytest.mark.parametrize(("few", "many", "spread"), [(3, 12, 1), (3, 12, 3), (3, 3, 4), (5, 10, 3)])
def test_very_small_p_values_are_no_more_common_than_they_say(few, many, spread):
    rng = np.random.default_rng(1)
    values = np.vstack([spread * rng.normal(size=(few, 20_000)), rng.normal(size=(many, 20_000))])
    found = difference(values, Groups(np.arange(few + many) < few), for_small_p=True)
    assert np.mean(found.p_value() < 0.004) < 0.0056


@pytest.mark.parametrize("design", UNCHANGED)
@pytest.mark.slow
def test_false_onsets_stay_within_the_risk(design):
    rng = np.random.default_rng(2)
    outcomes = [find_spells([UNCHANGED[design](rng)]) for _ in range(200)]
    # Two standard errors above 5%.
    assert np.mean([any(each.spells) for each in outcomes]) <= 0.08
    assert all(any(each.spells) == (each.p_value <= ALPHA) for each in outcomes)


@pytest.mark.slow
def test_measures_that_go_together_cost_little_and_those_without_an_effect_get_no_onset():
    rng = np.random.default_rng(9)
    found, false = [], []
    for _ in range(60):
        water = np.vstack([plants(rng, 8) - np.linspace(0, 2, DAYS), plants(rng, 8)])
        measures = [water + 0.2 * plants(rng, 16) for _ in range(4)] + [plants(rng, 16) for _ in range(2)]
        of_each = find_spells([course(values[:8], values[8:]) for values in measures]).spells
        found.append(any(of_each[:4]))
        false.append(any(of_each[4:]))
    assert np.mean(found) > 0.85 and np.mean(false) <= 0.1


@pytest.mark.slow
def test_an_onset_is_on_its_day_and_seldom_before():
    rng = np.random.default_rng(3)
    first = [spells(in_blocks(rng, -4 * (np.arange(DAYS) >= 4)))[0] for _ in range(200)]
    onsets = np.array([spell.onset for spell in first])
    assert np.mean(onsets == 4) > 0.85 and np.mean(onsets < 4) <= 0.08
    assert np.mean([spell.recovery is not None for spell in first]) <= ALPHA


@pytest.mark.slow
@pytest.mark.parametrize("effect", [np.clip(np.arange(12) - 3, 0, None) / 3, 2.0 * (np.arange(12) >= 4)])
def test_the_interval_of_the_beginning_holds_it(effect):
    rng = np.random.default_rng(10)
    courses = [course(plants(rng, 8, days=12) + effect, plants(rng, 8, days=12)) for _ in range(100)]
    found = [beginning(each, spell, np.arange(12.0)) for each in courses for spell in spells(each)[:1]]
    estimates, lows, highs = np.transpose(found)
    assert len(found) > 90 and np.mean((lows <= 4) & (highs >= 4)) > 0.88 and abs(np.median(estimates) - 4) <= 1


def test_a_small_lasting_change_is_found_by_its_days_together():
    rng = np.random.default_rng(4)
    courses = (course(rng.normal(0.7, size=(8, 16)), rng.normal(size=(8, 16))) for _ in range(20))
    assert np.mean([bool(spells(each)) for each in courses]) > 0.8


def test_two_spells_and_the_recovery_between_them():
    rng = np.random.default_rng(5)
    dry = np.array([0, 0, 1, 1, 1, 0, 0, 0, 1, 1])
    found = spells(course(plants(rng, 10, days=10) - 5 * dry, plants(rng, 10, days=10)))
    assert [(each.sign, each.onset, each.last, each.recovery) for each in found] == [(-1, 2, 4, 5), (-1, 8, 9, None)]


def test_a_difference_that_turns_round_is_no_recovery():
    rng = np.random.default_rng(5)
    found = spells(course(plants(rng, 10) + 5 * np.array([0, 0, 1, 1, 1, -1, -1, -1]), plants(rng, 10)))
    assert [(each.sign, each.onset, each.recovery) for each in found] == [(1, 2, None), (-1, 5, None)]


def test_a_huge_effect_is_found_with_three_plants_to_a_group():
    rng = np.random.default_rng(11)
    assert all(spells(course(plants(rng, 3) - 8 * (np.arange(DAYS) >= 4), plants(rng, 3))) for _ in range(20))


@pytest.mark.parametrize("count", [4, 12])
@pytest.mark.parametrize("lasting", [False, True])
@pytest.mark.slow
def test_the_detectable_difference_is_found_in_at_least_about_four_trials_of_five(count, lasting):
    rng = np.random.default_rng(6)
    unchanged = [course(plants(rng, count), plants(rng, count)) for _ in range(20)]
    size = np.mean([detectable(each, find_spells([each]).critical_p, lasting) for each in unchanged])
    effect = size * (lasting | (np.arange(DAYS) == 3))
    found = [bool(spells(course(plants(rng, count) + effect, plants(rng, count)))) for _ in range(100)]
    assert 0.7 < np.mean(found) < 0.98


def held_out_course(features, count):
    units, days = np.indices(features.shape[:2]).reshape(2, -1)
    scores = held_out_scores(features[units, days], units, days, units < count, days >= 0).reshape(features.shape[:2])
    return course(scores[:count], scores[count:], learnt=True, only_higher=True)


@pytest.mark.parametrize(("count", "others", "width"), [(8, 8, 30), (4, 12, 3), (20, 20, 30)])
@pytest.mark.slow
def test_held_out_scores_of_plants_that_only_resemble_themselves_do_not_differ(count, others, width):
    rng = np.random.default_rng(7)

    def differ():
        features = rng.normal(size=(count + others, 1, width)) + 0.3 * rng.normal(size=(count + others, 3, width))
        return bool(spells(held_out_course(features, count)))

    assert np.mean([differ() for _ in range(100)]) <= ALPHA


def test_held_out_scores_find_a_change_that_no_feature_shows_alone():
    rng = np.random.default_rng(8)
    features = rng.normal(size=(20, DAYS, 1)) + 0.05 * rng.normal(size=(20, DAYS, 20))
    features[:10, 4:] += 0.1 * np.resize([1, -1], 20)
    assert not any(find_spells([course(band[:10], band[10:]) for band in features.transpose(2, 0, 1)]).spells)
    assert spells(held_out_course(features, 10))[0].onset == 4
