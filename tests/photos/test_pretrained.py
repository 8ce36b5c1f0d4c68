"""Downloads, from a stand-in for the hub on this machine."""

import threading
from dataclasses import replace
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from huggingface_hub import constants

from turgor.core.errors import InputError
from turgor.photos.pretrained import HubWeights

PINNED = HubWeights("maker/network", "a" * 40, sha256(b"weights").hexdigest())


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.asked.append(self.path)
        self.send_response(200 if self.path == f"/maker/network/resolve/{PINNED.revision}/model.safetensors" else 404)
        self.send_header("X-Repo-Commit", PINNED.revision)
        self.send_header("ETag", sha256(self.server.content).hexdigest())
        self.send_header("Content-Length", len(self.server.content))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.content)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.content, server.asked, address = b"weights", [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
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
    with pytest.raises(InputError, match=r"Delete \S*models--maker--network, and train again"):
        PINNED.fetch()


def test_weights_that_cannot_be_had_give_a_remedy(hub):
    with pytest.raises(InputError, match=r"Can't download the pretrained weights maker/network.*copy the folder"):
        replace(PINNED, revision="b" * 40).fetch()
