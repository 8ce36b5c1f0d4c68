"""The history as files: tables for a spreadsheet, labelled readings for `adapt`, and single photos."""

import io
from collections.abc import Iterable, Sequence
from pathlib import PureWindowsPath
from typing import Any, Literal

import pandas as pd

from turgor.design.names import name_key
from turgor.io.tables.write import write_workbook
from turgor.model.decisions.course import course_text
from turgor.photos.location import without_location
from turgor.web.formats import Labelled, for_excel, photo_suffix
from turgor.web.history.history import History
from turgor.web.history.records import StoredReading


def plants_table(history: History) -> pd.DataFrame:
    plants = history.plants()
    models = history.models()
    rows = []
    for plant in plants:
        model = models[plant.model]
        row: dict[str, Any] = {
            "plant": plant.plant,
            "model": model.name,
            "day": plant.day,
            "turned": plant.turned or "",
            "course": course_text(plant.course),
        }
        row |= plant.result.cells(model.policy)
        row |= {"next_step": plant.advice, "last_decision": plant.result.decision}
        if plant.measure_again:
            # Filtering or sorting on these must give today's list.
            row |= {"decision": "measure_again", "next_step": "Measure it again.", "p_dry": None}
        rows.append(row)
    first = ["plant", "decision", "reason", "prediction", "day", "last_decision", "turned", "model"]
    return _table(rows, first).assign(measure_again=[plant.measure_again for plant in plants])


def readings_table(history: History) -> pd.DataFrame:
    readings = history.readings()[::-1]
    models = history.models()
    watered_plants = history.watered_plant_keys()
    rows = []
    for reading, result in zip(readings, history.each_alone(readings), strict=True):
        model = models[reading.model]
        target = model.policy.target
        own_cells = {
            "id": reading.id,
            "plant": reading.plant,
            "taken": reading.taken,
            "name": reading.name,
            "model": model.name,
            "label": float(reading.label) if reading.label and target.is_value else reading.label,
            "status": reading.status,
            "reason": reading.reason or result.reason,
            "in_training": reading.in_training,
            "day": reading.day,
            "watered": reading.watered or name_key(reading.plant) in watered_plants,
        }
        rows.append(result.cells(model.policy) | own_cells)
    first = ["id", "plant", "taken", "name", "model", "status", "reason", "label", "decision", "prediction"]
    return _table(rows, first).drop(columns=["inputs", "usable", "distinct"], errors="ignore")


def as_file(table: pd.DataFrame, suffix: Literal["csv", "xlsx"]) -> bytes:
    if suffix == "csv":
        return for_excel(table)
    file = io.BytesIO()
    write_workbook([table], file)
    return file.getvalue()


def with_contents(history: History, labelled: Iterable[StoredReading]) -> Labelled:
    models = history.models()
    for reading in labelled:
        content = history.content(reading.id)
        if content is None:  # it was deleted meanwhile
            continue
        model = models[reading.model]
        row = {"id": reading.id, "plant": reading.plant, "datetime": reading.taken}
        row[model.policy.target.column] = reading.label
        yield row, content, model.bands


def photo_file(reading: StoredReading, photo: bytes, location: bool) -> tuple[str, bytes]:
    """A name and the content. The suffix is the format's own, whatever the sender called the file."""
    photo = photo if location else without_location(photo)
    return f"{PureWindowsPath(reading.name).stem or reading.id}.{photo_suffix(photo)}", photo


def _table(rows: Sequence[dict[str, Any]], first: list[str]) -> pd.DataFrame:
    """With every column that any row has."""
    columns = dict.fromkeys(first)
    for row in rows:
        columns.update(dict.fromkeys(row))
    return pd.DataFrame(rows, columns=list(columns))
