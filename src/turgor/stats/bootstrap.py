"""Intervals that resample whole plants."""

import numpy as np
from scipy.special import ndtr, stdtrit

from turgor.core.evaluation import Estimate

RESAMPLES = 2000


def resample(sums: np.ndarray) -> np.ndarray:
    """The total of `sums` over all plants, then over each resample. The same plants always get the same draws."""
    rng, count = np.random.default_rng(0), len(sums)
    draws = (np.bincount(rng.integers(count, size=count), minlength=count) @ sums for _ in range(RESAMPLES))
    return np.array([sums.sum(axis=0), *draws])


def estimate(figures: np.ndarray, plants: int) -> Estimate:
    """A 95% interval from a figure computed on each row of `resample`.

    Plain percentiles are too narrow for few plants, so they are widened as a t interval would be (Hesterberg 2015).
    A perfect score gets Clopper and Pearson's bound.
    """
    freedom = max(plants - 1, 1)
    tail = ndtr(np.sqrt(plants / freedom) * stdtrit(freedom, 0.025))
    low, high = np.nanquantile(figures, [tail, 1 - tail])
    if np.allclose([low, high], 1, rtol=0):
        # No resample of faultless plants has a fault. This is the least share of them that others could have.
        low = 0.025 ** (1 / plants)
    return Estimate(float(figures[0]), float(min(low, figures[0])), float(max(high, figures[0])))
