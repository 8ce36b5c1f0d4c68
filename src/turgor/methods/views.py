"""The preprocessings, or views, of a spectrum that `auto` blends. Each brings out something that the others miss."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from turgor.core.vectors import principal_axes
from turgor.methods.kernel_ridge import LINEAR
from turgor.methods.preprocessing import mean_and_sd
from turgor.model.builder import GraphBuilder
from turgor.spectra.binning import MAX_BINS, Bins
from turgor.spectra.savitzky_golay import savitzky_golay
from turgor.spectra.units import has_absorbance


class _Filter(NamedTuple):
    """A Savitzky-Golay filter over bins."""

    derivative: int
    window: int
    stride: int = 1
    """Only every so many outputs are kept, since a wide window's neighbours say much the same."""


_UNFILTERED = (_Filter(derivative=0, window=1),)
_SLOPE = (_Filter(derivative=1, window=5),)
_CURVATURE = (_Filter(derivative=2, window=3),)
_MANY_SCALES = (
    _Filter(derivative=0, window=1, stride=4),
    _Filter(derivative=1, window=3, stride=2),
    _Filter(derivative=1, window=7, stride=3),
    _Filter(derivative=1, window=15, stride=4),
    _Filter(derivative=2, window=9, stride=3),
    _Filter(derivative=2, window=21, stride=4),
)
# With no more bins than this, a filter keeps all its outputs.
_FEW_BINS = 100


@dataclass(frozen=True, eq=False)
class View:
    """Perhaps a logarithm, then a linear map, then perhaps tanh."""

    name: str
    weights: np.ndarray
    offset: np.ndarray
    log_floor: float | None = None
    """Where it is given, the logarithm is taken, of values no lower than this."""
    squashed: bool = False
    """Whether it ends with tanh."""
    gammas: tuple[float, ...] = (LINEAR,)
    """Of the kernels that it is tried with."""

    def __call__(self, x: np.ndarray) -> np.ndarray:
        if self.log_floor:
            x = np.log(np.maximum(x, self.log_floor))
        features = x @ self.weights + self.offset
        return np.tanh(features) if self.squashed else features

    def node(self, graph: GraphBuilder, x: str) -> str:
        """Add `self(x)` to a graph."""
        if self.log_floor:
            x = graph.op("Log", graph.op("Max", x, self.log_floor))
        features = graph.affine(x, self.weights, self.offset)
        return graph.op("Tanh", features) if self.squashed else features

    def times(self, matrix: np.ndarray) -> "View":
        """With a further linear map, for a view that isn't squashed."""
        return replace(self, weights=self.weights @ matrix, offset=self.offset @ matrix)

    def scaled(self, centre: np.ndarray, spread: np.ndarray) -> "View":
        """The view that gives `(features - centre) / spread`."""
        return replace(self, weights=self.weights / spread, offset=(self.offset - centre) / spread)


def bins_for(bands: int) -> Bins:
    """The bins that views are made from. They are of one width, so that a derivative's steps are even."""
    return Bins.by_width(bands, math.ceil(bands / MAX_BINS))


def fit_views(binned: np.ndarray, for_classes: bool) -> list[View]:
    """The views of binned spectra like these. The rows' labels play no part."""
    bins = binned.shape[1]
    views = [bounded_view(binned), _half_whitened(_filtered("half-whitened", bins, _UNFILTERED), binned)]
    # This one carries a value to another season, but adds only noise to classes. Unbounded, a few leaves' noise
    # could throw it far off.
    if not for_classes:
        views.append(_squashed(_filtered("curvature", bins, _CURVATURE), binned))
    if has_absorbance(binned):
        floor = 0.003 * float(np.median(binned))
        slope = replace(_filtered("slope of absorbance", bins, _SLOPE), log_floor=floor, gammas=(LINEAR, 0.05))
        views.append(_standardised(slope, binned))
        # This one draws good boundaries between classes, but carries a value poorly to new species.
        if for_classes:
            absorbance = _filtered("half-whitened absorbance", bins, _UNFILTERED)
            views.append(_half_whitened(replace(absorbance, log_floor=floor, gammas=(0.3,)), binned))
    return views


def bounded_view(binned: np.ndarray) -> View:
    """The view that a fault in a few bands of one spectrum moves least."""
    many_scales = _filtered("derivatives at many scales", binned.shape[1], _MANY_SCALES)
    return _squashed(replace(many_scales, gammas=(0.3,)), binned)


def slope_view(spectra: np.ndarray) -> View:
    """The standardised first derivative of spectra like these. Unlike the other views, it takes them unbinned."""
    binning = bins_for(spectra.shape[1]).matrix
    view = _filtered("slope", binning.shape[1], _SLOPE)
    return _standardised(replace(view, weights=binning @ view.weights), spectra)


def _filtered(name: str, bins: int, filters: tuple[_Filter, ...]) -> View:
    weights = _filter_matrix(bins, filters)
    return View(name, weights, np.zeros(weights.shape[1]))


@lru_cache(maxsize=16)
def _filter_matrix(bins: int, filters: tuple[_Filter, ...]) -> np.ndarray:
    """Bins by outputs, for those of the filters whose window fits twice into the bins."""
    fitting = [each for each in filters if 2 * each.window <= bins] or _UNFILTERED
    matrices = []
    for derivative, window, stride in fitting:
        matrix = savitzky_golay(np.eye(bins), window, derivative)
        matrices.append(matrix[:, ::stride] if bins > _FEW_BINS else matrix)
    return np.hstack(matrices)


def _standardised(view: View, x: np.ndarray) -> View:
    mean, sd = mean_and_sd(view(x), np.ones(len(x)))
    return view.scaled(mean, sd)


def _squashed(view: View, x: np.ndarray) -> View:
    """Scaled by quartiles and bounded, so that a glint or a spike in one spectrum doesn't outweigh the rest."""
    view = _standardised(view, x)
    lower, median, upper = np.quantile(view(x), [0.25, 0.5, 0.75], axis=0)
    return replace(view.scaled(median, 1.5 * np.maximum(upper - lower, 0.05)), squashed=True)


def _half_whitened(view: View, x: np.ndarray) -> View:
    """Principal components, each divided by the root of its spread, so that brightness doesn't drown the small ones."""
    view = _standardised(view, x)
    singular_values, axes = principal_axes(view(x))
    variances = singular_values**2
    return view.times(axes.T / (variances + 1e-3 * variances.mean() + 1e-30) ** 0.25)
