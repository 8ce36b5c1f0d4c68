"""Findings are stored in model files, so their lists are short and hold no paths."""

from collections.abc import Sequence

import numpy as np

from turgor.core.samples import Samples
from turgor.core.wording import file_name, listing

LISTED = 50
_SAID = 5


def ids(samples: Samples, rows: np.ndarray) -> list[str]:
    return [file_name(samples.ids[row]) for row in rows[:LISTED]]


def some(names: Sequence[str], total: int | None = None) -> str:
    """The first few names, and how many more there are."""
    return listing(names, _SAID, total)


def which(samples: Samples, rows: np.ndarray) -> str:
    return f"{'id' if len(rows) == 1 else 'ids'} {some(ids(samples, rows), len(rows))}"
