"""New files in a folder that a fixed camera or a spectrometer fills."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from turgor.core.errors import InputError
from turgor.core.files import file_state
from turgor.core.samples import Photos, Samples
from turgor.io import read
from turgor.io.cubes.captures import captures, cube_header
from turgor.io.files import File, files_at, is_photo
from turgor.io.source import UNSTATED, Source
from turgor.model.model import Model
from turgor.model.readings import Readings
from turgor.steps.watch.arrival import NO_COLUMNS, PATIENCE_S, POLL_S, Arrival, changed_at, local_time
from turgor.steps.watch.log import Log

_IGNORED = frozenset({".part", ".partial", ".filepart", ".crdownload", ".tmp", ".turgor"})
_TEXT = frozenset({".csv", ".tsv", ".tab", ".txt", ".dat", ".sed", ".sig", ".ttt"})

State = tuple[int, int]
Found = tuple[Samples, Readings, tuple[str, ...], bool]
"""A file's new inputs, their readings, their keys, and whether the file was whole."""


@dataclass
class _Watched:
    state: State
    since: float
    tried: bool = False
    done: bool = False


def from_folder(model: Model, folder: Path, log: Log, stated: Source = UNSTATED) -> Iterator[Arrival | None]:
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
            arrival, entry.done = _attempt(model, file, state, log, overdue, stated)
            entry.tried = True
            if arrival:
                yield arrival
        yield None
        time.sleep(max(POLL_S, 5 * listing_s))


def _files(model: Model, folder: Path, output: Path | None) -> Iterator[tuple[State, File]]:
    # The folder may be on a drive that is away for a while.
    with suppress(InputError):
        for file in captures(files_at([folder])):
            if not _TAKES[model.kind](file.path) or file.path.suffix.lower() in _IGNORED:
                continue
            is_log = output and file.path.name == output.name and file.path.resolve() == output.resolve()
            if not is_log and (state := file_state(file.path)):
                yield state, file


def _attempt(
    model: Model, file: File, state: State, log: Log, overdue: bool, stated: Source
) -> tuple[Arrival | None, bool]:
    """The file's new inputs, and whether that was all of them."""
    keys: tuple[str, ...] = (log.key(file.name, *state),)
    if keys[0] in log.keys:
        return None, True
    try:
        samples, readings, keys, whole = _READERS[model.kind](model, file, state, log, overdue, stated)
    except (InputError, OSError) as error:
        if not overdue:
            return None, False
        reason = str(error).removeprefix(f"{file.path}: ")
        samples, whole = Samples((file.path.name,), Photos((file.path,)), NO_COLUMNS), True
        readings = Readings.of(np.zeros((1, model.width)), [reason], [""], np.zeros(1))
    seconds = changed_at(state)
    return Arrival(file.name, samples, readings, seconds, local_time(seconds), keys) if keys else None, whole


def _photo(model: Model, file: File, state: State, log: Log, overdue: bool, stated: Source) -> Found:
    samples = Samples((file.path.name,), Photos((file.path,)), NO_COLUMNS)
    readings = model.assess(samples.inputs)
    if readings.status[0] == "invalid":
        raise InputError(readings.reasons[0])
    return samples, readings, (log.key(file.name, *state),), True


def _new_spectra(model: Model, file: File, state: State, log: Log, overdue: bool, stated: Source) -> Found:
    """The last row is left for later, unless the file is still in the state in which it was seen to be whole."""
    whole, samples = overdue or _ends_a_line(file.path), read(replace(stated, data=file.path))
    model.require(samples.kind)
    prepared = model.modality.prepare(model.recipe, samples.inputs)[0]
    keys = [log.key(file.name, row, values.tobytes()) for row, values in enumerate(prepared)]
    last = len(keys) if whole and file_state(file.path) == state else len(keys) - 1
    new = np.array([row for row in range(last) if keys[row] not in log.keys], dtype=int)
    return samples[new], model.assess(samples.inputs[new]), tuple(keys[row] for row in new), whole


_TAKES = {"photos": is_photo, "spectra": lambda path: not is_photo(path)}
_READERS = {"photos": _photo, "spectra": _new_spectra}


def _ends_a_line(path: Path) -> bool:
    """A text file can be cut in the middle of a number and still be read."""
    if path.suffix.lower() not in _TEXT or cube_header(path):
        return True
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 2))
        return file.read().rstrip(b"\0").endswith((b"\n", b"\r", b"\x1a"))
