from dataclasses import replace

import numpy as np
import pytest

torch = pytest.importorskip("torch")

import turgor
from turgor.core.target import Target
from turgor.core.task import Options, Task
from turgor.model.runtime import Graph
from turgor.nets import spectral
from turgor.nets.loop import stopping_splits
from turgor.spectra.grid import shifted
from turgor.stats.metrics import headline

TARGETS = {
    "classes": Target("y", "classes", ("wet", "dry")),
    "ordered": Target("y", "ordered", ("none", "low", "high")),
    "value": Target("y", "value"),
}


def simulated(kind, bands, rows=120, **options):
    """A water band whose depth is the target, under a brightness that varies far more."""
    rng, axis = np.random.default_rng(0), np.linspace(0, 1, bands)
    water = rng.random(rows)
    x = rng.uniform(0.3, 0.6, (rows, 1)) - 0.03 * water[:, None] * np.exp(-(((axis - 0.6) / 0.1) ** 2))
    x += rng.normal(0, 0.001, x.shape)
    y = 900 + 50 * water if kind == "value" else (water * TARGETS[kind].width).astype(int)
    return Task(x.astype(np.float32), y, np.arange(rows) // 2, TARGETS[kind], Options(**options))


@pytest.mark.parametrize(
    ("method", "kind", "bands"), [("sp-net", "classes", 40), ("sp-net", "value", 40), ("cnn", "ordered", 2151)]
)
@pytest.mark.slow
def test_learns_each_kind_of_target(method, kind, bands):
    task = simulated(kind, bands, method=method, epochs=14 if kind == "value" else 8)
    fit, new = spectral.fit(task[np.arange(80)]), task[np.arange(80, 120)]
    scores = fit.scores(new.x)
    assert headline(new.y, scores[:, 0] if kind == "value" else scores.argmax(axis=1), task.target) > 0.7
    assert np.isfinite(fit.held_out).all()
    assert ("validation_accuracy" in fit.details["curves"][0]) == (kind != "value")


@pytest.mark.parametrize(("method", "kind", "bands"), [("sp-net", "value", 40), ("cnn", "ordered", 2151)])
@pytest.mark.slow
def test_the_graph_gives_the_networks_scores(method, kind, bands):
    task = simulated(kind, bands, method=method, epochs=4)
    fit = spectral.fit_splits(task, stopping_splits(task)[:2])
    graph, scores = Graph(fit.graph().SerializeToString()), fit.scores(task.x)
    for rows in (1, 40):
        np.testing.assert_allclose(graph.run(task.x[:rows])[0], scores[:rows], atol=1e-4, rtol=1e-6)


@pytest.mark.slow
def test_a_shift_of_a_nanometre_hardly_moves_the_answer():
    task, nm = simulated("value", 100, method="cnn", epochs=8), np.linspace(600, 1000, 100)
    red_edge = 0.4 / (1 + np.exp((715 - nm) / 10))
    task = replace(task, x=(task.x + red_edge).astype(np.float32), wavelengths_nm=nm)
    known, new = task[np.arange(80)], task[np.arange(80, 120)]

    def moved(fit):
        return np.abs(fit.scores(shifted(new.x, nm, np.ones(len(new)))) - fit.scores(new.x)).mean()

    fit = spectral.fit(known)
    assert headline(new.y, fit.scores(new.x)[:, 0], task.target) > 0.7
    assert moved(fit) < 0.1 * moved(spectral.fit(replace(known, wavelengths_nm=None)))


def test_the_papers_schedule_takes_no_notice_of_wavelengths():
    task = simulated("classes", 20, rows=30, method="cnn", epochs=1, schedule="paper")
    placed = replace(task, wavelengths_nm=np.linspace(400, 1000, 20))
    assert np.array_equal(spectral.fit(task).scores(task.x), spectral.fit(placed).scores(task.x))


def test_the_seed_alone_decides_the_model():
    task = simulated("classes", 20, rows=30, method="sp-net", epochs=1)
    first = spectral.fit(task).scores(task.x)
    before = torch.manual_seed(5).get_state()
    assert np.array_equal(first, spectral.fit(task).scores(task.x))
    assert torch.equal(before, torch.get_rng_state())
    other = replace(task, options=replace(task.options, seed=1))
    assert not np.array_equal(first, spectral.fit(other).scores(task.x))


@pytest.mark.parametrize(("rows", "bands"), [(4, 1), (12, 3)])
def test_few_rows_and_constant_bands_give_finite_scores(rows, bands):
    task = simulated("value", bands, rows, method="sp-net", epochs=1)
    task = replace(task, wavelengths_nm=500.0 + 10 * np.arange(bands))
    task.x[:, 0] = 0.3
    assert np.abs(spectral.fit(task).scores(task.x + 0.01) - 925).max() < 100


def test_many_spectra_need_only_one_network():
    assert spectral.fit(simulated("classes", 8, 5000, method="cnn", epochs=1)).details["networks"] == 1


def test_the_plain_module_has_the_papers_parts():
    net = turgor.nets.SPNet()
    assert net(torch.randn(3, 211)).shape == (3, 2)
    assert {layer.out_channels for layer in net.modules() if isinstance(layer, torch.nn.Conv1d)} == {32}
    assert [layer.p for layer in net.modules() if isinstance(layer, torch.nn.Dropout)] == [0.5]
    x = torch.tensor([[[1.0, 3.0]]])
    assert torch.allclose(net.blocks[-1](x), x * torch.sigmoid(torch.tensor(3.0 * 2.0)))
