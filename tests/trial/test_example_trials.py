"""What `trial` and `predict` make of the guides' simulated trials, and of faults in them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import turgor
from turgor.show.trial_answer import answers

EXAMPLES = Path(__file__).parents[2] / "examples"
PLANT = r"^(P\d+)_"
BRIGHT = "P09_0048.sed"


def simulated(script, tmp_path_factory):
    folder = tmp_path_factory.mktemp("example") / "files"
    subprocess.run([sys.executable, EXAMPLES / script, folder], check=True)
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return simulated("simulate_trial.py", tmp_path_factory)


@pytest.fixture(scope="module")
def field_book(tmp_path_factory):
    return simulated("simulate_field.py", tmp_path_factory) / "field-book.csv"


@pytest.fixture(scope="module")
def scans(folder):
    return turgor.read(folder / "scans")


@pytest.fixture
def trial(folder):
    def run(*data, **options):
        return turgor.trial(*data, design=folder / "design.csv", plant_pattern=PLANT, start="2025-06-03", **options)

    return run


def changed(scans, values, wavelengths_nm):
    frame = pd.DataFrame(values, columns=[f"{nm:g}" for nm in wavelengths_nm])
    return frame.assign(id=scans.ids, date=scans.columns["datetime"])


@pytest.mark.parametrize("value", [None, "leaf_water_g_m2", "lwi", "whole_spectrum", "1450", "R900/R970"])
def test_a_scan_that_is_far_too_bright_is_refused_whatever_is_analysed(trial, scans, value):
    result = trial(scans, value=value)
    ((name, reason),) = result.input_counts.refused
    assert name == BRIGHT and "far too bright" in reason
    pd.testing.assert_frame_equal(result.days, trial(scans, value=value, where=f"id!={BRIGHT}").days)
    if value in (None, "whole_spectrum"):
        assert result.onsets.set_index("measure")["day"].notna()["whole_spectrum"]


def test_it_is_refused_where_the_bands_give_no_index_and_the_driest_leaves_are_not(trial, scans):
    kept = (scans.inputs.wavelengths_nm >= 1000) & (scans.inputs.wavelengths_nm <= 1400)
    frame = changed(scans, scans.inputs.values[:, kept], scans.inputs.wavelengths_nm[kept])
    assert [name for name, _ in trial(frame, value="whole_spectrum").input_counts.refused] == [BRIGHT]


@pytest.mark.parametrize("value", [None, "lwi", "1450"])
def test_a_leaf_that_has_dried_out_is_unusual_but_stays(trial, scans, value):
    values, wavelengths_nm = scans.inputs.values.copy(), scans.inputs.wavelengths_nm
    row = scans.ids.index(BRIGHT)
    leaf = values[row] / 3
    # With little water left, the infrared is nearly as bright as the plateau.
    values[row] = np.where(wavelengths_nm > 900, 0.97 * leaf.max() + 0.03 * leaf, leaf)
    frame = changed(scans, values, wavelengths_nm)
    assert turgor.measure(frame)["status"][row] == "unfamiliar"
    assert trial(frame, value=value).input_counts.used == 384


def test_a_scan_can_be_left_out_by_its_name_beside_a_log(trial, folder, scans, caplog):
    assert trial(scans, folder / "li6800-log", value="gs,lwi", where="id!=P09_0048").input_counts.read == 767
    trial(scans, folder / "li6800-log", value="gs", where="id!=9_0048")
    assert f"No row has '9_0048' in 'id', which has {BRIGHT} and more." in caplog.text


def test_predict_finds_the_controls_in_a_design(cli, folder, scans, tmp_path):
    model = turgor.load("leaf-water")
    sheet = pd.read_csv(folder / "design.csv")
    table = scans.to_frame().assign(plant=[name[:3] for name in scans.ids]).merge(sheet, how="left")
    options = {"design": folder / "design.csv", "plant_pattern": PLANT, "control": "watered"}
    flags = ["--design", folder / "design.csv", "--plant-pattern", PLANT, "--control", "watered"]

    expected = model.predict(table, control="watered")["from_reference"]
    assert expected.count() == 383
    np.testing.assert_allclose(model.predict(folder / "scans", **options)["from_reference"], expected)
    cli("predict", "leaf-water", folder / "scans", *flags, "-o", tmp_path / "scans.csv")
    np.testing.assert_allclose(pd.read_csv(tmp_path / "scans.csv")["from_reference"], expected)

    expected = model.decide(table, by="plant", control="watered", irrigate_below="85%")["p_dry"]
    np.testing.assert_allclose(model.decide(folder / "scans", irrigate_below="85%", **options)["p_dry"], expected)
    flags += ["--by", "plant", "--irrigate-below", "85%"]
    cli("predict", "leaf-water", folder / "scans", *flags, "-o", tmp_path / "plants.csv")
    np.testing.assert_allclose(pd.read_csv(tmp_path / "plants.csv")["p_dry"], expected)


@pytest.mark.parametrize("unnamed", [[], ["plot"]])
def test_a_field_book_has_plots_and_main_plots(field_book, caplog, unnamed):
    result = turgor.trial(pd.read_csv(field_book).drop(columns=unnamed), rank="genotype", value="yield")
    assert "Design: 120 plots by" in caplog.text and "120 plots" in repr(result)
    assert "3 main plots against 3" in answers(result)["Model"][0]
    assert "shared_unit" not in [finding.code for finding in result.findings]


def test_plots_that_were_watered_one_by_one_are_the_replicates(field_book):
    result = turgor.trial(field_book, rank="genotype", value="yield", tray="plot")
    assert "60 plots against 60" in answers(result)["Model"][0]


def test_the_table_is_written_to_six_digits(cli, field_book, tmp_path):
    cli("trial", field_book, "--rank", "genotype", "--value", "yield", "-o", tmp_path / "ranking.csv")
    exact = turgor.trial(field_book, rank="genotype", value="yield").ranking["value"]
    assert list(pd.read_csv(tmp_path / "ranking.csv")["value"]) == [round(value, 5) for value in exact]
