"""Which rows are of one plant."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from turgor.design.columns import PLANT, REGION, Role, columns_like, key_for
from turgor.design.names import name_keys, numbered

LASTING: tuple[Role, ...] = ("site", "block", "plot", "row", "column", "species", "genotype")
"""A plant keeps these for life. Rows of one name that differ in one are different plants."""
CHANGING: tuple[Role, ...] = ("batch", "tray", "year", "treatment")
"""A plant may be in another of these on another day, but not on the same day."""


def find_plant_column(table: pd.DataFrame) -> str | None:
    """The column whose heading says that it names the plant, or else the pot or the plot."""
    for name in columns_like(table, PLANT):
        if table[name].ne("").any():
            return name
    return None


def are_regions(table: pd.DataFrame, ids: Sequence[str]) -> bool:
    """Whether the inputs were cut from photos or cubes. A user's own `region` may be part of a country."""
    return REGION in table and len(ids) > 0 and ids[0].endswith(f":{table[REGION].iloc[0]}")


def joined_name(bench: str, plant: str) -> str:
    """Such as `bench2 A1`, for a plant in a region of a photo. Either may be blank."""
    return " ".join(dict.fromkeys(name for name in (bench, plant) if name))


def numbered_afresh(
    plants: np.ndarray,
    days: np.ndarray,
    table: pd.DataFrame,
    roles: Mapping[Role, Sequence[str]],
    apart: Sequence[str] = (),
) -> tuple[np.ndarray, tuple[str, ...]]:
    """Tell apart the plants that share a name, as when each block has its own plant 1.

    Args:
        plants: An integer for each name, and -1 for a blank.
        days: Each row's day, or NaN.
        table: The columns that could tell them apart.
        roles: The columns of each role.
        apart: Further columns whose levels are analysed apart, so that no plant may be in two.

    Returns:
        An integer for each plant, and the columns that it took to tell them apart.
    """
    named = plants >= 0
    role_of_column = {name: role for role in (*LASTING, *CHANGING) for name in roles.get(role, ())}
    used: list[str] = []
    for name in dict.fromkeys([*role_of_column, *apart]):
        if name not in table:
            continue
        role = role_of_column.get(name)
        keys = name_keys(table[name], key_for(role))
        keys = keys.where(named & (keys != ""))
        together = [plants, days] if role in CHANGING and name not in apart else [plants]
        if (keys.groupby(together, dropna=False).nunique() > 1).any():
            # A blank cell is no reason to part a name that has only one level.
            by_name = keys.groupby(plants)
            keys = keys.fillna(by_name.transform("first").where(by_name.transform("nunique") == 1))
            plants = numbered([pd.Series(plants), keys.fillna("")], named)
            used.append(name)
    return plants, tuple(used)
