import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import metrics as reference

from turgor.core.target import Target
from turgor.stats.metrics import calibration_error, class_metrics, metrics, plant_sums

ORDERED, VALUE = Target("y", "ordered", tuple("abcd")), Target("y", "value")
pairs = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), st.integers(0, 5)), min_size=4, max_size=40)


@given(pairs)
@pytest.mark.filterwarnings("ignore")
@pytest.mark.slow
def test_class_metrics_equal_scikit_learns(rows):
    truth, predicted, plants = np.array(rows).T
    assume(len(set(truth)) > 1)
    sums = plant_sums(truth, predicted, plants, ORDERED).sum(axis=0)
    found, per_class, labels = metrics(sums, ORDERED), class_metrics(sums, ORDERED), [0, 1, 2, 3]
    assert found["mcc"] == pytest.approx(reference.matthews_corrcoef(truth, predicted))
    assert found["accuracy"] == pytest.approx(reference.accuracy_score(truth, predicted))
    assert found["balanced_accuracy"] == pytest.approx(reference.balanced_accuracy_score(truth, predicted))
    kappa = reference.cohen_kappa_score(truth, predicted, labels=labels, weights="quadratic")
    assert found["kappa"] == pytest.approx(kappa, abs=1e-12)
    expected = reference.precision_recall_fscore_support(truth, predicted, labels=labels, zero_division=np.nan)
    np.testing.assert_allclose([per_class[name] for name in ("precision", "sensitivity", "f1")], expected[:3])
    for code in set(truth):
        assert per_class["specificity"][code] == pytest.approx(reference.recall_score(truth != code, predicted != code))
        mcc = reference.matthews_corrcoef(truth == code, predicted == code)
        assert np.nan_to_num(per_class["mcc"][code]) == pytest.approx(mcc)


@given(st.integers(0, 1000))
def test_value_metrics_equal_scikit_learns(seed):
    truth, predicted = np.random.default_rng(seed).normal(1000, 2, (2, 30))
    found = metrics(plant_sums(truth, predicted, np.arange(30) // 4, VALUE).sum(axis=0), VALUE)
    assert found["r2"] == pytest.approx(reference.r2_score(truth, predicted))
    assert found["rmse"] == pytest.approx(reference.root_mean_squared_error(truth, predicted))
    assert found["mae"] == pytest.approx(reference.mean_absolute_error(truth, predicted))


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    assert calibration_error(np.tile([0.95, 0.05], (4, 1)), np.array([0, 0, 0, 1])) == pytest.approx(0.2)
