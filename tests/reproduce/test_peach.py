import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import turgor
from turgor.steps.reproduce.peach import paper_split


def test_the_papers_split_of_25000_photos():
    y = np.repeat(np.arange(5), [9000, 7000, 5000, 3000, 1500])
    training, validation, test = paper_split(SimpleNamespace(y=y), seed=0)
    assert np.bincount(y[test]).tolist() == [100] * 5
    assert (len(training), len(validation)) == (17_500, 7_500)
    assert len({*training, *validation, *test}) == len(y)


@pytest.mark.slow
def test_both_protocols_run_side_by_side(tmp_path, cli):
    pytest.importorskip("torch")
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"file": [f"{n}.png" for n in range(24)], "state": ["wet", "dry"] * 12})
    for name in table["file"]:
        Image.fromarray(rng.integers(256, size=(32, 32, 3), dtype=np.uint8)).save(tmp_path / name)
    table.assign(tree=np.arange(24) // 8).to_csv(tmp_path / "photos.csv", index=False)
    arguments = ["reproduce", "peach", "--data", tmp_path / "photos.csv", "--target", "state", "--group", "tree"]
    arguments += ["--methods", "squeezenet", "--random-start", "--size", 32, "--epochs", 2]

    result = json.loads(cli(*arguments, "--json").out)
    assert "not the paper's photos" in result["notes"][0]
    assert "squeezenet at 32 px" in result["notes"][1]
    assert "100% of the test photos show a plant" in result["causes"][0]
    paper, ours = result["runs"]
    assert ours["held_out"]["plants"] == 3
    header, published, measured, _ = result["tables"][1]["rows"]
    assert published[header.index("eq. 6")] == "-0.3"
    assert float(measured[header.index("eq. 7")]) == round(paper["training"]["loss"] - paper["validation"]["loss"], 2)
    assert [len(curve["points"]) for curve in result["curves"]] == [2, 2]
    assert "2 of 2 runs were finished earlier" in cli(*arguments, "--report", tmp_path / "page.html").out
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert all(part in page for part in ("test-accuracy.svg", "gap-in-accuracy.svg", "by epoch", "On trees that"))


def test_spectra_are_refused(small_trial):
    pytest.importorskip("torch")
    with pytest.raises(turgor.InputError, match="holds spectra"):
        turgor.reproduce_peach(small_trial)


@pytest.mark.slow
def test_rows_are_chosen_and_skill_needs_the_plants_stated(tmp_path):
    pytest.importorskip("torch")
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"file": [tmp_path / f"{n}.png" for n in range(24)], "stress": ["wet", "dry"] * 12})
    for path in table["file"]:
        Image.fromarray(rng.integers(256, size=(32, 32, 3), dtype=np.uint8)).save(path)
    table["date"] = ["1 Jul"] * 8 + ["2 Jul"] * 16
    options = {"methods": "squeezenet", "random_start": True, "size_px": 32, "epochs": 1}
    for stated in (False, True):
        result = turgor.reproduce_peach(
            table, where="date=2024-07-02", in_year=2024, independent_rows=stated, **options
        )
        held_out = result.runs[1]["held_out"]
        assert (held_out["samples"], held_out["independent_rows"], held_out["same_plants"]) == (16, stated, not stated)
