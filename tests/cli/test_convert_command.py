import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import turgor
from turgor.io import read
from turgor.spectra.simulate import leaf_reflectance

NM = np.arange(350, 2501, 10)
LEAF = leaf_reflectance(*np.ones((3, 1)), NM)[0]


def table(text):
    return pd.read_csv(io.StringIO(text), keep_default_na=False)


def save(path, rows, **columns):
    pd.concat([pd.DataFrame(columns), pd.DataFrame(np.atleast_2d(rows), columns=NM)], axis=1).to_csv(path, index=False)
    return path


def spoilt(nm, value):
    return np.where(np.isin(NM, nm), value, LEAF)


def test_converted_files_read_back_the_same(cli, data, tmp_path):
    done = cli("convert", data / "instruments/asd", data / "instruments/sed", "-o", tmp_path / "out.csv")
    assert "v7sample00000.asd" in done.err
    direct, converted = read(data / "instruments/asd", data / "instruments/sed"), read(tmp_path / "out.csv")
    np.testing.assert_array_equal(converted.inputs.values, direct.inputs.values)
    assert converted.ids == direct.ids
    assert list(converted.columns)[:4] == ["id", "datetime", "instrument", "comment"]


def test_gas_exchange(cli, data):
    first = table(cli("convert", data / "instruments/li6800/2021-07-08-0954_logdata_AM_msmts.xlsx").out).iloc[0]
    assert first[["tree_number", "A", "E", "gs"]].tolist() == pytest.approx([1, 12.11669, 4.137227, 0.4448427])


def test_only_a_spoilt_leaf_is_left_out(cli, tmp_path):
    rows = {
        "edges": spoilt([350, 360, 2490, 2500], -3),
        "vapour": spoilt([1380, 1390, 1850, 1900], 7),
        "bright": spoilt([800], 1.2),
        "negative": spoilt([670], -0.1),
    }
    done = cli("convert", save(tmp_path / "a.csv", list(rows.values()), id=list(rows)), "--drop-out-of-range")
    assert table(done.out)["id"].tolist() == ["edges", "vapour"]
    assert "bright: " in done.err and "1.2 at 800 nm" in done.err
    assert "negative: " in done.err and "-0.1 at 670 nm" in done.err


def test_real_leaves_survive_the_range_check(cli, data):
    done = cli("convert", data / "instruments/sig", data / "poplar/spectra.csv", "--drop-out-of-range")
    assert "88 used, 1 refused" in done.err
    assert "ACPL_D2_P1_T_1_WR_000.sig:" in done.err


def test_averaging_keeps_plants_and_days_apart(cli, tmp_path):
    rows = np.outer([0.9, 1.1, 5, 1.2, 0.7], LEAF)
    path = save(tmp_path / "a.csv", rows, plant=list("AAAAB"), day=[1, 1, 1, 2, 1], leaf=[1, 2, 3, 1, 1])
    result = table(cli("convert", path, "--average").out)
    assert result[["plant", "day", "scans"]].to_numpy().tolist() == [["A", 1, 2], ["A", 2, 1], ["B", 1, 1]]
    np.testing.assert_allclose(result.iloc[:, -len(NM) :], np.outer([1, 1.2, 0.7], LEAF), rtol=1e-5)


@pytest.mark.parametrize(
    ("heading", "cells", "expected"),
    [
        ("psi", ["-1.8", "-1.9", "-0.5", "-0.5"], ["-1.85", "-0.5"]),
        ("psi", ["", "-1.9", "NA", ""], ["-1.9", ""]),
        ("psi", ["-9999", "-1,9", "-1", "-2"], ["-1.9", "-1.5"]),
        ("rwc", ["70.5%", "71.5%", "80%", "80%"], ["0.71", "0.8"]),
        ("stress", ["dry", "", "wet", "Wet"], ["dry", "wet"]),
        ("stress", ["0", "1", "1", "1"], ["", "1"]),
        ("leaf", ["1", "2", "3", "3"], ["", "3"]),
        ("leaf_no", ["1.1", "1.2", "2.1", "2.2"], ["", ""]),
        ("hour", ["9.5", "9.75", "10.5", "10.5"], ["", "10.5"]),
    ],
)
def test_averaging_gives_means_of_measurements_only(cli, tmp_path, heading, cells, expected):
    path = save(tmp_path / "a.csv", [LEAF] * 4, plant=list("AABB"), **{heading: cells})
    done = cli("convert", path, "--average")
    assert pd.read_csv(io.StringIO(done.out), dtype=str, keep_default_na=False)[heading].tolist() == expected
    assert (f"differ in {heading!r}, that cell is left empty" in done.err) == (expected[0] == "")


