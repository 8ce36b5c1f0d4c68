import os
import re
import sys
import zipfile

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from turgor.core.errors import InputError
from turgor.io.gas_exchange.formulas import NoValue, Unsupported, computed_sheets, evaluate, parse
from turgor.io.gas_exchange.readings import is_gas_exchange, read_gas_exchange, read_leaves

VALUES = ["A", "E", "gs"]
LOGS = ["lowo2", "2021-07-08-0954_logdata_AM_msmts", "2021-07-08-1416_logdata_PM_msmts"]
LOGS += ["2021-07-11-1027_logdata_AM_msmts", "2021-07-11-1437_logdata_PM_msmts"]


@pytest.mark.parametrize(
    ("name", "rows", "first", "time"),
    [
        ("li6800/2021-07-08-0954_logdata_AM_msmts", 12, (12.11669, 4.137227, 0.4448427), "2021-07-07T10:16:18"),
        ("li6800/lowo2", 15, (7.450131, 1.836217, 0.1619047), "2021-08-07T15:38:33"),
        ("li6800/lowo2recalc.xlsx", 15, (7.450131, 1.836217, 0.1619047), "2021-08-07T15:38:33"),
        ("li6800/plaintext_licor_file_v2", 96, (46.41946, 3.803662, 0.3288068), "2021-08-05T09:45:57"),
        ("li6800/ball_berry_1.xlsx", 28, (35.40047, 5.317332, 0.3881886), "2021-08-23T09:30:48"),
        ("li6400/6400-testfile", 181, (16.6, 5.25, 0.336), "2019-07-17T09:44:07"),
        ("li600/walnut.csv", 315, (np.nan, 1.174978, 0.077970), "2024-07-21T07:21:01"),
    ],
)
def test_real_logs(data, name, rows, first, time):
    assert is_gas_exchange(data / "instruments" / name)
    frame = read_gas_exchange([data / "instruments" / name])
    assert (len(frame), frame["datetime"][0]) == (rows, time)
    np.testing.assert_allclose(frame[VALUES].iloc[0], first, rtol=1e-6)


@pytest.mark.parametrize("name", LOGS)
def test_a_workbook_from_the_instrument_equals_its_text_twin(data, name):
    text, book = (read_gas_exchange([data / "instruments/li6800" / f"{name}{suffix}"]) for suffix in ("", ".xlsx"))
    np.testing.assert_allclose(book[[*VALUES, "Ci"]].astype(float), text[[*VALUES, "Ci"]].astype(float), rtol=1e-3)
    assert book.loc[:, "datetime":"A"].iloc[:, :-1].equals(text.loc[:, "datetime":"A"].iloc[:, :-1])


def test_shared_formulas_give_what_the_spreadsheet_saved(data, tmp_path):
    saved, zeroed = data / "instruments/li6800/ball_berry_1.xlsx", tmp_path / "zeroed.xlsx"
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(zeroed, "w") as copy:
        for name in source.namelist():
            copy.writestr(name, re.sub(rb"(</f>|<f [^>]*/>)<v>[^<]*", rb"\1<v>0", source.read(name)))
    rows = list(openpyxl.load_workbook(saved, read_only=True, data_only=True).worksheets[0].values)
    expected = [[row[rows[14].index(name)] for name in ("A", "Emm", "gsw")] for row in rows[16:]]
    np.testing.assert_allclose(read_gas_exchange([zeroed])[VALUES], expected, rtol=1e-9)


def test_a_log_and_its_twin_count_once(data):
    paths = [data / "instruments/li6800" / name for name in (LOGS[1], f"{LOGS[1]}.xlsx")]
    assert read_leaves(paths, ["tree_number"])["tree_number"].tolist() == list("112233445566")


def test_remarks_name_the_rows_after_them(data):
    remarks = read_gas_exchange([data / "instruments/li6400/6400-testfile"])["remark"]
    assert remarks.unique()[:3].tolist() == ["S1", "P3m", "P3v"]


def test_a_cut_off_log_keeps_its_whole_rows_and_other_files_are_named(data, tmp_path, caplog):
    (tmp_path / "cut").write_bytes((data / "instruments/li6800/lowo2").read_bytes()[:-700])
    (tmp_path / "empty").write_text("[Header]\nFile opened\t2021")
    assert len(read_gas_exchange([tmp_path / "cut", tmp_path / "empty"])) == 14
    assert "observation 15 is cut off" in caplog.text
    assert "empty: the log has no observations" in caplog.text


