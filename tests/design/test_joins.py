import pandas as pd
import pytest

from turgor.core.errors import InputError
from turgor.design.choices import Choices
from turgor.design.resolve import resolve
from turgor.io.sheets import read_sheet

SHEET = "plant,date,stress\nP1,2024-07-01,normal\nP1,2024-07-02,dry\nP10,2024-07-01,wilted\nP3,2024-07-01,normal\n"
TIMES = ["2024-07-02T09:00:00", "2024-07-01T23:59:00", "2024-07-01T09:00:00", "2024-07-02T09:00:00"]


@pytest.fixture
def join(tmp_path):
    def run(sheet, columns, ids=None, **options):
        (tmp_path / "labels.csv").write_text(sheet)
        columns = pd.DataFrame(columns, dtype="str")
        ids = tuple(ids or map(str, range(1, len(columns) + 1)))
        design = resolve(columns, ids, Choices(**options), read_sheet(tmp_path / "labels.csv"))
        return design.table["stress"].tolist(), design.table[design.plant_column].tolist()

    return run


@pytest.mark.parametrize(
    ("columns", "ids", "options"),
    [
        ({"Plant ID": ["p1", "P1", "P10", "P10"], "datetime": TIMES}, None, {}),
        ({"tag": ["P1", "P1", "P10", "P10"], "when": TIMES}, None, {"plant": "tag", "day": "when"}),
        ({"folder": ["P1", "P1", "P10", "P10"], "datetime": TIMES}, list("abcd"), {"plant": "folder"}),
        ({"comment": ["P1", "P1", "P10", "P10"], "datetime": TIMES}, list("abcd"), {"plant": "comment"}),
        ({"datetime": TIMES}, ["a/P1/1.jpg", "b/P1/1.jpg", "a/P10/1.jpg", "b/P10/1.jpg"], {"plant_pattern": r"P\d+"}),
        ({"datetime": TIMES}, ["leaf_P1_1.asd", "P1-2.asd", "P10_1.asd", "P10.asd"], {"plant_pattern": r"P\d+"}),
        ({"datetime": TIMES}, ["P01001.asd", "P01002.asd", "P10001.asd", "P10002.asd"], {"plant_pattern": r"P\d\d"}),
        (
            {"note": [""] * 4},
            ["P1_20240702.sed", "2024-07-01/P1.sed", "P10_20240701.sed", "P10_20240702.sed"],
            {"plant_pattern": r"P\d+"},
        ),
    ],
)
def test_the_plant_and_the_day_are_found(join, columns, ids, options, caplog):
    labels, plants = join(SHEET, columns, ids, **options)
    assert labels == ["dry", "normal", "wilted", ""] and plants[2:] == ["P10", "P10"]
    assert "Matched 3 of 4" in caplog.text
    assert "no row for P10 on 2024-07-02" in caplog.text
    assert "P3 on 2024-07-01" in caplog.text


def test_labels_without_days_hold_on_every_day(join):
    assert join("tree,stress\n7,dry\n", {"tree": ["007", "007"], "datetime": TIMES[:2]})[0] == ["dry", "dry"]


def test_names_that_differ_only_in_zeros_stay_apart(join):
    assert join("plant,stress\n007,a\n7,b\nNA,c\n", {"plant": ["7", "NA", "007"]})[0] == ["b", "", "a"]


def test_trial_days_and_batches(join):
    sheet = "plant,day,batch,stress\n1,8,A,a\n1,8,B,b\n1,9,B,c\n"
    assert join(sheet, {"plant": ["1", "1"], "day": ["8.0", "9"], "batch": ["B", "A"]})[0] == ["b", ""]


def test_the_sheets_labels_win_over_the_datas_own(join, caplog):
    assert join("plant,stress\nP1,dry\n", {"plant": ["P1"], "stress": ["old"]})[0] == ["dry"]
    assert "stress_in_data" in caplog.text


def test_a_number_that_a_spreadsheet_respelt_is_no_disagreement(join, caplog):
    join("plant,stress,A\nP1,dry,15\n", {"plant": ["P1"], "A": ["15.0"]})
    assert "disagree" not in caplog.text


def test_ambiguous_dates_are_refused_until_their_order_is_given(join):
    sheet, columns = "plant,date,stress\nP1,7/1/24,a\nP1,1/7/24,b\n", {"plant": ["P1"], "datetime": TIMES[1:2]}
    with pytest.raises(InputError, match="date_order="):
        join(sheet, columns)
    assert [join(sheet, columns, date_order=order)[0] for order in ("mdy", "dmy")] == [["a"], ["b"]]


