"""From scored rows to an Evaluation."""

from dataclasses import replace

import numpy as np

from turgor.stats.evaluation import SKILL_LEVEL, ClassScore, Estimate, Evaluation, Scored
from turgor.stats.intervals import class_intervals, intervals, jackknife, t_interval
from turgor.stats.metrics import calibration_error, headline, metrics, plant_sums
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


def on_later_dates(evaluation: Evaluation, scored: Scored, days: np.ndarray) -> Evaluation:
    """For training plants that were measured again on these days. Skill must show within dates too."""
    dates = np.unique(days, return_inverse=True)[1]
    within_dates = _headline_within(scored, dates)
    p = max(evaluation.p_value or 0, p_value(scored, dates))
    skill = evaluation.skill and within_dates is not None and within_dates > 0 and p <= SKILL_LEVEL
    return replace(evaluation, later_dates=True, within_dates=within_dates, p_value=p, skill=skill)


def _headline_within(scored: Scored, dates: np.ndarray) -> float | None:
    """R2 of the differences from each date's mean or, for classes, the mean of the dates' scores by their rows."""
    truth, predicted = scored.truth, scored.predictions.predicted
    rows_of_dates = [np.flatnonzero(dates == date) for date in np.unique(dates)]
    varied = [rows for rows in rows_of_dates if np.ptp(truth[rows]) > 0]
    if not varied:
        return None
    if scored.target.is_value:
        centred_truth = np.concatenate([truth[rows] - truth[rows].mean() for rows in varied])
        centred_predicted = np.concatenate([predicted[rows] - predicted[rows].mean() for rows in varied])
        return headline(centred_truth, centred_predicted, scored.target)
    scores = [headline(truth[rows], predicted[rows], scored.target) for rows in varied]
    return float(np.average(scores, weights=[len(rows) for rows in varied]))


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
