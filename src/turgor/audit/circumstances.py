"""When, where and by whom each row was measured, as far as the user's columns say."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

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

Role = Literal["day", "condition", "place", "order", "unknown"]

MAX_COLUMNS = 60
_TREATMENTS = re.compile(r"control|ctrl|drought|dry|wet|water|irrigat|stress|deficit|^w[wsd]$")


@dataclass(frozen=True, eq=False)
class Circumstance:
    name: str
    """As it reads in a sentence."""
    column: str | None
    role: Role
    values: np.ndarray
    """Numbers or, if not ordered, codes. NaN for a blank."""
    ordered: bool
    calendar: bool = False
    """The values are days since 1970."""

    def spell(self, day: float) -> str:
        return str(EPOCH + timedelta(day)) if self.calendar else f"{self.column} {day:g}"


def circumstances(study: Study) -> list[Circumstance]:
    columns = study.samples.columns.drop(columns=study.target.column)
    roles = {column: circumstance_of(column) for column in columns}
    roles |= {column: "day" for column in day_columns(columns) if roles[column] == "unknown"}
    found: list[Circumstance] = []
    for column in sorted(columns, key=lambda column: roles[column] == "unknown")[:MAX_COLUMNS]:
        cells = columns[column].str.strip()
        found += _read(cells.mask(cells.str.casefold().isin(BLANKS), ""), roles[column], study)
    # The design knows the user's `day=` and `date_order=`. Days of drought are a measure of the stress itself.
    days = study.samples.design.days
    about_stress = [study.target.column, *(column for column in roles if roles[column] == "stress")]
    if days and np.isfinite(days.numbers).mean() >= 0.5 and days.column not in about_stress:
        own = _days(days)
        found = [own, *(each for each in found if each.column != own.column or each.name.startswith("the time of"))]
    found = [_order(study), *found]
    return [each for each in found if len(np.unique(each.values[np.isfinite(each.values)])) > 1]


def _read(cells: pd.Series, role: str, study: Study) -> Iterator[Circumstance]:
    column, given = str(cells.name), cells[cells != ""]
    if len(given) < len(cells) / 2:
        return
    levels = name_keys(given).unique()
    codes = np.where(cells == "", np.nan, pd.factorize(name_keys(cells))[0])
    values = None
    with suppress(InputError):
        values = numbers(cells)
    # A number such as 45000 is a date only under a heading that says so.
    dated = (values is None or role == "day") and all(map(is_date, given[:20]))
    if time_of_day(given.iloc[0]) is not None:
        clock = {text: time_of_day(text) for text in given.unique()}
        hours = cells.map({text: time / timedelta(hours=1) for text, time in clock.items() if time is not None})
        yield Circumstance(f"the time of day in {column!r}", column, "condition", hours.to_numpy(float), True)
        if not dated:
            return
    if dated or role == "day":
        try:
            yield _days(read_days(cells))
        except InputError:
            yield Circumstance(repr(column), column, "day", codes, False)
    elif role == "stress" or column in ("A", "E") or _names_treatments(levels, study):
        return
    elif role == "condition":
        yield Circumstance(repr(column), column, "condition", codes if values is None else values, values is not None)
    elif role == "place" or values is None:
        # Trays are often numbered, but tray 2 is not between trays 1 and 3.
        yield Circumstance(repr(column), column, "place" if role == "place" else "unknown", codes, False)
    elif len(levels) <= len(cells) / 5:
        yield Circumstance(repr(column), column, "unknown", values, True)


def _days(days: Days) -> Circumstance:
    """Where 7/8/21 could be either, the days can still be told apart, though not put in order."""
    column = days.column
    plain = column and (not days.calendar or column.casefold() in ("date", "day"))
    name = repr(column) if plain else f"the date in {repr(column) if column else 'the file names'}"
    return Circumstance(name, column, "day", days.numbers, not days.unordered, days.calendar)


def _names_treatments(levels: np.ndarray, study: Study) -> bool:
    classes = {name.casefold() for name in study.target.classes if not name.isdigit()}
    return all(level in classes or _TREATMENTS.search(level) for level in levels)


def _order(study: Study) -> Circumstance:
    order = np.arange(len(study.y))
    if study.target.column == "folder":
        # Subfolders are read one class after another; it is the camera's numbering that follows the order of work.
        names = [re.sub(r"\d+", lambda digits: digits[0].zfill(20), file_name(name)) for name in study.samples.ids]
        order = np.unique(names, return_inverse=True)[1]
    return Circumstance("file order", None, "order", order.astype(float), True)
