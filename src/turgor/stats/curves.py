"""Scored rows in more detail than one figure gives: by threshold, by confidence and by plant."""

from dataclasses import dataclass

import numpy as np

from turgor.stats.evaluation import Evaluation, Scored
from turgor.stats.metrics import confidence_bins, metrics, plant_sums

_COVERAGE_BINS = 5


@dataclass(frozen=True, eq=False)
class Curve:
    x: np.ndarray
    y: np.ndarray
    area: float
    baseline: float
    """The area that guessing would give."""


@dataclass(frozen=True, eq=False)
class Bins:
    """Rows with like predictions: what the model said, how often that held, and how many rows that rests on."""

    predicted: np.ndarray
    observed: np.ndarray
    counts: np.ndarray


def roc(scored: Scored) -> dict[int, Curve]:
    """Sensitivity against the false-positive rate, for each class against the rest."""
    curves = {}
    for code, (truth, p) in _against_the_rest(scored).items():
        true_positives, false_positives = _positives_by_threshold(truth, p)
        x, y = np.append(0, false_positives / false_positives[-1]), np.append(0, true_positives / true_positives[-1])
        curves[code] = Curve(x, y, float(np.trapezoid(y, x)), 0.5)
    return curves


def precision_recall(scored: Scored) -> dict[int, Curve]:
    """Precision against sensitivity. The area is the average precision, which takes steps and never interpolates."""
    curves = {}
    for code, (truth, p) in _against_the_rest(scored).items():
        true_positives, false_positives = _positives_by_threshold(truth, p)
        # From the lowest threshold up, and last one that nothing reaches.
        precision = np.append((true_positives / (true_positives + false_positives))[::-1], 1)
        recall = np.append(true_positives[::-1] / true_positives[-1], 0)
        curves[code] = Curve(recall, precision, float(-np.diff(recall) @ precision[:-1]), float(truth.mean()))
    return curves


def reliability(scored: Scored) -> Bins:
    """How often the likeliest class is right, by its probability: the bins of the expected calibration error."""
    return _binned(*confidence_bins(scored.predictions.probabilities, scored.truth))


def range_coverage(scored: Scored) -> Bins:
    """How often the plausible range holds the measured value, from low predictions to high ones."""
    predicted = scored.predictions.predicted
    low, high = scored.predictions.plausible.T
    edges = np.quantile(predicted, np.arange(1, _COVERAGE_BINS) / _COVERAGE_BINS)
    return _binned(np.searchsorted(edges, predicted), predicted, (low <= scored.truth) & (scored.truth <= high))


def plant_scores(scored: Scored) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each plant, worst first: one of its rows among the samples, its number of rows, and its accuracy or RMSE."""
    _, first, counts = np.unique(scored.plants, return_index=True, return_counts=True)
    sums = plant_sums(scored.truth, scored.predictions.predicted, scored.plants, scored.target)
    scores = metrics(sums, scored.target)["rmse" if scored.target.is_value else "accuracy"]
    order = np.lexsort((-counts, -scores if scored.target.is_value else scores))
    return scored.rows[first[order]], counts[order], scores[order]


def confusion_shares(evaluation: Evaluation) -> np.ndarray:
    """The confusion matrix as shares of each true class; 0 for a class with no rows."""
    counts = np.array(evaluation.confusion)
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


def _against_the_rest(scored: Scored) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    present = np.unique(scored.truth).tolist()
    if len(present) < 2:
        return {}
    return {code: (scored.truth == code, scored.predictions.probabilities[:, code]) for code in present}


def _positives_by_threshold(truth: np.ndarray, p: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The true and the false positives at each distinct `p`, highest first. scikit-learn is too slow to import."""
    _, threshold_of = np.unique(-p, return_inverse=True)
    return np.bincount(threshold_of, truth).cumsum(), np.bincount(threshold_of, ~truth).cumsum()


def _binned(bin_of: np.ndarray, predicted: np.ndarray, held: np.ndarray) -> Bins:
    _, bin_of, counts = np.unique(bin_of, return_inverse=True, return_counts=True)
    return Bins(np.bincount(bin_of, predicted) / counts, np.bincount(bin_of, held) / counts, counts)
