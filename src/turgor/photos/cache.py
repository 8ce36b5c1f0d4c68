"""Features that were computed before, found by the photo's content."""

import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from turgor.core.errors import InputError
from turgor.core.files import atomic_path
from turgor.core.samples import Photo, PhotoRegion

MAX_BYTES = 2 * 10**9


@dataclass(frozen=True)
class FeatureCache:
    """A file for each photo, renamed into place whole, so that processes need no lock and a kill damages nothing."""

    folder: Path
    maker: bytes
    """Stands for everything but the photo that the features depend on."""
    max_bytes: int = MAX_BYTES

    def fetch(self, photo: Photo, compute: Callable[[Photo], np.ndarray]) -> np.ndarray:
        """The photo's float32 features, computed only if they aren't stored."""
        content = _in_memory(photo)
        path = self.folder / sha256(self.maker + _digest(content)).hexdigest()
        with suppress(OSError):
            stored = path.read_bytes()
            checksum, data = stored[:4], stored[4:]
            if data and checksum == _checksum(data):
                os.utime(path)  # marks it as recently used
                return np.frombuffer(data, dtype=np.float32)
        features = compute(content).astype(np.float32)
        # A full disk costs a later run some time, which is no reason to end this one.
        with suppress(InputError), atomic_path(path) as draft:
            draft.write_bytes(_checksum(features.tobytes()) + features.tobytes())
        return features

    def trim(self) -> None:
        """Delete what was used longest ago, until the rest fits. Another process may be doing the same."""
        files = []
        for path in self.folder.iterdir():
            with suppress(OSError):
                status = path.stat()
                files.append((status.st_mtime_ns, status.st_size, path))
        kept_bytes = 0
        for _, size, path in sorted(files, reverse=True):
            kept_bytes += size
            if kept_bytes > self.max_bytes:
                with suppress(OSError):
                    path.unlink()


def _in_memory(photo: Photo) -> Any:
    """Read once, so that the features are those of the very bytes that name them."""
    if isinstance(photo, PhotoRegion):
        return replace(photo, photo=_in_memory(photo.photo))
    return photo.read_bytes() if isinstance(photo, Path) else photo


def _digest(content: Any) -> bytes:
    if isinstance(content, PhotoRegion):
        content = _digest(content.photo) + repr(content.box).encode()
    if isinstance(content, np.ndarray):
        content = str(content.shape).encode() + content.tobytes()
    return sha256(content).digest()


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4)
