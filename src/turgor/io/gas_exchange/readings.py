"""Gas exchange from any instrument or table, as A (µmol m-2 s-1), E (mmol m-2 s-1) and gs (mol m-2 s-1)."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.numbers import numbers
from turgor.core.progress import note, track
from turgor.design.columns import PLANT, column_called, column_like
from turgor.design.dates import iso_times, parse_date
from turgor.io.files import files_at
from turgor.io.gas_exchange.exports import LABEL_COLUMNS, VARIABLES, read_export, variable_column
from turgor.io.gas_exchange.licor import Observations, heads_a_log, looks_like_log, read_log
from turgor.io.gas_exchange.units import Measurements, in_common_units
from turgor.io.layouts import band_columns
from turgor.io.source import GAS_EXCHANGE_FORMATS, UNSTATED, Source, sourced
from turgor.io.tables.stack import stack_tables
from turgor.io.tables.table import SUFFIXES, TableSource, distinct, source_name, table_of
from turgor.io.tables.text import head

UNITS = {"A": "µmol m⁻² s⁻¹", "E": "mmol m⁻² s⁻¹", "gs": "mol m⁻² s⁻¹"}
_PREFIXES = {"": "", "m": "m", "milli": "m", "µ": "µ", "μ": "µ", "u": "µ", "micro": "µ"}
_MISSING = -9999


@dataclass(frozen=True, eq=False)
class _Part:
    """A table, or one section of a log."""

    own: pd.DataFrame
    measurements: Measurements
    others: pd.DataFrame
    keys: list[str]
    """Of each row: the same in every copy of the log, or "" where that can't be told."""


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


def read_gas_exchange(data: Any) -> pd.DataFrame:
    """A row per observation: `id` and the user's own columns, A, E and gs as numbers, then the instrument's columns.

    Of several files, those that hold no observations are named and left out.
    """
    frame = pd.concat(_read_all(sources_at(data)), axis=1)
    return frame.set_axis(distinct(frame.columns), axis=1)


def read_leaves(data: Any, needed: Sequence[str], but: TableSource | None = None) -> pd.DataFrame:
    """As read_gas_exchange, with only the `needed` of the instrument's columns."""
    own, values, others = _read_all(sources_at(data, but))
    extra = [
        name
        for wanted in needed
        if not column_called([*own, *values], wanted) and (name := column_called(others, wanted))
    ]
    return pd.concat([own, others[list(dict.fromkeys(extra))], values], axis=1)


def chosen_variables(given: str | Sequence[str]) -> tuple[str, ...]:
    """From a list such as `gs,E`."""
    text = given if isinstance(given, str) else ",".join(given)
    names = [name for name in text.split(",") if name.strip()]
    chosen = tuple(variable for variable in VARIABLES if variable_column(names, variable))
    if not chosen or len(chosen) < len(names):
        raise InputError(f"`variables={text!r}`: choose among A, E and gs, each once, such as `variables='E,gs'`.")
    return chosen


def is_gas_exchange(table: TableSource, source: Source = UNSTATED) -> bool:
    """Whether it is a LI-COR log, or a table that has stomatal conductance and no spectra."""
    if source.format not in (None, "table"):
        return source.format in GAS_EXCHANGE_FORMATS
    try:
        if isinstance(table, Path):
            if looks_like_log(head(table)):
                return True
            if table.suffix.lower() not in SUFFIXES:
                return False
        header = table_of(table).header
        sideways = column_like(header, ["file(name)?|(wavelength|wvl)(nm)?"])
        return heads_a_log(header) or bool(variable_column(header, "gs") and not sideways and not band_columns(header))
    except InputError:
        return False


