"""The rows of the log."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from turgor.model.assessment import Assessment
from turgor.model.decisions.decision import Decision
from turgor.model.model import Model
from turgor.model.table import answer_columns, free_name
from turgor.steps.watch.arrival import Arrival

_WRITE_EVERY_S = 0.25


@dataclass(frozen=True, eq=False, kw_only=True)
class _Entry:
    """A decided Arrival, without its pixels or spectra."""

    time: str
    source: str
    ids: Sequence[str]
    keys: Sequence[str]
    columns: pd.DataFrame
    assessment: Assessment
    decisions: Sequence[Decision]


class RowWriter:
    """Arrivals are written a few at a time: a table for each would cost as much as reading and scoring a scan."""

    def __init__(self, model: Model, write: Callable[[pd.DataFrame], None]) -> None:
        self._model = model
        self._write = write
        self._due = 0.0
        self._waiting: list[_Entry] = []

    def add(self, arrival: Arrival, decisions: Sequence[Decision]) -> None:
        columns = arrival.samples.columns
        if self._waiting and list(self._waiting[0].columns) != list(columns):
            self.flush()
        entry = _Entry(
            time=arrival.time,
            source=arrival.source,
            ids=arrival.samples.ids,
            keys=arrival.keys,
            columns=columns,
            assessment=arrival.assessment,
            decisions=decisions,
        )
        self._waiting.append(entry)

    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def flush(self) -> None:
        if self._waiting:
            rows = log_rows(self._model, self._waiting)
            self._waiting = []
            self._due = time.monotonic() + _WRITE_EVERY_S
            self._write(rows)

    def close(self) -> None:
        self.flush()


def log_rows(model: Model, entries: Sequence[_Entry]) -> pd.DataFrame:
    """As `predict` gives them, with the smoothed answer before `in_training` and the input's own columns."""
    assessment = Assessment.stack([entry.assessment for entry in entries], model.width)
    decisions = [decision for entry in entries for decision in entry.decisions]
    table: dict[str, Any] = {
        "time": [entry.time for entry in entries for _ in entry.ids],
        "source": [entry.source for entry in entries for _ in entry.ids],
        "id": [name for entry in entries for name in entry.ids],
        **answer_columns(assessment, model.interpret(assessment.scores), model.target, force=False),
    }
    table["reason"] = [own or decision.reason for own, decision in zip(assessment.reasons, decisions, strict=True)]
    table["smoothed"] = [decision.prediction for decision in decisions]
    if not model.target.is_value:
        table["confidence"] = [decision.confidence for decision in decisions]
    table["decision"] = [decision.decision for decision in decisions]
    table["key"] = [key for entry in entries for key in entry.keys]
    table["in_training"] = assessment.in_training

    if entries and not entries[0].columns.empty:
        for name, cells in pd.concat([entry.columns for entry in entries]).to_dict("list").items():
            holds_the_ids = name == "id" and cells == table["id"]
            if not holds_the_ids:
                table[free_name(name, {*table, "confidence"})] = cells
    return pd.DataFrame(table)
