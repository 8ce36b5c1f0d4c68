import numpy as np
import pytest
from sklearn.linear_model import Ridge

from turgor.stats.ridge import ridge_path, ridge_slopes

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 25)).cumsum(axis=1)
Y = X[:, [3, 12, 20]] ** 2 + RNG.normal(size=(60, 3))
PENALTIES = np.array([0.01, 3.0])


@pytest.mark.parametrize("rows", [10, 60])
@pytest.mark.parametrize("y", [Y, Y[:, 0]])
def test_slopes_equal_scikit_learns_with_few_rows_or_many(rows, y):
    expected = [Ridge(penalty, fit_intercept=False).fit(X[:rows], y[:rows]).coef_.T for penalty in PENALTIES]
    np.testing.assert_allclose(ridge_slopes(X[:rows], y[:rows], PENALTIES), expected, atol=1e-8)


@pytest.mark.parametrize("folds", [2, 10, None])
def test_the_path_equals_refitting_scikit_learns_ridge_without_each_fold(folds):
    weights, fold_of = np.linspace(0.5, 2.5, 60), np.arange(60) % (folds or 60)
    path = ridge_path(X, Y, weights, PENALTIES, fold_of if folds else None)
    for index, penalty in enumerate(PENALTIES):
        ridge = Ridge(penalty * weights.sum())
        for test in (fold_of == 0, fold_of == 1):
            expected = ridge.fit(X[~test], Y[~test], weights[~test]).predict(X[test])
            np.testing.assert_allclose(path.held_out[index, test], expected, atol=1e-7)
        np.testing.assert_allclose(path.predict(X, index), ridge.fit(X, Y, weights).predict(X), atol=1e-7)
