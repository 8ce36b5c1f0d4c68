import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import matthews_corrcoef

import turgor
from turgor.core.target import Target
from turgor.methods import pls
from turgor.spectra.simulate import drought_trial
from turgor.training.labels import infer_target, is_labelled


def train(table, **options):
    return turgor.train(table, method="plsda", **options)


@pytest.mark.slow
def test_shuffled_labels_with_every_row_three_times_show_no_skill(data, caplog):
    table = pd.read_csv(data / "tomato" / "prospe_IR2.csv")
    table["y"] = np.random.default_rng(0).permutation(table["y"])
    model = train(pd.concat([table] * 3), target="y")
    assert model.validation.plants <= 362
    assert not model.validation.skill
    assert model.validation.metrics["mcc"].value < 0.2
    assert (model.predict(table)["status"] == "ok").mean() > 0.9
    assert "no skill" in caplog.text


@pytest.mark.slow
def test_no_fit_sees_a_plant_that_scores_it(small_trial, monkeypatch):
    real, tested = pls.fit, []

    def spy(task):
        fit, seen = real(task), set(task.plants)

        def scores(x):
            if len(seen) < 24:
                plants = {plant_of[row.tobytes()] for row in x}
                assert not plants & {plant_of[row.tobytes()] for row in task.x}
                tested.extend(plants)
            return fit.scores(x)

        return type(fit)(**vars(fit) | {"scores": scores})

    samples = turgor.read(small_trial)
    plant_of = dict(zip((row.tobytes() for row in samples.inputs.values), samples.column("plant"), strict=True))
    monkeypatch.setattr(pls, "fit", spy)
    assert train(samples).validation.group == "plant"
    assert sorted(tested) == sorted(set(small_trial["plant"]))


@pytest.mark.slow
def test_a_class_on_one_of_nine_trees_is_named_as_not_validated(cli, tmp_path):
    table = drought_trial(plants=9, days=5).rename(columns={"plant": "Tree No."})
    table.loc[table["Tree No."] == "P02", "stress"] = "late_drought"
    table.to_csv(tmp_path / "t.csv", index=False)
    done = cli("train", tmp_path / "t.csv", "--method", "plsda", "-o", tmp_path / "m.turgor")
    assert "'Tree No.'" in done.err
    assert "'late_drought' is not validated" in done.out


def test_a_rare_class_leads_the_summary(cli, tmp_path):
    table = drought_trial(plants=90, days=1)
    table = table[(table["stress"] == "normal") | (table["plant"] <= "P10")]
    table.to_csv(tmp_path / "t.csv", index=False)
    out = cli("train", tmp_path / "t.csv", "-o", tmp_path / "m.turgor").out
    assert out.index("rare class 'early_drought'") < out.index("MCC") < out.index("to be right")
    probabilities = turgor.load(tmp_path / "m.turgor").predict(table).filter(like="p_").dropna()
    assert probabilities.to_numpy().min() >= 0
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=2e-6)  # each has six digits


@pytest.mark.slow
def test_skipping_validation_changes_no_prediction(small_trial, small_model):
    model = train(small_trial, validate=False)
    assert model.validation is None
    pd.testing.assert_frame_equal(model.predict(small_trial), small_model.predict(small_trial))


@pytest.mark.slow
def test_labels_and_plants_as_people_type_them(small_trial, small_model):
    table = small_trial.copy()
    table.loc[::5, "stress"] = table["stress"].str.upper() + " "
    table.loc[::7, "plant"] = table["plant"].str.lower()
    model = train(pd.concat([table, drought_trial(2, 1, seed=9)[list(table)].assign(stress="NA")]))
    assert model.validation == small_model.validation


@pytest.mark.parametrize("form", ["{}.0", "00{}"])
@pytest.mark.slow
def test_a_plant_whose_number_a_spreadsheet_respelt_is_one_plant(small_trial, form):
    numbers = small_trial["plant"].str[1:].astype(int).astype(str)
    mixed = numbers.where(small_trial["date"] > small_trial["date"].min(), numbers.map(form.format))
    assert train(small_trial.assign(plant=mixed)).validation.plants == 24


@pytest.mark.slow
def test_plants_are_found_by_a_pattern_or_by_plant_without_a_label_sheet(small_trial, cli, tmp_path):
    named = small_trial.assign(id=small_trial["plant"] + "_" + small_trial["id"]).rename(columns={"plant": "code"})
    named.to_csv(table := tmp_path / "t.csv", index=False)
    assert train(named, plant_pattern="^([^_]+)_").validation.plants == 24
    done = cli("train", table, "--method", "plsda", "--plant", "code", "--json", "-o", tmp_path / "m.turgor")
    assert json.loads(done.out)["validation"]["plants"] == 24


