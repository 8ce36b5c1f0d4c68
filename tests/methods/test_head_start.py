from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

import turgor
from turgor.methods.head_start import may_start
from turgor.spectra.grid import resample

SIMULATED = pd.read_csv(Path(__file__).parents[1] / "model" / "simulated-leaves.csv").query("kind == 'leaves'")
SPECTRA, WATER = SIMULATED.filter(regex=r"^\d+$"), SIMULATED.water_g_m2.to_numpy()


def from_ten(labels, spectra=SPECTRA):
    return turgor.train(spectra[:10], target=labels[:10], group=np.arange(10), validate=False)


@pytest.mark.parametrize("values", [WATER, WATER / 1e4, WATER / 100 - 3, 400 - WATER])
def test_ten_labels_are_enough_in_any_units(values, tmp_path):
    from_ten(values).save(tmp_path / "m.turgor")
    model = turgor.load(tmp_path / "m.turgor")
    assert model.details["started_from"] == "leaf-water"
    assert r2_score(values[10:], model.predict(SPECTRA[10:], force=True).prediction) > 0.85


def test_ten_labels_are_enough_for_classes_of_any_name():
    names = np.where(np.median(WATER) < WATER, "saftig", "dürr")
    assert np.mean(from_ten(names).predict(SPECTRA[10:], force=True).prediction == names[10:]) > 0.8


def test_a_target_that_water_says_nothing_of_starts_from_nothing():
    green = SPECTRA["550"].to_numpy()
    assert "started_from" not in turgor.train(SPECTRA, target=green, validate=False).details


@pytest.mark.parametrize(("heading", "scale"), [("lma_g_m2", 1), ("water_pct", 1), ("y", 0.3)])
def test_ten_alike_labels_of_another_quantity_are_not_taken_for_leaf_water(heading, scale):
    alike = np.argsort(WATER)[19:29]
    labels = scale * WATER[alike].mean() * np.array([1.1, 0.95, 1.08, 0.9, 1.05, 1, 0.92, 1.07, 0.9, 1.03])
    table = SPECTRA.iloc[alike].copy().assign(**{heading: labels})
    model = turgor.train(table, target=heading, independent_rows=True, validate=False)
    assert r2_score(scale * WATER, model.predict(SPECTRA, force=True).prediction) < 0.3


def test_leaves_that_are_much_alike_may_start_from_it():
    one_leaf = turgor.read(SPECTRA.loc[:, :"1000"][:1]).inputs
    assert may_start(one_leaf[np.zeros(10, int)])


def test_bands_that_it_cant_read_start_from_nothing():
    assert "started_from" not in from_ten(WATER, SPECTRA.loc[:, :"800"]).details


@pytest.mark.parametrize(("low", "high"), [(500, 2400), (500, 1000)])
@pytest.mark.parametrize(("step", "decimals"), [(1, 3), (10, 4), (20, 3)])
@pytest.mark.slow
def test_its_own_training_leaves_get_no_help_however_they_were_saved(data, low, high, step, decimals):
    def saved(study):
        spectra = resample(turgor.read(data / study / "spectra.csv").inputs, np.arange(low + 3.0, high, step))
        spectra.values[:] = spectra.values.round(decimals)
        return spectra

    assert not may_start(saved("crop-water")) and not may_start(saved("crop-water")[np.arange(10)])
    assert may_start(saved("poplar"))
