from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from turgor.core.calibration import interpret
from turgor.core.target import Target
from turgor.core.task import Task
from turgor.methods.photo_head import PENALTIES, ridges, tune
from turgor.stats.calibration import calibrate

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
        pull = 0.1 + 20 / rows
        scaled = view * (1 + pull) / (view.std(0) + pull * view.std(0).mean()) / np.sqrt(view.shape[1])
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
    assert tune(noise, VIEWS)[2]["penalty"] == max(PENALTIES) > tune(signal, VIEWS)[2]["penalty"]


@pytest.mark.parametrize("kind", ["classes", "ordered"])
def test_a_signal_that_only_a_light_penalty_finds_is_found(kind):
    task = replace(simulated(200, 20, signal=0), target=replace(CLASSES, kind=kind))
    # The class shows only in the small difference between two features.
    task.x[:, 0] = task.x[:, 1] + 0.1 * task.x[:, 1].std() * task.y
    assert tune(task, VIEWS)[2]["penalty"] == min(PENALTIES)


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


def with_start(task, related):
    """The first feature becomes a score learnt elsewhere, which follows the labels or is noise."""
    x = task.x.copy()
    x[:, 0] = np.random.default_rng(1).normal(size=len(task)) * 0.3 + related * task.y
    return replace(task, x=x), np.eye(50, dtype=np.float32)[0]


@pytest.mark.parametrize("form", [lambda task: task, as_value, lambda task: replace(task, y=2 - task.y)])
def test_ten_labels_gain_from_a_start_whatever_the_target_and_its_direction(form):
    task, start = with_start(simulated(300, 300, signal=0), related=True)
    task, rows = form(task), np.concatenate([np.flatnonzero(task.y == code)[:4] for code in range(3)])[:10]
    ranks = np.arange(task.target.width) if task.target.classes else np.ones(1)
    without, helped = (tune(task[rows], VIEWS, each)[0].scores(task.x) @ ranks for each in (None, start))
    assert np.corrcoef(helped, task.y)[0, 1] > 0.8 > np.corrcoef(without, task.y)[0, 1]


@pytest.mark.parametrize("telling, idle", [(slice(0, 20), slice(30, 50)), (slice(30, 50), slice(0, 20))])
def test_the_blocks_at_one_end_are_dropped_where_only_those_at_the_other_tell(telling, idle):
    rng = np.random.default_rng(0)
    y, x = rng.normal(size=300), rng.normal(size=(300, 50)).astype(np.float32)
    x[:, telling] += y[:, None]
    start = np.eye(50, dtype=np.float32)[25]
    head, _, _ = tune(Task(x, y, np.arange(300), Target("potential_mpa", "value")), [10] * 5, start)
    assert np.abs(head.weights[idle]).max() < 1e-3 * np.abs(head.weights[telling]).mean()


def test_a_start_that_does_not_help_gets_hardly_a_share():
    task, start = with_start(as_value(simulated(60, 20)), related=False)
    assert tune(task, VIEWS, start)[2]["wilt_share"] < 0.05


def test_a_few_labels_reach_both_ends_of_an_ordered_scale():
    rng, y = np.random.default_rng(0), np.arange(300) % 5
    x = (rng.normal(size=(300, 50)) + 0.3 * y[:, None]).astype(np.float32)
    task = Task(x, y, np.arange(300), Target("wilt", "ordered", tuple("01234")))
    found = tune(task[np.arange(10)], VIEWS)[0].scores(x).argmax(axis=1)
    assert (found == y)[y % 4 == 0].mean() > 0.8 and (np.abs(found - y) <= 1).mean() > 0.9


def test_held_out_scores_of_noise_show_no_skill_even_where_a_fold_lacks_a_class():
    rng, y, target = np.random.default_rng(0), np.arange(10) // 2, Target("wilt", "ordered", tuple("01234"))
    tasks = (Task(rng.normal(size=(10, 50)).astype(np.float32), y, y, target) for _ in range(30))
    assert np.mean([np.corrcoef(tune(task, VIEWS)[1] @ np.arange(5), y)[0, 1] for task in tasks]) < 0.15


def test_calibration_keeps_the_classes_that_a_few_labels_show_on_one_plant_only():
    rng, y, target = np.random.default_rng(0), np.arange(300) % 5, Target("wilt", "ordered", tuple("01234"))
    x, plants = (
        (rng.normal(size=(300, 50)) + 0.3 * y[:, None]).astype(np.float32),
        np.array([0, 0, 2, 3, 4, 1, 1, 2, 3, 4]),
    )
    head, held_out, _ = tune(Task(x[:10], y[:10], plants, target), VIEWS)
    found = interpret(calibrate(held_out, y[:10], plants, target), head.scores(x)).predicted
    assert (found[y == 4] >= 3).mean() > 0.9
