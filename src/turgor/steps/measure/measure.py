"""`measure`: one table of all that needs no labels, for any number of inputs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.modality import Kind
from turgor.core.progress import OnProgress, note, reporting
from turgor.core.samples import Samples
from turgor.design.choices import Choices, Where
from turgor.design.selection import Selection
from turgor.io import read
from turgor.io.reflectance import note_row_numbers
from turgor.io.source import Source, items
from turgor.model.drift import Drift
from turgor.model.model import Model
from turgor.model.streaming.chunks import Chunks, local_worker, work_through
from turgor.model.streaming.output import write_pieces
from turgor.model.streaming.resume import ResumeFile, open_resume_file
from turgor.model.table import with_own_columns
from turgor.ready_made.registry import models
from turgor.steps.measure.definition import Measure
from turgor.steps.measure.design_line import DesignLine
from turgor.steps.measure.measurements import MeasuredInputs, Measurements
from turgor.steps.measure.overview import Overview, names_by_reason
from turgor.steps.measure.photos import NO_REFERENCE
from turgor.steps.measure.values import BY_KIND, Measured, joined, measure_inputs

MEASURES: dict[str, Measure] = {each.name: each for module in BY_KIND.values() for each in module.MEASURES}
_LEADING = ("id", "status", "reason")


def measure(
    *data: Any,
    where: Where = None,
    plant_pattern: str | None = None,
    day_pattern: str | None = None,
    date_order: str | None = None,
    in_year: int | None = None,
    wavelengths_nm: Sequence[float] | np.ndarray | None = None,
    progress: OnProgress | None = None,
) -> Measurements:
    """Measure all that needs no labels: leaf water and indices of spectra, or wilt, green cover and colour of photos.

    A measure that the input can't give is left out, with a note that says why.

    Args:
        *data: Paths, frames, arrays or `Samples`.
        where: Use only the rows that meet this condition, such as `"day=3,4"`, or all of a list of them.
        plant_pattern: A regular expression that finds the plant in a file's name, for the column `plant`.
        day_pattern: The same for the column `day`.
        date_order: "dmy", "mdy" or "ymd", for dates such as 7/8/21.
        in_year: The year of dates that are written without one.
        wavelengths_nm: Of the columns of an array of spectra.
        progress: Called as the work goes on. Raise `Cancelled` in it to stop.

    Returns:
        A frame with a row for each input, in order: `id`, `status`, `reason`, the measures, and the input's own
        columns. For one frame, its index and its columns' types are kept. Its `input_counts` also names the
        files that could not be read.

    Example:
        >>> leaves = turgor.measure("scans/")
        >>> leaves[["id", "leaf_water_g_m2", "ndvi"]]
        >>> turgor.report(leaves, "measures.html")
    """
    choices = Choices(
        where=where, plant_pattern=plant_pattern, day_pattern=day_pattern, date_order=date_order, in_year=in_year
    )
    source = Source(data, date_order=date_order)
    given = items(source)
    is_one_table = len(given) == 1 and isinstance(given[0], pd.DataFrame | Samples)
    with reporting(progress):
        if wavelengths_nm is None and not is_one_table:
            return _Run(Chunks([source], choices)).measurements()
        samples = Selection(choices).of_samples(read(source, wavelengths_nm=wavelengths_nm))
        return _Run(Chunks([samples], choices.after_selection())).measurements(samples)


def write_measures(data: Sequence[Any], output: Path | None, choices: Choices) -> Overview:
    """Write what `measure` gives, in bounded memory. It can be resumed."""
    run = _Run(Chunks(data, choices))
    # What was measured without the model is not taken up once its weights are there.
    identity = "measure" if isinstance(run.model, Model) else "measure without a model"
    with open_resume_file(output, identity, Measured) as resume:
        write_pieces(run.tables(resume), output, run.finished)
    if "wilt" in run.overview.columns and run.kind == "photos":
        note(NO_REFERENCE)
    note_row_numbers([name for name, _ in run.overview.input_counts.refused], run.overview.parts[0][0])
    return run.overview


def measure_samples(samples: Samples, only: Sequence[str] | None = None) -> tuple[pd.DataFrame, int]:
    """Each sample's status, reason and measures, and how many samples the ready-made model was fitted on.

    That model is neither fetched nor run if `only` names none of its measures.
    """
    chunks = Chunks([Samples(samples.ids, samples.inputs, samples.columns.iloc[:, :0])], Choices())
    if only is None or set(only) & set(BY_KIND[samples.kind].MODEL_COLUMNS):
        run = _Run(chunks, tell_design=False)
        return run.measurements().to_frame(), run.overview.in_training
    tables = []
    for chunk in chunks:
        measured = measure_inputs(chunk.inputs, "It was not asked for.")
        table = pd.DataFrame(measured.values, columns=measured.names)
        tables.append(table.assign(status=measured.status, reason=measured.reasons))
    return pd.concat(tables, ignore_index=True), 0


class _Run:
    """One pass over the data. Its first chunk is read at once, since that tells which model is needed."""

    def __init__(self, chunks: Chunks, tell_design: bool = True) -> None:
        self.total = chunks.expected_inputs()
        self.design_line = DesignLine(chunks.choices) if tell_design else None
        later_chunks = iter(chunks)
        first = next(later_chunks)
        self.chunks = chain([first], later_chunks)
        self.kind = first.kind
        self.model = _ready_made(BY_KIND[self.kind].MODEL)
        self.overview = Overview(self.kind, chunks.choices.after_selection(), skipped=chunks.skipped)
        self.left_out_of_chunks: list[dict[str, str]] = []

    def measurements(self, samples: Samples | None = None) -> Measurements:
        """The whole table. If the chunks are those of `samples`, it gets their frame's index and types."""
        inputs = MeasuredInputs(self.overview)
        pieces = list(self.tables(kept=inputs))
        header = list(dict.fromkeys(name for piece in pieces for name in piece))
        table = pd.concat(self.finished(piece.reindex(columns=header) for piece in pieces), ignore_index=True)
        measures = _columns_of(self.kind)
        ours = [name for name in ("status", "reason", *measures) if name in table]
        if samples is None:
            users_columns = table.drop(columns=["id", *ours])
            table = table.assign(**users_columns.astype("str").fillna(""))
        else:
            table = with_own_columns({name: table[name].array for name in ours}, samples, reserved=measures)
        return Measurements.of(table, inputs)

    def tables(
        self, resume: ResumeFile[Measured] | None = None, kept: MeasuredInputs | None = None
    ) -> Iterator[pd.DataFrame]:
        """One for each chunk, with the columns that the chunk has."""
        worker = local_worker(partial(measure_inputs, model=self.model))
        drift = Drift()
        model_answered = False
        results = work_through(self._of_one_kind(), worker, resume, verb="measured", step="Measured", total=self.total)
        for chunk, measured in results:
            chunk = replace(chunk, frame=None)
            columns = {"status": measured.status, "reason": measured.reasons}
            columns |= zip(measured.names, measured.values.T, strict=True)
            table = with_own_columns(columns, chunk, reserved=_columns_of(self.kind))
            left_out = dict(measured.left_out.tolist())
            self.left_out_of_chunks.append(left_out)
            self.overview.add(chunk, table, left_out)
            if kept:
                kept.add(chunk, table)
            self.overview.in_training += int(measured.in_training.sum())
            if self.design_line:
                self.design_line.add(chunk)
            drift.add(measured.distances)
            if table.filter(BY_KIND[self.kind].MODEL_COLUMNS).notna().any(axis=None):
                model_answered = True
            yield table
        self.overview.drifted = model_answered and drift.found
        if self.design_line:
            note(self.design_line.text())
        for sentence in self.overview.omissions():
            note(sentence)
        if self.overview.drifted:
            note(self.overview.drift_warning())

    def finished(self, tables: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        """With the measures first. Where only some files can't give one, their rows say why it is blank."""
        for table, left_out in zip(tables, self.left_out_of_chunks, strict=True):
            measures = [name for name in _columns_of(self.kind) if name in table]
            blank = names_by_reason({name: reason for name, reason in left_out.items() if name in table})
            if blank:
                why = "; ".join(f"no {', '.join(names)}: {reason}" for reason, names in blank.items())
                has_values = table[measures].notna().any(axis=1)
                table.loc[has_values, "reason"] = [joined(reason, why) for reason in table.loc[has_values, "reason"]]
            others = [name for name in table if name not in (*_LEADING, *measures)]
            yield table[[*_LEADING, *measures, *others]]

    def _of_one_kind(self) -> Iterator[Samples]:
        for chunk in self.chunks:
            if chunk.kind != self.kind:
                raise InputError("The data holds both spectra and photos. Give one kind at a time.")
            yield chunk


def _ready_made(name: str) -> Model | str:
    """The model, or why it can't be had."""
    try:
        return models()[name].load()
    except InputError as error:
        return str(error)


def _columns_of(kind: Kind) -> list[str]:
    """The columns that this kind can have, in order. A user's column is never taken for one that was left out."""
    module = BY_KIND[kind]
    return list(dict.fromkeys([*module.MODEL_COLUMNS, *(each.name for each in module.MEASURES)]))
