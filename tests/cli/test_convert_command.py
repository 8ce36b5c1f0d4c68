import io
import json
import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from turgor.io import read
from turgor.spectra.simulate import leaf_reflectance

ROOT = Path(__file__).parents[2]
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
    assert "v7sample00000.asd: skipped" in done.err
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
    assert "bright: 1.2 at 800 nm" in done.err
    assert "negative: -0.1 at 670 nm" in done.err


def test_real_leaves_survive_the_range_check(cli, data):
    done = cli("convert", data / "instruments/sig", data / "poplar/spectra.csv", "--drop-out-of-range")
    assert "Left out 1 of 89 scans" in done.err
    assert "ACPL_D2_P1_T_1_WR_000.sig:" in done.err


def test_averaging_keeps_plants_and_days_apart(cli, tmp_path):
    rows = np.outer([0.9, 1.1, 5, 1.2, 0.7], LEAF)
    path = save(tmp_path / "a.csv", rows, plant=list("AAAAB"), day=[1, 1, 1, 2, 1], leaf=[1, 2, 3, 1, 1])
    result = table(cli("convert", path, "--average").out)
    assert result[["plant", "day", "scans"]].to_numpy().tolist() == [["A", 1, 2], ["A", 2, 1], ["B", 1, 1]]
    np.testing.assert_allclose(result.iloc[:, -len(NM) :], np.outer([1, 1.2, 0.7], LEAF), rtol=1e-5)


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


def test_the_guide(cli, tmp_path, monkeypatch):
    runpy.run_path(str(ROOT / "examples/simulate_trial.py"))["simulate"](tmp_path / "trial")
    monkeypatch.chdir(tmp_path / "trial")
    guide = (ROOT / "docs/instruments-to-model.md").read_text(encoding="utf-8")
    convert, label, train = (shlex.split(line) for line in re.findall(r"(?m)^turgor (.*)", guide))
    for done in (cli(*convert), cli(*label)):
        assert done.code == 0
        assert all(line in guide for line in done.err.splitlines())
    assert Path("labels-time-course.png").read_bytes().startswith(b"\x89PNG")
    done = cli(*train, "--method", "plsda", "--json")
    assert "Matched 64 of 64" in done.err
    assert json.loads(done.out)["validation"]["group"] == "plant"
