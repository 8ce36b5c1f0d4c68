"""The one training loop, for every network on spectra or photos."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from turgor.core.errors import InputError
from turgor.core.progress import note, track
from turgor.core.task import Task
from turgor.nets.checkpoint import Checkpoint
from turgor.nets.device import on_best_device, seeded
from turgor.nets.epoch import Inputs, Learner
from turgor.nets.schedule import Schedule
from turgor.stats.splits import Split, folds


@dataclass(frozen=True, eq=False)
class Trained:
    details: dict[str, Any]
    """`epochs`, `best_epoch` and the learning `curves`."""
    held_out: np.ndarray
    """The validation rows' scores at the best epoch; NaN for other rows."""


class Units(nn.Module):
    """A last layer that puts a value in its own units, so that the rest can work near 0 and 1. Logits pass as is."""

    def __init__(self, task: Task | None = None) -> None:
        super().__init__()
        mean, spread = 0.0, 1.0
        if task and task.target.is_value:
            mean, spread = float(task.y.mean()), float(task.y.std()) or 1.0
        self.mean = nn.Buffer(torch.tensor(mean))
        self.spread = nn.Buffer(torch.tensor(spread))

    def forward(self, scores: Tensor) -> Tensor:
        return scores * self.spread + self.mean


def train(net: nn.Module, inputs: Inputs, task: Task, split: Split, schedule: Schedule) -> Trained:
    """Fit `net` to the first rows of `split`, and leave it at the epoch with the least loss on the second."""
    checkpoint = Checkpoint(
        repr((schedule, task.options.seed, task.options.method, len(split[0]))).encode(),
        inputs.identity(),
        np.concatenate([task.y, *split]).tobytes(),
        *(weights.numpy().tobytes() for weights in net.state_dict().values()),
    )
    with checkpoint, on_best_device(net) as device:
        learner = Learner(net, inputs, task, split, schedule, device)
        state: dict[str, Any] = {"curves": [], "best_epoch": 0, "least_loss": math.inf, "done": False}
        saved = checkpoint.load()
        if saved:
            note(f"Resuming {task.options.method} after epoch {len(saved['curves'])}.")
            net.load_state_dict(saved.pop("net"))
            learner.optimiser.load_state_dict(saved.pop("optimiser"))
            state = saved
        remaining = range(len(state["curves"]) + 1, schedule.epochs + 1)
        for epoch in track(remaining, f"{task.options.method}, epochs"):
            if state["done"]:
                break
            # Seeded afresh, so that a resumed run draws what an unbroken one would.
            with seeded(task.options.seed * 100_003 + epoch):
                training_figures = learner.learn(epoch)
            validation_figures, held_out = learner.validate()
            loss = validation_figures["validation_loss"]
            if not math.isfinite(loss):
                break
            state["curves"].append({"epoch": epoch, **training_figures, **validation_figures})
            if epoch <= schedule.settled or loss < state["least_loss"]:
                best = {name: weights.to("cpu", copy=True) for name, weights in net.state_dict().items()}
                state.update(best=best, best_epoch=epoch, least_loss=loss, held_out=held_out)
            state["done"] = epoch == schedule.epochs or epoch - state["best_epoch"] >= schedule.patience
            current = {"net": net.state_dict(), "optimiser": learner.optimiser.state_dict()}
            checkpoint.save(state | current, last=state["done"])
    if not state["curves"]:
        raise InputError(f"Training {task.options.method} gave no finite loss. Check the data for extreme values.")
    net.eval().load_state_dict(state["best"])
    details = {"epochs": len(state["curves"]), "best_epoch": state["best_epoch"], "curves": state["curves"]}
    return Trained(details, state["held_out"].double().numpy())


def stopping_splits(task: Task) -> list[Split]:
    """The folds of the plants, in order of how well they suit early stopping."""
    if len(np.unique(task.plants)) < 2:
        raise InputError("A network needs one plant to learn on and another to stop by, but got 1 sample or plant.")
    splits = list(folds(task.y, task.plants, task.options.seed))
    if task.target.is_value:
        return splits

    counts = np.bincount(task.y, minlength=task.target.width).clip(1)

    def drawbacks(split: Split) -> tuple[bool, bool, float]:
        _, validation = split
        shares_held_out = np.bincount(task.y[validation], minlength=task.target.width) / counts
        holds_out_a_whole_class = shares_held_out.max() == 1
        holds_out_only_one_class = int(np.count_nonzero(shares_held_out)) < 2
        return holds_out_a_whole_class, holds_out_only_one_class, shares_held_out.max()

    return sorted(splits, key=drawbacks)
