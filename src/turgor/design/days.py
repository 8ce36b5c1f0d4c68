"""Which column says the day, and which day a cell means."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from pathlib import PurePath
from typing import Self

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.numbers import BLANKS, SPREADSHEET_ERRORS, is_number
from turgor.design.choices import Choices
from turgor.design.columns import (
    CLOCK,
    DAY_OF_YEAR,
    ELAPSED_TIME,
    FILE,
    column_like,
    columns_like,
    day_rank,
    is_other_day,
    may_mean_day,
    role_of,
)
from turgor.design.dates import (
    AmbiguousDates,
    date_in_name,
    dates,
    day_fraction,
    is_date,
    lacks_year,
    time_in_name,
    with_year,
    without_time,
)
from turgor.design.names import name_key, name_keys

EPOCH = date(1970, 1, 1)
MIDNIGHT_1970 = datetime(1970, 1, 1)
_NUMBERED = re.compile(
    r"(?P<before>[^\W\d_]*)[\s_.]*?(?P<sign>[-+]?)(?P<number>\d{1,4}(?:[.,]\d+)?)[\s_]*(?P<after>[^\W\d_]*)"
)
_DAY_WORD = re.compile(r"|d|days?|da[a-z]|dp[a-z]|doy|d[ií]a|tag|j|jour")
_MONTH = (
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?"
)
_PLAIN_DAY = re.compile(
    rf"(day|week|{_MONTH})[\W_]*\d\d?\d?|\d\d?[\W_]*({_MONTH})|(mon|tues|wednes|thurs|fri|satur|sun)day", re.IGNORECASE
)
_ISO_TIME = r"^(\d{4}-\d\d-\d\d)[T ]\d\d:\d\d[\d:.]*$"
_ISO_DATE = r"\d{4}-\d\d-\d\d"
_CELLS_LOOKED_AT, _TEXTS_LOOKED_AT = 10_000, 200


@dataclass(frozen=True, eq=False)
class Days:
    """The day of each row: a date, a number such as 3 or 0.5, or a word such as `before`."""

    numbers: np.ndarray
    """Equal for the same day, and rising with time unless `unordered`. NaN for a row with no day."""
    cells: pd.Series
    """As written, with any time of day. Its name is that of the column, or None for dates in the files' names."""
    calendar: bool = False
    """Whether the numbers count days from 1970."""
    words: tuple[str, ...] = ()
    """What each number stands for, where the days have no known order."""
    unordered: str = ""
    """Why they have none, with the remedy."""
    choices: Choices = field(default_factory=Choices)
    """With the order of dates, and their year, by which the cells were read."""
    clocks: tuple[pd.Series, ...] = ()
    """Where else the time of day may be: columns such as that of the EXIF clock, and the files' names (unnamed)."""

    def __getitem__(self, rows: np.ndarray) -> Self:
        cells, *clocks = (each.iloc[rows].reset_index(drop=True) for each in (self.cells, *self.clocks))
        return replace(self, numbers=self.numbers[rows], cells=cells, clocks=tuple(clocks))

    def with_clocks(self, table: pd.DataFrame, ids: Sequence[str]) -> Self:
        """Knowing where else the table, whose days these are, may have the time of day."""
        if not self.calendar:
            return self
        columns = [table[name] for name in columns_like(table, CLOCK) if name != self.column]
        return replace(self, clocks=(*columns, file_names(table, ids).rename(None)))

    def times(self) -> np.ndarray:
        """Days since 1970, local, with any time of day as the fraction; or day numbers as they are.

        The time of day is the cell's, else that of a column `time`, of the EXIF clock or of the file's name.
        NaN for a row with no day, and for days of no known order.
        """
        if self.unordered:
            return np.full(len(self.numbers), np.nan)
        if not self.calendar:
            return self.numbers
        fractions = _day_fractions(self.cells)
        for cells in self.clocks:
            if not np.isnan(fractions).any():
                break
            texts = name_keys(cells, time_in_name) if cells.name is None else cells
            # A clock that has the day wrong can't be trusted with the hour.
            is_other_day = texts.str.match(_ISO_DATE).to_numpy() & (texts.str[:10].array != self.names().array)
            fractions = np.where(np.isnan(fractions) & ~is_other_day, _day_fractions(texts), fractions)
        return self.numbers + np.nan_to_num(fractions)

    @property
    def column(self) -> str | None:
        return None if self.cells.name is None else str(self.cells.name)

    @property
    def dated(self) -> bool:
        """Whether any row has a day."""
        return bool(np.isfinite(self.numbers).any())

    @property
    def place(self) -> str:
        return "the file names" if self.column is None else f"the column {self.column!r}"

    def require_order(self) -> None:
        """For work that must know which day is the later."""
        if self.unordered:
            raise InputError(self.unordered)

    def name(self, number: float | None) -> str:
        """Such as `2024-07-31` or `3`, and "" for no day."""
        if number is None or np.isnan(number):
            return ""
        if self.words:
            return self.words[int(number)]
        if self.calendar:
            return str(EPOCH + timedelta(number))
        return f"{number + 0.0:.10g}"  # Adding 0 turns -0 into 0.

    def names(self) -> pd.Series:
        distinct, codes = np.unique(self.numbers, return_inverse=True)
        names = pd.array([self.name(number) for number in distinct], "str")
        return pd.Series(names.take(codes), name=self.cells.name)

    def written(self) -> pd.Series:
        """Each row's day as the user wrote it, less any time of day."""
        return name_keys(self.cells, without_time) if holds_dates(self.cells) else self.cells

    def join_keys(self) -> pd.Series:
        """Texts by which two tables' days are matched, with "" for no day. Week 3 is not day 3."""
        if self.words and holds_dates(self.cells):
            self.require_order()
        keys = name_keys(self.names())
        if self.calendar or self.words or not self.dated:
            return keys
        first = self.cells[np.isfinite(self.numbers)].iloc[0]
        match = _NUMBERED.fullmatch(first.strip().casefold())
        unit = _unit(match) if match else ""
        return keys.where(keys == "", unit + keys)

    def number_of(self, text: str, option: str) -> float:
        """A day that the user gave in an `option`, such as `start='3'`."""
        if self.words and holds_dates(self.cells):
            self.require_order()
        number = self._read_beside_the_cells(text.strip())
        if np.isnan(number):
            example = self.written().max() or "none"
            raise InputError(f"`{option}` is not written as the days are, such as {example}.")
        return number

    def _read_beside_the_cells(self, text: str) -> float:
        if self.words:
            keys = [name_key(word) for word in self.words]
            return keys.index(name_key(text)) if name_key(text) in keys else np.nan
        if not self.calendar and self.dated and is_number(text):
            return float(text.replace(",", "."))
        # The column's own cells show whether 7/8/21 has the day or the month first.
        cells = pd.Series([*self.cells.unique(), text], dtype="str", name=self.cells.name)
        try:
            both = read_days(cells, self.choices)
        except InputError:
            return np.nan
        if both.unordered or (self.dated and both.calendar != self.calendar):
            return np.nan
        return float(both.numbers[-1])