def _read_all(sources: Sequence[tuple[TableSource, Source]]) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The user's columns, A, E and gs, and the instrument's other columns, with each observation once."""
    parts, files = [], []
    for number, (table, source) in enumerate(track(sources, "Reading files")):
        try:
            found = _read(table, source)
        except InputError as error:
            # Without one table's plants, the tests of the others could come out differently.
            if len(sources) == 1 or _is_table_of_leaves(table):
                raise
            note(f"Skipped {error}")
        else:
            parts += found
            files += [number] * sum(len(part.own) for part in found)
    if not parts:
        raise InputError("None of the files holds gas exchange. Give LI-COR logs, or a table with A, E and gs.")
    values = in_common_units([part.measurements for part in parts])
    own, others = stack_tables([part.own for part in parts]), stack_tables([part.others for part in parts])
    firsts = _first_copies([key for part in parts for key in part.keys], files, values.to_numpy(), own)
    if not (kept := firsts == np.arange(len(firsts))).all():
        note(f"{(~kept).sum():,} rows repeat another file's, as a log's workbook does. Each observation counts once.")
        # One of the copies may be the one in which the user named the plants.
        own = own.where(own != "").groupby(firsts).first().fillna("").astype("str").reset_index(drop=True)
        values, others = values[kept].reset_index(drop=True), others[kept].reset_index(drop=True)
    if "datetime" in own and "instrument" in own:
        own["datetime"] = own.groupby("instrument")["datetime"].transform(lambda times: iso_times(times.tolist()))
    return own, values, others


def _first_copies(keys: Sequence[str], files: Sequence[int], values: np.ndarray, own: pd.DataFrame) -> np.ndarray:
    """For each row, the first with its key and its values in another file, or itself. A spreadsheet rounds them."""
    firsts = np.arange(len(keys))
    seen: dict[str, list[int]] = {}
    plants = column_like(own, PLANT)
    # Two instruments may log like leaves at once. A spreadsheet turns 007 into 7.
    names = own[plants].str.lstrip("0").tolist() if plants else [""] * len(keys)

    def is_copy(row: int, other: int) -> bool:
        alike = np.allclose(values[other], values[row], 0.01, 1e-4, equal_nan=True)
        return files[other] != files[row] and alike and len({names[row], names[other]} - {""}) < 2

    for row, key in enumerate(keys):
        earlier = seen.setdefault(key, []) if key else []
        if (first := next((other for other in earlier if is_copy(row, other)), None)) is None:
            earlier.append(row)
        else:
            firsts[row] = first
    return firsts


def _is_table_of_leaves(table: TableSource) -> bool:
    with suppress(InputError):
        header = table_of(table).header
        return bool(variable_column(header, "gs")) and not heads_a_log(header) and not set(header) >= LABEL_COLUMNS
    return False


def _read(table: TableSource, source: Source) -> list[_Part]:
    parts, done, place = [], 0, source_name(table)
    sections = read_log(table) if isinstance(table, Path) and source.format in (None, "licor") else []
    for section in sections or [read_export(table_of(table), source.format, source.date_order)]:
        names = {variable: variable_column(list(section.measured), variable) for variable in VARIABLES}
        values = pd.DataFrame({variable: _numbers(place, section, name) for variable, name in names.items()})
        if (values.fillna(0) == 0).all(axis=None):
            raise InputError(
                f"{place}: every A, E and gs is 0 or blank. If it is a workbook, give its text log, or recalculate it "
                "in a spreadsheet and save it."
            )
        own = section.own.rename(columns={variable: f"{variable}_own" for variable in VARIABLES})
        rows = range(done + 1, done + len(own) + 1)
        if {"datetime", "obs"} <= set(own) and own["datetime"].ne("").all():
            keys = [f"{number} {_minute(time)}" for number, time in zip(own["obs"], own["datetime"], strict=True)]
        else:
            keys = [f"{table.with_suffix('')}:{row}" if isinstance(table, Path) else "" for row in rows]
        if "id" not in own:
            # The name of a file from an old archive may not be UTF-8.
            prefix = f"{table.name.encode(errors='replace').decode()}:" if isinstance(table, Path) else ""
            own.insert(0, "id", [f"{prefix}{row}" for row in rows])
        others = section.measured.drop(columns=list(filter(None, names.values())))
        measurements = Measurements(place, values, _units(section, names, source), section.usual_units)
        parts.append(_Part(own, measurements, others, keys))
        done += len(own)
    return parts


def _minute(time: str) -> str:
    """The same however a spreadsheet writes the date, and if it drops the seconds."""
    found = parse_date(time, "dmy") or parse_date(time, "mdy")
    return f"{sorted([found.day, found.month])} {found:%Y %H:%M}" if found else time


def _units(section: Observations, names: dict[str, str | None], source: Source) -> dict[str, str]:
    """By the file, or by the user for an unknown instrument. A has none: its µ is easily lost to a wrong encoding."""
    units = {name: unit for name, unit in source.gas_units.items() if name not in section.usual_units}
    for variable in ("E", "gs"):
        name = names[variable] or ""
        if stated := re.search(r"(micro|milli|[µμum]?)mol", f"{section.units.get(name, '')} {name}".lower()):
            units[variable] = f"{_PREFIXES[stated[1]]}mol"
    return units


def _numbers(place: str, section: Observations, name: str | None) -> np.ndarray:
    if name is None:
        return np.full(len(section.own), np.nan)
    try:
        values = numbers(section.measured[name])
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    return np.where(values == _MISSING, np.nan, values)
