"""Every reading, in one SQLite file that can be understood without the models that made them."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from sqlite3 import Connection
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from turgor.core.modality import Kind
from turgor.design.names import name_key
from turgor.kinds import modality_of
from turgor.model.decisions.decision import DISAGREE, MIN_USABLE_SHARE, Decision
from turgor.model.decisions.threshold import Threshold
from turgor.web.history.database import Database
from turgor.web.history.records import StoredInput, StoredModel, StoredReading
from turgor.web.history.standing import (
    URGENT_FIRST,
    ReadDay,
    Standing,
    StoredPlant,
    by_urgency,
    courses,
    fresh_from,
    pooled,
    standing,
    with_course,
)

Drift = Callable[[str, np.ndarray], str | None]
"""From a model's id and a batch's distances, the reason if that batch has drifted; None if it can't be judged."""

_COMPARED_VIEWS = 12
_SKETCHES: dict[Kind, Callable[[list[bytes]], np.ndarray]] = {
    "photos": lambda blobs: np.array(blobs, object),
    "spectra": lambda blobs: np.array([np.frombuffer(blob, "<f4") for blob in blobs]),
}
# The file calls a policy `rule`, and its threshold `line`.
_MODEL_FIELDS = ["rule" if name == "policy" else name for name in StoredModel.__annotations__]
_READING_FIELDS = list(StoredReading.__annotations__)
_AS_JSON = ("rule", "bands", "comparison", "scores", "circumstances")
_LISTED = "IN (SELECT value FROM json_each(?))"
_LABELLED = "label IS NOT NULL AND model IN (SELECT id FROM models WHERE family = ?)"
# The parts of a send have its key, a dot and anything more. A slash is the character after the dot.
_OF_SEND = "(send = ? OR (send > ? || '.' AND send < ? || '/'))"
_model, _standing = TypeAdapter(StoredModel), TypeAdapter(Standing)


@dataclass(frozen=True)
class Send:
    """What one upload stored."""

    readings: list[StoredReading]
    courses: dict[str, list[ReadDay]]

    def plants(self) -> list[StoredPlant]:
        return sorted((with_course(*each) for each in self.courses.items()), key=by_urgency)

    def answers(self) -> list[Standing]:
        """Each plant on the latest of these readings' days, whatever was read of it later."""
        days = {(name_key(it.plant), it.day) for it in self.readings}
        found = []
        for name, course in self.courses.items():
            key = name_key(name)
            end = max(at for at, it in enumerate(course, 1) if (key, it.day) in days)
            found.append(standing(name, course[:end]))
        return sorted(found, key=by_urgency)


@dataclass(frozen=True)
class Today:
    counts: dict[str, int]
    """How many of all plants are `irrigate`, `check`, `wait` and `measure_again`."""
    plants: list[Standing]
    """The most urgent first, and then those to measure again, the latest read first."""
    more: bool


