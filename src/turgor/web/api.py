"""The JSON API for readings, plants and their exports."""

import mimetypes
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Body, Depends, Form, HTTPException, Query, Request, Response, UploadFile
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from turgor.core.errors import InputError
from turgor.design.names import name_key
from turgor.model.decisions.decision import Decision
from turgor.model.decisions.doubts import next_step
from turgor.web.formats import FORMATS
from turgor.web.history.plant_names import plant_name
from turgor.web.history.records import Reading, StoredReading
from turgor.web.history.standing import Standing, StoredPlant
from turgor.web.history.today import Today
from turgor.web.station import exports
from turgor.web.station.errors import NotFound
from turgor.web.station.scratch import scratch_folder
from turgor.web.station.station import Station
from turgor.web.station.uploads import Upload, stated_time

MAX_FILES = 100
TOO_MANY_FILES = f"Over the limit of {MAX_FILES} files. Send fewer at a time."
_MAX_ROWS = 2**31
_BLOCK_BYTES = 2**20

router = APIRouter(prefix="/api")


async def _station(request: Request) -> Station:
    return request.app.state.station


CurrentStation = Annotated[Station, Depends(_station)]
ModelName = Annotated[str, Form(description="A model's id or name; not needed where only one is served.")]
Location = Annotated[bool, Query(description="Give photos just as they were sent, with any GPS position.")]
Offset = Annotated[int, Query(ge=0, le=_MAX_ROWS)]


@dataclass(frozen=True, kw_only=True)
class ReadingWithResult(Reading):
    result: Decision
    """From this reading alone."""


@dataclass(frozen=True)
class Sent:
    key: str
    readings: list[ReadingWithResult]
    answers: list[Standing]
    """Each plant on the latest day of these readings."""


@dataclass(frozen=True)
class Taken(Sent):
    plants: list[StoredPlant]
    """The same plants as they now stand, which a later day may decide."""


@dataclass(frozen=True)
class Preview:
    status: str
    reason: str
    result: Decision
    """Of that camera's last two seconds."""
    advice: str


@dataclass(frozen=True)
class WateredPlant:
    plant: str
    watered: bool


@dataclass(frozen=True)
class NextPlant:
    plant: str | None


@router.post("/readings", status_code=201)
def add_readings(
    station: CurrentStation,
    files: list[UploadFile],
    model: ModelName = "",
    plant: Annotated[str, Form(description="For files that don't name their plants.")] = "",
    taken: Annotated[datetime | None, Form(description="Default: the file's own time, or else `queued`.")] = None,
    queued: Annotated[datetime | None, Form(description="For files with no time of their own. Default: now.")] = None,
    key: Annotated[str, Form(max_length=200, description="Sent again, it stores nothing and answers the same.")] = "",
    by: Annotated[str, Form(description="A table's column of plants, or several with commas.")] = "",
    day: Annotated[str | None, Form(description="A table's column of days.")] = None,
    date_order: Annotated[str | None, Form(description="dmy, mdy or ymd, for dates such as 7/8/21.")] = None,
    in_year: Annotated[int | None, Form(description="The year of dates that are written without one.")] = None,
    one_plant: Annotated[bool, Form(description="All rows of a table that names no plants are of `plant`.")] = False,
    watered: Annotated[bool, Form(description="Mark these readings as well watered.")] = False,
) -> Taken:
    """Score photos, tables or instrument files, and store them: all, or none if a file is bad."""
    if len(files) > MAX_FILES:
        raise HTTPException(413, TOO_MANY_FILES)
    choices = replace(
        station.choices,
        plant=by,
        day=day,
        date_order=date_order or station.choices.date_order,
        in_year=in_year or station.choices.in_year,
    )
    named = [(file.filename or "file", file.file) for file in files]
    key, send = station.take(model, named, Upload(choices, plant, taken, queued, one_plant, watered), key)
    return Taken(key, _shown(station, send.readings), send.answers(), send.plants())


