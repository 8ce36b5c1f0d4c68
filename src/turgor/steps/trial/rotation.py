"""How small the least of many p-values gets by chance, when their tests go together.

It is a rotation test (Langsrud 2005): the treatment is replaced by random normal numbers, where a permutation test
would shuffle it. That allows for blocks, and works with three units to a group, which have only ten permutations.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtr

from turgor.stats.fixed_effects import effect_count
from turgor.steps.trial.course import Course, Windows
from turgor.steps.trial.difference import column_means

ROTATIONS = 3999
# More tell no more of how the tests go together.
_MOST_UNITS = 200
_TABLE_ROWS = 4000


class ByChance:
    """For the courses of one contrast, which share their units."""

    def __init__(self, courses: Sequence[Course], windows: Sequence[Windows]) -> None:
        groups = courses[0].groups
        unit_count = len(groups.treated)
        # In an order that doesn't depend on the table's, so that the result doesn't either.
        order = np.argsort(column_means(courses[0].values.T), kind="stable")
        random = np.random.default_rng(0)
        if unit_count <= _MOST_UNITS:
            units = np.arange(unit_count)
            treatments = groups.residuals(random.normal(size=(unit_count, ROTATIONS))[np.argsort(order)])
            dimensions = unit_count - int(effect_count(np.ones((unit_count, 1), bool), groups.adjusted_for)[0])
        else:
            units = order[random.choice(unit_count, _MOST_UNITS, replace=False)]
            treatments = random.normal(size=(_MOST_UNITS, ROTATIONS))
            dimensions = _MOST_UNITS
        self._windows = windows

        treatments = _normalised(treatments)
        # For each course and day: in each rotation, the least weighted p-value up to that day.
        self._least = []
        for each in windows:
            correlations = np.abs(_normalised(each.residuals[units]).T @ treatments)
            weighted_p = _p_values(correlations, max(dimensions - 1, 1)) / each.weights[:, None]
            ends = np.flatnonzero(np.diff(each.last_days, append=-1))
            self._least.append(np.minimum.accumulate(weighted_p, axis=0)[ends].astype(np.float32))

    def least_weighted_p(self, stops: Sequence[int]) -> np.ndarray:
        """One for each rotation, rising, among each course's windows that end before its day in `stops`."""
        least = np.ones(ROTATIONS)
        for windows, of_course, stop in zip(self._windows, self._least, stops, strict=True):
            days = np.searchsorted(np.unique(windows.last_days), stop)
            if days:
                least = np.minimum(least, of_course[days - 1])
        return np.sort(least)


def _p_values(correlations: np.ndarray, degrees_of_freedom: int) -> np.ndarray:
    """Of the t-tests that go with these correlations. They are looked up in a table, since there are millions."""
    # A correlation of sin(angle) has a t-value of tan(angle) times the root of the degrees of freedom.
    angles = (np.arange(_TABLE_ROWS + 1) + 0.5) / (_TABLE_ROWS + 1) * np.pi / 2
    table = 2 * stdtr(degrees_of_freedom, -np.sqrt(degrees_of_freedom) * np.tan(angles))
    rows = (np.arcsin(np.minimum(correlations, 1)) * (2 / np.pi * _TABLE_ROWS)).round().astype(np.int16)
    return table[rows]


def _normalised(matrix: np.ndarray) -> np.ndarray:
    """Each column scaled to length 1, or all zeros if it has next to none."""
    lengths = np.linalg.norm(matrix, axis=0)
    return (matrix / np.where(lengths > 1e-9, lengths, np.inf)).astype(np.float32)
