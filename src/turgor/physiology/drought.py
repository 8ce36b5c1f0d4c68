"""The tomato paper's labels: a treatment is in early drought on a day when A, E and gs are all below the controls'."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import ttest_ind_from_stats

from turgor.core.target import GAS_EXCHANGE_LABELS
from turgor.io.gas_exchange.plant_days import with_results
from turgor.io.tables.keys import name_key
from turgor.physiology.trial import Trial, check, plant_means, shows_symptoms

NORMAL, EARLY, LATE = GAS_EXCHANGE_LABELS
ALPHA = 0.05
FEW_PLANTS = 5


def student_p(first: np.ndarray, second: np.ndarray) -> float:
    """Two-sided, with pooled variance. NaN if a group has fewer than two values, or nothing varies."""
    if min(len(first), len(second)) < 2 or np.ptp(first) + np.ptp(second) == 0:
        return np.nan
    # From summaries, since SciPy warns of a group whose values are all equal, as those of shut stomata may be.
    summaries = [figure for group in (first, second) for figure in (group.mean(), group.std(ddof=1), len(group))]
    return float(ttest_ind_from_stats(*summaries).pvalue)


def label_drought(leaves: pd.DataFrame, trial: Trial) -> pd.DataFrame:
    """A row per plant and day, in the order of the days. `leaves` is as read_gas_exchange gives it."""
    check(leaves, trial)
    own, keys, values = plant_means(leaves, trial)
    late = shows_symptoms(keys, trial)
    results: dict[int, dict[str, Any]] = {}
    lacks = {"plant": keys["plant"] == "", "day": keys["day"] == "", "treatment": keys["treatment"] == ""}
    for what, rows in lacks.items():
        results |= {row: {"stress": "", "reason": f"no {what} is given"} for row in keys.index[rows]}
    for _, day in keys.drop(index=list(results)).groupby(["batch", "day"]):
        results |= _label_day(day, values, trial, late[day.index[0]])
    statistics = [
        f"{name}_{v}" for v in trial.variables for name in ("control", "treated", "n_control", "n_treated", "p")
    ]
    table = pd.DataFrame.from_dict(results, "index").reindex(
        keys.index, columns=["stress", "reason", "flags", *statistics]
    )
    table["flags"] = [
        "; ".join(filter(None, flags)) for flags in zip(values.pop("flags"), table["flags"].fillna(""), strict=True)
    ]
    table = table.astype({name: "Int64" for name in statistics if name.startswith("n_")})
    return with_results(own, pd.concat([table.iloc[:, :3], values, table.iloc[:, 3:]], axis=1))


def _label_day(day: pd.DataFrame, values: pd.DataFrame, trial: Trial, late: bool) -> dict[int, dict[str, Any]]:
    is_control = day["treatment"] == name_key(trial.control)
    controls = day.index[is_control]
    results: dict[int, dict[str, Any]] = {}
    verdicts = []
    for _, treated in day[~is_control].groupby("treatment"):
        verdict = _compare(values.loc[controls], values.loc[treated.index], trial.variables)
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
