"""A stand-in for the hub of pretrained weights, on this machine."""

import threading
from contextlib import suppress
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from safetensors.numpy import save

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
    from huggingface_hub import constants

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
