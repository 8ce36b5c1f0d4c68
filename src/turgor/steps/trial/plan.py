"""A trial's plant-by-day table, with each plant's arm, genotype and block, and the contrasts that it allows."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.progress import note
from turgor.core.samples import find_column
from turgor.core.wording import counted, listing
from turgor.design.columns import CLOCK, columns_like, role_of
from turgor.design.dates import day_fraction
from turgor.design.days import plainly_holds_dates, read_days
from turgor.design.design import Design
from turgor.design.treatments import find_control, refuse_stray_treatments
from turgor.stats.fixed_effects import group_means
from turgor.steps.trial.arms import assign_arms, lone_changes
from turgor.steps.trial.contrast import Contrast
from turgor.steps.trial.layout import Layout, find_layout, given_columns
from turgor.steps.trial.observations import Observations
from turgor.steps.trial.request import Request
from turgor.steps.trial.units import find_blocks, find_genotypes, find_units, plant_traits

UNDATED = "undated"
MAX_PLANT_DAYS, MAX_GROUPS = 5_000_000, 1000


@dataclass(frozen=True, eq=False)
class Plan:
    design: Design
    """Of the rows that are kept."""
    plant_days: pd.DataFrame
    """With the columns `plant`, `day`, `within`, `treatment`, `arm`, `genotype`, and the day of the `start`.

    `genotype` is whatever is ranked, which may be plots or treatments too. Where the table tells, `clock` is the
    time of day, and `date` is the date of a day that is numbered.
    """
    plant_day_of_row: np.ndarray
    """For each of the observations' rows, and -1 for one that is left out."""
    values: dict[str, np.ndarray]
    """Each measure, for the same rows."""
    traits: pd.DataFrame
    """A row per plant, with the columns that could group plants."""
    control: str | None
    rank: str | None
    better: str | None
    """`high` or `low`, where the user has said which end of a ranking is the good one."""
    layout: Layout
    trays: list[str] | None
    """The columns that the user named for the unit. Empty if that is the plant, and None if none were named."""
    clock: str | None
    """Where the time of day is written."""

    @property
    def treatment(self) -> str | None:
        return self.design.column("treatment")

    @property
    def plant_of_row(self) -> np.ndarray:
        return np.append(self.plant_days["plant"], -1)[self.plant_day_of_row]

    @cached_property
    def day_names(self) -> dict[float, str]:
        """Each day as it was written, or in one standard way if it was written in several."""
        days = self.design.days
        if not days.dated:
            return {0.0: UNDATED}
        written = days.written().str.strip().groupby(days.numbers).agg(["first", "nunique"])
        return {day: text if ways == 1 else days.name(day) for day, text, ways in written.itertuples()}

    def parts(self) -> Iterator[tuple[str | None, pd.DataFrame]]:
        """The plant-days of each species or site that is analysed apart."""
        for within, plant_days in self.plant_days.groupby("within", sort=False):
            yield within or None, plant_days

    @cached_property
    def contrasts(self) -> list[Contrast]:
        if self.control is None:
            return []
        found = []
        for within, part in self.parts():
            part = part[part["arm"] != ""]
            arms = part.groupby("plant")["arm"].first()
            if self.control not in set(arms):
                continue
            units = find_units(self.design, self.traits, self.layout, arms, self.trays)
            for arm in part["arm"].unique():
                if arm == self.control:
                    continue
                both = arms[arms.isin([arm, self.control])]
                contrast = Contrast(
                    within=within,
                    treatment=arm,
                    control=self.control,
                    plant_days=part[part["plant"].isin(both.index)],
                    start=part["start"].iloc[0],
                    units=units,
                    blocks=find_blocks(self.design, self.traits, self.layout, both, units),
                    genotypes=find_genotypes(self.design, self.traits, both),
                )
                found.append(contrast)
        return found

    @cached_property
    def measures(self) -> dict[str, np.ndarray]:
        """Each plant-day's mean, for every measure that has any."""
        means = {name: self.means(column[:, None])[:, 0] for name, column in self.values.items()}
        return {name: column for name, column in means.items() if np.isfinite(column).any()}

    def means(self, values: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """For each plant-day, the mean of those rows of `values` that have no blank. `values` is for `rows`."""
        plant_days = self.plant_day_of_row[rows]
        known = (plant_days >= 0) & np.isfinite(values).all(axis=1)
        return group_means(values[known], plant_days[known], len(self.plant_days))


def make_plan(observed: Observations, request: Request) -> Plan:
    design = observed.design
    rank = find_column(design.table, request.rank) if request.rank else None
    within = given_columns(design, request.choices.within)
    control = _control(design, request, rank, within)
    design.days.require_order()
    refuse_stray_treatments(design)

    kept = _complete_rows(design, within, observed)
    design = design[np.flatnonzero(kept)]
    traits = plant_traits(design)
    trays = _named_trays(design, request)
    for name in trays or ():
        traits[name] = _first_entries(design.keys(name), design.plants)
    apart = [*within, rank] if rank else within
    layout = find_layout(design, traits, request.choices, apart, measured=design.plants[observed.has_value()[kept]])

    plant_day_of_row = np.full(len(kept), -1)
    plant_days, plant_day_of_row[kept] = _plant_day_table(design, within, rank)
    first_rows = np.unique(plant_day_of_row[kept], return_index=True)[1]
    clock, times_of_day = _times_of_day(design)
    plant_days["clock"] = times_of_day[first_rows]
    plant_days["date"] = _dates_of_numbered_days(design)[first_rows]
    plan = Plan(
        design=design,
        plant_days=plant_days,
        plant_day_of_row=plant_day_of_row,
        values=observed.values,
        traits=traits,
        control=control,
        rank=rank,
        better=request.better,
        layout=layout,
        trays=trays,
        clock=clock,
    )
    _check_size(plan)
    _add_arms(plan, request.start)
    return plan


def _control(design: Design, request: Request, rank: str | None, within: list[str]) -> str | None:
    treatment = design.column("treatment")
    for name in (treatment, rank):
        if name in within:
            raise InputError(f"{name!r} is to be compared, so it can't be analysed apart too. Check `within=`.")
    if treatment is None:
        if rank and request.control is None:
            return None
        message = (
            f"No column is called treatment, among {listing(design.table)}. Name it with `treatment=`, or give a sheet "
            "of each plant's treatment as `design=`."
        )
        raise InputError(message if rank else f"{message} For a ranking alone, give `rank=`.")
    treatments = design.levels(treatment)
    control = find_control(treatments, request.control)
    if control is None and not rank:
        names = listing(name for name in treatments.unique() if name)
        raise InputError(f"Which treatment is the control: {names}? Give `control=`.")
    return control


def _complete_rows(design: Design, within: list[str], observed: Observations) -> np.ndarray:
    """Whether each row says its plant, its day and its part of the trial."""
    lacking = {"plant": design.plants < 0, "day": np.isnan(design.days.numbers) & design.days.dated}
    for name in within:
        lacking[name] = (design.keys(name) == "").to_numpy()
    for what, rows in lacking.items():
        if rows.any():
            observed.leave_out(counted(int(rows.sum()), "row"), f"no {what} is given")
            observed.reasons |= dict.fromkeys(np.flatnonzero(rows).tolist(), f"no {what} is given")
    kept = ~np.any(list(lacking.values()), axis=0)
    if not kept.any():
        raise InputError("No row has both a plant and a day. Check `plant=` and `day=`.")
    return kept


def _named_trays(design: Design, request: Request) -> list[str] | None:
    """As `Plan.trays`."""
    names = given_columns(design, request.choices.tray)
    if not names:
        return None
    return [] if names[-1] == design.plant_column else names


def _plant_day_table(design: Design, within: list[str], rank: str | None) -> tuple[pd.DataFrame, np.ndarray]:
    """The table, and each row's place in it."""

    def joined_levels(columns: list[str]) -> pd.Series:
        if not columns:
            return pd.Series("", design.table.index, "str")
        first, *others = (design.levels(name) for name in columns)
        return first.str.cat(others, sep=", ") if others else first

    ranked = [rank] if rank else []
    if design.columns("plant") == ranked and rank not in design.columns("genotype", "species", "treatment"):
        # Plot 1 of one block is not plot 1 of the next.
        ranked += design.numbered_within
    found = design.plant_days()
    table = pd.DataFrame({"plant": found.plants, "day": np.nan_to_num(found.days)})
    table["within"] = _first_entries(joined_levels(within), found.of_row)
    table["treatment"] = _first_entries(joined_levels(design.columns("treatment")[:1]), found.of_row)
    table["genotype"] = table["plant"].map(_first_entries(joined_levels(ranked), design.plants))
    return table, found.of_row


def _times_of_day(design: Design) -> tuple[str | None, np.ndarray]:
    """The column that tells them, and each row's, in any unit. NaN for a row with none."""
    for name in columns_like(design.table.select_dtypes("str"), CLOCK):
        codes, texts = pd.factorize(design.table[name])
        times = np.array([day_fraction(text) for text in texts], float)[codes]
        if np.isnan(times).all() and name != design.days.column and role_of(name) == "time":
            times = pd.to_numeric(design.table[name], errors="coerce").to_numpy(float)
        if np.isfinite(times).any():
            return name, times
    if design.days.calendar:
        return design.days.column or "the files' names", design.days.times() - design.days.numbers
    return None, np.full(len(design), np.nan)


def _dates_of_numbered_days(design: Design) -> np.ndarray:
    """Treatments that were run one after the other both have a day 1. NaN where no column has dates."""
    for name, cells in design.table.select_dtypes("str").items():
        if not design.days.calendar and role_of(str(name)) == "day" and plainly_holds_dates(cells):
            with suppress(InputError):
                return read_days(cells, design.days.choices).numbers
    return np.full(len(design), np.nan)


def _first_entries(texts: pd.Series, groups: np.ndarray) -> pd.Series:
    """Each group's first text that isn't blank."""
    return texts.where(texts != "").groupby(groups).first().fillna("")


def _check_size(plan: Plan) -> None:
    """A wrong column can make a small table cost hours, or all the memory."""
    table = plan.plant_days
    plants, days = table["plant"].nunique(), table["day"].nunique()
    if plants * days > MAX_PLANT_DAYS:
        raise InputError(
            f"{plants:,} plants on {days:,} days are over the limit of {MAX_PLANT_DAYS:,} plants times days. "
            "Check `plant=` and `day=`, or analyse the trial in parts."
        )
    groups = table.groupby(["within", "treatment"] if plan.control else ["within"]).ngroups
    if groups > MAX_GROUPS:
        raise InputError(
            f"{groups:,} groups of plants are over the limit of {MAX_GROUPS:,} to compare. "
            "Check `treatment=` and `within=`. To put many genotypes in order, use `rank=`."
        )


def _refuse_lone_changes(plan: Plan, plant_days: pd.DataFrame) -> None:
    """One slip would move a plant to another treatment for the whole trial."""
    slips = lone_changes(plant_days, plan.control)
    if len(slips):
        plant, treatment, day = slips.iloc[0][["plant", "treatment", "day"]]
        name = plan.design.name_of(plant)
        raise InputError(
            f"The {plan.design.plant_noun} {name!r} has the treatment {treatment!r} only on day "
            f"{plan.day_names[day]}, and another on its other days. Correct that row. If it is right, write "
            f"{treatment!r} on all its rows."
        )


def _add_arms(plan: Plan, start: str | None) -> None:
    """Give each plant-day its `arm`, and the day of the `start` of its part of the trial."""
    table, days = plan.plant_days, plan.design.days
    stated_start = None if start is None else days.number_of(start, f"start={start!r}")
    if stated_start is not None and not stated_start <= table["day"].max():
        raise InputError(f"`start={start!r}` is after the last day that was measured. Give the treatment's first day.")

    table["arm"], table["start"] = "", -np.inf
    for _, part in plan.parts():
        _refuse_lone_changes(plan, part)
        arms, first_day = assign_arms(part, plan.control)
        has_day_zero = not days.calendar and part["day"].min() <= 0 < part["day"].max()
        if stated_start is not None:
            first_day = stated_start
        elif plan.control and has_day_zero:
            first_day = max(first_day, part["day"][part["day"] > 0].min())
        table.loc[part.index, "arm"] = arms
        table.loc[part.index, "start"] = first_day
        baseline_days = np.unique(part["day"][part["day"] < first_day])
        if stated_start is None and len(baseline_days):
            note(
                f"Day {listing(plan.day_names[day] for day in baseline_days)}: taken as before the treatment, for each "
                "plant's baseline. To change that, give the treatment's first day as `start=`."
            )
    untreated = table["plant"][table["arm"] == ""].nunique()
    if plan.control and untreated:
        note(f"{counted(untreated, plan.design.plant_noun)} with no treatment can't be compared.")
