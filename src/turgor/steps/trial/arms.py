"""Each plant's arm of the trial: its treatment, also before that began and after rewatering."""

import numpy as np
import pandas as pd

from turgor.core.progress import note
from turgor.core.wording import counted


def assign_arms(plant_days: pd.DataFrame, control: str | None) -> tuple[pd.Series, float]:
    """Each plant-day's arm, and the day on which the treatments began if the table shows days before it.

    `plant_days` has the columns `plant`, `day` and `treatment`.
    """
    known = plant_days[plant_days["treatment"] != ""].sort_values("day", kind="stable")
    treatments_that_day = known.groupby("day")["treatment"].transform("nunique")
    first_day = known["day"][treatments_that_day > 1].min()
    if np.isnan(first_day):
        return plant_days["treatment"], -np.inf

    since = known[known["day"] >= first_day]
    arms = _treated_arms(since[since["treatment"] != control])
    arms = arms.combine_first(since.groupby("plant")["treatment"].first())
    measured_before = plant_days["plant"][plant_days["day"] < first_day]
    has_days_before = measured_before.map(arms).nunique() > 1
    if not has_days_before:
        arms = arms.combine_first(known.groupby("plant")["treatment"].first())

    changing = int((since.groupby("plant")["treatment"].nunique() > 1).sum())
    if changing:
        note(f"The treatment of {counted(changing, 'plant')} changes. Each counts as treated throughout.")
    return plant_days["plant"].map(arms).fillna(""), first_day if has_days_before else -np.inf


def lone_changes(plant_days: pd.DataFrame, control: str | None) -> pd.DataFrame:
    """The plant-days on which one plant alone has a treatment that it has on none of its other days."""
    known = plant_days[plant_days["treatment"] != ""]
    days_in_all = known.groupby("plant")["day"].transform("size")
    days_in_treatment = known.groupby(["plant", "treatment"])["day"].transform("size")
    changes = known[(days_in_treatment == 1) & (days_in_all > 1) & (known["treatment"] != control)]
    return changes.drop_duplicates(["treatment", "day"], keep=False)


def _treated_arms(treated: pd.DataFrame) -> pd.Series:
    """Each plant's first treatment. Plants that then go different ways, as when half are rewatered, are two arms."""
    arms = treated.groupby("plant")["treatment"].first()
    first_treatment = treated["plant"].map(arms)
    ways_that_day = treated["treatment"].groupby([first_treatment, treated["day"]]).transform("nunique")
    diverging = treated[first_treatment.isin(first_treatment[ways_that_day > 1])]
    if len(diverging):
        arms.update(diverging.groupby("plant")["treatment"].unique().map(", then ".join))
    return arms
