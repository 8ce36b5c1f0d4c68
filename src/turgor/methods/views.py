"""Ways of looking at a spectrum, each of which brings out something that the others miss."""

from dataclasses import dataclass, replace

import numpy as np

from turgor.methods.preprocessing import Preprocessing, snv, snv_node, standardiser
from turgor.model.builder import GraphBuilder

MAX_BINS = 256
# (derivative, window in bins)
_MANY_SCALES = ((0, 1), (1, 3), (1, 7), (1, 15), (2, 9), (2, 21))
_SLOPE = ((1, 5),)


@dataclass(frozen=True, eq=False)
class View:
    """A transform of each spectrum, then a linear map, then perhaps tanh."""

    name: str
    weights: np.ndarray
    offset: np.ndarray
    snv: bool = False
    log_floor: float | None = None
    squashed: bool = False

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

    def scaled(self, centre: np.ndarray, spread: np.ndarray) -> "View":
        return replace(self, weights=self.weights / spread, offset=(self.offset - centre) / spread)


def binning(bands: int) -> np.ndarray:
    """A matrix that averages neighbouring bands. Leaves have no features so narrow that finer bins would help."""
    bin_of = np.arange(bands) // -(-bands // MAX_BINS)
    return np.eye(bin_of[-1] + 1)[bin_of] / np.bincount(bin_of)


def fit_views(x: np.ndarray) -> list[View]:
    """The views of binned spectra like `x`. Labels play no part."""
    bins = x.shape[1]
    views = [
        _squashed(_filters("derivatives at many scales", bins, _MANY_SCALES), x),
        _half_whitened(_filters("half-whitened", bins, ((0, 1),)), x),
        _standardised(replace(_filters("slope after SNV", bins, _SLOPE), snv=True), x),
    ]
    # Standardised spectra have no absorbance.
    if np.mean(x > 0) > 0.9:
        floor = 0.003 * float(np.median(x))
        views.append(_standardised(replace(_filters("slope of absorbance", bins, _SLOPE), log_floor=floor), x))
    return views


def slope_view(x: np.ndarray) -> View:
    """The standardised slope of spectra like `x`, from their own bands."""
    bins = binning(x.shape[1])
    view = _filters("slope", bins.shape[1], _SLOPE)
    return _standardised(replace(view, weights=bins @ view.weights), x)


def _filters(name: str, bins: int, scales: tuple[tuple[int, int], ...]) -> View:
    fitting = [Preprocessing(derivative=order, window=window) for order, window in scales if 2 * window <= bins]
    weights = np.hstack([each.filter(np.eye(bins)) for each in fitting or [Preprocessing()]])
    return View(name, weights, np.zeros(weights.shape[1]))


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
    _, spread, axes = np.linalg.svd(view(x), full_matrices=False)
    rotation = axes.T / (spread**2 + 1e-3 * np.mean(spread**2) + 1e-30) ** 0.25
    return replace(view, weights=view.weights @ rotation, offset=view.offset @ rotation)