def read_days(cells: pd.Series, choices: Choices | None = None) -> Days:
    """Dates, numbers such as 3 or D3, or words. Which rows share a day is known even where the order isn't."""
    choices = choices or Choices()
    cells = cells.fillna("").reset_index(drop=True)
    # A clock makes every cell distinct, and each distinct cell is parsed.
    short = cells.str.strip().str.replace(_ISO_TIME, r"\1", regex=True)
    blank = short.str.lower().isin([*BLANKS, *SPREADSHEET_ERRORS])
    codes, distinct = pd.factorize(short.mask(blank))
    texts = pd.Series(distinct, dtype="str", name=cells.name)
    yearless = _lack_their_year(texts)
    if yearless:
        texts = with_year(texts, choices.in_year, choices.date_order)

    def days(numbers: np.ndarray) -> Days:
        # A blank's code is -1, which picks the NaN at the end.
        return Days(np.append(numbers, np.nan)[codes], cells, choices=choices)

    def unordered(names: pd.Series, keys: pd.Series, problem: str) -> Days:
        numbers = pd.factorize(keys)[0]
        first_of_each = np.unique(numbers, return_index=True)[1]
        return replace(days(numbers), words=tuple(names.iloc[first_of_each]), unordered=problem)

    numbers = day_numbers(texts.tolist())
    if numbers is not None:
        # Loggers write the time of day as the fraction of a day of the year.
        is_day_of_year = column_like([str(cells.name)], DAY_OF_YEAR)
        return days(np.floor(numbers) if is_day_of_year else numbers)
    if not holds_dates(texts):
        word = next((text for text in texts if day_numbers([text]) is None), texts.iloc[-1])
        problem = (
            f"Column {cells.name!r}: {word!r} is not a date, nor a day number like the others. "
            "Write days as 2024-07-31, or as 3."
        )
        return unordered(texts, name_keys(texts), problem)
    try:
        times = dates(texts, choices.date_order)
    except AmbiguousDates as error:
        return unordered(texts.map(without_time), dates(texts, "dmy").dt.normalize(), str(error))
    since_1970 = (times - pd.Timestamp(EPOCH)) // pd.Timedelta(days=1)
    if yearless and may_run_over_new_year(since_1970.to_numpy(float)):
        raise InputError(
            f"Column {cells.name!r}: these dates have no year, and may run over New Year. Write them as 2024-07-31."
        )
    return replace(days(since_1970.to_numpy(float)), calendar=True)


