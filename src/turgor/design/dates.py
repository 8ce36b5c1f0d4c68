"""From cells to dates, never guessing whether the day or the month comes first."""

import math
import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

import pandas as pd

from turgor.core.errors import InputError
from turgor.core.numbers import BLANKS

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = re.compile(
    r"(?:^|[T\s_,]+)(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?(?: ?([ap])\.?m\.?)? ?(?:Z|[+-]\d\d:?\d\d)?(?!\S)",
    re.IGNORECASE,
)
_ZONE = re.compile(r"\b(?:UTC|GMT)(?:[+-][\d:]+)?")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.:_年 ]+(\d{1,2})[-/.:_月 ]+(\d{1,2})日?|((?:19|20)\d\d)(\d\d)(\d\d)")
_YEAR_LAST = re.compile(r"(\d{1,2})([-/. ]) ?(\d{1,2})\2 ?(\d{4}|\d\d)")
_DOTTED = re.compile(r"(?<![\d.])\d\d?\. ?\d\d?\. ?\d\d")
_TWO_NUMBERS = re.compile(r"(\d\d?)([-/.,])(\d\d?)\.?")
_DAY_AND_MONTH_NAME = re.compile(
    r"\d\d?(?:st|nd|rd|th)?[-/. ]*([a-z]{3,9})\.?|([a-z]{3,9})[-/. ]*\d\d?(?:st|nd|rd|th)?"
)
_SERIAL = re.compile(r"[3-5]\d{4}(?:\.\d+)?")
_DAY_IN_NAME = r"(?<!\d)(?P<year>(?:19|20)\d\d)(?P<dash>[-_.]?)(?P<month>\d\d)(?P=dash)(?P<day>\d\d)"
_DATE_IN_NAME = re.compile(_DAY_IN_NAME + r"(?:\d{6})?(?!\d)")
_TIME_IN_NAME = re.compile(
    _DAY_IN_NAME + r"(?:[-_T ]{1,2}| at |(?=\d{6}(?!\d)))"
    r"(?P<hour>\d\d)(?P<colon>[-_.:h]?)(?P<minute>\d\d)(?:(?:(?P=colon)|m)(?P<second>\d\d)(?:\d{3})?)?(?!\d)"
)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)


class AmbiguousDates(InputError):
    """Every date could be read in two orders."""


def dates(series: pd.Series, order: str | None = None) -> pd.Series:
    """Dates with their time of day, and NaT for a blank. `order` is "dmy", "mdy" or "ymd".

    Without `order`, the column itself must settle it: one date with a day above 12 is enough.
    """
    texts = [text for text in series.unique() if text.strip().casefold() not in BLANKS]
    check_date_order(order)
    orders = [order] if order else _orders(texts)
    readings = [{text: parse_date(text, each) for text in texts} for each in orders]
    whole = [reading for reading in readings if None not in reading.values()]
    if not whole:
        nearest = min(readings, key=lambda reading: list(reading.values()).count(None))
        text = next(text for text, date in nearest.items() if date is None)
        raise InputError(
            f"Column {series.name!r}: {text!r} is not a date, or is in another order than the others. "
            "Write dates as 2024-07-31."
        )
    if not order and _may_be_year_first(whole[0]):
        raise AmbiguousDates(
            f"Column {series.name!r}: the year could be first or last in dates such as {texts[0]!r}. "
            "Give `date_order='ymd'`, dmy or mdy, or write dates as 2024-07-31."
        )
    ambiguous = [text for text in texts if whole[0][text] != whole[-1][text]]
    if ambiguous:
        text = ambiguous[0]
        raise AmbiguousDates(
            f"Column {series.name!r}: the order of day and month is ambiguous. {text!r} could be "
            f"{whole[0][text]:%d %B} or {whole[-1][text]:%d %B}. Give `date_order='dmy'` or mdy, "
            "or write dates as 2024-07-31."
        )
    return pd.Series([whole[0].get(text) for text in series.tolist()], series.index, "datetime64[s]", series.name)


def check_date_order(order: str | None) -> None:
    if order not in (None, "dmy", "mdy", "ymd"):
        raise InputError(f"The date order {order!r} is unknown. Use dmy, mdy or ymd.")


def lacks_year(text: str) -> bool:
    """Whether it is a day and a month alone, such as 31.07, 7/31 or 31 Jul."""
    text = without_time(text).casefold()
    numbers = _TWO_NUMBERS.fullmatch(text)
    if numbers:
        smaller, larger = sorted([int(numbers[1]), int(numbers[3])])
        return 1 <= smaller <= 12 and larger <= 31
    named = _DAY_AND_MONTH_NAME.fullmatch(text)
    return named is not None and (named[1] or named[2])[:3] in _MONTHS


def with_year(texts: pd.Series, year: int | None, order: str | None) -> pd.Series:
    """Each date that lacks its year, completed. Whether its day or its month comes first is left to `dates`."""
    yearless = [text for text in texts if lacks_year(text)]
    if year is None:
        raise InputError(
            f"Column {texts.name!r}: {yearless[0]!r} looks like a date with no year. "
            "Write it as 2024-07-31, or give the year with `in_year=`."
        )
    _refuse_lost_zeros(yearless, str(texts.name), order)
    completed = {}
    for text in yearless:
        numbers = _TWO_NUMBERS.fullmatch(without_time(text))
        if numbers is None:
            completed[text] = f"{without_time(text)} {year}"
        elif order == "ymd":
            completed[text] = f"{year}-{numbers[1]}-{numbers[3]}"
        else:
            completed[text] = f"{numbers[1]}/{numbers[3]}/{year}"
    return texts.replace(completed)


