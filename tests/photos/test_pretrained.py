"""Downloads, from a stand-in for the hub on this machine."""

from dataclasses import replace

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


def test_a_download_that_breaks_off_leaves_nothing(hub, tmp_path):
    hub.content = WHOLE[:-1000]
    with pytest.raises(InputError, match="Can't download"):
        PART.fetch()
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_part_that_the_hub_changed_is_refused(hub):
    hub.content = WHOLE[:-1000] + bytes(1000)
    with pytest.raises(InputError, match=r"have been changed.*Delete \S*maker.network"):
        PART.fetch()
