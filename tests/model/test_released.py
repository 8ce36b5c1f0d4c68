"""Models that a release wrote, from simulated data, must give the same answers in every later one."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import turgor
from turgor.spectra.simulate import drought_trial

RELEASED = Path(__file__).parent / "released"


@pytest.mark.parametrize(("version", "name"), sorted((it.parent.name, it.stem) for it in RELEASED.glob("*/*.turgor")))
def test_a_released_model_predicts_as_it_did(version, name, tmp_path):
    folder = RELEASED / version
    turgor.load(folder / f"{name}.turgor").save(tmp_path / "again.turgor")
    for path in (folder / f"{name}.turgor", tmp_path / "again.turgor"):
        found = turgor.load(path).predict(folder / ("photos" if name == "photos" else "spectra.csv"))
        found.to_csv(tmp_path / "found.csv", index=False)
        stored = pd.read_csv(folder / f"{name}.csv").drop(columns="reason")
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "found.csv")[stored.columns], stored, atol=1e-3)


@pytest.mark.parametrize(("version", "expected"), [("1", [0, 2]), ("2", [0, 1])])
def test_a_released_model_settles_close_cases_as_it_did(version, expected):
    # Only version 1's last class had under half an even share, and so was favoured.
    calibration = turgor.load(RELEASED / version / "ordered.turgor").calibration
    assert calibration.decide(np.array([[0.51, 0.49, 0], [0, 0.51, 0.49]])).tolist() == expected


@pytest.mark.parametrize("name", ["classes", "ordered", "value"])
def test_a_version_1_model_gets_the_checks_that_need_no_training_data(name):
    model = turgor.load(RELEASED / "1" / f"{name}.turgor")
    inputs = turgor.read(RELEASED / "1" / "spectra.csv").inputs
    values, nm = inputs.values[model.assess(inputs).status == "ok"], inputs.wavelengths_nm
    blank = model.predict(np.where((nm >= 1350) & (nm <= 1500), np.nan, values), wavelengths_nm=nm)
    coarse = model.predict(values[:, ::4], wavelengths_nm=nm[::4])
    assert len(values) and all("1350 to 1500 nm" in reason for reason in blank.reason)
    assert all("grid (every 200 nm)" in reason for reason in coarse.reason)


@pytest.mark.slow
def test_a_version_1_model_can_be_adapted_and_keeps_its_own_rules(tmp_path):
    old = turgor.load(RELEASED / "1" / "value.turgor")
    site = drought_trial(plants=20, days=1, seed=7)
    turgor.adapt(old, site, target="water_potential_mpa", new_plants=True).save(tmp_path / "new.turgor")
    new = turgor.load(tmp_path / "new.turgor")
    assert list(new.guard.limits) == list(old.guard.limits)
    assert (new.predict(drought_trial(plants=40, days=1, seed=8)).status == "ok").mean() >= 0.95
