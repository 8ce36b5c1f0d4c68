"""Several tables of text as one."""

from collections.abc import Sequence

import numpy as np
import pandas as pd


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
    return pd.DataFrame(columns, range(rows), dtype="str")
