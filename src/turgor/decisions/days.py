"""The day of each input, and the day on which a plant first showed symptoms."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pandas as pd

from turgor.io.tables.dates import dates, is_date, refuse_yearless
from turgor.io.tables.keys import day_columns
from turgor.io.tables.numbers import BLANKS

_DAY_NUMBER = r"(?i)^(?:d[a-z]*)?[\s_]*(-?\d{1,4})(?:[.,]\d+)?$"
_NO_SYMPTOMS = (*BLANKS, "no", "n", "false", "f", "absent", "healthy", "normal", "ok", "no symptoms")
_EPOCH = date(1970, 1, 1)


@dataclass(frozen=True, eq=False)
class Days:
    numbers: np.ndarray
    """NaN for a blank."""
    calendar: bool
    """Whether the numbers count from 1970, or are the trial's own."""

    def name(self, number: float | None) -> str:
        if number is None or np.isnan(number):
            return ""
        return str(_EPOCH + timedelta(number)) if self.calendar else f"{number:g}"


def day_column(columns: pd.DataFrame) -> str | None:
    return next((name for name in day_columns(columns) if name != symptoms_column(columns)), None)


def symptoms_column(columns: pd.DataFrame) -> str | None:
    return next((name for name in columns if "symptom" in name.casefold()), None)


def read_days(cells: pd.Series, order: str | None = None) -> Days:
    """Dates, or a trial's day numbers such as 3 or D3."""
    refuse_yearless(cells)
    texts = pd.Series(cells.unique(), dtype="str")
    numbers = texts.str.strip().str.extract(_DAY_NUMBER)[0].astype(float)
    if (numbers.notna() | texts.str.strip().str.casefold().isin(BLANKS)).all():
        return Days(cells.map(dict(zip(texts, numbers, strict=True))).to_numpy(float), calendar=False)
    return Days(((dates(cells, order) - pd.Timestamp(_EPOCH)) // pd.Timedelta(days=1)).to_numpy(float), calendar=True)


def first_symptoms(cells: pd.Series, plants: np.ndarray, days: Days, order: str | None = None) -> pd.Series:
    """The day for each plant, or NaN. A cell holds that day, or what was seen on its row's day: yes, 2, wilted."""
    cells = cells.str.strip()
    cells = cells.where(~cells.str.casefold().isin(_NO_SYMPTOMS) & ~cells.str.fullmatch(r"0+([.,]0*)?"), "")
    written = cells[cells != ""]
    if days.calendar:
        names_days = any(map(is_date, written.unique()))
    else:
        # A day number is the same on every row of its plant, while a score changes.
        numbers = written.str.extract(_DAY_NUMBER)[0].astype(float)
        everywhere = (cells.groupby(plants).nunique() == 1).all() and (numbers > 1).any()
        names_days = numbers.notna().all() and everywhere
    seen = read_days(cells, order).numbers if names_days else np.where(cells != "", days.numbers, np.nan)
    return pd.Series(seen).groupby(plants).min()
