"""Labels that look wrong: far outside the others, or firmly contradicted by a model that never saw their plant."""

from collections.abc import Iterator

import numpy as np

from turgor.audit.evidence import how_to_leave_out, ids_in_words, rows_evidence
from turgor.audit.probe import AuditedStudy, as_predictions, is_ranked
from turgor.core.finding import Finding
from turgor.core.robust import robust_sd
from turgor.core.target import Target
from turgor.stats.metrics import headline

_LEAST_SCORE = 0.4
# A row is suspect beyond so many robust standard deviations.
_CLASS_LIMIT_SD, _VALUE_LIMIT_SD = 2.5, 4
# Overlapping classes with right labels reach about twice the limit.
_FIRMLY_BEYOND = 2.2
_EXTREME_RANGES = 3
_FEWEST_ROWS = 5


def mislabels(audited: AuditedStudy) -> Iterator[Finding]:
    target, ids = audited.study.target, audited.study.samples.ids
    rows, scores = _held_out_scores(audited)
    y = audited.study.y[rows]
    # A weak model's disagreement says nothing about a label.
    if not len(y) or _robust_score(y, scores, target) < _LEAST_SCORE:
        return
    excess = _errors_over_limit(y, scores[:, 0], target) if is_ranked(target) else _leads_over_limit(y, scores)
    worst_first = np.argsort(-excess, kind="stable")
    suspects = rows[worst_first[: np.sum(excess > 1)]]
    if len(suspects):
        judge = "the model" if audited.scored else "a simple linear model"
        message = (
            f"{len(suspects)} of {len(rows)} labels are contradicted by {judge}, when it hasn't seen them "
            f"(the most doubtful first: {ids_in_words(ids, suspects)})."
        )
        remedy = "Check them against your records. Removing a row only because a model disagrees inflates the score."
        is_firm = excess.max() > _FIRMLY_BEYOND
        yield Finding("mislabels", "warning" if is_firm else "note", message, remedy, rows_evidence(ids, suspects))


def extreme_values(audited: AuditedStudy) -> Iterator[Finding]:
    """A slipped decimal point spoils every model, so none can be asked about it."""
    study = audited.study
    if not study.target.is_value:
        return
    low, high = np.quantile(study.y, [0.1, 0.9], method="nearest")
    beyond = np.maximum(low - study.y, study.y - high)
    rows = np.flatnonzero(beyond > _EXTREME_RANGES * (high - low))
    if high > low and len(rows):
        ids = study.samples.ids
        message = (
            f"Most values of {study.target.column!r} lie between {low:.3g} and {high:.3g}, but {len(rows)} of "
            f"{len(study.y)} are far outside, such as {study.y[rows[0]]:g} ({ids_in_words(ids, rows)})."
        )
        remedy = "Look for a slipped decimal point, another unit, or a code for a missing value. "
        remedy += how_to_leave_out(ids, rows)
        yield Finding("extreme_values", "warning", message, remedy, rows_evidence(ids, rows))


def _held_out_scores(audited: AuditedStudy) -> tuple[np.ndarray, np.ndarray]:
    """Rows, and their scores in the probe's form: the model's if it was validated, or else the probe's own."""
    scored = audited.scored
    if scored is None:
        has_score = np.isfinite(audited.probe.by_plant[:, 0])
        return audited.probe.rows[has_score], audited.probe.by_plant[has_score]
    predictions, target = scored.predictions, scored.target
    if target.is_value:
        return scored.rows, predictions.predicted[:, None]
    if target.is_graded:
        return scored.rows, predictions.probabilities @ np.arange(target.width)[:, None]
    return scored.rows, np.log(predictions.probabilities + 1e-12)


def _robust_score(y: np.ndarray, scores: np.ndarray, target: Target) -> float:
    if not target.is_value:
        return headline(y, as_predictions(scores, target), target)
    # With the usual R2, one wrong value would hide itself by ruining the score.
    return 1 - (_sd(scores[:, 0] - y) / _sd(y)) ** 2


def _errors_over_limit(y: np.ndarray, predicted: np.ndarray, target: Target) -> np.ndarray:
    """Each row's error, as a multiple of the largest that is usual."""
    errors = predicted - y
    # Ranks that are one apart are a matter of opinion.
    least_limit = 0.5 * y.std() if target.is_value else 1.5
    return np.abs(errors) / max(_VALUE_LIMIT_SD * _sd(errors), least_limit)


def _leads_over_limit(y: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Over 1 where a row is far out for its own class, and ordinary for the class that it was taken for."""
    predicted = scores.argmax(axis=1)
    wrong = predicted != y
    excess = np.zeros(len(y))
    for own, other in set(zip(y[wrong], predicted[wrong], strict=True)):
        if min(np.sum(y == own), np.sum(y == other)) < _FEWEST_ROWS:
            continue
        lead = scores[:, other] - scores[:, own]
        in_own, in_other = lead[y == own], lead[y == other]
        is_ordinary = lead > np.median(in_other) - 2 * _sd(in_other)
        rows = (y == own) & (predicted == other) & is_ordinary
        excess[rows] = (lead[rows] - np.median(in_own)) / (_CLASS_LIMIT_SD * _sd(in_own))
    return excess


def _sd(values: np.ndarray) -> float:
    """One that the wrong labels themselves don't widen, and that can be divided by."""
    return float(robust_sd(values)) + 1e-12
