"""Walking the rows, in and out of the server's reach."""

import pytest
from page_fixtures import choose, expecting, post, stored, take, wilt_photo

expect = expecting()
pytestmark = pytest.mark.slow


@pytest.mark.parametrize("secure", [True, False])
def test_photos_taken_out_of_reach_outlast_the_page(phone, serve, relayed, photo_model, photo, secure):
    proxy = relayed(client := serve(photo_model))
    if not secure:
        phone.add_init_script("delete Navigator.prototype.serviceWorker")
    phone.goto(proxy.link)
    expect(phone.locator("#scope")).to_contain_text("simulated canopies")
    phone.evaluate("navigator.serviceWorker?.ready.then(() => null)")
    expect(phone.locator("#reload-warning")).to_be_visible(visible=not secure)
    proxy.faults[""] = "drop"
    phone.fill("#plant", "Row 3, tree 12")
    for count in (1, 2, 3):
        choose(phone, "Take a photo", "leaf.jpg", photo(1, 400 + count))
        expect(phone.locator("#waiting")).to_have_text(f"{count} waiting to be sent")
        phone.get_by_role("button", name="Next plant").click()
        expect(phone.locator("#plant")).to_have_value(f"Row 3, tree {12 + count}")
    if secure:
        phone.reload()
    else:
        phone.goto("about:blank")
        phone.goto(proxy.link)
    expect(phone.get_by_role("button", name="Take a photo")).to_be_enabled()
    phone.get_by_role("link", name="3 waiting").click()
    phone.get_by_text("Waiting: Row 3, tree 13").click()
    phone.locator("details[open]").get_by_label("Its plant").fill("Row 4, tree 1")
    phone.get_by_role("button", name="Correct").click()
    expect(phone.get_by_text("Waiting: Row 4, tree 1")).to_be_visible()
    assert stored(client) == []
    proxy.faults.clear()
    expect(phone.get_by_text("Everything has been sent")).to_be_visible()
    assert stored(client) == ["Row 3, tree 12", "Row 3, tree 14", "Row 4, tree 1"]


def test_lost_cut_and_stalled_replies_store_each_photo_once(phone, serve, relayed, photo_model, photo, until):
    proxy = relayed(client := serve(photo_model))
    phone.clock.install()
    phone.goto(proxy.link)
    for fault in ("lose", "cut"):
        proxy.faults["POST"] = fault
        take(phone, fault, photo(1, 400))
        until(lambda fault=fault: phone.wait_for_timeout(20) or proxy.met.count(fault) > 1)
        expect(phone.locator("#waiting")).to_have_text("1 waiting to be sent")
        proxy.faults.clear()
        phone.clock.fast_forward(5000)
        expect(phone.locator(".verdict")).to_contain_text(f"{fault} · todayIrrigate")

    proxy.faults["POST"] = "stall"
    for count, plant in enumerate(("removed", "stalled"), 1):
        take(phone, plant, photo(1, 400))
        until(lambda count=count: phone.wait_for_timeout(20) or proxy.met.count("stall") == count)
    proxy.faults.clear()
    take(phone, "later", photo(0, 400))
    expect(phone.locator(".verdict")).to_contain_text("later · todayWait")
    phone.get_by_role("link", name="2 waiting").click()
    phone.get_by_text("Waiting: removed").click()
    phone.get_by_role("button", name="Remove").click()
    expect(phone.locator("#waiting")).to_have_text("1 waiting to be sent")
    phone.clock.fast_forward(16_000)
    expect(phone.locator("#waiting")).to_be_hidden()
    until(lambda: phone.wait_for_timeout(20) or stored(client) == ["cut", "later", "lose", "stalled"])


def test_undo_takes_back_a_batch_that_is_still_being_sent(phone, serve, relayed, photo_model, photo, until):
    proxy = relayed(client := serve(photo_model))
    post(client, "other", photo(0, 400))
    phone.goto(proxy.link)
    proxy.faults["POST"] = "stall"
    phone.fill("#plant", "Tree 1")
    files = [{"name": f"{seed}.jpg", "mimeType": "image/jpeg", "buffer": photo(1, seed)} for seed in range(400, 410)]
    expect(phone.get_by_role("button", name="Choose photos")).to_be_visible()
    phone.set_input_files("#files", files)
    until(lambda: phone.wait_for_timeout(20) or "stall" in proxy.met)
    assert "Tree 1" in stored(client)
    phone.get_by_role("button", name="Undo this send").click()
    expect(phone.locator("#done")).to_have_text("Undone.")
    proxy.faults.clear()
    proxy.go.set()
    phone.reload()
    take(phone, "later", photo(0, 401))
    expect(phone.locator(".verdict")).to_contain_text("later")
    expect(phone.locator("#waiting")).to_be_hidden()
    assert phone.questions == ["Delete 10 readings?"] and stored(client) == ["later", "other"]


@pytest.mark.parametrize("in_reach", [True, False])
def test_next_plant_is_the_next_unmeasured_one(phone, serve, relayed, photo_model, photo, in_reach):
    proxy = relayed(serve(photo_model))
    phone.goto(proxy.link)
    expect(phone.get_by_role("button", name="Take a photo")).to_be_enabled()
    if not in_reach:
        proxy.faults[""] = "drop"
    for plant in ("P08", "P09", "P08"):
        take(phone, plant, photo(0, 400))
    phone.get_by_role("button", name="Next plant").dblclick()
    expect(phone.locator("#plant")).to_have_value("P10")
    expect(phone.get_by_role("button", name="Next plant")).to_be_disabled()
    phone.get_by_role("button", name="Skip this plant").click()
    expect(phone.locator("#plant")).to_have_value("P11")
    # A row that is walked backwards.
    for plant in ("Q7", "Q6"):
        take(phone, plant, photo(0, 400))
    phone.get_by_role("button", name="Next plant").click()
    expect(phone.locator("#plant")).to_have_value("Q5")


def test_next_plant_goes_by_the_known_plants_and_the_outbox(phone, serve, relayed, photo_model, photo):
    proxy = relayed(client := serve(photo_model))
    for plant in ("Apple", "Cherry", "Fig", "Pear"):
        post(client, plant, photo(0, 400), taken="2019-07-01T08:00")
    post(client, "Cherry", photo(0, 401))
    proxy.faults["POST"] = "drop"
    phone.goto(proxy.link)
    for plant in ("Fig", "Apple"):
        take(phone, plant, photo(0, 402))
    expect(phone.locator("#waiting")).to_have_text("2 waiting to be sent")
    phone.get_by_role("button", name="Next plant").click()
    expect(phone.locator("#plant")).to_have_value("Pear")


def test_an_unusable_photo_that_is_sent_later_is_pointed_out(phone, serve, relayed, wilt_by_red):
    proxy = relayed(serve(wilt_by_red))
    proxy.faults["POST"] = "drop"
    phone.goto(proxy.link)
    take(phone, "Tree 1", wilt_photo(None))
    take(phone, "Tree 2", wilt_photo(-3))
    expect(phone.locator("#waiting")).to_have_text("2 waiting to be sent")
    proxy.faults.clear()
    expect(phone.locator("#waiting")).to_have_text("Not usable: Tree 1")
    phone.reload()
    phone.locator("#waiting").click()
    phone.get_by_role("button", name="Measure it again").click()
    choose(phone, "Take a photo", "leaf.png", wilt_photo(-3, 1))
    expect(phone.locator(".verdict")).to_contain_text("Tree 1 · todayWait")
    expect(phone.locator("#waiting")).to_be_hidden()
