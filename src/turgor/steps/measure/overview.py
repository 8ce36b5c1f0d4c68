"""What a page needs of any number of measured inputs: counts of them all, and a random sample."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from turgor.core.modality import Kind
from turgor.core.samples import Samples

MOST_SAMPLED = 2000
_MOST_REASONS = 200


@dataclass(eq=False, repr=False)
class Overview:
    kind: Kind = "spectra"
    statuses: Counter[str] = field(default_factory=Counter)
    reasons: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By status and reason."""
    examples: dict[tuple[str, str], str] = field(default_factory=dict)
    """The first input with each."""
    lacked: dict[str, str] = field(default_factory=dict)
    """Each measure that some of the files can't give, with the first one's reason."""
    columns: set[str] = field(default_factory=set)
    drift: str = ""
    in_training: int = 0
    """How many of the inputs the ready-made model was fitted on."""
    """The warning, if the inputs as a whole are unlike those that the ready-made model knows."""
    parts: list[tuple[Samples, pd.DataFrame]] = field(default_factory=list)
    """The sampled inputs, each part on its own bands, with their rows of the table."""
    _draws: np.ndarray = field(default_factory=lambda: np.empty(0))
    _random: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    @property
    def total(self) -> int:
        return self.statuses.total()

    @property
    def left_out(self) -> dict[str, str]:
        return {name: reason for name, reason in self.lacked.items() if name not in self.columns}

    @property
    def sample(self) -> pd.DataFrame:
        return pd.concat([table for _, table in self.parts], ignore_index=True)

    def add(self, samples: Samples, table: pd.DataFrame, left_out: dict[str, str]) -> None:
        self.kind = samples.kind
        self.statuses.update(table["status"])
        self.lacked |= {name: reason for name, reason in left_out.items() if name not in self.lacked}
        self.columns.update(table.columns)
        for name, status, reason in table.loc[table["reason"] != "", ["id", "status", "reason"]].to_numpy():
            if (status, reason) not in self.reasons and len(self.reasons) >= _MOST_REASONS:
                reason = "other reasons"
            self.reasons[status, reason] += 1
            self.examples.setdefault((status, reason), name)
        self.parts.append((samples, table))
        self._draws = np.concatenate([self._draws, self._random.random(len(table))])
        if len(self._draws) > MOST_SAMPLED:
            self._thin()

    def _thin(self) -> None:
        """The rows with the lowest draws are a fair sample, in whatever order the inputs came."""
        kept = self._draws < np.partition(self._draws, MOST_SAMPLED)[MOST_SAMPLED]
        each = np.split(kept, np.cumsum([len(table) for _, table in self.parts])[:-1])
        self.parts = [
            (samples, table) if rows.all() else (samples[rows], table[rows].reset_index(drop=True))
            for (samples, table), rows in zip(self.parts, each, strict=True)
            if rows.any()
        ]
        self._draws = self._draws[kept]
