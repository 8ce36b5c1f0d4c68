"""The one way that spectra are put on a model's bands."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from turgor.core.errors import InputError
from turgor.core.modality import Kind
from turgor.core.samples import Spectra
from turgor.spectra.named_bands import band_key, named_band, passband_mean

MAX_BLANK_SHARE = 0.1
MIN_BANDS = 2
_GAP_STEPS = 4
_MOST_EXTRAPOLATED_NM = 10
_NO_VALUES = "the spectrum has no values: its row is blank, cut off or has cells missing"


def breaks(wavelengths_nm: np.ndarray) -> np.ndarray:
    """For each step between bands, whether it is a stretch that was cut out, and not only a coarse grid."""
    steps = np.diff(wavelengths_nm)
    padded = np.pad(steps, 1, mode="edge")
    wider_neighbour = np.maximum(padded[:-2], padded[2:])
    return steps > _GAP_STEPS * wider_neighbour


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
        bands = tuple(spectra.bands[band] for band in kept)
        if spectra.wavelengths_nm is None:
            return cls(bands, None)
        return cls(bands, tuple(spectra.wavelengths_nm[kept].tolist()))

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
        reasons = [""] * len(values)
        for row in np.flatnonzero(~np.isfinite(values).all(axis=1)):
            known = np.isfinite(values[row])
            blanks = np.count_nonzero(~known)
            if blanks > MAX_BLANK_SHARE * len(self.bands):
                reasons[row] = f"{blanks} of its {len(self.bands)} bands are blank" if known.any() else _NO_VALUES
                values[row] = 0
            else:
                values[row] = self.filled(values[row], known)
        return values, reasons

    def on_bands(self, spectra: Spectra) -> np.ndarray:
        """Values on the model's bands, with NaN for a blank."""
        return self._by_name(spectra) if self.wavelengths_nm is None else self._by_wavelength(spectra)

    def filled(self, spectrum: np.ndarray, known: np.ndarray) -> np.ndarray:
        """The spectrum with straight lines drawn across the bands that aren't `known`."""
        return np.interp(self.axis, self.axis[known], spectrum[known])

    def _by_name(self, spectra: Spectra) -> np.ndarray:
        if spectra.wavelengths_nm is not None and self.multispectral:
            return np.column_stack([passband_mean(spectra.values, spectra.wavelengths_nm, band) for band in self.bands])
        key = band_key if self.multispectral else str.casefold
        position = {key(band): column for column, band in enumerate(spectra.bands)}
        columns = np.array([position.get(key(band), -1) for band in self.bands])
        absent = columns < 0
        if absent.mean() > MAX_BLANK_SHARE:
            raise InputError(
                f"The model knows its bands by name ({self.bands[0]} to {self.bands[-1]}), but the input lacks "
                f"{absent.sum()} of them: it has {spectra.bands[0]} to {spectra.bands[-1]}. "
                "Give spectra with the columns that the model was trained on."
            )
        values = spectra.values.take(columns, axis=1).astype(np.float32, copy=False)
        values[:, absent] = np.nan
        return values

    def _by_wavelength(self, spectra: Spectra) -> np.ndarray:
        wanted, given = self.axis, spectra.wavelengths_nm
        if given is None or len(given) < MIN_BANDS:
            remedy = "Head each band with its wavelength"
            if all(map(named_band, spectra.bands)):
                names = ",".join(map(band_key, spectra.bands))
                remedy = f"For this camera, train a model with `bands={names!r}`"
            raise InputError(
                f"The model needs {wanted[0]:g} to {wanted[-1]:g} nm, but the input has no wavelengths. {remedy}."
            )
        if np.array_equal(wanted, given):
            return spectra.values.astype(np.float32)
        _check_range(wanted, given)
        return _interpolated(spectra.values, given, wanted)


def _check_range(wanted_nm: np.ndarray, given_nm: np.ndarray) -> None:
    """Refuse a grid that stops short of the wanted one by more than a step, at either end."""
    given_steps = np.diff(given_nm)[[0, -1]]
    wanted_steps = np.diff(wanted_nm)[[0, -1]].clip(max=_MOST_EXTRAPOLATED_NM)
    allowed_below, allowed_above = np.maximum(given_steps, wanted_steps) + 1e-6
    if given_nm[0] - wanted_nm[0] <= allowed_below and wanted_nm[-1] - given_nm[-1] <= allowed_above:
        return
    remedy = "Measure that range, or train a model on the range that you have"
    shared_from, shared_to = max(given_nm[0], wanted_nm[0]), min(given_nm[-1], wanted_nm[-1])
    if shared_from < shared_to:
        remedy += f", with `bands='{shared_from:g}-{shared_to:g}'`"
    raise InputError(
        f"The model needs {wanted_nm[0]:g} to {wanted_nm[-1]:g} nm, but the input covers {given_nm[0]:g} to "
        f"{given_nm[-1]:g} nm. {remedy}."
    )


def _interpolated(values: np.ndarray, given_nm: np.ndarray, wanted_nm: np.ndarray) -> np.ndarray:
    """Linear interpolation, with NaN inside a stretch that was cut out of the given grid."""
    left = np.clip(np.searchsorted(given_nm, wanted_nm) - 1, 0, len(given_nm) - 2)
    right = left + 1
    share = np.clip((wanted_nm - given_nm[left]) / np.diff(given_nm)[left], 0, 1).astype(np.float32)
    # A band that is there is taken as it is, so that a blank beside it does no harm.
    on_left, on_right = share < 1e-4, share > 1 - 1e-4
    below = values.take(np.where(on_right, right, left), axis=1)
    above = values.take(np.where(on_left, left, right), axis=1)
    interpolated = (below + share * (above - below)).astype(np.float32, copy=False)
    interpolated[:, breaks(given_nm)[left] & ~on_left & ~on_right] = np.nan
    return interpolated
