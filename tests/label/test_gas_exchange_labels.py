import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_ind

import turgor
from turgor.core.errors import InputError
from turgor.steps.label.early_drought import student_p
from turgor.steps.label.gas_exchange import label_gas_exchange


def labelled(rows, **choices):
    return label_gas_exchange(rows, **{"control": "control", "day": "day"} | choices).to_frame()


@pytest.fixture(scope="module")
def eucalyptus(data):
    return labelled(data / "eucalyptus/gas_exchange.csv")


def test_eucalyptus_tests_equal_the_expected_ones(data, eucalyptus):
    expected = pd.read_csv(data / "eucalyptus/expected_t_tests.csv", dtype={"day": str}).set_index("day")
    found = eucalyptus[eucalyptus["treatment"] == "drought"].groupby("day").first().loc[expected.index]
    ours = ["p_A", "p_E", "p_gs", "control_gs", "treated_gs"]
    np.testing.assert_allclose(found[ours], expected[[*ours[:3], "gs_control", "gs_drought"]], rtol=1e-3)
    np.testing.assert_array_equal(found[["n_control_gs", "n_treated_gs"]], expected[["n_control", "n_drought"]])


def test_eucalyptus_labels(eucalyptus):
    dry = eucalyptus[eucalyptus["treatment"] == "drought"]
    days = dry.groupby("stress")["day"].unique().map(list).to_dict()
    assert days["early_drought"] == ["16", "23", "30", "65", "72", "79"]
    assert days[""] == ["86", "93", "106"]
    assert dry.loc[dry["day"] == "93", "reason"].str.contains("E has 12 control and 0 treated").all()
    assert dry.loc[dry["day"] == "79", "flags"].str.contains("collapsed.*few plants").all()
    assert set(eucalyptus.loc[eucalyptus["treatment"] == "control", "stress"]) == {"normal", ""}


def test_the_figure_marks_each_variables_significant_days():
    rows = pd.concat([leaves("D10"), leaves("D2", (0.5, 1, 0.5)), leaves("D1", (1, 1, 1))])
    labels = label_gas_exchange(rows, control="control")
    assert [[text.get_position()[0] for text in axes.texts] for axes in labels.plot().axes] == [[2, 10], [10], [2, 10]]
    assert repr(labels) == "<turgor.GasExchangeLabels: 25 normal, 5 early_drought>"


GROUP = st.lists(st.integers(0, 1000), min_size=2, max_size=9, unique=True).map(lambda values: np.array(values) / 10)


@given(GROUP, GROUP)
def test_students_test_equals_scipys(first, second):
    assert student_p(first, second) == pytest.approx(ttest_ind(first, second).pvalue)


def leaves(day="1", drop=(0.5, 0.5, 0.5), plants=5, treatment="dry", **columns):
    rows = []
    for name, factors in (("Control", (1, 1, 1)), (treatment, drop)):
        for plant in range(plants):
            values = np.array([20, 5, 0.4]) * factors * (1 + plant / 20)
            rows += [[f"{name}{plant}", day, name, *values * leaf] for leaf in (0.9, 1.1)]
    return pd.DataFrame(rows, columns=["plant", "day", "treatment", "A", "E", "gs"]).assign(**columns)


def outcome(frames, by="day", **choices):
    labels = labelled(pd.concat(frames, ignore_index=True), **choices)
    return labels[labels["treatment"] != "Control"].groupby(by, sort=False)["stress"].agg(set).map(set.pop).to_dict()


def test_each_species_is_tested_against_its_own_controls(data):
    table = pd.read_csv(data / "crop-drought" / "spectra.csv").filter(regex=r"^\D")
    together = label_gas_exchange(table, control="watered")
    for species, own in table.groupby("species"):
        alone = label_gas_exchange(own, control="watered").to_frame()
        found = together.to_frame().query("species == @species")
        assert found["stress"].tolist() == alone["stress"].tolist(), species
        np.testing.assert_allclose(found["p_gs"].astype(float), alone["p_gs"].astype(float))
    assert [axes.get_title() for axes in together.plot().axes[:3]] == sorted("species " + table["species"].unique())


