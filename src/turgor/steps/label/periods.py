"""When in the day a water potential was read. A plant recovers overnight, so readings of two periods never mix."""

import re
from collections.abc import Callable

import pandas as pd

from turgor.core.errors import InputError
from turgor.core.numbers import is_number
from turgor.design.columns import column_like
from turgor.design.dates import time_of_day

PREDAWN, MIDDAY = "predawn", "midday"
_STARTS_AT_HOUR = ((0, "night"), (3, PREDAWN), (7, "morning"), (10, MIDDAY), (17, "evening"))
PERIODS = tuple(name for _, name in _STARTS_AT_HOUR)
_WORDS = {
    PREDAWN: re.compile(r"pre.?dawn|^dawn$|^pd(?![a-km-z])|[\W_]pd(?![a-z])", re.IGNORECASE),
    MIDDAY: re.compile(r"mid.?day|^(solar.|after)?noon$|^pm$|^md(?![a-km-z])|[\W_]md(?![a-z])", re.IGNORECASE),
    "morning": re.compile(r"^(morning|am)$", re.IGNORECASE),
}
_AM_OR_PM = re.compile(r"\d ?[ap]\.?m\b", re.IGNORECASE)
_PADDED_HOUR = re.compile(r"(?<![\d:])0\d(:|\d\d$)")
_TIME_NAMES = ("time(ofday)?", "hour|hhmm(ss)?|clock", r"\w*time")


def period_named(text: str) -> str:
    return next((period for period, words in _WORDS.items() if words.search(text)), "")


def time_column(sheet: pd.DataFrame) -> str | None:
    """The column that says predawn or midday, or else the one with the clock time."""
    entries = {name: [cell for cell in sheet[name].unique()[:200] if cell and len(cell) < 60] for name in sheet}
    named = column_like(sheet, _TIME_NAMES)
    candidates = [name for name in sheet if _names_periods(entries[name])]
    candidates += [named] if named and _mostly(entries[named], _period) else []
    candidates += [name for name in sheet if _mostly(entries[name], time_of_day)]
    return next(iter(candidates), None)


def _names_periods(cells: list[str]) -> bool:
    """MD may be a person or a treatment, so such codes count only in a column of several periods and nothing else."""
    found = set(map(period_named, cells))
    return _mostly(cells, lambda cell: len(cell) > 2 and period_named(cell)) or (len(found) > 1 and all(found))


def _mostly(cells: list[str], test: Callable[[str], object]) -> bool:
    return sum(bool(test(cell)) for cell in cells) * 2 > len(cells)


def periods(times: pd.Series, heading: str) -> pd.Series:
    """Night, predawn, morning, midday or evening; "" for a row that doesn't say. `heading` is that of the readings."""
    texts = times.unique()
    hours = {text: hour for text in texts if (hour := _hour(text)) is not None}
    found = {text: _period(text) for text in texts}
    # Hardly anyone reads a chamber at 1:30 in the night, and many write that for 13:30.
    doubtful = [
        text
        for text, hour in hours.items()
        if 1 <= hour < (3 if _PADDED_HOUR.search(text) else 4) and not _AM_OR_PM.search(text)
    ]
    if any(hour >= 13 and not _AM_OR_PM.search(text) for text, hour in hours.items()):
        doubtful = []
    named = period_named(heading)
    past_noon = any(10 <= hour < 13 for hour in hours.values())
    for text in doubtful:
        if not (period := named or (MIDDAY if past_noon and hours[text] < 3 else "")):
            raise InputError(
                f"Column {times.name!r}: {text!r} could be before dawn or in the afternoon. Write times from 00:00 to "
                "23:59 or with am and pm, or add a column that says predawn or midday."
            )
        found[text] = period
    return times.map(found).astype("str")


def _period(text: str) -> str:
    if (hour := _hour(text)) is None:
        return period_named(text)
    return next(period for start, period in reversed(_STARTS_AT_HOUR) if hour >= start)


def _hour(text: str) -> float | None:
    if (clock := time_of_day(text)) is not None:
        return clock.total_seconds() / 3600
    if not is_number(text) or not 0 < (number := float(text.replace(",", "."))) < 2400:
        return None
    # A spreadsheet's fraction of a day, an hour, or 1330.
    return number * 24 if number < 1 else number if number < 24 else number // 100
