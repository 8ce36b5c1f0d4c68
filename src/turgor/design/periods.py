"""When in the day a water potential was read. A plant recovers overnight, so readings of two periods never mix."""

import re
from collections.abc import Callable

import pandas as pd

from turgor.core.errors import InputError
from turgor.core.numbers import is_number
from turgor.core.progress import note
from turgor.core.samples import find_column
from turgor.design.columns import HEADINGS, PERIOD, columns_like
from turgor.design.dates import time_of_day
from turgor.design.days import day_columns

PREDAWN, MIDDAY = "predawn", "midday"
BEFORE_DAWN = ("night", PREDAWN)
_STARTS_AT_HOUR = ((0, "night"), (3, PREDAWN), (7, "morning"), (10, MIDDAY), (17, "evening"))
PERIODS = tuple(name for _, name in _STARTS_AT_HOUR)
_WORDS = {
    PREDAWN: re.compile(r"pre.?dawn|^dawn$|^pd(?![a-km-z])|[\W_]pd(?![a-z])", re.IGNORECASE),
    MIDDAY: re.compile(r"mid.?day|^(solar.|after)?noon$|^pm$|^md(?![a-km-z])|[\W_]md(?![a-z])", re.IGNORECASE),
    "morning": re.compile(r"^(morning|am)$", re.IGNORECASE),
}
_AM_OR_PM = re.compile(r"\d ?[ap]\.?m\b", re.IGNORECASE)
_PADDED_HOUR = re.compile(r"(?<![\d:])0\d(:|\d\d$)")


def period_named(text: str) -> str:
    for period, words in _WORDS.items():
        if words.search(text):
            return period
    return ""


def period_of_each(sheet: pd.DataFrame, time: str | None, heading: str) -> pd.Series:
    """Night, predawn, morning, midday or evening; "" for a row that doesn't say.

    `time` is the column that the user named for it, and `heading` is that of the readings.
    """
    time = find_column(sheet, time) if time else _time_column(sheet)
    if time is None:
        return pd.Series(period_named(heading), sheet.index, "str")
    note(f"The time of day is taken from {time!r}. To use another column, give `time=`.")
    return _periods(sheet[time], heading)


def before_dawn(sheet: pd.DataFrame, heading: str) -> pd.Series:
    """Whether each row says that it was read before dawn. `heading` is that of the readings."""
    time = _time_column(sheet)
    if time is None:
        return pd.Series(False, sheet.index)
    return _periods(sheet[time], heading).isin(BEFORE_DAWN)


def _time_column(sheet: pd.DataFrame) -> str | None:
    """The column that says predawn or midday, or else the one with the clock time."""
    entries = {name: [cell for cell in sheet[name].unique()[:200] if cell and len(cell) < 60] for name in sheet}
    for name in columns_like(sheet, PERIOD):
        if _names_periods(entries[name]):
            return name
    for name in columns_like(sheet, HEADINGS["time"]):
        if _mostly(entries[name], _period):
            return name
    for name in day_columns(sheet):
        if _mostly(entries[name], lambda cell: time_of_day(cell) is not None):
            return name
    for name in sheet:
        holds_times = _names_periods(entries[name]) or _mostly(entries[name], time_of_day)
        # Predawn readings, taken for midday ones, would label a dry plant as wet.
        if holds_times and any(_period(cell) not in ("", MIDDAY) for cell in entries[name]):
            raise InputError(
                f"The column {name!r} seems to hold times of day, not all of them midday, but its heading doesn't say "
                f"so. Give `time={name!r}`, or leave the column out if it is something else."
            )
    return None


def _names_periods(cells: list[str]) -> bool:
    """MD may be a person or a treatment, so such codes count only in a column of several periods and nothing else."""
    found = {period_named(cell) for cell in cells}
    in_full = _mostly(cells, lambda cell: len(cell) > 2 and period_named(cell))
    return in_full or (len(found) > 1 and "" not in found)


def _mostly(cells: list[str], test: Callable[[str], object]) -> bool:
    return 2 * sum(bool(test(cell)) for cell in cells) > len(cells)


def _periods(times: pd.Series, heading: str) -> pd.Series:
    found = {text: _period(text) for text in times.unique()}
    hours = {text: _hour(text) for text in found}
    without_am_or_pm = {text: hour for text, hour in hours.items() if hour is not None and not _AM_OR_PM.search(text)}
    is_24_hour_clock = any(hour >= 13 for hour in without_am_or_pm.values())
    around_noon = any(10 <= hour < 13 for hour in hours.values() if hour is not None)
    for text, hour in without_am_or_pm.items():
        # Hardly anyone reads a chamber at 1:30 in the night, and many write that for 13:30.
        doubtful_until = 3 if _PADDED_HOUR.search(text) else 4
        if is_24_hour_clock or not 1 <= hour < doubtful_until:
            continue
        if period_named(heading):
            found[text] = period_named(heading)
        elif around_noon and hour < 3:
            found[text] = MIDDAY
        else:
            raise InputError(
                f"Column {times.name!r}: {text!r} could be before dawn or in the afternoon. Write times from 00:00 to "
                "23:59 or with am and pm, or add a column 'period' that says predawn or midday."
            )
    return times.map(found).astype("str")


def _period(text: str) -> str:
    hour = _hour(text)
    if hour is None:
        return period_named(text)
    return [period for start, period in _STARTS_AT_HOUR if hour >= start][-1]


def _hour(text: str) -> float | None:
    clock = time_of_day(text)
    if clock is not None:
        return clock.total_seconds() / 3600
    if not is_number(text):
        return None
    number = float(text.replace(",", "."))
    if 0 < number < 1:  # a spreadsheet's fraction of a day
        return number * 24
    if 1 <= number < 24:
        return number
    if 24 <= number < 2400:  # such as 1330
        return number // 100
    return None
