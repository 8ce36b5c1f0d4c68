from dataclasses import replace

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from torch import nn

from turgor.core.errors import InputError
from turgor.core.files import cache_folder
from turgor.core.target import Target
from turgor.core.task import Options, Task
from turgor.nets import checkpoint, epoch, loop, schedule
from turgor.nets.device import seeded
from turgor.nets.loop import stopping_splits

TWO = Target("y", "classes", ("wet", "dry"))
SPLIT = (np.arange(300), np.arange(300, 400))
SHORT = schedule.Schedule(epochs=6, batch=32, rate=0.02, annealed=True)


class Rows:
    def __init__(self, task, interrupt_after=None):
        self.x, self.left, self.loads = torch.tensor(task.x).float(), interrupt_after, 0

    def load(self, rows):
        self.loads += 1
        if self.loads == self.left:
            raise KeyboardInterrupt
        return rows, self.x[rows]

    def augment(self, x):
        return x

    def identity(self):
        return self.x.numpy().tobytes()


def simulated(dry_share=0.5, signal=1.5):
    rng = np.random.default_rng(0)
    y = (rng.random(400) < dry_share).astype(int)
    x = rng.normal(size=(400, 4))
    x[:, 0] += signal * y
    return Task(x, y, np.arange(400), TWO)


def small_net(dropout=0.2):
    with seeded(0):
        return nn.Sequential(nn.Linear(4, 16), nn.ReLU(), nn.Dropout(dropout), nn.Linear(16, 2))


def weights(net):
    return nn.utils.parameters_to_vector(net.parameters())


@pytest.fixture
def checkpoints(monkeypatch, tmp_path):
    monkeypatch.setenv("TURGOR_CACHE", str(tmp_path))
    monkeypatch.setattr(checkpoint, "EVERY_S", 0)
    return cache_folder("checkpoints")


def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(checkpoints, caplog):
    task, unbroken, resumed = simulated(), small_net(), small_net()
    whole = Rows(task)
    expected = loop.train(unbroken, whole, task, SPLIT, SHORT)
    checkpoint.remove_finished()
    assert not list(checkpoints.iterdir())

    with pytest.raises(KeyboardInterrupt):
        loop.train(small_net(), Rows(task, interrupt_after=whole.loads * 3 // 4), task, SPLIT, SHORT)
    checkpoint.remove_finished()
    rest = Rows(task)
    found = loop.train(resumed, rest, task, SPLIT, SHORT)
    assert "Resuming" in caplog.text
    assert rest.loads < whole.loads / 2
    assert torch.equal(weights(resumed), weights(unbroken))
    assert found.details == expected.details


def test_folds_finished_before_an_interruption_are_not_trained_again(checkpoints):
    task = simulated()
    loop.train(small_net(), Rows(task), task, SPLIT, SHORT)
    with pytest.raises(KeyboardInterrupt):
        loop.train(small_net(), Rows(task, interrupt_after=3), task, SPLIT[::-1], SHORT)
    checkpoint.remove_finished()
    again = Rows(task)
    assert loop.train(small_net(), again, task, SPLIT, SHORT).details["epochs"] == 6
    assert again.loads == 1


def test_a_checkpoint_is_ignored_if_damaged_or_of_another_run(checkpoints, caplog):
    task = simulated()
    loop.train(small_net(), Rows(task), task, SPLIT, SHORT)
    (saved,) = checkpoints.iterdir()
    for other in (simulated(signal=1), replace(task, y=1 - task.y), replace(task, options=Options(seed=1))):
        loop.train(small_net(), Rows(other), other, SPLIT, SHORT)
    saved.write_bytes(saved.read_bytes()[:500])
    loop.train(small_net(), Rows(task), task, SPLIT, SHORT)
    assert "Resuming" not in caplog.text


def test_accumulated_gradients_equal_one_large_batch(monkeypatch):
    task, whole, in_parts = simulated(), small_net(dropout=0), small_net(dropout=0)
    paper = replace(schedule.PEACH_PAPER, epochs=3)
    loop.train(whole, Rows(task), task, SPLIT, paper)
    monkeypatch.setattr(epoch, "rows_per_pass", lambda net, row: 7)
    loop.train(in_parts, Rows(task), task, SPLIT, paper)
    assert not torch.allclose(weights(whole), weights(small_net()), atol=1e-3)
    assert torch.allclose(weights(whole), weights(in_parts), atol=1e-5)


def test_a_rare_class_is_found():
    task = simulated(dry_share=0.08)
    scores = loop.train(small_net(), Rows(task), task, SPLIT, SHORT).held_out
    assert np.isnan(scores[:300]).all()
    assert scores[300:].argmax(axis=1)[task.y[300:] == 1].mean() > 0.6


def test_training_stops_early_and_keeps_the_best_epoch():
    task, net = simulated(), small_net()
    task = replace(task, y=np.concatenate([task.y[:300], 1 - task.y[300:]]))  # learning can only hurt validation
    slow = replace(SHORT, epochs=20, rate=0.002)
    trained = loop.train(net, Rows(task), task, SPLIT, slow)
    assert trained.details["best_epoch"] == slow.settled
    assert trained.details["epochs"] == slow.settled + slow.patience < 20
    assert np.allclose(net(Rows(task).x[300:]).detach(), trained.held_out[300:])


def test_the_peach_recipe_drops_its_rate_as_torchs_step_schedule_does():
    paper = schedule.for_photos(Options(schedule="paper"), 1000, pretrained=False)
    assert (paper.epochs, paper.batch, paper.weight_decay) == (50, 260, 1e-4)
    optimiser = torch.optim.SGD(small_net().parameters(), lr=0.001)
    reference = torch.optim.lr_scheduler.StepLR(optimiser, 10, 0.1)
    for done in range(50):
        assert paper.rate_at(done + 0.5) == pytest.approx(reference.get_last_lr()[0])
        optimiser.step()
        reference.step()


def test_the_default_schedule_fits_the_data():
    few, many = (schedule.for_photos(Options(), rows, pretrained=False).epochs for rows in (200, 25_000))
    assert few > many
    with pytest.raises(InputError, match="auto or paper"):
        schedule.for_spectra(Options(schedule="fast"), 100)


def test_the_plants_to_stop_by_leave_every_class_to_learn():
    plants = np.repeat(np.arange(6), 10)
    y = np.where(plants == 0, 2, np.arange(60) % 2)
    training, validation = stopping_splits(Task(np.zeros((60, 1)), y, plants, Target("y", "classes", tuple("abc"))))[0]
    assert set(y[training]) == {0, 1, 2}
    assert not set(plants[training]) & set(plants[validation])
