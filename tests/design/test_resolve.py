"""One rule for plants and one for days."""

import numpy as np
import pandas as pd
import pytest

import turgor
from turgor.core.errors import InputError
from turgor.design.choices import Choices
from turgor.design.columns import role_of
from turgor.design.days import day_columns, read_days
from turgor.design.names import group_key, name_key, split_groups
from turgor.design.resolve import resolve


def sheet(**columns):
    return pd.DataFrame({name: list(map(str, cells)) for name, cells in columns.items()}, dtype="str")


def cells(*texts):
    return pd.Series(texts, dtype="str", name="day")


def read_design(table, ids=(), for_decisions=False, **choices):
    return resolve(table, ids, Choices(**choices), for_decisions=for_decisions)


def plants_and_days(design):
    found = design.plant_days()
    return [[*names, design.days.name(day)] for names, day in zip(found.names.to_numpy(), found.days, strict=True)]


@pytest.mark.parametrize(
    ("role", "headings"),
    [
        (
            "plant",
            ["plant", "Plant ID", "Tree No.", "tree_number", "vine", "seedling", "sapling", "bush", "individual"],
        ),
        ("day", ["date", "Day", "DAS", "datetime", "days_after_sowing"]),
        ("treatment", ["Treatment", "trt"]),
        ("genotype", ["genotype", "Cultivar", "Variety_ID", "accession"]),
        ("site", ["site", "orchard", "Trial", "Experiment"]),
        ("tray", ["tray", "Bench", "Growth chamber"]),
        (None, ["final_vigour", "plant_height", "Kiste", "sowing_date", "row_spacing", "tray_weight"]),
    ],
)
def test_the_meaning_of_headings(role, headings):
    assert {role_of(heading) for heading in headings} == {role}


def test_a_plot_holds_plants_where_they_are_named_and_else_is_the_plant():
    assert read_design(sheet(plot="AAB", plant="121")).roles == {"plant": ("plant",), "plot": ("plot",)}
    assert read_design(sheet(plot="AAB", plant="121")).plants.tolist() == [0, 1, 2]
    assert read_design(sheet(plot="AAB")).roles == {"plant": ("plot",)}


def test_a_plant_that_moves_to_another_tray_is_still_one_plant():
    assert read_design(sheet(plant="11", day="12", tray="AB")).plant_count == 1
    assert read_design(sheet(plant="11", day="11", tray="AB")).plant_count == 2


def test_letter_case_counts_in_genotypes_alone(caplog):
    design = read_design(sheet(plant="abc", genotype=["OST1", "ost1", "OST1 "], treatment=["Dry", "dry", "NA"]))
    assert design.levels("genotype").tolist() == ["OST1", "ost1", "OST1"]
    assert design.levels("treatment").tolist() == ["Dry", "Dry", ""]
    assert "'OST1', 'ost1' differ only by letter case" in caplog.text


def test_a_run_says_which_columns_it_took(caplog):
    read_design(sheet(Tree="1212", block="AABB", DAS="3333", trt="abab", colour="wxyz"))
    assert caplog.messages == [
        "Design: 4 plants by 'Tree' within 'block'; 1 day by 'DAS'; treatment 'trt'; block 'block'."
    ]


def test_one_plants_dates_under_an_unknown_heading_are_not_pooled():
    with pytest.raises(InputError, match="`day='Termin'`"):
        read_design(sheet(plant="aa", Termin=["2024-07-01", "2024-07-09"]))
    assert not read_design(sheet(plant="ab", Termin=["2024-07-01", "2024-07-09"])).days.dated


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
    names = ["1.1", "1.10", "1 2", "12", "5-27", "527", "7", "70", "P1", "P10"]
    assert len(set(map(name_key, names))) == len(set(map(group_key, names))) == len(names)


