"""How often skill, intervals and ranges are wrong on small simulated trials, through real training.

python benchmarks/small_trials.py [TRIALS of each design]

The truth that an interval or a range should hold is what the finished model does on 150 more plants.
"""

import argparse
import logging
import sys
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

import turgor
from turgor.core.calibration import Predictions
from turgor.core.target import Target
from turgor.core.task import Task
from turgor.stats.metrics import metrics, plant_sums
from turgor.stats.splits import folds
from turgor.stats.summary import summarise
from turgor.training.validate import cross_validate, fit_calibrated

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


def trial(population: Population, plants: int, rng: np.random.Generator) -> dict[str, float]:
    """Whether training found skill, and whether each of its intervals held the truth."""
    task, new = population.sample(plants, rng), population.sample(150, rng)
    evaluation = summarise(cross_validate("spectra", task, folds(task.y, task.plants, 0)), "plant")
    found = fit_calibrated("spectra", task).predict(new.x)
    true = metrics(plant_sums(new.y, found.predicted, np.zeros(len(new)), new.target)[0], new.target)
    held = {name: float(each.low <= true[name] <= each.high) for name, each in evaluation.metrics.items()}
    return {
        "skill": evaluation.skill,
        "headline": held[evaluation.headline],
        "rmse": held.get("rmse", np.nan),
        "all metrics": np.mean(list(held.values())),
        **plausibility(found, new),
    }


def adaptation(population: Population, plants: int, rng: np.random.Generator) -> dict[str, float]:
    """The same for a model of 12 plants, adapted to an instrument that tilts each spectrum."""

    def given(task: Task, site: str, tilt: float) -> pd.DataFrame:
        labels = task.y if task.target.is_value else np.array(task.target.classes)[task.y]
        table = pd.DataFrame(task.x + tilt * BANDS**2, columns=(400 + 1500 * BANDS).round().astype(int).astype(str))
        return table.assign(stress=labels, plant=[f"{site}{plant}" for plant in task.plants])

    order = TARGETS[population.kind].classes or None
    old = turgor.train(given(population.sample(12, rng), "old", 0), target="stress", order=order, validate=False)
    model = turgor.adapt(old, given(population.sample(plants, rng), "new", 0.02), target="stress")
    new = population.sample(150, rng)
    scores = model.outputs(new.x + 0.02 * BANDS**2, "scores")[0]
    return {"skill": model.after.skill, **plausibility(model.interpret(scores), new)}


def plausibility(found: Predictions, new: Task) -> dict[str, float]:
    """How often the truth was plausible, and the size: in classes, or against the narrowest range that holds 90%."""
    if not new.target.is_value:
        return {"covered": found.plausible[np.arange(len(new)), new.y].mean(), "size": found.plausible.sum(1).mean()}
    errors, margin = np.abs(found.predicted - new.y), np.ptp(found.plausible[0]) / 2
    return {"covered": np.mean(errors <= margin), "size": margin / np.quantile(errors, 0.9)}


def simulate(run, designs: Iterable[tuple[str, int]], trials: int, kinds: Iterable[str] = TARGETS) -> pd.DataFrame:
    """A row for each trial of each kind of target and each (effect, plants)."""
    rng, rows = np.random.default_rng(0), []
    for effect, plants in designs:
        for kind in kinds:
            for _ in range(trials):
                population = Population.draw(kind, effect, rng)
                design = {"kind": kind, "effect": effect, "plants": plants, "by_day": population.by_day}
                rows.append(design | run(population, plants, rng))
    return pd.DataFrame(rows)


def main(trials: int) -> None:
    small = [("none", 6), ("none", 8), ("none", 12), ("weak", 6), ("weak", 12), ("strong", 8)]
    runs = {
        "train, 6 to 12 plants": (trial, small, trials),
        "train, 40 plants": (trial, [("weak", 40)], trials // 5),
        "adapt": (adaptation, [("none", 8), ("weak", 6), ("weak", 12), ("strong", 8)], trials // 5),
    }
    for name, run in runs.items():
        found = simulate(*run)
        skill = found.groupby(["effect", "kind", "by_day"])["skill"].agg(["sum", "size"]).unstack()
        held = found.drop(columns=["effect", "skill", "by_day"]).groupby(["kind", "plants"]).mean()
        print(f"\n{name}", skill, held.round(2), sep="\n", flush=True)


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter).parse_known_args()
    logging.disable(logging.WARNING)
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 50)
