"""The CSV that `watch` adds to as it goes."""

import csv
import hashlib
import io
import os
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from turgor.core.errors import InputError
from turgor.core.numbers import numbers
from turgor.core.progress import note
from turgor.core.samples import Photos, Samples
from turgor.io.tables import csv_text, read_table, write_csv, write_table
from turgor.io.tables.write import is_workbook
from turgor.model.decisions.decision import Decision
from turgor.model.model import Model
from turgor.model.readings import Readings
from turgor.steps.watch.arrival import Arrival

STANDARD_OUTPUT = Path("-")
KEPT_ROWS = 10_000
_SYNC_EVERY_S = 1.0
_OURS = ("time", "source", "smoothed", "confidence", "decision", "key")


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

    def key(self, *facts: object) -> str:
        # The letter keeps a spreadsheet from taking it for a number.
        return "k" + hashlib.sha256(repr((self.model_digest, facts)).encode()).hexdigest()[:16]

    def append(self, rows: pd.DataFrame) -> None:
        self.latest.extend(dict(zip(rows.columns.tolist(), row, strict=True)) for row in rows.to_numpy(object).tolist())
        keys = rows["key"].tolist()
        if self.keys.intersection(keys):
            rows = rows[[key not in self.keys for key in keys]]
            self.repeats += len(keys) - len(rows)
        if self.header and self.header != list(rows.columns):
            rows = rows.reindex(columns=self.header)
        self.write(csv_text(rows, header=not self.header))
        self.header = list(rows.columns)
        self.keys.update(filter(None, keys))


@contextmanager
def open_log(path: Path | None, model: Model, model_digest: str) -> Iterator[Log]:
    """Carry on with the log at `path`, if it is of such a model. Nothing in it is ever replaced."""
    if path is None or path == STANDARD_OUTPUT:
        yield Log(model_digest, lambda text: write_csv([text], None) if path else None)
        return
    if is_workbook(path):
        # A workbook can't be added to row by row, so it is made from a CSV log when the run ends.
        with open_log(running := path.with_name(f"{path.name}.csv"), model, model_digest) as log:
            yield log
        if log.header:
            write_table(_with_numbers(read_table(running), model), path)
        return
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


def log_rows(model: Model, decided: Sequence[tuple[Arrival, list[Decision]]]) -> pd.DataFrame:
    """As `predict` gives them, with the smoothed answer before `in_training` and the input's own columns."""
    each = [(it, key, decision) for it, decisions in decided for key, decision in zip(it.keys, decisions, strict=True)]
    ids = tuple(name for it, _ in decided for name in it.samples.ids)
    own = [it.samples.columns for it, _ in decided if not it.samples.columns.empty]
    columns = pd.concat(own, ignore_index=True) if own else pd.DataFrame()
    readings = Readings.stack([it.readings for it, _ in decided], model.width)
    cells = list(model.tabulate(Samples(ids, Photos(()), columns), readings).to_dict("list").items())
    count = [name for name, _ in cells].index("in_training")
    row = {"time": [it.time for it, _, _ in each], "source": [it.source for it, _, _ in each], **dict(cells[:count])}
    row["reason"] = [own or decision.reason for own, (_, _, decision) in zip(row["reason"], each, strict=True)]
    row["smoothed"] = [decision.prediction for _, _, decision in each]
    if not model.target.is_value:
        row["confidence"] = [decision.confidence for _, _, decision in each]
    row |= {"decision": [decision.decision for _, _, decision in each], "key": [key for _, key, _ in each]}
    return pd.DataFrame(row | {f"input_{name}" if name in _OURS else name: values for name, values in cells[count:]})


def _with_numbers(rows: pd.DataFrame, model: Model) -> pd.DataFrame:
    values = ["prediction", "low", "high", "smoothed"] * model.target.is_value
    numeric = [*values, "confidence", *(f"p_{name}" for name in model.target.classes)]
    return rows.assign(**{name: numbers(rows[name]) for name in numeric if name in rows})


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
