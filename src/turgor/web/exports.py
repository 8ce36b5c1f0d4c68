"""The history as files: tables for a spreadsheet, and labelled readings for `adapt`."""

import zipfile
from collections.abc import Sequence
from typing import IO, Any

import numpy as np
import pandas as pd

from turgor.io.tables import csv_text
from turgor.photos.decode import open_photo
from turgor.web.history import History, StoredModel
from turgor.web.overview import by_urgency, each_alone

_SUFFIXES = {"JPEG": "jpg", "MPO": "jpg", "HEIF": "heic"}


def plants_csv(history: History) -> bytes:
    readings, models = history.readings(), history.models()
    rows = [
        {"plant": it.plant, "day": it.day, "model": models[it.model].name, "turned": it.turned}
        | {"course": "|".join(f"{each.day} {each.result.decision}" for each in it.course)}
        | it.result.cells(models[it.model].rule.target)
        for it in by_urgency(readings, models)
    ]
    return _csv(rows, ["plant", "decision", "reason", "prediction", "day", "turned", "model"])


def readings_csv(history: History) -> bytes:
    readings, models = history.readings(), history.models()
    rows = [
        it.result.cells(models[it.model].rule.target)
        | {"id": it.id, "plant": it.plant, "taken": it.taken, "name": it.name, "model": models[it.model].name}
        | {"status": it.status, "reason": it.reason or it.result.reason, "label": it.label}
        for it in each_alone(readings, models)
    ]
    for row in rows:
        del row["inputs"], row["usable"], row["distinct"]
    return _csv(rows, ["id", "plant", "taken", "name", "model", "status", "reason", "label", "decision", "prediction"])


def write_labelled(history: History, model: StoredModel, file: IO[bytes]) -> None:
    """A table of spectra, or a zip of photos with labels.csv."""
    readings = [reading for reading in history.labelled() if reading.model == model.id]
    contents = (
        ({"id": it.id, "plant": it.plant, "datetime": it.taken, model.rule.target.column: it.label}, content)
        for it in readings
        if (content := history.content(it.id))  # unless it was deleted meanwhile
    )
    if model.kind == "spectra":
        for count, (row, content) in enumerate(contents):
            spectrum = pd.DataFrame(np.frombuffer(content, "<f4")[None], columns=model.bands)
            file.write(csv_text(pd.concat([pd.DataFrame([row]), spectrum], axis=1), header=not count).encode())
        return
    with zipfile.ZipFile(file, "w") as archive:
        table = []
        for row, content in contents:
            with open_photo(content) as image:
                name = f"photos/{row['id']}.{_SUFFIXES.get(image.format or '', image.format or '').lower()}"
            archive.writestr(name, content)
            table.append({"file": name} | row)
        archive.writestr("labels.csv", csv_text(pd.DataFrame(table)))


def _csv(rows: Sequence[dict[str, Any]], first: list[str]) -> bytes:
    columns = list(dict.fromkeys([*first, *(name for row in rows for name in row)]))
    # Without the mark, Excel misreads every name that isn't plain ASCII.
    return csv_text(pd.DataFrame(rows, columns=columns)).encode("utf-8-sig")