@router.get("/sends/{key:path}")
def get_send(station: CurrentStation, key: str) -> Sent:
    """What is stored under this key, and under those that add a dot and more to it."""
    send = station.history.send(key)
    return Sent(key, _shown(station, send.readings), send.answers())


@router.delete("/sends/{key:path}", status_code=204)
def undo_send(station: CurrentStation, key: str) -> None:
    """Delete those readings. Any part that is still on its way will store nothing."""
    station.history.undo(key)


@router.post("/preview")
def preview(
    station: CurrentStation,
    frame: UploadFile,
    model: ModelName = "",
    camera: Annotated[str, Form(max_length=64, description="Frames with the same name are smoothed together.")] = "",
) -> Preview:
    """Score a frame of live video. Nothing is stored."""
    assessment, result = station.preview(model, frame.file.read(), camera)
    return Preview(assessment.status[0], assessment.reasons[0], result, next_step(result.doubt))


@router.get("/readings")
def list_readings(
    station: CurrentStation,
    plant: str | None = None,
    limit: Annotated[int | None, Query(ge=1, le=_MAX_ROWS)] = None,
    offset: Offset = 0,
) -> list[ReadingWithResult]:
    """Newest first."""
    return _shown(station, station.history.readings(plant, limit, offset))


@router.get("/readings/{number}")
def get_reading(station: CurrentStation, number: int) -> ReadingWithResult:
    return _shown(station, [station.reading(number)])[0]


@router.patch("/readings/{number}")
def move_reading(
    station: CurrentStation,
    number: int,
    plant: Annotated[str | None, Body()] = None,
    taken: Annotated[datetime | None, Body()] = None,
) -> ReadingWithResult:
    """Move it to another plant, or to another time. A day that is yet to come is refused."""
    name = None if plant is None else _name(plant)
    time = None if taken is None else stated_time(taken)
    station.history.move(station.reading(number).id, name, time)
    return get_reading(station, number)


@router.delete("/readings/{number}", status_code=204)
def delete_reading(station: CurrentStation, number: int) -> None:
    station.history.delete(station.reading(number).id)


@router.put("/readings/{number}/label")
def set_label(
    station: CurrentStation, number: int, label: Annotated[str | float | None, Body(embed=True)] = None
) -> ReadingWithResult:
    """Record what was measured: one of the model's classes, or a value. Null removes it."""
    station.set_label(station.reading(number), "" if label is None else str(label).strip())
    return get_reading(station, number)


@router.put("/readings/{number}/watered")
def mark_reading(station: CurrentStation, number: int, watered: Annotated[bool, Body(embed=True)]) -> ReadingWithResult:
    """Mark it as well watered, which makes it part of a ready-made model's reference."""
    station.history.mark_reading(station.reading(number).id, watered)
    return get_reading(station, number)


@router.put("/watered-plants")
def mark_plant(station: CurrentStation, mark: WateredPlant) -> WateredPlant:
    """Mark a plant as always kept well watered, for its past and future readings."""
    station.history.mark_plant(_name(mark.plant), mark.watered)
    return mark


