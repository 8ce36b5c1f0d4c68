"""Evidence by wavelength. Whole windows are altered, since a band's neighbours would stand in for it."""

from dataclasses import dataclass

import numpy as np

from turgor.core.progress import track
from turgor.core.threads import in_threads
from turgor.model.model import Model
from turgor.spectra.modality import BATCH
from turgor.spectra.recipe import SpectraRecipe
from turgor.steps.explain.margin import Deletion, Margin, margin_of, predict
from turgor.steps.explain.precision import in_single_precision

SPECTRA = 80
"""How many spectra `importance` is given."""
WINDOW_NM = 30
"""The width of a window at half its height."""
_MOST_WINDOWS = 75
# Beyond its ends, a taper is 0 only to within rounding.
_NEGLIGIBLE_TAPER = 1e-12
_WINDOWS_WITHOUT_WAVELENGTHS = 40
_NUISANCE_COMPONENTS = 5
_FEWEST_SPECTRA_FOR_NUISANCE = 30
_DELETED_SHARE = 0.1
_RANDOM_TRIALS = 10
_MOST_PEAKS = 3
# As a share of the highest.
_LOWEST_PEAK = 0.3


@dataclass(frozen=True)
class Feature:
    """Something that is known to shape a leaf's spectrum."""

    name: str
    start_nm: float
    stop_nm: float


FEATURES = (
    Feature("chlorophyll", 420, 465),
    Feature("carotenoids", 475, 515),
    Feature("xanthophylls", 520, 545),
    Feature("chlorophyll", 635, 685),
    Feature("red edge", 690, 750),
    Feature("water", 945, 995),
    Feature("water", 1160, 1240),
    Feature("water", 1390, 1520),
    Feature("water", 1880, 2010),
)


def evidence(model: Model, recipe: SpectraRecipe, values: np.ndarray) -> np.ndarray:
    """For each prepared spectrum and band, how much that band supports the spectrum's prediction."""
    margin, deviations = _against_typical(model, values)
    return _effects(recipe, values, margin, deviations)


def importance(model: Model, recipe: SpectraRecipe, values: np.ndarray) -> np.ndarray:
    """The mean evidence of many spectra, from 0 to 1. It is signed, so what is only noise in each averages out."""
    model = in_single_precision(model, values)
    margin, deviations = _against_typical(model, values)
    relevant = deviations - _nuisance(model, values, deviations)
    mean = _effects(recipe, values, margin, relevant).mean(axis=0).clip(0)
    return mean / (mean.max() or 1.0)


def deletion(model: Model, values: np.ndarray, ranking: np.ndarray) -> Deletion:
    """Make the top bands typical. The control slides the same pattern along, so both cut equally many edges."""
    margin, deviations = _against_typical(model, values)
    bands = len(ranking)
    top = np.zeros(bands, dtype=bool)
    top[np.argsort(-ranking)[: max(1, round(_DELETED_SHARE * bands))]] = True

    def margin_without(deleted: np.ndarray) -> float:
        return margin(values - deleted * deviations).mean()

    shifts = np.random.default_rng(0).integers(1, bands, _RANDOM_TRIALS)
    without_others = np.mean([margin_without(np.roll(top, shift)) for shift in shifts])
    whole = margin(values).mean()
    return Deletion(float(top.mean()), ranked=float(whole - margin_without(top)), random=float(whole - without_others))


def typical(model: Model) -> np.ndarray:
    """A spectrum that speaks for no class, however common one is."""
    return model.arrays["mean_spectrum"] if model.target.is_value else model.arrays["class_means"].mean(axis=0)


def window_width(recipe: SpectraRecipe) -> float:
    """In nanometres, or in bands where there are no wavelengths."""
    if recipe.wavelengths_nm is None:
        return max(1, round(len(recipe.bands) / _WINDOWS_WITHOUT_WAVELENGTHS))
    return max(WINDOW_NM, float(np.ptp(recipe.axis)) / _MOST_WINDOWS)


