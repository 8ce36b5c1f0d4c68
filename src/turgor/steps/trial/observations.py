"""Whatever was measured in a trial, as one table: the user's columns, and a number for each measure."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.numbers import numbers
from turgor.core.progress import note
from turgor.core.samples import Photos, Samples, Spectra, digest_all, digests
from turgor.core.wording import capital, counted, listing
from turgor.design.columns import column_called
from turgor.design.names import group_key, name_keys
from turgor.io import read
from turgor.io.design import pattern_columns, plant_column
from turgor.io.gas_exchange.exports import VARIABLES
from turgor.io.gas_exchange.licor import heads_a_log, looks_like_log
from turgor.io.gas_exchange.readings import UNITS, is_gas_exchange, read_leaves, sources_at
from turgor.io.labels import join_labels
from turgor.io.layouts import band_columns
from turgor.io.reader import file_column
from turgor.io.source import Source, sourced
from turgor.io.tables.stack import stack_tables
from turgor.io.tables.table import SUFFIXES, Table, TableSource, table_of
from turgor.io.tables.text import head
from turgor.model.model import Model
from turgor.model.seen import SEEN_NAMES
from turgor.steps.label.gas_exchange import POSSIBLE
from turgor.steps.measure.definition import Measure
from turgor.steps.measure.measure import MEASURES, measure_samples
from turgor.steps.trial.whole import WHOLE

_MISSING = -9999
_HELD_OUT = ("in_training", "fold", "measured")


@dataclass(frozen=True)
class Request:
    """What to read. The fields are those of `trial`."""

    values: Sequence[str]
    measures: bool
    model: Model | None
    new_plants: bool
    design: TableSource | None
    plant: str | None
    day: str | None
    plant_pattern: str | None
    day_pattern: str | None
    date_order: str | None
    columns: Sequence[str]
    """All that the user named, to be kept from an instrument's log."""


@dataclass(eq=False)
class Observations:
    ids: list[str]
    columns: pd.DataFrame
    """Text."""
    values: dict[str, np.ndarray] = field(default_factory=dict)
    titles: dict[str, str] = field(default_factory=dict)
    """For an axis, where the name alone doesn't say it all."""
    predicted: list[str] = field(default_factory=list)
    """The measures that come from the user's model."""
    trained: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    """The rows that this model was fitted on."""
    held_out: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    """The rows whose predictions come from a fold that left their plant out."""
    in_ready_made: int = 0
    """How many of the inputs the ready-made model behind a measure was fitted on."""
    inputs: Spectra | Photos | None = None
    usable: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    """The spectra or photos that are to be compared whole, and their rows."""


def observe(data: Sequence[Any], request: Request) -> Observations:
    """The rows of spectra or photos come first, then gas exchange, then plain tables."""
    inputs, gas, tables = _sorted(data, request)
    parts = [read(*inputs)] if inputs else []
    if gas:
        leaves = read_leaves(gas, request.columns, request.design)
        for name, limits in POSSIBLE.items():
            if (impossible := leaves[name].notna() & ~leaves[name].between(*limits)).any():
                note(f"Left out {counted(int(impossible.sum()), 'reading')} of {name} that no leaf could give.")
                leaves[name] = leaves[name].mask(impossible)
        parts.append(_rows(leaves.astype("str").fillna("")))
    if tables:
        parts.append(_rows(stack_tables([_without_bands(table_of(table)) for table in tables])))
    if not parts or (request.model and not inputs):
        raise InputError("Found no spectra or photos for the model." if parts else "Give the trial's data.")
    parts = [_placed(part, request, alone=len(parts) == 1) for part in parts]
    found = Observations([name for part in parts for name in part.ids], stack_tables([part.columns for part in parts]))
    wanted = list(request.values)
    if not wanted and not request.model:
        wanted = [*VARIABLES] * bool(gas) + [name for name in found.columns if tables and name in MEASURES]
    for name in wanted:
        if (column := column_called(found.columns, name)) and not column_called(found.values, column):
            values = numbers(found.columns[column])
            if name in request.values or np.isfinite(values).any():
                found.values[column] = np.where(values == _MISSING, np.nan, values)
    found.titles |= {name: f"{name} ({UNITS[name]})" for name in VARIABLES if gas}
    _mark_predictions(found)
    everything = request.measures or not (request.values or request.model)
    named = [name.casefold() for name in request.values if not column_called(found.values, name)]
    whole = WHOLE[parts[0].kind][0] if inputs else None
    if inputs and (everything or set(named) & {*MEASURES, whole}):
        _add_measures(found, parts[0], None if everything else named)
    if request.model:
        _add_predictions(found, parts[0], request.model, request)
    for name in request.values:
        if not column_called(found.values, name) and name.casefold() != whole:
            lack = f"This data can't give {name}" if name.casefold() in MEASURES else f"There is no column {name!r}"
            raise InputError(f"{lack}. {_choices(found.columns)}")
    return found


