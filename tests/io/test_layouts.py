from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from turgor.core.errors import InputError
from turgor.io import read
from turgor.io.source import Source
from turgor.spectra.simulate import leaf_reflectance

NM = np.arange(400, 1300, 37.5)
LEAVES = leaf_reflectance(*np.random.default_rng(0).lognormal(0, 0.1, (3, 4)), NM).round(5)
ABOUT = pd.DataFrame({"id": list("abcd"), "plant": ["007", "NA", "7", "P4"], "N15": ["1", "2", "3", "4"]})


def wide(values=LEAVES, names=None):
    return pd.concat([ABOUT[: len(values)], pd.DataFrame(values, columns=names or [f"{nm:g}" for nm in NM])], axis=1)


def assert_is_the_trial(samples):
    np.testing.assert_allclose(samples.inputs.wavelengths_nm, NM)
    np.testing.assert_allclose(samples.inputs.values, LEAVES, rtol=1e-6)
    assert samples.inputs.values.dtype == np.float32
    assert samples.ids == tuple("abcd")
    assert samples.columns.to_dict("list") == ABOUT.to_dict("list")


HEADINGS = {
    "plain": lambda nm: f"{nm:g}",
    "R": lambda nm: f"X{nm:g}",
    "lower case": lambda nm: f"x{nm:g}",
    "word": lambda nm: f"Wave_{nm:g}",
    "unit": lambda nm: f"{nm:g} nm",
    "brackets": lambda nm: f"R({nm:.2f}nm)",
    "decimal comma": lambda nm: f"{nm:g}".replace(".", ","),
    "thousands": lambda nm: f"{nm:,g}",
    "micrometres": lambda nm: f"{nm / 1000:g}",
    "micrometres with unit": lambda nm: f"{nm / 1000:g} µm",
    "savetxt": lambda nm: f"{nm:.18e}",
}


@pytest.mark.parametrize("heading", HEADINGS.values(), ids=HEADINGS)
def test_spellings_of_a_band(heading):
    assert_is_the_trial(read(wide(names=list(map(heading, NM)))))


LAYOUTS = {
    "rows": lambda frame: frame,
    "reversed": lambda frame: frame[[*ABOUT, *frame.columns[:2:-1]]],
    "columns": lambda frame: frame.set_index("id").T.rename_axis("Wavelength (nm)").reset_index(),
    "on its side": lambda frame: frame.set_index("id").T.rename_axis("").reset_index(),
    "long": lambda frame: frame.melt(list(ABOUT), var_name="wavelength", value_name="reflectance"),
    "melted": lambda frame: frame.melt(list(ABOUT)),
}
SAVERS = {
    "a.csv": lambda frame, path: frame.to_csv(path, index=False),
    "a.tsv": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "b.CSV": lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=",", encoding="cp1252"),
    "a.xlsx": lambda frame, path: frame.to_excel(path, index=False, startrow=2, startcol=1),
    "a.parquet": lambda frame, path: frame.astype({c: str for c in frame if frame[c].dtype == object}).to_parquet(path),
}


