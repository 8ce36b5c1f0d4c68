import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import sparse
from scipy.optimize import minimize

from turgor.core.errors import InputError
from turgor.stats.cholesky import MAX_CROSSED, Cholesky
from turgor.stats.mixed import NO_VARIANCE, MixedModel, Solution, linked_sets


def codes(rows, *columns):
    return rows.groupby(list(columns)).ngroup().to_numpy()


def trial(sites, genotypes, seed=0):
    """Simulated: two replicates of incomplete blocks at each site, with a tenth of the plots missing."""
    rng = np.random.default_rng(seed)
    index = pd.MultiIndex.from_product([range(sites), range(2), range(genotypes)], names=["site", "rep", "genotype"])
    rows = index.to_frame(index=False).sample(frac=0.9, random_state=seed)
    rows["block"], rows["day"] = rng.integers(genotypes // 5, size=len(rows)), rng.integers(2, size=len(rows))
    random = [codes(rows, "genotype"), codes(rows, "genotype", "site"), codes(rows, "site", "rep", "block")]
    y = 3 * rows["site"] + rows["day"] + rng.normal(size=len(rows))
    for term in random:
        y += rng.normal(size=term.max() + 1)[term]
    return rows.assign(y=y), [codes(rows, "site", "rep"), codes(rows, "site", "day")], random


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_crossed_terms_are_fitted_as_statsmodels_does():
    rows, fixed, random = trial(sites=3, genotypes=15)
    model = MixedModel(fixed, random, by_site=True)
    found = model.fit(rows["y"].to_numpy())
    rows = rows.assign(a=random[0], b=random[1], c=random[2], rep=fixed[0], everything=1)
    terms = {name: f"0 + C({name})" for name in "abc"}
    theirs = smf.mixedlm("y ~ C(rep) + C(site):day", rows, groups="everything", vc_formula=terms).fit(reml=True)
    np.testing.assert_allclose(found.ratios * found.residual_variance, theirs.vcomp, rtol=0.01)
    assert found.residual_variance == pytest.approx(theirs.scale, rel=0.01)
    np.testing.assert_allclose(found.effects[model.random[0]], theirs.random_effects[1][:15], atol=0.01)


@pytest.mark.parametrize(("sites", "by_site", "in_stages"), [(6, True, True), (6, False, True), (1, False, False)])
def test_every_order_of_elimination_gives_the_dense_answer(sites, by_site, in_stages):
    _, fixed, random = trial(sites, genotypes=80)
    model = MixedModel(fixed, random, by_site)
    assert bool(model.order.absorbed) == bool(model.order.parts) == in_stages
    matrix, rng = model.equations(0).products, np.random.default_rng(1)
    added = rng.random(matrix.shape[0]) + 0.1
    first = Cholesky(matrix, added, model.order)
    for changed in model.random:
        other = added.copy()
        other[changed] *= 2
        factors, dense = (
            Cholesky(matrix, other, model.order, like=first),
            (matrix + sparse.diags_array(other)).toarray(),
        )
        inverse, right = np.linalg.inv(dense), rng.normal(size=(len(added), 2))
        assert factors.log_determinant == pytest.approx(np.linalg.slogdet(dense)[1])
        np.testing.assert_allclose(factors.solve(right), inverse @ right, atol=1e-9)
        np.testing.assert_allclose(factors.inverse_diagonal(changed), np.diag(inverse)[changed])


def test_residuals_that_are_correlated_in_time_get_the_best_likelihood():
    rng = np.random.default_rng(2)
    plots, days = np.divmod(np.flatnonzero(rng.random(120) > 0.2), 10)
    same, apart = plots[:, None] == plots, np.abs(days[:, None] - days)
    y = np.linalg.cholesky(same * (1 + 0.6**apart)) @ rng.normal(size=len(days)) + days
    x = np.eye(10)[days]

    def deviance(parameters):
        covariance = same * (parameters[0] + parameters[1] ** apart)
        inverse = np.linalg.inv(covariance)
        residuals = y - x @ np.linalg.solve(x.T @ inverse @ x, x.T @ inverse @ y)
        determinants = np.linalg.slogdet(covariance)[1] + np.linalg.slogdet(x.T @ inverse @ x)[1]
        return determinants + (len(y) - 10) * np.log(residuals @ inverse @ residuals)

    lags = np.where(np.diff(plots, prepend=-1) == 0, np.diff(days, prepend=0), np.inf)
    found = MixedModel([days], [plots], lags=lags).fit(y)
    best = minimize(deviance, [1, 0.5], bounds=[(0, 9), (0, 0.95)])
    assert found.deviance == pytest.approx(best.fun, abs=1e-3)
    np.testing.assert_allclose(found.parameters, best.x, atol=0.02)


def test_a_variance_stops_at_zero_and_data_with_no_noise_can_be_fitted():
    genotypes, blocks = np.divmod(np.arange(24), 4)
    model = MixedModel([blocks], [genotypes])
    noise = np.random.default_rng(3).normal(size=(6, 4))
    assert model.fit((noise - noise.mean(axis=1, keepdims=True)).ravel()).ratios[0] == NO_VARIANCE
    exact = model.fit(genotypes + 10.0 * blocks)
    np.testing.assert_allclose(exact.effects[model.random[0]], np.arange(6) - 2.5, atol=1e-4)
    assert np.isfinite(Solution(model, np.zeros(24), np.array([1.0, 0])).deviance)


def test_sets_that_share_no_level_are_found():
    assert linked_sets(np.array([0, 1, 1, 2, 3]), np.array([0, 0, 1, 1, 2])).tolist() == [0, 0, 0, 1]


def test_only_crossed_effects_count_towards_the_limit():
    rows = np.arange(4 * (MAX_CROSSED + 1))
    genotypes, none = rows // 4, np.zeros(len(rows), int)
    assert MixedModel([none], [genotypes, rows // 2]).order.absorbed
    with pytest.raises(InputError, match="limit is 5,000"):
        MixedModel([none], [genotypes, np.random.default_rng(4).permutation(genotypes)])
