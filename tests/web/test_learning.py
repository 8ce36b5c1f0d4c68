"""Learning from labels, switching, what carries over, and the ready-made models."""

import shutil
import threading
from dataclasses import replace
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from huggingface_hub import constants
from safetensors.numpy import save

import turgor
from turgor.core.finding import Finding
from turgor.photos.pretrained import HubPart
from turgor.ready_made import registry
from turgor.spectra.simulate import drought_trial
from turgor.web.history.history import History

TARGET = "water_potential_mpa"


@pytest.fixture(scope="module")
def site():
    """Simulated plants whose water potential is half a megapascal lower than their spectra would say."""
    trial = drought_trial(plants=14, days=1, seed=4)
    return trial.assign(**{TARGET: trial[TARGET] - 0.5}).drop(columns=["stress", "date"])


def send(client, table, **fields):
    files = {"files": ("a.csv", table.to_csv(index=False))}
    return client.post("/api/readings", data=fields, files=files).raise_for_status().json()


def cards(client, ready_made=False):
    """By name. Unless it is asked for, without the ready-made model that is served beside the user's own."""
    found = {card["name"]: card for card in client.get("/api/models").json()}
    return {name: card for name, card in found.items() if ready_made or name != "leaf-water"}


def label_and_learn(client, until, name, labels):
    for number, label in enumerate(labels, 1):
        client.put(f"/api/readings/{number}/label", json={"label": label}).raise_for_status()
    assert client.post(f"/api/models/{name}/learn").status_code == 202
    until(lambda: not cards(client, ready_made=True)[name]["learning"]["running"])
    return cards(client, ready_made=name == "leaf-water")


