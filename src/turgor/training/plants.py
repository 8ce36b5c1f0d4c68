"""Which rows belong to one plant."""

import numpy as np
import pandas as pd

from turgor.core.progress import note
from turgor.core.samples import Samples, digest_all, find_column
from turgor.core.study import Study
from turgor.tables.keys import BLOCK, PLANT, column_like, name_keys


def plant_column(samples: Samples, name: str | None, target: str) -> str | None:
    """The column that the user named, or else one that plainly names a plant."""
    if name is not None:
        return find_column(samples.columns, name)
    filled = [column for column, cells in samples.columns.items() if column != target and cells.ne("").any()]
    if column := column_like(filled, [*PLANT, *BLOCK]):
        note(f"Rows with the same {column!r} are taken as one plant. To use another column, give --group.")
    return column


def plant_codes(names: pd.Series) -> np.ndarray:
    """An integer per plant, and -1 for a blank."""
    keys = name_keys(names)
    return pd.factorize(keys.where(keys != ""), sort=True)[0]


def name_digests(study: Study) -> np.ndarray:
    """A hash of each named row's plant, by which a model can recognise the name without storing it."""
    names = name_keys(study.samples.columns[study.group][study.named]) if study.group else []
    return digest_all(name.encode(errors="replace") for name in names)
