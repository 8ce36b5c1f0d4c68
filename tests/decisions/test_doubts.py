"""Whatever casts doubt on a decision must reach its row, on every interface."""

import io
from dataclasses import replace

import pandas as pd
import pytest

import turgor
from turgor.core.finding import Finding
from turgor.spectra.simulate import drought_trial


@pytest.fixture(params=["command", "python", "watch", "page"])
def decided(request, cli, serve, tmp_path, monkeypatch):
    """Each plant's `decision` and `reason`, for a table with a row a plant. Raises InputError for a refusal."""

    def run(model, table, below=None):
        model.save(path := tmp_path / "model.turgor")
        (folder := tmp_path / "inbox").mkdir(exist_ok=True)
        table.assign(plant=range(len(table))).to_csv(file := folder / "scans.csv", index=False)
        if request.param == "python":
            return model.decide(file, by="plant", irrigate_below=below)
        if request.param == "watch":
            monkeypatch.setattr("turgor.steps.watch.folder.POLL_S", 0)
            return turgor.watch(model, folder, irrigate_below=below, show=lambda update: update is None)
        if request.param == "command":
            done = cli("predict", path, file, "--by", "plant", *([] if below is None else ["--irrigate-below", below]))
            if done.code:
                raise turgor.InputError(done.err)
            return pd.read_csv(io.StringIO(done.out), keep_default_na=False)
        client = serve(path)
        client.post("/api/readings", files={"files": ("scans.csv", file.read_bytes())}).raise_for_status()
        if below is not None and (answer := client.put("/api/models/model/line", json={"below": below})).is_error:
            raise turgor.InputError(answer.json()["detail"])
        plants = pd.read_csv(io.BytesIO(client.get("/api/export/plants.csv").content), keep_default_na=False)
        return plants.sort_values("plant")

    return run


@pytest.fixture
def mixed(leaves):
    return pd.concat([leaves.wet[:5], leaves.dry[:5]])


@pytest.mark.slow
def test_a_sound_model_decides(decided, leaf_model, mixed):
    rows = decided(turgor.load(leaf_model), mixed)
    assert list(rows.decision) == ["wait"] * 5 + ["irrigate"] * 5 and not rows.in_training.any()


def test_a_serious_finding_is_the_reason(decided, leaf_model, mixed):
    finding = Finding("confounding", "serious", "The trial can't tell stress from 'tray'. Give `group=`.", "Mix them.")
    rows = decided(replace(turgor.load(leaf_model), findings=(finding,)), mixed)
    assert set(zip(rows.decision, rows.reason, strict=True)) == {("check", "the trial can't tell stress from 'tray'")}


def test_drift_is_the_reason(decided, leaf_model, mixed, drifting):
    drifting()
    rows = decided(turgor.load(leaf_model), mixed)
    assert set(rows.decision) == {"check"} and rows.reason.str.contains("drifted").all()


def test_a_batch_of_only_dry_plants_is_irrigated(decided, leaf_model, leaves):
    assert len(leaves.dry) >= 20 and set(decided(turgor.load(leaf_model), leaves.dry).decision) == {"irrigate"}


def test_amounts_of_water_get_no_line(decided, leaf_model, mixed):
    model = turgor.load(leaf_model)
    rows = decided(replace(model, target=replace(model.target, column="irrigation", classes=("low", "high"))), mixed)
    assert set(zip(rows.decision, rows.reason, strict=True)) == {("check", "no irrigation line is set")}


@pytest.mark.parametrize("value_range", [(-2.0, -0.3), None])
@pytest.mark.parametrize("below", [-10, 0.5])
def test_a_line_in_bar_or_of_the_wrong_sign_is_refused(decided, value_model, mixed, below, value_range):
    known = "-2 to -0.3" if value_range else r"-[\d.]+ to 0"
    with pytest.raises(turgor.InputError, match=f"far outside .* knows, {known}"):
        decided(replace(turgor.load(value_model), value_range=value_range), mixed, below)


@pytest.mark.parametrize("value_range", [(-2.0, -0.3), None])
def test_a_sound_line_is_taken_on_a_day_when_all_are_dry(decided, value_model, leaves, value_range):
    rows = decided(replace(turgor.load(value_model), value_range=value_range), leaves.dry[:8], below=-0.5)
    assert "irrigate" in set(rows.decision) and "wait" not in set(rows.decision)


def test_one_drifted_day_is_not_lost_in_a_season(leaf_model, leaves, drifting):
    drifting(lambda inputs: inputs == 8)
    season = pd.concat([leaves.wet[:9].assign(day=1, plant=range(9)), leaves.wet[:8].assign(day=2, plant=range(8))])
    rows = turgor.load(leaf_model).decide(season, daily=True)
    assert set(zip(rows.day, rows.decision, strict=True)) == {("1", "wait"), ("2", "check")}


def test_readings_that_come_one_by_one_are_a_batch_on_their_day(serve, leaf_model, leaves, drifting):
    drifting()
    client = serve(leaf_model)
    for plant, day in enumerate([1] + [2] * 8):
        fields = {"plant": str(plant), "taken": f"2025-07-0{day}T08:00"}
        client.post("/api/readings", data=fields, files={"files": ("a.csv", leaves.wet.iloc[[plant]].to_csv())})
    found = [(it["day"][-1], it["result"]["decision"]) for it in client.get("/api/plants").json()]
    assert sorted(found) == [("1", "wait")] + [("2", "check")] * 8


def test_files_that_are_found_together_are_a_batch(leaf_model, leaves, drifting, tmp_path, monkeypatch):
    drifting()
    monkeypatch.setattr("turgor.steps.watch.folder.POLL_S", 0)
    for row in range(8):
        leaves.wet.iloc[[row]].to_csv(tmp_path / f"{row}.csv", index=False)
    shown = []
    rows = turgor.watch(leaf_model, tmp_path, show=lambda update: shown.append(update) or shown.count(None) < 2)
    assert list(rows.decision) == ["check"] * 8 and "drifted" in repr(shown[1])


def test_training_rows_are_marked(decided, leaf_model, leaves):
    trained = drought_trial()[list(leaves.wet)][:3]
    rows = decided(turgor.load(leaf_model), pd.concat([trained, leaves.wet[:2]]))
    assert list(rows.in_training) == [True] * 3 + [False] * 2


@pytest.mark.parametrize("line", [0.012, 0.12])
def test_a_line_for_leaf_water_in_another_unit_is_refused(leaves, line):
    with pytest.raises(turgor.InputError, match="far outside"):
        turgor.load("leaf-water").decide(leaves.wet[:1].assign(plant=1), irrigate_below=line)


def test_an_instrument_that_reads_high_makes_decisions_less_sure(decided, value_model, mixed):
    model, bright = turgor.load(value_model), 1.3 * mixed
    # Seven are too few to count as a batch.
    alone = model.decide(bright[:7].assign(plant=range(7)), irrigate_below=-0.9).p_dry.to_numpy()
    rows = decided(model, bright, -0.9)
    in_batch = rows.p_dry[:7].to_numpy(float)
    assert (abs(in_batch - 0.5) <= abs(alone - 0.5)).all() and (in_batch != alone).any()
    assert "irrigate" in set(rows.decision[5:]) and "irrigate" not in set(rows.decision[:5])