def may_run_over_new_year(days: np.ndarray) -> bool:
    """For days with no year. A season starts after their longest gap, so that gap should be the one over New Year."""
    distinct = np.unique(days[np.isfinite(days)])
    return len(distinct) > 1 and bool(np.diff(distinct).max() > 366 - np.ptp(distinct))


def unknown_days(rows: int) -> Days:
    return Days(np.full(rows, np.nan), pd.Series("", range(rows), "str"))


def day_numbers(texts: list[str]) -> np.ndarray | None:
    """For 3, 0.5, D3 or 3 DAS; and for T3 or week 3, if all have the same word."""
    matches = []
    for text in texts:
        match = _NUMBERED.fullmatch(text.strip().casefold())
        if match is None:
            return None
        matches.append(match)
    if len({_unit(match) for match in matches}) > 1:
        return None
    numbers = np.array([float(match["sign"] + match["number"].replace(",", ".")) for match in matches])
    # D-1 is the day before D0, but day-1, day-2 and day-3 count upwards.
    if all(match["before"] and match["sign"] == "-" for match in matches):
        return np.abs(numbers)
    return numbers


def holds_dates(cells: pd.Series) -> bool:
    """Whether most of the cells are dates, with or without their year."""
    texts = _some_texts(cells)
    if _lack_their_year(pd.Series(texts, dtype="str", name=cells.name)):
        return True
    return 2 * sum(is_date(text) for text in texts) > len(texts)


def plainly_holds_dates(cells: pd.Series) -> bool:
    """For a column whose heading doesn't say so. There, a number such as 45000 is no date."""
    texts = _some_texts(cells)
    return 2 * sum(is_date(text) and not is_number(text) for text in texts) > len(texts)


def plainly_holds_days(cells: pd.Series) -> bool:
    """As `plainly_holds_dates`, and for such as `day 3`, `Monday` or `1 July`, as folders are often called."""
    texts = _some_texts(cells)
    plain_days = [text for text in texts if _PLAIN_DAY.fullmatch(text.strip())]
    return 2 * len(plain_days) > len(texts) or plainly_holds_dates(cells)


