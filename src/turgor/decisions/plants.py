"""One row for each plant, from scored inputs."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.modality import Kind, modality_of
from turgor.core.progress import note, track
from turgor.core.samples import Samples, find_column
from turgor.decisions.course import turning_point
from turgor.decisions.days import Days, day_column, first_symptoms, read_days, symptoms_column
from turgor.decisions.decision import Decision, Rule, decide
from turgor.io.tables.keys import PLANT, column_called, column_like, group_columns, name_keys, namesakes
from turgor.model.readings import Readings

_NAME_SEPARATOR = "\x1f"


@dataclass(frozen=True)
class Grouping:
    """The user's columns. The day and the symptoms are looked for where they aren't named."""

    by: tuple[str, ...]
    day: str | None = None
    symptoms: str | None = None
    date_order: str | None = None


def plant_rows(
    scored: Iterable[tuple[Samples, Readings]], rule: Rule, grouping: Grouping, daily: bool = False, force: bool = False
) -> Iterator[dict[str, Any]]:
    """Plants in the order in which they first appear. Days are never pooled: the latest one decides."""
    grouping, facts, scores, sketched = _gather(scored, grouping)
    days = read_days(facts["day"].rename(grouping.day), grouping.date_order)
    grouping, facts["name"] = _told_apart(grouping, facts, days)
    plants = pd.factorize(name_keys(facts["name"]))[0]
    dated = bool(np.isfinite(days.numbers).any())
    if grouping.symptoms and not dated:
        note(f"No days of warning are given, because no column holds dates for {grouping.symptoms!r}. Give `day=`.")
    symptoms = first_symptoms(facts["symptoms"].rename(grouping.symptoms), plants, days, grouping.date_order)

    # Undated inputs come first in a plant's course.
    keys = pd.DataFrame({"plant": plants, "day": np.nan_to_num(days.numbers, nan=-np.inf)})
    groups = keys.groupby(["plant", "day"]).ngroup().to_numpy()
    status = facts["status"].to_numpy(object)
    views = _views(rule.kind, groups, sketched, status != "invalid" if force else status == "ok")
    firsts = np.unique(groups, return_index=True)[1]
    decisions = zip(firsts, decide(rule, groups, views, status, scores, force), strict=True)

    spellings = facts["name"].iloc[np.unique(plants, return_index=True)[1]]
    for spelling, (plant, run) in zip(spellings, groupby(decisions, lambda pair: plants[pair[0]]), strict=True):
        names = spelling.split(_NAME_SEPARATOR, len(grouping.by) - 1)
        course = [(float(days.numbers[row]), decision) for row, decision in run]
        if not any(names):
            course = [(day, _nameless(decision)) for day, decision in course]
        if daily and dated:
            rows = [{"day": days.name(day), **decision.cells(rule.target)} for day, decision in course]
        elif dated:
            seen = float(symptoms[plant]) if grouping.symptoms else None
            rows = [_latest(course).cells(rule.target) | _summary(course, days, seen)]
        else:
            rows = [course[0][1].cells(rule.target)]
        for row in rows:
            # The user's own `decision` or `day` must not be taken for ours.
            yield {f"input_{by}" if by in row else by: name for by, name in zip(grouping.by, names, strict=True)} | row


def _gather(
    scored: Iterable[tuple[Samples, Readings]], grouping: Grouping
) -> tuple[Grouping, pd.DataFrame, np.ndarray, np.ndarray]:
    """Only what pooling needs is kept of each chunk."""
    facts: list[pd.DataFrame] = []
    scores, sketched = [], []
    settled = grouping
    for samples, readings in scored:
        columns = samples.columns
        if not facts:
            for name in filter(None, (grouping.day, grouping.symptoms)):
                find_column(columns, name)
            try:
                settled = replace(grouping, by=tuple(find_column(columns, name) for name in grouping.by))
            except InputError as error:
                raise InputError(f"{error} If the files' names hold the plant, give `plant_pattern=`.") from None
        others = columns.drop(columns=[*settled.by, grouping.symptoms], errors="ignore")
        day, symptoms = grouping.day or day_column(others), grouping.symptoms or symptoms_column(others)
        settled = replace(settled, day=settled.day or day, symptoms=settled.symptoms or symptoms)
        first, *rest = (_cells(columns, name) for name in settled.by)
        names = first.str.cat(rest, sep=_NAME_SEPARATOR) if rest else first
        known = {"name": names, "day": _cells(columns, day), "symptoms": _cells(columns, symptoms)}
        known |= {group: others[group] for group in group_columns(others)}
        facts.append(pd.DataFrame(known | {"status": readings.status}))
        scores.append(readings.scores)
        sketched.append(samples.modality.sketches(samples.inputs))
    if settled.day and not grouping.day:
        note(f"Days are taken from {settled.day!r}, and each is decided alone. To use another column, give `day=`.")
    return settled, pd.concat(facts, ignore_index=True), np.concatenate(scores), np.concatenate(sketched)


def _told_apart(grouping: Grouping, facts: pd.DataFrame, days: Days) -> tuple[Grouping, pd.Series]:
    """The grouping and each input's name, with any column added in which plants are numbered afresh."""
    names = facts["name"]
    if not column_like(grouping.by, PLANT):
        return grouping, names
    plants = pd.factorize(name_keys(names))[0]
    named = (names.str.strip(_NAME_SEPARATOR) != "").to_numpy()
    for column in namesakes(facts[named].fillna(""), plants[named], days.numbers[named]):
        note(f"Inputs of one name differ in {column!r}, so they are taken as different plants.")
        grouping = replace(grouping, by=(*grouping.by, column))
        names = names.str.cat(facts[column].fillna("").where(named, ""), sep=_NAME_SEPARATOR)
    return grouping, names


