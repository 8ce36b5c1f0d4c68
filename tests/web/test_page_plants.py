"""The list of plants, their days and names, tables and exports."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pandas as pd
import pytest
from page_fixtures import choose, expecting, post, stored, take

expect = expecting()
pytestmark = pytest.mark.slow


def exported(phone, link):
    with phone.expect_download() as download:
        phone.get_by_role("link", name=link).click()
    return pd.read_csv(download.value.path())


def test_views_refresh_and_claim_nothing_late_or_unsaved(phone, serve, relayed, photo_model, photo, until):
    proxy = relayed(client := serve(photo_model))
    phone.clock.install()
    client.post("/api/readings", data={"plant": "wet"}, files={"files": photo(0, 400)})
    phone.goto(f"{proxy.link}#plants")
    expect(phone.locator("#plant-list .chip")).to_have_text(["Wait"])
    client.post("/api/readings", data={"plant": "dry"}, files={"files": photo(1, 400)})
    client.post("/api/readings", data={"plant": "old", "taken": "2019-07-01T08:00"}, files={"files": photo(1, 400)})
    phone.clock.fast_forward(9000)
    expect(phone.locator("#plant-list .chip")).to_have_text(["Irrigate", "Wait", "Measure again"])

    proxy.faults["GET /api/plants?plant=wet"] = "stall"
    phone.get_by_text("wet", exact=True).click()
    until(lambda: phone.wait_for_timeout(20) or "stall" in proxy.met)
    phone.goto(f"{proxy.link}#plant/dry")
    expect(phone.locator(".verdict")).to_contain_text("dry · todayIrrigate")
    proxy.go.set()
    phone.locator("#plant-view .reading summary").click()
    proxy.faults[""] = "drop"
    phone.get_by_label("Measured stress").select_option("normal")
    expect(phone.get_by_role("alert")).to_contain_text("may not be saved")
    expect(phone.get_by_label("Measured stress")).to_have_value("")
    expect(phone.locator("#offline")).to_contain_text("This is as it was on")
    expect(phone.locator(".unconfirmed .verdict")).to_contain_text("dry · todayIrrigate")


def test_a_label_counts_in_the_decision(phone, serve, photo_model, photo):
    phone.goto(str(serve(photo_model).base_url))
    take(phone, "a", photo(0, 400))
    expect(phone.locator(".verdict strong")).to_have_text("Wait")
    phone.get_by_label("Measured stress").select_option("early_drought")
    expect(phone.locator(".verdict strong")).to_have_text("Check")
    phone.get_by_role("link", name="Plants").click()
    expect(phone.locator("#plant-list .chip")).to_have_text(["Check"])


def test_back_keeps_the_search_and_the_place(phone, serve, leaf_model, leaves):
    client = serve(leaf_model)
    names = [f"Pêcher {number}" for number in range(60)] + ["Prunier"]
    table = leaves.wet.sample(len(names), replace=True, random_state=0).copy().assign(plant=names)
    post(client, "", ("a.csv", table.to_csv(index=False)))
    phone.goto(f"{client.base_url}/#plants")
    with phone.expect_response("**/api/today?search=pecher*"):
        phone.fill("#search", "pecher")
    phone.get_by_role("button", name="Show more").click()
    rows = phone.locator("#plant-list a")
    expect(rows).to_have_count(60)
    rows.nth(55).scroll_into_view_if_needed()
    place = rows.nth(55).bounding_box()
    rows.nth(55).click()
    expect(phone.locator("#plant-view .verdict")).to_contain_text("Pêcher")
    with phone.expect_response("**/api/today?search=pecher*"):
        phone.go_back()
    expect(phone.locator("#search")).to_have_value("pecher")
    expect(rows).to_have_count(60)
    assert rows.nth(55).bounding_box() == place


def test_a_date_is_changed_only_on_a_yes_and_can_be_set_back(phone, serve, photo_model, photo):
    client = serve(photo_model)
    post(client, "a", photo(1, 400), taken="2019-07-01T08:00")
    phone.goto(f"{client.base_url}/#plant/a")
    phone.locator("#plant-view .reading summary").click()
    for phone.agrees, word in ((False, "Measure again"), (True, "Irrigate")):
        phone.get_by_role("button", name="Wrong date").click()
        expect(phone.locator(".verdict strong")).to_have_text(word)
        assert client.get("/api/readings/1").json()["taken"].startswith("2019") != phone.agrees
    assert len(phone.questions) == 2 and "2019" in phone.questions[0]
    phone.get_by_label("When it was taken").fill("2199-01-01T08:00")
    phone.get_by_role("button", name="Set the date").click()
    expect(phone.get_by_role("alert")).to_contain_text("future")
    phone.get_by_label("When it was taken").fill("2019-07-01T08:00")
    phone.get_by_role("button", name="Set the date").click()
    expect(phone.locator(".verdict strong")).to_have_text("Measure again")
    assert client.get("/api/readings/1").json()["taken"] == "2019-07-01T08:00:00"


# At any hour, one of these is on another day than the server.
@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Etc/GMT+12"])
def test_days_are_the_growers_own(phones, serve, photo_model, photo, zone):
    phone, client = phones(timezone_id=zone), serve(photo_model)
    phone.goto(str(client.base_url))
    take(phone, "a", photo(1, 400))
    expect(phone.locator(".verdict")).to_contain_text("a · todayIrrigate")
    taken = datetime.fromisoformat(client.get("/api/readings/1").json()["taken"]).replace(tzinfo=ZoneInfo(zone))
    assert abs(taken - datetime.now(UTC)) < timedelta(minutes=30)
    for days in (1, 2):
        post(client, days, photo(1, 400), taken=f"{taken - timedelta(days=days):%Y-%m-%d}T00:00")
    phone.get_by_role("link", name="Plants").click()
    expect(phone.locator("#plant-list .chip")).to_have_text(["Irrigate", "Irrigate", "Measure again"])
    assert sorted(exported(phone, "Plants (CSV)").query("decision == 'irrigate'").plant) == ["1", "a"]


def test_merging_keeps_the_spelling_of_the_plant_that_stays(phone, serve, photo_model, photo):
    client = serve(photo_model)
    for plant in ("Row 4", "Rwo 4"):
        post(client, plant, photo(1, 400))
    phone.goto(f"{client.base_url}/#plant/Rwo 4")
    phone.get_by_label("Rename it").fill("ROW4")
    phone.get_by_role("button", name="Rename").click()
    expect(phone.locator("#plant-view .reading")).to_have_count(2)
    expect(phone.locator(".verdict")).to_contain_text("Row 4 · today")
    assert len(phone.questions) == 1 and stored(client) == ["Row 4", "Row 4"]


@pytest.mark.parametrize(
    ("choice", "plants"), [("which", ["x", "y"]), ("None: every row is of the one plant below", ["left", "left"])]
)
def test_a_table_with_no_known_plant_column_is_asked_about(phone, serve, leaf_model, leaves, choice, plants):
    client = serve(leaf_model)
    table = pd.concat([leaves.wet[:1], leaves.dry[:1]]).copy().assign(which=["x", "y"])
    phone.goto(str(client.base_url))
    phone.fill("#plant", "left")
    choose(phone, "Choose spectra", "a.csv", table.to_csv(index=False).encode())
    phone.get_by_label("Which column names the plants?").select_option(label=choice)
    assert stored(client) == []
    phone.get_by_role("button", name="Send again").click()
    expect(phone.locator("#waiting")).to_be_hidden()
    assert stored(client) == plants


def test_a_mistyped_column_stays_on_the_form(phone, serve, leaf_model, leaves):
    client = serve(leaf_model)
    north, south = (leaves.dry[:1].assign(tree="T1", site=site).to_csv(index=False).encode() for site in "NS")
    post(client, "", ("a.csv", north))
    phone.goto(str(client.base_url))
    choose(phone, "Choose spectra", "b.csv", south)
    field = phone.get_by_label("The column that names the plants")
    field.fill("tree,sight")
    phone.get_by_role("button", name="Send again").click()
    expect(phone.locator("#result")).to_contain_text("no column 'sight'")
    expect(field).to_have_value("tree,sight")
    field.fill("tree,site")
    phone.get_by_role("button", name="Send again").click()
    expect(phone.locator("#waiting")).to_be_hidden()
    assert stored(client) == ["T1", "T1, site S"]


def test_a_date_in_a_files_name_is_read_as_predict_reads_it(phone, serve, leaf_model, leaves, cli, tmp_path):
    path = tmp_path / "scans 2021-07-08.csv"
    leaves.dry[:2].copy().assign(plant=["a", "b"]).to_csv(path, index=False)
    assert cli("predict", leaf_model, path, "--by", "plant", "-o", tmp_path / "out.csv").code == 0
    assert "2021-07-08" in (tmp_path / "out.csv").read_text()
    client = serve(leaf_model)
    phone.goto(str(client.base_url))
    choose(phone, "Choose spectra", path.name, path.read_bytes())
    expect(phone.locator("#result .chip")).to_have_text(["Measure again"] * 2)
    assert {reading["day"] for reading in client.get("/api/readings").json()} == {"2021-07-08"}


def test_leaf_water_has_a_line_a_unit_and_a_reference(phone, serve):
    table = pd.read_csv(Path(__file__).parents[1] / "model" / "simulated-leaves.csv").query("kind == 'leaves'")
    scans = table.sort_values("water_g_m2")[[name for name in table if name.isdigit()]]
    client = serve("leaf-water")
    phone.goto(str(client.base_url))
    phone.select_option("#measure-model", label="leaf-water")
    phone.get_by_label("this value").fill("100")
    phone.get_by_role("button", name="Save the line").click()
    expect(phone.locator("#asks")).to_be_empty()
    phone.fill("#plant", "dry")
    choose(phone, "Choose spectra", "a.csv", scans[:1].to_csv(index=False).encode())
    expect(phone.locator(".decision")).to_contain_text("100 and below")
    expect(phone.locator("#measure-view")).not_to_contain_text("no irrigation line")

    phone.get_by_label("Measured water").fill("0.02")
    phone.get_by_label("Measured water").blur()
    expect(phone.get_by_role("alert")).to_contain_text("g/m²")
    assert client.get("/api/readings/1").json()["label"] is None

    watered = scans[-3:].copy().assign(plant=["a", "b", "c"])
    post(client, "", ("b.csv", watered.to_csv(index=False)), watered=True)
    phone.goto(f"{client.base_url}/#plant/dry")
    percent = client.get("/api/plants?plant=dry").json()[0]["result"]["from_reference"]
    expect(phone.locator("#plant-view .versus-watered")).to_contain_text(f"{percent:.0f}%")
