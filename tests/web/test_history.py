import io
import itertools
import re
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import httpx
import pandas as pd
import pytest

import turgor
from turgor.core.errors import InputError
from turgor.model.decisions.threshold import Threshold
from turgor.web.history.history import History

STORED = Path(__file__).with_name("stored")


def run_sql(path, statement):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(statement).fetchall()


@pytest.mark.parametrize(("version", "spectra"), [(1, "leaf"), (2, "potential"), (3, "potential")])
def test_a_stored_history_is_still_read(serve, leaf_model, tmp_path, version, spectra):
    """The stored files hold simulated readings. They are never made again: a later version adds its own."""
    client = serve(leaf_model, history=Path(shutil.copy(STORED / f"history-{version}.sqlite", tmp_path)))
    for name in ("plants", "readings"):
        found = pd.read_csv(io.BytesIO(client.get(f"/api/export/{name}.csv").content))
        expected = pd.read_csv(STORED / f"history-{version}-{name}.csv")
        if name == "plants":
            found["decision"] = found["last_decision"]
            expected["decision"] = expected.get("last_decision", expected["decision"])
        # Classes and values share this column, so it is read as text.
        for table in (found, expected):
            table["value"] = pd.to_numeric(table["prediction"], errors="coerce")
            table["prediction"] = table["prediction"].where(table["value"].isna())
        pd.testing.assert_frame_equal(found[expected.columns], expected, rtol=1e-5)
    models = {model["name"]: model["id"] for model in client.get("/api/models").json() if not model["served"]}
    (tmp_path / "labelled.csv").write_bytes(client.get(f"/api/export/labelled?model={models[spectra]}").content)
    found, expected = (
        turgor.read(path) for path in (tmp_path / "labelled.csv", STORED / f"history-{version}-labelled.csv")
    )
    assert found.columns.equals(expected.columns) and (found.inputs.values == expected.inputs.values).all()
    assert client.get(f"/api/export/labelled?model={models['canopy']}").content.startswith(b"PK")
    assert len(client.get("/api/today").json()["plants"]) == len(pd.read_csv(STORED / f"history-{version}-plants.csv"))


def test_a_stored_history_keeps_its_keys_and_what_was_learnt(tmp_path):
    history = History(Path(shutil.copy(STORED / "history-2.sqlite", tmp_path)))
    first, _, learnt = history.models().values()
    assert (first.replaced_by, learnt.family, learnt.comparison.plants) == (learnt.id, first.id, 12)
    assert [len(history.answered(key).readings) for key in ("first", "undone")] == [12, 0]


def test_a_stored_history_keeps_its_marks_its_undoing_and_its_held_out_predictions(tmp_path):
    history = History(Path(shutil.copy(STORED / "history-3.sqlite", tmp_path)))
    assert [plant.plant for plant in history.plants() if plant.watered] == ["Wet"]
    assert [reading.plant for reading in history.readings() if reading.watered] == ["Watered once"]
    assert history.answered("undone.2").readings == [] and history.answered("first.2") is None
    (learnt,) = (model for model in history.models().values() if model.learnt_from)
    assert len(history.held_out(learnt.id)) == 12 and learnt.comparison.against == learnt.learnt_from


def test_a_standing_from_before_there_were_codes_is_worked_out_again(tmp_path):
    history = History(Path(shutil.copy(STORED / "history-2.sqlite", tmp_path)))
    doubts = {plant.plant: plant.result.doubt for plant in history.today().plants}
    assert (doubts["P02"], doubts["P09"], doubts[""]) == ("either_side", None, "no_plant_name")


def test_a_query_of_the_documented_rule_still_works_after_an_upgrade(tmp_path):
    path = Path(shutil.copy(STORED / "history-1.sqlite", tmp_path))
    history = History(path)
    model = next(it for it in history.models().values() if it.policy.target.is_value)
    history.set_threshold(model, Threshold(below=-1.25))
    with closing(sqlite3.connect(path)) as database:
        query = "SELECT json_extract(rule, '$.line.below') FROM models WHERE id = ?"
        assert database.execute(query, [model.id]).fetchone() == (-1.25,)


def test_an_upgraded_history_is_private_and_gives_an_adapted_model_its_line(serve, value_model, tmp_path):
    (path := Path(shutil.copy(STORED / "history-1.sqlite", tmp_path))).chmod(0o644)
    # Like an adapted model, it has another file and name, but training data of the same size.
    cards = serve(shutil.copy(value_model, tmp_path / "adapted.turgor"), history=path).get("/api/models").json()
    old, new = (next(it for it in cards if it["name"] == name) for name in ("potential", "adapted"))
    assert new["line"] == old["line"] is not None and new["labelled"] == 1 and path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("change", "message"),
    [("user_version = 4", "history-1.sqlite has schema version 4, from a newer"), ("application_id = 7", "another")],
)
def test_a_newer_or_foreign_database_is_refused_untouched(tmp_path, change, message):
    run_sql(path := Path(shutil.copy(STORED / "history-1.sqlite", tmp_path)), f"PRAGMA {change}")
    before = path.read_bytes()
    with pytest.raises(InputError, match=message):
        History(path)
    assert path.read_bytes() == before


