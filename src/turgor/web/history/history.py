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
from turgor.web import clock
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
)
from turgor.web.history.known_plants import with_known_names
from turgor.web.history.moves import move_readings
from turgor.web.history.plant_names import refuse_namesakes
from turgor.web.history.records import StoredModel, StoredReading
from turgor.web.history.references import compared
from turgor.web.history.rows import insert_reading, select_models, select_readings, upsert_model
from turgor.web.history.standing import Standing, StoredPlant, by_urgency, standing, with_course
from turgor.web.history.today import Today, select_next_plant, select_today
from turgor.web.history.watered import marked_references, reference_by_marks, watered_plant_keys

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
            model = replace(model, policy=replace(model.policy, reference=reference_by_marks(database, model)))
            sharing = [other for other in known.values() if _share_a_line(other, model)]
            if sharing:
                model = model.with_threshold(sharing[0].policy.threshold)
            upsert_model(database, model)
            if model.id in known and known[model.id].policy != model.policy:
                renew_standings(database)

    def set_threshold(self, model: StoredModel, threshold: Threshold | None) -> None:
        """For all that share their line with this model."""
        with self._database.writing() as database:
            for other in select_models(database).values():
                if _share_a_line(other, model):
                    upsert_model(database, other.with_threshold(threshold))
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
            if _is_known(database, key):
                return _as_answered(database, key)
            database.execute("INSERT INTO sends (key) VALUES (?)", [key])
            kind = select_models(database)[model_id].kind
            drift = _drift_of(files).reason
            new = []
            for file in files:
                readings = with_known_names(database, [reading for reading, _ in file])
                refuse_namesakes(database, readings, watered_plant_keys(database))
                new += readings
                (file_number,) = database.execute("SELECT coalesce(max(id), 0) + 1 FROM readings").fetchone()
                for reading, (_, given) in zip(readings, file, strict=True):
                    copy_of = earlier_copy(database, kind, reading, given.sketch)
                    reading = replace(reading, file=file_number, copy_of=copy_of, send_drift=drift)
                    insert_reading(database, key, reading, given)
            renewed = renew_after(database, new)
            return Send.of(select_readings(database, "send = ?", key), renewed)

    def answered(self, key: str) -> Send | None:
        """What `add` gave for this key, but for mistakes that have been mended since."""
        with self._database.reading() as database:
            return _as_answered(database, key) if _is_known(database, key) else None

    def send(self, key: str) -> Send:
        """With its parts, as they now stand."""
        with self._database.reading() as database:
            readings = select_readings(database, _OF_SEND, key, key, key)
            return Send.of(readings, select_courses(database, plant_keys(readings)))

    def undo(self, key: str) -> None:
        """Delete a send with its parts. Those that are still on their way will store nothing."""
        with self._database.writing() as database:
            database.execute("INSERT OR REPLACE INTO sends VALUES (?, TRUE)", [key])
            _delete(database, _OF_SEND, key, key, key)

    def delete(self, number: int) -> None:
        with self._database.writing() as database:
            _delete(database, "id = ?", number)

    def move(self, number: int, plant: str | None = None, taken: datetime | None = None) -> None:
        """Give a reading to another plant, or another time."""
        changes: dict[str, str] = {}
        if taken:
            changes |= {"taken": taken.isoformat(timespec="seconds"), "day": str(taken.date())}
        with self._database.writing() as database:
            if plant is not None:
                changes["plant"] = _known_spelling(database, plant)
            move_readings(database, select_readings(database, "id = ?", number), changes)

    def rename(self, plant: str, name: str) -> None:
        """If another plant has that name, the two become one, with that plant's spelling and mark."""
        old_key, new_key = name_key(plant), name_key(name)
        with self._database.writing() as database:
            readings = select_readings(database, "plant_key = ?", old_key)
            was_watered = old_key in watered_plant_keys(database)
            is_merged = (
                new_key != old_key and database.execute("SELECT 1 FROM plants WHERE key = ?", [new_key]).fetchone()
            )
            if is_merged:
                name = _known_spelling(database, name)
                database.execute("DELETE FROM watered_plants WHERE key = ?", [old_key])
            else:
                database.execute("UPDATE OR REPLACE watered_plants SET key = ? WHERE key = ?", [new_key, old_key])
            move_readings(database, readings, {"plant": name})
            if is_merged and was_watered:
                _renew_after_marking(database, readings)

    def mark_reading(self, number: int, watered: bool) -> None:
        with self._database.writing() as database:
            database.execute("UPDATE readings SET watered = ? WHERE id = ?", [watered, number])
            _renew_after_marking(database, select_readings(database, "id = ?", number))

    def mark_plant(self, plant: str, watered: bool) -> None:
        """It need have no readings yet."""
        key = name_key(plant)
        with self._database.writing() as database:
            database.execute("DELETE FROM watered_plants WHERE key = ?", [key])
            if watered:
                database.execute("INSERT INTO watered_plants VALUES (?)", [key])
            _renew_after_marking(database, select_readings(database, "plant_key = ?", key))

    def set_label(self, number: int, label: str | None) -> None:
        with self._database.writing() as database:
            database.execute("UPDATE readings SET label = ? WHERE id = ?", [label, number])
            renew_standings(database, plant_keys(select_readings(database, "id = ?", number)))

    def today(self, search: str = "", limit: int = 50, offset: int = 0) -> Today:
        with self._database.reading() as database:
            return select_today(database, search, limit, offset)

    def next_plant(self, after: str) -> str | None:
        with self._database.reading() as database:
            return select_next_plant(database, after)

    def watered_today(self, model_id: str) -> int:
        """How many plants the marks put in today's reference."""
        with self._database.reading() as database:
            references = marked_references(database, model_id, [str(clock.today())])
        return len(plant_keys(reading for marked in references.values() for reading in marked))

    def watered_plant_keys(self) -> set[str]:
        """Of the plants that are marked as always well watered."""
        with self._database.reading() as database:
            return watered_plant_keys(database)

    def against_reference(self, reading: StoredReading) -> StoredReading:
        """For one that isn't stored. It stays as it is if there is nothing to compare it with."""
        with self._database.reading() as database:
            return compared(database, select_models(database).values(), [reading])[0]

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

    def held_out(self, model_id: str) -> dict[int, float]:
        """By reading, what a learnt model predicted with its plant held out: a value, or a class's index."""
        with self._database.reading() as database:
            return dict(database.execute("SELECT reading, prediction FROM held_out WHERE model = ?", [model_id]))

    def put_held_out(self, model_id: str, predictions: Mapping[int, float]) -> None:
        # A reading may have been deleted meanwhile.
        statement = "INSERT OR REPLACE INTO held_out SELECT id, ?, ? FROM readings WHERE id = ?"
        with self._database.writing() as database:
            database.executemany(statement, [(model_id, value, number) for number, value in predictions.items()])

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


def _share_a_line(first: StoredModel, second: StoredModel) -> bool:
    return first.family == second.family and first.policy.gives_percent == second.policy.gives_percent


def _is_known(database: Connection, key: str) -> bool:
    """Whether the key has been used, or is a part of a send that was undone."""
    query = "SELECT 1 FROM sends WHERE key = ? AND undone"
    wholes = [key[:position] for position, character in enumerate(key) if character == "."]
    if any(database.execute(query, [whole]).fetchone() for whole in wholes):
        return True
    return bool(database.execute("SELECT 1 FROM sends WHERE key = ?", [key]).fetchone())


def _known_spelling(database: Connection, name: str) -> str:
    """As that plant is spelt already, if there is one."""
    row = database.execute("SELECT plant FROM readings WHERE plant_key = ? ORDER BY id", [name_key(name)]).fetchone()
    return row[0] if row else name


def _renew_after_marking(database: Connection, readings: Sequence[StoredReading]) -> None:
    """A reading that has lost its mark concerns the same plants as one that has gained it."""
    renew_after(database, [replace(reading, watered=True) for reading in readings])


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
