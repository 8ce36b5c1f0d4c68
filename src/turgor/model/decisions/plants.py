"""One row for each plant, from scored inputs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.modality import Modality
from turgor.core.progress import note, track
from turgor.core.samples import Samples, find_column
from turgor.design.choices import Choices
from turgor.design.design import Design
from turgor.design.resolve import resolve
from turgor.io.tables.stack import stack_tables
from turgor.kinds import modality_of
from turgor.model.decisions.course import UNDATED, Plant, PlantDay
from turgor.model.decisions.decision import Evidence, decide, nameless
from turgor.model.decisions.policy import Policy, as_reason
from turgor.model.decisions.symptoms import first_symptoms, symptoms_column, warning_cells
from turgor.model.model import Model
from turgor.model.readings import Readings


@dataclass(frozen=True)
class Grouping:
    """The user's columns and patterns. What isn't named is looked for."""

    by: tuple[str, ...] = ()
    plant_pattern: str | None = None
    day: str | None = None
    day_pattern: str | None = None
    date_order: str | None = None
    symptoms: str | None = None


def plant_rows(
    model: Model,
    scored: Iterable[tuple[Samples, Readings]],
    policy: Policy,
    grouping: Grouping,
    daily: bool = False,
    force: bool = False,
) -> Iterator[dict[str, Any]]:
    """Plants in the order in which they first appear. Days are never pooled: the latest one decides."""
    columns, ids, readings, sketched = _gather(model, scored, grouping)
    policy.check_threshold(readings.scores[readings.status == "ok"])
    symptoms = find_column(columns, grouping.symptoms) if grouping.symptoms else symptoms_column(columns)
    design = _design(columns.drop(columns=symptoms or []), ids, grouping)
    days, plant_days = design.days, design.plant_days(pool_nameless=True)
    if symptoms and not days.dated:
        note(f"No days of warning are given, because no column holds dates for {symptoms!r}. Give `day=`.")
    onsets = first_symptoms(columns[symptoms], design, grouping.date_order) if symptoms and days.dated else None

    kept = readings.status != "invalid" if force else readings.status == "ok"
    views, drift = _views(model.modality, plant_days.of_row, sketched, kept), _drift(model, readings, days.numbers)
    evidence = Evidence(readings.scores, readings.status, views, readings.in_training, drift, design.others)
    decisions = decide(policy, plant_days.of_row, evidence, force)

    spellings = plant_days.names.itertuples(index=False, name=None)
    each = zip(plant_days.plants.tolist(), spellings, plant_days.days.tolist(), decisions, strict=True)
    for (plant, names), run in groupby(each, lambda entry: entry[:2]):
        course = [(day, decision if plant >= 0 else nameless(decision)) for _, _, day, decision in run]
        steps = [PlantDay(days.name(day) or UNDATED, decision) for day, decision in course]
        if not days.dated:
            rows = [steps[0].result.cells(policy.target)]
        elif daily:
            rows = [{"day": step.day, **step.result.cells(policy.target)} for step in steps]
        else:
            whole = Plant.of(" ".join(names), steps)
            summary: dict[str, Any] = whole.cells()
            if onsets is not None:
                dated = [(day, decision.decision) for day, decision in course if not np.isnan(day)]
                summary |= warning_cells(dated, float(onsets[plant]), days)
                summary["course"] = summary.pop("course")
            rows = [whole.result.cells(policy.target) | summary]
        for row in rows:
            # The user's own `decision` or `day` must not be taken for ours.
            yield {f"input_{by}" if by in row else by: name for by, name in zip(design.names, names, strict=True)} | row


def _gather(
    model: Model, scored: Iterable[tuple[Samples, Readings]], grouping: Grouping
) -> tuple[pd.DataFrame, pd.Series, Readings, np.ndarray]:
    """Only what pooling needs is kept of each chunk."""
    tables, ids, sketched = [], [], []
    parts: list[Readings] = []
    for samples, readings in scored:
        tables.append(samples.columns)
        ids.append(pd.Series(samples.ids, dtype="str"))
        parts.append(readings)
        sketched.append(modality_of(samples.kind).sketches(samples.inputs))
    readings = Readings.stack(parts, model.width)
    return stack_tables(tables), pd.concat(ids, ignore_index=True), readings, np.concatenate(sketched)


def _design(columns: pd.DataFrame, ids: pd.Series, grouping: Grouping) -> Design:
    choices = Choices(
        plant=grouping.by,
        plant_pattern=grouping.plant_pattern,
        day=grouping.day,
        day_pattern=grouping.day_pattern,
        date_order=grouping.date_order,
    )
    design = resolve(columns, ids.array, choices, any_unit=True)
    if design.plant_column is None:
        raise InputError("No column plainly names the plants. Name one with `by=`, or give `plant_pattern=`.")
    design.days.require_order()
    return design


def _drift(model: Model, readings: Readings, days: np.ndarray) -> np.ndarray:
    """For each input, the reason if the whole batch has drifted, or else its day has."""
    reasons = np.full(len(days), as_reason(model.drift(readings.distances)), object)
    if not reasons[0]:
        for rows in pd.Series(days).groupby(days, dropna=False).indices.values():
            reasons[rows] = as_reason(model.drift(readings.distances[rows]))
    return reasons


def _views(modality: Modality, groups: np.ndarray, sketched: np.ndarray, kept: np.ndarray) -> np.ndarray:
    views = np.zeros(len(groups), dtype=int)
    rows = np.flatnonzero(kept)[np.argsort(groups[kept], kind="stable")]
    for group in track(np.split(rows, np.flatnonzero(np.diff(groups[rows])) + 1), "Pooling"):
        views[group] = modality.views(sketched[group])
    return views
