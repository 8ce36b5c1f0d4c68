"""Doubts that must cost no more than they are worth. All data is simulated, but for the last test's."""

import numpy as np
import pandas as pd
import pytest

import turgor
from turgor.spectra.simulate import WAVELENGTHS_NM, drought_trial

pytestmark = pytest.mark.slow


def codes(result):
    return {finding.code: finding.severity for finding in result.findings if finding.severity != "note"}


def wet_then_dry(pause, step="20s", days=1):
    """Each day, all the wet plants and then all the dry ones. Each day starts three hours later than the last."""
    frame = drought_trial(plants=24, days=days).sort_values(["date", "stress"], ascending=[True, False])
    day = frame.date.factorize()[0]
    start = pd.to_datetime(frame.date) + pd.to_timedelta(8 + 3 * day, "h")
    offset = frame.groupby("date").cumcount() * pd.Timedelta(step) + (frame.stress != "normal").astype(
        int
    ) * pd.Timedelta(pause)
    return frame.drop(columns="date").assign(datetime=(start + offset).dt.strftime("%Y-%m-%dT%H:%M:%S"))


@pytest.mark.parametrize("days", [1, 3])
def test_dry_plants_minutes_after_the_wet_ones_give_a_usable_model(days):
    model = turgor.train(wet_then_dry("5min", days=days), method="plsda")
    assert codes(model) == {"measuring_order": "warning"}
    assert {"irrigate", "wait"} <= set(model.decide(drought_trial(plants=12, days=1, seed=3)).decision)


@pytest.mark.parametrize(("pause", "step"), [("5h", "20s"), ("45min", "20s"), ("0s", "10min"), ("1D", "20s")])
def test_labels_that_follow_the_hour_or_the_date_stay_serious(pause, step):
    assert codes(turgor.inspect(wet_then_dry(pause, step)))["confounding"] == "serious"


@pytest.mark.parametrize("plants", [10, 24])
@pytest.mark.parametrize(
    ("pause", "found"), [("3min", {"measuring_order": "warning"}), ("5h", {"confounding": "serious"})]
)
def test_adapting_as_the_page_does(plants, pause, found):
    model = turgor.train(drought_trial(seed=2), method="plsda", validate=False)
    samples = wet_then_dry(pause).drop(columns="tray")
    new = turgor.adapt(model, samples[samples.plant <= f"P{plants}"], group="plant", new_plants=True)
    assert codes(new) == found


def test_alternating_plants_get_no_warning():
    frame = wet_then_dry("5min")
    frame["datetime"] = np.random.default_rng(0).permutation(frame.datetime)
    assert "measuring_order" not in codes(turgor.inspect(frame))


@pytest.mark.parametrize("step", [turgor.train, turgor.inspect])
def test_a_wild_scan_is_named_first(step):
    frame = drought_trial(plants=24, days=3)
    assert "wild_inputs" not in codes(step(frame, target="water_potential_mpa"))
    frame.loc[7, WAVELENGTHS_NM[WAVELENGTHS_NM > 1350].astype(str)] *= 0.1
    first = step(frame, target="water_potential_mpa").findings[0]
    assert (first.code, first.evidence["ids"]) == ("wild_inputs", [frame.id[7]])
    assert f"id!={frame.id[7]}" in first.remedy


def test_the_date_is_not_blamed_for_a_wild_scan(data):
    model = turgor.train(
        data / "forest-canopy/spectra.csv", target="LWP", group="tree", where="spectral_date<2023-01-01"
    )
    assert (model.findings[0].code, model.findings[0].evidence["ids"]) == ("wild_inputs", ["111"])
    assert not model.doubts
