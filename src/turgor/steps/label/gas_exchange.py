"""Gas exchange per plant and day, and the tomato paper's labels: early drought when A, E and gs are all reduced."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.progress import OnProgress, note, reporting
from turgor.core.samples import find_column
from turgor.core.target import GAS_EXCHANGE_LABELS
from turgor.core.wording import listing
from turgor.design.columns import BATCH, column_called, column_like
from turgor.design.days import Days, holds_dates, read_days
from turgor.design.design import Design, PlantDays
from turgor.design.names import name_key, name_keys, paired_keys
from turgor.io.averaging import shared_columns
from turgor.io.design import pattern_columns, plant_column, read_design
from turgor.io.gas_exchange.exports import VARIABLES
from turgor.io.gas_exchange.readings import chosen_variables, read_leaves
from turgor.io.pooling import separating_columns
from turgor.io.source import Source, items
from turgor.io.tables.table import TableSource, read_table, source_name, with_own_types
from turgor.steps.label.sheet import LabelSheet, with_results

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NORMAL, EARLY, LATE = GAS_EXCHANGE_LABELS
ALPHA = 0.05
FEW_PLANTS = 5
# No leaf comes near these. Slightly negative readings of shut stomata are noise, and dropping them would bias the mean.
POSSIBLE = {"A": (-30, 120), "E": (-2, 60), "gs": (-0.1, 5)}
# Leaves of one plant differ widely, but seldom both by this much and threefold.
_APART = {"A": 5, "E": 1.5, "gs": 0.1}


@dataclass(frozen=True, eq=False, repr=False)
class GasExchangeLabels(LabelSheet):
    """The labels, with each plant's mean A, E and gs, and the tests that they rest on."""

    days: Days
    """Of each row."""
    treatment: str | None
    batch: str | None
    """The names of those columns."""
    control: str | None
    """None for a sheet of values alone."""
    variables: tuple[str, ...]

    def plot(self) -> "Figure":
        """Each variable over the days, with its significant days marked."""
        from turgor.steps.label.time_course import time_course

        return time_course(self)


