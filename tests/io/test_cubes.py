"""Simulated cubes, whose right spectra are known, and real ones, whose right values Spectral Python gave."""

import io
import shutil
from itertools import islice

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import turgor
from turgor import InputError, Source, read
from turgor.design.choices import Choices
from turgor.design.resolve import resolve
from turgor.design.sheet import Sheet
from turgor.io import input_files, read_chunks
from turgor.io.cubes import cube as cubes
from turgor.io.instruments.envi import read_header

VNIR, SWIR = np.arange(400, 1001, 10.0), np.arange(900, 1701, 10.0)
TYPES = {"u1": 1, "i2": 2, "i4": 3, "f4": 4, "f8": 5, "u2": 12, "u4": 13, "i8": 14, "u8": 15}
AXES = {"bip": (0, 1, 2), "bil": (0, 2, 1), "bsq": (2, 0, 1)}
KNOTS_NM = [400, 480, 550, 590, 675, 700, 750, 900, 970, 1100, 1200, 1290, 1450, 1620, 1700]
PERCENT = {
    "leaf": [4, 4, 12, 8, 4, 12, 46, 48, 46, 48, 44, 45, 15, 32, 31],
    "yellow and dry": [4, 5, 25, 23, 14, 30, 47, 48, 47, 48, 46, 46, 23, 37, 36],
    "wet soil": [3, 4, 6, 7, 9, 10, 11, 14, 15, 18, 18, 20, 12, 17, 17],
    "peat": [2, 2, 3, 4, 8, 10, 16, 28, 32, 40, 42, 45, 28, 38, 37],
    "pot": [6, 7, 12, 25, 33, 35, 38, 38, 40, 45, 46, 47, 46, 48, 47],
    "white plastic": [80, 85, 85, 85, 85, 85, 85, 82, 82, 80, 60, 75, 58, 66, 40],
}


def spectrum(name, nm=VNIR):
    return np.interp(nm, KNOTS_NM, PERCENT[name]) / 100


def scene(nm=VNIR):
    """A leaf of 12 by 12 pixels among all that isn't to be averaged."""
    values = np.tile(spectrum("wet soil", nm), (24, 20, 1))
    values[:2], values[2:4], values[22:] = (spectrum(name, nm) for name in ("pot", "peat", "white plastic"))
    values[5:21, 4:16] = spectrum("leaf", nm)
    values[17:20, 4:16] *= 0.3
    values[20, 4:16] += 0.2
    return values