def test_padded_names_are_never_pooled_and_never_split():
    design = read_design(sheet(plant=["7", "007", "", "8"]))
    assert (design.plants.tolist(), split_groups(design.keys("plant")).tolist()) == ([0, 1, -1, 2], [0, 0, -1, 1])


def test_plants_numbered_afresh_are_told_apart():
    design = read_design(sheet(plant=[1, 1, 1], block="ABA"))
    assert design.plant_days().names.to_numpy().tolist() == [["1", "A"], ["1", "B"]]
    assert set(read_design(sheet(tray=[1, 1], block="AB"), plant="tray", for_decisions=True).plants) == {0, 1}
    assert set(read_design(sheet(variety="aa", block="AB"), plant="variety", for_decisions=True).plants) == {0}


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (("D3", "3", "3.0", "day 03", "3 DAS", "d_10"), [3, 3, 3, 3, 3, 10]),
        (("week 2", "Week 10"), [2, 10]),
        (("D-1", "D0", "D1"), [-1, 0, 1]),
        (("day-1", "day-2"), [1, 2]),
        (("0", "0.25", "0,5", "NA"), [0, 0.25, 0.5, np.nan]),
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


def test_the_fraction_of_a_day_of_the_year_is_its_time():
    assert read_days(cells("201.25", "201.75").rename("DOY")).numbers.tolist() == [201, 201]


@pytest.mark.parametrize(
    ("texts", "order"),
    [(("31.07.", "1.08."), None), (("7/31", "8/1"), None), (("31 Jul", "Aug 1"), None), (("31-7", "1-8"), "dmy")],
)
def test_dates_take_the_year_that_the_user_gives(texts, order):
    days = read_days(cells(*texts), Choices(in_year=2024, date_order=order))
    assert days.names().tolist() == ["2024-07-31", "2024-08-01"]


@pytest.mark.parametrize(("texts", "cause"), [(("7.1", "7.15"), "7.10"), (("28/12", "4/1"), "New Year")])
def test_dates_that_a_year_does_not_settle_are_refused(texts, cause):
    with pytest.raises(InputError, match=cause):
        read_days(cells(*texts), Choices(in_year=2024))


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


def test_the_date_of_a_growth_stage_is_a_trait_and_not_the_day_of_measuring():
    stages = ["heading_date", "Date of flowering", "anthesis_date", "silking date", "maturity_date", "emergence_date"]
    days = ["date", "scan_date", "days after emergence"]
    table = sheet(**{name: ["2025-06-01", "2025-06-03"] for name in stages + days})
    assert set(day_columns(table)) == set(days)


@pytest.mark.parametrize(
    "folders", [["day1", "day2"], ["Monday", "Tuesday"], ["1 July", "2 July"], ["Week 1", "Week 2"]]
)
def test_folders_that_are_days_are_never_pooled(folders):
    with pytest.raises(InputError, match="several days in the column 'folder'"):
        read_design(sheet(plant="AA", folder=folders))
    assert read_design(sheet(plant="AB", folder=folders)).plant_count == 2


@pytest.mark.parametrize("folders", [["top", "side"], ["marker 1", "marker 2"], ["D1", "D2"], ["wet", "dry"]])
def test_other_folders_of_one_plant_are_pooled(folders):
    assert len(read_design(sheet(plant="AA", folder=folders)).plant_days()) == 1


def test_the_plant_by_day_table(caplog):
    table = sheet(plant=["b", "a", "B", "b", "b"], day=["D10", "2", "D2", "", "10"], trt="xyxxx")
    design = read_design(table)
    assert design.plant_days().of_row.tolist() == [2, 3, 1, 0, 2]
    assert plants_and_days(design) == [["b", ""], ["b", "2"], ["b", "10"], ["a", "2"]]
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
    assert plants_and_days(design) == [["P1", "3"], ["P1", "10"], ["P2", "3"]]


