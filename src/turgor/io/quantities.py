"""What a file's values are, by the words around them, and when they may be taken for reflectance."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

_WORDS = {
    "reflectance": r"reflect(?:ance|ion|ivity)",
    "transmittance": r"transmi(?:tt?ance|ssion)",
    "absorbance": r"absor[bp][ae]nce|optical density|log(?:10)?[\s_(]*1\s*/\s*[rt]",
    "absorptance": r"absor[bp]tance",
    "irradiance": r"irradiance",
    "radiance": r"radiance",
}
# These could be part of a plant's name, as in rad_3 for a radish, so they count only when they stand alone.
_SHORT = {
    "reflectance": r"refl[a-z]{0,3}|rfl|rfr",
    "transmittance": r"trans(?:m|mit)?|tfr",
    "absorbance": r"abs|absor[bp](?:tion)?|od|au",
    "irradiance": r"irrad|irr",
    "radiance": r"rad",
    "counts": r"counts?|dn|scope",
}
_LETTERS = {"r": "reflectance", "t": "transmittance", "a": "absorbance"}
_ANYWHERE = re.compile("|".join(f"(?<![a-z])(?P<{name}>{words})(?![a-z])" for name, words in _WORDS.items()))
_ALONE = re.compile("|".join(f"(?P<{name}>{_WORDS.get(name, words)}|{words})" for name, words in _SHORT.items()))
_UNIT = re.compile(r"[(\[].*[)\]]|%")
_FILE_SUFFIX = re.compile(r"\.(rad|irr|abs)(\.txt)?$")
_CHANNELS = {
    "dark": r"(dark|black)( ?(ref(erence)?|current|spectrum|signal|counts?|scan))?|background",
    "reference": r"(white ?)?(ref(erence)?|panel)( ?(spectrum|signal|counts?|scan|intensity|radiance))?|white|wr",
    "sample": r"(sample|target|raw|scope)( ?(spectrum|signal|counts?|scan|intensity|radiance))?|intensity|signal",
}
_MODE = re.compile(r"(measure\w* ?)?mode|quantity", re.IGNORECASE)


def quantity_in(heading: str) -> str:
    """The quantity that a heading or a unit names, or ""."""
    text = heading[:200].casefold()
    suffix, bare = _FILE_SUFFIX.search(text), _UNIT.sub("", text).strip(" ._") or text.strip("()[] ")
    match = _ANYWHERE.search(text) or _ALONE.fullmatch(suffix[1] if suffix else bare)
    return (match and match.lastgroup) or ""


def quantity_of_title(title: str, file_name: str) -> str:
    """What a table's title or name says, if that is one other quantity. In a name, only transmittance is plain."""
    named = {match.lastgroup or "" for match in _ANYWHERE.finditer(title.casefold())} - {"irradiance"}
    name = file_name.casefold()
    if not named and "transmittance" in name and "refl" not in name:
        return "transmittance"
    return named.pop() if len(named) == 1 and named != {"reflectance"} else ""


def quantity_of_band(heading: str) -> str:
    """From a band's heading, such as Abs_550 or T550."""
    word = re.split(r"[\s_.(\[]*\d{3}|[\s_.(\[]*\d[.,]\d", heading.casefold())[0]
    return _LETTERS.get(word) or quantity_in(word)


def quantity_of_rows(columns: pd.DataFrame) -> list[str] | None:
    """From a column that says what each row holds, as the CI-710s's `Mode` does."""
    for name, first in zip(columns, columns.iloc[:1].to_numpy().ravel(), strict=False):
        if not (headed := _MODE.fullmatch(name)) and not _ALONE.fullmatch(first.casefold()):
            continue
        cells = columns[name]
        named = {cell: quantity_in(cell) for cell in cells.unique()}
        spelt_out = all(_ANYWHERE.fullmatch(cell.casefold()) for cell in named if cell)
        if any(named.values()) and (headed or (spelt_out and "irradiance" not in named.values())):
            # A PolyPen calls its reflectance Transmitance, and `convert` keeps the word.
            pens = columns["instrument"] == "PolyPen" if "instrument" in columns else False
            return cells.map(named).mask(pens & (cells == "Transmitance"), "reflectance").tolist()
    return None


def channel_in(heading: str) -> str:
    """`sample`, `dark` or `reference` for the columns from which a spectrometer's software works out its ratio."""
    text = heading[:200].casefold()
    if inner := re.search(r"\((ref|target)\.?\)", text):
        text = inner[1]
    bare = re.sub(r"[\W_]+", " ", _UNIT.sub("", text)).strip()
    return next((channel for channel, pattern in _CHANNELS.items() if re.fullmatch(pattern, bare)), "")


def ratio(target: np.ndarray, reference: np.ndarray) -> np.ndarray | None:
    """Blank where the reference saw no light; None if it saw none anywhere."""
    if not (reference > 0).any():
        return None
    with np.errstate(all="ignore"):
        return np.where(reference > 0, target / reference, np.nan)


def from_absorbance(values: np.ndarray) -> np.ndarray:
    return 10 ** -np.clip(values, -9, 9)


def usable(marks: Sequence[str], stated: str | None, alone: bool) -> tuple[np.ndarray, str]:
    """Which spectra to take, given the quantity that each is marked as, and what to take them for.

    The user's `reflectance` overrules a mark only where the data is one file of one quantity: among several, it must
    not let a leaf's transmittance in beside its reflectance.
    """
    quantity = stated or "reflectance"
    if (taken := np.array([mark in ("", quantity) for mark in marks])).any():
        return taken, quantity
    if stated == "absorbance":
        return usable(marks, None, alone)
    return taken | (stated == "reflectance" and alone and len(set(marks)) == 1), quantity


def unusable(quantity: str, stated: str | None) -> str:
    """Why values of this quantity were not taken."""
    if stated == "transmittance":
        return f"holds {quantity}, not {stated}."
    remedies = {
        "absorbance": "If it is log(1/R) of reflected light, give `Source(data, quantity='absorbance')`.",
        "transmittance": "To work with it all the same, give `Source(data, quantity='transmittance')`.",
        "absorptance": "Give the reflectance that it was worked out from.",
    }
    if quantity in remedies:
        return f"holds {quantity}, not reflectance. {remedies[quantity]}"
    return (
        f"holds {quantity} with no white reference, so it gives no reflectance. "
        "If you have a scan of the white panel, use convert with `white=`."
    )
