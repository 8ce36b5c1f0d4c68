"""One measure of a treatment and its control over the days, and the windows of days on which it is tested."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from turgor.steps.trial.difference import Difference, Groups, column_means, difference, rounding_variance

ALPHA = 0.05
LEARNT_VARIANCE = 2.5
"""Where each plant helped to score the others, a difference has up to twice its seeming variance, and is skewed."""


@dataclass(frozen=True, eq=False)
class Windows:
    """An entry, or a column, for each window of days."""

    last_days: np.ndarray
    """As positions in the course, rising."""
    weights: np.ndarray
    """Each window's share of the error rate is in proportion to this."""
    weighted_p: np.ndarray
    """Each p-value over its weight."""
    residuals: np.ndarray
    """Each unit's score, less the effects of the factors. They tell how the windows' tests go together."""


@dataclass(frozen=True, eq=False)
class Course:
    values: np.ndarray
    """A row per unit and a column per day."""
    groups: Groups
    before: int = 0
    """How many days precede the treatment. They are shown, but not tested."""
    learnt: bool = False
    """The values are held-out scores of a model that learnt from these plants."""
    only_higher: bool = False
    """Whether lower values in the treated units are no finding."""

    @cached_property
    def daily(self) -> Difference:
        """Each day's difference, for its ordinary interval. After the baseline, it allows for that."""
        if not self.has_baseline:
            return self.compare(self.values)
        return self.compare(self._less_baseline(1.0 if self.differed_before else self._lasting_share))

    @cached_property
    def tested_days(self) -> np.ndarray:
        days = np.flatnonzero(self.daily.tested)
        return days[days >= self.before]

    @cached_property
    def has_baseline(self) -> bool:
        return bool(self.before and self._baseline_difference.tested[0])

    @cached_property
    def differed_before(self) -> bool:
        """Whether the groups' baselines differ significantly."""
        return self.has_baseline and bool(self._baseline_difference.p_value()[0] < ALPHA)

    def compare(self, values: np.ndarray, tests: bool = False) -> Difference:
        """Of any values of these units, on the course's scale. `tests` is for p-values, as against intervals."""
        found = difference(values, self.groups, self._least_variance, for_small_p=tests)
        return found.widened(np.sqrt(LEARNT_VARIANCE)) if self.learnt else found

    def windows(self, first_day: int = 0) -> Windows:
        """The tests of the days from `first_day` on."""
        days = self.tested_days[self.tested_days >= first_day]
        starts, stops, _ = _window_bounds(0, len(days))
        last = days[stops - 1]
        if self.differed_before:
            # That may be chance, or how the plants were chosen. So the test must pass either way.
            scores, found = self._test_windows(self._less_baseline(1.0), days)
            _, if_by_chance = self._test_windows(self._less_baseline(self._lasting_share), days)
            agree = np.sign(if_by_chance.value) == np.sign(found.value)
            p_values = np.where(agree, np.maximum(found.p_value(), if_by_chance.p_value()), 1)
        else:
            baseline_days = range(first_day, self.before)
            scores, found = self._test_windows(self.values, days, baseline_days, self._repeatability)
            p_values = found.p_value()
        signs = np.sign(found.value)
        # A day that leans the other way is no onset, whatever came before it.
        may_be_onset = signs == np.sign(self.daily.value[last])
        if self.only_higher:
            may_be_onset &= signs > 0
        # Drought lasts, and builds up. So a window counts by its days, and more if it ends on the last one.
        weights = (stops - starts) * np.where(stops == len(days), last_day_weight(len(days)), 1)
        weighted_p = np.where(may_be_onset, p_values / weights, 1)
        return Windows(last, weights, weighted_p, np.nan_to_num(self.groups.residuals(scores)))

    def _test_windows(
        self, values: np.ndarray, days: np.ndarray, baseline_days: range = range(0), repeatability: float = 0
    ) -> tuple[np.ndarray, Difference]:
        """The units' scores in each window, and the comparison of those.

        A unit's score is the generalised least-squares estimate of a change with the window's shape. So its level on
        the earlier days is taken off, as far as that can be expected to last.
        """
        used = np.array([*baseline_days, *days])
        centred = values[:, used] - column_means(values[:, used])
        starts, stops, rising = _window_bounds(len(baseline_days), len(used))

        known = np.isfinite(centred)
        filled = np.nan_to_num(centred)
        flat, from_first = np.zeros_like(rising), np.zeros_like(starts)
        shape_sums = _window_sums(known, starts, stops, rising)
        all_days = _window_sums(known, from_first, stops, flat)
        level_weights = _share_that_lasts(repeatability, all_days) * shape_sums / np.maximum(all_days, 1)
        products = _window_sums(filled, starts, stops, rising)
        products -= level_weights * _window_sums(filled, from_first, stops, flat)
        squares = _window_sums(known, starts, stops, 2 * rising) - level_weights * shape_sums
        scores = products / np.where(shape_sums > 0, squares, np.nan)
        # As the change on the last day, so that flat and rising windows have like scores.
        scores *= np.where(rising, stops - starts, 1)

        found = self.compare(scores, tests=True)
        # Where each day has other plants, its mean costs a degree of freedom that the comparison doesn't count.
        cost_of_day = 1 / np.maximum(known.sum(axis=0, keepdims=True), 2)
        kept_share = 1 - _window_sums(cost_of_day, starts, stops, flat)[0] / (stops - starts)
        units = np.maximum(found.treated_units + found.control_units, 2)
        return scores, found.widened(np.sqrt((1 - 1 / units) / kept_share))

    def _less_baseline(self, share: float) -> np.ndarray:
        values = self.values.copy()
        values[:, self.before :] -= share * self._baseline[:, None]
        return values

    @property
    def _lasting_share(self) -> float:
        """Of a unit's baseline."""
        return float(_share_that_lasts(self._repeatability, self.before))

    @cached_property
    def _repeatability(self) -> float:
        """The mean correlation between a unit's days: the share of the variance that stays with it.

        It is of both groups together, so that it favours neither.
        """
        residuals = self.groups.residuals(self.values)
        days = np.isfinite(residuals).sum(axis=1)
        pairs = np.sum(days * (days - 1))
        squares = np.nansum(np.square(residuals))
        if not pairs or not squares:
            return 0.0
        products = np.sum(np.nansum(residuals, axis=1) ** 2) - squares
        return float(np.clip((products / pairs) / (squares / days.sum()), 0, 0.99))

    @cached_property
    def _baseline(self) -> np.ndarray:
        """Each unit's mean before the treatment, less all units'. One that wasn't measured then gets its group's."""
        early = self.values[:, : self.before]
        means = column_means((early - column_means(early)).T)
        for members in (self.groups.treated, ~self.groups.treated):
            means[members & np.isnan(means)] = column_means(means[members])
        return means

    @cached_property
    def _baseline_difference(self) -> Difference:
        return self.compare(column_means(self.values[:, : self.before].T)[:, None])

    @cached_property
    def _least_variance(self) -> float:
        return rounding_variance(self.values)


