"""Putting spectra on one ascending grid of wavelengths."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from turgor.core.errors import InputError
from turgor.core.numbers import LARGEST_MEASUREMENT, LOGGERS_BLANK
from turgor.core.progress import note
from turgor.core.samples import Spectra
from turgor.spectra.bands import band_names
from turgor.spectra.binning import Bins


def on_wavelengths(values: np.ndarray, wavelengths_nm: np.ndarray) -> Spectra:
    """Spectra in ascending order. Bands that share a wavelength are averaged."""
    wavelengths_nm = np.round(wavelengths_nm.astype(float), 3)
    if not (np.diff(wavelengths_nm) > 0).all():
        order = np.argsort(wavelengths_nm, kind="stable")
        values = values[:, order]
        wavelengths_nm, starts = np.unique(wavelengths_nm[order], return_index=True)
        if len(starts) < len(order):
            values = Bins(np.append(starts, len(order))).nanmean(values)
    names, grid_nm = _named_grid(wavelengths_nm.tobytes())
    return Spectra(as_float32(values), names, grid_nm)


def as_float32(values: np.ndarray) -> np.ndarray:
    """With NaN for the markers of missing values: a logger's -9999, and numbers too large for float32."""
    measured = (np.abs(values) < LARGEST_MEASUREMENT) & (values != LOGGERS_BLANK)
    return np.where(measured, values, np.nan).astype(np.float32, order="C")


@lru_cache(maxsize=32)
def _named_grid(wavelengths_nm: bytes) -> tuple[tuple[str, ...], np.ndarray]:
    # Ten thousand files from one instrument share one copy of the names.
    grid = np.frombuffer(wavelengths_nm).copy()
    return band_names(grid), grid


def stack(parts: Sequence[Spectra], names: Sequence[str]) -> Spectra:
    """All the rows of `parts`, on the bands that they share. `names` says where each part came from."""
    first = parts[0]
    if len(parts) == 1:
        return first
    if any(part.bands != first.bands for part in parts):
        if any(part.wavelengths_nm is None for part in parts):
            parts = [_by_name(part, first, name, names[0]) for part, name in zip(parts, names, strict=True)]
        else:
            grid = _common_grid(parts, names)
            parts = [resample(part, grid) for part in parts]
    return Spectra(np.concatenate([part.values for part in parts]), parts[0].bands, parts[0].wavelengths_nm)


def resample(spectra: Spectra, grid_nm: np.ndarray) -> Spectra:
    """Linear interpolation within the spectra's range. A blank spreads no further than its neighbouring bands."""
    own = spectra.wavelengths_nm
    assert own is not None
    position = np.interp(grid_nm, own, np.arange(len(own)))
    below, above = np.floor(position).astype(int), np.ceil(position).astype(int)
    share = (position - below).astype(np.float32)
    values = spectra.values[:, below] * (1 - share) + spectra.values[:, above] * share
    return on_wavelengths(values, grid_nm)


def shifted(values: np.ndarray, axis: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Each row as an instrument would give it whose wavelengths are off by that row's shift."""
    return np.array([np.interp(axis - shift, axis, row) for row, shift in zip(values, shifts, strict=True)])


def _common_grid(parts: Sequence[Spectra], names: Sequence[str]) -> np.ndarray:
    """The grid that most spectra already have, cut to the range that all of them cover."""
    grids = [part.wavelengths_nm for part in parts if part.wavelengths_nm is not None]
    latest = int(np.argmax([grid[0] for grid in grids]))
    earliest = int(np.argmin([grid[-1] for grid in grids]))
    low, high = grids[latest][0], grids[earliest][-1]
    rows_by_grid: Counter[bytes] = Counter()
    for grid, part in zip(grids, parts, strict=True):
        rows_by_grid[grid.tobytes()] += len(part)
    commonest, _ = rows_by_grid.most_common(1)[0]
    grid = np.frombuffer(commonest)
    grid = grid[(grid >= low) & (grid <= high)]
    if len(grid) < 2:
        raise InputError(
            f"{names[earliest]} ends at {high:g} nm and {names[latest]} starts at {low:g} nm, so they have no range "
            "in common. Give the files of one instrument at a time."
        )
    note(
        f"The files have {len(rows_by_grid)} different grids of wavelengths. All were resampled to {len(grid)} bands "
        f"in their common range, {grid[0]:g} to {grid[-1]:g} nm."
    )
    return grid


def _by_name(part: Spectra, first: Spectra, name: str, first_name: str) -> Spectra:
    """`part`, with its bands in the order of those of `first`."""
    places = {band.casefold(): place for place, band in enumerate(part.bands)}
    if set(places) != {band.casefold() for band in first.bands}:
        raise InputError(
            f"{name} has {len(part.bands)} bands from {part.bands[0]!r}, but {first_name} has {len(first.bands)} from "
            f"{first.bands[0]!r}. Bands without wavelengths are matched by name: give files with the same bands."
        )
    return Spectra(part.values[:, [places[band.casefold()] for band in first.bands]], first.bands)
