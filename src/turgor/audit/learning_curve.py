"""Would measuring more plants help?"""

from collections.abc import Iterator

import numpy as np

from turgor.audit.trial import Trial
from turgor.core.finding import Finding
from turgor.stats.splits import assign_folds

_PARTS = 4
_DRAWS = 2
_RISING = 0.03
_SIGNAL = 0.15


def learning_curve(trial: Trial) -> Iterator[Finding]:
    probe, task = trial.probe, trial.probe.task
    parts = min(_PARTS, *(len(np.unique(task.plants[train])) for train, _ in probe.splits))
    if parts < 2:
        return
    # Each training set is dealt into parts of whole plants, with like shares of each class.
    dealt = [
        (train, assign_folds(task.y[train], task.plants[train], trial.seed, parts), test)
        for train, test in probe.splits
    ]
    curve = []
    for taken in range(1, parts + 1):
        starts = range(0, parts, parts // _DRAWS)
        draws = [[(train[(part + at) % parts < taken], test) for train, part, test in dealt] for at in starts]
        scores = [probe.by_plant] if taken == parts else map(probe.held_out, draws)
        plants = np.mean([len(np.unique(task.plants[train])) for draw in draws for train, _ in draw])
        curve.append({"plants": round(float(plants)), "score": round(float(np.mean([*map(probe.score, scores)])), 3)})

    whole, half = curve[-1]["score"], curve[(parts - 1) // 2]["score"]
    rising = whole >= _SIGNAL and whole - half >= _RISING
    if rising:
        remedy = f"The second half of the {trial.units} added {whole - half:.2f}, so measuring more should help."
    elif whole >= _SIGNAL:
        remedy = "It has levelled off, so more plants would help mainly the intervals, and any class that has few."
    else:
        remedy = "The probe finds little signal at any size. Check the labels and measurements before adding plants."
    points = ", ".join(f"{point['score']:.2f} with {point['plants']}" for point in curve)
    message = f"By the number of training {trial.units}, a quick probe model's {trial.metric} is {points}."
    yield Finding("learning_curve", "note", message, remedy, {"metric": trial.metric, "curve": curve, "rising": rising})
