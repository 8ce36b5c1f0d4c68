"""`where`, `in_year` and the design's line, for the steps that score as they read."""

import io

import pandas as pd
import pytest
from PIL import Image

import turgor
from turgor.core.errors import InputError
from turgor.model.model import Model
from turgor.spectra import modality


@pytest.fixture
def season(leaves, tmp_path, monkeypatch):
    """Six plants, wet on 30 July and dry on 1 August, read in chunks of four. The dates have no year."""
    monkeypatch.setattr(modality, "CHUNK_SIZE", 4)
    table = pd.concat([leaves.wet[:6], leaves.dry[:6]])
    table = table.assign(
        id=[f"s{row}" for row in range(12)], plant=list("abcdef") * 2, date=["30 Jul"] * 6 + ["1 Aug"] * 6
    )
    (tmp_path / "inbox").mkdir()
    table.to_csv(tmp_path / "inbox" / "season.csv", index=False)
    return tmp_path / "inbox" / "season.csv"


@pytest.fixture
def assessed(monkeypatch):
    """The size of each chunk that reaches the model. It is interrupted at `stop_at` chunks."""

    class Sizes(list):
        stop_at = None

    def counting(model, inputs, live=False, assess=Model.assess):
        if len(sizes) == sizes.stop_at:
            raise KeyboardInterrupt
        sizes.append(len(inputs))
        return assess(model, inputs, live)

    sizes = Sizes()
    monkeypatch.setattr(Model, "assess", counting)
    return sizes


def first_update(update):
    return update is None


@pytest.mark.parametrize("step", ["predict", "measure", "watch"])
def test_only_the_selected_rows_are_scored(leaf_model, season, assessed, monkeypatch, step):
    monkeypatch.setattr("turgor.steps.watch.folder.POLL_S", 0)
    options = {"where": ["date>=2024-07-31", "plant!=b"], "in_year": 2024}
    if step == "predict":
        rows = turgor.load(leaf_model).predict(season, **options)
    elif step == "measure":
        rows = turgor.measure(season, **options)
    else:
        rows = turgor.watch(leaf_model, season.parent, show=first_update, **options)
    assert list(rows.id) == ["s6", "s8", "s9", "s10", "s11"] and sum(assessed) == 5


@pytest.mark.parametrize("step", ["predict", "measure"])
def test_a_selection_from_a_frame_keeps_its_index(leaf_model, season, step):
    frame = pd.read_csv(season).set_axis(range(100, 112))
    work = turgor.load(leaf_model).predict if step == "predict" else turgor.measure
    assert list(work(frame, where="plant=b").index) == [101, 107]


def test_decisions_are_of_the_selected_days(cli, leaf_model, season):
    model = turgor.load(leaf_model)
    assert set(model.decide(season, in_year=2024).decision) == {"irrigate"}
    assert set(model.decide(season, in_year=2024, where="date<2024-08-01").decision) == {"wait"}
    assert "--in-year" in cli("predict", leaf_model, season, "--by", "plant").err


@pytest.mark.parametrize("command", [["predict"], ["predict", "--by", "plant"], ["measure"]])
def test_a_filter_that_leaves_nothing_lists_the_values(cli, leaf_model, season, tmp_path, command):
    name, *options = command
    model = [leaf_model] if name == "predict" else []
    done = cli(name, *model, season, *options, "--where", "plant=z", "-o", tmp_path / "out.csv")
    assert done.code == 2 and "a, b, c, d, e, f" in done.err
    assert [path.name for path in tmp_path.iterdir()] == ["inbox"]


@pytest.mark.parametrize("command", ["predict", "measure"])
@pytest.mark.parametrize(("second", "resumed"), [("plant!=a", True), ("plant!=b", False)])
@pytest.mark.slow
def test_a_run_resumes_only_where_the_filter_gives_the_same_inputs(
    cli, leaf_model, season, assessed, tmp_path, command, second, resumed
):
    start = [command, leaf_model, season] if command == "predict" else [command, season]
    assessed.stop_at = 2
    assert cli(*start, "--where", "plant!=a", "-o", tmp_path / "out.csv").code != 0
    assessed.stop_at = None
    done = cli(*start, "--where", second, "-o", tmp_path / "out.csv")
    assert ("Resumed" in done.err) == resumed
    assert (tmp_path / "out.csv").read_text() == cli(*start, "--where", second).out


@pytest.mark.parametrize("option", ["by", "day", "symptoms"])
def test_a_mistyped_column_is_refused_before_anything_is_scored(leaf_model, season, assessed, option):
    with pytest.raises(InputError, match="no column 'plnat'"):
        turgor.load(leaf_model).decide(season, in_year=2024, **{option: "plnat"})
    assert not assessed


@pytest.mark.parametrize("command", ["predict", "measure"])
def test_the_design_is_told_once_for_all_chunks(cli, leaf_model, season, command):
    start = [command, leaf_model, season, "--by", "plant"] if command == "predict" else [command, season]
    notes = cli(*start, "--in-year", 2024, "--where", "plant!=a").err
    assert notes.count("Design:") == 1 and "5 plants by 'plant'; 2 days by 'date'" in notes


def test_measure_tells_of_days_in_the_files_names(cli, leaves, tmp_path):
    for name in ("P1_2024-07-01", "P1_2024-07-02", "P2_2024-07-02"):
        leaves.wet[:1].to_csv(tmp_path / f"{name}.csv", index=False)
    assert "2 plants by 'plant'; 2 days by the file names" in cli("measure", tmp_path, "--plant-pattern", r"P\d").err


def test_watch_selects_photos_by_their_patterns(cli, photo_model, canopy, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("turgor.steps.watch.folder.POLL_S", 0)
    for plant in (1, 2):
        Image.fromarray(canopy(1, 300 + plant)).save(tmp_path / f"P{plant}_left.jpg")

    def watched(where):
        looks = iter([True] * 3 + [False])
        return turgor.watch(photo_model, tmp_path, plant_pattern=r"P\d", where=where, show=lambda _: next(looks))

    assert list(watched("plant=P2").id) == ["P2_left.jpg"] and "No input so far" not in caplog.text
    assert watched("plant=P3").empty and caplog.text.count("No input so far") == 1
    with pytest.raises(InputError, match="no column 'tray'"):
        watched("tray=1")


def test_the_page_takes_the_year_and_the_order_from_the_server_or_the_upload(serve, leaf_model, leaves):
    table = leaves.dry[:2].assign(plant="a", date=["1/2 14:30", "1/3"]).to_csv(index=False)

    def send(client, **fields):
        return client.post("/api/readings", data=fields, files={"files": ("a.csv", io.BytesIO(table.encode()))}).json()

    assert send(serve(leaf_model))["fields"] == ["in_year"]
    client = serve(leaf_model, in_year=2024, date_order="dmy")
    assert [it["taken"] for it in send(client)["readings"]] == ["2024-02-01T14:30:00", "2024-03-01T00:00:00"]
    assert [it["day"] for it in send(client, in_year=2023, date_order="mdy")["readings"]] == [
        "2023-01-02",
        "2023-01-03",
    ]
