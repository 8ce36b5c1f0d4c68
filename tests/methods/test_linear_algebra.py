import numpy as np
import pytest
from scipy.signal import savgol_filter
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel

from turgor.core.target import Target
from turgor.core.task import Task
from turgor.methods.kernel_ridge import PENALTIES, Kernel, fit_kernel_ridge
from turgor.methods.pls import components
from turgor.methods.preprocessing import Preprocessing

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 25)).cumsum(axis=1)
Y = X[:, [3, 12, 20]] ** 2 + RNG.normal(size=(60, 3))


@pytest.mark.parametrize("count", [1, 4, 9])
def test_pls_equals_scikit_learns(count):
    expected = PLSRegression(count, scale=False, tol=1e-16, max_iter=9999).fit(X[:50] / X[:50].std(axis=0), Y[:50])
    found = components(X[:50], Y[:50], np.ones(50)).path(X[50:])[count - 1]
    np.testing.assert_allclose(found, expected.predict(X[50:] / X[:50].std(axis=0)), atol=1e-4)


@pytest.mark.parametrize("derivative", [1, 2])
def test_derivatives_equal_scipys_and_can_be_absorbed_into_weights(derivative):
    step = Preprocessing(derivative=derivative, window=7)
    np.testing.assert_allclose(step(X), savgol_filter(X, 7, 2, deriv=derivative)[:, 3:-3], atol=1e-12)
    np.testing.assert_allclose(X @ step.absorb(Y[:19]), step(X) @ Y[:19], atol=1e-9)


def test_kernel_ridge_equals_refitting_scikit_learns_ridge_on_each_fold():
    y, fold_of = Y[:, 1], np.arange(60) % 4
    kernel = Kernel(X, 0.3)
    similarity = rbf_kernel(X, gamma=0.3 / X.var(axis=0).sum())
    features = np.linalg.cholesky(similarity)

    def held_out(penalty):
        scores = np.empty(60)
        for test in np.eye(4, dtype=bool)[:, fold_of]:
            scores[test] = Ridge(penalty * 45).fit(features[~test], y[~test]).predict(features[test])
        return scores

    best = min(PENALTIES, key=lambda penalty: np.sum((held_out(penalty) - y) ** 2))
    found = fit_kernel_ridge(kernel, X, Task(X, y, fold_of, Target("y", "value")), fold_of)
    np.testing.assert_allclose(found.held_out[:, 0], held_out(best), atol=1e-4)
    np.testing.assert_allclose(found(X)[:, 0], Ridge(best * 60).fit(features, y).predict(features), atol=1e-4)
