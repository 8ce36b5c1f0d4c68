"""Instruments' text exports, and what every file's values are taken for. All inputs are simulated."""

import struct

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import turgor
from turgor import InputError, Source, read
from turgor.io import read_chunks

NM = np.arange(400, 1001, 10.0)


def leaf(nm=NM):
    green, edge = 0.07 * np.exp(-(((nm - 550) / 35) ** 2)), 0.42 / (1 + np.exp((715 - nm) / 12))
    return 0.05 + green + edge - 0.3 * np.exp(-(((nm - 1450) / 70) ** 2))


def rows(separator, *columns):
    return "".join(separator.join(f"{value:.6f}" for value in row) + "\n" for row in zip(*columns, strict=True))


def avantes(nm, values, mode="Reflectance"):
    header = "\nIntegration time [ms]:   10.00\nData measured with spectrometer [name]: 01U1\0\0\n"
    names = f"Wave   ;Sample   ;Dark     ;Reference;{mode}\n[nm]   ;[counts] ;[counts] ;[counts] ;[%]\n\n"
    return header + names + rows(";", nm, 200 + 9000 * values, 200 + 0 * nm, 9200 + 0 * nm, 100 * values)


def nirscan(nm, values):
    header = f"Host Date-Time:,5/7/24 @ 11:2:3,,\nScan Config Name:,Hadamard,,\nEnd wavelength in nm:,{nm[-1]:.0f},,\n"
    names = "Wavelength (nm),Absorbance (AU),Reference Signal (unitless),Sample Signal (unitless)\n"
    return header + names + rows(",", nm, -np.log10(values), 9000 + 0 * nm, 9000 * values)


def viewspec(nm, values, reference="compared"):
    header = (
        f"\nText conversion of header file C:\\a.asd\n {'-' * 60}\n{chr(0) * 157}\nThe instrument number was  1/1\n"
    )
    header += (
        f"Spectrum saved: 06/21/2024 at 11:24:16\nxmax= {nm[-1]:.0f}\nData is {reference} to a white reference\n\n"
    )
    return header + "Wavelength\ta.asd\n" + rows("\t", nm, values)


def ocean(name, values):
    return f"Data from {name} Node\n>>>>>Begin Spectral Data<<<<<\n" + rows("\t", NM, values)


def sed(date):
    return f"Comment: P1\nDate: {date},{date}\nTime: 10:00:00,10:01:00\nData:\nWvl\tReflect. %\n" + rows(
        "\t", NM, NM / 20
    )


def polypen(nm, names, levels):
    times = "\t".join(["25/07/2024 16:33:08"] * len(names))
    header = f"Transmitance\t\nTime\t{times}\nName\t" + "\t".join(names) + "\n[nm]\t\n"
    return header + rows("\t", nm, *(level * leaf(nm) for level in levels))


def wide(values, nm=NM, heading="{:g}", **columns):
    spectra = pd.DataFrame(np.atleast_2d(values), columns=[heading.format(each) for each in nm])
    return pd.concat([pd.DataFrame(columns), spectra], axis=1).to_csv(index=False)


