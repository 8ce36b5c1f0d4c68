"""Each plant's water potential from pressure-chamber readings, and the peach paper's five classes of it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.input_counts import InputCounts
from turgor.core.numbers import numbers
from turgor.core.progress import note, reporting
from turgor.core.samples import find_column
from turgor.core.target import WATER_POTENTIAL_LABELS
from turgor.core.wording import listing
from turgor.design.choices import Choices, Where
from turgor.design.columns import column_like
from turgor.design.design import Design
from turgor.design.periods import BEFORE_DAWN, MIDDAY, PERIODS, period_named, period_of_each
from turgor.design.replicates import shared_columns, they_differ_in, varying_columns
from turgor.design.resolve import resolve
from turgor.io.layouts import band_columns
from turgor.io.tables.table import TableSource, read_table, source_name, with_own_types
from turgor.steps.label.sheet import LabelSheet, with_results

SCALES_MPA = {"peach": (-0.5, -1.0, -1.5, -2.0)}
_MPA = {"mpa": 1.0, "bar": 0.1, "kpa": 0.001, "psi": 0.00689476}
_UNIT = re.compile(r"(?<![a-z])(mpa|bar|kpa)s?(?![a-z])|(MPa|kPa)", re.IGNORECASE)
_DRIEST_MPA = 15
# Above this a value is a logger's mark for a missing one. Below it, it may be a reading whose decimal mark slipped.
_SLIPPED_UP_TO_MPA = 90
# Replicates are never this far apart: both twofold and by the first figure, or else by the second.
_TWOFOLD_GAP_MPA, _ANY_GAP_MPA = 0.3, 3


@dataclass(frozen=True, eq=False, repr=False)
class WaterPotentialLabels(LabelSheet):
    """The labels, with each plant's mean `water_potential_mpa`."""

    thresholds_mpa: tuple[float, ...]
    """Between the five classes, from wet to dry. Empty for a sheet of values alone."""


def label_water_potential(
    sheet: TableSource,
    *,
    column: str,
    scale: str | None = None,
    thresholds: str | Sequence[float] | None = None,
    unit: str | None = None,
    period: str | None = None,
    plant: str | None = None,
    day: str | None = None,
    time: str | None = None,
    plant_pattern: str | None = None,
    day_pattern: str | None = None,
    date_order: str | None = None,
    in_year: int | None = None,
    where: Where = None,
) -> WaterPotentialLabels:
    """Average water potential per plant and day and, with a scale or thresholds, label five classes of stress.

    Args:
        sheet: A table or a frame of pressure-chamber readings, one per row.
        column: The column of readings.
        scale: `"peach"` for the paper's thresholds, which hold for peach stems by day.
        thresholds: Or your own four, in the readings' unit and with either sign. With neither, there are no classes.
        unit: MPa, bar, kPa or psi. Default: the one in the column's heading.
        period: Use only the `"predawn"` readings, or the `"midday"` ones. Default: midday, if there are any.
        plant: The column that names the plants. Default: one called so.
        day: The column of dates or trial days. Default: one called so.
        time: The column of clock times, or of `predawn` and `midday`. Default: one that holds them.
        plant_pattern: A regular expression whose parentheses hold the plant, in any column.
        day_pattern: The same for the day.
        date_order: How to read a date such as 7/8/21: `"dmy"`, `"mdy"` or `"ymd"`.
        in_year: The year of dates that are written without one.
        where: Use only the readings that meet this condition, such as `"day=3,4"`, or all of a list of them.

    Returns:
        A row per plant and day, in the sheet's order. `turgor.train` takes it as `labels=`.

    Example:
        >>> labels = turgor.label_water_potential("chamber.csv", column="psi", unit="MPa", scale="peach")
        >>> labels.to_frame()[["tree", "date", "stress"]]
    """
    if scale is not None and (thresholds is not None or scale.lower() not in SCALES_MPA):
        raise InputError(
            "Give either `scale='peach'` or your own four `thresholds=`. The paper's thresholds hold only for peach "
            "stems, so other plants need their own."
        )
    choices = Choices(
        plant=plant,
        plant_pattern=plant_pattern,
        day=day,
        day_pattern=day_pattern,
        date_order=date_order,
        in_year=in_year,
        where=where,
    )
    with reporting():
        table = read_table(sheet)
        try:
            column = find_column(table, column)
            design = resolve(table.drop(columns=band_columns(list(table))), (), choices, measured=[column])
            unit = _find_unit(design.table, column, unit)
            limits = SCALES_MPA.get(str(scale).lower(), ()) if thresholds is None else _own_thresholds(thresholds, unit)
            potential = _in_mpa(design.table[column], unit)
            design = replace(design, table=design.table.drop(columns=column))
            read_in = period_of_each(design.table, time, column)
        except InputError as error:
            raise InputError(f"{source_name(sheet)}: {error}") from None
        used = _period_to_use(read_in[potential.notna()], period)
        in_period = (read_in == used) | read_in.eq("").all()
        own, results, counts = _plant_means(design, potential, in_period, used)
    if scale and used in BEFORE_DAWN:
        reason = f"the {scale} scale would make {used} readings look wet; give thresholds of your own, or no scale"
        results["reason"] = results["reason"].replace("", reason)
    if limits:
        results.insert(0, "stress", classify(results["water_potential_mpa"].where(results["reason"] == ""), limits))
    return WaterPotentialLabels(with_own_types(with_results(own, results), [sheet]), counts, limits)


