import io
import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

import turgor
from turgor.model import leaf_water
from turgor.model.reference.leaf_water import percent_of_reference

SIMULATED = pd.read_csv(Path(__file__).with_name("simulated-leaves.csv")).copy()


@pytest.fixture
def leaves():
    table = SIMULATED[SIMULATED.kind == "leaves"].drop(columns="kind")
    return table.assign(plant=[f"P{row // 2}" for row in range(len(table))])


def on_grid(table, wavelengths_nm):
    bands = table.filter(regex=r"^\d+$")
    values = [np.interp(wavelengths_nm, bands.columns.astype(float), row) for row in bands.to_numpy()]
    spectra = pd.DataFrame(values, table.index, [f"{nm:g}" for nm in wavelengths_nm])
    return table.drop(columns=bands.columns).join(spectra)


def estimates_of(table):
    """Whether or not `predict` gives them."""
    inputs = turgor.read(table).inputs
    return leaf_water.load().suited_to(inputs).assess(inputs).scores[:, 0]


def predict(table, **options):
    return turgor.load("leaf-water").predict(table, **options)


@pytest.mark.parametrize(
    ("low", "high", "step", "least_r2"),
    [(400, 2200, 1, 0.9), (900, 1700, 3.5, 0.9), (908, 1676, 10, 0.9), (1350, 2200, 8, 0.8)],
)
def test_it_reads_the_water_of_simulated_leaves_from_any_instrument_that_passes_1000_nm(
    leaves, low, high, step, least_r2
):
    found = predict(on_grid(leaves, np.arange(low, high + 0.1, step)), force=True)
    assert r2_score(leaves.water_g_m2, found.prediction) > least_r2
    assert (found.status == "ok").mean() > 0.85 and leaves.water_g_m2.between(found.low, found.high).mean() > 0.85


def test_each_row_is_scored_by_what_it_covers_with_a_wider_range_where_less_is_known(leaves):
    long_waves, mixed = leaves.drop(columns=leaves.loc[:, "400":"1345"]), leaves.copy()
    mixed.loc[::2, "400":"1345"] = np.nan
    mixed.loc[1, "400":"2200"] = np.nan
    whole, part, found = (
        predict(table, force=True)[["prediction", "low", "high"]] for table in (leaves, long_waves, mixed)
    )
    pd.testing.assert_frame_equal(found[::2], part[::2])
    pd.testing.assert_frame_equal(found[3::2], whole[3::2])
    assert found.loc[1].isna().all()
    assert (part.high / part.prediction).median() > (whole.high / whole.prediction).median()


@pytest.mark.parametrize(("low", "high"), [(400, 1000), (630, 1060)])
def test_an_instrument_that_ends_near_1000_nm_gives_no_value(leaves, low, high):
    table = on_grid(leaves, np.arange(low, high + 1, 2))
    found = predict(table, force=True)
    assert (found.status == "uncalibrated").sum() > 40 and "ok" not in set(found.status)
    assert found[["prediction", "low", "high"]].isna().all(axis=None)
    assert r2_score(leaves.water_g_m2, estimates_of(table)) > 0.5
    decided = turgor.load("leaf-water").decide(table, by="plant", irrigate_below=120)
    assert set(decided.decision) == {"check"} and decided.prediction.isna().all()

    measured = turgor.measure(table)
    assert "leaf_water_g_m2" not in measured and "leaf_water_g_m2" in measured.overview.left_out
    assert set(measured.status[found.status == "uncalibrated"]) == {"ok"}
    dim = table[found.status == "uncalibrated"].filter(regex=r"^\d").head(1) / 8
    assert "dark" in turgor.measure(pd.concat([table, dim]))["reason"].iloc[-1]


def test_measure_keeps_the_water_of_the_rows_that_pass_1000_nm(leaves):
    leaves.loc[::2, "1005":"2200"] = np.nan
    measured = turgor.measure(leaves).query("status == 'ok'")
    assert len(measured) > 40 and list(measured.leaf_water_g_m2.isna()) == list(measured.index % 2 == 0)


