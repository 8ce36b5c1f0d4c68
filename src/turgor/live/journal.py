"""What an interrupted run had already scored, kept in a hidden file beside its output."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from turgor.core.errors import InputError
from turgor.core.files import file_state
from turgor.core.samples import Photos, Spectra
from turgor.model.readings import Readings


@dataclass(frozen=True)
class Journal:
    database: sqlite3.Connection
    model_digest: str

    def key(self, position: int, inputs: Spectra | Photos) -> str:
        """It changes with the model and with the inputs, so that a stale result is never taken up."""
        digest = hashlib.sha256(f"{self.model_digest} {position}".encode())
        if isinstance(inputs, Spectra):
            digest.update(repr(inputs.bands).encode())
            digest.update(np.ascontiguousarray(inputs.values).data)
        else:
            digest.update(repr([(photo, file_state(Path(str(photo)))) for photo in inputs.sources]).encode())
        return digest.hexdigest()

    def find(self, key: str) -> Readings | None:
        row = self.database.execute("SELECT readings FROM chunks WHERE key = ?", [key]).fetchone()
        return row and Readings(*(np.array(values, dtype) for values, dtype in json.loads(row[0])))

    def keep(self, key: str, readings: Readings) -> None:
        text = json.dumps([(array.tolist(), array.dtype.name) for array in vars(readings).values()])
        self.database.execute("INSERT INTO chunks VALUES (?, ?)", [key, text])


@contextmanager
def open_journal(output: Path, model_digest: str) -> Iterator[Journal]:
    """Its lock keeps a second run off the same output. It is removed once the block succeeds."""
    path = output.with_name(f".{output.name}.resume")
    spent = False
    try:
        with closing(sqlite3.connect(path, timeout=0.5, isolation_level=None)) as database:
            database.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "BEGIN EXCLUSIVE; CREATE TABLE IF NOT EXISTS chunks (key TEXT PRIMARY KEY, readings TEXT); COMMIT;"
            )
            try:
                yield Journal(database, model_digest)
                spent = True
            finally:
                spent = spent or not database.execute("SELECT 1 FROM chunks LIMIT 1").fetchone()
    except sqlite3.Error as error:
        # The other run may also have finished, and removed the file, while this one waited for it.
        removed = error.sqlite_errorname.startswith("SQLITE_IOERR") and not path.exists()
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY or removed:
            raise InputError(f"Another run is writing {output}. Wait for it, or name another output.") from error
        remedy = "Delete it to start afresh" if path.exists() and "full" not in str(error) else "Check the folder"
        raise InputError(f"Can't keep the progress of {output} in {path}: {error}. {remedy}.") from error
    finally:
        if spent:
            path.unlink(missing_ok=True)
