import io
import threading
from contextlib import ExitStack, contextmanager

import httpx
import pytest
from PIL import Image

from turgor.web import server
from turgor.web.access import Access
from turgor.web.app import create_app
from turgor.web.station import Station


@pytest.fixture
def serve(tmp_path):
    """A real server on loopback, in a thread, and a client for it."""

    @contextmanager
    def running(models, access, history, certificate):
        app = server.prepare(create_app(Station.open(models, history), access), certificate, None)
        with server.listen("127.0.0.1", 0) as listener:
            address = f"{'https' if certificate else 'http'}://127.0.0.1:{listener.getsockname()[1]}"
            thread = threading.Thread(target=app.run, args=[[listener]])
            thread.start()
            try:
                with httpx.Client(base_url=address, timeout=60, trust_env=False, verify=False) as client:
                    yield client
            finally:
                app.should_exit = True
                thread.join()

    with ExitStack() as stack:

        def start(*models, access=None, history=tmp_path / "history.sqlite", certificate=None):
            return stack.enter_context(running(models, access or Access(), history, certificate))

        yield start


@pytest.fixture(scope="session")
def photo(canopy):
    def encoded(dryness, seed, **options):
        Image.fromarray(canopy(dryness, seed)).save(file := io.BytesIO(), "JPEG", **options)
        return file.getvalue()

    return encoded