def save(path, values, nm=VNIR, dtype="<f4", interleave="bil", more="", suffix=".raw", offset=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    values = values if "f" in dtype else values.round()
    stored = values.astype(dtype).transpose(AXES[interleave.lower()])
    path.with_suffix(suffix).write_bytes(bytes(offset) + stored.tobytes())
    lines, columns, bands = values.shape
    path.write_text(
        f"ENVI\nsamples = {columns}\nlines = {lines}\nbands = {bands}\nheader offset = {offset}\n"
        f"data type = {TYPES[dtype[1:]]}\ninterleave = {interleave}\nbyte order = {int(dtype[0] == '>')}\n{more}\n"
        f"wavelength = {{{', '.join(map(str, nm))}}}\n"
    )
    return path


def capture(folder, name="P1", values=None, more="", white_more="", brighter=1):
    """Specim's folder, under a lamp that is uneven across the line and along the spectrum."""
    values = scene() if values is None else values
    light = np.outer(np.linspace(1200, 3400, values.shape[1]), np.linspace(0.5, 1, len(VNIR)))
    dark = np.random.default_rng(0).integers(100, 300, light.shape)
    inside = folder / name / "capture"
    save(inside / f"{name}.hdr", dark + light * values, dtype="<u2", more=more)
    save(inside / f"WHITEREF_{name}.hdr", np.stack([dark + brighter * light] * 3), dtype="<u2", more=white_more)
    save(inside / f"DARKREF_{name}.hdr", np.stack([dark - 1, dark + 1]), dtype="<u2")
    (folder / name / "manifest.xml").write_text("<manifest/>")
    for preview in (f"{name}.png", "view.png"):
        Image.new("RGB", (4, 4)).save(folder / name / preview)
    return inside


def is_leaf(samples, nm=VNIR, rows=1, atol=1e-3):
    np.testing.assert_allclose(samples.inputs.values, [spectrum("leaf", nm)] * rows, atol=atol)
    return True


@given(
    st.sampled_from(list(TYPES)),
    st.sampled_from("<>"),
    st.sampled_from(["bil", "bip", "bsq", "BIL", "Bip"]),
    st.tuples(st.integers(1, 9), st.integers(1, 7), st.integers(3, 40)),
    st.integers(0, 9),
    st.integers(1, 400),
    st.booleans(),
)
def test_every_layout_gives_the_mean_of_its_pixels(
    tmp_path_factory, code, order, interleave, shape, offset, block, gaps
):
    values = np.random.default_rng(block).integers(1, 100, shape).astype(float)
    if gaps := gaps and shape[0] > 2:
        values[1, 0, ::2] = 0
    path = tmp_path_factory.getbasetemp() / "any" / "a.hdr"
    more = "reflectance scale factor = 100\n" + "data ignore value = 0" * gaps
    save(path, values, VNIR[: shape[2]], order + code, interleave, more, offset=offset)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cubes, "_BLOCK_VALUES", block)
        found = read(Source(path, unmasked=True, quantity="reflectance")).inputs.values[0]
    np.testing.assert_allclose(found, np.mean(values, (0, 1), where=values > 0) / 100, rtol=1e-5)


@pytest.mark.parametrize("nm", [VNIR, SWIR, VNIR[15:], VNIR[25:]], ids=["400-1000", "900-1700", "550-", "650-"])
def test_soil_pot_shadow_and_glare_are_masked(tmp_path, monkeypatch, nm):
    monkeypatch.setattr(cubes, "_BLOCK_VALUES", 7000)
    values = scene(nm) + np.random.default_rng(0).normal(0, 0.004, scene(nm).shape)
    values[2:4] = values[2:4] if nm[0] != 650 else 0  # Without the orange, peat can't be told.
    values[0, 0] = np.nan
    samples = read(save(tmp_path / "a.hdr", values, nm))
    assert is_leaf(samples, nm, atol=2e-3) and samples.columns["pixels"][0] == "144"


@pytest.mark.parametrize("nm", [VNIR, SWIR], ids=["400-1000", "900-1700"])
def test_stressed_leaves_are_not_masked_away(tmp_path, nm):
    values = scene(nm)
    values[5:9, 4:16] = spectrum("yellow and dry", nm)
    expected = (spectrum("yellow and dry", nm) + 2 * spectrum("leaf", nm)) / 3
    np.testing.assert_allclose(read(save(tmp_path / "a.hdr", values, nm)).inputs.values[0], expected, atol=1e-5)


def test_a_capture_folder_is_one_scan_however_it_is_named(tmp_path):
    more = "acquisition date = DATE(yyyy-mm-dd): 2024-06-07\nStart Time = UTC TIME: 09:30:05"
    inside = capture(tmp_path / "wet", more=more)
    save(inside.parent / "results" / "REFLECTANCE_P1.hdr", scene() * 0.9, suffix=".dat")
    (tmp_path / ".list.csv").write_text("file,plant\nwet/P1,P1\n")
    for data in (tmp_path, inside.parent, inside, inside / "P1.raw", sorted(inside.iterdir()), tmp_path / ".list.csv"):
        assert is_leaf(samples := read(data)) and not samples.skipped
    assert read(tmp_path).columns.loc[0, ["folder", "datetime"]].tolist() == ["wet", "2024-06-07T09:30:05"]
    assert inside / "P1.raw" in input_files(inside / "P1.hdr")
    np.testing.assert_allclose(read(inside.parent / "results").inputs.values[0], 0.9 * spectrum("leaf"), atol=1e-5)


