"""The history's SQLite file: making it, upgrading it, and sharing it with other programs."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from turgor.core.errors import InputError
from turgor.web.history import version_1, version_2

SCHEMA_VERSION = 3
_APPLICATION_ID = int.from_bytes(b"TURG")
_PRIVATE = 0o600
_WAIT_S = 10


class Database:
    def __init__(self, path: Path, upgraded: Callable[[sqlite3.Connection], object]) -> None:
        """`upgraded` is called within the transaction that upgrades an older file."""
        # To SQLite, the bare name :memory: is no file.
        self.path = path.absolute()
        # SQLite's own waiting is by sleep and retry, which starves some of many threads.
        self._write_lock = threading.Lock()
        try:
            if not self.path.exists():
                self.path.touch(_PRIVATE)
            with self.reading() as database:
                version = self._version(database)
            if version < SCHEMA_VERSION:
                self._upgrade(upgraded)
            with self._connection() as database:
                # With a write-ahead log, no reader holds up a write.
                database.execute("PRAGMA journal_mode = WAL")
        except (sqlite3.Error, OSError) as error:
            if is_busy(error):
                raise InputError(f"Another program is using {path}. Close it, and start again.") from error
            raise InputError(f"{path} can't be used as a history: {error}. Name another with `history=`.") from error

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """All queries in the block see the same state."""
        with self._connection() as database:
            database.execute("BEGIN")
            yield database

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """All or nothing, and on the disk when the block ends."""
        with self._write_lock, self._connection() as database:
            # Without secure_delete, most builds leave a deleted photo in the file's free pages.
            database.executescript(
                "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA; BEGIN IMMEDIATE;"
            )
            yield database
            database.execute("COMMIT")

    def _connection(self) -> closing[sqlite3.Connection]:
        """The last one to close moves the log into the file, so that an idle history is one file."""
        return closing(sqlite3.connect(self.path, timeout=_WAIT_S, isolation_level=None))

    def _version(self, database: sqlite3.Connection) -> int:
        """0 for an empty file."""
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            return 0
        if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise InputError(f"{self.path} is the database of another program. Name another file with `history=`.")
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > SCHEMA_VERSION:
            raise InputError(
                f"{self.path} has schema version {version}, from a newer turgor; "
                f"this one reads up to version {SCHEMA_VERSION}. Upgrade turgor."
            )
        return version

    def _upgrade(self, upgraded: Callable[[sqlite3.Connection], object]) -> None:
        with self.writing() as database:
            version = self._version(database)
            if version == 1:
                version_1.upgrade(database)
            if version in (1, 2):
                version_2.upgrade(database)
            for statement in Path(__file__).with_name("schema.sql").read_text().split(";"):
                database.execute(statement)
            database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            database.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
            upgraded(database)
        # Some disks have no permissions, and the file may be another user's.
        with suppress(OSError):
            self.path.chmod(_PRIVATE)


def is_busy(error: Exception) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")
