"""The frozen networks of `fast` and `auto`: from pixels to one vector of features a photo. Neither needs torch.

Both stop part of the way up. Wilting shows in the texture of leaves, which middle layers describe and the last
layers, trained to tell one object from another, learn to ignore.
"""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors import SafetensorError
from safetensors.numpy import load_file

from turgor.core.errors import InputError
from turgor.core.progress import note
from turgor.methods.backbones import dinov2, mobilenet_v3
from turgor.model.builder import GraphBuilder, Weights

SIZES_PX = {"fast": 320, "auto": 2 * dinov2.SIDE_PX}
VIEWS = {"fast": (1344,), "auto": (1344, 1344, 1536, 768)}
"""The features are several views of the photo, end to end, of these widths."""
EMBEDDING = 672
"""The first features, MobileNet's means, also serve to tell how alike two photos are."""
MOBILENET_BLOCKS = 12
DINOV2_BLOCKS = 8
_WEIGHTS_FILE = "model.safetensors"
_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], dtype=np.float32) * 255
_IMAGENET_SD = np.array([0.229, 0.224, 0.225], dtype=np.float32) * 255


@dataclass(frozen=True, eq=False)
class Backbone:
    """A graph that a head can be added to, and the names of its pooled values."""

    graph: GraphBuilder
    features: str
    first: str
    last: str


def backbone(method: str) -> Backbone:
    graph, weights = GraphBuilder.for_photos(SIZES_PX[method]), pretrained(mobilenet_v3.WEIGHTS)
    planes = as_planes(graph)
    if method == "auto":
        mirrored = graph.op("Gather", planes, np.arange(SIZES_PX[method])[::-1], axis=3)
        planes = graph.op("Concat", planes, mirrored, axis=0)
    (_, first), *_, (inner, last) = islice(mobilenet_v3.blocks(graph, weights, planes), MOBILENET_BLOCKS)
    pooled = _mean_and_spread(graph, inner)
    if method == "auto":
        halved = graph.op("AveragePool", planes, kernel_shape=[2, 2], strides=[2, 2])
        *_, (inner, _) = islice(mobilenet_v3.blocks(graph, weights, halved), MOBILENET_BLOCKS)
        pooled += _mean_and_spread(graph, inner) + _dinov2_views(graph, halved)
    outputs = [graph.op("Concat", *pooled, axis=1), _mean(graph, first), _mean(graph, last)]
    # A photo runs alone, so a second row is its mirror image. That shows the same plant, with other noise.
    return Backbone(graph, *(graph.op("ReduceMean", rows, [0]) for rows in outputs))


def as_planes(graph: GraphBuilder) -> str:
    """The input as ImageNet networks take it: channels first, and standardised."""
    x = graph.floats(graph.op("Transpose", "input", perm=[0, 3, 1, 2]))
    return graph.op("Mul", graph.op("Sub", x, _IMAGENET_MEAN[:, None, None]), 1 / _IMAGENET_SD[:, None, None])


def pretrained(repository: str) -> Weights:
    """Weights from the Hugging Face hub, which is asked only if they aren't in its cache."""
    path = try_to_load_from_cache(repository, _WEIGHTS_FILE)
    if not isinstance(path, str):
        note(f"Downloading the pretrained weights {repository}. This happens once.")
        try:
            path = hf_hub_download(repository, _WEIGHTS_FILE)
        except Exception as error:  # the hub's errors and its HTTP client's share no other base
            raise InputError(
                f"Can't download the pretrained weights {repository} ({type(error).__name__}). Connect to the "
                "internet once, or copy the folder ~/.cache/huggingface from a computer that has trained this method."
            ) from error
    try:
        return load_file(path)
    except SafetensorError as error:
        folder = Path(path).parents[2]
        raise InputError(f"The pretrained weights in {folder} are damaged. Delete it, and train again.") from error


def _dinov2_views(graph: GraphBuilder, planes: str) -> list[str]:
    *_, (inner, tokens) = islice(dinov2.blocks(graph, pretrained(dinov2.WEIGHTS), planes), DINOV2_BLOCKS)
    # Standardised, or the few tokens that grow very large would be all that the mean shows.
    tokens = graph.op("LayerNormalization", tokens, np.ones(dinov2.WIDTH))
    channels_first = graph.op("Transpose", tokens, perm=[0, 2, 1])
    return [graph.op("ReduceMean", inner, [1], keepdims=0), *_mean_and_spread(graph, channels_first)]


def _mean(graph: GraphBuilder, maps: str) -> str:
    return graph.op("Flatten", graph.op("GlobalAveragePool", maps))


def _mean_and_spread(graph: GraphBuilder, maps: str) -> list[str]:
    mean = _mean(graph, maps)
    variance = graph.op("Sub", _mean(graph, graph.op("Mul", maps, maps)), graph.op("Mul", mean, mean))
    return [mean, graph.op("Sqrt", graph.op("Relu", variance))]
