"""Whether E and gs are in mol or in mmol.

A heading, the instrument or the user states the unit. The tables of a run that state none must share one, which their
values show or the user is asked for.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from turgor.core.errors import InputError
from turgor.core.progress import note
from turgor.core.wording import listing

_COMMON_UNITS = {"gs": "mol", "E": "mmol"}
_IN_MOL = {"mol": 1.0, "mmol": 1e-3, "µmol": 1e-6}
# A table's 90th percentile shows its unit, unless it lies between these: the driest leaves in mmol come near the
# wettest in mol.
_MOL_UP_TO = {"gs": 1.5, "E": 0.01}
_MMOL_ABOVE = {"gs": 3.0, "E": 0.06}
# E/gs is the difference between the mole fractions of water vapour in the leaf and in the air.
_MOST_E_PER_GS_MMOL_PER_MOL = 1000


@dataclass(frozen=True, eq=False)
class GasValues:
    """A, E and gs of a table, or of one section of a log, in the units of its file."""

    name: str
    """For messages."""
    values: pd.DataFrame
    stated_units: dict[str, str]
    """`mol`, `mmol` or `µmol`, for each of E and gs whose unit a heading or the user gives."""
    instrument_units: dict[str, str]
    """Those that the instrument writes, where it is known."""

    def unit(self, variable: str) -> str | None:
        return self.stated_units.get(variable) or self.instrument_units.get(variable)


def in_common_units(tables: Sequence[GasValues]) -> pd.DataFrame:
    """All the rows, with E in mmol and gs in mol."""
    shared_units = {variable: _shared_unit(tables, variable) for variable in _COMMON_UNITS}
    frames = []
    for table in tables:
        frame = table.values.copy()
        unstated_and_rescaled = False
        for variable, common_unit in _COMMON_UNITS.items():
            unit = table.unit(variable) or shared_units[variable]
            frame[variable] *= _IN_MOL[unit] / _IN_MOL[common_unit]
            if unit != common_unit and variable not in table.stated_units:
                unstated_and_rescaled = True
        if unstated_and_rescaled:
            _check_that_e_fits_gs(table, frame)
        frames.append(frame)
    return pd.concat(frames, ignore_index=True)


def _shared_unit(tables: Sequence[GasValues], variable: str) -> str:
    """The unit of all the tables that state none."""
    common_unit = _COMMON_UNITS[variable]
    levels = [(table.values[variable].quantile(0.9), table.name) for table in tables if not table.unit(variable)]
    levels = [(level, name) for level, name in levels if level > 0]
    if not levels:
        return common_unit
    lowest, name_of_lowest = min(levels)
    highest, name_of_highest = max(levels)
    some_in_mol = lowest <= _MOL_UP_TO[variable]
    some_in_mmol = highest > _MMOL_ABOVE[variable]
    if some_in_mol == some_in_mmol:
        beside = f", beside {highest:.3g} in {name_of_highest}" if some_in_mmol else ""
        raise InputError(
            f"{name_of_lowest}: {variable} reaches {lowest:.3g}{beside}, and could be in mol or in mmol m-2 s-1. "
            f"Put the unit in its heading, as in '{variable} (mmol)', or give the units of all such tables, "
            "as in `Source(data, unit='gs=mmol,E=mmol')`."
        )
    unit = "mol" if some_in_mol else "mmol"
    if unit != common_unit:
        note(
            f"{listing(name for _, name in levels)}: {variable} reaches {highest:.3g}, and was taken as {unit} m-2 s-1 "
            f"and turned into {common_unit}. If that is wrong, give `Source(data, unit='{variable}={common_unit}')`."
        )
    return unit


def _check_that_e_fits_gs(table: GasValues, converted: pd.DataFrame) -> None:
    open_leaves = converted[(converted["gs"] > 0) & converted["E"].notna()]
    if open_leaves.empty or (open_leaves["E"] / open_leaves["gs"]).median() <= _MOST_E_PER_GS_MMOL_PER_MOL:
        return
    option = "format='table'" if table.instrument_units else "unit='gs=mol,E=mmol'"
    raise InputError(
        f"{table.name}: E is far too high for its gs, so one of them could be in mol or in mmol m-2 s-1. "
        f"Put the units in their headings, as in 'gs (mol)', or give `Source(data, {option})`."
    )
