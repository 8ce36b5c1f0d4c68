"""From an uploaded file to readings that are ready to be stored."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import BinaryIO

import numpy as np

from turgor.core.errors import InputError, without_parameters
from turgor.core.samples import Samples
from turgor.design.choices import Choices, as_list
from turgor.design.columns import PLANT, column_like, role_of
from turgor.design.days import MIDNIGHT_1970, Days
from turgor.design.design import Design
from turgor.design.names import name_key
from turgor.design.plants import CHANGING, LASTING
from turgor.design.resolve import resolve
from turgor.model.decisions.course import UNDATED
from turgor.model.decisions.symptoms import symptoms_column
from turgor.model.model import Model
from turgor.web import clock
from turgor.web.formats import FORMATS, StoredInput
from turgor.web.history.plant_names import MAX_NAME_CHARACTERS, plant_name
from turgor.web.history.records import StoredReading
from turgor.web.station.errors import WhichPlantColumn
from turgor.web.station.patterns import with_server_patterns

# A clock that lost its power starts again in 1970, 1980, 2000 or thereabouts.
_FIRST_LIKELY_YEAR = 2005


@dataclass(frozen=True)
class Upload:
    """What the sender says of its files."""

    choices: Choices
    plant: str = ""
    """For files that name none."""
    taken: datetime | None = None
    """In place of the files' own times."""
    queued: datetime | None = None
    """For files that have none."""
    one_plant: bool = False
    """Whether all rows of a table that names no plants are of `plant`."""
    watered: bool = False


def score_file(
    model_id: str, model: Model, name: str, file: BinaryIO, upload: Upload
) -> list[tuple[StoredReading, StoredInput]]:
    """Raises InputError, which names the file, if nothing in it can be scored."""
    name = name[-MAX_NAME_CHARACTERS:]
    scored: list[tuple[StoredReading, StoredInput]] = []
    try:
        for samples in FORMATS[model.kind].read(name, file, upload.choices.date_order):
            scored += _score(model_id, model, name, samples, upload)
        if all(reading.status == "invalid" for reading, _ in scored):
            first_reading, _ = scored[0]
            raise InputError(first_reading.reason)
    except WhichPlantColumn:
        raise
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    return scored


def plausible_time(given: datetime | None, otherwise: datetime) -> datetime:
    """Local time. A clock in the future would hide every later reading, and one that was reset would hide this one."""
    if given is None:
        return otherwise
    time = clock.local(given)
    return time if time.year >= _FIRST_LIKELY_YEAR and time <= clock.now() else otherwise


def stated_time(given: datetime) -> datetime:
    """One that the grower has set by hand. A phone's clock may be a little ahead, so later today means now."""
    time = clock.local(given)
    if time.date() > clock.today():
        raise InputError(f"{time.date()} is in the future: today is {clock.today()}. Give that day or an earlier one.")
    return min(time, clock.now())


def _score(
    model_id: str, model: Model, file: str, samples: Samples, upload: Upload
) -> Iterator[tuple[StoredReading, StoredInput]]:
    if samples.kind != model.kind:
        raise InputError(f"it holds {samples.kind}, but the model is for {model.kind}. Choose another model.")
    design = _design(samples, file, upload)
    if design.plant_count == 0 and len(design) > 1 and not upload.one_plant:
        raise WhichPlantColumn(file, list(samples.columns))
    plants = _plants(design, upload.plant)
    name_cells = _name_cells(design)
    plant_columns = tuple(as_list(upload.choices.plant, list(samples.columns)) or design.columns("plant"))
    times = _times(design.days, upload)
    design_columns = _design_columns(design)
    places_in_name = list(name_cells[0])[1:]
    others = design.table[[*places_in_name, *design.others]]
    # Where a stated time puts several days in one pool, a doubt can then name their column.
    if upload.taken and len(np.unique(design.days.numbers)) > 1:
        others = others.assign(**{design.days.column or "date": design.days.names()})
    cells_of_row = others.to_dict("index")
    assessment = model.assess(samples.inputs)
    for row, given in enumerate(FORMATS[model.kind].pack(model.recipe, samples.inputs)):
        name = file if len(samples) == 1 else f"{file}:{samples.ids[row].removeprefix(f'{file}:')}"
        taken, day = times[row]
        reading = StoredReading(
            id=0,
            model=model_id,
            plant=plants[row],
            taken=taken.isoformat(timespec="seconds"),
            day=day,
            name=name[: 2 * MAX_NAME_CHARACTERS],
            status=assessment.status[row],
            reason=without_parameters(assessment.reasons[row]),
            watered=upload.watered,
            scores=assessment.scores[row].tolist(),
            in_training=bool(assessment.in_training[row]),
            distance=float(assessment.distances[row]),
            circumstances={column: cell for column, cell in cells_of_row[row].items() if cell},
            design_columns=design_columns,
            name_cells=name_cells[row],
            plant_columns=plant_columns,
        )
        yield reading, given


