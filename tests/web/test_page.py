import shutil

import pytest

from turgor.spectra.simulate import drought_trial

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)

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
    page.on("console", lambda it: it.type == "error" and "status of 422" not in it.text and errors.append(it.text))
    page.on("request", lambda request: asked.append(request.url))
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.close()
    assert not errors and all(url.startswith(("http://127.0.0.1:", "data:")) for url in asked)


def choose(page, button, name, content):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=button).click()
    chooser.value.set_files({"name": name, "mimeType": "application/octet-stream", "buffer": content})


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
    choose(phone, "Take a photo", "leaf.jpg", photo(1, 400))
    expect(phone.locator(".verdict")).to_contain_text(f"{MARKUP} · todayIrrigate")
    expect(phone.locator("#result h2")).to_contain_text("% sure")
    expect(phone.locator(".explanation img")).to_be_visible()
    phone.get_by_label("Measured stress").select_option("early_drought")
    expect(phone.get_by_text("Saved.")).to_be_visible()

    phone.get_by_role("link", name="Plants").click()
    with phone.expect_download() as download:
        phone.get_by_role("link", name="1 measured label").click()
    assert download.value.suggested_filename == "labelled.zip"
    phone.locator("#plant-list a").click()
    phone.locator("#plant-view summary").click()
    expect(phone.locator("#plant-view select")).to_have_value("early_drought")
    phone.on("dialog", lambda dialog: dialog.accept())
    phone.get_by_role("button", name="Delete this reading").click()
    expect(phone.get_by_text("No readings yet")).to_be_visible()


def test_the_live_camera(phone, serve, photo_model):
    client = serve(photo_model)
    phone.goto(str(client.base_url))
    phone.get_by_role("button", name="Live camera").click()
    expect(phone.locator("#live-result")).to_contain_text("Irrigate · Early drought")
    assert client.get("/api/readings").json() == []
    phone.fill("#plant", "Tree 4")
    phone.get_by_role("button", name="Save this view").click()
    expect(phone.locator(".verdict strong")).to_have_text("Irrigate")
    phone.get_by_role("link", name="Plants").click()
    expect(phone.locator("#plant-list a")).to_have_count(1)
    assert not phone.evaluate("document.getElementById('video').srcObject.active")


def test_dropped_spectra_and_a_line_for_a_value(phone, serve, photo_model, value_model, leaves):
    phone.goto(str(serve(photo_model, value_model).base_url))
    phone.select_option("#measure-model", label="potential")
    drop = """text => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], "trial.csv"));
        document.dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }"""
    phone.evaluate(drop, drought_trial(plants=4, days=3, seed=1).to_csv(index=False))
    expect(phone.locator("#result .chip")).to_have_text(["Check"] * 4)
    phone.get_by_role("link", name="say where irrigation starts").click()
    phone.get_by_label("this value").fill("-0.9")
    phone.get_by_role("button", name="Save").last.click()
    expect(phone.get_by_text("Saved.")).to_be_visible()
    phone.get_by_role("link", name="Plants").click()
    expect(phone.locator("#plant-list .chip").first).to_have_text("Irrigate")
    phone.locator("#plant-list a").first.click()
    expect(phone.locator("#plant-view circle")).to_have_count(3)
    phone.locator("#plant-view summary").first.click()
    expect(phone.locator(".explanation .spectrum")).to_be_visible()
