import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import cross_val_predict

import turgor
from turgor.estimators import PLSDA, PLSRegressor
from turgor.stats.splits import folds


def leaves(seed, rows=60):
    """Twenty correlated bands, and a value that is linear in them."""
    fixed, rng = np.random.default_rng(0), np.random.default_rng(seed + 1)
    x = rng.normal(size=(rows, 4)) @ fixed.normal(size=(4, 20)) + rng.normal(0, 0.3, (rows, 20))
    return x.astype(np.float32), x @ fixed.normal(size=20) + rng.normal(0, 1, rows)


@pytest.mark.parametrize("count", [1, 3, 7])
def test_with_fixed_components_it_is_scikit_learn_s_pls(count):
    x, y = leaves(0)
    ours, theirs = PLSRegressor(count).fit(x, y), PLSRegression(count).fit(x.astype(float), y)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-8)
    np.testing.assert_allclose(ours.predict(x), theirs.predict(x), atol=1e-4)
    deals = [list(folds(y, np.arange(60), seed)) for seed in range(3)]
    errors = [cross_val_predict(theirs, x.astype(float), y, cv=deal) - y for deal in deals]
    assert ours.rmsecv_[count - 1] == pytest.approx(np.sqrt(np.mean(np.square(errors))))


def test_coefficients_apply_to_the_spectra_as_given():
    x, y = leaves(0)
    x = np.repeat(x, 2, axis=1).cumsum(axis=1)
    fitted = PLSRegressor(preprocessing="derivative1").fit(x, y)
    np.testing.assert_allclose(x @ fitted.coef_[0] + fitted.intercept_, fitted.predict(x), atol=1e-3)
    assert fitted.n_components_ == fitted.rmsecv_.argmin() + 1


def test_no_more_components_are_claimed_than_there_are_bands():
    x, y = leaves(0)
    fitted = PLSRegressor().fit(x[:, :4], y)
    assert fitted.n_components_ <= len(fitted.rmsecv_) == 4


def test_each_class_keeps_its_row_of_coefficients_whatever_their_order():
    x, y = leaves(0)
    names = np.array(["c", "a", "b"])[np.digitize(y, np.quantile(y, [1 / 3, 2 / 3]))]
    np.testing.assert_allclose(PLSDA(3, order=list("cab")).fit(x, names).coef_, PLSDA(3).fit(x, names).coef_, atol=1e-8)


def test_jackknife_intervals_cover_when_plants_are_scanned_thrice():
    plants, fits = np.repeat(np.arange(60), 3), []
    for seed in range(25):
        x, y = leaves(seed)
        scans = x[plants] + np.random.default_rng(seed).normal(0, 0.02, (180, 20))
        fits.append(PLSRegressor(4).fit(scans, y[plants], groups=plants))
    truth = PLSRegression(4).fit(*leaves(99, 20_000)).coef_
    assert 0.93 < np.mean([(fit.coef_interval_[0] < truth) & (truth < fit.coef_interval_[1]) for fit in fits]) < 0.999


def test_a_value_s_model_is_called_pls_regression_and_spans_no_gap(small_trial, tmp_path):
    how = {"target": "water_potential_mpa", "components": 3, "preprocessing": "derivative1", "validate": False}
    model = turgor.train(small_trial, method="plsda", exclude="1300-1500", **how)
    # A derivative ignores an offset, even one that differs between two detectors.
    assert model.arrays["pls/coefficients"][model.recipe.axis < 1300].sum() == pytest.approx(0, abs=1e-6)
    model.save(tmp_path / "m.turgor")
    assert "PLS regression" in turgor.report(turgor.load(tmp_path / "m.turgor"), tmp_path / "r.html").read_text("utf-8")
    with pytest.raises(turgor.InputError, match=r"no effect on auto.*plsr"):
        turgor.train(small_trial, **how)
