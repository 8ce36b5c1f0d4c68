"""From an uploaded file to readings that are ready to be stored."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import BinaryIO

import numpy as np

from turgor.core.errors import InputError
from turgor.core.samples import Samples
from turgor.design.choices import Choices
from turgor.design.dates import dates
from turgor.design.days import Days
from turgor.design.design import Design
from turgor.design.patterns import with_pattern_columns
from turgor.design.resolve import resolve
from turgor.model.decisions.course import UNDATED
from turgor.model.decisions.plants import Grouping
from turgor.model.decisions.symptoms import symptoms_column
from turgor.model.model import Model
from turgor.web.history.records import StoredInput, StoredReading
from turgor.web.station.formats import FORMATS

MAX_NAME_CHARACTERS = 100
# A clock that lost its power starts again in 1970, 1980, 2000 or thereabouts.
_FIRST_LIKELY_YEAR = 2005


@dataclass(frozen=True)
class Upload:
    """What the sender says of its files."""

    grouping: Grouping
    plant: str = ""
    """For files that name none."""
    taken: datetime | None = None
    """In place of the files' own times."""
    queued: datetime | None = None
    """For files that have none."""


def score_file(
    model_id: str, model: Model, name: str, file: BinaryIO, upload: Upload
) -> list[tuple[StoredReading, StoredInput]]:
    """Raises InputError, which names the file, if nothing in it can be scored."""
    name = name[-MAX_NAME_CHARACTERS:]
    try:
        parts = FORMATS[model.kind].read(name, file)
        scored = [pair for samples in parts for pair in _score(model_id, model, name, samples, upload)]
        if all(reading.status == "invalid" for reading, _ in scored):
            raise InputError(scored[0][0].reason)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    return scored


def plant_name(typed: str) -> str:
    name = " ".join(typed.split())
    if len(name) > MAX_NAME_CHARACTERS or any(it == "\0" or "\ud800" <= it <= "\udfff" for it in name):
        raise InputError(f"A plant's name must be text of up to {MAX_NAME_CHARACTERS} characters.")
    return name


def believed(clock: datetime | None, otherwise: datetime) -> datetime:
    """Local time. A clock in the future would hide every later reading, and one that was reset would hide this one."""
    time = clock and clock.replace(tzinfo=None, microsecond=0)
    return time if time and time.year >= _FIRST_LIKELY_YEAR and time <= datetime.now() else otherwise


def _score(
    model_id: str, model: Model, file: str, samples: Samples, upload: Upload
) -> Iterator[tuple[StoredReading, StoredInput]]:
    if samples.kind != model.kind:
        raise InputError(f"it holds {samples.kind}, but the model is for {model.kind}. Choose another model.")
    design = _design(samples, file, upload.grouping)
    plants, times = _plants(design, upload.plant), _times(design.days, upload)
    others = design.others
    # Days that a stated time overrides must still not be pooled in silence.
    if upload.taken and len(np.unique(design.days.numbers)) > 1:
        others = others.assign(**{design.days.column or "date": design.days.names()})
    readings, cells = model.assess(samples.inputs), others.to_dict("index")
    for row, given in enumerate(FORMATS[model.kind].pack(model.recipe, samples.inputs)):
        name, (taken, day) = file if len(samples) == 1 else f"{file}:{samples.ids[row]}", times[row]
        reading = StoredReading(
            *(0, model_id, plants[row], taken.isoformat(timespec="seconds"), day, name[: 2 * MAX_NAME_CHARACTERS]),
            *(readings.status[row], readings.reasons[row], readings.scores[row].tolist()),
            in_training=bool(readings.in_training[row]),
            distance=float(readings.distances[row]),
            circumstances={column: cell for column, cell in cells[row].items() if cell},
        )
        yield reading, given


def _design(samples: Samples, file: str, grouping: Grouping) -> Design:
    names = [file] * len(samples)
    choices = Choices(
        plant=grouping.by,
        plant_pattern=grouping.plant_pattern,
        day=grouping.day,
        day_pattern=grouping.day_pattern,
        date_order=grouping.date_order,
    )
    columns = with_pattern_columns(samples, choices, names).columns
    columns = columns.drop(columns=symptoms_column(columns) or [])
    return resolve(columns, names, choices.after_patterns(), any_unit=True, quiet=True)


def _plants(design: Design, typed: str) -> list[str]:
    """A file's own names come first. Where plants are numbered afresh, the name says where: `1, block A`."""
    if design.plants.max() < 0:
        if not plant_name(typed):
            raise InputError("name the plant first." + " Or name its column with `by=`." * (len(design) > 1))
        return [plant_name(typed)] * len(design)
    column, rows = design.plant_column, design.names.to_dict("records")
    names = (", ".join(cell if name == column else f"{name} {cell}" for name, cell in row.items()) for row in rows)
    return [plant_name(name) if plant >= 0 else "" for name, plant in zip(names, design.plants, strict=True)]


def _times(days: Days, upload: Upload) -> list[tuple[datetime, str]]:
    """Each row's time and day, as in StoredReading."""
    sent = believed(upload.queued, datetime.now().replace(microsecond=0))
    if upload.taken or not days.dated:
        return [(time := believed(upload.taken, sent), str(time.date()))] * len(days.numbers)
    days.require_order()
    names = days.names().replace("", UNDATED)
    if not days.calendar:
        return [(sent, name) for name in names]
    times = dates(days.cells.where(names != UNDATED, ""), upload.grouping.date_order).fillna(sent).tolist()
    # Several days must be kept apart, however wrong. A single one may be a wrong clock's, which `datetime` holds.
    if names.nunique() == 1 and (days.column == "datetime" or max(times) > datetime.now()):
        return [(time, str(time.date())) for time in (believed(it, sent) for it in times)]
    return [(time if time <= datetime.now() else sent, name) for time, name in zip(times, names, strict=True)]
