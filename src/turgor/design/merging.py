"""Putting a sheet's columns beside the data's, once their rows have been matched."""

import pandas as pd

from turgor.core.errors import InputError
from turgor.core.progress import note
from turgor.design.choices import Choices
from turgor.design.columns import column_called, key_for, role_of
from turgor.design.names import name_key, name_keys
from turgor.design.sheet import Sheet


def merged(
    own: pd.DataFrame,
    added: pd.DataFrame,
    plant_columns: list[str],
    day_column: str | None,
    sheet: Sheet,
    choices: Choices,
) -> pd.DataFrame:
    """Where both have a column, the sheet's keeps the name: it is the one that the user means."""
    own, added = own.copy(deep=False), added.copy()
    for name in list(added):
        same = column_called(own, name)
        if same is None:
            continue
        if name in plant_columns:
            del own[same]
        elif name in ("id", "datetime", day_column) or own[same].dtype != "str":
            del added[name]
        elif not _disagree(own[same], added[name]).any():
            if role_of(name):
                added[name] = added[name].where(added[name] != "", own[same])
            del own[same]
        else:
            if name.casefold() == (choices.treatment or "").casefold() or role_of(name) == "treatment":
                _refuse_swapped_treatments(own[same], added[name], added[plant_columns[0]], sheet)
            renamed = f"{same}_in_data"
            while renamed in own or renamed in added:
                renamed += "_"
            own = own.rename(columns={same: renamed})
            note(f"The data and the sheet disagree in {name!r}. The data's own column is now {renamed!r}.")
    return pd.concat([own, added], axis=1)


def _disagree(left: pd.Series, right: pd.Series) -> pd.Series:
    """Where both have an entry, and they differ. A spreadsheet saves 15.0 as 15."""
    key = key_for(role_of(str(right.name)))
    left_keys, right_keys = name_keys(left, key), name_keys(right, key)
    same_number = pd.to_numeric(left, errors="coerce") == pd.to_numeric(right, errors="coerce")
    return (left_keys != "") & (right_keys != "") & (left_keys != right_keys) & ~same_number


def _refuse_swapped_treatments(logged: pd.Series, planned: pd.Series, plants: pd.Series, sheet: Sheet) -> None:
    """An instrument repeats the last treatment typed until someone changes it, so either side may be the wrong one."""
    treatments = {name_key(name) for name in sheet.table[planned.name]}
    swapped = _disagree(logged, planned) & name_keys(logged).isin(treatments)
    if swapped.any():
        row = swapped.idxmax()
        raise InputError(
            f"In {sheet.name} the plant {plants[row]!r} is {planned[row]!r}, but in the data it is {logged[row]!r}. "
            "Correct the wrong one. To go by the sheet, give its column another name, and name that in the command."
        )
