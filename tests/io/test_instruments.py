import shutil
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from turgor.core.errors import InputError
from turgor.io import read

ENVI = "envi/usgs_splib06a_aviris95_envi"
REFLECTANCE = {
    "asd/PM01_TIAM_B_LC_REFL00005.asd": {550: 0.0819173, 800: 0.399203},
    "asd/v6sample00000.asd": {550: 0.838716, 800: 0.866960},
    "asd/v7sample00003.asd": {550: 0.852099, 800: 0.881913},
    "asd/3L9257.000": {550: 0.0517167, 800: 0.165187},
    "sed/cvars_grape_leaf1_lc_rg_01236.sed": {550: 0.16745, 800: 0.50197},
    "sed/percent.sed": {550: 0.124170, 800: 0.429675},
    "sed/no_reflectance_column.sed": {550: 0.25770, 800: 0.52319},
    "sig/ACPL_D2_P1_T_1_000.sig": {549.4: 0.0578, 800.6: 0.4313},
    "sig/BNL13001_000.sig": {550.1: 0.0849, 799.9: 0.4596},
    "sig/ACPL_D2_P1_T_1_WR_000.sig": {550.8: 1.0002},
    "ocean/OOusb4000.txt": {549.99: 0.08775},
    "ocean/OO_comma.txt": {549.95: 0.10497},
    "ocean/OceanView.txt": {550.03: 0.053617},
    "polypen/beech_pp_NIR_week3.csv": {800.2: 0.4969356},
}


def at(samples, nm, row=0):
    return samples.inputs.values[row, samples.inputs.bands.index(f"{nm:g}")]


@pytest.mark.parametrize("name", REFLECTANCE)
def test_real_files(data, name):
    samples = read(data / "instruments" / name)
    assert {nm: at(samples, nm) for nm in REFLECTANCE[name]} == pytest.approx(REFLECTANCE[name], rel=1e-5)
    assert (np.diff(samples.inputs.wavelengths_nm) > 0).all()
    assert samples.columns["datetime"].str.fullmatch(r"20\d\d-\d\d-\d\dT\d\d:\d\d:\d\d").all()
    assert samples.columns["instrument"].ne("").all()


@pytest.mark.parametrize("name", [f"{ENVI}.hdr", f"{ENVI}.sli", "envi"])
def test_a_real_envi_library(data, name):
    samples = read(data / "instruments" / name)
    aspen = next(row for row, name in enumerate(samples.ids) if name.startswith("Aspen Aspen-1 Green-Top"))
    assert (len(samples), samples.skipped) == (1365, ())
    assert at(samples, 549.23, aspen) == pytest.approx(0.124416, rel=1e-5)
    assert np.isnan(samples.inputs.values).any()
    assert np.nanmin(samples.inputs.values) > -1


def test_what_the_headers_say_is_carried_along(data):
    sig = read(data / "instruments/sig/ACPL_D2_P1_T_1_000.sig").columns.iloc[0]
    assert (sig["datetime"], sig["error_codes"]) == ("2015-08-06T09:34:48", "7, 3")
    assert set(read(data / "instruments/polypen/beech_pp_NIR_week3.csv").columns["quantity"]) == {"Transmitance"}


def test_overlapping_detectors_are_not_interleaved(data):
    path = data / "instruments/sig/BNL13001_000.sig"
    rows = np.loadtxt(path, skiprows=25)
    silicon, infrared = rows[:512], rows[512:768]
    expected = np.vstack([silicon[silicon[:, 0] <= 994.2], infrared[infrared[:, 0] > 994.2][:30]])
    spectra = read(path).inputs
    np.testing.assert_allclose(spectra.wavelengths_nm[: len(expected)], expected[:, 0])
    np.testing.assert_allclose(spectra.values[0, : len(expected)], expected[:, 3] / 100, rtol=1e-6)


def test_radiance_is_not_passed_off_as_reflectance(data):
    with pytest.raises(InputError, match="radiance with no white reference"):
        read(data / "instruments/asd/v7sample00000.asd")
    assert [name for name, _ in read(data / "instruments/asd").skipped] == ["v7sample00000.asd"]


def test_each_file_in_a_folder_is_scaled_by_its_own_header(data):
    samples = read(data / "instruments/sed")
    assert [at(samples, 800, row) for row in range(3)] == pytest.approx([0.50197, 0.52319, 0.429675], rel=1e-5)


def test_different_grids_meet_in_their_common_range(data, caplog):
    samples = read(data / "instruments/sed", data / "instruments/polypen/beech_pp_VIS_week3.csv")
    alone = read(data / "instruments/sed/percent.sed").inputs
    nm = samples.inputs.wavelengths_nm
    assert 350 <= nm[0] < 353 and nm[-1] == 792.3
    np.testing.assert_allclose(
        samples.inputs.values[2], np.interp(nm, alone.wavelengths_nm, alone.values[0]), rtol=1e-5
    )
    assert "common range" in caplog.text