def test_water_potentials_of_both_signs_are_not_averaged(cli, tmp_path):
    path = save(tmp_path / "a.csv", [LEAF] * 2, plant=["A", "A"], psi=[-1.5, 1.4])
    assert "both signs" in cli("convert", path, "--average").err


def test_a_remark_among_measurements_does_not_stop_the_averaging(cli, tmp_path):
    spad = ["leaf torn", *(40.5 + np.arange(11))]
    done = cli("convert", save(tmp_path / "a.csv", [LEAF] * 12, plant=list("ABCDEF") * 2, spad=spad), "--average")
    assert len(pd.read_csv(io.StringIO(done.out))) == 6
    assert "'spad' is not averaged" in done.err


def test_white_and_dark_correction(cli, tmp_path):
    dark, lamp = np.linspace(40, 60, len(NM)), np.linspace(5000, 30000, len(NM))
    save(tmp_path / "leaf.csv", dark + lamp * LEAF)
    options = ["--white", save(tmp_path / "white.csv", [dark + lamp * 0.97, dark + lamp * 0.99]), "--panel", "0.98"]
    options += ["--dark", save(tmp_path / "dark.csv", dark)]
    assert "--white" in cli("convert", tmp_path / "leaf.csv").err
    assert cli("convert", tmp_path / "leaf.csv").code == 2
    np.testing.assert_allclose(table(cli("convert", tmp_path, *options).out).iloc[:, 1:], [LEAF], rtol=1e-5)


def test_counts_of_different_exposures_are_not_divided(cli, data):
    folder = data / "instruments/asd"
    done = cli("convert", folder / "v7sample00000.asd", "--white", folder / "v6sample00000.asd")
    assert (done.code, "different exposures" in done.err) == (2, True)
    result = table(cli("convert", folder / "v7sample00000.asd", "--white", folder / "v7sample00003.asd").out)
    assert result["550"][0] == pytest.approx(7679.39611084 / 7435.36232769)


@pytest.mark.parametrize("column", [{"tray": list("AAB")}, {"day": ["D3", "3", "D10"]}])
def test_scans_of_other_trays_or_days_are_not_averaged(cli, tmp_path, column):
    wilted = LEAF + (NM > 1400) * 0.08
    path = save(tmp_path / "a.csv", [LEAF, LEAF * 1.05, wilted], plant=["1"] * 3, **column)
    result = table(cli("convert", path, "--average").out)
    assert result["scans"].tolist() == [2, 1]
    assert result["id"].is_unique


def test_scans_that_agree_are_averaged_whatever_their_columns(cli, tmp_path):
    path = save(tmp_path / "a.csv", [LEAF, LEAF * 1.1], name=["P1_d3_a", "P1_d3_b"], by=["Ann", "Bo"])
    done = cli("convert", path, "--average", "--plant-pattern", "^(P.)", "--day-pattern", r"_d(\d+)")
    assert table(done.out)[["plant", "day", "scans"]].to_numpy().tolist() == [["P1", 3, 2]]
    assert "'by'" in done.err and "--day" in done.err


@pytest.mark.parametrize("level", [0.002, 0.97, np.nan])
def test_a_scan_of_no_leaf_spoils_no_mean(cli, tmp_path, level):
    path = save(tmp_path / "a.csv", [LEAF, LEAF, np.full(len(NM), level)], plant=["P1"] * 3)
    result = table(cli("convert", path, "--average").out)
    assert result["scans"].tolist() == [2]
    np.testing.assert_allclose(result.iloc[0, -len(NM) :].astype(float), LEAF, rtol=1e-5)


def test_frames_and_arrays_from_python():
    lamp = np.linspace(5000, 30000, len(NM))
    result = turgor.convert(np.array([lamp * LEAF]), white=lamp, wavelengths_nm=NM)
    assert repr(result) == "<Conversion: 1 spectra, from 350 to 2500>"
    np.testing.assert_allclose(read(result).inputs.values, [LEAF], rtol=1e-5)
    gas = turgor.convert(pd.DataFrame({"plant": [7], "Photo": [12.0], "gs_mmol": [250]})).to_frame()
    assert gas[["plant", "A", "gs"]].to_numpy().tolist() == [[7, 12, 0.25]]


@pytest.mark.skipif(sys.platform == "win32", reason="there is no limit on a file's size")
@pytest.mark.slow
def test_unbuffered_output_that_fills_up_is_an_error(tmp_path):
    import resource

    path = save(tmp_path / "a.csv", [LEAF] * 9)
    with (tmp_path / "out.csv").open("wb") as output:
        done = subprocess.run(
            [sys.executable, "-uBc", "from turgor.cli import main; main()", "convert", path],
            stdout=output,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
            check=False,
        )
    assert (done.returncode, b"Can't write to standard output" in done.stderr) == (2, True)
