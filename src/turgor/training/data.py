"""The forms in which callers give labelled data, brought to one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.progress import note
from turgor.core.samples import Samples, Spectra
from turgor.design.choices import Choices
from turgor.design.columns import label_workings
from turgor.design.resolve import DesignedSamples, with_design
from turgor.io import read
from turgor.io.sheets import read_sheet
from turgor.io.source import Source
from turgor.io.tables.table import TableSource
from turgor.spectra.selection import BandChoice, select, spanned


def gather(
    data: Sequence[Any],
    choices: Choices,
    *,
    target: Any = None,
    group: Any = None,
    labels: TableSource | None = None,
    wavelengths_nm: Any = None,
) -> tuple[DesignedSamples, str | None, str | None]:
    """Samples with their design, and the names of their target and group columns where the caller gave them."""
    samples = read(Source(data, date_order=choices.date_order), wavelengths_nm=wavelengths_nm)
    samples, target = _as_column(samples, target, "target")
    samples, group = _as_column(samples, group, "group" if choices.plant_pattern else "plant")
    designed = with_design(samples, choices, read_sheet(labels, "the label sheet"), need_days=False)
    if labels is not None:
        asked = {str(name).casefold() for name in (target, group)}
        unused = [name for name in label_workings(designed.columns.columns) if name.casefold() not in asked]
        designed = replace(designed, columns=designed.columns.drop(columns=unused))
    return designed, target, group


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