class History:
    """A write has reached the disk when its method returns.

    Every write also renews the standings of the plants that it touches, so that today's list reads no readings.
    """

    def __init__(self, path: Path, drift: Drift = lambda model, distances: None) -> None:
        self._database, self._drift = Database(path, upgraded=_renew), drift
        self.path = self._database.path

    def models(self) -> dict[str, StoredModel]:
        with self._database.reading() as database:
            return _models(database)

    def put_model(self, model: StoredModel) -> None:
        """Add or change one. It takes the irrigation line of its family, if that is known."""
        with self._database.writing() as database:
            known = _models(database)
            if kin := [it for it in known.values() if it.family == model.family]:
                model = replace(model, policy=replace(model.policy, threshold=kin[0].policy.threshold))
            _put_model(database, model)
            if model.id in known and known[model.id].policy != model.policy:
                _renew(database)

    def set_threshold(self, family: str, threshold: Threshold | None) -> None:
        with self._database.writing() as database:
            for model in _models(database).values():
                if model.family == family:
                    _put_model(database, replace(model, policy=replace(model.policy, threshold=threshold)))
            _renew(database)

    def extremes(self, model: str) -> np.ndarray:
        """The lowest and the highest value among a model's usable readings, or nothing."""
        query = "SELECT {}(json_extract(scores, '$[0]')) FROM readings WHERE model = ? AND status = 'ok'"
        found = [self._select(query.format(end), model)[0][0] for end in ("min", "max")]
        return np.array([value for value in found if value is not None])

    def add(self, key: str, files: Sequence[Sequence[tuple[StoredReading, StoredInput]]]) -> Send:
        """Store the readings of one model, file by file, all or none. A key that is known stores nothing."""
        columns = ["plant_key", "send", *_READING_FIELDS]
        insert = f"INSERT INTO readings ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        with self._database.writing() as database:
            if not database.execute("INSERT OR IGNORE INTO sends VALUES (?)", [key]).rowcount:
                return _as_answered(database, key)
            model = _models(database)[files[0][0][0].model]
            # Files with nothing usable have no decision to doubt, and must not put others in doubt.
            judged = [it.distance for file in files if any(it.status == "ok" for it, _ in file) for it, _ in file]
            drift = self._drift(model.id, np.array(judged, float)) or ""
            for file in files:
                (first,) = database.execute("SELECT coalesce(max(id), 0) + 1 FROM readings").fetchone()
                for reading, given in file:
                    copy_of = _earlier_copy(database, model.kind, reading, given.sketch)
                    row = vars(reading) | {"id": None, "file": first, "copy_of": copy_of, "send_drift": drift}
                    number = database.execute(insert, [name_key(reading.plant), key, *_cells(row)]).lastrowid
                    database.execute("INSERT INTO inputs VALUES (?, ?, ?)", [number, given.sketch, given.content])
            renewed = self._settle(database, [reading for file in files for reading, _ in file])
            return _send(_readings(database, "send = ?", key), renewed)

    def answered(self, key: str) -> Send | None:
        """What `add` gave for this key, but for mistakes that have been mended since."""
        with self._database.reading() as database:
            known = database.execute("SELECT 1 FROM sends WHERE key = ?", [key]).fetchone()
            return known and _as_answered(database, key)

    def send(self, key: str) -> Send:
        """With its parts, as they now stand."""
        with self._database.reading() as database:
            own = _readings(database, _OF_SEND, key, key, key)
            return _send(own, _courses(database, _keys(own)))

    def undo(self, key: str) -> None:
        """Delete a send with its parts. If it is still on its way, it will store nothing."""
        with self._database.writing() as database:
            database.execute("INSERT OR IGNORE INTO sends VALUES (?)", [key])
            self._delete(database, _OF_SEND, key, key, key)

    def delete(self, number: int) -> None:
        with self._database.writing() as database:
            self._delete(database, "id = ?", number)

    def move(self, number: int, plant: str | None = None, taken: datetime | None = None) -> None:
        """Give a reading to another plant, or another time."""
        changes = {} if plant is None else {"plant": plant}
        if taken:
            changes |= {"taken": taken.isoformat(timespec="seconds"), "day": str(taken.date())}
        with self._database.writing() as database:
            self._move(database, _readings(database, "id = ?", number), changes)

    def rename(self, plant: str, name: str) -> None:
        """If another plant has that name, the two become one."""
        with self._database.writing() as database:
            both = _readings(database, "plant_key IN (?, ?)", name_key(plant), name_key(name))
            self._move(database, both, {"plant": name})

    def set_label(self, number: int, label: str | None) -> None:
        with self._database.writing() as database:
            database.execute("UPDATE readings SET label = ? WHERE id = ?", [label, number])
            _renew(database, _keys(_readings(database, "id = ?", number)))

    def today(self, search: str = "", limit: int = 50, offset: int = 0) -> Today:
        values = {"fresh": fresh_from(), "search": name_key(search), "limit": limit + 1, "offset": offset}
        state = "CASE WHEN read_on < :fresh THEN 'measure_again' ELSE decision END"
        listed = f"""
            SELECT key FROM plants INDEXED BY plants_by_day WHERE instr(key, :search)
            ORDER BY min(read_on, :fresh) DESC, instr('{" ".join(URGENT_FIRST)}', decision), urgency DESC, key
            LIMIT :limit OFFSET :offset
        """
        with self._database.reading() as database:
            counts = dict(database.execute(f"SELECT {state}, count(*) FROM plants GROUP BY 1", values))
            keys = database.execute(listed, values).fetchall()
            texts = [database.execute("SELECT standing FROM plants WHERE key = ?", it).fetchone()[0] for it in keys]
        plants = [replace(it, measure_again=it.read_on < fresh_from()) for it in map(_standing.validate_json, texts)]
        counts = dict.fromkeys([*URGENT_FIRST, "measure_again"], 0) | counts
        return Today(counts, plants[:limit], len(plants) > limit)

    def plants(self, names: Sequence[str] | None = None) -> list[StoredPlant]:
        """Each with its course, the most urgent first."""
        keys = None if names is None else set(map(name_key, names))
        with self._database.reading() as database:
            found = _courses(database, keys).items()
        return sorted((with_course(*it) for it in found if keys is None or name_key(it[0]) in keys), key=by_urgency)

    def readings(self, plant: str | None = None, limit: int | None = None, offset: int = 0) -> list[StoredReading]:
        """Newest first."""
        where, values = ("1", []) if plant is None else ("plant_key = ?", [name_key(plant)])
        page = f"id IN (SELECT id FROM readings WHERE {where} ORDER BY taken DESC, id DESC LIMIT ? OFFSET ?)"
        with self._database.reading() as database:
            return _readings(database, page, *values, limit or -1, offset)[::-1]

    def reading(self, number: int) -> StoredReading | None:
        with self._database.reading() as database:
            return next(iter(_readings(database, "id = ?", number)), None)

    def each_alone(self, readings: Sequence[StoredReading]) -> list[Decision]:
        """What each reading says by itself."""
        found = {last.id: result for last, result in pooled(self.models().values(), readings, lambda it: it.id)}
        return [found[reading.id] for reading in readings]

    def labelled(self, family: str) -> list[StoredReading]:
        """Oldest first."""
        with self._database.reading() as database:
            return _readings(database, _LABELLED, family)

    def label_count(self, family: str) -> int:
        return self._select(f"SELECT count(*) FROM readings WHERE {_LABELLED}", family)[0][0]

    def sketch(self, number: int) -> bytes | None:
        return next((row[0] for row in self._select("SELECT sketch FROM inputs WHERE reading = ?", number)), None)

    def content(self, number: int) -> bytes | None:
        return next((row[0] for row in self._select("SELECT content FROM inputs WHERE reading = ?", number)), None)

    def _select(self, query: str, *values: Any) -> list[Any]:
        with self._database.reading() as database:
            return database.execute(query, values).fetchall()

    def _delete(self, database: Connection, where: str, *values: Any) -> None:
        gone = _readings(database, where, *values)
        database.execute(f"DELETE FROM readings WHERE {where}", values)
        self._settle(database, gone)

    def _move(self, database: Connection, readings: Sequence[StoredReading], changes: Mapping[str, Any]) -> None:
        models, moved = _models(database), [replace(it, **changes) for it in readings]
        for old, new in zip(readings, moved, strict=True):
            key, copy_of = name_key(new.plant), old.copy_of
            if (name_key(old.plant), old.day) != (key, new.day):
                (sketch,) = database.execute("SELECT sketch FROM inputs WHERE reading = ?", [new.id]).fetchone()
                copy_of = _earlier_copy(database, models[new.model].kind, new, sketch)
            database.execute(
                "UPDATE readings SET plant = ?, plant_key = ?, taken = ?, day = ?, copy_of = ? WHERE id = ?",
                [new.plant, key, new.taken, new.day, copy_of, new.id],
            )
        self._settle(database, [*readings, *moved])

    def _settle(self, database: Connection, changed: Sequence[StoredReading]) -> dict[str, list[ReadDay]]:
        """Judge the drift of these readings' days again, and renew every plant that either concerns."""
        keys, day_of = _keys(changed), "model = :model AND day = :day"
        sound = f"SELECT file FROM readings WHERE {day_of} GROUP BY file HAVING avg(status = 'ok') >= :share"
        for model, day in {(it.model, it.day) for it in changed}:
            values: dict[str, Any] = {"model": model, "day": day, "share": MIN_USABLE_SHARE}
            rows = database.execute(f"SELECT distance FROM readings WHERE {day_of} AND file IN ({sound})", values)
            values["reason"] = self._drift(model, np.array(rows.fetchall(), float).ravel())
            if values["reason"] is None:
                continue
            # The reason counts the day's inputs. One that was given stays, or each reading would renew all plants.
            differs = f"{day_of} AND (day_drift = '') != (:reason = '')"
            keys.update(key for (key,) in database.execute(f"SELECT plant_key FROM readings WHERE {differs}", values))
            database.execute(f"UPDATE readings SET day_drift = :reason WHERE {differs}", values)
        return _renew(database, keys)


