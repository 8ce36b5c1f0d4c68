"""Following a source: score, smooth and log."""

from collections import deque
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from turgor.core.errors import InputError, require_extra
from turgor.core.progress import note
from turgor.core.samples import Photo, Photos
from turgor.decisions.decision import Decision, Rule
from turgor.io.files import is_photo
from turgor.live.arrival import Arrival
from turgor.live.folder import from_folder
from turgor.live.log import Log
from turgor.live.recorder import Recorder
from turgor.live.smoothing import WINDOW_S, Smoother
from turgor.model.model import Model

FILE_EVERY_S = 0.2
_DRIFT_INPUTS = 50

Source = Path | int | str
"""A folder or a video file, a webcam's number, or the address of a stream or a device."""


@dataclass(frozen=True, eq=False)
class Sight:
    """What to show now."""

    name: str
    time: str
    """As in the log."""
    decision: Decision
    trouble: str
    """Why the newest input can't be used."""
    photo: Photo | None


def find_source(model: Model, text: str) -> Source:
    path = Path(text)
    if "://" not in text and path.is_dir():
        return path
    source: Source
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


def watch(
    model: Model, rule: Rule, source: Source, log: Log, every_s: float | None = None, smooth_s: float | None = None
) -> Generator[Sight | None, None, None]:
    """A Sight for each arrival, and None while nothing comes. Only a video file ends."""
    is_folder = isinstance(source, Path) and source.is_dir()
    # Neighbouring files may well show different plants.
    smoother = Smoother((0 if is_folder else WINDOW_S) if smooth_s is None else smooth_s)
    distances: deque[float] = deque(maxlen=_DRIFT_INPUTS)
    model.warn(np.empty(0))
    drifted = False
    with closing(_arrivals(model, source, log, every_s)) as arrivals, closing(Recorder(model, log)) as recorder:
        for arrival in arrivals:
            if arrival is None:
                recorder.flush()
                yield None
                continue
            readings, inputs = arrival.readings, arrival.samples.inputs
            pairs = zip(readings.status, readings.scores, strict=True)
            decisions = [smoother.add(rule, arrival.seconds, status, scores) for status, scores in pairs]
            recorder.add(arrival, decisions, at_once=is_folder)
            distances.extend(readings.distances[np.isfinite(readings.distances)])
            if len(distances) == _DRIFT_INPUTS and not drifted:
                if drifted := bool(drift := model.guard.drift(np.array(distances))):
                    note(drift)
                distances.clear()
            photo = inputs.sources[-1] if isinstance(inputs, Photos) and readings.status[-1] != "invalid" else None
            yield Sight(arrival.source, arrival.time, decisions[-1], readings.reasons[-1], photo)


def _arrivals(model: Model, source: Source, log: Log, every_s: float | None) -> Generator[Arrival | None, None, None]:
    if isinstance(source, Path) and source.is_dir():
        yield from from_folder(model, source, log)
        return
    from turgor.live import video

    if isinstance(source, Path):
        yield from video.from_file(model, source, FILE_EVERY_S if every_s is None else every_s, log)
    else:
        yield from video.from_camera(model, source, every_s or 0)
