"""The difference between treated units and controls, by least squares, with an error that holds for unequal groups."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.special import stdtr, stdtrit

from turgor.stats.fixed_effects import effect_count, fit_effects, indicators


@dataclass(frozen=True, eq=False)
class Groups:
    """Each array has an entry for each unit."""

    treated: np.ndarray
    factors: Sequence[np.ndarray] = field(default_factory=list)
    """The codes of the units' blocks, of their genotypes, or of both."""

    @property
    def adjusted_for(self) -> Sequence[np.ndarray]:
        """The factors, or else one with a single level, which stands for the mean."""
        return self.factors or [np.zeros(len(self.treated), int)]

    def residuals(self, values: np.ndarray) -> np.ndarray:
        """What the factors leave of each column. The treatment's effect stays in it."""
        return fit_effects(values, self.adjusted_for)[0]


@dataclass(frozen=True, eq=False, kw_only=True)
class Difference:
    """An entry for each column that was compared. With under two units in a group, it has no `error`."""

    value: np.ndarray
    error: np.ndarray
    degrees_of_freedom: np.ndarray
    treated_units: np.ndarray
    control_units: np.ndarray

    @property
    def tested(self) -> np.ndarray:
        return np.isfinite(self.error)

    @property
    def t_value(self) -> np.ndarray:
        return self.value / self.error

    def margin(self, alpha: float = 0.05) -> np.ndarray:
        """Half the width of the interval. The default gives 95%."""
        return -stdtrit(self.degrees_of_freedom, alpha / 2) * self.error

    def p_value(self) -> np.ndarray:
        """Two-sided, and 1 where there is no test."""
        return np.nan_to_num(2 * stdtr(self.degrees_of_freedom, -np.abs(self.t_value)), nan=1.0)

    def widened(self, factor: float | np.ndarray) -> Self:
        return replace(self, error=self.error * factor)


def difference(
    values: np.ndarray, groups: Groups, least_variance: float = 0.0, for_small_p: bool = False
) -> Difference:
    """The treatment's coefficient for each column of `values`, which has a row per unit and NaN for a gap.

    Each group has its own variance, so with no factors this is Welch's test. Its very small p-values come too easily,
    whenever the smaller group happens to look uniform. So `for_small_p`, the error is never less than Student's, and
    the degrees of freedom are the fewer of those for equal variances (Bell and McCaffrey 2002) and for the variances of
    all columns together, which must then be on one scale.
    """
    known = np.isfinite(values)
    for codes in groups.factors:
        # A unit that is alone in its block tells nothing, and would only thin out its group's degrees of freedom.
        known &= (indicators(codes).T @ known.astype(float))[codes] > 1
    values = np.where(known, values, np.nan)
    y = np.nan_to_num(groups.residuals(values))
    x = np.nan_to_num(groups.residuals(np.where(known, groups.treated[:, None], np.nan)))
    both = np.array([groups.treated, ~groups.treated], float)
    counts = both @ known
    residual_df = counts.sum(axis=0) - effect_count(known, groups.adjusted_for) - 1

    with np.errstate(divide="ignore", invalid="ignore"):
        # Where the factors account for the treatment, only rounding is left of it.
        x_squares = np.square(x).sum(axis=0)
        weights = x / np.where(x_squares > 1e-6, x_squares, np.nan)
        value = (weights * y).sum(axis=0)
        squares = both @ np.square(y - x * value)
        # Each of these has a row for the treated and one for the controls.
        group_df = (counts - 1) * residual_df / (counts.sum(axis=0) - 2)
        group_df[:, (counts.min(axis=0) < 2) | (residual_df < 1)] = np.nan
        squared_weights = both @ np.square(weights)
        parts = squared_weights * np.maximum(squares / group_df, least_variance)

        variance = parts.sum(axis=0)
        if for_small_p:
            variance = np.maximum(variance, squared_weights.sum(axis=0) * squares.sum(axis=0) / residual_df)
            usual_variances = np.nansum(squares / group_df, axis=1, keepdims=True)
            satterthwaite_df = np.fmin(
                _satterthwaite(squared_weights, group_df), _satterthwaite(squared_weights * usual_variances, group_df)
            )
        else:
            satterthwaite_df = _satterthwaite(parts, group_df)
    return Difference(
        value=value,
        error=np.sqrt(np.where(variance > 0, variance, np.nan)),
        degrees_of_freedom=satterthwaite_df,
        treated_units=counts[0].astype(int),
        control_units=counts[1].astype(int),
    )


def _satterthwaite(parts: np.ndarray, degrees_of_freedom: np.ndarray) -> np.ndarray:
    """The degrees of freedom of the sum of the two groups' parts of a variance."""
    return parts.sum(axis=0) ** 2 / (parts**2 / degrees_of_freedom).sum(axis=0)


def column_means(values: np.ndarray) -> np.ndarray:
    """With NaN, and no warning, for a column of blanks."""
    counts = np.isfinite(values).sum(axis=0)
    return np.nansum(values, axis=0) / np.where(counts > 0, counts, np.nan)


def rounding_variance(values: np.ndarray) -> float:
    """The least that values with these steps can be taken to vary, even if every plant of a group has one score."""
    distinct = np.unique(values[np.isfinite(values)])
    size = np.abs(distinct).max(initial=0) or 1.0
    steps = np.diff(distinct)
    steps = steps[steps > 1e-9 * size]
    return float(steps.min() if len(steps) else 1e-6 * size) ** 2 / 12
