"""The standard water, pigment and red-edge indices."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from turgor.core.samples import Spectra

_WIDEST_STEP_NM = 25
_NEAR_NM = 5
# A leaf is so flat here that a band twice as far will do, as for an instrument that ends at 792 or starts at 908 nm.
_PLATEAU_NM = (790, 900)
# Noise over reflectance. Leaves in the public tables stay under 0.08; beyond a detector's range it passes 0.25.
_MOST_NOISE = 0.2
# With fewer bands around a wavelength, noise can't be told from the spectrum's shape.
_FEWEST_BANDS_FOR_NOISE = 11


@dataclass(frozen=True)
class Index:
    title: str
    topic: str
    wavelengths_nm: tuple[int, ...]
    formula: str
    function: Callable[..., np.ndarray]
    """Of the reflectance at each of the wavelengths."""
    source: str

    def of(self, spectra: Spectra) -> np.ndarray:
        """A value for each spectrum; NaN where a band is missing, blank, mostly noise, or not above 0."""
        bands = np.array([measured_at(spectra, nm) for nm in self.wavelengths_nm])
        with np.errstate(all="ignore"):
            values = self.function(*bands)
        return np.where((bands > 0).all(axis=0) & np.isfinite(values), values, np.nan)

    def allowed(self, wavelengths_nm: np.ndarray | None) -> bool:
        """Whether this grid has the bands that the index needs."""
        return all(reaches(wavelengths_nm, nm) for nm in self.wavelengths_nm)


def measured_at(spectra: Spectra, nm: float) -> np.ndarray:
    """As `reflectance_at`, but NaN where the bands around `nm` are mostly noise, as beyond a detector's range."""
    reflectance = reflectance_at(spectra, nm)
    if spectra.wavelengths_nm is None:
        return reflectance
    around = spectra.values[:, np.abs(spectra.wavelengths_nm - nm) <= _WIDEST_STEP_NM]
    if around.shape[1] < _FEWEST_BANDS_FOR_NOISE:
        return reflectance
    # Of white noise, half the mean absolute second difference is about the standard deviation.
    noise = np.abs(np.diff(around, 2)) / 2
    level = np.where(np.isnan(noise), 0, around[:, 1:-1])
    is_noise = np.nansum(noise, axis=1) > _MOST_NOISE * np.abs(level.sum(axis=1))
    return np.where(is_noise, np.nan, reflectance)


def reflectance_at(spectra: Spectra, nm: float) -> np.ndarray:
    """Each spectrum's value at `nm`, or NaN.

    It is interpolated between the nearest known bands on each side or, where those lie far apart, taken from one
    that is close.
    """
    grid_nm = spectra.wavelengths_nm
    if grid_nm is None:
        return np.full(len(spectra), np.nan)
    near = np.flatnonzero(np.abs(grid_nm - nm) <= _WIDEST_STEP_NM)
    if not len(near):
        return np.full(len(spectra), np.nan)
    values, offsets_nm = spectra.values[:, near].astype(float), grid_nm[near] - nm

    def nearest_known(side: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        distances_nm = np.where(np.isfinite(values) & side, np.abs(offsets_nm), np.inf)
        return values[np.arange(len(values)), distances_nm.argmin(axis=1)], distances_nm.min(axis=1)

    left, to_left_nm = nearest_known(offsets_nm <= 0)
    right, to_right_nm = nearest_known(offsets_nm > 0)
    with np.errstate(invalid="ignore"):
        interpolated = left + (right - left) * to_left_nm / (to_left_nm + to_right_nm)
    nearest = np.where(to_left_nm < to_right_nm, left, right)
    close_nm = 2 * _NEAR_NM if _PLATEAU_NM[0] <= nm <= _PLATEAU_NM[1] else _NEAR_NM
    nearest[np.minimum(to_left_nm, to_right_nm) > close_nm] = np.nan
    return np.where(to_left_nm + to_right_nm <= _WIDEST_STEP_NM + 1e-6, interpolated, nearest)


def reaches(wavelengths_nm: np.ndarray | None, nm: float) -> bool:
    """Whether a spectrum on this grid, with no blanks, has a reflectance at `nm`."""
    if wavelengths_nm is None:
        return False
    complete = Spectra(np.ones((1, len(wavelengths_nm))), (), wavelengths_nm)
    return bool(np.isfinite(reflectance_at(complete, nm)[0]))


def _ratio(title: str, topic: str, first: int, second: int, source: str) -> Index:
    return Index(title, topic, (first, second), f"R{first} / R{second}", lambda a, b: a / b, source)


def _normalised(title: str, topic: str, first: int, second: int, source: str) -> Index:
    formula = f"(R{first} − R{second}) / (R{first} + R{second})"
    return Index(title, topic, (first, second), formula, lambda a, b: (a - b) / (a + b), source)


def _reciprocal(title: str, topic: str, first: int, second: int, source: str) -> Index:
    return Index(title, topic, (first, second), f"1 / R{first} − 1 / R{second}", lambda a, b: 1 / a - 1 / b, source)


INDICES = {
    "wi": _ratio("water index", "water", 900, 970, "Peñuelas et al. 1997"),
    "ndwi": _normalised("normalised difference water index", "water", 860, 1240, "Gao 1996"),
    "ndii": _normalised("normalised difference infrared index", "water", 819, 1649, "Hardisky et al. 1983"),
    "msi": _ratio("moisture stress index", "water", 1600, 820, "Hunt and Rock 1989"),
    "lwi": _ratio("leaf water index", "water", 1300, 1450, "Seelig et al. 2008"),
    "ndvi": _normalised("normalised difference vegetation index", "pigments", 800, 670, "Rouse et al. 1974"),
    "pri": _normalised("photochemical reflectance index", "pigments", 531, 570, "Gamon et al. 1992, 1997"),
    "sipi": Index(
        "structure-insensitive pigment index",
        "pigments",
        (800, 445, 680),
        "(R800 − R445) / (R800 − R680)",
        lambda infrared, blue, red: (infrared - blue) / (infrared - red),
        "Peñuelas et al. 1995",
    ),
    "psri": Index(
        "plant senescence reflectance index",
        "pigments",
        (678, 500, 750),
        "(R678 − R500) / R750",
        lambda red, blue, infrared: (red - blue) / infrared,
        "Merzlyak et al. 1999",
    ),
    "ari": _reciprocal("anthocyanin reflectance index", "pigments", 550, 700, "Gitelson et al. 2001"),
    "cri": _reciprocal("carotenoid reflectance index", "pigments", 510, 550, "Gitelson et al. 2002"),
    "ndre": _normalised("normalised difference red edge", "red edge", 790, 720, "Barnes et al. 2000"),
    "nd705": _normalised("red-edge chlorophyll index", "red edge", 750, 705, "Gitelson and Merzlyak 1994"),
    "rep_nm": Index(
        "red-edge position",
        "red edge",
        (670, 700, 740, 780),
        "700 + 40 × ((R670 + R780) / 2 − R700) / (R740 − R700)",
        lambda red, foot, top, infrared: 700 + 40 * ((red + infrared) / 2 - foot) / (top - foot),
        "Guyot and Baret 1988",
    ),
}
