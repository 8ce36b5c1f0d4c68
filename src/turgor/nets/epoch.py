"""One epoch's two halves: learning, then validation."""

import math
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from turgor.core.errors import InputError
from turgor.core.task import Task
from turgor.nets.device import moved, rows_per_pass
from turgor.nets.pixels import random_crops
from turgor.nets.schedule import Schedule
from turgor.stats.splits import Split


class Inputs(Protocol):
    """A task's spectra or photos, as a network takes them."""

    def load(self, rows: np.ndarray) -> tuple[np.ndarray, Tensor]:
        """Those of `rows` that can be read, and their inputs."""

    def augment(self, x: Tensor) -> Tensor: ...

    def identity(self) -> bytes:
        """Differs whenever the inputs do."""


class Learner:
    """Losses weigh every class equally; a value's is its squared error over its variance."""

    def __init__(
        self,
        net: nn.Module,
        inputs: Inputs,
        task: Task,
        split: Split,
        schedule: Schedule,
        device: torch.device,
    ) -> None:
        self.net = net
        self.inputs = inputs
        self.task = task
        self.schedule = schedule
        self.device = device
        self.training, self.validation = split
        self.variance = float(task.y[self.training].var()) or 1.0
        self.targets = _targets(task, split, schedule.neighbours)
        _, one_row = inputs.load(self.training[:1])
        # A batch that doesn't fit in memory goes through in parts, whose gradients are added up.
        self.pass_rows = min(schedule.batch, rows_per_pass(net, moved(one_row, device)))
        self.norms = [layer for layer in net.modules() if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d)]
        self.optimiser = torch.optim.Adam(
            net.parameters(),
            weight_decay=schedule.weight_decay,
            decoupled_weight_decay=schedule.annealed,
            fused=device.type != "mps",
        )

    def learn(self, epoch: int) -> dict[str, float]:
        """One pass over the training rows. Returns their loss and, for classes, their accuracy."""
        self.net.train()
        order = self.training[torch.randperm(len(self.training)).numpy()]
        if len(order) == 1:  # batch statistics need two rows
            order = order.repeat(2)
        batches = _split(order, self.schedule.batch)
        seen = []
        for step, batch in enumerate(batches):
            epochs_done = epoch - 1 + (step + 0.5) / len(batches)
            self.optimiser.param_groups[0]["lr"] = self.schedule.rate_at(epochs_done)
            self.optimiser.zero_grad()
            updates = (epoch - 1) * len(batches) + step + 1
            for norm in self.norms:
                # A plain mean at first, or a short run's statistics would still be mostly their initial guess.
                norm.momentum = max(0.1, 1 / updates)
            for part in _split(batch, self.pass_rows):
                rows, x = self.inputs.load(part)
                if len(rows) < 2:
                    continue
                if epochs_done < self.schedule.cropped * self.schedule.epochs:
                    x = random_crops(x)
                x, targets = _mixup(x, self.targets[rows], self.schedule.mixup)
                scores = self.net(moved(self.inputs.augment(x), self.device))
                losses = self._losses(scores, targets)
                (losses.sum() / len(batch)).backward()
                seen.append((rows, scores.detach(), losses.detach()))
            self.optimiser.step()
        return self._figures("train", seen)

    @torch.no_grad()
    def validate(self) -> tuple[dict[str, float], Tensor]:
        """The validation rows' loss and accuracy, and every row's scores: NaN outside the validation rows."""
        self.net.eval()
        held_out = torch.full_like(self.targets, math.nan)
        seen = []
        for part in _split(self.validation, self.pass_rows):
            rows, x = self.inputs.load(part)
            if len(rows):
                scores = self.net(moved(x, self.device))
                held_out[rows] = scores.cpu()
                seen.append((rows, scores, self._losses(scores, self.targets[rows])))
        return self._figures("validation", seen), held_out

    def _losses(self, scores: Tensor, targets: Tensor) -> Tensor:
        if self.task.target.is_value:
            return (scores - targets.to(self.device))[:, 0] ** 2 / self.variance
        return cross_entropy(scores, targets.to(self.device), reduction="none")

    def _figures(self, name: str, seen: list[tuple[np.ndarray, Tensor, Tensor]]) -> dict[str, float]:
        if not seen:
            raise InputError("The photos can no longer be read. Put them back and run the same command to resume.")
        rows, scores, losses = zip(*seen, strict=True)
        figures = {f"{name}_loss": torch.cat(losses).mean().item()}
        if not self.task.target.is_value:
            right = torch.cat(scores).argmax(dim=1).cpu().numpy() == self.task.y[np.concatenate(rows)]
            figures[f"{name}_accuracy"] = float(right.mean())
        return figures


def _targets(task: Task, split: Split, neighbours: float) -> Tensor:
    """Each row's value, or its share in each class times the row's weight."""
    training, validation = split
    targets = task.columns()
    if task.target.kind == "ordered":
        ranks_apart = task.y[training, None] - np.arange(task.target.width)
        targets[training] = neighbours ** (ranks_apart**2)
        targets /= targets.sum(axis=1, keepdims=True)
    targets[training] *= task[training].weights()[:, None]
    # By the whole task's shares: a class with one validation row must not decide when to stop.
    weights = task.weights()[validation, None]
    targets[validation] *= weights / weights.mean()
    return torch.from_numpy(targets).float()


def _split(rows: np.ndarray, most: int) -> list[np.ndarray]:
    """Parts of nearly equal size: a small last one would give a noisy step."""
    return np.array_split(rows, math.ceil(len(rows) / most))


def _mixup(x: Tensor, targets: Tensor, most: float) -> tuple[Tensor, Tensor]:
    """Each row and its target, with a random share of up to `most` taken from the row before."""
    if not most:
        return x, targets
    share = most * torch.rand(len(x), 1)
    share_of_x = share.view([len(x)] + [1] * (x.ndim - 1))
    return x.lerp(x.roll(1, 0), share_of_x), targets.lerp(targets.roll(1, 0), share)
