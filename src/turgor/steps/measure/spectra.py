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
        Measure(name, index.title, index.topic, index.formula, index.source, "nm" * name.endswith("_nm"))
        for name, index in INDICES.items()
    ),
)

_NOT_REFLECTANCE = {
    "standardised": "the bands are standardised, and every measure needs reflectance: give the spectra as measured",
    "counts": "the values are raw counts, and every measure needs reflectance: correct them with a white reference",
}
_NO_WAVELENGTHS = "the bands have no wavelengths: head each with its wavelength in nm"
_NEGATIVE = "much of the spectrum is below zero, so it isn't reflectance: give it as measured"
_NO_RED_EDGE = "the spectrum has no red edge, like that of soil or dead leaves: is it of a green leaf?"
# Each is far beyond any leaf in the public sets, on any of their instruments' ranges.
_DARKEST, _BRIGHTEST, _FLATTEST, _NOISIEST, _CLIPPED = 0.012, 1.5, 0.15, 0.12, 0.25
# Only between these is a leaf as flat as a panel.
_PLATEAU_NM = (730, 1350)
# R700 over R675. Soil gives about 1.05, and a leaf with any chlorophyll far more.
_RED_EDGE = 1.15


def from_model(found: Predictions, target: Target) -> np.ndarray:
    return np.column_stack([found.predicted, found.plausible])


def compute(spectra: Spectra) -> Computed:
    grid, none = spectra.wavelengths_nm, np.full(len(spectra), "", dtype=object)
    unsuited = _NOT_REFLECTANCE.get(find_scale(spectra.values, grid is not None) or "", "")
    if grid is None or unsuited:
        return Computed({}, none, none, none, none, unsuited=unsuited or _NO_WAVELENGTHS)
    values = {name: index.of(spectra) for name, index in INDICES.items() if index.allowed(grid)}
    lacking = [name for name in INDICES if name not in values]
    missing = sorted({nm for name in lacking for nm in INDICES[name].wavelengths_nm if not reaches(grid, nm)})
    beyond = not any(grid[0] < nm < grid[-1] for nm in missing)
    why = (
        f"the bands cover only {grid[0]:g} to {grid[-1]:g} nm"
        if beyond
        else f"no bands lie close enough to {listing(map(str, missing), 6)} nm"
    )
    empty = np.isfinite(spectra.values).sum(axis=1) < MIN_BANDS
    with np.errstate(all="ignore"):
        no_edge = reflectance_at(spectra, 700) < _RED_EDGE * reflectance_at(spectra, 675)
    return Computed(
        values,
        invalid=np.where(empty, "the spectrum has no values: its row is blank, cut off or has cells missing", none),
        impossible=_impossible(spectra.values, grid, empty),
        doubts=np.where(no_edge, _NO_RED_EDGE, none),
        blanks=_blanks(values, len(spectra)),
        left_out=dict.fromkeys(lacking, why),
    )


def _impossible(values: np.ndarray, grid: np.ndarray, empty: np.ndarray) -> np.ndarray:
    """By fixed limits, which need no model and hold for any range. Each spectrum is judged on the bands it has."""
    reasons, known = np.full(len(values), "", dtype=object), np.isfinite(values)
    patterns: dict[bytes, list[int]] = {}
    for row in np.flatnonzero(~empty).tolist():
        patterns.setdefault(known[row].tobytes(), []).append(row)
    for rows in patterns.values():
        bands = known[rows[0]]
        own, nm = values[rows][:, bands], grid[bands]
        # Quantiles, because noise at a detector's edge takes any value.
        low, high = np.quantile(own[:, :: len(nm) // 200 + 1], [0.25, 0.75], axis=1)
        found, on_plateau = quality.measure(own), nm[0] >= _PLATEAU_NM[0] and nm[-1] <= _PLATEAU_NM[1]
        shaped, fine = not on_plateau, np.median(np.diff(nm)) <= 10
        broken = {
            _NEGATIVE: low < -0.1,
            quality.RULES["dark"].reason: high < _DARKEST,
            quality.RULES["bright"].reason: high > _BRIGHTEST,
            quality.RULES["flat"].reason: (shaped & (found["contrast"] < _FLATTEST)) | (low > 0.9),
            quality.RULES["noisy"].reason: (shaped & fine) & (found["noise"] > _NOISIEST),
            quality.RULES["clipped"].reason: (shaped & fine) & (found["plateau"] > _CLIPPED),
        }
        reasons[rows] = np.select(list(broken.values()), list(broken), "")
    return reasons


def _blanks(values: dict[str, np.ndarray], rows: int) -> np.ndarray:
    reasons, names = np.full(rows, "", dtype=object), np.array(list(values))
    blank = np.isnan(np.reshape(list(values.values()), (-1, rows))).T
    for row in np.flatnonzero(blank.any(axis=1)):
        reasons[row] = f"no {', '.join(names[blank[row]])}: the bands for that are blank, or not above zero"
    return reasons
