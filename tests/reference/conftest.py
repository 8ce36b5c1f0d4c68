"""A stand-in for `wilt` that reads its score from a simulated photo's red, so that tests can choose the scores."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from turgor.core.target import WILT_LABELS, Target
from turgor.model.builder import GraphBuilder
from turgor.model.guard import Guard, Limit
from turgor.model.manifest import Provenance
from turgor.model.model import Model
from turgor.model.reference.wilt import calibration
from turgor.model.runtime import Graph
from turgor.photos.recipe import PhotoRecipe

SIDE_PX, LEVELS_PER_UNIT = 32, 20


@pytest.fixture(scope="session")
def wilt_by_red():
    graph = GraphBuilder.for_photos(SIDE_PX)
    colours = graph.op("ReduceMean", graph.floats(), [1, 2], keepdims=0)
    halves = np.array([-0.5, 0.5]) / LEVELS_PER_UNIT
    network = graph.model(scores=graph.affine(colours, np.outer([1, 0, 0], halves), -128 * halves), embedding=colours)
    return Model(
        method="wilt",
        target=Target("wilt", "ordered", WILT_LABELS),
        recipe=PhotoRecipe(SIDE_PX),
        calibration=calibration(),
        guard=Guard({"dark": Limit("brightness", "too dark", 0.3, 0.25, 0.1)}),
        validation=None,
        findings=(),
        details={},
        provenance=Provenance("", 0, 0, None, 0, "", {}, "tests"),
        graph=Graph(network.SerializeToString()),
        arrays={},
        ready_made="wilt",
    )


@pytest.fixture
def photos(tmp_path):
    """photos("folder", {"name": score}, column=[...]) writes them, and gives their table. None is a black photo."""
    rng = np.random.default_rng(0)

    def write(folder, scores, **columns):
        (tmp_path / folder).mkdir(exist_ok=True)
        for name, score in scores.items():
            pixels = rng.integers(90, 256, (8, 8, 3), dtype=np.uint8).repeat(4, 0).repeat(4, 1)
            pixels[..., 0] = round(128 + LEVELS_PER_UNIT * (score or 0))
            Image.fromarray(pixels * (score is not None)).save(tmp_path / folder / f"{name}.png")
        return pd.DataFrame({"file": [str(tmp_path / folder / f"{name}.png") for name in scores], **columns})

    return write
