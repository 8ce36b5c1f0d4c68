"""A drought trial's leaves, brought to one row per plant and day."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.progress import note
from turgor.core.wording import listing
from turgor.io.gas_exchange.plant_days import shared_columns
from turgor.io.gas_exchange.readings import VARIABLES
from turgor.io.tables.keys import day_keys, days_of, is_open_order, name_key, name_keys
from turgor.io.tables.numbers import is_number

# No leaf comes near these. Slightly negative readings of shut stomata are noise, and dropping them would bias the mean.
_POSSIBLE = {"A": (-30, 120), "E": (-2, 60), "gs": (-0.1, 5)}


@dataclass(frozen=True)
class Trial:
    """The names of the columns, and the choices."""

    plant: str
    day: str
    treatment: str
    control: str
    batch: str | None = None
    variables: Sequence[str] = VARIABLES
    symptoms_from: Mapping[str, str] = field(default_factory=dict)
    """The first day of visible symptoms by batch; under "" for every batch."""
    date_order: str | None = None


def check(leaves: pd.DataFrame, trial: Trial) -> None:
    columns = [name for name in (trial.plant, trial.day, trial.treatment, trial.batch) if name]
    if len(set(columns)) < len(columns) or set(columns) & set(VARIABLES):
        raise InputError("The plant, day, treatment and batch each need a column of their own, other than A, E and gs.")
    if absent := [variable for variable in trial.variables if leaves[variable].isna().all()]:
        present = ",".join(variable for variable in VARIABLES if leaves[variable].notna().any())
        why = " A porometer, such as the LI-600, measures no A." if "A" in absent else ""
        raise InputError(
            f"The measurements have no {' or '.join(absent)}.{why} The paper's rule needs A, E and gs. "
            f"To label by what there is, give `variables={present!r}`."
        )
    treatments = set(name_keys(leaves[trial.treatment])) - {""}
    if name_key(trial.control) not in treatments or len(treatments) < 2:
        raise InputError(
            f"The column {trial.treatment!r} has {listing(sorted(treatments)) or 'no entries'}. "
            f"It needs the control ({trial.control!r}) and at least one other treatment. Check `control=`."
        )


def plant_means(leaves: pd.DataFrame, trial: Trial) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The user's columns, the keys and the mean values, with a row per plant and day."""
    written, days = days_of(leaves[trial.day], trial.date_order)
    keys = pd.DataFrame(
        {
            "batch": name_keys(leaves[trial.batch]) if trial.batch else "",
            "day": days,
            "plant": name_keys(leaves[trial.plant]),
            "treatment": name_keys(leaves[trial.treatment]),
        }
    )
    _check_one_treatment_each(keys, leaves, trial)
    in_order = [keys["batch"], _day_order(days), pd.Series(pd.factorize(keys["plant"])[0]), keys["treatment"]]
    groups = keys.groupby(in_order, sort=True).ngroup()
    leading = [name for name in (trial.plant, trial.day, trial.treatment, trial.batch) if name]
    # These would be taken for the spectrometer's once the labels are joined to spectra.
    dropped = [name for name in (*VARIABLES, "id", "obs", "instrument") if name not in leading]
    own = leaves.drop(columns=dropped, errors="ignore").assign(**{trial.day: written})

    measured = leaves[list(VARIABLES)].copy()
    flags = pd.DataFrame(index=leaves.index)
    for variable, (low, high) in _POSSIBLE.items():
        impossible = (measured[variable] < low) | (measured[variable] > high)
        flags[f"impossible {variable} left out"] = impossible
        measured.loc[impossible, variable] = np.nan
        if variable != "A":
            flags[f"impossible {variable} below 0, kept as noise"] = measured[variable] < 0
    flags["collapsed: A or gs is exactly 0"] = (measured[["A", "gs"]] == 0).any(axis=1)
    values = measured.groupby(groups).mean().assign(leaves=groups.value_counts())
    raised = flags.groupby(groups).any()
    raised["no values of its own"] = values[list(trial.variables)].isna().all(axis=1)
    values["flags"] = ["; ".join(raised.columns[row]) for row in raised.to_numpy()]
    return shared_columns(own, groups, leading), keys.groupby(groups).first(), values


def _check_one_treatment_each(keys: pd.DataFrame, leaves: pd.DataFrame, trial: Trial) -> None:
    named = keys[(keys["plant"] != "") & (keys["treatment"] != "")]
    several = named.groupby(["batch", "day", "plant"])["treatment"].transform("nunique") > 1
    if several.mean() > 0.5:
        note(f"Plants are numbered within each treatment, so each {trial.plant!r} is one plant per treatment.")
    elif several.any():
        row = leaves.loc[several.idxmax()]
        raise InputError(
            f"The plant {row[trial.plant]!r} has more than one treatment on day {row[trial.day]}. "
            "Correct its rows, or name the batch with `batch=`."
        )


def _day_kind(days: pd.Series) -> str:
    filled = days[days != ""]
    if all(map(is_number, filled.unique())):
        return "number"
    return "date" if filled.str.fullmatch(r"\d{4}-\d\d-\d\d").all() else "word"


def _day_order(days: pd.Series) -> pd.Series:
    """Numbers and dates by their value, D2 before D10, and anything else as it comes."""
    if (kind := _day_kind(days)) == "date":
        return days
    figures = days if kind == "number" else days.str.extract(r"^[^\d?]*(\d+)\D*$")[0]
    if kind == "number" or figures.nunique() == days.nunique():
        return pd.to_numeric(figures, errors="coerce").fillna(np.inf)
    return pd.Series(pd.factorize(days)[0], days.index)


def shows_symptoms(keys: pd.DataFrame, trial: Trial) -> pd.Series:
    """Whether each row's day is one of visible symptoms."""
    late = pd.Series(False, keys.index)
    for batch, day in trial.symptoms_from.items():
        if is_open_order(keys["day"]):
            raise InputError(
                "The order of day and month is ambiguous, and `symptoms_from=` needs it. Give `date_order=`."
            )
        rows = (keys["batch"] == name_key(batch)) | (not batch)
        if not rows.any():
            raise InputError(f"`symptoms_from=` names the batch {batch!r}, which no row has.")
        first = day_keys(pd.Series([day], name="`symptoms_from=`", dtype="str"), trial.date_order)
        kinds = _day_kind(keys["day"]), _day_kind(first)
        if first[0] not in set(keys["day"]) and (kinds[0] != kinds[1] or kinds[0] == "word"):
            raise InputError(f"`symptoms_from={day!r}` is not written as the days are, such as {keys['day'].max()}.")
        order = _day_order(pd.concat([keys["day"], first], ignore_index=True))
        if not (found := rows & (order[:-1] >= order.iloc[-1])).any():
            note(f"`symptoms_from={day!r}` is after the last day that was measured, so it labels nothing.")
        late |= found
    return late
