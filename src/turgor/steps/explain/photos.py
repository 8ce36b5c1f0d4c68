"""All that explains a model of photos, from its file alone."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from turgor.core.calibration import Predictions
from turgor.core.finding import Finding
from turgor.core.progress import track
from turgor.core.samples import Photo, Photos, digests
from turgor.core.target import Target
from turgor.core.threads import in_threads
from turgor.core.wording import counted
from turgor.methods.registry import methods_for
from turgor.model.model import Model
from turgor.photos.recipe import PhotoRecipe
from turgor.steps.explain import maps, pictures
from turgor.steps.explain.cases import Cases, in_turns, label_text, prediction_text
from turgor.steps.explain.layers import Layer, LayerView, view_layers
from turgor.steps.explain.maps import Vegetation, background_findings, on_vegetation, pooled
from turgor.steps.explain.margin import Deletion, margin_of, predict

_THUMBNAIL_PX, _PICTURE_PX, _OVERLAY_PX = 200, 360, 640
_GALLERY = 12
_LEAST_POINTS = 10


@dataclass(frozen=True)
class Budget:
    """How many predictions an explanation may take. It goes by the method, not the clock, so that it repeats."""

    occlusion_cells: int
    lime_side: int
    lime_trials: int
    deletion_trials: int
    examples: int
    """Photos that get maps."""
    points: int
    """Photos in the t-SNE maps."""


_THOROUGH = Budget(occlusion_cells=10, lime_side=6, lime_trials=140, deletion_trials=4, examples=6, points=300)
_SPARING = Budget(occlusion_cells=6, lime_side=4, lime_trials=48, deletion_trials=2, examples=4, points=150)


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
    tsne: dict[str, np.ndarray]
    """For the layers `first` and `last` and for `output`, where each of `points` lies. Empty for a few photos."""
    points: list[Thumbnail]
    truth: np.ndarray
    predicted: np.ndarray
    """Both are class codes or values, for each of `points`."""
    trained_on: bool
    """Whether the model was trained on any of them."""
    right: list[Thumbnail]
    wrong: list[Thumbnail]
    layers: list[LayerView]
    """Of the first example."""

    @property
    def vegetation(self) -> list[Vegetation]:
        return [each.occlusion.vegetation for each in self.examples]

    @property
    def findings(self) -> tuple[Finding, ...]:
        return background_findings(self.vegetation)

    @property
    def summary(self) -> str:
        return f"In {counted(len(self.examples), 'photo')} examined, {pooled(self.vegetation)}."

    def to_frame(self) -> pd.DataFrame:
        return pd.json_normalize(self.to_dict()["examples"], sep="_").drop(columns=["occlusion_grid", "lime_grid"])

    def to_dict(self) -> dict[str, Any]:
        examples = [
            {key: getattr(each.photo, key) for key in ("id", "truth", "predicted")}
            | {"unfamiliar": each.unfamiliar}
            | {
                name: {"vegetation": asdict(one.vegetation), "deletion": asdict(one.deletion), "grid": one.grid}
                for name, one in (("occlusion", each.occlusion), ("lime", each.lime))
            }
            for each in self.examples
        ]
        layers = [asdict(view.layer) for view in self.layers]
        return {"vegetation": asdict(pooled(self.vegetation)), "examples": examples, "layers": layers}


def explain(
    model: Model, recipe: PhotoRecipe, cases: Cases[Photos], ids: Sequence[str], layers: Sequence[Layer]
) -> PhotosExplanation:
    """The photos can be read. `ids` names those that get maps."""
    budget, named = _budget(model), cases.rows_named(ids)
    drawn = in_turns(cases.truth, model.target)[: budget.points]
    shown = cases[drawn]
    first, last, scores = _features(model, recipe, shown)
    found = model.interpret(scores)
    predictions = shown.predictions or found
    shown = replace(shown, predictions=predictions)
    features = {"first": first, "last": last, "output": scores if model.target.is_value else found.probabilities}
    mapped = named if ids else drawn[: budget.examples]
    examples = [_example(model, recipe, cases[np.array([row])]) for row in track(mapped, "Mapping photos")]
    right, wrong = _right_and_wrong(
        cases if cases.predictions else shown, cases.predictions or predictions, model.target
    )
    return PhotosExplanation(
        examples=examples,
        tsne={name: tsne(each) for name, each in features.items() if len(shown) >= _LEAST_POINTS},
        points=thumbnails(shown, model.target),
        truth=shown.truth,
        predicted=predictions.predicted,
        trained_on=bool(model.has_seen(digests(shown.inputs)).any()),
        right=right,
        wrong=wrong,
        layers=view_layers(model, recipe, layers, cases.inputs.sources[mapped[0]]) if layers else [],
    )


def explain_one(model: Model, recipe: PhotoRecipe, photos: Photos) -> dict[str, Any]:
    (photo,) = photos.sources
    pixels = recipe.prepare(photo)
    margin = margin_of(model, predict(model, pixels[None]), np.full_like(pixels, maps.GREY))
    evidence = maps.occlusion(margin, pixels, _budget(model).occlusion_cells)
    return {
        "overlay": pictures.data_uri(pictures.overlay(pictures.shrunk(photo, _OVERLAY_PX), evidence, smooth=True)),
        "summary": f"Orange speaks for the prediction and blue against it; {on_vegetation(pixels, evidence)}.",
    }


def indices(photos: Photos) -> dict[str, np.ndarray]:
    """Photos have no standard index of water for a model to be set against."""
    return {}


def tsne(features: np.ndarray) -> np.ndarray:
    from sklearn.manifold import TSNE

    scaled = (features - features.mean(axis=0)) / (np.ptp(features, axis=0).max() or 1.0)
    perplexity = min(30, (len(features) - 1) / 3)
    return TSNE(perplexity=perplexity, init="random", max_iter=600, random_state=0).fit_transform(scaled)


def thumbnails(cases: Cases[Photos], target: Target, longest_px: int = _THUMBNAIL_PX) -> list[Thumbnail]:
    uris = in_threads(lambda photo: pictures.data_uri(pictures.shrunk(photo, longest_px)), cases.inputs.sources)
    return [
        Thumbnail(
            name,
            label_text(target, truth),
            prediction_text(target, cases.predictions, row) if cases.predictions else "",
            uri,
        )
        for row, (name, truth, uri) in enumerate(zip(cases.ids, cases.truth, uris, strict=True))
    ]


def _budget(model: Model) -> Budget:
    method = methods_for(model.kind).get(model.method)
    return _THOROUGH if method and method.quick_to_predict else _SPARING


def _features(model: Model, recipe: PhotoRecipe, cases: Cases[Photos]) -> list[np.ndarray]:
    def run(photo: Photo) -> list[np.ndarray]:
        return model.outputs(recipe.prepare(photo)[None], "first", "last", "scores")

    each = track(in_threads(run, cases.inputs.sources), "Looking inside the network", len(cases))
    return [np.concatenate(output) for output in zip(*each, strict=True)]


def _example(model: Model, recipe: PhotoRecipe, case: Cases[Photos]) -> ExplainedPhoto:
    (photo,), readings, budget = case.inputs.sources, model.assess(case.inputs), _budget(model)
    pixels, upright, found = (
        recipe.prepare(photo),
        pictures.shrunk(photo, _PICTURE_PX),
        model.interpret(readings.scores),
    )
    margin = margin_of(model, found, np.full_like(pixels, maps.GREY))

    def measured(evidence: np.ndarray, smooth: bool) -> Map:
        uri = pictures.data_uri(pictures.overlay(upright, evidence, smooth))
        deletion = maps.deletion(margin, pixels, evidence, budget.deletion_trials)
        return Map(uri, pictures.coarse(evidence).round(4).tolist(), on_vegetation(pixels, evidence), deletion)

    return ExplainedPhoto(
        photo=thumbnails(replace(case, predictions=found), model.target, _PICTURE_PX)[0],
        unfamiliar=readings.reasons[0],
        occlusion=measured(maps.occlusion(margin, pixels, budget.occlusion_cells), smooth=True),
        lime=measured(maps.lime(margin, pixels, budget.lime_side, budget.lime_trials), smooth=False),
    )


def _right_and_wrong(cases: Cases[Photos], found: Predictions, target: Target) -> list[list[Thumbnail]]:
    """Drawn at random from each, with the classes in turn. A value is right if it lies in its plausible range."""
    if target.is_value:
        right = (found.plausible[:, 0] <= cases.truth) & (cases.truth <= found.plausible[:, 1])
    else:
        right = found.predicted == cases.truth
    groups = (np.flatnonzero(rows) for rows in (right, ~right & np.isfinite(cases.truth)))
    return [thumbnails(cases[rows[in_turns(cases.truth[rows], target)[:_GALLERY]]], target) for rows in groups]
