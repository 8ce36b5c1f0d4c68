"""One rule for plants and one for days."""

import numpy as np
import pandas as pd
import pytest
from turgor.io.design import read_design
from turgor.io.labels import join_labels
from turgor.io.pooling import separating_columns

import turgor
from turgor.core.errors import InputError
from turgor.design.days import day_columns, read_days
from turgor.design.names import group_key, name_key


def sheet(**columns):
    return pd.DataFrame({name: list(map(str, cells)) for name, cells in columns.items()}, dtype="str")


def cells(*texts):
    return pd.Series(texts, dtype="str", name="day")


def scans(**columns):
    table = sheet(**columns)
    return turgor.read(table.assign(**{"400": 0.1, "500": 0.2, "600": 0.3}))


@pytest.mark.parametrize(
    "names",
    [
        ("P1", "p1 ", "P 1", "P\u00a01", "\uff30\uff11", "\ufeffP1"),
        ("Row 3 tree 4", "row  3\ttree4"),
        ("7", "7.0"),
        ("Pe\u0302cher", "PÊCHER"),
    ],
)
def test_spellings_of_one_plant(names):
    assert set(read_design(sheet(plant=names)).plants) == {0}


def test_names_of_different_plants():
    names = ["1.1", "1.10", "1 2", "12", "5-27", "527", "7", "70", "NA", "P1", "P10"]
    assert len(set(map(name_key, names))) == len(set(map(group_key, names))) == len(names)


def test_padded_names_are_never_pooled_and_never_split():
    design = read_design(sheet(plant=["7", "007", "", "8"]))
    assert (design.plants.tolist(), design.groups.tolist()) == ([0, 1, -1, 2], [0, 0, -1, 1])


def test_plants_numbered_afresh_are_told_apart():
    design = read_design(sheet(plant=[1, 1, 1], block="ABA"))
    assert design.plant_days().table.to_numpy().tolist() == [["1", "A"], ["1", "B"]]
    assert set(read_design(sheet(tray=[1, 1], block="AB"), plant="tray", any_unit=True).plants) == {0}


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (("D3", "3", "3.0", "day 03", "3 DAS", "d_10"), [3, 3, 3, 3, 3, 10]),
        (("week 2", "Week 10"), [2, 10]),
        (("D-1", "D0", "D1"), [-1, 0, 1]),
        (("day-1", "day-2"), [1, 2]),
        (("201.25", "201.75", "NA"), [201, 201, np.nan]),
        (("1970-01-03T23:59:00", "3 Jan 1970", "1970-01-04 00:01"), [2, 2, 3]),
    ],
)
def test_days_as_written(texts, numbers):
    days = read_days(cells(*texts))
    days.require_order()
    np.testing.assert_array_equal(days.numbers, numbers)


@pytest.mark.parametrize("texts", [("7.1", "7.10"), ("7.1", "7.15", "7.28"), ("31.07.", "1.08."), ("0", "7.1", "7.2")])
def test_dates_without_a_year_are_refused(texts):
    with pytest.raises(InputError, match="no year"):
        read_days(cells(*texts))
    with pytest.raises(InputError, match="no year"):
        join_labels(scans(plant=["P1"] * len(texts), date=texts), sheet(plant=["P1"], date=["7"], stress=["dry"]))


@pytest.mark.parametrize(
    "texts", [("7/8/21", "8/8/21", "7/8/21 10:00"), ("before", "after", "Before"), ("D1", "R1", "d1")]
)
def test_days_of_unknown_order_are_still_told_apart(texts):
    days = read_days(cells(*texts))
    assert days.numbers.tolist() == [0, 1, 0]
    with pytest.raises(InputError):
        days.require_order()


def test_headings_of_days():
    days = ["sampling_day", "DAI", "dpi", "Days into treatment", "days after sowing"]
    others = ["day_length", "time_of_day", "days_to_flowering", "sowing_day", "midday", "dam", "litres_per_day"]
    assert set(day_columns(sheet(**{name: [1, 3] for name in days + others}))) == set(days)


def test_the_plant_by_day_table(caplog):
    table = sheet(plant=["b", "a", "B", "b", "b"], day=["D10", "2", "D2", "", "10"], trt="xyxxx")
    found = read_design(table).plant_days()
    assert found.of_row.tolist() == [2, 3, 1, 0, 2]
    assert found.table.to_numpy().tolist() == [["b", "", "x"], ["b", "2", "x"], ["b", "10", "x"], ["a", "2", "y"]]
    assert "1 of 5 inputs have no date" in caplog.text


def test_a_photo_without_a_clock_takes_the_date_in_its_name():
    table = sheet(datetime=["2024-07-01T10:00:00", "", ""])
    days = read_design(table, ["a_20230101.jpg", "b_20240702.jpg", "c.jpg"]).days
    assert days.names().tolist() == ["2024-07-01", "2024-07-02", ""]