def _renew(database: Connection, keys: Collection[str] | None = None) -> dict[str, list[ReadDay]]:
    """Store the standings of these plants, or of all."""
    found = _courses(database, keys)
    database.executemany("DELETE FROM plants WHERE key = ?", ([key] for key in keys or ()))
    for it in (standing(*each) for each in found.items()):
        row = name_key(it.plant), it.read_on, it.result.decision, it.result.urgency, _standing.dump_json(it).decode()
        database.execute("INSERT OR REPLACE INTO plants VALUES (?, ?, ?, ?, ?)", row)
    return found


def _courses(database: Connection, keys: Collection[str] | None, last: int = 2**63 - 1) -> dict[str, list[ReadDay]]:
    """Of these plants and perhaps of others, or of all, from the readings up to the id `last`."""
    models = _models(database).values()
    if keys is not None:
        found = courses(models, _readings(database, f"plant_key {_LISTED} AND +id <= ?", json.dumps(list(keys)), last))
        # Whether a column such as `n` counts leaves or days is told from all plants together.
        if not any(day.result.reason.startswith(DISAGREE) for course in found.values() for day in course):
            return found
    return courses(models, _readings(database, "id <= ?", last))


def _as_answered(database: Connection, key: str) -> Send:
    own = _readings(database, "send = ?", key)
    return _send(own, _courses(database, _keys(own), max((it.id for it in own), default=0)))


