"""Every input is used or refused, in each command's result, terminal and page. The spectra are simulated."""

import io
import json
import re
import shutil
from base64 import b64decode

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import turgor
from turgor.audit.evidence import short_ids
from turgor.core.wording import short_names
from turgor.show.page import Gallery
from turgor.spectra.simulate import drought_trial
from turgor.steps.measure import measure as measuring

BROKEN = ["day1/x.asd", "day2/x.asd", "z.asd"]


@pytest.fixture(autouse=True)
def without_a_model(monkeypatch):
    monkeypatch.setattr(measuring, "_ready_made", lambda name: "it is not needed here")


@pytest.fixture
def folder(small_trial, tmp_path):
    """A table of 71 spectra and a blank row, among three damaged scans."""
    table = with_treatments(small_trial).assign(id=[f"s{row}" for row in range(len(small_trial))])
    table.loc[0, [name for name in table if name.isdigit()][1:]] = np.nan
    for name in BROKEN:
        path = tmp_path / "scans" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"as7\0\0")
    table.to_csv(tmp_path / "scans/leaves.csv", index=False)
    return tmp_path / "scans"


def with_treatments(trial):
    return trial.assign(treatment=np.where(trial["plant"].str[1:].astype(int) % 2, "control", "drought"))


def names(counts):
    return [name for name, _ in counts.refused]


def download(page, name):
    found = re.search(f'download="{name}.csv" href="data:text/csv;base64,([^"]+)"', page.read_text())
    return found and pd.read_csv(io.BytesIO(b64decode(found[1])), dtype=str)


def test_each_result_names_the_refused(folder, small_model, small_trial):
    results = [
        turgor.measure(folder),
        turgor.measure(turgor.read(folder)),
        small_model.predict(folder),
        small_model.decide(folder),
        turgor.inspect(folder),
        turgor.train(folder, method="plsda", validate=False),
        turgor.convert(folder, average=True),
    ]
    for result in results:
        counts = result.input_counts
        assert (counts.read, counts.used, names(counts)) == (75, 71, [*BROKEN, "s0"])
        assert all(reason for _, reason in counts.refused)
    assert small_model.predict(small_trial).input_counts == turgor.InputCounts(used=72)


@pytest.mark.slow
def test_json_and_pages_have_them_all(folder, cli, tmp_path):
    model, page = tmp_path / "model.turgor", tmp_path / "page.html"
    for arguments in (
        ["train", folder, "--method", "plsda", "-o", model, "--report", page],
        ["trial", folder, "--control", "control", "--value", "wi", "--report", page],
        ["explain", model, folder, "-o", page],
        ["inspect", folder],
    ):
        counts = json.loads(cli(*arguments, "--json").out)["input_counts"]
        assert (counts["read"], counts["used"], counts["refused"]) == (75, 71, 4)
        assert download(page, "refused-inputs")["id"].tolist() == [each["id"] for each in counts["refused_inputs"]]
    for arguments in (["measure", folder], ["predict", model, folder], ["predict", model, folder, "--by", "plant"]):
        said = cli(*arguments).err
        assert str(turgor.InputCounts(71, (("", ""),) * 4)) in said
        assert all(said.count(name) == 1 for name in BROKEN)


def test_rows_that_are_not_selected_are_not_refused(folder, small_trial, monkeypatch):
    monkeypatch.setattr("turgor.spectra.modality.CHUNK_SIZE", 5)
    counts = turgor.measure(folder, where="id=s30,s31").input_counts
    assert (counts.used, names(counts)) == (2, BROKEN)


def test_rows_without_a_label_or_a_plant_are_refused_where_they_count_for_nothing(small_trial, small_model):
    table = drought_trial(plants=12, days=2, seed=5)[small_trial.columns]
    table.loc[0, "stress"] = None
    table.loc[1, "plant"] = None
    assert names(turgor.train(table, method="plsda", validate=False).input_counts) == [table["id"][0]]
    tested = turgor.evaluate(small_model, table, new_plants=True)
    assert (tested.input_counts.used, names(tested.input_counts)) == (tested.samples, table["id"][:2].tolist())


