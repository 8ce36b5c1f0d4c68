import colorsys
import io
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import turgor
from turgor.core.errors import InputError
from turgor.core.samples import Spectra
from turgor.design.choices import Choices
from turgor.spectra import modality
from turgor.spectra.indices import INDICES, reflectance_at
from turgor.steps.measure import measure as measuring
from turgor.steps.measure import overview
from turgor.steps.measure.values import joined

LEAF_RGB = (60, 130, 40)


@pytest.fixture(scope="module")
def leaves():
    """Simulated, with a band at every nanometre."""
    table = pd.read_csv(Path(__file__).parents[1] / "model" / "simulated-leaves.csv").query("kind == 'leaves'")
    # The worst of the simulated instruments wipe out the foot of the red edge.
    table = table[table["700"] > 1.3 * table["675"]][:12].reset_index(drop=True)
    bands = [name for name in table if name.isdigit()]
    nm = np.arange(400, int(bands[-1]) + 1)
    values = [np.interp(nm, np.array(bands, float), row) for row in table[bands].to_numpy()]
    return pd.concat(
        [
            pd.DataFrame({"plant": list("abcdef") * 2, "day": [1] * 6 + [2] * 6}),
            pd.DataFrame(values, columns=nm.astype(str)),
        ],
        axis=1,
    )


@pytest.fixture
def offline(monkeypatch):
    monkeypatch.setattr(measuring, "_ready_made", lambda name: "Can't download its weights.")


def cut(leaves, low, high):
    return leaves[[name for name in leaves if not name.isdigit() or low <= int(name) <= high]]


def table_of(text):
    return pd.read_csv(io.StringIO(text), dtype={"reason": "str"}).fillna({"reason": ""})


def bench(plant_px=0, seed=0):
    """A grainy grey bench of 200 by 300 pixels, with a square plant."""
    pixels = np.repeat(np.random.default_rng(seed).integers(120, 200, (200, 300, 1), dtype=np.uint8), 3, axis=2)
    pixels[:plant_px, :plant_px] = LEAF_RGB
    return pixels


def test_indices_equal_values_worked_out_by_hand():
    known = {445: 0.04, 500: 0.05, 510: 0.0625, 531: 0.11, 550: 0.125, 570: 0.09, 670: 0.05, 678: 0.06, 680: 0.07}
    known |= {700: 0.1, 705: 0.15, 720: 0.3, 740: 0.42, 750: 0.45, 780: 0.47, 790: 0.5, 800: 0.45, 819: 0.48}
    known |= {820: 0.5, 860: 0.44, 900: 0.42, 970: 0.4, 1240: 0.36, 1300: 0.39, 1450: 0.13, 1600: 0.3, 1649: 0.32}
    spectrum = Spectra(np.array([list(known.values())]), (), np.array(list(known), float))
    by_hand = {"wi": 1.05, "ndwi": 0.1, "ndii": 0.2, "msi": 0.6, "lwi": 3, "ndvi": 0.8, "pri": 0.1, "sipi": 41 / 38}
    by_hand |= {"psri": 1 / 45, "ari": -2, "cri": 8, "ndre": 0.25, "nd705": 0.5, "rep_nm": 720}
    assert {name: index.of(spectrum)[0] for name, index in INDICES.items()} == pytest.approx(by_hand)
    for name, index in INDICES.items():
        printed = index.formula.replace("−", "-").replace("×", "*")
        assert eval(printed, {f"R{nm}": value for nm, value in known.items()}) == pytest.approx(by_hand[name])


def test_a_band_is_interpolated_only_across_a_small_gap():
    nm = np.arange(500.0, 600, 4)
    values = np.tile(np.random.default_rng(0).random(len(nm)), (3, 1))
    values[1, nm == 532] = values[2, (nm > 515) & (nm < 545)] = np.nan
    found = reflectance_at(Spectra(values, (), nm), 531)
    assert found[:2] == pytest.approx(
        [np.interp(531, nm, values[0]), np.interp(531, nm[nm != 532], values[0, nm != 532])]
    )
    assert np.isnan(found[2])
    assert not INDICES["ari"].allowed(np.arange(400.0, 691)) and INDICES["ndvi"].allowed(np.arange(400.0, 793))


