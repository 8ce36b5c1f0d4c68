"""Several tables of text as one."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from turgor.design.columns import HEADINGS, columns_like


def stack_tables(frames: Sequence[pd.DataFrame], known: Sequence[str] = ()) -> pd.DataFrame:
    """The columns are `known`, then any others; each is blank where a frame lacks it."""
    rows = sum(len(frame) for frame in frames)
    columns = {name: np.full(rows, "", object) for name in known}
    first_spellings = {name.casefold(): name for name in reversed(known)}
    start = 0
    for frame in frames:
        for name, cells in zip(frame.columns, frame.to_numpy(object).T, strict=True):
            if name not in columns:
                # Plant in one file and plant in the next are one column, unless a file has both.
                first_spelling = first_spellings.setdefault(name.casefold(), name)
                if first_spelling not in frame.columns:
                    name = first_spelling
            if name not in columns:
                columns[name] = np.full(rows, "", object)
            columns[name][start : start + len(frame)] = cells
        start += len(frame)
    _share_plant_names(frames, columns)
    return pd.DataFrame(columns, range(rows), dtype="str")


def _share_plant_names(frames: Sequence[pd.DataFrame], columns: dict[str, np.ndarray]) -> None:
    """Where one file says `plant` and the next `Plant ID`, both columns get all the names."""
    headings = columns_like(columns, HEADINGS["plant"])
    if len(headings) < 2 or any(len(columns_like(frame, HEADINGS["plant"])) > 1 for frame in frames):
        return
    names = columns[headings[0]]
    for heading in headings[1:]:
        names = np.where(names == "", columns[heading], names)
    columns |= dict.fromkeys(headings, names)
