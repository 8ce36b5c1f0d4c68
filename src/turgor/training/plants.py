"""Which rows a split keeps together. Headings and options say so, and measured values never do."""

import numpy as np
import pandas as pd

from turgor.core.progress import note
from turgor.core.samples import digest_all, find_column
from turgor.design.columns import PLANT, column_like
from turgor.design.design import Design
from turgor.design.names import group_key, name_keys, numbered, split_groups
from turgor.design.study import plant_columns
from turgor.stats.splits import merge_groups


def group_columns(design: Design, *, target: str | None, group: str | None, independent_rows: bool) -> tuple[str, ...]:
    """The columns that name what is held out: the user's `group`, or else the design's plants, or else its blocks."""
    doubtful = [name for name in design.numbered_within if _may_part_one_plant(design, name)]
    plants = tuple(name for name in plant_columns(design) if name not in doubtful)
    if group is not None:
        group = find_column(design.table, group)
        is_plant_column = plants[:1] == (group,) and column_like([group], PLANT) is not None
        # Any other group is held out whole, whichever blocks or treatments it runs through.
        columns = plants if is_plant_column else (group,)
    elif plants and plants[0] != target:
        columns = plants
    else:
        block = design.column("block")
        if independent_rows or block is None or block == target:
            return ()
        note(f"No column names the plants, so each {block!r} is held out whole. For another column, give `group=`.")
        return (block,)
    if independent_rows:
        note(f"`independent_rows=True` is ignored: rows with the same {columns[0]!r} are held out together.")
    return columns


def _may_part_one_plant(design: Design, column: str) -> bool:
    """Whether rows of one name that differ in this column may well be of one plant, so that a split would leak."""
    role = design.role_of(column)
    if role != "row":
        return role in ("year", "batch")
    # A running number, which may start again each day or batch. A row in the field holds several plants.
    keys = [design.days.numbers, *(design.keys(name) for name in (column, *design.columns("batch")))]
    return pd.MultiIndex.from_arrays(keys).is_unique


def group_codes(design: Design, columns: tuple[str, ...]) -> np.ndarray:
    """An integer for each group that `columns` name, and -1 for a row that names none.

    `007` and `7` share one: a spreadsheet may have made both of one name, and a split would then leak.
    """
    keys = [design.keys(column) for column in columns]
    codes = [split_groups(each) for each in keys]
    respelt = keys[0] != keys[0].groupby(codes[0]).transform("min")
    if respelt.any():
        example = design.table[columns[0]][respelt].iloc[0]
        note(f"Names that differ only in leading zeros, such as {example!r}, are kept together in splits.")
    if len(columns) == 1:
        return codes[0]
    # The design also knows whose a row is where its block is blank.
    named = design.plants >= 0
    by_spelling = numbered([pd.Series(each) for each in codes], named)
    return np.where(named, merge_groups(by_spelling, design.plants), -1)


def name_digests(names: pd.Series) -> np.ndarray:
    """A hash of each name, by which a model can recognise a training plant without storing what it is called."""
    return digest_all(key.encode(errors="replace") for key in name_keys(names, group_key))
