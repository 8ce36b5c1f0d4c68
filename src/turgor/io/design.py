"""Settling a trial's design from a table of text."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from turgor.core.design import Days, Design, group_key, name_keys, numbered
from turgor.core.errors import InputError
from turgor.core.progress import note
from turgor.core.samples import find_column
from turgor.core.wording import listing
from turgor.io.days import find_days, read_days, unknown_days
from turgor.io.tables.keys import BLOCK, CHANGING, GROUPS, PLANT, TREATMENT, column_called, column_like

_FILE = ("file(name)?",)


def read_design(
    table: pd.DataFrame,
    ids: Sequence[str] = (),
    *,
    plant: str | Sequence[str] | None = None,
    plant_pattern: str | None = None,
    day: str | None = None,
    day_pattern: str | None = None,
    date_order: str | None = None,
    treatment: str | None = None,
    block: str | None = None,
    any_unit: bool = False,
    lenient: bool = False,
) -> Design:
    """The design of `table`, whose rows are called `ids`. What the caller doesn't name is looked for.

    With `any_unit`, `plant` may name a tray or a genotype, whose plants are meant to be pooled. With `lenient`,
    for work that pools nothing, no notes are given and days that nobody asked for may be unreadable.
    """
    table = table.reset_index(drop=True)
    table = table.fillna({name: "" for name in table if table[name].dtype == "str"})
    wanted = [plant] if isinstance(plant, str) else list(plant or ())
    table, wanted, day = _apply_patterns(table, ids, wanted, plant_pattern, day, day_pattern)
    try:
        columns = [find_column(table, name) for name in wanted] or list(filter(None, [plant_column(table)]))
    except InputError as error:
        raise InputError(f"{error} If the files' names hold the plant, give `plant_pattern=`.") from None
    names = pd.DataFrame({name: table[name].str.strip() for name in columns}, table.index)
    keys = [name_keys(names[name]) for name in names]
    named = _named(keys, len(table))
    others = table.drop(columns=columns)
    days = _days(table[find_column(table, day)] if day else None, others, file_names(table, ids), date_order, lenient)
    design = Design(
        names,
        numbered(keys, named),
        split_groups(names),
        days,
        _role(table, treatment, TREATMENT),
        _role(table, block, BLOCK),
        others.drop(columns=days.column or [], errors="ignore"),
    )
    if not columns or (any_unit and not column_like(columns, PLANT)):
        return design
    afresh = namesakes(design.others[named], design.plants[named], days.numbers[named])
    for name in [] if lenient else afresh:
        note(f"Inputs of one name differ in {name!r}, so they are taken as different plants.")
    return design.split_by(afresh) if afresh else design


def plant_column(table: pd.DataFrame) -> str | None:
    """The column whose heading plainly says that it names the plant."""
    headed = [name for name in table if column_like([name], PLANT)]
    return column_like([name for name in headed if table[name].ne("").any()], PLANT)


def file_names(table: pd.DataFrame, ids: Sequence[str]) -> pd.Series:
    if column := column_like(table, _FILE):
        return table[column]
    return pd.Series(ids if len(ids) else "", table.index, "str")


def split_groups(names: pd.DataFrame) -> np.ndarray:
    """As `Design.groups`. They are numbered by name, so that the order of the rows doesn't change the folds."""
    keys = [name_keys(names[name]) for name in names]
    groups, named = np.full(len(names), -1), _named(keys, len(names))
    if keys:
        loose = numbered([name_keys(key, group_key) for key in keys], named)
        ranks = pd.factorize(keys[0].str.cat(keys[1:], sep="\n") if keys[1:] else keys[0], sort=True)[0]
        groups[named] = pd.factorize(pd.Series(ranks).groupby(loose).transform("min")[named], sort=True)[0]
    return groups


def namesakes(table: pd.DataFrame, plants: np.ndarray, days: np.ndarray) -> list[str]:
    """The columns which show that one name stands for several plants, as when each block has its own plant 1.

    One plant can be in another treatment or batch on another day, but never in another block or species.
    """
    found = []
    for name in filter(None, (column_like(table, [pattern]) for pattern in GROUPS)):
        cells = name_keys(table[name])
        same = [plants, days] if column_like([name], CHANGING) else [plants]
        if (cells.where(cells != "").groupby(same, dropna=False).nunique() > 1).any():
            found.append(name)
    return found