def _sorted(data: Sequence[Any], request: Request) -> tuple[list[Source], list[Source], list[TableSource]]:
    """The items of `data` that hold spectra or photos, those with gas exchange, and the tables of other values."""
    inputs, gas, tables = [], [], []
    for item, source in sourced(Source(list(data), date_order=request.date_order)):
        given = replace(source, data=item)
        files = [table for table, _ in sources_at(given, request.design)]
        # A folder is what most of its files are.
        sample = files[:: max(1, len(files) // 20)]
        kinds = [_kind(table, source, request) for table in sample]
        if 2 * kinds.count("values") > len(kinds):
            tables += [table for table in files if _kind(table, source, request) == "values"]
        elif "gas" in kinds and 2 * kinds.count("gas") >= len(kinds):
            gas.append(given)
        else:
            if len(files) == 1 and kinds == ["table"] and not (request.model or request.design or source.layout):
                _require_spectra(files[0], source, request)
            inputs.append(given)
    return inputs, gas, tables


def _kind(item: TableSource, source: Source, request: Request) -> str:
    """`values`, `gas`, `inputs`, or `table` for one that plainly holds none of those."""
    gas = is_gas_exchange(item, source)
    other = "gas" if gas else "inputs"
    if isinstance(item, Path) and (item.suffix.lower() not in SUFFIXES or looks_like_log(head(item))):
        return other
    try:
        table = table_of(item)
    except InputError:
        return other
    has = [bool(column_called(table.header, name)) for name in request.values]
    if gas:
        return "values" if has and all(has) and not heads_a_log(table.header) and source.unit is None else "gas"
    if band_columns(table.header) or file_column(table):
        return "values" if has and all(has) and not (request.model or request.measures) else other
    if (any(has) and not request.model) or (not has and "status" in table.header and set(table.header) & set(MEASURES)):
        return "values"
    return "table"


def _require_spectra(item: TableSource, source: Source, request: Request) -> None:
    """A table of a trial's values must not be read as spectra of a few bands."""
    columns = table_of(item).frame()
    if plant_column(columns) and len(columns.columns) < 20:
        with suppress(InputError):
            if getattr(read(replace(source, data=item)).inputs, "wavelengths_nm", None) is not None:
                return
        lack = f"There is no column {request.values[0]!r}" if request.values else "The table holds no spectra or photos"
        raise InputError(f"{lack}. {_choices(columns)}")


def _choices(columns: pd.DataFrame) -> str:
    numeric = []
    for name in columns:
        with suppress(InputError):
            numeric += [name] * bool(np.isfinite(numbers(columns[name])).any())
    return f"Say what to analyse with `value=`. The columns of numbers are: {listing(numeric, 30) or 'none'}."


def _without_bands(table: Table) -> pd.DataFrame:
    bands = set(band_columns(table.header))
    kept = [column for column, name in enumerate(table.header) if name not in bands]
    return pd.concat([table.text(block, kept) for block in table.whole()], ignore_index=True)


class _Rows(Spectra):
    """No inputs, so that a table of values can be joined to a sheet as spectra are."""

    kind: ClassVar[Any] = "rows"


def _rows(columns: pd.DataFrame) -> Samples:
    ids = columns["id"] if "id" in columns else map(str, range(1, len(columns) + 1))
    return Samples(tuple(ids), _Rows(np.empty((len(columns), 0)), ()), columns)


def _placed(part: Samples, request: Request, alone: bool) -> Samples:
    """With the plant and day that the patterns find, and the columns of the trial's sheet."""
    keys = {"plant": request.plant, "day": request.day}
    patterns = {"plant_pattern": request.plant_pattern, "day_pattern": request.day_pattern}
    for role, cells in pattern_columns(part.columns, part.ids, **keys, **patterns, must_fit=alone).items():
        if alone or not column_called(part.columns, role):
            part = part.with_column(role, cells)
        keys[role] = role
    if request.design is None:
        return part
    return join_labels(part, request.design, plant=keys["plant"], day=keys["day"], date_order=request.date_order)[0]


def _mark_predictions(found: Observations) -> None:
    """In a table that `predict` or `train` wrote."""
    if "in_training" in found.columns:
        found.predicted = [name for name in found.values if name == "prediction" or name.startswith("p_")]
        found.trained = np.flatnonzero(found.columns["in_training"].str.casefold().isin(["true", "1"]))
        if set(_HELD_OUT) <= set(found.columns):
            found.held_out = np.flatnonzero(found.columns["fold"] != "")


def _add(found: Observations, name: str, values: np.ndarray) -> None:
    """For the rows of the spectra or photos. A user's own column of that name keeps its values."""
    if name in found.values:
        found.values[f"input_{name}"] = found.values.pop(name)
    found.values[name] = np.r_[values, np.full(len(found.ids) - len(values), np.nan)]


def _add_measures(found: Observations, samples: Samples, only: Sequence[str] | None) -> None:
    table, found.in_ready_made = measure_samples(samples, only)
    names = [name for name in table if name in MEASURES]
    # Bands with no wavelengths give no measures, but can still be compared whole.
    usable = table[names].notna().any(axis=1).to_numpy() if names else np.ones(len(samples), bool)
    for name in names if only is None else [name for name in names if name in only]:
        # The few inputs that a model accepts out of many are no fair sample of their plants.
        if only is None and table[name].count() < usable.sum() / 2:
            note(f"Left out {name}, which most of the {samples.kind} don't give.")
            continue
        _add(found, name, table[name].to_numpy(float))
        found.titles[name] = _title(MEASURES[name])
    if only is None or WHOLE[samples.kind][0] in only:
        found.usable, found.inputs = np.flatnonzero(usable), samples.inputs if usable.all() else samples.inputs[usable]


def _title(measure: Measure) -> str:
    return capital(measure.title) + (f" ({measure.unit})" if measure.unit else "")


def _add_predictions(found: Observations, samples: Samples, model: Model, request: Request) -> None:
    table = model.predict(replace(samples, columns=samples.columns.iloc[:, :0], frame=None))
    classes = model.target.classes
    if len(classes) == 2:
        classes = model.target.stressed_classes or classes[1:]
    found.predicted = [f"p_{name}" for name in classes] or ["prediction"]
    values, trained = table[found.predicted].to_numpy(float, copy=True), table["in_training"].to_numpy(bool)
    if trained.any() and model.study and model.scored and model.held_out is not None:
        scored = pd.Series(range(len(model.scored.rows)), model.study.digests[model.scored.rows])
        held = model.modality.survey(samples.inputs[trained], model.recipe)[0]
        at = scored[~scored.index.duplicated()].reindex(digests(held)).dropna().astype(int)
        found.held_out = np.flatnonzero(trained)[np.isin(digests(held), scored.index)]
        values[found.held_out] = model.held_out[found.predicted].to_numpy(float)[at]
    if not request.new_plants and (column := column_called(samples.columns, model.provenance.group or "")):
        codes, names = pd.factorize(name_keys(samples.columns[column], group_key))
        trained = trained | model.has_seen(digest_all(n.encode(errors="replace") for n in names), SEEN_NAMES)[codes]
    found.trained = np.flatnonzero(trained)
    for name, column_values in zip(found.predicted, values.T, strict=True):
        _add(found, name, column_values)
        found.titles[name] = f"Predicted {model.target.column}" if name == "prediction" else f"Chance of {name[2:]}"