def test_a_frame_keeps_its_index_and_its_own_columns(leaves):
    given = leaves.assign(NDVI="theirs", status=3).set_axis(np.arange(len(leaves))[::-1] + 5)
    found = turgor.measure(given)
    assert list(found)[:3] == ["id", "status", "reason"]
    assert list(found)[-4:] == ["plant", "day", "input_NDVI", "input_status"]
    assert found.index.equals(given.index) and found["day"].dtype == given["day"].dtype
    assert found["ndvi"].to_numpy() == pytest.approx(
        ((given["800"] - given["670"]) / (given["800"] + given["670"])), 1e-5
    )
    assert type(found.to_frame()) is pd.DataFrame
    bands = leaves.iloc[:, 2:]
    from_array = turgor.measure(bands.to_numpy(), wavelengths_nm=bands.columns.astype(float))
    assert from_array["wi"].tolist() == found["wi"].tolist()


def test_leaf_water_is_what_predict_gives_and_canopies_keep_their_indices():
    table = pd.read_csv(Path(__file__).parents[1] / "model" / "simulated-leaves.csv")
    found, predicted = turgor.measure(table), turgor.load("leaf-water").predict(table)
    ours = found[["leaf_water_g_m2", "leaf_water_low", "leaf_water_high"]].to_numpy()
    assert ours == pytest.approx(predicted[["prediction", "low", "high"]].to_numpy(), nan_ok=True)
    assert found["status"].equals(predicted["status"]) and found["ndvi"].notna().all()
    refused = found[found["status"] != "ok"]
    assert len(refused) and refused["reason"].str.startswith("leaf_water_g_m2 is left out: ").all()


def test_a_batch_of_canopies_is_warned_of_as_a_whole(caplog):
    table = pd.read_csv(Path(__file__).parents[1] / "model" / "simulated-leaves.csv")
    turgor.measure(table.query("kind == 'leaves'"))
    assert "less sure" not in caplog.text
    turgor.measure(pd.concat([table.query("kind == 'leaves'")[:2], table.query("kind != 'leaves'")]))
    assert "unlike those that the model 'leaf-water' was made from" in caplog.text


def test_what_the_range_lacks_is_left_out_with_the_reason(leaves, cli, tmp_path):
    cut(leaves, 400, 700).to_csv(tmp_path / "visible.csv", index=False)
    done = cli("measure", tmp_path / "visible.csv")
    rows = table_of(done.out)
    assert list(rows) == ["id", "status", "reason", "pri", "ari", "cri", "plant", "day"]
    assert (rows["status"] == "ok").all() and rows["pri"].notna().all()
    assert "Left out leaf_water_g_m2" in done.err and "wi, ndwi" in done.err and "400 to 700 nm" in done.err


def test_files_of_two_instruments_each_give_what_they_can(leaves, cli, tmp_path):
    cut(leaves, 400, 700).to_csv(tmp_path / "a.csv", index=False)
    leaves.assign(site="north").to_csv(tmp_path / "b.csv", index=False)
    files = tmp_path / "a.csv", tmp_path / "b.csv"
    rows, from_python = table_of(cli("measure", *files).out), turgor.measure(*files)
    assert list(rows).index("wi") < list(rows).index("pri") < list(rows).index("plant")
    assert rows["wi"].isna().tolist() == [True] * len(leaves) + [False] * len(leaves)
    assert rows["reason"][: len(leaves)].str.contains("wi, ndwi, .*400 to 700 nm").all()
    assert list(from_python) == list(rows) and from_python["reason"].tolist() == rows["reason"].tolist()
    assert from_python["ndvi"].to_numpy() == pytest.approx(rows["ndvi"], nan_ok=True)
    assert "wi" not in from_python.left_out


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda bands: (bands - bands.mean()) / bands.std(), "standardised"),
        (lambda bands: bands.sub(bands.mean(axis=1), axis=0).div(bands.std(axis=1), axis=0), "standardised"),
        (lambda bands: bands.set_axis([f"x{at + 1}" for at in range(bands.shape[1])], axis=1), "no wavelengths"),
    ],
)
def test_no_index_is_made_up_from_what_is_not_reflectance(leaves, change, reason):
    found = turgor.measure(change(leaves.iloc[:, 2:]))
    assert list(found) == ["id", "status", "reason"]
    assert (found["status"] == "invalid").all() and found["reason"].str.contains(reason).all()


@pytest.mark.parametrize("span", [(400, 700), (400, 1000), (900, 1700), (400, 2500)])
@pytest.mark.slow
def test_panels_and_lens_caps_get_no_values_on_any_range(leaves, span):
    table, noise = cut(leaves, *span).copy(), np.random.default_rng(0).normal
    bands = table.shape[1] - 2
    table.iloc[0, 2:], table.iloc[1, 2:] = noise(0.99, 0.003, bands), noise(0.5, 0.002, bands)
    table.iloc[2, 2:], table.iloc[3, 2:], table.iloc[4, 2:] = noise(0.002, 0.002, bands), noise(0.4, 0.1, bands), np.nan
    found = turgor.measure(table)
    assert found["status"][:5].tolist() == ["unfamiliar"] * 4 + ["invalid"]
    for reason, word in zip(found["reason"], ["panel", "panel", "dark", "noisy", "no values"], strict=False):
        assert word in reason
    indices = found.filter(INDICES)
    assert found.filter(measuring.MEASURES)[:5].isna().all(axis=None) and indices[5:].notna().all(axis=None)