@pytest.mark.parametrize(
    ("sheet", "columns", "ids", "cause"),
    [
        (SHEET + "p1,2024-07-02,wet\n", {"plant": ["P1"], "datetime": TIMES[:1]}, None, "p1 on 2024-07-02.*multiply"),
        (SHEET, {"plant": ["P1"]}, None, "the data has no day"),
        (SHEET, {"plant": ["P1"], "day": ["3"]}, None, "Both need dates"),
        (SHEET, {"plant": ["Q1"], "datetime": TIMES[:1]}, None, "No row .* matches"),
        ("plant,stress\n1,a\n2,b\n", {"note": ["", ""]}, ["IMG_1.jpg", "IMG_2.jpg"], "plant_pattern="),
        ("plant,stress\n1,a\n2,b\n", {"note": ["", ""]}, None, "plant_pattern="),
        ("plant,stress\n1,a\n2,b\n", {"folder": ["1", "2"]}, ["1/2.jpg", "2/1.jpg"], "plant='folder'"),
        ("plant,stress\nP1,a\n", {"note": [""]}, ["P1_a.asd"], r"plant_pattern='\^\(\[\^_\]\+\)_'"),
        ("plant,Reihe,stress\n1,A,a\n1,B,b\n", {"plant": ["1"], "Reihe": ["B"]}, None, "plant='box,plant'"),
        ("plant,date,stress\nP1,7.1,a\n", {"plant": ["P1"] * 2, "date": ["7.1", "7.10"]}, None, "no year"),
    ],
)
def test_joins_that_could_be_wrong_are_refused(join, sheet, columns, ids, cause):
    with pytest.raises(InputError, match=cause):
        join(sheet, columns, ids)


def test_a_plant_never_gets_the_label_of_its_namesake_in_another_block(join):
    assert join("plant,block,stress\n1,A,dry\n", {"plant": ["1", "1"], "block": ["A", "B"]})[0] == ["dry", ""]


def test_day_numbers_match_however_they_are_written(join):
    sheet = "plant,day,stress\nP1,3,wet\nP1,10,dry\n"
    assert join(sheet, {"plant": ["P1"] * 2, "day": ["D10", "D3"]})[0] == ["dry", "wet"]
    patterns = {"plant_pattern": "^P.", "day_pattern": r"D\d+"}
    assert join(sheet, {"note": ["", ""]}, ["P1_D10", "P1_D3"], **patterns)[0] == ["dry", "wet"]


def test_a_column_of_unknown_meaning_joins_once_it_is_named(join):
    sheet, columns = "tree,Reihe,stress\n1,A,wet\n1,B,dry\n", {"tree": list("111"), "Reihe": list("BAB")}
    assert join(sheet, columns, plant="Reihe,tree")[0] == ["dry", "wet", "dry"]


def test_a_plant_that_moves_between_trays_keeps_its_row_of_the_sheet(join):
    columns = {"plant": ["1", "1"], "day": ["1", "2"], "tray": ["A", "B"]}
    assert join("plant,tray,stress\n1,A,dry\n", columns)[0] == ["dry", "dry"]


@pytest.mark.parametrize("place", ["site", "block", "year"])
def test_one_label_never_goes_to_the_plants_of_two_places(join, place):
    columns = {"tree": ["T1", "T1"], "DOY": ["200", "200"], place: ["1", "2"]}
    with pytest.raises(InputError, match=f"'T1' in more than one '{place}'"):
        join("tree,DOY,stress\nT1,200,dry\n", columns)
    assert join(f"tree,DOY,{place},stress\nT1,200,2,dry\n", columns)[0] == ["", "dry"]


def test_one_years_labels_never_go_to_the_next(join):
    labels, trees = "tree,Year,stress\nT1,2024,dry\n", ["T1", "T1"]
    assert join(labels, {"tree": trees, "year": ["2024", "2025"], "DOY": ["200", "210"]})[0] == ["dry", ""]
    with pytest.raises(InputError, match="'T1' in 2024, but the data has it in 2025"):
        join(labels, {"tree": trees, "date": ["31.07.24", "30.07.25"]})
    for days in ({"date": ["31.07.24", "30.08.24"]}, {"day": ["1", "2"]}, {}):
        assert join(labels, {"tree": trees, **days})[0] == ["dry", "dry"]


def test_a_plan_holds_for_every_year_and_a_genotype_for_every_block(join):
    assert join("tree,stress\nT1,dry\n", {"tree": ["T1", "T1"], "year": ["2024", "2025"]})[0] == ["dry", "dry"]
    in_blocks = {"genotype": ["A", "A"], "block": ["1", "2"]}
    assert join("genotype,stress\nA,dry\n", in_blocks, plant="genotype")[0] == ["dry", "dry"]
