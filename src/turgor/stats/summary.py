"""From scored rows to an Evaluation."""

from dataclasses import replace

import numpy as np

from turgor.stats.evaluation import SKILL_LEVEL, ClassScore, Estimate, Evaluation, Scored
from turgor.stats.intervals import class_intervals, intervals, jackknife, symmetric
from turgor.stats.metrics import calibration_error, metrics, plant_sums
from turgor.stats.skill import p_value, plants_needed

MIN_PLANTS = 3


def summarise(scored: Scored, group: str | None, *, same_plants: bool = False) -> Evaluation:
    target, truth, found = scored.target, scored.truth, scored.predictions
    sums, cross_validated = _sums(scored), scored.folds is not None
    figures, p, needed = intervals(sums, target, cross_validated), p_value(scored), plants_needed(scored)
    if target.is_value:
        low, high = found.plausible.T
        covered, size = (low <= truth) & (truth <= high), high - low
    else:
        covered, size = found.plausible[np.arange(len(truth)), truth], found.plausible.sum(axis=1)
    evaluation = Evaluation(
        group=group,
        samples=len(truth),
        plants=len(sums),
        headline=target.headline,
        skill=p <= SKILL_LEVEL and figures[target.headline].value > 0 and not needed and not same_plants,
        metrics={target.headline: figures[target.headline], **figures},
        coverage=float(covered.mean()),
        plausible_size=float(size.mean()),
        same_plants=same_plants,
        p_value=p,
        plants_needed=needed,
    )
    if target.is_value:
        return evaluation

    classes = {}
    for code, estimates in enumerate(class_intervals(sums, target, cross_validated)):
        rows = truth == code
        coverage = float(covered[rows].mean()) if rows.any() else None
        classes[target.classes[code]] = ClassScore(int(rows.sum()), len(set(scored.plants[rows])), estimates, coverage)
    present = {name: score.samples for name, score in classes.items() if score.samples}
    rarest = min(present, key=present.__getitem__)
    return replace(
        evaluation,
        calibration_error=calibration_error(found.probabilities, truth),
        classes=classes,
        confusion=tuple(map(tuple, sums.sum(axis=0).astype(int).reshape(target.width, -1).tolist())),
        rare_class=rarest if present[rarest] < len(truth) / len(present) / 2 else None,
    )


def lead(first: Scored, second: Scored) -> Estimate:
    """The difference in the headline metric between two methods on the same rows, paired by plant."""
    ahead, behind = (metrics(jackknife(_sums(each)), each.target)[each.target.headline] for each in (first, second))
    return symmetric(ahead - behind)


def _sums(scored: Scored) -> np.ndarray:
    return plant_sums(scored.truth, scored.predictions.predicted, scored.plants, scored.target)
