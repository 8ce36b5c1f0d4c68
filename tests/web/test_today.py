"""What today's list says: by the grower's own day, the newest evidence and the labels."""

import io
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import pandas as pd
import pytest

import turgor
from turgor.core.finding import Finding
from turgor.model.decisions.doubts import next_step


def post(client, table, name="scans.csv", **fields):
    return client.post("/api/readings", data=fields, files={"files": (name, table.to_csv(index=False))})


def send(client, table, **fields):
    return post(client, table, **fields).raise_for_status().json()


def standing(client, name="a"):
    (plant,) = client.get("/api/today", params={"search": name}).json()["plants"]
    return plant["result"]["decision"], plant["result"]["doubt"]


def label(client, number, value):
    return client.put(f"/api/readings/{number}/label", json={"label": value})


def exported(client, query=""):
    return pd.read_csv(io.BytesIO(client.get(f"/api/export/plants.csv{query}").content))


@pytest.mark.parametrize("minutes", [14 * 60, -12 * 60])
def test_a_new_reading_is_of_the_growers_day(serve, leaf_model, leaves, minutes):
    client, now = serve(leaf_model), datetime.now(UTC).replace(tzinfo=None) + timedelta(minutes=minutes)
    client.headers["X-UTC-Offset"] = str(minutes)
    earlier = (now - timedelta(minutes=5)).isoformat(timespec="seconds")
    assert send(client, leaves.dry[:1], plant="a", queued=earlier)["readings"][0]["taken"] == earlier
    taken = datetime.fromisoformat(send(client, leaves.dry[:1], plant="b")["readings"][0]["taken"])
    assert abs(taken - now) < timedelta(hours=1)
    in_utc = client.patch("/api/readings/1", json={"taken": "2025-07-01T12:00:00Z"}).json()["taken"]
    assert datetime.fromisoformat(in_utc) == datetime(2025, 7, 1, 12) + timedelta(minutes=minutes)
    assert client.get("/api/today", headers={"X-UTC-Offset": "9999"}).status_code == 422


def test_yesterday_is_the_growers_own_and_the_export_agrees(serve, leaf_model, leaves):
    client, west, east = serve(leaf_model), -12 * 60, 14 * 60
    yesterday_in_the_west = (datetime.now(UTC) + timedelta(days=-1, minutes=west)).date()
    send(client, leaves.dry[:1], plant="a", taken=f"{yesterday_in_the_west}T00:00")
    for minutes, state in [(west, "irrigate"), (east, "measure_again")]:
        assert client.get("/api/today", headers={"X-UTC-Offset": str(minutes)}).json()["counts"][state] == 1
        (row,) = exported(client, f"?utc_offset={minutes}").itertuples()
        assert (row.decision, row.last_decision) == (state, "irrigate")
        assert pd.isna(row.p_dry) == (state == "measure_again")


def test_any_date_can_be_set_but_a_future_one(serve, leaf_model, leaves):
    client, today = serve(leaf_model), date.today()
    send(client, leaves.dry[:1], plant="a")
    for taken, code, day in [
        (f"{today}T23:59:59", 200, str(today)),
        ("1999-07-01", 200, "1999-07-01"),
        (f"{today + timedelta(1)}T00:00", 422, "1999-07-01"),
    ]:
        assert client.patch("/api/readings/1", json={"taken": taken}).status_code == code
        assert client.get("/api/readings/1").json()["day"] == day


def test_a_table_with_no_plant_column_is_never_pooled_unasked(serve, leaf_model, leaves):
    client, table = serve(leaf_model), pd.concat([leaves.wet[:1], leaves.dry[:1]]).assign(Stock=["x", "y"])
    refused = post(client, table, plant="left in the box")
    assert (refused.status_code, refused.json()["code"]) == (422, "which_plant_column")
    assert refused.json()["columns"] == ["Stock"] and client.get("/api/readings").json() == []
    assert [it["plant"] for it in send(client, table, plant="a", by="Stock")["plants"]] == ["y", "x"]
    assert [it["plant"] for it in send(client, table, plant="a", one_plant=True)["plants"]] == ["a"]
    assert post(client, table, one_plant=True).status_code == 422


