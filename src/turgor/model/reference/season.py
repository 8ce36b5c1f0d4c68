"""A run that is scored a chunk at a time, against its reference."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from turgor.core.samples import Samples
from turgor.design.choices import Choices
from turgor.design.resolve import resolve
from turgor.io.tables.stack import stack_tables
from turgor.model.assessment import Assessment
from turgor.model.reference.compare import compare_all
from turgor.model.reference.reference import Reference
from turgor.model.reference.sizes import require_size_of_reference


def compared(
    reference: Reference | None, scored: Iterable[tuple[Samples, Assessment]], choices: Choices
) -> Iterator[tuple[Samples, Assessment]]:
    """The same chunks, without their inputs where there is a reference: a control may come in the last one."""
    if reference is None or reference.source == "none":
        yield from scored
        return
    chunks, assessments = [], []
    for samples, assessment in scored:
        require_size_of_reference(reference, samples)
        chunks.append(replace(samples, inputs=samples.inputs[np.arange(0)]))
        assessments.append(assessment)

    columns = stack_tables([chunk.columns for chunk in chunks])
    ids = [name for chunk in chunks for name in chunk.ids]
    design = resolve(columns, ids, choices.after_selection(), need_days=reference.source != "data")
    width = assessments[0].scores.shape[1]
    whole = compare_all(reference, Assessment.stack(assessments, width), design)

    start = 0
    for chunk in chunks:
        yield chunk, whole[np.arange(start, start + len(chunk))]
        start += len(chunk)
