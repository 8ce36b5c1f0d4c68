"""Every reading, in one SQLite file that can be understood without the models that made them."""

import json
import sqlite3
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from turgor.core.design import name_key
from turgor.core.errors import InputError
from turgor.core.modality import Kind, modality_of
from turgor.decisions.course import Plant, PlantDay
from turgor.decisions.decision import DISAGREE, Decision, Evidence, as_circumstances, decide
from turgor.decisions.policy import Policy
from turgor.decisions.threshold import Threshold

SCHEMA_VERSION = 2
_APPLICATION_ID = int.from_bytes(b"TURG")
_WAIT_S = 30
_COMPARED_VIEWS = 12
_URGENT_FIRST = ("irrigate", "check", "wait")
_SKETCHES: dict[Kind, Callable[[list[bytes]], np.ndarray]] = {
    "photos": lambda blobs: np.array(blobs, object),
    "spectra": lambda blobs: np.array([np.frombuffer(blob, "<f4") for blob in blobs]),
}
_policy = TypeAdapter(Policy)


@dataclass(frozen=True)
class StoredModel:
    id: str
    name: str
    kind: Kind
    scope: str
    policy: Policy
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
    in_training: bool = False
    distance: float | None = None
    drift: str = ""
    circumstances: dict[str, str] = field(default_factory=dict)

    @property
    def day(self) -> str:
        return self.taken[:10]


_FIELDS = list(StoredReading.__annotations__)
_AS_JSON = ("scores", "circumstances")


@dataclass(frozen=True)
class StoredInput:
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
        policy, bands = _policy.dump_json(model.policy).decode(), json.dumps(model.bands)
        self._change(
            "INSERT INTO models VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET name = excluded.name, "
            "policy = json_set(excluded.policy, '$.threshold', json(json_extract(policy, '$.threshold')))",
            *(model.id, model.name, model.kind, model.scope, policy, bands),
        )

    def models(self) -> dict[str, StoredModel]:
        return {
            key: StoredModel(key, name, kind, scope, _policy.validate_json(policy), tuple(json.loads(bands)))
            for key, name, kind, scope, policy, bands in self._select("SELECT * FROM models ORDER BY rowid")
        }

    def check_threshold(self, model: StoredModel, threshold: Threshold | None) -> None:
        """Refuse one that is far from what the model knows."""
        extremes = "min(json_extract(scores, '$[0]')), max(json_extract(scores, '$[0]'))"
        (scores,) = self._select(f"SELECT {extremes} FROM readings WHERE model = ? AND status = 'ok'", model.id)
        replace(model.policy, threshold=threshold).check_threshold(np.array([it for it in scores if it is not None]))

    def set_threshold(self, model: StoredModel, threshold: Threshold | None) -> None:
        self.check_threshold(model, threshold)
        policy = _policy.dump_json(replace(model.policy, threshold=threshold)).decode()
        self._change("UPDATE models SET policy = ? WHERE id = ?", policy, model.id)

    def add(
        self, kind: Kind, new: Sequence[tuple[StoredReading, StoredInput]], drift: Callable[[np.ndarray], str]
    ) -> list[StoredReading]:
        """Store readings of one model, all or none, and give them back with their ids.

        `drift` judges their distances: as one batch, and together with that model's other readings of each day.
        """
        batch = drift(np.array([reading.distance for reading, _ in new], float))
        insert = f"INSERT INTO readings (plant_key, {', '.join(_FIELDS)}) VALUES (?{', ?' * len(_FIELDS)})"
        numbers = []
        with self._transaction() as database:
            for reading, given in new:
                key = name_key(reading.plant)
                copy_of = _earlier_copy(database, kind, key, reading, given) if reading.status == "ok" else None
                row = vars(reading) | {"id": None, "copy_of": copy_of, "drift": batch}
                row |= {name: json.dumps(row[name]) for name in _AS_JSON}
                numbers.append(database.execute(insert, [key, *row.values()]).lastrowid)
                database.execute("INSERT INTO inputs VALUES (?, ?, ?)", [numbers[-1], given.sketch, given.content])
            for model, day in {(reading.model, reading.day) for reading, _ in new}:
                where, values = "model = ? AND taken BETWEEN ? AND ?", [model, day, f"{day}U"]
                distances = database.execute(f"SELECT distance FROM readings WHERE {where}", values).fetchall()
                if reason := drift(np.array(distances, float).ravel()):
                    database.execute(f"UPDATE readings SET drift = ? WHERE {where}", [reason, *values])
        stored = self._readings("id BETWEEN ? AND ?", numbers[0], numbers[-1])
        return sorted(stored, key=lambda reading: reading.id)

    def readings(self, plants: Sequence[str] | None = None) -> list[StoredReading]:
        """Oldest first."""
        if plants is None:
            return self._readings("1")
        keys = json.dumps([name_key(plant) for plant in set(plants)])
        return self._readings("plant_key IN (SELECT value FROM json_each(?))", keys)

    def each_alone(self, readings: Sequence[StoredReading]) -> list[Decision]:
        """What each reading says by itself."""
        found = {last.id: result for last, result in self._pooled(readings, lambda reading: reading.id)}
        return [found[reading.id] for reading in readings]

    def plants(self, names: Sequence[str] | None = None) -> list[Plant]:
        """Each with its course, the most urgent first. A plant is spelt as in its earliest reading."""
        readings = self.readings(names)
        keys = {name: name_key(name) for name in {reading.plant for reading in readings}}
        spellings = {keys[reading.plant]: reading.plant for reading in reversed(readings)}
        pooled = self._pooled(readings, lambda reading: (keys[reading.plant], reading.day))
        courses: dict[str, list[PlantDay]] = {}
        for last, result in sorted(pooled, key=lambda pair: (pair[0].taken, pair[0].id)):
            courses.setdefault(spellings[keys[last.plant]], []).append(PlantDay(last.day, result, last.model))
        # Whether a column such as `n` counts leaves or days is told from all plants together.
        if names and any(day.result.reason.startswith(DISAGREE) for course in courses.values() for day in course):
            return [plant for plant in self.plants() if name_key(plant.plant) in spellings]
        return sorted(
            (Plant.of(name, course) for name, course in courses.items()),
            key=lambda it: (_URGENT_FIRST.index(it.result.decision), -(it.result.urgency or 0), it.plant),
        )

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

    def _pooled(
        self, readings: Sequence[StoredReading], key: Callable[[StoredReading], Hashable]
    ) -> Iterator[tuple[StoredReading, Decision]]:
        """The last reading of each group, with the group's decision. Readings of two models are never pooled."""
        for model in self.models().values():
            if not (own := [reading for reading in readings if reading.model == model.id]):
                continue
            lasts = {key(reading): reading for reading in own}
            numbers = {name: number for number, name in enumerate(lasts)}
            rows = (
                (numbers[key(it)], it.scores, it.status, it.copy_of or it.id, it.in_training, it.drift) for it in own
            )
            groups, scores, status, views, in_training, drift = zip(*rows, strict=True)
            evidence = Evidence(
                *(np.array(scores), np.array(status), np.array(views), np.array(in_training), np.array(drift, object)),
                circumstances=as_circumstances([reading.circumstances for reading in own]),
            )
            yield from zip(lasts.values(), decide(model.policy, np.array(groups), evidence), strict=True)

    def _readings(self, where: str, *values: Any) -> list[StoredReading]:
        rows = self._select(f"SELECT {', '.join(_FIELDS)} FROM readings WHERE {where} ORDER BY taken, id", *values)
        found = [dict(zip(_FIELDS, row, strict=True)) for row in rows]
        for row in found:
            row |= {name: json.loads(row[name]) for name in _AS_JSON} | {"in_training": bool(row["in_training"])}
        return [StoredReading(**row) for row in found]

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
        if version == 1:
            _from_version_1(database)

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


