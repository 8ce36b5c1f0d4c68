"""Reading any number of inputs a chunk at a time, and working through the chunks so that a run can be resumed."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import repeat
from typing import Any, Generic, TypeVar

import numpy as np

from turgor.core.input_counts import Refusal
from turgor.core.progress import note, track
from turgor.core.samples import Photos, Samples, Spectra
from turgor.design.choices import Choices
from turgor.design.selection import Selection
from turgor.io import input_files, read_chunks
from turgor.io.files import is_photo
from turgor.io.source import sourced
from turgor.kinds import modality_of
from turgor.model.streaming.resume import ResumeFile

Result = TypeVar("Result")


@dataclass(frozen=True)
class Chunks:
    """The selected rows of some data, with the columns that the patterns find. They are read as they are iterated."""

    data: Sequence[Any]
    choices: Choices
    check_first: Callable[[Samples], None] | None = None
    """Called with the first chunk, so that a mistyped option is refused before any work is done."""
    skipped: list[Refusal] = field(default_factory=list, init=False)
    """What reading has refused so far, also beside rows that were not selected."""

    def __iter__(self) -> Iterator[Samples]:
        for position, part in enumerate(Selection(self.choices).of_parts(self._parts())):
            if position == 0 and self.check_first:
                self.check_first(part)
            chunk_count = math.ceil(len(part) / modality_of(part.kind).CHUNK_SIZE)
            if chunk_count == 1:
                yield part
            else:
                for rows in np.array_split(np.arange(len(part)), chunk_count):
                    yield part[rows]

    def _parts(self) -> Iterator[Samples]:
        self.skipped.clear()
        for part in read_chunks(*self.data, rows=modality_of("spectra").CHUNK_SIZE):
            self.skipped.extend(part.skipped)
            yield part

    def expected_inputs(self) -> int | None:
        """How many there will be, where the files' names tell. Counting spectra would mean reading them twice."""
        if any(source.has_regions for _, source in sourced(list(self.data))):
            return None
        paths = input_files(*self.data)
        # Photos beside a hyperspectral cube are only its previews.
        if self.choices.where or any(path.suffix.lower() == ".hdr" for path in paths):
            return None
        return sum(is_photo(path) for path in paths) or None


@dataclass(frozen=True)
class Workers(Generic[Result]):
    start: Callable[[Spectra | Photos], Callable[[], Result]]
    """Hands over a chunk's inputs, and returns the function that waits for its result."""
    chunks_ahead: Callable[[], int]
    """How many chunks to hand over beyond the one that is waited for."""


def local_worker(work: Callable[[Spectra | Photos], Result]) -> Workers[Result]:
    """This process, which does each chunk's `work` when its result is asked for."""
    return Workers(start=lambda inputs: partial(work, inputs), chunks_ahead=lambda: 0)


@dataclass(frozen=True)
class _Started(Generic[Result]):
    chunk: Samples
    wait: Callable[[], Result]
    is_resumed: bool = False


def work_through(
    chunks: Iterable[Samples],
    workers: Workers[Result],
    resume: ResumeFile[Result] | None,
    *,
    verb: str,
    step: str,
    total: int | None,
) -> Iterator[tuple[Samples, Result]]:
    """Each chunk with its result, in order.

    `step` and `total` are for the progress line, which counts inputs. `verb`, such as "scored", is for a note.
    """
    progress = track(repeat(None), step, total)
    resumed_inputs = 0
    for started in _in_order(chunks, workers, resume):
        yield started.chunk, started.wait()
        for _ in started.chunk.ids:
            next(progress)
        if started.is_resumed:
            resumed_inputs += len(started.chunk)
    if resumed_inputs:
        note(f"Resumed an interrupted run, which had {verb} {resumed_inputs:,} of the inputs.")


def _in_order(
    chunks: Iterable[Samples], workers: Workers[Result], resume: ResumeFile[Result] | None
) -> Iterator[_Started[Result]]:
    """Each chunk, once enough later ones have been started to keep the workers busy."""
    waiting: deque[_Started[Result]] = deque()
    for position, chunk in enumerate(chunks):
        waiting.append(_start(chunk, position, workers, resume))
        while len(waiting) > workers.chunks_ahead():
            yield waiting.popleft()
    yield from waiting


def _start(
    chunk: Samples, position: int, workers: Workers[Result], resume: ResumeFile[Result] | None
) -> _Started[Result]:
    if resume is None:
        return _Started(chunk, workers.start(chunk.inputs))
    key = resume.key(position, chunk.inputs)
    earlier = resume.find(key)
    if earlier is not None:
        return _Started(chunk, lambda: earlier, is_resumed=True)
    wait = workers.start(chunk.inputs)

    def wait_and_keep() -> Result:
        result = wait()
        resume.keep(key, result)
        return result

    return _Started(chunk, wait_and_keep)
