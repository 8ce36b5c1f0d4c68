"""From instrument files to one table."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.progress import note
from turgor.core.samples import Samples, find_column
from turgor.core.wording import listing
from turgor.io.files import files_at
from turgor.io.gas_exchange.readings import is_gas_exchange, read_gas_exchange
from turgor.io.instruments import reader_for
from turgor.io.loading import input_files, read
from turgor.io.plants import plants_by_pattern, possible_days
from turgor.io.tables.keys import PLANT, column_called, column_like, days_of, plant_keys
from turgor.io.tables.table import distinct
from turgor.io.tables.text import head
from turgor.spectra.prepare import averaged, corrected, out_of_range, spectra_of
from turgor.spectra.units import find_scale

_FILES_LOOKED_AT = 20


@dataclass(frozen=True)
class Preparation:
    white: Path | None = None
    dark: Path | None = None
    panel_reflectance: float = 1.0
    drop_out_of_range: bool = False
    average: bool = False
    """Also drops scans that are out of range, as one of them would spoil its plant's mean."""
    plant: str | None = None
    plant_pattern: str | None = None
    day: str | None = None


def convert(paths: Sequence[Path], how: Preparation) -> pd.DataFrame:
    files = [file.path for file in files_at(paths)]
    has_scans = any(path.is_file() and reader_for(path, head(path)) for path in files)
    if not has_scans and any(map(is_gas_exchange, files[:_FILES_LOOKED_AT])):
        if how != Preparation():
            raise InputError("These files hold gas exchange, and the options are for spectra. `label` averages leaves.")
        return read_gas_exchange(files)
    samples = _reflectance(paths, how)
    if how.plant_pattern:
        samples = samples.with_column("plant", plants_by_pattern(samples, how.plant_pattern)[0])
    if how.drop_out_of_range or how.average:
        samples = _in_range(samples)
    if how.average:
        samples = _per_plant_and_day(samples, how)
    spectra = spectra_of(samples)
    columns = samples.columns.drop(columns=column_called(samples.columns, "id") or []).assign(id=samples.ids)
    columns = columns[["id", *columns.columns[:-1]]]
    table = pd.concat([columns, pd.DataFrame(spectra.values, columns=spectra.bands, copy=False)], axis=1)
    return table.set_axis([*distinct([*spectra.bands, *columns])[len(spectra.bands) :], *spectra.bands], axis=1)


def _reflectance(paths: Sequence[Path], how: Preparation) -> Samples:
    if how.white is None:
        if how.dark:
            raise InputError("`dark=` needs `white=` too: reflectance is (target - dark) / (white - dark).")
        samples = read(paths)
        if find_scale(spectra_of(samples).values, True) == "counts":
            raise InputError(
                f"{paths[0]}: the values are far above 100, so they are not reflectance. "
                "For raw counts, give a scan of the white panel with `white=`."
            )
        return samples
    # Reference scans usually lie among the others, and are no leaves.
    references = {path.resolve() for path in input_files([path for path in (how.white, how.dark) if path])}
    targets = read(paths, raw=True)
    names = {file.name for file in files_at(paths) if file.path.resolve() in references}
    targets = targets[np.array([name not in names and name.rpartition(":")[0] not in names for name in targets.ids])]
    if not len(targets):
        raise InputError("There are no scans but the white and dark ones. Name the files of the plants too.")
    dark = read(how.dark, raw=True) if how.dark else None
    return corrected(targets, read(how.white, raw=True), dark, how.panel_reflectance)


def _in_range(samples: Samples) -> Samples:
    outside = out_of_range(spectra_of(samples))
    if len(outside) == len(samples):
        raise InputError(
            f"Every scan has reflectance outside 0 to 1, such as {samples.ids[0]} with {outside[0]}. "
            "Check the white reference. Standardised values can't be checked this way."
        )
    if outside:
        lines = "".join(f"\n  {samples.ids[row]}: {worst}" for row, worst in outside.items())
        note(f"Left out {len(outside):,} of {len(samples):,} scans, whose reflectance is outside 0 to 1:{lines}")
    return samples[np.delete(np.arange(len(samples)), list(outside))]


def _per_plant_and_day(samples: Samples, how: Preparation) -> Samples:
    named = "plant" if how.plant_pattern else how.plant
    column = find_column(samples.columns, named) if named else column_like(samples.columns, PLANT)
    if column is None:
        raise InputError(
            f"`average=` needs each scan's plant, and no column names it ({listing(samples.columns)}). "
            "Give `plant=`, `plant='folder'`, or `plant_pattern=`, such as '^([^_]+)_'."
        )
    plants = samples.columns[column]
    keys = plant_keys(samples.columns, column)
    days = [(samples.column(how.day), f"the column {how.day!r}")] if how.day else possible_days(samples)
    ids = plants
    if days:
        written, day_keys = days_of(days[0][0], None)
        keys, ids = [*keys, day_keys], (plants + " " + written).str.strip()
        if days[0][0].name is None:
            samples = samples.with_column("date", written)
        elif days[0][0].name != "datetime":
            samples = samples.with_column(str(days[0][0].name), written)
    groups = plants.groupby(keys, sort=False).ngroup()
    result = averaged(samples, groups, ids.where(plants != "", pd.Series(samples.ids)))
    per_day = f"and day, from {days[0][1]}" if days else "whatever the day: if a column names it, give `day=`"
    note(f"Averaged {len(samples):,} scans into {len(result):,} spectra, one per {column!r} {per_day}.")
    return result
