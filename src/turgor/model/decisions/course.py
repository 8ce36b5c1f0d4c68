"""A plant's decisions over the days. A course is in order of time, with any undated inputs first."""

from collections.abc import Sequence
from dataclasses import dataclass

from turgor.model.decisions.decision import Decision

UNDATED = "undated"


@dataclass(frozen=True)
class PlantDay:
    day: str
    result: Decision
    """From all that one model read of the plant on this day."""
    model: str = ""


@dataclass
class DrySpell:
    """It starts with `irrigate` and ends with `wait`; `check` settles nothing. Days are positions in the course."""

    dry_days: list[int]
    """Those that are `irrigate`."""
    end: int
    """The day of the `wait`, or the length of the course if the spell goes on."""

    @property
    def start(self) -> int:
        return self.dry_days[0]


def current_decision(course: Sequence[PlantDay]) -> Decision:
    """That of the latest day, unless other inputs that may be as recent contradict it."""
    latest = course[-1]
    if latest.result.decision == "check":
        return latest.result
    if _contradict([each for each in course if each.day == latest.day]):
        return latest.result.doubted("models_disagree")
    if course[0].day == UNDATED and casts_doubt(course[0].result, latest.result):
        return latest.result.doubted("undated_inputs_disagree")
    return latest.result


def casts_doubt(other: Decision, result: Decision) -> bool:
    """For another that may be the newer. A `wait` needs it to agree, since one that couldn't be judged may be dry."""
    if result.decision == "wait":
        return other.decision != "wait" and other.doubt != "no_usable_input"
    return result.decision == "irrigate" and other.decision == "wait"


def _contradict(days: Sequence[PlantDay]) -> bool:
    says_wait = any(each.result.decision == "wait" for each in days)
    says_dry = any(each.result.decision == "irrigate" or each.result.doubt == "dry_inputs" for each in days)
    return says_wait and says_dry


def dry_spells(course: Sequence[PlantDay]) -> list[DrySpell]:
    """In order of time. Undated inputs neither start nor end one."""
    spells: list[DrySpell] = []
    going_on = None
    for position, each in enumerate(course):
        if each.day == UNDATED:
            continue
        if each.result.decision == "irrigate":
            if going_on is None:
                going_on = DrySpell([], end=len(course))
                spells.append(going_on)
            going_on.dry_days.append(position)
        elif each.result.decision == "wait" and going_on is not None:
            going_on.end = position
            going_on = None
    return spells


def turned(course: Sequence[PlantDay]) -> str | None:
    """The first day of the latest dry spell."""
    spells = dry_spells(course)
    return course[spells[-1].start].day if spells else None


def course_text(course: Sequence[PlantDay]) -> str:
    """Such as `2025-07-01 wait|2025-07-02 irrigate`."""
    return "|".join(f"{each.day} {each.result.decision}" for each in course)
