"""Day numbers that start again with each year, month or week, and so don't tell which day is the later."""

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.design.columns import DAY_OF_YEAR, column_like, columns_like
from turgor.design.dates import month_number
from turgor.design.days import Days, may_run_over_new_year
from turgor.design.design import Design
from turgor.design.names import name_keys

# The heading of each period, its most days, and the numbers that the last one of a year may have.
_PERIODS = (("month(no|number)?", 31, (12,)), ("week(no|number)?", 7, (52, 53)))


def restarts_each_year(years: pd.Series, plants: np.ndarray, days: Days) -> bool:
    """Whether any plant's day numbers fail to rise from one year to the next."""
    spans = _spans(years.str.extract(r"(\d+)", expand=False), plants, days)
    last_day_before = spans.groupby("plant")["max"].shift()
    return bool((spans["min"] <= last_day_before).any())


def refuse_restarting_days(design: Design, table: pd.DataFrame) -> None:
    """Else 1 June and 1 July would be one day, and 28 June would come after 2 July."""
    _refuse_days_over_new_year(design)
    for heading, most_days, last_of_year in _PERIODS:
        is_running_count = (design.days.numbers > most_days).any()
        if is_running_count:
            continue
        for name in columns_like(table, [heading]):
            # In 2024-06, the short number is the month.
            periods = name_keys(table[name], month_number).str.extract(r"(?<!\d)(\d\d?)(?!\d)", expand=False)
            spans = _spans(periods, design.plants, design.days).sort_values("min")
            before = spans.groupby("plant").shift().dropna()
            after = spans.loc[before.index]
            is_new_year = before["period"].isin(last_of_year) & (after["period"] == 1)
            is_next_period = (after["period"] == before["period"] + 1) | is_new_year
            if not (is_next_period & (after["min"] > before["max"])).all():
                raise InputError(
                    f"The numbers in {design.days.place} start again with each {name!r}, so they don't tell which "
                    "day is the later. Add a column 'date', with dates such as 2024-07-31."
                )


def _refuse_days_over_new_year(design: Design) -> None:
    """Day 5 of the year comes after day 360 in a southern summer, unless a column says that both are of one year."""
    days = design.days
    if days.calendar or not column_like([days.column or ""], DAY_OF_YEAR):
        return
    years = [year for column in design.columns("year") for year in design.keys(column).unique() if year]
    is_one_year = len(years) == 1 and years[0].isdecimal()  # 2024/25 is a season
    if may_run_over_new_year(days.numbers) and not is_one_year:
        raise InputError(
            f"The numbers in {days.place} may run over New Year, so they don't tell which day is the later. "
            "Add a column 'date', with dates such as 2024-12-31."
        )


def _spans(periods: pd.Series, plants: np.ndarray, days: Days) -> pd.DataFrame:
    """Each plant's least and greatest day number in each period, in the order of the periods."""
    rows = pd.DataFrame({"plant": plants, "period": periods.astype(float), "day": days.numbers}).dropna()
    has_day_numbers = not days.calendar and not days.unordered
    rows = rows[(rows["plant"] >= 0) & has_day_numbers]
    return rows.groupby(["plant", "period"])["day"].agg(["min", "max"]).reset_index()
