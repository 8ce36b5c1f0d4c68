"""All that explains a model of photos, from its file alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from turgor.core.calibration import Predictions
from turgor.core.finding import Finding
from turgor.core.progress import track
from turgor.core.samples import Photo, Photos, digests
from turgor.core.target import Target
from turgor.core.threads import in_threads
from turgor.explanations import maps, pictures, wording
from turgor.explanations.cases import Cases, in_turns
from turgor.explanations.conviction import Deletion, conviction_in
from turgor.explanations.effort import effort_for
from turgor.explanations.layers import Layer, LayerView, view_layers
from turgor.explanations.vegetation import Vegetation, background_findings, on_vegetation
from turgor.model.model import Model
from turgor.photos.recipe import PhotoRecipe

THUMBNAIL_PX, PICTURE_PX = 200, 360
_GALLERY = 12
_LEAST_POINTS = 10


@dataclass(frozen=True)
class Thumbnail:
    id: str
    truth: str
    predicted: str
    uri: str


@dataclass(frozen=True)
class Map:
    uri: str
    grid: list[list[float]]
    """The evidence in rows from the top of the upright photo, whatever its proportions."""
    vegetation: Vegetation
    deletion: Deletion


@dataclass(frozen=True)
class ExplainedPhoto:
    photo: Thumbnail
    unfamiliar: str
    """The guard's reason, or ""."""
    occlusion: Map
    lime: Map


@dataclass(frozen=True, eq=False)
class PhotosExplanation:
    examples: list[ExplainedPhoto]
    findings: tuple[Finding, ...]
    tsne: dict[str, np.ndarray]
    """For the layers `first` and `last` and for `output`, where each of `points` lies. Empty for a few photos."""
    points: list[Thumbnail]
    shown: Cases
    """The same photos, with their predictions."""
    trained_on: bool
    """Whether the model was trained on any of them."""
    right: list[Thumbnail]
    wrong: list[Thumbnail]
    layers: list[LayerView]
    """Of the first example."""


def explain_photos(
    model: Model, cases: Cases, ids: Sequence[str] = (), layers: Sequence[Layer] = ()
) -> PhotosExplanation:
    """The photos can be read. `ids` names those that get maps; by default a few are drawn."""
    effort, named = effort_for(model), cases.rows_named(ids)
    drawn = in_turns(cases.truth, model.target)[: effort.points]
    shown = cases[drawn]
    first, last, scores = _features(model, shown)
    found = model.interpret(scores)
    shown = replace(shown, scored=shown.scored or found)
    features = {"first": first, "last": last, "output": scores if model.target.is_value else found.probabilities}
    mapped = named if ids else drawn[: effort.examples]
    examples = [_example(model, cases[np.array([row])]) for row in track(mapped, "Mapping photos")]
    right, wrong = _right_and_wrong(cases if cases.scored else shown, model.target)
    return PhotosExplanation(
        examples=examples,
        findings=background_findings([each.occlusion.vegetation for each in examples]),
        tsne={name: tsne(each) for name, each in features.items() if len(shown) >= _LEAST_POINTS},
        points=thumbnails(shown, model.target),
        shown=shown,
        trained_on=bool(model.has_seen(digests(shown.samples.inputs)).any()),
        right=right,
        wrong=wrong,
        layers=view_layers(model, layers, _sources(cases)[mapped[0]]) if layers else [],
    )


def tsne(features: np.ndarray) -> np.ndarray:
    from sklearn.manifold import TSNE

    scaled = (features - features.mean(axis=0)) / (np.ptp(features, axis=0).max() or 1.0)
    perplexity = min(30, (len(features) - 1) / 3)
    return TSNE(perplexity=perplexity, init="random", max_iter=600, random_state=0).fit_transform(scaled)


def thumbnails(cases: Cases, target: Target, longest_px: int = THUMBNAIL_PX) -> list[Thumbnail]:
    uris = in_threads(lambda photo: pictures.data_uri(pictures.shrunk(photo, longest_px)), _sources(cases))
    return [
        Thumbnail(
            name,
            wording.named(target, truth),
            wording.prediction(target, cases.scored, row) if cases.scored else "",
            uri,
        )
        for row, (name, truth, uri) in enumerate(zip(cases.samples.ids, cases.truth, uris, strict=True))
    ]


def _features(model: Model, cases: Cases) -> list[np.ndarray]:
    def run(photo: Photo) -> list[np.ndarray]:
        assert isinstance(model.recipe, PhotoRecipe)
        return model.outputs(model.recipe.prepare(photo)[None], "first", "last", "scores")

    each = track(in_threads(run, _sources(cases)), "Looking inside the network", len(cases))
    return [np.concatenate(output) for output in zip(*each, strict=True)]


def _example(model: Model, case: Cases) -> ExplainedPhoto:
    assert isinstance(model.recipe, PhotoRecipe)
    (photo,), readings, effort = _sources(case), model.assess(case.samples.inputs), effort_for(model)
    pixels, upright, found = (
        model.recipe.prepare(photo),
        pictures.shrunk(photo, PICTURE_PX),
        model.interpret(readings.scores),
    )
    conviction = conviction_in(model, found, np.full_like(pixels, maps.GREY))

    def measured(evidence: np.ndarray, smooth: bool) -> Map:
        uri = pictures.data_uri(pictures.overlay(upright, evidence, smooth))
        deletion = maps.deletion(conviction, pixels, evidence, effort.deletion_trials)
        return Map(uri, pictures.coarse(evidence).round(4).tolist(), on_vegetation(pixels, evidence), deletion)

    return ExplainedPhoto(
        photo=thumbnails(replace(case, scored=found), model.target, PICTURE_PX)[0],
        unfamiliar=readings.reasons[0],
        occlusion=measured(maps.occlusion(conviction, pixels, effort.occlusion_cells), smooth=True),
        lime=measured(maps.lime(conviction, pixels, effort.lime_side, effort.lime_trials), smooth=False),
    )


def _right_and_wrong(cases: Cases, target: Target) -> list[list[Thumbnail]]:
    """Drawn at random from each, with the classes in turn. A value is right if it lies in its plausible range."""
    assert isinstance(cases.scored, Predictions)
    if target.is_value:
        right = (cases.scored.plausible[:, 0] <= cases.truth) & (cases.truth <= cases.scored.plausible[:, 1])
    else:
        right = cases.scored.predicted == cases.truth
    groups = (np.flatnonzero(rows) for rows in (right, ~right & np.isfinite(cases.truth)))
    return [thumbnails(cases[rows[in_turns(cases.truth[rows], target)[:_GALLERY]]], target) for rows in groups]


def _sources(cases: Cases) -> tuple[Photo, ...]:
    assert isinstance(cases.samples.inputs, Photos)
    return cases.samples.inputs.sources
