"""Whether a plant's samples are so alike that they count as one."""

from collections.abc import Iterator

import numpy as np
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from turgor.audit.trial import Trial
from turgor.core.finding import Finding
from turgor.core.vectors import unit

_MOSTLY = 0.6


def look_alikes(trial: Trial) -> Iterator[Finding]:
    if not trial.study.group:
        return
    rows, plants, kind = trial.probe.rows, trial.probe.task.plants, trial.study.samples.kind
    x = StandardScaler().fit_transform(trial.probe.task.x)
    if kind == "photos":
        layouts = trial.inputs.layouts[rows].astype(float)
        x = np.hstack([unit(x), unit(layouts - layouts.mean(axis=1, keepdims=True))])
    nearest = NearestNeighbors(n_neighbors=1).fit(x).kneighbors(return_distance=False)[:, 0]
    same = plants[nearest] == plants
    by_chance = np.mean(np.bincount(plants)[plants] - 1) / (len(plants) - 1)
    if same.mean() < max(_MOSTLY, 2 * by_chance):
        return
    evidence = {"same_plant": round(float(same.mean()), 3), "by_chance": round(float(by_chance), 3)}
    message = (
        f"For {same.mean():.0%} of the {kind}, the nearest neighbour has the same {trial.study.group!r} "
        f"(chance would give {by_chance:.0%})"
    )
    if trial.days:
        days = trial.days.values[rows]
        evidence["same_plant_and_day"] = share = round(float(np.mean(same & (days[nearest] == days))), 3)
        message += f", and for {share:.0%} the same day too"
    remedy = f"The data is worth fewer {kind} than it holds. Always keep `group=`, and add plants rather than repeats."
    yield Finding("look_alikes", "note", f"{message}.", remedy, evidence)
