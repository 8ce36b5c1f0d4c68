"""What the three layouts share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.samples import Spectra
from turgor.io.tables.table import Table, distinct
from turgor.spectra.bands import Bands, find_bands
from turgor.spectra.grid import as_float32, on_wavelengths

WAVELENGTH = re.compile(r"\W*(wave[ _.]?lengths?|w\.length|wavel|wvl|lambda|λ|nm|[µμu]m)([\W_]\D*|nm)?", re.I)
MAYBE_WAVELENGTH = re.compile(r"(wave?|wl|bands?|variable)([\W_]\D*)?", re.I)
REFLECTANCE = re.compile(r"(refl\w*|r|rfl|rfr)([\W_]\D*)?", re.I)
VALUE = re.compile(r"(ref|values?|intensity|counts?|dn|transmit\w*|absorb\w*|signal|(ir)?radiance)([\W_]\D*)?", re.I)
MAX_BANDS = 20_000


@dataclass(frozen=True, eq=False)
class Part:
    spectra: Spectra
    """Values as written."""
    columns: pd.DataFrame
    heading: str
    """One of the headings over the values, which may say what they are."""


def as_spectra(table: Table, values: np.ndarray, names: Sequence[str], bands: Bands) -> Spectra:
    if len(names) > MAX_BANDS:
        raise InputError(
            f"{table.source}: {len(names):,} bands are over the limit of {MAX_BANDS:,}. Average neighbouring bands."
        )
    if bands.wavelengths_nm is None:
        return Spectra(as_float32(values), tuple(distinct(names)))
    return on_wavelengths(values, bands.wavelengths_nm)


def bands_among(table: Table, labels: list[str], axis: int) -> Bands:
    if (bands := find_bands(table.source, labels)) is None:
        raise InputError(f"{table.source}: the column {table.header[axis]!r} holds fewer than three wavelengths.")
    return bands


def no_wavelength(table: Table, label: str, row: int) -> InputError:
    return InputError(f"{table.source}: row {row} has {label[:40]!r} in place of a wavelength. Correct or delete it.")
