"""Gas exchange from any instrument or table, as A (µmol m-2 s-1), E (mmol m-2 s-1) and gs (mol m-2 s-1)."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.input_counts import Refusal, note_refused
from turgor.core.numbers import LOGGERS_BLANK, numbers
from turgor.core.progress import note, track
from turgor.core.wording import counted
from turgor.design.columns import FILE, column_called, column_like, is_label_sheet
from turgor.design.dates import iso_times
from turgor.io.files import files_at
from turgor.io.gas_exchange.copies import first_copies, observation_keys
from turgor.io.gas_exchange.exports import VARIABLES, GasTable, is_ciras_xml, read_export, variable_column
from turgor.io.gas_exchange.licor import heads_a_log, is_flash_file, looks_like_log, read_log
from turgor.io.gas_exchange.units import GasValues, in_common_units
from turgor.io.layouts import band_columns
from turgor.io.layouts.headings import has_wavelength_column
from turgor.io.source import GAS_EXCHANGE_FORMATS, UNSTATED, Source, sourced
from turgor.io.tables.stack import stack_tables
from turgor.io.tables.table import SUFFIXES, TableSource, distinct, source_name, table_of
from turgor.io.tables.text import head

UNITS = {"A": "µmol m⁻² s⁻¹", "E": "mmol m⁻² s⁻¹", "gs": "mol m⁻² s⁻¹"}
_PREFIXES = {"": "", "m": "m", "milli": "m", "µ": "µ", "μ": "µ", "u": "µ", "micro": "µ"}


@dataclass(frozen=True, eq=False)
class _Section:
    """A table, or one section of a log, with A, E and gs as numbers."""

    own: pd.DataFrame
    gas: GasValues
    others: pd.DataFrame
    """The instrument's other columns."""
    keys: list[str]
    """As `observation_keys` gives them."""


def sources_at(data: Any, but: TableSource | None = None) -> list[tuple[TableSource, Source]]:
    """Each frame, and each file that is named or lies in a folder that is, other than the file `but`."""
    left_out = Path(but).resolve() if isinstance(but, str | os.PathLike) else None
    found: list[tuple[TableSource, Source]] = []
    for item, source in sourced(data):
        if isinstance(item, Path):
            found += [(file.path, source) for file in files_at([item]) if file.path.resolve() != left_out]
        elif isinstance(item, pd.DataFrame):
            found.append((item, source))
    return found


def read_gas_exchange(data: Any, skipped: list[Refusal] | None = None) -> pd.DataFrame:
    """A row per observation: `id` and the user's own columns, A, E and gs as numbers, then the instrument's columns.

    Of several files, those that hold no observations are named, left out and added to `skipped`.
    """
    frame = pd.concat(_read_all(sources_at(data), skipped), axis=1)
    return frame.set_axis(distinct(frame.columns), axis=1)


def read_leaves(
    data: Any, needed: Sequence[str], but: TableSource | None = None, skipped: list[Refusal] | None = None
) -> pd.DataFrame:
    """As read_gas_exchange, with only the `needed` of the instrument's columns."""
    own, values, others = _read_all(sources_at(data, but), skipped)
    extra = []
    for wanted in needed:
        name = column_called(others, wanted)
        if name and name not in extra and not column_called([*own, *values], wanted):
            extra.append(name)
    return pd.concat([own, others[extra], values], axis=1)


def chosen_variables(given: str | Sequence[str]) -> tuple[str, ...]:
    """From a list such as `gs,E`."""
    text = given if isinstance(given, str) else ",".join(given)
    names = [name for name in text.split(",") if name.strip()]
    chosen = tuple(variable for variable in VARIABLES if variable_column(names, variable))
    if not chosen or len(chosen) < len(names):
        raise InputError(f"`variables={text!r}`: choose among A, E and gs, each once, such as `variables='E,gs'`.")
    return chosen


def is_gas_exchange(table: TableSource, source: Source = UNSTATED) -> bool:
    """Whether it is a gas-exchange instrument's file, or a table that has stomatal conductance and no spectra."""
    if source.format not in (None, "table"):
        return source.format in GAS_EXCHANGE_FORMATS
    try:
        if isinstance(table, Path):
            start = head(table)
            if looks_like_log(start) or is_ciras_xml(start) or is_flash_file(table):
                return True
            if table.suffix.lower() not in SUFFIXES:
                return False
        header = table_of(table).header
        if heads_a_log(header):
            return True
        if not variable_column(header, "gs"):
            return False
        return not (column_like(header, FILE) or has_wavelength_column(header) or band_columns(header))
    except InputError:
        return False