def test_all_three_must_be_lower():
    days = [leaves("10"), leaves("2", (0.5, 1, 0.5)), leaves("3", (2, 2, 2)), leaves("4", plants=1)]
    assert list(outcome(days).items()) == [("2", "normal"), ("3", "normal"), ("4", ""), ("10", "early_drought")]


def test_leaves_are_averaged_before_the_test():
    first = labelled(leaves()).iloc[0]
    assert (first["A"], first["leaves"], first["n_control_A"]) == (pytest.approx(20), 2, 5)


def test_late_drought_starts_on_the_named_day_of_each_batch():
    days = [leaves(day, batch=batch) for batch in "AB" for day in ("9", "10")]
    found = outcome(days, ["batch", "day"], batch="batch", symptoms_from={"A": "10"})
    assert [key for key, label in found.items() if label == "late_drought"] == [("A", "10")]
    dated = [leaves("30/07/2024 10:00"), leaves("01/08/2024 10:00")]
    assert outcome(dated, symptoms_from="2024-07-31") == {
        "30/07/2024": "early_drought",
        "01/08/2024": "late_drought",
    }
    with pytest.raises(InputError, match="not written as the days are"):
        outcome(dated, symptoms_from=9)


def test_each_batch_and_treatment_meets_its_own_controls():
    batches = [leaves(batch="A"), leaves(drop=(1, 1, 1), batch="B")]
    assert outcome(batches, "batch", batch="batch") == {"A": "early_drought", "B": "normal"}
    treatments = [leaves(), leaves(drop=(1, 1, 1), treatment="mild")]
    assert outcome(treatments, "treatment") == {"dry": "early_drought", "mild": "normal"}


def test_an_impossible_value_is_flagged_and_spoils_no_test():
    rows = leaves()
    rows.loc[0, "gs"] = -50
    labels = labelled(rows)
    assert labels["flags"][0] == "impossible gs left out"
    assert labels["stress"].iloc[-1] == "early_drought"


def test_a_porometer_has_no_a():
    with pytest.raises(InputError, match=r"porometer.*variables='E,gs'"):
        outcome([leaves(A=np.nan)])
    assert outcome([leaves(A=np.nan)], variables=("E", "gs")) == {"1": "early_drought"}


def test_mistakes_in_the_treatments_are_refused():
    with pytest.raises(InputError, match="Control, dry"):
        outcome([leaves()], control="watered")
    rows = leaves()
    rows.loc[0, "treatment"] = "dry"
    with pytest.raises(InputError, match="'Control0' has more than one treatment"):
        outcome([rows])


def test_the_design_sheet_adds_the_treatment(tmp_path):
    rows, sheet = leaves(), tmp_path / "design.csv"
    rows[["plant", "treatment"]][:-2].rename(columns={"plant": "Tree no."}).to_csv(sheet, index=False)
    labels = labelled(rows.drop(columns="treatment"), design=sheet)
    assert labels["stress"].tolist() == ["normal"] * 5 + ["early_drought"] * 4 + [""]
    assert labels["reason"].iloc[-1] == "no treatment is given"
    sheet.write_text("plant,treatment\ndry0,dry\ndry0,control\n")
    with pytest.raises(InputError, match="more than one row"):
        labelled(rows.drop(columns="treatment"), design=sheet)


def test_a_log_and_a_sheet_that_put_a_plant_in_two_treatments_are_refused():
    sheet = leaves()[["plant", "treatment"]].drop_duplicates()
    stuck = leaves().assign(treatment=["Control"] * 12 + ["dry"] * 8)
    with pytest.raises(InputError, match="'dry0' is 'dry', but in the data it is 'Control'"):
        labelled(stuck, design=sheet)


def test_spellings_of_a_day_number_are_one_day():
    labels = labelled(leaves().assign(day=["D3", "3"] * 10), symptoms_from="day 3")
    assert labels["stress"].tolist() == ["normal"] * 5 + ["late_drought"] * 5