@pytest.mark.slow
def test_rows_without_a_plant_are_in_no_score(small_trial):
    model = train(small_trial.assign(plant=small_trial["plant"].mask(small_trial.index < 6, "")))
    assert (model.validation.samples, model.provenance.samples) == (66, 72)


@pytest.mark.parametrize(
    ("labels", "order", "kind", "classes"),
    [
        (["10", "2", "2.0"], None, "classes", ("2", "10")),
        (["dry", "wet"], ["wet", "damp", "dry"], "ordered", ("wet", "dry")),
        (["high", "None", "low"], None, "ordered", ("none", "low", "high")),
        (["-0,5", "-1"], None, "value", ()),
        (list(map(str, range(20))), None, "value", ()),
    ],
)
def test_the_kind_of_target(labels, order, kind, classes):
    target = infer_target(pd.Series(labels, name="y"), order)
    assert (target.kind, target.classes) == (kind, classes)


def test_json_has_the_promised_keys(cli, small_trial, tmp_path):
    folder = tmp_path / "pêcher 桃"
    folder.mkdir()
    small_trial.to_csv(folder / "t.csv", index=False)
    result = json.loads(cli("train", folder / "t.csv", "--json", "-o", folder / "m.turgor").out)
    assert (result["samples"], result["method"], result["validation"]["group"]) == (72, "auto", "plant")
    assert result["validation"]["skill"] is True
    assert set(result["validation"]["metrics"]["mcc"]) == {"value", "low", "high"}
    assert all({"code", "message"} <= set(finding) for finding in result["findings"])
    assert str(tmp_path).encode() not in (folder / "m.turgor").read_bytes()


@pytest.mark.parametrize(
    ("change", "arguments", "message"),
    [
        (lambda t: t, ["--target", "nothing"], "no column 'nothing'"),
        (lambda t: t, ["--method", "fast"], "Choose from"),
        (lambda t: t, ["--order", "normal,wilted"], "'early_drought', which --order lacks"),
        (lambda t: t.drop(columns="stress"), [], "--target"),
        (lambda t: t.assign(stress="normal"), [], "only 'normal'"),
        (lambda t: t[t["plant"] < "P03"], [], "three plants"),
        (lambda t: t.assign(**{"550": t["550"].astype(object).mask(t.index == 4, "oops")}), [], "oops"),
    ],
)
def test_a_mistake_exits_2_and_leaves_the_output(cli, small_trial, tmp_path, change, arguments, message):
    change(small_trial).to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "m.turgor").write_text("earlier")
    done = cli("train", tmp_path / "t.csv", *arguments, "-o", tmp_path / "m.turgor")
    assert (done.code, done.out) == (2, "")
    assert message in done.err
    assert (tmp_path / "m.turgor").read_text() == "earlier"


@pytest.mark.parametrize("rows_in_percent", [20, 52])
def test_a_table_in_two_units_is_not_trained_on(small_trial, small_model, rows_in_percent):
    table, bands = small_trial.copy(), [column for column in small_trial if column.isdigit()]
    table.loc[: rows_in_percent - 1, bands] *= 100
    with pytest.raises(turgor.InputError, match="20 of 72 spectra"):
        train(table)
    assert (small_model.predict(table)["status"] == "unfamiliar").sum() == 20


def test_a_model_never_replaces_a_table(cli, small_trial, tmp_path):
    for name in ("a.csv", "b.csv"):
        small_trial.to_csv(tmp_path / name, index=False)
    done = cli("train", tmp_path / "a.csv", "-o", tmp_path / "b.csv")
    assert (done.code, (tmp_path / "b.csv").read_bytes()) == (2, (tmp_path / "a.csv").read_bytes())


def test_a_dash_is_a_missing_label_unless_a_plus_stands_against_it():
    assert is_labelled(pd.Series(["none", "-", "#DIV/0!", "ND"])).tolist() == [True, False, False, True]
    assert is_labelled(pd.Series(["+", "-", ""])).tolist() == [True, True, False]


@pytest.mark.parametrize("form", ["{}%", "−{}", "{},5 %"])
def test_numbers_as_spreadsheets_show_them_are_a_value(form):
    assert infer_target(pd.Series([form.format(each) for each in range(60, 80)], name="rwc"), None).is_value


