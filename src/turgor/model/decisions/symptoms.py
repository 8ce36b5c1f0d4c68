"""The day on which a plant first showed symptoms, and how many days of warning its decisions gave."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from turgor.core.numbers import BLANKS
from turgor.design.dates import is_date
from turgor.design.days import Days, day_numbers, read_days
from turgor.design.design import Design
from turgor.model.decisions.course import turning_point
from turgor.model.decisions.decision import Action

_NO_SYMPTOMS = (*BLANKS, "no", "n", "false", "f", "absent", "healthy", "normal", "ok", "no symptoms")


def symptoms_column(columns: pd.DataFrame) -> str | None:
    return next((name for name in columns if "symptom" in name.casefold()), None)


def first_symptoms(cells: pd.Series, design: Design, order: str | None = None) -> pd.Series:
    """The day for each plant, or NaN. A cell holds that day, or what was seen on its row's day: yes, 2, wilted."""
    cells = cells.str.strip()
    cells = cells.where(~cells.str.casefold().isin(_NO_SYMPTOMS) & ~cells.str.fullmatch(r"0+([.,]0*)?"), "")
    written = cells[cells != ""].unique().tolist()
    if design.days.calendar:
        names_days = any(map(is_date, written))
    else:
        # A day number is the same on every row of its plant, while a score changes.
        numbers, constant = day_numbers(written), (cells.groupby(design.plants).nunique() == 1).all()
        names_days = constant and numbers is not None and bool((numbers > 1).any())
    seen = np.where(cells != "", design.days.numbers, np.nan)
    if names_days:
        days = read_days(cells, design.days.choices)
        days.require_order()
        seen = days.numbers
    return pd.Series(seen).groupby(design.plants).min()


def warning_cells(course: Sequence[tuple[float, Action]], symptoms: float, days: Days) -> dict[str, Any]:
    """For a plant with these dated decisions. `turned` becomes the spell that led up to the symptoms."""
    cells: dict[str, Any] = {"symptoms": days.name(symptoms), "warning_days": None}
    if not np.isnan(symptoms):
        numbers = [day for day, _ in course]
        spell = turning_point([action for _, action in course], until=bisect_right(numbers, symptoms) - 1)
        if spell is not None:
            cells |= {"turned": days.name(numbers[spell]), "warning_days": symptoms - numbers[spell]}
    return cells
