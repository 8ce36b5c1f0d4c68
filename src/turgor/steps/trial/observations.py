"""Whatever was measured in a trial, as one table: its design, and a number for each measure."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.finding import Finding
from turgor.core.input_counts import Refusal
from turgor.core.numbers import numbers
from turgor.core.progress import note
from turgor.core.samples import Photos, Samples, Spectra, digest_all, digests, find_column
from turgor.core.wording import capital, counted, listing
from turgor.design.choices import Choices, as_list
from turgor.design.columns import (
    ENVIRONMENT,
    HEADINGS,
    column_called,
    columns_like,
    group_noun,
    names_water_potential,
    role_of,
)
from turgor.design.design import Design
from turgor.design.joins import attach_sheet
from turgor.design.names import group_key, name_keys
from turgor.design.patterns import pattern_columns, with_patterns
from turgor.design.periods import before_dawn
from turgor.design.plants import find_plant_column
from turgor.design.resolve import resolve
from turgor.io.gas_exchange.exports import VARIABLES, variable_column
from turgor.io.gas_exchange.readings import UNITS
from turgor.io.sheets import read_sheet
from turgor.io.tables.stack import stack_tables
from turgor.model.model import Model
from turgor.model.seen import SEEN_NAMES
from turgor.steps.measure.measure import MEASURES, measure_samples
from turgor.steps.trial.formulas import evaluate, is_formula, title_of
from turgor.steps.trial.layout import given_columns
from turgor.steps.trial.reading import TrialData, numeric_columns, read_trial, value_advice, value_column
from turgor.steps.trial.request import Request
from turgor.steps.trial.whole import WHOLE

_MISSING = -9999
LEADING = ("leaf_water_g_m2", "wi", "ndwi", "lwi")
"""Of the measures of spectra, those of water that are tested first, with the whole spectrum."""
_MOST_NAMED = 5
_SITES = (*HEADINGS["site"], *HEADINGS["year"])
_HELD_OUT_COLUMNS = {"in_training", "fold", "measured"}


def _no_rows() -> np.ndarray:
    return np.zeros(0, int)


@dataclass(eq=False)
class Observations:
    """The rows of spectra or photos come first, then gas exchange, then plain tables."""

    design: Design
    ids: list[str] = field(default_factory=list)
    skipped: tuple[Refusal, ...] = ()
    """The files that gave no row."""
    reasons: dict[int, str] = field(default_factory=dict)
    """Why a row, or one of its values, is left out."""
    values: dict[str, np.ndarray] = field(default_factory=dict)
    titles: dict[str, str] = field(default_factory=dict)
    """For an axis, where the name alone doesn't say it all."""
    predicted: list[str] = field(default_factory=list)
    """The measures that come from the user's model."""
    trained: np.ndarray = field(default_factory=_no_rows)
    """The rows that this model was fitted on."""
    held_out: np.ndarray = field(default_factory=_no_rows)
    """The rows whose predictions come from a fold that left their plant out."""
    in_ready_made: int = 0
    """How many of the inputs the ready-made model behind a measure was fitted on."""
    inputs: Spectra | Photos | None = None
    usable: np.ndarray = field(default_factory=_no_rows)
    """The spectra or photos that are to be compared whole, and their rows."""
    exploratory: set[str] = field(default_factory=set)
    """The measures that nobody asked for, and that don't follow water."""
    findings: list[Finding] = field(default_factory=list)

    def has_value(self) -> np.ndarray:
        """For each row, whether it has anything to analyse."""
        found = np.zeros(len(self.ids), bool)
        found[self.usable] = True
        for values in self.values.values():
            found |= np.isfinite(values)
        return found

    def leave_out(self, what: str, reason: str) -> None:
        message = f"Left out {what}: {reason.rstrip('.')}."
        self.findings.append(Finding("left_out", "note", message, "", {"what": what}))

    def add(self, name: str, values: np.ndarray, title: str) -> None:
        """A measure of the spectra or photos. A user's own column of that name keeps its values."""
        if name in self.values:
            self.values[f"input_{name}"] = self.values.pop(name)
        self.values[name] = np.append(values, np.full(len(self.design) - len(values), np.nan))
        self.titles[name] = title


