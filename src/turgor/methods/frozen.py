"""Methods for photos that fit a linear head on the features of pretrained networks, which stay as they are."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from hashlib import sha256
from importlib.metadata import version

import numpy as np

from turgor.core.errors import InputError
from turgor.core.files import cache_folder
from turgor.core.progress import track
from turgor.core.samples import Photo, Photos
from turgor.core.task import Fit, Options, Task
from turgor.core.threads import in_threads
from turgor.methods import framing, wilt
from turgor.methods.backbones import DINOV2_SMALL, MOBILENET_V3, SIGLIP_BASE, Backbone, Block
from turgor.methods.photo_head import Head, tune
from turgor.model.builder import GraphBuilder
from turgor.model.onnx_messages import ModelProto
from turgor.model.runtime import Graph
from turgor.photos.cache import FeatureCache
from turgor.photos.recipe import PhotoRecipe

_TRIM_EVERY = 5000


@dataclass(frozen=True)
class FeatureBlock:
    """Features that get a ridge regression of their own: one of a backbone's blocks, pooled over the photo."""

    backbone: Backbone
    pool: Callable[[GraphBuilder, list[Block]], list[str]]
    width: int
    transposed: bool = False
    """Whether they are averaged with those of the photo on its side, so that the direction of shadows counts less."""


def both_ways(block: FeatureBlock) -> FeatureBlock:
    return replace(block, transposed=True)


def inner_maps(backbone: Backbone, block: int) -> FeatureBlock:
    """The mean and standard deviation of a convolutional network's inner activations."""

    def pool(graph: GraphBuilder, blocks: list[Block]) -> list[str]:
        return _mean_and_sd(graph, blocks[block].inner)

    return FeatureBlock(backbone, pool, width=2 * backbone.inner_width)


def hidden_units(backbone: Backbone, block: int) -> FeatureBlock:
    """The standard deviation of a transformer's hidden units among its tokens."""

    def pool(graph: GraphBuilder, blocks: list[Block]) -> list[str]:
        return _mean_and_sd(graph, _channels_first(graph, blocks[block].inner))[1:]

    return FeatureBlock(backbone, pool, width=backbone.inner_width)


def class_token(backbone: Backbone) -> FeatureBlock:
    """A transformer's own embedding of the photo."""

    def pool(graph: GraphBuilder, blocks: list[Block]) -> list[str]:
        return [graph.op("Flatten", blocks[-1].output)]

    return FeatureBlock(backbone, pool, width=backbone.output_width)


WILT_EMBEDDING = FeatureBlock(
    SIGLIP_BASE, lambda graph, blocks: [wilt.embedding(graph, blocks)], SIGLIP_BASE.output_width
)


