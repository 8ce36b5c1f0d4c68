import csv
import io
import zipfile
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from turgor.core.errors import InputError
from turgor.core.numbers import numbers
from turgor.design.dates import dates
from turgor.io.tables import csv_text, read_table, write_table

CLEAN = "plant,note,value\n007,pêche,1.5\nNA,,2\n7,µmol,-3\n"
EXPECTED = {"plant": ["007", "NA", "7"], "note": ["pêche", "", "µmol"], "value": ["1.5", "2", "-3"]}


def read(tmp_path, content, name="table.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(tmp_path / name)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n,,\n\n"),
        CLEAN.rstrip(),
        CLEAN.encode("cp1252"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-8-sig"),
        "Trial 3, greenhouse\n\n" + CLEAN,
        "Trial 3,,\nExported,2024-07-31,\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        "# made by hand\n" + CLEAN + "# the end\n",
        CLEAN.replace("value\n", "value\n,,(MPa)\n"),
        CLEAN.replace("7,µ", "plant,note,value\n7,µ"),
        CLEAN + "Total,,0.5\n",
        "".join(f",,{line}\n" for line in CLEAN.splitlines()),
    ],
)
def test_a_table_as_people_save_it_reads_as_the_clean_one(tmp_path, content):
    assert read(tmp_path, content).to_dict("list") == EXPECTED


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((text, "utf-8") for text in ("Nië Sîbô m⁻² 👩‍💻", "°C", "é", "CO₂")),
        *((text, "cp1252") for text in ("año", "°C", "Größe", "µmol")),
        ("対照区", "cp932"),
    ],
)
def test_the_encoding_is_found_even_far_down(tmp_path, text, encoding):
    content = "plant,note\n" + "P1,nothing to say about this plant\n" * 10_000 + f"P2,{text}"
    assert read(tmp_path, content.encode(encoding))["note"].iloc[-1] == text


@pytest.mark.parametrize(("names", "encoding"), [(("Šťovík", "žluť"), "cp1250"), (("Ѓорѓи", "ќе"), "cp1251")])
def test_in_other_encodings_numbers_are_right_and_names_stay_apart(tmp_path, names, encoding):
    table = read(tmp_path, "plant;a\n{};0,5\n{};1,5\n".format(*names).encode(encoding))
    assert numbers(table["a"]).tolist() == [0.5, 1.5] and table["plant"].nunique() == 2


def test_decimal_commas_under_a_title_with_commas(tmp_path):
    table = read(tmp_path, "Trial 3, bench 2, July\nplant;a;b\nP1;0,5;1,5\nP2;0,25;2,5\n")
    assert numbers(table["a"]).tolist() == [0.5, 0.25]


def test_a_title_with_more_commas_than_the_table_has_columns(tmp_path):
    table = read(tmp_path, "Trial 3, bench 2, July, west side\nplant,psi\nP1,0.5\nP2,0.25\n")
    assert table.to_dict("list") == {"plant": ["P1", "P2"], "psi": ["0.5", "0.25"]}


@pytest.mark.parametrize("second_row", ["P0,NA", "-,MPa", "P0,dead,"])
def test_headings_whose_last_column_is_blank_are_no_title(tmp_path, second_row):
    table = read(tmp_path, f"plant,psi,notes\n{second_row}\nP1,0.5\nP2,0.25\n")
    assert list(table)[:2] == ["plant", "psi"]


