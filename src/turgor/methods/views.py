"""Ways of looking at a spectrum, each of which brings out something that the others miss."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from turgor.core.vectors import principal_axes
from turgor.methods.preprocessing import Preprocessing, snv, snv_node, standardiser
from turgor.model.builder import GraphBuilder

MAX_BINS = 256
_Scales = tuple[tuple[int, int, int], ...]
"""Each is a derivative, its window in bins, and a stride: a wide window's neighbours say much the same."""
_MANY_SCALES = ((0, 1, 4), (1, 3, 2), (1, 7, 3), (1, 15, 4), (2, 9, 3), (2, 21, 4))
_PLAIN, _SLOPE, _CURVATURE = ((0, 1, 1),), ((1, 5, 1),), ((2, 3, 1),)
# So few are each worth a look.
_FEW_BINS = 100


@dataclass(frozen=True, eq=False)
class View:
    """A transform of each spectrum, then a linear map, then perhaps tanh."""

    name: str
    weights: np.ndarray
    offset: np.ndarray
    snv: bool = False
    log_floor: float | None = None
    squashed: bool = False
    gammas: tuple[float, ...] = (0.0,)
    """Of the kernels that it is tried with; 0 is the linear one."""

    def __call__(self, x: np.ndarray) -> np.ndarray:
        if self.snv:
            x = snv(x)
        if self.log_floor:
            x = np.log(np.maximum(x, self.log_floor))
        features = x @ self.weights + self.offset
        return np.tanh(features) if self.squashed else features

    def node(self, graph: GraphBuilder, x: str) -> str:
        if self.snv:
            x = snv_node(graph, x)
        if self.log_floor:
            x = graph.op("Log", graph.op("Max", x, self.log_floor))
        features = graph.affine(x, self.weights, self.offset)
        return graph.op("Tanh", features) if self.squashed else features

    def times(self, matrix: np.ndarray) -> "View":
        """With a further linear map, for a view that isn't squashed."""
        return replace(self, weights=self.weights @ matrix, offset=self.offset @ matrix)

    def scaled(self, centre: np.ndarray, spread: np.ndarray) -> "View":
        return replace(self, weights=self.weights / spread, offset=(self.offset - centre) / spread)


@dataclass(frozen=True)
class Binning:
    """Averages neighbouring bands. Leaves have no features so narrow that finer bins would help."""

    bands: int

    @cached_property
    def matrix(self) -> np.ndarray:
        bin_of = np.arange(self.bands) // -(-self.bands // MAX_BINS)
        return np.eye(bin_of[-1] + 1)[bin_of] / np.bincount(bin_of)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """The same as `x @ matrix`, without a copy of `x` in float64."""
        starts = np.arange(0, self.bands, -(-self.bands // MAX_BINS))
        parts = np.array_split(x, len(x) // 1000 + 1)
        return np.vstack([np.add.reduceat(part, starts, axis=1, dtype=float) for part in parts]) / np.diff(
            starts, append=self.bands
        )


def fit_views(x: np.ndarray) -> list[View]:
    """The views of binned spectra like `x`. Labels play no part."""
    bins = x.shape[1]
    views = [
        _squashed(replace(_filters("derivatives at many scales", bins, _MANY_SCALES), gammas=(0, 0.3)), x),
        _half_whitened(_filters("half-whitened", bins, _PLAIN), x),
        _standardised(replace(_filters("slope after SNV", bins, _SLOPE), snv=True), x),
        _standardised(_filters("curvature", bins, _CURVATURE), x),
    ]
    # Standardised spectra have no absorbance.
    if np.mean(x > 0) > 0.9:
        floor = 0.003 * float(np.median(x))
        slope = replace(_filters("slope of absorbance", bins, _SLOPE), log_floor=floor, gammas=(0, 0.05))
        views.append(_standardised(slope, x))
        views.append(_half_whitened(replace(_filters("half-whitened absorbance", bins, _PLAIN), log_floor=floor), x))
    return views


def slope_view(x: np.ndarray) -> View:
    """The standardised slope of spectra like `x`, from their own bands."""
    bins = Binning(x.shape[1]).matrix
    view = _filters("slope", bins.shape[1], _SLOPE)
    return _standardised(replace(view, weights=bins @ view.weights), x)


def _filters(name: str, bins: int, scales: _Scales) -> View:
    weights = _filter_bank(bins, scales)
    return View(name, weights, np.zeros(weights.shape[1]))


@lru_cache(maxsize=16)
def _filter_bank(bins: int, scales: _Scales) -> np.ndarray:
    fitting = [scale for scale in scales if 2 * scale[1] <= bins] or _PLAIN
    return np.hstack(
        [
            Preprocessing(derivative=order, window=window).filter(np.eye(bins))[:, :: stride if bins > _FEW_BINS else 1]
            for order, window, stride in fitting
        ]
    )


def _standardised(view: View, x: np.ndarray) -> View:
    return view.scaled(*standardiser(view(x), np.ones(len(x))))


def _squashed(view: View, x: np.ndarray) -> View:
    """Scaled by quartiles and bounded, so that a glint or a spike in one spectrum doesn't outweigh the rest."""
    view = _standardised(view, x)
    low, middle, high = np.quantile(view(x), [0.25, 0.5, 0.75], axis=0)
    return replace(view.scaled(middle, 1.5 * np.maximum(high - low, 0.05)), squashed=True)


def _half_whitened(view: View, x: np.ndarray) -> View:
    """Principal components over the root of their spread, so that brightness doesn't drown the small ones."""
    view = _standardised(view, x)
    spread, axes = principal_axes(view(x))
    rotation = axes.T / (spread**2 + 1e-3 * np.mean(spread**2) + 1e-30) ** 0.25
    return view.times(rotation)
