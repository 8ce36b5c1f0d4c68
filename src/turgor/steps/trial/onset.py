"""When a treatment comes to differ from its control, and when it comes back.

One course (a measure, a treatment, a group) has a share of the 5% that a trial may risk, and each day a part of that.
A day tests the claim "nothing has differed up to now", by itself and by the mean of the 2, 4, 8 or 16 days that it
ends. From the first day that passes, the onset moves back while the day before passes too, now with all that the later
days left unspent. An onset before the true one needs the last unchanged day, or an earlier one, to pass: that chance
is at most the course's share, whatever happens afterwards.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from turgor.steps.trial.difference import Difference, difference, moments, rounding_variance

ALPHA = 0.05
POWER = 0.8
LEARNT_VARIANCE = 2.5
"""Where each plant helped to score the others, a difference has up to twice its seeming variance, and is skewed."""
_WIDTHS = (1, 2, 4, 8, 16)
_OWN_SHARE = 0.5
"""Of a day's alpha, for that day alone. Its windows share the rest."""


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


@dataclass(frozen=True, eq=False)
class Course:
    """One measure of a treatment and its control, with a row per unit and a column per day."""

    treated: np.ndarray
    control: np.ndarray
    before: int = 0
    """How many days precede the treatment. They are shown, but not tested."""
    learnt: bool = False
    """The values are held-out scores of a model that learnt from these plants."""
    signs: tuple[int, ...] = (1, -1)
    """The directions that count as a difference."""

    @cached_property
    def least_variance(self) -> float:
        return rounding_variance(np.vstack([self.treated, self.control]))

    @cached_property
    def daily(self) -> Difference:
        """For each day's ordinary interval."""
        return self._compared(self.treated, self.control, self.least_variance, conservative=False)

    @cached_property
    def tested_days(self) -> np.ndarray:
        days = np.flatnonzero(self.daily.tested)
        return days[days >= self.before]

    def spells(self, alpha: float) -> list[Spell]:
        spells: list[Spell] = []
        days = self.tested_days
        while len(days):
            onset = self._onset(days, alpha)
            if onset is None:
                break
            spell = _followed(self.daily, days, *onset)
            spells.append(spell)
            if spell.recovery is None:
                break
            days = days[days > spell.recovery]
        return spells

    def detectable(self, alpha: float) -> float:
        """The difference that a typical day would have shown by itself in four trials of five."""
        days, daily = self.tested_days, self._compared(self.treated, self.control, self.least_variance)
        day_alpha = _OWN_SHARE * float(np.median(self._alpha_by_day(alpha)))
        # The estimated error varies too, which with few plants matters more than the estimate's own noise.
        needed = daily.margin(day_alpha)
        spread = np.sqrt(daily.error**2 + needed**2 / (2 * daily.degrees_of_freedom))
        return float(np.median((needed + ndtri(POWER) * spread)[days]))

    def _alpha_by_day(self, alpha: float) -> np.ndarray:
        """Each tested day's part of the alpha, for one direction. Later days get more, since drought builds up."""
        weights = np.arange(1, len(self.tested_days) + 1)
        return alpha * weights / weights.sum() / len(self.signs)

    def _onset(self, days: np.ndarray, alpha: float) -> tuple[int, int] | None:
        """The sign of the first difference among the last tested `days`, and its position among them."""
        windows, by_day = self._windows(days), self._alpha_by_day(alpha)
        # Of the days up to each, less that day's own part in the spell's direction, whose test this one includes.
        unspent = (alpha - len(self.signs) * by_day.cumsum() + by_day)[-len(days) :]
        p_values = {sign: _combined_p_values(windows, sign) for sign in self.signs}
        passed = [(at, sign) for sign in self.signs for at in np.flatnonzero(p_values[sign] <= by_day[-len(days) :])]
        if not passed:
            return None
        at, sign = min(passed)
        while at and p_values[sign][at - 1] <= unspent[at - 1]:
            at -= 1
        return sign, int(at)

    def _windows(self, days: np.ndarray) -> list[Difference]:
        """For each width, the comparison of the units' means over that many days, ending on each day that can."""
        values, split = np.vstack([self.treated, self.control])[:, days], len(self.treated)
        windows = [self._compared(values[:split], values[split:], self.least_variance)]
        # A day's mean and spread are those of both groups together, so they know nothing of the treatment.
        count, mean, variance = moments(values)
        variance = np.maximum(variance, self.least_variance)
        scores, known = np.nan_to_num((values - mean) / np.sqrt(variance)), np.isfinite(values)
        for width in (width for width in _WIDTHS[1:] if width <= len(days)):
            seen = _moving_sum(known, width)
            means = _moving_sum(scores, width) / np.where(seen > 0, seen, np.nan)
            least = _moving_sum(self.least_variance / variance, width) / width
            # Where each day has other plants, its mean costs a degree of freedom that the comparison doesn't count.
            units, kept = (seen > 0).sum(axis=0), 1 - _moving_sum(1 / count, width) / width
            windows.append(self._compared(means[:split], means[split:], least).widened(np.sqrt((1 - 1 / units) / kept)))
        return windows

    def _compared(
        self, treated: np.ndarray, control: np.ndarray, least: float | np.ndarray, conservative: bool = True
    ) -> Difference:
        found = difference(treated, control, least, conservative)
        return found.widened(np.sqrt(LEARNT_VARIANCE)) if self.learnt else found


def _combined_p_values(windows: list[Difference], sign: int) -> np.ndarray:
    """For each day, the p-value of all the windows that end on it, by Bonferroni's rule."""
    own = windows[0].p_value(sign)
    longer = np.full((len(windows), len(own)), np.inf)
    for row, window in enumerate(windows[1:], 1):
        longer[row, _WIDTHS[row] - 1 :] = window.p_value(sign)
    count = np.isfinite(longer).sum(axis=0)
    shared = np.minimum(own / _OWN_SHARE, longer.min(axis=0) * np.maximum(count, 1) / (1 - _OWN_SHARE))
    # A day that leans the other way is no part of a spell, whatever came before it.
    return np.where(own < 0.5, np.where(count > 0, shared, own), 1.0)


def _followed(daily: Difference, days: np.ndarray, sign: int, onset: int) -> Spell:
    """The spell that starts at `days[onset]`. A day that merely fails to differ doesn't end it."""
    gaps, apart = sign * daily.value[days], daily.p_value(sign)[days] <= ALPHA / 2
    at_most = gaps + daily.margin(ALPHA / len(days))[days]
    first = last = onset
    while first and apart[first - 1]:
        first -= 1
    for at in range(onset + 1, len(days)):
        if apart[at]:
            last = at
        elif at_most[at] < gaps[onset : last + 1].mean():
            return Spell(sign, int(days[first]), int(days[onset]), int(days[last]), int(days[at]))
    return Spell(sign, int(days[first]), int(days[onset]), int(days[last]), None)


def _moving_sum(values: np.ndarray, width: int) -> np.ndarray:
    return np.lib.stride_tricks.sliding_window_view(values, width, axis=-1).sum(axis=-1)
