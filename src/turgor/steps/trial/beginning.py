"""The day on which a difference most likely began, which is often well before it is significant.

It is a change point with a flat prior. The daily differences are taken as zero before it, and as rising after it along
a straight line that levels off: at once, or after any number of days.
"""

import numpy as np

from turgor.steps.trial.course import Course
from turgor.steps.trial.onset import Spell

# The t-values' variance is 1 only if the shape is right, so that counts for no more than a few days' evidence.
_PRIOR_DEGREES_OF_FREEDOM = 4
_MOST_DAYS = 200


def beginning(course: Course, spell: Spell, day_numbers: np.ndarray) -> tuple[int, int, int]:
    """The median of its first affected day and the ends of the 95% interval, as positions in the course."""
    days = course.tested_days
    days = np.concatenate([days[days <= spell.onset][-_MOST_DAYS:], days[days > spell.onset][:_MOST_DAYS]])
    days = days[days <= spell.last]
    candidates = days[days <= spell.onset]
    times = day_numbers[days]
    whitening = np.linalg.inv(np.linalg.cholesky(_correlation(course, days)))
    observed = whitening @ (spell.sign * course.daily.t_value[days])

    likelihoods = []
    for first in range(len(candidates)):
        # It began some time after the day before, so take halfway.
        gap = times[first] - times[first - 1] if first else np.diff(times, append=times[-1] + 1)[0]
        elapsed = np.maximum(times - times[first] + gap / 2, 0)
        shapes = whitening @ np.minimum(elapsed[:, None] / elapsed[first:], 1)
        explained = np.maximum(observed @ shapes, 0) ** 2 / np.square(shapes).sum(axis=0)
        squares = observed @ observed - explained + _PRIOR_DEGREES_OF_FREEDOM
        log_likelihoods = -(len(days) + _PRIOR_DEGREES_OF_FREEDOM - 1) / 2 * np.log(squares)
        likelihoods.append(np.logaddexp.reduce(log_likelihoods) - np.log(len(log_likelihoods)))

    cumulative = np.cumsum(np.exp(np.array(likelihoods) - max(likelihoods)))
    median, low, high = candidates[np.searchsorted(cumulative / cumulative[-1], [0.5, 0.025, 0.975])]
    return int(median), int(low), int(high)


def _correlation(course: Course, days: np.ndarray) -> np.ndarray:
    """Between the days' differences: a share that stays with a unit, and a part that fades from day to day."""
    residuals = course.groups.residuals(course.values[:, days])
    for members in (course.groups.treated, ~course.groups.treated):
        known = np.isfinite(residuals[members])
        residuals[members] -= np.nansum(residuals[members], axis=0) / np.maximum(known.sum(axis=0), 1)
    residuals = np.nan_to_num(residuals)
    residuals /= np.maximum(np.linalg.norm(residuals, axis=0), 1e-300)
    observed = residuals.T @ residuals

    lags = np.abs(np.subtract.outer(np.arange(len(days)), np.arange(len(days))))
    next_day = float(np.clip(observed[lags == 1].mean(), 0, 0.95)) if len(days) > 1 else 0.0
    far = lags > len(days) // 2
    lasting = float(np.clip(observed[far].mean(), 0, next_day)) if far.any() else 0.0
    return lasting + (1 - lasting) * ((next_day - lasting) / (1 - lasting)) ** lags