@pytest.mark.slow
def test_weighed_leaves_calibrate_an_instrument_that_ends_near_1000_nm(leaves, tmp_path):
    table = on_grid(leaves, np.arange(400, 1001, 5))
    assert "uncalibrated" in [finding.code for finding in turgor.evaluate("leaf-water", table).findings]
    adapted = turgor.adapt("leaf-water", table[:20])
    adapted.save(tmp_path / "new.turgor")
    for model in (adapted, turgor.load(tmp_path / "new.turgor")):
        found = model.predict(table[20:]).query("status == 'ok'")
        assert len(found) > 20 and r2_score(found.water_g_m2, found.prediction) > 0.5
    table = table.assign(treatment=["control"] * 24 + ["dry"] * 24, day=1)
    with pytest.raises(turgor.InputError, match="1000 nm"):
        turgor.trial(table, model="leaf-water")


def without_water(table):
    """With the water band at 970 nm filled in, as an instrument's own error can do."""
    nm = np.array([name for name in table if name.isdigit()])
    return table.assign(**{name: table[name] * (1 + 0.12 * np.exp(-(((int(name) - 975) / 35) ** 2))) for name in nm})


def test_a_reading_of_no_water_gets_no_value_and_no_percentage(leaves):
    table = without_water(on_grid(leaves, np.arange(400, 1001, 5)))
    estimates = estimates_of(table)
    too_dry = estimates <= 10
    assert too_dry.sum() > 10 and set(predict(table).status[too_dry]) == {"unfamiliar"}
    assert np.isnan(percent_of_reference(estimates[too_dry], too_dry[too_dry], np.array([120.0]))).all()
    assert np.isnan(percent_of_reference(np.array([120.0]), np.array([True]), estimates[too_dry])).all()
    assert predict(table, force=True).prediction.isna().all()
    assert turgor.load("leaf-water").decide(table, by="plant", force=True).prediction.isna().all()


@pytest.mark.slow
def test_adapting_to_an_instrument_that_reads_low_gives_no_value_where_it_read_none(leaves):
    table = on_grid(leaves, np.arange(400, 1001, 5))
    table.loc[:, "975":"1000"] *= 0.92
    too_dry = estimates_of(table) <= 10
    found = turgor.adapt("leaf-water", table[~too_dry][:12], group=np.arange(12)).predict(table)
    assert too_dry.any() and set(found.status[too_dry]) == {"unfamiliar"}
    assert (found.status[~too_dry] == "ok").mean() > 0.8 and found.low.min() > 0


@pytest.mark.parametrize("uncalibrated", [False, True])
def test_a_percentage_has_a_possible_range_that_narrows_with_more_references(uncalibrated):
    water = np.arange(0.0, 400)
    one, five = (percent_of_reference(water, np.full(400, uncalibrated), np.full(count, 120.0)) for count in (1, 5))
    assert one[120, 0] == 100 and one[90, 0] == 75 and 20 < five[120, 1] < one[120, 1]
    assert np.nanmin(one[:, 0]) > 0 and np.isnan(one[20, 0]) == uncalibrated


def test_a_percentage_holds_the_truth_after_a_step_at_970_nm(leaves):
    table = on_grid(leaves, np.arange(400, 1001, 5))
    table.loc[:, "975":"1000"] *= 0.95
    assert predict(table).prediction.isna().all()
    assessment = leaf_water.load().assess(turgor.read(table).inputs)
    sound = assessment.status == "uncalibrated"
    estimates, water = assessment.scores[sound, 0], leaves.water_g_m2.to_numpy()[sound]
    percent, margin = percent_of_reference(estimates[5:], np.ones(len(water) - 5, bool), estimates[:5]).T
    given = np.isfinite(percent)
    assert given.sum() > 20 and np.mean((np.abs(percent - 100 * water[5:] / water[:5].mean()) <= margin)[given]) > 0.85


def test_the_range_of_a_plant_whose_leaves_disagree_stays_above_zero(leaves):
    sound = leaves[predict(leaves).status == "ok"].sort_values("water_g_m2")
    pair = sound.iloc[[0, -1]].assign(plant="one")
    assert turgor.load("leaf-water").decide(pair, by="plant").low.item() == 10


