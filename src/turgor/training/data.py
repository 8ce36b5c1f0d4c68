"""Reading labelled data, in any of the forms that callers give it, with its design."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.progress import note
from turgor.core.samples import Samples, Spectra, find_column
from turgor.core.wording import counted
from turgor.design.choices import Choices
from turgor.design.columns import column_called, group_noun, label_workings, role_of
from turgor.design.names import split_groups
from turgor.design.plants import CHANGING, LASTING, find_plant_column
from turgor.design.resolve import DesignedSamples, resolve, with_design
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
    """The selected samples with their design, and the columns of the target and the group, if those were given.

    `target` and `group` are each a column's name, or a value for every row that is read.
    """
    samples = read(Source(data, date_order=choices.date_order), wavelengths_nm=wavelengths_nm)
    plants_are_named = bool(choices.plant or choices.plant_pattern or find_plant_column(samples.columns))
    group_is_array = _is_array(group)
    if _is_array(target):
        samples = samples.with_column("target", samples.cells_from(target, "target"))
        target = "target"
    if group_is_array:
        heading = _heading_for_groups(samples.columns, plants_are_named)
        samples = samples.with_column(heading, samples.cells_from(group, "group"))
        group = heading
    # A label sheet names the plants itself.
    if group is not None and not plants_are_named and not group_is_array and labels is None:
        designed = _with_group_as_plants(samples, choices, group)
        return designed, target, find_column(designed.columns, group)
    if group_is_array and not plants_are_named:
        choices = replace(choices, plant=[group])

    designed = with_design(samples, choices, read_sheet(labels, "the label sheet"), need_days=False)
    if group is not None:
        group = find_column(designed.columns, group)
    if labels is not None:
        designed = replace(_without_label_workings(designed, kept=[target, group]), has_label_sheet=True)
    return designed, target, group


def with_bands(samples: DesignedSamples, bands: BandChoice | None, exclude: BandChoice | None) -> DesignedSamples:
    if bands is None and exclude is None:
        return samples
    if not samples.inputs.bands:
        raise InputError(f"The data is {samples.kind}, which have no bands. Leave out `bands=` and `exclude=`.")
    chosen = select(cast(Spectra, samples.inputs), bands, exclude)
    kept = spanned(chosen.bands, chosen.wavelengths_nm)
    note(f"Of {len(samples.inputs.bands):,} bands, the model gets {len(chosen.bands):,}: {kept}.")
    return replace(samples, inputs=chosen)


def _with_group_as_plants(samples: Samples, choices: Choices, group: str) -> DesignedSamples:
    """The group stands in for the plants, but the user is told the design without it: a block is no plant."""
    design = resolve(samples.columns, samples.ids, replace(choices, plant=[group]), need_days=False, quiet=True)
    if len(design) < len(samples):
        samples = samples[design.rows]
    resolve(design.table, samples.ids, choices.after_selection(), need_days=False)  # Only for its notes.
    group = find_column(design.table, group)
    codes = split_groups(design.keys(group))
    held_out = counted(len(np.unique(codes[codes >= 0])), group_noun(group))
    note(f"No column names the plants, so each {group!r} is held out whole: {held_out}.")
    return DesignedSamples(samples.ids, samples.inputs, design.table, samples.skipped, samples.frame, design=design)


def _is_array(given: Any) -> bool:
    return given is not None and not isinstance(given, str)


def _heading_for_groups(table: pd.DataFrame, plants_are_named: bool) -> str:
    """`plant`, unless the design would then split a group by its blocks, treatments or the like."""
    would_be_split = any(role_of(name) in (*LASTING, *CHANGING) for name in table)
    heading = "group" if plants_are_named or would_be_split else "plant"
    while column_called(table, heading):
        heading += "_"
    return heading


def _without_label_workings(samples: DesignedSamples, kept: Sequence[str | None]) -> DesignedSamples:
    """A label sheet's tests and flags would only clutter the held-out rows, and mislead the audit."""
    asked_for = {name.casefold() for name in kept if name}
    unused = [name for name in label_workings(list(samples.columns)) if name.casefold() not in asked_for]
    table = samples.columns.drop(columns=unused)
    return replace(samples, columns=table, design=replace(samples.design, table=table))
