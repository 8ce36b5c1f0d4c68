"""Gas exchange per plant and day, and the tomato paper's labels: early drought when A, E and gs are all reduced."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.input_counts import InputCounts, Refusal
from turgor.core.progress import OnProgress, note, reporting
from turgor.core.result import figure_of
from turgor.core.wording import listing
from turgor.design.choices import Choices, Where
from turgor.design.days import Days
from turgor.design.design import Design, PlantDays
from turgor.design.names import name_key, name_keys
from turgor.design.replicates import shared_columns, they_differ_in, varying_columns
from turgor.design.resolve import resolve
from turgor.design.selection import named_columns
from turgor.design.treatments import find_control, refuse_stray_treatments
from turgor.io.gas_exchange.exports import VARIABLES
from turgor.io.gas_exchange.limits import POSSIBLE
from turgor.io.gas_exchange.readings import chosen_variables, read_leaves
from turgor.io.sheets import read_sheet
from turgor.io.source import Source, items
from turgor.io.tables.table import TableSource, with_own_types
from turgor.steps.label.early_drought import label_plant_days
from turgor.steps.label.sheet import LabelSheet, with_results

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Leaves of one plant differ widely, but seldom fall into two sets that are both this far apart and threefold.
_FAR_APART = {"A": 5, "E": 1.5, "gs": 0.1}
_FAR_APART_RATIO = 3


@dataclass(frozen=True, eq=False, repr=False)
class GasExchangeLabels(LabelSheet):
    """The labels, with each plant's mean A, E and gs, and the tests that they rest on."""

    days: Days
    """Of each row."""
    treatment: str | None
    batch: str | None
    species: str | None
    """The names of those columns."""
    control: str | None
    """None for a sheet of values alone."""
    variables: tuple[str, ...]

    def plot(self) -> "Figure":
        """Each variable over the days, with its significant days marked."""
        return figure_of(self)


def label_gas_exchange(
    *data: TableSource | Source | Sequence[TableSource],
    control: str | int | None = None,
    plant: str | None = None,
    day: str | None = None,
    treatment: str | None = None,
    design: TableSource | None = None,
    batch: str | None = None,
    variables: str | Sequence[str] = VARIABLES,
    symptoms_from: str | int | Mapping[str, str | int] | None = None,
    plant_pattern: str | None = None,
    day_pattern: str | None = None,
    date_order: str | None = None,
    in_year: int | None = None,
    where: Where = None,
    progress: OnProgress | None = None,
) -> GasExchangeLabels:
    """Average gas exchange per plant and day and, given controls, label the days of early drought.

    Those are the days when a treatment's A, E and gs are all significantly below those of the controls of its species.

    Args:
        data: LI-COR logs, tables or folders of them, or frames, with a row per leaf.
        control: The treatment of the watered plants. Without it there are no labels, and no treatment is needed.
        plant: The column that names the plants. Default: one called so.
        day: The column of dates or trial days. Default: one called so.
        treatment: The column of treatments. Default: one called so.
        design: A sheet with a row per plant and its treatment, for logs that name only the plant.
        batch: A column whose batches are each tested against their own controls. Default: one called so.
        variables: Those that must all be lower, such as `"E,gs"` for a porometer.
        symptoms_from: The first day of visible symptoms, or one for each batch. From then on it is `late_drought`.
        plant_pattern: A regular expression whose parentheses hold the plant, in a column or the log's name.
        day_pattern: The same for the day.
        date_order: How to read a date such as 7/8/21: `"dmy"`, `"mdy"` or `"ymd"`.
        in_year: The year of dates that are written without one.
        where: Use only the leaves that meet this condition, such as `"day=3,4"`, or all of a list of them.
        progress: Called as files are read.

    Returns:
        A row per plant and day, in the order of the days. `turgor.train` takes it as `labels=`, and its `plot()`
        draws the time courses.

    Example:
        >>> labels = turgor.label_gas_exchange("logs/", design="trial.csv", plant="plant", control="watered")
        >>> model = turgor.train("scans/", labels=labels)
    """
    choices = Choices(
        plant=plant,
        plant_pattern=plant_pattern,
        day=day,
        day_pattern=day_pattern,
        date_order=date_order,
        in_year=in_year,
        where=where,
        treatment=treatment,
        batch=batch,
    )
    chosen = chosen_variables(variables)
    if control is None and symptoms_from not in (None, {}):
        raise InputError("Late drought is a label of treated plants. Name the watered ones with `control=`.")

    with reporting(progress):
        skipped: list[Refusal] = []
        leaves = read_leaves(Source(data, date_order=date_order), named_columns(choices), design, skipped)
        trial = resolve(leaves, leaves["id"].tolist(), choices, read_sheet(design), measured=VARIABLES)
        _check_design(trial, needs_treatment=control is not None)
        measured = trial.table[list(VARIABLES)]
        trial = _without_instrument_columns(trial)
        treatment, batch, species = (trial.column(role) for role in ("treatment", "batch", "species"))
        if control is None or treatment is None:
            chosen = tuple(variable for variable in chosen if measured[variable].notna().any()) or chosen
        else:
            _check_measured(measured, chosen)
            find_control(trial.levels(treatment), str(control))

        plant_days = trial.plant_days()
        days = trial.days[plant_days.first_rows]
        own = shared_columns(trial, plant_days, [name for name in (treatment, batch, species) if name])
        keys = pd.DataFrame(
            {
                "batch": name_keys(own[batch]) if batch else "",
                "species": name_keys(own[species]) if species else "",
                "day": days.numbers,
                "plant": plant_days.plants,
                "treatment": name_keys(own[treatment]) if treatment else "",
            }
        )
        results = _plant_means(measured, trial, plant_days, chosen)
        reasons = _why_unused(measured[list(chosen)], results["reason"].to_numpy()[plant_days.of_row])
        counts = InputCounts.of(leaves["id"].iloc[trial.rows].tolist(), reasons, skipped)
        if control is not None:
            for column in filter(None, (batch, species)):
                note(f"Each {column!r} is tested against its own controls.")
            keys["late"] = _shows_symptoms(days, keys["batch"], symptoms_from)
            results = label_plant_days(keys, results, name_key(str(control)), chosen)

    order = keys.sort_values(["batch", "day"], kind="stable").index.to_numpy()
    table = with_results(own, results).iloc[order].reset_index(drop=True)
    control_name = None if control is None else str(control)
    return GasExchangeLabels(
        with_own_types(table, items(data)), counts, days[order], treatment, batch, species, control_name, chosen
    )


