"""The API for models, plants and exports."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from tempfile import TemporaryFile

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import StreamingResponse

from turgor.core.modality import Kind
from turgor.core.target import Target
from turgor.core.verdict import verdict
from turgor.decisions.decision import CAVEAT
from turgor.decisions.line import Line, draw_line
from turgor.web import exports
from turgor.web.overview import Plant, by_urgency
from turgor.web.station import Here

router = APIRouter(prefix="/api")


@dataclass(frozen=True)
class ModelCard:
    id: str
    name: str
    served: bool
    """False for a model that made earlier readings, but can take no more."""
    kind: Kind
    target: Target
    line: Line | None
    scope: str
    caveat: str
    no_skill: bool
    verdict: list[str]
    doubts: list[str]
    """The serious findings on its training data."""
    labelled: int


@router.get("/models", tags=["models"])
def list_models(station: Here) -> list[ModelCard]:
    labelled = Counter(reading.model for reading in station.history.labelled())
    return [
        ModelCard(
            id=key,
            name=model.name,
            served=key in station.served,
            kind=model.kind,
            target=model.rule.target,
            line=model.rule.line,
            scope=model.scope,
            caveat=CAVEAT,
            no_skill=model.rule.no_skill,
            verdict=verdict(station.served[key].validation, model.rule.target) if key in station.served else [],
            doubts=station.served[key].doubts if key in station.served else [],
            labelled=labelled[key],
        )
        for key, model in station.history.models().items()
    ]


@router.put("/models/{model}/line", tags=["models"])
def set_line(station: Here, model: str, line: Line) -> Line | None:
    """Set where irrigation starts, for past readings too. An empty object restores the default."""
    chosen = station.model(model, served=False)
    drawn = draw_line(chosen.rule.target, line.classes, line.below, line.above)
    station.history.set_line(chosen, drawn)
    return drawn


@router.get("/plants", tags=["plants"])
def list_plants(station: Here, plant: str | None = None) -> list[Plant]:
    """The most urgent first."""
    return by_urgency(station.history.readings(None if plant is None else [plant]), station.history.models())


@router.get("/export/plants.csv", tags=["exports"], response_class=Response)
def export_plants(station: Here) -> Response:
    return Response(exports.plants_csv(station.history), media_type="text/csv", headers=_saved_as("plants.csv"))


@router.get("/export/readings.csv", tags=["exports"], response_class=Response)
def export_readings(station: Here) -> Response:
    return Response(exports.readings_csv(station.history), media_type="text/csv", headers=_saved_as("readings.csv"))


@router.get("/export/labelled", tags=["exports"], response_class=Response)
def export_labelled(station: Here, model: str = "") -> Response:
    """One model's labelled readings, for `turgor adapt`: a table of spectra, or a zip of photos with labels.csv."""
    chosen = station.model(model, served=False)
    if not any(reading.model == chosen.id for reading in station.history.labelled()):
        raise HTTPException(404, f"No reading of {chosen.name} has a measured label yet.")

    def blocks() -> Iterator[bytes]:
        with TemporaryFile(dir=station.history.path.parent) as file:
            exports.write_labelled(station.history, chosen, file)
            file.seek(0)
            yield from iter(lambda: file.read(1 << 20), b"")

    name, kind = ("labelled.csv", "text/csv") if chosen.kind == "spectra" else ("labelled.zip", "application/zip")
    return StreamingResponse(blocks(), media_type=kind, headers=_saved_as(name))


def _saved_as(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}
