import subprocess
import sys

import numpy as np
import pytest
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import StandardScaler

from turgor.audit.probe import ridge_predictions


@pytest.mark.parametrize(("rows", "outputs", "noise"), [(12, 1, 0.1), (25, 3, 1), (200, 2, 5), (200, 1, 0.1)])
def test_the_probe_is_scikit_learn_s_ridge(rows, outputs, noise):
    rng = np.random.default_rng(rows)
    x, weights = rng.normal(size=(rows + 5, 30)).cumsum(axis=1), rng.uniform(0.3, 3, rows)
    x[:, 3] = 0.1
    y = x[:rows, 5 : 5 + outputs] + rng.normal(0, noise, (rows, outputs))
    scaled = StandardScaler().fit(x[:rows]).transform(x)
    expected = RidgeCV(np.logspace(-3, 4, 8)).fit(scaled[:rows], y, weights).predict(scaled[rows:])
    np.testing.assert_allclose(ridge_predictions(x[:rows], y, weights, x[rows:]), expected.reshape(5, -1), atol=1e-6)


@pytest.mark.slow
def test_training_on_spectra_needs_none_of_the_slowest_imports():
    code = "import sys, turgor.steps.train, turgor.methods.stack, turgor.methods.pls; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"sklearn", "scipy.stats", "scipy.signal", "matplotlib"} & set(loaded)
