"""Every reading, in one SQLite file that can be understood without the models that made them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from sqlite3 import Connection
from typing import Any

import numpy as np

from turgor.design.names import name_key
from turgor.model.decisions.decision import Decision
from turgor.model.decisions.threshold import Threshold
from turgor.model.drift import Drift
from turgor.web.formats import StoredInput
from turgor.web.history.courses import Courses, pooled
from turgor.web.history.database import Database
from turgor.web.history.derived import (
    earlier_copy,
    outdated_standings,
    plant_keys,
    renew_after,
    renew_standings,
    select_courses,
    standing_adapter,
)
from turgor.web.history.records import StoredModel, StoredReading
from turgor.web.history.references import compared
from turgor.web.history.rows import insert_reading, select_models, select_readings, upsert_model
from turgor.web.history.standing import (
    URGENT_FIRST,
    Standing,
    StoredPlant,
    by_urgency,
    fresh_from,
    standing,
    with_course,
)

ScoredFile = Sequence[tuple[StoredReading, StoredInput]]
_LABELLED = "label IS NOT NULL AND model IN (SELECT id FROM models WHERE family = ?)"
# The parts of a send have its key, a dot and anything more. A slash is the character after the dot.
_OF_SEND = "(send = ? OR (send > ? || '.' AND send < ? || '/'))"


@dataclass(frozen=True)
class Send:
    """What one upload stored."""

    readings: list[StoredReading]
    courses: Courses

    @classmethod
    def of(cls, readings: list[StoredReading], courses: Courses) -> "Send":
        """With the readings as they were sent, and the courses of their plants alone."""
        keys = plant_keys(readings)
        own_courses = {name: course for name, course in courses.items() if name_key(name) in keys}
        return cls(sorted(readings, key=lambda reading: reading.id), own_courses)

    def plants(self) -> list[StoredPlant]:
        return _most_urgent_first(self.courses)

    def answers(self) -> list[Standing]:
        """Each plant on the latest of these readings' days, whatever was read of it later."""
        sent_days = {(name_key(reading.plant), reading.day) for reading in self.readings}
        answers = []
        for name, course in self.courses.items():
            key = name_key(name)
            latest = max(position for position, each in enumerate(course) if (key, each.day) in sent_days)
            answers.append(standing(name, course[: latest + 1]))
        return sorted(answers, key=by_urgency)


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

    def __init__(self, path: Path) -> None:
        self._database = Database(path, upgraded=renew_standings)
        self.path = self._database.path
        with self._database.reading() as database:
            outdated = outdated_standings(database)
        if outdated:
            with self._database.writing() as database:
                renew_standings(database, outdated)

    def models(self) -> dict[str, StoredModel]:
        with self._database.reading() as database:
            return select_models(database)

    def put_model(self, model: StoredModel) -> None:
        """Add or change one. It takes the irrigation line of its family, if that is known."""
        with self._database.writing() as database:
            known = select_models(database)
            family = [other for other in known.values() if other.family == model.family]
            if family:
                model = model.with_threshold(family[0].policy.threshold)
            upsert_model(database, model)
            if model.id in known and known[model.id].policy != model.policy:
                renew_standings(database)

    def set_threshold(self, family: str, threshold: Threshold | None) -> None:
        with self._database.writing() as database:
            for model in select_models(database).values():
                if model.family == family:
                    upsert_model(database, model.with_threshold(threshold))
            renew_standings(database)

    def extremes(self, model: str) -> np.ndarray:
        """The lowest and the highest value among a model's usable readings, or nothing."""
        # In two queries, each is one look at an index.
        query = "SELECT {}(json_extract(scores, '$[0]')) FROM readings WHERE model = ? AND status = 'ok'"
        ends = [self._value(query.format(end), model) for end in ("min", "max")]
        return np.array([value for value in ends if value is not None])

    def add(self, key: str, model_id: str, files: Sequence[ScoredFile]) -> Send:
        """Store one model's readings, file by file, all or none. A key that is known stores nothing."""
        with self._database.writing() as database:
            is_new = database.execute("INSERT OR IGNORE INTO sends VALUES (?)", [key]).rowcount
            if not is_new:
                return _as_answered(database, key)
            kind = select_models(database)[model_id].kind
            drift = _drift_of(files).reason
            for file in files:
                (file_number,) = database.execute("SELECT coalesce(max(id), 0) + 1 FROM readings").fetchone()
                for reading, given in file:
                    copy_of = earlier_copy(database, kind, reading, given.sketch)
                    reading = replace(reading, file=file_number, copy_of=copy_of, send_drift=drift)
                    insert_reading(database, key, reading, given)
            renewed = renew_after(database, [reading for file in files for reading, _ in file])
            return Send.of(select_readings(database, "send = ?", key), renewed)

    def answered(self, key: str) -> Send | None:
        """What `add` gave for this key, but for mistakes that have been mended since."""
        with self._database.reading() as database:
            is_known = database.execute("SELECT 1 FROM sends WHERE key = ?", [key]).fetchone()
            return _as_answered(database, key) if is_known else None

    def send(self, key: str) -> Send:
        """With its parts, as they now stand."""
        with self._database.reading() as database:
            readings = select_readings(database, _OF_SEND, key, key, key)
            return Send.of(readings, select_courses(database, plant_keys(readings)))

    def undo(self, key: str) -> None:
        """Delete a send with its parts. If it is still on its way, it will store nothing."""
        with self._database.writing() as database:
            database.execute("INSERT OR IGNORE INTO sends VALUES (?)", [key])
            _delete(database, _OF_SEND, key, key, key)

    def delete(self, number: int) -> None:
        with self._database.writing() as database:
            _delete(database, "id = ?", number)

    def move(self, number: int, plant: str | None = None, taken: datetime | None = None) -> None:
        """Give a reading to another plant, or another time."""
        changes = {}
        if plant is not None:
            changes["plant"] = plant
        if taken:
            changes |= {"taken": taken.isoformat(timespec="seconds"), "day": str(taken.date())}
        with self._database.writing() as database:
            _move(database, select_readings(database, "id = ?", number), changes)

    def rename(self, plant: str, name: str) -> None:
        """If another plant has that name, the two become one."""
        with self._database.writing() as database:
            of_both = select_readings(database, "plant_key IN (?, ?)", name_key(plant), name_key(name))
            _move(database, of_both, {"plant": name})

    def set_label(self, number: int, label: str | None) -> None:
        with self._database.writing() as database:
            database.execute("UPDATE readings SET label = ? WHERE id = ?", [label, number])
            renew_standings(database, plant_keys(select_readings(database, "id = ?", number)))

    def today(self, search: str = "", limit: int = 50, offset: int = 0) -> Today:
        fresh = fresh_from()
        values = {"fresh": fresh, "search": name_key(search), "limit": limit + 1, "offset": offset}
        state = "CASE WHEN read_on < :fresh THEN 'measure_again' ELSE decision END"
        # The order is found from the index alone, and only then are the listed plants' standings read.
        listing = f"""
            SELECT key FROM plants INDEXED BY plants_by_day WHERE instr(key, :search)
            ORDER BY min(read_on, :fresh) DESC, instr('{" ".join(URGENT_FIRST)}', decision), urgency DESC, key
            LIMIT :limit OFFSET :offset
        """
        counts = dict.fromkeys([*URGENT_FIRST, "measure_again"], 0)
        plants = []
        with self._database.reading() as database:
            counts.update(database.execute(f"SELECT {state}, count(*) FROM plants GROUP BY 1", values))
            for (key,) in database.execute(listing, values).fetchall():
                (as_json,) = database.execute("SELECT standing FROM plants WHERE key = ?", [key]).fetchone()
                plant = standing_adapter.validate_json(as_json)
                plants.append(replace(plant, measure_again=plant.read_on < fresh))
        return Today(counts, plants[:limit], more=len(plants) > limit)

    def plants(self, names: Sequence[str] | None = None) -> list[StoredPlant]:
        """Each with its course, the most urgent first."""
        keys = None if names is None else {name_key(name) for name in names}
        with self._database.reading() as database:
            courses = select_courses(database, keys)
        return _most_urgent_first(courses)

    def readings(self, plant: str | None = None, limit: int | None = None, offset: int = 0) -> list[StoredReading]:
        """The newest first."""
        where = "TRUE" if plant is None else "plant_key = ?"
        values = [] if plant is None else [name_key(plant)]
        page = f"id IN (SELECT id FROM readings WHERE {where} ORDER BY taken DESC, id DESC LIMIT ? OFFSET ?)"
        with self._database.reading() as database:
            return select_readings(database, page, *values, limit or -1, offset)[::-1]

    def reading(self, number: int) -> StoredReading | None:
        with self._database.reading() as database:
            readings = select_readings(database, "id = ?", number)
        return readings[0] if readings else None

    def each_alone(self, readings: Sequence[StoredReading]) -> list[Decision]:
        """What each reading says by itself."""
        with self._database.reading() as database:
            models = select_models(database).values()
            readings = compared(database, models, readings)
        decided = pooled(models, readings, group_of=lambda reading: reading.id)
        decision_of_id = {reading.id: decision for reading, decision in decided}
        return [decision_of_id[reading.id] for reading in readings]

    def labelled(self, family: str) -> list[StoredReading]:
        """The oldest first."""
        with self._database.reading() as database:
            return select_readings(database, _LABELLED, family)

    def label_count(self, family: str) -> int:
        return self._value(f"SELECT count(*) FROM readings WHERE {_LABELLED}", family)

    def sketch(self, number: int) -> bytes | None:
        return self._value("SELECT sketch FROM inputs WHERE reading = ?", number)

    def content(self, number: int) -> bytes | None:
        return self._value("SELECT content FROM inputs WHERE reading = ?", number)

    def _value(self, query: str, *values: Any) -> Any:
        """The one cell that the query gives, or None."""
        with self._database.reading() as database:
            row = database.execute(query, values).fetchone()
        return row[0] if row else None