def last_day_weight(days: int) -> int:
    return max(days // 2, 1)


def _share_that_lasts(repeatability: float, days: int | np.ndarray) -> float | np.ndarray:
    """Of a unit's mean over so many days, by the Spearman-Brown formula."""
    return days * repeatability / (1 + np.maximum(days - 1, 0) * repeatability)


def _window_bounds(first: int, stop: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The start, the stop and the shape of the windows of 1, 2, 4, 8... days that end on each day.

    From three days on, a window is taken twice: flat (0), and rising along a straight line (1).
    """
    bounds = []
    for end in range(first + 1, stop + 1):
        available = end - first
        for power in range((available - 1).bit_length() + 1):
            width = min(2**power, available)
            bounds.append((end - width, end, 0))
            if width > 2:
                bounds.append((end - width, end, 1))
    starts, stops, rising = np.array(bounds, int).reshape(-1, 3).T
    return starts, stops, rising


def _window_sums(values: np.ndarray, starts: np.ndarray, stops: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """For each row and window, the sum of its days times 1, 2, 3... to the window's power: 0, 1 or 2."""

    def between(power: int) -> np.ndarray:
        terms = values * np.arange(1.0, values.shape[1] + 1) ** power
        totals = np.pad(terms.cumsum(axis=1), ((0, 0), (1, 0)))
        return totals[:, stops] - totals[:, starts]

    plain = between(0)
    if not powers.any():
        return plain
    linear = between(1)
    squared = between(2) - 2 * starts * linear + starts**2 * plain
    return np.choose(powers, [plain, linear - starts * plain, squared])
