"""All that a page shows of photos: the data, and what a model goes by."""

import numpy as np
from matplotlib.axes import Axes

from turgor.core.samples import Photos
from turgor.core.target import Target
from turgor.design.columns import group_noun
from turgor.design.study import Study
from turgor.model.model import Model
from turgor.photos.recipe import PhotoRecipe
from turgor.show.chart import GREY, Chart, class_label, colour_bar, dot, label
from turgor.show.page import Block, Gallery, PageTable, Picture, Section, Viewer
from turgor.steps.explain.cases import cases_of, stratified_order
from turgor.steps.explain.explanation import Explanation
from turgor.steps.explain.layers import LayerView
from turgor.steps.explain.photos import ExplainedPhoto, PhotosExplanation, Thumbnail, thumbnails

_PHOTOS = 12
_LAYERS = {"first": "first layer", "last": "last layer", "output": "output"}


def described(recipe: PhotoRecipe) -> str:
    return f"Photos were turned upright and resized to {recipe.size_px} × {recipe.size_px} px."


def inputs(study: Study, photos: Photos, classes: dict[str, np.ndarray]) -> Gallery:
    rows = stratified_order(study.y, study.target)[: max(_PHOTOS, study.target.width)]
    rows = rows[np.argsort(study.y[rows], kind="stable")]
    shown = thumbnails(cases_of(study.samples, study.y)[rows], study.target)
    pictures = [Picture(each.uri, [f"{study.target.column}: {each.truth}", each.name]) for each in shown]
    return Gallery("Sample photos", "Drawn at random, evenly over the labels.", pictures)


def sections(why: Explanation, parts: PhotosExplanation, held_out: bool) -> list[Section]:
    """`held_out` says that the predictions are cross-validated."""
    target = why.model.target
    caption = "Drawn at random, evenly over the labels."
    if held_out:
        caption += f" Each prediction was made without that photo's {group_noun(why.model.provenance.group)}."
    if target.is_value:
        caption += " A value counts as right if it lies in the plausible range."
    galleries = []
    for name, photos in (("Right", parts.right), ("Wrong", parts.wrong)):
        if photos:
            galleries.append(Gallery(f"{name} predictions", caption, [_picture(photo) for photo in photos]))
    return [
        Section("What the model relies on", [overview(why.model, parts, held_out), _checks(target, parts.examples)]),
        Section("Inside the network", _inside_the_network(target, parts, held_out)),
        Section("Layers", [_layer(view, parts.examples[0].photo) for view in parts.layers]),
        Section("Right and wrong", galleries),
    ]


def _inside_the_network(target: Target, parts: PhotosExplanation, held_out: bool) -> list[Block]:
    if not parts.tsne:
        return []
    introduction = (
        f"Each point is one of {len(parts.points)} photos, and photos that the network sees as alike lie close. "
        "The layers are its first and last convolution or block. Click a point to see its photo."
    )
    if parts.trained_on:
        introduction += " The points come from a model that was trained on photos among these, so they look too good."
    if held_out:
        introduction += " The prediction shown on a click is the held-out one."
    charts = [_tsne(target, parts, layer) for layer in parts.tsne]
    return [introduction, *charts, Viewer([_picture(photo) for photo in parts.points])]


def _picture(photo: Thumbnail, unfamiliar: str = "") -> Picture:
    lines = [f"Predicted: {photo.predicted}"]
    if photo.truth:
        lines.append(f"True: {photo.truth}")
    lines.append(photo.name)
    if unfamiliar:
        lines.append(f"Unfamiliar: {unfamiliar}")
    return Picture(photo.uri, lines)


def overview(model: Model, parts: PhotosExplanation, held_out: bool = False) -> Gallery:
    pictures = []
    for each in parts.examples:
        pictures.append(_picture(each.photo, each.unfamiliar))
        for name, found in (("Occlusion", each.occlusion), ("LIME", each.lime)):
            pictures.append(Picture(found.uri, [name, f"{found.vegetation.evidence:.0%} on vegetation"]))
    caption = (
        "Orange speaks for the prediction, and blue against it. Occlusion covers one square at a time; "
        "LIME covers many patches at once and works out the part of each."
    )
    if held_out:
        caption += " These predictions are the final model's, which was trained on these photos."
    return Gallery("Occlusion sensitivity and LIME", caption, pictures, columns=3)


def _checks(target: Target, examples: list[ExplainedPhoto]) -> PageTable:
    header = ["Photo", "Vegetation in the photo"]
    for name in ("Occlusion", "LIME"):
        header += [f"{name}: on vegetation", f"{name}: top covered", f"{name}: elsewhere"]
    rows = [header]
    loss_format = ".3g" if target.is_value else ".2f"
    for example in examples:
        row = [example.photo.name, f"{example.occlusion.vegetation.area:.0%}"]
        for evidence_map in (example.occlusion, example.lime):
            row.append(f"{evidence_map.vegetation.evidence:.0%}")
            row.append(format(evidence_map.deletion.ranked, loss_format))
            row.append(format(evidence_map.deletion.random, loss_format))
        rows.append(row)
    caption = (
        "A model that looks at the plant has more of its evidence on vegetation than the photo has vegetation. "
        f"A faithful map costs the prediction more ({target.column if target.is_value else 'log-odds'}) when its top "
        f"{examples[0].occlusion.deletion.share:.0%} is covered than when as much is covered elsewhere."
    )
    return PageTable("Checks on the maps", caption, rows)


def _layer(view: LayerView, photo: Thumbnail) -> Gallery:
    pictures = []
    for kind, uris in (("Activation", view.activations), ("Deep dream", view.dreams)):
        for channel, uri in zip(view.channels, uris, strict=True):
            pictures.append(Picture(uri, [kind, f"channel {channel}"]))
    channels, height, width = view.layer.shape
    caption = (
        f"{view.layer.type}, with {channels} channels of {height} × {width}. Shown are those that "
        f"{photo.name} excites most: where they respond (white), and a picture made to excite each."
    )
    return Gallery(f"Layer {view.layer.name}", caption, pictures, columns=len(view.channels))


def _tsne(target: Target, parts: PhotosExplanation, layer: str) -> Chart:
    places = parts.tsne[layer]
    known = np.isfinite(parts.truth)
    codes, basis = (parts.truth, "true") if known.any() else (parts.predicted, "predicted")

    def draw(axes: Axes) -> None:
        style = {"s": 17, "alpha": 0.85, "linewidths": 0}
        if target.is_value:
            dots = axes.scatter(*places.T, c=codes, cmap="cividis", **style)
            colour_bar(axes, dots, label=label(target.column))
        for code in range(len(target.classes)):
            axes.scatter(*places[codes == code].T, label=class_label(target, code), **style, **dot(code, target))
        if np.isnan(codes).any():
            axes.scatter(*places[~known].T, s=12, color=GREY, marker="+", linewidths=0.8, label="no label")
        axes.set(xlabel="t-SNE 1 (no unit)", ylabel="t-SNE 2 (no unit)", xticks=[], yticks=[])

    caption = f"Coloured by the {basis} {target.column}."
    return Chart(f"t-SNE of the {_LAYERS[layer]}", caption, draw, height_in=3.3, clickable=places)
