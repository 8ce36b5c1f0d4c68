"""Downloads, from a stand-in for the hub on this machine."""

from dataclasses import replace
from hashlib import sha256

import numpy as np
import pytest
from hub_fixtures import PART, PINNED, TOWERS, WHOLE
from huggingface_hub import constants
from safetensors.numpy import load_file

from turgor.core.errors import InputError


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


@pytest.mark.parametrize("ranges", [True, False])
def test_a_download_that_breaks_off_carries_on(hub, tmp_path, ranges):
    hub.content, hub.ranges = WHOLE[:-1000], ranges
    with pytest.raises(InputError, match="Can't download"):
        PART.fetch()
    assert not list(tmp_path.rglob("*.safetensors"))
    hub.content, hub.sent = WHOLE, 0
    assert np.array_equal(load_file(PART.fetch())["vision.a"], TOWERS["vision.a"])
    assert not ranges or hub.sent < 2000


@pytest.mark.parametrize("missing_bytes", [0, 1_600_100])
def test_a_download_carries_on_from_its_header_or_its_end(hub, missing_bytes):
    hub.content = WHOLE
    path = PART.fetch()
    content = path.read_bytes()
    path.rename(path.with_suffix(".incomplete")).write_bytes(content[: len(content) - missing_bytes])
    assert PART.fetch().read_bytes() == content


def test_a_part_is_taken_from_a_whole_file_in_the_cache(hub, monkeypatch):
    hub.content = WHOLE
    replace(PINNED, sha256=sha256(WHOLE).hexdigest()).fetch()
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    hub.sent = 0
    assert set(load_file(PART.fetch())) == {"vision.a", "vision.b"}
    assert hub.sent == 0


def test_a_part_that_the_hub_changed_is_refused(hub):
    hub.content = WHOLE[:-1000] + bytes(1000)
    with pytest.raises(InputError, match=r"have been changed.*Delete \S*maker.network"):
        PART.fetch()