def test_a_pattern_that_fits_two_columns_or_none_is_refused():
    table = sheet(one=["a_1", "b_1"], two=["c_1", "c_2"])
    with pytest.raises(InputError, match="several columns"):
        read_design(table, plant_pattern="^([^_]+)_")
    with pytest.raises(InputError, match="fits none"):
        read_design(table, day_pattern=r"D(\d+)")


def test_samples_keep_a_frames_own_columns():
    frame = pd.DataFrame({"pot": [7, 8], 400: 0.1, 500: 0.2, 600: 0.3}, index=[5, 2])
    samples = turgor.read(frame)
    pd.testing.assert_frame_equal(samples.frame, frame[["pot"]], check_column_type=False)
    assert repr(samples) == "<turgor.Samples: 2 spectra of 3 bands, 400-600 nm; columns pot>"
    assert list(samples.to_frame()) == ["id", "pot", "400", "500", "600"]
    np.testing.assert_array_equal(turgor.read(samples.to_frame()).inputs.values, samples.inputs.values)


@pytest.mark.parametrize(
    "parts",
    [
        {"month": [6, 7], "day": [28, 2]},
        {"month": ["Dec", "Jan"], "day": [28, 2]},
        {"month": ["2024-06", "2024-07"], "day": [28, 2]},
        {"Month": ["June", "July"], "Day": [1, 1]},
        {"week": ["week 1", "week 2"], "day": [5, 1]},
    ],
)
def test_day_numbers_that_start_again_each_month_or_week_are_refused(parts):
    table = sheet(plant=["P1", "P1"], **parts)
    with pytest.raises(InputError, match="start again"):
        read_design(table)
    assert read_design(table.assign(date=["2024-06-28", "2024-07-02"])).day_count == 2
    assert resolve(table, (), Choices(), need_days=False).plant_count == 1


@pytest.mark.parametrize(
    "period",
    [{"month": ["Sep", "Sep", "Oct"]}, {"month": [12, 12, 1]}, {"week": [52, 52, 1]}, {"year": [2024, 2024, 2025]}],
)
def test_day_numbers_that_go_on_counting_are_one_course(period):
    design = read_design(sheet(plant=["P1"] * 3, day=[1, 5, 7], **period))
    assert plants_and_days(design) == [["P1", "1"], ["P1", "5"], ["P1", "7"]]


def test_days_of_the_year_give_a_course_for_each_year():
    table = sheet(plant=["P1", "P1"], Year=[2024, 2025], DOY=[210, 180])
    assert plants_and_days(read_design(table, for_decisions=True)) == [["P1", "2024", "210"], ["P1", "2025", "180"]]
    # In a trial, the tree is still one replicate.
    assert read_design(table).plant_count == 1


@pytest.mark.parametrize("year", [{}, {"year": [2024, 2025]}, {"year": ["2024/25"] * 2}])
def test_days_of_the_year_that_run_over_new_year_are_refused(year):
    with pytest.raises(InputError, match="over New Year"):
        read_design(sheet(plant=["P1", "P1"], DOY=[358, 6], **year))


@pytest.mark.parametrize("days", [{"DOY": [270, 330, 20, 95]}, {"date": ["27 Sep", "26 Nov", "20 Jan", "5 Apr"]}])
def test_a_whole_southern_season_is_refused_too(days):
    with pytest.raises(InputError, match="over New Year"):
        resolve(sheet(plant=["P1"] * 4, **days), (), Choices(in_year=2024))


@pytest.mark.parametrize("days", [{"DOY": [120, 290]}, {"DOY": [60, 320], "year": [2024] * 2}, {"DAS": [6, 358]}])
def test_a_long_season_is_one_course(days):
    assert read_design(sheet(plant=["P1", "P1"], **days)).day_count == 2


def test_day_numbers_beyond_a_month_are_a_running_count():
    assert read_design(sheet(plant=["P1", "P1"], month=["Mar", "Nov"], DAS=[1, 240])).day_count == 2
