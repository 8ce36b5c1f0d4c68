"""Frames from a video file, a webcam or a stream."""

import math
import os
import re
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from queue import Empty, Queue

import cv2
import numpy as np

from turgor.core import progress
from turgor.core.errors import InputError
from turgor.core.files import file_state
from turgor.core.progress import note
from turgor.core.samples import Photos, Samples
from turgor.io.cutting import Cutter, cut_samples
from turgor.io.regions import NOT_LISTED
from turgor.model.model import Model
from turgor.steps.watch.arrival import NO_COLUMNS, PATIENCE_S, POLL_S, Arrival, changed_at, days_since_1970, local_time
from turgor.steps.watch.log import Log

_TIMEOUT_S = 5
_RETRY_S = 1.0
_USUAL_FPS = 30
_ROUNDING_S = 0.001

# Both libraries would write over the status line, and print a stream's password.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
cv2.utils.logging.setLogLevel(0)


def from_file(
    model: Model, path: Path, every_s: float, log: Log, cutter: Cutter | None = None
) -> Iterator[Arrival | None]:
    """The first frame of each interval, by the frames' own times, as phones vary their rate."""
    yield from _waiting_until_whole(path)
    with path.open("rb") as file:
        # Cameras reuse names, and uncompressed clips of one length have one size.
        identity = path.name, path.stat().st_size, zlib.crc32(file.read(1 << 20))
    with _capture(str(path.absolute())) as video:
        expected = video.get(cv2.CAP_PROP_FRAME_COUNT)
        fps = video.get(cv2.CAP_PROP_FPS)
        frame_s = 1 / (fps if 0 < fps < 1000 else _USUAL_FPS)
        due_s = 0.0
        for number in count():
            if not video.grab():
                break
            # A bare stream has no times.
            seconds = max(video.get(cv2.CAP_PROP_POS_MSEC), 0) / 1000 or number * frame_s
            if seconds + _ROUNDING_S < due_s:
                continue
            _, frame = video.retrieve()
            if frame is None:
                continue
            if every_s:
                intervals_begun = (seconds + _ROUNDING_S) // every_s + 1
                due_s = intervals_begun * every_s
            samples, places = _inputs(number, frame, cutter, path.name, path)
            keys = tuple(log.key(*identity, number, *place) for place in places)
            assessment = model.assess(samples.inputs, live=True)
            yield Arrival(path.name, samples, assessment, seconds, f"{seconds:.3f}", math.nan, keys)
    if not number:
        raise InputError(f"{path}: this is not a video, or it is cut off. For photos and spectra, use predict.")
    if number < 0.9 * expected:
        note(f"{path} ends after {number} of its {expected:.0f} frames. It may be cut off.")


def from_camera(
    model: Model, source: int | str, every_s: float, cutter: Cutter | None = None
) -> Iterator[Arrival | None]:
    """Always the newest frame, and None while there is none. It reconnects for as long as it is iterated."""
    name = camera_name(source)
    newest: Queue[tuple[int, float, np.ndarray] | None] = Queue(1)
    stop = threading.Event()
    reader = threading.Thread(target=_keep_reading, args=(source, newest, stop), daemon=True)
    reader.start()
    with _stopping(reader, stop):
        due = 0.0
        while True:
            try:
                arrived = newest.get(timeout=POLL_S)
            except Empty:
                yield None
                continue
            if arrived is None:
                raise InputError(f"{name} gives no picture. Check that it is on, its address, and who else uses it.")
            number, seconds, frame = arrived
            if time.monotonic() >= due:
                due = time.monotonic() + every_s
                samples, _ = _inputs(number, frame, cutter, name)
                assessment = model.assess(samples.inputs, live=True)
                taken = days_since_1970(datetime.fromtimestamp(seconds))
                yield Arrival(name, samples, assessment, seconds, local_time(seconds), taken, ("",) * len(samples))


def camera_name(source: int | str) -> str:
    """Without the password or token that an address may hold."""
    return f"camera {source}" if isinstance(source, int) else re.sub(r"(?<=://).*@|\?.*", "", source)


def _keep_reading(source: int | str, newest: Queue, stop: threading.Event) -> None:
    """Frames that nobody took in time are dropped here, so that none piles up in the driver or the socket."""
    number = 0
    while not stop.is_set():
        before = number
        with _capture(source) as video, suppress(cv2.error):
            while not stop.is_set():
                _, frame = video.read()
                if frame is None:
                    break
                with suppress(Empty):
                    newest.get_nowait()
                newest.put((number, time.time(), frame))
                number += 1
        if not number:
            newest.put(None)
            return
        # An address that gives one picture and hangs up is a camera too.
        if number > before + 1 and not stop.is_set():
            progress.log.warning(f"Lost {camera_name(source)}. Reconnecting.")
        stop.wait(_RETRY_S)


@contextmanager
def _stopping(reader: threading.Thread, stop: threading.Event) -> Iterator[None]:
    try:
        yield
    finally:
        stop.set()
        # A thread that is still inside OpenCV when Python ends aborts the process.
        reader.join(2 * _TIMEOUT_S)


@contextmanager
def _capture(source: int | str) -> Iterator["cv2.VideoCapture"]:
    if isinstance(source, int) or source.startswith("/dev/"):
        video = cv2.VideoCapture(source)
    else:
        limits = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, 1000 * _TIMEOUT_S, cv2.CAP_PROP_READ_TIMEOUT_MSEC, 1000 * _TIMEOUT_S]
        video = cv2.VideoCapture(source, cv2.CAP_FFMPEG, limits)
        video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    try:
        yield video
    finally:
        video.release()


def _waiting_until_whole(path: Path) -> Iterator[None]:
    state = None
    since = 0.0
    told = False
    while now := file_state(path):
        if now != state:
            state, since = now, changed_at(now)
        quiet_s = time.time() - since
        if quiet_s > PATIENCE_S or (quiet_s > 2 * POLL_S and _has_its_end(path)):
            return
        if quiet_s > 2 * POLL_S and not told:
            note(f"{path} seems to be half written. Waiting for the rest.")
            told = True
        yield None
        time.sleep(POLL_S)


def _has_its_end(path: Path) -> bool:
    with _capture(str(path.absolute())) as video:
        frames = video.get(cv2.CAP_PROP_FRAME_COUNT)
        return frames > 0 and video.set(cv2.CAP_PROP_POS_FRAMES, frames - 1) and video.grab()


def _inputs(
    number: int, frame: np.ndarray, cutter: Cutter | None, name: str, video: Path | None = None
) -> tuple[Samples, list[tuple[object, ...]]]:
    """The frame or its regions, and what tells each of those from the others."""
    pixels = cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
    whole = Samples((str(number),), Photos((pixels,)), NO_COLUMNS)
    if cutter is None:
        return whole, [()]
    cuts = cutter.cuts(name, pixels, video)
    if not cuts:
        raise InputError(f"{name}: {NOT_LISTED}")
    return cut_samples(whole, [cuts]), [(region.name, region.box) for region, _ in cuts]
