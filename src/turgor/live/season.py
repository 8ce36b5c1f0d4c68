"""Scoring any number of inputs a chunk at a time, here or on a cluster."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, repeat
from typing import Any

import numpy as np

from turgor.core.errors import InputError
from turgor.core.progress import note, track
from turgor.core.samples import Photos, Samples, Spectra
from turgor.io import input_files, read_chunks
from turgor.io.files import is_photo
from turgor.live.journal import Journal
from turgor.model.model import Model
from turgor.model.readings import Readings
from turgor.spectra.recipe import SpectraRecipe

SPECTRA_AT_ONCE = 2000
PHOTOS_AT_ONCE = 50
_MAX_DISTANCES = 20_000


@dataclass(frozen=True)
class Workers:
    start: Callable[[Spectra | Photos], Callable[[], Readings]]
    """Hands over a chunk, and gives the function that waits for its readings."""
    ahead: Callable[[], int]
    """How many chunks to hand over beyond the one that is waited for."""


def score_season(
    model: Model, data: Sequence[Any], journal: Journal | None = None, workers: Workers | None = None
) -> Iterator[tuple[Samples, Readings]]:
    """Chunks of `data` with their readings, in order. Chunks are cut the same way wherever they are scored."""
    workers = workers or Workers(lambda inputs: partial(model.assess, inputs), lambda: 0)
    distances, stride = np.empty(0), 1
    # The progress line counts inputs, not chunks. Counting spectra beforehand would mean reading them twice.
    total = sum(map(is_photo, input_files(*data))) if model.kind == "photos" else None
    ticks = track(repeat(None), f"Scored {model.kind}", total)
    for samples, readings in _scored(_chunks(model, data), journal, workers):
        yield samples, readings
        deque(zip(samples.ids, ticks, strict=False), maxlen=0)
        distances = np.concatenate([distances, readings.distances[::stride]])
        if len(distances) > _MAX_DISTANCES:
            distances, stride = distances[::2], stride * 2
    del ticks
    model.warn(distances)


def _chunks(model: Model, data: Sequence[Any]) -> Iterator[Samples]:
    for chunk in read_chunks(*data, rows=SPECTRA_AT_ONCE):
        if isinstance(chunk.inputs, Spectra):
            _check_bands(model, chunk.inputs, chunk.ids[0])
            yield chunk
        else:
            yield from (chunk[rows] for rows in np.array_split(np.arange(len(chunk)), -(-len(chunk) // PHOTOS_AT_ONCE)))


def _check_bands(model: Model, spectra: Spectra, first_id: str) -> None:
    """Among the files of several instruments, the user must learn which one falls short."""
    try:
        if isinstance(model.recipe, SpectraRecipe):
            model.recipe.prepare(spectra[np.arange(1)])
    except InputError as error:
        raise InputError(f"The spectrum {first_id!r}: {error}") from None


def _scored(chunks: Iterator[Samples], journal: Journal | None, workers: Workers) -> Iterator[tuple[Samples, Readings]]:
    waiting: deque[tuple[Samples, str, Readings | Callable[[], Readings]]] = deque()
    resumed = 0
    for position, chunk in enumerate(chain(chunks, [None])):
        if chunk is not None:
            key = journal.key(position, chunk.inputs) if journal else ""
            known = journal.find(key) if journal else None
            waiting.append((chunk, key, known or workers.start(chunk.inputs)))
            resumed += len(chunk) if known else 0
        while len(waiting) > (0 if chunk is None else workers.ahead()):
            samples, key, readings = waiting.popleft()
            if not isinstance(readings, Readings):
                readings = readings()
                if journal:
                    journal.keep(key, readings)
            yield samples, readings
    if resumed:
        note(f"Resumed an interrupted run, which had scored {resumed:,} of the inputs.")
