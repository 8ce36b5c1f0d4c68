"""The bands that a user wants a model to be trained on."""

import re
from collections.abc import Sequence
from numbers import Real

import numpy as np

from turgor.core.errors import InputError
from turgor.core.samples import Spectra
from turgor.spectra.named_bands import PASSBANDS_NM, averaged, band_key
from turgor.spectra.recipe import MIN_BANDS, breaks

BandChoice = str | Sequence[str | float | Sequence[float]]
"""Such as "500-900,970" or "red,nir", a list of such parts or of pairs, or one pair of numbers for a range."""

_MOST_LISTED = 10
_NUMBER = r"(\d+(?:\.\d*)?)\s*(?:nm)?"
_DASH = r"\s*(?:[-–—:]|\bto\b)\s*"
_RANGE = re.compile(rf"{_NUMBER}(?:{_DASH}{_NUMBER})?", re.IGNORECASE)


def select(spectra: Spectra, bands: BandChoice | None, exclude: BandChoice | None) -> Spectra:
    """Those in `bands`, less those in `exclude`. A camera's bands are made from full spectra by averaging."""
    wanted, nm = _parts(bands), spectra.wavelengths_nm
    kept = np.full(len(spectra.bands), True)
    for part in _parts(exclude):
        kept &= ~_matching(spectra, part, "exclude")
    named = [name for name in PASSBANDS_NM if name in map(band_key, wanted)]
    if named and nm is not None:
        if not set(map(band_key, wanted)) <= set(named):
            raise InputError(f"`bands=` takes either wavelengths or names among {', '.join(PASSBANDS_NM)}, not both.")
        if any((_matching(spectra, name, "bands") & ~kept).any() for name in named):
            raise InputError("`exclude=` cuts into a named band, which no camera could match. Leave that band out.")
        chosen = Spectra(np.column_stack([averaged(spectra.values, nm, name) for name in named]), tuple(named))
    else:
        matches = {part: _matching(spectra, part, "bands") for part in wanted}
        if absent := [part for part, found in matches.items() if not found.any()]:
            raise InputError(f"No band is at {absent[0]}: {_offered(spectra)}. Correct `bands=`.")
        kept &= np.any(list(matches.values()), axis=0) if matches else True
        names = tuple(np.array(spectra.bands)[kept].tolist())
        chosen = Spectra(spectra.values.compress(kept, axis=1), names, None if nm is None else nm[kept])
    if len(chosen.bands) < MIN_BANDS:
        raise InputError(f"A model needs at least {MIN_BANDS} bands. Widen `bands=`, or narrow `exclude=`.")
    return chosen


def spanned(bands: Sequence[str], wavelengths_nm: np.ndarray | None) -> str:
    """Such as `500 to 1339, 1481 to 2400 nm`, or `red, nir`."""
    unit = "" if wavelengths_nm is None else " nm"
    if len(bands) <= _MOST_LISTED:
        return ", ".join(bands) + unit
    runs = np.split(np.array(bands), [] if wavelengths_nm is None else np.flatnonzero(breaks(wavelengths_nm)) + 1)
    return ", ".join(" to ".join(dict.fromkeys(run[[0, -1]])) for run in runs) + unit


def _parts(choice: BandChoice | None) -> list[str]:
    items: list = [] if choice is None else [choice] if isinstance(choice, str) else list(choice)
    if len(items) == 2 and all(isinstance(item, Real) for item in items):
        items = [items]
    texts = (str(item) if isinstance(item, str | Real) else "-".join(map(str, item)) for item in items)
    return [part.strip() for text in texts for part in text.split(",") if part.strip()]


def _matching(spectra: Spectra, part: str, option: str) -> np.ndarray:
    nm = spectra.wavelengths_nm
    if nm is None:
        return _matching_names(spectra, part, option)
    if band_key(part) in PASSBANDS_NM:
        ends = list(map(float, PASSBANDS_NM[band_key(part)]))
    elif not (match := _RANGE.fullmatch(part)) or (ends := sorted(map(float, filter(None, match.groups()))))[-1] < 100:
        raise InputError(
            f"{part!r} names no wavelengths. Give `{option}=` ranges in nanometres, such as 500-900,970, or names "
            f"among {', '.join(PASSBANDS_NM)}."
        )
    if len(ends) == 2:
        return (nm >= ends[0]) & (nm <= ends[1])
    distances = np.abs(nm - ends[0])
    return (np.arange(len(nm)) == distances.argmin()) & (distances <= np.median(np.diff(nm)))


def _matching_names(spectra: Spectra, part: str, option: str) -> np.ndarray:
    """One band, or all from one to another, as in `x10-x50`."""
    places = {band_key(band): place for place, band in enumerate(spectra.bands)}
    ends = [band_key(part)] if band_key(part) in places else list(map(band_key, re.split(_DASH, part, maxsplit=1)))
    if not set(ends) <= set(places):
        raise InputError(f"No band is called {part!r}: {_offered(spectra)}. Give `{option}=` their names.")
    at = [places[end] for end in ends]
    return np.isin(np.arange(len(spectra.bands)), range(min(at), max(at) + 1))


def _offered(spectra: Spectra) -> str:
    nm = spectra.wavelengths_nm
    return f"the data has {spanned(spectra.bands, nm)}" + ", with no wavelengths" * (nm is None)