def _send(readings: list[StoredReading], found: Mapping[str, list[ReadDay]]) -> Send:
    keys = _keys(readings)
    return Send(sorted(readings, key=lambda it: it.id), {it: found[it] for it in found if name_key(it) in keys})


def _keys(readings: Iterable[StoredReading]) -> set[str]:
    return set(map(name_key, {it.plant for it in readings}))


def _models(database: Connection) -> dict[str, StoredModel]:
    rows = _rows(database, _MODEL_FIELDS, "models ORDER BY rowid")
    return {
        row["id"]: _model.validate_python(row | {"policy": row["rule"] | {"threshold": row["rule"]["line"]}})
        for row in rows
    }


def _put_model(database: Connection, model: StoredModel) -> None:
    marks, changes = ", ".join("?" * len(_MODEL_FIELDS)), ", ".join(f"{it} = excluded.{it}" for it in _MODEL_FIELDS)
    statement = f"INSERT INTO models VALUES ({marks}) ON CONFLICT (id) DO UPDATE SET {changes}"
    row = dict(zip(_MODEL_FIELDS, _model.dump_python(model, mode="json").values(), strict=True))
    row["rule"]["line"] = row["rule"].pop("threshold")
    database.execute(statement, _cells(row))


def _readings(database: Connection, where: str, *values: Any) -> list[StoredReading]:
    """Oldest first."""
    rows = _rows(database, _READING_FIELDS, f"readings WHERE {where} ORDER BY taken, id", *values)
    return [StoredReading(in_training=bool(row.pop("in_training")), **row) for row in rows]


def _rows(database: Connection, fields: list[str], source: str, *values: Any) -> Iterable[dict[str, Any]]:
    as_json = [name for name in fields if name in _AS_JSON]
    for cells in database.execute(f"SELECT {', '.join(fields)} FROM {source}", values):
        row = dict(zip(fields, cells, strict=True))
        yield row | {name: json.loads(row[name]) for name in as_json if row[name]}


def _cells(row: Mapping[str, Any]) -> list[Any]:
    return [json.dumps(cell) if name in _AS_JSON and cell is not None else cell for name, cell in row.items()]


def _earlier_copy(database: Connection, kind: Kind, reading: StoredReading, sketch: bytes) -> int | None:
    """The first reading of that plant and day that shows the same view."""
    earlier = database.execute(
        "SELECT coalesce(copy_of, id) AS first, sketch, min(id) FROM readings INDEXED BY readings_of_plant "
        "JOIN inputs ON reading = id WHERE plant_key = ? AND day = ? AND model = ? AND status = 'ok' "
        "GROUP BY first ORDER BY first DESC LIMIT ?",
        [name_key(reading.plant), reading.day, reading.model, _COMPARED_VIEWS],
    ).fetchall()
    if reading.status != "ok" or not earlier:
        return None
    *views, own = modality_of(kind).views(_SKETCHES[kind]([*(row[1] for row in earlier), sketch]))
    return next((row[0] for row, view in zip(earlier, views, strict=True) if view == own), None)
