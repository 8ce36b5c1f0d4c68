"""Simulated plants, small models of them, and real turgor servers and processes."""

import io
import subprocess
import sys
import time
from contextlib import ExitStack
from types import SimpleNamespace
from urllib.parse import urlsplit

import httpx
import numpy as np
import onnx
import pandas as pd
import pytest
from PIL import Image

import turgor
from turgor.core.target import WILT_LABELS, Target
from turgor.core.task import Fit
from turgor.methods import registry
from turgor.model.builder import IR_VERSION, OPSET, GraphBuilder
from turgor.model.decisions.policy import Policy
from turgor.model.drift import Drift
from turgor.model.guard import Guard, Limit
from turgor.model.manifest import Provenance
from turgor.model.model import Model
from turgor.model.reference.wilt import calibration
from turgor.model.runtime import Graph
from turgor.photos.recipe import PhotoRecipe
from turgor.spectra.simulate import drought_trial

SIDE_PX = 64
WILT_SIDE_PX, LEVELS_PER_UNIT = 32, 20


def simulated_canopy(dryness, seed, size=(160, 120)):
    """Blotches of green that yellow with dryness, lit from above, so that a picture on its side scores otherwise."""
    rng = np.random.default_rng(seed)
    blotches = Image.fromarray(rng.uniform(0.55, 1.3, (18, 24)).astype(np.float32)).resize(
        size, Image.Resampling.BICUBIC
    )
    light = np.asarray(blotches) * np.linspace(1.15, 0.85, size[1])[:, None]
    colour = np.array([55 + 55 * dryness, 145, 50]) + rng.normal(0, 2, 3)
    return (light[..., None] * colour).clip(0, 255).astype(np.uint8)