@pytest.mark.parametrize("kinds", ["kind != 'leaves'", "kind != ''"], ids=["only canopies", "leaves too"])
def test_a_measure_that_is_not_offered_refuses_no_plant(kinds):
    table = pd.read_csv(Path(__file__).parents[1] / "model" / "simulated-leaves.csv").query(kinds)
    table = table.loc[table["700"] > 1.3 * table["675"], [nm for nm in table if nm.isdigit() and int(nm) <= 1000]]
    assert (turgor.load("leaf-water").predict(table)["status"] == "unfamiliar").any()
    table.iloc[0], table.iloc[1], table.iloc[2] = 0.99, 0.001, np.linspace(0.08, 0.25, table.shape[1])
    found = turgor.measure(table)
    assert "leaf_water_g_m2" not in found
    assert found["status"].tolist() == ["unfamiliar"] * 3 + ["ok"] * (len(table) - 3)
    for reason, word in zip(found["reason"], ["panel", "dark", "red edge"], strict=False):
        assert word in reason


def test_soil_is_unfamiliar_even_without_the_model(leaves):
    table = cut(leaves, 400, 700).copy()
    table.iloc[0, 2:] = np.linspace(0.08, 0.25, 301)
    assert turgor.measure(table)["status"].tolist() == ["unfamiliar"] + ["ok"] * (len(table) - 1)


def test_blank_water_bands_cost_only_the_measures_that_need_them(leaves, offline):
    table = leaves.copy()
    table.loc[1, "1350":"1480"] = np.nan
    found = turgor.measure(table)
    assert (found["status"] == "ok").all() and found["reason"][1].startswith("lwi can't be calculated")
    assert found.filter(INDICES).isna().sum().sum() == 1


def test_cover_and_colour_are_of_the_plant_alone(offline, caplog):
    found = turgor.measure(bench(60), bench(120))
    assert found["green_cover"].tolist() == [0.06, 0.24]
    hue, saturation, brightness = colorsys.rgb_to_hsv(*np.array(LEAF_RGB) / 255)
    expected = [120 - 60 * 20 / 90, 130 / 230, 70 / 190, ((360 * hue - 60) / 60 + 2 - saturation - brightness) / 3]
    assert found[["hue_deg", "gcc", "ngrdi", "dgci"]].to_numpy() == pytest.approx(np.array([expected] * 2), 1e-5)
    assert "wilt" not in found and "Left out wilt: can't download its weights." in caplog.text