def test_workbook_cells_read_as_they_look(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this trial"])
    sheet = book.create_sheet("data")
    for row in [["Trial 3"], [], ["plant", "date", "pot"], ["007", datetime(2024, 7, 31), 7], ["NA", None, 1.5]]:
        sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    expected = {"plant": ["007", "NA"], "date": ["2024-07-31", ""], "pot": ["7", "1.5"]}
    assert read_table(tmp_path / "book.xlsx").to_dict("list") == expected


def test_rows_on_a_second_sheet_are_not_lost(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for day in (1, 2):
            pd.DataFrame({"plant": ["P1"], "psi": [day]}).to_excel(book, sheet_name=f"day {day}", index=False)
    with pytest.raises(InputError, match="'day 1' and 'day 2' have the same columns"):
        read_table(tmp_path / "book.xlsx")


def two_sheets(path, headings):
    with pd.ExcelWriter(path) as book:
        data = pd.DataFrame({"plant": list("ABCDE"), "day": 1, "psi": -1.5, "rwc": 80})
        data.to_excel(book, sheet_name="2024", index=False)
        pd.DataFrame([range(len(headings))], columns=headings).to_excel(book, sheet_name="other", index=False)
    return path


@pytest.mark.parametrize("headings", ["plant day psi rwc notes", "RWC Plant Psi Day"])
def test_a_second_sheet_with_nearly_the_same_columns_is_refused(tmp_path, headings):
    with pytest.raises(InputError, match="'2024' and 'other' have the same columns"):
        read_table(two_sheets(tmp_path / "book.xlsx", headings.split()))


@pytest.mark.parametrize("headings", ["plant psi", "day psi rwc", "day psi n sd", "plant day notes", "column meaning"])
def test_a_summary_that_shares_a_few_headings_is_passed_over(tmp_path, headings):
    assert len(read_table(two_sheets(tmp_path / "book.xlsx", headings.split()))) == 5


def test_a_name_merged_down_belongs_to_each_row(tmp_path):
    book = openpyxl.Workbook()
    for row in [["plant", "psi"], ["P1", -1], [None, -2], [None, -3]]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(tmp_path / "book.xlsx")
    assert read_table(tmp_path / "book.xlsx")["plant"].tolist() == ["P1", "P1", ""]


def test_a_cell_in_a_workbooks_far_corner_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "plant", 1
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(InputError, match="stray cell"):
        read_table(tmp_path / "book.xlsx")


@pytest.mark.parametrize("rows", [2, 1_000_000])
def test_repeated_cells_of_an_opendocument_sheet_count_unless_they_are_empty(rows, tmp_path):
    cell = '<table:table-cell table:number-columns-repeated="{}"{}/>'.format
    row = '<table:table-row table:number-rows-repeated="{}">{}</table:table-row>'.format
    filled = [cell(40, f' office:value-type="float" office:value="{value}"') + cell(16000, "") for value in (1, 2)]
    sheet = row(1, filled[0]) + row(rows, filled[1])
    sheet += row(40_000, cell(16040, ""))
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<office:body><table:table table:name="a">{sheet}</table:table></office:body>')
    if rows == 2:
        assert read_table(tmp_path / "a.ods").shape == (2, 40)
    else:
        with pytest.raises(InputError, match="limit"):
            read_table(tmp_path / "a.ods")


def test_a_zip_that_is_no_workbook_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w") as archive:
        archive.writestr("photo.jpg", "")
    with pytest.raises(InputError, match="workbook can't be read"):
        read_table(tmp_path / "book.xlsx")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no rows"),
        ("plant,value\n", "no rows"),
        ("plant,value\n1,-0,5\n2,-0,7\n", "row 2 has 3 cells"),
        ('plant,value\nP1,1\n"P2,2\nP3,3\n', "row 3 opens a quote"),
        (b"\x00\x01\x02\x03" * 50, "binary"),
        (b"PAR1 and no more", "Parquet"),
    ],
)
def test_a_broken_table_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content)


def test_numbers():
    cells = pd.Series(["1.5", " 2,5 ", "−3", "1e-3", "12.5%", "", "NA", "#DIV/0!", "inf"], name="psi")
    np.testing.assert_array_equal(numbers(cells), [1.5, 2.5, -3, 0.001, 0.125, *[np.nan] * 4])
    with pytest.raises(InputError, match="'psi', data row 2: 'about 3'"):
        numbers(pd.Series(["1", "about 3"], name="psi"))