@pytest.mark.parametrize("share", [0, 0.005, 0.3, 0.7])
def test_cut_off_and_unknown_files_are_named_and_the_rest_load(data, tmp_path, share, caplog):
    shutil.copy(data / "instruments/sed/percent.sed", tmp_path / "whole.sed")
    (tmp_path / "manual.pdf").write_bytes(b"%PDF-1.4")
    for name in [*REFLECTANCE, f"{ENVI}.sli"]:
        content = (data / "instruments" / name).read_bytes()
        (tmp_path / name.partition("/")[2]).write_bytes(content[: int(len(content) * share)])
    shutil.copy(data / f"instruments/{ENVI}.hdr", tmp_path)
    samples = read(tmp_path)
    assert samples.ids == ("whole.sed",)
    assert len(samples.skipped) == len(REFLECTANCE) + 2
    assert all(name in caplog.text and reason for name, reason in samples.skipped)


def asd(version, kind, signal, reference=None, dtype="<f8", channels=None, alarms=0):
    header = bytearray(484)
    header[:3], header[3:9], header[186], header[422] = version, b"leaf 3", kind, alarms
    struct.pack_into("<6h", header, 160, 5, 30, 9, 31, 6, 124)
    struct.pack_into("<ffB4xH", header, 191, 350, 1.5, {"<f4": 0, "<f8": 2}[dtype], channels or len(signal))
    content = bytes(header) + np.asarray(signal, dtype).tobytes()
    if version != b"ASD":
        content += struct.pack("<H16xH", 0xFFFF * (reference is not None), 4) + b"desc"
        content += np.asarray(np.zeros(len(signal)) if reference is None else reference, dtype).tobytes()
    return content


SPECTRUM = st.lists(st.floats(0.01, 0.9), min_size=3, max_size=20).map(np.array)


@given(SPECTRUM, st.integers(1, 8), st.sampled_from(["<f4", "<f8"]), st.booleans())
def test_every_asd_version(tmp_path_factory, reflectance, version, dtype, stores_counts):
    path, white = tmp_path_factory.getbasetemp() / "leaf.001", np.linspace(5000, 30000, len(reflectance))
    signal = reflectance * white if stores_counts and version > 1 else reflectance
    path.write_bytes(asd(b"as%d" % version if version > 1 else b"ASD", 1, signal, white, dtype, alarms=2))
    samples = read(path)
    np.testing.assert_allclose(samples.inputs.values[0], reflectance, rtol=1e-5)
    assert samples.inputs.bands[:2] == ("350", "351.5")
    about = samples.columns.loc[0, ["datetime", "comment", "error_codes"]].tolist()
    assert about == ["2024-07-31T09:30:05", "leaf 3", "swir1_saturated"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (asd(b"as7", 1, [900, 800, 700]), "counts with no white reference"),
        (asd(b"ASD", 2, [0.1, 0.2, 0.3]), "radiance with no white reference"),
        (asd(b"as8", 1, [1, 2, 3], channels=65535), "of 524,280 bytes"),
    ],
    ids=["no reference", "radiance", "declared length"],
)
def test_asd_files_that_give_no_reflectance(tmp_path, content, cause):
    (tmp_path / "leaf.asd").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "leaf.asd")


TEXT_FORMATS = {
    "a.sed": ("Comment: x\nChannels: {n}\nData:\nWvl\tRad. (Ref.)\tRad. (Target)\tTgt./Ref. %\n", "{nm}\t1\t9\t{p}\n"),
    "b.sed": ("Comment: x\nData:\nChan.#\tWvl\tIrrad. (Ref.)\tIrrad. (Target)\n", "0\t{nm}\t100\t{p}\n"),
    "a.sig": ("/*** Spectra Vista SIG Data ***/\ndata=\n", "{nm}  1  9  {p}\n"),
    "a.txt": ("Data from a Node\nNumber of Pixels in Spectrum: {n}\n>>>>>Begin Spectral Data<<<<<\n", "{nm}\t{p}\n"),
    "a.jaz": ("Jaz Data File\n>>>>>Begin Processed Spectral Data<<<<<\nW\tD\tR\tS\tP\n", "{nm}\t0\t1\t9\t{p}\n"),
    "a.csv": ("Scope\nTime\t1\n[nm]\n500\t9000\nReflectance\nTime\t1\n[nm]\n", "{nm}\t{f}\n"),
}