def _most_urgent_first(courses: Courses) -> list[StoredPlant]:
    return sorted((with_course(name, course) for name, course in courses.items()), key=by_urgency)


def _drift_of(files: Sequence[ScoredFile]) -> Drift:
    drift = Drift()
    for file in files:
        # A file with nothing usable has no decision to doubt, and must not put others in doubt.
        if any(reading.status == "ok" for reading, _ in file):
            drift.add(np.array([reading.distance for reading, _ in file], float))
    return drift


def _as_answered(database: Connection, key: str) -> Send:
    """The send with its plants' courses as they were before any later reading."""
    readings = select_readings(database, "send = ?", key)
    last_id = max((reading.id for reading in readings), default=0)
    return Send.of(readings, select_courses(database, plant_keys(readings), last_id))


def _delete(database: Connection, where: str, *values: Any) -> None:
    deleted = select_readings(database, where, *values)
    database.execute(f"DELETE FROM readings WHERE {where}", values)
    renew_after(database, deleted)


def _move(database: Connection, readings: Sequence[StoredReading], changes: Mapping[str, Any]) -> None:
    models = select_models(database)
    moved = [replace(reading, **changes) for reading in readings]
    for old, new in zip(readings, moved, strict=True):
        key = name_key(new.plant)
        copy_of = old.copy_of
        if key != name_key(old.plant) or new.day != old.day:
            (sketch,) = database.execute("SELECT sketch FROM inputs WHERE reading = ?", [new.id]).fetchone()
            copy_of = earlier_copy(database, models[new.model].kind, new, sketch)
        database.execute(
            "UPDATE readings SET plant = ?, plant_key = ?, taken = ?, day = ?, copy_of = ? WHERE id = ?",
            [new.plant, key, new.taken, new.day, copy_of, new.id],
        )
    renew_after(database, [*readings, *moved])
