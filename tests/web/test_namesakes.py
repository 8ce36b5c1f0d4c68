"""Plants that are numbered afresh in each block, bench or species, however their rows are split among uploads."""

from datetime import date, timedelta

import pandas as pd
import pytest
from httpx import HTTPStatusError


@pytest.fixture
def client(serve, leaf_model):
    return serve(leaf_model)


@pytest.fixture
def send(client, leaves):
    """Sends a table of plants called 1, with a row for each state."""

    def table(*states, days_ago=0, by="", **columns):
        rows = pd.concat([getattr(leaves, state)[:1] for state in states])
        rows = rows.assign(plant=1, date=str(date.today() - timedelta(days_ago)), **columns)
        answer = client.post("/api/readings", data={"by": by}, files={"files": ("a.csv", rows.to_csv(index=False))})
        return answer.raise_for_status().json()

    return table


def listed(client):
    kept, worked_out = (
        {it["plant"]: it["result"]["decision"] for it in plants}
        for plants in (client.get("/api/today").json()["plants"], client.get("/api/plants").json())
    )
    assert kept == worked_out
    return kept


@pytest.mark.parametrize(("column", "days_ago"), [("block", 1), ("species", 0), ("bench", 0), ("treatment", 0)])
def test_a_namesake_from_elsewhere_is_refused_until_its_column_is_named(client, send, column, days_ago):
    send("dry", days_ago=days_ago, **{column: "A"})
    with pytest.raises(HTTPStatusError) as refusal:
        send("wet", **{column: "B"})
    assert refusal.value.response.json()["fields"] == ["by"]
    assert f"as in plant,{column}" in refusal.value.response.json()["detail"]
    assert listed(client) == {"1": "irrigate"}
    send("wet", by=f"plant,{column}", **{column: "B"})
    send("wet", **{column: "C"})
    assert listed(client) == {"1": "irrigate", f"1, {column} B": "wait", f"1, {column} C": "wait"}


def test_a_rescan_of_one_bench_is_of_the_known_plant(client, send):
    send("wet", "wet", bench=["A", "B"], days_ago=1)
    send("dry", Bench="a")
    assert listed(client) == {"1, bench A": "irrigate", "1, bench B": "wait"}


def test_plants_that_were_merged_by_hand_stay_one(client, send):
    send("dry", block="A", days_ago=2)
    send("dry", by="plant,block", block="B", days_ago=1)
    client.patch("/api/plants", params={"plant": "1, block B"}, json={"name": "1"}).raise_for_status()
    send("dry", block="A")
    assert listed(client) == {"1": "irrigate"}


def test_a_rescan_in_another_batch_is_of_the_same_plant(client, send):
    for batch in (1, 2):
        send("dry", batch=batch)
    assert listed(client) == {"1": "irrigate"}


def test_one_plant_stays_one(client, send):
    send("dry", block="A", bench="x", operator="Ann", days_ago=2)
    send("dry", days_ago=1)
    send("wet", block="a", bench="x", operator="Bo")
    assert listed(client) == {"1": "wait"}


def test_a_genotype_is_pooled_over_its_blocks(client, send):
    for block in "AB":
        send("wet", by="genotype", genotype="Col-0", block=block)
    assert listed(client) == {"Col-0": "wait"}


@pytest.mark.parametrize(("before", "decision"), [("dry", "check"), ("wet", "wait")])
def test_a_pot_that_may_have_been_moved_hides_no_dry_plant(client, send, before, decision):
    send(before, bench="A", days_ago=2)
    send("wet", bench="B", days_ago=1)
    assert listed(client) == {"1": decision}
    send("wet", bench="B")
    assert listed(client) == {"1": "wait"}


def test_only_a_plant_that_is_not_always_watered_may_change_its_treatment(client, send):
    send("wet", treatment="control", days_ago=1)
    client.put("/api/watered-plants", json={"plant": "1", "watered": True})
    with pytest.raises(HTTPStatusError):
        send("dry", treatment="drought")
    client.put("/api/watered-plants", json={"plant": "1", "watered": False})
    send("dry", treatment="drought")
    assert listed(client) == {"1": "irrigate"}


def test_a_table_that_numbers_afresh_on_each_bench_has_no_moved_pots(client, leaves):
    days = [str(date.today() - timedelta(days_ago)) for days_ago in (0, 0, 1, 0)]
    table = leaves.wet[:4].assign(plant=[1, 1, 2, 2], bench=list("ABAB"), date=days)
    client.post("/api/readings", files={"files": ("a.csv", table.to_csv(index=False))}).raise_for_status()
    assert sorted(listed(client)) == ["1, bench A", "1, bench B", "2, bench A", "2, bench B"]


@pytest.mark.parametrize(("first", "second"), [("block", "Block No"), ("site", "orchard"), ("bench", "Tray ID")])
def test_a_column_is_known_under_another_heading(client, send, first, second):
    send("dry", **{first: "A"})
    with pytest.raises(HTTPStatusError):
        send("wet", **{second: "B"})
    send("dry", **{second: "A"})
    assert listed(client) == {"1": "irrigate"}


