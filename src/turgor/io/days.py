"""Which column says the day, and which day a cell means."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from turgor.core.design import EPOCH, Days, name_key, name_keys
from turgor.core.errors import InputError
from turgor.io.tables.dates import AmbiguousDates, dates, is_date, without_time
from turgor.io.tables.keys import column_like, heading_words
from turgor.io.tables.numbers import BLANKS, SPREADSHEET_ERRORS, is_number

_HEADINGS = ("date", "datetime|timestamp", r"\w*date", r"(trial)?day(no|number|ofyear|safter\w+)?|da[spt]|doy")
# Such a heading may mean something else, so its cells must also be day numbers.
_LOOSE_HEADING = re.compile(r"(.* )?(?<!of )(?<!per )days?|days? (after|since|into|post|from|of) .*|d(a[^my]|p[aist])")
# A sowing date is the same in every row of a plant, and says nothing about the day of a measurement.
_OTHER_DAY = re.compile(
    r"^(?!days?[\W_]*(after|since|post|from)).*(sow|planting|planted|germin|start|harvest|match|symptom)", re.IGNORECASE
)
_NUMBERED = re.compile(r"([^\W\d_]*)[\s_.]*?([-+]?)(\d{1,4})(?:[.,]\d+)?[\s_]*([^\W\d_]*)")
_DAY_WORD = re.compile(r"|d|days?|da[a-z]|dp[a-z]|doy|d[ií]a|tag|j|jour")
_DOTTED_PAIR = re.compile(r"(\d\d?)[.,](\d\d?)\.?")
_DATE_IN_NAME = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_.]?)(\d\d)\2(\d\d)(?!\d)")
_LOOKED_AT = 200


def read_days(cells: pd.Series, order: str | None = None) -> Days:
    """Dates, day numbers such as 3 or D3, or words. Which rows share a day is known even where the order isn't."""
    cells = cells.fillna("").reset_index(drop=True)
    # Clocks make every cell distinct, and each distinct cell is parsed.
    short = cells.str.strip().str.replace(r"^(\d{4}-\d\d-\d\d)[T ]\d\d:\d\d[\d:.]*$", r"\1", regex=True)
    codes, distinct = pd.factorize(short.where(~short.str.lower().isin([*BLANKS, *SPREADSHEET_ERRORS])))
    texts = pd.Series(distinct, dtype="str", name=cells.name)

    def of_rows(numbers: np.ndarray) -> np.ndarray:
        return np.append(np.asarray(numbers, float), np.nan)[codes]

    _refuse_yearless(texts)
    if (numbers := day_numbers(texts.tolist())) is not None:
        return Days(of_rows(numbers), cells)
    if not holds_dates(texts):
        word = next((text for text in texts if day_numbers([text]) is None), texts.iloc[-1])
        problem = (
            f"Column {cells.name!r}: {word!r} is not a date, nor a day number like the others. "
            "Write days as 2024-07-31, or as 3."
        )
        return _unordered(cells, codes, texts, name_keys(texts), problem)
    try:
        return Days(of_rows(_since_1970(dates(texts, order))), cells, calendar=True)
    except AmbiguousDates as error:
        return _unordered(cells, codes, texts.map(without_time), dates(texts, "dmy").dt.normalize(), str(error))


def unknown_days(rows: int) -> Days:
    return Days(np.full(rows, np.nan), pd.Series("", range(rows), "str"))


def day_numbers(texts: list[str]) -> np.ndarray | None:
    """For 3, D3 or 3 DAS; and for T3 or week 3, if all have the same word. A fraction is a time within the day."""
    matches = [match for text in texts if (match := _NUMBERED.fullmatch(text.strip().casefold()))]
    if len(matches) < len(texts) or len({_unit(match) for match in matches}) > 1:
        return None
    # D-1 is the day before D0, but day-1, day-2 and day-3 count upwards.
    hyphenated = all(match[1] and match[2] == "-" for match in matches)
    return np.array([float(match[3] if hyphenated else match[2] + match[3]) for match in matches])


def day_keys(days: Days) -> pd.Series:
    """Texts by which two tables' days are matched, with "" for no day. Week 3 is not day 3."""
    if days.words and holds_dates(days.cells):
        days.require_order()
    names = name_keys(days.names())
    if days.calendar or days.words or not days.dated:
        return names
    match = _NUMBERED.fullmatch(days.cells[np.isfinite(days.numbers)].iloc[0].strip().casefold())
    return names.where(names == "", (_unit(match) if match else "") + names)