def _design(samples: Samples, file: str, upload: Upload) -> Design:
    one_unnamed_plant = upload.one_plant and not plant_name(upload.plant)
    columns, choices = with_server_patterns(samples, file, upload.choices, one_unnamed_plant)
    columns = columns.drop(columns=symptoms_column(columns) or [])
    return resolve(columns, samples.ids, choices, for_decisions=True, quiet=True)


def _plants(design: Design, typed: str) -> list[str]:
    """A file's own names come first. Where plants are numbered afresh, the name says where: `1, block A`."""
    if design.plant_count == 0:
        if plant_name(typed):
            return [plant_name(typed)] * len(design)
        raise InputError(
            "name the plant first. If the files' names hold the plants, start turgor with `serve --plant-pattern`."
        )
    own_column = _own_name_column(design)
    names = []
    for cells in design.names.to_dict("records"):
        parts = [cell if column == design.plant_column else f"{column} {cell}" for column, cell in cells.items()]
        names.append(plant_name(", ".join(parts)) if name_key(cells[own_column]) else "")
    return names


def _name_cells(design: Design) -> list[dict[str, str]]:
    """For each row, as in StoredReading."""
    if design.plant_count == 0:
        return [{}] * len(design)
    columns = list(dict.fromkeys([_own_name_column(design), *design.names]))
    return [dict(zip(columns, cells, strict=True)) for cells in design.names[columns].to_numpy().tolist()]


def _own_name_column(design: Design) -> str:
    """Of the columns that make a name, the one that says which plant it is, and not where it stands."""
    columns = design.columns("plant")
    unknown = [column for column in columns if role_of(column) is None]
    return column_like(columns, PLANT) or (unknown or columns)[0]


def _design_columns(design: Design) -> tuple[str, ...]:
    """As in StoredReading. The plants of a tray or a genotype are pooled on purpose, as in `predict --by`."""
    plant_columns = design.columns("plant")
    roles = {role_of(column) for column in plant_columns}
    columns = []
    if roles & {None, "plant", "plot"}:
        columns = design.columns(*LASTING, *CHANGING)
    elif roles & {"tray", "row", "column", "block"}:
        columns = design.columns("site", "block")
    return tuple(column for column in columns if column not in design.names)


def _times(days: Days, upload: Upload) -> list[tuple[datetime, str]]:
    """Each row's time and day, as in StoredReading."""
    now = clock.now()
    sent = plausible_time(upload.queued, now)
    if upload.taken or not days.dated:
        time = plausible_time(upload.taken, sent)
        return [(time, str(time.date()))] * len(days.numbers)
    days.require_order()
    names = days.names().replace("", UNDATED).tolist()
    if not days.calendar:
        return [(sent, name) for name in names]
    times = [sent if np.isnan(day) else MIDNIGHT_1970 + timedelta(seconds=round(day * 86400)) for day in days.times()]
    # Several days must be kept apart, however wrong. A single one may be a wrong clock's, which `datetime` holds.
    if len(set(names)) == 1 and (days.column == "datetime" or max(times) > now):
        times = [plausible_time(time, sent) for time in times]
        return [(time, str(time.date())) for time in times]
    return [(time if time <= now else sent, name) for time, name in zip(times, names, strict=True)]
