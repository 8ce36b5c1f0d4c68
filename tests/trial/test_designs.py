"""Real designs, wild values and the user's own measures. The trials are simulated unless they take `data`."""

import base64
import io
import json
import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import turgor
from turgor.spectra.simulate import dry_down


def planted(sheet, effect=0.0, days=6, seed=0, **effects):
    """`sheet` has a row per plant. The treatment acts from day 4, and `effects` gives each column's levels' effects."""
    rng = np.random.default_rng(seed)
    level = 20 + 0.5 * rng.normal(size=len(sheet))
    for column, of_levels in effects.items():
        level += np.array(of_levels)[pd.factorize(sheet[column])[0]]
    rows = sheet.assign(plant=[f"P{n}" for n in range(len(sheet))], level=level)
    rows = rows.merge(pd.DataFrame({"day": range(1, days + 1)}), how="cross")
    acts = (rows["treatment"] == "dry") & (rows["day"] >= 4)
    return rows.assign(y=rows.pop("level") + rng.normal(size=len(rows)) + effect * acts)


def crossed(**levels):
    return pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)


def codes(result):
    return [finding.code for finding in result.findings]


ARMS = ["control", "dry"]
PLAIN = crossed(number=range(8), treatment=ARMS)[["treatment"]]


def test_blocks_are_removed_as_in_least_squares():
    rows = planted(crossed(block=range(6), treatment=ARMS), -3, block=[0, 9, -7, 4, 15, -12])
    result = turgor.trial(rows, value="y")
    fit = smf.ols("y ~ treatment + C(block)", rows[rows["day"] == 5]).fit()
    assert result.days[["low", "high"]].iloc[4].tolist() == pytest.approx(fit.conf_int().iloc[1].tolist())
    assert (result.formula, result.unit) == ("y ~ treatment + block", "plant") and result.onsets["day"].notna().all()


@pytest.mark.parametrize("heading", ["repeat", "_block"])
def test_the_formula_quotes_a_heading_that_is_no_name_in_r(heading):
    rows = planted(crossed(block=range(6), treatment=ARMS)).rename(columns={"block": heading})
    assert turgor.trial(rows, value="y", block=heading).formula == f"y ~ treatment + `{heading}`"


def test_the_plants_of_a_block_and_a_treatment_are_one_plot_unless_each_was_treated_alone():
    rows = planted(crossed(block=range(4), treatment=ARMS, rep=range(3)))
    result = turgor.trial(rows, value="y")
    assert result.formula == "y ~ treatment + block + (1|block:treatment)" and set(result.days["units"]) == {4}
    assert codes(result) == ["shared_unit"]
    assert set(turgor.trial(rows, value="y", tray="plant").days["units"]) == {12}
    one_block = turgor.trial(rows.drop(columns="rep").assign(block=1), value="y")
    assert set(one_block.days["units"]) == {12} and not one_block.findings


