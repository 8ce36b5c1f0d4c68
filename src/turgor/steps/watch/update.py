"""The newest answers of `watch`, for showing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from turgor.core.samples import Photo, PhotoRegion, Photos, Samples
from turgor.core.target import Target
from turgor.core.wording import printable
from turgor.design.columns import REGION
from turgor.design.dates import without_time
from turgor.design.days import day_columns
from turgor.design.plants import find_plant_column
from turgor.model.decisions.decision import Decision
from turgor.model.model import Model
from turgor.steps.watch.arrival import Arrival

_MOST_URGENT_FIRST = ("irrigate", "check", "wait")


@dataclass(frozen=True, eq=False)
class Update:
    """The newest answer, for showing."""

    result: Decision
    """Of a frame with regions, or a file with several new rows, the most urgent of theirs."""
    target: Target
    file: str = ""
    """In a folder."""
    video_s: float | None = None
    trouble: str = ""
    """Why the newest input can't be used."""
    photo: Photo | None = None
    regions: tuple["RegionUpdate", ...] = ()
    rows: tuple["NamedUpdate", ...] = ()
    """A table's new rows."""

    def __repr__(self) -> str:
        return self.caption()

    def caption(self, detailed: bool = True) -> str:
        """A line, and more for regions or rows. Without details, it changes only when an answer does."""
        words = [repr(self.file)] if self.file else []
        parts = self.regions or self.rows
        if parts:
            counts: Counter[str] = Counter(part.answer.result.decision for part in parts)
            words += [f"{counts[decision]} {decision.upper()}" for decision in _MOST_URGENT_FIRST if counts[decision]]
        else:
            words += self._answer(detailed)
        if detailed and self.video_s is not None:
            words.append(f"at {self.video_s:.1f} s")
        lines = ["  ".join(words)]
        listed = self.regions or self._listed_rows()
        width = max((len(part.name) for part in listed), default=0)
        lines += [f"  {part.name:{width}}  {part.answer.caption(detailed)}" for part in listed]
        return "\n".join(printable(line) for line in lines)

    def _listed_rows(self) -> Sequence["NamedUpdate"]:
        """In a long table, the plants that can wait would push the others off the screen."""
        if len(self.rows) == 1:
            return self.rows
        return sorted((row for row in self.rows if row.answer.result.decision != "wait"), key=_rank)

    def _answer(self, detailed: bool) -> list[str]:
        result = self.result
        words = [result.decision.upper()]
        if isinstance(result.prediction, str):
            name = self.target.spelt(result.prediction)
            words.append(f"{name} ({result.confidence:.0%})" if detailed else name)
        elif result.prediction is not None and detailed:
            words.append(f"{result.prediction:.3g} ({result.low:.3g} to {result.high:.3g})")
        if result.from_reference is not None and detailed:
            change = result.from_reference
            words.append(f"{change:.0f}% of the reference" if self.target.is_value else f"{change:+.1f} SD")
        if result.doubt and (detailed or not result.usable):
            words.append(self.trouble or result.reason)
        return words


@dataclass(frozen=True, eq=False)
class NamedUpdate:
    name: str
    answer: Update


@dataclass(frozen=True, eq=False)
class RegionUpdate(NamedUpdate):
    place: PhotoRegion


def update_for(
    model: Model, arrival: Arrival, decisions: Sequence[Decision], file: str, video_s: float | None
) -> Update:
    """Of the arrival's one input, or of each region of its photo or row of its table."""
    inputs = arrival.samples.inputs
    reasons = arrival.assessment.reasons
    is_readable = arrival.assessment.status[-1] != "invalid"
    photo = model.modality.picture(inputs) if is_readable else None
    update = Update(decisions[-1], model.target, file, video_s, trouble=reasons[-1], photo=photo)
    answers = [
        Update(decision, model.target, trouble=reason) for decision, reason in zip(decisions, reasons, strict=True)
    ]
    regions = []
    rows = []
    if isinstance(inputs, Photos):
        for row, place in enumerate(inputs.sources):
            if isinstance(place, PhotoRegion):
                regions.append(RegionUpdate(arrival.samples.columns[REGION].iloc[row], answers[row], place))
    elif len(answers) > 1 or find_plant_column(arrival.samples.columns):
        rows = list(map(NamedUpdate, _row_names(arrival.samples), answers))
    if not regions and not rows:
        return update
    urgent = min([*regions, *rows], key=_rank).answer
    return replace(update, result=urgent.result, trouble=urgent.trouble, regions=tuple(regions), rows=tuple(rows))


def _rank(part: NamedUpdate) -> int:
    return _MOST_URGENT_FIRST.index(part.answer.result.decision)


def _row_names(samples: Samples) -> list[str]:
    """Each row's plant, or else its id, and its day if they differ in that."""
    table = samples.columns
    names = [f"row {name}" if name.isdecimal() else name for name in samples.ids]
    plant_column = find_plant_column(table)
    if plant_column:
        names = [plant or name for plant, name in zip(table[plant_column], names, strict=True)]
    day_column = next(iter(day_columns(table)), None)
    days = [without_time(cell) for cell in table[day_column]] if day_column else []
    if len(set(days)) > 1:
        names = [f"{name}  {day}" for name, day in zip(names, days, strict=True)]
    return names