def _read_all(
    sources: Sequence[tuple[TableSource, Source]], skipped: list[Refusal] | None
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The user's columns, A, E and gs, and the instrument's other columns, with each observation once."""
    sections, file_of_row = _sections_of_all(sources, [] if skipped is None else skipped)
    values = in_common_units([section.gas for section in sections])
    own = stack_tables([section.own for section in sections])
    others = stack_tables([section.others for section in sections])

    keys = [key for section in sections for key in section.keys]
    firsts = first_copies(keys, file_of_row, values.to_numpy(), own)
    kept = firsts == np.arange(len(firsts))
    if not kept.all():
        note(f"{(~kept).sum():,} rows repeat another file's, as a log's workbook does. Each observation counts once.")
        # One of the copies may be the one in which the user named the plants.
        first_entries = own.where(own != "").groupby(firsts).first()
        own = first_entries.fillna("").astype("str").reset_index(drop=True)
        values = values[kept].reset_index(drop=True)
        others = others[kept].reset_index(drop=True)

    if "datetime" in own and "instrument" in own:
        # All the dates of one instrument have one order of day and month.
        own["datetime"] = own.groupby("instrument")["datetime"].transform(lambda times: iso_times(times.tolist()))
    return own, values, others


def _sections_of_all(
    sources: Sequence[tuple[TableSource, Source]], skipped: list[Refusal]
) -> tuple[list[_Section], list[int]]:
    """The sections, and for each of their rows the number of its file."""
    sections = []
    file_of_row = []
    flashes = []
    for number, (table, source) in enumerate(track(sources, "Reading files")):
        try:
            if isinstance(table, Path) and is_flash_file(table):
                flashes.append(source_name(table))
                continue
            found = _sections_of(table, source)
        except InputError as error:
            # Without one table's plants, the tests of the others could come out differently.
            if len(sources) == 1 or _is_table_of_leaves(table):
                raise
            name = source_name(table)
            skipped.append((name, str(error).removeprefix(f"{name}: ")))
            note_refused(skipped[-1:])
            continue
        for section in found:
            sections.append(section)
            file_of_row += [number] * len(section.own)
    if flashes and not sections:
        raise InputError("These are an LI-600's fluorescence flashes, which hold no gas exchange. Give its log.")
    reason = f"the LI-600's fluorescence flashes ({counted(len(flashes), 'file')}) hold no gas exchange"
    refused = [(name, reason) for name in flashes]
    note_refused(refused)
    skipped += refused
    if not sections:
        raise InputError("None of the files holds gas exchange. Give LI-COR logs, or a table with A, E and gs.")
    return sections, file_of_row


def _is_table_of_leaves(table: TableSource) -> bool:
    try:
        header = table_of(table).header
    except InputError:
        return False
    return bool(variable_column(header, "gs")) and not heads_a_log(header) and not is_label_sheet(header)


def _sections_of(table: TableSource, source: Source) -> list[_Section]:
    path = table if isinstance(table, Path) else None
    if path and is_ciras_xml(head(path)):
        raise InputError(f"{path}: CIRAS-3 XML, which turgor doesn't read. Open it in Excel, and save it as CSV.")
    texts = []
    if path and source.format in (None, "licor"):
        texts = read_log(path)
    if not texts:
        texts = [read_export(table_of(table), source.format, source.date_order)]

    name = source_name(table)
    # The name of a file from an old archive may not be UTF-8.
    id_prefix = f"{path.name.encode(errors='replace').decode()}:" if path else ""
    sections = []
    first_row = 1
    for text in texts:
        rows = range(first_row, first_row + len(text.own))
        first_row = rows.stop
        columns = {variable: variable_column(list(text.measured), variable) for variable in VARIABLES}
        gas = GasValues(name, _values(name, text, columns), _stated_units(text, columns, source), text.instrument_units)
        own = text.own.rename(columns={variable: f"{variable}_own" for variable in VARIABLES})
        if "id" not in own:
            own.insert(0, "id", [f"{id_prefix}{row}" for row in rows])
        others = text.measured.drop(columns=[column for column in columns.values() if column])
        sections.append(_Section(own, gas, others, observation_keys(own, path, rows)))
    return sections


def _stated_units(text: GasTable, columns: dict[str, str | None], source: Source) -> dict[str, str]:
    """By the file, or by the user for an unknown instrument. A has none: its µ is easily lost to a wrong encoding."""
    units = {variable: unit for variable, unit in source.gas_units.items() if variable not in text.instrument_units}
    for variable in ("E", "gs"):
        heading = columns[variable] or ""
        words = f"{text.units_row.get(heading, '')} {heading}".lower()
        if match := re.search(r"(micro|milli|[µμum]?)mol", words):
            units[variable] = f"{_PREFIXES[match[1]]}mol"
    return units


def _values(name: str, text: GasTable, columns: dict[str, str | None]) -> pd.DataFrame:
    """A, E and gs, with NaN where one is missing."""
    values = pd.DataFrame(np.nan, range(len(text.own)), list(columns))
    for variable, column in columns.items():
        if column is None:
            continue
        try:
            values[variable] = numbers(text.measured[column])
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    values = values.mask(values == LOGGERS_BLANK)
    if (values.fillna(0) == 0).all(axis=None):
        raise InputError(
            f"{name}: every A, E and gs is 0 or blank. If it is a workbook, give its text log, or recalculate it "
            "in a spreadsheet and save it."
        )
    return values