@pytest.mark.parametrize("trays", [False, True])
def test_a_genotype_that_is_unevenly_spread_is_no_effect_of_the_treatment(trays):
    sheet = pd.DataFrame({"treatment": np.repeat(ARMS, 16), "genotype": list("AAAB" * 4 + "ABBB" * 4)})
    sheet = sheet.assign(tray=np.arange(32) // 4) if trays else sheet
    assert turgor.trial(planted(sheet, genotype=[0, 8]).drop(columns="genotype"), value="y").spells.size
    assert turgor.trial(planted(sheet, genotype=[0, 8]), value="y").spells.empty
    assert turgor.trial(planted(sheet, -4, genotype=[0, 8]), value="y").onsets["day"].tolist() == ["4"]


def test_the_p_value_the_proven_day_and_the_beginning(cli, tmp_path):
    rows = planted(PLAIN, days=12)
    rows["y"] -= (rows["treatment"] == "dry") * np.maximum(rows["day"] - 3, 0) / 2
    rows.to_csv(tmp_path / "t.csv", index=False)
    found = json.loads(cli("trial", tmp_path / "t.csv", "--value", "y", "--json").out)
    (onset,) = found["onsets"]
    days = [int(onset[name]) for name in ("estimate_low", "estimate", "estimate_high", "day")]
    assert found["tests"][0]["p_value"] < 0.001 and days == sorted(days) and days[0] <= 4 <= days[2]
    assert found["formula"] == "y ~ treatment"


def test_the_order_of_the_rows_changes_nothing():
    rows = planted(PLAIN, -1)
    first, shuffled = (turgor.trial(each, value="y").tests for each in (rows, rows.sample(frac=1, random_state=0)))
    assert first["p_value"][0] == pytest.approx(shuffled["p_value"][0])


@pytest.mark.parametrize("spoil", [lambda y: -999, lambda y: 100 * y])
def test_wild_values_are_named_and_left_out(spoil):
    rows = planted(PLAIN, -4)
    is_spoilt = (rows["plant"] == "P3") & (rows["day"] > 2)
    result = turgor.trial(rows.assign(y=rows["y"].mask(is_spoilt, spoil(rows["y"]))), value="y")
    assert result.onsets["day"].tolist() == ["4"] and codes(result) == ["wild_values"]
    assert [each["plant"] for each in result.findings[0].evidence["values"]] == ["P3"] * 4


@pytest.mark.parametrize(
    "change", [lambda y, dry: y + 500 * dry, lambda y, dry: np.exp(y / 2), lambda y, dry: y * ~dry]
)
def test_huge_effects_and_skewed_values_are_not_wild(change):
    rows = planted(PLAIN)
    on_last_day = (rows["treatment"] == "dry") & (rows["day"] == 6)
    assert "wild_values" not in codes(turgor.trial(rows.assign(y=change(rows["y"], on_last_day)), value="y"))


@pytest.mark.parametrize("heading", ["psi (MPa)", "Stem water potential", "pdLWP", "Ψleaf"])
def test_water_potentials_of_both_signs_are_refused(heading):
    rows = planted(PLAIN, 4)
    rows[heading] = np.where(rows["day"] == 5, 1, -1) * rows.pop("y") / 20
    with pytest.raises(turgor.InputError, match="water potentials of both signs"):
        turgor.trial(rows, value=heading)


@pytest.mark.parametrize(
    ("heading", "written", "direction"),
    [
        ("psi", lambda y: -y / 20, "lower"),
        ("psi", lambda y: y / 20, "higher"),
        ("psi", lambda y: (y / 20).mask(y.index == 3, -999), "higher"),
        ("delta_psi", lambda y: y - 20, "higher"),
        ("turgor_potential", lambda y: 22 - y, "lower"),
    ],
)
def test_water_potentials_of_one_sign_and_differences_of_both_are_analysed(heading, written, direction):
    rows = planted(PLAIN, 4)
    rows[heading] = written(rows.pop("y"))
    onsets = turgor.trial(rows, value=heading).onsets
    assert onsets[["day", "direction"]].to_numpy().tolist() == [["4", direction]]


def test_predawn_and_daytime_water_potentials_are_two_measures():
    """The controls' midday round was missed on day 2, and the drought acts from day 4."""
    predawn, midday = planted(PLAIN, 4, seed=1), planted(PLAIN, 4, seed=2)
    midday = midday[(midday["treatment"] == "dry") | (midday["day"] != 2)]
    rows = pd.concat(
        [
            predawn.assign(time=[f"05:{n:02}" for n in predawn.index % 60], psi=-predawn["y"] / 100),
            midday.assign(time=[f"13:{n:02}" for n in midday.index % 60], psi=-midday["y"] / 20),
        ]
    )
    onsets = turgor.trial(rows, value="psi").onsets
    assert dict(zip(onsets["measure"], onsets["day"], strict=True)) == {"predawn psi": "4", "daytime psi": "4"}
    by_day_only = rows[rows["time"] > "12"]
    assert turgor.trial(by_day_only, value="psi").onsets["measure"].tolist() == ["psi"]
    named = rows.assign(time=np.where(rows["time"] > "12", "midday", "predawn"))
    assert turgor.trial(named, value="psi", within="time").onsets["measure"].tolist() == ["psi", "psi"]


@pytest.mark.parametrize(("day", "written"), [(1, "dry"), (3, "dry"), (6, "dry"), (3, "contrl")])
def test_a_slip_in_one_plant_s_treatment_is_refused(day, written):
    rows = planted(PLAIN, -4)
    plant = rows["plant"][rows["treatment"] != "dry"].iloc[0]
    rows.loc[(rows["plant"] == plant) & (rows["day"] == day), "treatment"] = written
    with pytest.raises(turgor.InputError, match=f"'{plant}' has the treatment '{written}' only on day {day}"):
        turgor.trial(rows, value="y")


@pytest.mark.parametrize("dry_days", [[4], [4, 5], [6]])
def test_a_treatment_that_is_written_only_while_it_lasts_is_no_slip(dry_days):
    rows = planted(PLAIN, -4)
    control = rows["treatment"][rows["treatment"] != "dry"].iloc[0]
    rows["treatment"] = rows["treatment"].where(rows["day"].isin(dry_days), control)
    assert turgor.trial(rows, value="y").tests[["units", "control_units"]].to_numpy().tolist() == [[8, 8]]


@pytest.fixture
def two_weeks(tmp_path):
    """Writes the days before and from day 4 to two files. `change` is applied to the second."""

    def write(change):
        rows = planted(PLAIN, -4)
        rows["gs"] = rows.pop("y") / 60
        rows[rows["day"] < 4].to_csv(tmp_path / "first.csv", index=False)
        change(rows[rows["day"] >= 4]).to_csv(tmp_path / "second.csv", index=False)
        return tmp_path / "first.csv", tmp_path / "second.csv"

    return write


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows.rename(columns={"plant": "Plant ID"}),
        lambda rows: rows.rename(columns={"plant": "tree"}),
        lambda rows: rows.assign(gs=1000 * rows["gs"]).rename(columns={"gs": "gs (mmol)"}),
    ],
)
def test_a_second_file_with_other_headings_gives_the_same_answer(two_weeks, change):
    expected = turgor.trial(*two_weeks(lambda rows: rows), value="gs").days
    assert len(expected) == 6
    pd.testing.assert_frame_equal(turgor.trial(*two_weeks(change), value="gs").days, expected)


