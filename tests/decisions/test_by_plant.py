import io
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import ExifTags, Image

import turgor
from turgor.io.tables import csv_text
from turgor.spectra.simulate import drought_trial


@pytest.fixture
def pooled(cli, leaf_model, leaves, tmp_path):
    """`predict --by plant` on wet (w) and dry (d) leaves with the given columns."""

    def run(states, *options, model=leaf_model, **columns):
        bands = pd.DataFrame([(leaves.wet if it == "w" else leaves.dry).iloc[at] for at, it in enumerate(states)])
        pd.concat([pd.DataFrame(columns), bands.reset_index(drop=True)], axis=1).to_csv(tmp_path / "t.csv", index=False)
        done = cli("predict", model, tmp_path / "t.csv", "--by", "plant", *options)
        return (table(done) if done.code == 0 else None), done.err

    return run


def table(done):
    assert done.code == 0, done.err
    return pd.read_csv(io.StringIO(done.out), dtype=str, keep_default_na=False)


def test_one_row_a_plant_with_what_the_model_is_for(pooled):
    rows, notes = pooled("dwdwwdw", Plant=["007", "7", "007", "p1", "P1 ", "=A1", ""])
    assert rows[["Plant", "decision", "prediction", "usable"]].values.tolist() == [
        ["007", "irrigate", "early_drought", "2"],
        ["7", "wait", "normal", "1"],
        ["p1", "wait", "normal", "2"],
        ["'=A1", "irrigate", "early_drought", "1"],
        ["", "check", "", "1"],
    ]
    assert "simulated leaves" in notes and "Disease, waterlogging" in notes


@pytest.mark.parametrize(
    ("states", "benches", "decisions"),
    [
        ("dww", "ABB", "irrigate check wait"),
        ("dww", "AaA", "irrigate wait wait"),
        ("dww", ["A", "", "A"], "irrigate wait wait"),
        ("wwd", "ABC", "wait wait irrigate"),
    ],
)
def test_a_wet_plant_on_another_bench_hides_no_dry_namesake(pooled, states, benches, decisions):
    rows, _ = pooled(states, "--daily", plant=["1"] * 3, bench=list(benches), day=[1, 2, 3])
    assert rows["decision"].tolist() == decisions.split()


def test_the_pool_has_the_mean_log_odds_of_the_single_predictions(pooled, cli, leaf_model, tmp_path):
    rows, _ = pooled("wdd", plant=["a"] * 3)
    singles = table(cli("predict", leaf_model, tmp_path / "t.csv"))
    odds = [np.log(it.p_normal.astype(float) / it.p_early_drought.astype(float)).mean() for it in (rows, singles)]
    assert odds[0] == pytest.approx(odds[1], abs=1e-4)


@pytest.mark.parametrize(
    ("name", "days", "turned"),
    [
        ("date", ["2025-07-03", "2025-06-30", "2025-07-01", "2025-07-05"], "2025-07-03"),
        ("Scan date", ["3/7/25", "30/6/25", "1/7/25", "5/7/25"], "2025-07-03"),
        ("Timestamp", ["03.07.2025 14:00", "30.06.2025 9:10", "01.07.2025 9:00", "05.07.2025 8:00"], "2025-07-03"),
        ("day", ["12", "9", "10", "14"], "12"),
        ("DAT", ["D12", "D9", "D10", "D14"], "12"),
    ],
)
def test_the_latest_day_decides_and_the_course_is_in_order(pooled, name, days, turned):
    rows, _ = pooled("dwwd", plant=["a"] * 4, sown=["2025-05-01"] * 4, **{name: days})
    assert (rows.decision[0], rows.inputs[0], rows.turned[0]) == ("irrigate", "1", turned)
    assert [step.split()[1] for step in rows.course[0].split("|")] == ["wait", "wait", "irrigate", "irrigate"]


@pytest.mark.parametrize(
    "seen",
    [
        ["no", "no", "Yes", "no", "no", "no"],
        ["0", "0", "2", "0", "0", "0"],
        ["", "", "wilted", "", "", "none"],
        ["2025-07-06"] * 3 + [""] * 3,
    ],
)
def test_days_of_warning(pooled, seen):
    days = ["2025-07-01", "2025-07-02", "2025-07-06"] * 2
    rows, _ = pooled("wddwwd", plant=list("aaabbb"), date=days, symptoms=seen)
    assert rows[["turned", "symptoms", "warning_days"]].values.tolist() == [
        ["2025-07-02", "2025-07-06", "4"],
        ["2025-07-06", "", ""],
    ]


