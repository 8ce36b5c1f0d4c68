import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu
from sklearn.metrics import average_precision_score

from turgor.core.calibration import Predictions, ValueCalibration, interpret
from turgor.core.target import Target
from turgor.stats import curves
from turgor.stats.evaluation import Scored
from turgor.stats.metrics import calibration_error

CLASSES = Target("stress", "classes", ("a", "b", "c", "absent"))


def scored_classes(seed, truth=None):
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.arange(60) % 3) if truth is None else truth
    weights = rng.integers(1, 4, (60, 4)) + 2 * np.eye(4)[truth]  # whole numbers, for ties
    p = weights / weights.sum(axis=1, keepdims=True)
    return Scored(CLASSES, np.arange(60) + 100, truth, np.arange(60) % 7, Predictions(p.argmax(axis=1), p, p > 0.2))


@given(st.integers(0, 1000))
@pytest.mark.slow
def test_areas_match_independent_references(seed):
    scored = scored_classes(seed)
    roc, precision_recall = curves.roc(scored), curves.precision_recall(scored)
    assert list(roc) == [0, 1, 2]
    for code in roc:
        own, p = scored.truth == code, scored.predictions.probabilities[:, code]
        assert roc[code].area == pytest.approx(mannwhitneyu(p[own], p[~own]).statistic / (20 * 40))
        assert precision_recall[code].area == pytest.approx(average_precision_score(own, p))


def test_one_class_has_no_curves():
    assert curves.roc(scored_classes(0, np.zeros(60, dtype=int))) == {}


@given(st.integers(0, 1000))
def test_the_reliability_bins_give_the_calibration_error(seed):
    scored = scored_classes(seed)
    bins = curves.reliability(scored)
    error = np.average(np.abs(bins.observed - bins.predicted), weights=bins.counts)
    assert error == pytest.approx(calibration_error(scored.predictions.probabilities, scored.truth))


def test_plants_come_worst_first():
    scored = scored_classes(0)
    rows, counts, scores = curves.plant_scores(scored)
    right = scored.predictions.predicted == scored.truth
    assert scores == pytest.approx([right[scored.plants == (row - 100) % 7].mean() for row in rows])
    assert counts.sum() == 60 and list(scores) == sorted(scores)


def test_values_whose_errors_grow():
    predicted = np.arange(10.0)
    found = interpret(ValueCalibration(0.55), predicted[:, None])
    scored = Scored(Target("mpa", "value"), np.arange(10), 1.1 * predicted, np.arange(10) // 5, found)
    assert curves.range_coverage(scored).observed.tolist() == [1, 1, 1, 0, 0]
    rows, _, rmse = curves.plant_scores(scored)
    assert rows.tolist() == [5, 0] and rmse[1] == pytest.approx(np.sqrt(0.06))
