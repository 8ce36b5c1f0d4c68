"""The rows of one plant and day, which are taken as replicates."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from turgor.core.wording import listing
from turgor.design.design import Design, PlantDays

_MOST_LISTED = 6


def varying_columns(table: pd.DataFrame, groups: np.ndarray, asked: np.ndarray) -> dict[int, tuple[str, ...]]:
    """For each of the `asked` groups, the columns in which its rows differ, those with the fewest values first.

    Rows that are too far apart to be replicates may be of different days or plants, and one of these would say so.
    """
    rows = np.isin(groups, asked)
    cells = table[rows].select_dtypes("str")
    counts = cells.mask(cells == "").groupby(groups[rows]).nunique()
    found: dict[int, tuple[str, ...]] = {int(group): () for group in asked}
    for group, of_group in zip(counts.index, counts.to_numpy(), strict=True):
        order = np.argsort(of_group, kind="stable")
        found[int(group)] = tuple(counts.columns[order[of_group[order] > 1]])
    return found


def they_differ_in(columns: Sequence[str]) -> str:
    """The end of a reason, or "" for no columns."""
    return f"; they differ in {listing(map(repr, columns), _MOST_LISTED)}" if columns else ""


def shared_columns(design: Design, plant_days: PlantDays, leading: Sequence[str] = ()) -> pd.DataFrame:
    """A row per plant-day: the plant, the day as written, `leading`, and any other column that its rows agree in."""
    names, others = design.names, design.others
    day = {design.days.column or "date": design.days.written()} if design.days.dated else {}
    rows = pd.concat([names, others], axis=1).assign(**day)
    grouped = rows.groupby(plant_days.of_row)
    same = [name for name in others if rows[name].ne("").any() and grouped[name].nunique().max() == 1]
    order = dict.fromkeys([*names.columns[:1], *day, *leading, *names, *same])
    return rows[list(order)].iloc[plant_days.first_rows].reset_index(drop=True)
