"""Which rows belong to one plant."""

import numpy as np
import pandas as pd

from turgor.core.progress import note
from turgor.core.samples import Samples, digest_all, find_column
from turgor.core.study import Study
from turgor.io.tables.keys import BLOCK, PLANT, column_like, name_keys, without_padding


def plant_column(samples: Samples, name: str | None, target: str) -> str | None:
    """The column that the user named, or else one that plainly names a plant."""
    if name is not None:
        return find_column(samples.columns, name)
    filled = [column for column, cells in samples.columns.items() if column != target and cells.ne("").any()]
    if column := column_like(filled, [*PLANT, *BLOCK]):
        note(f"Rows with the same {column!r} are taken as one plant. To use another column, give `group=`.")
    return column


def plant_codes(names: pd.Series) -> np.ndarray:
    """An integer per plant, and -1 for a blank. `007` and `7` share one: if they are one plant, a split would leak."""
    keys = name_keys(names)
    joined = keys.groupby(without_padding(keys)).transform("min")
    if len(differing := names[keys != joined]):
        note(f"Names that differ only in spaces or leading zeros, such as {differing.iloc[0]!r}, count as one plant.")
    return pd.factorize(joined.where(keys != ""), sort=True)[0]


def name_digests(study: Study) -> np.ndarray:
    """A hash of each named row's plant, by which a model can recognise the name without storing it."""
    names = without_padding(name_keys(study.samples.columns[study.group][study.named])) if study.group else []
    return digest_all(name.encode(errors="replace") for name in names)
