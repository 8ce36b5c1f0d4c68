"""A plant's decisions over the days."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from turgor.model.decisions.decision import Action, Decision

UNDATED = "undated"


@dataclass(frozen=True)
class PlantDay:
    day: str
    result: Decision
    """From all that one model read of the plant on this day."""
    model: str = ""


@dataclass(frozen=True)
class Plant:
    plant: str
    day: str
    model: str
    result: Decision
    """Of the latest day."""
    turned: str | None
    """The first day of the latest dry spell."""
    course: list[PlantDay]

    @classmethod
    def of(cls, name: str, course: list[PlantDay]) -> Self:
        """`course` is in order of time, with any undated inputs first. The latest day decides."""
        latest, result = course[-1], course[-1].result
        if _contradict([each for each in course if each.day == latest.day]):
            result = result.doubted("two models disagree about it")
        elif course[0].day == UNDATED and _contradict([course[0], latest]):
            result = result.doubted("inputs without a date, which may be newer, say otherwise")
        dated = [each for each in course if each.day != UNDATED]
        start = turning_point([each.result.decision for each in dated])
        return cls(name, latest.day, latest.model, result, None if start is None else dated[start].day, course)

    def cells(self) -> dict[str, str]:
        """The course, as part of a table's row."""
        course = "|".join(f"{each.day} {each.result.decision}" for each in self.course)
        return {"day": self.day, "turned": self.turned or "", "course": course}


def turning_point(actions: Sequence[Action], until: int | None = None) -> int | None:
    """Where the latest dry spell starts, or the one that holds at position `until` or follows it.

    A spell starts with `irrigate` and ends with `wait`; `check` settles nothing.
    """
    start, dry = None, False
    for position, action in enumerate(actions):
        if action == "irrigate" and not dry:
            start = position
        dry = action == "irrigate" or (dry and action == "check")
        if dry and until is not None and position >= until:
            return start
    return start if until is None else None


def _contradict(days: Sequence[PlantDay]) -> bool:
    return {each.result.decision for each in days} >= {"irrigate", "wait"}
