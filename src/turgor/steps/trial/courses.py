"""Every measure's time course in every contrast, tested under one risk and put into tables."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.finding import Finding
from turgor.core.progress import note, track
from turgor.core.wording import listing
from turgor.steps.trial.contrast import Contrast
from turgor.steps.trial.observations import Observations
from turgor.steps.trial.onset import RISK, Course, Spell
from turgor.steps.trial.plan import Plan
from turgor.steps.trial.result import Tables, WavelengthMap
from turgor.steps.trial.whole import WHOLE


def add_onsets(tables: Tables, plan: Plan, observed: Observations, held_out: Sequence[str]) -> list[str]:
    """Adds to `tables`, and returns the name of the whole spectrum or photo if it was compared."""
    courses = [
        (contrast, name, replace(contrast.course(values), learnt=name in held_out), values)
        for contrast in plan.contrasts
        for name, values in plan.measures.items()
    ]
    whole = list(_whole_courses(tables, plan, observed))
    courses = sorted(courses + whole, key=lambda each: plan.contrasts.index(each[0]))
    risk = RISK / max(1, sum(len(course.tested_days) > 0 and not each.confounding for each, _, course, _ in courses))
    at_once = defaultdict(list)
    for contrast, name, course, values in track(courses, "Comparing"):
        spells = [] if contrast.confounding else course.spells(risk)
        if spells and spells[0].onset == course.tested_days[0] and len(plan.day_names) > 1 and not course.before:
            at_once[contrast].append(name)
        shown = contrast.course(values, corrected=False) if name in plan.measures else course
        _tabulate(tables, plan, contrast, name, course, shown, values, spells, risk)
    for contrast in plan.contrasts:
        flaw = contrast.confounding
        tables.findings += [flaw] if flaw else [*contrast.dropout(), *contrast.blanks(plan.measures)]
    for contrast, names in at_once.items():
        message = (
            f"{contrast.treatment!r}{contrast.where} differed from the controls on the first day that was compared "
            f"({listing(names, 5)}). It may have parted earlier, or have differed before the treatment."
        )
        remedy = "If the first days came before the treatment, give its first day as `start=`."
        tables.findings.append(Finding("apart_at_once", "warning", message, remedy, {"measures": names}))
    return [name for _, name, *_ in whole[:1]]


def _whole_courses(
    tables: Tables, plan: Plan, observed: Observations
) -> Iterator[tuple[Contrast, str, Course, np.ndarray]]:
    sound = [contrast for contrast in plan.contrasts if not contrast.confounding]
    if not sound or not observed.inputs:
        return
    name, describe = WHOLE[observed.inputs.kind]
    try:
        described, wavelengths_nm = describe(observed.inputs)
    except InputError as error:
        note(f"Left out {name}: {error}")
        return
    if not described.shape[1]:
        return
    features = plan.means(described, observed.usable)
    observed.titles[name] = f"{name.replace('_', ' ').capitalize()} (held-out score)"
    for contrast in sound:
        if course := contrast.whole_course(features):
            yield contrast, name, course, features[:, 0]
        if wavelengths_nm is not None:
            days, t_values = [plan.day_names[day] for day in contrast.days], contrast.t_values(features)
            tables.maps.append(WavelengthMap(contrast.within, contrast.treatment, days, wavelengths_nm, t_values))


def _tabulate(
    tables: Tables,
    plan: Plan,
    contrast: Contrast,
    name: str,
    course: Course,
    shown: Course,
    values: np.ndarray,
    found: Sequence[Spell],
    risk: float,
) -> None:
    """`shown` is the course as it was measured, with no baseline removed."""
    key = {"within": contrast.within, "treatment": contrast.treatment, "measure": name}
    days, daily, tested = [plan.day_names[day] for day in contrast.days], course.daily, course.tested_days
    states, margins = np.full(len(days), "untested", object), daily.margin()
    states[: course.before] = "baseline"
    if contrast.confounding:
        margins[:] = np.nan
    elif len(tested):
        states[tested] = "not parted"
        spells = []
        for spell in found:
            states[tested[(tested >= spell.onset) & (tested <= spell.last)]] = "parted"
            recovery = None if spell.recovery is None else days[spell.recovery]
            spells.append(
                key
                | {"day": days[spell.onset], "first_sign": days[spell.first_sign], "last_day": days[spell.last]}
                | {"recovery": recovery, "direction": "higher" if spell.sign > 0 else "lower"}
            )
        about = {
            "detectable": course.detectable(risk),
            "control_mean": shown.daily.control[tested].mean(),
            "baseline": contrast.has_baseline(values),
        }
        tables.rows["onsets"].append(pd.DataFrame([next(iter(spells), key) | about]))
        tables.rows["spells"] += [pd.DataFrame(spells)] * bool(spells)
    plants, controls = contrast.plant_counts(values)
    table = pd.DataFrame(
        key
        | {"day": days, "difference": daily.value, "low": daily.value - margins, "high": daily.value + margins}
        | {"plants": plants, "controls": controls, "units": daily.treated_units, "control_units": daily.control_units}
        | {"mean": shown.daily.treated, "control_mean": shown.daily.control, "state": states}
    )
    tables.rows["days"].append(table[np.isfinite(daily.value)])
