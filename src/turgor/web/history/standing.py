"""How each plant stands today, given its course."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from turgor.model.decisions.course import UNDATED, PlantDay, casts_doubt, current_decision, dry_spells, turned
from turgor.model.decisions.decision import Action, Decision
from turgor.model.decisions.doubts import next_step
from turgor.web import clock
from turgor.web.history.courses import StoredDay, leans_dry
from turgor.web.history.places import differ

URGENT_FIRST = ("irrigate", "check", "wait")
_TREND_DAYS = 7
# After so long without a reading, nobody knows that the plant stayed dry.
_SPELL_GAP = timedelta(days=14)
# With these, a model has judged the plant. With any other doubt, it couldn't.
_DOUBTS_OF_THE_PLANT = ("either_side", "dry_inputs", "newest_input_disagrees")


def fresh_from() -> str:
    """The earliest day whose readings still say something about today."""
    return str(clock.today() - timedelta(days=1))


@dataclass(frozen=True, kw_only=True)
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
    watered: bool = False
    """Whether it is marked as a plant that is always kept well watered."""
    trend: list[tuple[str, Action, float | None]]
    """The last few days, each with its decision and its urgency."""


@dataclass(frozen=True, kw_only=True)
class StoredPlant(Standing):
    """With its whole course."""

    turned: str | None
    """The first day of the latest dry spell."""
    course: list[PlantDay]


def standing(name: str, course: Sequence[StoredDay]) -> Standing:
    days = _deciding_days(course)
    latest = days[-1]
    # A label holds whichever model read the plant, and even if its reading couldn't be used.
    first_of_day = [each.day for each in course].index(latest.day)
    labelled_dry = {is_dry for each in course[first_of_day:] for is_dry in each.labelled_dry}
    result = _with_labels(current_decision(days), labelled_dry)
    if any(_contradicts(each, result) for each in _possibly_newer(days)):
        result = result.doubted("undated_inputs_disagree")
    if result.decision == "wait" and any(_contradicts(each, result) for each in _possibly_another_plant(days)):
        result = result.doubted("moved")
    # Whatever else is in doubt, the grower has settled it.
    doubt = "labelled_dry" if result.doubt and True in labelled_dry else result.doubt
    trend = [(each.day, each.result.decision, each.result.urgency) for each in days[-_TREND_DAYS:]]
    trend[-1] = latest.day, result.decision, result.urgency
    read_on = "" if latest.day == UNDATED else latest.taken[:10]
    return Standing(
        plant=name,
        day=latest.day,
        model=latest.model,
        result=result,
        read_on=read_on,
        measure_again=read_on < fresh_from(),
        advice=next_step(doubt),
        dry_since=_dry_since(days) if result.decision == "irrigate" and latest.day != UNDATED else None,
        rejected="" if course[-1] is latest else course[-1].rejected,
        label=latest.label,
        watered=latest.watered,
        trend=trend,
    )


def with_course(name: str, course: Sequence[StoredDay]) -> StoredPlant:
    days = [PlantDay(each.day, each.result, each.model) for each in course]
    return StoredPlant(**vars(standing(name, course)), turned=turned(course), course=days)


def by_urgency(plant: Standing) -> tuple:
    """A key for sorting."""
    return plant.measure_again, URGENT_FIRST.index(plant.result.decision), -(plant.result.urgency or 0), plant.plant


def _with_labels(result: Decision, labelled_dry: set[bool]) -> Decision:
    """What the grower measured counts against a model's decision. Of labels that differ, the dry one does."""
    if True in labelled_dry and result.decision == "wait":
        return result.doubted("labelled_dry")
    if labelled_dry == {False} and result.decision == "irrigate":
        return result.doubted("labelled_wet")
    return result


def _possibly_newer(days: Sequence[StoredDay]) -> list[StoredDay]:
    """Those that come before the last day only because one of the two has no date."""
    latest = days[-1]
    undated = [each for each in days if each.day == UNDATED and latest.day != UNDATED]
    dated = [each for each in days if each.day != UNDATED and not each.off_calendar]
    # A table may be sent long after it was measured. Only its own days have a known order.
    if latest.off_calendar and dated and dated[-1].file != latest.file:
        return undated + [each for each in dated if each.day == dated[-1].day]
    return undated


def _possibly_another_plant(days: Sequence[StoredDay]) -> list[StoredDay]:
    """Its previous day, if that was on another bench or the like. The pot was moved, or each bench has a plant 1."""
    latest = days[-1]
    earlier = [each for each in days if each.day != latest.day]
    elsewhere = []
    for each in earlier:
        if each.day != earlier[-1].day:
            continue
        if differ(latest.place, each.place):
            elsewhere.append(each)
    return elsewhere


def _contradicts(day: StoredDay, result: Decision) -> bool:
    return casts_doubt(_with_labels(day.result, set(day.labelled_dry)), result)


def _deciding_days(course: Sequence[StoredDay]) -> list[StoredDay]:
    """Those that have a say in the plant's decision."""
    decided: dict[str, set[bool]] = defaultdict(set)
    for each in course:
        if each.result.decision != "check":
            decided[each.day].add(each.result.decision == "irrigate")
    days = []
    for each in course:
        # A model that can't judge the plant at all, as when it has no line, gives way to one that did that day.
        gives_way = each.day in decided and each.result.doubt not in (None, *_DOUBTS_OF_THE_PLANT)
        # But not if it points the other way: a doubtful reading is still evidence.
        if gives_way and leans_dry(each.result) not in (None, *decided[each.day]):
            gives_way = False
        if not gives_way and not each.rejected:
            days.append(each)
    days = days or list(course)
    # Undated inputs are no newer than the time at which they were sent.
    return [each for each in days if each.day != UNDATED or each.taken >= days[-1].taken]


def _dry_since(days: Sequence[StoredDay]) -> str:
    """The first day of the dry spell that goes on, or the first after a long gap in it."""
    dry_days = [days[position] for position in dry_spells(days)[-1].dry_days]
    since = dry_days[-1]
    for earlier in reversed(dry_days):
        if date.fromisoformat(since.taken[:10]) - date.fromisoformat(earlier.taken[:10]) > _SPELL_GAP:
            break
        since = earlier
    return since.day
