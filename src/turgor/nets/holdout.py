"""The training plants that a network holds out, to stop by."""

import numpy as np

from turgor.core.errors import InputError
from turgor.core.task import Task
from turgor.stats.splits import Split, folds


def stopping_splits(task: Task) -> list[Split]:
    """The folds of the plants. First come those that hold out least of any one class, but two classes or more."""
    if len(np.unique(task.plants)) < 2:
        raise InputError("A network needs one plant to learn on and another to stop by, but got 1 sample or plant.")
    splits = list(folds(task.y, task.plants, task.options.seed))
    if task.target.is_value:
        return splits

    def cost(split: Split) -> tuple[float, ...]:
        shares = np.bincount(task.y[split[1]], minlength=task.target.width) / counts
        return shares.max() == 1, int(np.count_nonzero(shares)) < 2, shares.max()

    counts = np.bincount(task.y, minlength=task.target.width).clip(1)
    return sorted(splits, key=cost)