@given(SPECTRUM, st.sampled_from(list(TEXT_FORMATS)), st.sampled_from(".,"), st.sampled_from(["utf-8", "utf-16"]))
def test_text_formats_read_back_what_was_written(tmp_path_factory, reflectance, name, decimal, encoding):
    header, row = TEXT_FORMATS[name]
    rows = "".join(row.format(nm=400.5 + band, p=100 * value, f=value) for band, value in enumerate(reflectance))
    path = tmp_path_factory.getbasetemp() / name
    path.write_text(header.format(n=len(reflectance)) + rows.replace(".", decimal), encoding, newline="\r\n")
    spectra = read(path).inputs
    np.testing.assert_allclose(spectra.values[0], reflectance, rtol=1e-6)
    assert spectra.bands[0] == "400.5"


def test_ocean_counts_are_not_reflectance(tmp_path):
    header, row = TEXT_FORMATS["a.txt"]
    (tmp_path / "a.txt").write_text(header.format(n=3) + "".join(row.format(nm=nm, p=9000) for nm in (400, 500, 600)))
    with pytest.raises(InputError, match="counts with no white reference"):
        read(tmp_path / "a.txt")


def envi_header(lines):
    return (
        f"ENVI\nsamples = 3\nlines = {lines}\nbands = 1\nheader offset = 2\ndata type = 2\nbyte order = 1\n"
        "reflectance scale factor = 10000\ndata ignore value = -9999\nwavelength = {\n500, 600,\n700}\n"
    )


def test_an_envi_library_of_scaled_integers(tmp_path):
    (tmp_path / "a.sli").write_bytes(np.array([0, 1000, -9999, 5000], ">i2").tobytes())
    (tmp_path / "a.sli.hdr").write_text(envi_header(1))
    np.testing.assert_allclose(read(tmp_path).inputs.values, [[0.1, np.nan, 0.5]])
    (tmp_path / "a.sli.hdr").write_text(envi_header(10**12))
    with pytest.raises(InputError, match="has 8 of 6,000,000,000,002 bytes"):
        read(tmp_path / "a.sli")


@given(st.sampled_from(list(REFLECTANCE)), st.lists(st.tuples(st.integers(0, 1500), st.integers(0, 255)), max_size=8))
def test_a_damaged_file_loads_or_is_refused(data, tmp_path_factory, name, changes):
    content = bytearray((data / "instruments" / name).read_bytes())
    for place, byte in changes:
        content[place] = byte
    path = tmp_path_factory.getbasetemp() / name.partition("/")[2]
    path.write_bytes(content)
    try:
        spectra = read(path).inputs
    except InputError as error:
        assert path.name in str(error)
    else:
        assert spectra.values.shape[1] == len(spectra.bands)
        assert not np.isinf(spectra.values).any()


def written(name, reflectance=(0.1234, 0.2, 0.3456, 0.4567)):
    header, row = TEXT_FORMATS[name]
    rows = (
        row.format(nm=400 + band, p=f"{100 * value:.2f}", f=f"{value:.4f}") for band, value in enumerate(reflectance)
    )
    return header.format(n=len(reflectance)) + "".join(rows)


@pytest.mark.parametrize("name", TEXT_FORMATS)
def test_a_text_format_needs_its_last_cell_but_no_last_line_break(tmp_path, name):
    (tmp_path / name).write_text(written(name, (0.1234, 0.2, 0.3456, 0.455)).removesuffix("0\n"))
    assert read(tmp_path / name).inputs.values[0, -1] == pytest.approx(0.455)
    (tmp_path / name).write_text(written(name).rsplit(maxsplit=1)[0])
    with pytest.raises(InputError, match="cut off"):
        read(tmp_path / name)


def test_each_detector_keeps_its_half_of_an_overlap(tmp_path):
    header, row = TEXT_FORMATS["a.sig"]
    detectors = {10: (970, 980, 990, 1000), 20: (975, 985, 995, 1005)}
    (tmp_path / "a.sig").write_text(header + "".join(row.format(nm=nm, p=p) for p in detectors for nm in detectors[p]))
    spectra = read(tmp_path / "a.sig").inputs
    assert spectra.bands == ("970", "980", "995", "1005")
    np.testing.assert_allclose(spectra.values, [[0.1, 0.1, 0.2, 0.2]])


@given(st.sampled_from(list(TEXT_FORMATS)), st.lists(st.tuples(st.integers(0, 60), st.integers(0, 255)), max_size=4))
def test_a_damaged_text_file_loads_or_is_refused(tmp_path_factory, name, changes):
    content = bytearray(written(name).encode())
    for place, byte in changes:
        content[-place] = byte
    (path := tmp_path_factory.getbasetemp() / name).write_bytes(content)
    try:
        assert not np.isinf(read(path).inputs.values).any()
    except InputError as error:
        assert name in str(error)
