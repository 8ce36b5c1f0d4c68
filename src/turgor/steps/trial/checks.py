"""What may have biased a comparison. These findings change nothing in the analysis."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from turgor.core.finding import Finding
from turgor.core.wording import capital, listing, plural
from turgor.design.replicates import they_differ_in, varying_columns
from turgor.steps.trial.contrast import Contrast
from turgor.steps.trial.plan import Plan
from turgor.steps.trial.units import MAIN_PLOT, unknown_nested_columns

_UNEQUAL_LOSS, _UNEQUAL_BLANKS = 0.25, 0.15
_FAR_APART_SD = 5
# Of the pairs of a treated plant and a control, the share that must be in the same order.
_ALWAYS_LATER = 0.9


def check_plan(plan: Plan) -> Iterator[Finding]:
    yield from _missing_controls(plan)
    for contrast in plan.contrasts:
        if contrast.confounding:
            # A breeder's watered and rainfed fields are often apart, and can still be ranked.
            is_ranked = plan.rank not in (None, plan.treatment)
            yield replace(contrast.confounding, severity="warning") if is_ranked else contrast.confounding
            continue
        yield from _time_of_day(contrast, plan.clock)
        yield from _dropout(contrast)
        yield from _unequal_blanks(contrast, plan.measures)
    yield from _nested_columns(plan)
    yield from _unlike_rows(plan)
    yield from _pooled_species(plan)
    yield from _shared_units(plan)


def _missing_controls(plan: Plan) -> Iterator[Finding]:
    compared = {contrast.within for contrast in plan.contrasts}
    for within, _ in plan.parts():
        if plan.control and within not in compared:
            yield Finding(
                "no_control",
                "warning" if compared else "serious",
                f"{within or 'The trial'} doesn't have both controls and treated plants, so it was not tested.",
                "Check its treatments.",
            )


def _time_of_day(contrast: Contrast, column: str | None) -> Iterator[Finding]:
    """One group is measured before the other, while the value may drift through the day."""
    timed = contrast.plant_days.assign(treated=contrast.is_treated).dropna(subset="clock")
    ranks = timed.groupby("day")["clock"].rank()[timed["treated"]].groupby(timed["day"]).sum()
    counts = timed.groupby("day")["treated"].agg(["sum", "size"])
    pairs = (counts["sum"] * (counts["size"] - counts["sum"])).sum()
    if not pairs:
        return
    # The Mann-Whitney statistic, added up over the days.
    later_share = (ranks - counts["sum"] * (counts["sum"] + 1) / 2).sum() / pairs
    if max(later_share, 1 - later_share) >= _ALWAYS_LATER:
        order = "after" if later_share > 0.5 else "before"
        plants = plural(contrast.units.plant_noun)
        yield Finding(
            "time_of_day",
            "warning",
            f"By {column!r}, the {plants} of {contrast.treatment!r}{contrast.where} were nearly always "
            f"measured {order} the controls. A value that changes through the day would look like an effect of the "
            "treatment.",
            "Measure the treatments in turn, or in a random order.",
            contrast.key | {"columns": [column]},
        )


def _dropout(contrast: Contrast) -> Iterator[Finding]:
    """Plants that drop out of one group more than of the other."""
    last = contrast.plant_days.groupby("plant").agg(day=("day", "max"), arm=("arm", "first"))
    gone = (last["day"] < contrast.days[-1]).groupby(last["arm"]).agg(["sum", "size", "mean"])
    if len(gone) == 2 and np.ptp(gone["mean"].to_numpy()) > _UNEQUAL_LOSS:
        treated, controls = (
            f"{gone['sum'][arm]} of {gone['size'][arm]}" for arm in (contrast.treatment, contrast.control)
        )
        plants = plural(contrast.units.plant_noun)
        yield Finding(
            "dropout",
            "warning",
            f"By the last day, {treated} {plants} of {contrast.treatment!r}{contrast.where} were no "
            f"longer measured, and {controls} controls.",
            "If they died, later days compare only survivors, which can hide an effect or look like recovery.",
            contrast.key,
        )


def _unequal_blanks(contrast: Contrast, measures: dict[str, np.ndarray]) -> Iterator[Finding]:
    """Measures that one group lacks more than the other, as when a model refuses the driest leaves."""
    lacking = pd.DataFrame({name: np.isnan(values) for name, values in measures.items()})
    lacking = lacking.reindex(contrast.plant_days.index)
    gaps = lacking[contrast.is_treated].mean() - lacking[~contrast.is_treated].mean()
    for group, excess in ((repr(contrast.treatment), gaps), ("the controls", -gaps)):
        names = list(gaps.index[excess > _UNEQUAL_BLANKS])
        if names:
            yield Finding(
                "unequal_blanks",
                "warning",
                f"Far more values of {listing(names, 5)} are blank in {group}{contrast.where} than in the other group.",
                "Only the rest are compared. If the driest leaves gave no value, the effect is larger than it looks.",
                contrast.key | {"measures": names},
            )


def _nested_columns(plan: Plan) -> Iterator[Finding]:
    if not plan.contrasts or plan.trays is not None:
        return
    arms = plan.plant_days[plan.plant_days["arm"] != ""].groupby("plant")["arm"].first()
    traits = plan.traits.drop(columns=list(plan.values), errors="ignore")
    names = unknown_nested_columns(plan.design, traits, arms)
    if names:
        plants = plural(plan.design.plant_noun)
        yield Finding(
            "nested_column",
            "warning",
            f"Each level of {listing(map(repr, names), 5)} holds {plants} of one treatment only. The analysis "
            "doesn't use that.",
            f"If such {plants} were watered or handled together, give `tray={names[0]!r}`.",
            {"columns": names},
        )


def _unlike_rows(plan: Plan) -> Iterator[Finding]:
    """Rows of one plant and day that are no replicates, as with predawn and midday water potentials."""
    kept = plan.plant_day_of_row >= 0
    groups = plan.plant_day_of_row[kept]
    if len(groups) == len(plan.plant_days):
        return
    for name, column in plan.values.items():
        replicates = pd.Series(column[kept]).groupby(groups)
        between_plants = replicates.min().groupby([plan.plant_days["day"], plan.plant_days["arm"]]).std().median()
        far_apart = replicates.max() - replicates.min() > _FAR_APART_SD * (between_plants or np.nan)
        if far_apart.mean() > 0.25:
            others = plan.design.others.drop(columns=list(plan.values), errors="ignore")
            (columns,) = varying_columns(others, groups, np.flatnonzero(far_apart)[:1]).values()
            yield Finding(
                "unlike_rows",
                "warning",
                f"One plant's values of {name!r} on one day are far apart, yet were averaged{they_differ_in(columns)}.",
                "If they are of different times of day or the like, give that column as `within=`.",
                {"measure": name, "columns": list(columns)},
            )
            return


def _pooled_species(plan: Plan) -> Iterator[Finding]:
    column = plan.design.column("species")
    if column is None or column == plan.rank or column not in plan.traits or not plan.contrasts:
        return
    species = plan.plant_days["plant"].map(plan.traits[column])
    count = int(species[species != ""].groupby(plan.plant_days["within"]).nunique().max())
    if count > 1:
        yield Finding(
            "pooled_species",
            "warning",
            f"{count} species are analysed together, so an onset is that of their average.",
            f"To analyse each apart, give `within={column!r}`.",
            {"columns": [column]},
        )


def _shared_units(plan: Plan) -> Iterator[Finding]:
    shared = [each.units for each in plan.contrasts if each.units.columns and not each.confounding]
    if shared and plan.trays is None and shared[0].noun != MAIN_PLOT:
        units = shared[0]
        plants = plural(units.plant_noun)
        yield Finding(
            "shared_unit",
            "note",
            f"{capital(plants)} that share {listing(map(repr, units.columns))} and a treatment count as one unit, "
            f"so the replicates are {plural(units.noun)} and not {plants}.",
            f"If each {units.plant_noun} was treated by itself, give `tray={plan.design.plant_column!r}`.",
            {"columns": list(units.columns)},
        )