@pytest.fixture
def write(tmp_path):
    def written(text, name="a.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return written


def assert_leaf(samples, levels=(1,)):
    expected = np.outer(levels, leaf(samples.inputs.wavelengths_nm))
    np.testing.assert_allclose(samples.inputs.values, expected, rtol=1e-4)


EXPORTS = st.sampled_from([(avantes, ";"), (nirscan, ","), (viewspec, "\t")])
SPECTRUM = st.lists(st.floats(0.01, 0.9), min_size=3, max_size=20).map(np.array)


@given(EXPORTS, SPECTRUM, st.sampled_from(["\t.", ";,", ",.", ";."]), st.sampled_from(["utf-8-sig", "utf-16"]))
def test_exports_read_back_however_they_were_saved(tmp_path_factory, export, values, marks, encoding):
    text = export[0](900.5 + np.arange(len(values)), values).replace(export[1], "|").replace(".", marks[1])
    path = tmp_path_factory.getbasetemp() / "export.txt"
    path.write_text("Trial 3\n" + text.replace("|", marks[0]), encoding, newline="\r\n")
    spectra = read(path).inputs
    np.testing.assert_allclose(spectra.values[0], values, rtol=1e-4)
    assert spectra.bands[0] == "900.5"


@given(EXPORTS, st.lists(st.tuples(st.integers(0, 250), st.integers(0, 255)), max_size=4))
def test_a_damaged_export_loads_or_is_refused(tmp_path_factory, export, changes):
    content = bytearray(export[0](NM[:4], leaf()[:4]).encode())
    for place, byte in changes:
        content[-place] = byte
    (path := tmp_path_factory.getbasetemp() / "damaged.txt").write_bytes(content)
    try:
        assert not np.isinf(read(path).inputs.values).any()
    except InputError as error:
        assert path.name in str(error)


@pytest.mark.parametrize("export", [nirscan, viewspec])
def test_an_export_that_stops_short_of_its_range_is_refused(write, export):
    with pytest.raises(InputError, match="cut off"):
        read(write("".join(export(NM + 3, leaf()).splitlines(True)[:-9])))


def test_a_nirscan_writes_the_day_first(write):
    assert read(write(nirscan(NM, leaf()))).columns["datetime"].tolist() == ["2024-07-05T11:02:03"]


ABSORBANCE = -np.log10(leaf())
INFRARED = np.arange(900, 1701, 10.0)


@pytest.mark.parametrize(
    "text",
    [
        "Wavelength (nm),Absorbance\n" + rows(",", NM, ABSORBANCE),
        "nm,P1\n[nm],[AU]\n" + rows(",", NM, ABSORBANCE),
        "nm,log(1/R)\n" + rows(",", NM, ABSORBANCE),
        wide(ABSORBANCE, heading="Abs_{:g}"),
        wide(ABSORBANCE, Mode=["Absorbance"]),
        wide(ABSORBANCE),
        wide(-np.log10(leaf(INFRARED)), INFRARED),
        wide(ABSORBANCE[:30], NM[:30]),
        ocean("P1.txt", ABSORBANCE),
        ocean("P1_Absorbance__0__11-20-35.txt", ABSORBANCE),
    ],
    ids=range(10),
)
def test_absorbance_is_refused_until_it_is_stated(write, text):
    with pytest.raises(InputError, match="absorbance"):
        read(write(text))
    source = Source(write(text), quantity="absorbance")
    assert_leaf(read(source))
    assert_leaf(read(turgor.convert(source)))


@pytest.mark.parametrize(
    ("text", "quantity"),
    [
        ("nm,P1 transmittance,P2 transmittance\n" + rows(",", NM, leaf(), leaf()), "transmittance"),
        (wide(leaf(), heading="T{:g}"), "transmittance"),
        ("Leaf transmittance\n" + wide([leaf()] * 2), "transmittance"),
        (ocean("P1.txt", leaf()).replace("\n", "\nSpectrum type: Transmission\n", 1), "transmittance"),
        (avantes(NM, leaf(), "Transmittance"), "transmittance"),
        (avantes(NM, leaf(), "Absolute irradiance"), "irradiance"),
        (viewspec(NM, leaf(), "not compared"), "radiance"),
        (viewspec(NM, 9000 * leaf()), "counts"),
        (ocean("AbsoluteIrradiance_11-20-35.txt", leaf()), "irradiance"),
    ],
    ids=range(9),
)
def test_other_quantities_are_refused(write, text, quantity):
    with pytest.raises(InputError, match=f"holds {quantity}"):
        read(write(text))


@pytest.mark.parametrize("name", ["unirradiated_P1", "high_irradiance_1", "absorbance_trial_P1_Reflection__0__11"])
def test_the_users_words_in_a_name_are_no_mode(write, name):
    assert_leaf(read(write(ocean(f"{name}.txt", 100 * leaf()), f"{name}.txt")))


def test_a_table_named_transmittance_stays_out(write, tmp_path):
    for name in ("leaf_reflectance.csv", "leaf_transmittance.csv", "virus_transmission.csv"):
        write(wide(leaf()), name)
    assert [name for name, _ in read(tmp_path).skipped] == ["leaf_transmittance.csv"]


def test_plants_may_be_called_like_quantities(write):
    assert read(write("nm,rad_1,trans_2,dark\n" + rows(",", NM, *[leaf()] * 3))).ids == ("rad_1", "trans_2", "dark")


def test_a_plant_called_reference_needs_the_layout(write):
    path = write("nm,P1,dark,reference\n" + rows(",", NM, *[leaf()] * 3))
    with pytest.raises(InputError, match="layout='columns'"):
        read(path)
    samples = read(Source(path, layout="columns"))
    assert samples.ids == ("P1", "dark", "reference")
    assert_leaf(samples, [1] * 3)


@pytest.mark.parametrize("stated", [None, "reflectance", "transmittance"])
def test_one_quantity_is_taken_from_among_several(write, tmp_path, stated):
    write(wide([100 * leaf(), 80 * leaf()], Mode=["Reflectance", "Transmittance"]))
    for mode, level in (("Reflection", 100), ("Transmission", 80)):
        write(ocean(f"P1_{mode}__0__11.txt", level * leaf()), f"P1_{mode}__0__11.txt")
    samples = read(Source(tmp_path, quantity=stated))
    assert_leaf(samples, [0.8 if stated == "transmittance" else 1] * 2)
    assert len(samples.skipped) == 2


WHITE, DARK = 9000 + 3 * NM, 200 + 0 * NM
SAMPLE = DARK + leaf() * (WHITE - DARK)


@pytest.mark.parametrize(
    "text",
    [
        "Wavelength,Sample,Dark,Reference\n" + rows(",", NM, SAMPLE, DARK, WHITE),
        "Wavelength,dark,white,P1\n" + rows(",", NM, DARK, WHITE, SAMPLE),
        "Wavelength,Rad. (Ref.),Rad. (Target)\n" + rows(",", NM, WHITE / 1e5, WHITE * leaf() / 1e5),
        "Wave,Sample,Dark,Reference,Reflectance (%)\n" + rows(",", NM, SAMPLE, DARK, WHITE, 100 * leaf()),
        "Wavelength,Absorbance,Reference Signal,Sample Signal\n" + rows(",", NM, ABSORBANCE, WHITE, WHITE * leaf()),
        avantes(NM, leaf(), "Scope"),
    ],
    ids=range(6),
)
def test_a_sample_and_its_references_are_one_spectrum(write, text):
    assert_leaf(read(Source(write(text), quantity="absorbance" if "Absorbance" in text else None)))


@pytest.mark.parametrize("first_nm", [144.8, 100, 61.5])
def test_a_grid_that_starts_under_150_nm(write, first_nm):
    nm = first_nm + 2 * np.arange(450)
    across = wide(100 * leaf(nm), nm, Tag=["P1"], **{"Wavelengths(nm)": [""]})
    assert list(read(write(across)).columns) == ["Tag"]
    for text in (across, "wl,c1\n" + rows(",", nm, 100 * leaf(nm))):
        assert_leaf(read(write(text)))


def test_numbered_bands_are_no_wavelengths(write):
    assert read(write(wide(np.full(600, 0.3), np.arange(1, 601), "x{}"))).inputs.wavelengths_nm is None


@pytest.mark.parametrize(
    "text",
    [
        wide([NM, leaf()], **{"": ["wavelength", "tree_1"]}),
        wide([NM, leaf()], np.arange(len(NM)), "b{}", id=["wavelength", "tree_1"]),
        wide([np.arange(len(NM)) + 1, 0 * NM + 3, leaf()], id=["", "FWHM", "tree_1"]),
        wide(leaf(), id=["tree_1"]).replace("\n", "\n" + ",reflectance" * len(NM) + "\n", 1),
        wide([NM, leaf()], np.arange(len(NM)), "b{}", id=["wavelength", "tree_1"], extra=["x", "y"]),
    ],
    ids=range(5),
)
def test_a_second_header_row_is_no_spectrum(write, text):
    samples = read(write(text))
    assert samples.ids == ("tree_1",)
    assert_leaf(samples)


def test_a_row_of_wavelengths_with_no_label_is_refused(write):
    with pytest.raises(InputError, match="seems to hold wavelengths"):
        read(write(wide([NM, leaf()], np.arange(len(NM)), "b{}", id=["", "tree_1"])))


def test_a_dim_table_among_others_must_state_its_unit(write, tmp_path, caplog):
    write(wide(100 * leaf()))
    assert read(write(wide(8 * leaf()), "b.csv")).inputs.values.max() > 1
    assert "unit='percent'" in caplog.text
    ((name, reason),) = read(tmp_path).skipped
    assert name == "b.csv" and "unit='percent'" in reason
    assert_leaf(read(Source(tmp_path, unit="percent")), [1, 0.08])
    write(wide(8 * leaf(), heading="{:g} (%)"), "b.csv")
    assert_leaf(read(tmp_path), [1, 0.08])


def test_the_user_can_state_unit_layout_and_format(write):
    assert_leaf(read(Source(write(wide(10_000 * leaf())), unit=10_000)))
    assert_leaf(read(Source(write(wide(leaf()), "a.sed"), format="table")))
    turned = write("band no,301,302,303\n" + rows(",", NM, *[leaf()] * 3))
    assert_leaf(read(Source(turned, layout="columns")), [1] * 3)
    with pytest.raises(InputError, match="Use one of rows, columns, long"):
        Source(turned, layout="wide")


@pytest.mark.parametrize(
    ("dates", "order", "first"),
    [
        (["05/07/2024", "13/07/2024"], None, "2024-07-05T"),
        (["05/07/2024", "05/13/2024"], None, "2024-05-07T"),
        (["05/07/2024", "05/07/2024"], None, "2024-05-07T"),
        (["05/07/2024", "05/08/2024"], None, "2024-05-07T"),
        (["05/07/2024", "05/08/2024"], "dmy", "2024-07-05T"),
        (["05/07/2024", "06/07/2024"], None, "05/07/2024"),
        (["05/07/2024", "13/07/2024", "07/14/2024"], None, "05/07/2024"),
    ],
)
def test_one_date_order_for_all_files(write, tmp_path, dates, order, first):
    for number, date in enumerate(dates):
        write(sed(date), f"{number}.sed")
    chunk = next(read_chunks(Source(tmp_path, date_order=order), rows=1))
    assert chunk.columns["datetime"][0].startswith(first)


VIS, NIR = np.arange(380, 791, 2.0), np.arange(641, 1050, 2.0)


@pytest.mark.parametrize(
    ("names", "levels"), [(["", ""], [1, 0.6]), (["P2", "P1"], [0.6, 1]), (["P1_NIR", "P9", "P2_NIR"], [1, 2, 0.6])]
)
def test_two_polypens_give_one_spectrum_for_each_leaf(write, tmp_path, names, levels):
    write(polypen(VIS, ["P1", "P2"], [1, 0.6]), "week3_VIS.csv")
    write(polypen(NIR, names, levels), "week3_NIR.csv")
    samples = read(tmp_path)
    nm = samples.inputs.wavelengths_nm
    assert (nm[0], nm[-1], len(samples.skipped)) == (380, 1049, len(names) - 2)
    np.testing.assert_allclose(samples.inputs.values, np.outer([1, 0.6], leaf(nm)), rtol=0.005)
    assert set(read(turgor.convert(samples)).columns["quantity"]) == {"Transmitance"}


@pytest.mark.parametrize("levels", [[1, 1, 1], [0.3, 0.3]])
def test_polypen_scans_that_cant_be_paired_stay_apart(write, tmp_path, levels, caplog):
    write(polypen(VIS, ["", ""], [1, 1]), "VIS.csv")
    write(polypen(NIR, [""] * len(levels), levels), "NIR.csv")
    assert len(read(tmp_path)) == 2 + len(levels)
    assert "not joined" in caplog.text


def asd_with_panel(nm, values, panel, constituents=0, variables=0):
    header = bytearray(b"as7".ljust(484, b"\0"))
    header[186] = 1
    struct.pack_into("<ffB4xH", header, 191, nm[0], nm[1] - nm[0], 2, len(nm))
    struct.pack_into("<ff", header, 444, 1000, 1800)
    spectra = (9000 * values / panel).tobytes() + struct.pack("<H16xH", 1, 0) + (9000 + 0 * nm).tobytes()
    classifier = struct.pack("<42xH", constituents) + (bytes(10 + 96 * constituents) if constituents else bytes(2))
    dependent = struct.pack("<2xH", variables) + (bytes(20 + 6 * variables) if variables else bytes(4))
    calibration = struct.pack("<BB28xB28x", 2, 2, 0) + (5 + 0 * nm).tobytes() + panel.tobytes()
    return header + spectra + classifier + dependent + calibration


@given(st.integers(0, 3), st.integers(0, 3))
def test_an_asd_files_own_panel_calibration(tmp_path_factory, constituents, variables):
    path = tmp_path_factory.getbasetemp() / "panel.asd"
    path.write_bytes(content := asd_with_panel(NM, leaf(), np.linspace(0.99, 0.9, len(NM)), constituents, variables))
    assert_leaf(read(path))
    path.write_bytes(content[:-9])
    with pytest.raises(InputError, match="panel calibration"):
        read(path)


def test_steps_between_detectors(write, tmp_path):
    nm = np.arange(350, 2501.0)
    stepped = leaf(nm) * np.select([nm <= 1000, nm > 1800], [1.06, 0.95], 1)
    (tmp_path / "a.asd").write_bytes(asd_with_panel(nm, stepped, 1 + 0 * nm))
    for path in (tmp_path / "a.asd", write(wide(stepped, nm)), write(wide(leaf(nm), nm), "smooth.csv")):
        assert_leaf(read(Source(path, correct_steps=True)))
    np.testing.assert_allclose(read(tmp_path / "a.asd").inputs.values[0], stepped, rtol=1e-6)
    noisy = leaf(nm) + np.random.default_rng(0).normal(0, 0.005, (200, len(nm)))
    changed = (
        np.abs(read(Source(noisy, correct_steps=True), wavelengths_nm=nm).inputs.values - noisy).max(axis=1) > 1e-6
    )
    assert changed.mean() < 0.03


def test_an_asd_file_and_its_export_count_once(write, tmp_path):
    (tmp_path / "a.asd").write_bytes(asd_with_panel(NM, leaf(), 1 + 0 * NM))
    write(viewspec(NM, leaf()), "a.asd.txt")
    assert read(tmp_path).ids == ("a.asd",)


@pytest.mark.parametrize("command", ["convert", "inspect", "train", "predict", "evaluate"])
@pytest.mark.slow
def test_commands_take_what_the_user_states(cli, tmp_path, small_trial, small_model, command):
    bands = [name for name in small_trial if name.isdigit()]
    small_trial.assign(**-np.log10(small_trial[bands])).to_csv(tmp_path / "a.csv", index=False)
    small_model.save(tmp_path / "a.turgor")
    before = [tmp_path / "a.turgor"] * (command in ("predict", "evaluate"))
    after = {"train": ["-o", tmp_path / "b.turgor", "--method", "plsda"], "evaluate": ["--new-plants"]}.get(command, [])
    refused = cli(command, *before, tmp_path / "a.csv", *after)
    assert refused.code == 2 and "--quantity absorbance or" in refused.err
    assert cli(command, *before, tmp_path / "a.csv", *after, "--quantity", "absorbance").code == 0
