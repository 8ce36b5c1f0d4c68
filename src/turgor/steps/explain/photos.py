"""All that explains a model of photos, from its file alone."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from turgor.core.finding import Finding
from turgor.core.progress import track
from turgor.core.samples import Photo, Photos, digests
from turgor.core.target import Target
from turgor.core.threads import in_threads
from turgor.methods.registry import methods_for
from turgor.model.model import Model
from turgor.photos.recipe import PhotoRecipe
from turgor.steps.explain import maps, pictures, sentences
from turgor.steps.explain.cases import Cases, stratified_order
from turgor.steps.explain.layers import Layer, LayerView, view_layers
from turgor.steps.explain.maps import Vegetation, background_findings, on_vegetation, pooled
from turgor.steps.explain.margin import Deletion, margin_of, predict
from turgor.steps.explain.sentences import label_text, prediction_text

_THUMBNAIL_PX = 200
_PICTURE_PX = 360
_OVERLAY_PX = 640
_GALLERY_PHOTOS = 12
_FEWEST_FOR_TSNE = 10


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
    name: str
    """The id as pages show it."""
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

    def to_dict(self) -> dict[str, Any]:
        return {"vegetation": asdict(self.vegetation), "deletion": asdict(self.deletion), "grid": self.grid}


@dataclass(frozen=True)
class ExplainedPhoto:
    photo: Thumbnail
    unfamiliar: str
    """The guard's reason, or ""."""
    occlusion: Map
    lime: Map

    def to_dict(self) -> dict[str, Any]:
        return {
            "id": self.photo.id,
            "truth": self.photo.truth,
            "predicted": self.photo.predicted,
            "unfamiliar": self.unfamiliar,
            "occlusion": self.occlusion.to_dict(),
            "lime": self.lime.to_dict(),
        }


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
        # A photo that the model refuses shows nothing of how it judges sound ones.
        sound = [each.occlusion.vegetation for each in self.examples if not each.unfamiliar]
        return background_findings(sound) if sound else ()

    @property
    def summary(self) -> str:
        return sentences.of_photos(len(self.examples), pooled(self.vegetation))

    def to_frame(self) -> pd.DataFrame:
        return pd.json_normalize(self.to_dict()["examples"], sep="_").drop(columns=["occlusion_grid", "lime_grid"])

    def to_dict(self) -> dict[str, Any]:
        return {
            "vegetation": asdict(pooled(self.vegetation)),
            "examples": [example.to_dict() for example in self.examples],
            "layers": [asdict(view.layer) for view in self.layers],
        }


def explain(
    model: Model, recipe: PhotoRecipe, cases: Cases[Photos], ids: Sequence[str], layers: Sequence[Layer]
) -> PhotosExplanation:
    """The photos can be read. `ids` names those that get maps."""
    budget = _budget(model)
    drawn = stratified_order(cases.truth, model.target)[: budget.points]
    mapped = cases.rows_named(ids) if ids else drawn[: budget.examples]

    shown = cases[drawn]
    first, last, scores = _layer_outputs(model, recipe, shown)
    own_predictions = model.interpret(scores)
    # A report's held-out predictions, where there are any, are fairer than the model's own.
    predictions = shown.predictions or own_predictions
    shown = replace(shown, predictions=predictions)
    places = {}
    if len(shown) >= _FEWEST_FOR_TSNE:
        output = scores if model.target.is_value else own_predictions.probabilities
        places = {"first": tsne(first), "last": tsne(last), "output": tsne(output)}

    examples = [_example(model, recipe, cases.one(row)) for row in track(mapped, "Mapping photos")]
    right, wrong = _right_and_wrong(cases if cases.predictions else shown, model.target)
    return PhotosExplanation(
        examples=examples,
        tsne=places,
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
    overlay = pictures.overlay(pictures.shrunk(photo, _OVERLAY_PX), evidence, smooth=True)
    return {
        "overlay": pictures.data_uri(overlay),
        "summary": sentences.of_one_photo(on_vegetation(pixels, evidence)),
    }


def tsne(features: np.ndarray) -> np.ndarray:
    from sklearn.manifold import TSNE

    scaled = (features - features.mean(axis=0)) / (np.ptp(features, axis=0).max() or 1.0)
    perplexity = min(30, (len(features) - 1) / 3)
    return TSNE(perplexity=perplexity, init="random", max_iter=600, random_state=0).fit_transform(scaled)


def thumbnails(cases: Cases[Photos], target: Target, longest_px: int = _THUMBNAIL_PX) -> list[Thumbnail]:
    uris = in_threads(lambda photo: pictures.data_uri(pictures.shrunk(photo, longest_px)), cases.inputs.sources)
    found = []
    for row, uri in enumerate(uris):
        predicted = prediction_text(target, cases.predictions, row) if cases.predictions else ""
        found.append(Thumbnail(cases.ids[row], cases.names[row], label_text(target, cases.truth[row]), predicted, uri))
    return found


def _budget(model: Model) -> Budget:
    method = methods_for(model.kind).get(model.method)
    return _THOROUGH if method and method.quick_to_predict else _SPARING


def _layer_outputs(model: Model, recipe: PhotoRecipe, cases: Cases[Photos]) -> list[np.ndarray]:
    """The first layer, the last layer and the scores, each with a row per photo."""

    def run(photo: Photo) -> list[np.ndarray]:
        return model.outputs(recipe.prepare(photo)[None], "first", "last", "scores")

    by_photo = track(in_threads(run, cases.inputs.sources), "Looking inside the network", len(cases))
    return [np.concatenate(output) for output in zip(*by_photo, strict=True)]


def _example(model: Model, recipe: PhotoRecipe, case: Cases[Photos]) -> ExplainedPhoto:
    (photo,) = case.inputs.sources
    budget = _budget(model)
    pixels = recipe.prepare(photo)
    upright = pictures.shrunk(photo, _PICTURE_PX)
    readings = model.assess(case.inputs)
    prediction = model.interpret(readings.scores)
    margin = margin_of(model, prediction, np.full_like(pixels, maps.GREY))

    def checked_map(evidence: np.ndarray, smooth: bool) -> Map:
        uri = pictures.data_uri(pictures.overlay(upright, evidence, smooth))
        deletion = maps.deletion(margin, pixels, evidence, budget.deletion_trials)
        return Map(uri, pictures.coarse(evidence).round(4).tolist(), on_vegetation(pixels, evidence), deletion)

    return ExplainedPhoto(
        photo=thumbnails(replace(case, predictions=prediction), model.target, _PICTURE_PX)[0],
        unfamiliar=readings.reasons[0],
        occlusion=checked_map(maps.occlusion(margin, pixels, budget.occlusion_cells), smooth=True),
        lime=checked_map(maps.lime(margin, pixels, budget.lime_side, budget.lime_trials), smooth=False),
    )


def _right_and_wrong(cases: Cases[Photos], target: Target) -> tuple[list[Thumbnail], list[Thumbnail]]:
    """Drawn at random from each, with the classes in turn. A value is right if it lies in its plausible range."""
    assert cases.predictions is not None
    if target.is_value:
        low, high = cases.predictions.plausible.T
        is_right = (low <= cases.truth) & (cases.truth <= high)
    else:
        is_right = cases.predictions.predicted == cases.truth
    is_wrong = ~is_right & np.isfinite(cases.truth)

    def gallery(among: np.ndarray) -> list[Thumbnail]:
        rows = np.flatnonzero(among)
        drawn = rows[stratified_order(cases.truth[rows], target)[:_GALLERY_PHOTOS]]
        return thumbnails(cases[drawn], target)

    return gallery(is_right), gallery(is_wrong)
