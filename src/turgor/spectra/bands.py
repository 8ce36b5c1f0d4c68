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
_FIGURE = r"[0-9]+(?:[ .,][0-9]{3}(?=[.,][0-9]))?(?: [0-9]{3}|[.,_][0-9]+)?(?:e[+-][0-9]{1,2})?"
_HEADING = re.compile(rf"(\D*)({_FIGURE})[\s_.(\[]*(?:{_UNIT})?[)\].]*\s*(?:[(\[]?%[)\]]?)?", re.IGNORECASE)
_GROUPING = re.compile(r" |[.,](?=[0-9]{3}[.,])")
_THOUSANDS = re.compile(r"[12][.,][0-9]{3}")
_BAND_WORDS = re.compile(r"[xbv]|band|ch|channel|feature|w[av]?v?l?|wave\w*|lambda|λ|nm|refl\w*|spc|spectra|px|pixel")
_NOT_BAND_WORDS = re.compile(r"d|day|dat|das|week|wk|year|time|t|rep|replicate|unnamed|column")
_YEARS = range(1990, 2061)
_MOST_YEARS = 10
_FEWEST = 3
_FEWEST_UNDER_ANY_WORD = 12


@dataclass(frozen=True, eq=False)
class Bands:
    columns: tuple[int, ...]
    wavelengths_nm: np.ndarray | None
    """In the order of `columns`."""
    plainly_named: bool
    """With a word such as x or band, as opposed to one that could as well name plants."""


def find_bands(source: str, header: Sequence[str]) -> Bands | None:
    """The largest family of headings that differ only in their number. A lone N15 or day1 is no family."""
    families: dict[str, dict[int, str]] = defaultdict(dict)
    for column, name in enumerate(header):
        if len(name) < 60 and (match := _HEADING.fullmatch(normalize("NFKC", name).strip())):
            families[match[1].strip(" _.:-([#").casefold()][column] = match[2]
    found = {word: bands for word, members in families.items() if (bands := _as_bands(word, members))}

    def rank(word: str) -> tuple[bool, int, bool]:
        is_reflectance = word in ("r", "ref") or word.startswith("refl")
        return found[word].wavelengths_nm is not None, len(found[word].columns), is_reflectance

    ranked = sorted(found, key=rank, reverse=True)
    if len(ranked) > 1 and rank(ranked[0]) == rank(ranked[1]) and rank(ranked[0])[0]:
        first, second = (header[found[word].columns[0]] for word in ranked[:2])
        raise InputError(f"{source}: there are two sets of bands, from {first!r} and from {second!r}. Keep one.")
    return found[ranked[0]] if ranked else _named_bands(header)


def _named_bands(header: Sequence[str]) -> Bands | None:
    """Those of a multispectral camera. Beside a column of files, red, green and blue alone describe photos."""
    named = {name: column for column, heading in reversed(list(enumerate(header))) if (name := named_band(heading))}
    columns = tuple(sorted(named.values()))
    return Bands(columns, None, bool({"rededge", "nir"} & set(named))) if len(columns) >= _FEWEST else None


def _positions(figures: dict[int, str]) -> dict[int, float]:
    """The figures as numbers, without any stray one that can't belong among wavelengths."""
    numbers = {column: float(re.sub("[,_]", ".", _GROUPING.sub("", text))) for column, text in figures.items()}
    in_nm = {column: number for column, number in numbers.items() if number >= 150}
    if _starts_in_far_ultraviolet(np.array(list(numbers.values()))):
        return numbers
    if in_nm and min(in_nm.values()) <= 2600:
        # Beside 950, the heading 1,200 is no 1.2.
        in_nm |= {
            column: round(numbers[column] * 1000) for column, text in figures.items() if _THOUSANDS.fullmatch(text)
        }
    strays = [number for column, number in numbers.items() if column not in in_nm]
    is_numbering = max(strays, default=0) > 100
    return dict(sorted(in_nm.items())) if len(strays) <= len(in_nm) / 10 and not is_numbering else numbers


def _without_years(members: dict[int, float]) -> dict[int, float]:
    """A heading such as 2024 before or after the bands is one of them only if it has its own place on their grid."""
    columns = list(members)
    inner = [at for at, number in enumerate(members.values()) if int(number) not in _YEARS]
    if len(inner) < _FEWEST_UNDER_ANY_WORD or len(columns) - (inner[-1] - inner[0] + 1) > _MOST_YEARS:
        return members
    kept = {column: members[column] for column in columns[inner[0] : inner[-1] + 1]}
    step = np.median(np.diff(sorted(kept.values())))
    for column in [*reversed(columns[: inner[0]]), *columns[inner[-1] + 1 :]]:
        if 0.6 * step <= np.abs(np.array(list(kept.values())) - members[column]).min() <= 4 * step:
            kept[column] = members[column]
    return dict(sorted(kept.items()))


def _as_bands(word: str, figures: dict[int, str]) -> Bands | None:
    members = _without_years(_positions(figures))
    positions = np.array(list(members.values()))
    plainly_named = _BAND_WORDS.fullmatch(word) is not None
    if len(members) < _FEWEST:
        return None
    if (wavelengths_nm := to_nanometres(positions)) is not None:
        # Reflectances in a table with no header look like micrometres, but they rise and fall.
        orderly = positions.max() > 30 or (abs(np.sign(np.diff(positions)).mean()) > 0.9 and positions.max() > 0.65)
        enough = plainly_named or word in ("", "r", "ref") or len(members) >= _FEWEST_UNDER_ANY_WORD
        return Bands(tuple(members), wavelengths_nm, plainly_named) if orderly and enough else None
    if not word:
        enough = positions.min() > 2600 or not (positions % 1).any()  # Wavenumbers, or a numbering.
    else:
        enough = plainly_named or (len(members) >= _FEWEST_UNDER_ANY_WORD and not _NOT_BAND_WORDS.fullmatch(word))
    return Bands(tuple(members), None, plainly_named) if enough else None


def to_nanometres(positions: np.ndarray) -> np.ndarray | None:
    """Nanometres or micrometres as nanometres; None for a mere numbering, such as 1 to 211."""
    if not len(positions) or not np.isfinite(positions).all():
        return None
    if (150 <= positions.min() <= 2600 and positions.max() <= 300_000) or _starts_in_far_ultraviolet(positions):
        return positions.astype(float)
    if 0.15 <= positions.min() <= 2.6 and positions.max() <= 30 and (positions % 1).any():
        return np.round(positions * 1000.0, 6)
    return None


def _starts_in_far_ultraviolet(positions: np.ndarray) -> bool:
    """Array detectors report every pixel, also those under 150 nm. A numbering is whole, and starts lower."""
    ordered = np.sort(positions)
    if len(ordered) < 20 or not (30 < ordered[0] < 150 and 400 < ordered[-1] <= 2600):
        return False
    steps = np.diff(ordered)
    return bool(steps[0] <= 3 * np.median(steps) and (ordered[0] >= 100 or (ordered % 1).any()))


def band_names(wavelengths_nm: np.ndarray) -> tuple[str, ...]:
    return tuple(f"{nm:.3f}".rstrip("0").rstrip(".") for nm in wavelengths_nm.tolist())