@pytest.mark.parametrize("where", ["ids", "named column", "any column"])
def test_patterns_reach_columns_and_file_names(where):
    names = ["P1_D3_a", "p1_D10_b", "P2_D3_a"]
    table, ids = (sheet(n="xyz"), names) if where == "ids" else (sheet(n="xyz", code=names), ["1", "2", "3"])
    column = "code" if where == "named column" else None
    design = read_design(table, ids, plant=column, day=column, plant_pattern="^([^_]+)_", day_pattern=r"_D(\d+)")
    assert design.plant_days().table.to_numpy().tolist() == [["P1", "3"], ["P1", "10"], ["P2", "3"]]


def test_a_pattern_that_fits_two_columns_or_none_is_refused():
    table = sheet(one=["a_1", "b_1"], two=["c_1", "c_2"])
    with pytest.raises(InputError, match="several columns"):
        read_design(table, plant_pattern="^([^_]+)_")
    with pytest.raises(InputError, match="fits none"):
        read_design(table, day_pattern=r"D(\d+)")


def test_a_join_knows_day_numbers_and_patterns():
    labels = sheet(plant=["P1", "P1"], day=[3, 10], stress=["wet", "dry"])
    for samples, pattern in (
        (scans(plant=["P1"] * 2, day=["D10", "D3"]), None),
        (scans(id=["P1_D10", "P1_D3"]), r"D\d+"),
    ):
        assert join_labels(samples, labels, day_pattern=pattern)[0].columns["stress"].tolist() == ["dry", "wet"]


def test_a_join_uses_a_shared_column_of_unknown_meaning():
    samples = scans(tree=[1, 1, 1], Reihe="BAB")
    both, one = sheet(tree=[1, 1], Reihe="AB", stress=["wet", "dry"]), sheet(tree=[1], Reihe="A", stress=["wet"])
    assert join_labels(samples, both)[0].columns["stress"].tolist() == ["dry", "wet", "dry"]
    assert join_labels(samples, one)[0].columns["stress"].tolist() == ["", "wet", ""]


def test_a_plant_is_found_in_a_file_name_however_it_is_spelt():
    samples = scans(id=["Pe\u0302cher_a.asd", "P1_a.asd"])
    labels = sheet(plant=["P 1", "Pêcher"], stress=["wet", "dry"])
    assert join_labels(samples, labels)[0].columns["stress"].tolist() == ["dry", "wet"]


def separated(others, groups, values):
    return separating_columns(others, np.asarray(groups), np.asarray(values, float), lambda low, high: high - low > 2)


@pytest.mark.parametrize("levels", ["ABCDE", [1, 2, 3, 4, 5], [1, 3, 5, 7, 9], ["lundi", "mardi", "jeudi", "a", "b"]])
def test_any_column_that_parts_disagreeing_rows_is_named(levels):
    values = np.random.default_rng(0).normal(0, 0.2, 50)
    values[4] += 6
    found = separated(sheet(Kiste=list(levels) * 10), np.repeat(range(10), 5), values)
    assert found.tolist() == ["Kiste"] + [""] * 9
    assert separated(sheet(Kiste=levels), [0] * 5, values[:5]).tolist() == ["Kiste"]


def test_numbered_days_of_gradual_drying_are_no_counter():
    values = np.tile(np.arange(5.0), 10) + np.random.default_rng(0).normal(0, 0.3, 50)
    assert set(separated(sheet(Tag=[1, 2, 3, 4, 5] * 10), np.repeat(range(10), 5), values)) == {"Tag"}


def test_counters_ids_clocks_and_measurements_leave_noisy_replicates_alone():
    rng = np.random.default_rng(0)
    others = sheet(
        Blatt=[1, 2, 3] * 30,
        Seite=list("abc") * 30,
        Nummer=range(90),
        Zeit=["10:01", "10:02", "10:03"] * 30,
        Gewicht=rng.random(90).round(2),
    )
    # A third of these plants have replicates that disagree.
    flagged = [separated(others, np.repeat(range(30), 3), rng.normal(size=90)) != "" for _ in range(15)]
    assert np.mean(flagged) < 0.02


def test_samples_keep_a_frames_own_columns():
    frame = pd.DataFrame({"pot": [7, 8], 400: 0.1, 500: 0.2, 600: 0.3}, index=[5, 2])
    samples = turgor.read(frame)
    pd.testing.assert_frame_equal(samples.frame, frame[["pot"]], check_column_type=False)
    assert repr(samples) == "<turgor.Samples: 2 spectra of 3 bands, 400-600 nm; columns pot>"
    assert list(samples.to_frame()) == ["id", "pot", "400", "500", "600"]
    np.testing.assert_array_equal(turgor.read(samples.to_frame()).inputs.values, samples.inputs.values)