def test_labels_count_readings_and_damaged_logs(tmp_path):
    rows = "plant,day,A,E,gs\np1,1,10,3,0.2\np1,1,11,3,0.2\np2,1,10,3,999\n"
    (tmp_path / "gas.csv").write_text(rows)
    (tmp_path / "log.xlsx").write_bytes(b"PK")
    counts = turgor.label_gas_exchange(turgor.Source(tmp_path, unit="mol"), variables="gs").input_counts
    assert (counts.used, names(counts)) == (2, [str(tmp_path / "log.xlsx"), "gas.csv:3"])
    sheet = pd.DataFrame({"plant": ["a", "a", "b"], "psi_mpa": [-1, -1.1, -999]})
    counts = turgor.label_water_potential(sheet, column="psi_mpa").input_counts
    assert (counts.used, names(counts)) == (2, ["3"])


@pytest.mark.slow
def test_the_page_names_every_refused_photo_and_keeps_folders(canopy, tmp_path):
    for day in ("day1", "day2"):
        (tmp_path / day).mkdir()
        for plant in range(5):
            Image.fromarray(canopy(0, plant)).save(tmp_path / day / f"P{plant}.png")
            Image.new("RGB", (60, 60)).save(tmp_path / day / f"dark{plant}.png")
    page = turgor.report(turgor.measure(tmp_path), tmp_path / "page.html")
    dark = [f"day{day}/dark{plant}.png" for day in (1, 2) for plant in range(5)]
    assert download(page, "refused-inputs")["id"].tolist() == dark
    assert download(page, "each-input")["id"].nunique() == 20 and "8 of 10" in page.read_text()
    page.unlink()
    shutil.rmtree(tmp_path / "day2")
    clean = turgor.report(turgor.measure(sorted(tmp_path.glob("day1/P*"))), page)
    assert download(clean, "refused-inputs") is None and "verdict good" in clean.read_text()


def test_a_phone_keeps_pairs_and_threes_together():
    assert [Gallery("", "", [], columns).phone_columns for columns in (1, 3, 4, 6)] == [1, 3, 2, 3]


def test_a_full_path_keeps_only_the_folders_that_tell_it_apart():
    assert short_names(["/home/ann/a/1.jpg", "/home/ann/a/2.jpg", "b/c/1.jpg"]) == ["1.jpg", "2.jpg", "b/c/1.jpg"]
    assert short_names([r"C:\ann\day1\top\1.jpg", r"C:\ann\day2\top\1.jpg"]) == ["day1/top/1.jpg", "day2/top/1.jpg"]


def test_a_finding_names_a_folder_only_where_it_must():
    assert short_ids(["day1/P1.jpg", "day2/P1.jpg"], np.array([1])) == ["day2/P1.jpg"]
    assert short_ids(["day1/P1.jpg", "day2/P2.jpg"], np.array([1])) == ["P2.jpg"]


@pytest.mark.slow
@pytest.mark.parametrize("ids", ["distinct", "repeated"])
def test_a_filtered_frame_is_reported_and_plotted(small_trial, tmp_path, monkeypatch, ids):
    monkeypatch.setattr("turgor.steps.measure.overview.MOST_SAMPLED", 10)
    trial = with_treatments(small_trial)
    leaves = turgor.measure(trial if ids == "distinct" else trial.assign(id="leaf"))
    plant = leaves["plant"].iloc[5]
    some = leaves[leaves["plant"] == plant].sort_values("wi").reset_index(drop=True)
    table = download(turgor.report(some, tmp_path / "page.html"), "each-input")
    assert table["plant"].tolist() == [plant] * 3 and set(table["treatment"]) == set(some["treatment"])
    assert len(some.figure().axes[0].lines) == 3
    assert (leaves.iloc[:4][["id", "wi"]].input_counts.read, leaves.input_counts.read) == (4, 72)
    for unknown in (leaves.describe(), leaves[["plant"]], leaves[:0], pd.concat([leaves, leaves]).assign(id="x")):
        with pytest.raises(turgor.InputError):
            turgor.report(unknown, tmp_path / "page.html")


@pytest.mark.slow
def test_watch_counts_a_folder(small_model, small_trial, tmp_path):
    table = small_trial[:4].copy()
    table.loc[0, [name for name in table if name.isdigit()]] = 0.98
    table.to_csv(tmp_path / "leaves.csv", index=False)
    counts = turgor.watch(small_model, tmp_path, show=lambda update: update is None).input_counts
    assert (counts.used, names(counts)) == (3, [f"leaves.csv:{table['id'][0]}"])
