"""Rows whose label a model that never saw their plant firmly contradicts."""

from collections.abc import Iterator

import numpy as np

from turgor.audit.evidence import ids, which
from turgor.audit.probe import AuditedStudy, decide, is_ranked
from turgor.core.finding import Finding
from turgor.core.target import Target
from turgor.stats.metrics import headline

_MIN_SCORE = 0.4
_CLASS_SPREADS, _VALUE_SPREADS = 2.5, 4
# Overlapping classes with right labels reach a doubt of about 2.
_FIRM = 2.2
_EXTREME = 3
_FEWEST_ROWS = 5


def mislabels(audited: AuditedStudy) -> Iterator[Finding]:
    target, (rows, scores) = audited.study.target, _held_out(audited)
    y = audited.study.y[rows]
    # A weak model's disagreement says nothing about a label.
    if not len(y) or _agreement(y, scores, target) < _MIN_SCORE:
        return
    doubt = _doubt_of_values(y, scores[:, 0], target.is_value) if is_ranked(target) else _doubt_of_classes(y, scores)
    if len(doubted := rows[np.argsort(-doubt, kind="stable")[: np.sum(doubt > 1)]]):
        samples, judge = audited.study.samples, "the model" if audited.scored else "a quick probe model"
        message = (
            f"{len(doubted)} of {len(rows)} labels are contradicted by {judge}, when it hasn't seen them "
            f"(the most doubtful first: {which(samples, doubted)})."
        )
        remedy = "Check them against your records. Removing a row only because a model disagrees inflates the score."
        evidence = {"rows": len(doubted), "ids": ids(samples, doubted)}
        yield Finding("mislabels", "warning" if doubt.max() > _FIRM else "note", message, remedy, evidence)


def extreme_values(audited: AuditedStudy) -> Iterator[Finding]:
    """A slipped decimal point spoils every model, so none can be asked about it."""
    study = audited.study
    low, high = np.quantile(study.y, [0.1, 0.9], method="nearest")
    rows = np.flatnonzero(np.maximum(low - study.y, study.y - high) > _EXTREME * (high - low))
    if study.target.is_value and high > low and len(rows):
        message = (
            f"Most values of {study.target.column!r} lie between {low:.3g} and {high:.3g}, but {len(rows)} of "
            f"{len(study.y)} are far outside, such as {study.y[rows[0]]:g} ({which(study.samples, rows)})."
        )
        remedy = "Look for a slipped decimal point, another unit, or a code for a missing value."
        yield Finding(
            "extreme_values", "warning", message, remedy, {"rows": len(rows), "ids": ids(study.samples, rows)}
        )


def _agreement(y: np.ndarray, scores: np.ndarray, target: Target) -> float:
    if not target.is_value:
        return headline(y, decide(scores, target), target)
    # A robust R2, or one wrong value would hide itself by ruining the score.
    return 1 - (_spread(scores[:, 0] - y) / _spread(y)) ** 2


def _held_out(audited: AuditedStudy) -> tuple[np.ndarray, np.ndarray]:
    """Rows, and their scores in the probe's form."""
    if not (scored := audited.scored):
        known = np.isfinite(audited.probe.by_plant[:, 0])
        return audited.probe.rows[known], audited.probe.by_plant[known]
    found, target = scored.predictions, scored.target
    if target.is_value:
        return scored.rows, found.predicted[:, None]
    if is_ranked(target):
        return scored.rows, found.probabilities @ np.arange(target.width)[:, None]
    return scored.rows, np.log(found.probabilities + 1e-12)


def _doubt_of_values(y: np.ndarray, predicted: np.ndarray, measured: bool) -> np.ndarray:
    error = predicted - y
    # Ranks that are one apart are a matter of opinion.
    return np.abs(error) / max(_VALUE_SPREADS * _spread(error), 0.5 * y.std() if measured else 1.5)


def _doubt_of_classes(y: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Over 1 where a row is far out for its own class, and ordinary for the class that it was taken for."""
    called, doubt = scores.argmax(axis=1), np.zeros(len(y))
    for own, other in set(zip(y[called != y], called[called != y], strict=True)):
        lead, rows = scores[:, other] - scores[:, own], (y == own) & (called == other)
        if min(np.sum(y == own), np.sum(y == other)) >= _FEWEST_ROWS:
            kin, rivals = lead[y == own], lead[y == other]
            ordinary = lead[rows] > np.median(rivals) - 2 * _spread(rivals)
            doubt[rows] = ordinary * (lead[rows] - np.median(kin)) / (_CLASS_SPREADS * _spread(kin))
    return doubt


def _spread(values: np.ndarray) -> float:
    """A standard deviation that the wrong labels themselves don't widen."""
    return float(1.48 * np.median(np.abs(values - np.median(values)))) + 1e-12