@dataclass(frozen=True)
class Frozen:
    size_px: int
    blocks: tuple[FeatureBlock, ...]
    """The first is of MobileNetV3, which sees the whole photo. Transformers see only the plant, at `wilt`'s size."""

    def recipe(self, options: Options) -> PhotoRecipe:
        return PhotoRecipe(self.size_px)

    def encode(self, photos: Photos, options: Options) -> np.ndarray:
        """A row of features for each photo. Each runs alone, as it will in prediction."""
        graph, outputs = self.write()
        network = Graph(graph.model(features=outputs["features"]).SerializeToString())

        def compute(photo: Photo) -> np.ndarray:
            return network.run(self.recipe(options).prepare(photo)[None], ["features"])[0][0]

        # Runtimes and processors round differently, and computers may share a cache: a test card tells them apart.
        test_card = np.random.default_rng(0).integers(256, size=(600, 800, 3), dtype=np.uint8)
        card_features = compute(test_card)
        versions = " ".join(version(package) for package in ("turgor", "pillow", "pillow-heif"))
        maker = sha256(network.onnx + card_features.tobytes() + versions.encode()).digest()
        cache = FeatureCache(cache_folder("features"), maker)

        def describe(photo: Photo) -> np.ndarray:
            try:
                return cache.fetch(photo, compute)
            except OSError as error:
                raise InputError(
                    f"{error.filename} could be read when training began, but no longer ({error.strerror}). "
                    "Run the command again: the work on the other photos is kept."
                ) from error

        features = np.empty((len(photos), len(card_features)), dtype=np.float32)
        described = track(in_threads(describe, photos.sources), "Describing photos", len(photos))
        for row, values in enumerate(described):
            features[row] = values
            if row % _TRIM_EVERY == 0:
                cache.trim()
        cache.trim()
        return features

    def fit(self, task: Task) -> Fit:
        widths = [block.width for block in self.blocks]
        zero_shot = None
        if self.blocks[-1] is WILT_EMBEDDING:
            zero_shot = np.pad(wilt.direction(), (sum(widths[:-1]), 0))
        head, held_out, chosen = tune(task, widths, zero_shot)
        # The first backbone's means also serve to tell how alike two photos are.
        embedding_width = self.blocks[0].backbone.inner_width
        return Fit(
            scores=head.scores,
            graph=lambda: self._graph(head, embedding_width),
            held_out=held_out,
            details=chosen,
            embed=lambda features: features[:, :embedding_width],
        )

    def write(self) -> tuple[GraphBuilder, dict[str, str]]:
        """A graph from one photo to its `features`, and to the pooled `first` block of the first backbone."""
        graph = GraphBuilder.for_photos(self.size_px)
        whole = framing.pixels(graph)
        zoomed = framing.zoomed(graph, whole, self.size_px, wilt.SIZE_PX)

        @cache
        def run(backbone: Backbone, *, on_its_side: bool) -> list[Block]:
            planes = whole if backbone is MOBILENET_V3 else zoomed
            if on_its_side:
                planes = graph.op("Transpose", planes, perm=[0, 1, 3, 2])
            return backbone.write(graph, framing.standardised(graph, planes, backbone.colours))

        pooled = []
        for block in self.blocks:
            values = block.pool(graph, run(block.backbone, on_its_side=False))
            if block.transposed:
                sideways = block.pool(graph, run(block.backbone, on_its_side=True))
                values = [graph.op("Mul", graph.op("Add", *pair), 0.5) for pair in zip(values, sideways, strict=True)]
            pooled += values
        first_block = run(self.blocks[0].backbone, on_its_side=False)[0]
        return graph, {"features": graph.op("Concat", *pooled, axis=1), "first": _mean(graph, first_block.output)}

    def _graph(self, head: Head, embedding_width: int) -> ModelProto:
        graph, outputs = self.write()
        features = outputs["features"]
        scores = graph.op("Gemm", graph.op("Sub", features, head.centre), head.weights, head.offset)
        embedding = graph.op("Slice", features, [0], [embedding_width], [1])
        return graph.model(scores=scores, embedding=embedding, first=outputs["first"], last=embedding)


ONE_BACKBONE = Frozen(size_px=256, blocks=(inner_maps(MOBILENET_V3, block=11), inner_maps(MOBILENET_V3, block=12)))
THREE_BACKBONES = Frozen(
    size_px=448,
    blocks=(
        both_ways(inner_maps(MOBILENET_V3, block=12)),
        hidden_units(DINOV2_SMALL, block=10),
        both_ways(hidden_units(SIGLIP_BASE, block=8)),
        class_token(DINOV2_SMALL),
        WILT_EMBEDDING,
    ),
)


def _channels_first(graph: GraphBuilder, tokens: str) -> str:
    return graph.op("Transpose", tokens, perm=[0, 2, 1])


def _mean(graph: GraphBuilder, maps: str) -> str:
    return graph.op("Flatten", graph.op("GlobalAveragePool", maps))


def _mean_and_sd(graph: GraphBuilder, maps: str) -> list[str]:
    mean = _mean(graph, maps)
    variance = graph.op("Sub", _mean(graph, graph.op("Mul", maps, maps)), graph.op("Mul", mean, mean))
    return [mean, graph.op("Sqrt", graph.op("Relu", variance))]