def test_references_by_name_and_by_option(tmp_path, cli):
    inside = capture(tmp_path)
    for old, new in {"P1": "white_clover", "WHITEREF_P1": "whiteReference", "DARKREF_P1": "dark"}.items():
        for suffix in (".hdr", ".raw"):
            (tmp_path / "flat").mkdir(exist_ok=True)
            shutil.copy(inside / (old + suffix), tmp_path / "flat" / (new + suffix))
    save(tmp_path / "flat" / "corrected.hdr", scene())
    assert is_leaf(samples := read(tmp_path / "flat"), rows=2) and samples.ids == ("corrected.hdr", "white_clover.hdr")
    save(tmp_path / "flat" / "white_ref_2.hdr", np.ones((1, 20, 61)))
    with pytest.raises(InputError, match="several white references"):
        read(tmp_path / "flat" / "white_clover.hdr")
    options = "--white", inside / "WHITEREF_P1.hdr", "--dark", inside / "DARKREF_P1.raw", "--panel", 0.5
    table = pd.read_csv(io.StringIO(cli("convert", tmp_path / "flat" / "white_clover.hdr", *options).out))
    assert table["900"][0] == pytest.approx(0.24, abs=1e-3)


def session(folder, *cubes, white=None, dark=None, light=3000):
    """Raw counts under one lamp, with any references that were taken for them."""
    for name in cubes:
        save(folder / f"{name}.hdr", 100 + light * scene(), dtype="<u2")
    for name, counts in ((white, 100 + light), (dark, 100)):
        if name:
            save(folder / f"{name}.hdr", np.full((2, 20, len(VNIR)), counts), dtype="<u2")


@pytest.mark.parametrize(
    ("cube", "white", "dark"),
    [
        ("p{}", "WHITEREF_p{}", "DARKREF_p{}"),
        ("p1_2024070{}", "white_2024070{}", "dark_2024070{}"),
        ("2024-07-0{}_p1", "2024-07-0{}_white", "2024-07-0{}_dark"),
        ("dark_{}", "WHITEREF_dark_{}", "DARKREF_dark_{}"),
    ],
)
def test_a_cube_takes_its_own_references_and_never_another_s(tmp_path, cube, white, dark):
    session(tmp_path, cube.format(1), white=white.format(1), dark=dark.format(1))
    session(tmp_path, cube.format(2), white=white.format(2), dark=dark.format(2), light=2000)
    assert is_leaf(samples := read(tmp_path), rows=2) and not samples.skipped


@pytest.mark.parametrize(("cube", "own"), [("p{}", "{kind}ref_p{}"), ("2024070{}_p1", "2024070{}_{kind}")])
@pytest.mark.parametrize("lacking", ["white", "dark"])
def test_a_cube_that_lacks_its_own_reference_is_refused(tmp_path, cli, cube, own, lacking):
    first, second = ({kind: own.format(number, kind=kind) for kind in ("white", "dark")} for number in (1, 2))
    session(tmp_path, cube.format(1), **first)
    session(tmp_path, cube.format(2), **second | {lacking: None}, light=2000)
    assert is_leaf(samples := read(tmp_path)) and f"no {lacking} reference of its own" in samples.skipped[0][1]
    assert f"--{lacking}" in cli("convert", tmp_path / f"{cube.format(2)}.hdr").err


def test_what_is_named_after_one_cube_leaves_the_others_alone(tmp_path):
    session(tmp_path, "p1", white="WHITEREF_p1", dark="dark")
    session(tmp_path, dark="WHITEDARKREF_p1")
    save(tmp_path / "p1_corrected.hdr", scene())
    assert is_leaf(read(tmp_path), rows=2)
    session(tmp_path, "p2", white="white", light=2000)
    assert is_leaf(read(tmp_path), rows=3)


