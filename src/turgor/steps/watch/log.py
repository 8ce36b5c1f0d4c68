"""The CSV that `watch` adds to as it goes."""

import csv
import hashlib
import io
import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from turgor.core.errors import InputError
from turgor.core.input_counts import RunningCounts
from turgor.core.progress import note
from turgor.io.tables import csv_text, read_table, write_csv, write_table
from turgor.io.tables.write import is_workbook
from turgor.model.model import Model
from turgor.steps.watch.rows import log_rows

STANDARD_OUTPUT = Path("-")
KEPT_ROWS = 10_000
_SYNC_EVERY_S = 1.0


@dataclass
class Log:
    model_digest: str
    write: Callable[[str], None]
    path: Path | None = None
    header: list[str] = field(default_factory=list)
    keys: set[str] = field(default_factory=set)
    """Of the inputs that are logged, by this run or an earlier one."""
    repeats: int = 0
    latest: deque[dict[str, Any]] = field(default_factory=lambda: deque(maxlen=KEPT_ROWS))
    """This run's rows, whether or not the log had them already."""
    counts: RunningCounts | None = None
    """Of all of this run's rows, where they are counted."""

    def key(self, *facts: object) -> str:
        # The letter keeps a spreadsheet from taking it for a number.
        return "k" + hashlib.sha256(repr((self.model_digest, facts)).encode()).hexdigest()[:16]

    def append(self, rows: pd.DataFrame) -> None:
        names = rows.columns.tolist()
        self.latest.extend(dict(zip(names, cells, strict=True)) for cells in rows.to_numpy(object).tolist())
        if self.counts:
            input_names = list(map(_input_name, rows["source"], rows["id"]))
            self.counts.add(input_names, (rows["status"] == "ok").to_numpy(), rows["reason"].to_numpy())
        keys = rows["key"].tolist()
        if self.keys.intersection(keys):
            rows = rows[[key not in self.keys for key in keys]]
            self.repeats += len(keys) - len(rows)
        if self.header and self.header != list(rows.columns):
            rows = rows.reindex(columns=self.header)
        self.write(csv_text(rows, header=not self.header))
        self.header = list(rows.columns)
        self.keys.update(key for key in keys if key)


def _input_name(source: str, input_id: str) -> str:
    """Such as day1/P1.jpg, day1/bench.jpg:A1 or scans.csv:12."""
    own_file = source.rpartition("/")[2]
    if input_id.startswith(own_file):
        return source + input_id.removeprefix(own_file)
    return f"{source}:{input_id}"


@contextmanager
def open_log(path: Path | None, model: Model, model_digest: str) -> Iterator[Log]:
    """Carry on with the log at `path`, if it is of such a model. Nothing in it is ever replaced."""
    if path is None:
        yield Log(model_digest, write=lambda text: None)
    elif path == STANDARD_OUTPUT:
        yield Log(model_digest, write=lambda text: write_csv([text], None))
    elif is_workbook(path):
        # A workbook can't be added to row by row, so it is made from a CSV log when the run ends.
        csv_path = path.with_name(f"{path.name}.csv")
        with _open_csv(csv_path, model, model_digest) as log:
            yield log
        if log.header:
            write_table(read_table(csv_path), path)
    else:
        with _open_csv(path, model, model_digest) as log:
            yield log


@contextmanager
def _open_csv(path: Path, model: Model, model_digest: str) -> Iterator[Log]:
    # Columns after `key` differ between logs, so one that lacks any of them can still be added to.
    columns = list(log_rows(model, []).loc[:, :"key"])
    real = path.resolve()
    lock = FileLock(real.with_name(f".{real.name}.lock"), blocking=False)
    try:
        with lock, path.open("a+b", buffering=0) as file:
            log = Log(model_digest, _appender(file), path)
            _read_back(log, path, columns)
            if log.header and not _ends_a_line(file):
                log.write("\n")
            try:
                yield log
                if log.repeats:
                    note(f"{log.repeats:,} inputs were in the log already, and keep their rows and decisions.")
            finally:
                os.fsync(file.fileno())
    except Timeout as error:
        raise InputError(f"Another run is writing {path}. Stop it, or name another output.") from error
    except OSError as error:
        raise InputError(f"Can't write {path}: {error.strerror or error}. Check the folder and its space.") from error


def _read_back(log: Log, path: Path, columns: list[str]) -> None:
    foreign = InputError(f"{path} exists, and is not the log of a model with these classes. Name another output.")
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        try:
            rows = csv.reader(file)
            log.header = next(rows, [])
            if path.stat().st_size and log.header[: len(columns)] != columns:
                raise foreign
            key_column = columns.index("key")
            log.keys.update(row[key_column] for row in rows if len(row) > key_column and row[key_column])
        except csv.Error as error:
            raise foreign from error


def _ends_a_line(file: io.FileIO) -> bool:
    file.seek(-1, os.SEEK_END)
    return file.read(1) == b"\n"


def _appender(file: io.FileIO) -> Callable[[str], None]:
    """Each text goes to the system in one call, so neither Ctrl-C nor a kill can lose it or cut it."""
    synced = time.monotonic()

    def write(text: str) -> None:
        nonlocal synced
        data = text.encode(errors="replace")
        end = file.seek(0, os.SEEK_END)
        if file.write(data) != len(data):
            file.truncate(end)
            raise OSError("the disk is full")
        if time.monotonic() - synced > _SYNC_EVERY_S:
            os.fsync(file.fileno())
            synced = time.monotonic()

    return write
