"""Gas exchange from any instrument or table, as A (µmol m-2 s-1), E (mmol m-2 s-1) and gs (mol m-2 s-1)."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.progress import note, track
from turgor.io.files import files_at
from turgor.io.gas_exchange.licor import Observations, heads_a_log, looks_like_log, read_log
from turgor.io.layouts import band_columns
from turgor.io.tables.keys import column_called, column_like
from turgor.io.tables.numbers import numbers
from turgor.io.tables.stack import stack_tables
from turgor.io.tables.table import SUFFIXES, TableSource, distinct, source_name, table_of
from turgor.io.tables.text import head

VARIABLES = ("A", "E", "gs")
UNITS = {"A": "µmol m⁻² s⁻¹", "E": "mmol m⁻² s⁻¹", "gs": "mol m⁻² s⁻¹"}
_UNIT = r"([µμum]?mol\w*)?"
_NAMES = {
    "A": ("a", "photo|anet|an|pn|asat", "(net)?(assimilation|photosynthesis)(rate)?"),
    "E": ("e", "trmmol|emm|eapparent|tr", "transpiration(rate)?"),
    "gs": ("gs", "gsw|cond", "(stomatal)?conductance"),
}
_MOL = {"": 1.0, "m": 1e-3, "µ": 1e-6, "μ": 1e-6, "u": 1e-6}
_MISSING = -9999
_LABEL_COLUMNS = {"stress", "reason", "flags"}


@dataclass(frozen=True, eq=False)
class _Part:
    """A table, or one section of a log."""

    source: str
    own: pd.DataFrame
    values: pd.DataFrame
    others: pd.DataFrame
    unstated: dict[str, str]
    """The heading of each variable whose unit is not given."""


def sources_at(
    data: Sequence[TableSource | Sequence[TableSource]], but: TableSource | None = None
) -> list[TableSource]:
    """Each frame, and each file that is named or lies in a folder that is, other than the file `but`."""
    items = [item for given in data for item in (given if isinstance(given, list | tuple) else [given])]
    files = files_at([Path(item) for item in items if isinstance(item, str | PathLike)])
    left_out = Path(but).resolve() if isinstance(but, str | PathLike) else None
    frames = [item for item in items if not isinstance(item, str | PathLike)]
    return [*(file.path for file in files if file.path.resolve() != left_out), *frames]


def read_gas_exchange(sources: Sequence[TableSource]) -> pd.DataFrame:
    """A row per observation: `id` and the user's own columns, A, E and gs as numbers, then the instrument's columns.

    Of several files, those that hold no observations are named and left out.
    """
    frame = pd.concat(_read_all(sources), axis=1)
    return frame.set_axis(distinct(frame.columns), axis=1)


def read_leaves(sources: Sequence[TableSource], needed: Sequence[str]) -> pd.DataFrame:
    """As read_gas_exchange, with only the `needed` of the instrument's columns, and each observation once."""
    own, values, others = _read_all(sources)
    extra = [
        name
        for wanted in needed
        if not column_called([*own, *values], wanted) and (name := column_called(others, wanted))
    ]
    leaves = pd.concat([own, others[list(dict.fromkeys(extra))], values], axis=1)
    if {"datetime", "obs"} <= set(own):
        # An LI-6800 saves every log twice, as text and as a workbook.
        twice = pd.concat([own[["datetime", "obs"]], values.round(6)], axis=1).duplicated() & (own["datetime"] != "")
        if twice.any():
            note(f"{twice.sum():,} observations are in two files, such as a log and its workbook. Each counts once.")
        leaves = leaves[~twice].reset_index(drop=True)
    return leaves


def chosen_variables(given: str | Sequence[str]) -> tuple[str, ...]:
    """From a list such as `gs,E`."""
    text = given if isinstance(given, str) else ",".join(given)
    names = [name for name in text.split(",") if name.strip()]
    chosen = tuple(variable for variable in VARIABLES if _column(names, variable))
    if not chosen or len(chosen) < len(names):
        raise InputError(f"`variables={text!r}`: choose among A, E and gs, each once, such as `variables='E,gs'`.")
    return chosen


def is_gas_exchange(source: TableSource) -> bool:
    """Whether it is a LI-COR log, or a table that has stomatal conductance and no spectra."""
    try:
        if isinstance(source, Path):
            if looks_like_log(head(source)):
                return True
            if source.suffix.lower() not in SUFFIXES:
                return False
        header = table_of(source).header
        sideways = column_like(header, ["file(name)?|(wavelength|wvl)(nm)?"])
        return heads_a_log(header) or (bool(_column(header, "gs")) and not sideways and not band_columns(header))
    except InputError:
        return False