def classify(potential_mpa: pd.Series, thresholds_mpa: Sequence[float]) -> np.ndarray:
    """A value on a threshold goes to the drier class, but for the last: the paper's `very_high` is below it."""
    potential = potential_mpa.round(6).to_numpy()[:, None]
    thresholds = np.round(thresholds_mpa, 6)
    codes = (potential <= thresholds[:3]).sum(axis=1) + (potential[:, 0] < thresholds[3])
    return np.where(np.isnan(potential_mpa), "", np.array(WATER_POTENTIAL_LABELS)[codes])


def _find_unit(sheet: pd.DataFrame, column: str, given: str | None) -> str:
    """From the option, the heading or a `unit` column; never from the values, as 3 may be bar or MPa."""
    unit_column = column_like(sheet, ["units?"])
    texts = [column, *(sheet[unit_column].unique() if unit_column else [])]
    units = set()
    for text in texts:
        if match := _UNIT.search(text):
            units.add((match[1] or match[2]).lower())
    if given is not None:
        if given.lower() not in _MPA:
            raise InputError(f"The unit {given!r} is unknown. Use MPa, bar, kPa or psi.")
        units.add(given.lower())
    if len(units) > 1:
        raise InputError(f"{column!r} is said to be in {' and in '.join(sorted(units))}. Correct one of them.")
    if not units:
        raise InputError(f"The unit of {column!r} can't be told. Give `unit='MPa'` or `unit='bar'`.")
    return units.pop()


def _own_thresholds(given: str | Sequence[float], unit: str) -> tuple[float, ...]:
    """Four in the readings' unit, with either sign, as MPa from wet to dry."""
    text = given if isinstance(given, str) else ",".join(map(str, given))
    try:
        sizes = sorted({abs(float(part)) for part in text.replace("−", "-").split(",")})
    except ValueError:
        sizes = []
    if len(sizes) != 4 or text.count(",") != 3 or not np.isfinite(sizes).all():
        raise InputError(f"`thresholds={text!r}` isn't four different numbers. Write them as -0.5,-1,-1.5,-2.")
    # Nobody's driest class starts within half a MPa of pure water: such thresholds are in MPa already.
    factor = _MPA[unit] if sizes[-1] * _MPA[unit] >= 0.5 else 1.0
    if sizes[-1] * factor >= _DRIEST_MPA:
        raise InputError(f"`thresholds=` reach {sizes[-1] * factor:g} MPa, which no plant does. Check their unit.")
    return tuple(-size * factor for size in sizes)


def _in_mpa(cells: pd.Series, unit: str) -> pd.Series:
    """As negative potentials."""
    values = pd.Series(numbers(cells), cells.index) * _MPA[unit]
    if values.isna().all():
        raise InputError(f"The column {cells.name!r} has no readings. Name another with `column=`.")
    typical = values.abs().median()
    if typical > _DRIEST_MPA * 2 / 3 or 0 < values.abs().max() < 0.02:
        raise InputError(f"As {unit}, {cells.name!r} is typically {typical:g} MPa, which no plant is. Check the unit.")
    if (values > 0).any():
        some = "Some" if (values < 0).any() else "The"
        note(f"{some} readings in {cells.name!r} are positive, as a gauge shows them. They were made negative.")
    return -values.abs()


