"""Several tables of text as one."""

from collections.abc import Sequence

import numpy as np
import pandas as pd


def stack_tables(frames: Sequence[pd.DataFrame], known: Sequence[str] = ()) -> pd.DataFrame:
    """The columns are `known`, then any others; each is blank where a frame lacks it."""
    rows = sum(map(len, frames))
    columns = {name: np.full(rows, "", object) for name in known}
    # Plant in one file and plant in the next are one column.
    spelling = {name.casefold(): name for name in reversed(known)}
    start = 0
    for frame in frames:
        for name, cells in zip(frame.columns, frame.to_numpy(object).T, strict=True):
            if name not in columns and (earlier := spelling.setdefault(name.casefold(), name)) not in frame.columns:
                name = earlier
            if name not in columns:
                columns[name] = np.full(rows, "", object)
            columns[name][start : start + len(frame)] = cells
        start += len(frame)
    return pd.DataFrame(columns, range(rows), dtype="str")
