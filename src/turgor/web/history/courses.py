"""Each plant's course, from readings that came at different times."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from turgor.design.names import name_key
from turgor.model.decisions.course import UNDATED, PlantDay
from turgor.model.decisions.decision import Decision, decide
from turgor.model.decisions.pooling import ScoredInputs
from turgor.web.history.records import StoredModel, StoredReading


@dataclass(frozen=True)
class StoredDay(PlantDay):
    taken: str = ""
    """The time of its last reading."""
    label: str | None = None
    rejected: str = ""
    """Why none of the day's readings could be used, if another day's decision therefore stands."""
    watered: bool = False
    """Whether its plant is marked as always well watered."""


Courses = dict[str, list[StoredDay]]
"""By each plant's name, as it is spelt in the first reading that was stored."""


def courses(models: Iterable[StoredModel], readings: Sequence[StoredReading], watered_keys: Collection[str]) -> Courses:
    """Each plant's days in order, from readings in order of time."""
    plant_keys = {name: name_key(name) for name in {reading.plant for reading in readings}}

    def plant_day(reading: StoredReading) -> Hashable:
        return plant_keys[reading.plant], reading.day, reading.model

    last_stored_first = sorted(readings, key=lambda reading: -reading.id)
    spellings = {plant_keys[reading.plant]: reading.plant for reading in last_stored_first}
    labels: dict[Hashable, str] = {}
    numbers_sent_at: dict[str, str] = {}
    for reading in readings:
        if reading.label:
            labels[plant_day(reading)] = reading.label
        if _is_off_calendar(reading):
            numbers_sent_at[plant_keys[reading.plant]] = reading.taken

    # An unusable input counts, as it does in `predict --by`, only against the usable ones of its own file.
    usable = sorted((reading for reading in readings if reading.status == "ok"), key=lambda reading: reading.id)
    usable_file_of_day = {plant_day(reading): reading.file for reading in usable}
    usable_file_of_plant = {plant_keys[reading.plant]: reading.file for reading in usable}
    counted = [
        reading
        for reading in readings
        if reading.status == "ok" or usable_file_of_day.get(plant_day(reading)) in (None, reading.file)
    ]

    decided = list(pooled(models, counted, plant_day))
    decided.sort(key=lambda pair: _place_in_time(pair[0], numbers_sent_at.get(plant_keys[pair[0].plant], "")))
    found: Courses = {}
    for last, result in decided:
        key = plant_keys[last.plant]
        another_file_stands = not result.usable and usable_file_of_plant.get(key) not in (None, last.file)
        day = StoredDay(
            day=last.day,
            result=result if key else result.nameless(),
            model=last.model,
            taken=last.taken,
            label=labels.get(plant_day(last)),
            rejected=last.reason if another_file_stands else "",
            watered=key in watered_keys,
        )
        found.setdefault(spellings[key], []).append(day)
    return found


def pooled(
    models: Iterable[StoredModel], readings: Sequence[StoredReading], group_of: Callable[[StoredReading], Hashable]
) -> Iterator[tuple[StoredReading, Decision]]:
    """The last reading of each group, with the group's decision. Readings of two models are never pooled."""
    for model in models:
        own = [reading for reading in readings if reading.model == model.id]
        if not own:
            continue
        last_of_group = {group_of(reading): reading for reading in own}
        number_of_group = {group: number for number, group in enumerate(last_of_group)}
        groups = np.array([number_of_group[group_of(reading)] for reading in own])
        inputs = ScoredInputs(
            scores=np.array([reading.scores for reading in own]),
            status=np.array([reading.status for reading in own]),
            views=np.array([reading.copy_of or reading.id for reading in own]),
            in_training=np.array([reading.in_training for reading in own]),
            drift=np.array([reading.send_drift or reading.day_drift for reading in own], dtype=object),
            from_reference=np.array([each.from_reference for each in own]) if model.policy.has_reference else None,
            columns=[reading.circumstances for reading in own],
        )
        yield from zip(last_of_group.values(), decide(model.policy, groups, inputs), strict=True)


def _is_off_calendar(reading: StoredReading) -> bool:
    """Whether its day is a number, or a date that hadn't come when it was sent."""
    return reading.day not in (UNDATED, reading.taken[:10])


def _place_in_time(reading: StoredReading, numbers_sent_at: str) -> tuple[str, float, int]:
    """For sorting. Day numbers have an order, but no place in the calendar other than when they were last sent."""
    if reading.day == UNDATED:
        return "", 0, reading.id
    if not _is_off_calendar(reading):
        return reading.taken, 0, reading.id
    is_date = reading.day.count("-") == 2
    # Without its hyphens, a date is a number with the same order.
    number = reading.day.replace("-", "") if is_date else reading.day
    return numbers_sent_at, float(number), reading.id
