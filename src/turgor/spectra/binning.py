"""Averaging neighbouring bands into bins."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

MAX_BINS = 256
"""Leaves have no features so narrow that more bins would help."""


@dataclass(frozen=True, eq=False)
class Bins:
    """Runs of neighbouring bands."""

    edges: np.ndarray
    """The first band of each bin, followed by the number of bands."""

    @classmethod
    def by_count(cls, bands: int, count: int = MAX_BINS) -> Self:
        """`count` bins, whose widths differ by one band at most. Fewer bands than that get a bin each."""
        count = min(count, bands)
        return cls(np.arange(count + 1) * bands // count)

    @classmethod
    def by_width(cls, bands: int, width: int) -> Self:
        """Bins of `width` bands each. The last takes what is left."""
        return cls(np.append(np.arange(0, bands, width), bands))

    def mean(self, values: np.ndarray, dtype: type | None = None) -> np.ndarray:
        """Each row's mean in each bin, as float64. The sums are made in `dtype`, by default that of `values`."""
        return np.add.reduceat(values, self.edges[:-1], axis=1, dtype=dtype) / np.diff(self.edges)

    def nanmean(self, values: np.ndarray) -> np.ndarray:
        """Like `mean`, but blank bands are left out. A bin with nothing but blanks is NaN."""
        known = np.isfinite(values)
        sums = np.add.reduceat(np.where(known, values, 0), self.edges[:-1], axis=1)
        counts = np.add.reduceat(known, self.edges[:-1], axis=1, dtype=float)
        return sums / np.where(counts > 0, counts, np.nan)

    @cached_property
    def matrix(self) -> np.ndarray:
        """The same averaging as a matrix, bands by bins, for a model's graph: `values @ matrix`."""
        widths = np.diff(self.edges)
        return np.repeat(np.diag(1 / widths), widths, axis=0)


def binned(values: np.ndarray, count: int = MAX_BINS) -> np.ndarray:
    """Each row with its neighbouring columns averaged into at most `count` bins."""
    return Bins.by_count(values.shape[1], count).mean(values)
