"""Scoring any number of inputs a chunk at a time, here or on a cluster."""

from collections.abc import Generator, Iterator
from contextlib import nullcontext

import numpy as np

from turgor.core.errors import InputError
from turgor.core.samples import Samples
from turgor.model.assessment import Assessment
from turgor.model.drift import Drift
from turgor.model.scorer import Scorer
from turgor.model.streaming.chunks import Chunks, local_worker, work_through
from turgor.model.streaming.cluster import cluster_workers
from turgor.model.streaming.resume import ResumeFile


def score_season(
    model: Scorer, chunks: Chunks, resume: ResumeFile[Assessment] | None = None, scheduler: str | None = None
) -> Generator[tuple[Samples, Assessment], None, None]:
    """Each chunk with its assessment, in order. Chunks are cut the same way wherever they are scored."""
    drift = Drift()
    total = chunks.expected_inputs()
    with cluster_workers(model, scheduler) if scheduler else nullcontext(local_worker(model.assess)) as workers:
        scored = work_through(
            _suited(model, chunks), workers, resume, verb="scored", step=f"Scored {model.kind}", total=total
        )
        for samples, assessment in scored:
            drift.add(assessment.distances, assessment.reasons)
            yield samples, assessment
    model.warn_of_flaws()
    drift.warn()


def _suited(model: Scorer, chunks: Chunks) -> Iterator[Samples]:
    """The chunks, with a refusal for the first that the model can't take."""
    for chunk in chunks:
        model.require(chunk.kind)
        # Among the files of several instruments, the user must learn which one falls short.
        try:
            model.modality.prepare(model.recipe, chunk.inputs[np.arange(0)])
        except InputError as error:
            raise InputError(f"The input {chunk.ids[0]!r}: {error}") from None
        yield chunk
