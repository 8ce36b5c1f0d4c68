"""Wet inputs never hide dry ones in a `wait`, whatever the columns are and on every interface."""

import io

import numpy as np
import pandas as pd
import pytest

import turgor


@pytest.fixture
def one_dry_of_five(leaves):
    return pd.concat([leaves.wet[:4], leaves.dry[:1]]).assign(plant="a")


@pytest.fixture(params=["command", "python", "watch", "page"])
def pooled(request, cli, serve, leaf_model, tmp_path, monkeypatch):
    """The `decision` and the `reason` for a table of one plant."""

    def run(table):
        (folder := tmp_path / "inbox").mkdir()
        table.to_csv(file := folder / "scans.csv", index=False)
        if request.param == "page":
            client = serve(leaf_model)
            for row in range(len(table)):
                taken = client.post("/api/readings", files={"files": ("a.csv", table.iloc[[row]].to_csv(index=False))})
            return pd.Series(taken.json()["plants"][0]["result"])
        if request.param == "watch":
            monkeypatch.setattr("turgor.steps.watch.folder.POLL_S", 0)
            rows = turgor.watch(leaf_model, folder, smooth=60, show=lambda update: update is None)
        elif request.param == "python":
            rows = turgor.load(leaf_model).decide(file)
        else:
            rows = pd.read_csv(io.StringIO(cli("predict", leaf_model, file, "--by", "plant").out))
        return rows.iloc[-1]

    return run


@pytest.mark.parametrize("columns", [{}, {"Erhebung": [1, 3, 5, 7, 9], "Sorte": "x"}])
@pytest.mark.slow
def test_one_dry_input_of_five_is_check(pooled, one_dry_of_five, columns):
    row = pooled(one_dry_of_five.assign(**columns))
    assert row.decision == "check" and "1 of 5" in row.reason
    assert ("'Erhebung'" in row.reason) == bool(columns) and "Sorte" not in row.reason


def test_columns_that_vary_among_wet_inputs_change_nothing(pooled, leaves):
    table = leaves.wet[:5].assign(plant=1, Kiste=list("ABCDE"), weight=np.linspace(0.1, 0.9, 5))
    assert pooled(table).decision == "wait"


def test_an_unknown_column_changes_no_decision(leaf_model, leaves):
    table = pd.concat([leaves.wet[:17], leaves.dry[:7]]).assign(plant=np.arange(24) % 5 * 2 // 3)
    unknown = table.assign(vigour=[9] * 17 + [1] * 7, seen=["no"] * 17 + ["wilted"] * 7, Messtag=list("abcd") * 6)
    plain, found = (turgor.load(leaf_model).decide(each).drop(columns="reason") for each in (table, unknown))
    pd.testing.assert_frame_equal(found, plain)


def test_days_within_ids_are_pointed_at_and_the_option_settles_them(cli, leaf_model, one_dry_of_five, tmp_path):
    one_dry_of_five.assign(id=[f"a_D{day}" for day in range(1, 6)]).to_csv(file := tmp_path / "t.csv", index=False)
    model = turgor.load(leaf_model)
    (reason,) = model.decide(file).reason
    assert all(words in reason for words in ("'id'", "'a_D1'", "`day=`", "`day_pattern=`"))
    assert "--day-pattern" in cli("predict", leaf_model, file, "--by", "plant").out
    assert list(model.decide(file, day_pattern=r"_D(\d+)").decision) == ["irrigate"]


@pytest.mark.parametrize(
    ("heading", "decision"), [("sampling_day", "irrigate"), ("DAI", "irrigate"), ("visit", "check")]
)
def test_days_are_pooled_apart_once_a_heading_or_an_option_names_them(leaf_model, one_dry_of_five, heading, decision):
    model, table = turgor.load(leaf_model), one_dry_of_five.assign(**{heading: [1, 3, 5, 7, 9]})
    assert list(model.decide(table).decision) == [decision]
    assert list(model.decide(table, day=heading).decision) == ["irrigate"]


def test_a_dry_plant_is_not_hidden_by_its_namesakes(leaf_model, one_dry_of_five):
    model, five_plants = turgor.load(leaf_model), ["wait"] * 4 + ["irrigate"]
    assert list(model.decide(one_dry_of_five.assign(tray=list("ABCDE"))).decision) == five_plants
    table = one_dry_of_five.assign(rep=range(1, 6))
    (row,) = model.decide(table).itertuples()
    assert row.decision == "check" and "'rep'" in row.reason and "`by=`" in row.reason
    assert list(model.decide(table, by="plant,rep").decision) == five_plants


def test_only_a_heading_or_an_option_states_the_symptoms(leaf_model, one_dry_of_five):
    model, table = turgor.load(leaf_model), one_dry_of_five.assign(day=range(1, 6), seen=["no"] * 4 + ["wilted"])
    assert "warning_days" not in model.decide(table)
    assert list(model.decide(table, symptoms="seen").warning_days) == [0]
    assert list(model.decide(table.rename(columns={"seen": "Symptoms"})).warning_days) == [0]
