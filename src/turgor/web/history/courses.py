"""Each plant's course, from readings that came at different times."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from turgor.design.names import name_key
from turgor.model.decisions.course import UNDATED, PlantDay
from turgor.model.decisions.decision import Decision, decide
from turgor.model.decisions.policy import Policy
from turgor.model.decisions.pooling import ScoredInputs
from turgor.web.history.places import place_of
from turgor.web.history.records import StoredModel, StoredReading


@dataclass(frozen=True)
class StoredDay(PlantDay):
    taken: str = ""
    """The time of its last reading."""
    file: int = 0
    """That reading's."""
    off_calendar: bool = False
    """Whether its day is a number or a date to come, so that `taken` is only when it was sent."""
    place: dict[str, str] = field(default_factory=dict)
    """From `place_of`."""
    label: str | None = None
    labelled_dry: frozenset[bool] = frozenset()
    """For the day's labels, whether each is past the irrigation line. Empty where that can't be told."""
    rejected: str = ""
    """Why none of the day's readings could be used, if another day's decision therefore stands."""
    watered: bool = False
    """Whether its plant is marked as always well watered."""


Courses = dict[str, list[StoredDay]]
"""By each plant's name, as it is spelt in the first reading that was stored."""


def courses(
    models: Collection[StoredModel], readings: Sequence[StoredReading], watered_keys: Collection[str]
) -> Courses:
    """Each plant's days in order, from readings in order of time."""
    plant_keys = {name: name_key(name) for name in {reading.plant for reading in readings}}

    def plant_day(reading: StoredReading) -> Hashable:
        return plant_keys[reading.plant], reading.day, reading.model

    last_stored_first = sorted(readings, key=lambda reading: -reading.id)
    spellings = {plant_keys[reading.plant]: reading.plant for reading in last_stored_first}
    labels: dict[Hashable, str] = {}
    policies = {model.id: model.policy for model in models}
    labelled_dry: dict[Hashable, set[bool]] = defaultdict(set)
    numbers_sent_at: dict[str, str] = {}
    places: dict[Hashable, dict[str, str]] = defaultdict(dict)
    for reading in readings:
        places[plant_day(reading)] |= place_of(reading)
        if reading.label:
            labels[plant_day(reading)] = reading.label
            labelled_dry[plant_day(reading)] |= _sides_of_line(
                policies[reading.model], reading.label, reading.label_percent
            )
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
    newest = dict(_newest_files_alone(models, counted, plant_day))
    decided.sort(key=lambda pair: _place_in_time(pair[0], numbers_sent_at.get(plant_keys[pair[0].plant], "")))
    found: Courses = {}
    for last, result in decided:
        key = plant_keys[last.plant]
        if plant_day(last) in newest and _is_overturned(result, newest[plant_day(last)]):
            result = result.doubted("newest_input_disagrees")
        another_file_stands = not result.usable and usable_file_of_plant.get(key) not in (None, last.file)
        day = StoredDay(
            day=last.day,
            result=result if key else result.nameless(),
            model=last.model,
            taken=last.taken,
            file=last.file,
            off_calendar=_is_off_calendar(last),
            place=places[plant_day(last)],
            label=labels.get(plant_day(last)),
            labelled_dry=frozenset(labelled_dry.get(plant_day(last), ())),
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
            distances=np.array([reading.distance for reading in own], float),
            from_reference=np.array([each.from_reference for each in own]) if model.policy.has_reference else None,
            columns=[reading.circumstances for reading in own],
        )
        yield from zip(last_of_group.values(), decide(model.policy, groups, inputs), strict=True)


def leans_dry(result: Decision) -> bool | None:
    """Whether the plant is more likely past the line than not, whatever the doubts. None if that isn't known."""
    return None if result.p_dry is None else result.p_dry > 0.5


def _newest_files_alone(
    models: Iterable[StoredModel], readings: Sequence[StoredReading], group_of: Callable[[StoredReading], Hashable]
) -> Iterator[tuple[Hashable, Decision]]:
    """Each group that has usable readings from several files, with what the newest of those says by itself."""
    usable = [(group_of(reading), reading) for reading in readings if reading.status == "ok"]
    newest_file = {group: reading.file for group, reading in usable}
    with_earlier_files = {group for group, reading in usable if reading.file != newest_file[group]}
    newest = [each for group, each in usable if group in with_earlier_files and each.file == newest_file[group]]
    for last, result in pooled(models, newest, group_of):
        yield group_of(last), result


def _is_overturned(of_day: Decision, of_newest: Decision) -> bool:
    """A plant can wilt within a day, or be watered, and its many earlier readings must not outvote that."""
    if of_day.decision == "wait":
        return bool(leans_dry(of_newest))
    return of_day.decision == "irrigate" and of_newest.decision == "wait"


def _sides_of_line(policy: Policy, label: str, label_percent: float | None) -> set[bool]:
    """Whether a label is past the line. Nothing with no line, or with one in percent and no watered plant."""
    if policy.threshold is None:
        return set()
    if policy.threshold.percent:
        outcome = label_percent
    else:
        outcome = float(label) if policy.target.is_value else policy.target.classes.index(label)
    if outcome is None:
        return set()
    return {bool(policy.is_past_line(np.array([outcome]))[0])}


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
