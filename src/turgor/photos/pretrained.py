"""Pretrained weights, pinned so that a change on the hub can never change a model."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any

from turgor.core.errors import InputError
from turgor.core.files import file_digest

Colours = tuple[tuple[float, float, float], tuple[float, float, float]]
"""The mean and standard deviation of red, green and blue, from 0 to 1, that a network was pretrained with."""
IMAGENET: Colours = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
CENTRED: Colours = ((0.5, 0.5, 0.5), (0.5, 0.5, 0.5))

_FILE = "model.safetensors"
_MB = 10**6


@dataclass(frozen=True)
class HubWeights:
    """One version of a repository's weights on the Hugging Face hub."""

    repository: str
    revision: str
    sha256: str

    def fetch(self) -> Path:
        """The checked file. The hub is asked only if it isn't in the hub's cache."""
        from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, try_to_load_from_cache

        folder = Path(constants.HF_HUB_CACHE, "--".join(["models", *self.repository.split("/")]))
        path = try_to_load_from_cache(self.repository, _FILE, revision=self.revision)
        if not isinstance(path, str):
            with self._download_errors_explained(folder):
                self._announce(get_hf_file_metadata(self._url).size or 0)
                path = hf_hub_download(self.repository, _FILE, revision=self.revision)
        return self._checked(Path(path), folder)

    @property
    def _url(self) -> str:
        from huggingface_hub import hf_hub_url

        return hf_hub_url(self.repository, _FILE, revision=self.revision)

    @contextmanager
    def _download_errors_explained(self, folder: Path) -> Iterator[None]:
        from turgor.core.progress import Cancelled

        try:
            yield
        except (InputError, Cancelled):
            raise
        except Exception as error:  # the hub's errors and its HTTP client's share no other base
            raise InputError(
                f"Can't download the pretrained weights {self.repository} ({type(error).__name__}). Connect to the "
                f"internet once, or copy the folder {folder} from a computer that has them."
            ) from error

    def _announce(self, size_bytes: int) -> None:
        from turgor.core.progress import note

        note(f"Downloading the pretrained weights {self.repository}, {size_bytes / _MB:.0f} MB. This happens once.")

    def _checked(self, path: Path, folder: Path) -> Path:
        if file_digest(path) != self.sha256:
            raise InputError(
                f"The pretrained weights {self.repository} are damaged or have been changed: their checksum is "
                f"not the one that turgor was tested with. Delete {folder}, and they will be downloaded again."
            )
        return path


@dataclass(frozen=True)
class HubPart(HubWeights):
    """Only the tensors whose names have a prefix, which lie together in the file. `sha256` is of what is kept."""

    prefix: str

    def fetch(self) -> Path:
        from filelock import FileLock
        from huggingface_hub import constants

        folder = Path(constants.HF_ASSETS_CACHE, "turgor", self.repository)
        path = folder / f"{self.prefix}{self.revision}.safetensors"
        if not path.exists():
            folder.mkdir(parents=True, exist_ok=True)
            with FileLock(path.with_suffix(".lock")):
                if not path.exists():  # another process may have finished it meanwhile
                    self._download(path)
        return self._checked(path, folder)

    def _download(self, path: Path) -> None:
        """What has arrived is kept, and the next try carries on from there."""
        incomplete = path.with_suffix(".incomplete")
        try:
            with incomplete.open("ab") as file:
                file.writelines(self._rest(file.tell(), path.parent))
            incomplete.replace(path)
        except OSError as error:
            raise InputError(f"Can't write {path}: {error.strerror}. Check the folder and its space.") from error

    def _rest(self, done_bytes: int, folder: Path) -> Iterator[bytes]:
        """A safetensors file after its first `done_bytes`: the length of a JSON header, the header, and the tensors."""
        from huggingface_hub import try_to_load_from_cache

        from turgor.core.progress import track

        whole = try_to_load_from_cache(self.repository, _FILE, revision=self.revision)
        byte_range = partial(_bytes_of_file, Path(whole)) if isinstance(whole, str) else self._byte_range
        with self._download_errors_explained(folder):
            data_start = 8 + int.from_bytes(b"".join(byte_range(0, 8)), "little")
            header, start, stop = self._kept(json.loads(b"".join(byte_range(8, data_start))))
            yield header[done_bytes:]
            start += max(done_bytes - len(header), 0)
            if start >= stop:
                return
            chunks = byte_range(data_start + start, data_start + stop)
            if not isinstance(whole, str):
                self._announce(stop - start)
                chunks = iter(track(chunks, "Downloading MB", math.ceil((stop - start) / _MB)))
            yield from chunks

    def _kept(self, tensors: dict[str, Any]) -> tuple[bytes, int, int]:
        """The header of the part, and where its tensors start and stop in the whole file's data."""
        kept = {name: tensor for name, tensor in tensors.items() if name.startswith(self.prefix)}
        start = min(tensor["data_offsets"][0] for tensor in kept.values())
        stop = max(tensor["data_offsets"][1] for tensor in kept.values())
        for tensor in kept.values():
            tensor["data_offsets"] = [offset - start for offset in tensor["data_offsets"]]
        header = json.dumps(kept).encode()
        header += b" " * (-len(header) % 8)  # the format pads it to a multiple of eight bytes
        return len(header).to_bytes(8, "little") + header, start, stop

    def _byte_range(self, start: int, stop: int) -> Iterator[bytes]:
        from huggingface_hub import constants, get_session
        from huggingface_hub.utils import build_hf_headers

        headers = build_hf_headers() | {"Range": f"bytes={start}-{stop - 1}", "Accept-Encoding": "identity"}
        timeout_s = constants.HF_HUB_DOWNLOAD_TIMEOUT
        with get_session().stream(
            "GET", self._url, headers=headers, follow_redirects=True, timeout=timeout_s
        ) as response:
            response.raise_for_status()
            # A proxy may send the whole file instead.
            position = start if response.status_code == HTTPStatus.PARTIAL_CONTENT else 0
            for chunk in response.iter_bytes(_MB):
                wanted = chunk[max(start - position, 0) : stop - position]
                if wanted:
                    yield wanted
                position += len(chunk)
                if position >= stop:
                    return
        raise EOFError


def _bytes_of_file(path: Path, start: int, stop: int) -> Iterator[bytes]:
    with path.open("rb") as file:
        file.seek(start)
        for position in range(start, stop, _MB):
            yield file.read(min(_MB, stop - position))
