"""Logs that their owners added columns to, and the other files that instruments save. All are simulated."""

import csv

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import turgor
from turgor import InputError
from turgor.io.gas_exchange.readings import read_gas_exchange

LI600 = [
    ["SYS", "SYS", "SYS", "PORO", "PORO", "SENSOR"],
    ["Obs#", "Time", "Date", "gsw", "E_apparent", "Tleaf"],
    ["", "HHMMSS", "YYYYMMDD", "mol+1m-2s-1", "mmol+1m-2s-1", "C"],
    ["1", "09:10:00", "2024-07-31", "0.25", "4", "25"],
    ["2", "09:15:00", "2024-07-31", "0.125", "2", "26"],
]
LI6400 = [
    ["OPEN 6.2.4"],
    ["Wed Jul 31 2024 09:00:00"],
    ["Obs", "HHMMSS", "FTime", "Photo", "Cond", "Trmmol"],
    ["in", "in", "in", "out", "out", "out"],
    ["Remark=", "09:05:00 bench 2"],
    ["1", "09:10:00", "5", "12.5", "0.25", "4"],
    ["2", "09:15:00", "9", "6.5", "0.125", "2"],
]
LI6800 = [
    ["[Header]"],
    ["File opened", "2024-07-31 09:00:00"],
    ["[Data]"],
    ["SysObs", "SysObs", "GasEx", "GasEx", "GasEx", "Leak"],
    ["obs", "date", "E", "A", "gsw", "Leak"],
    ["", "", "mol m-2 s-1", "µmol m-2 s-1", "mol m-2 s-1", ""],
    ["1", "20240731 09:10:00", "0.004", "12.5", "0.25", "0"],
    ["2", "20240731 09:15:00", "0.002", "6.5", "0.125", "0"],
]
FLASH = "flashId,time,date,Fm\n,HHMMSS,YYYYMMDD,\nPSF-00001_0,10:10:20,2025-05-20,0\n\nt,flr\n0.0,467.8\n0.002,339.4\n"


def with_column(log, place, heading, cells):
    """As a spreadsheet inserts one."""
    header = next(number for number, row in enumerate(log) if row[0].lower().startswith("obs"))
    column = [""] * (len(log) - 2) + cells
    column[header] = heading
    rows = [row + [""] * (6 - len(row)) for row in log]
    return [[*row[:place], cell, *row[place:]] for row, cell in zip(rows, column, strict=True)]


def saved(path, rows, separator=","):
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    else:
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=separator).writerows(rows)
    return path


@pytest.mark.slow
@pytest.mark.parametrize("log", [LI600, LI6400, LI6800], ids=["LI-600", "LI-6400", "LI-6800"])
@given(
    place=st.integers(0, 6),
    column=st.sampled_from([("ID", ["P1", "P2"]), ("plant", ["1", "2"]), ("gs", ["250", "125"]), ("mass", ["3", ""])]),
    form=st.sampled_from([("csv", ","), ("csv", ";"), ("txt", "\t"), ("xlsx", "")]),
)
def test_an_added_column_is_the_owners_and_changes_nothing_else(tmp_path_factory, log, place, column, form):
    (heading, cells), (suffix, separator) = column, form
    path = saved(tmp_path_factory.mktemp("log") / f"log.{suffix}", with_column(log, place, heading, cells), separator)
    frame = turgor.convert(path).to_frame()
    assert frame[["datetime", "obs", "E", "gs"]].to_numpy().tolist() == [
        ["2024-07-31T09:10:00", "1", 4, 0.25],
        ["2024-07-31T09:15:00", "2", 2, 0.125],
    ]
    assert frame.loc[:, :"A"][heading.replace("gs", "gs_own")].tolist() == cells
    assert frame["remark"][0] == ("bench 2" if log is LI6400 else "")


