"""Inputs against their reference as they arrive, going on from what an earlier run has logged."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.numbers import numbers
from turgor.design.choices import Choices
from turgor.design.resolve import resolve
from turgor.io.tables import read_table
from turgor.io.tables.stack import stack_tables
from turgor.model.assessment import Assessment
from turgor.model.reference.compare import Comparer, Setting, is_sound, require_treatment_column, values_of
from turgor.model.reference.reference import Reference
from turgor.model.reference.sizes import require_size_of_reference
from turgor.steps.watch.arrival import Arrival
from turgor.steps.watch.log import Log
from turgor.steps.watch.rows import SCORE, TAKEN


def check_log(log: Log, has_reference: bool) -> None:
    if log.header and has_reference != (SCORE in log.header):
        made = "without" if has_reference else "with"
        raise InputError(f"{log.path} was made {made} a reference, so its rows wouldn't compare. Name another output.")


class Comparing:
    def __init__(self, reference: Reference, choices: Choices, log: Log) -> None:
        self._comparer = Comparer(reference)
        self._choices = choices
        # Else a plant that is wilted when the run starts again would become its own reference.
        if log.path and log.header and reference.source != "data":
            self._remember(read_table(log.path))

    def compared(self, batch: Sequence[Arrival]) -> list[Arrival]:
        """Files that were found together are compared together, so that their order doesn't hide a control."""
        reference = self._comparer.reference
        for arrival in batch:
            require_size_of_reference(reference, arrival.samples)
        lengths = [len(arrival.samples) for arrival in batch]
        columns = stack_tables([arrival.samples.columns for arrival in batch])
        assessment = Assessment.stack([arrival.assessment for arrival in batch], batch[0].assessment.scores.shape[1])
        if reference.source == "control" and is_sound(assessment.status).any():
            require_treatment_column(reference, columns)
        setting = self._setting(columns, np.repeat([arrival.taken for arrival in batch], lengths))
        whole = self._comparer.compare(assessment, setting)

        arrivals = []
        for arrival, rows in zip(batch, np.split(np.arange(len(whole)), np.cumsum(lengths)[:-1]), strict=True):
            scores = values_of(reference.model, arrival.assessment.scores)
            arrivals.append(replace(arrival, assessment=whole[rows], own_scores=scores))
        return arrivals

    def _remember(self, logged: pd.DataFrame) -> None:
        if logged.empty:
            return
        users_columns = logged.iloc[:, logged.columns.get_loc(TAKEN) + 1 :]
        taken = pd.to_datetime(logged[TAKEN], format="ISO8601", errors="coerce")
        rewritten = logged[TAKEN][taken.isna() & (logged[TAKEN] != "")]
        if len(rewritten):
            raise InputError(
                f"The log's column {TAKEN!r} has {rewritten.iloc[0]!r}, so its past can't be read. A spreadsheet may "
                "have rewritten it. Write its times as 2025-07-31 09:30 again, or name another output."
            )
        times = ((taken - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy()
        scores = numbers(logged[SCORE])
        status = np.where(np.isfinite(scores), logged["status"], "invalid")
        self._comparer.changes(scores, status, self._setting(users_columns, times))

    def _setting(self, columns: pd.DataFrame, times: np.ndarray) -> Setting:
        """Where the inputs state no day, it is that on which they were taken."""
        setting = Setting.of(resolve(columns, (), self._choices, need_days=False, quiet=True))
        days = [day or str(np.floor(time)) for day, time in zip(setting.days, times, strict=True)]
        return replace(setting, days=days, times=times)
