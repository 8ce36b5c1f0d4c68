"""The JSON API: readings, models, plants and exports."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from tempfile import TemporaryFile
from typing import Annotated, Any

import pandas as pd
from fastapi import APIRouter, Body, Form, HTTPException, Query, Request, Response, UploadFile
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from turgor.core.errors import InputError, without_parameters
from turgor.core.modality import Kind
from turgor.core.samples import Photos
from turgor.core.target import Target
from turgor.core.verdict import verdict
from turgor.decisions.course import Plant
from turgor.decisions.decision import Decision, Evidence
from turgor.decisions.history import StoredInput, StoredReading
from turgor.decisions.policy import CAVEAT, as_reason
from turgor.decisions.threshold import Threshold, threshold_for
from turgor.live.smoothing import DriftWindow, Smoother
from turgor.training.labels import encode
from turgor.web import exports
from turgor.web.formats import FORMATS, MAX_SPECTRA
from turgor.web.station import CurrentStation, Station
from turgor.web.uploads import MAX_FILES, MAX_NAME_CHARACTERS, Upload, score_upload

_MAX_CAMERAS = 200

router = APIRouter(prefix="/api")
ModelName = Annotated[str, Form(description="A model's id or name; not needed where only one is served.")]


@dataclass(frozen=True)
class Reading:
    id: int
    model: str
    plant: str
    taken: str
    name: str
    status: str
    reason: str
    label: str | None
    result: Decision
    """From this reading alone."""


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


@dataclass(frozen=True)
class ModelCard:
    id: str
    name: str
    served: bool
    """False for a model that made earlier readings, but can take no more."""
    kind: Kind
    target: Target
    line: Threshold | None
    ranked: bool
    """Whether the classes run from least to most stressed, so that the line takes in all after it."""
    value_range: tuple[float, float] | None
    scope: str
    caveat: str
    no_skill: bool
    verdict: list[str]
    doubts: list[str]
    """The serious findings on its training data."""
    labelled: int


@router.post("/readings", status_code=201)
def add_readings(
    station: CurrentStation,
    files: list[UploadFile],
    model: ModelName = "",
    plant: Annotated[str, Form(description="Not needed for a table that names its plants.")] = "",
    taken: Annotated[datetime | None, Form(description="Default: the file's own time, or else now.")] = None,
) -> Taken:
    """Score photos, tables or instrument files, and store them: all, or none if a file is bad."""
    chosen = station.model(model)
    if len(files) > MAX_FILES:
        raise HTTPException(413, f"Over the limit of {MAX_FILES} files. Send fewer at a time.")
    scored: list[tuple[StoredReading, StoredInput]] = []
    for file in files:
        upload = Upload(
            (file.filename or "file")[-MAX_NAME_CHARACTERS:], file.file, plant.strip(), taken, station.patterns
        )
        with station.scoring:
            scored += score_upload(chosen.id, station.served[chosen.id], upload)
        if len(scored) > MAX_SPECTRA:
            raise HTTPException(413, f"Over the limit of {MAX_SPECTRA} spectra. Send fewer at a time.")
    stored = station.add(chosen, scored)
    return Taken(_shown(station, stored), station.history.plants([reading.plant for reading in stored]))


@router.post("/preview")
def preview(
    station: CurrentStation,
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
    fresh = Smoother(), DriftWindow(station.served[chosen.id].drift)
    smoother, drift = station.cameras.setdefault((chosen.id, camera), fresh) if camera else fresh
    result = smoother.add(chosen.policy, time.monotonic(), Evidence.of(found, as_reason(drift.add(found.distances))))
    return Preview(found.status[0], found.reasons[0], result)


@router.get("/readings")
def list_readings(
    station: CurrentStation,
    plant: str | None = None,
    limit: Annotated[int | None, Query(ge=1)] = None,
    offset: Annotated[int, Query(ge=0)] = 0,
) -> list[Reading]:
    """Newest first."""
    readings = station.history.readings(None if plant is None else [plant])
    return _shown(station, readings[::-1][offset:][:limit])


@router.get("/readings/{number}")
def get_reading(station: CurrentStation, number: int) -> Reading:
    return _shown(station, [station.reading(number)])[0]


@router.delete("/readings/{number}", status_code=204)
def delete_reading(station: CurrentStation, number: int) -> None:
    station.history.delete(station.reading(number).id)


@router.put("/readings/{number}/label")
def set_label(
    station: CurrentStation, number: int, label: Annotated[str | float | None, Body(embed=True)] = None
) -> Reading:
    """Record what was measured: one of the model's classes, or a value. Null removes it."""
    reading = station.reading(number)
    target, text = station.model(reading.model, served=False).policy.target, "" if label is None else str(label).strip()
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
def thumbnail(station: CurrentStation, number: int) -> Response:
    if station.model(station.reading(number).model, served=False).kind != "photos":
        raise HTTPException(404, f"Reading {number} is not a photo.")
    return Response(station.history.sketch(number), media_type="image/jpeg")


