"""What a file's values are, by the words around them, and when they may be taken for reflectance.

A spectrum's mark is the quantity that its file gives it, or "" where the file doesn't say.
"""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

RATIOS = ("reflectance", "transmittance", "absorbance")
"""The quantities that are worked out from a sample and its white reference."""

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
# The name of the group that matches is the quantity.
_ANYWHERE = re.compile("|".join(f"(?<![a-z])(?P<{name}>{words})(?![a-z])" for name, words in _WORDS.items()))
_ALONE = re.compile("|".join(f"(?P<{name}>{_WORDS.get(name, words)}|{words})" for name, words in _SHORT.items()))
_PERCENT_T = re.compile(r"% ?t|t ?[(\[]?%[)\]]?")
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
    if _PERCENT_T.fullmatch(text):
        return "transmittance"
    match = _ANYWHERE.search(text) or _ALONE.fullmatch(_lone_word(text))
    return str(match.lastgroup) if match else ""


def _lone_word(heading: str) -> str:
    """The suffix of a file's name, or the heading without its unit, or a unit without its brackets."""
    if suffix := _FILE_SUFFIX.search(heading):
        return suffix[1]
    return _UNIT.sub("", heading).strip(" ._") or heading.strip("()[] ")


def first_quantity_in(texts: Iterable[str]) -> str:
    """That of the first text that names one, or ""."""
    for text in texts:
        quantity = quantity_in(text)
        if quantity:
            return quantity
    return ""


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
    first_row = columns.iloc[:1].to_numpy().ravel()
    for name, first_cell in zip(columns, first_row, strict=False):
        is_headed_so = _MODE.fullmatch(name) is not None
        if not is_headed_so and not _ALONE.fullmatch(first_cell.casefold()):
            continue
        cells = columns[name]
        quantities = {cell: quantity_in(cell) for cell in cells.unique()}
        if not any(quantities.values()):
            continue
        # Under another heading, every cell must spell out a quantity. Irradiance could be a treatment.
        spelt_out = all(_ANYWHERE.fullmatch(cell.casefold()) for cell in quantities if cell)
        if not is_headed_so and (not spelt_out or "irradiance" in quantities.values()):
            continue
        marks = cells.map(quantities)
        if "instrument" in columns:
            # A PolyPen calls its reflectance Transmitance, and `convert` keeps the word.
            marks = marks.mask((columns["instrument"] == "PolyPen") & (cells == "Transmitance"), "reflectance")
        return marks.tolist()
    return None


def channel_in(heading: str) -> str:
    """`sample`, `dark` or `reference` for the columns from which a spectrometer's software works out its ratio."""
    text = heading[:200].casefold()
    if inner := re.search(r"\((ref|target)\.?\)", text):
        text = inner[1]
    bare = re.sub(r"[\W_]+", " ", _UNIT.sub("", text)).strip()
    for channel, pattern in _CHANNELS.items():
        if re.fullmatch(pattern, bare):
            return channel
    return ""


def ratio(target: np.ndarray, reference: np.ndarray) -> np.ndarray | None:
    """Blank where the reference saw no light; None if it saw none anywhere."""
    if not (reference > 0).any():
        return None
    with np.errstate(all="ignore"):
        return np.where(reference > 0, target / reference, np.nan)


def from_absorbance(values: np.ndarray) -> np.ndarray:
    return 10 ** -np.clip(values, -9, 9)


def usable_spectra(marks: Sequence[str], stated: str | None, *, may_overrule: bool) -> tuple[np.ndarray, str]:
    """Which spectra to take, given the quantity that each is marked as, and what to take them for.

    The user's `reflectance` overrules a mark only where the data is one file of one quantity: among several, it must
    not let a leaf's transmittance in beside its reflectance.
    """
    quantity = stated or "reflectance"
    usable = np.array([mark in ("", quantity) for mark in marks])
    if usable.any():
        return usable, quantity
    if stated == "absorbance":
        # Beside files of absorbance, one that is marked as reflectance is taken as it is.
        return usable_spectra(marks, None, may_overrule=may_overrule)
    if stated == "reflectance" and may_overrule and len(set(marks)) == 1:
        return np.ones(len(marks), bool), quantity
    return usable, quantity


def why_unusable(quantity: str, stated: str | None) -> str:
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
