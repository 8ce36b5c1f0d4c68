"""The history as files: tables for a spreadsheet, and labelled readings for `adapt`."""

from collections.abc import Sequence
from typing import IO, Any

import pandas as pd

from turgor.decisions.history import History, StoredModel
from turgor.io.tables import csv_text
from turgor.web.formats import FORMATS


def plants_csv(history: History) -> bytes:
    plants, models = history.plants(), history.models()
    rows = [
        {"plant": it.plant, "model": models[it.model].name}
        | it.cells()
        | it.result.cells(models[it.model].policy.target)
        for it in plants
    ]
    return _csv(rows, ["plant", "decision", "reason", "prediction", "day", "turned", "model"])


def readings_csv(history: History) -> bytes:
    readings, models = history.readings(), history.models()
    rows = [
        result.cells(models[it.model].policy.target)
        | {"id": it.id, "plant": it.plant, "taken": it.taken, "name": it.name, "model": models[it.model].name}
        | {"status": it.status, "reason": it.reason or result.reason, "label": it.label, "in_training": it.in_training}
        for it, result in zip(readings, history.each_alone(readings), strict=True)
    ]
    for row in rows:
        del row["inputs"], row["usable"], row["distinct"]
    return _csv(rows, ["id", "plant", "taken", "name", "model", "status", "reason", "label", "decision", "prediction"])


def write_labelled(history: History, model: StoredModel, file: IO[bytes]) -> None:
    """A table of spectra, or a zip of photos with labels.csv."""
    readings = [reading for reading in history.labelled() if reading.model == model.id]
    contents = (
        ({"id": it.id, "plant": it.plant, "datetime": it.taken, model.policy.target.column: it.label}, content)
        for it in readings
        if (content := history.content(it.id))  # unless it was deleted meanwhile
    )
    FORMATS[model.kind].write(contents, model.bands, file)


def _csv(rows: Sequence[dict[str, Any]], first: list[str]) -> bytes:
    columns = list(dict.fromkeys([*first, *(name for row in rows for name in row)]))
    # Without the mark, Excel misreads every name that isn't plain ASCII.
    return csv_text(pd.DataFrame(rows, columns=columns)).encode("utf-8-sig")