def _quarter_colours(photos, options):
    pixels = np.array([PhotoRecipe(SIDE_PX).prepare(photo) for photo in photos.sources], np.float32)
    return pixels.reshape(-1, 2, SIDE_PX // 2, 2, SIDE_PX // 2, 3).mean((2, 4)).transpose(0, 3, 1, 2).reshape(-1, 12)


def _fit_colours(task):
    """A photo method that needs no torch: ridge regression on the colours of the four quarters."""
    x = task.x.astype(float)
    weights = np.linalg.solve(x.T @ x + 300 * np.eye(12), x.T @ task.columns()).astype(np.float32)
    half = SIDE_PX // 2
    graph = onnx.parser.parse_model(f"""
        <ir_version: {IR_VERSION}, opset_import: ["": {OPSET}]>
        colours (uint8[N, {SIDE_PX}, {SIDE_PX}, 3] input) => (float[N, K] scores, float[N, 12] embedding) {{
            real = Cast<to = 1>(input)
            planes = Transpose<perm = [0, 3, 1, 2]>(real)
            quarters = AveragePool<kernel_shape = [{half}, {half}], strides = [{half}, {half}]>(planes)
            embedding = Flatten(quarters)
            scores = MatMul(embedding, weights)
        }}""")
    graph.graph.initializer.append(onnx.numpy_helper.from_array(weights, "weights"))
    return Fit(lambda rows: rows @ weights, lambda: graph, task.x @ weights, embed=lambda rows: rows)


@pytest.fixture(scope="session")
def canopy():
    return simulated_canopy


@pytest.fixture(scope="session")
def photo_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    for seed in range(60):
        dryness = seed % 2 + np.random.default_rng(seed).normal(0, 0.15)
        Image.fromarray(simulated_canopy(dryness, seed)).save(folder / f"{seed}.jpg")
    labels = {"file": [f"{seed}.jpg" for seed in range(60)], "stress": ["normal", "early_drought"] * 30}
    pd.DataFrame(labels).assign(plant=range(60)).to_csv(folder / "labels.csv", index=False)
    method = SimpleNamespace(recipe=lambda options: PhotoRecipe(SIDE_PX), encode=_quarter_colours, fit=_fit_colours)
    with pytest.MonkeyPatch.context() as patch:
        record = registry.Method("photos", "colours", "turgor.methods.colours", "ridge on colours")
        patch.setattr(registry, "REGISTRY", [*registry.REGISTRY, record])
        patch.setitem(sys.modules, "turgor.methods.colours", method)
        model = turgor.train(folder / "labels.csv", method="colours", validate=False, trained_for="simulated canopies")
    model.save(folder / "canopy.turgor")
    return folder / "canopy.turgor"


@pytest.fixture(scope="session")
def wilt_by_red():
    """A stand-in for `wilt` that reads its score from a simulated photo's red, so that tests can choose the scores."""
    graph = GraphBuilder.for_photos(WILT_SIDE_PX)
    colours = graph.op("ReduceMean", graph.floats(), [1, 2], keepdims=0)
    halves = np.array([-0.5, 0.5]) / LEVELS_PER_UNIT
    network = graph.model(scores=graph.affine(colours, np.outer([1, 0, 0], halves), -128 * halves), embedding=colours)
    return Model(
        method="wilt",
        target=Target("wilt", "ordered", WILT_LABELS),
        recipe=PhotoRecipe(WILT_SIDE_PX),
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


def wilt_pixels(score, rng):
    """A simulated photo to which `wilt_by_red` gives this score. None is a black one."""
    pixels = rng.integers(90, 256, (8, 8, 3), dtype=np.uint8).repeat(4, 0).repeat(4, 1)
    pixels[..., 0] = round(128 + LEVELS_PER_UNIT * (score or 0))
    return pixels * (score is not None)


def _spectra_model(path, target):
    turgor.train(drought_trial(), target=target, method="plsda", validate=False, trained_for="simulated leaves").save(
        path
    )
    return path


@pytest.fixture(scope="session")
def leaf_model(tmp_path_factory):
    return _spectra_model(tmp_path_factory.mktemp("models") / "leaf.turgor", "stress")


@pytest.fixture(scope="session")
def value_model(tmp_path_factory):
    return _spectra_model(tmp_path_factory.mktemp("models") / "potential.turgor", "water_potential_mpa")


@pytest.fixture(scope="session")
def leaves(leaf_model):
    """Simulated spectra of new plants that the model is sure about: `wet` and `dry`, each a frame of bands."""
    trial = drought_trial(plants=40, days=3, seed=5)
    found = turgor.load(leaf_model).predict(trial)
    bands = trial.iloc[:, 6:]
    return SimpleNamespace(wet=bands[found.p_normal > 0.95], dry=bands[found.p_early_drought > 0.95])


@pytest.fixture
def spawn():
    """Start `python ARGUMENTS`. Whatever still runs at the end of the test is killed."""
    started = []

    def start(*arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        started.append(subprocess.Popen([sys.executable, *map(str, arguments)], **options))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture(scope="session")
def until():
    def wait(condition, patience_s=90):
        deadline = time.monotonic() + patience_s
        while not (found := condition()):
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.02)
        return found

    return wait


@pytest.fixture
def drifting(monkeypatch):
    """Call it to have a batch taken for drifted beyond bounds where `test` of its number of inputs is true."""

    def patch(test=lambda inputs: inputs >= 8):
        monkeypatch.setattr(Drift, "found", property(lambda drift: test(drift.inputs)))
        monkeypatch.setattr(Policy, "bounds_drift", False)

    return patch


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """A real server on loopback, in a thread, and a client for it."""
    with ExitStack() as stack:

        def start(*models, token=None, history=tmp_path / "history.sqlite", **options):
            if token:
                monkeypatch.setenv("TURGOR_TOKEN", token)
                options["name"] = "shed.test"
            server = stack.enter_context(turgor.serve(*models, port=0, history=history, **options))
            link = urlsplit(server.links[0])
            address = f"{link.scheme}://127.0.0.1:{link.port}"
            return stack.enter_context(httpx.Client(base_url=address, timeout=60, trust_env=False, verify=False))

        yield start


@pytest.fixture(scope="session")
def photo(canopy):
    def encoded(dryness, seed, **options):
        Image.fromarray(canopy(dryness, seed)).save(file := io.BytesIO(), "JPEG", **options)
        return file.getvalue()

    return encoded
