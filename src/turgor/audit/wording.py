"""Findings are stored in model files, so their lists are short and hold no paths."""

import re
from collections.abc import Sequence

import numpy as np

from turgor.core.samples import Samples
from turgor.core.wording import listing

LISTED = 50
_SAID = 5


def file_name(name: str) -> str:
    """The last part of a path. An id such as 12/3 is left whole."""
    is_path = re.match(r"[/\\~]|[A-Za-z]:[/\\]", name) or re.search(r"\.\w{2,7}(:\d+)?$", name)
    return (re.split(r"[/\\]", name)[-1] if is_path else name)[:100]


def ids(samples: Samples, rows: np.ndarray) -> list[str]:
    return [file_name(samples.ids[row]) for row in rows[:LISTED]]


def some(names: Sequence[str], total: int | None = None) -> str:
    """The first few names, and how many more there are."""
    return listing(names, _SAID, total)


def which(samples: Samples, rows: np.ndarray) -> str:
    return f"{'id' if len(rows) == 1 else 'ids'} {some(ids(samples, rows), len(rows))}"
