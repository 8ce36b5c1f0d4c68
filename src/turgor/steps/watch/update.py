"""The newest answers of `watch`, for showing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from turgor.core.samples import Photo, PhotoRegion, Photos
from turgor.core.target import Target
from turgor.core.wording import printable
from turgor.design.columns import REGION
from turgor.model.decisions.decision import Decision
from turgor.model.model import Model
from turgor.steps.watch.arrival import Arrival

_MOST_URGENT_FIRST = ("irrigate", "check", "wait")


@dataclass(frozen=True, eq=False)
class Update:
    """The newest answer, for showing."""

    result: Decision
    """Of a frame with regions, the most urgent of theirs."""
    target: Target
    file: str = ""
    """In a folder."""
    video_s: float | None = None
    trouble: str = ""
    """Why the newest input can't be used."""
    photo: Photo | None = None
    regions: tuple["RegionUpdate", ...] = ()

    def __repr__(self) -> str:
        return self.caption()

    def caption(self, detailed: bool = True) -> str:
        """A line, and one more for each region. Without details, it changes only when an answer does."""
        words = [repr(self.file)] if self.file else []
        if self.regions:
            counts: Counter[str] = Counter(region.answer.result.decision for region in self.regions)
            words += [f"{counts[decision]} {decision.upper()}" for decision in _MOST_URGENT_FIRST if counts[decision]]
        else:
            words += self._answer(detailed)
        if detailed and self.video_s is not None:
            words.append(f"at {self.video_s:.1f} s")
        lines = ["  ".join(words)]
        width = max((len(region.name) for region in self.regions), default=0)
        lines += [f"  {region.name:{width}}  {region.answer.caption(detailed)}" for region in self.regions]
        return "\n".join(printable(line) for line in lines)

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
class RegionUpdate:
    name: str
    place: PhotoRegion
    answer: Update


def update_for(
    model: Model, arrival: Arrival, decisions: Sequence[Decision], file: str, video_s: float | None
) -> Update:
    """Of the arrival's last input, or of each region of its photo."""
    inputs = arrival.samples.inputs
    reasons = arrival.assessment.reasons
    is_readable = arrival.assessment.status[-1] != "invalid"
    photo = model.modality.picture(inputs) if is_readable else None
    update = Update(decisions[-1], model.target, file, video_s, trouble=reasons[-1], photo=photo)
    regions = []
    for row, place in enumerate(inputs.sources if isinstance(inputs, Photos) else ()):
        if isinstance(place, PhotoRegion):
            answer = Update(decisions[row], model.target, trouble=reasons[row])
            regions.append(RegionUpdate(arrival.samples.columns[REGION].iloc[row], place, answer))
    if not regions:
        return update
    answers = [region.answer for region in regions]
    urgent = min(answers, key=lambda answer: _MOST_URGENT_FIRST.index(answer.result.decision))
    return replace(update, result=urgent.result, trouble=urgent.trouble, regions=tuple(regions))
