"""The columns that say which plant and which day a row is about, and when two cells mean the same."""

import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pandas as pd

from turgor.io.tables.dates import AmbiguousDates, dates, is_date, refuse_yearless, without_time
from turgor.io.tables.numbers import is_number

_SUFFIX = "(id|no|nr|num|number|name|code|tag|label)?"
PLANT = tuple(
    unit + _SUFFIX for unit in ("plant", "tree", "vine", "seedling", "sapling", "bush", "individual", "pot", "plot")
)
DAY = ("date", "datetime|timestamp", r"\w*date", r"(trial)?day(no|number|ofyear|safter\w+)?|da[spt]|doy", "week")
_OTHER_DATE = re.compile(r"^(?!days?[\W_]*after).*(sow|planting|planted|germin|start|harvest|match)", re.IGNORECASE)
BATCH, BLOCK = ("batch" + _SUFFIX,), ("block" + _SUFFIX,)
TREATMENT = ("treatment|trt",)
CHANGING = _CHANGING = (*BATCH, *TREATMENT)
_LASTING = ("trial|experiment", *BLOCK, "species|genotype|cultivar|variety", "site|orchard")
GROUPS = (*_CHANGING, *_LASTING)
"""Plants may be numbered afresh in each of these."""


def column_like(columns: Iterable[str], patterns: Iterable[str]) -> str | None:
    """The column that fits the earliest of `patterns`, whatever its case, spaces and punctuation."""
    spelt = [(re.sub(r"[\W_]", "", name).casefold(), name) for name in columns if len(name) < 60]
    return next((name for pattern in patterns for bare, name in spelt if re.fullmatch(pattern, bare)), None)


def heading_words(heading: str) -> list[str]:
    """`sampling_day`, `Sampling day` and `samplingDay` have the same two."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|ID)", " ", heading).casefold())


def column_called(columns: Iterable[str], name: str) -> str | None:
    """As core.samples.find_column, for a column that may be absent."""
    matches = [column for column in columns if column.casefold() == name.strip().casefold()]
    return name if name in matches else next(iter(matches), None)


def day_columns(table: pd.DataFrame) -> list[str]:
    """Those that say which day it is, by their name or else by holding dates; the plainest first."""
    filled = [name for name in table if table[name].dtype == "str" and table[name].ne("").any()]
    # A sowing date is the same in every row of a plant, and says nothing about the day of a measurement.
    filled = [name for name in filled if not _OTHER_DATE.search(name)]
    named = [name for pattern in DAY for name in filled if column_like([name], [pattern])]
    # Trial days and serial numbers can look like a spreadsheet's dates, so those need the name.
    dated = [name for name in filled if holds_dates(table[name]) and not table[name][:200].map(is_number).any()]
    return list(dict.fromkeys(named + dated))


def name_keys(names: pd.Series) -> pd.Series:
    """`P1` and `p1 ` are one name, as are `7` and `7.0`; `7` and `007` are two."""
    return names.str.normalize("NFKC").str.strip().str.casefold().str.replace(r"(\w)\.0?$", r"\1", regex=True)


def name_key(name: str) -> str:
    return str(name_keys(pd.Series([name], dtype="str"))[0])


def without_padding(keys: pd.Series) -> pd.Series:
    """`p 05` as `p5`."""
    return keys.str.replace(r"(?<=\D) +| +(?=\D)", "", regex=True).str.replace(r"(^|\D)0+(\d)", r"\1\2", regex=True)


def paired_keys(left: pd.Series, right: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Keys for matching two tables' names.

    Spreadsheets turn 007 into 7 and file names pad numbers, so leading zeros and spaces are ignored unless a table
    needs them to tell two of its own names apart.
    """
    exact = name_keys(left), name_keys(right)
    left, right = map(without_padding, exact)
    return (left, right) if (left.nunique(), right.nunique()) == (exact[0].nunique(), exact[1].nunique()) else exact


def plant_keys(table: pd.DataFrame, plant: str) -> list[pd.Series]:
    """What rows must share to be of one plant. A row without a name shares it with no other."""
    nameless = pd.Series(table.index, table.index).where(table[plant] == "", -1)
    return [nameless, *(name_keys(table[name]) for name in (plant, *group_columns(table)))]


def group_columns(columns: Iterable[str]) -> list[str]:
    names = list(columns)
    return [name for pattern in GROUPS if (name := column_like(names, [pattern]))]


def namesakes(table: pd.DataFrame, plants: np.ndarray, days: np.ndarray) -> list[str]:
    """The columns which show that one name stands for several plants, as when each block has its own plant 1.

    One plant can be in another treatment or batch on another day, but never in another block or species.
    """
    found = []
    for name in group_columns(table):
        cells = name_keys(table[name])
        same = [plants, days] if column_like([name], _CHANGING) else [plants]
        if (cells.where(cells != "").groupby(same, dropna=False).nunique() > 1).any():
            found.append(name)
    return found


def holds_dates(days: pd.Series) -> bool:
    texts = [text for text in days.unique()[:200] if text]
    return sum(map(is_date, texts)) * 2 > len(texts)


def day_keys(days: pd.Series, order: str | None = None) -> pd.Series:
    """A date as 2024-07-31 without its time, a trial day as a plain number, and any other word in lower case."""
    if holds_dates(days):
        return dates(days, order).dt.strftime("%Y-%m-%d").fillna("").astype("str")
    return name_keys(days).map(lambda day: f"{float(day.replace(',', '.')):.12g}" if is_number(day) else day)


def days_of(days: pd.Series, order: str | None) -> tuple[pd.Series, pd.Series]:
    """Each row's day as the user wrote it, less any time of day, and a key that is equal for the same day.

    Which rows share a day doesn't depend on whether 7/8 is in July or August, so that is left open.
    """
    refuse_yearless(days)
    written = days.map(without_time) if holds_dates(days) else days
    with suppress(AmbiguousDates):
        return written, day_keys(days, order)
    return written, day_keys(days, "dmy").where(days == "", "?" + day_keys(days, "dmy"))


def is_open_order(keys: pd.Series) -> bool:
    """Whether these keys from `days_of` come from dates whose order is unknown."""
    return bool(keys.str.startswith("?").any())
