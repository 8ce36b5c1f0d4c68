"""From a table and the user's choices to the design. Every command reads its plants and days here.

Headings and options state the design, and measured values never do.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.progress import note
from turgor.core.samples import Samples, find_column
from turgor.core.wording import listing
from turgor.design.choices import Choices, as_list
from turgor.design.columns import HEADINGS, Role, columns_like, is_other_day, key_for, role_of
from turgor.design.days import Days, file_names, plainly_holds_days, read_days, stated_days, unknown_days
from turgor.design.design import Design
from turgor.design.joins import attach_sheet
from turgor.design.names import name_keys, numbered
from turgor.design.patterns import with_patterns
from turgor.design.plants import find_plant_column, numbered_afresh
from turgor.design.restarts import refuse_restarting_days, restarts_each_year
from turgor.design.selection import Selection
from turgor.design.sheet import Sheet
from turgor.design.traits import refuse_mixed_traits


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DesignedSamples(Samples):
    """Samples whose columns are those of their design."""

    design: Design
    has_label_sheet: bool = False

    def __getitem__(self, rows: np.ndarray) -> "DesignedSamples":
        return replace(super().__getitem__(rows), design=self.design[rows])


def with_design(
    samples: Samples, choices: Choices, sheet: Sheet | None = None, *, need_days: bool = True
) -> DesignedSamples:
    """The selected samples, with the columns of the patterns and the sheet. The arguments are those of `resolve`."""
    design = resolve(samples.columns, samples.ids, choices, sheet, need_days=need_days)
    if len(design) < len(samples):
        samples = samples[design.rows]
    return DesignedSamples(samples.ids, samples.inputs, design.table, samples.skipped, samples.frame, design=design)


def with_sheet(samples: Samples, choices: Choices, sheet: Sheet | None) -> tuple[Samples, Choices]:
    """All the samples, with the columns of the patterns and any sheet, and the choices as they apply to those."""
    if sheet is None:
        return samples, choices
    table = with_patterns(samples.columns, samples.ids, choices)
    table, choices = attach_sheet(table, samples.ids, sheet, choices.after_patterns())
    return replace(samples, columns=table), choices


def resolve(
    table: pd.DataFrame,
    ids: Sequence[str],
    choices: Choices,
    sheet: Sheet | None = None,
    *,
    measured: Collection[str] = (),
    for_decisions: bool = False,
    need_days: bool = True,
    quiet: bool = False,
) -> Design:
    """Apply the patterns, attach the sheet, select the rows, and read the design of those.

    Args:
        table: Text, with "" for a blank.
        ids: The name of each row, such as its file's. It may be empty.
        choices: The user's options.
        sheet: Labels or a trial's plan, to be joined by plant and day.
        measured: Columns that hold results, and so state nothing about the design whatever their headings.
        for_decisions: The plant's option may then name a tray, a genotype or the like, whose plants are to be pooled.
            Each year is a course of its own if its day numbers start again.
        need_days: False for work that pools nothing by day. It can go on without days that can't be read.
        quiet: Give no notes, for work that reads a design over and over.
    """
    table = with_patterns(table.reset_index(drop=True), ids, choices)
    choices = choices.after_patterns()
    if sheet is not None:
        table, choices = attach_sheet(table, ids, sheet, choices)
    rows = Selection(choices).of_whole(table, ids)
    if len(rows) < len(table):
        table = table.iloc[rows].reset_index(drop=True)
        ids = [ids[row] for row in rows] if len(ids) else ()

    stating = table[[name for name in table if name not in measured and table[name].dtype == "str"]]
    days = _days(stating, ids, choices, need_days).with_clocks(stating, ids)
    roles = _roles(stating, choices, days)
    plants, within = _plants(stating, roles, choices, days, for_decisions)
    refuse_mixed_traits(table, measured, {name for names in roles.values() for name in names})
    design = Design(table, rows, roles, within, plants, days)
    if need_days and not days.dated:
        _refuse_dates_under_unknown_heading(design, stating)
    if need_days:
        refuse_restarting_days(design, stating)
    if not quiet:
        note(design.describe())
        _note_undated(design, ids)
        _note_genotypes_that_differ_by_case(design)
    return design


def _days(table: pd.DataFrame, ids: Sequence[str], choices: Choices, need_days: bool) -> Days:
    if choices.day:
        return read_days(table[find_column(table, choices.day)], choices)
    places = stated_days(table.drop(columns=as_list(choices.plant, list(table)), errors="ignore"), ids)
    if not places:
        return unknown_days(len(table))
    try:
        return read_days(places[0], choices)
    except InputError as error:
        if need_days:
            raise
        note(f"The days are not used. {error}")
        return unknown_days(len(table))


def _roles(table: pd.DataFrame, choices: Choices, days: Days) -> dict[Role, tuple[str, ...]]:
    """For each role, the columns that an option names, and then those whose headings say it."""
    options = {
        "treatment": as_list([choices.treatment or ""]),
        "genotype": as_list([choices.genotype or ""]),
        "batch": as_list([choices.batch or ""]),
        "block": as_list(choices.block, list(table)),
        "site": as_list(choices.site, list(table)),
        "row": as_list([choices.row or ""]),
        "column": as_list([choices.column or ""]),
        "tray": as_list(choices.tray, list(table)),
    }
    named = {role: [find_column(table, name) for name in names] for role, names in options.items()}
    taken = {days.column, *(name for names in named.values() for name in names)}
    free = [name for name in table if name not in taken and table[name].ne("").any()]

    plant = _named_plant_columns(table, choices)
    if not plant:
        # `--tray plot` doesn't stop a plot from being the plant.
        found = find_plant_column(table[[*free, *named["tray"]]])
        plant = [found] if found else []
    roles: dict[Role, tuple[str, ...]] = {}
    if plant:
        roles["plant"] = tuple(plant)
    if days.column:
        roles["day"] = (days.column,)
    for role, patterns in HEADINGS.items():
        if role in ("plant", "time"):
            continue
        columns = [*named.get(role, []), *columns_like(free, patterns)]
        if role in ("plot", "tray"):
            columns = [name for name in columns if name not in plant]
        if columns:
            roles[role] = tuple(columns)
    return roles


def _named_plant_columns(table: pd.DataFrame, choices: Choices) -> list[str]:
    try:
        return list(dict.fromkeys(find_column(table, name) for name in as_list(choices.plant, list(table))))
    except InputError as error:
        raise InputError(f"{error} If the files' names hold the plant, give `plant_pattern=`.") from None


def _plants(
    table: pd.DataFrame, roles: dict[Role, tuple[str, ...]], choices: Choices, days: Days, for_decisions: bool
) -> tuple[np.ndarray, tuple[str, ...]]:
    """`Design.plants` and `Design.numbered_within`."""
    plant_columns = roles.get("plant", ())
    if not plant_columns:
        return np.full(len(table), -1), ()
    genotypes = roles.get("genotype", ())
    keys = [name_keys(table[name], key_for("genotype" if name in genotypes else None)) for name in plant_columns]
    named = np.any([key != "" for key in keys], axis=0)
    if for_decisions and not any(_can_be_one_plant(name, table) for name in plant_columns):
        # The plants of a tray or a genotype are to be pooled, but tray 1 of one block is not tray 1 of the next.
        is_place = any(role_of(name) in ("plot", "tray", "row", "column", "block") for name in plant_columns)
        roles = {role: names for role, names in roles.items() if is_place and role in ("site", "block")}
    others = table.drop(columns=list(plant_columns))
    apart = [find_column(table, name) for name in as_list(choices.within, list(table))]
    plants, within = numbered_afresh(numbered(keys, named), days.numbers, others, roles, apart)
    # Day 180 of one year comes after day 210 of the year before. A trial must still count each tree only once.
    years = [name for name in roles.get("year", ()) if for_decisions and restarts_each_year(table[name], plants, days)]
    if years:
        return numbered_afresh(numbered(keys, named), days.numbers, others, roles, [*apart, *years])
    return plants, within


def _can_be_one_plant(column: str, table: pd.DataFrame) -> bool:
    return role_of(column) in (None, "plant") or column == find_plant_column(table)


def _refuse_dates_under_unknown_heading(design: Design, table: pd.DataFrame) -> None:
    """Pooled over its days, a plant's wet past would hide its dry present."""
    named = design.plants >= 0
    for name in table:
        if design.role_of(name) or is_other_day(name) or not plainly_holds_days(table[name]):
            continue
        written = Days(design.days.numbers, table[name]).written()
        dates_per_plant = written.mask(written == "")[named].groupby(design.plants[named]).nunique()
        if (dates_per_plant > 1).any():
            raise InputError(
                f"One plant has several days in the column {name!r}, but no heading says which column is the day. "
                f"Give `day={name!r}`, or head that column 'date'."
            )


def _note_undated(design: Design, ids: Sequence[str]) -> None:
    undated = np.flatnonzero(np.isnan(design.days.numbers))
    if not design.days.dated or not len(undated):
        return
    names = file_names(design.table, ids)
    examples = [names[row] if names[row].strip("0123456789") else f"row {design.rows[row] + 1}" for row in undated[:3]]
    note(
        f"{len(undated):,} of {len(design):,} inputs have no date, and are kept apart from every day: "
        f"{listing(examples, 3, len(undated))}. If their names hold the day, give `day_pattern=`."
    )


def _note_genotypes_that_differ_by_case(design: Design) -> None:
    for column in design.columns("genotype"):
        genotypes = design.levels(column).drop_duplicates()
        alike = genotypes[name_keys(genotypes).duplicated(keep=False)]
        if len(alike):
            names = listing(repr(name) for name in sorted(alike, key=str.casefold))
            note(
                f"In {column!r}, {names} differ only by letter case, and are taken as different genotypes. "
                "If they are one, spell them alike."
            )
