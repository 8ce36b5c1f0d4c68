"""Samples with their target and plants settled."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from turgor.core.samples import digests
from turgor.core.target import Target
from turgor.design.resolve import DesignedSamples


@dataclass(frozen=True, eq=False)
class Study:
    samples: DesignedSamples
    """Labelled and readable. Spectra have no blanks."""
    target: Target
    y: np.ndarray
    group: str | None
    """The column that names the plants."""
    plants: np.ndarray
    """An integer per plant. Plants that share a copied input have the same one."""
    copies: np.ndarray
    """An integer that identical and nearly identical inputs share."""
    named: np.ndarray
    """False where the plant's name is blank. Such rows help the final fit but are in no score."""

    @cached_property
    def plant_count(self) -> int:
        """Of the plants that can be scored."""
        return len(np.unique(self.plants[self.named]))

    @cached_property
    def digests(self) -> np.ndarray:
        return digests(self.samples.inputs)

    @property
    def sha256(self) -> str:
        """Of the inputs, their plants and their labels."""
        return hashlib.sha256(np.array([self.digests, self.plants]).tobytes() + self.y.tobytes()).hexdigest()

    def __getitem__(self, rows: np.ndarray) -> Self:
        names = ("samples", "y", "plants", "copies", "named")
        return replace(self, **{name: getattr(self, name)[rows] for name in names})
