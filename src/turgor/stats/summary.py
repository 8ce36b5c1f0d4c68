"""From scored rows to an Evaluation."""

from dataclasses import replace

import numpy as np

from turgor.stats.evaluation import SKILL_LEVEL, ClassScore, Estimate, Evaluation, Scored
from turgor.stats.intervals import class_intervals, intervals, jackknife, t_interval
from turgor.stats.metrics import calibration_error, metrics, plant_sums
from turgor.stats.skill import p_value, plants_needed

MIN_PLANTS = 3


def summarise(
    scored: Scored, group: str | None, *, same_plants: bool = False, independent_rows: bool = False
) -> Evaluation:
    """Every metric with its interval, and whether they show skill. The other arguments are fields of `Evaluation`."""
    target, truth, predictions = scored.target, scored.truth, scored.predictions
    sums = _sums(scored)
    estimates = intervals(sums, target, cross_validated=scored.folds is not None)
    p = p_value(scored)
    needed = plants_needed(scored)
    if target.is_value:
        low, high = predictions.plausible.T
        covered = (low <= truth) & (truth <= high)
        sizes = high - low
    else:
        covered = predictions.plausible[np.arange(len(truth)), truth]
        sizes = predictions.plausible.sum(axis=1)
    evaluation = Evaluation(
        group=group,
        samples=len(truth),
        plants=len(sums),
        headline=target.headline,
        skill=p <= SKILL_LEVEL and estimates[target.headline].value > 0 and not needed and not same_plants,
        metrics={target.headline: estimates[target.headline], **estimates},
        coverage=float(covered.mean()),
        plausible_size=float(sizes.mean()),
        same_plants=same_plants,
        p_value=p,
        plants_needed=needed,
        independent_rows=independent_rows,
    )
    if target.is_value:
        return evaluation
    classes = _class_scores(scored, sums, covered)
    confusion = sums.sum(axis=0).astype(int).reshape(target.width, target.width)
    return replace(
        evaluation,
        calibration_error=calibration_error(predictions.probabilities, truth),
        classes=classes,
        confusion=tuple(tuple(row) for row in confusion.tolist()),
        rare_class=_rare_class(classes),
    )


def _class_scores(scored: Scored, sums: np.ndarray, covered: np.ndarray) -> dict[str, ClassScore]:
    estimates = class_intervals(sums, scored.target, cross_validated=scored.folds is not None)
    classes = {}
    for code, name in enumerate(scored.target.classes):
        rows = scored.truth == code
        classes[name] = ClassScore(
            samples=int(rows.sum()),
            plants=len(np.unique(scored.plants[rows])),
            metrics=estimates[code],
            coverage=float(covered[rows].mean()) if rows.any() else None,
        )
    return classes


def _rare_class(classes: dict[str, ClassScore]) -> str | None:
    """The smallest class, if it has under half an even share of the samples."""
    samples = {name: score.samples for name, score in classes.items() if score.samples}
    smallest = min(samples, key=lambda name: samples[name])
    even_share = sum(samples.values()) / len(samples)
    return smallest if samples[smallest] < even_share / 2 else None


def lead(first: Scored, second: Scored) -> Estimate:
    """The difference in the headline metric between two methods on the same rows, paired by plant."""
    target = first.target
    ahead = metrics(jackknife(_sums(first)), target)[target.headline]
    behind = metrics(jackknife(_sums(second)), target)[target.headline]
    return t_interval(ahead - behind)


def _sums(scored: Scored) -> np.ndarray:
    return plant_sums(scored.truth, scored.predictions.predicted, scored.plants, scored.target)
