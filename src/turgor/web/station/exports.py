"""The history as files: tables for a spreadsheet, labelled readings for `adapt`, and single photos."""

import io
from collections.abc import Iterable, Sequence
from pathlib import PureWindowsPath
from typing import Any, Literal

import pandas as pd

from turgor.io.tables.write import write_workbook
from turgor.photos.location import without_location
from turgor.web.history.history import History
from turgor.web.history.records import StoredReading
from turgor.web.station.formats import Labelled, for_excel, photo_suffix


def plants_table(history: History) -> pd.DataFrame:
    plants, models = history.plants(), history.models()
    rows = [
        {"plant": it.plant, "model": models[it.model].name}
        | it.cells()
        | it.result.cells(models[it.model].policy.target)
        for it in plants
    ]
    table = _table(rows, ["plant", "decision", "reason", "prediction", "day", "turned", "model"])
    return table.assign(measure_again=[it.measure_again for it in plants])


def readings_table(history: History) -> pd.DataFrame:
    readings, models = history.readings()[::-1], history.models()
    rows = []
    for it, result in zip(readings, history.each_alone(readings), strict=True):
        model = models[it.model]
        label = float(it.label) if it.label and model.policy.target.is_value else it.label
        rows.append(
            result.cells(model.policy.target)
            | {"id": it.id, "plant": it.plant, "taken": it.taken, "name": it.name, "model": model.name, "label": label}
            | {"status": it.status, "reason": it.reason or result.reason, "in_training": it.in_training, "day": it.day}
        )
    first = ["id", "plant", "taken", "name", "model", "status", "reason", "label", "decision", "prediction"]
    return _table(rows, first).drop(columns=["inputs", "usable", "distinct"], errors="ignore")


def as_file(table: pd.DataFrame, suffix: Literal["csv", "xlsx"]) -> bytes:
    if suffix == "csv":
        return for_excel(table)
    write_workbook([table], file := io.BytesIO())
    return file.getvalue()


def with_contents(history: History, labelled: Iterable[StoredReading]) -> Labelled:
    models = history.models()
    for it in labelled:
        if content := history.content(it.id):  # unless it was deleted meanwhile
            row = {
                "id": it.id,
                "plant": it.plant,
                "datetime": it.taken,
                models[it.model].policy.target.column: it.label,
            }
            yield row, content, models[it.model].bands


def photo_file(reading: StoredReading, photo: bytes, location: bool) -> tuple[str, bytes]:
    """A name and the content. The suffix is the format's own, whatever the sender called the file."""
    photo = photo if location else without_location(photo)
    return f"{PureWindowsPath(reading.name).stem or reading.id}.{photo_suffix(photo)}", photo


def _table(rows: Sequence[dict[str, Any]], first: list[str]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(dict.fromkeys([*first, *(name for row in rows for name in row)])))
