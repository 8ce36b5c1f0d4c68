"""Following a camera, a video or a folder: score, smooth, decide and log."""

import time
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from turgor.core.errors import InputError, require_extra
from turgor.core.progress import OnProgress, Progress, note, reporting
from turgor.core.samples import Photo, Photos
from turgor.core.target import Target
from turgor.core.wording import printable
from turgor.design.choices import Choices
from turgor.design.names import name_key
from turgor.design.patterns import with_pattern_columns
from turgor.design.resolve import resolve
from turgor.io.files import is_photo
from turgor.io.source import UNSTATED, Source, sourced
from turgor.io.tables import check_table_output
from turgor.model.decisions.decision import Decision, Evidence
from turgor.model.decisions.policy import Policy, announced_policy, as_reason
from turgor.model.model import Model, with_digest
from turgor.model.readings import Readings
from turgor.steps.watch.arrival import Arrival
from turgor.steps.watch.folder import from_folder
from turgor.steps.watch.log import STANDARD_OUTPUT, Log, log_rows, open_log
from turgor.steps.watch.smoothing import DRIFT_INPUTS, WINDOW_S, DriftWindow, Smoother

FILE_EVERY_S = 0.2
_WRITE_EVERY_S = 0.25
_STALE_S = 3.0
_NO_SIGNAL = Decision("check", "no picture from the camera", 0, 0, 0)

Feed = Path | int | str
"""A folder or a video file, a webcam's number, or the address of a stream or a device."""


@dataclass(frozen=True, eq=False)
class Update:
    """The newest answer, for showing."""

    result: Decision
    target: Target
    file: str = ""
    """In a folder."""
    video_s: float | None = None
    trouble: str = ""
    """Why the newest input can't be used."""
    photo: Photo | None = None

    def __repr__(self) -> str:
        return self.caption()

    def caption(self, detailed: bool = True) -> str:
        """Without details, it changes only when the answer does."""
        found = self.result
        words = [repr(self.file) if self.file else "", found.decision.upper()]
        if isinstance(found.prediction, str):
            name = self.target.spelt(found.prediction)
            words.append(f"{name} ({found.confidence:.0%})" if detailed else name)
        elif found.prediction is not None and detailed:
            words.append(f"{found.prediction:.3g} ({found.low:.3g} to {found.high:.3g})")
        if found.reason and (detailed or not found.usable):
            words.append(self.trouble or found.reason)
        if detailed and self.video_s is not None:
            words.append(f"at {self.video_s:.1f} s")
        return printable("  ".join(filter(None, words)))


def watch(
    model: Model | str | Path,
    source: str | Path | int | Source,
    *,
    output: str | Path | None = None,
    every: float | None = None,
    smooth: float | None = None,
    plant_pattern: str | None = None,
    day_pattern: str | None = None,
    irrigate_from: str | Sequence[str] | None = None,
    irrigate_below: float | None = None,
    irrigate_above: float | None = None,
    show: Callable[[Update | None], bool | None] | None = None,
    progress: OnProgress | None = None,
) -> pd.DataFrame:
    """Score a camera, a video or a filling folder as it goes, and decide on each input.

    Only a video file ends by itself. Stop the others with Ctrl-C, or by returning False from `show`.

    Args:
        model: A model, its file, or a ready-made model's name.
        source: A webcam's number, a stream's URL, a video file or a folder. A folder of spectra may be a `Source`.
        output: The log, a CSV file that is added to; "-" for standard output.
        every: Seconds between scored frames. The default is 0.2 for a file and 0 for a camera.
        smooth: How many seconds back inputs are pooled. The default is 2, or 0 for a folder.
        plant_pattern: A regular expression that finds the plant in a file's name. Plants are never pooled.
        day_pattern: The same for the day.
        irrigate_from: Irrigate at this class and those after it; for unordered classes, list them.
        irrigate_below: Irrigate at this value and below.
        irrigate_above: Irrigate at this value and above.
        show: Called with each new answer, and with None about twice a second while nothing comes.
        progress: Called as often as `show`. Raise `Cancelled` in it to stop; what is logged stays.

    Returns:
        This run's rows of the log, up to the latest 10,000.

    Example:
        >>> rows = turgor.watch("model.turgor", "orchard.mov", output="log.csv")
        >>> rows[["time", "smoothed", "decision", "reason"]]
    """
    log_path = None if output is None else Path(output)
    with reporting(progress), ExitStack() as stack:
        loaded, digest = with_digest(model)
        place, stated = next(sourced(source)) if isinstance(source, Source) else (source, UNSTATED)
        found = _find_source(loaded, str(place))
        if stated is not UNSTATED and not (isinstance(found, Path) and found.is_dir()):
            raise InputError("Frames have no format, layout or unit to state. Give those only with a folder.")
        if log_path != STANDARD_OUTPUT:
            check_table_output(log_path, [Path(it) for it in (model, found) if isinstance(it, str | Path)])
        policy = announced_policy(loaded, irrigate_from, irrigate_below, irrigate_above)
        loaded.warn(np.empty(0))
        log = stack.enter_context(open_log(log_path, loaded, digest))
        patterns = plant_pattern, day_pattern
        with (
            suppress(KeyboardInterrupt),
            closing(follow(loaded, policy, found, log, every, smooth, patterns, stated)) as updates,
        ):
            done = 0
            for update in updates:
                done += update is not None
                if progress:
                    progress(Progress("Watching", done, None))
                if show and show(update) is False:
                    break
    return pd.DataFrame(log.latest) if log.latest else log_rows(loaded, [])