@pytest.mark.parametrize(
    ("whites", "cube"),
    [(("white", "white_2"), "scan_2"), (("white_ref_1", "white_ref_2"), "day1_2")],
)
def test_of_several_whites_none_is_guessed(tmp_path, whites, cube):
    session(tmp_path, white=whites[0], dark="dark")
    session(tmp_path, cube, white=whites[1], light=2000)
    with pytest.raises(InputError, match="several white references"):
        read(tmp_path)
    assert is_leaf(read(Source(tmp_path, white=tmp_path / f"{whites[1]}.hdr")))


@pytest.mark.parametrize(("cube", "white"), [("p{}", "WHITEREF_p{}"), ("p1_2024070{}", "WHITEREF_2024070{}")])
def test_a_white_that_is_left_over_goes_to_no_other_cube(tmp_path, cube, white):
    session(tmp_path, cube.format(1), white=white.format(1), dark="dark")
    session(tmp_path, white=white.format(2), light=2000)
    session(tmp_path, cube.format(3))
    assert is_leaf(samples := read(tmp_path)) and "no white reference of its own" in samples.skipped[0][1]


def test_numbers_in_the_names_of_plants_pair_nothing(tmp_path):
    session(tmp_path, "Black_01", "Pinto_01", "Pinto_02", white="white_ref_01", dark="dark_ref_01")
    assert is_leaf(read(tmp_path), rows=3)


def test_one_numbered_white_serves_every_cube(tmp_path):
    session(tmp_path, "p1", "white_clover_1", white="white_20240701", dark="dark_20240701")
    assert is_leaf(read(tmp_path), rows=2)


def test_a_white_of_the_whole_frame_serves_pixel_by_pixel(tmp_path):
    light = np.linspace(2400, 3600, 24)[:, None, None] * np.ones_like(scene())
    for name, values in {
        "leaf": 100 + light * scene(),
        "leaf_white": 100 + light,
        "leaf_dark": 100 + 0 * light,
    }.items():
        save(tmp_path / f"{name}.hdr", values, dtype="<u2")
    assert is_leaf(read(tmp_path))


@pytest.mark.parametrize(("lines", "belt"), [(60, 0.1), (60, 0.6)], ids=["black", "grey"])
def test_the_belt_before_and_after_the_panel_is_left_out(tmp_path, monkeypatch, lines, belt):
    monkeypatch.setattr(cubes, "_BLOCK_VALUES", 7000)
    session(tmp_path, "p1", dark="dark")
    scanned = np.full((lines, 20, len(VNIR)), belt)
    scanned[9], scanned[10:18] = 0.7, 1
    save(tmp_path / "white.hdr", 100 + 3000 * scanned, dtype="<u2")
    assert is_leaf(read(tmp_path))


def test_flicker_and_noise_do_not_bias_the_references(tmp_path):
    session(tmp_path, "p1")
    flicker = 1 + 0.1 * np.sin(np.arange(200) * np.pi / 5)[:, None, None]
    noise = np.random.default_rng(0).normal(0, 30, (200, 20, len(VNIR)))
    save(tmp_path / "white.hdr", 100 + 3000 * flicker + noise, dtype="<u2")
    save(tmp_path / "dark.hdr", np.full((2, 20, len(VNIR)), [[[50]], [[150]]]), dtype="<u2")
    assert is_leaf(read(tmp_path))


def test_a_white_with_a_shorter_exposure_is_scaled(tmp_path):
    assert is_leaf(read(capture(tmp_path, more="tint = 20", white_more="tint = 10", brighter=0.5)))


