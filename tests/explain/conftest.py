"""Simulated photos with a signal in a known place, and a photo method that needs no torch."""

import sys
from types import SimpleNamespace

import numpy as np
import onnx
import pandas as pd
import pytest
from PIL import Image, ImageDraw

from turgor.core.task import Fit
from turgor.io import read
from turgor.methods import registry
from turgor.model.builder import IR_VERSION, OPSET
from turgor.model.runtime import Graph
from turgor.photos.recipe import PhotoRecipe
from turgor.steps.train import train

RECIPE = PhotoRecipe(48)
# As (left, top, right, bottom) in a photo of 160 by 120: a yellow patch on the plant, or a blue tag on the soil.
MARKS = {"leaf": ((20, 30, 48, 54), (205, 205, 40)), "soil": ((120, 80, 148, 104), (40, 60, 220))}


def scene(seed, mark=None):
    """A plant that fills the left of the picture."""
    rng, image = np.random.default_rng(seed), Image.new("RGB", (160, 120), (120, 95, 75))
    draw = ImageDraw.Draw(image)
    for x, y in rng.integers((80, 0), (160, 120), (25, 2)):
        draw.ellipse([x, y, x + 9, y + 7], fill=tuple(np.array([120, 95, 75]) + rng.integers(-45, 45)))
    for x, y in rng.integers((0, 0), (55, 105), (70, 2)):
        draw.ellipse([x, y, x + 24, y + 14], fill=(60, int(rng.integers(100, 160)), 45))
    if mark:
        draw.rectangle(MARKS[mark][0], fill=MARKS[mark][1])
    return image


def _graph(weights, offset):
    """A linear model of the yellowest and the bluest spot."""
    graph = onnx.parser.parse_model(f"""
        <ir_version: {IR_VERSION}, opset_import: ["": {OPSET}]>
        spots (uint8[N, 48, 48, 3] input)
            => (float[N, K] scores, float[N, 2] embedding, float[N, 3] first, float[N, 2] last) {{
            planes = Transpose<perm = [0, 3, 1, 2]>(input)
            real = Cast<to = 1>(planes)
            means = GlobalAveragePool(real)
            first = Flatten(means)
            hues = Conv(real, kernels)
            peaks = GlobalMaxPool(hues)
            embedding = Flatten(peaks)
            last = Identity(embedding)
            scores = Gemm(embedding, weights, offset)
        }}""")
    kernels = np.multiply.outer([[1, 1, -2], [-1, -1, 2]], np.ones((5, 5))) / 2500
    for name, values in {"kernels": kernels, "weights": weights, "offset": offset}.items():
        graph.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(values), name))
    return graph


def _encode(photos, options):
    graph = Graph(_graph(np.eye(2), np.zeros(2)).SerializeToString())
    return graph.run(np.stack([RECIPE.prepare(photo) for photo in photos.sources]), ["embedding"])[0]


def _fit(task):
    x, y = task.x - task.x.mean(axis=0), task.columns()
    weights = np.linalg.solve(x.T @ x + np.eye(2), x.T @ y)
    offset = y.mean(axis=0) - task.x.mean(axis=0) @ weights

    def scores(rows):
        return rows @ weights + offset

    return Fit(scores, lambda: _graph(weights, offset), scores(task.x), embed=lambda rows: rows)


def _train_on_photos(samples, target="stress", validate=True):
    """It stands in for `fast`, and so is explained with as many predictions."""
    with pytest.MonkeyPatch.context() as patch:
        record = registry.Method("photos", "fast", "turgor.methods.spots", "two spot filters", quick_to_predict=True)
        patch.setattr(registry, "REGISTRY", [record])
        method = SimpleNamespace(recipe=lambda options: RECIPE, encode=_encode, fit=_fit)
        patch.setitem(sys.modules, "turgor.methods.spots", method)
        return train(samples, target=target, group="plant", method="fast", validate=validate)


def _marked(folder, mark):
    """Every second photo is dry and has the mark; photo 1 is mislabelled. The table gives absolute paths."""
    exif = Image.Exif()
    exif[271] = "a camera's secret"
    for number in range(24):
        scene(number, mark if number % 2 else None).save(folder / f"{number}.jpg", quality=92, exif=exif)
    table = pd.DataFrame({"file": [folder / f"{number}.jpg" for number in range(24)], "plant": np.arange(24) // 3})
    table["stress"] = ["wet", "wet", *["wet", "dry"] * 11]
    table["potential"] = -0.5 - np.arange(24) % 2 - np.arange(24) / 100
    table.to_csv(folder / "labels.csv", index=False)
    trained = _train_on_photos(read(folder / "labels.csv"))
    trained.save(folder / "model.turgor")
    return SimpleNamespace(trained=trained, folder=folder, table=folder / "labels.csv", model=folder / "model.turgor")


@pytest.fixture(scope="session")
def simulated():
    return SimpleNamespace(scene=scene, marks=MARKS, train=_train_on_photos)


@pytest.fixture(scope="session")
def leaf_marked(tmp_path_factory):
    return _marked(tmp_path_factory.mktemp("private folder"), "leaf")


@pytest.fixture(scope="session")
def soil_marked(tmp_path_factory):
    return _marked(tmp_path_factory.mktemp("soil"), "soil")
