"""One contract for the methods of the core install."""

import numpy as np
import pandas as pd
import pytest

import turgor
from turgor.methods import forest, stack
from turgor.methods.registry import methods_for
from turgor.spectra.simulate import drought_trial

CORE = [name for name, method in methods_for("spectra").items() if not method.extra]


def with_targets(table):
    level = pd.cut(table["water_potential_mpa"], [-9, -1.3, -0.7, 0], labels=["high", "low", "none"])
    return table.assign(level=level.astype(str))


@pytest.fixture(autouse=True)
def small_forest(monkeypatch):
    monkeypatch.setattr(forest, "TREES", 40)
    monkeypatch.setattr(forest, "_TREES_PER_FOLD", 15)


@pytest.mark.parametrize("method", CORE)
@pytest.mark.parametrize(
    ("target", "kind"), [("stress", "ordered"), ("level", "ordered"), ("water_potential_mpa", "value")]
)
@pytest.mark.slow
def test_each_method_learns_saves_and_repeats_itself(method, target, kind, small_trial, tmp_path):
    options = {"target": target, "method": method, "validate": False}
    turgor.train(with_targets(small_trial), **options).save(tmp_path / "m.turgor")
    model, new = turgor.load(tmp_path / "m.turgor"), with_targets(drought_trial(30, 2, seed=5))
    evaluation = turgor.evaluate(model, new)
    assert model.target.kind == kind
    assert evaluation.metrics[evaluation.headline].value > 0.8
    pd.testing.assert_frame_equal(turgor.train(with_targets(small_trial), **options).predict(new), model.predict(new))


@pytest.mark.parametrize("method", CORE)
@pytest.mark.slow
def test_three_plants_and_four_bands_one_of_them_dead_are_enough(method, tmp_path):
    y = np.repeat([0, 1, 0], 4)
    x = np.random.default_rng(0).uniform(0.1, 0.2, (12, 4)) + np.outer(y, [0, 0.3, 0, 0])
    x[:, 3] = 0.5
    model = turgor.train(x, target=y, group=np.repeat([1, 2, 3], 4), method=method)
    model.save(tmp_path / "m.turgor")
    assert model.validation.not_validated == ("1",)
    assert not model.validation.skill


def test_auto_learns_from_rows_that_are_no_landmarks(small_trial, monkeypatch):
    monkeypatch.setattr(stack, "MAX_LANDMARKS", 25)
    model = turgor.train(small_trial, validate=False)
    assert model.details["landmarks"] == 25
    new = drought_trial(200, 3, seed=9)
    assert (model.predict(new, force=True).prediction == new.stress).mean() > 0.87


@pytest.mark.slow
def test_auto_is_not_led_astray_by_a_slipped_decimal():
    trial, new = drought_trial(40, 3), drought_trial(100, 3, seed=9)
    slipped = trial.assign(water_potential_mpa=trial.water_potential_mpa.mask(trial.index == 7, -14.0))
    models = (turgor.train(table, target="water_potential_mpa", validate=False) for table in (trial, slipped))
    clean, spoilt = (turgor.evaluate(model, new, new_plants=True).metrics["rmse"].value for model in models)
    assert spoilt < 1.1 * clean


@pytest.mark.slow
def test_auto_on_the_tomato_spectra(data):
    model = turgor.train(data / "tomato" / "prospe_IR2.csv", target="y")
    assert model.validation.metrics["mcc"].value > 0.85


@pytest.mark.slow
def test_auto_finds_the_water_in_leaves_of_unseen_species(data):
    table = pd.read_csv(data / "crop-water" / "spectra.csv")
    table = table[["Species_Code", "H20_g_m2", *table.filter(like="Wave_").columns[::10]]].dropna()
    model = turgor.train(table, target="H20_g_m2", group="Species_Code")
    assert model.validation.metrics["r2"].value > 0.72
