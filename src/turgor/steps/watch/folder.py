"""New files in a folder that a fixed camera or a spectrometer fills."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.files import file_state
from turgor.core.progress import note
from turgor.core.samples import Photos, Samples
from turgor.design.choices import Choices
from turgor.design.columns import REGION
from turgor.design.dates import date_in_name, time_in_name
from turgor.design.plants import find_plant_column
from turgor.design.selection import Selection
from turgor.io import read
from turgor.io.cubes.captures import captures, cube_header
from turgor.io.cutting import Cuts, Cutter, cut_samples
from turgor.io.files import File, files_at, is_photo
from turgor.io.reader import photo_samples
from turgor.io.regions import NOT_LISTED
from turgor.io.source import UNSTATED, Source
from turgor.model.assessment import Assessment
from turgor.model.model import Model
from turgor.steps.watch.arrival import NO_COLUMNS, PATIENCE_S, POLL_S, Arrival, changed_at, days_since_1970, local_time
from turgor.steps.watch.log import Log
from turgor.steps.watch.new_rows import new_rows
from turgor.steps.watch.patterns import found_in_file_name, own_day_column

_IGNORED = frozenset({".part", ".partial", ".filepart", ".crdownload", ".tmp", ".turgor"})
_TEXT = frozenset({".csv", ".tsv", ".tab", ".txt", ".dat", ".sed", ".sig", ".ttt"})


@dataclass
class _Watched:
    """A file for as long as it doesn't change."""

    file: File
    state: tuple[int, int]
    """As `file_state` gives it."""
    since: float
    taken: datetime
    """By EXIF, else by the file's name, else by its last change."""
    seconds: float
    """As in `Arrival`."""
    tried: bool = False
    done: bool = False
    overdue: bool = False
    """Whether it has stayed as it is for so long that no more is to be expected."""


@dataclass(frozen=True)
class _NewInputs:
    samples: Samples
    """With a table's earlier rows too, so that a new row isn't taken for a file of one spectrum."""
    keys: dict[int, str]
    """Of the rows that are new."""
    is_whole: bool
    """False if the file may still be being written."""


def from_folder(
    model: Model, folder: Path, log: Log, stated: Source = UNSTATED, choices: Choices | None = None
) -> Iterator[Arrival | None]:
    """What the log lacks, in order of capture, and None after each look. A file that changes is read again."""
    is_photos = model.kind == "photos"
    cutter = Cutter.endless_for(stated) if is_photos else None
    reader = _Reader(model, log, stated, Selection(choices or Choices()), cutter)
    watched: dict[Path, _Watched] = {}
    while True:
        start = time.monotonic()
        files = _files_in(folder, photos=is_photos, log=log.path)
        listing_s = time.monotonic() - start
        at_last_look = watched
        watched = {}
        for state, file in files:
            earlier = at_last_look.get(file.path)
            watched[file.path] = earlier if earlier and earlier.state == state else _first_seen(file, state)
        for entry in sorted(watched.values(), key=lambda entry: (entry.taken, entry.state[0])):
            earlier = at_last_look.get(entry.file.path)
            if earlier is None and is_photos:
                # Photos are copied in any order, so those that were taken after this new one wait for it.
                break
            if entry is earlier:
                entry.overdue = time.time() - entry.since > PATIENCE_S
                ready = not entry.done and (not entry.tried or entry.overdue)
            else:
                # A table that grows at every look never comes to rest, but its whole rows can be taken.
                ready = earlier is not None and entry.file.path.suffix.lower() in _TEXT
            arrival = reader.attempt(entry) if ready else None
            if arrival:
                yield arrival
        if reader.selection.read and not reader.selection.kept:
            note("No input so far meets `where=`. Waiting for one that does.")
        yield None
        time.sleep(max(POLL_S, 5 * listing_s))


def _files_in(folder: Path, photos: bool, log: Path | None) -> list[tuple[tuple[int, int], File]]:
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
    return found


def _first_seen(file: File, state: tuple[int, int]) -> _Watched:
    since = changed_at(state)
    changed = datetime.fromtimestamp(since)
    clock = time_in_name(file.name)
    if is_photo(file.path):
        from turgor.photos.decode import capture_time

        clock = capture_time(file.path) or clock
    day = date_in_name(file.name)
    if clock:
        taken = datetime.fromisoformat(clock)
    elif day and day != str(changed.date()):
        taken = datetime.fromisoformat(day)
    else:
        taken = changed
    # A table goes on growing after the time in its name.
    seconds = since + (taken - changed).total_seconds() if clock and is_photo(file.path) else since
    return _Watched(file, state, since, taken, seconds)


