import numpy as np
import pytest
from scipy.signal import savgol_filter
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel

from turgor.methods.kernel_ridge import Kernel
from turgor.methods.pls import components
from turgor.methods.preprocessing import Preprocessing
from turgor.stats.ridge import ridge_path

PENALTIES = np.array([1e-5, 0.02])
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


@pytest.mark.parametrize("gamma", [0, 0.3])
@pytest.mark.parametrize("folds", [2, 60])
def test_kernel_ridge_equals_refitting_scikit_learns_ridge_on_each_fold(gamma, folds):
    fold_of, weights, size = np.arange(60) % folds, np.linspace(0.5, 1.5, 60), X.var(axis=0).sum()
    features = np.linalg.cholesky(rbf_kernel(X, gamma=gamma / size)) if gamma else X / np.sqrt(size)
    kernel = Kernel(X, gamma)
    path = ridge_path(kernel.features(X), Y, weights, PENALTIES, fold_of)
    for at in (0, 1):
        ridge = Ridge(PENALTIES[at] * 60)
        for test in np.eye(folds, dtype=bool)[:4, fold_of]:
            expected = ridge.fit(features[~test], Y[~test], weights[~test]).predict(features[test])
            np.testing.assert_allclose(path.held_out[at, test], expected, atol=1e-3)
        found = path.predict(kernel.features(X), at)
        np.testing.assert_allclose(found, ridge.fit(features, Y, weights).predict(features), atol=1e-3)
