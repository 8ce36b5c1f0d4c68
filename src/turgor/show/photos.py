"""All that a page shows of photos: the data, and what a model goes by."""

import numpy as np
from matplotlib.axes import Axes

from turgor.core.samples import Photos
from turgor.core.target import Target
from turgor.core.wording import file_name
from turgor.design.columns import group_noun
from turgor.design.study import Study
from turgor.model.model import Model
from turgor.photos.recipe import PhotoRecipe
from turgor.show.chart import GREY, Chart, class_label, dot, label
from turgor.show.page import Block, Gallery, PageTable, Picture, Section, Viewer
from turgor.steps.explain.cases import cases_of, in_turns
from turgor.steps.explain.explanation import Explanation
from turgor.steps.explain.layers import LayerView
from turgor.steps.explain.photos import ExplainedPhoto, PhotosExplanation, Thumbnail, thumbnails

_PHOTOS = 12
_LAYERS = {"first": "first layer", "last": "last layer", "output": "output"}


def described(recipe: PhotoRecipe) -> str:
    return f"Photos were turned upright and resized to {recipe.size_px} × {recipe.size_px} px."


def inputs(study: Study, photos: Photos, classes: dict[str, np.ndarray]) -> Gallery:
    rows = in_turns(study.y, study.target)[: max(_PHOTOS, study.target.width)]
    rows = rows[np.argsort(study.y[rows], kind="stable")]
    shown = thumbnails(cases_of(study.samples[rows], study.y[rows]), study.target)
    pictures = [Picture(each.uri, [f"{study.target.column}: {each.truth}", file_name(each.id)]) for each in shown]
    return Gallery("Sample photos", "Drawn at random, evenly over the labels.", pictures)


def sections(why: Explanation, parts: PhotosExplanation, held_out: bool) -> list[Section]:
    """`held_out` says that the predictions are cross-validated."""
    target, unit = why.model.target, group_noun(why.model.provenance.group)
    source = f" Each prediction was made without that photo's {unit}." * held_out
    inside: list[Block] = [_tsne(target, parts, layer) for layer in parts.tsne]
    if inside:
        introduction = (
            f"Each point is one of {len(parts.points)} photos, and photos that the network sees as alike lie close. "
            "The layers are its first and last convolution or block. Click a point to see its photo."
        )
        flatters = " The points come from a model that was trained on photos among these, so they flatter it."
        inside = [
            introduction
            + flatters * parts.trained_on
            + " The prediction shown on a click is the held-out one." * held_out,
            *inside,
            Viewer(list(map(_picture, parts.points))),
        ]
    rule = " A value counts as right if it lies in the plausible range." * target.is_value
    galleries = [
        Gallery(
            f"{name} predictions",
            f"Drawn at random, evenly over the labels.{source}{rule}",
            list(map(_picture, photos)),
        )
        for name, photos in (("Right", parts.right), ("Wrong", parts.wrong))
        if photos
    ]
    return [
        Section("What the model goes by", [overview(why.model, parts, held_out), _checks(target, parts.examples)]),
        Section("Inside the network", inside),
        Section("Layers", [_layer(view, parts.examples[0].photo) for view in parts.layers]),
        Section("Right and wrong", galleries),
    ]


def _picture(photo: Thumbnail) -> Picture:
    truth = [f"True: {photo.truth}"] * bool(photo.truth)
    return Picture(photo.uri, [f"Predicted: {photo.predicted}", *truth, file_name(photo.id)])


def overview(model: Model, parts: PhotosExplanation, held_out: bool = False) -> Gallery:
    pictures = []
    for each in parts.examples:
        photo = _picture(each.photo)
        pictures.append(Picture(photo.uri, [*photo.lines, *[f"Unfamiliar: {each.unfamiliar}"] * bool(each.unfamiliar)]))
        for name, found in (("Occlusion", each.occlusion), ("LIME", each.lime)):
            pictures.append(Picture(found.uri, [name, f"{found.vegetation.evidence:.0%} on vegetation"]))
    caption = (
        "Orange speaks for the prediction, and blue against it. Occlusion covers one square at a time; "
        "LIME covers many patches at once and works out the part of each."
    )
    caption += " These predictions are the final model's, which was trained on these photos." * held_out
    return Gallery("Occlusion sensitivity and LIME", caption, pictures, columns=3)


def _checks(target: Target, examples: list[ExplainedPhoto]) -> PageTable:
    rows = [["Photo", "Vegetation in the photo"]]
    for name in ("Occlusion", "LIME"):
        rows[0] += [f"{name}: on vegetation", f"{name}: top covered", f"{name}: elsewhere"]
    for each in examples:
        rows.append([file_name(each.photo.id), f"{each.occlusion.vegetation.area:.0%}"])
        for found in (each.occlusion, each.lime):
            spec = ".3g" if target.is_value else ".2f"
            rows[-1] += [
                f"{found.vegetation.evidence:.0%}",
                f"{found.deletion.ranked:{spec}}",
                f"{found.deletion.random:{spec}}",
            ]
    caption = (
        "A model that looks at the plant has more of its evidence on vegetation than the photo has vegetation. "
        f"A faithful map costs the prediction more ({target.column if target.is_value else 'log-odds'}) when its top "
        f"{examples[0].occlusion.deletion.share:.0%} is covered than when as much is covered elsewhere."
    )
    return PageTable("Checks on the maps", caption, rows)


def _layer(view: LayerView, photo: Thumbnail) -> Gallery:
    pictures = [
        Picture(uri, [kind, f"channel {channel}"])
        for kind, uris in (("Activation", view.activations), ("Deep dream", view.dreams))
        for channel, uri in zip(view.channels, uris, strict=True)
    ]
    channels, height, width = view.layer.shape
    caption = (
        f"{view.layer.type}, with {channels} channels of {height} × {width}. Shown are those that "
        f"{file_name(photo.id)} excites most: where they respond (white), and a picture made to excite each."
    )
    return Gallery(f"Layer {view.layer.name}", caption, pictures, columns=len(view.channels))


def _tsne(target: Target, parts: PhotosExplanation, layer: str) -> Chart:
    places, known = parts.tsne[layer], np.isfinite(parts.truth)
    codes, basis = (parts.truth, "true") if known.any() else (parts.predicted, "predicted")

    def draw(axes: Axes) -> None:
        style = {"s": 17, "alpha": 0.85, "linewidths": 0}
        if target.is_value:
            dots = axes.scatter(*places.T, c=codes, cmap="cividis", **style)
            axes.figure.colorbar(dots, label=label(target.column))
        for code in range(len(target.classes)):
            axes.scatter(*places[codes == code].T, label=class_label(target, code), **style, **dot(code, target))
        if np.isnan(codes).any():
            axes.scatter(*places[~known].T, s=12, color=GREY, marker="+", linewidths=0.8, label="no label")
        axes.set(xlabel="t-SNE 1 (no unit)", ylabel="t-SNE 2 (no unit)", xticks=[], yticks=[])

    caption = f"Coloured by the {basis} {target.column}."
    return Chart(f"t-SNE of the {_LAYERS[layer]}", caption, draw, height_in=3.3, clickable=places)