@dataclass(frozen=True)
class _Reader:
    model: Model
    log: Log
    stated: Source
    selection: Selection
    cutter: Cutter | None
    """For photos that are cut into regions."""

    def attempt(self, entry: _Watched) -> Arrival | None:
        """The file's new inputs that meet the user's conditions. It is marked as done if it has no more."""
        entry.tried = True
        is_photos = self.model.kind == "photos"
        new: _NewInputs | None = None
        if is_photos:
            new = self._new_photos(entry)
        elif self._file_key(entry) not in self.log.keys:
            try:
                new = self._new_spectra(entry)
            except (InputError, OSError) as error:
                return self._unreadable(entry, str(error))
        if new is None:
            entry.done = True
            return None
        # Outside the `try`, since a mistake in a pattern or a condition is no fault of the file.
        unlogged = np.array(list(new.keys), dtype=int)
        samples = self._with_patterns(new.samples, entry)[unlogged]
        rows = self.selection.matching_rows(samples.columns, samples.ids) if len(samples) else np.arange(0)
        if not len(rows):
            entry.done = new.is_whole
            return None
        if len(rows) < len(samples):
            samples = samples[rows]
        keys = [new.keys[row] for row in unlogged[rows]]
        try:
            assessment = self.model.assess(samples.inputs)
        except (InputError, OSError) as error:
            if not is_photos:
                return self._unreadable(entry, str(error))
            assessment = Assessment.of_invalid([str(error)] * len(samples), self.model.width)
        # A photo is decoded only now, so only now does it show that it is cut off.
        if is_photos and "invalid" in assessment.status and not entry.overdue:
            return None
        entry.done = new.is_whole
        return self._arrival(entry, samples, assessment, keys)

    def _file_key(self, entry: _Watched) -> str:
        return self.log.key(entry.file.name, *entry.state)

    def _new_photos(self, entry: _Watched) -> _NewInputs | None:
        """The photo, or its regions, as `read` gives them. None if the log has them all."""
        path = entry.file.path
        cuts: Cuts = []
        keys = [self._file_key(entry)]
        if self.cutter:
            cuts = self.cutter.cuts(entry.file.name, path)
            keys = [self.log.key(entry.file.name, *entry.state, region.name, region.box) for region, _ in cuts]
            if not cuts:
                note(f"{entry.file.name}: skipped: {NOT_LISTED}")
        rows = [row for row, key in enumerate(keys) if key not in self.log.keys]
        if not rows:
            return None
        samples = photo_samples([path.name], [path], NO_COLUMNS)
        if self.cutter:
            samples = cut_samples(samples, [[cuts[row] for row in rows]])
        return _NewInputs(samples, dict(enumerate(keys[row] for row in rows)), is_whole=True)

    def _new_spectra(self, entry: _Watched) -> _NewInputs:
        """The last row is left for later, unless the file is still in the state in which it was seen to be whole."""
        path = entry.file.path
        is_whole = entry.overdue or _ends_a_line(path)
        samples = read(replace(self.stated, data=path))
        self.model.require(samples.kind)
        prepared, _ = self.model.modality.prepare(self.model.recipe, samples.inputs)
        if not is_whole or file_state(path) != entry.state:
            prepared = prepared[:-1]
        return _NewInputs(samples, new_rows(self.log, entry.file.name, samples.columns, prepared), is_whole)

    def _unreadable(self, entry: _Watched, message: str) -> Arrival | None:
        """Nothing while the rest of the file may still come, and then one invalid input that stands for it."""
        if not entry.overdue:
            return None
        entry.done = True
        path = entry.file.path
        stand_in = self._with_patterns(Samples((path.name,), Photos((path,)), NO_COLUMNS), entry)
        assessment = Assessment.of_invalid([message.removeprefix(f"{path}: ")], self.model.width)
        return self._arrival(entry, stand_in, assessment, [self._file_key(entry)])

    def _with_patterns(self, samples: Samples, entry: _Watched) -> Samples:
        """With a pattern, every file gets the column `plant` or `day`, so that all can share one log."""
        table, choices = samples.columns, self.selection.choices
        names = [entry.file.name] * len(samples)
        if self.stated.has_regions and REGION in table:
            names = [f"{entry.file.name}:{region}" for region in table[REGION]]
        # Rows are never pooled here, so those that name no plant may all take the file's.
        found = found_in_file_name(samples, names, choices, one_plant=find_plant_column(table) is None)
        own_columns = {}
        if choices.plant_pattern:
            own_columns["plant"] = find_plant_column(table)
        if choices.day_pattern:
            own_columns["day"] = own_day_column(table, entry.file.name)
        for role, column in own_columns.items():
            if role not in table or table[role].eq("").all():
                found.setdefault(role, table[column] if column else pd.Series("", table.index, "str"))
        return replace(samples, columns=table.assign(**found))

    def _arrival(self, entry: _Watched, samples: Samples, assessment: Assessment, keys: list[str]) -> Arrival:
        return Arrival(
            source=entry.file.name,
            samples=samples,
            assessment=assessment,
            seconds=entry.seconds,
            time=local_time(entry.since),
            taken=days_since_1970(entry.taken),
            keys=tuple(keys),
        )


def _ends_a_line(path: Path) -> bool:
    """A text file can be cut in the middle of a number and still be read."""
    if path.suffix.lower() not in _TEXT or cube_header(path):
        return True
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - 2))
        return file.read().rstrip(b"\0").endswith((b"\n", b"\r", b"\x1a"))
