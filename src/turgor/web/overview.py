"""Stored readings as the page and the API give them: each alone, and plant by plant."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from turgor.decisions.course import turning_point
from turgor.decisions.decision import Decision, decide
from turgor.web.history import StoredModel, StoredReading

_URGENT_FIRST = ("irrigate", "check", "wait")


@dataclass(frozen=True)
class Reading:
    id: int
    model: str
    plant: str
    taken: str
    name: str
    status: str
    reason: str
    label: str | None
    result: Decision
    """From this reading alone."""


@dataclass(frozen=True)
class Day:
    day: str
    model: str
    result: Decision
    """From all that this model read of the plant on this day."""


@dataclass(frozen=True)
class Plant:
    plant: str
    day: str
    model: str
    result: Decision
    """Of the latest day."""
    turned: str | None
    """The first day of the latest dry spell."""
    course: list[Day]


def each_alone(readings: Sequence[StoredReading], models: dict[str, StoredModel]) -> list[Reading]:
    found = {last.id: result for last, result in _pooled(readings, models, lambda reading: reading.id)}
    return [
        Reading(it.id, it.model, it.plant, it.taken, it.name, it.status, it.reason, it.label, found[it.id])
        for it in readings
    ]


def by_urgency(readings: Sequence[StoredReading], models: dict[str, StoredModel]) -> list[Plant]:
    pooled = _pooled(readings, models, lambda reading: (reading.plant.casefold(), reading.taken[:10]))
    courses: dict[str, list[Day]] = defaultdict(list)
    spellings = {reading.plant.casefold(): reading.plant for reading in reversed(readings)}
    for last, result in sorted(pooled, key=lambda pair: (pair[0].taken, pair[0].id)):
        courses[spellings[last.plant.casefold()]].append(Day(last.taken[:10], last.model, result))
    plants = [_plant(name, course) for name, course in courses.items()]
    return sorted(plants, key=lambda it: (_URGENT_FIRST.index(it.result.decision), -(it.result.urgency or 0), it.plant))


def _plant(name: str, course: list[Day]) -> Plant:
    latest, result = course[-1], course[-1].result
    if {each.result.decision for each in course if each.day == latest.day} >= {"irrigate", "wait"}:
        result = replace(result, decision="check", reason="two models disagree about it")
    start = turning_point([each.result.decision for each in course])
    return Plant(name, latest.day, latest.model, result, None if start is None else course[start].day, course)


def _pooled(
    readings: Sequence[StoredReading], models: dict[str, StoredModel], key: Callable[[StoredReading], Hashable]
) -> list[tuple[StoredReading, Decision]]:
    """The last reading of each group, with the group's decision. Readings of two models are never pooled."""
    pooled: list[tuple[StoredReading, Decision]] = []
    for model in dict.fromkeys(reading.model for reading in readings):
        own = [reading for reading in readings if reading.model == model]
        lasts = {key(reading): reading for reading in own}
        numbers = {name: number for number, name in enumerate(lasts)}
        columns = zip(*((numbers[key(it)], it.copy_of or it.id, it.status, it.scores) for it in own), strict=True)
        groups, views, status, scores = map(np.array, columns)
        pooled += zip(lasts.values(), decide(models[model].rule, groups, views, status, scores), strict=True)
    return pooled
