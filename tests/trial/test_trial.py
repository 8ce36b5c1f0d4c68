import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import stats

import turgor
from turgor.methods.frozen import ONE_BACKBONE
from turgor.show.trial_answer import answers
from turgor.spectra.simulate import dry_down
from turgor.steps.measure import measure as measuring

ROOT = Path(__file__).parents[2]


def table(plants=16, days=range(1, 7), onset=4, effect=-5.0, seed=0):
    """Every second plant is dry, and its `y` moves from `onset` on."""
    rng = np.random.default_rng(seed)
    rows = pd.MultiIndex.from_product([range(plants), days], names=["number", "day"]).to_frame(index=False)
    dry = rows["number"] % 2 == 1
    y = 20 + 0.5 * rng.normal(size=plants)[rows["number"]] + rng.normal(size=len(rows))
    return rows.assign(
        plant="P" + rows["number"].astype(str),
        treatment=np.where(dry, "dry", "control"),
        y=y + effect * (dry & (rows["day"] >= onset)),
    )


def onsets(data, **options):
    found = turgor.trial(data, **{"value": "y"} | options).to_dict()["onsets"]
    return [row["day"] for row in found]


def codes(result):
    return [finding.code for finding in result.findings]


@pytest.fixture(scope="module")
def drying():
    spectra = dry_down().drop(columns="tray")
    return spectra[[column for column in spectra if not column.isdigit() or int(column) % 20 == 0]]


def test_the_command_gives_onsets_days_and_a_page(cli, tmp_path):
    rows = table().assign(day=lambda rows: "D" + rows["day"].astype(str), z=np.random.default_rng(1).normal(size=96))
    rows.replace("dry", "<b>dry").to_csv(tmp_path / "t.csv", index=False)
    outputs = ["-o", tmp_path / "days.csv", "--report", tmp_path / "t.html"]
    done = cli("trial", tmp_path / "t.csv", "--control", "Control", "--value", "y,z", "--json", *outputs)
    found = json.loads(done.out)
    assert [(row["within"], row["measure"], row["day"]) for row in found["onsets"]] == [
        (None, "y", "D4"),
        (None, "z", None),
    ]
    first = rows[rows["day"] == "D1"]
    low, high = stats.ttest_ind(first["y"][1::2], first["y"][::2], equal_var=False).confidence_interval()
    day = found["days"][0]
    assert (day["day"], day["plants"], day["controls"]) == ("D1", 8, 8)
    assert (day["low"], day["high"]) == pytest.approx((low, high))
    assert len(pd.read_csv(tmp_path / "days.csv")) == 12
    page = (tmp_path / "t.html").read_text(encoding="utf-8")
    assert "y was lower by D4" in page and "no significant difference in z." in page and "<b>dry" not in page


def test_the_page_does_not_replace_a_table_that_has_no_suffix(cli, drying, tmp_path):
    path = tmp_path / "readings"
    drying.to_csv(path, index=False)
    readings = path.read_bytes()
    done = cli("trial", path, "--control", "watered", "--value", "ndvi", "--report", path)
    assert path.read_bytes() == readings
    assert done.code == 2 and "also an input" in done.err


