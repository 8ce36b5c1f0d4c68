"""How each plant stands today, given its course."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from turgor.model.decisions.course import UNDATED, PlantDay, current_decision, dry_spells, turned
from turgor.model.decisions.decision import Action, Decision
from turgor.model.decisions.doubts import next_step
from turgor.web import clock
from turgor.web.history.courses import StoredDay

URGENT_FIRST = ("irrigate", "check", "wait")
_TREND_DAYS = 7
# After so long without a reading, nobody knows that the plant stayed dry.
_SPELL_GAP = timedelta(days=14)
# With these, a model has judged the plant. With any other doubt, it couldn't.
_DOUBTS_OF_THE_PLANT = ("either_side", "dry_inputs")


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
    result = current_decision(days)
    read_on = "" if latest.day == UNDATED else latest.taken[:10]
    return Standing(
        plant=name,
        day=latest.day,
        model=latest.model,
        result=result,
        read_on=read_on,
        measure_again=read_on < fresh_from(),
        advice=next_step(result.doubt),
        dry_since=_dry_since(days) if result.decision == "irrigate" and latest.day != UNDATED else None,
        rejected="" if course[-1] is latest else course[-1].rejected,
        label=latest.label,
        watered=latest.watered,
        trend=[(each.day, each.result.decision, each.result.urgency) for each in days[-_TREND_DAYS:]],
    )


def with_course(name: str, course: Sequence[StoredDay]) -> StoredPlant:
    days = [PlantDay(each.day, each.result, each.model) for each in course]
    return StoredPlant(**vars(standing(name, course)), turned=turned(course), course=days)


def by_urgency(plant: Standing) -> tuple:
    """A key for sorting."""
    return plant.measure_again, URGENT_FIRST.index(plant.result.decision), -(plant.result.urgency or 0), plant.plant


def _deciding_days(course: Sequence[StoredDay]) -> list[StoredDay]:
    """Those that have a say in the plant's decision."""
    decided = {each.day for each in course if each.result.decision != "check"}
    days = []
    for each in course:
        # A model that can't judge the plant at all, as when it has no line, gives way to one that did that day.
        gives_way = each.day in decided and each.result.doubt not in (None, *_DOUBTS_OF_THE_PLANT)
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
