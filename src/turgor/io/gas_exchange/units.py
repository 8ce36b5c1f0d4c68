"""Whether E and gs are in mol or mmol, settled once for all the files of a run.

The two are a thousandfold apart, and only the driest leaves in mmol come near the wettest in mol. Those are told by
physics: in mol and mmol, E/gs is ten times the air's dryness in kPa, and A/gs is some tens.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from turgor.core.errors import InputError
from turgor.core.progress import note

_MOST_GS_MOL, _USUAL_GS_MOL, _LEAST_GS_MMOL = 3.0, 1.5, 0.5
_LEAST_E_PER_GS, _LEAST_A_PER_GS = 0.4, 8.0
_MOST_E_MOL, _LEAST_E_MMOL = 0.03, 0.01


@dataclass(frozen=True, eq=False)
class Measurements:
    """Of a table, or of one section of a log."""

    source: str
    values: pd.DataFrame
    """A, E and gs."""
    units: dict[str, str]
    """`mol`, `mmol` or `µmol`, for each of E and gs whose unit is stated."""
    usual_units: dict[str, str]
    """The instrument's own, where that is known."""


def in_common_units(parts: Sequence[Measurements]) -> pd.DataFrame:
    """All the rows, with E in mmol and gs in mol."""
    factors = {"mol": 1.0, "mmol": 1e-3, "µmol": 1e-6}
    evident = [_evident_gs_unit(part) for part in parts]
    frames = [
        part.values.assign(gs=part.values["gs"] * factors[_gs_unit(part, unit, "mmol" in evident)])
        for part, unit in zip(parts, evident, strict=True)
    ]
    beside_mmol = any(_top(part.values["E"]) >= _MOST_E_MOL for part in parts)
    for part, frame in zip(parts, frames, strict=True):
        unit = (part.usual_units | part.units).get("E") or _e_unit(part.source, frame, beside_mmol)
        frame["E"] *= factors[unit] / factors["mmol"]
    return pd.concat(frames, ignore_index=True)


def _evident_gs_unit(part: Measurements) -> str | None:
    if "gs" in part.units:
        return part.units["gs"]
    # Before the instrument's own, as the user may have converted its column.
    if _per_gs(part.values, "E") > _LEAST_E_PER_GS and _top(part.values["gs"]) <= _MOST_GS_MOL:
        return "mol"
    if "gs" in part.usual_units:
        return part.usual_units["gs"]
    if _top(part.values["gs"]) > _MOST_GS_MOL:
        return "mmol"
    return "mol" if _per_gs(part.values, "A") > _LEAST_A_PER_GS else None


def _gs_unit(part: Measurements, evident: str | None, beside_mmol: bool) -> str:
    top = _top(part.values["gs"])
    # Leaves that are this wide open would take up and lose far more.
    too_idle = top > _LEAST_GS_MMOL and pd.notna([_per_gs(part.values, "A"), _per_gs(part.values, "E")]).all()
    if evident or not top > 0:
        unit = evident or "mol"
    elif beside_mmol and (top > _USUAL_GS_MOL or pd.notna([_per_gs(part.values, name) for name in "AE"]).any()):
        unit = "mmol"
    elif beside_mmol or top > _USUAL_GS_MOL or too_idle:
        raise _untold(part.source, "gs", top)
    else:
        unit = "mol"
    if unit == "mmol" and "gs" not in part.units | part.usual_units:
        note(f"{part.source}: gs reaches {top:.3g}, and was taken as mmol m-2 s-1 and turned into mol.")
    return unit


def _e_unit(source: str, values: pd.DataFrame, beside_mmol: bool) -> str:
    """With gs in mol by now."""
    top, per_gs = _top(values["E"]), _per_gs(values, "E")
    if not 0 < top < _MOST_E_MOL or per_gs > _LEAST_E_PER_GS:
        return "mmol"
    if pd.isna(per_gs) and beside_mmol:
        if top < _LEAST_E_MMOL:
            raise _untold(source, "E", top)
        return "mmol"
    note(f"{source}: E reaches only {top:.3g}, and was taken as mol m-2 s-1 and turned into mmol.")
    return "mol"


def _untold(source: str, variable: str, top: float) -> InputError:
    return InputError(
        f"{source}: {variable} reaches {top:.3g}, which could be in mol or in mmol m-2 s-1. Put the unit in its "
        f"heading, as in '{variable} (mmol)', or give it as in `Source(data, unit='{variable}=mmol')`."
    )


def _top(values: pd.Series) -> float:
    return float(values.quantile(0.9))


def _per_gs(values: pd.DataFrame, variable: str) -> float:
    ratios = (values[variable] / values["gs"].where(values["gs"] > 0)).dropna()
    return float(ratios.median()) if len(ratios) else float("nan")