@pytest.mark.parametrize("reference", ["WHITEREF_P1.hdr", "DARKREF_P1.hdr"])
@pytest.mark.parametrize(
    ("of_cube", "of_reference"),
    [("gain = 3", "gain = 0"), ("Gain = High", "Gain = Low"), (";analog gain = 13.9", ";analog gain = 12")],
)
def test_a_reference_with_another_camera_gain_is_refused(tmp_path, reference, of_cube, of_reference):
    header = capture(tmp_path, more=of_cube) / reference
    header.write_text(f"{header.read_text()}{of_reference}\n")
    with pytest.raises(InputError, match=f"gain was .* its reference {reference}"):
        read(tmp_path)


@pytest.mark.parametrize("of_white", ["gain = 13.8999996 dB", ""])
def test_a_gain_that_is_the_same_or_unstated_passes(tmp_path, of_white):
    assert is_leaf(read(capture(tmp_path, more="gain = 13.9", white_more=of_white)))


def test_a_white_with_the_dark_taken_off_and_a_dead_column(tmp_path):
    light = np.tile(np.linspace(20, 2000, 61), (1, 20, 1))
    light[:, 5] = 0
    save(tmp_path / "leaf.hdr", 30 + light * scene())
    save(tmp_path / "whiteReference.hdr", light)
    save(tmp_path / "darkReference.hdr", np.full_like(light, 30), dtype="<u2")
    assert is_leaf(read(tmp_path))


@pytest.mark.parametrize(
    ("white", "reason"),
    [
        (np.full((2, 20, 61), 4095), "is saturated"),
        (np.full((2, 20, 61), 90), "no brighter than the dark"),
        (np.full((2, 19, 61), 3000), "same settings"),
    ],
)
def test_a_wrong_white_is_refused(tmp_path, white, reason):
    save((inside := capture(tmp_path)) / "WHITEREF_P1.hdr", white, dtype="<u2")
    with pytest.raises(InputError, match=reason):
        read(inside / "P1.hdr")


@pytest.mark.parametrize(
    ("scale", "dtype", "more"),
    [
        (4000, "<u2", ""),
        (100, "<u1", ""),
        (4000, "<f4", "reflectance scale factor = 1"),
        (4000, "<u2", "reflectance scale factor = 4095"),
        (1, "<f4", "description = {Radiance, from reflectance standard to radiance}"),
    ],
)
def test_counts_never_pass_as_reflectance(tmp_path, scale, dtype, more):
    path = save(tmp_path / "a.hdr", scene() * scale, dtype=dtype, more=more)
    with pytest.raises(InputError, match="with no white reference"):
        read(path)
    (view,) = turgor.view_cubes(path)
    assert view.mask.sum() == 144 and not view.indices
    assert is_leaf(read(Source(path, unit=scale, quantity="reflectance")), atol=0.5 / 100 + 1e-6)


def test_header_dialects(tmp_path):
    path = save(tmp_path / "a.hdr", scene() * 10_000, dtype="<u2", suffix=".bil")
    listed = "\r\n,".join(f"{nm / 1000}" for nm in VNIR)
    start = (
        "ENVI\r\n;lens = {23 µm\r\nSamples = 20\r\nLines   = 24\r\nBands= 61\r\nData Type = 12\r\nInterleave = BIL\r\n"
    )
    texts = {
        "utf-8-sig": f"{start}Wavelength = {{\r\n;a remark\r\n{listed},\r\n}}\r\nwavelength units = Micrometers",
        "cp1252": f"{start}band names = {{{', '.join(f'Band {at} ({nm} Nanometers)' for at, nm in enumerate(VNIR))}}}",
        "ascii": "BYTEORDER I\nLAYOUT BIL\nNROWS 24\nNCOLS 20\nNBANDS 61\nNBITS 16\nWAVELENGTHS\n"
        + "".join(f"{nm}\n" for nm in VNIR)
        + "WAVELENGTHS_END\n",
    }
    for encoding, text in texts.items():
        path.write_bytes(text.encode(encoding))
        samples = read(Source(tmp_path, unit=10_000))
        assert is_leaf(samples)
        np.testing.assert_allclose(samples.inputs.wavelengths_nm, VNIR)