def test_dusk_is_too_dark_but_a_small_plant_on_black_cloth_is_not(offline):
    on_black = bench() // 20
    on_black[:30, :30] = LEAF_RGB
    found = turgor.measure(bench(150) // 3, on_black)
    assert found["status"].tolist() == ["unfamiliar", "ok"] and "dark" in found["reason"][0]
    assert found["green_cover"][1] == 0.015


def test_photos_of_nothing_say_so(offline, cli, tmp_path):
    photos = {
        "bench": bench(),
        "black": bench() // 20,
        "plant": bench(90),
        "white": np.full((99, 99, 3), 255, np.uint8),
    }
    for name, pixels in photos.items():
        Image.fromarray(pixels).save(tmp_path / f"{name}.png")
    (tmp_path / "torn.png").write_bytes((tmp_path / "plant.png").read_bytes()[:900])
    page = tmp_path / "page.html"
    rows = table_of(cli("measure", tmp_path, "--report", page).out)
    assert rows["status"].tolist() == ["unfamiliar", "unfamiliar", "ok", "invalid", "unfamiliar"]
    for reason, word in zip(rows["reason"], ["foliage", "dark", "", "damaged", "overexposed"], strict=True):
        assert word in reason
    assert rows["green_cover"].to_numpy() == pytest.approx([0, np.nan, 0.135, np.nan, np.nan], nan_ok=True)
    assert "1 used, 4 refused" in page.read_text()
    assert "Green cover 13.5%" in page.read_text() and "Karcher" in page.read_text()


@pytest.mark.slow
def test_wilt_is_what_predict_gives_and_an_empty_bench_has_none(data, tmp_path):
    photos = data / "soybean/images/029567.jpg", data / "fixed-rig/empty/0530140000_VL_IMG_0000_front.jpg"
    found = turgor.measure(*photos)
    assert found["status"].tolist() == ["ok", "unfamiliar"] and "no plant" in found["reason"][1]
    assert found["wilt"][0] == turgor.load("wilt").predict(photos[0])["p_wilted"][0] and np.isnan(found["wilt"][1])
    page = turgor.report(found, tmp_path / "page.html").read_text()
    assert f"Wilt {found['wilt'][0]:.2f}" in page and "not early stress" in page and "no watered plant" in page


def test_an_interrupted_run_resumes_to_the_same_table(leaves, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(modality, "CHUNK_SIZE", 4)
    data, output, calls = tmp_path / "leaves.csv", tmp_path / "out.csv", []
    cut(leaves, 400, 1000).to_csv(data, index=False)
    whole = cli("measure", data).out

    def counting(inputs, model, measured=measuring.measure_inputs):
        calls.append(len(inputs))
        if len(calls) == 3:
            raise InputError("Stopped.")
        return measured(inputs, model)

    monkeypatch.setattr(measuring, "measure_inputs", counting)
    assert cli("measure", data, "-o", output).code == 2 and not output.exists()
    done = cli("measure", data, "-o", output)
    assert "had measured 8" in done.err and "Left out ndwi" in done.err and len(calls) == 4
    assert output.read_text() == whole and not list(tmp_path.glob(".*"))
    assert cli("measure", data, "-o", data).code == 2


@pytest.mark.slow
def test_memory_does_not_grow_with_the_data(leaves, tmp_path, monkeypatch, offline):
    monkeypatch.setattr(modality, "CHUNK_SIZE", 120)
    monkeypatch.setattr(overview, "MOST_SAMPLED", 50)
    samples, peaks = turgor.read(pd.concat([leaves] * 10)), []
    for copies in (3, 9):
        tracemalloc.start()
        found = measuring.write_measures([samples] * copies, tmp_path / "out.csv", Choices())
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert (found.total, len(found.sample)) == (9 * len(samples), 50)
    assert peaks[1] < 1.3 * peaks[0]


@pytest.mark.slow
def test_the_page_gives_sources_and_keeps_names_as_text(leaves, tmp_path):
    found = turgor.measure(cut(leaves, 400, 950).assign(id=[f"<b>{at}" for at in range(len(leaves))]))
    page = turgor.report(found, tmp_path / "page.html").read_text()
    assert "Gamon et al." in page and "Left out wi, ndwi" in page and "Gao 1996" not in page
    assert "&lt;b&gt;0" in page and "<b>0<" not in page
    assert len(found.figure().axes[0].lines) == len(leaves)


@pytest.mark.slow
def test_no_real_leaf_is_taken_for_a_panel_or_for_soil(data, offline):
    for name in ("lopex", "fft-forests", "basil-vnir", "basil-swir"):
        table = turgor.read(data / name / "spectra.csv").inputs.to_frame()
        nm = table.columns.astype(float)
        whole = turgor.measure(table).reindex(columns=["ndvi", "lwi"])
        green = ~((whole["ndvi"] < 0.25) | (whole["lwi"] < 1.2))  # LOPEX has some yellow and some dried leaves
        for low, high in ((0, 2500), (400, 700), (650, 1000), (780, 1000), (900, 1700)):
            if (kept := (nm >= low) & (nm <= high)).sum() > 40:
                found = turgor.measure(table.loc[:, kept])
                assert found[green].filter(INDICES).notna().all(axis=None), (name, low)
                assert (found["status"][green] == "ok").all() or not found.filter(INDICES).size, (name, low)


def test_a_mineral_that_passes_as_a_leaf_has_a_remark(data):
    found = turgor.measure(data / "instruments/envi/usgs_splib06a_aviris95_envi.hdr")
    passed = found[found["id"].str.startswith("Vermiculite") & (found["status"] == "ok")]
    assert len(passed) and passed["reason"].str.contains("no red edge").all()


def test_a_reason_that_is_a_question_ends_its_sentence():
    assert joined("is it of a leaf?", "wi is blank") == "is it of a leaf? Also, wi is blank"


@pytest.mark.parametrize("has_ids", [False, True])
def test_a_refused_row_s_number_is_explained(leaves, offline, cli, tmp_path, has_ids):
    table = leaves.assign(id=range(101, 113)) if has_ids else leaves.copy()
    table.loc[2, leaves.columns[2:]] = 0
    table.to_csv(tmp_path / "leaves.csv", index=False)
    notes = cli("measure", tmp_path / "leaves.csv").err
    assert "Refused" in notes and ("counts data rows" in notes) != has_ids
