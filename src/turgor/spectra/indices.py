"""The standard water, pigment and red-edge indices."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from turgor.core.samples import Spectra

_WIDEST_STEP_NM = 25
_NEAR_NM = 5
# A leaf is so flat here that a band twice as far will do, as for an instrument that ends at 792 or starts at 908 nm.
_PLATEAU_NM = (790, 900)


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
        """A value for each spectrum; NaN where a band is missing, blank, or not above 0."""
        bands = np.array([reflectance_at(spectra, nm) for nm in self.wavelengths_nm])
        with np.errstate(all="ignore"):
            values = self.function(*bands)
        return np.where((bands > 0).all(axis=0) & np.isfinite(values), values, np.nan)

    def allowed(self, wavelengths_nm: np.ndarray | None) -> bool:
        return all(reaches(wavelengths_nm, nm) for nm in self.wavelengths_nm)


def reflectance_at(spectra: Spectra, nm: float) -> np.ndarray:
    """Between the nearest known bands on each side or, where they lie far apart, from one that is close. Else NaN."""
    grid = spectra.wavelengths_nm
    if grid is None or not len(near := np.flatnonzero(np.abs(grid - nm) <= _WIDEST_STEP_NM)):
        return np.full(len(spectra), np.nan)
    values, offsets, rows = spectra.values[:, near].astype(float), grid[near] - nm, np.arange(len(spectra))
    sides = []
    for side in (offsets <= 0, offsets > 0):
        distances = np.where(np.isfinite(values) & side, np.abs(offsets), np.inf)
        sides += [distances.min(axis=1), values[rows, distances.argmin(axis=1)]]
    to_left, left, to_right, right = sides
    with np.errstate(invalid="ignore"):
        between = left + (right - left) * to_left / (to_left + to_right)
    reach_nm = _NEAR_NM * (2 if _PLATEAU_NM[0] <= nm <= _PLATEAU_NM[1] else 1)
    nearest = np.where(np.minimum(to_left, to_right) <= reach_nm, np.where(to_left < to_right, left, right), np.nan)
    return np.where(to_left + to_right <= _WIDEST_STEP_NM + 1e-6, between, nearest)


def reaches(wavelengths_nm: np.ndarray | None, nm: float) -> bool:
    """Whether a spectrum on this grid, with no blanks, has a reflectance at `nm`."""
    if wavelengths_nm is None:
        return False
    return bool(np.isfinite(reflectance_at(Spectra(np.ones((1, len(wavelengths_nm))), (), wavelengths_nm), nm)[0]))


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
