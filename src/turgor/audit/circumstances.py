"""When, where and by whom each row was measured, as far as the user's columns say."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Literal, cast

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.numbers import BLANKS, numbers
from turgor.core.wording import file_name
from turgor.design.columns import circumstance_of
from turgor.design.dates import is_date, time_of_day
from turgor.design.days import EPOCH, Days, day_columns, read_days
from turgor.design.names import name_keys
from turgor.design.study import Study
from turgor.io.gas_exchange.limits import POSSIBLE

Kind = Literal["stress", "day", "condition", "place", "order", "factor", "unknown"]
"""A `factor` is another column of the design, such as the genotype. The heading of an `unknown` one says nothing."""

MAX_COLUMNS = 60
_ROWS_PER_LEVEL = 5
# A pause this long ends a round of measuring. Within a round of up to an hour, the day's course hardly shows.
_PAUSE_H, _SHORT_ROUND_H = 0.5, 1.0
_TREATMENT_NAMES = re.compile(r"control|ctrl|drought|dry|wet|water|irrigat|stress|deficit|^w[wsd]$")


@dataclass(frozen=True, eq=False, kw_only=True)
class Circumstance:
    name: str
    """As it reads in a sentence."""
    column: str | None
    kind: Kind
    values: np.ndarray
    """Numbers or, if not ordered, codes. NaN for a blank."""
    ordered: bool
    calendar: bool = False
    """The values are days since 1970."""

    def day_name(self, day: float) -> str:
        return str(EPOCH + timedelta(day)) if self.calendar else f"{self.column} {day:g}"


def circumstances(study: Study) -> list[Circumstance]:
    """The order of the rows, their day, and each column that varies and is not about the stress itself."""
    table = study.samples.columns.drop(columns=study.target.column)
    kinds = _kinds(table, study)
    found = [_file_order(study)]

    # The design knows the user's `day=`. Days of drought are a measure of the stress itself.
    days = study.samples.design.days
    days_are_stress = days.column == study.target.column or kinds.get(days.column or "") == "stress"
    uses_days = np.isfinite(days.numbers).mean() >= 0.5 and not days_are_stress
    if uses_days:
        found.append(_of_days(days))

    # Unknown columns come last, so that no number of them pushes a known one over the limit.
    for column in sorted(table, key=lambda name: kinds[name] == "unknown")[:MAX_COLUMNS]:
        cells = table[column].str.strip()
        cells = cells.mask(cells.str.casefold().isin(BLANKS), "")
        if cells.ne("").mean() < 0.5:
            continue
        clock = _time_of_day(cells)
        of_column = list(_clock_and_order(clock, days.numbers)) if clock else []
        if not (uses_days and column == days.column):
            of_column += _of_cells(cells, kinds[column], study, has_clock=clock is not None)
        if kinds[column] == "unknown":
            # Dates or times of day could be those of anything, so they don't make the column a known one.
            of_column = [replace(each, kind="unknown") for each in of_column]
        found += of_column
    return [each for each in found if len(np.unique(each.values[np.isfinite(each.values)])) > 1]


def _kinds(table: pd.DataFrame, study: Study) -> dict[str, Kind]:
    """What each column's heading, or the option that names it, says about it."""
    days = day_columns(table)
    kinds: dict[str, Kind] = {}
    for column in table:
        kind = cast(Kind, circumstance_of(column))
        role = study.samples.design.role_of(column)
        if column in POSSIBLE:
            kind = "stress"
        elif kind == "unknown" and (column in days or role == "day"):
            kind = "day"
        elif kind == "unknown" and role:
            kind = "factor"
        kinds[column] = kind
    return kinds


def _time_of_day(cells: pd.Series) -> Circumstance | None:
    """The hour, if the cells have one."""
    filled = cells[cells != ""]
    if time_of_day(filled.iloc[0]) is None:
        return None
    times = {text: time_of_day(text) for text in filled.unique()}
    hours = {text: time / timedelta(hours=1) for text, time in times.items() if time is not None}
    return Circumstance(
        name=f"the time of day in {cells.name!r}",
        column=str(cells.name),
        kind="condition",
        values=cells.map(hours).to_numpy(float),
        ordered=True,
    )