def test_dates_under_an_unknown_heading_need_the_option(pooled):
    columns = {"plant": "a", "Datum": ["30.06.2025", "03.07.2025"]}
    assert "--day Datum" in pooled("wd", **columns)[1]
    assert list(pooled("wd", "--day", "Datum", **columns)[0].decision) == ["irrigate"]


def test_a_late_warning_is_negative(pooled):
    rows, _ = pooled("wwd", "--symptoms", "wilted_on", plant=["a"] * 3, day=[1, 5, 7], wilted_on=[5] * 3)
    assert rows.warning_days[0] == "-2"


def test_daily_rows(pooled):
    rows, _ = pooled("dwd", "--daily", plant=["a"] * 3, day=[2, 1, 2])
    assert rows[["day", "decision", "inputs"]].values.tolist() == [["1", "wait", "1"], ["2", "irrigate", "2"]]


def test_an_undated_input_that_disagrees_is_not_overlooked(pooled):
    rows, _ = pooled("wd", plant=["a", "a"], date=["2025-07-01", ""])
    assert (rows.decision[0], rows.course[0]) == ("check", "undated irrigate|2025-07-01 wait")


def test_ambiguous_dates_are_not_guessed(pooled):
    columns = {"plant": ["a", "a"], "date": ["7/8/25", "8/7/25"]}
    assert "--date-order" in pooled("wd", **columns)[1]
    assert pooled("wd", "--date-order", "mdy", **columns)[0].decision[0] == "irrigate"
    assert pooled("wd", "--date-order", "dmy", **columns)[0].decision[0] == "wait"


def test_a_value_needs_a_line(pooled, value_model):
    rows, notes = pooled("wd", model=value_model, plant=["a", "b"])
    assert set(rows.decision) == {"check"} and "--irrigate-below" in notes
    rows, _ = pooled("wd", "--irrigate-below", "-0.1", model=value_model, plant=["a", "b"])
    assert rows.decision[1] == "irrigate" and float(rows.prediction[1]) < float(rows.prediction[0])


def test_mistakes(pooled, cli, leaf_model, tmp_path):
    assert "no column 'plant'" in pooled("w", tree=["a"])[1]
    assert "no column 'when'" in pooled("w", "--day", "when", plant=["a"])[1]
    assert "--by" in cli("predict", leaf_model, tmp_path / "t.csv", "--irrigate-from", "early_drought").err


def test_fifty_scans_of_one_spot_count_once(cli, leaf_model, leaves, tmp_path):
    again = leaves.wet.iloc[[0] * 50] + np.random.default_rng(0).normal(0, 0.0005, (50, leaves.wet.shape[1]))
    pd.concat([again, leaves.dry[:9]]).assign(plant="a").to_csv(tmp_path / "t.csv", index=False)
    rows = table(cli("predict", leaf_model, tmp_path / "t.csv", "--by", "plant"))
    assert (rows.usable[0], rows.distinct[0], rows.prediction[0]) == ("59", "10", "early_drought")


def test_fifty_shaken_frames_count_once(cli, photo_model, canopy, tmp_path):
    (tree := tmp_path / "pêcher 桃").mkdir()
    scene, rng = canopy(0, 100, (166, 126)), np.random.default_rng(0)
    for frame, (top, left) in enumerate(rng.integers(0, 6, (50, 2))):
        Image.fromarray(scene[top : top + 120, left : left + 160]).save(tree / f"burst{frame}.jpg")
    for seed in range(101, 105):
        Image.fromarray(canopy(1, seed)).save(tree / f"{seed}.jpg")
    rows = table(cli("predict", photo_model, tmp_path, "--by", "folder"))
    assert rows[["folder", "distinct", "prediction"]].values.tolist() == [["pêcher 桃", "5", "early_drought"]]


def test_photos_are_dated_by_their_camera(cli, photo_model, canopy, tmp_path):
    (tmp_path / "a").mkdir()
    for day in (1, 2):
        exif = Image.Exif()
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"2025:07:0{day} 09:00:00"
        Image.fromarray(canopy(day - 1, 100 + day)).save(tmp_path / "a" / f"{3 - day}.jpg", exif=exif)
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    rows = table(cli("predict", photo_model, tmp_path, "--by", "folder"))
    assert list(rows.course) == ["2025-07-01 wait|2025-07-02 irrigate"] * 2


