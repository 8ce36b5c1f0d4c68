"""`sp-net` and `cnn`: a network per fold of the training plants, each stopped early by its fold, then averaged."""

import numpy as np

from turgor.core.task import Fit, Task
from turgor.nets.holdout import stopping_splits
from turgor.nets.spectral import fit_splits

# With this many rows held out, one more network adds more time than accuracy.
_ENOUGH_HELD_OUT = 1000


def fit(task: Task) -> Fit:
    splits = stopping_splits(task)
    held_out = np.cumsum([len(rows) for _, rows in splits])
    return fit_splits(task, splits[: np.searchsorted(held_out, _ENOUGH_HELD_OUT) + 1])
