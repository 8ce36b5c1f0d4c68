"""The page, from a first visit to a decision."""

from dataclasses import replace

import pytest
from hub_fixtures import PART, WHOLE
from page_fixtures import choose, expecting, post, stored, take, wilt_photo

from turgor.ready_made import wilt
from turgor.spectra.simulate import drought_trial

expect = expecting()
pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=alert(1)> 桃/#1"


def test_a_photo_from_the_link_to_the_export(phone, serve, photo_model, photo):
    # As over plain HTTP, where a browser withholds live video.
    phone.add_init_script("delete Navigator.prototype.mediaDevices")
    client = serve(photo_model, token="a-token-for-these-tests")
    phone.goto(f"{client.base_url}/?token=a-token-for-these-tests")
    expect(phone.locator("#scope")).to_contain_text("simulated canopies")
    expect(phone.locator("#hint")).to_contain_text("HTTPS")
    assert "token" not in phone.url
    phone.get_by_role("button", name="Take a photo").click()
    expect(phone.get_by_role("alert")).to_have_text("Name the plant first.")

    phone.fill("#plant", MARKUP)
    choose(phone, "Take a photo", "torn.jpg", photo(1, 400)[:1500])
    expect(phone.get_by_role("alert")).to_contain_text("torn.jpg: the photo is cut off")
    phone.get_by_role("button", name="Remove").click()
    choose(phone, "Take a photo", "leaf.jpg", photo(1, 400))
    expect(phone.locator(".verdict")).to_contain_text(f"{MARKUP} · todayIrrigate")
    expect(phone.locator("#result .decision")).to_contain_text("% sure")
    phone.get_by_role("button", name="Explain this reading").click()
    expect(phone.locator(".explanation img")).to_be_visible()
    phone.get_by_label("Measured stress").select_option("early_drought")
    expect(phone.locator("#result .reading summary")).to_contain_text("Measured: early drought")
    phone.get_by_label("Move it to the plant").fill("Row 3, tree 09")
    phone.get_by_role("button", name="Move").click()
    expect(phone.locator(".verdict")).to_contain_text("Row 3, tree 09")

    phone.get_by_role("link", name="Plants").click()
    with phone.expect_download() as download:
        phone.get_by_role("link", name="1 measured label").click()
    assert download.value.suggested_filename == "labelled.zip"
    phone.locator("#plant-list a").click()
    phone.get_by_label("Rename it").fill(MARKUP)
    phone.get_by_role("button", name="Rename").click()
    expect(phone.locator("#plant-view .verdict")).to_contain_text(MARKUP)
    expect(phone.locator("#plant-view select")).to_have_value("early_drought")
    phone.get_by_role("button", name="Delete this reading").click()
    expect(phone.get_by_text("This plant has no readings")).to_be_visible()


def test_dropped_spectra_and_a_line_for_a_value(phone, serve, photo_model, value_model, leaves):
    phone.goto(str(serve(photo_model, value_model).base_url))
    phone.select_option("#measure-model", label="potential")
    drop = """text => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], "trial.csv"));
        document.dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }"""
    trial = drought_trial(plants=4, days=3, seed=1)
    phone.evaluate(drop, trial.assign(date=trial.date.rank(method="dense").astype(int)).to_csv(index=False))
    expect(phone.locator("#result .chip")).to_have_text(["Check"] * 4)
    expect(phone.locator("#asks")).to_contain_text("knows values from")
    phone.get_by_label("this value").fill("9")
    phone.get_by_role("button", name="Save the line").click()
    expect(phone.get_by_role("alert")).to_contain_text("Not saved. The irrigation line 9 is far outside")
    phone.get_by_label("this value").fill("-0.9")
    phone.get_by_role("button", name="Save the line").click()
    expect(phone.locator("#scope")).to_contain_text("-0.9 and below")
    phone.get_by_role("link", name="Plants").click()
    expect(phone.locator("#plant-list .chip").first).to_have_text("Irrigate")
    phone.locator("#plant-list a").first.click()
    expect(phone.locator("#plant-view circle")).to_have_count(3)
    phone.locator("#plant-view .reading summary").first.click()
    expect(phone.locator("#plant-view .spectrum")).to_be_visible()


