"""The forms in which callers give labelled data, brought to one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.samples import Samples
from turgor.io import read
from turgor.io.design import pattern_columns
from turgor.io.labels import join_labels


def gather(
    data: Sequence[Any],
    target: Any = None,
    group: Any = None,
    labels: str | Path | None = None,
    wavelengths_nm: Any = None,
    *,
    plant: str | None = None,
    plant_pattern: str | None = None,
    day: str | None = None,
    day_pattern: str | None = None,
    date_order: str | None = None,
) -> tuple[Samples, str | None, str | None]:
    """Samples, with the names of their target and plant columns where the caller gave them."""
    samples = read(*data, wavelengths_nm=wavelengths_nm)
    samples, target = _as_column(samples, target, "target")
    samples, group = _as_column(samples, group, "plant")
    if day_pattern:
        samples = samples.with_column(
            "day", pattern_columns(samples.columns, samples.ids, day=day, day_pattern=day_pattern)["day"]
        )
    if labels is not None:
        join = {"plant": plant, "plant_pattern": plant_pattern, "day": day, "date_order": date_order}
        samples, plant = join_labels(samples, Path(labels), **join)
    elif plant_pattern and not group:
        found = pattern_columns(samples.columns, samples.ids, plant=plant, plant_pattern=plant_pattern)
        samples, plant = _as_column(samples, found["plant"], "plant")
    return samples, target, group or plant


def take_join(keywords: dict[str, Any]) -> dict[str, Any]:
    """Remove from `keywords`, and return, those that say how to find each row's plant and day."""
    return {name: keywords.pop(name, None) for name in ("plant", "plant_pattern", "day", "date_order")}


def _as_column(samples: Samples, given: Any, name: str) -> tuple[Samples, str | None]:
    if given is None or isinstance(given, str):
        return samples, given
    if np.shape(given) != (len(samples),):
        raise InputError(
            f"There are {len(samples)} inputs, but the {name} has shape {np.shape(given)}. Give one for each."
        )
    column = pd.Series(np.asarray(given, dtype=object)).astype("str").fillna("")
    return samples.with_column(name, column), name