def test_an_li6400_workbook_that_passes_midnight(tmp_path):
    book = openpyxl.Workbook()
    for row in [
        *(["OPEN 6.2.4"], ["Thr Jul 18 2019 23:50:00"], ["Unit=", "PSC-1"], []),
        ["Obs", "HHMMSS", "plant", "FTime", "Photo", "Cond", "Trmmol", "Trans"],
        ["in", "in", "in", "in", "out", "out", "out", "out"],
        ["Remark=", '"23:55:00 bench 2"'],
        [1, "23:59:00", "007", 5, 10.5, 0.2, "=H8*1000", 0.003],
        [2, "00:01:00", "008", 9, 11.5, 0.3, "=H9*1000", 0.004],
    ]:
        book.active.append(row)
    book.save(tmp_path / "log.xlsx")
    frame = read_gas_exchange([tmp_path / "log.xlsx"])[["date", "remark", "plant", "E"]]
    assert frame.to_numpy().tolist() == [["2019-07-18", "bench 2", "007", 3], ["2019-07-19", "bench 2", "008", 4]]


@pytest.mark.parametrize(
    "content",
    [
        "plant,A,E,gs\nP1,12,4,0.25\n",
        "plant;Photo;Trmmol;Cond\nP1;12;4;0,25\n",
        "plant,Anet (µmol m-2 s-1),E [mol m-2 s-1],gs_mmol\nP1,12,0.004,250\n",
        "plant,A,E,gsw\n,µmol/m2/s,mol/m2/s,mmol/m2/s\nP1,12,0.004,250\n",
        "plant,A,E,gs\nP1,12,0.004,250\n",
    ],
)
def test_plain_tables_come_in_common_units(tmp_path, content):
    (tmp_path / "gas.csv").write_text(content, encoding="utf-8")
    np.testing.assert_allclose(read_gas_exchange([tmp_path / "gas.csv"])[VALUES], [[12, 4, 0.25]])


def test_zeros_are_never_passed_off_as_measurements(tmp_path):
    (tmp_path / "gas.csv").write_text("plant,A,E,gs\nP1,0,0,0\n")
    with pytest.raises(InputError, match="recalculate"):
        read_gas_exchange([tmp_path / "gas.csv"])


def test_spectra_with_gas_exchange_beside_them_are_spectra(data):
    assert not is_gas_exchange(data / "poplar/spectra.csv")
    assert is_gas_exchange(data / "eucalyptus/gas_exchange.csv")


def work_out(text):
    return evaluate(parse(text), lambda cell: {(1, 1): 3.0, (2, 1): "0: Broadleaf"}.get(cell, ""))


@pytest.mark.parametrize(
    ("text", "value"),
    [("-2^2", 4), ("2^3^2", 64), ("1-2-3", -4), ("$A$1*exp(B7)", 3), ('IF(LEFT(A2,1)<>"0",1/0,MAX(1,5E-1))', 1)],
)
def test_formulas_follow_a_spreadsheets_rules(text, value):
    assert work_out(text) == value


@pytest.mark.parametrize(
    "text", ["__import__('os')", "A1.real", "EXEC(1)", "1+", "(1,2)", "(" * 3000 + "1" + ")" * 3000]
)
def test_formulas_are_never_python(text):
    with pytest.raises(Unsupported):
        parse(text)


@pytest.mark.parametrize("text", ["1/0", "SQRT(-1)", "9^9^9^9^9", "A2*2"])
def test_a_spreadsheets_errors_have_no_value(text):
    with pytest.raises(NoValue):
        work_out(text)


def sum_or_product(terms):
    def combine(left, sign, right):
        value = {"+": left[1] + right[1], "-": left[1] - right[1], "*": left[1] * right[1]}[sign]
        return f"({left[0]}{sign} {right[0]})", value

    return st.builds(combine, terms, st.sampled_from("+-*"), terms)


@given(st.recursive(st.integers(-9, 9).map(lambda n: (str(n), n)), sum_or_product, max_leaves=12))
def test_arithmetic_equals_pythons(expression):
    assert work_out(expression[0]) == expression[1]


@given(st.text('A1$(),"+-*/^<>=. IF', max_size=12))
def test_any_text_has_a_value_or_is_refused(text):
    try:
        assert isinstance(work_out(text), float | bool | str)
    except (Unsupported, NoValue):
        assert not text.strip().isdecimal()


def test_a_circle_of_references_has_no_value(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["gsw", "=C1+1", "=B1+1", "=UNKNOWN(1)", "=2*3", 1])
    book.save(tmp_path / "book.xlsx")
    assert computed_sheets(tmp_path / "book.xlsx")["Sheet"] == [["gsw", "", "", "", 6, 1]]


