"""Observations that are in several files, as in a log and its workbook."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from turgor.design.dates import parse_date
from turgor.design.names import group_key, name_keys
from turgor.design.plants import find_plant_column


def observation_keys(own: pd.DataFrame, path: Path | None, rows: range) -> list[str]:
    """For each row, a text that is the same in every copy of the log, or "" where that can't be told."""
    if {"datetime", "obs"} <= set(own) and own["datetime"].ne("").all():
        return [f"{number} {_minute(time)}" for number, time in zip(own["obs"], own["datetime"], strict=True)]
    if path is None:
        return [""] * len(rows)
    return [f"{path.with_suffix('')}:{row}" for row in rows]


def first_copies(keys: Sequence[str], files: Sequence[int], values: np.ndarray, own: pd.DataFrame) -> np.ndarray:
    """For each row, the first row with its key and its values in another file, or itself."""
    # Two instruments may log like leaves at once, and then only the plants tell them apart.
    plant_column = find_plant_column(own)
    plants = name_keys(own[plant_column], group_key).tolist() if plant_column else [""] * len(keys)

    def is_copy(row: int, other: int) -> bool:
        if files[row] == files[other]:
            return False
        if plants[row] and plants[other] and plants[row] != plants[other]:
            return False
        # A spreadsheet rounds the values.
        return np.allclose(values[other], values[row], rtol=0.01, atol=1e-4, equal_nan=True)

    firsts = np.arange(len(keys))
    originals: dict[str, list[int]] = {}
    for row, key in enumerate(keys):
        if not key:
            continue
        earlier = originals.setdefault(key, [])
        copied = [other for other in earlier if is_copy(row, other)]
        if copied:
            firsts[row] = copied[0]
        else:
            earlier.append(row)
    return firsts


def _minute(time: str) -> str:
    """The same however a spreadsheet writes the date, and if it drops the seconds."""
    moment = parse_date(time, "dmy") or parse_date(time, "mdy")
    if moment is None:
        return time
    return f"{sorted([moment.day, moment.month])} {moment:%Y %H:%M}"
