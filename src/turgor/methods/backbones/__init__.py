"""A record for each pretrained network that stays frozen. They are written to ONNX without torch."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from safetensors.numpy import load_file

from turgor.methods.backbones import dinov2, mobilenet_v3, siglip
from turgor.methods.backbones.vision_transformer import VisionTransformer
from turgor.model.builder import GraphBuilder, Weights
from turgor.photos.pretrained import CENTRED, IMAGENET, Colours, HubPart, HubWeights


class Block(NamedTuple):
    """The names, in a graph, of a block's wide inner activations and of its narrow output."""

    inner: str
    output: str


@dataclass(frozen=True)
class Backbone:
    weights: HubWeights
    colours: Colours
    writer: Callable[[GraphBuilder, Weights, str], Iterator[tuple[str, str]]]
    """From standardised planes. It writes only the blocks that are asked for."""
    depth: int
    """The blocks that are run. Wilting shows in the texture of leaves, which middle layers describe and the last
    layers, trained to tell one object from another, learn to ignore."""
    inner_width: int
    output_width: int
    converted: Callable[[Weights], Weights] = dict
    """From the file's weights to those that the writer reads."""

    def write(self, graph: GraphBuilder, planes: str) -> list[Block]:
        """Add the first `depth` blocks to a graph."""
        weights = self.converted(load_file(self.weights.fetch()))
        blocks = islice(self.writer(graph, weights, planes), self.depth)
        return [Block(inner, output) for inner, output in blocks]


# All are under the Apache-2.0 licence.
MOBILENET_V3 = Backbone(
    HubWeights(
        "timm/mobilenetv3_large_100.ra_in1k",
        revision="96f46a1c52932f27492dff66c72378eb99b443a7",
        sha256="f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85",
    ),
    colours=IMAGENET,
    writer=mobilenet_v3.blocks,
    depth=13,
    inner_width=672,
    output_width=160,
)

DINOV2_SMALL = Backbone(
    HubWeights(
        "timm/vit_small_patch14_dinov2.lvd142m",
        revision="4610ca143709d58a633b6397a74412c2c3842454",
        sha256="04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081",
    ),
    colours=IMAGENET,
    writer=VisionTransformer(heads=6, activation="Gelu"),
    depth=13,
    inner_width=1536,
    output_width=384,
    converted=dinov2.as_plain_transformer,
)

SIGLIP_BASE = Backbone(
    HubPart(
        "google/siglip-base-patch16-224",
        revision="7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
        sha256="c8fab9e7f05dc2d1c48f3a6512e4d579d7ec8e92171908fcef02afabe7e86ab0",
        prefix=siglip.PREFIX,
    ),
    colours=CENTRED,
    writer=VisionTransformer(heads=12, activation="FastGelu"),
    depth=13,
    inner_width=3072,
    output_width=768,
    converted=siglip.with_timm_names,
)