def written_days(days: Days) -> pd.Series:
    """Each row's day as the user wrote it, less any time of day."""
    return name_keys(days.cells, without_time) if holds_dates(days.cells) else days.cells


def holds_dates(cells: pd.Series) -> bool:
    texts = _some(cells)
    return sum(map(is_date, texts)) * 2 > len(texts)


def day_columns(table: pd.DataFrame) -> list[str]:
    """Those that say which day it is, by their heading or else by holding dates; the plainest first."""
    some = {name: _some(table[name]) for name in table if table[name].dtype == "str" and not _OTHER_DAY.search(name)}
    filled = [name for name in some if some[name]]
    named = [name for pattern in _HEADINGS for name in filled if column_like([name], [pattern])]
    loose = [name for name in filled if _LOOSE_HEADING.fullmatch(" ".join(heading_words(name)))]
    counted = [name for name in loose if day_numbers(some[name]) is not None]
    weeks = [name for name in filled if column_like([name], ["week"])]
    # Trial days and serial numbers can look like a spreadsheet's dates, so those need the heading.
    plain = [name for name in filled if name in loose or not any(map(is_number, some[name]))]
    dated = [name for name in plain if holds_dates(pd.Series(some[name], dtype="str"))]
    return list(dict.fromkeys(named + dated + counted + weeks))


def possible_days(table: pd.DataFrame, file_names: pd.Series) -> Iterator[pd.Series]:
    """From columns, the instrument's header or EXIF, and last from a date in the file's name or folder."""
    yield from (table[name] for name in day_columns(table))
    if file_names.str.contains(r"(?:19|20)\d\d[-_.]?\d\d[-_.]?\d\d").any():
        in_names = name_keys(name_keys(file_names, _date_in), lambda text: text if is_date(text) else "")
        if in_names.ne("").any():
            yield in_names.rename(None)


def find_days(table: pd.DataFrame, file_names: pd.Series) -> pd.Series | None:
    """The plainest of `possible_days`. Its blanks are filled where other files say their day in another place."""
    places = possible_days(table, file_names)
    if (cells := next(places, None)) is None:
        return None
    while cells.eq("").any() and (other := next(places, None)) is not None:
        stands_in = other.name in (None, "datetime") or not (cells.ne("") & other.ne("")).any()
        if stands_in and holds_dates(other) == holds_dates(cells):
            cells = cells.where(cells != "", other)
    return cells


def _some(cells: pd.Series) -> list[str]:
    return [
        text
        for text in cells[cells != ""].iloc[: 50 * _LOOKED_AT].unique()[:_LOOKED_AT]
        if name_key(text) not in BLANKS
    ]


def _unit(match: re.Match[str]) -> str:
    word = match[1] + match[4]
    return "" if _DAY_WORD.fullmatch(word) else word


def _date_in(name: str) -> str:
    match = _DATE_IN_NAME.search(name)
    return f"{match[1]}-{match[3]}-{match[4]}" if match else ""


def _since_1970(times: pd.Series) -> np.ndarray:
    return ((times - pd.Timestamp(EPOCH)) // pd.Timedelta(days=1)).to_numpy(float)


def _unordered(cells: pd.Series, codes: np.ndarray, texts: pd.Series, keys: pd.Series, problem: str) -> Days:
    numbers = pd.factorize(keys)[0]
    words = tuple(texts.iloc[np.unique(numbers, return_index=True)[1]])
    return Days(np.append(numbers.astype(float), np.nan)[codes], cells, words=words, unordered=problem)


def _refuse_yearless(texts: pd.Series) -> None:
    """Taken for numbers, 7.1 would be 7.10, and 31.07 would come after 1.08."""
    dotted = [text for text in texts if "." in text or "," in text]
    pairs = [sorted(map(int, match.groups())) for text in dotted if (match := _DOTTED_PAIR.fullmatch(text))]
    halves = len(dotted) < len(texts) and all(text[-2:] in (".5", ",5") for text in dotted)
    if dotted and not halves and sum(0 < month <= 12 and day <= 31 for month, day in pairs) == len(dotted):
        raise InputError(
            f"Column {texts.name!r}: {dotted[0]!r} looks like a date with no year. Write it as 2024-07-31."
        )