def _check_design(trial: Design, needs_treatment: bool) -> None:
    if trial.plant_column is None:
        raise InputError(f"No column plainly names the plants, among {listing(trial.table)}. Name it with `plant=`.")
    if not trial.days.dated:
        raise InputError("No column says on which day a leaf was measured. Name it with `day=`.")
    if needs_treatment and trial.column("treatment") is None:
        raise InputError(
            "The measurements have no column 'treatment'. Name theirs with `treatment=`, or give `design=`: "
            "a sheet with each plant's treatment."
        )
    columns = [name for role in ("plant", "day", "treatment", "batch") for name in trial.columns(role)[:1]]
    if len(set(columns)) < len(columns):
        raise InputError("The plant, day, treatment and batch each need a column of their own.")
    refuse_stray_treatments(trial)


def _without_instrument_columns(trial: Design) -> Design:
    """They would be taken for the spectrometer's once the labels are joined to spectra."""
    unwanted = [name for name in (*VARIABLES, "id", "obs", "instrument") if trial.role_of(name) is None]
    return replace(trial, table=trial.table.drop(columns=unwanted, errors="ignore"))


def _check_measured(measured: pd.DataFrame, variables: Sequence[str]) -> None:
    absent = [variable for variable in variables if measured[variable].isna().all()]
    if not absent:
        return
    present = ",".join(variable for variable in VARIABLES if measured[variable].notna().any())
    why = " A porometer, such as the LI-600, measures no A." if "A" in absent else ""
    raise InputError(
        f"The measurements have no {' or '.join(absent)}.{why} The paper's rule needs A, E and gs. "
        f"To label by what there is, give `variables={present!r}`."
    )


def _plant_means(leaves: pd.DataFrame, trial: Design, plant_days: PlantDays, variables: Sequence[str]) -> pd.DataFrame:
    """A row per plant and day: the `reason` why it has no means, its `flags`, A, E, gs and its number of `leaves`."""
    groups = plant_days.of_row
    leaves = leaves.copy()
    flags = pd.DataFrame(index=leaves.index)
    for variable, (low, high) in POSSIBLE.items():
        impossible = (leaves[variable] < low) | (leaves[variable] > high)
        flags[f"impossible {variable} left out"] = impossible
        leaves.loc[impossible, variable] = np.nan
        if variable != "A":
            flags[f"impossible {variable} below 0, kept as noise"] = leaves[variable] < 0
    flags["collapsed: A or gs is exactly 0"] = (leaves[["A", "gs"]] == 0).any(axis=1)
    means = leaves.groupby(groups).mean()
    raised = flags.groupby(groups).any()
    raised["no values of its own"] = means[list(variables)].isna().all(axis=1)

    reasons = pd.Series("", means.index, "str")
    far_apart = np.unique(np.concatenate([_far_apart(leaves[variable], groups) for variable in variables]))
    for group, columns in varying_columns(trial.others, groups, far_apart).items():
        reasons[group] = f"its leaves are too far apart to be replicates{they_differ_in(columns)}"
    about = pd.DataFrame({"reason": reasons, "flags": ["; ".join(raised.columns[row]) for row in raised.to_numpy()]})
    return pd.concat([about, means.where(reasons == "", axis=0)], axis=1).assign(leaves=np.bincount(groups))


def _why_unused(leaves: pd.DataFrame, reasons_of_plants: np.ndarray) -> np.ndarray:
    """For each leaf, why it is in no mean, or a blank."""
    has_value = np.any([values.between(*POSSIBLE[str(name)]) for name, values in leaves.items()], axis=0)
    return np.where(has_value, reasons_of_plants, f"it has no possible {' or '.join(leaves)}")


def _far_apart(values: pd.Series, groups: np.ndarray) -> np.ndarray:
    """The groups whose sorted values have a wide gap. Unlike their range, a gap doesn't grow with their number."""
    rising = values.sort_values()
    group_of_value = groups[rising.index]
    previous = rising.groupby(group_of_value).shift()
    wide = (rising - previous > _FAR_APART[str(values.name)]) & (rising > _FAR_APART_RATIO * previous)
    return group_of_value[wide]


def _shows_symptoms(
    days: Days, batches: pd.Series, first_days: str | int | Mapping[str, str | int] | None
) -> pd.Series:
    """Whether each row's day is one of visible symptoms. The batch "" stands for all."""
    late = pd.Series(False, batches.index)
    if first_days is None:
        return late
    if not isinstance(first_days, Mapping):
        first_days = {"": first_days}
    for batch, day in first_days.items():
        in_batch = (batches == name_key(str(batch))) | (batch == "")
        if not in_batch.any():
            raise InputError(f"`symptoms_from=` names the batch {batch!r}, which no row has.")
        since = in_batch & (days.numbers >= days.number_of(str(day), f"symptoms_from={day!r}"))
        if not since.any():
            note(f"`symptoms_from={day!r}` is after the last day that was measured, so it labels nothing.")
        late |= since
    return late