@pytest.mark.parametrize(
    ("columns", "day"),
    [
        ({}, "2025-07-01"),
        ({"id": ["x", "y"]}, "2025-07-01"),
        ({"id": ["x_20250603", "y_20250603"]}, "2025-06-03"),
        ({"date": "2025-06-02"}, "2025-06-02"),
    ],
)
def test_a_date_in_a_tables_name_counts_as_in_predict(serve, leaf_model, leaves, tmp_path, columns, day):
    table = leaves.dry[:2].assign(plant=["a", "b"], **columns)
    table.to_csv(path := tmp_path / "scans_20250701.csv", index=False)
    on_page = [it["day"] for it in send(serve(leaf_model), table, name=path.name)["plants"]]
    assert on_page == list(turgor.load(leaf_model).decide(path).day) == [day, day]


def test_a_tables_name_pools_no_dates_under_an_unknown_heading(serve, leaf_model, leaves):
    table = leaves.dry[:2].assign(plant="a", Erhebung=["2025-06-01", "2025-06-09"])
    assert post(serve(leaf_model), table, name="scans_20250701.csv").json()["fields"] == ["day"]


def test_search_ignores_accents(serve, leaf_model, leaves):
    client = serve(leaf_model)
    send(client, leaves.dry[:3].assign(plant=["Pêcher", "pecher 2", "poirier"]))
    for search in ("pech", "PÉCH"):
        found = client.get("/api/today", params={"search": search}).json()["plants"]
        assert {it["plant"] for it in found} == {"Pêcher", "pecher 2"}


def test_the_next_plant_is_the_next_one_with_no_usable_reading_today(serve, leaf_model, leaves):
    client = serve(leaf_model)

    def after(*names):
        return [client.get("/api/plants/next", params={"after": name}).json()["plant"] for name in names]

    send(client, leaves.wet[:4].assign(plant=["P10", "P2", "P1", "P3"], date=str(date.today() - timedelta(1))))
    send(client, leaves.wet[:1], plant="P3")
    send(client, leaves.wet[:1] * 0 + 0.001, plant="P2")
    assert after("", "p 1", "P2", "P10", "unknown") == ["P1", "P2", "P10", "P1", "P1"]
    send(client, leaves.wet[:3].assign(plant=["P1", "P2", "P10"]))
    assert after("P1") == [None]


def test_no_later_part_of_an_undone_send_is_stored(serve, leaf_model, leaves):
    client = serve(leaf_model)
    for key in ("batch.0", "kept"):
        send(client, leaves.dry[:1], plant="a", key=key)
    client.delete("/api/sends/batch")
    client = serve(leaf_model)
    keys = ("batch.1", "batch.2.1", "batches.1", "kept.1")
    assert [len(send(client, leaves.dry[:1], plant="a", key=key)["readings"]) for key in keys] == [0, 0, 1, 1]
    assert len(client.get("/api/readings").json()) == 3


def test_only_renaming_a_plant_changes_its_spelling(serve, leaf_model, leaves):
    client = serve(leaf_model)
    for day, plant in enumerate(["moved", "merged", "Row 4"], 2):
        send(client, leaves.dry[:1], plant=plant, taken=f"2025-07-0{day}T08:00")
    client.patch("/api/readings/1", json={"plant": "ROW4"})
    client.patch("/api/plants?plant=merged", json={"name": "row4"})
    send(client, leaves.dry[:1], plant="row 4", taken="2025-07-01T08:00")
    assert [it["plant"] for it in client.get("/api/plants").json()] == ["Row 4"]
    assert client.patch("/api/plants?plant=row4", json={"name": "ROW 4"}).json()["plant"] == "ROW 4"


