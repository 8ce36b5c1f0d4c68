"""The peach paper's five classes, from pressure-chamber readings."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.progress import note
from turgor.core.samples import find_column
from turgor.core.target import WATER_POTENTIAL_LABELS
from turgor.core.wording import listing
from turgor.io.gas_exchange.plant_days import band_columns, shared_columns, with_results
from turgor.io.tables.keys import PLANT, column_like, day_columns, days_of, plant_keys
from turgor.io.tables.numbers import numbers
from turgor.physiology.periods import MIDDAY, PREDAWN, period_named, periods, time_column

SCALES_MPA = {"peach": (-0.5, -1.0, -1.5, -2.0)}
_MPA = {"mpa": 1.0, "bar": 0.1, "kpa": 0.001, "psi": 0.00689476}
_UNIT = re.compile(r"(?<![a-z])(mpa|bar|kpa)s?(?![a-z])|(MPa|kPa)", re.IGNORECASE)
_DRIEST_MPA = 15
_REPLICATES_APART_MPA = 0.8


def classify(potential_mpa: np.ndarray, thresholds_mpa: Sequence[float]) -> np.ndarray:
    """A value on a threshold goes to the drier class, but for the last: the paper's `very_high` is below it."""
    potential = np.round(potential_mpa, 6)[:, None]
    thresholds = np.round(thresholds_mpa, 6)
    codes = (potential <= thresholds[:3]).sum(axis=1) + (potential[:, 0] < thresholds[3])
    return np.where(np.isnan(potential_mpa), "", np.array(WATER_POTENTIAL_LABELS)[codes])


def find_unit(sheet: pd.DataFrame, column: str, given: str | None) -> str:
    """From the option, the heading or a `unit` column; never from the values, as 3 may be bar or MPa."""
    unit_column = column_like(sheet, ["units?"])
    texts = [column, *(sheet[unit_column].unique() if unit_column else [])]
    stated = {(match[1] or match[2]).lower() for text in texts if (match := _UNIT.search(text))}
    if given is not None and given.lower() not in _MPA:
        raise InputError(f"The unit {given!r} is unknown. Use MPa, bar, kPa or psi.")
    if len(units := stated | ({given.lower()} if given else set())) > 1:
        raise InputError(f"{column!r} is said to be in {' and in '.join(sorted(units))}. Correct one of them.")
    if not units:
        raise InputError(f"The unit of {column!r} can't be told. Give `unit='MPa'` or `unit='bar'`.")
    return units.pop()


def own_thresholds(text: str, unit: str) -> tuple[float, ...]:
    """A,B,C,D in the readings' unit, with either sign, as MPa from wet to dry."""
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


def label_water_potential(
    sheet: pd.DataFrame,
    column: str,
    unit: str,
    thresholds_mpa: Sequence[float],
    *,
    plant: str | None = None,
    day: str | None = None,
    time: str | None = None,
    date_order: str | None = None,
) -> pd.DataFrame:
    """A row per plant and day, in the sheet's order."""
    potential, impossible = _in_mpa(sheet[column], unit)
    others = sheet.drop(columns=[column, *band_columns(list(sheet))])
    plant = find_column(others, plant) if plant else column_like(others, PLANT)
    day = find_column(others, day) if day else next(iter(day_columns(others)), None)
    time = find_column(others, time) if time else time_column(others)
    if time:
        note(f"The time of day is taken from {time!r}. To use another column, give `time=`.")
    period = periods(others[time]) if time else pd.Series(period_named(column), sheet.index, "str")
    used = _period_to_use(period[potential.notna()], column)
    groups, others = _plant_days(others, plant, day, date_order)

    readings = potential.where(period == used).groupby(groups)
    mean, wettest, driest = readings.mean(), readings.max(), readings.min()
    reasons = {
        "no reading": potential.groupby(groups).count() == 0,
        f"no {used} reading": mean.isna(),
        # Without a trustworthy clock, this is how a predawn reading shows among midday ones.
        "the readings are too far apart to be replicates; if some are predawn, add a column of 24-hour times": (
            (wettest - driest > _REPLICATES_APART_MPA) & (wettest > driest / 2) & (used != MIDDAY)
        ),
    }
    reason = pd.Series(np.select(list(reasons.values()), list(reasons), ""), dtype="str")
    mean = mean.where(reason == "")
    results = {
        "stress": classify(mean.to_numpy(), thresholds_mpa),
        "reason": reason,
        "flags": np.where(impossible.groupby(groups).any(), "impossible reading left out", ""),
        "water_potential_mpa": mean.round(6),
        "readings": readings.count(),
        "period_used": used,
    }
    own = shared_columns(others, groups, [name for name in dict.fromkeys((plant, day)) if name])
    return with_results(own, pd.DataFrame(results))


def _in_mpa(cells: pd.Series, unit: str) -> tuple[pd.Series, pd.Series]:
    """Negative potentials, and which readings were impossible."""
    values = pd.Series(numbers(cells), cells.index) * _MPA[unit]
    if values.isna().all():
        raise InputError(f"The column {cells.name!r} has no readings. Name another with `column=`.")
    if (typical := values.abs().median()) > _DRIEST_MPA * 2 / 3 or 0 < values.abs().max() < 0.02:
        raise InputError(f"As {unit}, {cells.name!r} is typically {typical:g} MPa, which no plant is. Check the unit.")
    impossible = values.abs() > _DRIEST_MPA
    values = values.mask(impossible)
    if (values > 0).any():
        some = "Some" if (values < 0).any() else "The"
        note(f"{some} readings in {cells.name!r} are positive, as a gauge shows them. They were made negative.")
    return -values.abs(), impossible


def _period_to_use(period: pd.Series, column: str) -> str:
    counts = period[period != ""].value_counts()
    used = MIDDAY if MIDDAY in counts else counts.index[0] if len(counts) else ""
    if left := [f"{count} {name or 'untimed'}" for name, count in period[period != used].value_counts().items()]:
        note(f"Only the {counts[used]} {used} readings are used. Left out, and never averaged in: {listing(left)}.")
    if used == PREDAWN:
        note(f"The readings in {column!r} are predawn ones. Thresholds meant for midday make the plants look wetter.")
    return used


def _plant_days(
    sheet: pd.DataFrame, plant: str | None, day: str | None, date_order: str | None
) -> tuple[pd.Series, pd.DataFrame]:
    """A number for each row's plant and day, and the sheet with times of day taken off its dates."""
    if plant is None:
        note("No column names the plants, so each row is labelled by itself. To average leaves, give `plant=`.")
        return pd.Series(range(len(sheet))), sheet
    keys = plant_keys(sheet, plant)
    if day:
        written, days = days_of(sheet[day], date_order)
        keys, sheet = [*keys, days], sheet.assign(**{day: written})
    groups = sheet.groupby(keys, sort=False).ngroup()
    if groups.duplicated().any():
        also = f"and {day!r} are averaged" if day else "are averaged. No column names the day: if one does, give `day=`"
        note(f"Readings with the same {plant!r} {also}.")
    return groups, sheet
