"""Scans of leaves against those that are marked as well watered."""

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
