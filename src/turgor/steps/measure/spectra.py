"""The measures of spectra."""

import numpy as np

from turgor.core.calibration import Predictions
from turgor.core.samples import Spectra
from turgor.core.target import Target
from turgor.core.wording import listing
from turgor.spectra import quality
from turgor.spectra.indices import INDICES, reaches, reflectance_at
from turgor.spectra.recipe import MIN_BANDS
from turgor.spectra.units import find_scale
from turgor.steps.measure.definition import Computed, Measure

MODEL = "leaf-water"
MODEL_COLUMNS = ("leaf_water_g_m2", "leaf_water_low", "leaf_water_high")
MEASURES = (
    Measure(
        MODEL_COLUMNS[0],
        "leaf water",
        "water",
        "Water per area of leaf, with its 90% range",
        f"The ready-made model {MODEL}",
        "g/m²",
    ),
    *(
        Measure(name, index.title, index.topic, index.formula, index.source, "nm" if name.endswith("_nm") else "")
        for name, index in INDICES.items()
    ),
)

_NOT_REFLECTANCE = {
    "standardised": "the bands are standardised, and every measure needs reflectance: give the spectra as measured",
    "counts": "the values are raw counts, and every measure needs reflectance: correct them with a white reference",
}
_NO_WAVELENGTHS = "the bands have no wavelengths: head each with its wavelength in nm"
_NO_VALUES = "the spectrum has no values: its row is blank, cut off or has cells missing"
_NEGATIVE = "much of the spectrum is below zero, so it isn't reflectance: give it as measured"
_NO_RED_EDGE = "the spectrum has no red edge, like that of soil or dead leaves: is it of a green leaf?"
# No leaf reflects more than a white panel does.
_HIGHEST_REFLECTANCE = 1.0
# Each is far beyond any leaf in the public sets, on any of their instruments' ranges.
_LOWEST_REFLECTANCE = 0.012
_LEAST_CONTRAST = 0.15
_MOST_NOISE = 0.12
_MOST_CLIPPED_SHARE = 0.25
# Only between the red edge and the depth of the water band is a leaf, above all a dry one, as flat as a panel.
_PLATEAU_NM = (730, 1450)
# R700 over R675. Soil gives about 1.05, and a leaf with any chlorophyll far more.
_RED_EDGE = 1.15


def from_model(found: Predictions, target: Target) -> np.ndarray:
    return np.column_stack([found.predicted, found.plausible])


def compute(spectra: Spectra) -> Computed:
    grid = spectra.wavelengths_nm
    no_reasons = np.full(len(spectra), "", dtype=object)
    scale = find_scale(spectra.values, grid is not None)
    if grid is None or scale in _NOT_REFLECTANCE:
        unsuited = _NOT_REFLECTANCE.get(scale or "", _NO_WAVELENGTHS)
        return Computed({}, no_reasons, no_reasons, no_reasons, no_reasons, unsuited=unsuited)
    values = {name: index.of(spectra) for name, index in INDICES.items() if index.allowed(grid)}
    lacking = [name for name in INDICES if name not in values]
    empty = np.isfinite(spectra.values).sum(axis=1) < MIN_BANDS
    with np.errstate(all="ignore"):
        no_edge = reflectance_at(spectra, 700) < _RED_EDGE * reflectance_at(spectra, 675)
    return Computed(
        values,
        invalid=np.where(empty, _NO_VALUES, no_reasons),
        impossible=_impossible(spectra.values, grid, empty),
        doubts=np.where(no_edge, _NO_RED_EDGE, no_reasons),
        blanks=_blanks(values, len(spectra)),
        left_out=dict.fromkeys(lacking, _why_lacking(lacking, grid)),
    )


def _why_lacking(indices: list[str], grid: np.ndarray) -> str:
    needed_nm = {nm for name in indices for nm in INDICES[name].wavelengths_nm}
    missing_nm = sorted(nm for nm in needed_nm if not reaches(grid, nm))
    if any(grid[0] < nm < grid[-1] for nm in missing_nm):
        return f"no bands lie close enough to {listing(map(str, missing_nm), 6)} nm"
    return f"the bands cover only {grid[0]:g} to {grid[-1]:g} nm"


def _impossible(values: np.ndarray, grid: np.ndarray, empty: np.ndarray) -> np.ndarray:
    """By fixed limits, which need no model and hold for any range. Each spectrum is judged on the bands it has."""
    known = np.isfinite(values)
    rows_with_same_bands: dict[bytes, list[int]] = {}
    for row in np.flatnonzero(~empty).tolist():
        rows_with_same_bands.setdefault(known[row].tobytes(), []).append(row)
    reasons = np.full(len(values), "", dtype=object)
    for rows in rows_with_same_bands.values():
        bands = known[rows[0]]
        reasons[rows] = _first_broken_limit(values[rows][:, bands], grid[bands])
    return reasons


def _first_broken_limit(values: np.ndarray, wavelengths_nm: np.ndarray) -> np.ndarray:
    # Quartiles, because noise at a detector's edge takes any value. About 200 bands are enough for them.
    low, high = np.quantile(values[:, :: len(wavelengths_nm) // 200 + 1], [0.25, 0.75], axis=1)
    measured = quality.measure(values)
    has_shape = wavelengths_nm[0] < _PLATEAU_NM[0] or wavelengths_nm[-1] > _PLATEAU_NM[1]
    has_detail = has_shape and np.median(np.diff(wavelengths_nm)) <= 10
    is_flat = measured["contrast"] < _LEAST_CONTRAST
    is_white = low > 0.9
    is_panel = is_flat & is_white
    broken = {
        _NEGATIVE: low < -0.1,
        quality.RULES["dark"].reason: high < _LOWEST_REFLECTANCE,
        quality.RULES["bright"].reason: (high > _HIGHEST_REFLECTANCE) & ~is_panel,
        quality.RULES["flat"].reason: (has_shape & is_flat) | is_white,
        quality.RULES["noisy"].reason: has_detail & (measured["noise"] > _MOST_NOISE),
        quality.RULES["clipped"].reason: has_detail & (measured["plateau"] > _MOST_CLIPPED_SHARE),
    }
    return np.select(list(broken.values()), list(broken), "")


def _blanks(values: dict[str, np.ndarray], rows: int) -> np.ndarray:
    names = np.array(list(values))
    blank = np.isnan(np.reshape(list(values.values()), (-1, rows))).T
    reasons = np.full(rows, "", dtype=object)
    for row in np.flatnonzero(blank.any(axis=1)):
        lacking = ", ".join(names[blank[row]])
        reasons[row] = f"{lacking} can't be calculated, as the bands needed are blank, noisy or not above zero"
    return reasons
