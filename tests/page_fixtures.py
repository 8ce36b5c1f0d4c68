"""A browser of a phone's size with a simulated camera, and a network that can fail."""

import http.client
import io
import shutil
import threading
from contextlib import ExitStack, closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from field_fixtures import wilt_pixels
from PIL import Image

WIDTH_PX = 390
QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"


@pytest.fixture(scope="module")
def browser(photo, tmp_path_factory):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not on PATH")
    # The frames differ a little, as a real camera's do.
    frames = [photo(1, 500, quality=quality) for quality in range(80, 87)]
    (film := tmp_path_factory.mktemp("camera") / "dry.mjpeg").write_bytes(b"".join(frames))
    camera = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    flags = [*QUIET.split(), "--disable-sync", *camera, f"--use-file-for-fake-video-capture={film}"]
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def phones(browser):
    """Opens pages that must raise no error, ask nothing of another address and fit the screen's width.

    A page keeps the `questions` that it put, and says yes to them while it `agrees`.
    """
    pages, errors, asked = [], [], []

    def open_page(**options):
        page = browser.new_page(viewport={"width": WIDTH_PX, "height": 740}, is_mobile=True, has_touch=True, **options)
        page.questions, page.agrees = [], True

        def answer(dialog):
            page.questions.append(dialog.message)
            return dialog.accept() if page.agrees else dialog.dismiss()

        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda it: it.type == "error" and "Failed to load" not in it.text and errors.append(it.text))
        page.on("request", lambda request: asked.append(request.url))
        page.on("dialog", answer)
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        assert page.evaluate("document.documentElement.scrollWidth") <= WIDTH_PX
        page.close()
    assert not errors and all(url.startswith(("http://127.0.0.1:", "data:", "blob:")) for url in asked)


@pytest.fixture
def phone(phones):
    return phones()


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
def relayed():
    """relayed(client) puts a Relay before that server. The phone opens its `link`."""
    with ExitStack() as stack:

        def start(client):
            proxy = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Relay))
            proxy.target, proxy.faults, proxy.met, proxy.go = client.base_url.port, {}, [], threading.Event()
            proxy.link = f"http://127.0.0.1:{proxy.server_port}/"
            threading.Thread(target=proxy.serve_forever, args=[0.01]).start()
            stack.callback(proxy.shutdown)
            stack.callback(proxy.go.set)
            return proxy

        yield start


def expecting():
    """Playwright's `expect`. Without Playwright, it skips the module that calls it."""
    expect = pytest.importorskip("playwright.sync_api").expect
    expect.set_options(timeout=20_000)
    return expect


def wilt_photo(score, seed=0):
    Image.fromarray(wilt_pixels(score, np.random.default_rng(seed))).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def post(client, plant, content, **fields):
    """As from another phone."""
    return client.post("/api/readings", data={"plant": plant, **fields}, files={"files": content}).raise_for_status()


def stored(client):
    return sorted(reading["plant"] for reading in client.get("/api/readings").json())


def take(page, plant, content):
    page.fill("#plant", plant)
    choose(page, "Take a photo", "leaf.jpg", content)


def choose(page, button, name, content):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=button).click()
    chooser.value.set_files({"name": name, "mimeType": "application/octet-stream", "buffer": content})