@pytest.mark.slow
def test_a_model_adapted_from_scattered_weighings_gives_nothing_impossible(leaves, tmp_path):
    weighed = leaves[:10].assign(water_g_m2=leaves.water_g_m2[:10] * np.resize([0.2, 1.8], 10))
    turgor.adapt("leaf-water", weighed).save(tmp_path / "new.turgor")
    found = turgor.load(tmp_path / "new.turgor").predict(leaves[10:], force=True)
    assert (found.high > 2 * found.prediction).any() and (found.low > 0).all()
    with pytest.raises(turgor.InputError, match="-999"):
        turgor.adapt("leaf-water", weighed.assign(water_g_m2=[-999, *weighed.water_g_m2[1:]]))


@pytest.mark.parametrize(("heading", "unit"), [("water_g_m2", 1), ("Cw", 1e-4)])
@pytest.mark.parametrize("learn", [turgor.train, partial(turgor.adapt, "leaf-water")], ids=["train", "adapt"])
@pytest.mark.slow
def test_ten_leaves_that_are_much_alike_do_as_well_as_one_factor(leaves, learn, heading, unit):
    estimates = predict(leaves, force=True).prediction
    alike = estimates.sort_values().index[19:29]
    # The weighings scatter, and fall a little as the estimates rise, as happens by chance.
    weighed = 1.18 * unit * estimates[alike].mean() * np.array([1.1, 0.95, 1.08, 0.9, 1.05, 1, 0.92, 1.07, 0.9, 1.03])
    table = leaves.loc[alike].drop(columns="water_g_m2").assign(plant=alike, **{heading: weighed})
    found = learn(table, target=heading).predict(leaves, force=True)
    assert r2_score(1.18 * unit * estimates, found.prediction) > 0.9


def test_a_blank_water_vapour_band_costs_little(leaves):
    leaves.loc[:, "1340":"1480"] = np.nan
    assert r2_score(leaves.water_g_m2, predict(leaves, force=True).prediction) > 0.85


def test_a_range_without_water_bands_is_refused(leaves):
    with pytest.raises(turgor.InputError, match=r"500 to 980 .* covers 400 to 800 nm"):
        predict(on_grid(leaves, np.arange(400, 801, 5)))


@pytest.mark.parametrize(("kind", "reason"), [("canopy", "canopy|behind"), ("white_backing", "behind")])
def test_what_is_no_single_leaf_is_unfamiliar(kind, reason):
    assert predict(SIMULATED[SIMULATED.kind == kind]).reason.str.contains(reason).sum() >= 5


