"""Layer activations and deep dream, for the networks that a model file holds whole. They need the `deep` extra."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np
from PIL import Image

from turgor.core.errors import InputError, has_extra, require_extra
from turgor.core.samples import Photo
from turgor.model.model import Model
from turgor.photos.recipe import PhotoRecipe
from turgor.steps.explain import pictures

_CHANNELS = 4
_PICTURE_PX = 260


@dataclass(frozen=True)
class Layer:
    name: str
    type: str
    shape: tuple[int, ...]
    """Channels, height and width."""


@dataclass(frozen=True)
class LayerView:
    layer: Layer
    channels: list[int]
    """Those that the photo activates most."""
    activations: list[str]
    dreams: list[str]


def list_layers(model: Model) -> list[Layer]:
    net = _network(model)
    from turgor.nets.dream import layers

    return [Layer(name, kind, shape) for name, (kind, shape) in layers(net, model.details["size_px"]).items()]


def find_layers(model: Model, names: Sequence[str]) -> list[Layer]:
    """`first` and `last` are the first and last convolution. With no names, those two where they can be had."""
    if not names and not ("network" in model.details and has_extra("deep")):
        return []
    layers = {layer.name: layer for layer in list_layers(model)}
    convolutions = [layer for layer in layers.values() if "Conv2d" in layer.type]
    layers |= {"first": convolutions[0], "last": convolutions[-1]}
    for name in names:
        if name not in layers:
            close = get_close_matches(name, layers, 1)
            hint = f" Did you mean {close[0]!r}?" if close else ""
            raise InputError(
                f"{model.method} has no layer {name!r}.{hint} `turgor explain MODEL --list-layers` prints their names."
            )
    return list(dict.fromkeys(layers[name] for name in names or ("first", "last")))


def view_layers(model: Model, recipe: PhotoRecipe, layers: Sequence[Layer], photo: Photo) -> list[LayerView]:
    net = _network(model)
    from turgor.nets.dream import activations, dream

    pixels = recipe.prepare(photo)
    height, width, _ = pictures.shrunk(photo, _PICTURE_PX).shape
    views = []
    for layer in layers:
        maps = activations(net, layer.name, pixels)
        channels = np.argsort(-maps.max(axis=(1, 2)), kind="stable")[:_CHANNELS].tolist()
        low = min(maps[channels].min(), 0)
        greys = (255 * (maps[channels] - low) / (maps.max() - low or 1.0)).astype(np.uint8)
        enlarged = [Image.fromarray(grey).resize((width, height), Image.Resampling.NEAREST) for grey in greys]
        activation_uris = [pictures.data_uri(np.asarray(image)) for image in enlarged]
        dream_uris = [pictures.data_uri(picture) for picture in dream(net, layer.name, channels, pixels)]
        views.append(LayerView(layer, channels, activation_uris, dream_uris))
    return views


def _network(model: Model) -> Any:
    """The model's torch network. Call it before importing from `nets`, so that a missing extra is explained."""
    if "network" not in model.details:
        raise InputError(
            f"This model ({model.method}, on {model.kind}) has no layers to show. "
            "Train hortnet417 or one of the seven comparison networks on photos."
        )
    require_extra("deep", "Showing a network's layers")
    from turgor.nets.photo import rebuild

    return rebuild(model.details, model.arrays).requires_grad_(False)
