"""The forms in which callers give labelled data, brought to one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.progress import note
from turgor.core.samples import Samples, Spectra
from turgor.io import read
from turgor.io.design import pattern_columns, read_design
from turgor.io.labels import join_labels
from turgor.io.source import Source
from turgor.io.tables.table import TableSource
from turgor.physiology.sheet import workings
from turgor.spectra.selection import BandChoice, select, spanned


def gather(
    data: Sequence[Any],
    target: Any = None,
    group: Any = None,
    labels: TableSource | None = None,
    wavelengths_nm: Any = None,
    plant: str | None = None,
    plant_pattern: str | None = None,
    day: str | None = None,
    day_pattern: str | None = None,
    date_order: str | None = None,
) -> tuple[Samples, str | None, str | None]:
    """Samples with their design, and the names of their target and group columns where the caller gave them."""
    samples = read(Source(data, date_order=date_order), wavelengths_nm=wavelengths_nm)
    samples, target = _as_column(samples, target, "target")
    samples, group = _as_column(samples, group, "group" if plant_pattern else "plant")
    naming = {"plant": plant, "plant_pattern": plant_pattern, "day": day, "day_pattern": day_pattern}
    if labels is not None:
        samples, plant = join_labels(samples, labels, **naming, date_order=date_order, target=target)
        asked = {str(name).casefold() for name in (target, group)}
        unused = [name for name in workings(samples.columns) if name.casefold() not in asked]
        samples = replace(samples, columns=samples.columns.drop(columns=unused))
    else:
        patterned = pattern_columns(samples.columns, samples.ids, **naming, must_fit=True)
        samples = replace(samples, columns=samples.columns.assign(**patterned))
        plant = "plant" if plant_pattern else plant
    day = "day" if day_pattern else day
    design = read_design(
        samples.columns, samples.ids, plant=plant or group, day=day, date_order=date_order, lenient=True
    )
    return replace(samples, design=design), target, group or plant


def with_bands(samples: Samples, bands: BandChoice | None, exclude: BandChoice | None) -> Samples:
    if bands is None and exclude is None:
        return samples
    if not samples.inputs.bands:
        raise InputError(f"The data is {samples.kind}, which have no bands. Leave out `bands=` and `exclude=`.")
    chosen = select(cast(Spectra, samples.inputs), bands, exclude)
    kept = spanned(chosen.bands, chosen.wavelengths_nm)
    note(f"Of {len(samples.inputs.bands):,} bands, the model gets {len(chosen.bands):,}: {kept}.")
    return replace(samples, inputs=chosen)


def _as_column(samples: Samples, given: Any, name: str) -> tuple[Samples, str | None]:
    if given is None or isinstance(given, str):
        return samples, given
    if np.shape(given) != (len(samples),):
        raise InputError(
            f"There are {len(samples)} inputs, but the {name} has shape {np.shape(given)}. Give one for each."
        )
    column = pd.Series(np.asarray(given, dtype=object)).astype("str").fillna("")
    return samples.with_column(name, column), name