def test_a_file_of_the_same_name_wins_and_a_folder_does_not(leaf_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("leaf-water").mkdir()
    assert turgor.load("leaf-water").method == "leaf-water"
    Path("leaf-water").rmdir()
    Path("leaf-water").write_bytes(Path(leaf_model).read_bytes())
    assert turgor.load("leaf-water").target.column == "stress"


def test_plants_are_pooled_with_their_own_ranges_and_no_line_is_assumed(cli, leaves, tmp_path):
    leaves.assign(plant=leaves.index).to_csv(table := tmp_path / "scans.csv", index=False)
    alone = predict(leaves).query("status == 'ok'")
    pooled = pd.read_csv(io.StringIO(cli("predict", "leaf-water", table, "--by", "plant").out), index_col="plant")
    assert set(pooled.decision) == {"check"}
    columns = ["prediction", "low", "high"]
    assert pooled.loc[alone.index, columns].to_numpy() == pytest.approx(alone[columns].to_numpy(), rel=1e-4)
    decided = turgor.load("leaf-water").decide(table, by="plant", irrigate_below=120).dropna(subset="low")
    assert list(decided.decision == "irrigate") == list(decided.high <= 120)


@pytest.mark.slow
def test_it_is_evaluated_explained_and_adapted_on_the_range_given(leaves, tmp_path):
    table = on_grid(leaves, np.arange(900, 1701, 4))
    assert turgor.evaluate("leaf-water", table).metrics["r2"].value > 0.9
    assert 1300 < turgor.explain("leaf-water", table).to_frame().nlargest(1, "importance").band.item() < 1650
    table["water_g_m2"] += 60
    turgor.adapt("leaf-water", table[:20]).save(tmp_path / "new.turgor")
    found = turgor.load(tmp_path / "new.turgor").predict(table[20:], force=True)
    assert abs((found.prediction - found.water_g_m2).mean()) < 12
    assert (found.high - found.low).corr(found.prediction) > 0.9


def test_adapting_to_white_backed_leaves_makes_them_familiar():
    backed = SIMULATED[SIMULATED.kind == "white_backing"].drop(columns="kind")
    brighter = backed.assign(**{name: backed[name] * 1.03 + 0.002 for name in backed.filter(regex=r"^\d+$")}).copy()
    table = pd.concat([backed, brighter], ignore_index=True).assign(plant=list("abcdef") * 2)
    assert (turgor.adapt("leaf-water", table).predict(backed).status == "ok").sum() >= 5


def test_the_page_gives_what_predict_gives(serve, leaves):
    client = serve("leaf-water")
    short = on_grid(leaves[:1], np.arange(400, 1001, 2)).to_csv(index=False)
    (reading,) = client.post("/api/readings", files=[("files", ("short.csv", short))]).json()["readings"]
    assert (reading["status"], reading["result"]["doubt"]) == ("uncalibrated", "uncalibrated")
    assert reading["result"]["prediction"] is None and "`" not in reading["reason"]
    no_water = without_water(on_grid(leaves[:8], np.arange(400, 1001, 2))).to_csv(index=False)
    readings = client.post("/api/readings", files=[("files", ("none.csv", no_water))]).json()["readings"]
    assert "unfamiliar" in {it["status"] for it in readings} and client.get("/api/plants").status_code == 200
    for grid in (np.arange(1350, 2200, 2), np.arange(900, 1701, 4)):
        table = on_grid(leaves[:4], grid)
        answer = client.post("/api/readings", files=[("files", ("scans.csv", table.to_csv(index=False)))])
        readings = answer.json()["readings"]
        assert [it["result"]["high"] for it in readings] == pytest.approx(list(predict(table).high), rel=1e-4)
        bands = client.get(f"/api/readings/{readings[0]['id']}/explanation").json()["bands"]
        assert grid[0] <= bands[0] < bands[-1] <= grid[-1]


def test_the_list_credits_each_source(cli):
    listed = {each["name"]: each for each in json.loads(cli("models", "--json").out)["models"]}
    assert list(listed) == list(turgor.models()) and len(listed["leaf-water"]["made_from"]) == 6
    assert "doi:10.1093/jxb/erab255. CC BY 4.0, as recorded in" in cli("models").out
    assert sum(leaf_water.part_file(each).stat().st_size for each in leaf_water.RANGES_NM) < 2.5e6


def test_it_holds_on_studies_that_never_trained_it(data):
    lopex = predict(data / "lopex" / "spectra.csv", force=True)
    water = lopex.water_g_m2.astype(float)
    assert r2_score(water, lopex.prediction) > 0.79 and water.between(lopex.low, lopex.high).mean() > 0.85
    for found in (lopex, predict(data / "poplar" / "spectra.csv")):
        assert (found.status == "ok").mean() > 0.95 and not found.in_training.any()


@pytest.mark.parametrize("study", ["china-forests", "panama"])
def test_its_estimates_add_up_to_the_water_of_its_training_leaves(data, study):
    found = predict(data / study / "spectra.csv", force=True)
    weighed = pd.to_numeric(found.water_g_m2, errors="coerce").dropna()
    assert found.prediction[weighed.index].sum() == pytest.approx(weighed.sum(), rel=0.01)


def test_it_knows_its_training_leaves_and_holds_none_of_them(data):
    samples = turgor.read(data / "crop-water" / "spectra.csv")
    assert predict(samples).in_training.all()
    for part in leaf_water.load().parts:
        rows = part.recipe.prepare(samples.inputs)[0]
        for array in part.arrays.values():
            if array.shape[1:] == rows.shape[1:]:
                assert np.corrcoef(rows, array)[: len(rows), len(rows) :].max() < 0.999995
