import pickle

import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from turgor import estimators
from turgor.methods import forest

NETWORKS = [name for name in estimators.__all__ if "epochs" in getattr(estimators, name)().get_params()]


def failures(estimator, **options):
    results = check_estimator(estimator, on_fail=None, **options)
    assert len(results) > 10
    return [(each["check_name"], each["exception"]) for each in results if each["status"] == "failed"]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("name", [name for name in estimators.__all__ if name not in NETWORKS])
@pytest.mark.slow
def test_estimator_checks(name, monkeypatch):
    monkeypatch.setattr(forest, "TREES", 8)
    monkeypatch.setattr(forest, "_TREES_PER_FOLD", 3)
    assert failures(getattr(estimators, name)()) == []


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.slow
def test_networks_follow_the_interface(name, monkeypatch):
    """The other checks are of the wrapper that all estimators share, and tests/nets has those of learning."""
    pytest.importorskip("torch")
    monkeypatch.setattr("turgor.nets.spectral._ENOUGH_HELD_OUT", 1)
    estimator = getattr(estimators, name)(epochs=1)
    assert failures(estimator, legacy=False) == []
    x, y = np.random.default_rng(0).random((20, 6)), np.arange(20) % 2
    assert estimator.set_params(epochs=2).fit(x, y).details_["epochs"] == 2
    assert np.array_equal(pickle.loads(pickle.dumps(estimator)).predict(x), estimator.predict(x))


def test_ordered_classes_keep_scikit_learns_column_order():
    rng, names = np.random.default_rng(0), np.array(["wet", "damp", "dry"])
    rank = np.arange(60) % 3
    x = rng.normal(rank[:, None], 0.1, (60, 8))
    model = estimators.PLSDA(order=list(names)).fit(x, names[rank], groups=np.arange(60) // 3)
    assert (model.predict(x) == names[rank]).all()
    assert (model.classes_[model.predict_proba(x).argmax(axis=1)] == names[rank]).all()
