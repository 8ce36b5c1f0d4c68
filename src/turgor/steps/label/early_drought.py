"""The tomato paper's rule: a treatment is in early drought when its A, E and gs are all below the controls'."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from turgor.core.target import GAS_EXCHANGE_LABELS

NORMAL, EARLY, LATE = GAS_EXCHANGE_LABELS
ALPHA = 0.05
FEW_PLANTS = 5
_STATISTICS = ("control", "treated", "n_control", "n_treated", "p")

Row = dict[str, Any]


def label_plant_days(keys: pd.DataFrame, means: pd.DataFrame, control: str, variables: Sequence[str]) -> pd.DataFrame:
    """`means` with each plant-day's label and tests.

    Args:
        keys: Each plant-day's `batch`, `species`, `day`, `plant` and `treatment`, and whether symptoms make it `late`.
        means: Its values, its `flags`, and the `reason` if it has no values.
        control: As in `keys`.
        variables: Those that must all be lower.
    """
    reasons = means["reason"].copy()
    reasons[keys["treatment"] == ""] = "no treatment is given"
    reasons[keys["day"].isna()] = "no day is given"
    reasons[keys["plant"] < 0] = "no plant is given"
    rows = {row: {"stress": "", "reason": reason} for row, reason in reasons[reasons != ""].items()}
    for _, day in keys[reasons == ""].groupby(["batch", "species", "day"]):
        rows |= _label_day(day, means, control, variables)

    statistics = [f"{name}_{variable}" for variable in variables for name in _STATISTICS]
    tests = pd.DataFrame.from_dict(rows, "index").reindex(
        keys.index, columns=["stress", "reason", "flags", *statistics]
    )
    tests = tests.astype({name: "Int64" for name in statistics if name.startswith("n_")})
    tests["flags"] = means["flags"].str.cat(tests["flags"].fillna("").astype("str"), sep="; ").str.strip("; ")
    values = means.drop(columns=["reason", "flags"])
    return pd.concat([tests[["stress", "reason", "flags"]], values, tests[statistics]], axis=1)


def _label_day(day: pd.DataFrame, means: pd.DataFrame, control: str, variables: Sequence[str]) -> dict[int, Row]:
    is_control = day["treatment"] == control
    controls = day.index[is_control]
    late = day["late"].any()
    rows: dict[int, Row] = {}
    comparisons = []
    for _, treated in day[~is_control].groupby("treatment"):
        comparison = _compare(means.loc[controls], means.loc[treated.index], variables)
        if late:
            comparison |= {"stress": LATE, "reason": ""}
        rows |= dict.fromkeys(treated.index, comparison)
        comparisons.append(comparison)

    # Controls go unlabelled with the rest of their day: a day with one class only would teach a model the day.
    if late or any(comparison["stress"] for comparison in comparisons):
        of_controls = {"stress": NORMAL, "reason": ""}
    elif comparisons:
        of_controls = {"stress": "", "reason": comparisons[0]["reason"]}
    else:
        of_controls = {"stress": "", "reason": "can't be tested: only controls that day"}
    if len(comparisons) == 1:
        of_controls = comparisons[0] | of_controls
    return rows | dict.fromkeys(controls, of_controls)


def _compare(controls: pd.DataFrame, treated: pd.DataFrame, variables: Sequence[str]) -> Row:
    row: Row = {}
    untestable, few_plants = [], []
    all_lower = True
    for variable in variables:
        wet, dry = controls[variable].dropna(), treated[variable].dropna()
        p_value = student_p(wet.to_numpy(), dry.to_numpy())
        for name, value in zip(_STATISTICS, (wet.mean(), dry.mean(), len(wet), len(dry), p_value), strict=True):
            row[f"{name}_{variable}"] = value
        counts = f"{len(wet)} control and {len(dry)} treated plants"
        if min(len(wet), len(dry)) < 2:
            untestable.append(f"{variable} has {counts}")
        elif np.isnan(p_value):
            untestable.append(f"{variable} doesn't vary between plants")
        elif min(len(wet), len(dry)) < FEW_PLANTS:
            few_plants.append(f"few plants: the test of {variable} rests on {counts}")
        all_lower = all_lower and p_value < ALPHA and dry.mean() < wet.mean()

    row["flags"] = "; ".join(few_plants)
    if untestable:
        return row | {"stress": "", "reason": f"can't be tested: {'; '.join(untestable)}"}
    return row | {"stress": EARLY if all_lower else NORMAL, "reason": ""}


def student_p(first: np.ndarray, second: np.ndarray) -> float:
    """The two-sided p-value of Student's t-test. NaN if a group has fewer than two values, or nothing varies."""
    from scipy.stats import ttest_ind_from_stats  # slow to import

    if min(len(first), len(second)) < 2 or np.ptp(first) + np.ptp(second) == 0:
        return np.nan
    # From summaries, since SciPy warns of a group whose values are all equal, as those of shut stomata may be.
    test = ttest_ind_from_stats(
        first.mean(), first.std(ddof=1), len(first), second.mean(), second.std(ddof=1), len(second)
    )
    return float(test.pvalue)
