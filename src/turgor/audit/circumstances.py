"""When, where and by whom each row was measured, as far as the user's columns say."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.study import Study
from turgor.core.wording import file_name
from turgor.io.tables import dates, numbers
from turgor.io.tables.dates import is_date, time_of_day
from turgor.io.tables.numbers import BLANKS

Role = Literal["day", "condition", "place", "order", "unknown"]

MAX_COLUMNS = 60
# Words in a heading, by role; the first that matches decides. Stress is the treatment, or another measure of it.
_WORDS = {
    "stress": "treatment trt treat irrigation irrigated water watering watered regime stress drought wilt label class "
    "reason potential mpa psi lwp swp rwc swc vwc soil moisture h2o gs gsw conductance transpiration",
    "condition": "age stage bbch time hour vpd vpdair vpdleaf rh rhcham humidity dryness tair air temperature temp "
    "light par",
    "day": "date datetime timestamp day doy dap das dat dai week",
    "place": "tray bench table shelf rack block plate plot bed row position chamber cabinet room greenhouse glasshouse "
    "house site location field area orchard batch run session trial experiment year season operator observer user "
    "person technician photographer instrument device sensor spectrometer camera phone serial",
}
_TREATMENTS = re.compile(r"control|ctrl|drought|dry|wet|water|irrigat|stress|deficit|^w[wsd]$")
_EPOCH = date(1970, 1, 1)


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
        return str(_EPOCH + timedelta(day)) if self.calendar else f"{self.column} {day:g}"


def circumstances(study: Study) -> list[Circumstance]:
    columns = study.samples.columns.drop(columns=study.target.column)
    roles = {column: _role(column) for column in columns}
    found = [_order(study)]
    for column in sorted(columns, key=lambda column: roles[column] == "unknown")[:MAX_COLUMNS]:
        cells = columns[column].str.strip()
        found += _read(cells.mask(cells.str.casefold().isin(BLANKS), ""), roles[column], study)
    return [each for each in found if len(np.unique(each.values[np.isfinite(each.values)])) > 1]


def _role(column: str) -> str:
    words = set(re.findall(r"h2[o0]|[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|ID)", " ", column).casefold()))
    words |= {word.removesuffix("s") for word in words}
    return next((role for role, known in _WORDS.items() if words & set(known.split())), "unknown")


def _read(cells: pd.Series, role: str, study: Study) -> Iterator[Circumstance]:
    column, given = str(cells.name), cells[cells != ""]
    if len(given) < len(cells) / 2:
        return
    levels = given.str.casefold().unique()
    codes = np.where(cells == "", np.nan, pd.factorize(cells.str.casefold())[0])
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
    if dated:
        yield _days(cells)
    elif role == "stress" or column in ("A", "E") or _names_treatments(levels, study):
        return
    elif role in ("day", "condition"):
        kind: Role = "day" if role == "day" else "condition"
        yield Circumstance(repr(column), column, kind, codes if values is None else values, values is not None)
    elif role == "place" or values is None:
        # Trays are often numbered, but tray 2 is not between trays 1 and 3.
        yield Circumstance(repr(column), column, "place" if role == "place" else "unknown", codes, False)
    elif len(levels) <= len(cells) / 5:
        yield Circumstance(repr(column), column, "unknown", values, True)


def _days(cells: pd.Series) -> Circumstance:
    column = str(cells.name)
    name = repr(column) if column.casefold() in ("date", "day") else f"the date in {column!r}"
    try:
        days = (dates(cells) - pd.Timestamp(_EPOCH)).dt.days
    except InputError:
        # Where 7/8/21 could be either, the days can still be told apart, though not put in order.
        codes = pd.factorize(cells.str.replace(r"[T\s]+\d{1,2}:\d\d.*", "", regex=True))[0]
        return Circumstance(name, column, "day", np.where(cells == "", np.nan, codes), False)
    return Circumstance(name, column, "day", days.to_numpy(float), True, calendar=True)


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