def label_gas_exchange(
    *data: TableSource | Source | Sequence[TableSource],
    control: str | int | None = None,
    plant: str | None = None,
    day: str | None = None,
    treatment: str = "treatment",
    design: TableSource | None = None,
    batch: str | None = None,
    variables: str | Sequence[str] = VARIABLES,
    symptoms_from: str | int | Mapping[str, str | int] | None = None,
    plant_pattern: str | None = None,
    day_pattern: str | None = None,
    date_order: str | None = None,
    progress: OnProgress | None = None,
) -> GasExchangeLabels:
    """Average gas exchange per plant and day and, given controls, label the days of early drought.

    Those are the days when a treatment's A, E and gs are all significantly below the controls'.

    Args:
        data: LI-COR logs, tables or folders of them, or frames, with a row per leaf.
        control: The treatment of the watered plants. Without it there are no labels, and no treatment is needed.
        plant: The column that names the plants. Default: one called so.
        day: The column of dates or trial days. Default: one called so.
        treatment: The column of treatments.
        design: A sheet with a row per plant and its treatment, for logs that name only the plant.
        batch: A column whose batches are each tested against their own controls. Default: one called so.
        variables: Those that must all be lower, such as `"E,gs"` for a porometer.
        symptoms_from: The first day of visible symptoms, or one for each batch. From then on it is `late_drought`.
        plant_pattern: A regular expression whose parentheses hold the plant, in a column or the log's name.
        day_pattern: The same for the day.
        date_order: How to read a date such as 7/8/21: `"dmy"`, `"mdy"` or `"ymd"`.
        progress: Called as files are read.

    Returns:
        A row per plant and day, in the order of the days. `turgor.train` takes it as `labels=`, and its `plot()`
        draws the time courses.

    Example:
        >>> labels = turgor.label_gas_exchange("logs/", design="trial.csv", plant="plant", control="watered")
        >>> model = turgor.train("scans/", labels=labels)
    """
    with reporting(progress):
        chosen = chosen_variables(variables)
        control = None if control is None else str(control)
        if control is None and symptoms_from not in (None, {}):
            raise InputError("Late drought is a label of treated plants. Name the watered ones with `control=`.")
        needed = list(filter(None, [plant, day or "date", treatment, batch or "batch"]))
        leaves = read_leaves(Source(data, date_order=date_order), needed, but=design)
        ids = leaves["id"].tolist()
        found = pattern_columns(leaves, ids, plant=plant, plant_pattern=plant_pattern, day=day, day_pattern=day_pattern)
        leaves = leaves.assign(**found)
        plant = "plant" if plant_pattern else find_column(leaves, plant) if plant else plant_column(leaves)
        if plant is None:
            raise InputError(f"No column plainly names the plants, among {listing(leaves)}. Name it with `plant=`.")
        if design is not None:
            leaves = _with_sheet(leaves, design, plant, treatment)
        elif control is not None and not column_called(leaves, treatment):
            raise InputError(
                f"The measurements have no column {treatment!r}. Name theirs with `treatment=`, or give `design=`: "
                "a sheet with each plant's treatment."
            )
        optional = control is None and treatment == "treatment"
        treated = column_called(leaves, treatment) if optional else find_column(leaves, treatment)
        batch = find_column(leaves, batch) if batch else column_like(leaves, BATCH)
        if batch and control is not None:
            note(f"Each {batch!r} is tested against its own controls.")
        day = "day" if day_pattern else day and find_column(leaves, day)
        roles = list(filter(None, [plant, day, treated, batch]))
        if len(set(roles)) < len(roles) or set(roles) & set(VARIABLES):
            raise InputError(
                "The plant, day, treatment and batch each need a column of their own, other than A, E and gs."
            )
        if treated and control is not None:
            _check_testable(leaves, treated, control, chosen)
        else:
            chosen = tuple(variable for variable in chosen if leaves[variable].notna().any()) or chosen

        # These would be taken for the spectrometer's once the labels are joined to spectra.
        dropped = {*VARIABLES, "id", "obs", "instrument"} - set(roles)
        own = leaves.drop(columns=list(dropped), errors="ignore")
        trial = _one_treatment_each(read_design(own, ids, plant=plant, day=day, date_order=date_order), treated, batch)
        if not trial.days.dated:
            raise InputError("No column says on which day a leaf was measured. Name it with `day=`.")
        plant_days = trial.plant_days()
        columns = shared_columns(trial, plant_days, list(filter(None, [treated, batch])))
        days = trial.days[plant_days.first_rows]
        keys = pd.DataFrame(
            {
                "batch": name_keys(columns[batch]) if batch else "",
                "day": days.numbers,
                "plant": plant_days.plants,
                "treatment": name_keys(columns[treated]) if treated else "",
            }
        )
        results = _plant_means(leaves, trial, plant_days, chosen)
        if control is not None:
            late = _shows_symptoms(days, keys["batch"], symptoms_from, date_order)
            results = _labels(keys, results, late, control, chosen)
        table = with_results(columns, results)
        order = keys.sort_values(["batch", "day"], kind="stable").index.to_numpy()
        table = with_own_types(table.iloc[order].reset_index(drop=True), items(data))
        return GasExchangeLabels(table, days[order], treated, batch, control, chosen)