def test_a_known_name_is_found_under_another_heading(client, send):
    send("wet", "wet", block=["A", "B"], days_ago=1)
    send("dry", **{"Block No": "A"})
    assert listed(client) == {"1, block A": "irrigate", "1, block B": "wait"}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"site": "North"}, {"trial": "T1", "site": "North"}),
        ({"trial": "T1", "site": "North"}, {"orchard": "North"}),
        ({"site": "North"}, {"trial": "T1", "orchard": "North"}),
        ({"greenhouse": "G1"}, {"bench": "3"}),
    ],
)
def test_two_columns_of_one_role_are_not_confused(client, send, first, second):
    send("dry", **first)
    send("dry", **second)
    assert listed(client) == {"1": "irrigate"}


@pytest.mark.parametrize(("bench", "decision"), [("B", "check"), ("a", "wait")])
def test_a_move_is_seen_under_another_heading(client, send, bench, decision):
    send("dry", bench="A", days_ago=1)
    send("wet", **{"Bench No": bench})
    assert listed(client) == {"1": decision}


@pytest.mark.parametrize("by", ["", "plant,block", "block,plant"])
def test_a_plant_keeps_its_name_once_it_has_a_namesake(client, send, by):
    send("wet", block="A", days_ago=1)
    send("wet", by="plant,block", block="B", days_ago=1)
    send("dry", by=by, block="A")
    assert listed(client) == {"1": "irrigate", "1, block B": "wait"}


@pytest.mark.parametrize("column", ["block", "bench"])
def test_a_plant_keeps_its_name_in_a_table_with_its_namesakes(client, send, column):
    send("wet", days_ago=1, **{column: "A"})
    key = send("dry", "wet", **{f"{column} no": ["A", "B"]})["key"]
    assert listed(client) == {"1": "irrigate", f"1, {column} no B": "wait"}
    client.delete(f"/api/sends/{key}")
    assert listed(client) == {"1": "wait"}


def test_a_plant_keeps_its_name_once_a_second_site_comes(client, send):
    send("wet", "wet", site="N", block=["A", "B"], days_ago=1)
    send("wet", by="plant,site,block", site="S", block="A", days_ago=1)
    send("dry", "wet", "wet", site=list("NNS"), block=list("ABA"))
    assert listed(client) == {"1, block A": "irrigate", "1, block B": "wait", "1, site S, block A": "wait"}
    send("dry", site="S", block="A")
    assert len(listed(client)) == 3 and listed(client)["1, site S, block A"] != "wait"


@pytest.mark.parametrize("benches", [[""], ["A", "B"]])
def test_a_plant_of_no_bench_or_of_both_is_neither_of_two_namesakes(client, send, benches):
    for days_ago, bench in enumerate(benches, 1):
        send("wet", bench=bench, days_ago=days_ago)
    send("dry", "wet", bench=["A", "B"])
    decisions = listed(client)
    assert (decisions["1, bench A"], decisions["1, bench B"]) == ("irrigate", "wait")


@pytest.mark.parametrize("renamed", ["1, block B", "1, tree 2"])
def test_a_name_that_was_given_by_hand_counts_for_more_than_the_readings(client, send, renamed):
    send("wet", block="A", days_ago=1)
    client.patch("/api/plants", params={"plant": "1"}, json={"name": renamed}).raise_for_status()
    send("dry", by="plant,block", block="A")
    assert listed(client) == {renamed: "wait", "1, block A": "irrigate"}


def test_a_plant_that_has_both_names_goes_on_under_the_longer(client, send):
    send("wet", block="A", days_ago=2)
    reading = send("wet", block="A", days_ago=1)["readings"][0]
    client.patch(f"/api/readings/{reading['id']}", json={"plant": "1, block A"}).raise_for_status()
    assert send("dry", block="A")["readings"][0]["plant"] == "1, block A"


@pytest.mark.parametrize(
    ("heading", "by", "advice"),
    [("tree", "", "tree,site"), ("tree", "tree,block", "tree,block,site"), ("sample", "sample", "sample,site")],
)
def test_the_columns_that_a_refusal_names_can_be_sent(serve, leaf_model, leaves, heading, by, advice):
    client = serve(leaf_model, plant_pattern="^([^_]+)_")

    def post(state, site, by):
        table = getattr(leaves, state)[:1].assign(**{heading: "T1_a"}, site=site, block="A")
        return client.post("/api/readings", data={"by": by}, files={"files": ("a.csv", table.to_csv(index=False))})

    post("dry", "N", by).raise_for_status()
    assert f"as in {advice}." in post("wet", "S", by).json()["detail"]
    post("wet", "S", advice).raise_for_status()
    post("dry", "N", advice).raise_for_status()
    assert sorted(listed(client).values()) == ["irrigate", "wait"]
