"""The live camera."""

import itertools

import pytest
from page_fixtures import expecting, stored

expect = expecting()
pytestmark = pytest.mark.slow

# A camera that the test can freeze. It then sends no frames, or the same one again and again.
CAMERA = """navigator.mediaDevices.getUserMedia = async () => {
    const canvas = Object.assign(document.createElement("canvas"), { width: 160, height: 120 });
    const context = canvas.getContext("2d");
    let shade = 0;
    setInterval(() => {
        if (window.frozen === "silent") return;
        if (!window.frozen) shade = (shade + 7) % 60;
        context.fillStyle = `rgb(110, ${120 + shade}, 50)`;
        context.fillRect(0, 0, 160, 120);
    }, 30);
    return canvas.captureStream();
}"""


def test_the_live_camera_shows_no_old_answer_and_never_runs_unseen(phone, serve, relayed, photo_model):
    proxy = relayed(client := serve(photo_model))
    phone.goto(proxy.link)
    phone.get_by_role("button", name="Live camera").click()
    expect(phone.locator("#live-result")).to_contain_text("Irrigate · Early drought")
    proxy.faults["POST /api/preview"] = "stall"
    expect(phone.locator("#live-result")).to_contain_text("No answer")
    assert stored(client) == []
    phone.fill("#plant", "Tree 4")
    phone.get_by_role("button", name="Save this view").dblclick()
    expect(phone.locator("#done")).to_have_text("Saved for Tree 4.")
    expect(phone.locator(".verdict strong")).to_have_text("Irrigate")
    phone.get_by_role("button", name="Stop camera").click()
    # The camera opens only after the view has been left.
    phone.evaluate("""() => {
        const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
        const left = new Promise((done) => addEventListener("hashchange", done));
        navigator.mediaDevices.getUserMedia = (wanted) => (window.opened = left.then(() => open(wanted)));
    }""")
    phone.get_by_role("button", name="Live camera").click()
    phone.get_by_role("link", name="Plants").click()
    expect(phone.locator("#plant-list a")).to_have_count(1)
    active = "opened.then((stream) => new Promise((done) => setTimeout(() => done(stream.active))))"
    assert not phone.evaluate(active) and stored(client) == ["Tree 4"]


@pytest.mark.parametrize("frozen", ["silent", "repeating"])
def test_a_frozen_camera_says_so_and_saves_nothing(phone, serve, photo_model, frozen):
    client = serve(photo_model)
    phone.add_init_script(CAMERA)
    phone.goto(str(client.base_url))
    phone.fill("#plant", "Tree 1")
    phone.get_by_role("button", name="Live camera").click()
    phone.get_by_role("button", name="Save this view").click()
    expect(phone.locator("#done")).to_contain_text("Saved for Tree 1")
    phone.wait_for_timeout(700)
    phone.evaluate(f"window.frozen = '{frozen}'")
    phone.get_by_role("button", name="Next plant").click()
    phone.wait_for_timeout(300)
    phone.evaluate("document.getElementById('stop-live').hidden || document.getElementById('take').click()")
    expect(phone.get_by_role("alert")).to_contain_text("The camera has stopped")
    expect(phone.locator("#live")).to_be_hidden()
    expect(phone.locator("#waiting")).not_to_contain_text("waiting")
    assert stored(client) == ["Tree 1"]


def test_a_borderline_answer_stays_check_until_it_is_steady(phones, serve, photo_model, until):
    phone, decisions, given = phones(service_workers="block"), itertools.cycle(["wait", "check"]), []

    def answer(route):
        given.append(next(decisions))
        result = {"decision": given[-1], "doubt": None, "prediction": "normal", "confidence": 0.7 + len(given) / 1000}
        route.fulfill(json={"result": result, "advice": ""}, headers={"turgor-page": edition})

    client = serve(photo_model)
    edition = client.get("/").headers["turgor-page"]
    phone.route("**/api/preview", answer)
    phone.goto(str(client.base_url))
    phone.evaluate("""() => {
        const shown = document.getElementById("live-result");
        window.texts = new Set();
        new MutationObserver(() => shown.className && texts.add(shown.textContent)).observe(shown, { childList: true });
    }""")
    phone.get_by_role("button", name="Live camera").click()
    until(lambda: phone.wait_for_timeout(20) or len(given) > 8)
    assert [text.split()[0] for text in phone.evaluate("[...texts]")] == ["Wait", "Check"]
    decisions = itertools.repeat("wait")
    expect(phone.locator("#live-result")).to_have_class("wait")
