"""The history's SQLite file: making it, upgrading it, and sharing it with other programs."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import groupby
from pathlib import Path

from pydantic import TypeAdapter

from turgor.core.errors import InputError
from turgor.core.target import Target
from turgor.design.names import name_key

SCHEMA_VERSION = 2
_APPLICATION_ID = int.from_bytes(b"TURG")
_PRIVATE = 0o600
_WAIT_S = 10


class Database:
    def __init__(self, path: Path, upgraded: Callable[[sqlite3.Connection], object]) -> None:
        """`upgraded` is called within the transaction that upgrades an older file."""
        # To SQLite, the bare name :memory: is no file.
        self.path = path.absolute()
        # SQLite's own waiting is by sleep and retry, which starves some of many threads.
        self._turn = threading.Lock()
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
        with self._turn, self._connection() as database:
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
        if (version := database.execute("PRAGMA user_version").fetchone()[0]) > SCHEMA_VERSION:
            raise InputError(
                f"{self.path} has schema version {version}, from a newer turgor; "
                f"this one reads up to version {SCHEMA_VERSION}. Upgrade turgor."
            )
        return version

    def _upgrade(self, upgraded: Callable[[sqlite3.Connection], object]) -> None:
        with self.writing() as database:
            if self._version(database) == 1:
                _from_version_1(database)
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


def _from_version_1(database: sqlite3.Connection) -> None:
    database.create_function("name_key", 1, name_key)
    # A table's rows were named file:row, and have consecutive ids.
    database.create_function("table_of", 1, lambda name: name.partition(":")[0] if ":" in name else None)
    for statement in (
        "ALTER TABLE models ADD family TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE models ADD data_sha256 TEXT",
        "ALTER TABLE models ADD ready_made TEXT",
        "ALTER TABLE models ADD learnt_from TEXT",
        "ALTER TABLE models ADD comparison TEXT",
        "ALTER TABLE models ADD replaced_by TEXT",
        "ALTER TABLE readings ADD day TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE readings ADD send TEXT",
        "ALTER TABLE readings ADD file INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE readings ADD in_training INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE readings ADD distance REAL",
        "ALTER TABLE readings ADD send_drift TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE readings ADD day_drift TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE readings ADD circumstances TEXT NOT NULL DEFAULT '{}'",
        "DROP INDEX readings_of_plant",
        "UPDATE models SET family = id",
        "UPDATE readings SET plant_key = name_key(plant), day = substr(taken, 1, 10)",
    ):
        database.execute(statement)
    rows = database.execute("SELECT id, model, coalesce(table_of(name), id) FROM readings ORDER BY id").fetchall()
    for _, run in groupby(rows, lambda row: row[1:]):
        numbers = [row[0] for row in run]
        database.execute("UPDATE readings SET file = ? WHERE id BETWEEN ? AND ?", [numbers[0], numbers[0], numbers[-1]])
    for key, target in database.execute("SELECT id, json_extract(rule, '$.target') FROM models").fetchall():
        # Version 1 drew a line through `low` and `high` even where they were amounts of water.
        if TypeAdapter(Target).validate_json(target).direction_unknown:
            database.execute("UPDATE models SET rule = json_set(rule, '$.line', NULL) WHERE id = ?", [key])