def test_a_first_photo_outlasts_failed_downloads(phone, serve, hub, wilt_by_red, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(wilt, "RECORD", replace(wilt.RECORD, loader=lambda: PART.fetch() and wilt_by_red))
    client = serve()
    phone.goto(str(client.base_url))
    expect(phone.locator("#lesson")).to_contain_text("photograph a few well-watered plants")
    phone.check("#watered")
    take(phone, "Tree 1", wilt_photo(-1))
    expect(phone.locator("#waiting")).to_have_text("1 waiting for the download")
    phone.reload()
    assert not hub.asked
    # First the hub has no such file, and then it breaks off.
    for hub.content in (b"", WHOLE[:-1000]):
        with phone.expect_response("**/api/offers/wilt"):
            phone.get_by_role("button", name="372 MB").click()
        while client.get("/api/offers").json()[0]["download"]["running"]:
            phone.wait_for_timeout(20)
        phone.reload()
        expect(phone.get_by_role("alert")).to_contain_text("Can't download")
        expect(phone.locator("#waiting")).to_have_text("1 waiting for the download")
    hub.content = WHOLE
    phone.get_by_role("button", name="372 MB").click()
    expect(phone.locator("#lesson")).to_contain_text("1 well-watered plant")
    expect(phone.locator("#waiting")).to_be_hidden()
    assert [(it["plant"], it["watered"]) for it in client.get("/api/readings").json()] == [("Tree 1", True)]


def test_the_camera_is_offered_beside_a_model_of_spectra(phone, serve, leaf_model):
    phone.goto(str(serve(leaf_model).base_url))
    expect(phone.locator("#measure-model option")).to_have_text(["leaf", "leaf-water", "wilt"])
    phone.fill("#plant", "Tree 1")
    choose(phone, "Photograph it instead", "leaf.png", wilt_photo(0))
    expect(phone.locator("#waiting")).to_have_text("1 waiting for the download")


def test_plants_are_shown_against_those_marked_as_watered(phone, serve, wilt_by_red):
    client = serve(wilt_by_red)
    phone.goto(str(client.base_url))
    take(phone, "Tree 1", wilt_photo(-0.1))
    expect(phone.locator(".verdict strong")).to_have_text("Check")
    expect(phone.locator(".verdict .advice")).to_contain_text("well-watered")
    for tree in (2, 3, 4):
        phone.get_by_role("button", name="Next plant").click()
        expect(phone.locator("#plant")).to_have_value(f"Tree {tree}")
        expect(phone.locator("#watered")).not_to_be_checked()
        phone.check("#watered")
        choose(phone, "Take a photo", "leaf.png", wilt_photo(-2 + tree / 20, tree))
        expect(phone.locator(".verdict")).to_contain_text("Tree 2Well watered" if tree == 2 else f"Tree {tree} · today")
    take(phone, "Tree 5", wilt_photo(-1.8, 5))
    expect(phone.locator(".verdict")).to_contain_text("Tree 5 · todayWait")
    expect(phone.locator(".versus-watered")).to_contain_text("looks like your watered plants")
    wet_x = float(phone.locator(".marker").get_attribute("cx"))
    assert sum(it["watered"] for it in client.get("/api/readings").json()) == 3

    phone.goto(f"{client.base_url}/#plant/Tree 1")
    card = phone.locator("#plant-view .decision")
    expect(card.locator(".verdict strong")).to_have_text("Irrigate")
    assert float(card.locator(".marker").get_attribute("cx")) > wet_x + 100
    expect(card.get_by_text("waterlogging")).to_be_hidden()
    card.get_by_text("How sure is this?").click()
    expect(card.get_by_text("waterlogging")).to_be_visible()


def test_a_plant_or_a_reading_is_marked_later(phone, serve, wilt_by_red, until):
    client = serve(wilt_by_red)
    post(client, "a", wilt_photo(-1))
    phone.goto(f"{client.base_url}/#plant/a")
    phone.locator("#plant-view .reading summary").click()
    for box, path in (("always kept well watered", "/api/plants"), ("well watered at this time", "/api/readings")):
        for marked in (True, False):
            with phone.expect_response("**/api/readings?*"):
                phone.get_by_label(box).click()
            until(lambda path=path, marked=marked: client.get(path).json()[0]["watered"] == marked)
            expect(phone.get_by_label(box)).to_be_checked(checked=marked)


def test_the_page_opens_on_the_named_model_and_no_spectrum_waits_for_wilt(phone, serve, leaves):
    client = serve("leaf-water")
    phone.goto(str(client.base_url))
    expect(phone.locator("#measure-model option:checked")).to_have_text("leaf-water")
    phone.select_option("#measure-model", label="wilt")
    phone.fill("#plant", "a")
    choose(phone, "Choose photos", "scan.csv", leaves.dry[:1].to_csv(index=False).encode())
    expect(phone.get_by_role("alert")).to_contain_text("scan.csv is not a photo")
    phone.get_by_role("button", name="Send again").click()
    expect(phone.locator("#result .verdict")).to_be_visible()
    assert stored(client) == ["a"]