def test_plants_that_are_numbered_afresh_in_each_block_are_told_apart(cli, leaf_model, leaves, tmp_path):
    pd.concat([leaves.wet[:1], leaves.dry[:1]]).assign(plant=1, block=["A", "B"]).to_csv(
        tmp_path / "a.csv", index=False
    )
    found, told = (cli("predict", leaf_model, tmp_path / "a.csv", "--by", by) for by in ("plant", "plant,block"))
    assert found.out == told.out and "1,A,wait" in found.out and "1,B,irrigate" in found.out
    assert "within 'block'" in found.err and "within" not in told.err
    assert cli("predict", leaf_model, tmp_path / "a.csv", "--by", ",").code == 2


@pytest.mark.parametrize(("column", "plants"), [("block", 2), ("treatment", 1)])
def test_a_plant_may_change_its_treatment_between_days_but_not_its_block(pooled, column, plants):
    rows, _ = pooled("wd", plant="a", day=[1, 2], **{column: ["x", "y"]})
    assert len(rows) == plants


def test_severity_is_the_expected_class(pooled):
    rows, _ = pooled("wd", plant=["a", "b"])
    np.testing.assert_allclose(rows["severity"].astype(float), rows["p_early_drought"].astype(float), atol=1e-5)


def test_a_date_without_a_year_is_no_day_number(pooled):
    rows, notes = pooled("wd", plant="a", day=["31.07", "01.08"])
    assert rows is None and "no year" in notes
    assert pooled("wd", plant="a", day=["1.0", "2.0"])[0]["decision"].tolist() == ["irrigate"]


def test_the_plant_can_come_from_the_files_names(cli, leaf_model, leaves, tmp_path):
    (scans := tmp_path / "scans").mkdir()
    for name, leaf in (("P1_a", leaves.wet[:1]), ("P1_b", leaves.wet[1:2]), ("P2_a", leaves.dry[:1])):
        leaf.to_csv(scans / f"{name}.csv", index=False)
    command = ["predict", leaf_model, scans, "--by", "plant"]
    assert "--plant-pattern" in cli(*command).err
    rows = table(cli(*command, "--plant-pattern", "^([^_]+)_"))
    assert rows[["plant", "decision", "inputs"]].values.tolist() == [["P1", "wait", "2"], ["P2", "irrigate", "1"]]


def test_python_gives_what_the_command_gives(cli, leaf_model, tmp_path):
    drought_trial(plants=6, days=3, seed=2).to_csv(path := tmp_path / "trial.csv", index=False)
    printed = cli("predict", leaf_model, path, "--by", "plant").out
    for data in (path, pd.read_csv(path)):
        assert csv_text(turgor.load(leaf_model).decide(data, by="plant")) == printed
    assert not re.search(r"[1-9]\d{6}", printed)


def test_plants_keep_their_type_and_may_come_as_an_array(leaf_model, leaves):
    model, bands = turgor.load(leaf_model), pd.concat([leaves.wet[:2], leaves.dry[:1]])
    from_frame = model.decide(bands.assign(tree=[7, 7, 3]), by="tree")
    from_array = model.decide(bands.to_numpy(), by=np.array([7, 7, 3]), wavelengths_nm=bands.columns.astype(float))
    assert list(from_frame.tree) == list(from_array.plant) == [7, 3]
    assert list(from_frame.decision) == list(from_array.decision) == ["wait", "irrigate"]


def test_plant_and_day_can_come_from_a_column_by_patterns(pooled):
    patterns = "--plant-pattern", r"^(P\d+)_", "--day-pattern", r"_d(\d+)"
    rows, _ = pooled("wwd", *patterns, code=["P1_d2", "P2_d2", "P1_d10"])
    assert rows[["plant", "course"]].values.tolist() == [["P1", "2 wait|10 irrigate"], ["P2", "2 wait"]]


def test_undated_inputs_are_called_so(pooled):
    rows, notes = pooled("wd", "--daily", plant=["a", "a"], date=["2025-07-01", ""])
    assert list(rows.day) == ["undated", "2025-07-01"] and "1 of 2 inputs have no date" in notes
