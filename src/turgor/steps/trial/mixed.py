"""A linear mixed model with random genotypes, and random units (plants) within them, fitted by REML.

Nested effects can be absorbed one after the other, so the work grows only as fast as the number of plants.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import qr
from scipy.optimize import minimize_scalar

from turgor.stats.fixed_effects import indicators

_LOG_RATIOS = (-14.0, 14.0)
UNSHRUNK = float(np.exp(_LOG_RATIOS[1]))
"""A ratio of variances at which the genotypes are as good as fixed."""


@dataclass(frozen=True, eq=False)
class Solution:
    """At one pair of variances. All variances here are multiples of the residual's."""

    deviance: float
    residual_variance: float
    coefficients: np.ndarray
    covariance: np.ndarray
    effects: np.ndarray
    """Each genotype's best linear unbiased prediction."""
    own_variance: np.ndarray
    """Of that, if the fixed effects were known."""
    leverage: np.ndarray
    """How each genotype's effect falls as the coefficients rise."""

    def means(self, at: np.ndarray) -> np.ndarray:
        """Each genotype's expected value where the fixed columns are `at`."""
        return at @ self.coefficients + self.effects

    def variance(self, slopes: np.ndarray, own: np.ndarray) -> np.ndarray:
        """Of the error in estimates that have these slopes on the coefficients."""
        return own + ((slopes @ self.covariance) * slopes).sum(axis=1)


class MixedModel:
    """`fixed` must be able to fit a constant. `units` and `genotypes` number the rows' from 0, with no gaps."""

    def __init__(self, y: np.ndarray, fixed: sparse.csr_array, units: np.ndarray, genotypes: np.ndarray) -> None:
        upper, order = qr((fixed.T @ fixed).toarray(), mode="r", pivoting=True)
        self.kept = np.sort(order[np.abs(np.diag(upper)) > 1e-9 * abs(upper[0, 0])])
        """The fixed columns that the others don't already give."""
        self.centre = float(y.mean())
        table = sparse.hstack([fixed[:, self.kept], (y - self.centre)[:, None]], format="csr")
        self._rows, self._counts = len(y), np.bincount(units)
        self._means = (indicators(units).T @ table).toarray() / self._counts[:, None]
        self._within = (table.T @ table).toarray() - (self._means.T * self._counts) @ self._means
        self._genotypes = indicators(genotypes[np.unique(units, return_index=True)[1]]).T.tocsr()
        self._noise = 1e-12 * float(np.square(y - self.centre).sum()) + 1e-200
        genotype_count, unit_count = self._genotypes.shape
        self.replicated = unit_count > genotype_count
        """Whether any genotype has more than one unit."""
        self._repeated = self.replicated and self._rows > unit_count
        left = self._rows - len(self.kept) - genotype_count + 1
        self.degrees_of_freedom = min(unit_count - genotype_count, left) if self.replicated else left

    @cached_property
    def ratios(self) -> tuple[float, float]:
        """The variances between genotypes and between their units. The second is 0 where it can't be estimated."""
        if self.degrees_of_freedom < 1:
            return UNSHRUNK, 0.0

        def best(unit_ratio: float) -> tuple[float, float]:
            absorbed = self._absorbed(unit_ratio)
            return _minimise(lambda ratio: self._solve(ratio, *absorbed).deviance)

        unit_ratio = _minimise(lambda ratio: best(ratio)[1])[0] if self._repeated else 0.0
        return best(unit_ratio)[0], unit_ratio

    def solve(self, genotype_ratio: float) -> Solution:
        return self._solve(genotype_ratio, *self._fitted_units)

    def means(self, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each genotype's predicted mean where the fixed columns are `at`, and its standard error.

        The error is averaged over every variance between genotypes that the data allows. That at the best one alone
        is 0 whenever the genotypes happen to look alike.
        """
        at = at[self.kept]
        best = self.solve(self.ratios[0]).means(at)
        if self.degrees_of_freedom < 1:
            return best + self.centre, np.full(len(best), np.nan)
        logs = np.linspace(*_LOG_RATIOS, 141)
        deviances, squares = [], []
        for fit in map(self.solve, np.exp(logs)):
            variance = fit.residual_variance * fit.variance(at - fit.leverage, fit.own_variance)
            deviances.append(fit.deviance)
            squares.append(variance + (fit.means(at) - best) ** 2)
        # A flat prior on the standard deviation.
        weights = np.exp((logs - np.array(deviances) + min(deviances)) / 2)
        return best + self.centre, np.sqrt(np.average(squares, axis=0, weights=weights))

    @cached_property
    def _fitted_units(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        return self._absorbed(self.ratios[1])

    def _absorbed(self, unit_ratio: float) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        """Cross-products with the units absorbed, each genotype's weight and weighted sums, and a log determinant."""
        weights = 1 / (1 / self._counts + unit_ratio)
        weighted = self._means * weights[:, None]
        products = self._within + weighted.T @ self._means
        return (
            products,
            self._genotypes @ weights,
            self._genotypes @ weighted,
            np.log1p(unit_ratio * self._counts).sum(),
        )

    def _solve(
        self, ratio: float, products: np.ndarray, weights: np.ndarray, sums: np.ndarray, log_det: float
    ) -> Solution:
        own = ratio / (1 + ratio * weights)
        shrunk = sums * own[:, None]
        products = products - shrunk.T @ sums
        covariance = np.linalg.inv(products[:-1, :-1])
        coefficients = covariance @ products[:-1, -1]
        degrees_of_freedom = max(self._rows - len(coefficients), 1)
        variance = max(products[-1, -1] - coefficients @ products[:-1, -1], self._noise) / degrees_of_freedom
        log_det += np.log1p(ratio * weights).sum() + np.linalg.slogdet(products[:-1, :-1])[1]
        effects = shrunk[:, -1] - shrunk[:, :-1] @ coefficients
        deviance = degrees_of_freedom * np.log(variance) + log_det
        return Solution(deviance, variance, coefficients, covariance, effects, own, shrunk[:, :-1])


def _minimise(deviance: Callable[[float], float]) -> tuple[float, float]:
    """The ratio with the least deviance, and that deviance. A coarse search first, as it is flat at both ends."""
    step = 4.0
    start = min(np.arange(_LOG_RATIOS[0] + step / 2, _LOG_RATIOS[1], step), key=lambda log: deviance(np.exp(log)))
    bounds = np.clip([start - step, start + step], *_LOG_RATIOS)
    found = minimize_scalar(lambda log: deviance(np.exp(log)), bounds=bounds, method="bounded", options={"xatol": 2e-3})
    return float(np.exp(found.x)), float(found.fun)
