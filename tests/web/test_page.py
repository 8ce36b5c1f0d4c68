import http.client
import shutil
import threading
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from turgor.spectra.simulate import drought_trial

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=20_000)

QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
MARKUP = "<img src=x onerror=alert(1)> 桃/#1"


@pytest.fixture(scope="module")
def browser(photo, tmp_path_factory):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not on PATH")
    (film := tmp_path_factory.mktemp("camera") / "dry.mjpeg").write_bytes(photo(1, 500) * 5)
    camera = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    flags = [*QUIET.split(), "--disable-sync", *camera, f"--use-file-for-fake-video-capture={film}"]
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def phone(browser):
    """A page that must raise no error, ask nothing of another address and fit the screen's width."""
    page = browser.new_page(viewport={"width": 360, "height": 740}, is_mobile=True, has_touch=True)
    errors, asked = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda it: it.type == "error" and "Failed to load" not in it.text and errors.append(it.text))
    page.on("request", lambda request: asked.append(request.url))
    page.on("dialog", lambda dialog: dialog.accept())
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.close()
    assert not errors and all(url.startswith(("http://127.0.0.1:", "data:", "blob:")) for url in asked)


class Relay(BaseHTTPRequestHandler):
    """Passes requests on, but for the `faults` that the test has set for a request's first words.

    `drop` never passes it on. The others do, and then `lose` its reply, `cut` that short, or `stall` it until `go`.
    """

    def relay(self):
        asked, proxy = f"{self.command} {self.path}", self.server
        fault = next((fault for start, fault in list(proxy.faults.items()) if asked.startswith(start)), None)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if fault != "drop":
            with closing(http.client.HTTPConnection("127.0.0.1", proxy.target)) as server:
                server.request(self.command, self.path, body, dict(self.headers))
                reply = server.getresponse()
                content = reply.read()
        proxy.met.append(fault)
        if fault == "stall":
            proxy.go.wait()
        if fault not in ("drop", "lose"):
            with suppress(ConnectionError):
                self.send_response_only(reply.status)
                for header in reply.getheaders():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(content[: len(content) // 2] if fault == "cut" else content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay


@pytest.fixture
def client(serve, photo_model):
    return serve(photo_model)


@pytest.fixture
def proxy(client):
    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as proxy:
        proxy.target, proxy.faults, proxy.met, proxy.go = client.base_url.port, {}, [], threading.Event()
        proxy.link = f"http://127.0.0.1:{proxy.server_port}/"
        threading.Thread(target=proxy.serve_forever, args=[0.01]).start()
        yield proxy
        proxy.go.set()
        proxy.shutdown()


def stored(client):
    return sorted(reading["plant"] for reading in client.get("/api/readings").json())


def take(page, plant, content):
    page.fill("#plant", plant)
    choose(page, "Take a photo", "leaf.jpg", content)


def choose(page, button, name, content):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=button).click()
    chooser.value.set_files({"name": name, "mimeType": "application/octet-stream", "buffer": content})


@pytest.mark.slow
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
    expect(phone.locator("#result h2")).to_contain_text("% sure")
    expect(phone.locator(".explanation img")).to_be_visible()
    phone.get_by_label("Measured stress").select_option("early_drought")
    expect(phone.locator("#result summary")).to_contain_text("Measured: early drought")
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


@pytest.mark.slow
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
    phone.locator("#plant-view summary").first.click()
    expect(phone.locator("#plant-view .spectrum")).to_be_visible()


@pytest.mark.parametrize("secure", [True, False])
@pytest.mark.slow
def test_photos_taken_out_of_reach_outlast_the_page(phone, client, proxy, photo, secure):
    if not secure:
        phone.add_init_script("delete Navigator.prototype.serviceWorker")
    phone.goto(proxy.link)
    expect(phone.locator("#scope")).to_contain_text("simulated canopies")
    phone.evaluate("navigator.serviceWorker?.ready.then(() => null)")
    proxy.faults[""] = "drop"
    phone.fill("#plant", "Row 3, tree 12")
    for count in (1, 2, 3):
        choose(phone, "Take a photo", "leaf.jpg", photo(1, 400 + count))
        expect(phone.locator("#waiting")).to_have_text(f"{count} waiting to be sent")
        phone.get_by_role("button", name="Next plant").click()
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


@pytest.mark.slow
def test_lost_cut_and_stalled_replies_store_each_photo_once(phone, client, proxy, photo, until):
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


@pytest.mark.slow
def test_the_live_camera_shows_no_old_answer_and_never_runs_unseen(phone, client, proxy):
    phone.goto(proxy.link)
    phone.get_by_role("button", name="Live camera").click()
    expect(phone.locator("#live-result")).to_contain_text("Irrigate · Early drought")
    proxy.faults["POST /api/preview"] = "stall"
    expect(phone.locator("#live-result")).to_contain_text("No answer")
    assert stored(client) == []
    phone.fill("#plant", "Tree 4")
    phone.get_by_role("button", name="Save this view").dblclick()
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


@pytest.mark.slow
def test_views_refresh_and_claim_nothing_late_or_unsaved(phone, client, proxy, photo, until):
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
    phone.locator("#plant-view summary").click()
    proxy.faults[""] = "drop"
    phone.get_by_label("Measured stress").select_option("normal")
    expect(phone.get_by_role("alert")).to_contain_text("may not be saved")
    expect(phone.get_by_label("Measured stress")).to_have_value("")
    expect(phone.locator("#offline")).to_contain_text("This is as it was on")
    expect(phone.locator(".unconfirmed .verdict")).to_contain_text("dry · todayIrrigate")


@pytest.mark.slow
def test_one_button_learns_and_another_switches(phone, client, photo):
    for plant in range(1, 11):
        client.post("/api/readings", data={"plant": plant}, files={"files": photo(plant % 2, 400 + plant)})
        client.put(f"/api/readings/{plant}/label", json={"label": ["normal", "early_drought"][plant % 2]})
    phone.goto(f"{client.base_url}/#model")
    phone.get_by_role("button", name="Learn from 10 labels").click()
    expect(phone.locator(".scores")).to_have_text("Before100%After100%")
    phone.get_by_role("button", name="Switch to canopy-learnt-1").click()
    expect(phone.locator("#model-view h1")).to_have_text("canopy-learnt-1")
    phone.get_by_role("button", name="Switch back to canopy").click()
    expect(phone.locator("#model-view h1")).to_have_text("canopy")