@router.get("/readings/{number}/explanation")
async def explanation(station: CurrentStation, request: Request, number: int) -> dict[str, Any]:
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
    return explain_one(model, FORMATS[model.kind].unpack(model.recipe, content))


def _shown(station: Station, readings: Sequence[StoredReading]) -> list[Reading]:
    return [
        Reading(it.id, it.model, it.plant, it.taken, it.name, it.status, it.reason, it.label, result)
        for it, result in zip(readings, station.history.each_alone(readings), strict=True)
    ]


@router.get("/models")
def list_models(station: CurrentStation) -> list[ModelCard]:
    labelled = Counter(reading.model for reading in station.history.labelled())
    return [
        ModelCard(
            id=key,
            name=model.name,
            served=key in station.served,
            kind=model.kind,
            target=model.policy.target,
            line=model.policy.threshold,
            ranked=model.policy.target.kind == "ordered" and not model.policy.target.direction_unknown,
            value_range=model.policy.value_range,
            scope=model.scope,
            caveat=CAVEAT,
            no_skill=model.policy.no_skill,
            verdict=_plain(verdict(served.validation, served.target)) if (served := station.served.get(key)) else [],
            doubts=_plain(served.doubts if served else model.policy.doubts),
            labelled=labelled[key],
        )
        for key, model in station.history.models().items()
    ]


@router.put("/models/{model}/line")
def set_line(station: CurrentStation, model: str, line: Threshold) -> Threshold | None:
    """Set where irrigation starts, for past readings too. An empty object restores the default."""
    chosen = station.model(model, served=False)
    drawn = threshold_for(chosen.policy.target, line.classes, line.below, line.above)
    station.history.set_threshold(chosen, drawn)
    return drawn


@router.get("/plants")
def list_plants(station: CurrentStation, plant: str | None = None) -> list[Plant]:
    """The most urgent first."""
    return station.history.plants(None if plant is None else [plant])


@router.get("/export/plants.csv", response_class=Response)
def export_plants(station: CurrentStation) -> Response:
    return Response(exports.plants_csv(station.history), media_type="text/csv", headers=_saved_as("plants.csv"))


@router.get("/export/readings.csv", response_class=Response)
def export_readings(station: CurrentStation) -> Response:
    return Response(exports.readings_csv(station.history), media_type="text/csv", headers=_saved_as("readings.csv"))


@router.get("/export/labelled", response_class=Response)
def export_labelled(station: CurrentStation, model: str = "") -> Response:
    """One model's labelled readings, for `turgor adapt`: a table of spectra, or a zip of photos with labels.csv."""
    chosen = station.model(model, served=False)
    if not any(reading.model == chosen.id for reading in station.history.labelled()):
        raise HTTPException(404, f"No reading of {chosen.name} has a measured label yet.")

    def blocks() -> Iterator[bytes]:
        with TemporaryFile(dir=station.history.path.parent) as file:
            exports.write_labelled(station.history, chosen, file)
            file.seek(0)
            yield from iter(lambda: file.read(1 << 20), b"")

    name, kind = FORMATS[chosen.kind].export
    return StreamingResponse(blocks(), media_type=kind, headers=_saved_as(name))


def _plain(messages: Sequence[str]) -> list[str]:
    return [without_parameters(message) for message in messages]


def _saved_as(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}
