import numpy as np
import pandas as pd
import pytest

from turgor.core.errors import InputError
from turgor.io import read
from turgor.io.tables import read_table
from turgor.spectra.simulate import leaf_reflectance

NM = np.arange(400, 2401, 10)


def spectra(rows=6, form="{:.4f}", seed=0):
    """Simulated leaves, as the lines of a table."""
    random = np.random.default_rng(seed)
    values = leaf_reflectance(*random.uniform(0.7, 1.3, (3, rows)), NM) + random.normal(0, 3e-4, (rows, len(NM)))
    body = [",".join([f"P{row}", *(form.format(round(value, 5)) for value in values[row])]) for row in range(rows)]
    return [",".join(["plant", *map(str, NM)]), *body]


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "table.csv").write_text(text)
        return tmp_path / "table.csv"

    return save


def blank_rows(path):
    return np.flatnonzero(np.isnan(read(path).inputs.values).all(axis=1)).tolist()


@pytest.mark.parametrize("rows", [1, 6])
def test_a_table_that_is_cut_off_loses_only_its_last_spectrum(saved, rows):
    text = "\n".join(spectra(rows))
    np.testing.assert_array_equal(read(saved(text)).inputs.values, read(saved(text + "\n")).inputs.values)
    assert blank_rows(saved(text.rpartition(",")[0])) == [rows - 1]


@pytest.mark.slow
def test_whole_tables_without_a_last_line_break_are_not_taken_for_cut_ones(saved):
    assert [seed for seed in range(60) if blank_rows(saved("\n".join(spectra(3, "{:.3g}", seed))))] == []


@pytest.mark.parametrize("end", ["", ","])
@pytest.mark.parametrize("lost", [slice(50, 51), slice(-30, None), slice(0, 1)])
def test_a_row_with_cells_missing_has_no_spectrum(saved, caplog, end, lost):
    lines = [line.split(",") for line in spectra()]
    del lines[3][lost]
    assert blank_rows(saved("".join(",".join(cells) + end + "\n" for cells in lines))) == [2]
    assert "row 4 has cells missing" in caplog.text


def test_a_label_that_slid_into_the_bands_spoils_only_its_row(saved):
    lines = [line + ",dry" for line in spectra()]
    lines[2] = lines[2].split(",", 1)[1]
    assert blank_rows(saved("\n".join(lines) + "\n")) == [1]


def test_a_label_left_off_the_end_is_only_blank(saved):
    lines = [line + ",dry" * (number != 2) for number, line in enumerate(spectra())]
    assert blank_rows(saved("\n".join(lines) + "\n")) == []


def test_spectra_in_columns_are_refused_with_a_cell_missing(saved):
    text = pd.read_csv(saved("\n".join(spectra())), index_col=0).T.rename_axis("wavelength").to_csv()
    lines = text.splitlines()
    lines[100] = lines[100].rpartition(",")[0]
    with pytest.raises(InputError, match="row 101 has cells missing"):
        read(saved("\n".join(lines) + "\n"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("plant,psi,by\n1,-0.5,AB\n2,-1.5,AB\n3,-1", "cut off"),
        ("plant,A,E,gs\n1,12,4,0.25\n2,12,0.25\n3,11,4,0.2\n", "row 3 has cells missing"),
        ("plant,A,E,gs,note\n1,12,4,0.25,\n2,12,0.25,\n3,11,4,0.2,\n", "row 3 has cells missing"),
        ("plant,day,stress\n1,1,dry\n2,dry\n3,1,wet\n", "row 3 has cells missing"),
    ],
)
def test_a_damaged_sheet_is_refused(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read_table(saved(text))


@pytest.mark.parametrize(
    "text",
    [
        "tree,psi\n1,-0.50\n2,-1.30\n3,-1.5",
        "tree,psi\n1,-0.45\n2,-1.75\n3,-1.25\n4,-1",
        "plant,stress\n1,dry_early\n2,dry_early\n3,dry",
        "tree,psi\n1,-0.4\n2,-1.75\n3,-2",
        "psi,plant\n-1,P10\n-1,P11\n-1,P1",
        "psi,day\n-1,14\n-1,14\n-1,7",
        "plant,stress\n1,very_high\n2,very_high\n3,low",
        "plant,psi,note\n1,-0.5\n2,-1.5,bubbles\n3,-1.5",
        "plant,day,stress\n1,1,dry\n2,1\n3,1,wet",
    ],
)
def test_a_whole_sheet_needs_no_last_line_break(saved, text):
    assert read_table(saved(text)).equals(read_table(saved(text + "\n")))