def _period_to_use(period: pd.Series, chosen: str | None) -> str:
    """Readings without any times are taken to be of the chosen period."""
    counts = period[period != ""].value_counts()
    used = MIDDAY if MIDDAY in counts else min(counts.index, key=lambda name: name == "night", default="")
    if chosen is not None:
        used = period_named(chosen) or chosen.strip().lower()
        offered = list(counts.index) or PERIODS
        if used not in offered:
            raise InputError(f"There are no {chosen!r} readings. Give `period=` one of: {', '.join(offered)}.")
    left_out = [f"{count} {name or 'untimed'}" for name, count in period[period != used].value_counts().items()]
    if left_out and not counts.empty:
        message = (
            f"Only the {counts[used]} {used} readings are used. Left out, and never averaged in: {listing(left_out)}."
        )
        if chosen is None and len(counts) > 1:
            message += " To use another time of day, give `period=`."
        note(message)
    return used


def _plant_means(
    design: Design, potential: pd.Series, in_period: pd.Series, period: str
) -> tuple[pd.DataFrame, pd.DataFrame, InputCounts]:
    """The user's columns and ours, with a row per plant and day in the sheet's order, and what became of each row."""
    plant_days = design.plant_days()
    groups = plant_days.of_row
    if design.plant_column is None:
        note("No column names the plants, so each row is labelled by itself. To average leaves, give `plant=`.")
    elif len(plant_days) < len(design) and not design.days.dated:
        note("All readings of a plant are averaged, since no column names the day. If one does, give `day=`.")

    impossible = potential < -_DRIEST_MPA
    used = in_period & ~impossible & potential.notna()
    readings = potential.where(used).groupby(groups)
    slipped = _slipped(-potential.where(in_period & (potential > -_SLIPPED_UP_TO_MPA)), groups)

    # A later reason takes the place of an earlier one.
    reasons = pd.Series("", range(len(plant_days)), "str")
    wettest, driest = -readings.max(), -readings.min()
    gap = driest - wettest
    far_apart = np.flatnonzero(((gap > _TWOFOLD_GAP_MPA) & (driest > 2 * wettest)) | (gap > _ANY_GAP_MPA))
    hint = "if they are of different days or plants, say so with --day or --plant"
    if not period:
        hint += "; if some are predawn, add a column of 24-hour times"
    for group, columns in varying_columns(design.others[used], groups[used], far_apart).items():
        reasons[group] = f"the readings are too far apart to be replicates{they_differ_in(columns)}; {hint}"
    reasons[slipped.groupby(groups).any()] = "one reading is about ten times another; check their decimal marks"
    reasons[np.isnan(plant_days.days) & design.days.dated & (plant_days.plants >= 0)] = "no day is given"
    reasons[readings.count() == 0] = f"no {period} reading"
    reasons[potential.mask(impossible).groupby(groups).count() == 0] = "no reading"

    results = pd.DataFrame(
        {
            "reason": reasons,
            "flags": np.where(impossible.groupby(groups).any(), "impossible reading left out", ""),
            "water_potential_mpa": readings.mean().where(reasons == "").round(6),
            "readings": readings.count(),
            "period_used": period,
        }
    )
    why_unused = np.select(
        [potential.isna(), impossible, ~in_period],
        ["no reading", "the reading is impossible", f"not a {period} reading"],
        reasons.to_numpy()[groups],
    )
    counts = InputCounts.of([str(row + 1) for row in design.rows], why_unused)
    order = np.argsort(plant_days.first_rows)
    own = shared_columns(design, plant_days)
    return own.iloc[order].reset_index(drop=True), results.iloc[order].reset_index(drop=True), counts


def _slipped(tension_mpa: pd.Series, groups: np.ndarray) -> pd.Series:
    """The rows of each group in which one reading is ten times, or a tenth of, the others."""
    grouped = tension_mpa.where(tension_mpa > 0).groupby(groups)
    pair = grouped.transform("count") == 2
    usual = grouped.transform("median").mask(pair, grouped.transform("min"))
    decades = np.abs(np.log10(tension_mpa.where(tension_mpa > 0) / usual))
    # Two readings alone may as well be of two plants, so their ratio must be closer to ten.
    odd = (np.abs(decades - 1) < np.where(pair, 0.05, 0.15)) & ((tension_mpa - usual).abs() > 0.2)
    return odd.groupby(groups).transform("sum") == 1