def _with_sheet(leaves: pd.DataFrame, source: TableSource, plant: str, treatment: str) -> pd.DataFrame:
    """`leaves` with the columns of the trial's sheet. A cell that they have filled in already stays as it is."""
    sheet, name = read_table(source), source_name(source)
    sheet_plant = column_called(sheet, plant) or plant_column(sheet) or column_like(sheet, ["id"])
    if sheet_plant is None:
        raise InputError(f"{name}: found no column of plants among {listing(sheet)}. Call it {plant!r}.")
    sheet = sheet[sheet[sheet_plant] != ""].drop_duplicates()
    keys, sheet_keys = paired_keys(leaves[plant], sheet[sheet_plant])
    if (batch := column_like(leaves, BATCH)) and (sheet_batch := column_like(sheet, BATCH)):
        keys, sheet_keys = keys + "\n" + name_keys(leaves[batch]), sheet_keys + "\n" + name_keys(sheet[sheet_batch])
    if (twice := sheet_keys.duplicated()).any():
        raise InputError(
            f"{name}: the plant {sheet[sheet_plant][twice].iloc[0]!r} has more than one row, and they differ. "
            "Keep one row for each plant."
        )
    if not (known := keys.isin(sheet_keys)).any():
        raise InputError(
            f"{name} names none of the measured plants. It has {listing(sheet[sheet_plant], 5)}, and the "
            f"measurements have {listing(leaves[plant].unique(), 5)}. Use the same names in both."
        )
    if unknown := list(filter(None, leaves[plant][~known].unique())):
        note(f"{name} has no row for the plants {listing(unknown)}.")
    added = sheet.drop(columns=sheet_plant).set_axis(sheet_keys).reindex(keys).fillna("").set_axis(leaves.index)
    leaves = leaves.copy()
    for column in added:
        if (own := column_called(leaves, column)) is None:
            leaves[column] = added[column]
        elif leaves[own].dtype == "str":
            logged, planned = name_keys(leaves[own]), name_keys(added[column])
            differ = (logged != "") & (planned != "") & (logged != planned)
            # An instrument repeats the last treatment typed, until someone changes it.
            if column_called([own], treatment) and (swapped := differ & logged.isin(name_keys(sheet[column]))).any():
                row = swapped.idxmax()
                raise InputError(
                    f"{name} has the plant {leaves[plant][row]!r} as {added[column][row]!r}, but the measurements as "
                    f"{leaves[own][row]!r}. Correct the wrong one. To go by the sheet, give its column another name, "
                    "and that as `treatment=`."
                )
            if differ.any():
                note(f"{name} and the measurements disagree about {column!r}. The measurements' entries are used.")
            leaves[own] = leaves[own].where(leaves[own] != "", added[column])
    return leaves


def _check_testable(leaves: pd.DataFrame, treatment: str, control: str, variables: Sequence[str]) -> None:
    if absent := [variable for variable in variables if leaves[variable].isna().all()]:
        present = ",".join(variable for variable in VARIABLES if leaves[variable].notna().any())
        why = " A porometer, such as the LI-600, measures no A." if "A" in absent else ""
        raise InputError(
            f"The measurements have no {' or '.join(absent)}.{why} The paper's rule needs A, E and gs. "
            f"To label by what there is, give `variables={present!r}`."
        )
    treatments = set(name_keys(leaves[treatment])) - {""}
    if name_key(control) not in treatments or len(treatments) < 2:
        raise InputError(
            f"The column {treatment!r} has {listing(sorted(treatments)) or 'no entries'}. "
            f"It needs the control ({control!r}) and at least one other treatment. Check `control=`."
        )


def _one_treatment_each(trial: Design, treatment: str | None, batch: str | None) -> Design:
    """With plants of one name told apart by their batch and treatment, unless a second treatment is only a slip."""
    apart = trial.split_by([name for name in (batch, treatment) if name and name in trial.others])
    if treatment is None:
        return apart
    names = [name_keys(apart.names[name]) for name in apart.names if name != treatment]
    given = name_keys(apart.names[treatment]).replace("", None)
    several = given.groupby([*names, trial.days.numbers]).transform("nunique")[given.notna()] > 1
    if several.mean() > 0.5:
        if treatment in trial.others:
            note(f"Plants are numbered within each treatment, so each {trial.plant_column!r} is one per treatment.")
    elif several.any():
        row = several.idxmax()
        raise InputError(
            f"The plant {trial.names.iloc[row, 0]!r} has more than one treatment on day {trial.days.cells[row]}. "
            "Correct its rows, or name the batch with `batch=`."
        )
    return apart


