"""Reading a trial's data: spectra or photos, gas exchange and plain tables of values, in any mix."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.input_counts import Refusal
from turgor.core.numbers import numbers
from turgor.core.progress import note
from turgor.core.samples import Samples
from turgor.core.wording import counted, listing
from turgor.design.columns import column_called
from turgor.design.plants import find_plant_column
from turgor.design.selection import named_columns
from turgor.io import read
from turgor.io.gas_exchange.exports import VARIABLES, variable_column
from turgor.io.gas_exchange.licor import heads_a_log, looks_like_log
from turgor.io.gas_exchange.limits import POSSIBLE
from turgor.io.gas_exchange.readings import is_gas_exchange, read_leaves, sources_at
from turgor.io.layouts import band_columns
from turgor.io.reader import file_column
from turgor.io.source import Source, sourced
from turgor.io.tables.stack import stack_tables
from turgor.io.tables.table import SUFFIXES, Table, TableSource, table_of
from turgor.io.tables.text import head
from turgor.steps.measure.measure import MEASURES
from turgor.steps.trial.formulas import is_formula
from turgor.steps.trial.request import Request

Content = Literal["inputs", "gas exchange", "values", "unknown"]
"""What a file holds. `inputs` are spectra or photos."""
_FILES_LOOKED_AT = 20
_FEWEST_UNNAMED_BANDS = 20


@dataclass(frozen=True, eq=False)
class TrialData:
    """Each is None where the user gave no such data."""

    samples: Samples | None
    gas_exchange: pd.DataFrame | None
    values: pd.DataFrame | None
    """Both as text."""
    skipped: tuple[Refusal, ...]


def read_trial(data: Sequence[Any], request: Request) -> TrialData:
    inputs, logs, tables = [], [], []
    skipped: list[Refusal] = []
    for item, source in sourced(Source(list(data), date_order=request.choices.date_order)):
        given = replace(source, data=item)
        files = [table for table, _ in sources_at(given, request.sheet)]
        # A folder is what most of its files are.
        some_files = files[:: max(1, len(files) // _FILES_LOOKED_AT)]
        contents = [_content(file, source, request) for file in some_files]
        if 2 * contents.count("values") > len(contents):
            for file in files:
                if _content(file, source, request) == "values":
                    tables.append(replace(source, data=file))
                elif isinstance(file, Path):
                    skipped.append((file.as_posix(), "not a table of the values, as most files in its folder are"))
        elif contents and 2 * contents.count("gas exchange") >= len(contents):
            logs.append(given)
        else:
            if len(files) == 1 and contents == ["unknown"] and not (request.model or source.layout):
                _refuse_table_of_values(files[0], source, request)
            inputs.append(given)

    if _need_common_units(tables, request):
        logs += tables
        tables = []
    if not (inputs or logs or tables):
        raise InputError("Give the trial's data.")
    if request.model and not inputs:
        raise InputError("Found no spectra or photos for the model.")
    samples = read(*inputs) if inputs else None
    gas_exchange = _gas_exchange(logs, request, skipped) if logs else None
    values = stack_tables([_without_bands(table_of(table.data)) for table in tables]) if tables else None
    if samples is not None:
        skipped += samples.skipped
    return TrialData(samples, gas_exchange, values, tuple(skipped))


def value_column(header: Sequence[str], name: str) -> str | None:
    """The column that `value=` means. A, E and gs also find such headings as `Photo` or `gs_mol_m2_s`."""
    column = column_called(header, name)
    variable = column_called(VARIABLES, name)
    if column is None and variable:
        return variable_column(header, variable)
    return column


def numeric_columns(table: pd.DataFrame) -> list[str]:
    numeric = []
    for name in table:
        with suppress(InputError):
            if np.isfinite(numbers(table[name])).any():
                numeric.append(name)
    return numeric


def value_advice(table: pd.DataFrame) -> str:
    names = listing(numeric_columns(table), 30) or "none"
    return f"Say what to analyse with `value=`. The columns of numbers are: {names}."


def _need_common_units(tables: list[Source], request: Request) -> bool:
    """One table of gas exchange is analysed as it stands. Of several, one may be in mol and the next in mmol."""
    asks_for_gas_exchange = any(column_called(VARIABLES, name) for name in request.values)
    return asks_for_gas_exchange and len(tables) > 1 and all(is_gas_exchange(each.data, each) for each in tables)


def _content(item: TableSource, source: Source, request: Request) -> Content:
    is_gas = is_gas_exchange(item, source)
    if isinstance(item, Path) and (item.suffix.lower() not in SUFFIXES or looks_like_log(head(item))):
        return "gas exchange" if is_gas else "inputs"
    try:
        table = table_of(item)
    except InputError:
        return "gas exchange" if is_gas else "inputs"

    # A gas-exchange table that has its own heading for gs is read as one, so that its unit is converted.
    find = column_called if is_gas else value_column
    has_value = [find(table.header, name) is not None for name in request.values]
    has_all_values = bool(has_value) and all(has_value)
    if is_gas:
        needs_converting = heads_a_log(table.header) or source.unit is not None
        return "values" if has_all_values and not needs_converting else "gas exchange"
    if band_columns(table.header) or file_column(table):
        needs_inputs = request.model is not None or request.measures or any(map(is_formula, request.values))
        return "values" if has_all_values and not needs_inputs else "inputs"
    if any(has_value) and not request.model:
        return "values"
    written_by_measure = "status" in table.header and not MEASURES.keys().isdisjoint(table.header)
    return "values" if written_by_measure and not request.values else "unknown"


def _refuse_table_of_values(item: TableSource, source: Source, request: Request) -> None:
    """It must not be read as spectra of a few bands."""
    table = table_of(item).frame()
    if find_plant_column(table) is None or len(table.columns) >= _FEWEST_UNNAMED_BANDS:
        return
    with suppress(InputError):
        if getattr(read(replace(source, data=item)).inputs, "wavelengths_nm", None) is not None:
            return
    lack = f"There is no column {request.values[0]!r}" if request.values else "The table holds no spectra or photos"
    raise InputError(f"{lack}. {value_advice(table)}")


def _gas_exchange(logs: list[Source], request: Request, skipped: list[Refusal]) -> pd.DataFrame:
    needed = [*named_columns(request.choices), *request.values, *([request.rank] if request.rank else [])]
    leaves = read_leaves(logs, needed, request.sheet, skipped)
    for name, (low, high) in POSSIBLE.items():
        impossible = (leaves[name] < low) | (leaves[name] > high)
        if impossible.any():
            note(f"Left out {counted(int(impossible.sum()), 'reading')} of {name} that no leaf could give.")
            leaves[name] = leaves[name].mask(impossible)
    return leaves.astype("str").fillna("")


def _without_bands(table: Table) -> pd.DataFrame:
    bands = set(band_columns(table.header))
    kept = [column for column, name in enumerate(table.header) if name not in bands]
    return pd.concat([table.text(block, kept) for block in table.whole()], ignore_index=True)