@pytest.mark.parametrize(
    ("column", "classes", "stressed"),
    [
        ("stress", ("low", "high"), ("high",)),
        ("Water stress level", ("none", "moderate", "high"), ("moderate", "high")),
        ("label", ("normal", "late_drought"), ("late_drought",)),
        ("stress", ("turgid", "wilted"), ("wilted",)),
        ("stress", ("none", "mild", "moderate", "severe"), ()),
        ("stress", ("turgid", "wilted", "severely wilted"), ()),
        ("stress", ("control", "early_drought", "severe_drought"), ()),
        ("stress", ("moderate", "high"), ()),
        ("stress", ("high", "low"), ()),
        ("irrigation", ("low", "high"), ()),
        ("drought_tolerance", ("low", "high"), ()),
    ],
)
def test_only_labels_known_to_be_stress_call_for_water(column, classes, stressed):
    assert Target(column, "ordered", classes).stressed_classes == stressed


@pytest.mark.slow
def test_held_out_rows_give_the_score_and_stay_out_of_the_file(cli, small_trial, small_model, tmp_path):
    small_trial.to_csv(tmp_path / "t.csv", index=False)
    arguments = ("train", tmp_path / "t.csv", "--method", "plsda", "-o", tmp_path / "m.turgor")
    assert cli(*arguments, "--held-out", tmp_path / "h.csv").code == 0
    rows = pd.read_csv(tmp_path / "h.csv")
    assert list(rows["measured"]) == list(small_trial["stress"]) and list(rows["date"]) == list(small_trial["date"])
    assert rows.groupby("plant")["fold"].nunique().max() == 1 and rows["fold"].nunique() == 5
    mcc = matthews_corrcoef(rows["measured"], rows["prediction"])
    assert mcc == pytest.approx(small_model.validation.metrics["mcc"].value)
    assert turgor.load(tmp_path / "m.turgor").held_out is None
    assert cli(*arguments, "--held-out", tmp_path / "t.csv").code == 2
    assert cli(*arguments, "--held-out", tmp_path / "h.csv", "--no-validate").code == 2


def test_the_summary_is_brief_and_calls_groups_what_they_are(cli, small_trial, tmp_path):
    small_trial.rename(columns={"tray": "Species_Code"}).to_csv(tmp_path / "t.csv", index=False)
    arguments = ("train", tmp_path / "t.csv", "--group", "Species_Code", "--method", "plsda", "-o", tmp_path / "m")
    brief, whole = cli(*arguments).out, cli(*arguments, "--verbose").out
    assert "3 species" in brief and "3 plants" not in whole
    for part in ("Note [learning_curve]", "specificity"):
        assert part in whole and part not in brief


def test_training_can_be_cancelled(small_trial):
    def stop(progress):
        if progress.done == 2:
            raise turgor.Cancelled

    with pytest.raises(turgor.Cancelled):
        train(small_trial, progress=stop)


def test_percentages_with_and_without_their_sign_are_refused(small_trial):
    with pytest.raises(turgor.InputError, match="both '20%' and '21'"):
        train(small_trial, target=[f"{20 + row}{'%' * (row % 2 == 0)}" for row in range(72)])


def test_water_potentials_need_one_sign_and_either_will_do(small_trial):
    potential = small_trial["water_potential_mpa"]
    one_day_as_on_the_gauge = potential.mask(small_trial["date"] == small_trial["date"].max(), -potential)
    with pytest.raises(turgor.InputError, match="water potentials of both signs"):
        train(small_trial.assign(psi=one_day_as_on_the_gauge), target="psi")
    assert train(small_trial.assign(psi=-potential), target="psi", validate=False).value_range[0] > 0


@pytest.mark.slow
def test_held_out_rows_have_their_plant_and_day_but_not_a_sheet_s_workings(small_trial):
    gs = np.where(small_trial.stress == "normal", 0.4, 0.1) + np.random.default_rng(0).normal(0, 0.01, len(small_trial))
    leaves = small_trial[["plant", "date"]].assign(gs=gs, treatment=np.where(small_trial.plant < "P13", "wet", "dry"))
    spectra = small_trial[["id", "plant", "date", *filter(str.isdigit, small_trial)]]
    for control in ("wet", None):
        labels = turgor.label_gas_exchange(leaves, control=control, variables="gs")
        held_out = turgor.train(spectra, labels=labels, target="gs", method="plsr", components=2).held_out
        own = set(held_out.columns[held_out.columns.get_loc("fold") :]) - {"stress"}
        assert own == {"fold", "measured", "plant", "date", "treatment", "A", "E", "gs"}
        assert held_out.measured.to_numpy() == pytest.approx(gs) and held_out.groupby("plant").fold.nunique().max() == 1


@pytest.mark.slow
def test_the_methods_paragraph_names_the_tuned_constants(small_model, small_trial, tmp_path):
    for result in (replace(small_model, study=None, scored=None), turgor.compare(small_trial, methods="plsda")):
        methods = turgor.report(result, tmp_path / "r.html").read_text(encoding="utf-8").partition('id="methods"')[2]
        assert all(constant in methods for constant in ("1 + 6/n", "4.5/n − 2.5/m", "0.03"))
