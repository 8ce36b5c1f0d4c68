import operator

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from turgor.core.errors import InputError
from turgor.design.choices import Choices
from turgor.design.selection import Selection

TABLE = pd.DataFrame(
    {
        "Tree No.": ["1.1", "1.10", "007", ""],
        "date": ["30/06/2024", "01/07/2024 09:30", "02/07/2024", ""],
        "DAS": ["D3", "4", "day 10", ""],
        "treatment": ["Drought", "drought ", "watered", "NA"],
        "genotype": ["OST1", "ost1", "Acer rubrum, L.", ""],
        "height": ["9", "10.0", "10,5", ""],
    },
    dtype="str",
)
IDS = ["a/scan1.asd", "a/scan11.asd", "b/scan111.asd", "b/scan2.asd"]


def rows(*where, table=TABLE, ids=IDS, **choices):
    return Selection(Choices(where=where, **choices)).of_whole(table, ids).tolist()


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("treatment=drought", [0, 1]),
        ("Treatment != drought", [2, 3]),
        ("treatment=", [3]),
        ("DAS=3,4", [0, 1]),
        ("DAS>4", [2]),
        ("date>=2024-07-01", [1, 2]),
        ("date=2024-07-01", [1]),
        ("date<01/07/2024", [0]),
        ("height>9", [1, 2]),
        ("height=10", [1]),
        ("genotype=ost1", [1]),
        ("genotype=Acer rubrum, L.", [2]),
        ("plant=1.1", [0]),
        ("plant=7", [2]),
        ("id!=scan111", [0, 1, 3]),
        ("id=scan1.asd,b/scan2.asd", [0, 3]),
    ],
)
def test_days_are_compared_as_days_numbers_as_numbers_and_names_as_names(where, expected):
    assert rows(where) == expected


def test_every_condition_must_hold():
    assert rows("treatment=drought", "DAS>3") == [1]


def test_a_condition_that_leaves_nothing_lists_the_columns_values():
    with pytest.raises(InputError, match=r"treatment=dry.*Drought, drought, watered"):
        rows("DAS>0", "treatment=dry")


def test_a_mistyped_value_among_others_is_pointed_out(caplog):
    assert rows("id!=scan112") == [0, 1, 2, 3]
    assert "No row has 'scan112'" in caplog.text


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ("treatment", "no condition"),
        ("DAS=>3", "no condition"),
        ("colour=red", "no column 'colour'"),
        ("treatment>dry", "only numbers and days"),
        ("date>3", "not written as the days are"),
        ("height>1+1", "only numbers and days"),
    ],
)
def test_what_is_no_condition_is_refused(where, cause):
    with pytest.raises(InputError, match=cause):
        rows(where)


@given(
    st.lists(st.integers(-200, 200), min_size=1, max_size=12),
    st.integers(-200, 200),
    st.sampled_from([("=", "eq"), ("!=", "ne"), ("<", "lt"), ("<=", "le"), (">", "gt"), (">=", "ge")]),
    st.sampled_from(["day", "height"]),
)
def test_numbers_are_compared_as_python_compares_them(values, limit, relation, heading):
    table = pd.DataFrame({heading: [f"{value / 2:g}" for value in values]}, dtype="str")
    expected = [row for row, value in enumerate(values) if getattr(operator, relation[1])(value, limit)]
    where = f"{heading}{relation[0]}{limit / 2}"
    if expected:
        assert rows(where, table=table, ids=()) == expected
    else:
        with pytest.raises(InputError, match="No row meets"):
            rows(where, table=table, ids=())


def test_a_long_list_of_values_is_taken_up_to_the_limit(monkeypatch):
    monkeypatch.setattr("turgor.design.selection.MAX_VALUES", 3)
    assert rows("height=9,10", "treatment=drought") == [0, 1]
    with pytest.raises(InputError, match="over 3 values"):
        rows("height=9,10", "treatment=drought,watered")
