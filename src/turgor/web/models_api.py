"""The JSON API for models: their lines, learning, switching, and the ready-made ones."""

from dataclasses import dataclass, replace

from fastapi import APIRouter

from turgor.core.errors import without_parameters
from turgor.core.modality import Kind
from turgor.core.target import Target
from turgor.model.decisions.policy import CAVEAT
from turgor.model.decisions.threshold import Threshold
from turgor.ready_made import registry
from turgor.show.verdict import verdict
from turgor.web.api import CurrentStation
from turgor.web.history.records import BeforeAfter, StoredModel
from turgor.web.history.watered import takes_marks, uses_marks
from turgor.web.station.jobs import Job
from turgor.web.station.learning import MIN_LABELS
from turgor.web.station.station import Station
from turgor.web.station.trust import track_record, warnings

router = APIRouter(prefix="/api")


@dataclass(frozen=True)
class ModelCard:
    id: str
    name: str
    served: bool
    """False for a model that made earlier readings, but can take no more."""
    in_use: bool
    """False for one that can be switched to."""
    asked_for: bool
    """Whether the server was started with it or with its origin. The ready-made ones are also served unasked."""
    origin: str | None
    """For one that is served, the id of the model given at the start that it is, or was learnt from."""
    family: str
    """Equal for models that share their line and their labels."""
    kind: Kind
    target: Target
    line: Threshold | None
    has_reference: bool
    """Whether plants are compared with watered ones or with their own past. No learnt model does that."""
    gives_percent: bool
    """Whether it has a reference of watered plants, of which its line is a percentage."""
    takes_reference: bool
    """Whether the readings and plants that are marked as well watered are its reference."""
    watered_today: int
    """How many plants those marks put in today's reference."""
    ranked: bool
    """Whether the classes run from least to most stressed, so that the line takes in all after it."""
    value_range: tuple[float, float] | None
    scope: str
    caveat: str
    limits: tuple[str, ...]
    """What a ready-made model doesn't tell, the most important first."""
    no_skill: bool
    track_record: str
    warnings: list[str]
    """Its findings, in plain words."""
    verdict: list[str]
    doubts: list[str]
    """The serious findings on its training data."""
    labelled: int
    labels_needed: int
    """How many more, before it can learn."""
    learning: Job | None
    comparison: BeforeAfter | None
    needs_plant: bool
    """Whether a reading can't be sent without a plant's name."""


@dataclass(frozen=True)
class Offer:
    name: str
    kind: Kind
    predicts: str
    limits: tuple[str, ...]
    download_mb: int
    download: Job | None


@router.get("/models")
def list_models(station: CurrentStation) -> list[ModelCard]:
    served = station.models.served()
    in_use = station.models.in_use()
    return [
        _card(station, model, served=key in served, in_use=key in in_use)
        for key, model in station.history.models().items()
    ]


def _card(station: Station, model: StoredModel, *, served: bool, in_use: bool) -> ModelCard:
    """Of a model that is no longer served, it tells only what the history holds."""
    policy = model.policy
    origin = station.models.origin(model)
    ready_made = registry.models().get(origin.ready_made or "")
    labelled = station.history.label_count(model.family)
    card = ModelCard(
        id=model.id,
        name=model.name,
        served=served,
        in_use=in_use,
        asked_for=origin.id in station.models.own,
        origin=None,
        family=model.family,
        kind=model.kind,
        target=policy.target,
        line=policy.threshold,
        has_reference=policy.has_reference,
        gives_percent=policy.gives_percent,
        takes_reference=takes_marks(model),
        watered_today=station.history.watered_today(model.id) if uses_marks(model) else 0,
        ranked=policy.target.kind == "ordered" and not policy.target.direction_unknown,
        value_range=policy.known_range(station.history.extremes(model.id)),
        scope=model.scope,
        caveat=CAVEAT,
        limits=ready_made.limits if ready_made else (),
        no_skill=policy.no_skill,
        track_record="",
        warnings=[],
        verdict=[],
        doubts=list(policy.doubts),
        labelled=labelled,
        labels_needed=max(MIN_LABELS - labelled, 0),
        learning=None,
        comparison=model.comparison,
        needs_plant=model.kind == "photos" and not station.choices.plant_pattern,
    )
    if not served:
        return card
    loaded = station.models.loaded(model)
    return replace(
        card,
        origin=origin.id,
        # A ready-made model's scores are in its record.
        track_record="" if ready_made and not loaded.validation else track_record(loaded),
        warnings=warnings(loaded),
        verdict=[without_parameters(sentence) for sentence in verdict(loaded.validation, loaded.target)],
        doubts=[without_parameters(doubt) for doubt in loaded.doubts],
        learning=station.jobs.latest.get(origin.id),
    )


@router.put("/models/{model}/line")
def set_line(station: CurrentStation, model: str, line: Threshold) -> Threshold | None:
    """Set where irrigation starts, for its whole family and past readings too. An empty object restores the default."""
    return station.set_line(station.models.find(model, must_be_served=False), line)


@router.post("/models/{model}/learn", status_code=202)
def learn(station: CurrentStation, model: str) -> Job:
    """Start to learn from the labels. The result is a new model in the list, with its `comparison`."""
    return station.learn(station.models.find(model))


@router.post("/models/{model}/use", status_code=204)
def use(station: CurrentStation, model: str) -> None:
    """Switch to a model that was learnt, or back."""
    station.models.switch_to(station.models.find(model))


@router.get("/offers")
def list_offers(station: CurrentStation) -> list[Offer]:
    """The ready-made models that can be downloaded."""
    return [
        Offer(
            name=record.name,
            kind=record.kind,
            predicts=record.predicts,
            limits=record.limits,
            download_mb=record.download_mb,
            download=station.jobs.latest.get(record.name),
        )
        # A download that ends meanwhile takes its record away.
        for record in list(station.models.offers.values())
    ]


@router.post("/offers/{name}", status_code=202)
def download(station: CurrentStation, name: str) -> Job:
    """Start to download it. It is then served, at later starts too."""
    return station.download(name)