def test_regions_and_a_grid_of_pots(tmp_path):
    soil = np.tile(spectrum("wet soil"), (24, 20, 1))
    path = save(tmp_path / "tray.hdr", np.vstack([np.hstack([scene(), soil]), np.hstack([scene() * 0.4, scene()])]))
    samples = read(Source(path, grid="2x2"))
    assert samples.ids == ("tray.hdr:A1", "tray.hdr:B1", "tray.hdr:B2") and samples.skipped[0][0] == "tray.hdr:A2"
    np.testing.assert_allclose(samples.inputs.values, np.outer([1, 0.4, 1], spectrum("leaf")), atol=1e-5)
    (table := tmp_path / "r.csv").write_text("cube;plant;X;BX;BY;Width;Height\ntray;007;9;20;24;20;24\nb;8;9;0;0;9;9\n")
    (chunk,) = read_chunks(Source(path, regions=table))
    assert is_leaf(chunk) and chunk.columns["plant"].tolist() == ["007"]
    with pytest.raises(InputError, match="'p' is not within its 40 by 48"):
        read(Source(path, regions={"p": (30, 0, 11, 5)}))
    with pytest.raises(InputError, match="no plant was found"):
        read(Source(path, regions={"p": (20, 0, 20, 24)}))
    with pytest.raises(InputError, match="not a hyperspectral cube"):
        read(Source(samples.to_frame().drop(columns="pixels"), grid=(2, 2)))


@pytest.fixture
def trays(tmp_path):
    """Two trays of two pots, on two days."""
    nm = np.arange(900, 1701, 5.0)
    for name in ("T1_20240701", "T1_20240702", "T2_20240701", "T2_20240702"):
        save(tmp_path / "trays" / f"{name}.hdr", np.hstack([scene(nm), scene(nm)]), nm)
    return tmp_path / "trays"


def design_of(source, sheet=None, **choices):
    samples = read(source)
    sheet = sheet and Sheet(pd.DataFrame(sheet, dtype="str"), "pots.csv")
    return resolve(samples.columns, samples.ids, Choices(plant_pattern="^([^_]+)_", **choices), sheet)


def test_a_pattern_names_the_tray_and_its_pots_stay_apart(trays):
    pots = ["T1 A1", "T1 A2", "T2 A1", "T2 A2"]
    source = Source(trays, grid="1x2")
    assert turgor.measure(source, plant_pattern="^([^_]+)_")["plant"].unique().tolist() == pots
    for by in ("plant", "region"):
        found = turgor.load("leaf-water").decide(source, by=by, plant_pattern=r"^(T\d)", irrigate_below=100)
        assert found["plant"].tolist() == pots
    treatments = ["wet", "dry", "dry", "wet"]
    expected = ["wet", "dry"] * 2 + ["dry", "wet"] * 2
    assert design_of(source, {"plant": pots, "treatment": treatments}).table["treatment"].tolist() == expected
    in_two_columns = {"plant": ["T1", "T1", "T2", "T2"], "region": ["A1", "A2"] * 2, "treatment": treatments}
    assert design_of(source, in_two_columns, plant="plant,region").table["treatment"].tolist() == expected


@pytest.mark.parametrize("own_names", [{}, {"plant": ["P1", "P2"]}])
@pytest.mark.parametrize("plant", [None, "tray,region"])
def test_a_sheet_that_names_pots_otherwise_is_told_how(trays, own_names, plant):
    with pytest.raises(InputError, match=r"as in 'T1 A1'\. Give the sheet a column 'plant'"):
        design_of(Source(trays, grid="1x2"), {"tray": "T1", "region": ["A1", "A2"], **own_names}, plant=plant)


