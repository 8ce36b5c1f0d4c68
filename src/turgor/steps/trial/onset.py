"""Whether a treatment differed from its control, by which day that is significant, and when it came back.

A window of days tests the claim "this measure had not differed up to the window's last day". These claims are nested,
so they can be rejected from the last day backwards, each at the full error rate. Across windows and measures that is
Westfall and Young's step-down procedure: an onset that is false, or too early, has a chance of at most `alpha`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from turgor.steps.trial.course import ALPHA, Course, Windows, last_day_weight
from turgor.steps.trial.difference import column_means
from turgor.steps.trial.rotation import ROTATIONS, ByChance

POWER = 0.8


@dataclass(frozen=True)
class Spell:
    """Days are positions in the course."""

    sign: int
    first_sign: int
    """From this day up to the onset, each day's ordinary interval excluded 0. That alone proves nothing."""
    onset: int
    last: int
    recovery: int | None
    """The day on which the difference had shrunk beyond doubt, and could no longer be told from 0."""


@dataclass(frozen=True)
class Outcome:
    """Of several measures of one treatment."""

    p_value: float
    """That nothing differed in any measure on any day."""
    critical_p: float
    """What a window's weighted p-value had to get under."""
    spells: list[list[Spell]]
    """For each course."""


def find_spells(courses: Sequence[Course], alpha: float = ALPHA) -> Outcome:
    """Each course must have a tested day. From a recovery on, the days are tested afresh."""
    p_value, critical_p, onsets = _step_down(courses, [0] * len(courses), alpha)
    spells: list[list[Spell]] = [[] for _ in courses]
    first_day_of = dict.fromkeys(range(len(courses)), 0)
    while first_day_of:
        first_days = {}
        for position, onset in zip(first_day_of, onsets, strict=True):
            if onset is None:
                continue
            course = courses[position]
            spell = _spell_from(course, onset)
            if spells[position] and spell.first_sign <= first_day_of[position]:
                # It went straight from one side of the controls to the other.
                spells[position][-1] = replace(spells[position][-1], recovery=None)
            spells[position].append(spell)
            if spell.recovery is not None:
                first_days[position] = spell.recovery
        first_day_of = first_days
        if first_days:
            _, _, onsets = _step_down([courses[position] for position in first_days], list(first_days.values()), alpha)
    return Outcome(p_value, critical_p, spells)


def detectable(course: Course, critical_p: float, lasting: bool = False) -> float:
    """The difference that four trials of five would prove: on a typical day alone, or `lasting` through all days."""
    values = course.values[:, course.tested_days]
    if lasting:
        critical_p = min(critical_p * values.shape[1] * last_day_weight(values.shape[1]), ALPHA)
        values = column_means((values - column_means(values)).T)[:, None]
    found = course.compare(values, tests=True)
    # The estimated error varies too, which with few plants matters more than the estimate's own noise.
    needed = found.margin(critical_p)
    spread = np.sqrt(found.error**2 + needed**2 / (2 * found.degrees_of_freedom))
    return float(np.median(needed + ndtri(POWER) * spread))


def _step_down(
    courses: Sequence[Course], first_days: Sequence[int], alpha: float
) -> tuple[float, float, list[int | None]]:
    """The p-value of all windows together, the first critical p-value, and each course's first significant day."""
    windows = [course.windows(first_day) for course, first_day in zip(courses, first_days, strict=True)]
    by_chance = ByChance(courses, windows)
    never = courses[0].values.shape[1]
    onsets = [never] * len(courses)

    least_by_chance = by_chance.least_weighted_p(onsets)
    least = min(each.weighted_p.min() for each in windows)
    total_weight = sum(int(each.weights.sum()) for each in windows)
    as_small = np.searchsorted(least_by_chance, least, side="right")
    # Bonferroni's bound serves for p-values that are too small for the rotations to show.
    p_value = min((as_small + 1) / (ROTATIONS + 1), total_weight * least)
    first_critical_p = critical_p = _critical_p(least_by_chance, total_weight, alpha)

    while True:
        earlier = [_first_day_under(each, critical_p, onset) for each, onset in zip(windows, onsets, strict=True)]
        if earlier == onsets:
            return float(p_value), first_critical_p, [None if onset == never else onset for onset in onsets]
        onsets = earlier
        left = sum(int(each.weights[each.last_days < onset].sum()) for each, onset in zip(windows, onsets, strict=True))
        critical_p = _critical_p(by_chance.least_weighted_p(onsets), max(left, 1), alpha)


def _critical_p(least_by_chance: np.ndarray, total_weight: int, alpha: float) -> float:
    rank = int(alpha * (ROTATIONS + 1) + 1e-9)
    return max(float(least_by_chance[rank - 1]) if rank else 0.0, alpha / total_weight)


def _first_day_under(windows: Windows, critical_p: float, onset: int) -> int:
    return int(windows.last_days[windows.weighted_p < critical_p].min(initial=onset))


def _spell_from(course: Course, onset_day: int) -> Spell:
    """The spell that starts on that day. A day that merely fails to differ doesn't end it."""
    daily, days = course.daily, course.tested_days
    sign = int(np.sign(daily.value[onset_day]))
    gaps = sign * daily.value[days]
    is_apart = gaps > daily.margin()[days]
    at_most = gaps + daily.margin(2 * ALPHA / len(days))[days]

    first = last = onset = int(np.searchsorted(days, onset_day))
    while first and is_apart[first - 1]:
        first -= 1
    recovery = None
    for later in range(onset + 1, len(days)):
        if is_apart[later]:
            last = later
        elif at_most[later] < gaps[onset : last + 1].mean():
            recovery = int(days[later])
            break
    return Spell(sign, int(days[first]), onset_day, int(days[last]), recovery)
