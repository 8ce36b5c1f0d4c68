"""Samples with their target and plants settled."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from turgor.core.samples import digests
from turgor.core.target import Target
from turgor.design.columns import PLANT, column_like
from turgor.design.design import Design
from turgor.design.resolve import DesignedSamples


@dataclass(frozen=True, eq=False, kw_only=True)
class Study:
    samples: DesignedSamples
    """Labelled and readable. Spectra have no blanks."""
    target: Target
    y: np.ndarray
    group_columns: tuple[str, ...]
    """The columns that together name what is held out: a plant, or a larger group. Empty where none does."""
    independent_rows: bool
    """Whether there is no such column because the user has said that each row is another plant."""
    plants: np.ndarray
    """An integer for each plant, or larger group. Those that share a copied input have the same one."""
    copies: np.ndarray
    """An integer that identical and nearly identical inputs share."""
    named: np.ndarray
    """False where the plant's name is blank. Such rows help the final fit but are in no score."""

    @property
    def group(self) -> str | None:
        """The column that names the plants, or the larger groups."""
        return self.group_columns[0] if self.group_columns else None

    @cached_property
    def group_names(self) -> pd.Series:
        """Each row's plant or group, such as `3, block B` where plants are numbered afresh in each block."""
        table = self.samples.columns
        names = table[self.group]
        for column in self.group_columns[1:]:
            names = names + f", {column} " + table[column]
        return names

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
        return replace(
            self,
            samples=self.samples[rows],
            y=self.y[rows],
            plants=self.plants[rows],
            copies=self.copies[rows],
            named=self.named[rows],
        )


def plant_columns(design: Design) -> tuple[str, ...]:
    """The columns that together name the design's plants, with the plant's own first. Empty if no plant is named."""
    if not design.plant_count:
        return ()
    columns = design.columns("plant")
    own = column_like(columns, PLANT) or columns[-1]
    return tuple(dict.fromkeys([own, *columns, *design.numbered_within]))
