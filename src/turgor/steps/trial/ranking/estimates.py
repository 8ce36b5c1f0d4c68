"""What a fitted model says about the genotypes: their BLUPs and BLUEs, their heritability, and whether they differ."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import fdtrc, stdtr, stdtrit

from turgor.stats.mixed import NO_VARIANCE, MixedModel, Solution
from turgor.steps.trial.ranking.terms import Terms

_AS_FIXED = 1e6
"""At this many times the variance of their errors, the genotypes are as good as fixed."""


class Estimates:
    """Of one measure under one treatment. Arrays follow `terms.names`, and variances are in the measure's unit."""

    def __init__(self, terms: Terms, y: np.ndarray) -> None:
        self.terms, self._centre = terms, float(y.mean())
        model = terms.model
        self._columns, self._sets = model.random[0], terms.apart[0]
        if terms.has_error:
            self.fit = model.fit(y - self._centre)
            self._residual_variance = self.fit.residual_variance
        else:
            none = np.append(np.full(len(model.random), NO_VARIANCE), 0)
            self.fit = Solution(model, _without_places(terms, y - self._centre), none)
            self._residual_variance = np.nan
        error = self.fit.ratios[1:].sum() + 1 / np.bincount(terms.genotype.codes).min()
        self._as_fixed = self.fit.with_ratio(0, _AS_FIXED * error)

    @property
    def can_test(self) -> bool:
        return self.terms.has_error and (self.terms.replicated or self.terms.ranks_places)

    @cached_property
    def blues(self) -> np.ndarray:
        return self._means(self._as_fixed)

    @property
    def blups(self) -> np.ndarray:
        return self._means(self.fit) if self.terms.has_error else self.blues

    @property
    def variances(self) -> np.ndarray:
        """Of each random term, and last of the residual."""
        return self._residual_variance * np.append(np.where(self.fit.ratios > NO_VARIANCE, self.fit.ratios, 0), 1)

    @property
    def repeatability(self) -> float:
        """The genotypes' share of the variance of one value, when blocks, rows and columns are allowed for."""
        counted = [term.lies_in(self.terms.genotype) for term in self.terms.random]
        return self.variances[0] / self.variances[[*counted, True]].sum() if self.can_test else np.nan

    @property
    def heritability(self) -> float:
        """Of Cullis, Smith and Coombes (2006), from the mean variance of the difference of two BLUPs."""
        if not self.can_test:
            return np.nan
        if self.variances[0] == 0:
            return 0.0
        # The data say nothing about the mean of all the effects, so that keeps the genotypes' whole variance.
        unexplained = self.fit.factors.inverse_diagonal(self._columns).sum() / self.fit.ratios[0] - 1
        return float(np.clip(1 - unexplained / (len(self._columns) - 1), 0, 1))

    @cached_property
    def _wald(self) -> tuple[float, float]:
        """The sum of squares between genotypes, and Satterthwaite's degrees of freedom for its error."""
        if not self.terms.has_error:
            return np.nan, np.nan
        alike = self.fit.with_ratio(0, NO_VARIANCE)
        squares = max(alike.squares - self._as_fixed.squares, 0)
        slopes = alike.squares_slopes - self._as_fixed.squares_slopes
        slopes[0] = 0
        spread = slopes @ self.fit.covariance @ slopes
        most = self.terms.model.degrees_of_freedom
        return squares, float(np.clip(2 * squares**2 / spread, 1, most)) if spread > 0 else most

    @property
    def degrees_of_freedom(self) -> float:
        return self._wald[1]

    @property
    def p_value(self) -> float:
        """Wald's F test that the genotypes differ at all."""
        comparisons = round(np.sum(1 - self._as_fixed_diagonal / self._as_fixed.ratios[0]))
        if not self.can_test or comparisons < 1:
            return np.nan
        return float(fdtrc(comparisons, self.degrees_of_freedom, self._wald[0] / self._residual_variance / comparisons))

    def margins(self) -> np.ndarray:
        """Half of each BLUP's 95% interval.

        The usual error takes the variances as known, and is 0 whenever the genotypes happen to look alike. So it is
        taken at the genetic variance that a flat prior on its root makes likeliest, and Kackar and Harville's (1984)
        term is added for the variances' own errors.
        """
        if not self.terms.has_error:
            return np.full(len(self._columns), np.nan)
        fit, t_value = self.fit, stdtrit(self.degrees_of_freedom, 0.975)
        half = fit.ratios[0] / 2
        raised = fit.with_ratio(0, min(half + np.sqrt(half**2 + fit.covariance[0, 0] / 2), self._as_fixed.ratios[0]))
        errors = self._errors(raised, raised.factors.inverse_diagonal(self._columns))

        effect_slopes = -fit.effects_of(fit.variates)
        slopes = effect_slopes[self._columns] + self.terms.average @ effect_slopes
        slopes[:, 0] += fit.totals(0)
        errors += ((slopes @ fit.covariance) * slopes).sum(axis=1)
        # With no shrinking at all, the error would be no more than this.
        errors = np.fmin(errors, self.blue_variances + (self.blues - self.blups) ** 2)
        return t_value * np.sqrt(errors)

    @property
    def deviations(self) -> np.ndarray:
        """Of each BLUE from the mean of those that it can be compared with."""
        return self._as_fixed.effects[self._columns]

    @property
    def deviation_variances(self) -> np.ndarray:
        sizes = np.bincount(self._sets)[self._sets]
        found = self._residual_variance * (self._as_fixed_diagonal - self._as_fixed.ratios[0] / sizes)
        return np.where((sizes > 1) & (found > 0), found, np.nan)

    @cached_property
    def blue_variances(self) -> np.ndarray:
        if self._sets.any():
            return np.full(len(self._columns), np.nan)
        return self._errors(self._as_fixed, self._as_fixed_diagonal)

    def covariances(self, genotypes: np.ndarray, contrast: np.ndarray) -> np.ndarray:
        """Of these genotypes' BLUEs with a contrast among them."""
        right = np.zeros(self.terms.model.design.shape[1])
        right[self._columns[genotypes]] = contrast
        return self._residual_variance * self._as_fixed.factors.solve(right)[self._columns[genotypes]]

    def departures(self) -> np.ndarray:
        """Of each row from its genotype's BLUE, when sites, days, blocks, rows and columns are allowed for."""
        terms, effects = self.terms, self._as_fixed.effects
        found = self._as_fixed.residuals.copy()
        for term, columns in zip(terms.random[1:], terms.model.random[1:], strict=True):
            if term.lies_in(terms.genotype):
                found += effects[columns][term.codes]
        return found

    @cached_property
    def _as_fixed_diagonal(self) -> np.ndarray:
        return self._as_fixed.factors.inverse_diagonal(self._columns)

    def _means(self, solution: Solution) -> np.ndarray:
        return self._centre + self.terms.average @ solution.effects + solution.effects[self._columns]

    def _errors(self, solution: Solution, diagonal: np.ndarray) -> np.ndarray:
        """The variances of the errors of `_means`."""
        with_average = solution.factors.solve(self.terms.average)
        found = diagonal + 2 * with_average[self._columns] + self.terms.average @ with_average
        return self._residual_variance * np.maximum(found, 0)


def _without_places(terms: Terms, y: np.ndarray) -> np.ndarray:
    """Unreplicated genotypes can't be told from the residual, but their trays, rows and columns still can."""
    if not terms.places:
        return y
    places = [term.codes for term in terms.places]
    model = MixedModel([term.codes for term in terms.fixed], places)
    if model.degrees_of_freedom < 1:
        return y
    effects = model.fit(y).effects
    return y - sum(effects[columns][codes] for columns, codes in zip(model.random, places, strict=True))


def differing(t_values: np.ndarray, degrees_of_freedom: float, risk: float) -> np.ndarray:
    """`higher`, `lower` or None for each, by Holm's method: the chance of any false one is at most `risk`."""
    p_values = np.nan_to_num(2 * stdtr(degrees_of_freedom, -np.abs(t_values)), nan=1)
    order = np.argsort(p_values)
    passed = np.empty(len(order), bool)
    passed[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)) <= risk
    return np.where(passed, np.where(t_values > 0, "higher", "lower"), np.array(None))


def in_order(table: pd.DataFrame, *keys: str) -> pd.DataFrame:
    """From the lowest up, with each one's `rank`."""
    table = table.sort_values([*keys, "name"], ignore_index=True)
    return table.assign(rank=table.index + 1)
