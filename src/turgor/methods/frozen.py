"""Methods for photos that fit a linear head on the features of pretrained networks, which stay as they are."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from importlib.metadata import version

import numpy as np
import onnx

from turgor.core.errors import InputError
from turgor.core.files import cache_folder
from turgor.core.progress import track
from turgor.core.samples import Photo, Photos
from turgor.core.task import Fit, Options, Task
from turgor.core.threads import in_threads
from turgor.methods.backbones import DINOV2_SMALL, MOBILENET_V3, Backbone, Block
from turgor.methods.photo_head import Head, tune
from turgor.model.builder import GraphBuilder
from turgor.model.runtime import Graph
from turgor.photos.cache import FeatureCache
from turgor.photos.pretrained import Colours
from turgor.photos.recipe import PhotoRecipe

_TRIM_EVERY = 5000


@dataclass(frozen=True)
class FeatureBlock:
    """Features that get a ridge regression of their own: a backbone's last block, pooled over the photo."""

    backbone: Backbone
    side_px: int
    pool: Callable[[GraphBuilder, Block], list[str]]
    width: int


def inner_maps(backbone: Backbone, side_px: int) -> FeatureBlock:
    """The mean and spread of a convolutional network's inner activations."""
    return FeatureBlock(
        backbone, side_px, lambda graph, block: _mean_and_spread(graph, block[0]), 2 * backbone.inner_width
    )


def hidden_units(backbone: Backbone, side_px: int) -> FeatureBlock:
    """The mean of a transformer's hidden units."""
    return FeatureBlock(
        backbone,
        side_px,
        lambda graph, block: [graph.op("ReduceMean", block[0], [1], keepdims=0)],
        backbone.inner_width,
    )


def tokens(backbone: Backbone, side_px: int) -> FeatureBlock:
    """The mean and spread of a transformer's tokens."""

    def pool(graph: GraphBuilder, block: Block) -> list[str]:
        # Standardised, or the few tokens that grow very large would be all that the mean shows.
        normed = graph.op("LayerNormalization", block[1], np.ones(backbone.output_width))
        return _mean_and_spread(graph, graph.op("Transpose", normed, perm=[0, 2, 1]))

    return FeatureBlock(backbone, side_px, pool, 2 * backbone.output_width)


@dataclass(frozen=True)
class Frozen:
    blocks: tuple[FeatureBlock, ...]
    """The first is of a convolutional network, and its side is a multiple of the others'."""
    mirrored: bool = False
    """Whether to average with the mirror image, which shows the same plant with other noise."""

    @property
    def size_px(self) -> int:
        return self.blocks[0].side_px

    def recipe(self, options: Options) -> PhotoRecipe:
        return PhotoRecipe(self.size_px)

    def encode(self, photos: Photos, options: Options) -> np.ndarray:
        """A row of features for each photo. Each runs alone, as it will in prediction."""
        graph, outputs = self.write()
        network = Graph(graph.model(features=outputs["features"]).SerializeToString())

        def compute(photo: Photo) -> np.ndarray:
            return network.run(self.recipe(options).prepare(photo)[None], ["features"])[0][0]

        # Runtimes and processors round differently, and computers may share a cache: a test card tells them apart.
        card = compute(np.random.default_rng(0).integers(256, size=(600, 800, 3), dtype=np.uint8))
        decoders = " ".join(map(version, ("turgor", "pillow", "pillow-heif")))
        cache = FeatureCache(
            cache_folder("features"), sha256(network.onnx + card.tobytes() + decoders.encode()).digest()
        )

        def describe(photo: Photo) -> np.ndarray:
            try:
                return cache.fetch(photo, compute)
            except OSError as error:
                raise InputError(
                    f"{error.filename} could be read when training began, but no longer ({error.strerror}). "
                    "Run the command again: the work on the other photos is kept."
                ) from error

        features = np.empty((len(photos), len(card)), dtype=np.float32)
        for row, values in enumerate(track(in_threads(describe, photos.sources), "Describing photos", len(photos))):
            features[row] = values
            if row % _TRIM_EVERY == 0:
                cache.trim()
        cache.trim()
        return features

    def fit(self, task: Task) -> Fit:
        head, held_out, penalty = tune(task, [block.width for block in self.blocks])
        # The first backbone's means also serve to tell how alike two photos are.
        embedded = self.blocks[0].backbone.inner_width
        return Fit(
            scores=head.scores,
            graph=lambda: self._graph(head, embedded),
            held_out=held_out,
            details={"penalty": penalty},
            embed=lambda features: features[:, :embedded],
        )

    def write(self) -> tuple[GraphBuilder, dict[str, str]]:
        """A graph from one photo to its `features`, and the pooled `first` and `last` block of the first backbone."""
        graph = GraphBuilder.for_photos(self.size_px)

        @cache
        def planes(colours: Colours, side_px: int) -> str:
            if (step := self.size_px // side_px) > 1:
                whole = planes(colours, self.size_px)
                return graph.op("AveragePool", whole, kernel_shape=[step] * 2, strides=[step] * 2)
            mean, spread = np.array(colours, dtype=np.float32)[..., None, None] * 255
            x = graph.floats(graph.op("Transpose", "input", perm=[0, 3, 1, 2]))
            x = graph.op("Mul", graph.op("Sub", x, mean), 1 / spread)
            if self.mirrored:
                x = graph.op("Concat", x, graph.op("Gather", x, np.arange(side_px)[::-1], axis=3), axis=0)
            return x

        @cache
        def run(backbone: Backbone, side_px: int) -> list[Block]:
            return backbone.write(graph, planes(backbone.colours, side_px), side_px)

        pooled = [part for each in self.blocks for part in each.pool(graph, run(each.backbone, each.side_px)[-1])]
        (_, first), *_, (_, last) = run(self.blocks[0].backbone, self.size_px)
        rows = {
            "features": graph.op("Concat", *pooled, axis=1),
            "first": _mean(graph, first),
            "last": _mean(graph, last),
        }
        # A photo runs alone, so any second row is its mirror image.
        return graph, {name: graph.op("ReduceMean", values, [0]) for name, values in rows.items()}

    def _graph(self, head: Head, embedded: int) -> onnx.ModelProto:
        graph, outputs = self.write()
        features = outputs.pop("features")
        scores = graph.op("Gemm", graph.op("Sub", features, head.centre), head.weights, head.offset)
        return graph.model(scores=scores, embedding=graph.op("Slice", features, [0], [embedded], [1]), **outputs)


ONE_BACKBONE = Frozen((inner_maps(MOBILENET_V3, 320),))
TWO_BACKBONES = Frozen(
    (
        inner_maps(MOBILENET_V3, 448),
        inner_maps(MOBILENET_V3, 224),
        hidden_units(DINOV2_SMALL, 224),
        tokens(DINOV2_SMALL, 224),
    ),
    mirrored=True,
)


def _mean(graph: GraphBuilder, maps: str) -> str:
    return graph.op("Flatten", graph.op("GlobalAveragePool", maps))


def _mean_and_spread(graph: GraphBuilder, maps: str) -> list[str]:
    mean = _mean(graph, maps)
    variance = graph.op("Sub", _mean(graph, graph.op("Mul", maps, maps)), graph.op("Mul", mean, mean))
    return [mean, graph.op("Sqrt", graph.op("Relu", variance))]
