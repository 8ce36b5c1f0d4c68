"""How each plant stands today, from readings that came at different times."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from turgor.design.names import name_key
from turgor.model.decisions.course import UNDATED, Plant, PlantDay
from turgor.model.decisions.decision import (
    EITHER_SIDE,
    Action,
    Decision,
    Evidence,
    as_circumstances,
    decide,
    nameless,
    next_step,
)
from turgor.web.history.records import StoredModel, StoredReading

URGENT_FIRST = ("irrigate", "check", "wait")
_TREND_DAYS = 7
# After so long without a reading, nobody knows that the plant stayed dry.
_SPELL_GAP = timedelta(14)


def fresh_from() -> str:
    """The earliest day whose readings still say something about today."""
    return str(date.today() - timedelta(1))


@dataclass(frozen=True)
class ReadDay(PlantDay):
    taken: str = ""
    label: str | None = None
    rejected: str = ""
    """Why none of the day's readings could be used, if another day's decision therefore stands."""


@dataclass(frozen=True)
class Standing:
    """A plant as a list shows it. Its size doesn't grow with the plant's history."""

    plant: str
    day: str
    model: str
    result: Decision
    read_on: str
    """The date on which `day` was read, or "" if that isn't known."""
    measure_again: bool
    """Whether that was before yesterday, so that `result` says nothing about today."""
    advice: str
    """What to do next, for a `check`."""
    dry_since: str | None
    """Where the decision is `irrigate`, the first day of this dry spell."""
    rejected: str
    """Why a later reading couldn't be used."""
    label: str | None
    """What was measured on that day."""
    trend: list[tuple[str, Action, float | None]]
    """The last few days, each with its decision and its urgency."""


@dataclass(frozen=True)
class StoredPlant(Plant, Standing):
    """With its whole course."""


def standing(name: str, course: Sequence[ReadDay]) -> Standing:
    days = _deciding(course)
    latest, result = days[-1], Plant.of(name, list(days)).result
    read_on = "" if latest.day == UNDATED else latest.taken[:10]
    return Standing(
        *(name, latest.day, latest.model, result, read_on, read_on < fresh_from(), next_step(result)),
        dry_since=_dry_since(days) if result.decision == "irrigate" else None,
        rejected="" if course[-1] is latest else course[-1].rejected,
        label=latest.label,
        trend=[(it.day, it.result.decision, it.result.urgency) for it in days[-_TREND_DAYS:]],
    )


def with_course(name: str, course: Sequence[ReadDay]) -> StoredPlant:
    days = [PlantDay(it.day, it.result, it.model) for it in course]
    return StoredPlant(**vars(standing(name, course)), turned=Plant.of(name, days).turned, course=days)


def by_urgency(plant: Standing) -> tuple:
    return plant.measure_again, URGENT_FIRST.index(plant.result.decision), -(plant.result.urgency or 0), plant.plant


def courses(models: Iterable[StoredModel], readings: Sequence[StoredReading]) -> dict[str, list[ReadDay]]:
    """Each plant's days in order, from readings in order of time. A plant is spelt as in its earliest reading."""
    keys = {name: name_key(name) for name in {it.plant for it in readings}}
    spellings = {keys[it.plant]: it.plant for it in reversed(readings)}

    def plant_day(reading: StoredReading) -> Hashable:
        return keys[reading.plant], reading.day, reading.model

    # An unusable input counts, as it does in `predict --by`, only against the usable ones of its own file.
    usable = sorted((it for it in readings if it.status == "ok"), key=lambda it: it.id)
    day_files, plant_files = {plant_day(it): it.file for it in usable}, {keys[it.plant]: it.file for it in usable}
    counted = [it for it in readings if it.status == "ok" or day_files.get(plant_day(it), it.file) == it.file]
    labels = {plant_day(it): it.label for it in readings if it.label}
    # Day numbers have an order, but no place in the calendar other than the time at which they were last sent.
    sent = {keys[it.plant]: it.taken for it in readings if _off_calendar(it)}

    def order(last: StoredReading) -> tuple[str, int, int]:
        if not _off_calendar(last):
            return "" if last.day == UNDATED else last.taken, 0, last.id
        # Read as a number, a date has the same order.
        return sent[keys[last.plant]], int(last.day[0] + last.day[1:].replace("-", "")), last.id

    found: dict[str, list[ReadDay]] = {}
    for last, result in sorted(pooled(models, counted, plant_day), key=lambda pair: order(pair[0])):
        key = keys[last.plant]
        rejected = last.reason if not result.usable and plant_files.get(key, last.file) != last.file else ""
        day = ReadDay(
            last.day, result if key else nameless(result), last.model, last.taken, labels.get(plant_day(last)), rejected
        )
        found.setdefault(spellings[key], []).append(day)
    return found


def pooled(
    models: Iterable[StoredModel], readings: Sequence[StoredReading], key: Callable[[StoredReading], Hashable]
) -> Iterator[tuple[StoredReading, Decision]]:
    """The last reading of each group, with the group's decision. Readings of two models are never pooled."""
    for model in models:
        if not (own := [reading for reading in readings if reading.model == model.id]):
            continue
        lasts = {key(reading): reading for reading in own}
        numbers = {name: number for number, name in enumerate(lasts)}
        rows = (
            (numbers[key(it)], it.scores, it.status, it.copy_of or it.id, it.in_training, it.send_drift or it.day_drift)
            for it in own
        )
        groups, scores, status, views, in_training, drift = zip(*rows, strict=True)
        evidence = Evidence(
            *(np.array(scores), np.array(status), np.array(views), np.array(in_training), np.array(drift, object)),
            circumstances=as_circumstances([reading.circumstances for reading in own]),
        )
        yield from zip(lasts.values(), decide(model.policy, np.array(groups), evidence), strict=True)


def _off_calendar(reading: StoredReading) -> bool:
    return reading.day not in (UNDATED, reading.taken[:10])


def _deciding(course: Sequence[ReadDay]) -> list[ReadDay]:
    """The days that have a say in the plant's decision."""
    decided = {it.day for it in course if it.result.decision != "check"}
    # A model that can't judge the plant at all, as when it has no line, gives way to one that did that day.
    silent = [it.day in decided and it.result.reason not in ("", EITHER_SIDE) for it in course]
    days = [it for it, mute in zip(course, silent, strict=True) if not (it.rejected or mute)] or list(course)
    # Undated inputs are no newer than the time at which they were sent.
    return [it for it in days if it.day != UNDATED or it.taken >= days[-1].taken]


def _dry_since(days: Sequence[ReadDay]) -> str | None:
    wet = {it.day for it in days if it.result.decision == "wait"}
    since, later = None, days[-1].taken
    for it in reversed(days):
        gap = date.fromisoformat(later[:10]) - date.fromisoformat(it.taken[:10])
        if it.day in wet or it.day == UNDATED or gap > _SPELL_GAP:
            break
        if it.result.decision == "irrigate":
            since, later = it.day, it.taken
    return since
