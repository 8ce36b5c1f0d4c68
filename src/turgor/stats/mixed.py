"""Linear mixed models of crossed and nested factors, fitted by REML.

The fit uses the average information of Gilmour, Thompson and Cullis (1995), on Henderson's sparse equations.
A model's parameters are each random term's variance as a ratio to the residual's, and last the correlation of a
plant's successive residuals.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.optimize import lsq_linear
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import spsolve_triangular

from turgor.stats.cholesky import Cholesky, find_order
from turgor.stats.fixed_effects import indicators

NO_VARIANCE = 1e-9
"""The ratio that stands for 0."""
_MOST_RATIO, _MOST_CORRELATION = 1e7, 0.99
_MOST_ROUNDS, _MOST_HALVINGS = 60, 8
_SETTLED = 1e-4
"""A fall in the deviance that isn't worth another round."""
_DIFFERENCE_STEP = 1e-5
"""For slopes by finite differences."""


def linked_sets(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each level of the first factor, its set. Levels of one set are linked through levels of the second."""
    count = first.max() + 1
    size = count + second.max() + 1
    links = sparse.csr_array((np.ones(len(first)), (first, count + second)), (size, size))
    return connected_components(links, directed=False)[1][:count]


@dataclass(frozen=True, eq=False)
class _Equations:
    """With the residuals' correlation taken out of the rows."""

    correlation: float
    whitening: sparse.csr_array | None
    design: sparse.csr_array
    transposed: sparse.csr_array
    products: sparse.csr_array


class MixedModel:
    """A factor has a code for each row, from 0 and with no gaps.

    Args:
        fixed: One factor or two.
        random: One or more. The first may run through the whole trial, as genotypes do.
        by_site: Whether each level of the fixed factors lies in one of several sites. It only saves time.
        lags: For residuals that are correlated in time (AR1), how many steps each row lies after the row before it,
            and infinity where another plant begins.
    """

    def __init__(
        self,
        fixed: Sequence[np.ndarray],
        random: Sequence[np.ndarray],
        by_site: bool = False,
        lags: np.ndarray | None = None,
    ) -> None:
        self.lags = lags
        columns = [indicators(codes) for codes in [*random, *fixed]]
        if len(fixed) == 2:
            # In each linked set, the first factor already gives one level of the second.
            given = np.unique(linked_sets(fixed[1], fixed[0]), return_index=True)[1]
            columns[-1] = columns[-1][:, np.delete(np.arange(columns[-1].shape[1]), given)]
        ends = np.cumsum([each.shape[1] for each in columns])
        terms = np.split(np.arange(ends[-1]), ends[:-1])
        design = sparse.hstack(columns, format="csr")

        # Correlated residuals link more unknowns. Only which ones matters here, so any correlation will do.
        pattern = design if lags is None else abs(self._whitening(0.5)) @ design
        shared = [0] if by_site else [0, *range(len(random), len(terms))]
        self.order = find_order(pattern.T.tocsr() @ pattern, terms, shared)
        self.design = design[:, self.order.unknowns]
        places = np.argsort(self.order.unknowns)
        self.random = [places[term] for term in terms[: len(random)]]
        """Each random term's columns in the design."""
        self.fixed = places[np.concatenate(terms[len(random) :])]
        self.degrees_of_freedom = design.shape[0] - len(self.fixed)
        """The rows, less the fixed effects."""
        self._latest: _Equations | None = None

    def fit(self, y: np.ndarray, start: np.ndarray | None = None) -> "Solution":
        if start is None:
            start = np.append(np.full(len(self.random), 0.5), 0.0 if self.lags is None else 0.3)
        best = Solution(self, y, start)
        for _ in range(_MOST_ROUNDS):
            step = best.step()
            for _ in range(_MOST_HALVINGS):
                tried = Solution(self, y, best.moved(step))
                if tried.deviance <= best.deviance + _SETTLED:
                    break
                step /= 2
            fall = best.deviance - tried.deviance
            if fall > 0:
                best = tried
            if fall < _SETTLED:
                break
        return best

    def equations(self, correlation: float) -> _Equations:
        if self._latest is None or self._latest.correlation != correlation:
            whitening = None if self.lags is None else self._whitening(correlation)
            design = self.design if whitening is None else whitening @ self.design
            transposed = design.T.tocsr()
            self._latest = _Equations(correlation, whitening, design, transposed, transposed @ design)
        return self._latest

    def _whitening(self, correlation: float) -> sparse.csr_array:
        """It turns residuals of this correlation into independent ones."""
        kept = correlation ** np.asarray(self.lags)
        scale = 1 / np.sqrt(1 - kept**2)
        return sparse.diags_array([scale, -(kept * scale)[1:]], offsets=[0, -1], format="csr")


class Solution:
    """The effects at given parameters. Its variances are ratios to the residual's, unless they say otherwise."""

    def __init__(self, model: MixedModel, y: np.ndarray, parameters: np.ndarray, like: "Solution | None" = None):
        self.model, self.y, self.parameters = model, y, parameters
        self.ratios, self.correlation = parameters[:-1], float(parameters[-1])
        if like and like.correlation != self.correlation:
            like = None
        self._equations: _Equations = like._equations if like else model.equations(self.correlation)
        self._shrinkage = np.zeros(model.design.shape[1])
        for columns, ratio in zip(model.random, self.ratios, strict=True):
            self._shrinkage[columns] = 1 / ratio
        lent = like.factors if like else None
        self.factors: Cholesky = Cholesky(self._equations.products, self._shrinkage, model.order, lent)

    @cached_property
    def _whitened_y(self) -> np.ndarray:
        whitening = self._equations.whitening
        return self.y if whitening is None else whitening @ self.y

    @cached_property
    def effects(self) -> np.ndarray:
        """For each column of the design."""
        return self.effects_of(self._whitened_y)

    def effects_of(self, whitened: np.ndarray) -> np.ndarray:
        return self.factors.solve(self._equations.transposed @ whitened)

    @cached_property
    def residuals(self) -> np.ndarray:
        return self._whitened_y - self._equations.design @ self.effects

    @cached_property
    def squares(self) -> float:
        """The penalised sum of squares. It is never quite 0, so that data with no noise can be divided by it."""
        found = self.residuals @ self.residuals + self._shrinkage @ self.effects**2
        return float(found + 1e-20 * (self.y @ self.y) + 1e-200)

    @property
    def residual_variance(self) -> float:
        """In the square of the measure's unit."""
        return self.squares / self.model.degrees_of_freedom

    @cached_property
    def _log_determinant(self) -> float:
        found = self.factors.log_determinant + np.log(self.ratios) @ [len(each) for each in self.model.random]
        if self._equations.whitening is not None:
            found -= 2 * np.log(self._equations.whitening.diagonal()).sum()
        return float(found)

    @property
    def deviance(self) -> float:
        """Minus twice the restricted log-likelihood, less a constant."""
        return self._log_determinant + self.model.degrees_of_freedom * np.log(self.squares)

    def with_ratio(self, term: int, ratio: float) -> "Solution":
        parameters = self.parameters.copy()
        parameters[term] = ratio
        return Solution(self.model, self.y, parameters, like=self)

    def totals(self, term: int) -> np.ndarray:
        """The sum of the residuals in each level of a random term."""
        return (self._equations.transposed @ self.residuals)[self.model.random[term]]

    @cached_property
    def variates(self) -> np.ndarray:
        """The working variates: a column for each random term, for the residual, and for any correlation."""
        equations, terms = self._equations, self.model.random
        totals = equations.transposed @ self.residuals
        by_term = np.zeros((len(totals), len(terms)))
        for number, columns in enumerate(terms):
            by_term[columns, number] = totals[columns]
        found = [equations.design @ by_term, self.residuals]
        if equations.whitening is not None:
            whitening = equations.whitening
            slope = (self.model._whitening(self.correlation + _DIFFERENCE_STEP) - whitening) / _DIFFERENCE_STEP
            forward = slope @ spsolve_triangular(whitening, self.residuals)
            found.append(-forward - spsolve_triangular(whitening.T.tocsr(), slope.T @ self.residuals, lower=False))
        return np.column_stack(found)

    @property
    def squares_slopes(self) -> np.ndarray:
        """How fast the `squares` fall as each parameter of the `variates` rises."""
        return self.residuals @ self.variates

    @cached_property
    def _information(self) -> np.ndarray:
        """Twice the average information, for the parameters of the `variates`."""
        unexplained = self.variates - self._equations.design @ self.effects_of(self.variates)
        return self.variates.T @ unexplained / self.residual_variance

    @cached_property
    def covariance(self) -> np.ndarray:
        """Of the estimates of those parameters."""
        root, sizes = _root(self._information)
        inverse = np.linalg.inv(root) / sizes[:, None]
        return 2 * inverse @ inverse.T

    def step(self) -> np.ndarray:
        """Towards the best parameters of the `variates`, with no variance falling below 0."""
        count = len(self.ratios)
        observed, expected = self.squares_slopes / self.residual_variance, self._traces()
        # Far from the best, the average information is off by the ratio of these two. Correcting it saves rounds.
        correction = np.ones(len(observed))
        correction[: count + 1] = np.sqrt(np.clip(expected / np.maximum(observed, 1e-12), 1e-6, 1e6)[: count + 1])
        root, sizes = _root(self._information * np.outer(correction, correction))
        lowest = np.array([*-self.ratios, -0.99, -self.correlation][: len(sizes)])
        highest = np.array([*[np.inf] * (count + 1), _MOST_CORRELATION - self.correlation][: len(sizes)])
        aim = np.linalg.solve(root.T, (observed - expected) / sizes)
        return lsq_linear(root, aim, (lowest * sizes, highest * sizes), method="bvls").x / sizes

    def moved(self, step: np.ndarray) -> np.ndarray:
        count = len(self.ratios)
        ratios = np.clip((self.ratios + step[:count]) / (1 + step[count]), NO_VARIANCE, _MOST_RATIO)
        return np.append(ratios, np.clip(self.correlation + step[count + 1 :].sum(), 0, _MOST_CORRELATION))

    def _traces(self) -> np.ndarray:
        """The slopes of the log determinant. Taking finite differences spares inverting the equations."""

        def slope(number: int, step: float) -> float:
            shifted = self.with_ratio(number, self.parameters[number] + step)
            return (shifted._log_determinant - self._log_determinant) / step

        rows, found = len(self.y), []
        for number, columns in enumerate(self.model.random):
            found.append(slope(number, _DIFFERENCE_STEP * (self.ratios[number] + len(columns) / rows)))
        found.append(self.model.degrees_of_freedom - self.ratios @ found)
        if self.model.lags is not None:
            found.append(slope(-1, _DIFFERENCE_STEP / 10))
        return np.array(found)


def _root(information: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Its square root when scaled to a diagonal of 1, and that scale. The floor is for terms that look alike."""
    sizes = np.sqrt(np.maximum(np.diag(information), 1e-30))
    values, vectors = np.linalg.eigh(information / np.outer(sizes, sizes))
    return np.sqrt(np.maximum(values, 1e-8))[:, None] * vectors.T, sizes
