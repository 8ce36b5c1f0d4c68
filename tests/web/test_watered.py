"""Scans of leaves against those that are marked as well watered."""

import io
from datetime import date, timedelta
from pathlib import Path

import pandas as pd
import pytest

import turgor

TODAY, YESTERDAY = str(date.today()), str(date.today() - timedelta(1))


@pytest.fixture(scope="module")
def scans():
    """The simulated leaves with the most and the least water."""
    table = pd.read_csv(Path(__file__).parents[1] / "model" / "simulated-leaves.csv").query("kind == 'leaves'")
    bands = table[[name for name in table if name.isdigit()]].copy()
    water_g_m2 = turgor.load("leaf-water").predict(bands).prediction.to_numpy()
    return {"wet": bands.iloc[[water_g_m2.argmax()]], "dry": bands.iloc[[water_g_m2.argmin()]]}


@pytest.fixture
def client(serve):
    return serve("leaf-water")


@pytest.fixture
def send(client, scans):
    """Sends a table with a row for each state. Once there are marks, the line is 60%."""

    def table(*states, watered=False, **columns):
        rows = pd.concat([scans[state] for state in states]).assign(**columns)
        files = {"files": ("scans.csv", rows.to_csv(index=False))}
        answer = client.post("/api/readings", data={"watered": watered}, files=files).raise_for_status()
        if watered:
            client.put("/api/models/leaf-water/line", json={"below": 60}).raise_for_status()
        return answer.json()["readings"]

    return table


def result(client, plant):
    """From today's list, which must say what the readings themselves do."""
    (kept,) = (it for it in client.get("/api/today").json()["plants"] if it["plant"] == plant)
    (worked_out,) = client.get("/api/plants", params={"plant": plant}).json()
    assert kept["result"] == worked_out["result"]
    return kept["result"]


def test_a_scan_with_a_blank_date_and_so_no_reference_leaves_no_wait(client, send):
    send("wet", "wet", plant=["w1", "w2"], date=YESTERDAY, watered=True)
    send("wet", "wet", "dry", plant=["b", "a", "a"], date=[YESTERDAY, YESTERDAY, ""])
    assert (result(client, "a")["doubt"], result(client, "b")["decision"]) == ("undated_inputs_disagree", "wait")


def test_each_species_falls_back_on_its_own_watered_plants(client, send):
    send("wet", "wet", plant=["r1", "r2"], species="radish", date=YESTERDAY, watered=True)
    send("dry", "dry", plant=["s1", "s2"], Species="sorghum", date=TODAY, watered=True)
    send("dry", "dry", "dry", plant=["r", "s", "m"], species=["radish", "sorghum", "maize"], date=TODAY)
    assert result(client, "r")["decision"] == "irrigate"
    assert result(client, "s")["from_reference"] == pytest.approx(100)
    assert result(client, "m")["doubt"] == "no_watered_plant"
    assert client.get("/api/models").json()[0]["watered_today"] == 4


def test_a_scan_that_names_no_species_has_its_plants(client, send):
    send("wet", "wet", plant=["r1", "r2"], species="radish", date=YESTERDAY, watered=True)
    send("wet", plant="known", species="radish", date=YESTERDAY)
    send("dry", "dry", plant=["known", "unknown"])
    assert (result(client, "known")["decision"], result(client, "unknown")["doubt"]) == ("irrigate", "no_watered_plant")


def test_a_watered_plant_serves_once_its_species_is_known(client, send):
    send("wet", "wet", plant=["r1", "r2"], watered=True)
    send("dry", plant="a", species="radish")
    assert result(client, "a")["doubt"] == "no_watered_plant"
    send("wet", "wet", plant=["r1", "r2"], species="radish", date="2025-07-01")
    assert result(client, "a")["decision"] == "irrigate"


@pytest.mark.parametrize(
    ("state", "share", "expected"),
    [
        ("wet", 0.59, ("check", "labelled_dry")),
        ("wet", 0.61, ("wait", None)),
        ("dry", 0.59, ("irrigate", None)),
        ("dry", 0.61, ("check", "labelled_wet")),
    ],
)
def test_a_measured_leaf_counts_against_a_line_in_percent(client, send, state, share, expected):
    watered_g_m2 = send("wet", "wet", plant=["w1", "w2"], watered=True)[0]["result"]["prediction"]
    (reading,) = send(state, plant="a")
    client.put(f"/api/readings/{reading['id']}/label", json={"label": share * watered_g_m2}).raise_for_status()
    assert (result(client, "a")["decision"], result(client, "a")["doubt"]) == expected


def test_the_export_says_which_readings_are_marked(client, send):
    send("wet", plant="once", watered=True)
    send("wet", "wet", plant=["always", "once"])
    client.put("/api/watered-plants", json={"plant": "Always", "watered": True})
    table = pd.read_csv(io.BytesIO(client.get("/api/export/readings.csv").content)).sort_values("id")
    assert list(table.watered) == [True, True, False]


def test_a_scan_with_no_plant_is_told_of_the_pattern_which_then_names_it(client, serve, scans):
    files = {"files": ("R74_2009.csv", scans["wet"].to_csv(index=False))}
    assert "serve --plant-pattern" in client.post("/api/readings", files=files).json()["detail"]
    with_pattern = serve("leaf-water", plant_pattern="^([^_]+)_")
    assert with_pattern.post("/api/readings", files=files).json()["readings"][0]["plant"] == "R74"
