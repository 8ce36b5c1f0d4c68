"""Adding a trial sheet's columns, such as the treatment, to measurements that name only the plant."""

from pathlib import Path

import pandas as pd

from turgor.core.errors import InputError
from turgor.core.progress import note
from turgor.core.wording import listing
from turgor.io.tables.keys import BATCH, PLANT, column_called, column_like, name_keys, paired_keys
from turgor.io.tables.table import read_table


def with_design(rows: pd.DataFrame, sheet: Path, plant: str) -> pd.DataFrame:
    """`rows` with the sheet's columns. A cell that `rows` has filled in already stays as it is."""
    design = read_table(sheet)
    sheet_plant = column_called(design, plant) or column_like(design, [*PLANT, "id"])
    if sheet_plant is None:
        raise InputError(f"{sheet}: found no column of plants among {listing(design)}. Call it {plant!r}.")
    design = design[design[sheet_plant] != ""].drop_duplicates()
    keys, design_keys = paired_keys(rows[plant], design[sheet_plant])
    if (batch := column_like(rows, BATCH)) and (sheet_batch := column_like(design, BATCH)):
        keys, design_keys = keys + "\n" + name_keys(rows[batch]), design_keys + "\n" + name_keys(design[sheet_batch])
    if (twice := design_keys.duplicated()).any():
        raise InputError(
            f"{sheet}: the plant {design[sheet_plant][twice].iloc[0]!r} has more than one row, and they differ. "
            "Keep one row for each plant."
        )
    known = keys.isin(design_keys)
    if not known.any():
        raise InputError(
            f"{sheet} names none of the measured plants. It has {listing(design[sheet_plant], 5)}, and the "
            f"measurements have {listing(rows[plant].unique(), 5)}. Use the same names in both."
        )
    if unknown := [name for name in rows[plant][~known].unique() if name]:
        note(f"{sheet} has no row for the plants {listing(unknown)}.")
    added = design.drop(columns=sheet_plant).set_axis(design_keys).reindex(keys).fillna("").set_axis(rows.index)
    rows = rows.copy()
    for name in added:
        if (own := column_called(rows, name)) is None:
            rows[name] = added[name]
        elif rows[own].dtype == "str":
            if ((rows[own] != "") & (added[name] != "") & (name_keys(rows[own]) != name_keys(added[name]))).any():
                note(f"{sheet} and the measurements disagree about {name!r}. The measurements' entries are used.")
            rows[own] = rows[own].where(rows[own] != "", added[name])
    return rows
