import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from turgor.core.numbers import NotANumber, parse_numbers
from turgor.io.tables import csv_text
from turgor.io.tables.blocks import TextBlock
from turgor.io.tables.text import CELL

SPELLINGS = {
    "0.25": 0.25,
    " 1,5 ": 1.5,
    "−2": -2,
    "１２": 12,  # noqa: RUF001
    "1E-3": 0.001,
    "45 %": 0.45,
    "0.30000000000000004": 0.1 + 0.2,
    **dict.fromkeys(["", " ", "NA", "n.d.", "#DIV/0!", "-nan(ind)", "inf", "1e999"], np.nan),
}


def block(rows):
    return TextBlock(np.array([CELL.join(row) for row in rows], object), len(rows[0]), np.arange(len(rows)))


@given(st.lists(st.lists(st.sampled_from(list(SPELLINGS)), min_size=3, max_size=3), min_size=1, max_size=3))
def test_a_cell_has_one_value_whatever_its_neighbours(rows):
    expected = [[SPELLINGS[cell] for cell in row] for row in rows]
    np.testing.assert_array_equal(block(rows).numbers([0, 1, 2]), expected)


@pytest.mark.parametrize("cell", ["1_2", "0x10", "1e", "%", "1.2.3", "٣", "1\n2"])
def test_what_only_resembles_a_number_is_refused(cell):
    for parse in (parse_numbers, lambda cells: block([cells]).numbers([0, 1])):
        with pytest.raises(NotANumber) as refusal:
            parse(["1", cell])
        assert refusal.value.position == 1


@given(st.lists(st.integers(0, 39), max_size=4))
def test_text_is_taken_from_any_columns(columns):
    cells = np.arange(80).astype(str).reshape(2, 40)
    assert block(cells.tolist()).text(columns).tolist() == cells[:, columns].tolist()


@given(arrays(st.sampled_from([np.float32, np.float64]), (3, 4)))
def test_floats_are_written_with_numpys_shortest_digits(values):
    lines = csv_text(pd.DataFrame(values), header=False).splitlines()
    written = [[float(cell or "nan") for cell in line.split(",")] for line in lines]
    np.testing.assert_array_equal(written, values.astype(str).astype(float))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_spelling_of_floats(dtype):
    values = np.array([[10, 0.1, np.nan, 2e-6, 1.5e-7, 2e6, 1e10, -np.inf, 7]], dtype)
    assert csv_text(pd.DataFrame(values), header=False) == "10,0.1,,0.000002,1.5e-7,2000000,1e+10,-inf,7\n"
