"""Every measure's time course in every contrast, tested at one family-wise error rate and put into tables."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.finding import Finding
from turgor.core.progress import note, track
from turgor.core.wording import listing
from turgor.steps.trial.contrast import Contrast
from turgor.steps.trial.observations import Observations
from turgor.steps.trial.onset import ALPHA, Course, Spell
from turgor.steps.trial.plan import Plan
from turgor.steps.trial.result import DIFFERENT, NOT_SIGNIFICANT, Tables, WavelengthMap
from turgor.steps.trial.whole import WHOLE


@dataclass(frozen=True, eq=False)
class _Comparison:
    """One measure in one contrast."""

    contrast: Contrast
    measure: str
    values: np.ndarray
    """For each plant-day of the whole trial."""
    tested: Course
    shown: Course
    """As it was measured, with no baseline removed."""


def add_onsets(tables: Tables, plan: Plan, observed: Observations, held_out: Sequence[str]) -> list[str]:
    """Adds to `tables`, and returns the name of the whole spectrum or photo if it was compared."""
    comparisons = []
    for contrast in plan.contrasts:
        for name, values in plan.measures.items():
            tested = replace(contrast.course(values), learnt=name in held_out)
            comparisons.append(_Comparison(contrast, name, values, tested, contrast.course(values, corrected=False)))
    whole = list(_whole_inputs(tables, plan, observed))
    comparisons = sorted(comparisons + whole, key=lambda each: plan.contrasts.index(each.contrast))
    testable = {each for each in comparisons if len(each.tested.tested_days) and not each.contrast.confounding}
    alpha = ALPHA / max(1, len(testable))

    differing_at_once = defaultdict(list)
    for comparison in track(comparisons, "Comparing"):
        course = comparison.tested
        spells = course.spells(alpha) if comparison in testable else []
        if spells and spells[0].onset == course.tested_days[0] and len(plan.day_names) > 1 and not course.before:
            differing_at_once[comparison.contrast].append(comparison.measure)
        day_names = [plan.day_names[day] for day in comparison.contrast.days]
        if comparison in testable:
            _add_spells(tables, comparison, day_names, spells, alpha)
        tables.rows["days"].append(_day_table(comparison, day_names, spells))

    for contrast in plan.contrasts:
        if contrast.confounding:
            tables.findings.append(contrast.confounding)
        else:
            tables.findings += [*contrast.dropout(), *contrast.blanks(plan.measures)]
    for contrast, names in differing_at_once.items():
        message = (
            f"{contrast.treatment!r}{contrast.where} differed from the controls on the first day that was compared "
            f"({listing(names, 5)}). The difference may have begun earlier, or even before the treatment."
        )
        remedy = "If the first days came before the treatment, give its first day as `start=`."
        tables.findings.append(Finding("apart_at_once", "warning", message, remedy, {"measures": names}))
    return [whole[0].measure] if whole else []


def _whole_inputs(tables: Tables, plan: Plan, observed: Observations) -> Iterator[_Comparison]:
    sound = [contrast for contrast in plan.contrasts if not contrast.confounding]
    if not sound or not observed.inputs:
        return
    whole = WHOLE[observed.inputs.kind]
    try:
        of_inputs, wavelengths_nm = whole.features(observed.inputs)
    except InputError as error:
        note(f"Left out {whole.name}: {error}")
        return
    if not of_inputs.shape[1]:
        return
    features = plan.means(of_inputs, observed.usable)
    observed.titles[whole.name] = f"{whole.name.replace('_', ' ').capitalize()} (held-out score)"
    for contrast in sound:
        course = contrast.whole_course(features)
        if course:
            yield _Comparison(contrast, whole.name, features[:, 0], course, course)
        if wavelengths_nm is not None:
            days = [plan.day_names[day] for day in contrast.days]
            t_values = contrast.t_values(features)
            tables.maps.append(WavelengthMap(contrast.within, contrast.treatment, days, wavelengths_nm, t_values))


def _key(comparison: _Comparison) -> dict[str, Any]:
    contrast = comparison.contrast
    return {"within": contrast.within, "treatment": contrast.treatment, "measure": comparison.measure}


def _add_spells(tables: Tables, comparison: _Comparison, days: list[str], spells: list[Spell], alpha: float) -> None:
    rows = [
        {
            **_key(comparison),
            "day": days[spell.onset],
            "first_sign": days[spell.first_sign],
            "last_day": days[spell.last],
            "recovery": None if spell.recovery is None else days[spell.recovery],
            "direction": "higher" if spell.sign > 0 else "lower",
        }
        for spell in spells
    ]
    onset = {
        **(rows[0] if rows else _key(comparison)),
        "detectable": comparison.tested.detectable(alpha),
        "control_mean": comparison.shown.daily.control[comparison.tested.tested_days].mean(),
        "baseline": comparison.contrast.has_baseline(comparison.values),
    }
    tables.rows["onsets"].append(pd.DataFrame([onset]))
    if rows:
        tables.rows["spells"].append(pd.DataFrame(rows))


def _day_table(comparison: _Comparison, days: list[str], spells: list[Spell]) -> pd.DataFrame:
    course = comparison.tested
    daily, tested = course.daily, course.tested_days
    margins = daily.margin()
    states = np.full(len(days), "untested", object)
    states[: course.before] = "baseline"
    if comparison.contrast.confounding:
        margins[:] = np.nan
    else:
        states[tested] = NOT_SIGNIFICANT
    for spell in spells:
        states[tested[(tested >= spell.onset) & (tested <= spell.last)]] = DIFFERENT

    plants, controls = comparison.contrast.plant_counts(comparison.values)
    table = pd.DataFrame(
        {
            **_key(comparison),
            "day": days,
            "difference": daily.value,
            "low": daily.value - margins,
            "high": daily.value + margins,
            "plants": plants,
            "controls": controls,
            "units": daily.treated_units,
            "control_units": daily.control_units,
            "mean": comparison.shown.daily.treated,
            "control_mean": comparison.shown.daily.control,
            "state": states,
        }
    )
    return table[np.isfinite(daily.value)]
