import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from turgor.steps.trial.ranking import losses, ranking


def field(rng, genotypes=12, blocks=3, days=4, arms=("",), between=1.0):
    """A trial with a fifth of its values missing, each genotype's effect and its loss under drought."""
    keys = {"genotype": range(genotypes), "block": range(blocks), "arm": arms, "day": range(days)}
    cells = pd.MultiIndex.from_product(keys.values(), names=list(keys)).to_frame(index=False)
    cells["unit"] = cells.groupby(["genotype", "block", "arm"]).ngroup()
    effects, loss = rng.normal(0, between, genotypes), rng.normal(3, 1, genotypes)
    cells["value"] = (
        effects[cells["genotype"]]
        - loss[cells["genotype"]] * (cells["arm"] == "dry")
        + 0.6 * rng.normal(size=len(cells))[cells["unit"]]
        + 4.0 * cells["block"]
        + 5.0 * np.sin(cells["day"])
        + rng.normal(0, 0.8, len(cells))
    )
    return cells[rng.random(len(cells)) > 0.2], effects, loss


@pytest.mark.filterwarnings("ignore")
def test_values_and_repeatability_are_those_of_statsmodels():
    cells = field(np.random.default_rng(0))[0]
    model = smf.mixedlm(
        "value ~ C(day) + C(block)", cells, groups="genotype", re_formula="1", vc_formula={"unit": "0 + C(unit)"}
    )
    fit, found = model.fit(reml=True), ranking(cells)
    means = {name: fit.predict(cells).mean() + effects.iloc[0] for name, effects in fit.random_effects.items()}
    np.testing.assert_allclose(found.table["value"], found.table["name"].map(means), atol=3e-3)
    between = fit.cov_re.iloc[0, 0]
    assert found.repeatability == pytest.approx(between / (between + fit.vcomp[0] + fit.scale), abs=3e-3)


@pytest.mark.filterwarnings("ignore")
def test_plots_that_each_lie_in_one_block_are_ranked_as_statsmodels_does():
    cells = field(np.random.default_rng(1))[0].assign(genotype=lambda table: table["unit"])
    fit, found = smf.mixedlm("value ~ C(day) + C(block)", cells, groups="genotype").fit(reml=True), ranking(cells).table
    means = {name: fit.predict(cells).mean() + effects.iloc[0] for name, effects in fit.random_effects.items()}
    np.testing.assert_allclose(found["value"], found["name"].map(means), atol=3e-3)


@pytest.mark.parametrize("between", [0.25, 1.5])
@pytest.mark.slow
def test_intervals_hold_the_true_means(between):
    rng, held = np.random.default_rng(2), []
    for _ in range(25):
        cells, effects, _ = field(rng, between=between)
        table = ranking(cells).table
        truth = effects[table["name"]] + (4.0 * cells["block"] + 5.0 * np.sin(cells["day"])).mean()
        held += list((table["low"] < truth) & (truth < table["high"]))
    assert 0.92 < np.mean(held) < 0.995


@pytest.mark.slow
def test_intervals_hold_the_true_losses():
    rng, held = np.random.default_rng(3), []
    for _ in range(25):
        cells, _, loss = field(rng, genotypes=40, arms=("wet", "dry"))
        table = losses(cells, "dry", "wet")
        held += list((table["low"] < loss[table["name"]]) & (loss[table["name"]] < table["high"]))
    assert 0.92 < np.mean(held) < 0.985
    assert set(table["direction"]) == {"fall"}


def test_single_values_are_ordered_without_intervals():
    cells = pd.DataFrame(
        {"genotype": list("abc"), "unit": range(3), "value": [2.0, 1.0, 5.0], "day": 0, "block": "", "arm": ""}
    )
    found = ranking(cells)
    assert found.table["name"].tolist() == ["b", "a", "c"]
    np.testing.assert_allclose(found.table["value"], [1, 2, 5], atol=1e-3)
    assert found.table["low"].isna().all() and np.isnan(found.repeatability)
