"""The API for taking readings and looking after them."""

import time
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

import numpy as np
import pandas as pd
from fastapi import APIRouter, Body, Form, HTTPException, Query, Request, Response, UploadFile
from fastapi.concurrency import run_in_threadpool

from turgor.core.errors import InputError
from turgor.core.samples import Photos, Spectra
from turgor.decisions.decision import Decision
from turgor.live.smoothing import Smoother
from turgor.spectra.recipe import SpectraRecipe
from turgor.training.labels import encode
from turgor.web.history import Input, StoredReading
from turgor.web.overview import Plant, Reading, by_urgency, each_alone
from turgor.web.station import Here, Station
from turgor.web.uploads import MAX_FILES, MAX_NAME_CHARACTERS, MAX_SPECTRA, Upload, score_upload

_MAX_CAMERAS = 200

router = APIRouter(prefix="/api", tags=["readings"])
ModelName = Annotated[str, Form(description="A model's id or name; not needed where only one is served.")]


@dataclass(frozen=True)
class Taken:
    readings: list[Reading]
    plants: list[Plant]
    """The plants of those readings, as they now stand."""


@dataclass(frozen=True)
class Preview:
    status: str
    reason: str
    result: Decision
    """Of that camera's last two seconds."""


@router.post("/readings", status_code=201)
def add_readings(
    station: Here,
    files: list[UploadFile],
    model: ModelName = "",
    plant: Annotated[str, Form(description="Not needed for a table that names its plants.")] = "",
    taken: Annotated[datetime | None, Form(description="Default: the file's own time, or else now.")] = None,
) -> Taken:
    """Score photos, tables or instrument files, and store them: all, or none if a file is bad."""
    chosen = station.model(model)
    if len(files) > MAX_FILES:
        raise HTTPException(413, f"Over the limit of {MAX_FILES} files. Send fewer at a time.")
    scored: list[tuple[StoredReading, Input]] = []
    for file in files:
        upload = Upload((file.filename or "file")[-MAX_NAME_CHARACTERS:], file.file, plant.strip(), taken)
        with station.scoring:
            scored += score_upload(chosen.id, station.served[chosen.id], upload)
        if len(scored) > MAX_SPECTRA:
            raise HTTPException(413, f"Over the limit of {MAX_SPECTRA} spectra. Send fewer at a time.")
    stored = station.history.add(chosen.kind, scored)
    related, models = station.history.readings([reading.plant for reading in stored]), station.history.models()
    return Taken(each_alone(stored, models), by_urgency(related, models))


@router.post("/preview")
def preview(
    station: Here,
    frame: UploadFile,
    model: ModelName = "",
    camera: Annotated[str, Form(max_length=64, description="Frames with the same name are smoothed together.")] = "",
) -> Preview:
    """Score a frame of live video. Nothing is stored."""
    chosen = station.model(model)
    with station.scoring:
        found = station.served[chosen.id].assess(Photos((frame.file.read(),)))
    if found.status[0] == "invalid":
        raise InputError(f"The frame: {found.reasons[0]}")
    if len(station.cameras) > _MAX_CAMERAS:
        station.cameras.clear()
    smoother = station.cameras.setdefault((chosen.id, camera), Smoother()) if camera else Smoother()
    result = smoother.add(chosen.rule, time.monotonic(), found.status[0], found.scores[0])
    return Preview(found.status[0], found.reasons[0], result)


@router.get("/readings")
def list_readings(
    station: Here,
    plant: str | None = None,
    limit: Annotated[int | None, Query(ge=1)] = None,
    offset: Annotated[int, Query(ge=0)] = 0,
) -> list[Reading]:
    """Newest first."""
    readings = station.history.readings(None if plant is None else [plant])
    return each_alone(readings[::-1][offset:][:limit], station.history.models())


@router.get("/readings/{number}")
def get_reading(station: Here, number: int) -> Reading:
    return each_alone([station.reading(number)], station.history.models())[0]


@router.delete("/readings/{number}", status_code=204)
def delete_reading(station: Here, number: int) -> None:
    station.history.delete(station.reading(number).id)


@router.put("/readings/{number}/label")
def set_label(station: Here, number: int, label: Annotated[str | float | None, Body(embed=True)] = None) -> Reading:
    """Record what was measured: one of the model's classes, or a value. Null removes it."""
    reading = station.reading(number)
    target, text = station.model(reading.model, served=False).rule.target, "" if label is None else str(label).strip()
    if text:
        if reading.status == "invalid":
            raise InputError(f"This reading can't be learnt from: {reading.reason}.")
        try:
            (code,) = encode(pd.Series([text], name=target.column, dtype="str"), target)
        except (InputError, UnicodeError):
            raise InputError(f"The label must be {' or '.join(target.classes) or 'a number'}.") from None
        text = str(code) if target.is_value else target.classes[code]
    station.history.set_label(number, text or None)
    return get_reading(station, number)


@router.get("/readings/{number}/thumbnail", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
def thumbnail(station: Here, number: int) -> Response:
    if station.model(station.reading(number).model, served=False).kind != "photos":
        raise HTTPException(404, f"Reading {number} is not a photo.")
    return Response(station.history.sketch(number), media_type="image/jpeg")


@router.get("/readings/{number}/explanation")
async def explanation(station: Here, request: Request, number: int) -> dict[str, Any]:
    """What the answer rests on: `summary`, and a photo's `overlay` or a spectrum's `bands`, `values` and `evidence`."""
    # One at a time, and waiting holds no thread, so readings are never kept back.
    async with station.explaining:
        return {} if await request.is_disconnected() else await run_in_threadpool(_explain, station, number)


def _explain(station: Station, number: int) -> dict[str, Any]:
    from turgor.explanations.explanation import explain_one

    reading, content = station.reading(number), station.history.content(number)
    if reading.model not in station.served:
        raise HTTPException(409, "The model that made this reading is no longer served, so it can't explain it.")
    if reading.status != "ok" or content is None:
        raise HTTPException(409, f"There is no prediction to explain: {reading.reason}.")
    model = station.served[reading.model]
    if not isinstance(model.recipe, SpectraRecipe):
        return explain_one(model, Photos((content,)))
    wavelengths_nm = None if model.recipe.wavelengths_nm is None else model.recipe.axis
    return explain_one(model, Spectra(np.frombuffer(content, "<f4")[None], model.recipe.bands, wavelengths_nm))