@pytest.mark.parametrize(
    ("first", "then", "expected"),
    [
        ("wet", "dry", ("check", "serious_finding")),
        ("dry", "wet", ("check", "serious_finding")),
        ("wet", "wet", ("wait", None)),
        ("dry", "dry", ("irrigate", None)),
    ],
)
def test_a_doubtful_model_gives_way_only_where_it_agrees(serve, leaf_model, leaves, tmp_path, first, then, expected):
    finding = Finding("confounding", "serious", "The label goes with 'tray'.", "Mix them.")
    replace(turgor.load(leaf_model), findings=(finding,)).save(flawed := tmp_path / "flawed.turgor")
    client = serve(leaf_model, flawed)
    send(client, getattr(leaves, first)[:1], plant="a", model="leaf")
    send(client, getattr(leaves, then)[1:2], plant="a", model="flawed")
    assert standing(client) == expected


@pytest.mark.parametrize(("earlier", "newest", "decision"), [("wet", "dry", "wait"), ("dry", "wet", "irrigate")])
def test_many_earlier_readings_do_not_outvote_the_newest(serve, leaf_model, leaves, earlier, newest, decision):
    client = serve(leaf_model)
    send(client, getattr(leaves, earlier)[:7].assign(plant="a"))
    send(client, getattr(leaves, earlier)[:1], plant="a")
    assert standing(client) == (decision, None)
    send(client, getattr(leaves, newest)[:1], plant="a")
    assert standing(client) == ("check", "newest_input_disagrees")


def test_a_label_counts_against_the_decision_of_its_day(serve, leaf_model, leaves):
    client = serve(leaf_model)
    send(client, pd.concat([leaves.wet[:1], leaves.dry[:1]]).assign(plant=["a", "b"]))
    for value, expected in [
        ("early_drought", [("check", "labelled_dry"), ("irrigate", None)]),
        ("normal", [("wait", None), ("check", "labelled_wet")]),
        (None, [("wait", None), ("irrigate", None)]),
    ]:
        for number in (1, 2):
            label(client, number, value).raise_for_status()
        assert [standing(client, name) for name in "ab"] == expected
    label(client, 1, "early_drought")
    client.patch("/api/readings/1", json={"taken": "2025-07-01"})
    send(client, leaves.wet[1:2], plant="a")
    assert standing(client) == ("wait", None)


def test_a_measured_value_counts_by_the_line_even_on_an_unusable_reading(serve, value_model, leaves):
    client = serve(value_model)
    client.put("/api/models/potential/line", json={"below": -1.5}).raise_for_status()
    send(client, leaves.wet[:1], plant="a", taken=f"{date.today() - timedelta(1)}T08:00")
    assert send(client, leaves.wet[:1] * 0 + 0.001, plant="a")["readings"][0]["status"] == "unfamiliar"
    for value, expected in [(-1.4, ("wait", None)), (-1.6, ("check", "labelled_dry"))]:
        label(client, 2, value).raise_for_status()
        assert standing(client) == expected


def test_a_dry_label_is_the_next_step_of_a_check(serve, leaf_model, leaves):
    client = serve(leaf_model)
    send(client, leaves.wet[:1] * 0 + 0.001, plant="a")
    label(client, 1, "early_drought").raise_for_status()
    assert standing(client) == ("check", "no_usable_input")
    assert client.get("/api/plants").json()[0]["advice"] == exported(client).next_step[0] == next_step("labelled_dry")


def test_a_label_in_another_unit_is_refused(serve, value_model, leaves):
    client = serve(value_model)
    for model in ("leaf-water", "potential"):
        send(client, leaves.wet[:1], plant="a", model=model)
    for value in (0.02, 0, 8):
        refused = label(client, 1, value)
        assert refused.status_code == 422 and "g/m²" in refused.json()["detail"]
    assert [label(client, *case).status_code for case in [(1, 200), (2, -0.001), (2, -0.1)]] == [200, 422, 200]