@pytest.mark.slow
def test_learning_switching_and_switching_back(serve, until, value_model, site, leaves, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(value_model, tmp_path)
    client = serve()
    client.put("/api/models/potential/line", json={"below": -0.3})
    send(client, site, taken="2025-07-01T08:00")
    assert (
        "10 labels" in label_and_learn(client, until, "potential", site[TARGET][:9])["potential"]["learning"]["error"]
    )
    old, new = label_and_learn(client, until, "potential", site[TARGET]).values()
    assert old["in_use"] and not new["in_use"] and (new["line"], new["labelled"]) == (old["line"], 14)
    comparison = new["comparison"]
    assert comparison["plants"] == 14 and comparison["after"] < 0.35 < comparison["before"]

    client.post(f"/api/models/{new['id']}/use")
    client = serve()
    assert [card["in_use"] for card in cards(client).values()] == [False, True]
    taken = send(client, leaves.dry[:1], plant=site.plant[0])
    assert taken["readings"][0]["model"] == new["id"]
    assert (taken["plants"][0]["result"]["decision"], len(taken["plants"][0]["course"])) == ("irrigate", 2)
    client.put("/api/models/potential/line", json={"below": -2.5}).raise_for_status()
    assert {card["line"]["below"] for card in cards(client).values()} == {-2.5}

    again = label_and_learn(client, until, "potential", [])["potential-learnt-2"]
    assert again["comparison"] == pytest.approx(comparison | {"before": comparison["after"], "against": new["id"]})
    client.post(f"/api/models/{again['id']}/use")
    assert client.post(f"/api/models/{new['id']}/use").status_code == 204
    assert [name for name, card in cards(serve()).items() if card["in_use"]] == ["potential-learnt-1"]
    client.post(f"/api/models/{old['id']}/use")
    assert send(client, leaves.dry[:1], plant="b")["readings"][0]["model"] == old["id"]


@pytest.mark.slow
def test_a_flawed_model_is_trained_afresh(serve, until, small_model, small_trial, tmp_path):
    finding = Finding("confounding", "serious", "The label goes with 'tray'.", "Mix them.")
    replace(small_model, findings=(finding,)).save(path := tmp_path / "flawed.turgor")
    client, trial = serve(path), drought_trial(plants=24, days=1, seed=4)[small_trial.columns]
    send(client, trial)
    old, new = label_and_learn(client, until, "flawed", trial.stress).values()
    assert "differed in other ways" in old["warnings"][0] and not new["doubts"] and new["family"] == old["family"]


@pytest.mark.slow
def test_the_wet_row_and_then_the_dry_row_give_a_usable_model(serve, until, photo_model, photo):
    client = serve(photo_model)
    for plant in range(12):
        is_dry = plant >= 6
        fields = {"plant": plant, "taken": f"2025-07-01T08:{plant + 4 * is_dry:02}"}
        client.post("/api/readings", data=fields, files={"files": photo(int(is_dry), 400 + plant)})
    _, new = label_and_learn(client, until, "canopy", ["normal"] * 6 + ["early_drought"] * 6).values()
    assert not new["doubts"] and any("one group after the other" in warning for warning in new["warnings"])
    client.post(f"/api/models/{new['id']}/use")
    taken = client.post("/api/readings", data={"plant": "new"}, files={"files": photo(1, 450)}).json()
    assert taken["plants"][0]["result"]["decision"] == "irrigate"


@pytest.mark.slow
def test_photos_are_learnt_from(serve, until, photo_model, photo):
    client = serve(photo_model)
    for plant in range(12):
        client.post("/api/readings", data={"plant": plant}, files={"files": photo(plant % 2, 400 + plant)})
    _, new = label_and_learn(client, until, "canopy", ["normal", "early_drought"] * 6).values()
    assert new["comparison"]["after"] == 1 and not new["no_skill"]


@pytest.mark.slow
def test_a_model_from_adapt_takes_over_but_another_crops_does_not(serve, value_model, site, leaves, tmp_path):
    client = serve(value_model)
    client.put("/api/models/potential/line", json={"below": -0.3})
    first = send(client, leaves.dry[:1], plant="a", taken="2025-07-01T08:00")["readings"][0]
    client.put("/api/readings/1/label", json={"label": -1.5})
    turgor.adapt(value_model, site, new_plants=True).save(tmp_path / "adapted.turgor")
    other = turgor.train(drought_trial(plants=12, days=1, seed=9), target=TARGET, method="plsda", validate=False)
    client = serve(tmp_path / "adapted.turgor", other)
    found = [(card["line"] and card["line"]["below"], card["labelled"]) for card in cards(client).values()]
    assert found == [(-0.3, 1), (-0.3, 1), (None, 0)]
    # As from an outbox that was filled before the restart.
    (plant,) = send(client, leaves.dry[1:2], plant="a", model=first["model"])["plants"]
    assert [it["result"]["decision"] for it in plant["course"]] == ["irrigate", "irrigate"]


def test_an_empty_folder_serves_leaf_water_and_downloads_only_on_request(
    serve, until, photo_model, tmp_path, monkeypatch, caplog
):
    monkeypatch.chdir(tmp_path)
    leaf_water, loads = registry.models()["leaf-water"], []
    heavy = replace(leaf_water, name="heavy", kind="photos", download_mb=300, limits=("It sees visible wilt.",))
    real = registry.ReadyMade.load
    monkeypatch.setattr(registry, "models", lambda: {"leaf-water": leaf_water, "heavy": heavy})
    monkeypatch.setattr(
        registry.ReadyMade,
        "load",
        lambda it: loads.append(it.name) or (turgor.load(photo_model) if it is heavy else real(it)),
    )
    client = serve()
    (card,), (offer,) = cards(client, ready_made=True).values(), client.get("/api/offers").json()
    assert (card["name"], card["line"], offer["download_mb"], loads) == ("leaf-water", None, 300, ["leaf-water"])
    assert "(300 MB) are downloaded only if you choose it and this computer doesn't have them" in caplog.text
    client.post("/api/offers/heavy")
    until(lambda: not client.get("/api/offers").json())
    assert cards(serve())["heavy"]["limits"] == ["It sees visible wilt."]


@pytest.mark.slow
def test_leaf_water_gives_values_for_a_short_range_once_it_has_learnt(serve, until):
    table = pd.read_csv(Path(__file__).parents[1] / "model" / "simulated-leaves.csv").query("kind == 'leaves'")[:14]
    scans = table[[name for name in table if name.isdigit() and int(name) <= 1000]].copy().assign(plant=range(14))
    client = serve("leaf-water")
    client.put("/api/models/leaf-water/line", json={"below": 100}).raise_for_status()
    assert {it["result"]["decision"] for it in send(client, scans)["plants"]} == {"check"}
    old, new = label_and_learn(client, until, "leaf-water", table.water_g_m2).values()
    assert new["comparison"]["samples"] == 14 and new["line"] == old["line"]
    readings = send(client, scans.assign(plant=range(20, 34)), model=new["id"])["readings"]
    assert sum(it["status"] == "ok" and it["result"]["low"] > 0 for it in readings) > 10


@pytest.mark.slow
def test_new_labels_score_the_model_in_use_too(serve, until, value_model, site, tmp_path):
    client = serve(value_model)
    send(client, site)
    _, first = label_and_learn(client, until, "potential", site[TARGET][:10]).values()
    client.post(f"/api/models/{first['id']}/use")
    *_, second = label_and_learn(client, until, "potential", site[TARGET]).values()
    held_out = History(tmp_path / "history.sqlite").held_out(first["id"])
    unseen = turgor.load(tmp_path / "history-models" / f"{first['id']}.turgor").predict(site[10:], force=True)
    errors = np.array([*(held_out[number] for number in range(1, 11)), *unseen.prediction]) - site[TARGET]
    assert second["comparison"]["samples"] == 14
    assert second["comparison"]["before"] == pytest.approx(np.sqrt(np.mean(errors**2)), rel=1e-3)


def test_ready_made_models_are_served_beside_the_users_own(serve, leaf_model, leaves):
    client = serve(leaf_model)
    found = cards(client, ready_made=True)
    assert {name: card["takes_reference"] for name, card in found.items()} == {"leaf": False, "leaf-water": True}
    assert [offer["name"] for offer in client.get("/api/offers").json()] == ["wilt"]
    for fields, name in [({}, "leaf"), ({"model": "leaf-water"}, "leaf-water")]:
        assert send(client, leaves.dry[:1], plant="a", **fields)["readings"][0]["model"] == found[name]["id"]


HALTS_WHILE_LEARNING = """
import time, turgor, turgor.web.station.station as station

def learn(model, history, family, scratch):
    (scratch / "1.jpg").write_bytes(b"a photo")
    print("learning", flush=True)
    time.sleep(100)

station.learn = learn
server = turgor.serve({model!r}, port=0, history="history.sqlite")
print(server.links[0], flush=True)
server.wait()
"""


@pytest.mark.slow
def test_learning_that_was_killed_is_cleaned_up_and_told(serve, spawn, leaf_model, tmp_path):
    doomed = spawn("-c", HALTS_WHILE_LEARNING.format(model=str(leaf_model)), cwd=tmp_path)
    link = doomed.stdout.readline().strip()
    serve(leaf_model).post(f"{link}api/models/leaf/learn").raise_for_status()
    assert doomed.stdout.readline() == "learning\n"
    # A server that shares the history leaves the other's work alone.
    assert cards(serve(leaf_model))["leaf"]["learning"] is None and list(tmp_path.glob(".*/1.jpg"))
    doomed.kill()
    doomed.wait()
    job = cards(serve(leaf_model))["leaf"]["learning"]
    assert job["error"] and not job["running"] and not list(tmp_path.glob(".*"))


WEIGHTS = save({"vision.a": np.arange(400_000, dtype="f4")})


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        start, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        content = WEIGHTS[start : last + 1]
        self.send_response(500 if self.server.fault == "refused" else 206)
        self.send_header("Content-Length", len(content))
        self.end_headers()
        self.wfile.write(content[: 1000 if self.server.fault else None])

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/{revision}/{filename}")
        monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
        yield server
        server.shutdown()


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["refused", "cut off"])
def test_a_failed_download_can_be_tried_again(serve, until, hub, leaf_model, photo_model, monkeypatch, tmp_path, fault):
    # What is kept has the same tensors under a header that is spaced otherwise.
    header = b'{"vision.a": {"dtype": "F32", "shape": [400000], "data_offsets": [0, 1600000]}} '
    kept = len(header).to_bytes(8, "little") + header + WEIGHTS[-1_600_000:]
    weights = HubPart("maker/network", "a" * 40, sha256(kept).hexdigest(), "vision.")
    heavy = replace(
        registry.models()["wilt"], name="heavy", loader=lambda: weights.fetch() and turgor.load(photo_model)
    )
    monkeypatch.setattr(registry, "models", lambda: {"heavy": heavy})
    client = serve(leaf_model)

    def offers_after_download():
        assert client.post("/api/offers/heavy").status_code == 202
        until(lambda: not any(offer["download"]["running"] for offer in client.get("/api/offers").json()))
        return client.get("/api/offers").json()

    hub.fault = fault
    (offer,) = offers_after_download()
    assert "Can't download" in offer["download"]["error"] and "heavy" not in cards(client)
    assert not list((tmp_path / "assets").rglob("*.safetensors"))
    hub.fault = None
    assert offers_after_download() == [] and cards(client)["heavy"]["in_use"]