def _refuse_perennials_counted_each_year(design: Design) -> None:
    """A tree's years are no replicates, but plot 1 of another year is another plot."""
    plant, year = design.plant_column, design.column("year")
    if year in design.numbered_within and group_noun(plant) in ("tree", "vine", "bush"):
        raise InputError(
            f"Each {plant!r} is in more than one {year!r}, and would count as a new plant in each. If they are the "
            f"same plants, give `day={year!r}` or a column 'date'. If not, give `plant='{plant},{year}'`."
        )


def observe(data: Sequence[Any], request: Request) -> Observations:
    given = read_trial(data, request)
    table, ids, choices = _one_table(given, request)
    request = replace(request, values=[value_column(list(table), name) or name for name in request.values])
    value_columns = _value_columns(table, given, request)
    choices = _with_ranking(table, choices, request.rank)
    design = resolve(table, ids, choices, measured=value_columns)
    _refuse_perennials_counted_each_year(design)
    found = Observations(design, [ids[row] for row in design.rows], given.skipped)
    _note_refused(found, given.skipped, "file")
    _add_own_values(found, value_columns, request)
    if given.gas_exchange is not None:
        found.titles |= {name: f"{name} ({UNITS[name]})" for name in VARIABLES}

    computed = [name.casefold() for name in request.values if not column_called(found.values, name)]
    whole = None
    if given.samples is not None:
        samples = given.samples[found.design.rows[found.design.rows < len(given.samples)]]
        whole = WHOLE[samples.kind].name
        _add_computed_values(found, samples, computed, request)
    if not request.values:
        _note_unanalysed(found)
    for name in request.values:
        if not column_called(found.values, name) and name.casefold() != whole:
            lack = f"This data can't give {name}" if name.casefold() in MEASURES else f"There is no column {name!r}"
            raise InputError(f"{lack}. {value_advice(table)}")
    for name in filter(names_water_potential, list(found.values)):
        # Times that can't be read leave the readings together, and `check_plan` warns if they are far apart.
        with suppress(InputError):
            _part_predawn_from_daytime(found, name, request.choices)
    return found


def _part_predawn_from_daytime(found: Observations, name: str, choices: Choices) -> None:
    """Each becomes a measure of its own. In their mean, a missed round would pass for drought."""
    values = found.values[name]
    table = found.design.table.drop(columns=given_columns(found.design, choices.within))
    is_predawn = before_dawn(table.select_dtypes("str"), name).to_numpy()
    predawn, daytime = np.where(is_predawn, values, np.nan), np.where(is_predawn, np.nan, values)
    if np.isfinite(predawn).any() and np.isfinite(daytime).any():
        del found.values[name]
        found.values |= {f"predawn {name}": predawn, f"daytime {name}": daytime}
        note(f"The predawn and daytime readings of {name!r} are analysed as two measures.")


def _one_table(given: TrialData, request: Request) -> tuple[pd.DataFrame, list[str], Choices]:
    """All rows with their ids, and the choices as they apply to those.

    Scans and logs may name their plants in different places, so each gets the patterns and the sheet by itself.
    """
    parts: list[tuple[pd.DataFrame, Sequence[str]]] = []
    if given.samples is not None:
        parts.append((given.samples.columns, given.samples.ids))
    for table in (given.gas_exchange, given.values):
        if table is not None:
            parts.append((table, table["id"].tolist() if "id" in table else [str(row + 1) for row in table.index]))

    sheet = read_sheet(request.sheet)
    choices = request.choices.after_patterns()
    tables = []
    for table, ids in parts:
        if len(parts) == 1:
            table = with_patterns(table, ids, request.choices)
        else:
            found = pattern_columns(table, ids, request.choices)
            table = table.assign(**{role: cells for role, cells in found.items() if not column_called(table, role)})
        if sheet is not None:
            table, choices = attach_sheet(table, ids, sheet, request.choices.after_patterns())
        tables.append(table)
    table = stack_tables(tables)
    ids = [name for _, own_ids in parts for name in own_ids]
    if len(parts) > 1 and "id" in table:
        # A log has its ids in a column, while scans have theirs in their files' names.
        table["id"] = table["id"].mask(table["id"] == "", ids)
    return table, ids, choices


