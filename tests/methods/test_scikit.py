import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from turgor import estimators
from turgor.methods import forest


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("name", estimators.__all__)
def test_estimator_checks(name, monkeypatch):
    monkeypatch.setattr(forest, "TREES", 8)
    monkeypatch.setattr(forest, "_TREES_PER_FOLD", 3)
    estimator = getattr(estimators, name)()
    if estimator.method in ("cnn", "sp-net"):
        pytest.importorskip("torch")
        estimator.set_params(epochs={"cnn": 25, "sp-net": 7}[estimator.method])
    results = check_estimator(estimator, on_fail=None)
    assert [(each["check_name"], each["exception"]) for each in results if each["status"] == "failed"] == []


def test_ordered_classes_keep_scikit_learns_column_order():
    rng, names = np.random.default_rng(0), np.array(["wet", "damp", "dry"])
    rank = np.arange(60) % 3
    x = rng.normal(rank[:, None], 0.1, (60, 8))
    model = estimators.PLSDA(order=list(names)).fit(x, names[rank], groups=np.arange(60) // 3)
    assert (model.predict(x) == names[rank]).all()
    assert (model.classes_[model.predict_proba(x).argmax(axis=1)] == names[rank]).all()
