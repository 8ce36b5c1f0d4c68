"""`measure`: one table of all that needs no labels, for any number of inputs."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.modality import Kind
from turgor.core.progress import OnProgress, note, reporting
from turgor.core.result import figure_of
from turgor.core.samples import Photos, Samples, Spectra
from turgor.design.choices import Choices
from turgor.design.patterns import with_pattern_columns
from turgor.io import read
from turgor.io.source import items
from turgor.model.model import Model
from turgor.model.readings import rounded, with_own_columns
from turgor.model.ready_made.registry import models
from turgor.model.streaming.output import ResumeFile, open_resume_file, write_pieces
from turgor.model.streaming.season import chunks_of, input_ticks
from turgor.steps.measure import photos, spectra
from turgor.steps.measure.definition import Computed, Measure
from turgor.steps.measure.overview import Overview

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Each has MEASURES, the MODEL that gives its MODEL_COLUMNS through `from_model`, and `compute` for the others.
BY_KIND: dict[Kind, ModuleType] = {"spectra": spectra, "photos": photos}
MEASURES: dict[str, Measure] = {each.name: each for module in BY_KIND.values() for each in module.MEASURES}
_MOST_DISTANCES = 100_000
_LEADING = ("id", "status", "reason")


class Measurements(pd.DataFrame):
    """The table that `measure` gives: a pandas frame, of which `turgor.report` can make a page.

    Attributes:
        left_out: Each measure that the input can't give, with the reason.
    """

    _metadata: ClassVar[list[str]] = ["overview"]
    overview: Overview

    @property
    def left_out(self) -> dict[str, str]:
        return self.overview.left_out

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self)

    def figure(self) -> "Figure":
        """Draw the spectra, or some of the photos beside their masks. `plot` is pandas' own."""
        return figure_of(self.overview)


def measure(
    *data: Any,
    plant_pattern: str | None = None,
    day_pattern: str | None = None,
    wavelengths_nm: Sequence[float] | np.ndarray | None = None,
    progress: OnProgress | None = None,
) -> Measurements:
    """Measure all that needs no labels: leaf water and indices of spectra, or wilt, green cover and colour of photos.

    A measure that the input can't give is left out, with a note that says why.

    Args:
        *data: Paths, frames, arrays or `Samples`.
        plant_pattern: A regular expression that finds the plant in a file's name, for the column `plant`.
        day_pattern: The same for the column `day`.
        wavelengths_nm: Of the columns of an array of spectra.
        progress: Called as the work goes on. Raise `Cancelled` in it to stop.

    Returns:
        A frame with a row for each input, in order: `id`, `status`, `reason`, the measures, and the input's own
        columns. For one frame, its index and its columns' types are kept.

    Example:
        >>> leaves = turgor.measure("scans/")
        >>> leaves[["id", "leaf_water_g_m2", "ndvi"]]
        >>> turgor.report(leaves, "measures.html")
    """
    run, given, samples = _Run(plant_pattern, day_pattern), items(data), None
    with reporting(progress):
        if wavelengths_nm is not None or (len(given) == 1 and isinstance(given[0], pd.DataFrame | Samples)):
            samples = read(*data, wavelengths_nm=wavelengths_nm)
        pieces = list(run.tables(data if samples is None else [samples]))
    header = list(dict.fromkeys(name for piece in pieces for name in piece))
    table = pd.concat(run.finished(piece.reindex(columns=header) for piece in pieces), ignore_index=True)
    measures = columns_of(run.overview.kind)
    ours = {name: table[name].array for name in (*_LEADING, *measures) if name in table}
    if samples is None:
        table = table.assign(**table.drop(columns=list(ours)).astype("str").fillna(""))
    else:
        table = with_own_columns(ours, with_pattern_columns(samples, run.choices), measures)
    result = Measurements(table)
    result.overview = run.overview
    return result


def write_measures(
    data: Sequence[Any], output: Path | None, plant_pattern: str | None = None, day_pattern: str | None = None
) -> Overview:
    """Write what `measure` gives, in bounded memory. It can be resumed."""
    run = _Run(plant_pattern, day_pattern)
    with open_resume_file(output, "measure") if output else nullcontext() as resume:
        write_pieces(run.tables(data, resume), output, run.finished)
    return run.overview