def _plant_means(leaves: pd.DataFrame, trial: Design, plant_days: PlantDays, variables: Sequence[str]) -> pd.DataFrame:
    """A row per plant and day: the `reason` why it has no means, its `flags`, A, E, gs and its number of `leaves`."""
    groups = plant_days.of_row
    measured = leaves[list(VARIABLES)].copy()
    flags = pd.DataFrame(index=leaves.index)
    for variable, (low, high) in POSSIBLE.items():
        impossible = (measured[variable] < low) | (measured[variable] > high)
        flags[f"impossible {variable} left out"] = impossible
        measured.loc[impossible, variable] = np.nan
        if variable != "A":
            flags[f"impossible {variable} below 0, kept as noise"] = measured[variable] < 0
    flags["collapsed: A or gs is exactly 0"] = (measured[["A", "gs"]] == 0).any(axis=1)
    means = measured.groupby(groups).mean()
    raised = flags.groupby(groups).any()
    raised["no values of its own"] = means[list(variables)].isna().all(axis=1)
    # Such a column may part plants or only hours. Splitting by it could count one plant twice in a test.
    reason = pd.Series("", means.index, "str")
    for variable in variables:

        def disagree(low: np.ndarray, high: np.ndarray, apart: float = _APART[variable]) -> np.ndarray:
            return (high - low > apart) & (high > 3 * low)

        parting = pd.Series(separating_columns(trial.others, groups, measured[variable].to_numpy(), disagree))
        reason[parting != ""] = parting.map(
            "its leaves disagree, and {!r} separates them; if that only counts leaves, call it 'leaf'".format
        )
    about = pd.DataFrame({"reason": reason, "flags": ["; ".join(raised.columns[row]) for row in raised.to_numpy()]})
    return pd.concat([about, means.where(reason == "", axis=0)], axis=1).assign(leaves=np.bincount(groups))


def _shows_symptoms(
    days: Days, batches: pd.Series, first_days: str | int | Mapping[str, str | int] | None, date_order: str | None
) -> pd.Series:
    """Whether each row's day is one of visible symptoms. The batch "" stands for all."""
    late = pd.Series(False, batches.index)
    if first_days is None:
        return late
    for batch, day in first_days.items() if isinstance(first_days, Mapping) else [("", first_days)]:
        if holds_dates(days.cells):
            days.require_order()
        if not (rows := (batches == name_key(str(batch))) | (batch == "")).any():
            raise InputError(f"`symptoms_from=` names the batch {batch!r}, which no row has.")
        both = None
        with suppress(InputError):
            both = read_days(pd.Series([*days.cells, str(day)], dtype="str"), date_order)
        if both is None or len(both.words) != len(days.words):
            raise InputError(f"`symptoms_from={day!r}` is not written as the days are, such as {days.names().max()}.")
        if not (found := rows & (both.numbers[:-1] >= both.numbers[-1])).any():
            note(f"`symptoms_from={day!r}` is after the last day that was measured, so it labels nothing.")
        late |= found
    return late


