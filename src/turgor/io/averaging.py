"""Bringing replicate scans or readings to one row per plant and day."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from turgor.core.design import Design, PlantDays
from turgor.core.progress import note
from turgor.io.days import written_days
from turgor.io.pooling import Disagree, separating_columns


def keep_apart(design: Design, values: np.ndarray, disagree: Disagree, most_noise: float = np.inf) -> Design:
    """The design, with each column that parts a plant's disagreeing `values` made part of the plants' names."""
    while True:
        found = separating_columns(design.others, design.plant_days().of_row, values, disagree, most_noise=most_noise)
        if not (column := next(filter(None, found), "")):
            return design
        note(
            f"Rows of one plant and day disagree, and {column!r} separates them, so they are not averaged across it. "
            "If it names the day, give it as `day=`. If it only counts leaves, call it 'leaf'."
        )
        design = design.split_by([column])


def shared_columns(design: Design, plant_days: PlantDays, leading: Sequence[str] = ()) -> pd.DataFrame:
    """A row per plant-day: the plant, the day as written, `leading`, and any other column that its rows agree in."""
    day = {design.days.column or "date": written_days(design.days)} if design.days.dated else {}
    rows = pd.concat([design.names, design.others], axis=1).assign(**day)
    grouped = rows.groupby(plant_days.of_row)
    same = [name for name in design.others if rows[name].ne("").any() and grouped[name].nunique().max() == 1]
    names = dict.fromkeys([*design.names.columns[:1], *day, *leading, *design.names, *same])
    return rows[list(names)].iloc[plant_days.first_rows].reset_index(drop=True)