@pytest.mark.slow
def test_twenty_clients_two_servers_and_a_kill_lose_no_reading(serve, spawn, until, photo_model, photo, tmp_path):
    shutil.copy(photo_model, tmp_path)
    doomed = spawn("-m", "turgor", "serve", "--port", 0, "--name", "localhost", cwd=tmp_path)
    port, token = re.fullmatch(r"Open http://localhost:(\d+)/\?token=(.+)\n", doomed.stdout.readline()).groups()
    assert len(doomed.stdout.readline()) > 30  # the QR code's first line
    survivor = serve(photo_model, history=(history := tmp_path / "turgor-history.sqlite"))
    addresses, acknowledged, picture = [f"http://127.0.0.1:{port}", survivor.base_url], [{}, {}], photo(1, 400)

    def client(number):
        side = number % 2
        with suppress(*[httpx.TransportError] * (side == 0)):
            for plant in (f"{number}-{count}" for count in itertools.count()):
                fields = {"data": {"plant": plant}, "files": {"files": picture}}
                headers = {"Authorization": f"Bearer {token}"}
                answer = survivor.post(f"{addresses[side]}/api/readings", headers=headers, **fields)
                acknowledged[side][answer.raise_for_status().json()["readings"][0]["id"]] = plant
                if doomed.poll() is not None:
                    return

    with ThreadPoolExecutor(20) as pool:
        clients = [pool.submit(client, number) for number in range(20)]
        try:
            until(lambda: min(map(len, acknowledged)) >= 15 or any(it.done() for it in clients))
        finally:
            doomed.kill()
    assert [it.exception() for it in clients] == [None] * 20
    kept = {it["id"]: it["plant"] for it in serve(photo_model, history=history).get("/api/readings").json()}
    assert acknowledged[0].items() <= kept.items() and acknowledged[1].items() <= kept.items()
    assert run_sql(history, "PRAGMA integrity_check") == [("ok",)]
    assert run_sql(history, "SELECT count(*) FROM inputs") == [(len(kept),)]


def test_a_full_disk_is_reported_and_harms_nothing(serve, photo_model, photo, tmp_path):
    resource = pytest.importorskip("resource")
    client, limits = serve(photo_model), resource.getrlimit(resource.RLIMIT_FSIZE)

    def send(content):
        return client.post("/api/readings", data={"plant": "a"}, files={"files": content})

    assert send(photo(0, 400)).status_code == 201
    resource.setrlimit(resource.RLIMIT_FSIZE, ((tmp_path / "history.sqlite").stat().st_size, limits[1]))
    try:
        refused = send(photo(0, 401) + bytes(500_000))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert refused.status_code == 503 and "disk" in refused.json()["detail"]
    assert send(photo(0, 402)).status_code == 201 and len(client.get("/api/readings").json()) == 2


def test_a_deleted_photo_leaves_no_trace_in_the_file(serve, photo_model, photo, tmp_path):
    client = serve(photo_model, history=(history := tmp_path / "pêcher 桃.sqlite"))
    files = {"files": ("a.jpg", photo(0, 400, comment=b"my own orchard " * 1000))}
    (reading,) = client.post("/api/readings", files=files, data={"plant": "a"}).json()["readings"]
    assert b"my own orchard" in history.read_bytes()
    client.delete(f"/api/readings/{reading['id']}").raise_for_status()
    assert b"my own orchard" not in history.read_bytes()


def test_names_are_keyed_afresh_and_a_line_through_amounts_of_water_goes(tmp_path):
    with closing(sqlite3.connect(path := Path(shutil.copy(STORED / "history-1.sqlite", tmp_path)))) as database:
        database.executescript("""
            UPDATE readings SET plant = 'P 03', plant_key = 'p 03' WHERE id = 11;
            UPDATE models SET rule = replace(replace(replace(rule, 'stress', 'irrigation'), 'normal', 'low'),
                'early_drought', 'high') WHERE name = 'leaf';
        """)
    (plant,) = History(path).plants(["p03"])
    assert len(plant.course) == 3 and plant.result.doubt == "no_line"


@pytest.mark.parametrize("version", [1, 2, 3])
def test_an_upgraded_history_has_the_schema_of_a_new_one(tmp_path, version):
    path = History(Path(shutil.copy(STORED / f"history-{version}.sqlite", tmp_path))).path
    new, names = History(tmp_path / "new.sqlite").path, "SELECT name FROM sqlite_master ORDER BY name"
    assert run_sql(path, names) == run_sql(new, names) and run_sql(path, "PRAGMA user_version") == [(3,)]
    for (table,) in run_sql(new, names):
        assert run_sql(path, f"PRAGMA table_info({table})") == run_sql(new, f"PRAGMA table_info({table})")