def test_a_lone_region_only_crops_and_a_grid_parts_a_named_one(trays):
    crop = pd.DataFrame([(0, 0, 40, 24)], columns=list("xywh"))
    assert design_of(Source(trays, regions=crop)).table["plant"].unique().tolist() == ["T1", "T2"]
    named = read(Source(trays, regions=crop.assign(plant="left"), grid="1x2"))
    assert named.columns["plant"].unique().tolist() == ["left A1", "left A2"]


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("lines = 24", "lines = 25", "has 117,120 bytes, and its header describes 122,000"),
        ("data type = 4", "data type = 12", "its header describes 58,560"),
        ("lines = 24", "lines = 99999999999", "over the limits"),
        ("data type = 4", "data type = 6", "data type of real numbers"),
        ("400.0, ", "", "60 wavelengths for 61 bands"),
    ],
)
def test_a_header_that_does_not_fit_is_refused(tmp_path, old, new, reason):
    path = save(tmp_path / "a.hdr", scene())
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=reason):
        read(path)


@pytest.mark.slow
def test_pages_show_each_cube(tmp_path, cli):
    capture(tmp_path / "cubes")
    save(tmp_path / "cubes" / "counts.hdr", scene() * 4000, dtype="<u2")
    for command in ("inspect", "measure"):
        assert cli(command, tmp_path / "cubes", "--report", tmp_path / "page.html").code == 0
        page = (tmp_path / "page.html").read_text()
        assert page.count("144 pixels") == 2 and page.count("Normalised difference vegetation index</span>") == 1
    view = turgor.view_cubes(tmp_path / "cubes")[0]
    assert np.nanmedian(view.indices["wi"]) == pytest.approx(48 / 46, abs=2e-3) and len(view.plot().axes) == 6


def test_a_page_does_not_replace_a_cube_that_has_no_suffix(tmp_path, cli):
    header = save(tmp_path / "leaf.hdr", scene(), suffix="")
    pixels = (tmp_path / "leaf").read_bytes()
    done = cli("inspect", header, "--report", tmp_path / "leaf")
    assert (tmp_path / "leaf").read_bytes() == pixels
    assert done.code == 2 and "also an input" in done.err


def test_real_cubes(data):
    pixel = read(Source(data / "cubes/maize-kernel", regions={"one": (21, 15, 1, 1)}, unmasked=True)).to_frame()
    assert pixel[["549.908", "799.671"]].to_numpy()[0] == pytest.approx([0.511659, 0.886087], abs=1e-5)
    assert read(data / "cubes/headers/resonon/plot_611.spec").to_frame()["548.56"][0] == pytest.approx(0.0574252)
    (plant,) = turgor.view_cubes(data / "cubes/maize-plant")
    assert plant.mask[100, 78] and not plant.mask[[5, 110, 170, 220], [5, 20, 30, 80]].any()
    assert cubes.open_cube(data / "cubes/headers/plantcv/darkReference.hdr").stored().shape == (1, 1600, 978)
    for path in (data / "cubes/headers").glob("*/*.hdr"):
        header = read_header(path)
        assert header.is_cube and header.dtype is not None
        assert path.stem == "whiteReference" or 360 < header.wavelengths_nm()[0] < 1102


@pytest.mark.parametrize("name", ["basil-vnir", "basil-swir", "crop-drought"])
@pytest.mark.slow
def test_real_leaves_pass_for_leaves_however_dry(data, tmp_path, name):
    leaves = read(data / name / "spectra.csv").inputs
    path = save(tmp_path / "a.hdr", leaves.values[:, None], leaves.wavelengths_nm)
    assert len(read(Source(path, grid=(len(leaves), 1)))) == len(leaves)


