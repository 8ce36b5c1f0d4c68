"""Models and readings as rows of the history's tables."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import fields
from sqlite3 import Connection
from typing import Any

from pydantic import TypeAdapter

from turgor.design.names import name_key
from turgor.model.migrations import with_decision_weights
from turgor.web.formats import StoredInput
from turgor.web.history.records import StoredModel, StoredReading

# The file calls a policy `rule`, and its threshold `line`.
_MODEL_COLUMNS = ["rule" if name == "policy" else name for name in StoredModel.__annotations__]
_NOT_STORED = ("design_columns", "name_cells", "plant_columns", "label_percent", "from_reference")
_READING_COLUMNS = [field.name for field in fields(StoredReading) if field.name not in _NOT_STORED]
_JSON_COLUMNS = ("rule", "bands", "comparison", "other_line", "scores", "circumstances")
_model_adapter = TypeAdapter(StoredModel)


def select_models(database: Connection) -> dict[str, StoredModel]:
    """By id, the oldest first."""
    models = {}
    for row in _select(database, _MODEL_COLUMNS, "models ORDER BY rowid"):
        row["policy"] = row.pop("rule")
        row["policy"]["threshold"] = row["policy"].pop("line")
        row["policy"]["calibration"] = with_decision_weights(row["policy"]["calibration"])
        models[row["id"]] = _model_adapter.validate_python(row)
    return models


def upsert_model(database: Connection, model: StoredModel) -> None:
    row = _model_adapter.dump_python(model, mode="json")
    row["rule"] = row.pop("policy")
    row["rule"]["line"] = row["rule"].pop("threshold")
    updates = ", ".join(f"{name} = excluded.{name}" for name in row)
    _insert(database, "models", row, f"ON CONFLICT (id) DO UPDATE SET {updates}")


def select_readings(database: Connection, where: str, *values: Any) -> list[StoredReading]:
    """The oldest first."""
    readings = []
    for row in _select(database, _READING_COLUMNS, f"readings WHERE {where} ORDER BY taken, id", *values):
        row["in_training"] = bool(row["in_training"])
        row["watered"] = bool(row["watered"])
        readings.append(StoredReading(**row))
    return readings


def insert_reading(database: Connection, send: str, reading: StoredReading, given: StoredInput) -> None:
    """It gets a new id."""
    row = {name: getattr(reading, name) for name in _READING_COLUMNS}
    row |= {"id": None, "plant_key": name_key(reading.plant), "send": send}
    number = _insert(database, "readings", row)
    database.execute("INSERT INTO inputs VALUES (?, ?, ?)", [number, given.sketch, given.content])


def _select(database: Connection, columns: list[str], source: str, *values: Any) -> Iterator[dict[str, Any]]:
    json_columns = [name for name in columns if name in _JSON_COLUMNS]
    for cells in database.execute(f"SELECT {', '.join(columns)} FROM {source}", values):
        row = dict(zip(columns, cells, strict=True))
        for name in json_columns:
            if row[name]:
                row[name] = json.loads(row[name])
        yield row


def _insert(database: Connection, table: str, row: Mapping[str, Any], on_conflict: str = "") -> int | None:
    """The new row's id."""
    cells = [json.dumps(cell) if name in _JSON_COLUMNS and cell is not None else cell for name, cell in row.items()]
    placeholders = ", ".join(["?"] * len(cells))
    statement = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({placeholders}) {on_conflict}"
    return database.execute(statement, cells).lastrowid