def test_a_second_file_in_mmol_that_does_not_say_so_is_refused(two_weeks):
    with pytest.raises(turgor.InputError, match="in mol or in mmol"):
        turgor.trial(*two_weeks(lambda rows: rows.assign(gs=1000 * rows["gs"])), value="gs")


def test_one_scan_with_a_stale_white_reference_does_not_hide_the_whole_spectrum_s_difference(data):
    table = pd.read_csv(data / "milkweed" / "spectra.csv").groupby("treatment").sample(24, random_state=0)
    bands = [str(nm) for nm in range(400, 2401, 10)]
    sound = table[["treatment", *bands]].reset_index(names="plant")
    spoilt = sound.copy()
    spoilt.loc[0, bands] *= 1.8
    results = [turgor.trial(each, value="whole_spectrum") for each in (sound, spoilt)]
    assert results[1].input_counts.used == 48
    assert results[0].tests["p_value"][0] < 0.05
    assert results[1].tests["p_value"][0] == pytest.approx(results[0].tests["p_value"][0])


@pytest.mark.parametrize("written", ["09:{:02}", "9.{:02}"])
def test_controls_that_are_always_measured_first_are_a_finding(written):
    rows = planted(PLAIN)
    in_turn = rows["plant"].str[1:].astype(int)
    controls_first = in_turn + 20 * (rows["treatment"] == "dry")
    (finding,) = turgor.trial(rows.assign(time=controls_first.map(written.format)), value="y").findings
    assert (finding.code, finding.evidence["columns"]) == ("time_of_day", ["time"])
    assert not turgor.trial(rows.assign(time=in_turn.map(written.format)), value="y").findings


