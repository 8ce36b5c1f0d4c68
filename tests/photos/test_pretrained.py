"""Downloads, from a stand-in for the hub on this machine."""

import threading
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from huggingface_hub import constants
from safetensors.numpy import load_file, save

from turgor.core.errors import InputError
from turgor.photos.pretrained import HubPart, HubWeights

PINNED = HubWeights("maker/network", "a" * 40, sha256(b"weights").hexdigest())
TOWERS = {
    "text.a": np.ones(300_000, "f4"),
    "vision.a": np.arange(400_000, dtype="f4"),
    "vision.b": np.ones((2, 3), "f4"),
}
WHOLE = save(TOWERS | {"words": np.zeros(9, "f4")})
PART = HubPart("maker/network", "a" * 40, "f79b30397c649340f95567274b4a6ed0284636c16eb94dee3f95619072a1257a", "vision.")


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.asked.append(self.path)
        self.send_response(200 if self.path == f"/maker/network/resolve/{PINNED.revision}/model.safetensors" else 404)
        self.send_header("X-Repo-Commit", PINNED.revision)
        self.send_header("ETag", sha256(self.server.content).hexdigest())
        self.send_header("Content-Length", len(self.server.content))
        self.end_headers()

    def do_GET(self):
        content = self.server.content
        if "Range" in self.headers and self.server.ranges and PINNED.revision in self.path:
            start, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            content = content[start : last + 1]
            self.send_response(206)
            self.end_headers()
        else:
            self.do_HEAD()
        self.server.sent += len(content)
        with suppress(ConnectionError):
            self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.content, server.asked, address = b"weights", [], f"http://127.0.0.1:{server.server_port}"
        server.ranges, server.sent = True, 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
        yield server
        server.shutdown()


def test_the_pinned_revision_is_downloaded_once(hub):
    assert PINNED.fetch().read_bytes() == b"weights"
    hub.asked.clear()
    assert PINNED.fetch().read_bytes() == b"weights"
    assert not hub.asked


def test_weights_that_the_hub_changed_are_refused(hub):
    hub.content = b"Weights"
    with pytest.raises(InputError, match="damaged or have been changed"):
        PINNED.fetch()


def test_weights_damaged_on_disk_name_the_folder_to_delete(hub):
    PINNED.fetch().write_bytes(b"weig")
    with pytest.raises(InputError, match=r"Delete \S*models--maker--network, and they will be"):
        PINNED.fetch()


@pytest.mark.parametrize("offline", [False, True])
@pytest.mark.parametrize(
    ("weights", "folder"), [(PINNED, "models--maker--network"), (PART, "assets/turgor/maker/network")]
)
def test_weights_that_cannot_be_had_name_their_folder(hub, tmp_path, monkeypatch, caplog, weights, folder, offline):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", offline)
    with pytest.raises(InputError, match="Can't download the pretrained weights maker/network") as error:
        replace(weights, revision=weights.revision if offline else "b" * 40).fetch()
    assert f"copy the folder {tmp_path / folder} " in str(error.value)
    assert "Downloading" not in caplog.text
    assert bool(hub.asked) != offline


@pytest.mark.parametrize("ranges", [True, False])
def test_only_a_part_is_downloaded_once_with_its_size_told(hub, caplog, ranges):
    hub.content, hub.ranges = WHOLE, ranges
    kept = load_file(PART.fetch())
    assert set(kept) == {"vision.a", "vision.b"}
    assert all(np.array_equal(kept[name], TOWERS[name]) for name in kept)
    assert "maker/network, 2 MB" in caplog.text
    assert not ranges or hub.sent < 1_601_000
    hub.content = b""
    assert PART.fetch().stat().st_size < 1_601_000


def test_a_download_that_breaks_off_leaves_nothing(hub, tmp_path):
    hub.content = WHOLE[:-1000]
    with pytest.raises(InputError, match="Can't download"):
        PART.fetch()
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_part_that_the_hub_changed_is_refused(hub):
    hub.content = WHOLE[:-1000] + bytes(1000)
    with pytest.raises(InputError, match=r"have been changed.*Delete \S*maker.network"):
        PART.fetch()
