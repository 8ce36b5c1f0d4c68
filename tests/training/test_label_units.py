from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import turgor
from turgor.spectra.simulate import drought_trial

PSI = "water_potential_mpa"
COMMANDS = [turgor.evaluate, turgor.adapt]


@pytest.fixture(scope="module")
def model(small_trial):
    return turgor.train(small_trial, target=PSI, method="plsr", validate=False)


@pytest.fixture
def site():
    return drought_trial(plants=12, days=1, seed=5)


@pytest.fixture
def leaves():
    table = pd.read_csv(Path(__file__).parents[1] / "model" / "simulated-leaves.csv")
    return table[table.kind == "leaves"].drop(columns="kind").sort_values("water_g_m2")


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("factor", "cause"), [(-1, "other sign"), (-10, "other sign"), (10, "another unit"), (0.1, "another unit")]
)
def test_labels_in_another_sign_or_unit_are_refused(model, site, command, factor, cause):
    site[PSI] *= factor
    with pytest.raises(turgor.InputError, match=cause):
        command(model, site, new_plants=True)


def test_a_model_that_lacks_its_range_refuses_them_too(model, site):
    site[PSI] *= 10
    with pytest.raises(turgor.InputError, match="another unit"):
        turgor.evaluate(replace(model, value_range=None), site, new_plants=True)


def test_a_percent_sign_is_not_scored_against_plain_percentages(small_trial, site):
    model = turgor.train(small_trial.assign(rwc=95 + 15 * small_trial[PSI]), target="rwc", validate=False)
    site["rwc"] = [f"{95 + 15 * psi:.1f}%" for psi in site[PSI]]
    with pytest.raises(turgor.InputError, match="72% is read as"):
        turgor.evaluate(model, site, new_plants=True)


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(("factor", "shift_mpa"), [(1, -2), (3, 0), (0.3, 0)])
def test_a_drier_or_wetter_site_passes(model, site, command, factor, shift_mpa):
    site[PSI] = factor * site[PSI] + shift_mpa
    assert command(model, site, new_plants=True)


@pytest.mark.parametrize("rows", [slice(12), slice(-12, None)], ids=["thin", "thick"])
@pytest.mark.parametrize("command", COMMANDS)
def test_leaf_water_takes_thin_and_thick_leaves(leaves, command, rows):
    assert command("leaf-water", leaves[rows], independent_rows=True)


def test_leaf_water_is_adapted_to_another_unit_but_not_scored_in_it(leaves):
    in_g_cm2 = leaves[::4].assign(water_g_m2=leaves.water_g_m2 / 10_000)
    assert turgor.adapt("leaf-water", in_g_cm2, independent_rows=True).after.metrics["r2"].value > 0.8
    with pytest.raises(turgor.InputError, match="another unit"):
        turgor.evaluate("leaf-water", in_g_cm2, independent_rows=True)
