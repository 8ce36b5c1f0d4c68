"""Day numbers that start again with each year, month or week, and so don't tell which day is the later."""

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.design.columns import columns_like
from turgor.design.dates import month_number
from turgor.design.days import Days
from turgor.design.design import Design
from turgor.design.names import name_keys

_MONTH_OR_WEEK = ("(month|week)(no|number)?",)


def restarts_with(periods: pd.Series, plants: np.ndarray, days: Days) -> bool:
    """Whether any plant's day numbers fail to rise from one year, month or week to the next."""
    if days.calendar or days.unordered:
        return False
    period_numbers = name_keys(periods, month_number).str.extract(r"(\d+)", expand=False).astype(float)
    rows = pd.DataFrame({"plant": plants, "period": period_numbers, "day": days.numbers}).dropna()
    spans = rows[rows["plant"] >= 0].groupby(["plant", "period"])["day"].agg(["min", "max"])
    last_day_before = spans["max"].groupby("plant").shift()
    return bool((spans["min"] <= last_day_before).any())


def refuse_restarting_days(design: Design, table: pd.DataFrame) -> None:
    """Else 1 June and 1 July would be one day, and 28 June would come after 2 July."""
    for name in columns_like(table, _MONTH_OR_WEEK):
        if restarts_with(table[name], design.plants, design.days):
            raise InputError(
                f"The numbers in {design.days.place} start again with each {name!r}, so they don't tell which day "
                "is the later. Add a column 'date', with dates such as 2024-07-31."
            )