def _refuse_lost_zeros(texts: Sequence[str], column: str, order: str | None) -> None:
    """A spreadsheet takes 7.10 for a number, and saves it as 7.1."""
    decimals = [re.split("[.,]", text) for text in texts if re.fullmatch(r"\d+[.,]\d+", text)]
    month_first = order in ("mdy", "ymd") or any(int(second) > 12 for _, second in decimals)
    doubtful = ("1", "2", "3") if month_first else ("1",)
    for first, second in decimals:
        if second in doubtful:
            raise InputError(
                f"Column {column!r}: {first}.{second} has no year, and a spreadsheet may have made it of "
                f"{first}.{second}0. Write dates as 2024-07-31."
            )


def _orders(texts: Sequence[str]) -> tuple[str, ...]:
    """Nobody writes the month first with dots, unless they say so."""
    return ("dmy",) if any(map(_DOTTED.search, texts)) else ("dmy", "mdy")


def _may_be_year_first(year_last: dict[str, Any]) -> bool:
    """Read day first, 24-07-31 and 24-08-01 lie decades apart, and the first of them in the future."""
    year_first: list[Any] = [parse_date(text, "ymd") for text in year_last]
    if not year_first or None in year_first:
        return False
    span_year_last = max(year_last.values()) - min(year_last.values())
    span_year_first = max(year_first) - min(year_first)
    next_year = datetime.now() + timedelta(days=366)
    return 2 * span_year_first < span_year_last or max(year_last.values()) > next_year > max(year_first)


def orders_that_fit(texts: Sequence[str]) -> list[str]:
    """Those in which all the texts are dates. Two that give the same dates count as one."""
    readings = {tuple(parse_date(text, order) for text in texts): order for order in _orders(texts)}
    return [order for reading, order in readings.items() if None not in reading]


def iso_times(texts: Sequence[str], order: str | None = None) -> list[str]:
    """An instrument's times as 2024-07-31T09:30:00, or as written if they fit neither `order` nor exactly one other."""
    if order is None or any(parse_date(text, order) is None for text in texts):
        fitting = orders_that_fit(texts)
        if len(fitting) != 1:
            return [text.strip() for text in texts]
        order = fitting[0]
    times = [parse_date(text, order) for text in texts]
    return [time.isoformat() for time in times if time]


def iso_time(text: str) -> str:
    return iso_times([text])[0]


def without_time(text: str) -> str:
    return _ZONE.sub("", _CLOCK.sub(" ", " ".join(text.split()))).strip()


def is_date(text: str) -> bool:
    return bool(parse_date(text, "dmy") or parse_date(text, "mdy"))


def month_number(text: str) -> str:
    """Such as `6` for `June` or `jun`. Any other text stays as it is."""
    start = text.strip().casefold()[:3]
    return str(_MONTHS.index(start) + 1) if start in _MONTHS else text


def time_of_day(text: str) -> timedelta | None:
    """The clock time in `text`, if there is one."""
    clock = _CLOCK.search(" ".join(text.split()))
    if clock is None:
        return None
    hour = int(clock[1])
    if clock[4]:
        hour = hour % 12 + (12 if clock[4].lower() == "p" else 0)
    return timedelta(hours=hour, minutes=int(clock[2]), seconds=int(clock[3] or 0))


def day_fraction(text: str) -> float:
    """The time of day in a cell, from 0 to 1, or NaN if it has none."""
    clock = time_of_day(text)
    if clock is not None:
        return clock / timedelta(days=1) % 1
    if _SERIAL.fullmatch(text.strip()) and "." in text:
        return float(text) % 1
    return math.nan


def date_in_name(file_name: str) -> str:
    """As 2021-05-18, or "" for none."""
    match = _DATE_IN_NAME.search(file_name)
    text = f"{match['year']}-{match['month']}-{match['day']}" if match else ""
    return text if is_date(text) else ""


def time_in_name(file_name: str) -> str:
    """As 2021-05-18T05:04:00, for a name such as 20210518_0504.jpg. "" unless it has both a date and a time."""
    match = _TIME_IN_NAME.search(file_name)
    if match is None:
        return ""
    year, month, day, hour, minute = map(int, match.group("year", "month", "day", "hour", "minute"))
    try:
        return datetime(year, month, day, hour, minute, int(match["second"] or 0)).isoformat()
    except ValueError:
        return ""


def parse_date(text: str, order: str) -> datetime | None:
    """One date. A time zone is dropped: a trial's day is the local one."""
    if len(text) > 60:
        return None
    day = without_time(text)
    clock = time_of_day(text) or timedelta()
    if _SERIAL.fullmatch(day):
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(day) * 86400)) + clock
    parts = _year_month_day(day, order)
    if parts is None:
        return None
    year, month, day_of_month = parts
    if year < 100:
        year += 2000 if year < 69 else 1900
    try:
        return datetime(year, month, day_of_month) + clock
    except (ValueError, OverflowError):
        return None


def _year_month_day(text: str, order: str) -> tuple[int, ...] | None:
    if match := _YEAR_FIRST.fullmatch(text):
        return tuple(int(part) for part in match.groups() if part)
    if match := _YEAR_LAST.fullmatch(text):
        if order == "ymd" and len(match[4]) > 2:
            return None
        parts = dict(zip(order, map(int, match.group(1, 3, 4)), strict=True))
        return parts["y"], parts["m"], parts["d"]
    months = [word[:3] for word in re.findall("[a-z]+", text.lower()) if word[:3] in _MONTHS]
    figures = re.findall("[0-9]+", text)
    if len(months) != 1 or len(figures) != 2:
        return None
    day, year = reversed(figures) if len(figures[0]) == 4 else figures
    return (int(year), _MONTHS.index(months[0]) + 1, int(day)) if len(year) in (2, 4) else None
