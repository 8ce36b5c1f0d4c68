"""A quick, seeded run of benchmarks/small_trials.py, which trains on simulated plants."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

pytestmark = pytest.mark.slow

bench = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "small_trials.py")))


@pytest.fixture(scope="module")
def trials():
    return bench.simulate(bench.trial, [("none", 8), ("strong", 8), ("weak", 6)], 15, ["classes", "value"])


def test_eight_plants_show_a_strong_effect_and_seldom_a_false_one(trials):
    found = trials.groupby("effect")["skill"].mean()
    assert found["strong"] >= 0.8
    assert found["none"] <= 0.1  # of 30 trials; the benchmark has the rate


def test_intervals_hold_the_truth(trials):
    assert (trials[["headline", "rmse", "all metrics"]].mean() >= 0.9).all()


def test_ranges_and_class_sets_hold_the_truth_without_holding_everything(trials):
    assert (trials.groupby("kind")["covered"].mean() >= 0.87).all()
    assert (trials[trials["effect"] == "strong"].groupby("kind")["size"].mean() < 1.6).all()


def test_an_adapted_model_s_ranges_hold_the_truth():
    found = bench.simulate(bench.adaptation, [("weak", 6)], 8, ["classes", "value"])
    assert (found.groupby("kind")["covered"].mean() >= 0.87).all()


def test_the_corrections_for_small_samples_are_needed(monkeypatch):
    def held():
        found = bench.simulate(bench.trial, [("none", 6), ("weak", 6)], 60, ["value", "classes"])
        means = found.groupby("kind")[["headline", "covered"]].mean()
        return {"interval": means.loc["classes", "headline"], "covered": means.loc["value", "covered"]}

    corrected = held()
    for constant in ("intervals.INFLATION_PER_PLANT", "calibration.WIDENING_PER_PLANT", "calibration.WIDENING_PER_ROW"):
        monkeypatch.setattr(f"turgor.stats.{constant}", 0)
    textbook = held()
    assert textbook["interval"] < 0.9 <= corrected["interval"]  # of 120 trials; the benchmark has the rate
    assert textbook["covered"] < 0.9 <= corrected["covered"]
