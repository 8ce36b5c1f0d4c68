"""The ready-made model `wilt`: SigLIP's embedding of a photo, held against those of some sentences.

scripts/build_wilt.py makes its arrays.
"""

from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from turgor.core.files import file_digest
from turgor.core.target import WILT_LABELS, Target
from turgor.methods import framing
from turgor.methods.backbones import SIGLIP_BASE, Block
from turgor.model.builder import GraphBuilder
from turgor.model.guard import PREFIX, Guard, Limit
from turgor.model.manifest import Provenance
from turgor.model.model import Model
from turgor.model.reference.wilt import calibration
from turgor.model.runtime import Graph
from turgor.photos.quality import RULES
from turgor.photos.recipe import PhotoRecipe

ARRAYS = Path(__file__).with_name("wilt.safetensors")
SIZE_PX = 224

_NO_PLANT = "the photo seems to show no plant: fill more of it with the plant's leaves"


def embedding(graph: GraphBuilder, tower: list[Block]) -> str:
    return graph.op("LpNormalization", graph.op("Flatten", tower[-1].output))


@cache
def direction() -> np.ndarray:
    """A unit embedding's product with this is its wilt score. It comes from sentences alone."""
    return load_file(ARRAYS)["direction"]


@cache
def load() -> Model:
    arrays = load_file(ARRAYS)
    return Model(
        method="wilt",
        target=Target("wilt", "ordered", WILT_LABELS),
        recipe=PhotoRecipe(SIZE_PX, bicubic=True),
        calibration=calibration(),
        guard=_guard(),
        validation=None,
        findings=(),
        details={},
        provenance=Provenance(
            created="2027-01-01T00:00:00+00:00",
            samples=0,
            plants=0,
            group=None,
            seed=0,
            data_sha256=file_digest(ARRAYS),
            versions={},
            trained_for="visible wilt in any crop, not early stress",
        ),
        graph=_graph(),
        arrays={PREFIX + name: arrays[name].astype(np.float32) for name in ("plants", "others")},
        ready_made="wilt",
    )


def _guard() -> Guard:
    """It has no training photos to compare with, so it refuses only what shows no plant."""

    def limit(name: str, usual: float, refused: float, impossible: float | None = None) -> Limit:
        return Limit(RULES[name].measure, RULES[name].reason, usual, refused, impossible)

    return Guard(
        {
            "dark": limit("dark", 0.3, 0.25, 0.1),
            "bright": limit("bright", 0.06, 0.04, 0.02),
            "flat": limit("flat", 0.03, 0.02, 0.01),
            "no_plant": Limit("no_plant", _NO_PLANT, 1.0, 1.5, None),
            "blurred": limit("blurred", 0.03, 0.02),
        }
    )


def _graph() -> Graph:
    graph = GraphBuilder.for_photos(SIZE_PX)
    tower = SIGLIP_BASE.write(graph, framing.standardised(graph, framing.pixels(graph), SIGLIP_BASE.colours))
    last = embedding(graph, tower)
    network = graph.model(
        scores=graph.op("MatMul", last, np.outer(direction(), [-0.5, 0.5])),
        embedding=last,
        first=graph.op("ReduceMean", tower[0].output, [1], keepdims=0),
        last=last,
    )
    return Graph(network.SerializeToString())
