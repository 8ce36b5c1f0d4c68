"""From scored arrivals to rows of the log."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from turgor.core.samples import Photos, Samples
from turgor.decisions.decision import Decision
from turgor.live.arrival import Arrival
from turgor.live.log import Log
from turgor.model.model import Model
from turgor.model.readings import Readings

_WRITE_EVERY_S = 0.25
_OURS = ("time", "source", "smoothed", "confidence", "decision", "key")


@dataclass
class Recorder:
    """Quick frames are written a few at a time: making a table for each would take a fifth of a frame's time."""

    model: Model
    log: Log
    waiting: list[tuple[Arrival, list[Decision]]] = field(default_factory=list)
    due: float = 0.0

    def add(self, arrival: Arrival, decisions: list[Decision], at_once: bool) -> None:
        """Only arrivals without columns of their own can wait."""
        self.waiting.append((replace(arrival, samples=replace(arrival.samples, inputs=Photos(()))), decisions))
        if at_once or time.monotonic() >= self.due:
            self.flush()

    def flush(self) -> None:
        if self.waiting:
            rows = _rows(self.model, self.waiting)
            self.waiting, self.due = [], time.monotonic() + _WRITE_EVERY_S
            self.log.append(rows)

    close = flush


def log_columns(model: Model) -> list[str]:
    return list(_rows(model, []).columns)


def _rows(model: Model, arrived: Sequence[tuple[Arrival, list[Decision]]]) -> pd.DataFrame:
    """As `predict` gives them, with the smoothed answer before the input's own columns."""
    each = [(it, key, decision) for it, decisions in arrived for key, decision in zip(it.keys, decisions, strict=True)]
    ids = tuple(name for it, _ in arrived for name in it.samples.ids)
    columns = arrived[0][0].samples.columns if len(arrived) == 1 else pd.DataFrame()
    readings = Readings.stack([it.readings for it, _ in arrived], model.target.width)
    cells = list(model.tabulate(Samples(ids, Photos(()), columns), readings).to_dict("list").items())
    count = [name for name, _ in cells].index("high" if model.target.is_value else "plausible") + 1
    row = {"time": [it.time for it, _, _ in each], "source": [it.source for it, _, _ in each], **dict(cells[:count])}
    row["smoothed"] = [decision.prediction for _, _, decision in each]
    if not model.target.is_value:
        row["confidence"] = [decision.confidence for _, _, decision in each]
    row |= {"decision": [decision.decision for _, _, decision in each], "key": [key for _, key, _ in each]}
    return pd.DataFrame(row | {f"input_{name}" if name in _OURS else name: values for name, values in cells[count:]})
