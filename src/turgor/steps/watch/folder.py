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
from turgor.core.progress import note
from turgor.core.samples import Photos, Samples
from turgor.design.choices import Choices
from turgor.design.patterns import with_pattern_columns
from turgor.design.selection import Selection
from turgor.io import read
from turgor.io.cubes.captures import captures, cube_header
from turgor.io.files import File, files_at, is_photo
from turgor.io.source import UNSTATED, Source
from turgor.model.assessment import Assessment
from turgor.model.model import Model
from turgor.steps.watch.arrival import NO_COLUMNS, PATIENCE_S, POLL_S, Arrival, changed_at, local_time
from turgor.steps.watch.log import Log

_IGNORED = frozenset({".part", ".partial", ".filepart", ".crdownload", ".tmp", ".turgor"})
_TEXT = frozenset({".csv", ".tsv", ".tab", ".txt", ".dat", ".sed", ".sig", ".ttt"})


@dataclass
class _Watched:
    """A file for as long as it doesn't change."""

    file: File
    state: tuple[int, int]
    """As `file_state` gives it."""
    since: float
    tried: bool = False
    done: bool = False
    overdue: bool = False
    """Whether it has stayed as it is for so long that no more is to be expected."""


@dataclass(frozen=True)
class _NewInputs:
    samples: Samples
    keys: list[str]
    is_whole: bool
    """False if the file may still be being written."""


def from_folder(
    model: Model, folder: Path, log: Log, stated: Source = UNSTATED, choices: Choices | None = None
) -> Iterator[Arrival | None]:
    """What the log lacks, oldest first, and None after each look. A file that changes is read again."""
    reader = _Reader(model, log, stated, Selection(choices or Choices()))
    watched: dict[Path, _Watched] = {}
    while True:
        start = time.monotonic()
        files = _oldest_first(folder, photos=model.kind == "photos", log=log.path)
        listing_s = time.monotonic() - start
        at_last_look = watched
        watched = {}
        for state, file in files:
            earlier = at_last_look.get(file.path)
            if earlier and earlier.state == state:
                entry = earlier
                entry.overdue = time.time() - entry.since > PATIENCE_S
                ready = not entry.done and (not entry.tried or entry.overdue)
            else:
                entry = _Watched(file, state, since=changed_at(state))
                # A table that grows at every look never comes to rest, but its whole rows can be taken.
                ready = earlier is not None and file.path.suffix.lower() in _TEXT
            watched[file.path] = entry
            arrival = reader.attempt(entry) if ready else None
            if arrival:
                yield arrival
        if reader.selection.read and not reader.selection.kept:
            note("No input so far meets `where=`. Waiting for one that does.")
        yield None
        time.sleep(max(POLL_S, 5 * listing_s))


def _oldest_first(folder: Path, photos: bool, log: Path | None) -> list[tuple[tuple[int, int], File]]:
    """The state of each photo, or else of each other file."""
    found = []
    # The folder may be on a drive that is away for a while.
    with suppress(InputError):
        for file in captures(files_at([folder])):
            if is_photo(file.path) != photos or file.path.suffix.lower() in _IGNORED:
                continue
            is_log = log and file.path.name == log.name and file.path.resolve() == log.resolve()
            state = file_state(file.path)
            if state and not is_log:
                found.append((state, file))
    return sorted(found, key=lambda pair: pair[0][0])


@dataclass(frozen=True)
class _Reader:
    model: Model
    log: Log
    stated: Source
    selection: Selection

    def attempt(self, entry: _Watched) -> Arrival | None:
        """The file's new inputs that meet the user's conditions. It is marked as done if it has no more."""
        entry.tried = True
        if self._file_key(entry) in self.log.keys:
            entry.done = True
            return None
        try:
            new = self._photo(entry) if self.model.kind == "photos" else self._new_spectra(entry)
        except (InputError, OSError) as error:
            return self._unreadable(entry, str(error))
        # Outside the `try`, since a mistake in a pattern or a condition is no fault of the file.
        samples = self._with_patterns(new.samples, entry)
        rows = self.selection.matching_rows(samples.columns, samples.ids) if len(samples) else np.arange(0)
        if not len(rows):
            entry.done = new.is_whole
            return None
        if len(rows) < len(samples):
            samples = samples[rows]
        try:
            assessment = self.model.assess(samples.inputs)
        except (InputError, OSError) as error:
            return self._unreadable(entry, str(error))
        # A photo is decoded only now, so only now does it show that it is cut off.
        if self.model.kind == "photos" and assessment.status[0] == "invalid":
            return self._unreadable(entry, assessment.reasons[0])
        entry.done = new.is_whole
        return self._arrival(entry, samples, assessment, [new.keys[row] for row in rows])

    def _file_key(self, entry: _Watched) -> str:
        return self.log.key(entry.file.name, *entry.state)

    def _photo(self, entry: _Watched) -> _NewInputs:
        path = entry.file.path
        return _NewInputs(Samples((path.name,), Photos((path,)), NO_COLUMNS), [self._file_key(entry)], is_whole=True)

    def _new_spectra(self, entry: _Watched) -> _NewInputs:
        """The last row is left for later, unless the file is still in the state in which it was seen to be whole."""
        path = entry.file.path
        is_whole = entry.overdue or _ends_a_line(path)
        samples = read(replace(self.stated, data=path))
        self.model.require(samples.kind)
        prepared, _ = self.model.modality.prepare(self.model.recipe, samples.inputs)
        keys = [self.log.key(entry.file.name, row, values.tobytes()) for row, values in enumerate(prepared)]
        if not is_whole or file_state(path) != entry.state:
            keys = keys[:-1]
        rows = [row for row, key in enumerate(keys) if key not in self.log.keys]
        return _NewInputs(samples[np.array(rows, dtype=int)], [keys[row] for row in rows], is_whole)

    def _unreadable(self, entry: _Watched, message: str) -> Arrival | None:
        """Nothing while the rest of the file may still come, and then one invalid input that stands for it."""
        if not entry.overdue:
            return None
        entry.done = True
        stand_in = self._photo(entry)
        assessment = Assessment.of_invalid([message.removeprefix(f"{entry.file.path}: ")], self.model.width)
        return self._arrival(entry, self._with_patterns(stand_in.samples, entry), assessment, stand_in.keys)

    def _with_patterns(self, samples: Samples, entry: _Watched) -> Samples:
        return with_pattern_columns(samples, self.selection.choices, [entry.file.name] * len(samples))

    def _arrival(self, entry: _Watched, samples: Samples, assessment: Assessment, keys: list[str]) -> Arrival:
        seconds = changed_at(entry.state)
        return Arrival(entry.file.name, samples, assessment, seconds, local_time(seconds), tuple(keys))


def _ends_a_line(path: Path) -> bool:
    """A text file can be cut in the middle of a number and still be read."""
    if path.suffix.lower() not in _TEXT or cube_header(path):
        return True
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - 2))
        return file.read().rstrip(b"\0").endswith((b"\n", b"\r", b"\x1a"))
