"""How long, how fast and in what batches a network is trained."""

import math
from dataclasses import dataclass, replace

from turgor.core.errors import InputError
from turgor.core.task import Options


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch: int
    rate: float
    weight_decay: float = 0.0
    """Decoupled from the gradient if annealed; else an L2 penalty, as in the papers."""
    annealed: bool = False
    """Whether the rate warms up and then falls along a cosine."""
    tenth_every: float = math.inf
    """Without annealing, the epochs after which the rate drops to a tenth."""
    mixup: float = 0.0
    """The most of another row, and of its target, that is blended into each row."""
    neighbours: float = 0.0
    """Label smoothing: how much an ordered class counts as the next one too, so that a near miss costs less."""
    cropped: float = 0.0
    """The share of the updates, from the first, that see only a part of each photo."""

    def rate_at(self, epoch: float) -> float:
        """The learning rate after so many epochs."""
        if not self.annealed:
            return self.rate * 0.1 ** (epoch // self.tenth_every)
        done = epoch / self.epochs
        warm_up = min(done / 0.1, 1)
        return self.rate * warm_up * (1 + math.cos(math.pi * done)) / 2

    @property
    def settled(self) -> int:
        """The first epoch that may be kept. While the rate is high, a low loss on a few plants is mostly luck."""
        return math.ceil(0.6 * self.epochs) if self.annealed else 1

    @property
    def patience(self) -> float:
        """Epochs without a better validation loss before training stops. The papers never stop early."""
        return 5 if self.annealed else math.inf


TOMATO_PAPER = Schedule(epochs=1000, batch=64, rate=1e-3)
PEACH_PAPER = Schedule(epochs=50, batch=260, rate=1e-3, weight_decay=1e-4, tenth_every=10)
_BATCH = 32


def for_spectra(options: Options, rows: int) -> Schedule:
    epochs = _epochs(rows, updates=200, fewest=10, most=60)
    auto = Schedule(epochs, _BATCH, rate=2e-3, weight_decay=0.05, annealed=True, mixup=0.5, neighbours=0.2)
    return _chosen(options, auto, TOMATO_PAPER)


def for_photos(options: Options, rows: int, pretrained: bool) -> Schedule:
    if pretrained:
        epochs = _epochs(rows, updates=300, fewest=5, most=30)
        rate = 1e-3
    else:
        epochs = _epochs(rows, updates=1000, fewest=15, most=60)
        rate = 4e-3
    auto = Schedule(epochs, _BATCH, rate, weight_decay=0.05, annealed=True, neighbours=0.2, cropped=0.9)
    return _chosen(options, auto, PEACH_PAPER)


def _epochs(rows: int, updates: int, fewest: int, most: int) -> int:
    """Enough for about so many updates."""
    updates_per_epoch = math.ceil(rows / _BATCH)
    return min(max(math.ceil(updates / updates_per_epoch), fewest), most)


def _chosen(options: Options, auto: Schedule, paper: Schedule) -> Schedule:
    if options.schedule not in ("auto", "paper"):
        raise InputError(f"There is no schedule {options.schedule!r}. Choose auto or paper.")
    if options.epochs is not None and options.epochs < 1:
        raise InputError(f"A network needs at least one epoch, not {options.epochs}.")
    schedule = paper if options.schedule == "paper" else auto
    return replace(schedule, epochs=options.epochs or schedule.epochs)
