"""The one way that spectra are put on a model's bands."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from turgor.core.errors import InputError
from turgor.core.modality import Kind
from turgor.core.samples import Spectra
from turgor.spectra.named_bands import averaged, band_key, named_band

MAX_BLANK_SHARE = 0.1
MIN_BANDS = 2
_GAP_STEPS = 4
_MOST_REACH_NM = 10
_NO_VALUES = "the spectrum has no values: its row is blank, cut off or has cells missing"


def breaks(wavelengths_nm: np.ndarray) -> np.ndarray:
    """For each step between bands, whether it is a stretch that was cut out, and not only a coarse grid."""
    steps = np.diff(wavelengths_nm)
    around = np.pad(steps, 1, mode="edge")
    return steps > _GAP_STEPS * np.maximum(around[:-2], around[2:])


@dataclass(frozen=True)
class SpectraRecipe:
    """Matches by wavelength, or by name where the model has no wavelengths. Never by position."""

    kind: ClassVar[Kind] = "spectra"
    bands: tuple[str, ...]
    wavelengths_nm: tuple[float, ...] | None

    @classmethod
    def of(cls, spectra: Spectra) -> Self:
        """The bands that most of `spectra` have."""
        kept = np.flatnonzero(np.isfinite(spectra.values).mean(axis=0) > 0.5)
        if len(kept) < MIN_BANDS:
            raise InputError(f"Only {len(kept)} bands have values in most rows; at least {MIN_BANDS} are needed.")
        nm = spectra.wavelengths_nm
        return cls(tuple(spectra.bands[band] for band in kept), None if nm is None else tuple(nm[kept].tolist()))

    @cached_property
    def axis(self) -> np.ndarray:
        """Wavelengths, or positions from 1 where there are none."""
        return np.array(self.wavelengths_nm or range(1, len(self.bands) + 1), dtype=float)

    @cached_property
    def multispectral(self) -> bool:
        """Whether its bands are a camera's, which a full spectrum gives too."""
        return all(map(named_band, self.bands))

    def prepare(self, spectra: Spectra) -> tuple[np.ndarray, list[str]]:
        """Values on the model's bands with their blanks filled, and for each row why it is unusable, or ""."""
        values = self.on_bands(spectra)
        reasons, bands = [""] * len(values), len(self.bands)
        for row in np.flatnonzero(~np.isfinite(values).all(axis=1)):
            known = np.isfinite(values[row])
            if (blank := np.count_nonzero(~known)) > MAX_BLANK_SHARE * bands:
                reasons[row] = f"{blank} of its {bands} bands are blank" if known.any() else _NO_VALUES
                values[row] = 0
            else:
                values[row] = self.filled(values[row], known)
        return values, reasons

    def on_bands(self, spectra: Spectra) -> np.ndarray:
        """Values on the model's bands, with NaN for a blank."""
        return self._by_name(spectra) if self.wavelengths_nm is None else self._by_wavelength(spectra)

    def filled(self, spectrum: np.ndarray, known: np.ndarray) -> np.ndarray:
        return np.interp(self.axis, self.axis[known], spectrum[known])

    def _by_name(self, spectra: Spectra) -> np.ndarray:
        if spectra.wavelengths_nm is not None and self.multispectral:
            return np.column_stack([averaged(spectra.values, spectra.wavelengths_nm, band) for band in self.bands])
        key = band_key if self.multispectral else str.casefold
        position = {key(band): column for column, band in enumerate(spectra.bands)}
        columns = np.array([position.get(key(band), -1) for band in self.bands])
        if np.mean(columns < 0) > MAX_BLANK_SHARE:
            raise InputError(
                f"The model knows its bands by name ({self.bands[0]} to {self.bands[-1]}), but the input lacks "
                f"{np.sum(columns < 0)} of them: it has {spectra.bands[0]} to {spectra.bands[-1]}. "
                "Give spectra with the columns that the model was trained on."
            )
        values = spectra.values.take(columns, axis=1).astype(np.float32, copy=False)
        values[:, columns < 0] = np.nan
        return values

    def _by_wavelength(self, spectra: Spectra) -> np.ndarray:
        wanted, given = self.axis, spectra.wavelengths_nm
        needs = f"The model needs {wanted[0]:g} to {wanted[-1]:g} nm"
        if given is None or len(given) < MIN_BANDS:
            remedy = "Head each band with its wavelength"
            if all(map(named_band, spectra.bands)):
                remedy = f"For this camera, train a model with `bands={','.join(map(band_key, spectra.bands))!r}`"
            raise InputError(f"{needs}, but the input has no wavelengths. {remedy}.")
        if np.array_equal(wanted, given):
            return spectra.values.astype(np.float32)
        steps, slack = np.diff(given), 1e-6
        reach = np.maximum(steps[[0, -1]], np.diff(wanted)[[0, -1]].clip(max=_MOST_REACH_NM)) + slack
        if given[0] - wanted[0] > reach[0] or wanted[-1] - given[-1] > reach[1]:
            shared = f"{max(given[0], wanted[0]):g}-{min(given[-1], wanted[-1]):g}"
            how = f", with `bands={shared!r}`" * bool(given[0] < wanted[-1] and wanted[0] < given[-1])
            raise InputError(
                f"{needs}, but the input covers {given[0]:g} to {given[-1]:g} nm. "
                f"Measure that range, or train a model on the range that you have{how}."
            )
        left = np.clip(np.searchsorted(given, wanted) - 1, 0, len(given) - 2)
        share = np.clip((wanted - given[left]) / steps[left], 0, 1).astype(np.float32)
        # A band that is there is taken as it is, so that a blank beside it does no harm.
        on_left, on_right = share < 1e-4, share > 1 - 1e-4
        below, above = (spectra.values.take(side, axis=1) for side in (left + on_right, left + ~on_left))
        values = (below + share * (above - below)).astype(np.float32, copy=False)
        values[:, breaks(given)[left] & ~on_left & ~on_right] = np.nan
        return values
