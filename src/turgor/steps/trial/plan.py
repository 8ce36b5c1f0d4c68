"""A trial's plant-by-day table, with each plant's arm, level and block, and the contrasts that it allows."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.finding import Finding
from turgor.core.progress import note
from turgor.core.samples import find_column
from turgor.core.wording import counted, listing, plural
from turgor.design.columns import BLOCK, TREATMENT, column_like
from turgor.design.days import Days, read_days, written_days
from turgor.design.design import Design
from turgor.design.names import name_keys
from turgor.io.design import plant_column, read_design
from turgor.io.pooling import separating_columns
from turgor.steps.trial.contrast import Contrast
from turgor.steps.trial.layout import arms, control_among, is_tray, plant_traits, renumbered_trays, spelt_alike, units
from turgor.steps.trial.mixed import group_means
from turgor.steps.trial.observations import Observations, Request

UNDATED = "undated"
_BLOCKS = (*BLOCK, "(rep|replicate|replication)(id|no|nr)?", "(tray|bench)(id|no|nr)?")
_FAR_APART_SD = 5
MAX_PLANT_DAYS, MAX_GROUPS, MAX_EFFECTS = 5_000_000, 1000, 1000


@dataclass(frozen=True, eq=False)
class Plan:
    cells: pd.DataFrame
    """A row per plant and day: `plant`, `day`, `within`, `arm`, `level`, `block`, and the treatment's `start`."""
    cell_of_row: np.ndarray
    """-1 for a row that is left out."""
    values: dict[str, np.ndarray]
    """Each measure, by row."""
    traits: pd.DataFrame
    others: pd.DataFrame
    """The further columns of each plant, and of each row that is kept."""
    days: Days
    treatment: str | None
    control: str | None
    rank: str | None
    block: str | None
    trays: Sequence[str] | None
    """The columns that the user named for what was watered together."""

    @property
    def plant_of_row(self) -> np.ndarray:
        return np.append(self.cells["plant"], -1)[self.cell_of_row]

    @cached_property
    def day_names(self) -> dict[float, str]:
        if not self.days.dated:
            return {0.0: UNDATED}
        written = written_days(self.days).str.strip().groupby(self.days.numbers).agg(["first", "nunique"])
        return {day: text if ways == 1 else self.days.name(day) for day, text, ways in written.itertuples()}

    def parts(self) -> Iterator[tuple[str | None, pd.DataFrame]]:
        return ((within or None, cells) for within, cells in self.cells.groupby("within", sort=False))

    @cached_property
    def contrasts(self) -> list[Contrast]:
        found = []
        for within, cells in self.parts() if self.control else ():
            cells = cells[cells["arm"] != ""]
            groups = cells.groupby("plant")["arm"].first()
            traits = self.traits.loc[groups.index]
            watered = units(traits, groups, self.trays)
            if self.trays is None and watered.columns:
                note(
                    f"Each {watered.noun} ({listing(map(repr, watered.columns))}) holds one treatment, so it is the "
                    "unit in place of the plant. To use another column, give `tray=`."
                )
            elif self.trays is None and (name := renumbered_trays(traits, groups, self._typical(cells))):
                watered = units(traits, groups, [name])
                note(
                    f"Plants with the same {name!r} are alike only within a treatment. So each treatment is taken to "
                    f"have its own {plural(watered.noun)}, and those are the units. If not, give the plants as `tray=`."
                )
            names = list(cells["arm"].unique())
            for arm in (arm for arm in names if arm != self.control and self.control in names):
                both = cells[cells["arm"].isin([arm, self.control])]
                found.append(Contrast(within, arm, str(self.control), both, watered, cells["start"].iloc[0]))
        return found

    @cached_property
    def measures(self) -> dict[str, np.ndarray]:
        """Each plant-day's mean, for every measure that has any."""
        means = {name: self.means(column[:, None])[:, 0] for name, column in self.values.items()}
        return {name: column for name, column in means.items() if np.isfinite(column).any()}

    def _typical(self, cells: pd.DataFrame) -> pd.DataFrame:
        """How far each plant lies from its own arm, on average over the days."""
        values = pd.DataFrame(self.measures, self.cells.index).loc[cells.index]
        return (values - values.groupby([cells["arm"], cells["day"]]).transform("mean")).groupby(cells["plant"]).mean()

    def means(self, values: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """For each plant-day, the mean of its whole rows. `values` has one for each of `rows`."""
        cells = self.cell_of_row[rows]
        known = (cells >= 0) & np.isfinite(values).all(axis=1)
        return group_means(values[known], cells[known], len(self.cells))

    def findings(self) -> Iterator[Finding]:
        compared = {contrast.within for contrast in self.contrasts}
        for within, _ in self.parts() if self.control else ():
            if within not in compared:
                yield Finding(
                    "no_control",
                    "warning" if compared else "serious",
                    f"{within or 'The trial'} doesn't have both controls and treated plants, so it has no onset.",
                    "Check its treatments.",
                )
        yield from self._unlike_rows()

    def _unlike_rows(self) -> Iterator[Finding]:
        """Rows of one plant and day that are no replicates, as with predawn and midday water potentials."""
        kept = self.cell_of_row >= 0
        groups = self.cell_of_row[kept]
        for name, column in self.values.items() if len(groups) > len(self.cells) else ():
            by_cell = pd.Series(column[kept]).groupby(groups)
            spread = by_cell.min().groupby([self.cells["day"], self.cells["arm"]]).std().median()
            scaled = column[kept] / (spread or np.nan)
            found = separating_columns(self.others, groups, scaled, lambda low, high: high - low > _FAR_APART_SD)
            if (found != "").mean() > 0.25:
                parting = pd.Series(found[found != ""]).mode()[0]
                yield Finding(
                    "unlike_rows",
                    "warning",
                    f"One plant's values of {name!r} on one day differ widely with {parting!r}, yet were averaged.",
                    f"To analyse them apart, give `within={parting!r}`.",
                )
                return


def settle(
    observed: Observations,
    request: Request,
    treatment: str | None,
    control: str | float | None,
    rank: str | None,
    within: Sequence[str],
    start: str | int | None,
    trays: Sequence[str],
    block: str | None,
) -> Plan:
    table = observed.columns
    treatment = find_column(table, treatment) if treatment else column_like(table, TREATMENT)
    rank, block = (name and find_column(table, name) for name in (rank, block))
    within, trays = ([find_column(table, name) for name in names] for names in (within, trays))
    if treatment is None and (control is not None or not rank):
        raise InputError(
            f"No column is called treatment, among {listing(table)}. Name it with `treatment=`, give a sheet of each "
            "plant's treatment as `design=`, or ask for a ranking with `rank=`."
        )
    blank = pd.Series("", table.index, "str")
    labels = spelt_alike(table[treatment]) if treatment else blank
    control = control_among(labels, None if control is None else str(control))
    if control is None and not rank:
        raise InputError(f"Which treatment is the control: {listing(filter(None, labels.unique()))}? Give `control=`.")
    if clash := set(within) & {treatment, rank}:
        raise InputError(f"{clash.pop()!r} is to be compared, so it can't be analysed apart too. Check `within=`.")

    plain = table.drop(columns=[name for name in observed.values if name in table and name not in (treatment, rank)])
    design = _design(plain, observed.ids, request, treatment, rank, within, trays)
    parts = blank
    for name in within:
        parts = (parts + ", " + spelt_alike(table[name])).str.removeprefix(", ")
    lacks = {"plant": design.plants < 0, "day": np.isnan(design.days.numbers) & design.days.dated}
    lacks |= {name: (spelt_alike(table[name]) == "").to_numpy() for name in within}
    kept = ~np.any(list(lacks.values()), axis=0)
    for what, rows in lacks.items():
        if rows.any():
            note(f"Left out {counted(int(rows.sum()), 'row')} with no {what}.")
    if not kept.any():
        raise InputError("No row has both a plant and a day. Check `plant=` and `day=`.")
    design, table = design[np.flatnonzero(kept)], table[kept].reset_index(drop=True)
    plant_days = design.plant_days()
    cell_of_row = np.full(len(kept), -1)
    cell_of_row[kept] = plant_days.of_row
    cells = pd.DataFrame({"plant": plant_days.plants, "day": np.nan_to_num(plant_days.days)})

    def first(texts: pd.Series, groups: np.ndarray) -> pd.Series:
        return texts.where(texts != "").groupby(groups).first().fillna("")

    named = list(design.names)[:1] if plant_column(design.names) or request.plant else []
    traits = plant_traits(
        plain[kept].drop(columns=[treatment, *named], errors="ignore").reset_index(drop=True), design.plants
    )
    if rank and not block:
        block = column_like([name for name in traits if name not in (rank, *within)], _BLOCKS)
    cells["within"] = first(parts[kept].reset_index(drop=True), plant_days.of_row)
    cells["label"] = first(labels[kept].reset_index(drop=True), plant_days.of_row)
    for role, column in {"level": rank, "block": block}.items():
        texts = spelt_alike(table[column]) if column else blank[: len(table)]
        if role == "level" and [column] == named and len(design.names.columns) > 1:
            # Plot 1 of one block is not plot 1 of the next.
            texts = texts.str.cat([spelt_alike(table[each]) for each in design.names.columns[1:]], sep=", ")
        cells[role] = cells["plant"].map(first(texts, design.plants))
    for name in set(trays) - set(named):
        traits[name] = first(name_keys(table[name]), design.plants)
    chosen = [name for name in trays if name not in named] if trays else None
    plan = Plan(
        cells, cell_of_row, observed.values, traits, design.others, design.days, treatment, control, rank, block, chosen
    )
    _check_size(plan)
    _deal(plan, start, request.date_order)
    return plan


def _check_size(plan: Plan) -> None:
    """A wrong column can make a small table cost hours, or all the memory."""
    cells = plan.cells
    plants, days = cells["plant"].nunique(), cells["day"].nunique()
    if plants * days > MAX_PLANT_DAYS:
        raise InputError(
            f"{plants:,} plants on {days:,} days are over the limit of {MAX_PLANT_DAYS:,} plants times days. "
            "Check `plant=` and `day=`, or analyse the trial in parts."
        )
    if (groups := cells.groupby(["within", "label" if plan.control else "within"]).ngroups) > MAX_GROUPS:
        raise InputError(
            f"{groups:,} groups of plants are over the limit of {MAX_GROUPS:,} to compare. "
            "Check `treatment=` and `within=`. To put many genotypes in order, use `rank=`."
        )
    for _, part in plan.parts() if plan.rank else ():
        treatment_days = part.groupby(["day", "day" if plan.rank == plan.treatment else "label"]).ngroups
        if (effects := treatment_days + part["block"].nunique()) > MAX_EFFECTS:
            raise InputError(
                f"A ranking would have to remove {effects:,} effects of blocks and of each treatment's days, over the "
                f"limit of {MAX_EFFECTS:,}. Check `block=` and `day=`, or rank each site apart with `within=`."
            )


def _design(
    table: pd.DataFrame,
    ids: Sequence[str],
    request: Request,
    treatment: str | None,
    rank: str | None,
    within: Sequence[str],
    trays: Sequence[str],
) -> Design:
    plant: str | list[str] | None = "plant" if request.plant_pattern else request.plant or plant_column(table)
    if plant is None:
        # Rows that might be of one plant are pooled, so that none counts twice.
        plant = list(filter(None, [*trays, *([rank, column_like(table, _BLOCKS), treatment] if rank else [])]))
        if not plant:
            raise InputError(
                f"No column plainly names the plants, among {listing(table)}. Name it with `plant=`, or give "
                "`plant_pattern=` if the files' names hold it."
            )
        plant = list(dict.fromkeys(plant))
        note(f"No column names the plants, so rows of one {listing(map(repr, plant))} count as one. Or give `plant=`.")
    elif isinstance(plant, str) and plant not in table:
        plant = [name.strip() for name in plant.split(",")]
    day = "day" if request.day_pattern else request.day
    design = read_design(table, ids, plant=plant, day=day, date_order=request.date_order)
    design.days.require_order()
    design = design.split_by([name for name in within if name in design.others])
    # One name in two trays or treatments on one day is two plants, and so is one name of two genotypes.
    for name in dict.fromkeys(filter(None, [*trays, *filter(is_tray, table), treatment, rank])):
        if name in design.others:
            keys = name_keys(design.others[name])
            days = np.nan_to_num(design.days.numbers) * (name != rank or name == treatment)
            named = (keys != "") & (design.plants >= 0)
            if (keys.where(named).groupby([design.plants, days]).nunique() > 1).any():
                note(f"Rows of one name differ in {name!r}, so they are taken as different plants.")
                design = design.split_by([name])
    return design


def _deal(plan: Plan, start: str | int | None, date_order: str | None) -> None:
    """Give each plant-day its arm, and the day on which its part of the trial began."""
    cells, days = plan.cells, plan.days
    given = None if start is None else _day_number(days, str(start), date_order)
    cells["arm"], cells["start"] = "", -np.inf
    for _, part in plan.parts():
        arm, begins = arms(part, plan.control)
        if given is not None:
            begins = given
        elif plan.control and not days.calendar and part["day"].min() <= 0 < part["day"].max():
            begins = max(begins, 1)
        cells.loc[part.index, "arm"], cells.loc[part.index, "start"] = arm, begins
        if given is None and (early := np.unique(part["day"][part["day"] < begins])).size:
            note(
                f"Day {listing(plan.day_names[day] for day in early)}: taken as before the treatment, for each plant's "
                "baseline. To change that, give the treatment's first day as `start=`."
            )
    if plan.control and (lacking := cells["plant"][cells["arm"] == ""].nunique()):
        note(f"{counted(lacking, 'plant')} with no treatment can't be compared.")


def _day_number(days: Days, text: str, date_order: str | None) -> float:
    """Read beside the trial's own days, which show how it is written."""
    both = None
    with suppress(InputError):
        both = read_days(pd.Series([*days.cells.unique(), text], dtype="str"), date_order)
    if both is None or both.unordered or both.calendar != days.calendar or not days.dated:
        raise InputError(f"`start={text!r}` is not written as the days are, such as {days.names().max() or 'none'}.")
    if not both.numbers[-1] <= np.nanmax(days.numbers):
        raise InputError(f"`start={text!r}` is after the last day that was measured. Give the treatment's first day.")
    return float(both.numbers[-1])
