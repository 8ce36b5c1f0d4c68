"""From an uploaded file to readings that are ready to be stored."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import BinaryIO

import numpy as np
import pandas as pd

from turgor.core.design import Days, Design
from turgor.core.errors import InputError
from turgor.core.samples import Samples
from turgor.decisions.history import StoredInput, StoredReading
from turgor.io.days import day_columns, read_days
from turgor.io.design import read_design
from turgor.io.tables import dates
from turgor.model.model import Model
from turgor.model.readings import with_patterns
from turgor.web.formats import FORMATS

MAX_FILES = 100
MAX_NAME_CHARACTERS = 100

Patterns = tuple[str | None, str | None]
"""For the plant and for the day."""


@dataclass(frozen=True)
class Upload:
    name: str
    file: BinaryIO
    plant: str
    taken: datetime | None
    """Where the sender states it."""
    patterns: Patterns


def score_upload(model_id: str, model: Model, upload: Upload) -> list[tuple[StoredReading, StoredInput]]:
    """Raises InputError, which names the file, if nothing in it can be scored."""
    try:
        parts = FORMATS[model.kind].read(upload.name, upload.file)
        scored = [pair for samples in parts for pair in _score(model_id, model, samples, upload)]
        if all(reading.status == "invalid" for reading, _ in scored):
            raise InputError(scored[0][0].reason)
    except InputError as error:
        raise InputError(f"{upload.name}: {error}") from error
    return scored


def _score(
    model_id: str, model: Model, samples: Samples, upload: Upload
) -> Iterator[tuple[StoredReading, StoredInput]]:
    if samples.kind != model.kind:
        raise InputError(f"it holds {samples.kind}, but the model is for {model.kind}. Choose another model.")
    names = [upload.name] * len(samples)
    design = read_design(with_patterns(samples, *upload.patterns, names).columns, names, lenient=True)
    # Lenient reading spares the server's terminal a note for each upload, but passes over days that it can't read.
    for column in [] if design.days.dated else day_columns(design.others)[:1]:
        read_days(design.others[column])
    plants, times = _plants(design, upload.plant), _times(design.days, upload.taken)
    # Days that the time doesn't tell apart must still not be pooled in silence.
    told = design.days.calendar and not upload.taken
    others = design.others if told else design.others.assign(**{design.days.column or "date": design.days.names()})
    readings = model.assess(samples.inputs)
    for row, given in enumerate(FORMATS[model.kind].pack(model.recipe, samples.inputs)):
        name = upload.name if len(samples) == 1 else f"{upload.name}:{samples.ids[row]}"
        reading = StoredReading(
            *(0, model_id, plants[row], times[row], name[: 2 * MAX_NAME_CHARACTERS]),
            *(readings.status[row], readings.reasons[row], readings.scores[row].tolist()),
            in_training=bool(readings.in_training[row]),
            distance=float(readings.distances[row]),
            circumstances={column: cell for column, cell in others.iloc[row].items() if cell},
        )
        yield reading, given


def _plants(design: Design, typed: str) -> list[str]:
    """Where plants are numbered afresh, as in each block, the name says in which: `1, block A`."""
    column = design.plant_column
    if typed and design.plants.max() > 0:
        raise InputError(f"its column {column!r} names several plants. Leave the plant's name empty, to use those.")
    if not typed and design.plants.min() < 0:
        named = design.plants.max() >= 0
        raise InputError(f"some rows have no {column!r}. Fill them in." if named else "name the plant first.")
    plants = [" ".join(typed.split())] * len(design)
    if not typed:
        rows = design.names.to_dict("records")
        plants = [", ".join(cell if name == column else f"{name} {cell}" for name, cell in row.items()) for row in rows]
    if not all(len(plant) <= MAX_NAME_CHARACTERS and "\0" not in plant for plant in plants):
        raise InputError(f"a plant's name must be text of up to {MAX_NAME_CHARACTERS} characters.")
    return plants


def _times(days: Days, stated: datetime | None) -> list[str]:
    """Local time. A reading from the future would hide every later one, so a clock that is that wrong is ignored."""
    now = datetime.now().replace(microsecond=0)
    times = pd.Series([stated.replace(tzinfo=None) if stated else now] * len(days.numbers))
    if not stated:
        days.require_order()
        if days.calendar:
            times = dates(days.cells).fillna(now)
        elif len(np.unique(days.numbers)) > 1:
            raise InputError(f"{days.place} holds several day numbers. Give dates, such as 2024-07-31.")
    return [(now if time > now + timedelta(days=1) else time).isoformat(timespec="seconds") for time in times]
