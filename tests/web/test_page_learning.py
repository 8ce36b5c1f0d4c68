"""Learning from labels, and switching."""

import re
import shutil
from dataclasses import replace

import httpx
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
