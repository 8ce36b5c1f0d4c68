"""Notes and progress. Both go to standard error, which leaves standard output to results."""

import logging
import shutil
import sys
import time
from collections.abc import Iterable, Iterator, Sized
from datetime import timedelta
from typing import TypeVar

T = TypeVar("T")

log = logging.getLogger("turgor")
_QUIET_S = 3.0
_LOG_EVERY_S = 30.0
_ERASE = "\r\033[K"
# The latest line of each loop that is under way, outermost first.
_lines: dict[object, str] = {}


def note(message: str) -> None:
    """Tell the user about something that was decided or left out on their behalf."""
    if _lines and sys.stderr.isatty():
        print(_ERASE, end="", file=sys.stderr)
    log.warning(message)


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield `items`, showing progress and the time left once the work proves long. Nested loops share a line."""
    if total is None and isinstance(items, Sized):
        total = len(items)
    terminal, loop, start = sys.stderr.isatty(), object(), time.monotonic()
    due, shown = start + _QUIET_S, False
    _lines[loop] = ""
    try:
        for done, item in enumerate(items, 1):
            yield item
            now = time.monotonic()
            if now < due or done == total:
                continue
            left = (
                f" of {total}, {timedelta(seconds=round((now - start) / done * (total - done)))} left" if total else ""
            )
            _lines[loop] = f"{description}: {done}{left}"
            if terminal:
                # A line that wrapped could not be erased.
                line = "; ".join(filter(None, list(_lines.values())))[: shutil.get_terminal_size().columns - 1]
                print(_ERASE + line, end="", file=sys.stderr, flush=True)
            else:
                print(_lines[loop], file=sys.stderr, flush=True)
            due, shown = now + (0.2 if terminal else _LOG_EVERY_S), True
    finally:
        del _lines[loop]
        if shown and terminal:
            print(_ERASE, end="", file=sys.stderr, flush=True)
