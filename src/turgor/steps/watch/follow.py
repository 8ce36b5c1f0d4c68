"""From what arrives to decisions: smoothing them, logging them, and passing them on to be shown."""

import time
from collections import defaultdict
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from turgor.core.samples import Samples
from turgor.design.choices import Choices
from turgor.design.columns import REGION
from turgor.design.names import name_key
from turgor.design.resolve import resolve
from turgor.io.cutting import Cutter
from turgor.io.source import UNSTATED, Source
from turgor.model.assessment import Assessment
from turgor.model.decisions.decision import Decision
from turgor.model.decisions.policy import Policy
from turgor.model.drift import Drift
from turgor.model.model import Model
from turgor.model.reference.options import with_treatment
from turgor.steps.watch.arrival import Arrival
from turgor.steps.watch.comparing import Comparing, check_log
from turgor.steps.watch.folder import from_folder
from turgor.steps.watch.log import Log
from turgor.steps.watch.rows import RowWriter
from turgor.steps.watch.smoothing import DRIFT_INPUTS, WINDOW_S, DriftWindow, Smoother, TimedInput
from turgor.steps.watch.update import Update, update_for

FILE_EVERY_S = 0.2
_STALE_S = 3.0


@dataclass(frozen=True)
class Feed:
    """What is watched, and how. The options are those of `watch`."""

    place: Path | int | str
    """A folder or a video file, a webcam's number, or the address of a stream or a device."""
    every_s: float | None = None
    smooth_s: float | None = None
    choices: Choices = field(default_factory=Choices)
    stated: Source = UNSTATED

    @property
    def is_folder(self) -> bool:
        return isinstance(self.place, Path) and self.place.is_dir()

    @property
    def is_live(self) -> bool:
        return not isinstance(self.place, Path)


def follow(model: Model, policy: Policy, feed: Feed, log: Log) -> Generator[Update | None, None, None]:
    """An Update for each arrival, and None while nothing comes."""
    is_folder = feed.is_folder
    decider = _Decider(model, policy, feed)
    check_log(log, policy.has_reference)
    comparing = None
    if policy.reference and policy.has_reference:
        comparing = Comparing(policy.reference, with_treatment(decider.choices, policy.reference.treatment), log)
    last_heard = time.monotonic()
    with closing(_arrivals(model, feed, log)) as arrivals, closing(RowWriter(model, log.append)) as writer:
        for batch in _batches(arrivals, DRIFT_INPUTS if is_folder else 1):
            if not batch:
                writer.flush()
                is_lost = feed.is_live and time.monotonic() - last_heard > _STALE_S + (feed.every_s or 0)
                yield Update(Decision.without_prediction("no_picture"), model.target) if is_lost else None
                continue
            if comparing:
                batch = comparing.compared(batch)
            updates = []
            for arrival, decisions in decider.decide_batch(batch):
                writer.add(arrival, decisions)
                file = arrival.source if is_folder else ""
                video_s = None if is_folder or feed.is_live else arrival.seconds
                updates.append(update_for(model, arrival, decisions, file, video_s))
            if is_folder or writer.is_due():
                writer.flush()
            yield from updates
            last_heard = time.monotonic()


class _Decider:
    """Remembers the recent inputs, for smoothing and for drift."""

    def __init__(self, model: Model, policy: Policy, feed: Feed) -> None:
        self.model = model
        self.policy = policy
        self.choices = feed.choices.after_selection()
        # Neighbouring files may well show different plants.
        default_window_s = 0 if feed.is_folder else WINDOW_S
        self.window_s = default_window_s if feed.smooth_s is None else feed.smooth_s
        self.smoothers: dict[tuple[str, ...], Smoother] = defaultdict(lambda: Smoother(self.window_s))
        self.drift_window = DriftWindow()
        self.line_is_checked = False
        self.drift_is_told = False

    def decide_batch(self, batch: list[Arrival]) -> Iterator[tuple[Arrival, list[Decision]]]:
        """Each arrival, with a decision for each of its inputs."""
        together = Assessment.stack([arrival.assessment for arrival in batch], self.model.width)
        if not self.line_is_checked and len(together.usable_scores):
            self.policy.check_threshold(together.usable_scores)
            self.line_is_checked = True
        batch_drift = self.drift_window.add(together.distances)
        for arrival in batch:
            drift = self._drift(arrival.assessment, batch_drift)
            decisions = []
            for row, (plant_day, cells) in enumerate(self._plant_days(arrival.samples)):
                newest = TimedInput.of(arrival.assessment, row, seconds=arrival.seconds, drift=drift, cells=cells)
                decisions.append(self.smoothers[plant_day].add(self.policy, newest))
            yield arrival, decisions

    def _drift(self, assessment: Assessment, batch_drift: Drift) -> Drift:
        # One table can have drifted among others that haven't.
        own = Drift.of(assessment.distances, assessment.reasons)
        drift = own if own.found else batch_drift
        if drift.found and not self.drift_is_told:
            drift.warn()
            self.drift_is_told = True
        return drift

    def _plant_days(self, samples: Samples) -> Sequence[tuple[tuple[str, ...], Mapping[str, str]]]:
        """For each row, its plant, region and day, within which alone it may be smoothed, and its other cells."""
        if not self.window_s or samples.columns.empty:
            return [((), {})] * len(samples)
        design = resolve(samples.columns, (), self.choices, need_days=False, quiet=True)
        names = design.names.to_numpy().tolist()
        cells = design.others.to_dict("index")
        plant_days = []
        for row, day in enumerate(design.days.names()):
            plant = [name_key(name) for name in names[row]]
            plant_days.append(((*plant, cells[row].get(REGION, ""), day), cells[row]))
        return plant_days


def _batches(arrivals: Iterator[Arrival | None], inputs: int) -> Iterator[list[Arrival]]:
    """Files that are found together are judged together, so that drift shows from the first. A pause is empty."""
    batch: list[Arrival] = []
    for arrival in arrivals:
        if arrival is None:
            if batch:
                yield batch
                batch = []
            yield []
            continue
        batch.append(arrival)
        if sum(len(each.samples) for each in batch) >= inputs:
            yield batch
            batch = []


def _arrivals(model: Model, feed: Feed, log: Log) -> Generator[Arrival | None, None, None]:
    if isinstance(feed.place, Path) and feed.is_folder:
        yield from from_folder(model, feed.place, log, feed.stated, feed.choices)
        return
    from turgor.steps.watch import video

    cutter = Cutter.endless_for(feed.stated)
    if isinstance(feed.place, Path):
        every_s = FILE_EVERY_S if feed.every_s is None else feed.every_s
        yield from video.from_file(model, feed.place, every_s, log, cutter)
    else:
        yield from video.from_camera(model, feed.place, feed.every_s or 0, cutter)
