"""How often skill, intervals and ranges are wrong on small simulated trials, through real training.

python benchmarks/small_trials.py [TRIALS]
"""

from dataclasses import dataclass

import numpy as np

from turgor.core.target import Target
from turgor.core.task import Task

BANDS = np.linspace(0, 1, 16)
TARGETS = {
    "classes": Target("stress", "classes", ("wet", "dry")),
    "ordered": Target("stress", "ordered", ("none", "mild", "severe")),
    "value": Target("stress", "value"),
}
EFFECTS = {"none": 0.0, "weak": 2.0, "strong": 6.0}
"""How far drought moves a spectrum, in standard deviations between plants."""


@dataclass(frozen=True)
class Population:
    """Simulated plants. Each has an offset and a drift of its own, which a model can mistake for stress."""

    kind: str
    by_day: bool
    """Whether dry plants dry out over the days, or are dry throughout."""
    effect: float
    traits: int
    """The number of ways in which plants differ. The first is the way that drought takes."""
    noise: float
    """Of one scan, against the differences between plants."""
    most_rows: int

    @staticmethod
    def draw(kind: str, effect: str, rng: np.random.Generator) -> "Population":
        traits, noise, most_rows = rng.choice([1, 3, 8]), rng.choice([0.2, 0.7]), rng.choice([4, 8])
        return Population(kind, bool(rng.integers(2)), EFFECTS[effect], traits, noise, most_rows)

    def sample(self, count: int, rng: np.random.Generator) -> Task:
        rows = rng.integers(self.most_rows // 2, self.most_rows + 1, count)
        plants, time = np.repeat(np.arange(count), rows), np.concatenate([np.linspace(0, 1, n) for n in rows])
        target = TARGETS[self.kind]
        if target.is_value:
            dryness = rng.random(count)[plants] * (2 * time if self.by_day else 1.7)
            y = dryness
        else:
            top = target.width - 1
            y = np.rint(plants % 2 * time * top).astype(int) if self.by_day else plants % target.width
            dryness = y / top
        offset, drift = rng.normal(size=(2, count, self.traits))[:, plants]
        traits = offset + self.by_day * drift * (time[:, None] - 0.5)
        traits += self.noise * rng.normal(size=traits.shape)
        traits[:, 0] += self.effect * dryness
        shapes = np.cos(np.pi * np.arange(1, self.traits + 1)[:, None] * BANDS)
        x = 0.3 + 0.2 * BANDS + 0.005 * traits @ shapes + 0.001 * rng.normal(size=(len(y), len(BANDS)))
        return Task(x, y, plants, target)
