"""A server's patterns fill in only what a file doesn't say."""

import pandas as pd
import pytest


@pytest.fixture
def post(serve, leaf_model, leaves):
    """Sends a dry leaf and then wet ones, with these columns."""
    client = serve(leaf_model, plant_pattern="^([^_]+)_", day_pattern=r"_D(\d+)")

    def table(file, columns, rows=2, **fields):
        text = pd.concat([leaves.dry[:1], leaves.wet[: rows - 1]]).assign(**columns).to_csv(index=False)
        return client.post("/api/readings", data=fields, files={"files": (file, text)}).json()

    return table


def of_readings(answer, field="plant"):
    return [reading[field] for reading in answer["readings"]]


@pytest.mark.parametrize(
    ("file", "heading", "by", "names"),
    [
        ("scans_monday.csv", "plant", "", ["P_1", "P_2"]),
        ("scans_monday.csv", "Tree No", "", ["P_1", "P_2"]),
        ("scans.csv", "plant", "", ["P_1", "P_2"]),
        ("scans.csv", "plant", "plant,block", ["P_1, block B", "P_2, block B"]),
        ("scans_monday.csv", "tree", "tree,block", ["P_1, block B", "P_2, block B"]),
    ],
)
def test_a_tables_own_plants_win(post, file, heading, by, names):
    answer = post(file, {heading: ["P_1", "P_2"], "block": "B"}, by=by)
    assert [(it["plant"], it["result"]["decision"]) for it in answer["plants"]] == list(
        zip(names, ["irrigate", "wait"], strict=True)
    )


@pytest.mark.parametrize(
    ("cells", "by", "names"),
    [
        (["P1_a", "P2_a"], "sample", ["P1", "P2"]),
        (["P1_a", "P2_a"], "sample,block", ["P1, block B", "P2, block B"]),
        (["P1", "P2"], "sample", ["P1", "P2"]),
        (["P1", "guard_row"], "sample", ["P1", "guard_row"]),
    ],
)
def test_the_pattern_can_be_pointed_at_a_column(post, cells, by, names):
    assert of_readings(post("scans_monday.csv", {"sample": cells, "block": "B"}, by=by)) == names


def test_several_spectra_are_named_after_their_file_only_if_they_are_said_to_be_of_one_plant(post):
    assert post("R74_a.csv", {"leaf": "sun_leaf"})["code"] == "which_plant_column"
    assert of_readings(post("R74_a.csv", {}, one_plant=True)) == ["R74"] * 2
    assert of_readings(post("scans_a.csv", {}, one_plant=True, plant="R75")) == ["R75"] * 2
    assert of_readings(post("scans_a.csv", {"file": ["R76_1.sed", "R77_1.sed"]})) == ["R76", "R77"]


def test_one_spectrum_is_named_by_its_file_or_as_typed_and_never_by_its_instrument(post):
    columns = {"instrument": "PSR+3500_SN15", "block": "B"}
    assert of_readings(post("R74_a.csv", columns, rows=1, plant="R75")) == ["R74"]
    assert of_readings(post("R76_a.csv", columns, rows=1, by="plant,block")) == ["R76, block B"]
    assert of_readings(post("leaf.csv", columns, rows=1, plant="R75")) == ["R75"]


@pytest.mark.parametrize(
    ("file", "columns", "day", "days"),
    [
        ("a_D9.csv", {"day": [1, 2]}, "", ["1", "2"]),
        ("a.csv", {"day": [1, 2]}, "", ["1", "2"]),
        ("a_D9.csv", {"date": "2021-07-01"}, "", ["2021-07-01"] * 2),
        ("a_D9.csv", {"datetime": ["2021-07-01T08:00", "2021-07-02T08:00"]}, "", ["2021-07-01", "2021-07-02"]),
        ("a_D9.csv", {"visit": [1, 2]}, "visit", ["1", "2"]),
        ("a_D9.csv", {"visit": ["x_D1", "x_D2"]}, "visit", ["1", "2"]),
        ("a_D9.csv", {}, "", ["9", "9"]),
        ("a_D9.csv", {"datetime": ["2021-07-01T08:00", "2021-07-01T09:00"]}, "", ["9", "9"]),
        ("20210701_D9.csv", {}, "", ["9", "9"]),
    ],
)
def test_a_tables_own_days_win_but_a_clock_does_not(post, file, columns, day, days):
    assert of_readings(post(file, {"plant": "P1", **columns}, day=day), "day") == days


@pytest.mark.parametrize(("by", "name"), [("plant,block", "P2, block B"), ("block,plant", "B, plant P2")])
def test_a_block_alone_is_no_name(post, by, name):
    assert of_readings(post("a.csv", {"plant": ["", "P2"], "block": "B"}, by=by)) == ["", name]
