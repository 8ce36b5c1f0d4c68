"""The rows of the log."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from turgor.core.errors import with_flags
from turgor.design.days import MIDNIGHT_1970
from turgor.model.assessment import Assessment
from turgor.model.decisions.decision import Decision
from turgor.model.decisions.doubts import next_step, with_reference_option
from turgor.model.model import Model
from turgor.model.table import answer_columns, free_name, reference_columns, rounded
from turgor.steps.watch.arrival import Arrival

SCORE, TAKEN = "score", "taken"
"""With a reference, the columns from which a later run learns the past."""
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
    taken: float
    own_scores: np.ndarray | None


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
            taken=arrival.taken,
            own_scores=arrival.own_scores,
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
    table["reason"] = [
        with_flags(own or _reason(decision)) for own, decision in zip(assessment.reasons, decisions, strict=True)
    ]
    table["smoothed"] = [decision.prediction for decision in decisions]
    if not model.target.is_value:
        table["confidence"] = [decision.confidence for decision in decisions]
    table["decision"] = [decision.decision for decision in decisions]
    table["key"] = [key for entry in entries for key in entry.keys]
    table["in_training"] = assessment.in_training
    # For a class called `dry`, each input's own probability has that name already.
    table["smoothed_p_dry" if "p_dry" in table else "p_dry"] = [decision.p_dry for decision in decisions]
    table["next_step"] = [next_step(decision.doubt) for decision in decisions]
    own_scores = [entry.own_scores for entry in entries if entry.own_scores is not None]
    if own_scores:
        table |= reference_columns(assessment, model.target, force=False)
        table[SCORE] = rounded(np.where(assessment.status == "invalid", np.nan, np.concatenate(own_scores)))
        table[TAKEN] = [_time_text(entry.taken) for entry in entries for _ in entry.ids]

    if entries and not entries[0].columns.empty:
        for name, cells in pd.concat([entry.columns for entry in entries]).to_dict("list").items():
            holds_the_ids = name == "id" and cells == table["id"]
            if not holds_the_ids:
                table[free_name(name, {*table, "confidence", SCORE})] = cells
    return pd.DataFrame(table)


def _reason(decision: Decision) -> str:
    return with_reference_option(decision.reason) if decision.doubt == "no_reference" else decision.reason


def _time_text(days: float) -> str:
    if np.isnan(days):
        return ""
    return (MIDNIGHT_1970 + timedelta(seconds=round(days * 24 * 3600))).isoformat()