def _cells(columns: pd.DataFrame, name: str | None) -> pd.Series:
    """Blank where one of several files lacks the column."""
    if (found := name and column_called(columns, name)) is None:
        return pd.Series("", columns.index, dtype="str")
    return columns[found].str.strip()


def _views(kind: Kind, groups: np.ndarray, sketched: np.ndarray, kept: np.ndarray) -> np.ndarray:
    views = np.zeros(len(groups), dtype=int)
    rows = np.flatnonzero(kept)[np.argsort(groups[kept], kind="stable")]
    for group in track(np.split(rows, np.flatnonzero(np.diff(groups[rows])) + 1), "Pooling"):
        views[group] = modality_of(kind).views(sketched[group])
    return views


def _nameless(decision: Decision) -> Decision:
    return Decision("check", "these inputs name no plant", decision.inputs, decision.usable, distinct=0)


def _latest(course: Sequence[tuple[float, Decision]]) -> Decision:
    (first_day, first), (_, last) = course[0], course[-1]
    if np.isnan(first_day) and {first.decision, last.decision} == {"irrigate", "wait"}:
        return replace(last, decision="check", reason="inputs without a date, which may be newer, say otherwise")
    return last


def _summary(course: Sequence[tuple[float, Decision]], days: Days, symptoms: float | None) -> dict[str, Any]:
    """`symptoms` is None where they weren't recorded, and NaN for a plant that showed none."""
    dated = [day for day, _ in course if not np.isnan(day)]
    actions = [decision.decision for day, decision in course if not np.isnan(day)]
    start = turning_point(actions)
    warning = None
    if symptoms is not None and not np.isnan(symptoms):
        spell = turning_point(actions, until=bisect_right(dated, symptoms) - 1)
        if spell is not None:
            start, warning = spell, symptoms - dated[spell]
    row: dict[str, Any] = {"day": days.name(course[-1][0]), "turned": "" if start is None else days.name(dated[start])}
    if symptoms is not None:
        row |= {"symptoms": days.name(symptoms), "warning_days": warning}
    return row | {"course": "|".join(f"{days.name(day) or 'undated'} {each.decision}" for day, each in course)}
