"""Which of a table's headings are bands, and at what wavelengths."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np

from turgor.core.errors import InputError
from turgor.spectra.named_bands import named_band

_UNIT = r"nm|[µμu]m|nanomet(?:er|re)s?|micromet(?:er|re)s?|microns?"
_NUMBER = r"[0-9]+(?:[ .,][0-9]{3}(?=[.,][0-9]))?(?: [0-9]{3}|[.,_][0-9]+)?(?:e[+-][0-9]{1,2})?"
# A prefix, a number, and perhaps a unit and a percent sign: `Wave_500`, `1,450.5 nm` or `R(550) [%]`.
_HEADING = re.compile(rf"(\D*)({_NUMBER})[\s_.(\[]*(?:{_UNIT})?[)\].]*\s*(?:[(\[]?%[)\]]?)?", re.IGNORECASE)
_LONGEST_HEADING = 59
_THOUSANDS_SEPARATOR = re.compile(r" |[.,](?=[0-9]{3}[.,])")
_MAY_BE_THOUSANDS = re.compile(r"[12][.,][0-9]{3}")
_BAND_WORDS = re.compile(r"[xbv]|band|ch|channel|feature|w[av]?v?l?|wave\w*|lambda|λ|nm|refl\w*|spc|spectra|px|pixel")
_NOT_BAND_WORDS = re.compile(r"d|day|dat|das|week|wk|year|time|t|rep|replicate|unnamed|column")
# The first band of any Vis/NIR instrument lies between these.
_LOWEST_START_NM, _HIGHEST_START_NM = 150, 2600
_MOST_MICROMETRES = 30
_YEARS = range(1990, 2061)
_MOST_YEARS = 10
_FEWEST_BANDS = 3
_FEWEST_WITH_ANY_PREFIX = 12


@dataclass(frozen=True, eq=False)
class Bands:
    columns: tuple[int, ...]
    wavelengths_nm: np.ndarray | None
    """In the order of `columns`."""
    plainly_named: bool
    """With a word such as x or band, as opposed to one that could as well name plants."""


def find_bands(source: str, header: Sequence[str]) -> Bands | None:
    """The largest set of headings that differ only in their number. A lone N15 or day1 is no such set."""
    candidates = {}
    for prefix, numbers in _numbers_by_prefix(header).items():
        bands = _as_bands(prefix, numbers)
        if bands:
            candidates[prefix] = bands
    if not candidates:
        return _named_bands(header)

    def preference(prefix: str) -> tuple[bool, int, bool]:
        is_reflectance = prefix in ("r", "ref") or prefix.startswith("refl")
        return candidates[prefix].wavelengths_nm is not None, len(candidates[prefix].columns), is_reflectance

    best, *others = sorted(candidates, key=preference, reverse=True)
    if others and preference(others[0]) == preference(best) and candidates[best].wavelengths_nm is not None:
        first = header[candidates[best].columns[0]]
        second = header[candidates[others[0]].columns[0]]
        raise InputError(f"{source}: there are two sets of bands, from {first!r} and from {second!r}. Keep one.")
    return candidates[best]


def to_nanometres(positions: np.ndarray) -> np.ndarray | None:
    """Nanometres or micrometres as nanometres; None for a mere numbering, such as 1 to 211."""
    if not len(positions) or not np.isfinite(positions).all():
        return None
    first, last = positions.min(), positions.max()
    if (_LOWEST_START_NM <= first <= _HIGHEST_START_NM and last <= 300_000) or _starts_in_far_ultraviolet(positions):
        return positions.astype(float)
    starts_in_micrometres = _LOWEST_START_NM / 1000 <= first <= _HIGHEST_START_NM / 1000
    if starts_in_micrometres and last <= _MOST_MICROMETRES and _has_decimals(positions):
        return np.round(positions * 1000.0, 6)
    return None


def nearly_in_order(positions: np.ndarray) -> bool:
    """Whether nearly all steps rise, or nearly all fall. Detectors may overlap, and so step back a few times."""
    return bool(abs(np.sign(np.diff(positions)).mean()) > 0.9)


def band_names(wavelengths_nm: np.ndarray) -> tuple[str, ...]:
    """Such as `400` and `400.5`."""
    return tuple(f"{nm:.3f}".rstrip("0").rstrip(".") for nm in wavelengths_nm.tolist())


def _numbers_by_prefix(header: Sequence[str]) -> dict[str, dict[int, str]]:
    """For each prefix, such as `wave` in `Wave_500`, the number in each of its columns, as written."""
    numbers: dict[str, dict[int, str]] = defaultdict(dict)
    for column, heading in enumerate(header):
        if len(heading) > _LONGEST_HEADING:
            continue
        if match := _HEADING.fullmatch(normalize("NFKC", heading).strip()):
            prefix = match[1].strip(" _.:-([#").casefold()
            numbers[prefix][column] = match[2]
    return numbers


def _named_bands(header: Sequence[str]) -> Bands | None:
    """Those of a multispectral camera."""
    first_column: dict[str, int] = {}
    for column, heading in enumerate(header):
        name = named_band(heading)
        if name:
            first_column.setdefault(name, column)
    if len(first_column) < _FEWEST_BANDS:
        return None
    # Beside a column of files, red, green and blue alone describe photos.
    beyond_visible = "rededge" in first_column or "nir" in first_column
    return Bands(tuple(first_column.values()), None, plainly_named=beyond_visible)


def _as_bands(prefix: str, written: dict[int, str]) -> Bands | None:
    """The columns that share a prefix, if they can be bands."""
    by_column = _without_years(_parsed(written))
    if len(by_column) < _FEWEST_BANDS:
        return None
    positions = np.array(list(by_column.values()))
    wavelengths_nm = to_nanometres(positions)
    plainly_named = _BAND_WORDS.fullmatch(prefix) is not None
    many = len(by_column) >= _FEWEST_WITH_ANY_PREFIX

    if wavelengths_nm is not None:
        are_bands = (plainly_named or many or prefix in ("", "r", "ref")) and not _may_be_reflectances(positions)
    elif prefix:
        are_bands = plainly_named or (many and not _NOT_BAND_WORDS.fullmatch(prefix))
    else:
        are_wavenumbers = positions.min() > _HIGHEST_START_NM
        are_bands = are_wavenumbers or not _has_decimals(positions)
    return Bands(tuple(by_column), wavelengths_nm, plainly_named) if are_bands else None


def _may_be_reflectances(positions: np.ndarray) -> bool:
    """The first row of a table with no header looks like micrometres, but it rises and falls, or stays low."""
    if positions.max() > _MOST_MICROMETRES:
        return False
    return not (nearly_in_order(positions) and positions.max() > 0.65)


def _parsed(written: dict[int, str]) -> dict[int, float]:
    """The headings' numbers, without any stray one that can't belong among wavelengths."""
    numbers = {}
    for column, text in written.items():
        numbers[column] = float(re.sub("[,_]", ".", _THOUSANDS_SEPARATOR.sub("", text)))
    if _starts_in_far_ultraviolet(np.array(list(numbers.values()))):
        return numbers

    in_nm = {column: number for column, number in numbers.items() if number >= _LOWEST_START_NM}
    if in_nm and min(in_nm.values()) <= _HIGHEST_START_NM:
        # Beside 950, the heading 1,200 is no 1.2.
        for column, text in written.items():
            if _MAY_BE_THOUSANDS.fullmatch(text):
                in_nm[column] = round(numbers[column] * 1000)

    strays = [number for column, number in numbers.items() if column not in in_nm]
    is_numbering = max(strays, default=0) > 100
    if is_numbering or len(strays) > len(in_nm) / 10:
        return numbers
    return dict(sorted(in_nm.items()))


def _without_years(numbers: dict[int, float]) -> dict[int, float]:
    """A heading such as 2024 before or after the bands is one of them only if it has its own place on their grid."""
    columns = list(numbers)
    not_years = [index for index, number in enumerate(numbers.values()) if int(number) not in _YEARS]
    if len(not_years) < _FEWEST_WITH_ANY_PREFIX:
        return numbers
    start, stop = not_years[0], not_years[-1] + 1
    # From the bands outwards, so that each that is kept extends the grid for the next.
    doubtful = [*reversed(columns[:start]), *columns[stop:]]
    if len(doubtful) > _MOST_YEARS:
        return numbers

    kept = {column: numbers[column] for column in columns[start:stop]}
    step = np.median(np.diff(sorted(kept.values())))
    for column in doubtful:
        to_nearest_band = np.abs(np.array(list(kept.values())) - numbers[column]).min()
        if 0.6 * step <= to_nearest_band <= 4 * step:
            kept[column] = numbers[column]
    return dict(sorted(kept.items()))


def _starts_in_far_ultraviolet(positions: np.ndarray) -> bool:
    """Array detectors report every pixel, also those under 150 nm. A numbering is whole, and starts lower."""
    ordered = np.sort(positions)
    if len(ordered) < 20 or not (30 < ordered[0] < _LOWEST_START_NM and 400 < ordered[-1] <= _HIGHEST_START_NM):
        return False
    steps = np.diff(ordered)
    first_is_on_grid = steps[0] <= 3 * np.median(steps)
    return bool(first_is_on_grid and (ordered[0] >= 100 or _has_decimals(ordered)))


def _has_decimals(numbers: np.ndarray) -> bool:
    return bool((numbers % 1).any())