@pytest.mark.parametrize(
    "change", [lambda row: row[::-1], lambda row: [cell.lower() for cell in row], lambda row: row[1:]]
)
def test_a_rearranged_log_is_read_as_a_table(tmp_path, change):
    for log in (LI600, [*LI6400[2:4], *LI6400[5:]]):
        frame = read_gas_exchange([saved(tmp_path / "log.csv", map(change, log))])
        assert frame[["E", "gs"]].to_numpy().tolist() == [[4, 0.25], [2, 0.125]]


def test_a_heading_typed_in_the_row_of_groups(tmp_path):
    rows = [[cell, *row] for cell, row in zip(["plant", "", "", "T1", "T2"], LI600, strict=True)]
    assert read_gas_exchange([saved(tmp_path / "log.csv", rows)])["plant"].tolist() == ["T1", "T2"]


def test_a_log_and_its_copy_with_plants_count_once(tmp_path):
    saved(tmp_path / "a.csv", LI600)
    saved(tmp_path / "b.csv", with_column(LI600, 0, "plant", ["T1", "T2"]))
    assert read_gas_exchange([tmp_path])["plant"].tolist() == ["T1", "T2"]


def test_a_row_of_means_is_named_and_left_out(tmp_path, caplog):
    path = saved(tmp_path / "log.csv", [*LI600, ["mean", "", "", "0.19", "3", "25.5"]])
    assert len(read_gas_exchange([path])) == 2
    assert "row 6" in caplog.text


def test_flashes_are_left_out_in_one_note_however_many(tmp_path, caplog):
    for number in range(25):
        (tmp_path / f"PSF-00001_202505201010{number:02}.csv").write_text(FLASH)
    with pytest.raises(InputError, match="flashes"):
        turgor.convert(tmp_path)
    log = with_column(LI600, 6, "flashId", ["PSF-00001_0", "PSF-00001_1"])
    saved(tmp_path / "survey PSF-00001_20250520101000.csv", log)
    converted = turgor.convert(tmp_path)
    assert len(converted.to_frame()) == 2 and len(converted.input_counts.refused) == 25
    assert caplog.text.count("Refused") == 1 and "25 files" in caplog.text


@pytest.mark.parametrize(("opened", "told"), [("2025-06-12 09:30:11", True), ("2024-07-31 09:00:00", False)])
def test_a_workbooks_clock_is_checked_against_its_remarks(tmp_path, caplog, opened, told):
    book = openpyxl.load_workbook(saved(tmp_path / "log.xlsx", LI6800[3:]))
    book.create_sheet("Remarks").append(["File opened", opened])
    book.save(tmp_path / "log.xlsx")
    read_gas_exchange([tmp_path / "log.xlsx"])
    assert ("was opened on" in caplog.text) == told


@pytest.mark.parametrize("clock", ["Year,M,D,H,m,s", "YEAR,M,D,H,M,S", "Year,Month,Date,H,min,s"])
def test_c_is_conductance_only_in_a_ci340s_table(tmp_path, clock):
    (tmp_path / "a.csv").write_text(f"plant,Count,{clock},Pn,E,C,IntCO2\nP1,1,24,7.0,5,9,3,0,0.1,0.02,1.2,245\n")
    row = turgor.convert(tmp_path / "a.csv").to_frame().iloc[0]
    assert (row["plant"], row["datetime"], row["gs"]) == ("P1", "2024-07-05T09:03:00", pytest.approx(0.0012))
    (tmp_path / "a.csv").write_text("plant,Pn,C,N\nP1,12,45,2\n")
    assert read_gas_exchange([tmp_path / "a.csv"])["gs"].isna().all()


def test_ciras_xml_is_refused_by_name(tmp_path):
    (tmp_path / "a.xml").write_text('<?xml version="1.0"?>\n<PpSystemsCiras3><Data gs="123"/></PpSystemsCiras3>')
    with pytest.raises(InputError, match="CIRAS-3 XML"):
        turgor.convert(tmp_path / "a.xml")
