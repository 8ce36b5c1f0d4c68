"""Columns and lines that are added to good tables never come back as spectra. All inputs are simulated."""

import numpy as np
import pandas as pd
import pytest

import turgor
from turgor import InputError, Source, read
from turgor.core.samples import Spectra
from turgor.spectra.indices import INDICES
from turgor.spectra.simulate import leaf_reflectance

NM = np.arange(400, 1001, 10.0)
SEEDS = range(12)


def leaves(rng, count, nm=NM):
    return leaf_reflectance(*rng.lognormal(0, 0.1, (3, count)), nm).round(5)


def counts(rng):
    return (800 + 9000 * leaves(rng, 1)[0] + rng.normal(0, 5, len(NM))).round()


def save(path, rng, lines):
    separator = rng.choice([",", ";", "\t"])
    path.write_text("".join(separator.join(map(str, line)) + "\n" for line in lines))
    return path


def in_columns(*columns):
    """Lines of cells, from pairs of a heading and its values."""
    return list(zip(*([heading, *values] for heading, values in columns), strict=True))


ADDED_COLUMNS = {
    "wavelengths": lambda rng: (rng.choice(["Wavelength", "nm", "x", "", "wavelength.1"]), NM),
    "micrometres": lambda rng: ("um", NM / 1000),
    "wavenumbers": lambda rng: (rng.choice(["Wavenumber", "k"]), (1e7 / NM).round(1)),
    "pixels": lambda rng: (rng.choice(["Pixel", "n"]), np.arange(len(NM)) + rng.integers(2)),
    "blanks": lambda rng: ("failed", [rng.choice(["", "NA", "-"])] * len(NM)),
    "a setting": lambda rng: ("ms", [30] * len(NM)),
    "remarks": lambda rng: ("note", ["spot"] + [""] * (len(NM) - 1)),
    "counts": lambda rng: (rng.choice(["Raw", "Scope", "Dark", "Sample"]), counts(rng)),
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("added", ADDED_COLUMNS)
def test_added_columns_change_no_spectrum(tmp_path, added, seed):
    rng = np.random.default_rng(seed)
    values = leaves(rng, rng.integers(2, 5))
    names = [f"leaf {letter}" for letter in "abcd"[: len(values)]]
    columns = list(zip(names, values * rng.choice([1, 100]), strict=True))
    for kind in {added: 1, rng.choice(list(ADDED_COLUMNS)): 1}:
        columns.insert(rng.integers(len(columns) + 1), ADDED_COLUMNS[kind](rng))
    samples = read(save(tmp_path / "a.csv", rng, in_columns(("Wavelength", NM), *columns)))
    assert samples.ids == tuple(names)
    np.testing.assert_allclose(samples.inputs.values, values, rtol=1e-5)


ADDED_LINES = {
    "a title": lambda lines: [["Drought trial of leaves, June"], *lines],
    "settings": lambda lines: [["Integration time: 30 ms"], ["Scans to average: 5"], *lines],
    "the header again": lambda lines: [*lines[:2], lines[0], *lines[2:]],
    "blanks": lambda lines: [*lines[:2], [""] * len(lines[0]), *lines[2:]],
    "a remark": lambda lines: [*lines, ["Exported by the lab", *[""] * (len(lines[0]) - 1)]],
    "the wavelengths": lambda lines: [*lines, ["nm", *lines[0][1:]]],
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("added", ADDED_LINES)
def test_added_lines_change_no_spectrum(tmp_path, added, turned, seed):
    rng = np.random.default_rng(seed)
    values = leaves(rng, 3)
    lines = in_columns(("wavelength" if turned else "id", NM), *zip("xyz", values, strict=True))
    if not turned:
        lines = list(zip(*lines, strict=True))
    table = turgor.convert(save(tmp_path / "a.csv", rng, ADDED_LINES[added](lines))).to_frame()
    assert table["id"].tolist() == list("xyz")
    np.testing.assert_allclose(table.iloc[:, -len(NM) :].to_numpy(float), values, rtol=1e-5)


LEAF, OTHER = leaves(np.random.default_rng(0), 2)
COUNTS = counts(np.random.default_rng(0))


def frame(**columns):
    return pd.DataFrame({"wavelength": NM} | columns)


@pytest.mark.parametrize("result", ["Processed", "Reflectance", "result"])
@pytest.mark.parametrize("others", [["Raw"], ["Raw", "Dark"], ["Raw", "Dark", "Reference"]])
def test_only_the_processed_column_is_a_spectrum(result, others):
    samples = read(frame(**{result: 100 * LEAF}, **dict.fromkeys(others, COUNTS)))
    np.testing.assert_allclose(samples.inputs.values, [LEAF], rtol=1e-5)


@pytest.mark.parametrize("heading", ["Counts", "Intensity"])
def test_counts_headed_as_the_values_need_a_plain_result_or_the_layout(heading):
    unclear = frame(a=LEAF, **{heading: COUNTS})
    with pytest.raises(InputError, match="layout='columns'"):
        read(unclear)
    for data in (Source(unclear, layout="columns"), unclear.rename(columns={"a": "Processed"})):
        np.testing.assert_allclose(read(data).inputs.values, [LEAF], rtol=1e-5)


def test_the_words_of_a_title_are_no_spectra(tmp_path):
    np.savetxt(tmp_path / "a.txt", np.column_stack([NM, LEAF]), header="Scan of one dry leaf", comments="")
    with pytest.raises(InputError, match="layout='columns'"):
        read(tmp_path / "a.txt")
    np.testing.assert_allclose(read(Source(tmp_path / "a.txt", layout="columns")).inputs.values, [LEAF], rtol=1e-5)


def test_raw_counts_are_given_where_they_are_asked_for():
    samples = read(frame(Processed=LEAF, Raw=COUNTS, Dark=800), raw=True)
    np.testing.assert_allclose(samples.inputs.values, [COUNTS])


def test_a_plant_may_be_called_processed():
    assert read(frame(processed_leaf=LEAF, fresh_leaf=OTHER)).ids == ("processed_leaf", "fresh_leaf")


@pytest.mark.parametrize("heading", ["%T", "T (%)"])
def test_percent_t_is_transmittance(heading):
    with pytest.raises(InputError, match="transmittance"):
        read(frame(**{heading: 100 * LEAF}))
    assert len(read(frame(T=100 * LEAF))) == 1


def test_a_blank_column_is_named():
    assert [name for name, _ in read(frame(a=LEAF, b=np.nan)).skipped] == ["The data:b"]


@pytest.mark.parametrize(
    ("table", "option", "stated"),
    [
        (frame(R=LEAF, S=OTHER), "layout='columns'", {"layout": "columns"}),
        (frame(a=10_000 * LEAF, b=100 * OTHER), "unit=10000", {"unit": 10_000}),
    ],
)
def test_two_readings_are_refused_with_the_option(table, option, stated):
    with pytest.raises(InputError, match=option):
        read(table)
    assert len(read(Source(table, **stated))) == 2


def test_a_spread_beside_the_values_is_no_second_reading():
    assert len(read(frame(value=LEAF, sd=OTHER / 10))) == 1


@pytest.mark.parametrize("heading", ["wavelength 2", "x"])
def test_scans_on_other_wavelengths_are_refused(heading):
    with pytest.raises(InputError, match="other wavelengths"):
        read(frame(a=LEAF, **{heading: NM + 3}, b=OTHER))


def test_only_a_numbering_may_stand_before_the_wavelengths():
    table = frame(b=OTHER)
    table.insert(0, "a", 2 * np.arange(len(NM)))
    assert read(table).ids == ("b",)
    with pytest.raises(InputError, match="before the wavelengths"):
        read(table.assign(a=LEAF))


@pytest.mark.parametrize("seed", SEEDS)
def test_noise_beyond_a_detectors_range_gives_no_index(seed):
    rng = np.random.default_rng(seed)
    nm = np.arange(400, 1330, rng.choice([0.5, 1, 2]))
    values = leaves(rng, 2, nm) + rng.normal(0, 0.002, (2, len(nm)))
    values[1, nm > 1100] = rng.uniform(0.01, 1, (nm > 1100).sum())
    spectra = Spectra(values.astype(np.float32), (), nm)
    assert np.isnan(INDICES["ndwi"].of(spectra)).tolist() == [False, True]
    assert np.isfinite(INDICES["ndvi"].of(spectra)).all()


def test_a_ci710s_keeps_its_useful_range(caplog):
    nm = np.arange(150.2, 1330, 5)
    table = pd.DataFrame(leaves(np.random.default_rng(0), 1, nm), columns=nm.round(1))
    assert len(read(table).inputs.bands) == len(nm)
    table = table.assign(ScansToAverage=10, CalibrationID="0000")
    assert read(table).inputs.wavelengths_nm[[0, -1]].tolist() == [380.2, 1095.2]
    assert "CI-710s" in caplog.text
    assert len(read(Source(table, format="table")).inputs.bands) == len(nm)


@pytest.mark.parametrize("paired", [True, False])
def test_spectrovision(tmp_path, paired):
    columns = []
    for minute, (unit, values) in enumerate([("Relative", LEAF), ("Watts", LEAF), ("Relative", OTHER)]):
        if paired or not columns:
            columns.append(("Timestamp", ["Units", *NM, "Integration Time (ms)"]))
        columns.append((f"9:0{minute}:30 2023/06/10 SS-110_1", [unit, *(100 * values), 214]))
    samples = read(save(tmp_path / "a.csv", np.random.default_rng(0), in_columns(*columns)))
    np.testing.assert_allclose(samples.inputs.values, [LEAF, OTHER], rtol=1e-5)
    assert samples.columns["datetime"].tolist() == ["2023-06-10T09:00:30", "2023-06-10T09:02:30"]
    assert ["irradiance" in reason for _, reason in samples.skipped] == [True]


@pytest.mark.parametrize("unit", ["Watts", "umol m-2 s-1", "Counts"])
def test_spectrovision_files_of_other_units_are_refused(tmp_path, unit):
    lines = in_columns(("Timestamp", ["Units", *NM]), ("09:00:30 2023/06/10 SS-110_1", [unit, *LEAF]))
    with pytest.raises(InputError, match="no white reference"):
        read(save(tmp_path / "a.csv", np.random.default_rng(0), lines))


def spectrawiz(tmp_path, mode):
    header = f'" File: C:\\a b\n" {mode}->  Wave:600.10nm  Pix:700  Val: 8.120  Time:90ms  Avg:5\n'
    lines = [f" {nm:.2f}  {100 * value:.4E}\n" for nm, value in zip(NM, LEAF, strict=True)]
    (tmp_path / "a.TRM").write_text(header + "".join(lines))
    return tmp_path


def enlighten(tmp_path, technique, scans=(100 * LEAF,), pixels=None):
    def setting(name, value):
        return [name, value] if len(scans) == 1 else [name, "", *[value, ""] * len(scans)]

    header = [["ENLIGHTEN Version", "2.2.7"], setting("Technique", technique)]
    header += [setting("Timestamp", "2021-10-04 00:51:00.188305"), setting("Pixel Count", pixels or len(NM)), []]
    columns = [("Pixel", range(len(NM))), ("Wavelength", NM)]
    for values in scans:
        columns += [("Processed", values), ("Raw", COUNTS)]
    columns.append(("Remarks", ["checked"] + [""] * (len(NM) - 1)))
    return save(tmp_path / "a.csv", np.random.default_rng(0), header + in_columns(*columns))


def test_spectrawiz(tmp_path):
    np.testing.assert_allclose(read(spectrawiz(tmp_path, "TRANS")).inputs.values, [LEAF], rtol=1e-4)
    for mode, quantity in [("SCOPE", "counts"), ("ABS", "absorbance"), ("IRRAD", "irradiance")]:
        with pytest.raises(InputError, match=quantity):
            read(spectrawiz(tmp_path, mode))


@pytest.mark.parametrize("values", [[LEAF], [LEAF, OTHER]])
def test_enlighten(tmp_path, values):
    samples = read(enlighten(tmp_path, "Reflectance/Transmission", 100 * np.array(values)))
    np.testing.assert_allclose(samples.inputs.values, values, rtol=1e-5)
    assert set(samples.columns["datetime"]) == {"2021-10-04T00:51:00"}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"technique": "Transmission"}, "transmittance"),
        ({"technique": "Raman"}, "counts"),
        ({"technique": "Reflectance", "scans": [COUNTS]}, "counts"),
        ({"technique": "Reflectance", "pixels": 1024}, "cut off"),
    ],
)
def test_enlighten_files_that_hold_no_whole_reflectance(tmp_path, settings, cause):
    with pytest.raises(InputError, match=cause):
        read(enlighten(tmp_path, **settings))