def _value_columns(table: pd.DataFrame, given: TrialData, request: Request) -> list[str]:
    """The columns to analyse as they stand."""
    wanted = list(request.values)
    if not wanted and not request.model:
        if given.gas_exchange is not None:
            wanted += VARIABLES
        if given.samples is not None:
            wanted += filter(None, (variable_column(list(given.samples.columns), name) for name in VARIABLES))
        if given.values is not None:
            wanted += [name for name in table if name in MEASURES]
    columns = [column_called(table, name) for name in wanted]
    return list(dict.fromkeys(column for column in columns if column))


def _with_ranking(table: pd.DataFrame, choices: Choices, rank: str | None) -> Choices:
    """What is ranked is the genotype, unless it is something else. With no plants named, it helps to name them."""
    headings = list(table)
    if rank:
        rank = find_column(table, rank)
        otherwise_named = [*as_list(choices.plant, headings), *as_list(choices.tray, headings), choices.treatment or ""]
        if role_of(rank) in (None, "genotype") and not column_called(otherwise_named, rank):
            choices = replace(choices, genotype=rank)
        environments = [name for name in columns_like(table, ENVIRONMENT) if name != rank]
        if environments and not choices.site:
            choices = replace(choices, site=[*environments, *columns_like(table, _SITES)])
    if choices.plant or find_plant_column(table):
        return choices

    # Rows that might be of one plant are pooled, so that none counts twice.
    plant = as_list(choices.tray, headings)
    if rank:
        blocks = columns_like(table, [*HEADINGS["block"], *HEADINGS["replicate"], *HEADINGS["tray"]])
        treatments = [choices.treatment] if choices.treatment else columns_like(table, HEADINGS["treatment"])[:1]
        plant += [rank, *(as_list(choices.block, headings) or blocks), *treatments]
    if not plant:
        raise InputError(
            f"No column plainly names the plants, among {listing(table)}. Name it with `plant=`, or give "
            "`plant_pattern=` if the files' names hold it."
        )
    plant = list(dict.fromkeys(plant))
    note(f"No column names the plants, so rows of one {listing(map(repr, plant))} count as one. Or give `plant=`.")
    return replace(choices, plant=plant)


def _add_own_values(found: Observations, columns: list[str], request: Request) -> None:
    table = found.design.table
    for column in columns:
        values = numbers(table[column])
        if request.values or np.isfinite(values).any():
            found.values[column] = np.where(values == _MISSING, np.nan, values)
    if "in_training" not in table:
        return
    # `predict` or `train` wrote this table.
    found.predicted = [name for name in found.values if name == "prediction" or name.startswith("p_")]
    found.trained = np.flatnonzero(table["in_training"].str.casefold().isin(["true", "1"]))
    if _HELD_OUT_COLUMNS.issubset(table):
        found.held_out = np.flatnonzero(table["fold"] != "")


def _add_computed_values(found: Observations, samples: Samples, named: list[str], request: Request) -> None:
    if not len(samples):
        return
    formulas = [name for name in request.values if is_formula(name) and not column_called(found.values, name)]
    every = request.measures or not (request.values or request.model)
    if every or formulas or set(named) & {*MEASURES, WHOLE[samples.kind].name}:
        _add_measures(found, samples, named, formulas, every)
    if request.model:
        _add_predictions(found, samples, request.model, request.new_plants)


def _add_measures(
    found: Observations, samples: Samples, named: Sequence[str], formulas: Sequence[str], every: bool
) -> None:
    """The formulas, and the measures that are `named` or `every` one."""
    only = None if every else named
    table, found.in_ready_made = measure_samples(samples, only)
    names = [name for name in table if name in MEASURES]
    has_measures = table[names].notna().any(axis=1).to_numpy()
    # A merely unusual input is unfamiliar too, but keeps its indices.
    impossible = (table["status"] == "unfamiliar").to_numpy() & ~has_measures
    # Bands with no wavelengths give no measures, but can still be compared whole.
    usable = has_measures if names else ~impossible
    for name in names:
        if only is not None and name not in only:
            continue
        # The few inputs that a model accepts out of many are no fair sample of their plants.
        if only is None and table[name].count() < usable.sum() / 2:
            found.leave_out(name, f"most of the {samples.kind} don't give it")
            continue
        measure = MEASURES[name]
        title = f"{measure.title} ({measure.unit})" if measure.unit else measure.title
        found.add(name, table[name].to_numpy(float), capital(title))
        if only is None and samples.kind == "spectra" and name not in (*LEADING, *named):
            found.exploratory.add(name)
    has_value = usable.copy()
    for formula in formulas:
        values = np.where(impossible, np.nan, evaluate(formula, samples.inputs))
        found.add(formula, values, title_of(formula))
        has_value |= np.isfinite(values)
    reasons = table["reason"]
    found.reasons |= reasons[table["status"] == "unfamiliar"].to_dict()
    _refuse_rows(found, reasons[~has_value].to_dict())
    if only is None or WHOLE[samples.kind].name in only:
        found.usable = np.flatnonzero(usable)
        found.inputs = samples.inputs if usable.all() else samples.inputs[usable]