def _read_all(sources: Sequence[TableSource]) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The user's columns, A, E and gs, and the instrument's other columns."""
    parts = []
    for source in track(sources, "Reading files"):
        try:
            parts += _read(source)
        except InputError as error:
            # Without one table's plants, the tests of the others could come out differently.
            if len(sources) == 1 or _is_table_of_leaves(source):
                raise
            note(f"Skipped {error}")
    if not parts:
        raise InputError("None of the files holds gas exchange. Give LI-COR logs, or a table with A, E and gs.")
    _settle_units(parts)
    values = pd.concat([part.values for part in parts], ignore_index=True)
    return stack_tables([part.own for part in parts]), values, stack_tables([part.others for part in parts])


def _is_table_of_leaves(source: TableSource) -> bool:
    with suppress(InputError):
        header = table_of(source).header
        return bool(_column(header, "gs")) and not heads_a_log(header) and not set(header) >= _LABEL_COLUMNS
    return False


def _read(source: TableSource) -> list[_Part]:
    parts, done, place = [], 0, source_name(source)
    for section in (isinstance(source, Path) and read_log(source)) or [_plain_table(source)]:
        names = {variable: _column(list(section.measured), variable) for variable in VARIABLES}
        values = pd.DataFrame({variable: _numbers(place, section, name) for variable, name in names.items()})
        if (values.fillna(0) == 0).all(axis=None):
            raise InputError(
                f"{place}: every A, E and gs is 0 or blank. If it is a workbook, give its text log, or recalculate it "
                "in a spreadsheet and save it."
            )
        unstated = {}
        # A is left alone: a unit that lost its µ to a wrong encoding must not multiply it by a million.
        for variable in ("E", "gs"):
            name = names[variable] or ""
            if stated := re.search(r"([µμum]?)mol", f"{section.units.get(name, '')} {name}".lower()):
                values[variable] *= _MOL[stated[1]] / _MOL[UNITS[variable].partition("mol")[0]]
            elif values[variable].notna().any():
                unstated[variable] = name
        own = section.own.rename(columns={variable: f"{variable}_own" for variable in VARIABLES})
        if "id" not in own:
            # The name of a file from an old archive may not be UTF-8.
            prefix = f"{source.name.encode(errors='replace').decode()}:" if isinstance(source, Path) else ""
            own.insert(0, "id", [f"{prefix}{row}" for row in range(done + 1, done + len(own) + 1)])
        others = section.measured.drop(columns=list(filter(None, names.values())))
        parts.append(_Part(place, own, values, others, unstated))
        done += len(own)
    return parts


def _settle_units(parts: Sequence[_Part]) -> None:
    """Where no unit is stated. The usual ones are a thousandfold apart, and only the driest leaves come between.

    So a file of such leaves alone takes the unit of the files with the same heading that leave no doubt.
    """
    tops = {
        (number, variable, name): part.values[variable].quantile(0.9)
        for number, part in enumerate(parts)
        for variable, name in part.unstated.items()
    }
    for (number, variable, name), top in tops.items():
        highest = max(other for key, other in tops.items() if key[1:] == (variable, name))
        part = parts[number]
        if variable == "gs" and (top > 3 or (top > 1.5 and highest > 10)):
            note(f"{part.source}: {name} reaches {top:.3g}, so it was taken as mmol m-2 s-1 and turned into mol.")
            part.values[variable] /= 1000
        elif variable == "E" and 0 < top < 0.03 and (top < 0.01 or highest < 0.03):
            note(f"{part.source}: {name} reaches only {top:.3g}, so it was taken as mol m-2 s-1 and turned into mmol.")
            part.values[variable] *= 1000


def _plain_table(source: TableSource) -> Observations:
    table = table_of(source)
    frame = table.frame().drop(columns=band_columns(table.header))
    names = [name for variable in VARIABLES if (name := _column(list(frame), variable))]
    if not names:
        raise InputError(f"{table.source}: not a LI-COR log, nor a table with the columns A, E and gs.")
    if set(frame) >= _LABEL_COLUMNS:
        raise InputError(f"{table.source}: these are labels already. Give the measurements that they were made from.")
    units = dict(zip(table.header, table.units, strict=False))
    # In a table that `convert` wrote, the instrument's columns start at A.
    converted = {"obs", "instrument", "A"} <= set(frame)
    measured = frame.loc[:, "A":] if converted else frame[names]
    return Observations(frame.drop(columns=list(measured)), measured, units)


def _column(header: Sequence[str], variable: str) -> str | None:
    return column_like(header, [f"(?:{pattern}){_UNIT}" for pattern in _NAMES[variable]])


def _numbers(place: str, section: Observations, name: str | None) -> np.ndarray:
    if name is None:
        return np.full(len(section.own), np.nan)
    try:
        values = numbers(section.measured[name])
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    return np.where(values == _MISSING, np.nan, values)
