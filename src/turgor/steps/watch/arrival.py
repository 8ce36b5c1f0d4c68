"""What a watched source delivers."""

import time
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from turgor.core.samples import Samples
from turgor.design.days import MIDNIGHT_1970
from turgor.model.assessment import Assessment

NO_COLUMNS = pd.DataFrame(index=[0])
POLL_S = 0.5
PATIENCE_S = 15.0
"""How long a half-written file may stay unchanged before it is taken as it is."""


@dataclass(frozen=True, eq=False)
class Arrival:
    """A frame, a photo or the new rows of a table, scored."""

    source: str
    samples: Samples
    assessment: Assessment
    seconds: float
    """On any clock that the source keeps to."""
    time: str
    """For the log."""
    taken: float
    """When it was captured, in days since 1970, local. NaN for a frame of a video file."""
    keys: tuple[str, ...] = ("",)
    """What identifies each input on a later run; blank for one that never comes again."""
    own_scores: np.ndarray | None = None
    """Once it has been compared with a reference, each input's wilt score or leaf water as it was before."""


def local_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="milliseconds")


def days_since_1970(local: datetime) -> float:
    """As `Days.times` counts them."""
    return (local - MIDNIGHT_1970) / timedelta(days=1)


def changed_at(state: tuple[int, int]) -> float:
    """When a file that is first seen in this state was written. Its server's clock may be ahead of ours."""
    return min(state[0] / 1e9, time.time())