@pytest.mark.slow
def test_the_risk_is_shared_among_groups_treatments_and_measures():
    rng, alarms = np.random.default_rng(2), 0
    for _ in range(15):
        rows = table(plants=36, days=range(1, 4), effect=0)
        rows = rows.assign(site=rows["number"] // 12, treatment=np.array(["control", "a", "b"])[rows["number"] % 3])
        rows[list("uvwx")] = rng.normal(size=(len(rows), 4))
        alarms += any(onsets(rows, within="site", value="u,v,w,x"))
    # At 5% for each of the 24 courses, most of these trials would have one.
    assert alarms <= 2


def test_replicates_of_a_plant_count_once():
    rows = table(effect=-1)
    once, often = (turgor.trial(each, value="y").days for each in (rows, pd.concat([rows] * 5)))
    pd.testing.assert_frame_equal(once, often)


@pytest.mark.parametrize("heading", ["tray", "Growth chamber", "plot"])
def test_trays_that_were_watered_together_are_the_units(heading):
    rows = table(plants=48, effect=0)
    tray = rows["number"] % 6
    rows["y"] += np.array([0, 4, -3, 3, 3, -1.0])[tray]
    assert onsets(rows) != [None]
    result = turgor.trial(rows.assign(**{heading: "T" + tray.astype(str)}), value="y")
    assert result.spells.empty
    assert result.days[["plants", "units"]].iloc[0].tolist() == [24, 3]


def test_plants_or_trays_that_are_numbered_afresh_still_count_by_tray():
    rows = table(plants=48, effect=0)
    tray = rows["number"] % 6
    rows["y"] += np.array([0, 4, -3, 3, 3, -1.0])[tray]
    for names in ({"tray": tray, "plant": rows["number"] // 6}, {"tray": tray // 2}):
        result = turgor.trial(rows.assign(**names), value="y")
        assert result.spells.empty and set(result.days["units"]) == {3}
    assert set(turgor.trial(rows.assign(tray=tray), value="y", tray="plant").days["units"]) == {24}


def test_one_day_needs_no_date(tmp_path):
    result = turgor.trial(table(days=[5]).drop(columns="day"), value="y")
    assert result.onsets["day"].tolist() == ["undated"] and result.plot().axes


def test_a_ranking_needs_no_plants():
    rows = table(plants=24).assign(variety=lambda rows: rows["number"] % 4, rep=lambda rows: rows["number"] // 4)
    result = turgor.trial(rows.drop(columns=["plant", "number", "treatment"]), value="y", rank="variety")
    assert set(result.ranking["name"][:2]) == {"1", "3"} and set(result.ranking["plants"]) == {6}


def test_trays_that_are_numbered_afresh_in_each_block_are_replicates():
    rows = table(plants=32).assign(block=lambda rows: rows["number"] // 8, tray=lambda rows: rows["number"] % 2)
    assert set(turgor.trial(rows, value="y").days["units"]) == {4}


def test_plants_that_share_a_tray_and_a_treatment_are_one_unit_unless_each_was_treated_alone():
    rows = table().assign(tray=lambda rows: rows["number"] // 4)
    assert set(turgor.trial(rows, value="y").days["units"]) == {4}
    assert "`tray='plant'`" in turgor.trial(rows, value="y").findings[0].remedy
    assert set(turgor.trial(rows, value="y", tray="plant").days["units"]) == {8}


@pytest.mark.parametrize("column", ["tray", "greenhouse", "code", "pot"])
def test_columns_that_group_no_plants_leave_the_plant_the_unit(column):
    rows = table()
    cells = {"tray": 1, "greenhouse": rows["number"] // 8, "code": rows["treatment"].str[0], "pot": rows["number"]}
    result = turgor.trial(rows.assign(**{column: cells[column]}), value="y")
    assert set(result.days["units"]) == {8} and not result.findings


def test_chambers_that_hold_blocks_are_the_units():
    rows = table(plants=32).assign(chamber=lambda rows: rows["number"] % 4, block=lambda rows: rows["number"] // 16)
    assert set(turgor.trial(rows, value="y").days["units"]) == {2}


@pytest.mark.parametrize("column", ["final_vigour", "operator"])
def test_an_unknown_column_that_is_nested_in_the_treatment_only_warns(column):
    rows = table()
    levels = {"final_vigour": rows["number"] % 4, "operator": rows["treatment"].map({"control": "Ann", "dry": "Ben"})}
    plain, result = (turgor.trial(each, value="y") for each in (rows, rows.assign(**{column: levels[column]})))
    pd.testing.assert_frame_equal(result.days, plain.days)
    assert [(each.code, each.evidence) for each in result.findings] == [("nested_column", {"columns": [column]})]
    stated = turgor.trial(rows.assign(**{column: levels[column]}), value="y", tray=column)
    assert stated.days["units"].max() == levels[column].nunique() / 2


def test_a_mutant_is_not_its_wild_type(caplog):
    rows = table(plants=18, effect=0).drop(columns="treatment")
    rows["genotype"] = np.array(["OST1", "ost1", "Col-0"])[rows["number"] % 3]
    rows["y"] -= 5 * (rows["genotype"] == "ost1")
    ranking = turgor.trial(rows, value="y", rank="genotype").ranking
    assert len(ranking) == 3 and ranking["name"][0] == "ost1"
    assert "differ only by letter case" in caplog.text


@pytest.mark.parametrize("blank", ["NA", "#N/A", "-"])
def test_a_missing_treatment_is_a_blank_and_the_plant_keeps_its_own(blank):
    rows = table()
    gaps = rows.assign(treatment=rows["treatment"].mask((rows["day"] == 3) & (rows["number"] < 6), blank))
    pd.testing.assert_frame_equal(turgor.trial(gaps, value="y").days, turgor.trial(rows, value="y").days)


def test_fractions_of_an_hour_are_times_of_their_own():
    rows = table(days=[0, 0.25, 0.5, 1, 2], onset=0.5).rename(columns={"day": "hours"})
    result = turgor.trial(rows, value="y", day="hours")
    assert result.days["state"].tolist() == ["baseline", "not significant", "different", "different", "different"]


def test_rows_are_chosen_by_their_own_columns_and_by_the_sheets():
    rows = table()
    sheet = rows[["plant", "treatment"]].drop_duplicates().assign(vigour=["weak"] * 4 + ["fine"] * 12)
    result = turgor.trial(rows.drop(columns="treatment"), design=sheet, value="y", where=["day>=3", "vigour!=weak"])
    pd.testing.assert_frame_equal(result.days, turgor.trial(rows.query("day >= 3 and number >= 4"), value="y").days)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda rows: rows.assign(tray=np.where(rows["treatment"] == "control", 0, 1 + rows["number"] // 8)),
        lambda rows: rows.assign(chamber=rows["treatment"].map({"control": "A", "dry": "B"})),
        lambda rows: rows.assign(day=2 * rows["day"] + rows["number"] % 2),
        lambda rows: rows.assign(day=2 * rows["day"] + rows["number"] % 2, plant=rows["number"] // 2),
    ],
)
def test_a_confounded_design_gets_that_finding_and_no_onset(spoil, tmp_path):
    result = turgor.trial(spoil(table()), value="y")
    assert codes(result)[0] == "confounding"
    assert result.onsets.empty and result.days["low"].isna().all()
    assert "tell the treatment from the" in turgor.report(result, tmp_path / "t.html").read_text(encoding="utf-8")


def unequal_from_the_start(days):
    rows = table(days=days, onset=days[4])
    return rows.assign(y=rows["y"] + 6 * (rows["treatment"] == "dry") + rows["number"] / 4)


def test_each_plants_baseline_is_removed():
    assert onsets(unequal_from_the_start(range(-1, 5))) == ["3"]
    later = unequal_from_the_start(range(1, 7))
    assert onsets(later, start=3) == ["5"]
    assert "apart_at_once" in codes(turgor.trial(later, value="y"))
    for before in ("control", "pre", ""):
        assert onsets(later.assign(treatment=later["treatment"].where(later["day"] > 2, before))) == ["5"]
    dated = later.assign(day=later["day"].map("{}.07.2024".format))
    assert onsets(dated, start="3.07.2024", date_order="dmy") == ["5.07.2024"]


def test_rewatered_plants_stay_in_their_arm():
    rows = table(days=range(1, 10))
    wet_again = (rows["treatment"] == "dry") & (rows["day"] >= 7)
    rows = rows.assign(y=rows["y"] + 5 * wet_again, treatment=rows["treatment"].mask(wet_again, "rewatered"))
    spells = turgor.trial(rows, value="y").spells
    assert spells[["treatment", "day", "last_day", "recovery"]].to_numpy().tolist() == [["dry", "4", "6", "7"]]


def test_plants_that_are_numbered_within_each_treatment_are_told_apart():
    rows = table().rename(columns={"treatment": "water"}).assign(plant=lambda rows: rows["number"] // 2)
    assert onsets(rows, treatment="water") == ["4"]


def test_dead_plants_and_missing_days_are_normal():
    rows = table()
    rows = rows[(rows["day"] != 2) | (rows["treatment"] == "dry")].query(
        "treatment == 'control' or day < 6 or number == 1"
    )
    result = turgor.trial(rows, value="y")
    assert result.days["state"].tolist() == ["not significant", "not significant", "different", "different", "untested"]
    assert codes(result) == ["dropout"]
    json.dumps(result.to_dict()["days"], allow_nan=False)


def test_values_that_only_the_dry_plants_lack_are_a_finding():
    assert codes(turgor.trial(table().assign(y=lambda rows: rows["y"].where(rows["y"] > 15.5)), value="y")) == [
        "unequal_blanks"
    ]


def untidy(rng):
    """A small trial with any mix of gaps, ties, arms, trays and sites, and options for it."""
    count, first = rng.integers(2, 25), rng.integers(-2, 3)
    rows = table(count, range(first, first + rng.integers(1, 7)), onset=2, effect=-9, seed=rng.integers(99))
    of_plant = {
        "treatment": rng.choice(["control", "control", "dry", "dry", "half", ""], count),
        "genotype": rng.choice(list("abc"), count),
        "site": rng.choice(list("xy"), count),
        "block": rng.integers(3, size=count),
        "tray": np.arange(count) // rng.integers(1, 6),
    }
    rows = rows.assign(**{name: each[rows["number"]] for name, each in of_plant.items() if rng.random() < 0.6})
    rows["z"] = np.where(rng.random(len(rows)) < rng.random(), np.nan, (rows["y"] // rng.choice([1, 9, 99])))
    options = {"rank": rng.choice(["genotype", "treatment", "plant", "none"]), "within": rng.choice(["site", "none"])}
    kept = rows[rng.random(len(rows)) > rng.choice([0, 0.5])]
    return kept, {name: str(column) for name, column in options.items() if column in rows}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(20))
@pytest.mark.slow
def test_untidy_trials_get_an_answer_or_a_clear_refusal(seed):
    rows, options = untidy(np.random.default_rng(seed))
    try:
        result = turgor.trial(rows, value="y,z", **options)
    except turgor.InputError:
        assert len(rows) < 30
        return
    assert "nan" not in " ".join(text for texts in answers(result).values() for text in texts).split()
    json.dumps(result.to_dict() | {"findings": []}, allow_nan=False)
    for found in (result.days.rename(columns={"difference": "value"}), result.ranking, result.losses):
        assert not ((found["low"] > found["value"]) | (found["high"] < found["value"])).any()


def test_predawn_and_midday_values_are_not_averaged_in_silence():
    rows = table()
    both = pd.concat([rows.assign(when="predawn"), rows.assign(when="midday", y=rows["y"] - 15)])
    assert "unlike_rows" in codes(turgor.trial(both, value="y"))
    assert onsets(both, within="when") == ["4", "4"]


def test_treatments_are_ranked_unless_they_are_their_trays():
    assert turgor.trial(table(), value="y", rank="treatment").ranking["name"].tolist() == ["dry", "control"]
    result = turgor.trial(table().assign(tray=lambda rows: rows["number"] % 2), value="y", rank="treatment")
    assert result.ranking.empty and codes(result) == ["confounding"]


def test_spectra_need_no_labels(drying):
    result = turgor.trial(drying)
    days = result.onsets.set_index("measure")["day"].astype(float)
    assert 3 <= days["whole_spectrum"] <= 7 and 3 <= days["msi"] <= 7
    assert days.min() >= 3
    (found,) = result.maps
    assert found.wavelengths_nm[np.nanargmax(found.t_values[found.days.index("8")])] > 1350
    assert result.plot().axes and "whole spectrum" in result._repr_html_()
    assert turgor.trial(drying, value="water_potential_mpa,MSI").onsets["measure"].tolist() == [
        "water_potential_mpa",
        "msi",
    ]


@pytest.mark.slow
def test_a_models_training_plants_get_held_out_predictions_or_none(drying, tmp_path):
    model = turgor.train(drying, target="treatment", group="plant", method="plsda")
    name = next(iter(turgor.trial(drying, model=model).onsets["measure"]))
    expected = model.held_out.groupby(["treatment", "day"])[name].mean()["drought"]
    np.testing.assert_allclose(turgor.trial(drying, model=model).days["mean"], expected)
    np.testing.assert_allclose(turgor.trial(model.held_out, value=name).days["mean"], expected)
    model.save(tmp_path / "m.turgor")
    other_scans = dry_down(seed=1)[drying.columns]
    for data, options in [
        (drying, {"model": tmp_path / "m.turgor"}),
        (drying, {"model": tmp_path / "m.turgor", "new_plants": True}),
        (other_scans, {"model": model}),
        (model.predict(drying), {"value": name}),
    ]:
        with pytest.raises(turgor.InputError, match="trained on these plants"):
            turgor.trial(data, **options)
    assert len(turgor.trial(other_scans, model=model, new_plants=True).spells)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (None, {"value": None}, "columns of numbers are: number, day, y"),
        (None, {"value": "gs"}, "no column 'gs'"),
        (None, {"control": "wet"}, "has control, dry"),
        (None, {"start": "June"}, "not written as the days are"),
        (None, {"within": "treatment"}, "can't be analysed apart"),
        (lambda rows: rows.replace("control", "A"), {}, "Which treatment is the control"),
        (lambda rows: rows.drop(columns="treatment"), {}, "No column is called treatment"),
        (lambda rows: rows.drop(columns="plant"), {}, "plainly names the plants"),
        (lambda rows: rows.assign(y=np.nan), {}, "nothing to compare"),
    ],
)
def test_what_is_lacking_is_named(change, options, message):
    with pytest.raises(turgor.InputError, match=message):
        onsets(change(table()) if change else table(), **options)


@pytest.mark.slow
def test_scans_and_a_gas_exchange_log_are_set_side_by_side(tmp_path):
    folder = tmp_path / "trial"
    subprocess.run([sys.executable, ROOT / "examples" / "simulate_trial.py", folder], check=True)
    result = turgor.trial(
        folder / "scans", folder / "li6800-log", design=folder / "design.csv", plant_pattern="^(P[0-9]+)_"
    )
    days = result.onsets.set_index("measure")["day"]
    assert days["gs"] == "2025-06-05" and {"ndvi", "whole_spectrum"} < set(days.index)
    assert result.setup.plants == 16


def test_radish_has_its_onset_between_days_19_and_30(data):
    options = {"day": "days_into_treatment", "within": "species", "value": "gs_mol_m2_s"}
    days = turgor.trial(data / "crop-drought" / "spectra.csv", **options).onsets.set_index("within")["day"]
    assert 19 <= int(days["Raphanus sativus"]) <= 30


def test_eucalyptus_has_two_dry_spells(data):
    spells = turgor.trial(data / "eucalyptus" / "gas_exchange.csv", day="day", value="gs").to_dict()["spells"]
    assert [(spell["day"], spell["recovery"]) for spell in spells] == [("16", "37"), ("65", None)]


def test_basil_cannot_tell_treatment_from_tray(data):
    result = turgor.trial(data / "basil-vnir" / "spectra.csv", value="ndvi")
    assert codes(result)[0] == "confounding" and result.onsets.empty


def test_the_demos_dry_down_begins_on_its_day_and_recovers():
    spell = turgor.trial(dry_down(), value="water_potential_mpa", tray="plant").to_dict()["spells"][0]
    assert (spell["day"], spell["recovery"]) == ("3", "11")


@pytest.fixture
def photos(canopy, tmp_path):
    """Simulated: twelve plants on three days. Every second one yellows on the last."""
    for plant, day in np.ndindex(12, 3):
        pixels = canopy(plant % 2 * (day == 2), seed=3 * plant + day)
        Image.fromarray(pixels).save(tmp_path / f"P{plant}_2025-06-0{day + 1}.jpg")
    sheet = pd.DataFrame({"plant": [f"P{plant}" for plant in range(12)], "treatment": ["watered", "dry"] * 6})
    return tmp_path, sheet


@pytest.mark.slow
def test_a_folder_of_photos_gives_the_onset_in_colour_and_in_the_whole_photo(photos, monkeypatch):
    def colours(_, inputs, options):
        return np.array([np.asarray(Image.open(path)).mean(axis=(0, 1)) for path in inputs.sources])

    monkeypatch.setattr(measuring, "_ready_made", lambda name: "Can't download its weights.")
    monkeypatch.setattr(type(ONE_BACKBONE), "encode", colours)
    result = turgor.trial(photos[0], design=photos[1], plant_pattern="^(P[0-9]+)_")
    found = {row["measure"]: row["day"] for row in result.to_dict()["onsets"]}
    assert found["hue_deg"] == found["whole_photo"] == "2025-06-03" and found["green_cover"] is None
    turgor.report(result, photos[0] / "trial.html")
    assert "2025-06-03" in (photos[0] / "trial.html").read_text()


def test_a_formula_alone_fetches_no_model(photos, monkeypatch):
    monkeypatch.setattr(measuring, "_ready_made", pytest.fail)
    assert onsets(photos[0], design=photos[1], plant_pattern="^(P[0-9]+)_", value="hue_deg") == ["2025-06-03"]


@pytest.mark.slow
def test_leaves_that_the_ready_made_model_was_fitted_on_are_pointed_out(data):
    radish = pd.read_csv(data / "crop-drought/spectra.csv").query("species == 'Raphanus sativus'")
    assert "training_data" in codes(turgor.trial(radish, value="leaf_water_g_m2"))
    assert "training_data" not in codes(turgor.trial(radish, value="ndvi"))


@pytest.mark.parametrize("value", ["whole_spectrum", "lwi,whole_spectrum"])
def test_the_whole_spectrum_can_be_named_as_a_measure(drying, value, caplog):
    result = turgor.trial(drying, value=value)
    assert list(result.onsets["measure"]) == value.split(",") and result.onsets["day"].notna().all() and result.maps
    assert "leaf_water" not in caplog.text


def test_a_trees_years_are_no_replicates():
    table = pd.DataFrame({"tree": list(range(8)) * 3, "year": np.repeat([2022, 2023, 2024], 8)})
    table["treatment"] = np.where(table["tree"] % 2, "drought", "control")
    table["gs"] = np.random.default_rng(0).uniform(0.2, 0.3, len(table))
    with pytest.raises(turgor.InputError, match="more than one 'year'"):
        turgor.trial(table, value="gs")
    assert "8 plants, 3 days" in str(turgor.trial(table, value="gs", day="year"))
    assert "24 plants" in str(turgor.trial(table.rename(columns={"tree": "plant"}), value="gs"))