def _short_rounds(hours: np.ndarray, days: np.ndarray) -> Iterator[np.ndarray]:
    """The rows of each short round of measuring."""
    timed = np.flatnonzero(np.isfinite(hours))
    days = np.nan_to_num(days, nan=-1)
    in_order = timed[np.lexsort((hours[timed], days[timed]))]
    is_break = (np.diff(days[in_order]) != 0) | (np.diff(hours[in_order]) > _PAUSE_H)
    for rows in np.split(in_order, np.flatnonzero(is_break) + 1):
        if len(rows) and np.ptp(hours[rows]) <= _SHORT_ROUND_H:
            yield rows


def _clock_and_order(clock: Circumstance, days: np.ndarray) -> tuple[Circumstance, Circumstance]:
    """The time of day, which is the same throughout a short round, and how far through such a round each row came."""
    hours = clock.values.copy()
    share_done = np.full(len(hours), np.nan)
    for rows in _short_rounds(clock.values, days):
        hours[rows] = np.median(clock.values[rows])
        share_done[rows] = pd.Series(clock.values[rows]).rank(pct=True)
    order = replace(clock, name=f"the order of measuring in {clock.column!r}", kind="order", values=share_done)
    return replace(clock, values=hours), order


def _of_cells(cells: pd.Series, kind: Kind, study: Study, has_clock: bool) -> list[Circumstance]:
    """The column as days, amounts or names. Nothing, if it is only a clock, or is about the stress."""
    column = str(cells.name)
    filled = cells[cells != ""]
    levels = name_keys(filled).unique()
    codes = np.where(cells == "", np.nan, pd.factorize(name_keys(cells))[0])
    as_names = Circumstance(name=repr(column), column=column, kind=kind, values=codes, ordered=False)
    try:
        amounts = numbers(cells)
    except InputError:
        amounts = None

    # A number such as 45000 is a date only under a heading that says so.
    holds_dates = (amounts is None or kind == "day") and all(is_date(text) for text in filled[:20])
    if has_clock and not holds_dates:
        return []
    if holds_dates or kind == "day":
        try:
            return [_of_days(read_days(cells, study.samples.design.days.choices))]
        except InputError:
            return [replace(as_names, kind="day")]
    if kind == "stress" or _are_treatments(levels, study):
        return []
    # Trays are often numbered, but tray 2 is not between trays 1 and 3.
    if amounts is None or kind == "place":
        return [as_names]
    # Other numbers that seldom repeat are measurements of the plants.
    if kind == "condition" or len(levels) <= len(cells) / _ROWS_PER_LEVEL:
        return [replace(as_names, values=amounts, ordered=True)]
    return []


def _of_days(days: Days) -> Circumstance:
    """Where 7/8/21 could be either date, the days can still be told apart, though not put in order."""
    if days.column is None:
        name = "the date in the file names"
    elif days.calendar and days.column.casefold() not in ("date", "day"):
        name = f"the date in {days.column!r}"
    else:
        name = repr(days.column)
    return Circumstance(
        name=name,
        column=days.column,
        kind="day",
        values=days.numbers,
        ordered=not days.unordered,
        calendar=days.calendar,
    )


def _are_treatments(levels: np.ndarray, study: Study) -> bool:
    classes = {name.casefold() for name in study.target.classes if not name.isdigit()}
    return all(level in classes or _TREATMENT_NAMES.search(level) for level in levels)


def _file_order(study: Study) -> Circumstance:
    order = np.arange(len(study.y))
    if study.target.column == "folder":
        # Subfolders are read one class after another; it is the camera's numbering that follows the order of work.
        padded = [re.sub(r"\d+", lambda digits: digits[0].zfill(20), file_name(name)) for name in study.samples.ids]
        order = np.unique(padded, return_inverse=True)[1]
    return Circumstance(name="file order", column=None, kind="order", values=order.astype(float), ordered=True)
