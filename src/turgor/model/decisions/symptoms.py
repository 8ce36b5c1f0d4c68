"""The day on which a plant first showed symptoms, and how many days of warning its decisions gave."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from turgor.core.numbers import BLANKS
from turgor.core.samples import find_column
from turgor.design.dates import is_date
from turgor.design.days import Days, day_numbers, read_days
from turgor.design.design import Design
from turgor.model.decisions.course import PlantDay, dry_spells

_NO_SYMPTOMS = (*BLANKS, "no", "n", "false", "f", "absent", "healthy", "normal", "ok", "no symptoms")


def symptoms_column(columns: pd.DataFrame, named: str | None = None) -> str | None:
    """The column that the user `named`, or else the first with `symptom` in its heading."""
    if named:
        return find_column(columns, named)
    for name in columns:
        if "symptom" in name.casefold():
            return name
    return None


def first_symptoms(cells: pd.Series, design: Design) -> pd.Series:
    """The day for each plant, or NaN. A cell holds that day, or what was seen on its row's day: yes, 2, wilted."""
    cells = cells.str.strip()
    says_none = cells.str.casefold().isin(_NO_SYMPTOMS) | cells.str.fullmatch(r"0+([.,]0*)?")
    cells = cells.mask(says_none, "")
    if _hold_days(cells, design):
        days = read_days(cells, design.days.choices)
        days.require_order()
        seen_on = days.numbers
    else:
        seen_on = np.where(cells != "", design.days.numbers, np.nan)
    return pd.Series(seen_on).groupby(design.plants).min()


def _hold_days(cells: pd.Series, design: Design) -> bool:
    written = cells[cells != ""].unique().tolist()
    if design.days.calendar:
        return any(is_date(text) for text in written)
    numbers = day_numbers(written)
    if numbers is None or not (numbers > 1).any():
        return False
    # A day number is the same on every row of its plant, while a score changes.
    return bool((cells.groupby(design.plants).nunique() == 1).all())


def warning_cells(course: Sequence[PlantDay], course_days: np.ndarray, symptoms: float, days: Days) -> dict[str, Any]:
    """A plant's `symptoms` and `warning_days`. `turned` becomes the spell that led up to the symptoms or followed them.

    `course_days` and `symptoms` are as in `Days.numbers`.
    """
    cells: dict[str, Any] = {"symptoms": days.name(symptoms), "warning_days": None}
    if np.isnan(symptoms):
        return cells
    for spell in dry_spells(course):
        was_over_by_then = spell.end < len(course) and course_days[spell.end] <= symptoms
        if not was_over_by_then:
            cells["turned"] = course[spell.start].day
            cells["warning_days"] = symptoms - course_days[spell.start]
            break
    return cells