@pytest.mark.parametrize("name", SAVERS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_in_every_format(tmp_path, layout, name):
    if name.endswith(".parquet"):
        pytest.importorskip("pyarrow")
    SAVERS[name](LAYOUTS[layout](wide()), tmp_path / name)
    assert_is_the_trial(read(tmp_path / name))


EXTRA_COLUMNS = {
    "sd": lambda rng, rows: rng.random(rows),
    "side": lambda rng, rows: rng.choice(["upper", "lower"], rows),
    "remark": lambda rng, rows: ["spot"] + [""] * (rows - 1),
    "red_edge_nm": lambda rng, rows: np.linspace(600, 750, rows),
    "lambda max": lambda rng, rows: np.linspace(600, 750, rows),
}


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize("layout", ["rows", "long"])
@pytest.mark.parametrize("heading", EXTRA_COLUMNS)
def test_an_unknown_column_changes_no_spectrum(heading, layout, first):
    table = LAYOUTS[layout](wide())
    table.insert(0 if first else table.shape[1], heading, EXTRA_COLUMNS[heading](np.random.default_rng(0), len(table)))
    samples = read(table)
    assert_is_the_trial(replace(samples, columns=samples.columns.drop(columns=heading, errors="ignore")))


def test_long_form_tells_scans_apart_by_any_column_that_is_the_same_for_each():
    long = LAYOUTS["long"](wide()).drop(columns=["id", "N15"]).rename(columns={"plant": "leaf"})
    long.insert(0, "sd", np.random.default_rng(0).random(len(long)))
    samples = read(long.assign(plant="P1"))
    assert samples.columns.to_dict("list") == {"leaf": ABOUT["plant"].tolist(), "plant": ["P1"] * 4}
    np.testing.assert_allclose(samples.inputs.values, LEAVES, rtol=1e-6)


def test_long_form_takes_two_spellings_of_a_name_as_one():
    long = LAYOUTS["long"](wide())
    long.loc[7, "plant"] = "p4"
    assert_is_the_trial(read(long))


def test_long_form_refuses_a_slip_in_a_plants_name():
    long = LAYOUTS["long"](wide())
    long.loc[7, "plant"] = "P44"
    with pytest.raises(InputError, match=r"P44.* has only 1 row"):
        read(long)


@pytest.mark.parametrize(
    "header",
    [
        ["plant", "a", "b", "c", "d"],
        ["plant", "1", "2", "3", "4"],
        ["", "V1", "V2", "V3", "V4"],
        ["wl", "301", "302", "303", "304"],
    ],
)
def test_wavelengths_under_another_heading_need_the_layout(header):
    table = pd.DataFrame(np.column_stack([NM, LEAVES.T]), columns=header)
    with pytest.raises(InputError, match="layout='columns'"):
        read(table)
    np.testing.assert_allclose(read(Source(table, layout="columns")).inputs.values, LEAVES, rtol=1e-6)


@pytest.mark.parametrize("corner", ["", "nm", "WL", "Wellenlänge (nm)", "Wavelength, calibrated", "wavelength in nm"])
def test_headings_of_the_wavelengths(corner):
    table = pd.DataFrame(np.column_stack([NM, LEAVES.T]), columns=[corner, *"abcd"])
    assert read(table).ids == tuple("abcd")


def test_long_form_refuses_scans_that_it_cant_tell_apart():
    with pytest.raises(InputError, match="two values at 400"):
        read(LAYOUTS["long"](wide()).drop(columns=["id", "N15"]).replace({"7": "007"}))


def test_pot_numbers_over_columns_are_no_wavelengths():
    samples = read(pd.DataFrame({"wavelength": NM} | {str(301 + pot): leaf for pot, leaf in enumerate(LEAVES)}))
    assert samples.ids == ("301", "302", "303", "304")
    np.testing.assert_allclose(samples.inputs.values, LEAVES, rtol=1e-6)


def test_two_columns_without_a_header(tmp_path):
    np.savetxt(tmp_path / "leaf.txt", np.column_stack([NM, LEAVES[0]]))
    spectra = read(tmp_path / "leaf.txt").inputs
    np.testing.assert_allclose([spectra.wavelengths_nm, spectra.values[0]], [NM, LEAVES[0]], rtol=1e-6)


def test_rows_without_a_header_are_refused(tmp_path):
    np.savetxt(tmp_path / "leaves.csv", LEAVES + 0.3, delimiter=",", fmt="%.4f")
    with pytest.raises(InputError, match="Head three or more bands"):
        read(tmp_path / "leaves.csv")


def test_numbered_bands_keep_their_names():
    names = [f"x{band}" for band in range(1, 401)]
    samples = read(pd.DataFrame(np.ones((2, 404)), columns=[*names, "y", "day1", "day2", "day3"]))
    assert (samples.inputs.bands, samples.inputs.wavelengths_nm) == (tuple(names), None)
    assert list(samples.columns) == ["y", "day1", "day2", "day3"]


def test_numbers_beside_numbered_bands_are_no_wavelengths(tmp_path):
    table = pd.DataFrame(np.ones((150, 12)), range(400, 550), [f"x{band}" for band in range(1, 13)])
    table.to_csv(tmp_path / "a.csv", index_label="plant")
    assert read(tmp_path / "a.csv").inputs.values.shape == (150, 12)
    table.to_csv(tmp_path / "a.csv")
    with pytest.raises(InputError, match="layout='rows'"):
        read(tmp_path / "a.csv")
    assert read(Source(tmp_path / "a.csv", layout="rows")).inputs.values.shape == (150, 12)


def test_failed_scans_stay_as_rows(tmp_path):
    (tmp_path / "a.csv").write_text("Trial\nid,500,600,700\na,0.1,0.2,0.3\nb,,,\nleaf c,,,\nd\nExported by us\n")
    assert read(tmp_path / "a.csv").ids == ("a", "b", "leaf c", "d")


def test_text_in_a_band_is_named_and_blanks_are_nan(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("id,500,600,700\na,0.1,,NA\n\nb,0.1,0.2,0.3\n")
    assert np.isnan(read(path).inputs.values).tolist() == [[False, True, True], [False] * 3]
    path.write_text(path.read_text().replace("0.2", "wet"))
    with pytest.raises(InputError, match=r"a\.csv: row 4, column '600': 'wet'"):
        read(path)


def test_a_loggers_marker_for_a_missing_value_is_a_blank():
    assert np.isnan(read(wide(np.where(NM > 1200, -9999, LEAVES))).inputs.values[:, NM > 1200]).all()


def test_a_column_of_radiance_is_not_reflectance():
    with pytest.raises(InputError, match="no white reference"):
        read(pd.DataFrame({"Wavelength": NM, "Radiance (W/m2/sr/nm)": LEAVES[0]}))


@pytest.mark.parametrize("odd", [0, 1, 100])
@pytest.mark.parametrize("scale", [1, 100])
def test_one_flat_row_does_not_flip_the_units(scale, odd, caplog):
    values = read(wide(np.vstack([np.full(len(NM), odd), LEAVES[0] * scale]))).inputs.values
    np.testing.assert_allclose(values[1], LEAVES[0], rtol=1e-6)
    assert ("percent" in caplog.text) == (scale == 100)


@given(st.integers(0, 10_000), st.integers(1, 4), st.booleans())
def test_standardised_values_are_left_alone(seed, rows, has_wavelengths):
    rng = np.random.default_rng(seed)
    # Neighbouring bands move together, so a single row may lie wholly above the mean.
    scores = (rng.normal(0, 1, (rows, 1)).clip(-3, 3) + rng.normal(0, 0.2, (rows, len(NM)))).astype(np.float32)
    np.testing.assert_array_equal(read(scores, wavelengths_nm=NM if has_wavelengths else None).inputs.values, scores)


@pytest.mark.parametrize(
    ("name", "shape", "first_band", "first_value", "columns"),
    [
        ("tomato/prospe_IR1.csv", (378, 211), "x1", 0.616550221, ["y"]),
        ("crop-water/spectra.csv", (178, 1901), "500", 0.04782, ["H20_g_m2", "N_g_m2"]),
        ("poplar/spectra.csv", (86, 2151), "350", 0.000881, ["A", "E", "gs"]),
        ("basil-swir/spectra.csv", (None, 140), "900", 0.39298666, ["plant", "tray"]),
    ],
)
def test_public_tables(data, name, shape, first_band, first_value, columns):
    samples = read(data / name)
    assert samples.inputs.values.shape == (shape[0] or len(pd.read_csv(data / name)), shape[1])
    assert (samples.inputs.bands[0], samples.inputs.values[0, 0]) == (first_band, pytest.approx(first_value))
    assert set(columns) <= set(samples.columns)


def test_milkweed_equals_pandas(data):
    expected = pd.read_csv(data / "milkweed/spectra.csv").iloc[:, 4:].to_numpy(np.float32)
    np.testing.assert_allclose(read(data / "milkweed/spectra.csv").inputs.values, expected, rtol=1e-6)


FINE_NM = np.arange(400, 1001, 10)


@pytest.mark.parametrize("years", [["2024"], ["2023", "2024", "2025"]])
@pytest.mark.parametrize("nm", [FINE_NM, np.arange(1900, 2201), np.arange(1900, 2201, 5)])
@pytest.mark.parametrize("first", [True, False])
def test_columns_headed_by_years_are_no_bands(years, nm, first):
    parts = [pd.DataFrame(0.3, [0], nm), pd.DataFrame(7, [0], years)]
    samples = read(pd.concat(parts[::-1] if first else parts, axis=1))
    assert list(samples.columns) == years
    assert samples.inputs.wavelengths_nm.tolist() == nm.tolist()
    assert (samples.inputs.values == np.float32(0.3)).all()


@pytest.mark.parametrize("nm", [np.arange(1500, 2051), np.arange(2050, 1499, -10), np.roll(np.arange(1500, 2500), 480)])
def test_bands_that_look_like_years_stay_bands(nm):
    assert read(pd.DataFrame(0.3, [0], nm)).inputs.wavelengths_nm.tolist() == sorted(nm)


@pytest.mark.parametrize(
    ("limit", "turned"),
    [
        ("io.layouts.table_spectra.MAX_BANDS", False),
        ("io.loading.MAX_ROWS", False),
        ("io.loading.MAX_CELLS", False),
        ("io.tables.table.MAX_WHOLE_CELLS", True),
    ],
)
def test_too_large_a_table_is_refused_by_name(limit, turned, monkeypatch, tmp_path):
    LAYOUTS["columns" if turned else "rows"](wide()).to_csv(tmp_path / "big.csv", index=False)
    assert len(read(tmp_path / "big.csv")) == 4
    monkeypatch.setattr(f"turgor.{limit}", 3)
    with pytest.raises(InputError, match=r"big\.csv.* limits? (of|are)"):
        read(tmp_path / "big.csv")


def test_a_workbook_of_gas_exchange_is_sent_to_label(tmp_path):
    readings = pd.DataFrame({"obs": [1, 2], "elapsed": [0, 60], "A": [20.1, 18.3], "gsw": [0.3, 0.2]})
    readings.to_excel(tmp_path / "log.xlsx", index=False)
    with pytest.raises(InputError, match="turgor label"):
        read(tmp_path / "log.xlsx")
    assert len(read(wide().assign(obs=1, gsw=0.3))) == 4
