"""Evidence by wavelength. Whole windows are altered, since a band's neighbours would stand in for it."""

from dataclasses import dataclass

import numpy as np

from turgor.core.progress import track
from turgor.core.threads import in_threads
from turgor.model.model import Model
from turgor.spectra.recipe import SpectraRecipe
from turgor.steps.explain.margin import Deletion, Margin, margin_of, predict

SPECTRA = 80
"""How many spectra `importance` is given."""
WINDOW_NM = 30
"""The width of a window at half its height."""
_MOST_WINDOWS = 75
_WINDOWS_WITHOUT_WAVELENGTHS = 40
_COMPONENTS, _LEAST_SPECTRA = 5, 30
_DELETED, _RANDOM_TRIALS = 0.1, 10
_LEAST_PEAK = 0.3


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
    return _effects(recipe, values, *_against_typical(model, values))


def importance(model: Model, recipe: SpectraRecipe, values: np.ndarray) -> np.ndarray:
    """The mean evidence of many spectra, from 0 to 1. It is signed, so what is only noise in each averages out."""
    margin, unusual = _against_typical(model, values)
    mean = _effects(recipe, values, margin, unusual - _nuisance(model, values, unusual)).mean(axis=0).clip(0)
    return mean / (mean.max() or 1.0)


def deletion(model: Model, values: np.ndarray, ranking: np.ndarray) -> Deletion:
    """Make the top bands typical. The control slides the same pattern along, so both cut equally many edges."""
    margin, unusual = _against_typical(model, values)
    bands = len(ranking)
    top = np.isin(np.arange(bands), np.argsort(-ranking)[: max(1, round(_DELETED * bands))])
    shifts = np.random.default_rng(0).integers(1, bands, _RANDOM_TRIALS)
    left = [margin(values - np.roll(top, shift) * unusual).mean() for shift in (0, *shifts)]
    whole = margin(values).mean()
    return Deletion(float(top.mean()), float(whole - left[0]), float(whole - np.mean(left[1:])))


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
    centres = axis[np.unique((axis - axis[0]) // (width / 2), return_index=True)[1]]
    return (np.cos(np.pi / 2 * np.clip((axis - centres[:, None]) / width, -1, 1)) ** 2).astype(np.float32)


def strongest(recipe: SpectraRecipe, heights: np.ndarray) -> str:
    """Such as `around 1450 nm (water) and 710 nm (red edge)`."""
    return around(recipe, _peaks(recipe.axis, heights, 2 * window_width(recipe) - 1))


def around(recipe: SpectraRecipe, bands: list[int]) -> str:
    if not (places := [_place(recipe, band) for band in bands]):
        return "at no band in particular"
    return "around " + " and ".join(filter(None, [", ".join(places[:-1]), places[-1]]))


def _place(recipe: SpectraRecipe, band: int) -> str:
    """Such as `1450 nm (water)`, or the band's own name where there are no wavelengths."""
    if recipe.wavelengths_nm is None:
        return recipe.bands[band]
    nm = recipe.wavelengths_nm[band]
    return f"{nm:.0f} nm" + "".join(f" ({each.name})" for each in FEATURES if each.start_nm <= nm <= each.stop_nm)


def _peaks(axis: np.ndarray, heights: np.ndarray, apart: float, count: int = 3) -> list[int]:
    """The bands of the highest summits, highest first, leaving out those that are low beside the first."""
    bands = np.argsort(-heights, kind="stable")
    padded = np.pad(heights, 1, constant_values=-np.inf)
    summit = (heights >= padded[:-2]) & (heights >= padded[2:]) & (heights > max(_LEAST_PEAK * heights.max(), 0))
    found: list[int] = []
    for band in bands[summit[bands]]:
        if all(abs(axis[band] - axis[other]) > apart for other in found):
            found.append(int(band))
    return found[:count]


def _effects(recipe: SpectraRecipe, values: np.ndarray, margin: Margin, unusual: np.ndarray) -> np.ndarray:
    """What is unusual in a window is doubled and removed, and half the change in margin is spread over its bands.

    Removing alone would credit every window, since models doubt any altered spectrum.
    """
    tapers = windows(recipe.axis, window_width(recipe))

    def effect(taper: np.ndarray) -> np.ndarray:
        return (margin(values + taper * unusual) - margin(values - taper * unusual)) / 2

    effects = np.transpose(list(track(in_threads(effect, tapers), "Altering windows", len(tapers))))
    return effects / tapers.sum(axis=1) @ (tapers / tapers.sum(axis=0))


def _nuisance(model: Model, values: np.ndarray, unusual: np.ndarray) -> np.ndarray:
    """The part of `unusual` in those main principal components that have nothing to do with the predictions.

    Brightness varies far more than a faint feature is deep, so in a small sample it would not average out.
    """
    from scipy.special import chdtri

    predicted = predict(model, values).predicted
    columns = predicted[:, None] if model.target.is_value else predicted[:, None] == np.unique(predicted)[1:]
    if len(values) < _LEAST_SPECTRA or not np.ptp(predicted):
        return np.zeros_like(unusual)
    scores, _, loadings = np.linalg.svd(unusual - unusual.mean(axis=0), full_matrices=False)
    basis = np.linalg.qr(columns - columns.mean(axis=0))[0]
    # By chance, the count times a component's R² follows chi-squared.
    related = len(values) * ((basis.T @ scores[:, :_COMPONENTS]) ** 2).sum(axis=0) > chdtri(basis.shape[1], 0.01)
    unrelated = loadings[:_COMPONENTS][~related]
    return unusual @ unrelated.T @ unrelated


def _against_typical(model: Model, values: np.ndarray) -> tuple[Margin, np.ndarray]:
    return margin_of(model, predict(model, values), typical(model)), values - typical(model)