def test_watch_takes_a_capture_once(tmp_path, small_model, monkeypatch):
    from turgor.steps.watch import folder
    from turgor.steps.watch.log import open_log

    monkeypatch.setattr(folder, "POLL_S", 0)
    nm = small_model.recipe.axis
    for name, values in {"p": 3000 * scene(nm), "WHITEREF_p": np.full((1, 20, len(nm)), 3000)}.items():
        save(tmp_path / f"{name}.hdr", values, nm, "<u2")
    with open_log(None, small_model, "") as log:
        arrivals = [each for each in islice(folder.from_folder(small_model, tmp_path, log), 8) if each]
    assert [len(each.samples) for each in arrivals] == [1]


def gain_fields(gain, offset, prefix="data"):
    gains, offsets = (", ".join(map(str, np.broadcast_to(values, len(VNIR)))) for values in (gain, offset))
    return f"{prefix} gain values = {{{gains}}}\n{prefix} offset values = {{{offsets}}}\n"


@pytest.mark.parametrize("prefix", ["data", "data reflectance"])
@pytest.mark.parametrize(("more", "unit"), [("", None), ("", 10_000), ("reflectance scale factor = 10000", None)])
def test_gains_and_offsets_are_applied_once(tmp_path, prefix, more, unit):
    gain = np.linspace(5e-5, 1e-4, len(VNIR))
    path = save(tmp_path / "a.hdr", (scene() + 0.1) / gain, dtype="<u2", more=gain_fields(gain, -0.1, prefix) + more)
    assert is_leaf(read(Source(path, unit=unit)), atol=1e-4)


def test_a_scale_applies_after_the_offsets(tmp_path):
    more = gain_fields(1, -1000) + "z plot titles = {nm, Reflectance (x 10,000)}"
    assert is_leaf(read(save(tmp_path / "a.hdr", scene() * 10_000 + 1000, dtype="<u2", more=more)), atol=1e-4)


@pytest.mark.parametrize("white_gain", [1e-4, 2e-4])
def test_a_cube_and_its_white_each_have_their_own_gains(tmp_path, white_gain):
    save(tmp_path / "leaf.hdr", (1.5 * scene() + 0.1) / 1e-4, dtype="<u2", more=gain_fields(1e-4, -0.1))
    white = np.full_like(scene(), 1.6 / white_gain)
    save(tmp_path / "whiteReference.hdr", white, dtype="<u2", more=gain_fields(white_gain, -0.1))
    assert is_leaf(read(tmp_path), atol=1e-4)


@pytest.mark.parametrize("more", [gain_fields(1e-4, 0) + "data units = radiance", "data gain values = {0.1, 0.2}"])
def test_gains_that_give_no_reflectance(tmp_path, more):
    with pytest.raises(InputError, match=r"radiance|2 values for 61 bands"):
        read(save(tmp_path / "a.hdr", scene() * 10_000, dtype="<u2", more=more))


@pytest.mark.parametrize(
    ("stored", "more", "unit"),
    [
        ([1000, 3000, 5000], "z plot titles = {wavelength, reflectance [*10000]}\nreflectance scale factor = 1", None),
        ([0.1, 0.3, 0.5], "z plot titles = {wavelength, reflectance [*10000]}", None),
        ([2000, 4000, 6000], "data gain values = {0.0001}\ndata offset values = {-0.1}", None),
        ([1000, 3000, 5000], "z plot titles = {wavelength, reflectance}\nreflectance scale factor = 1", 10_000),
    ],
)
def test_a_scaled_library(tmp_path, stored, more, unit):
    path = tmp_path / "a.sli"
    path.write_bytes(np.array(stored, "<f4").tobytes())
    size = "samples = 3\nlines = 1\nbands = 1\ndata type = 4\nwavelength = {500, 600, 700}"
    (tmp_path / "a.hdr").write_text(f"ENVI\n{size}\n{more}\n")
    np.testing.assert_allclose(read(Source(path, unit=unit)).inputs.values, [[0.1, 0.3, 0.5]], rtol=1e-6)
    if unit:
        with pytest.raises(InputError, match="unit=10000"):
            read(path)