def windows(axis: np.ndarray, width: float) -> np.ndarray:
    """Overlapping Hann tapers, one a row. Each is centred on a band, so none lies in a gap."""
    half_widths_along = (axis - axis[0]) // (width / 2)
    centres = axis[np.unique(half_widths_along, return_index=True)[1]]
    offsets = np.clip((axis - centres[:, None]) / width, -1, 1)
    return (np.cos(np.pi / 2 * offsets) ** 2).astype(np.float32)


def peaks(recipe: SpectraRecipe, heights: np.ndarray) -> list[int]:
    """The bands of the highest few peaks that lie two windows apart, highest first."""
    padded = np.pad(heights, 1, constant_values=-np.inf)
    is_peak = (heights >= padded[:-2]) & (heights >= padded[2:]) & (heights > max(_LOWEST_PEAK * heights.max(), 0))
    least_apart = 2 * window_width(recipe) - 1
    highest_first = np.argsort(-heights, kind="stable")
    found: list[int] = []
    for band in highest_first[is_peak[highest_first]]:
        if all(abs(recipe.axis[band] - recipe.axis[other]) > least_apart for other in found):
            found.append(int(band))
    return found[:_MOST_PEAKS]


def _effects(recipe: SpectraRecipe, values: np.ndarray, margin: Margin, deviations: np.ndarray) -> np.ndarray:
    """The deviation within a window is doubled and removed, and half the change in margin is spread over its bands.

    Removing alone would credit every window, since models doubt any altered spectrum.
    """
    tapers = windows(recipe.axis, window_width(recipe))

    # Each call of the network has a cost of its own, so it gets as many windows as fit into one batch.
    windows_per_batch = max(1, BATCH // (2 * len(values)))
    batches = [tapers[start : start + windows_per_batch] for start in range(0, len(tapers), windows_per_batch)]

    def effects_of(batch: np.ndarray) -> np.ndarray:
        """Windows by spectra."""
        altered = np.tile(values, (2, len(batch), 1, 1))
        for window, taper in enumerate(batch):
            first, last = np.flatnonzero(taper > _NEGLIGIBLE_TAPER)[[0, -1]]
            bands = slice(first, last + 1)
            change = taper[bands] * deviations[:, bands]
            altered[0, window, :, bands] += change
            altered[1, window, :, bands] -= change
        doubled, removed = margin(altered.reshape(-1, values.shape[1])).reshape(2, len(batch), len(values))
        return (doubled - removed) / 2

    effects = np.vstack(list(track(in_threads(effects_of, batches), "Altering windows", len(batches)))).T
    per_band = effects / tapers.sum(axis=1)
    return per_band @ (tapers / tapers.sum(axis=0))


def _nuisance(model: Model, values: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """The part of `deviations` in those main principal components that have nothing to do with the predictions.

    Brightness varies far more than a faint feature is deep, so in a small sample it would not average out.
    """
    from scipy.special import chdtri

    predicted = predict(model, values).predicted
    if len(values) < _FEWEST_SPECTRA_FOR_NUISANCE or not np.ptp(predicted):
        return np.zeros_like(deviations)
    columns = predicted[:, None] if model.target.is_value else predicted[:, None] == np.unique(predicted)[1:]
    basis = np.linalg.qr(columns - columns.mean(axis=0)).Q
    scores, _, loadings = np.linalg.svd(deviations - deviations.mean(axis=0), full_matrices=False)
    r_squared = ((basis.T @ scores[:, :_NUISANCE_COMPONENTS]) ** 2).sum(axis=0)
    # Under the null hypothesis, the count times a component's R² follows chi-squared.
    is_related = len(values) * r_squared > chdtri(basis.shape[1], 0.01)
    unrelated = loadings[:_NUISANCE_COMPONENTS][~is_related]
    return deviations @ unrelated.T @ unrelated


def _against_typical(model: Model, values: np.ndarray) -> tuple[Margin, np.ndarray]:
    """The margin of these spectra's predictions, and their deviations from the typical spectrum."""
    return margin_of(model, predict(model, values), typical(model)), values - typical(model)
