"""What a long run has done so far, in a hidden file beside its output."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from turgor.core.errors import InputError
from turgor.core.samples import Photos, Spectra
from turgor.core.version import VERSION
from turgor.kinds import modality_of

Result = TypeVar("Result")


@dataclass(frozen=True)
class ResumeFile(Generic[Result]):
    """A result depends on its chunk's inputs alone. Ids and columns are never kept, but read afresh in every run."""

    database: sqlite3.Connection
    model_digest: str
    result_type: type[Result]
    """A dataclass of arrays."""

    def key(self, position: int, inputs: Spectra | Photos) -> str:
        """It changes with the program, the model and the inputs, so that a stale result is never taken up."""
        run = repr((VERSION, self.model_digest, position)).encode()
        return hashlib.sha256(run + modality_of(inputs.kind).state(inputs)).hexdigest()

    def find(self, key: str) -> Result | None:
        row = self.database.execute("SELECT readings FROM chunks WHERE key = ?", [key]).fetchone()
        if row is None:
            return None
        arrays = {name: np.array(values, dtype) for name, values, dtype in json.loads(row[0])}
        if list(arrays) != list(self.result_type.__annotations__):
            return None
        return self.result_type(**arrays)

    def keep(self, key: str, result: Result) -> None:
        text = json.dumps([(name, array.tolist(), array.dtype.name) for name, array in vars(result).items()])
        self.database.execute("REPLACE INTO chunks VALUES (?, ?)", [key, text])


@contextmanager
def open_resume_file(
    output: Path | None, model_digest: str, result_type: type[Result]
) -> Iterator[ResumeFile[Result] | None]:
    """None without an output. Its lock keeps a second run off that output, and it goes once the block succeeds."""
    if output is None:
        yield None
        return
    path = output.with_name(f".{output.name}.resume")
    can_go = False
    try:
        with closing(sqlite3.connect(path, timeout=0.5, isolation_level=None)) as database:
            database.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "BEGIN EXCLUSIVE; CREATE TABLE IF NOT EXISTS chunks (key TEXT PRIMARY KEY, readings TEXT); COMMIT;"
            )
            try:
                yield ResumeFile(database, model_digest, result_type)
                can_go = True
            finally:
                can_go = can_go or _is_empty(database)
    except sqlite3.Error as error:
        raise _explained(error, output, path) from error
    finally:
        if can_go:
            path.unlink(missing_ok=True)


def _is_empty(database: sqlite3.Connection) -> bool:
    return database.execute("SELECT 1 FROM chunks LIMIT 1").fetchone() is None


def _explained(error: sqlite3.Error, output: Path, path: Path) -> InputError:
    # The other run may also have finished, and removed the file, while this one waited for it.
    was_removed = error.sqlite_errorname.startswith("SQLITE_IOERR") and not path.exists()
    if error.sqlite_errorcode == sqlite3.SQLITE_BUSY or was_removed:
        return InputError(f"Another run is writing {output}. Wait for it, or name another output.")
    may_be_damaged = path.exists() and error.sqlite_errorcode != sqlite3.SQLITE_FULL
    remedy = "Delete it to start afresh" if may_be_damaged else "Check the folder"
    return InputError(f"Can't keep the progress of {output} in {path}: {error}. {remedy}.")
