"""Models that a release wrote, from simulated data, must give the same answers in every later one."""

from pathlib import Path

import pandas as pd
import pytest

import turgor

RELEASED = Path(__file__).parent / "released"


@pytest.mark.parametrize("version", [folder.name for folder in RELEASED.iterdir()])
@pytest.mark.parametrize("name", ["classes", "ordered", "value", "photos"])
def test_a_released_model_predicts_as_it_did(version, name, tmp_path):
    folder = RELEASED / version
    turgor.load(folder / f"{name}.turgor").save(tmp_path / "again.turgor")
    for path in (folder / f"{name}.turgor", tmp_path / "again.turgor"):
        found = turgor.load(path).predict(folder / ("photos" if name == "photos" else "spectra.csv"))
        found.to_csv(tmp_path / "found.csv", index=False)
        stored = pd.read_csv(folder / f"{name}.csv").drop(columns="reason")
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "found.csv")[stored.columns], stored, atol=1e-3)
