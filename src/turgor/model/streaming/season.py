"""Scoring any number of inputs a chunk at a time, here or on a cluster."""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, nullcontext
from functools import partial
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.progress import note, track
from turgor.core.samples import Samples
from turgor.design.choices import Choices
from turgor.design.patterns import with_pattern_columns
from turgor.io import input_files, read_chunks
from turgor.io.files import is_photo
from turgor.model.decisions.plants import Grouping, plant_rows
from turgor.model.decisions.policy import Policy
from turgor.model.model import Model
from turgor.model.readings import Readings
from turgor.model.streaming.cluster import Workers, cluster_workers
from turgor.model.streaming.output import ResumeFile, open_resume_file, write_pieces

AT_ONCE = {"spectra": 2000, "photos": 50}
_MAX_DISTANCES = 20_000
_ROWS_AT_ONCE = 5000


def write_season(
    model: Model,
    data: Sequence[Any],
    output: Path | None,
    model_digest: str,
    grouping: Grouping,
    policy: Policy | None = None,
    daily: bool = False,
    force: bool = False,
    scheduler: str | None = None,
) -> None:
    """Write what `Model.predict` gives, or with a policy `Model.decide`, in bounded memory. It can be resumed."""
    with ExitStack() as stack:
        resume = stack.enter_context(open_resume_file(output, model_digest)) if output else None
        scored = stack.enter_context(closing(score_season(model, data, resume, scheduler)))
        if policy:
            rows = plant_rows(model, scored, policy, grouping, daily, force)
            pieces = map(pd.DataFrame, iter(lambda: list(islice(rows, _ROWS_AT_ONCE)), []))
            write_pieces(pieces, output)
        else:
            choices = Choices(plant_pattern=grouping.plant_pattern, day_pattern=grouping.day_pattern)
            write_pieces(
                (model.tabulate(with_pattern_columns(each, choices), found, force) for each, found in scored), output
            )


def score_season(
    model: Model, data: Sequence[Any], resume: ResumeFile | None = None, scheduler: str | None = None
) -> Generator[tuple[Samples, Readings], None, None]:
    """Chunks of `data` with their readings, in order. Chunks are cut the same way wherever they are scored."""
    distances, stride = np.empty(0), 1
    reasons: deque[str] = deque(maxlen=_MAX_DISTANCES)
    ticks = input_ticks(data, f"Scored {model.kind}")
    here = Workers(lambda inputs: partial(model.assess, inputs), lambda: 0)
    with cluster_workers(model, scheduler) if scheduler else nullcontext(here) as workers:
        for samples, readings in _scored(_chunks(model, data), resume, workers):
            yield samples, readings
            deque(zip(samples.ids, ticks, strict=False), maxlen=0)
            distances = np.concatenate([distances, readings.distances[::stride]])
            reasons.extend(filter(None, readings.reasons))
            if len(distances) > _MAX_DISTANCES:
                distances, stride = distances[::2], stride * 2
    del ticks
    model.warn(distances, reasons)


def input_ticks(data: Sequence[Any], step: str) -> Iterator[None]:
    """A progress line that counts inputs, not chunks. Counting spectra beforehand would mean reading them twice."""
    paths = input_files(*data)
    are_previews = any(path.suffix.lower() == ".hdr" for path in paths)
    return track(repeat(None), step, None if are_previews else sum(map(is_photo, paths)) or None)


def chunks_of(data: Sequence[Any]) -> Iterator[Samples]:
    for chunk in read_chunks(*data, rows=AT_ONCE["spectra"]):
        pieces = np.array_split(np.arange(len(chunk)), -(-len(chunk) // AT_ONCE[chunk.kind]))
        yield from (chunk[rows] for rows in pieces) if len(pieces) > 1 else [chunk]


def _chunks(model: Model, data: Sequence[Any]) -> Iterator[Samples]:
    for chunk in chunks_of(data):
        model.require(chunk.kind)
        # Among the files of several instruments, the user must learn which one falls short.
        try:
            model.modality.prepare(model.recipe, chunk.inputs[np.arange(0)])
        except InputError as error:
            raise InputError(f"The input {chunk.ids[0]!r}: {error}") from None
        yield chunk


def _scored(
    chunks: Iterator[Samples], resume: ResumeFile | None, workers: Workers
) -> Iterator[tuple[Samples, Readings]]:
    waiting: deque[tuple[Samples, str, Readings | Callable[[], Readings]]] = deque()
    resumed = 0
    for position, chunk in enumerate(chain(chunks, [None])):
        if chunk is not None:
            key = resume.key(position, chunk.inputs) if resume else ""
            known = resume.find(key, Readings) if resume else None
            waiting.append((chunk, key, known or workers.start(chunk.inputs)))
            resumed += len(chunk) if known else 0
        while len(waiting) > (0 if chunk is None else workers.ahead()):
            samples, key, readings = waiting.popleft()
            if not isinstance(readings, Readings):
                readings = readings()
                if resume:
                    resume.keep(key, readings)
            yield samples, readings
    if resumed:
        note(f"Resumed an interrupted run, which had scored {resumed:,} of the inputs.")
