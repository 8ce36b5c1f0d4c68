"""`fast` and `auto` for photos: a linear head on the features of pretrained networks that stay as they are."""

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
from turgor.methods.backbones.features import EMBEDDING, SIZES_PX, VIEWS, backbone
from turgor.methods.photo_head import Head, tune
from turgor.model.runtime import Graph
from turgor.photos.cache import FeatureCache
from turgor.photos.recipe import PhotoRecipe

_TRIM_EVERY = 5000


def recipe(options: Options) -> PhotoRecipe:
    return PhotoRecipe(SIZES_PX[options.method])


def encode(photos: Photos, options: Options) -> np.ndarray:
    """A row of features for each photo. Each runs alone, as it will in prediction."""
    body = backbone(options.method)
    network = Graph(body.graph.model(features=body.features).SerializeToString())

    def compute(photo: Photo) -> np.ndarray:
        return network.run(recipe(options).prepare(photo)[None], ["features"])[0][0]

    # Runtimes and processors round differently, and computers may share a cache: a test card tells them apart.
    card = compute(np.random.default_rng(0).integers(256, size=(600, 800, 3), dtype=np.uint8))
    decoders = " ".join(map(version, ("turgor", "pillow", "pillow-heif")))
    cache = FeatureCache(cache_folder("features"), sha256(network.onnx + card.tobytes() + decoders.encode()).digest())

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


def fit(task: Task) -> Fit:
    head, held_out, penalty = tune(task, VIEWS[task.options.method])
    return Fit(
        scores=head.scores,
        graph=lambda: _graph(task.options.method, head),
        held_out=held_out,
        details={"penalty": penalty},
        embed=lambda features: features[:, :EMBEDDING],
    )


def _graph(method: str, head: Head) -> onnx.ModelProto:
    body = backbone(method)
    op = body.graph.op
    scores = op("Gemm", op("Sub", body.features, head.centre), head.weights, head.offset)
    embedding = op("Slice", body.features, [0], [EMBEDDING], [1])
    return body.graph.model(scores=scores, embedding=embedding, first=body.first, last=body.last)