def test_a_workbook_that_declares_an_unknown_encoding_is_refused(data, tmp_path):
    whole, damaged = data / "instruments/li6800/lowo2.xlsx", tmp_path / "damaged.xlsx"
    with zipfile.ZipFile(whole) as source, zipfile.ZipFile(damaged, "w") as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(b"UTF-8", b"NA" if "sheet1" in name else b"UTF-8"))
    with pytest.raises(InputError, match="formulas can't be read"):
        read_gas_exchange([damaged])


@pytest.mark.parametrize(("name", "told"), [(LOGS[1], True), ("lowo2", False), ("../li6400/6400-testfile", False)])
def test_observations_dated_before_their_log_was_opened_are_pointed_out(name, told, data, caplog):
    read_gas_exchange([data / "instruments/li6800" / name])
    assert ("but its observations are dated" in caplog.text) == told


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_file_name_that_is_not_utf8(tmp_path):
    (path := tmp_path / os.fsdecode(b"p\xeacher.csv")).write_text("plant,A,E,gs\nP1,12,4,0.3\n")
    assert read_gas_exchange([path])["id"].tolist() == ["p?cher.csv:1"]


def test_a_damaged_table_among_several_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("plant,A,E,gs\nP1,12,4,0.3\n")
    (tmp_path / "b.csv").write_text("plant,A,E,gs\nP2,12,4,0.3\nP3,12,0.3\n")
    with pytest.raises(InputError, match=r"b\.csv: row 3 has cells missing"):
        read_gas_exchange(sorted(tmp_path.iterdir()))


LI6800 = """[Header]
File opened\t2024-07-31 09:00:00
[Data]
SysObs\tSysObs\tUserDefCon\tGasEx\tGasEx\tGasEx\tGasEx\t
obs\tdate\tplant\tE\tA\tCi\tgsw\t
\t\t\tmol m⁻² s⁻¹\tµmol m⁻² s⁻¹\tµmol mol⁻¹\tmol m⁻² s⁻¹\t
09:05:00\tbench 2
1\t20240731 09:10:00\t007\t0.004\t12.5\t280\t0.25\t
2\t20240731 09:15:00\t008\t0.002\t6.5\t250\t0.125\t
"""
LI6400 = """"OPEN 6.2.4"
"Wed Jul 31 2024 09:00:00"
$STARTOFDATA$
"Obs"\t"HHMMSS"\t"plant"\t"FTime"\t"Photo"\t"Cond"\t"Trmmol"
"09:05:00 bench 2"
1\t"09:10:00"\t"007"\t5\t12.5\t0.25\t4.00
2\t"09:15:00"\t"008"\t9\t6.5\t0.125\t2.00
"""


@pytest.mark.parametrize("text", [LI6800, LI6400, LI6400.rstrip()])
def test_written_logs_read_back_and_count_once(tmp_path, text):
    for name in ("log", "copy"):
        (tmp_path / name).write_text(text, encoding="utf-8")
    leaves = read_leaves(sorted(tmp_path.iterdir()), [])
    assert leaves[["datetime", "remark", "plant", *VALUES]].to_numpy().tolist() == [
        ["2024-07-31T09:10:00", "bench 2", "007", 12.5, 4, 0.25],
        ["2024-07-31T09:15:00", "bench 2", "008", 6.5, 2, 0.125],
    ]


@pytest.mark.parametrize("text", [LI6800[:-4], LI6800[:-14], LI6800.replace("\t0.002", ""), LI6400[:-6]])
def test_a_logs_damaged_observation_is_left_out(tmp_path, text, caplog):
    (tmp_path / "log").write_text(text, encoding="utf-8")
    assert read_gas_exchange([tmp_path / "log"])["plant"].tolist() == ["007"]
    assert "observation 2 is cut off" in caplog.text


@pytest.mark.parametrize("remark", ["P2 area=4.1", "P3 wilted -> reclamped", "plant=P4"])
def test_a_remark_with_signs_is_the_users_and_a_status_line_is_not(tmp_path, remark):
    lines = f'"09:12:00 {remark}"\n"09:13:00 Flow: Fixed -> 500 umol/s"\n"09:14:00 Fm\'=1200"\n'
    (tmp_path / "log").write_text(LI6400.replace('2\t"09:15', f'{lines}2\t"09:15'))
    assert read_gas_exchange([tmp_path / "log"])["remark"].tolist() == ["bench 2", remark]
