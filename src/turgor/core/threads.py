"""Work on many inputs at once. Pillow and ONNX Runtime release the interpreter's lock, so threads are enough."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from turgor.core.errors import ThreadLimitError

T = TypeVar("T")
R = TypeVar("R")

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else (os.cpu_count() or 1)
# Each thread may hold a whole decoded photo.
_THREADS = min(_CORES, 16)


def in_threads(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Like `map`. Only a few items are in hand at a time, so memory is bounded and Ctrl-C is prompt."""
    started: deque[Future[R]] = deque()
    with ThreadPoolExecutor(_THREADS) as pool:
        for item in items:
            try:
                started.append(pool.submit(work, item))
            except RuntimeError as error:
                raise ThreadLimitError(
                    f"The system allows no more threads ({error}). Raise its limit, or end other programs."
                ) from error
            if len(started) > 2 * _THREADS:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
