"""Notes and progress. Both go to standard error by default, which leaves standard output to results."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from threading import RLock
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")

log = logging.getLogger("turgor")

_QUIET_S = 3.0
_LOG_EVERY_S = 30.0


@dataclass(frozen=True)
class Progress:
    """How far one step of a long job has come. Steps nest, as the epochs of a network do within its folds."""

    step: str
    done: int
    total: int | None
    """None where it isn't known beforehand."""


OnProgress = Callable[[Progress], object]


class Cancelled(Exception):
    """Raise it in a progress callback to stop the job. No output is written, and the caller gets the exception."""


class Bar(tqdm):
    monitor_interval = 0


# tqdm's own lock is one between processes, and making it can start one.
Bar.set_lock(RLock())

_callback: ContextVar[OnProgress | None] = ContextVar("callback", default=None)
_said: ContextVar[set[str] | None] = ContextVar("said", default=None)


@contextmanager
def reporting(progress: OnProgress | None = None) -> Iterator[None]:
    """Within the block, each note is given once, and `progress` takes the place of the bar. Blocks may nest."""
    said = _said.get()
    callback_token = _callback.set(progress or _callback.get())
    said_token = _said.set(set() if said is None else said)
    try:
        yield
    finally:
        _callback.reset(callback_token)
        _said.reset(said_token)


def note(message: str) -> None:
    """Tell the user about something that was decided or left out on their behalf."""
    said = _said.get()
    if said is not None:
        if message in said:
            return
        said.add(message)
    log.warning(message)


def track(items: Iterable[T], step: str, total: int | None = None) -> Iterator[T]:
    """Yield `items`, telling the caller's callback of each, or else showing a bar once the work proves long."""
    if total is None and isinstance(items, Sized):
        total = len(items)
    callback = _callback.get()
    if callback is None:
        yield from _with_bar(iter(items), step, total)
        return
    callback(Progress(step, 0, total))
    for done, item in enumerate(items, 1):
        yield item
        callback(Progress(step, done, total))


def _with_bar(items: Iterator[T], step: str, total: int | None) -> Iterator[T]:
    """The bar is made late, since a note would draw one that was only delayed, and leave it behind."""
    start = time.monotonic()
    # A log keeps every bar, and a season would have one for each chunk.
    quiet_s, interval_s = (_QUIET_S, 0.2) if sys.stderr.isatty() else (_LOG_EVERY_S, _LOG_EVERY_S)
    for done, item in enumerate(items, 1):
        yield item
        if done != total and time.monotonic() - start >= quiet_s:
            yield from Bar(items, step, total, initial=done, leave=False, mininterval=interval_s, miniters=1, unit="")
            return
