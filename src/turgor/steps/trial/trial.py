"""`trial`: from a trial's measurements to its onsets and rankings."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from turgor.core.errors import InputError
from turgor.core.finding import Finding, by_severity
from turgor.core.input_counts import InputCounts
from turgor.core.progress import OnProgress, reporting
from turgor.core.wording import counted, listing
from turgor.design.choices import Choices, Where, as_list
from turgor.design.signs import refuse_mixed_signs
from turgor.io.tables.table import TableSource
from turgor.model.model import Model
from turgor.ready_made.loading import as_model
from turgor.steps.trial.checks import check_plan
from turgor.steps.trial.courses import add_onsets
from turgor.steps.trial.observations import Observations, observe
from turgor.steps.trial.plan import Plan, make_plan
from turgor.steps.trial.ranking import add_rankings
from turgor.steps.trial.request import Request
from turgor.steps.trial.result import COLUMNS, Setup, Tables, Trial
from turgor.steps.trial.wild import is_wild


def trial(
    *data: Any,
    treatment: str | None = None,
    control: str | float | None = None,
    rank: str | None = None,
    plant: str | None = None,
    day: str | None = None,
    within: str | Sequence[str] | None = None,
    value: str | Sequence[str] | None = None,
    measures: bool = False,
    model: Model | str | Path | None = None,
    new_plants: bool = False,
    design: TableSource | None = None,
    start: str | int | None = None,
    tray: str | Sequence[str] | None = None,
    block: str | Sequence[str] | None = None,
    site: str | Sequence[str] | None = None,
    row: str | None = None,
    col: str | None = None,
    better: str | None = None,
    plant_pattern: str | None = None,
    day_pattern: str | None = None,
    date_order: str | None = None,
    in_year: int | None = None,
    where: Where = None,
    progress: OnProgress | None = None,
) -> Trial:
    """Test whether and when each treatment differs from its control, and rank genotypes or plots.

    It needs no labels. The chance of any false onset, over all days, measures and treatments, is at most 5%.

    Args:
        *data: Spectra, photos, gas-exchange logs or tables of values: paths, frames or `Samples`.
        treatment: The column of treatments. Default: one called so.
        control: The treatment of the watered plants. Default: one called `control`, `watered` or the like.
        rank: The column of the genotypes, plots or treatments to put in order.
        plant: The column that names the plants. Default: one called so.
        day: The column of dates or trial days. Default: one called so.
        within: A column of species or sites, each of which is analysed apart.
        value: What to analyse: columns, measures such as `ndvi` or `whole_spectrum`, wavelengths such as `1450`, or
            formulas such as `R1300/R1450`. Default: all that `measure` gives, the whole spectrum or photo, and any
            A, E and gs.
        measures: Analyse all of those too, beside `value` or `model`.
        model: A model, its file or a ready-made model's name, whose predictions are analysed.
        new_plants: These are other plants than the model was trained on, even if their names are the same.
        design: A sheet with a row per plant and its treatment, for data that names only the plant.
        start: The first day of the treatment. Earlier days give each plant's baseline. Default: day 1, if there
            are days before it, or the day on which the plants' treatments begin to differ.
        tray: The column of the trays, plots or chambers whose plants were watered together, or of the plants
            if each was watered by itself. Default: one called tray, plot, bench or the like.
        block: The columns of blocks, from the outside in, such as "rep,block". Default: those called so.
        site: The columns that together name an environment, such as "site,year". Default: those called so.
        row: The column of the plots' rows in the field. Default: one called so.
        col: The same for their columns.
        better: "high" or "low", for the good end of a ranking. Default: by the measure, where that tells.
        plant_pattern: A regular expression that finds the plant in a file's name or a column.
        day_pattern: The same for the day.
        date_order: "dmy", "mdy" or "ymd", for dates such as 7/8/21.
        in_year: The year of dates that are written without one.
        where: Use only the rows that meet this condition, such as `"day=3,4"`, or all of a list of them.
        progress: Called as the work goes on. Raise `Cancelled` in it to stop.

    Returns:
        Tables such as `tests`, `onsets`, `days` and `ranking`, the model's `formula`, and the `findings`.
        `plot()` draws the leading figure, `figures()` has them all, and `turgor.report` makes a page.

    Example:
        >>> result = turgor.trial("scans.csv", treatment="treatment", control="watered")
        >>> result.onsets[["measure", "day"]]
        >>> turgor.report(result, "trial.html")
    """
    if better not in (None, "high", "low"):
        raise InputError(f"`better={better!r}` is no end of a ranking. Give high or low.")
    choices = Choices(
        plant=plant,
        plant_pattern=plant_pattern,
        day=day,
        day_pattern=day_pattern,
        date_order=date_order,
        in_year=in_year,
        where=where,
        treatment=treatment,
        block=block,
        site=site,
        row=row,
        column=col,
        tray=tray,
        within=within,
    )
    with reporting(progress):
        request = Request(
            choices=choices,
            sheet=design,
            control=None if control is None else str(control),
            rank=rank,
            better=better,
            start=None if start is None else str(start),
            values=as_list(value),
            measures=measures,
            model=None if model is None else as_model(model),
            new_plants=new_plants,
        )
        return _analyse(observe(data, request), request)


def _analyse(observed: Observations, request: Request) -> Trial:
    plan = make_plan(observed, request)
    tables = Tables()
    tables.findings += _drop_training_plants(observed, plan)
    tables.findings += _drop_wild_values(observed, plan)
    for name, values in plan.values.items():
        refuse_mixed_signs(name, values)
    for name in observed.values:
        if name not in plan.measures:
            observed.leave_out(name, "it has no values")
    counts = _input_counts(observed, plan)
    held_out = list(observed.predicted) if len(observed.held_out) else []
    held_out += add_onsets(tables, plan, observed, held_out)
    if plan.rank:
        add_rankings(tables, plan)
    tables.findings += [*check_plan(plan), *observed.findings]

    frames = {name: tables.frame(name) for name in COLUMNS}
    is_explained = any(each.severity == "serious" or each.code == "confounding" for each in tables.findings)
    if all(frame.empty for frame in frames.values()) and not is_explained:
        raise InputError("There is nothing to compare: no measure has values for two groups of plants. Check `value=`.")
    setup = Setup(
        plants=plan.design.plant_count,
        plant_noun=plan.design.plant_noun,
        days={name: number for number, name in plan.day_names.items()},
        day_column=plan.design.days.column,
        calendar=plan.design.days.calendar,
        titles={name: observed.titles.get(name, name) for name in [*plan.measures, *held_out]},
        treatment=plan.treatment,
        control=plan.control,
        within=", ".join(as_list(request.choices.within)) or None,
        rank=plan.rank,
        held_out=tuple(held_out),
    )
    return Trial(
        **frames, findings=by_severity(tables.findings), input_counts=counts, setup=setup, maps=tuple(tables.maps)
    )


def _input_counts(observed: Observations, plan: Plan) -> InputCounts:
    reasons = np.full(len(observed.ids), "", dtype=object)
    for row in np.flatnonzero(~observed.has_value() | (plan.plant_day_of_row < 0)).tolist():
        reasons[row] = observed.reasons.get(row, "it has no value to analyse")
    return InputCounts.of(observed.ids, reasons, observed.skipped)


def _drop_wild_values(observed: Observations, plan: Plan) -> Iterator[Finding]:
    """One value of -999 would hide any effect."""
    rows = np.flatnonzero(plan.plant_day_of_row >= 0)
    plant_days = plan.plant_days.iloc[plan.plant_day_of_row[rows]].reset_index(drop=True)
    for name, values in plan.values.items():
        wild = np.flatnonzero(is_wild(values[rows], plant_days))
        if not len(wild):
            continue
        named = [
            {"plant": ", ".join(plan.design.names.iloc[row]), "day": plan.day_names[day], "value": float(value)}
            for row, day, value in zip(wild, plant_days["day"].iloc[wild], values[rows[wild]], strict=True)
        ]
        values[rows[wild]] = np.nan
        observed.reasons |= dict.fromkeys(rows[wild].tolist(), f"its {name!r} is far from all others")
        examples = [f"{each['value']:g} for {each['plant']} ({each['day']})" for each in named]
        message = (
            f"Left out {counted(len(wild), 'wild value')} of {name!r}, far from all others: {listing(examples, 4)}."
        )
        remedy = "Correct any slip of the unit, and leave a dead plant's cells blank."
        yield Finding("wild_values", "warning", message, remedy, {"measure": name, "values": named})


def _drop_training_plants(observed: Observations, plan: Plan) -> Iterator[Finding]:
    """A model that has learnt which plants are treated would find them different on any day."""
    if observed.in_ready_made:
        message = (
            f"The ready-made model was trained on {counted(observed.in_ready_made, 'input')} of this trial, so its "
            "measure may show a difference sooner here than it would in another."
        )
        remedy = "Don't cite this trial as a test of that model."
        yield Finding("training_data", "warning", message, remedy, {"inputs": observed.in_ready_made})
    plants = plan.plant_of_row
    seen = np.isin(plants, plants[observed.trained]) & (plants >= 0)
    seen[observed.held_out] = False
    if not observed.predicted or not seen.any():
        return
    remedy = (
        "For honest predictions of those, train with `held_out='held-out.csv'` and give that table as the data, with "
        f"`value={observed.predicted[0]!r}`. If they only share their names with the training plants, give "
        "`new_plants=True`."
    )
    for name in observed.predicted:
        observed.values[name][seen] = np.nan
    observed.reasons |= dict.fromkeys(np.flatnonzero(seen).tolist(), "the model was trained on its plant")
    if np.isnan(observed.values[observed.predicted[0]]).all():
        raise InputError(f"The model was trained on these plants, so its predictions for them prove nothing. {remedy}")
    count = len(np.unique(plants[seen]))
    message = (
        f"The model was trained on {counted(count, 'plant')} of this trial. Its predictions for them are left out."
    )
    yield Finding("training_data", "warning", message, remedy, {"plants": count})
