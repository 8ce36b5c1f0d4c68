"""Plants that are numbered afresh in each block, bench or species, however their rows are split among uploads."""

from datetime import date, timedelta

import pandas as pd
import pytest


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


@pytest.mark.parametrize(("column", "days_ago"), [("block", 1), ("species", 0), ("bench", 0)])
def test_each_file_has_its_own_plant_1(client, send, column, days_ago):
    send("dry", days_ago=days_ago, **{column: "A"})
    assert listed(client) == {"1": "irrigate"}
    assert [it["plant"] for it in send("wet", **{column: "B"})["answers"]] == [f"1, {column} B"]
    send("wet", **{column: "C"})
    assert listed(client) == {f"1, {column} A": "irrigate", f"1, {column} B": "wait", f"1, {column} C": "wait"}


def test_a_rescan_of_one_bench_is_of_the_known_plant(client, send):
    send("wet", "wet", bench=["A", "B"], days_ago=1)
    send("dry", Bench="a")
    assert listed(client) == {"1, bench A": "irrigate", "1, bench B": "wait"}


def test_a_second_column_parts_them_further(client, send):
    send("dry", "wet", block=1, bench=["A", "B"])
    send("wet", block=2, bench="A")
    send("dry", block=1, bench="A")
    assert listed(client) == {"1, bench A, block 1": "irrigate", "1, bench A, block 2": "wait", "1, bench B": "wait"}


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


def test_a_mark_stays_with_the_plant_that_had_it(client, send):
    send("wet", block="A")
    client.put("/api/watered-plants", json={"plant": "1", "watered": True})
    send("dry", block="B")
    assert [it["plant"] for it in client.get("/api/today").json()["plants"] if it["watered"]] == ["1, block A"]


def test_a_table_that_numbers_afresh_on_each_bench_has_no_moved_pots(client, leaves):
    days = [str(date.today() - timedelta(days_ago)) for days_ago in (0, 0, 1, 0)]
    table = leaves.wet[:4].assign(plant=[1, 1, 2, 2], bench=list("ABAB"), date=days)
    client.post("/api/readings", files={"files": ("a.csv", table.to_csv(index=False))}).raise_for_status()
    assert sorted(listed(client)) == ["1, bench A", "1, bench B", "2, bench A", "2, bench B"]