def day_columns(table: pd.DataFrame) -> list[str]:
    """Those whose headings say the day, the plainest first."""
    plainly_headed: dict[str, int] = {}
    of_dates, of_day_numbers, of_weeks = [], [], []
    for name in table:
        rank = day_rank(name)
        if rank is None and not may_mean_day(name):
            continue
        if table[name].dtype != "str" or not _some_texts(table[name]):
            continue
        if rank is not None:
            plainly_headed[name] = rank
        elif role_of(name) == "time":
            if plainly_holds_dates(table[name]):
                of_dates.append(name)
        elif holds_dates(table[name]):
            of_dates.append(name)
        elif name.casefold() == "week":
            of_weeks.append(name)
        elif day_numbers(_some_texts(table[name])) is not None:
            of_day_numbers.append(name)
    by_rank = sorted(plainly_headed, key=lambda name: plainly_headed[name])
    return [*by_rank, *of_dates, *of_day_numbers, *of_weeks]


def stated_days(table: pd.DataFrame, ids: Sequence[str]) -> list[pd.Series]:
    """Each of the day columns, and last any date in the files' names or folders.

    The blanks of the first are filled where other files say their day in another place.
    """
    places = [table[name] for name in day_columns(table)]
    files = file_names(table, ids)
    if files.str.contains(r"(?:19|20)\d\d[-_.]?\d\d[-_.]?\d\d").any():
        in_names = name_keys(files, date_in_name)
        if in_names.ne("").any():
            places.append(in_names.rename(None))
    for other in places[1:]:
        first = places[0]
        if first.ne("").all():
            break
        is_clock = other.name in (None, "datetime")
        overlaps = (first.ne("") & other.ne("")).any()
        if (is_clock or not overlaps) and holds_dates(other) == holds_dates(first):
            places[0] = first.where(first != "", other)
    return places


def with_date_of_table(table: pd.DataFrame, ids: Sequence[str], table_name: str) -> pd.DataFrame:
    """With a column `date`, if only the table's own file name gives its rows a day."""
    in_name = date_in_name(PurePath(table_name).name)
    if not in_name or "date" in table or stated_days(table, ids):
        return table
    # Dates under an unknown heading may be the days, which one date for all would pool.
    if any(plainly_holds_dates(table[name]) for name in table if not is_other_day(name)):
        return table
    return table.assign(date=pd.Series(in_name, table.index, "str"))


def file_names(table: pd.DataFrame, ids: Sequence[str]) -> pd.Series:
    column = column_like(table, FILE)
    if column:
        return table[column]
    return pd.Series(ids if len(ids) else "", table.index, "str")


def _day_fractions(cells: pd.Series) -> np.ndarray:
    codes, texts = pd.factorize(cells)
    return np.array([day_fraction(text) for text in texts], float)[codes]


def _some_texts(cells: pd.Series) -> list[str]:
    texts = cells[cells != ""].iloc[:_CELLS_LOOKED_AT].unique()[:_TEXTS_LOOKED_AT]
    return [text for text in texts if text.strip().casefold() not in BLANKS]


def _unit(match: re.Match[str]) -> str:
    word = match["before"] + match["after"]
    return "" if _DAY_WORD.fullmatch(word) else word


def _lack_their_year(texts: pd.Series) -> bool:
    """Whether these are dates such as 31.07, 7/31 or 31 Jul, and not numbers such as 0.25 or 1.5."""
    marked = [text for text in texts if not text.isdecimal() and not is_date(text)]
    if not marked or not all(lacks_year(text) for text in marked):
        return False
    if not all(is_number(text) for text in marked):
        return True
    heading = str(texts.name)
    if column_like([heading], [r"\w*date"]):
        return True
    half_days = all(text.endswith((".5", ",5")) for text in marked)
    return not half_days and not column_like([heading], ELAPSED_TIME)