def test_plant_and_day_can_come_from_patterns():
    rows = pd.concat([leaves("1", (1, 1, 1)), leaves("8")])
    rows = rows.assign(tag=rows.pop("plant") + "_d" + rows.pop("day"))
    labels = label_gas_exchange(rows, control="control", plant_pattern="^(.+)_", day_pattern=r"_d(\d+)").to_frame()
    assert labels.iloc[-1][["plant", "day", "stress", "leaves"]].tolist() == ["dry4", "8", "early_drought", 2]


def test_leaves_too_far_apart_are_not_averaged_whatever_their_columns():
    rows = leaves(Tisch="Nord")
    rows.loc[1, ["Tisch", "A", "E", "gs"]] = "West", 2, 0.4, 0.02
    first = labelled(rows).iloc[0]
    assert (first["stress"], first["n_control_A"] is pd.NA, np.isnan(first["gs"])) == ("", True, True)
    assert "'Tisch'" in first["reason"]
    assert labelled(rows.drop(columns="Tisch"))["stress"].tolist() == labelled(rows)["stress"].tolist()
    assert labelled(leaves(Blatt=["1", "2"] * 10))["stress"].ne("").all()


def test_many_leaves_may_span_a_wide_range():
    rows = pd.DataFrame({"plant": "T1", "day": 1, "gs": np.geomspace(0.05, 0.45, 8)})
    assert label_gas_exchange(rows).table["gs"].tolist() == [pytest.approx(rows["gs"].mean())]


def test_a_sheet_may_number_its_plants_afresh_in_each_block():
    rows = leaves(plants=6)
    rows = rows.assign(block=rows.index // 2 % 2, plant=rows.index // 4)
    sheet = rows[["block", "plant", "treatment"]].drop_duplicates()
    labels = labelled(rows.drop(columns="treatment"), design=sheet)
    assert labels["stress"].tolist() == ["normal"] * 6 + ["early_drought"] * 6


def test_a_file_of_dry_plants_alone_has_the_unit_of_the_others(tmp_path):
    rows = leaves(drop=(0.02, 0.02, 0.005))
    rows["gs"] *= 1000
    for name, plants in rows.groupby("treatment"):
        plants.to_csv(tmp_path / f"{name}.csv", index=False)
    assert labelled(tmp_path).iloc[5][["stress", "gs"]].tolist() == ["early_drought", pytest.approx(0.002)]


@pytest.mark.slow
def test_results_go_straight_to_train(small_trial):
    small_trial = small_trial.assign(day=pd.factorize(small_trial["date"])[0])
    small_trial["treatment"] = np.where(pd.factorize(small_trial["plant"])[0] % 2, "dry", "wet")
    scans = small_trial[["plant", "day", *filter(str.isdigit, small_trial)]]
    rows = small_trial[["plant", "day", "treatment"]].drop_duplicates(["plant", "day"])
    control = rows["treatment"].iloc[0]
    level = np.where(rows["treatment"] == control, 1, 0.4) * np.linspace(1, 1.2, len(rows))
    labels = turgor.label_gas_exchange(rows.assign(A=20 * level, E=5 * level, gs=0.4 * level), control=control)
    assert labels.to_frame()["day"].dtype == rows["day"].dtype
    model = turgor.train(turgor.convert(scans, average=True), labels=labels, method="plsda")
    assert model.target.classes == ("normal", "early_drought")


@pytest.mark.parametrize("more", [{}, {"treatment": "dry"}])
def test_without_controls_a_porometer_s_leaves_are_averaged_per_plant_and_day(cli, tmp_path, more):
    rows = pd.DataFrame({"plant": list("aabab"), "day": [1, 1, 1, 2, 2], "gs": [0.2, 0.3, 0.4, 0.1, 0.15], **more})
    rows.to_csv(tmp_path / "leaves.csv", index=False)
    done = cli("label", "gas-exchange", tmp_path / "leaves.csv", "-o", tmp_path / "gs.csv")
    means = pd.read_csv(tmp_path / "gs.csv")
    assert means[["plant", "day", "gs", "leaves"]].to_numpy().tolist() == [
        ["a", 1, 0.25, 2],
        ["b", 1, 0.4, 1],
        ["a", 2, 0.1, 1],
        ["b", 2, 0.15, 1],
    ]
    assert "stress" not in means and "--target gs" in done.err and (tmp_path / "gs-time-course.png").exists()
