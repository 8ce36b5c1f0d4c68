"""Saving a training run's state, so that the same command carries on after an interruption."""

import atexit
import hashlib
import time
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch

from turgor.core.errors import InputError
from turgor.core.files import atomic_path, cache_folder
from turgor.core.progress import note

EVERY_S = 30.0
_ABANDONED_S = 14 * 24 * 3600

# One command trains a network per fold. The finished ones are kept until it ends, as a later one may be interrupted.
_finished: list[Path] = []


@atexit.register
def remove_finished() -> None:
    while _finished:
        _finished.pop().unlink(missing_ok=True)


class Checkpoint:
    """A file named after all that a run depends on. Two processes may share it: they write the same states."""

    def __init__(self, *key_parts: bytes) -> None:
        digest = hashlib.sha256(version("turgor").encode())
        for part in key_parts:
            digest.update(hashlib.sha256(part).digest())
        self.path = cache_folder("checkpoints") / f"{digest.hexdigest()[:32]}.pt"
        self.due = time.monotonic() + EVERY_S

    def __enter__(self) -> "Checkpoint":
        for path in self.path.parent.iterdir():
            with suppress(FileNotFoundError):
                if path.stat().st_mtime < time.time() - _ABANDONED_S:
                    path.unlink()
        return self

    def __exit__(self, interruption: object, *_: object) -> None:
        if interruption:
            _finished.clear()
        elif self.path.exists():
            _finished.append(self.path)

    def load(self) -> dict[str, Any] | None:
        try:
            return torch.load(self.path, map_location="cpu", weights_only=True)
        except (OSError, RuntimeError, EOFError, UnpicklingError):
            return None

    def save(self, state: dict[str, Any], last: bool) -> None:
        """Write `state` if it is time to. A run too short to be worth resuming writes nothing."""
        is_due = time.monotonic() >= self.due or (last and self.path.exists())
        if not is_due:
            return
        try:
            with atomic_path(self.path) as draft, draft.open("wb") as file:
                torch.save(state, file)
        except (InputError, RuntimeError) as error:
            note(f"Training goes on without a checkpoint. {error}")
        self.due = time.monotonic() + EVERY_S
