"""The bands that a user wants a model to be trained on."""

import re
from collections.abc import Sequence
from numbers import Real

import numpy as np

from turgor.core.errors import InputError
from turgor.core.samples import Spectra
from turgor.spectra.named_bands import PASSBANDS_NM, band_key, named_band, passband_mean
from turgor.spectra.recipe import MIN_BANDS, breaks

BandChoice = str | Sequence[str | float | Sequence[float]]
"""Such as "500-900,970" or "red,nir", a list of such parts or of pairs, or one pair of numbers for a range."""

_MOST_LISTED = 10
# Smaller numbers are micrometres or positions.
_LOWEST_NM = 100
_NUMBER = r"(\d+(?:\.\d*)?)\s*(?:nm)?"
_DASH = r"\s*(?:[-–—:]|\bto\b)\s*"
_RANGE = re.compile(rf"{_NUMBER}(?:{_DASH}{_NUMBER})?", re.IGNORECASE)


def select(spectra: Spectra, bands: BandChoice | None, exclude: BandChoice | None) -> Spectra:
    """The bands in `bands`, less those in `exclude`. A camera's bands are made from full spectra by averaging."""
    excluded = np.zeros(len(spectra.bands), dtype=bool)
    for part in _parts(exclude):
        excluded |= _matching(spectra, part, "exclude")
    wanted = _parts(bands)
    if spectra.wavelengths_nm is not None and any(named_band(part) for part in wanted):
        chosen = _camera_bands(spectra, spectra.wavelengths_nm, wanted, excluded)
    else:
        chosen = _own_bands(spectra, wanted, excluded)
    if len(chosen.bands) < MIN_BANDS:
        raise InputError(f"A model needs at least {MIN_BANDS} bands. Widen `bands=`, or narrow `exclude=`.")
    return chosen


def spanned(bands: Sequence[str], wavelengths_nm: np.ndarray | None) -> str:
    """Such as `500 to 1339, 1481 to 2400 nm`, or `red, nir`."""
    if len(bands) <= _MOST_LISTED:
        listed = list(bands)
    elif wavelengths_nm is None:
        listed = [f"{bands[0]} to {bands[-1]}"]
    else:
        runs = np.split(np.array(bands), np.flatnonzero(breaks(wavelengths_nm)) + 1)
        listed = [f"{run[0]} to {run[-1]}" if len(run) > 1 else run[0] for run in runs]
    unit = "" if wavelengths_nm is None else " nm"
    return ", ".join(listed) + unit


def _camera_bands(spectra: Spectra, wavelengths_nm: np.ndarray, wanted: list[str], excluded: np.ndarray) -> Spectra:
    """Full spectra, averaged over the filters of the named bands."""
    if not all(named_band(part) for part in wanted):
        raise InputError(f"`bands=` takes either wavelengths or names among {', '.join(PASSBANDS_NM)}, not both.")
    asked = {band_key(part) for part in wanted}
    names = tuple(name for name in PASSBANDS_NM if name in asked)
    if any((_matching(spectra, name, "bands") & excluded).any() for name in names):
        raise InputError("`exclude=` cuts into a named band, which no camera could match. Leave that band out.")
    return Spectra(np.column_stack([passband_mean(spectra.values, wavelengths_nm, name) for name in names]), names)


def _own_bands(spectra: Spectra, wanted: list[str], excluded: np.ndarray) -> Spectra:
    """Those of the spectra's bands that are `wanted`, or all if none is named, less the excluded."""
    kept = np.full(len(spectra.bands), not wanted)
    for part in wanted:
        matching = _matching(spectra, part, "bands")
        if not matching.any():
            raise InputError(f"No band is at {part}: {_available(spectra)}. Correct `bands=`.")
        kept |= matching
    kept &= ~excluded
    names = tuple(np.array(spectra.bands)[kept].tolist())
    wavelengths_nm = None if spectra.wavelengths_nm is None else spectra.wavelengths_nm[kept]
    return Spectra(spectra.values.compress(kept, axis=1), names, wavelengths_nm)


def _parts(choice: BandChoice | None) -> list[str]:
    """Any form of the choice as texts, each of one band or one range."""
    if choice is None:
        return []
    items: list = [choice] if isinstance(choice, str) else list(choice)
    is_one_range = len(items) == 2 and all(isinstance(item, Real) for item in items)
    if is_one_range:
        items = [items]
    parts = []
    for item in items:
        text = str(item) if isinstance(item, str | Real) else "-".join(map(str, item))
        parts += [part.strip() for part in text.split(",") if part.strip()]
    return parts


def _matching(spectra: Spectra, part: str, option: str) -> np.ndarray:
    """For each band, whether `part` names it. `option` is the keyword to name in an error."""
    nm = spectra.wavelengths_nm
    if nm is None:
        return _matching_names(spectra, part, option)
    ends_nm = _ends_nm(part, option)
    if len(ends_nm) == 2:
        return (nm >= ends_nm[0]) & (nm <= ends_nm[1])
    # One wavelength names the nearest band, if that lies within a step.
    distances = np.abs(nm - ends_nm[0])
    matching = np.zeros(len(nm), dtype=bool)
    matching[distances.argmin()] = distances.min() <= np.median(np.diff(nm))
    return matching


def _ends_nm(part: str, option: str) -> Sequence[float]:
    """The two ends of a range or a camera's band, or one wavelength."""
    if band_key(part) in PASSBANDS_NM:
        return PASSBANDS_NM[band_key(part)]
    if match := _RANGE.fullmatch(part):
        ends = sorted(float(number) for number in match.groups() if number)
        if ends[-1] >= _LOWEST_NM:
            return ends
    raise InputError(
        f"{part!r} names no wavelengths. Give `{option}=` ranges in nanometres, such as 500-900,970, or names "
        f"among {', '.join(PASSBANDS_NM)}."
    )


def _matching_names(spectra: Spectra, part: str, option: str) -> np.ndarray:
    """One band, or all from one to another, as in `x10-x50`."""
    columns = {band_key(band): column for column, band in enumerate(spectra.bands)}
    ends = [part] if band_key(part) in columns else re.split(_DASH, part, maxsplit=1)
    if not all(band_key(end) in columns for end in ends):
        raise InputError(f"No band is called {part!r}: {_available(spectra)}. Give `{option}=` their names.")
    end_columns = [columns[band_key(end)] for end in ends]
    matching = np.zeros(len(spectra.bands), dtype=bool)
    matching[min(end_columns) : max(end_columns) + 1] = True
    return matching


def _available(spectra: Spectra) -> str:
    text = f"the data has {spanned(spectra.bands, spectra.wavelengths_nm)}"
    if spectra.wavelengths_nm is None:
        text += ", with no wavelengths"
    return text