def paired_keys(left: pd.Series, right: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Keys for matching two tables' names.

    Spreadsheets turn 007 into 7 and file names pad numbers, so leading zeros are ignored unless a table needs them to
    tell two of its own names apart.
    """
    exact = name_keys(left), name_keys(right)
    left, right = name_keys(left, group_key), name_keys(right, group_key)
    return (left, right) if (left.nunique(), right.nunique()) == (exact[0].nunique(), exact[1].nunique()) else exact


def pattern_columns(
    table: pd.DataFrame,
    ids: Sequence[str],
    *,
    plant: str | None = None,
    plant_pattern: str | None = None,
    day: str | None = None,
    day_pattern: str | None = None,
    must_fit: bool = True,
) -> dict[str, pd.Series]:
    """The columns `plant` and `day`, for the patterns that are given. One chunk of many need not fit them."""
    asked = (("plant", plant_pattern, plant), ("day", day_pattern, day))
    return {
        role: _by_pattern(table, ids, role, pattern, column, must_fit) for role, pattern, column in asked if pattern
    }


def _apply_patterns(
    table: pd.DataFrame,
    ids: Sequence[str],
    plant: list[str],
    plant_pattern: str | None,
    day: str | None,
    day_pattern: str | None,
) -> tuple[pd.DataFrame, list[str], str | None]:
    """The table with the patterns' columns, and the columns that now name the plant and the day."""
    source = column_called(plant, "plant") or next(reversed(plant), None)
    found = pattern_columns(table, ids, plant=source, plant_pattern=plant_pattern, day=day, day_pattern=day_pattern)
    if plant_pattern:
        plant = ["plant" if name == source else name for name in plant] or ["plant"]
    return table.assign(**found), plant, "day" if day_pattern else day


def _by_pattern(
    table: pd.DataFrame, ids: Sequence[str], role: str, pattern: str, column: str | None, must_fit: bool
) -> pd.Series:
    """Sought in the column that the user named, then in the files' names, then in any one column that it fits."""
    extract, files = _extractor(pattern, role), file_names(table, ids)
    named = column and column_called(table, column)
    places = [table[named]] if named else []
    if not files.str.fullmatch(r"\d*").all() or not len(table.columns):  # Row numbers are nobody's names.
        places.append(files)
    for place in places:
        if (found := name_keys(place, extract)).ne("").any():
            return found.rename(role)
    anywhere = {name: name_keys(table[name], extract) for name in table if table[name].dtype == "str"}
    fits = {name: found for name, found in anywhere.items() if found.ne("").mean() > 0.5}
    if len({tuple(found) for found in fits.values()}) > 1:
        raise InputError(
            f"The pattern for the {role} fits several columns: {listing(map(repr, fits))}. Say which with `{role}=`."
        )
    if not fits and must_fit:
        example = (places[0] if places else files).iloc[0]
        raise InputError(f"`{role}_pattern={pattern!r}` fits none of the names, such as {example!r}. Check it.")
    return next(iter(fits.values()), pd.Series("", table.index, "str")).rename(role)


def _extractor(pattern: str, role: str) -> Callable[[str], str]:
    """The pattern's group called as the role is, its first group or all of it; in a file's name, then in its path."""
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise InputError(f"`{role}_pattern={pattern!r}` is no regular expression: {error}. Try '^([^_]+)_'.") from error
    group = role if role in compiled.groupindex else min(compiled.groups, 1)

    def extract(name: str) -> str:
        # The slashes of a date such as 7/8/2024 part no folders.
        file = name.rpartition("/")[2] if re.search(r"\.[A-Za-z]\w*(:\d+)?$", name) else name
        match = compiled.search(file) or compiled.search(name)
        return (match and match[group]) or ""

    return extract


def _days(given: pd.Series | None, others: pd.DataFrame, files: pd.Series, order: str | None, lenient: bool) -> Days:
    if (cells := find_days(others, files) if given is None else given) is None:
        return unknown_days(len(others))
    try:
        days = read_days(cells, order)
    except InputError:
        if not lenient or given is not None:
            raise
        return unknown_days(len(others))
    if lenient:
        return days
    if given is None:
        note(f"Days are taken from {days.place}. To use another column, give `day=`.")
    if (undated := np.isnan(days.numbers)).any():
        which = [name if name.strip("0123456789") else f"row {row + 1}" for row, name in files[undated][:3].items()]
        note(
            f"{undated.sum():,} of {len(undated):,} inputs have no date, and are kept apart from every day: "
            f"{listing(which, 3, int(undated.sum()))}. If their names hold the day, give `day_pattern=`."
        )
    return days


def _role(table: pd.DataFrame, name: str | None, headings: Sequence[str]) -> pd.Series | None:
    column = find_column(table, name) if name else column_like(table, headings)
    return table[column].str.strip() if column else None


def _named(keys: Sequence[pd.Series], rows: int) -> np.ndarray:
    return np.any([np.zeros(rows, bool), *(key != "" for key in keys)], axis=0)
