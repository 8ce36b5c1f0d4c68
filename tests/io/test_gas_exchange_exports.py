"""Gas exchange in tables, its units, and copies of one log. All inputs are simulated."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import turgor
from turgor import InputError, Source
from turgor.io.gas_exchange.readings import read_gas_exchange

VALUES = ["A", "E", "gs"]
WALZ = """Date;Time;Code;Object;Area;Comment;E;VPD;GH2O;A
yyyy-mm-dd;hh:mm:ss;string;No;cm2;;mmol m-2 s-1;Pa/kPa;mmol m-2 s-1;µmol m-2 s-1
2024-07-05;09:00:00;ZPc005;0000;8;;;;;
2024-07-05;10:00:00;MP_005;0001;8;dry;0.02;12;1.2;0.1
"""
CIRAS = """TIMESTAMP, DateTime, Comment, CO2r, CO2a, gs, A, E
1720173600, 05/07/2024 10:00:00, dry, 400, 399, 1.2, 0.1, 0.02
"""
CIRAS_3 = "RecType,ExcelTime,Comment,CO2r,CO2a,gs,A,E\nM,45478.41666667,dry,400,399,1.2,0.1,0.02\n"


def converted(folder, *texts, **stated):
    for number, text in enumerate(texts):
        (folder / f"{number}.csv").write_text(text, encoding="utf-8")
    return read_gas_exchange(Source(folder, **stated))


@pytest.mark.parametrize("text", [WALZ, CIRAS, CIRAS.replace("05/07", "07/05"), CIRAS_3])
def test_the_instrument_settles_units_and_dates(tmp_path, text, caplog):
    table = converted(tmp_path, text)
    for each in (table, turgor.convert(table).table):
        np.testing.assert_allclose(each[VALUES], [[0.1, 0.02, 0.0012]])
        assert each[["datetime", "Comment"]].to_numpy().tolist() == [["2024-07-05T10:00:00", "dry"]]
    assert ("total conductance" in caplog.text) == (text == WALZ)


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2), (0, 2, 1)])
def test_rows_of_names_groups_and_units(tmp_path, order):
    heads = ["plant,E,A,gsw", "User,Gas,Gas,Gas", "NA,mol m^(-2) s^(-1),micromol m^(-2) s^(-1),millimol m^(-2) s^(-1)"]
    table = converted(tmp_path, "\n".join([*(heads[row] for row in order), "P1,0.004,15,300", "P2,0.002,7,100", ""]))
    np.testing.assert_allclose(table[VALUES], [[15, 4, 0.3], [7, 2, 0.1]])


@given(st.lists(st.floats(0.002, 0.6), max_size=3), st.sampled_from([1, 1000]), st.sampled_from([1, 0.001]))
@pytest.mark.slow
def test_files_of_dry_plants_take_the_runs_units(tmp_path_factory, conductances, gs_factor, e_factor):
    truth = [[min(60 * gs, 30), 15 * gs, gs] for gs in [0.25, *conductances]]
    texts = [f"plant,A,E,gs\nP,{a},{e * e_factor},{gs * gs_factor}\n" for a, e, gs in truth]
    np.testing.assert_allclose(converted(tmp_path_factory.mktemp("gas"), *texts)[VALUES], truth)


@pytest.mark.parametrize(
    ("texts", "unit", "first_gs"),
    [
        (["plant,gs\nP1,2.5\n"], "mmol", 0.0025),
        (["plant,gs\nP1,0.9\n", "plant,gs\nP2,210\n"], "mmol", 0.0009),
        (["A,E,gs\n0.05,0.012,0.9\n"], "gs=mmol,E=mmol", 0.0009),
        (["A,E,gs\n0.02,0.006,0.0004\n"], "gs=mol,E=mmol", 0.0004),
    ],
)
def test_a_unit_that_cant_be_told_is_asked_for(tmp_path, texts, unit, first_gs):
    with pytest.raises(InputError, match="unit="):
        converted(tmp_path, *texts)
    assert converted(tmp_path, *texts, unit=unit)["gs"][0] == pytest.approx(first_gs)


def test_tables_in_two_units_must_state_them(tmp_path):
    with pytest.raises(InputError, match=r"0\.csv.*1\.csv.*heading"):
        converted(tmp_path, "A,E,gs\n12,3,0.2\n", "A,E,gs\n12,3,210\n")
    table = converted(tmp_path, "A,E,gs\n12,3,0.2\n", "A,E,gs (mmol)\n12,3,210\n")
    np.testing.assert_allclose(table["gs"], [0.2, 0.21])


@pytest.mark.parametrize("heading", ["leaf", "obs,instrument"])
def test_other_columns_do_not_change_the_units(tmp_path, heading):
    cells = ",".join(["1"] * len(heading.split(",")))
    table = converted(tmp_path, f"{heading},A,E,gs\n{cells},12,3,210\n")
    np.testing.assert_allclose(table[VALUES], [[12, 3, 0.21]])


def test_a_ciras_table_that_the_user_converted_is_refused_until_they_say_so(tmp_path):
    text = CIRAS.replace("1.2, 0.1, 0.02", "0.2, 12, 3")
    with pytest.raises(InputError, match="format='table'"):
        converted(tmp_path, text)
    assert converted(tmp_path, text, format="table")["gs"].tolist() == [0.2]


def test_two_plants_logged_at_once_are_no_copies(tmp_path):
    text = CIRAS.replace("Comment", "plant")
    assert converted(tmp_path, text, text.replace("dry", "P2"))["plant"].tolist() == ["dry", "P2"]


def test_a_log_and_its_twins_count_once(tmp_path):
    log = (
        "[Header]\n[Data]\nSysObs\tSysObs\tUserDefCon\tGasEx\tGasEx\tGasEx\nobs\tdate\tplant\tE\tA\tgsw\n"
        "1\t20240621 10:01:30\t\t0.004\t15.123456\t0.3\n2\t20240621 10:01:50\t\t0.004\t15.123456\t0.3\n"
    )
    (tmp_path / "log").write_text(log)
    cells = pd.read_csv(io.StringIO(log.replace("\t\t", "\tP1\t")), sep="\t", skiprows=2, header=None)
    cells.to_excel(tmp_path / "log.xlsx", header=False, index=False)
    cells.replace("15.123456", "15.12").to_csv(tmp_path / "log.csv", header=False, index=False)
    assert turgor.convert(tmp_path).table[["plant", "A"]].to_numpy().tolist() == [["P1", 15.123456]] * 2


def test_a_table_and_its_workbook_count_once_but_equal_leaves_twice(tmp_path):
    table = pd.DataFrame({"plant": ["P1", "P2"], "gs": [0.2, 0.2]})
    table.to_excel(tmp_path / "0.xlsx", index=False)
    assert len(converted(tmp_path, *[table.to_csv(index=False)] * 2)) == 4
