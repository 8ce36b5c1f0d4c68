from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from turgor.core.target import Target
from turgor.core.task import Task
from turgor.methods.photo_head import PENALTIES, ridges, tune

VIEWS = (30, 20)
CLASSES = Target("wilt", "ordered", ("none", "some", "much"))


def simulated(rows, plants, signal=1.0):
    rng = np.random.default_rng(0)
    y = rng.choice(3, rows, p=[0.6, 0.3, 0.1])
    x = (rng.normal(size=(rows, 50)) + signal * y[:, None] * rng.normal(size=50)) * rng.uniform(0.1, 9, 50) + 5
    return Task(x.astype(np.float32), y, np.arange(rows) % plants, CLASSES)


def as_value(task):
    return replace(task, y=task.y * -0.8 - 1.5, target=Target("potential_mpa", "value"))


@pytest.mark.parametrize("rows", [15, 25, 200])
def test_the_head_is_the_mean_of_one_weighted_ridge_a_view(rows):
    task, expected = simulated(rows, 5), []
    for view in np.split(task.x.astype(float), [30], axis=1):
        scaled = view / (view.std(0) + 0.1 * view.std(0).mean()) / np.sqrt(view.shape[1])
        expected.append(Ridge(0.3).fit(scaled, np.eye(3)[task.y], task.weights()).predict(scaled))
    assert np.allclose(ridges(task, VIEWS, [0.3])[0].scores(task.x), np.mean(expected, axis=0), atol=1e-4)


@pytest.mark.parametrize("plants", [4, 40])
def test_a_plants_labels_never_reach_its_held_out_scores(plants):
    task = simulated(120, plants, signal=0)
    # Every plant is unmistakable and has one label, so a leak would score perfectly.
    marks = 20 * np.eye(50, dtype=np.float32)[task.plants] * task.x.std(axis=0)
    task = replace(task, x=task.x + marks, y=task.plants % 3)
    head, held_out, _ = tune(task, VIEWS)
    assert (head.scores(task.x).argmax(axis=1) == task.y).mean() > 0.8
    assert (held_out.argmax(axis=1) == task.y).mean() < 0.5


def test_noise_is_penalised_more_than_signal():
    noise, signal = (as_value(simulated(100, 20, signal)) for signal in (0, 1))
    assert tune(noise, VIEWS)[2] == max(PENALTIES) > tune(signal, VIEWS)[2]


@pytest.mark.parametrize("kind", ["classes", "ordered"])
def test_a_signal_that_only_a_light_penalty_finds_is_found(kind):
    task = replace(simulated(200, 20, signal=0), target=replace(CLASSES, kind=kind))
    # The class shows only in the small difference between two features.
    task.x[:, 0] = task.x[:, 1] + 0.1 * task.x[:, 1].std() * task.y
    assert tune(task, VIEWS)[2] == min(PENALTIES)


def test_a_value_keeps_its_units():
    task = as_value(simulated(200, 20))
    assert np.abs(tune(task, VIEWS)[1][:, 0] - task.y).mean() < 0.15


def test_an_absent_class_is_never_chosen():
    task = simulated(100, 10)
    task = task[np.flatnonzero(task.y != 1)]
    assert set(tune(task, VIEWS)[0].scores(task.x).argmax(axis=1)) == {0, 2}


def test_features_that_never_vary_give_finite_scores():
    task = simulated(30, 5)
    assert np.isfinite(tune(replace(task, x=np.zeros_like(task.x)), VIEWS)[1]).all()
