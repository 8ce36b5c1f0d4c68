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
    """How much an ordered class counts as the next one too, so that a near miss costs less than a far one."""
    cropped: float = 0.0
    """The share of the updates, from the first, that see only a part of each photo."""

    def rate_at(self, epoch: float) -> float:
        if not self.annealed:
            return self.rate * 0.1 ** (epoch // self.tenth_every)
        done = epoch / self.epochs
        return self.rate * min(done / 0.1, 1) * (1 + math.cos(math.pi * done)) / 2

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
    fitted = Schedule(_epochs(rows, 200, 10, 60), _BATCH, 2e-3, 0.05, annealed=True, mixup=0.5, neighbours=0.2)
    return _chosen(options, fitted, TOMATO_PAPER)


def for_photos(options: Options, rows: int, pretrained: bool) -> Schedule:
    epochs, rate = (_epochs(rows, 300, 5, 30), 1e-3) if pretrained else (_epochs(rows, 1000, 15, 60), 4e-3)
    fitted = Schedule(epochs, _BATCH, rate, 0.05, annealed=True, neighbours=0.2, cropped=0.9)
    return _chosen(options, fitted, PEACH_PAPER)


def _epochs(rows: int, steps: int, fewest: int, most: int) -> int:
    """Enough for about `steps` updates."""
    return min(max(math.ceil(steps / math.ceil(rows / _BATCH)), fewest), most)


def _chosen(options: Options, auto: Schedule, paper: Schedule) -> Schedule:
    if options.schedule not in ("auto", "paper"):
        raise InputError(f"There is no schedule {options.schedule!r}. Choose auto or paper.")
    if options.epochs is not None and options.epochs < 1:
        raise InputError(f"A network needs at least one epoch, not {options.epochs}.")
    schedule = paper if options.schedule == "paper" else auto
    return replace(schedule, epochs=options.epochs or schedule.epochs)