def measure_samples(samples: Samples, only: Sequence[str] | None = None) -> tuple[pd.DataFrame, int]:
    """A row of measures for each sample, and how many samples the ready-made model was fitted on.

    That model is neither fetched nor run if `only` names none of its measures.
    """
    bare = Samples(samples.ids, samples.inputs, samples.columns.iloc[:, :0])
    if only is None or set(only) & set(BY_KIND[samples.kind].MODEL_COLUMNS):
        table = measure(bare)
        return table.to_frame(), table.overview.in_training
    parts = (_measured(chunk.inputs, "It was not asked for.") for chunk in chunks_of([bare]))
    return pd.concat([pd.DataFrame(part.values, columns=part.names) for part in parts], ignore_index=True), 0


@dataclass(frozen=True)
class _Measured:
    """All arrays, so that a resume file can hold it."""

    status: np.ndarray
    reasons: np.ndarray
    names: np.ndarray
    values: np.ndarray
    """A column for each name."""
    left_out: np.ndarray
    """Rows of a measure's name and the reason."""
    distances: np.ndarray
    """From the model's training data, for the inputs that it judged."""
    in_training: np.ndarray


class _Run:
    """One pass over the data, a chunk at a time."""

    def __init__(self, plant_pattern: str | None, day_pattern: str | None) -> None:
        self.choices, self.overview = Choices(plant_pattern=plant_pattern, day_pattern=day_pattern), Overview()
        self.left_out: list[dict[str, str]] = []

    def tables(self, data: Sequence[Any], resume: ResumeFile | None = None) -> Iterator[pd.DataFrame]:
        ticks, resumed, answered, overview = input_ticks(data, "Measured"), 0, False, self.overview
        model: Model | str = ""
        distances: deque[float] = deque(maxlen=_MOST_DISTANCES)
        for position, chunk in enumerate(chunks_of(data)):
            if overview.total and chunk.kind != overview.kind:
                raise InputError("The data holds both spectra and photos. Give one kind at a time.")
            model = model or _ready_made(BY_KIND[chunk.kind].MODEL)
            # What was measured without the model is not taken up once its weights are there.
            key = resume.key((position, isinstance(model, str)), chunk.inputs) if resume else ""
            if found := resume and resume.find(key, _Measured):
                resumed += len(chunk)
            else:
                found = _measured(chunk.inputs, model)
                if resume:
                    resume.keep(key, found)
            chunk = with_pattern_columns(replace(chunk, frame=None), self.choices)
            columns = dict(zip(_LEADING, (list(chunk.ids), found.status, found.reasons), strict=True))
            columns |= zip(found.names, found.values.T, strict=True)
            table = with_own_columns(columns, chunk, columns_of(chunk.kind))
            self.left_out.append(dict(found.left_out.tolist()))
            overview.add(chunk, table, self.left_out[-1])
            distances.extend(found.distances)
            overview.in_training += int(found.in_training.sum())
            answered = answered or table.filter(BY_KIND[chunk.kind].MODEL_COLUMNS).notna().to_numpy().any()
            yield table
            deque(zip(chunk.ids, ticks, strict=False), maxlen=0)
        del ticks
        if answered and isinstance(model, Model) and model.drift(np.array(distances)):
            module = BY_KIND[overview.kind]
            overview.drift = (
                f"Most of these {overview.kind} are unlike those that the model {module.MODEL!r} was made from, so "
                f"{module.MODEL_COLUMNS[0]} is less sure than usual, even where it is given."
            )
        for sentence in filter(None, [*omissions(overview), overview.drift]):
            note(sentence)
        if resumed:
            note(f"Resumed an interrupted run, which had measured {resumed:,} of the inputs.")

    def finished(self, tables: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        """With the measures first. Where only some files can't give one, their rows say why it is blank."""
        ours = [*_LEADING, *columns_of(self.overview.kind)]
        for table, left_out in zip(tables, self.left_out, strict=True):
            blank = _by_reason({name: reason for name, reason in left_out.items() if name in table})
            if why := "; ".join(f"no {', '.join(names)}: {reason}" for reason, names in blank.items()):
                measured = table.filter(ours[len(_LEADING) :]).notna().any(axis=1)
                table["reason"] = _joined(table["reason"].to_numpy(), np.where(measured, why, ""))
            yield table[list(dict.fromkeys([*(name for name in ours if name in table), *table]))]


def omissions(overview: Overview) -> list[str]:
    """A sentence for each reason for which measures were left out."""
    sentences, never = [], overview.left_out
    for reason, names in _by_reason(never).items():
        what = "every measure" if len(names) == len(BY_KIND[overview.kind].MEASURES) else ", ".join(names)
        sentences.append(f"Left out {what}: {reason}.")
    if partly := [name for name in overview.lacked if name not in never]:
        sentences.append(f"Only some of the files give {', '.join(partly)}. The others' rows say why.")
    return sentences


def _by_reason(left_out: dict[str, str]) -> dict[str, list[str]]:
    return {reason: [name for name in left_out if left_out[name] == reason] for reason in left_out.values()}


def _ready_made(name: str) -> Model | str:
    """The model, or why it can't be had."""
    try:
        return models()[name].load()
    except InputError as error:
        return str(error)


def _measured(inputs: Spectra | Photos, model: Model | str) -> _Measured:
    module = BY_KIND[inputs.kind]
    computed: Computed = module.compute(inputs)
    values, left_out, distances = computed.values, computed.left_out, np.empty(0)
    in_training = np.zeros(len(inputs), bool)
    invalid, doubts, blanks = computed.invalid, computed.doubts, computed.blanks
    if computed.unsuited:
        left_out = dict.fromkeys((each.name for each in module.MEASURES), computed.unsuited)
    else:
        try:
            if isinstance(model, str):
                raise InputError(model)
            readings = model.assess(inputs)
        except InputError as error:
            message = str(error)
            left_out = {module.MODEL_COLUMNS[0]: message[:1].lower() + message[1:].rstrip(".")} | left_out
        else:
            given = module.from_model(model.interpret(readings.scores), model.target)
            given = np.where((readings.status == "ok")[:, None], given, np.nan)
            values = dict(zip(module.MODEL_COLUMNS, given.T, strict=True)) | values
            distances, in_training = readings.distances[computed.impossible == ""], readings.in_training
            lacks = f"{module.MODEL_COLUMNS[0]} is left out: " + readings.reasons
            # An input that lacks the model's bands hasn't been judged by it.
            unjudged = readings.status == "invalid"
            blanks = np.where((readings.status == "unfamiliar") & (blanks == doubts), "", blanks)
            doubts = np.where(unjudged, doubts, np.where(readings.status == "ok", "", lacks))
            blanks = _joined(np.where(unjudged, lacks, ""), blanks)
    table = np.reshape([rounded(each) for each in values.values()], (-1, len(inputs))).T
    nothing = _first(computed.impossible, np.where(np.isnan(table).all(axis=1), _first(blanks, *left_out.values()), ""))
    status = np.select(
        [invalid != "", computed.impossible != "", nothing != "", doubts != ""],
        ["invalid", "unfamiliar", "invalid", "unfamiliar"],
        "ok",
    )
    refusals = _first(invalid, nothing)
    table[refusals != ""] = np.nan
    return _Measured(
        status.astype(object),
        _first(refusals, _joined(doubts, blanks)),
        np.array(list(values), dtype=object),
        table,
        np.array(list(left_out.items()), dtype=object),
        distances,
        in_training,
    )


def _first(*reasons: np.ndarray | str) -> np.ndarray:
    """For each row, the first reason that it has."""
    return np.array([next(filter(None, row), "") for row in _rows(reasons)], dtype=object)


def _joined(*reasons: np.ndarray) -> np.ndarray:
    return np.array(["; ".join(dict.fromkeys(filter(None, row))) for row in _rows(reasons)], dtype=object)


def _rows(reasons: Iterable[np.ndarray | str]) -> Iterator[tuple[str, ...]]:
    return zip(*(each.tolist() for each in np.broadcast_arrays(*reasons)), strict=True)


def columns_of(kind: Kind) -> list[str]:
    """The columns that this kind can have, in order. A user's column is never taken for one that was left out."""
    module = BY_KIND[kind]
    return list(dict.fromkeys([*module.MODEL_COLUMNS, *(each.name for each in module.MEASURES)]))
