"""From instrument files to one table."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.input_counts import InputCounts, Refusal, note_refused
from turgor.core.progress import OnProgress, reporting
from turgor.core.result import Result
from turgor.core.samples import Samples
from turgor.design.choices import Choices, Where
from turgor.design.columns import column_called
from turgor.design.patterns import pattern_columns_that_fit
from turgor.design.resolve import resolve
from turgor.design.selection import Selection
from turgor.io import input_files, read
from turgor.io.files import files_at
from turgor.io.gas_exchange.readings import is_gas_exchange, read_gas_exchange, sources_at
from turgor.io.instruments import format_of
from turgor.io.source import Source, items, paths_in, sourced
from turgor.io.tables.table import TableSource, distinct, with_own_types
from turgor.io.tables.text import head
from turgor.io.tables.write import write_table
from turgor.spectra.prepare import corrected, no_leaf, out_of_range, spectra_of
from turgor.spectra.steps import without_steps
from turgor.spectra.units import find_scale
from turgor.steps.averaging import per_plant_and_day
from turgor.steps.view_cubes import cubes_in

ScanSource: TypeAlias = TableSource | np.ndarray | Samples | Source
Wavelengths: TypeAlias = Sequence[float] | np.ndarray | None
_FILES_LOOKED_AT = 20


@dataclass(frozen=True, eq=False, repr=False)
class Conversion(Result):
    """One table of spectra or of gas exchange, which any function of turgor takes as data."""

    table: pd.DataFrame
    bands: tuple[str, ...] = ()
    """The last columns of a table of spectra."""
    input_counts: InputCounts = field(default_factory=InputCounts)
    """How many scans or observations were read, used and refused, before any were averaged."""

    def to_frame(self) -> pd.DataFrame:
        return self.table.copy()

    def to_csv(self, path: str | Path) -> None:
        write_table(self.table, path)

    def __repr__(self) -> str:
        if not self.bands:
            return f"<Conversion: {len(self.table):,} observations of gas exchange>"
        return f"<Conversion: {len(self.table):,} spectra, from {self.bands[0]} to {self.bands[-1]}>"


def convert(
    *data: ScanSource | Sequence[TableSource],
    white: ScanSource | None = None,
    dark: ScanSource | None = None,
    panel: float = 1.0,
    drop_out_of_range: bool = False,
    average: bool = False,
    plant: str | None = None,
    day: str | None = None,
    plant_pattern: str | None = None,
    day_pattern: str | None = None,
    date_order: str | None = None,
    in_year: int | None = None,
    where: Where = None,
    wavelengths_nm: Sequence[float] | np.ndarray | None = None,
    progress: OnProgress | None = None,
) -> Conversion:
    """Make one table of spectra, or of gas exchange, from the instruments' own files.

    Args:
        data: Instrument files, tables or folders of them, frames, or arrays with a spectrum in each row.
        white: Scans of the white panel, to turn raw counts into reflectance.
        dark: Dark scans, to subtract from raw counts.
        panel: The white panel's own reflectance.
        drop_out_of_range: Leave out, and list, scans whose reflectance is outside 0 to 1.
        average: Average each plant's scans of a day, without those that are out of range or show no leaf.
        plant: With `average`, the column of plants, or `"folder"`. Default: one called so.
        day: With `average`, the column of days. Default: one called so, or the instrument's clock.
        plant_pattern: A regular expression whose parentheses hold the plant, in a column or the file's name.
        day_pattern: The same for the day. Each adds its column.
        date_order: How to read a date such as 7/8/21: `"dmy"`, `"mdy"` or `"ymd"`.
        in_year: The year of dates that are written without one.
        where: Keep only the rows that meet this condition, such as `"day=3,4"`, or all of a list of them.
        wavelengths_nm: Those of the arrays' bands.
        progress: Called as files are read.

    Returns:
        The table: `id`, the other columns, then the bands or A, E and gs.

    Example:
        >>> spectra = turgor.convert("scans/", average=True, plant_pattern="^([^_]+)_")
        >>> model = turgor.train(spectra, labels="labels.csv")
    """
    if not average and ((plant and not plant_pattern) or (day and not day_pattern)):
        raise InputError("`plant=` and `day=` say which scans to average. Add `average=True`.")
    has_cubes = any(cubes_in(data))
    if white is None and (dark is not None or panel != 1) and not has_cubes:
        raise InputError("`dark=` and `panel=` need `white=`: reflectance is panel × (target - dark) / (white - dark).")
    if not 0 < panel <= 1:
        raise InputError(f"`panel={panel!r}` is no reflectance. Give a fraction, such as 0.99.")

    choices = Choices(
        plant=plant,
        plant_pattern=plant_pattern,
        day=day,
        day_pattern=day_pattern,
        date_order=date_order,
        in_year=in_year,
        where=where,
    )
    source = Source(data, date_order=date_order)
    if has_cubes:
        # A cube is corrected as it is read, column by column.
        source = replace(source, white=white, dark=dark, panel=panel)  # type: ignore[arg-type]
        white = None

    with reporting(progress):
        if _holds_gas_exchange(source):
            if white is not None or drop_out_of_range or average:
                raise InputError("This is gas exchange, and the options are for spectra. Labelling averages leaves.")
            skipped: list[Refusal] = []
            table = _gas_exchange(read_gas_exchange(source, skipped), choices)
            return Conversion(with_own_types(table, items(data)), input_counts=InputCounts(len(table), tuple(skipped)))

        if white is None:
            samples = _reflectance(source, wavelengths_nm)
        else:
            samples = _corrected_counts(source, white, dark, panel, wavelengths_nm)
        samples = Selection(choices).of_samples(samples)
        blank_rows = np.flatnonzero(np.isnan(spectra_of(samples).values).all(axis=1)).tolist()
        samples = _without(samples, dict.fromkeys(blank_rows, "no values"), "which are blank")
        if drop_out_of_range or average:
            worst_values = out_of_range(spectra_of(samples))
            faults = {row: f"its reflectance is outside 0 to 1 ({worst})" for row, worst in worst_values.items()}
            samples = _without(samples, faults, "whose reflectance is outside 0 to 1")
        if average:
            samples = _without(samples, no_leaf(spectra_of(samples)), "which show no leaf")
        counts = samples.input_counts
        if average:
            samples = per_plant_and_day(samples, resolve(samples.columns, samples.ids, choices.after_selection()))
        return Conversion(with_own_types(_table(samples), items(data)), spectra_of(samples).bands, counts)


def _holds_gas_exchange(source: Source) -> bool:
    sources = sources_at(source)
    files = [table for table, _ in sources if isinstance(table, Path) and table.is_file()]
    if any(format_of(path, head(path)) for path in files):
        return False
    return any(is_gas_exchange(table, stated) for table, stated in sources[:_FILES_LOOKED_AT])


def _gas_exchange(table: pd.DataFrame, choices: Choices) -> pd.DataFrame:
    ids = table["id"].tolist()
    # The user's own columns stand before A, and the patterns are sought in those alone.
    found = pattern_columns_that_fit(table.loc[:, :"A"], ids, choices)
    rest = table.drop(columns=["id", *found], errors="ignore")
    table = pd.concat([table[["id"]].assign(**found), rest], axis=1)
    return table.iloc[Selection(choices).of_whole(table, ids)].reset_index(drop=True)


def _reflectance(source: Source, wavelengths_nm: Wavelengths) -> Samples:
    samples = read(source, wavelengths_nm=wavelengths_nm)
    if find_scale(spectra_of(samples).values, True) == "counts":
        paths = paths_in(source)
        raise InputError(
            f"{paths[0] if paths else 'The data'}: the values are far above 100, so they are not reflectance. "
            "For raw counts, give a scan of the white panel with `white=`."
        )
    return samples


def _corrected_counts(
    source: Source, white: ScanSource, dark: ScanSource | None, panel: float, wavelengths_nm: Wavelengths
) -> Samples:
    counts = read(source, wavelengths_nm=wavelengths_nm, raw=True)
    targets = _without_references(counts, source, input_files([white, dark]))
    white_counts = read(white, wavelengths_nm=wavelengths_nm, raw=True)
    dark_counts = None if dark is None else read(dark, wavelengths_nm=wavelengths_nm, raw=True)
    samples = corrected(targets, white_counts, dark_counts, panel)
    if any(stated.correct_steps for _, stated in sourced(source)):
        samples = replace(samples, inputs=without_steps(spectra_of(samples)))
    return samples


def _table(samples: Samples) -> pd.DataFrame:
    spectra = spectra_of(samples)
    columns = samples.columns.drop(columns=column_called(samples.columns, "id") or []).assign(id=samples.ids)
    columns = columns[["id", *columns.columns[:-1]]]
    table = pd.concat([columns, pd.DataFrame(spectra.values, columns=spectra.bands, copy=False)], axis=1)
    # Where a column has a band's name, it is the column that gets a number.
    headings = distinct([*spectra.bands, *columns])[len(spectra.bands) :]
    return table.set_axis([*headings, *spectra.bands], axis=1)


def _without_references(samples: Samples, source: Source, references: Sequence[Path]) -> Samples:
    """Reference scans usually lie among the others, and are no leaves."""
    files = files_at(paths_in(source))
    resolved = {path.resolve() for path in references}
    names = {file.name for file in files if file.path.resolve() in resolved}
    targets = samples[np.array([name not in names and name.rpartition(":")[0] not in names for name in samples.ids])]
    if not len(targets):
        raise InputError("There are no scans but the white and dark ones. Name the files of the plants too.")
    return targets


def _without(samples: Samples, faults: dict[int, str], which: str) -> Samples:
    if len(faults) == len(samples):
        raise InputError(
            f"There are only scans {which}, such as {samples.ids[0]}: {faults[0]}. "
            "Check the white reference. Standardised values can't be checked this way."
        )
    note_refused((samples.ids[row], fault) for row, fault in faults.items())
    return samples.without(faults)