@pytest.mark.parametrize(
    "text",
    [
        *("2024-07-31", "2024/7/31", "20240731 10:16:18", "2024:07:31 10:16:18", "2024-07-31T23:30:00+09:00"),
        *("31/07/2024", "7/31/24 9:34 PM", "31.7.24", "31 Jul 2024", "July 31, 2024", "31-Jul-24", "45504"),
        "Wed Jul 31 13:19:52 CDT 2024",
    ],
)
def test_spellings_of_a_date(text):
    assert dates(pd.Series([text, ""])).dt.strftime("%F").fillna("").tolist() == ["2024-07-31", ""]


def test_the_order_of_day_and_month_is_never_guessed():
    with pytest.raises(InputError, match="07 August or 08 July"):
        dates(pd.Series(["7/8/21", "7/11/21"]))
    with pytest.raises(InputError, match="another order"):
        dates(pd.Series(["7/14/21", "14/7/21"]))
    assert dates(pd.Series(["7/8/21"]), "dmy")[0].month == 8
    assert dates(pd.Series(["7/8/21", "7/14/21"]))[0].month == 7


def test_a_year_that_may_come_first_is_never_guessed():
    days = pd.Series(["24-07-31", "24-08-01"])
    with pytest.raises(InputError, match="year could be first"):
        dates(days)
    assert dates(days, "ymd").dt.strftime("%F").tolist() == ["2024-07-31", "2024-08-01"]
    assert dates(pd.Series(["24-07-21", "25-07-21"])).dt.strftime("%F").tolist() == ["2021-07-24", "2021-07-25"]


def test_dots_put_the_day_first_unless_the_user_says_otherwise():
    assert [dates(pd.Series(["07.08.2024"]), order)[0].month for order in (None, "mdy")] == [8, 7]


@pytest.mark.parametrize("cells", [["950", "1,650"], ["-950", "-1.650", ""], ["950.5", "2,300"]])
def test_a_thousands_mark_is_no_decimal_mark(cells):
    with pytest.raises(InputError, match="thousands"):
        numbers(pd.Series(cells))
    assert numbers(pd.Series(["1,650", "0,950", "2"])).tolist() == [1.65, 0.95, 2]


@given(st.datetimes(datetime(1990, 1, 1), datetime(2060, 1, 1)), st.sampled_from(["dmy", "mdy"]))
def test_dates_read_back_what_strftime_wrote(time, order):
    form = "%d/%m/%Y %H:%M:%S" if order == "dmy" else "%m/%d/%y %I:%M:%S %p"
    assert dates(pd.Series([time.strftime(form)]), order)[0] == time.replace(microsecond=0)


TEXTS = st.text("ab1 ,;\"'=+-@#\n\t|é桃", max_size=6).map(str.strip)


@given(st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=6))
def test_what_we_write_is_no_formula_and_reads_back(tmp_path_factory, rows):
    frame = pd.DataFrame([(f"P{n}", *row) for n, row in enumerate(rows)], columns=["plant", "=a", "b"], dtype="str")
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    write_table(frame, path)
    assert read_table(path).to_dict("list") == frame.to_dict("list")
    for row in csv.reader(io.StringIO(path.read_text(encoding="utf-8"))):
        for cell in row:
            if cell.startswith(("=", "+", "-", "@")):
                assert np.isfinite(float(cell.replace(",", ".")))


def test_numbers_are_written_as_numbers():
    frame = pd.DataFrame({"text": ["-1.5", "-1+1"], "x": np.float32([-0.1, np.nan]), "n": [-1, 2]})
    assert csv_text(frame) == "text,x,n\n-1.5,-0.1,-1\n'-1+1,,2\n"
    assert csv_text(frame[:0]) + csv_text(frame, header=False) == csv_text(frame)


def test_standard_output_that_takes_little_at_a_time_gets_the_whole_table(monkeypatch):
    class Slow(io.RawIOBase):
        taken, calls = b"", 0

        def writable(self):
            return True

        def write(self, content):
            self.calls += 1
            if self.calls == 2:
                return None
            self.taken += content[:100]
            return len(content[:100])

    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(stream := Slow(), write_through=True))
    write_table(frame := pd.DataFrame({"plant": range(500)}), None)
    assert stream.taken.decode() == csv_text(frame)