@pytest.mark.slow
def test_treatments_that_were_run_on_other_dates_have_no_onset_though_their_days_are_numbered(data):
    result = turgor.trial(data / "maize-pots" / "plants.csv", value="area_cm2", plant="barcode", day="day")
    confounded = {each.evidence["treatment"] for each in result.findings if each.code == "confounding"}
    assert confounded == {"Heat", "Drought_Heat"} and result.onsets.dropna(subset="day")["treatment"].tolist() == [
        "Drought"
    ]


def test_a_trial_that_could_show_nothing_says_so():
    rows = planted(crossed(number=range(2), treatment=ARMS)[["treatment"]], days=1)
    assert "too_small" in codes(turgor.trial(rows.assign(y=[3, 5, 8, 9]), value="y"))
    assert not turgor.trial(planted(PLAIN), value="y").findings


@pytest.fixture(scope="module")
def spectra():
    table = dry_down().drop(columns="tray")
    return table[[column for column in table if not column.isdigit() or int(column) % 10 == 0]]


def test_wavelengths_and_formulas_are_measures(spectra):
    result = turgor.trial(spectra, value="1450,(R1300 - R1450) / log10(r900)^2")
    expected = spectra.assign(formula=(spectra["1300"] - spectra["1450"]) / np.log10(spectra["900"]) ** 2)
    means = expected[expected["treatment"] == "drought"].groupby("day")[["1450", "formula"]].mean()
    np.testing.assert_allclose(result.days["mean"], means.to_numpy().T.ravel(), rtol=1e-4)


@pytest.mark.parametrize("value", ["R1450.real", "R1450 +", "open(R1450)", "R1450 if 1 else 2", "R9000", "R900" * 99])
def test_anything_else_is_refused(spectra, value):
    with pytest.raises(turgor.InputError):
        turgor.trial(spectra, value=value)


def test_water_leads_and_gas_exchange_in_the_same_table_is_analysed(spectra):
    gs = np.where(spectra["treatment"] == "drought", 0.1, 0.3) + np.random.default_rng(0).normal(0, 0.02, len(spectra))
    result = turgor.trial(spectra.assign(gs_mol_m2_s=gs))
    leading = set(result.onsets["measure"][~result.onsets["exploratory"]])
    assert {"gs_mol_m2_s", "wi", "lwi", "whole_spectrum"} <= leading and "ndvi" not in leading
    (unanalysed,) = [each for each in result.findings if each.code == "unanalysed_columns"]
    assert unanalysed.evidence["columns"] == ["water_potential_mpa"]


def test_refused_inputs_and_pooled_species_reach_the_verdict(spectra, tmp_path):
    table = spectra.assign(
        id=[f"s{row}" for row in range(len(spectra))], species=pd.factorize(spectra["plant"])[0] // 2 % 2
    )
    table.loc[5, [name for name in table if name.isdigit()]] = 0.99
    result = turgor.trial(table)
    assert {"refused_inputs", "pooled_species"} <= set(codes(result))
    verdict = turgor.report(result, tmp_path / "t.html").read_text(encoding="utf-8").split("<nav")[0]
    assert "s5 (" in verdict and "2 species" in verdict


def test_the_page_claims_a_baseline_only_where_there_is_one_and_its_downloads_are_whole(tmp_path):
    name = "Raphanus sativus var. longipinnatus, under drought"
    rows = planted(PLAIN, -4)
    rows = rows.assign(late=rows["y"].where(rows["day"] > 2)).replace("dry", name)
    result = turgor.trial(rows, value="y,late", start=3)
    page = turgor.report(result, tmp_path / "t.html").read_text(encoding="utf-8")
    assert "was allowed for in y." in page
    download = re.search(r'download="each-day-s-differences.csv" href="data:text/csv;base64,([^"]+)', page)[1]
    days = pd.read_csv(io.BytesIO(base64.b64decode(download)))
    np.testing.assert_allclose(days["difference"], result.days["difference"], rtol=1e-12)
    assert set(days["treatment"]) == {name}
    figures = result.figures()
    assert len(figures) == 3 and all(figure.axes[-1].get_xlabel() for figure in figures.values())