def _add_predictions(found: Observations, samples: Samples, model: Model, new_plants: bool) -> None:
    table = model.predict(replace(samples, columns=samples.columns.iloc[:, :0], frame=None))
    uncalibrated = table[table["status"] == "uncalibrated"]
    if len(uncalibrated):
        raise InputError(f"The model gives no values here: {uncalibrated['reason'].iloc[0]}.")
    _refuse_rows(found, table.loc[table["status"] != "ok", "reason"].to_dict())
    classes = model.target.classes
    if len(classes) == 2:
        classes = model.target.stressed_classes or classes[1:]
    if classes:
        titles = {f"p_{name}": f"Chance of {name}" for name in classes}
    else:
        titles = {"prediction": f"Predicted {model.target.column}"}
    found.predicted = list(titles)
    values = table[found.predicted].to_numpy(float, copy=True)
    trained = table["in_training"].to_numpy(bool)

    if trained.any() and model.study and model.scored and model.held_out is not None:
        # A model that has just been trained knows the held-out predictions of its own inputs.
        place_of_digest = pd.Series(range(len(model.scored.rows)), model.study.digests[model.scored.rows])
        place_of_digest = place_of_digest[~place_of_digest.index.duplicated()]
        as_trained = model.modality.survey(samples.inputs[trained], model.recipe)[0]
        places = place_of_digest.reindex(digests(as_trained)).to_numpy()
        was_scored = ~np.isnan(places)
        held_out_values = model.held_out[found.predicted].to_numpy(float)
        found.held_out = np.flatnonzero(trained)[was_scored]
        values[found.held_out] = held_out_values[places[was_scored].astype(int)]

    group = column_called(found.design.table, model.provenance.group or "")
    if group and not new_plants:
        codes, names = pd.factorize(name_keys(found.design.table[group][: len(samples)], group_key))
        name_digests = digest_all(name.encode(errors="replace") for name in names)
        trained = trained | model.has_seen(name_digests, SEEN_NAMES)[codes]
    found.trained = np.flatnonzero(trained)
    for (name, title), column in zip(titles.items(), values.T, strict=True):
        found.add(name, column, title)


def _refuse_rows(found: Observations, reasons: dict[int, str]) -> None:
    found.reasons |= reasons
    _note_refused(found, [(found.ids[row], reason) for row, reason in reasons.items()], "input")


def _note_refused(found: Observations, refused: Sequence[Refusal], noun: str) -> None:
    if not refused:
        return
    named = "; ".join(f"{name} ({reason.rstrip('.')})" for name, reason in refused[:_MOST_NAMED])
    if len(refused) > _MOST_NAMED:
        named += f"; and {len(refused) - _MOST_NAMED:,} more"
    message = f"{counted(len(refused), noun)} gave no value: {named}."
    remedy = "`turgor measure` gives each one's reason."
    found.findings.append(Finding("refused_inputs", "warning", message, remedy, {"inputs": dict(refused)}))


def _note_unanalysed(found: Observations) -> None:
    design = found.design
    others = [name for name in design.table if name not in found.values and not design.role_of(name)]
    names = [name for name in numeric_columns(design.table[others]) if name.casefold() not in ("id", "obs")]
    if names:
        message = f"These columns of numbers were not analysed: {listing(names, 12)}."
        found.findings.append(
            Finding("unanalysed_columns", "note", message, "Name any with `value=`.", {"columns": names})
        )
