"""New files in a folder that a fixed camera or a spectrometer fills."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from turgor.core.errors import InputError
from turgor.core.files import file_state
from turgor.core.samples import Photos, Samples, Spectra
from turgor.io import read
from turgor.io.files import File, files_at, is_photo
from turgor.live.arrival import NO_COLUMNS, PATIENCE_S, POLL_S, Arrival, changed_at, local_time
from turgor.live.log import Log
from turgor.model.model import Model
from turgor.model.readings import Readings
from turgor.spectra.recipe import SpectraRecipe

_IGNORED = frozenset({".part", ".partial", ".filepart", ".crdownload", ".tmp", ".turgor"})
_TEXT = frozenset({".csv", ".tsv", ".tab", ".txt", ".dat", ".sed", ".sig"})


@dataclass
class _Watched:
    state: tuple[int, int]
    since: float
    tried: bool = False
    done: bool = False


def from_folder(model: Model, folder: Path, log: Log) -> Iterator[Arrival | None]:
    """What the log lacks, oldest first, and None after each look. A file that changes is read again."""
    watched: dict[Path, _Watched] = {}
    while True:
        start = time.monotonic()
        files = sorted(_files(model, folder, log.path), key=lambda pair: pair[0][0])
        listing_s = time.monotonic() - start
        before, watched = watched, {}
        for state, file in files:
            known = before.get(file.path)
            still = known is not None and known.state == state
            entry = watched[file.path] = known if known and still else _Watched(state, changed_at(state))
            overdue = still and time.time() - entry.since > PATIENCE_S
            # A table that grows at every look never comes to rest, but its whole rows can be taken.
            ready = still or (known is not None and file.path.suffix.lower() in _TEXT)
            if entry.done or not ready or (entry.tried and not overdue):
                continue
            arrival, entry.done = _attempt(model, file, state, log, overdue)
            entry.tried = True
            if arrival:
                yield arrival
        yield None
        time.sleep(max(POLL_S, 5 * listing_s))


def _files(model: Model, folder: Path, output: Path | None) -> Iterator[tuple[tuple[int, int], File]]:
    # The folder may be on a drive that is away for a while.
    with suppress(InputError):
        for file in files_at([folder]):
            if is_photo(file.path) != (model.kind == "photos") or file.path.suffix.lower() in _IGNORED:
                continue
            is_log = output and file.path.name == output.name and file.path.resolve() == output.resolve()
            if not is_log and (state := file_state(file.path)):
                yield state, file


def _attempt(model: Model, file: File, state: tuple[int, int], log: Log, overdue: bool) -> tuple[Arrival | None, bool]:
    """The file's new inputs, and whether that was all of them."""
    keys: tuple[str, ...] = (log.key(file.name, *state),)
    if keys[0] in log.keys:
        return None, True
    samples, whole = Samples((file.path.name,), Photos((file.path,)), NO_COLUMNS), True
    try:
        if isinstance(model.recipe, SpectraRecipe):
            whole = overdue or _ends_a_line(file.path)
            samples, keys = _new_spectra(model.recipe, file, state if whole else None, log)
        readings = model.assess(samples.inputs)
        unreadable = model.kind == "photos" and readings.status[0] == "invalid"
    except (InputError, OSError) as error:
        unreadable = True
        reason = str(error).removeprefix(f"{file.path}: ")
        readings = Readings.of(np.zeros((1, model.target.width)), [reason], [""], np.zeros(1))
    if unreadable and not overdue:
        return None, False
    seconds = changed_at(state)
    return Arrival(file.name, samples, readings, seconds, local_time(seconds), keys) if keys else None, whole


def _new_spectra(
    recipe: SpectraRecipe, file: File, whole_at: tuple[int, int] | None, log: Log
) -> tuple[Samples, tuple[str, ...]]:
    """The last row is left for later, unless the file is still in the state in which it was seen to be whole."""
    samples = read(file.path)
    if not isinstance(samples.inputs, Spectra):
        raise InputError("it names photos, but the model is for spectra")
    keys = [log.key(file.name, row, values.tobytes()) for row, values in enumerate(recipe.prepare(samples.inputs)[0])]
    last = len(keys) if whole_at and file_state(file.path) == whole_at else len(keys) - 1
    new = np.array([row for row in range(last) if keys[row] not in log.keys], dtype=int)
    return samples[new], tuple(keys[row] for row in new)


def _ends_a_line(path: Path) -> bool:
    """A text file can be cut in the middle of a number and still be read."""
    if path.suffix.lower() not in _TEXT:
        return True
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 2))
        return file.read().rstrip(b"\0").endswith((b"\n", b"\r", b"\x1a"))