def follow(
    model: Model,
    policy: Policy,
    source: Feed,
    log: Log,
    every_s: float | None = None,
    smooth_s: float | None = None,
    patterns: tuple[str | None, str | None] = (None, None),
    stated: Source = UNSTATED,
) -> Generator[Update | None, None, None]:
    """An Update for each arrival, and None while nothing comes."""
    is_folder, is_video = (isinstance(source, Path) and test(source) for test in (Path.is_dir, Path.is_file))
    # Neighbouring files may well show different plants.
    window_s = (0 if is_folder else WINDOW_S) if smooth_s is None else smooth_s
    smoothers: dict[tuple[str, ...], Smoother] = defaultdict(lambda: Smoother(window_s))
    if any(patterns) and not is_folder:
        raise InputError("Frames have no names for a pattern to fit. Give `plant_pattern=` only with a folder.")
    drift, checked, warned, heard = DriftWindow(model.drift), False, False, time.monotonic()
    with closing(_arrivals(model, source, log, every_s, stated)) as arrivals, closing(_Writer(model, log)) as writer:
        for batch in _batches(arrivals, DRIFT_INPUTS if is_folder else 1):
            if not batch:
                writer.flush()
                lost = not isinstance(source, Path) and time.monotonic() - heard > _STALE_S + (every_s or 0)
                yield Update(_NO_SIGNAL, model.target) if lost else None
                continue
            together = Readings.stack([arrival.readings for arrival in batch], model.width)
            if not checked and (checked := bool((together.status == "ok").any())):
                policy.check_threshold(together.scores[together.status == "ok"])
            drifted, updates = drift.add(together.distances), []
            for arrival in batch:
                readings, inputs = arrival.readings, arrival.samples.inputs
                # One table can have drifted among others that haven't.
                warning = model.drift(readings.distances, readings.reasons) or drifted
                if warning and not warned:
                    note(warning)
                    warned = True
                evidence = Evidence.of(readings, as_reason(warning))
                keys: list[tuple[str, ...]] = [()] * len(inputs)
                if any(patterns):
                    choices = Choices(plant_pattern=patterns[0], day_pattern=patterns[1])
                    named = with_pattern_columns(arrival.samples, choices, [arrival.source] * len(inputs))
                    arrival = replace(arrival, samples=named)
                if window_s and not arrival.samples.columns.empty:
                    keys, evidence = _told_apart(arrival.samples.columns, evidence)
                decisions = [smoothers[key].add(policy, arrival.seconds, evidence, row) for row, key in enumerate(keys)]
                writer.add(arrival, decisions)
                photo = model.modality.picture(inputs) if readings.status[-1] != "invalid" else None
                file, video_s = arrival.source if is_folder else "", arrival.seconds if is_video else None
                updates.append(Update(decisions[-1], model.target, file, video_s, readings.reasons[-1], photo))
            if is_folder or time.monotonic() >= writer.due:
                writer.flush()
            yield from updates
            heard = time.monotonic()


def _told_apart(columns: pd.DataFrame, evidence: Evidence) -> tuple[list[tuple[str, ...]], Evidence]:
    """Each row's plant and day, within which alone it may be smoothed."""
    design = resolve(columns, (), Choices(), need_days=False, quiet=True)
    rows = design.names.assign(**{"": design.days.names()}).itertuples(index=False)
    return [tuple(map(name_key, row)) for row in rows], replace(evidence, circumstances=design.others)


class _Writer:
    """Arrivals are written a few at a time: a table for each would cost as much as reading and scoring a scan."""

    def __init__(self, model: Model, log: Log) -> None:
        self.model, self.log, self.due = model, log, 0.0
        self.waiting: list[tuple[Arrival, list[Decision]]] = []

    def add(self, arrival: Arrival, decisions: list[Decision]) -> None:
        if self.waiting and not self.waiting[0][0].samples.columns.columns.equals(arrival.samples.columns.columns):
            self.flush()
        self.waiting.append((replace(arrival, samples=replace(arrival.samples, inputs=Photos(()))), decisions))

    def flush(self) -> None:
        if self.waiting:
            rows = log_rows(self.model, self.waiting)
            self.waiting, self.due = [], time.monotonic() + _WRITE_EVERY_S
            self.log.append(rows)

    close = flush


def _batches(arrivals: Iterator[Arrival | None], inputs: int) -> Iterator[list[Arrival]]:
    """Files that are found together are judged together, so that drift shows from the first. A pause gives none."""
    batch: list[Arrival] = []
    for arrival in arrivals:
        batch += [arrival] if arrival else []
        if batch and (arrival is None or sum(len(each.keys) for each in batch) >= inputs):
            yield batch
            batch = []
        if arrival is None:
            yield []


def _find_source(model: Model, text: str) -> Feed:
    path = Path(text)
    if "://" not in text and path.is_dir():
        return path
    source: Feed
    if "://" in text or path.is_char_device():
        source = text
    elif path.is_file():
        source = path
    elif text.isdecimal():
        source = int(text)
    else:
        raise InputError(f"{text}: there is no such video or folder. A webcam is named by its number, such as 0.")
    if model.kind == "spectra":
        raise InputError("This model is for spectra, so it can watch only a folder. Name the folder that they go to.")
    if isinstance(source, Path) and is_photo(source):
        raise InputError(f"{text} is a photo. Use predict for it, or watch its folder.")
    require_extra("video", "Watching a video or a camera")
    return source


def _arrivals(
    model: Model, source: Feed, log: Log, every_s: float | None, stated: Source
) -> Generator[Arrival | None, None, None]:
    if isinstance(source, Path) and source.is_dir():
        yield from from_folder(model, source, log, stated)
        return
    from turgor.steps.watch import video

    if isinstance(source, Path):
        yield from video.from_file(model, source, FILE_EVERY_S if every_s is None else every_s, log)
    else:
        yield from video.from_camera(model, source, every_s or 0)
