"""Gas exchange from any instrument or table, as A (µmol m-2 s-1), E (mmol m-2 s-1) and gs (mol m-2 s-1)."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.progress import note, track
from turgor.io.gas_exchange.licor import Observations, heads_a_log, looks_like_log, read_log
from turgor.io.gas_exchange.plant_days import band_columns
from turgor.io.tables.keys import column_called, column_like
from turgor.io.tables.numbers import numbers
from turgor.io.tables.stack import stack_tables
from turgor.io.tables.table import SUFFIXES, distinct, open_table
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


def read_gas_exchange(paths: Sequence[Path]) -> pd.DataFrame:
    """A row per observation: `id` and the user's own columns, A, E and gs as numbers, then the instrument's columns.

    Of several files, those that can't be read are named and left out.
    """
    frame = pd.concat(_read_all(paths), axis=1)
    return frame.set_axis(distinct(frame.columns), axis=1)


def read_leaves(paths: Sequence[Path], needed: Sequence[str]) -> pd.DataFrame:
    """As read_gas_exchange, with only the `needed` of the instrument's columns, and each observation once."""
    own, values, others = _read_all(paths)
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


def chosen_variables(text: str) -> tuple[str, ...]:
    """From a list such as `gs,E`."""
    names = [name for name in text.split(",") if name.strip()]
    chosen = tuple(variable for variable in VARIABLES if _column(names, variable))
    if not chosen or len(chosen) < len(names):
        raise InputError(f"`variables={text!r}`: choose among A, E and gs, each once, such as `variables='E,gs'`.")
    return chosen


def is_gas_exchange(path: Path) -> bool:
    """Whether the file is a LI-COR log, or a table that has stomatal conductance and no spectra."""
    try:
        if looks_like_log(head(path)):
            return True
        if path.suffix.lower() not in SUFFIXES:
            return False
        header = open_table(path).header
        sideways = column_like(header, ["file(name)?|(wavelength|wvl)(nm)?"])
        return heads_a_log(header) or (bool(_column(header, "gs")) and not sideways and not band_columns(header))
    except InputError:
        return False


def _read_all(paths: Sequence[Path]) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The user's columns, A, E and gs, and the instrument's other columns."""
    parts = []
    for path in track(paths, "Reading files"):
        try:
            parts += _read(path)
        except InputError as error:
            if len(paths) == 1:
                raise
            note(f"Skipped {error}")
    if not parts:
        raise InputError("None of the files holds gas exchange. Give LI-COR logs, or a table with A, E and gs.")
    own, values, others = zip(*parts, strict=True)
    return stack_tables(own), pd.concat(values, ignore_index=True), stack_tables(others)


def _read(path: Path) -> list[tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]]:
    parts, done = [], 0
    for section in read_log(path) or [_plain_table(path)]:
        names = {variable: _column(list(section.measured), variable) for variable in VARIABLES}
        values = pd.DataFrame({variable: _values(path, section, variable, name) for variable, name in names.items()})
        if (values.fillna(0) == 0).all(axis=None):
            raise InputError(
                f"{path}: every A, E and gs is 0 or blank. If it is a workbook, give its text log, or recalculate it "
                "in a spreadsheet and save it."
            )
        own = section.own.rename(columns={variable: f"{variable}_own" for variable in VARIABLES})
        if "id" not in own:
            file_name = path.name.encode(errors="replace").decode()  # One from an old archive may not be UTF-8.
            own.insert(0, "id", [f"{file_name}:{row}" for row in range(done + 1, done + len(own) + 1)])
        parts.append((own, values, section.measured.drop(columns=list(filter(None, names.values())))))
        done += len(own)
    return parts


def _plain_table(path: Path) -> Observations:
    table = open_table(path)
    frame = table.frame().drop(columns=band_columns(table.header))
    names = [name for variable in VARIABLES if (name := _column(list(frame), variable))]
    if not names:
        raise InputError(f"{path}: not a LI-COR log, nor a table with the columns A, E and gs.")
    if {"stress", "reason", "flags"} <= set(frame):
        raise InputError(f"{path}: these are labels already. Give the measurements that they were made from.")
    units = dict(zip(table.header, table.units, strict=False))
    # In a table that `convert` wrote, the instrument's columns start at A.
    converted = {"obs", "instrument", "A"} <= set(frame)
    measured = frame.loc[:, "A":] if converted else frame[names]
    return Observations(frame.drop(columns=list(measured)), measured, units)


def _column(header: Sequence[str], variable: str) -> str | None:
    return column_like(header, [f"(?:{pattern}){_UNIT}" for pattern in _NAMES[variable]])


def _values(path: Path, section: Observations, variable: str, name: str | None) -> np.ndarray:
    if name is None:
        return np.full(len(section.own), np.nan)
    try:
        values = numbers(section.measured[name])
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    values[values == _MISSING] = np.nan
    wanted = _MOL[UNITS[variable].partition("mol")[0]]
    if stated := re.search(r"([µμum]?)mol", f"{section.units.get(name, '')} {name}".lower()):
        # A unit that lost its µ to a wrong encoding must not multiply A by a million.
        return values if variable == "A" else values * (_MOL[stated[1]] / wanted)
    # The usual units are a thousandfold apart, and no leaf comes near the gap between them.
    top = np.nanquantile(values, 0.9) if np.isfinite(values).any() else 0
    if variable == "gs" and top > 10:
        note(f"{path}: {name} reaches {top:.3g}, so it was taken as mmol m-2 s-1 and turned into mol.")
        return values / 1000
    if variable == "E" and 0 < top < 0.03:
        note(f"{path}: {name} reaches only {top:.3g}, so it was taken as mol m-2 s-1 and turned into mmol.")
        return values * 1000
    return values
