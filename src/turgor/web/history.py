"""Every reading, in one SQLite file that can be understood without the models that made them."""

import json
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from turgor.core.errors import InputError
from turgor.core.modality import Kind, modality_of
from turgor.decisions.decision import Rule
from turgor.decisions.line import Line

SCHEMA_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"TURG")
_WAIT_S = 30
_COMPARED_VIEWS = 12
_COLUMNS = "id, model, plant, taken, name, status, reason, scores, copy_of, label"
_rule = TypeAdapter(Rule)


@dataclass(frozen=True)
class StoredModel:
    id: str
    name: str
    kind: Kind
    scope: str
    rule: Rule
    bands: tuple[str, ...]


@dataclass(frozen=True)
class StoredReading:
    id: int
    model: str
    plant: str
    taken: str
    name: str
    status: str
    reason: str
    scores: list[float]
    copy_of: int | None = None
    label: str | None = None


@dataclass(frozen=True)
class Input:
    sketch: bytes
    """A small JPEG, or a spectrum's means over broad bands."""
    content: bytes
    """The photo's file, or the spectrum on the model's bands. Numbers are little-endian float32."""


class History:
    """A write has reached the disk when its method returns."""

    def __init__(self, path: Path) -> None:
        # To SQLite, the bare name :memory: is no file.
        self.path = path.absolute()
        # SQLite's own waiting is by sleep and retry, which starves some of many threads.
        self._writing = threading.Lock()
        try:
            with self._transaction() as database:
                self._prepare(database)
        except sqlite3.Error as error:
            raise InputError(f"{path} can't be used as a history: {error}. Name another with `history=`.") from error

    def add_model(self, model: StoredModel) -> None:
        """One that is known keeps its irrigation line."""
        rule, bands = _rule.dump_json(model.rule).decode(), json.dumps(model.bands)
        with self._transaction() as database:
            database.execute(
                "INSERT INTO models VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET name = excluded.name",
                [model.id, model.name, model.kind, model.scope, rule, bands],
            )

    def models(self) -> dict[str, StoredModel]:
        return {
            key: StoredModel(key, name, kind, scope, _rule.validate_json(rule), tuple(json.loads(bands)))
            for key, name, kind, scope, rule, bands in self._select("SELECT * FROM models ORDER BY rowid")
        }

    def set_line(self, model: StoredModel, line: Line | None) -> None:
        rule = _rule.dump_json(replace(model.rule, line=line)).decode()
        self._change("UPDATE models SET rule = ? WHERE id = ?", rule, model.id)

    def add(self, kind: Kind, new: Sequence[tuple[StoredReading, Input]]) -> list[StoredReading]:
        """All or none. They come back with their ids."""
        stored = []
        with self._transaction() as database:
            for reading, given in new:
                copy_of = _earlier_copy(database, kind, reading, given) if reading.status == "ok" else None
                values = [reading.model, reading.plant, reading.plant.casefold(), reading.taken, reading.name]
                values += [reading.status, reading.reason, json.dumps(reading.scores)]
                insert = "INSERT INTO readings VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)"
                number = database.execute(insert, [*values, copy_of]).lastrowid or 0
                database.execute("INSERT INTO inputs VALUES (?, ?, ?)", [number, given.sketch, given.content])
                stored.append(replace(reading, id=number, copy_of=copy_of))
        return stored

    def readings(self, plants: Sequence[str] | None = None) -> list[StoredReading]:
        """Oldest first."""
        if plants is None:
            return self._readings("1")
        keys = json.dumps([plant.casefold() for plant in plants])
        return self._readings("plant_key IN (SELECT value FROM json_each(?))", keys)

    def reading(self, number: int) -> StoredReading | None:
        return next(iter(self._readings("id = ?", number)), None)

    def labelled(self) -> list[StoredReading]:
        return self._readings("label IS NOT NULL")

    def sketch(self, number: int) -> bytes | None:
        return next((row[0] for row in self._select("SELECT sketch FROM inputs WHERE reading = ?", number)), None)

    def content(self, number: int) -> bytes | None:
        return next((row[0] for row in self._select("SELECT content FROM inputs WHERE reading = ?", number)), None)

    def set_label(self, number: int, label: str | None) -> None:
        self._change("UPDATE readings SET label = ? WHERE id = ?", label, number)

    def delete(self, number: int) -> None:
        self._change("DELETE FROM readings WHERE id = ?", number)

    def _readings(self, where: str, *values: Any) -> list[StoredReading]:
        rows = self._select(f"SELECT {_COLUMNS} FROM readings WHERE {where} ORDER BY taken, id", *values)
        return [StoredReading(*(*row[:7], json.loads(row[7]), *row[8:])) for row in rows]

    def _prepare(self, database: sqlite3.Connection) -> None:
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            for statement in Path(__file__).with_name("schema.sql").read_text().split(";"):
                database.execute(statement)
            database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            database.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
        if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise InputError(f"{self.path} is the database of another program. Name another file with `history=`.")
        if (version := database.execute("PRAGMA user_version").fetchone()[0]) > SCHEMA_VERSION:
            raise InputError(
                f"{self.path} has schema version {version}, from a newer turgor; "
                f"this one reads up to version {SCHEMA_VERSION}. Upgrade turgor."
            )

    def _select(self, query: str, *values: Any) -> list[Any]:
        with closing(sqlite3.connect(self.path, timeout=_WAIT_S)) as database:
            return database.execute(query, values).fetchall()

    def _change(self, statement: str, *values: Any) -> None:
        with self._transaction() as database:
            database.execute(statement, values)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._writing, closing(sqlite3.connect(self.path, timeout=_WAIT_S, isolation_level=None)) as database:
            # Without secure_delete, most builds leave a deleted photo in the file's free pages.
            database.executescript(
                "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA; BEGIN IMMEDIATE;"
            )
            yield database
            database.execute("COMMIT")


def _earlier_copy(database: sqlite3.Connection, kind: Kind, reading: StoredReading, given: Input) -> int | None:
    """The first reading of that plant and day that shows the same view."""
    day = reading.taken[:10]
    earlier = database.execute(
        "SELECT coalesce(copy_of, id) AS first, sketch, min(id) FROM readings JOIN inputs ON reading = id "
        "WHERE plant_key = ? AND taken BETWEEN ? AND ? AND model = ? AND status = 'ok' "
        "GROUP BY first ORDER BY first DESC LIMIT ?",
        [reading.plant.casefold(), day, f"{day}U", reading.model, _COMPARED_VIEWS],
    ).fetchall()
    blobs = [*(row[1] for row in earlier), given.sketch]
    sketched = np.array(blobs, object) if kind == "photos" else np.array([np.frombuffer(b, "<f4") for b in blobs])
    *views, own = modality_of(kind).views(sketched)
    return next((row[0] for row, view in zip(earlier, views, strict=True) if view == own), None)
