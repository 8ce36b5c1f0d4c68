import json

import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.metrics import matthews_corrcoef

import turgor
from turgor.spectra.simulate import drought_trial

NEW = drought_trial(plants=20, days=2, seed=4)
NEW["plant"] = "new " + NEW["plant"]


def test_evaluate_agrees_with_predict(small_model):
    expected = matthews_corrcoef(NEW["stress"], small_model.predict(NEW, force=True)["prediction"])
    assert turgor.evaluate(small_model, NEW).metrics["mcc"].value == pytest.approx(expected)


def test_a_test_set_that_lacks_a_class_is_matched_by_name(small_model):
    evaluation = turgor.evaluate(small_model, NEW[NEW["stress"] == "early_drought"])
    assert [sum(row) for row in evaluation.confusion] == [0, 20]
    found = small_model.predict(NEW[NEW["stress"] == "early_drought"], force=True)["prediction"]
    assert evaluation.metrics["accuracy"].value == pytest.approx(found.eq("early_drought").mean())


def test_an_unknown_class_is_refused(small_model):
    with pytest.raises(turgor.InputError, match="'wilted', but the model knows only"):
        turgor.evaluate(small_model, NEW.assign(stress="wilted"))


def codes(result):
    return {finding.code: finding.severity for finding in result.findings}


def test_training_rows_are_no_test(small_model, small_trial, cli, tmp_path):
    assert turgor.evaluate(small_model, pd.concat([small_trial, NEW[list(small_trial)]])).samples == len(NEW)
    small_model.save(tmp_path / "m.turgor")
    small_trial.to_csv(tmp_path / "t.csv", index=False)
    assert cli("evaluate", tmp_path / "m.turgor", tmp_path / "t.csv").out.startswith("Serious [training_data]")
    assert not turgor.evaluate(tmp_path / "m.turgor", small_trial.round(4)).skill


@pytest.mark.slow
def test_later_readings_of_training_plants_are_no_test(small_model, small_trial):
    others = NEW[list(small_trial)]
    later = others.assign(plant=others["plant"].str.removeprefix("new "))

    def evaluated(*frames, **options):
        result = turgor.evaluate(small_model, pd.concat(frames), **options)
        return result.samples, result.skill, codes(result)

    first = later["plant"] <= "P06"
    assert evaluated(small_trial, later[first], others[~first]) == (28, True, {"training_data": "warning"})
    assert evaluated(small_trial, later) == (40, False, {"training_data": "serious"})
    assert evaluated(later) == (40, False, {"training_names": "serious"})
    assert evaluated(later[first], others[~first]) == (28, True, {"training_names": "warning"})
    assert evaluated(later, new_plants=True) == evaluated(others) == (40, True, {})


@pytest.mark.parametrize("names", ["kept", "changed", "dropped"])
@pytest.mark.slow
def test_rescans_of_plants_without_an_effect_show_no_skill(names, marked_plants, cli, tmp_path):
    table = marked_plants(plants=10, scans=7, seed=1)
    first, rescans = table[table.index % 7 < 5], table[table.index % 7 >= 5]
    rescans = {"changed": rescans.assign(plant=rescans["plant"] + 100), "dropped": rescans.drop(columns="plant")}.get(
        names, rescans
    )
    turgor.train(first, method="plsda").save(tmp_path / "m.turgor")
    rescans.to_csv(tmp_path / "t.csv", index=False)
    arguments = ("evaluate", tmp_path / "m.turgor", tmp_path / "t.csv")
    assert json.loads(cli(*arguments, "--json").out)["validation"]["skill"] is False
    assert "On new" not in cli(*arguments).out
    if names != "dropped":
        assert json.loads(cli(*arguments, "--json", "--new-plants").out)["validation"]["skill"] is True


def test_a_confounded_test_set_is_no_evidence(small_model):
    confounded = NEW.assign(date=NEW["stress"].map({"normal": "2025-06-02", "early_drought": "2025-06-20"}))
    assert codes(turgor.evaluate(small_model, confounded))["confounding"] == "serious"


@pytest.mark.slow
def test_a_comparison_as_a_frame(small_trial):
    comparison = turgor.compare(small_trial, methods="plsda")
    (row,) = comparison.to_frame().to_dict("records")
    assert (row["method"], row["mcc"]) == ("plsda", comparison.entries[0].held_out.metrics["mcc"].value)
    assert repr(comparison) == f"<turgor.Comparison by MCC: plsda {row['mcc']:.2f}>"
    assert "plsda" in comparison._repr_html_() and comparison.plot().axes


@pytest.mark.slow
def test_compare_scores_a_method_as_train_does(small_trial, small_model):
    best, other = turgor.compare(small_trial, methods=["plsda", "auto"]).entries
    assert {entry.method: entry for entry in (best, other)}["plsda"].held_out == small_model.validation
    lead = best.held_out.metrics["mcc"].value - other.held_out.metrics["mcc"].value
    assert best.behind is None
    assert other.behind.value == pytest.approx(lead)
    assert best.gap == pytest.approx(best.training["mcc"] - best.held_out.metrics["mcc"].value)


@pytest.mark.slow
def test_imbalance_leaves_the_test_folds_whole(cli, small_trial, tmp_path):
    small_trial.to_csv(tmp_path / "t.csv", index=False)
    arguments = ("compare", tmp_path / "t.csv", "--methods", "plsda", "--imbalance", "1,10")
    entries = json.loads(cli(*arguments, "--json").out)["entries"]
    assert [(entry["ratio"], entry["held_out"]["samples"]) for entry in entries] == [(1, 72), (10, 72)]
    assert "ratio of 10 to 1" in cli(*arguments).out
    assert cli(*arguments[:-1], "ten").code == 2


@pytest.mark.parametrize("column", ["water_potential_mpa", "wilt"])
@pytest.mark.slow
def test_no_other_column_stands_in_for_numbers(small_trial, column):
    scored = small_trial.assign(wilt=1 * (small_trial["stress"] == "normal"))
    model = turgor.train(scored, target=column, method="plsda", validate=False)
    coded = NEW.drop(columns="water_potential_mpa").assign(stress=1 * (NEW["stress"] != "normal"))
    for use in (turgor.evaluate, turgor.adapt):
        with pytest.raises(turgor.InputError, match=f"no column '{column}'"):
            use(model, coded)


def test_a_perfect_score_on_few_plants_is_not_certain(small_model, cli, tmp_path):
    found = small_model.predict(NEW, force=True)
    right = NEW[found["prediction"] == NEW["stress"]].drop_duplicates("plant").groupby("stress").head(2)
    small_model.save(tmp_path / "m.turgor")
    right.to_csv(tmp_path / "t.csv", index=False)
    result = json.loads(cli("evaluate", tmp_path / "m.turgor", tmp_path / "t.csv", "--json").out)
    accuracy = result["validation"]["metrics"]["accuracy"]
    assert accuracy == {"value": 1, "low": pytest.approx(binomtest(4, 4).proportion_ci().low), "high": 1}
    assert [each["code"] for each in result["findings"]].count("few_plants") == 2


def test_stress_does_not_stand_in_for_water_given(small_trial):
    given = small_trial["stress"].map({"normal": "high", "early_drought": "low"})
    model = turgor.train(small_trial.assign(irrigation=given), target="irrigation", method="plsda", validate=False)
    with pytest.raises(turgor.InputError, match="no column 'irrigation'"):
        turgor.evaluate(model, NEW.assign(stress=NEW["stress"].map({"normal": "low", "early_drought": "high"})))
