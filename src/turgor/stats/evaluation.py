"""From scored rows to an Evaluation."""

from dataclasses import replace

import numpy as np

from turgor.core.evaluation import ClassScore, Estimate, Evaluation, Scored
from turgor.stats.bootstrap import estimate, resample
from turgor.stats.metrics import calibration_error, class_metrics, metrics, plant_sums

MIN_PLANTS = 3


def summarise(scored: Scored, group: str | None, *, same_plants: bool = False) -> Evaluation:
    target, truth, found = scored.target, scored.truth, scored.predictions
    sums = plant_sums(truth, found.predicted, scored.plants, target)
    totals, plants, headline = resample(sums), len(sums), target.headline
    figures = {name: estimate(values, plants) for name, values in metrics(totals, target).items()}
    if target.is_value:
        low, high = found.plausible.T
        covered, size = (low <= truth) & (truth <= high), high - low
    else:
        covered, size = found.plausible[np.arange(len(truth)), truth], found.plausible.sum(axis=1)
    evaluation = Evaluation(
        group=group,
        samples=len(truth),
        plants=plants,
        headline=headline,
        skill=not same_plants and plants >= MIN_PLANTS and figures[headline].low > 0,
        metrics={headline: figures[headline], **figures},
        coverage=float(covered.mean()),
        plausible_size=float(size.mean()),
        same_plants=same_plants,
    )
    if target.is_value:
        return evaluation

    per_class, classes = class_metrics(totals, target), {}
    for code, name in enumerate(target.classes):
        rows = truth == code
        own = len(set(scored.plants[rows]))
        classes[name] = ClassScore(
            samples=int(rows.sum()),
            plants=own,
            # Sensitivity rests on the plants of the class alone.
            metrics={
                key: estimate(by[:, code], own if key == "sensitivity" else plants)
                for key, by in per_class.items()
                if np.isfinite(by[0, code])
            },
            coverage=float(covered[rows].mean()) if rows.any() else None,
        )
    present = {name: score.samples for name, score in classes.items() if score.samples}
    rarest = min(present, key=present.__getitem__)
    return replace(
        evaluation,
        calibration_error=calibration_error(found.probabilities, truth),
        classes=classes,
        confusion=tuple(map(tuple, totals[0].astype(int).reshape(target.width, -1).tolist())),
        rare_class=rarest if present[rarest] < len(truth) / len(present) / 2 else None,
    )


def lead(first: Scored, second: Scored) -> Estimate:
    """The difference in the headline metric between two methods on the same rows, with the same plants resampled."""
    sums = [plant_sums(each.truth, each.predictions.predicted, each.plants, each.target) for each in (first, second)]
    ahead, behind = (metrics(resample(each), first.target)[first.target.headline] for each in sums)
    return estimate(ahead - behind, len(sums[0]))
