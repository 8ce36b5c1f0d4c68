"""Learning from labels, and switching."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import httpx
import pandas as pd
import pytest
from page_fixtures import expecting, post, take

from turgor.core.finding import Finding
from turgor.web.station import station

expect = expecting()
pytestmark = pytest.mark.slow

# A server whose learning never ends, once it has written out the photos.
STUCK = """
import threading, turgor, turgor.steps.adapt as step
step.adapt = lambda *arguments, **options: threading.Event().wait()
server = turgor.serve(port=0)
print(server.links[0], flush=True)
server.wait()
"""


def label_ten(client, photo):
    for plant in range(1, 11):
        (reading,) = post(client, plant, photo(plant % 2, 400 + plant)).json()["readings"]
        client.put(f"/api/readings/{reading['id']}/label", json={"label": ["normal", "early_drought"][plant % 2]})


def test_a_second_learning_is_compared_with_the_model_in_use_and_keeps_it(phone, serve, photo_model, photo):
    label_ten(client := serve(photo_model), photo)
    phone.goto(f"{client.base_url}/#model")
    name = phone.locator("#model-view h1").first
    phone.get_by_role("button", name="Learn from 10 labels").click()
    expect(phone.locator(".scores strong")).to_have_text(["100%", "100%"])
    phone.get_by_role("button", name="Switch to canopy-learnt-1").click()
    expect(name).to_have_text("canopy-learnt-1")
    phone.get_by_role("button", name="Learn from 10 labels").click()
    expect(phone.locator(".scores div").last).to_contain_text("canopy-learnt-2")
    expect(phone.locator(".scores div").nth(-2)).to_contain_text("canopy-learnt-1")
    for other in ("canopy-learnt-2", "canopy-learnt-1", "canopy"):
        phone.get_by_role("button", name=re.compile(f"Switch (back )?to {other}$")).click()
        expect(name).to_have_text(other)


def test_a_model_with_an_objection_still_overturns_an_earlier_wait(phone, serve, photo_model, photo, monkeypatch):
    real_learn, flaw = station.learn, Finding("confounding", "serious", "The label goes with 'tray'.", "Mix them.")

    def flawed(*arguments, **options):
        model, comparison = real_learn(*arguments, **options)
        return replace(model, findings=(flaw,)), comparison

    monkeypatch.setattr(station, "learn", flawed)
    label_ten(client := serve(photo_model), photo)
    assert post(client, "a", photo(0, 300)).json()["plants"][0]["result"]["decision"] == "wait"
    phone.goto(f"{client.base_url}/#model")
    phone.get_by_role("button", name="Learn from 10 labels").click()
    phone.get_by_role("button", name="Switch to canopy-learnt-1").click()
    expect(phone.locator("#model-view h1").first).to_have_text("canopy-learnt-1")
    phone.get_by_role("link", name="Measure").click()
    take(phone, "a", photo(1, 301))
    expect(phone.locator(".verdict")).to_contain_text("a · todayCheck")


def test_learning_that_was_killed_is_cleaned_up_and_told(phone, serve, spawn, until, photo_model, photo, tmp_path):
    shutil.copy(photo_model, tmp_path)
    doomed = spawn("-c", STUCK, cwd=tmp_path)
    with httpx.Client(base_url=doomed.stdout.readline().strip(), trust_env=False, timeout=60) as client:
        label_ten(client, photo)
        phone.goto(f"{client.base_url}#model")
    phone.get_by_role("button", name="Learn from 10 labels").click()
    until(lambda: phone.wait_for_timeout(20) or list(tmp_path.glob(".*/**/*.jpg")))
    doomed.kill()
    doomed.wait()
    phone.goto(f"{serve(photo_model, history=tmp_path / 'turgor-history.sqlite').base_url}/#model")
    expect(phone.locator("#model-view .notice").first).to_contain_text("stopped while it learnt")
    expect(phone.get_by_role("button", name="Learn from 10 labels")).to_be_visible()
    assert not [path for path in tmp_path.glob(".*") if path.is_dir()]


def test_a_percentage_is_not_promised_to_a_learnt_model_nor_taken_as_its_line(phone, serve):
    table = pd.read_csv(Path(__file__).parents[1] / "model" / "simulated-leaves.csv").query("kind == 'leaves'")
    scans = table[[name for name in table if name.isdigit()]].copy().assign(plant=range(len(table)))
    client = serve("leaf-water")
    readings = post(client, "", ("a.csv", scans.to_csv(index=False)), watered=True).json()["readings"]
    labels = {it["id"]: it["result"]["prediction"] + 90 for it in readings}
    for number, label in labels.items():
        client.put(f"/api/readings/{number}/label", json={"label": label}).raise_for_status()
    client.put("/api/models/leaf-water/line", json={"below": 85}).raise_for_status()
    phone.goto(f"{client.base_url}/#model")
    phone.get_by_role("button", name="Learn from").click()
    switch = phone.get_by_role("button", name="Switch to leaf-water-learnt-1")
    expect(switch).to_be_visible()
    expect(phone.get_by_text("a percentage line doesn't carry over")).to_be_visible()
    expect(phone.get_by_text("The line, the labels")).to_be_hidden()
    switch.click()
    phone.locator("#model-view").get_by_label("this value").fill("85")
    phone.get_by_role("button", name="Save the line").click()
    expect(phone.get_by_role("alert")).to_contain_text("85 looks like a percentage")

    def takes(below):
        return client.put("/api/models/leaf-water-learnt-1/line", json={"below": below}).is_success

    assert takes(100) and not takes(95)
    client.put("/api/readings/1/label", json={"label": 90}).raise_for_status()
    assert takes(95)
