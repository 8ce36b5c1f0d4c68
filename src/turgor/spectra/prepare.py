"""The tomato paper's preparation of scans: white and dark correction, the 0 to 1 check, and averaging."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.samples import Samples, Spectra
from turgor.spectra.grid import as_float32, resample

# Sunlight hardly gets through water vapour here, so field spectra are a ratio of noise to noise.
WATER_VAPOUR_NM = ((1340, 1480), (1780, 1990))
LIT_RANGE_NM = (400, 2350)
_EDGE_NM = 50
# A leaf reflects a few percent of blue and red light, where dark-current noise can dip just under zero.
_NOISE = 0.005


def corrected(targets: Samples, white: Samples, dark: Samples | None, panel_reflectance: float) -> Samples:
    """(target - dark) / (white - dark), from the mean of each kind of reference. Blank where white saw no light."""
    spectra = spectra_of(targets)
    _check_exposures([targets, white, dark])
    dark_level = _mean_reference(dark, spectra, "dark") if dark else 0
    light = _mean_reference(white, spectra, "white") - dark_level
    if not np.mean(light > 0) > 0.5:
        raise InputError(
            "The white scan is no brighter than the dark one. Check that `white=` and `dark=` aren't swapped."
        )
    values = (spectra.values - dark_level) / np.where(light > 0, light, np.nan) * panel_reflectance
    columns = targets.columns.drop(columns="exposure", errors="ignore")
    if "quantity" in columns:
        columns = columns.assign(quantity="reflectance")
    return replace(targets, inputs=replace(spectra, values=as_float32(values)), columns=columns)


def _check_exposures(scans: Sequence[Samples | None]) -> None:
    exposures: set[str] = set()
    for samples in scans:
        if samples:
            exposures.update(samples.columns.get("exposure", ()))
    exposures.discard("")
    if len(exposures) > 1:
        raise InputError(
            f"The scans were taken with different exposures ({'; '.join(sorted(exposures)[:3])}), so their counts "
            "can't be divided. Convert each session with its own white scan."
        )


def _mean_reference(samples: Samples, targets: Spectra, kind: str) -> np.ndarray:
    """The mean of the white or dark scans, on the targets' bands."""
    spectra = spectra_of(samples)
    own, wanted = spectra.wavelengths_nm, targets.wavelengths_nm
    if spectra.bands != targets.bands:
        if own is None or wanted is None or own[0] > wanted[0] or own[-1] < wanted[-1]:
            raise InputError(
                f"The {kind} scan runs from {spectra.bands[0]} to {spectra.bands[-1]}, but the others from "
                f"{targets.bands[0]} to {targets.bands[-1]}. Give one from the same instrument."
            )
        spectra = resample(spectra, wanted)
    return pd.DataFrame(spectra.values).mean().to_numpy()


def trusted_bands(spectra: Spectra) -> np.ndarray:
    """Which bands lie away from the detector's edges and from water vapour. All, if none does."""
    nm = spectra.wavelengths_nm
    if nm is None:
        position = np.arange(len(spectra.bands))
        from_nearest_end = np.minimum(position, position[::-1])
        return from_nearest_end >= len(position) // 20
    edge = min(_EDGE_NM, np.ptp(nm) / 10)
    inside = (nm >= max(nm[0] + edge, LIT_RANGE_NM[0])) & (nm <= min(nm[-1] - edge, LIT_RANGE_NM[1]))
    for low, high in WATER_VAPOUR_NM:
        inside &= (nm < low) | (nm > high)
    if not inside.any():
        return np.ones(len(nm), dtype=bool)
    return inside


def out_of_range(spectra: Spectra) -> dict[int, str]:
    """The rows whose reflectance leaves 0 to 1 in a trusted band, each with its worst value."""
    bands = np.flatnonzero(trusted_bands(spectra))
    values = spectra.values[:, bands]
    unit = " nm" if spectra.wavelengths_nm is not None else ""
    worst = {}
    outside = (values < -_NOISE) | (values > 1)
    for row in np.flatnonzero(outside.any(axis=1)):
        band = np.nanargmax(np.abs(values[row] - 0.5))
        worst[int(row)] = f"{values[row, band]:.4g} at {spectra.bands[bands[band]]}{unit}"
    return worst


def no_leaf(spectra: Spectra) -> dict[int, str]:
    """The rows that lie within 0 to 1 and would still spoil a mean, each with what it looks like."""
    values = pd.DataFrame(spectra.values[:, trusted_bands(spectra)], copy=False)
    low, high = values.min(axis=1), values.max(axis=1)
    faults = {
        "blank": high.isna(),
        "dark, as with a lens cap": high < 0.1 * high.median(),
        "flat and bright, as a white panel is": low > max(0.85, 2 * low.median()),
    }
    found: dict[int, str] = {}
    for fault, rows in faults.items():
        found |= dict.fromkeys(np.flatnonzero(rows).tolist(), fault)
    return dict(sorted(found.items()))


def averaged(samples: Samples, groups: pd.Series, ids: pd.Series, naming: Sequence[str]) -> Samples:
    """The mean spectrum of each of the `groups`, which are numbered from 0.

    A column is kept where the group's scans agree. Times, and the columns `naming` the plant, keep their first entry.
    """
    spectra = spectra_of(samples)
    values = pd.DataFrame(spectra.values, copy=False).groupby(groups).mean().to_numpy(np.float32)
    grouped = samples.columns.groupby(groups)
    columns = grouped.first().where(grouped.nunique() == 1, "")
    for name in set(columns) & {"datetime", "error_codes", *naming}:
        columns[name] = grouped[name].agg(_first_filled)
    columns = columns.drop(columns=["id", "scans"], errors="ignore").assign(scans=grouped.size().astype("str"))
    first_ids = tuple(ids.groupby(groups).first())
    return Samples(first_ids, replace(spectra, values=values), columns.reset_index(drop=True), samples.skipped)


def _first_filled(cells: pd.Series) -> str:
    for cell in cells:
        if cell:
            return cell
    return ""


def spectra_of(samples: Samples) -> Spectra:
    if not isinstance(samples.inputs, Spectra):
        raise InputError("These are photos, which need no converting: give their folder to train or predict.")
    return samples.inputs