@router.get("/readings/{number}/thumbnail", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
def thumbnail(station: CurrentStation, number: int) -> Response:
    return Response(station.history.sketch(_photo(station, number).id), media_type="image/jpeg")


@router.get("/readings/{number}/photo", response_class=Response)
def photo(station: CurrentStation, number: int, location: Location = False) -> Response:
    """At its full size."""
    name, content = exports.photo_file(_photo(station, number), station.history.content(number) or b"", location)
    return Response(content, headers=_saved_as(name))


@router.get("/readings/{number}/explanation")
async def explanation(station: CurrentStation, request: Request, number: int) -> dict[str, Any]:
    """What the answer rests on: `summary`, and a photo's `overlay` or a spectrum's `bands`, `values` and `evidence`."""
    # One at a time, and waiting holds no thread, so readings are never kept back.
    async with request.app.state.explaining:
        if await request.is_disconnected():
            return {}
        return await run_in_threadpool(_explain, station, number)


def _explain(station: Station, number: int) -> dict[str, Any]:
    from turgor.steps.explain.explanation import explain_one

    reading = station.reading(number)
    content = station.history.content(number)
    served = station.models.served().get(reading.model)
    if served is None:
        raise HTTPException(409, "The model that made this reading is no longer served, so it can't explain it.")
    if reading.status != "ok" or content is None:
        raise HTTPException(409, f"There is no prediction to explain: {reading.reason}.")
    model = station.models.loaded(served)
    return explain_one(model, FORMATS[model.kind].unpack(model.recipe, content))


@router.get("/today")
def today(
    station: CurrentStation, search: str = "", limit: Annotated[int, Query(ge=1, le=_MAX_ROWS)] = 50, offset: Offset = 0
) -> Today:
    """A page of the plants whose names hold `search`, without their courses. It costs the same in any history."""
    return station.history.today(search, limit, offset)


@router.get("/plants")
def list_plants(station: CurrentStation, plant: str | None = None) -> list[StoredPlant]:
    """The most urgent first, and last those to measure again."""
    return station.history.plants(None if plant is None else [plant])


@router.get("/plants/next")
def next_plant(station: CurrentStation, after: str = "") -> NextPlant:
    """The next known plant, in natural order and wrapping round, that has no usable reading today."""
    return NextPlant(station.history.next_plant(after))


@router.patch("/plants")
def rename_plant(station: CurrentStation, plant: str, name: Annotated[str, Body(embed=True)]) -> StoredPlant:
    """If another plant has that name, the two become one, and keep that plant's spelling."""
    if not station.history.readings(plant, limit=1):
        raise NotFound(f"There is no plant called {plant!r}.")
    name = _name(name)
    station.history.rename(plant, name)
    return station.history.plants([name])[0]


@router.get("/export/{table}.{suffix}", response_class=Response)
def export_table(
    station: CurrentStation, table: Literal["plants", "readings"], suffix: Literal["csv", "xlsx"]
) -> Response:
    rows = exports.plants_table(station.history) if table == "plants" else exports.readings_table(station.history)
    return Response(exports.as_file(rows, suffix), headers=_saved_as(f"{table}.{suffix}"))


@router.get("/export/labelled", response_class=Response)
def export_labelled(station: CurrentStation, model: str = "", location: Location = False) -> Response:
    """A model's labelled readings, for `turgor adapt`: a table of spectra, or a zip of photos with labels.csv."""
    chosen = station.models.find(model, must_be_served=False)
    labelled = station.history.labelled(chosen.family)
    if not labelled:
        raise NotFound(f"No reading of {chosen.name} has a measured label yet.")
    folder = scratch_folder(station.history.path, "export")
    path = FORMATS[chosen.kind].export(exports.with_contents(station.history, labelled), Path(folder.name), location)

    def blocks() -> Iterator[bytes]:
        with folder, path.open("rb") as file:
            while block := file.read(_BLOCK_BYTES):
                yield block

    return StreamingResponse(blocks(), headers=_saved_as(path.name))


def _shown(station: Station, readings: Sequence[StoredReading]) -> list[ReadingWithResult]:
    names = [field.name for field in fields(Reading)]
    shown = []
    for reading, result in zip(readings, station.history.each_alone(readings), strict=True):
        shown.append(ReadingWithResult(**{name: getattr(reading, name) for name in names}, result=result))
    return shown


def _photo(station: Station, number: int) -> StoredReading:
    reading = station.reading(number)
    if station.history.models()[reading.model].kind != "photos":
        raise NotFound(f"Reading {number} is not a photo.")
    return reading


def _name(typed: str) -> str:
    name = plant_name(typed)
    if not name_key(name):
        raise InputError("A plant needs a name.")
    return name


def _saved_as(name: str) -> dict[str, str]:
    """The headers that make a browser save a download under this name."""
    quoted = quote(name, safe="")
    file_name = f'filename="{name}"' if quoted == name else f"filename*=utf-8''{quoted}"
    media_type, _ = mimetypes.guess_type(name)
    return {"Content-Disposition": f"attachment; {file_name}", "Content-Type": media_type or "application/octet-stream"}
