"""The readings and plants that a grower marks as well watered are the page's reference."""

from datetime import date, timedelta
from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.slow


@pytest.fixture
def send(photos):
    """Sends a simulated photo with that wilt score, and gives its reading."""

    def one(client, plant, score, days_ago=0, **fields):
        (file,) = photos("sent", {"photo": score})["file"]
        fields |= {"plant": plant, "taken": f"{date.today() - timedelta(days_ago)}T00:00"}
        answer = client.post("/api/readings", data=fields, files={"files": Path(file).read_bytes()})
        return answer.raise_for_status().json()["readings"][0]

    return one


def changes(client):
    """Each plant's distance from the reference in today's list, which must be what its readings say."""
    kept, worked_out = (
        {it["plant"]: (it["result"], it["watered"]) for it in plants}
        for plants in (client.get("/api/today").json()["plants"], client.get("/api/plants").json())
    )
    assert kept == worked_out
    return {name: result["from_reference"] for name, (result, _) in kept.items()}


def card(client):
    return client.get("/api/models").json()[0]


def mark_plant(client, plant, watered=True):
    client.put("/api/watered-plants", json={"plant": plant, "watered": watered}).raise_for_status()


def test_marks_give_the_answers_of_controls(wilt_by_red, photos, serve, send):
    scores = {"a": -1.5, "b": -1.0, "c": -2.0, "dry": 0.5, "fine": -1.4}
    table = photos("all", scores, plant=list(scores), treatment=["wet"] * 3 + ["other"] * 2)
    expected = wilt_by_red.decide(table, control="wet").set_index("plant")
    client = serve(wilt_by_red)
    for plant, score in reversed(scores.items()):
        assert send(client, plant, score, watered=plant == "a")["watered"] == (plant == "a")
    assert client.put("/api/readings/4/watered", json={"watered": True}).json()["watered"]
    mark_plant(client, "C")
    client = serve(wilt_by_red)
    assert changes(client) == pytest.approx(expected.from_reference.to_dict(), abs=1e-4)
    plants = client.get("/api/today").json()["plants"]
    assert {it["plant"]: it["result"]["decision"] for it in plants} == expected.decision.to_dict()
    assert [it["plant"] for it in plants if it["watered"]] == ["c"]
    assert (card(client)["takes_reference"], card(client)["watered_today"]) == (True, 3)
    live = client.post("/api/preview", files={"frame": Path(table.file[3]).read_bytes()}).json()["result"]
    assert live["from_reference"] == pytest.approx(expected.from_reference["dry"], abs=1e-4)


@pytest.mark.parametrize(("days_ago", "serves"), [(0, True), (7, True), (8, False)])
def test_a_reference_lasts_a_week(wilt_by_red, serve, send, days_ago, serves):
    client = serve(wilt_by_red)
    send(client, "a", 0)
    send(client, "before", 0, days_ago=days_ago + 1)
    send(client, "wet", -1, days_ago=days_ago, watered=True)
    found = changes(client)
    assert (found["a"] is not None, found["before"], card(client)["watered_today"]) == (serves, None, int(serves))


def test_the_latest_day_with_marks_is_the_reference(wilt_by_red, serve, send):
    client = serve(wilt_by_red)
    mark_plant(client, "wet")
    send(client, "a", 0)
    send(client, "wet", -1, days_ago=3)
    assert changes(client)["a"] > 0
    send(client, "wet", None)  # too dark to serve
    assert changes(client)["a"] > 0
    latest = send(client, "wet", 1, days_ago=1)
    assert changes(client)["a"] < 0
    client.delete(f"/api/readings/{latest['id']}")
    assert changes(client)["a"] > 0


@pytest.mark.parametrize("by", ["unmarking", "merging", "moving"])
def test_a_mark_that_goes_renews_the_others(wilt_by_red, serve, send, by):
    client = serve(wilt_by_red)
    for plant, score in {"wet": -2, "also wet": 0, "a": 0, "b": 0}.items():
        send(client, plant, score, watered=plant == "also wet")
    mark_plant(client, "wet")
    client.patch("/api/plants?plant=wet", json={"name": "renamed"})
    assert changes(client)["a"] > 0.5
    if by == "unmarking":
        mark_plant(client, "renamed", False)
    elif by == "merging":
        client.patch("/api/plants?plant=renamed", json={"name": "b"})
    else:
        client.patch("/api/readings/1", json={"plant": "b"})
    assert changes(client)["a"] == 0
    client.put("/api/readings/2/watered", json={"watered": False})
    assert set(changes(client).values()) == {None}


def test_a_reference_from_the_start_takes_no_marks(wilt_by_red, photos, serve, send):
    client = serve(wilt_by_red, reference=photos("watered", {"a": 0, "b": 0}))
    send(client, "wet", -2, watered=True)
    send(client, "a", 0)
    assert changes(client)["a"] == 0 and not card(client)["takes_reference"]


def test_leaf_water_keeps_its_line_in_each_unit(serve):
    table = pd.read_csv(Path(__file__).parents[1] / "model" / "simulated-leaves.csv").query("kind == 'leaves'")[:3]
    scans = table[[name for name in table if name.isdigit()]].copy().assign(plant=list("abc"))
    client = serve("leaf-water")
    client.post("/api/readings", files={"files": ("a.csv", scans.to_csv(index=False))}).raise_for_status()
    client.put("/api/models/leaf-water/line", json={"below": 120}).raise_for_status()
    mark_plant(client, "a")
    assert card(client)["gives_percent"] and card(client)["line"] is None and changes(client)["b"] > 0
    client.put("/api/models/leaf-water/line", json={"below": 85}).raise_for_status()
    client = serve("leaf-water")
    for watered, below in [(True, 85), (False, 120), (True, 85)]:
        mark_plant(client, "a", watered)
        assert (card(client)["line"]["below"], card(client)["line"]["percent"]) == (below, watered)
