"""Every measure's time course in every contrast, tested at one family-wise error rate and put into tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.finding import Finding
from turgor.core.progress import track
from turgor.core.vectors import unit
from turgor.core.wording import listing
from turgor.steps.trial.beginning import beginning
from turgor.steps.trial.contrast import Contrast
from turgor.steps.trial.course import ALPHA, Course
from turgor.steps.trial.difference import column_means
from turgor.steps.trial.observations import Observations
from turgor.steps.trial.onset import Spell, detectable, find_spells
from turgor.steps.trial.plan import Plan
from turgor.steps.trial.result import BASELINE, DIFFERENT, NOT_SIGNIFICANT, UNTESTED, Tables, WavelengthMap
from turgor.steps.trial.whole import WHOLE


@dataclass(eq=False)
class _Comparison:
    """One measure in one contrast."""

    measure: str
    values: np.ndarray
    """For each plant-day of the whole trial."""
    course: Course
    exploratory: bool = False
    spells: list[Spell] | None = None
    """None until it has been tested."""


def add_onsets(tables: Tables, plan: Plan, observed: Observations, held_out: Sequence[str]) -> list[str]:
    """Adds to `tables`, and returns the name of the whole spectrum or photo if it was compared."""
    comparisons: dict[Contrast, list[_Comparison]] = {}
    for contrast in plan.contrasts:
        comparisons[contrast] = [
            _Comparison(name, values, contrast.course(values, name in held_out), name in observed.exploratory)
            for name, values in plan.measures.items()
        ]
    whole = dict(_whole_inputs(tables, plan, observed))
    for contrast, comparison in whole.items():
        comparisons[contrast].append(comparison)
    testable = {
        contrast: [each for each in own if len(each.course.tested_days) and not contrast.confounding]
        for contrast, own in comparisons.items()
    }
    # Bonferroni's rule shares the error rate among the treatments and the species or sites.
    contrast_count = sum(bool(own) for own in testable.values())

    for contrast, own in track(list(comparisons.items()), "Comparing"):
        days = _day_names(plan, contrast)
        if testable[contrast]:
            _test(tables, plan, contrast, sorted(testable[contrast], key=lambda each: each.exploratory), contrast_count)
        elif not contrast.confounding:
            tables.findings.append(_untestable(contrast))
        for comparison in sorted(own, key=lambda each: each.exploratory):
            tables.rows["days"].append(_day_table(contrast, comparison, days))
    return list({comparison.measure for comparison in whole.values()})


def _test(tables: Tables, plan: Plan, contrast: Contrast, comparisons: list[_Comparison], contrast_count: int) -> None:
    """The exploratory measures are tested only once a leading one has differed, so they raise no false alarm."""
    if all(each.exploratory for each in comparisons):
        for each in comparisons:
            each.exploratory = False
    leading = [each for each in comparisons if not each.exploratory]
    exploratory = [each for each in comparisons if each.exploratory]
    alpha = ALPHA / contrast_count
    outcome = find_spells([each.course for each in leading], alpha)
    spells = outcome.spells
    if exploratory and any(spells):
        spells = spells + find_spells([each.course for each in exploratory], alpha).spells
    for comparison, own_spells in zip(comparisons, spells, strict=False):
        comparison.spells = own_spells

    treated_units, control_units = contrast.unit_counts
    test = {
        **contrast.key,
        "p_value": min(outcome.p_value * contrast_count, 1.0),
        "formula": contrast.formula(leading[0].measure if len(comparisons) == 1 else "value", str(plan.treatment)),
        "unit": contrast.units.noun,
        "units": treated_units,
        "control_units": control_units,
    }
    tables.rows["tests"].append(pd.DataFrame([test]))
    days = _day_names(plan, contrast)
    for comparison in comparisons:
        _add_spells(tables, contrast, comparison, days, outcome.critical_p)
    tables.findings += _cautions(contrast, leading, outcome.critical_p, several_days=len(plan.day_names) > 1)


def _whole_inputs(tables: Tables, plan: Plan, observed: Observations) -> Iterator[tuple[Contrast, _Comparison]]:
    sound = [contrast for contrast in plan.contrasts if not contrast.confounding]
    if not sound or not observed.inputs:
        return
    whole = WHOLE[observed.inputs.kind]
    try:
        of_inputs, wavelengths_nm = whole.features(observed.inputs)
    except InputError as error:
        observed.leave_out(whole.name, str(error))
        return
    if not of_inputs.shape[1]:
        return
    features = plan.means(of_inputs, observed.usable)
    observed.titles[whole.name] = f"{whole.name.replace('_', ' ').capitalize()} (held-out score)"
    # Only a spectrum's shape is scored: one scan with a stale white reference would else hide the difference.
    shapes = features if wavelengths_nm is None else unit(features)
    for contrast in sound:
        course = contrast.whole_course(shapes)
        if course:
            yield contrast, _Comparison(whole.name, features[:, 0], course)
        if wavelengths_nm is not None:
            days = _day_names(plan, contrast)
            t_values = contrast.t_values(features)
            tables.maps.append(WavelengthMap(contrast.within, contrast.treatment, days, wavelengths_nm, t_values))


def _day_names(plan: Plan, contrast: Contrast) -> list[str]:
    return [plan.day_names[day] for day in contrast.days]


def _untestable(contrast: Contrast) -> Finding:
    return Finding(
        "too_small",
        "warning",
        f"No day has enough values of {contrast.treatment!r} and the controls{contrast.where} for a test.",
        "Measure at least three units of each, on the same days and in the same blocks.",
        contrast.key | {"measures": []},
    )


def _cautions(
    contrast: Contrast, comparisons: list[_Comparison], critical_p: float, several_days: bool
) -> Iterator[Finding]:
    differed_before, apart_at_once, too_small = [], [], []
    for each in comparisons:
        course = each.course
        if course.differed_before:
            differed_before.append(each.measure)
        if each.spells and each.spells[0].onset == course.tested_days[0] and several_days and not course.has_baseline:
            apart_at_once.append(each.measure)
        is_an_amount = np.nanmin(course.values) >= 0 and not course.learnt
        if not each.spells and is_an_amount and detectable(course, critical_p, lasting=True) > _control_mean(course):
            too_small.append(each.measure)

    who = f"{contrast.treatment!r}{contrast.where}"
    if too_small:
        message = f"For {who}, this trial is too small to show even a fall to zero in {listing(too_small, 5)}."
        remedy = "That it shows no difference says nothing about the treatment. It needs more units."
        yield Finding("too_small", "warning", message, remedy, contrast.key | {"measures": too_small})
    if differed_before:
        message = f"{who} differed from the controls before the treatment, in {listing(differed_before, 5)}."
        remedy = "Only the change from the baseline counts there. Check that the plants were assigned at random."
        yield Finding("differed_before", "warning", message, remedy, contrast.key | {"measures": differed_before})
    if apart_at_once:
        message = (
            f"{who} differed from the controls on the first day that was compared ({listing(apart_at_once, 5)}). "
            "The difference may have begun earlier, or even before the treatment."
        )
        remedy = "If the first days came before the treatment, give its first day as `start=`."
        yield Finding("apart_at_once", "warning", message, remedy, contrast.key | {"measures": apart_at_once})


def _control_mean(course: Course) -> float:
    return float(column_means(course.values[~course.groups.treated])[course.tested_days].mean())


def _key(contrast: Contrast, comparison: _Comparison) -> dict[str, Any]:
    return contrast.key | {"measure": comparison.measure}


def _add_spells(
    tables: Tables, contrast: Contrast, comparison: _Comparison, days: list[str], critical_p: float
) -> None:
    course, key = comparison.course, _key(contrast, comparison)
    rows = [
        {
            **key,
            "day": days[spell.onset],
            "first_sign": days[spell.first_sign],
            "last_day": days[spell.last],
            "recovery": None if spell.recovery is None else days[spell.recovery],
            "direction": "higher" if spell.sign > 0 else "lower",
        }
        for spell in comparison.spells or ()
    ]
    onset = key | {
        "detectable": detectable(course, critical_p),
        "control_mean": _control_mean(course),
        "baseline": course.has_baseline,
        "exploratory": comparison.exploratory,
    }
    if comparison.spells:
        estimates = [days[position] for position in beginning(course, comparison.spells[0], contrast.days)]
        onset |= rows[0] | dict(zip(("estimate", "estimate_low", "estimate_high"), estimates, strict=True))
        tables.rows["spells"].append(pd.DataFrame(rows))
    tables.rows["onsets"].append(pd.DataFrame([onset]))


def _day_table(contrast: Contrast, comparison: _Comparison, days: list[str]) -> pd.DataFrame:
    course = comparison.course
    daily, tested = course.daily, course.tested_days
    margins = np.nan if contrast.confounding else daily.margin()
    states = np.full(len(days), UNTESTED, object)
    states[: course.before] = BASELINE
    if comparison.spells is not None:
        states[tested] = NOT_SIGNIFICANT
    for spell in comparison.spells or ():
        states[tested[(tested >= spell.onset) & (tested <= spell.last)]] = DIFFERENT

    plants, controls = contrast.plant_counts(comparison.values)
    table = pd.DataFrame(
        {
            **_key(contrast, comparison),
            "day": days,
            "difference": daily.value,
            "low": daily.value - margins,
            "high": daily.value + margins,
            "plants": plants,
            "controls": controls,
            "units": daily.treated_units,
            "control_units": daily.control_units,
            "mean": column_means(course.values[course.groups.treated]),
            "control_mean": column_means(course.values[~course.groups.treated]),
            "state": states,
        }
    )
    return table[np.isfinite(daily.value)]
