"""Which of a file's spectra the log lacks. They are known by their content, since rows get inserted and sorted."""

from collections import Counter
from hashlib import sha256

import numpy as np
import pandas as pd

from turgor.design.columns import PLANT, columns_like
from turgor.design.days import day_columns
from turgor.design.names import name_key
from turgor.steps.watch.log import Log


def new_rows(log: Log, file: str, table: pd.DataFrame, spectra: np.ndarray) -> dict[int, str]:
    """Their positions, each with its key. A row whose plant or day was corrected is new."""
    plants_and_days = table[[*columns_like(table, PLANT), *day_columns(table)]].to_numpy().tolist()
    copies: Counter[tuple[str, ...]] = Counter()
    new = {}
    for row, spectrum in enumerate(spectra):
        names = [name_key(cell) for cell in plants_and_days[row] if cell]
        content = (sha256(spectrum.tobytes()).hexdigest(), *names)
        copies[content] += 1
        key = log.key(file, content, copies[content])
        if key in log.keys:
            continue
        # A log of 0.2.0 knows a row by its position. For the rest of this run, the content stands for it.
        key_by_position = log.key(file, row, spectrum.tobytes())
        if key_by_position in log.keys:
            log.keys.remove(key_by_position)
            log.keys.add(key)
        else:
            new[row] = key
    return new
