"""Which column a split must keep together, by its heading or an option."""

import numpy as np
import pandas as pd

from turgor.core.progress import note
from turgor.core.samples import digest_all, find_column
from turgor.design.names import group_key, name_keys, split_groups
from turgor.design.resolve import DesignedSamples
from turgor.design.study import Study


def settle_plants(samples: DesignedSamples, name: str | None, target: str) -> tuple[DesignedSamples, str | None]:
    """The column that splits keep together: the one that the user named, or the design's plants, or a block."""
    if name is not None:
        return samples, find_column(samples.columns, name)
    return samples, samples.design.plant_column or samples.design.column("block")


def plant_codes(names: pd.Series) -> np.ndarray:
    """An integer per plant, and -1 for a blank. `007` and `7` share one: if they are one plant, a split would leak."""
    keys = name_keys(names)
    codes = split_groups(keys)
    if len(differing := names[keys != keys.groupby(codes).transform("min")]):
        note(f"Names that differ only in leading zeros, such as {differing.iloc[0]!r}, are kept together in splits.")
    return codes


def name_digests(study: Study) -> np.ndarray:
    """A hash of each named row's plant, by which a model can recognise the name without storing it."""
    names = name_keys(study.samples.columns[study.group][study.named], group_key) if study.group else []
    return digest_all(name.encode(errors="replace") for name in names)
