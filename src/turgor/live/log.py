"""The CSV that `watch` adds to as it goes."""

import csv
import hashlib
import io
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from filelock import FileLock, Timeout

from turgor.core.errors import InputError
from turgor.core.progress import note
from turgor.io.tables import csv_text, write_csv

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

    def key(self, *facts: object) -> str:
        # The letter keeps a spreadsheet from taking it for a number.
        return "k" + hashlib.sha256(repr((self.model_digest, facts)).encode()).hexdigest()[:16]

    def append(self, rows: pd.DataFrame) -> None:
        keys = rows["key"].tolist()
        if self.keys.intersection(keys):
            rows = rows[[key not in self.keys for key in keys]]
            self.repeats += len(keys) - len(rows)
        if self.header and self.header != list(rows.columns):
            rows = rows.reindex(columns=self.header)
        self.write(csv_text(rows, header=not self.header))
        self.header = list(rows.columns)
        self.keys.update(filter(None, keys))


def printed_log(model_digest: str, shown: bool) -> Log:
    def write(text: str) -> None:
        if shown:
            write_csv([text], None)

    return Log(model_digest, write)


@contextmanager
def open_log(path: Path, columns: list[str], model_digest: str) -> Iterator[Log]:
    """Carry on with the log at `path`, whose header must start with `columns`. Nothing in it is ever replaced."""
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
            at = columns.index("key")
            log.keys.update(row[at] for row in rows if len(row) > at and row[at])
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
        data, end = text.encode(errors="replace"), file.seek(0, os.SEEK_END)
        if file.write(data) != len(data):
            file.truncate(end)
            raise OSError("the disk is full")
        if time.monotonic() - synced > _SYNC_EVERY_S:
            os.fsync(file.fileno())
            synced = time.monotonic()

    return write
