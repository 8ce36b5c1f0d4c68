"""An output that is too large for memory: written in pieces, and resumed after an interruption."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from turgor.core.errors import InputError
from turgor.core.samples import Photos, Spectra
from turgor.core.version import VERSION
from turgor.io.tables.write import check_table_size, write_frames
from turgor.kinds import modality_of

T = TypeVar("T")


@dataclass(frozen=True)
class ResumeFile:
    """What a run has scored so far, in a hidden file beside its output."""

    database: sqlite3.Connection
    model_digest: str

    def key(self, position: object, inputs: Spectra | Photos) -> str:
        """It changes with the program, the model and the inputs, so that a stale result is never taken up."""
        run = repr((VERSION, self.model_digest, position)).encode()
        return hashlib.sha256(run + modality_of(inputs.kind).state(inputs)).hexdigest()

    def find(self, key: str, record: type[T]) -> T | None:
        """`record` is a dataclass of arrays."""
        row = self.database.execute("SELECT readings FROM chunks WHERE key = ?", [key]).fetchone()
        arrays = {name: np.array(*array) for name, *array in json.loads(row[0])} if row else {}
        return record(**arrays) if list(arrays) == list(record.__annotations__) else None

    def keep(self, key: str, record: Any) -> None:
        text = json.dumps([(name, array.tolist(), array.dtype.name) for name, array in vars(record).items()])
        self.database.execute("REPLACE INTO chunks VALUES (?, ?)", [key, text])


@contextmanager
def open_resume_file(output: Path, model_digest: str) -> Iterator[ResumeFile]:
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
                yield ResumeFile(database, model_digest)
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


def write_pieces(
    pieces: Iterable[pd.DataFrame],
    output: Path | None,
    finish: Callable[[Iterator[pd.DataFrame]], Iterator[pd.DataFrame]] = iter,
) -> None:
    """Write a table, all or nothing; to standard output if there is no path.

    A later file may bring a new column, so the pieces wait in a nameless file until the header is known. Then, each
    with every column, they pass through `finish`.
    """
    header: dict[str, str] = {}
    count = rows = 0
    try:
        with TemporaryFile(dir=output and output.parent) as spool:
            for piece in pieces:
                check_table_size(output, rows := rows + len(piece), piece.shape[1])
                table = pa.Table.from_pandas(_respelt(piece, header), preserve_index=False, nthreads=1)
                with pa.ipc.new_stream(spool, table.schema) as stream:
                    stream.write(table)
                count += 1
            spool.seek(0)
            names = list(dict.fromkeys(header.values()))
            frames = (pa.ipc.open_stream(spool).read_pandas(use_threads=False) for _ in range(count))
            write_frames(finish(frame.reindex(columns=names) for frame in frames), output)
    except BrokenPipeError:
        raise
    except OSError as error:
        place = output or "the table"
        raise InputError(f"Can't write {place}: {error.strerror or error}. Check the folder and its space.") from error


def _respelt(piece: pd.DataFrame, header: dict[str, str]) -> pd.DataFrame:
    """Plant in one file and plant in the next are one column. Both in one file are two."""
    names: list[str] = []
    for name in piece.columns:
        known = header.setdefault(name.casefold(), name)
        names.append(known if known == name or known not in piece.columns else header.setdefault(f"\0{name}", name))
    return piece.set_axis(names, axis=1)
