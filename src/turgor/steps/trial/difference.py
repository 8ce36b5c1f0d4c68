"""The difference between two groups' means, with an error that holds for few plants and unequal groups."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import fdtri, stdtr, stdtrit

_RATIO_QUANTILE = 0.9
"""The quantile of the ratio of the two variances at which the degrees of freedom are taken."""


@dataclass(frozen=True, eq=False)
class Difference:
    """An entry for each column that was compared. With under two units in a group, it has no `error`."""

    treated: np.ndarray
    control: np.ndarray
    """The means."""
    treated_units: np.ndarray
    control_units: np.ndarray
    error: np.ndarray
    degrees_of_freedom: np.ndarray

    @property
    def value(self) -> np.ndarray:
        return self.treated - self.control

    @property
    def tested(self) -> np.ndarray:
        return np.isfinite(self.error)

    def margin(self, alpha: float = 0.025) -> np.ndarray:
        """How far the estimate overshoots the truth with the probability `alpha`. The default gives a 95% interval."""
        return -stdtrit(self.degrees_of_freedom, alpha) * self.error

    def p_value(self, sign: float) -> np.ndarray:
        """The one-sided p-value for a difference of this sign, and 1 where there is no test."""
        return np.nan_to_num(stdtr(self.degrees_of_freedom, -sign * self.value / self.error), nan=1.0)

    def widened(self, factor: float | np.ndarray) -> Self:
        return replace(self, error=self.error * factor)


def difference(
    treated: np.ndarray, control: np.ndarray, least_variance: float | np.ndarray = 0.0, conservative: bool = False
) -> Difference:
    """Welch's test on each column, with a row per unit and NaN for a gap.

    Its very small p-values come too easily, whenever the smaller group happens to look uniform. A `conservative`
    error is never less than Student's, and its degrees of freedom allow for the uncertain ratio of the variances.
    """
    n1, mean1, variance1 = moments(treated)
    n2, mean2, variance2 = moments(control)
    variance1, variance2 = np.maximum(variance1, least_variance), np.maximum(variance2, least_variance)
    with np.errstate(divide="ignore", invalid="ignore"):
        part1, part2 = variance1 / n1, variance2 / n2

        def satterthwaite(a: np.ndarray, b: np.ndarray) -> np.ndarray:
            return (a + b) ** 2 / (a**2 / (n1 - 1) + b**2 / (n2 - 1))

        variance, degrees_of_freedom = part1 + part2, satterthwaite(part1, part2)
        if conservative:
            pooled = ((n1 - 1) * variance1 + (n2 - 1) * variance2) / (n1 + n2 - 2)
            variance = np.maximum(variance, pooled * (1 / n1 + 1 / n2))
            degrees_of_freedom = np.minimum(
                satterthwaite(part1 * fdtri(n2 - 1, n1 - 1, _RATIO_QUANTILE), part2),
                satterthwaite(part1, part2 * fdtri(n1 - 1, n2 - 1, _RATIO_QUANTILE)),
            )
    return Difference(mean1, mean2, n1, n2, np.sqrt(np.where(variance > 0, variance, np.nan)), degrees_of_freedom)


def moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's count, mean and variance, with NaN where it has too few values."""
    count = np.isfinite(values).sum(axis=0)
    mean = np.nansum(values, axis=0) / np.where(count > 0, count, np.nan)
    return count, mean, np.nansum((values - mean) ** 2, axis=0) / np.where(count > 1, count - 1, np.nan)


def rounding_variance(values: np.ndarray) -> float:
    """The least that values with these steps can be taken to vary, even if every plant of a group has one score."""
    distinct = np.unique(values[np.isfinite(values)])
    size = np.abs(distinct).max(initial=0) or 1.0
    steps = np.diff(distinct)
    steps = steps[steps > 1e-9 * size]
    return float(steps.min() if len(steps) else 1e-6 * size) ** 2 / 12