def _earlier_copy(
    database: sqlite3.Connection, kind: Kind, plant_key: str, reading: StoredReading, given: StoredInput
) -> int | None:
    """The first reading of that plant and day that shows the same view."""
    earlier = database.execute(
        "SELECT coalesce(copy_of, id) AS first, sketch, min(id) FROM readings JOIN inputs ON reading = id "
        "WHERE plant_key = ? AND taken BETWEEN ? AND ? AND model = ? AND status = 'ok' "
        "GROUP BY first ORDER BY first DESC LIMIT ?",
        [plant_key, reading.day, f"{reading.day}U", reading.model, _COMPARED_VIEWS],
    ).fetchall()
    *views, own = modality_of(kind).views(_SKETCHES[kind]([*(row[1] for row in earlier), given.sketch]))
    return next((row[0] for row, view in zip(earlier, views, strict=True) if view == own), None)


def _from_version_1(database: sqlite3.Connection) -> None:
    database.create_function("name_key", 1, name_key)
    for statement in (
        "ALTER TABLE readings ADD in_training INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE readings ADD distance REAL",
        "ALTER TABLE readings ADD drift TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE readings ADD circumstances TEXT NOT NULL DEFAULT '{}'",
        "CREATE INDEX readings_of_day ON readings (model, taken)",
        "UPDATE readings SET plant_key = name_key(plant)",
        "ALTER TABLE models RENAME rule TO policy",
        "PRAGMA user_version = 2",
    ):
        database.execute(statement)
    for key, text in database.execute("SELECT id, policy FROM models").fetchall():
        stored = json.loads(text)
        policy = _policy.validate_python(stored | {"threshold": stored["line"]})
        # Version 1 drew a line through `low` and `high` even where they were amounts of water.
        if policy.target.direction_unknown:
            policy = replace(policy, threshold=None)
        database.execute("UPDATE models SET policy = ? WHERE id = ?", [_policy.dump_json(policy).decode(), key])