def _labels(
    keys: pd.DataFrame, means: pd.DataFrame, late: pd.Series, control: str, variables: Sequence[str]
) -> pd.DataFrame:
    """The label, the means and the tests of each plant-day, whose batch, day, plant and treatment are in `keys`."""
    lacks = {"plant": keys["plant"] < 0, "day": keys["day"].isna(), "treatment": keys["treatment"] == ""}
    reasons = np.select(list(lacks.values()), [f"no {what} is given" for what in lacks], means["reason"].to_numpy(str))
    results = {row: {"stress": "", "reason": str(reason)} for row, reason in enumerate(reasons) if reason}
    for _, day in keys.drop(index=list(results)).groupby(["batch", "day"]):
        results |= _label_day(day, means, control, variables, late[day.index[0]])
    statistics = [f"{name}_{v}" for v in variables for name in ("control", "treated", "n_control", "n_treated", "p")]
    table = pd.DataFrame.from_dict(results, "index").reindex(
        keys.index, columns=["stress", "reason", "flags", *statistics]
    )
    table["flags"] = [
        "; ".join(filter(None, both)) for both in zip(means["flags"], table["flags"].fillna(""), strict=True)
    ]
    table = table.astype({name: "Int64" for name in statistics if name.startswith("n_")})
    return pd.concat([table.iloc[:, :3], means.iloc[:, 2:], table.iloc[:, 3:]], axis=1)


def _label_day(
    day: pd.DataFrame, values: pd.DataFrame, control: str, variables: Sequence[str], late: bool
) -> dict[int, dict[str, Any]]:
    is_control = day["treatment"] == name_key(control)
    controls = day.index[is_control]
    results: dict[int, dict[str, Any]] = {}
    verdicts = []
    for _, treated in day[~is_control].groupby("treatment"):
        verdict = _compare(values.loc[controls], values.loc[treated.index], variables)
        if late:
            verdict |= {"stress": LATE, "reason": ""}
        results |= dict.fromkeys(treated.index, verdict)
        verdicts.append(verdict)
    # Controls go unlabelled with the rest of their day: a day with one class only would teach a model the day.
    if late or any(verdict["stress"] for verdict in verdicts):
        outcome = {"stress": NORMAL, "reason": ""}
    else:
        outcome = {
            "stress": "",
            "reason": verdicts[0]["reason"] if verdicts else "can't be tested: only controls that day",
        }
    return results | dict.fromkeys(controls, (verdicts[0] if len(verdicts) == 1 else {}) | outcome)


def _compare(controls: pd.DataFrame, treated: pd.DataFrame, variables: Sequence[str]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    untestable, few, lower = [], [], True
    for variable in variables:
        control, dry = controls[variable].dropna().to_numpy(), treated[variable].dropna().to_numpy()
        means = [group.mean() if len(group) else np.nan for group in (control, dry)]
        p = student_p(control, dry)
        found = {"control": means[0], "treated": means[1], "n_control": len(control), "n_treated": len(dry), "p": p}
        result |= {f"{name}_{variable}": value for name, value in found.items()}
        counts = f"{len(control)} control and {len(dry)} treated plants"
        if min(len(control), len(dry)) < 2:
            untestable.append(f"{variable} has {counts}")
        elif np.isnan(p):
            untestable.append(f"{variable} doesn't vary between plants")
        elif min(len(control), len(dry)) < FEW_PLANTS:
            few.append(f"few plants: the test of {variable} rests on {counts}")
        lower = lower and p < ALPHA and means[1] < means[0]
    reason = f"can't be tested: {'; '.join(untestable)}" if untestable else ""
    return result | {
        "stress": "" if untestable else EARLY if lower else NORMAL,
        "reason": reason,
        "flags": "; ".join(few),
    }


def student_p(first: np.ndarray, second: np.ndarray) -> float:
    """Two-sided, with pooled variance. NaN if a group has fewer than two values, or nothing varies."""
    from scipy.stats import ttest_ind_from_stats  # slow to import, and trials need only this module's names

    if min(len(first), len(second)) < 2 or np.ptp(first) + np.ptp(second) == 0:
        return np.nan
    # From summaries, since SciPy warns of a group whose values are all equal, as those of shut stomata may be.
    summaries = [figure for group in (first, second) for figure in (group.mean(), group.std(ddof=1), len(group))]
    return float(ttest_ind_from_stats(*summaries).pvalue)
