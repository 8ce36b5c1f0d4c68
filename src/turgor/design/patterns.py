"""Finding the plant or the day in a longer text, such as a file's name, by the user's regular expression."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import pandas as pd

from turgor.core.errors import InputError
from turgor.core.samples import Samples
from turgor.core.wording import listing
from turgor.design.choices import Choices, as_list
from turgor.design.columns import PIXELS, REGION, column_called
from turgor.design.days import file_names
from turgor.design.names import name_keys
from turgor.design.plants import find_plant_column, joined_name

_EXTENSION = re.compile(r"\.[A-Za-z]\w*(:[^/]+)?$")


def with_patterns(table: pd.DataFrame, ids: Sequence[str], choices: Choices) -> pd.DataFrame:
    """The table with the columns `plant` and `day` that the patterns find."""
    return table.assign(**pattern_columns_that_fit(table, ids, choices))


def pattern_columns_that_fit(table: pd.DataFrame, ids: Sequence[str], choices: Choices) -> dict[str, pd.Series]:
    """As `pattern_columns`, but a pattern that fits no row is an error."""
    found = pattern_columns(table, ids, choices)
    for role, cells in found.items():
        if cells.eq("").all():
            raise no_fit(role, table, ids, choices)
    return found


def with_pattern_columns(samples: Samples, choices: Choices, names: Sequence[str] | None = None) -> Samples:
    """As `with_patterns`, for one part of many, which need not fit. `names` stand in for the samples' ids."""
    for role, cells in pattern_columns(samples.columns, names or samples.ids, choices).items():
        frame = None if samples.frame is None else samples.frame.drop(columns=role, errors="ignore")
        samples = replace(samples.with_column(role, cells), frame=frame)
    return samples


def pattern_columns(table: pd.DataFrame, ids: Sequence[str], choices: Choices) -> dict[str, pd.Series]:
    """The columns `plant` and `day`, for the patterns that are given, with "" where one doesn't fit."""
    found = {role: _search(table, ids, role, pattern, column) for role, (pattern, column) in _given(choices).items()}
    if "plant" in found:
        found["plant"] = _with_regions(found["plant"], table, ids, choices)
    return found


def no_fit(role: str, table: pd.DataFrame, ids: Sequence[str], choices: Choices) -> InputError:
    pattern, column = _given(choices)[role]
    places = _first_places(table, ids, column) or [file_names(table, ids)]
    return InputError(f"`{role}_pattern={pattern!r}` fits none of the names, such as {places[0].iloc[0]!r}. Check it.")


def extractor(pattern: str, role: str) -> Callable[[str], str]:
    """The pattern's group called as the role is, its first group or all of it; in a file's name, then in its path."""
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise InputError(f"`{role}_pattern={pattern!r}` is no regular expression: {error}. Try '^([^_]+)_'.") from error
    group = role if role in compiled.groupindex else min(compiled.groups, 1)

    def extract(name: str) -> str:
        # The slashes of a date such as 7/8/2024 part no folders.
        file = name.rpartition("/")[2] if _EXTENSION.search(name) else name
        match = compiled.search(file) or compiled.search(name)
        if match is None:
            return ""
        return match[group] or ""

    return extract


def _with_regions(found: pd.Series, table: pd.DataFrame, ids: Sequence[str], choices: Choices) -> pd.Series:
    """Where a file was cut into plants, its name tells only the bench, and their own names must keep them apart."""
    plant_column = _column_within_file(table, choices) if REGION in table and len(ids) else None
    if plant_column is None:
        return found
    names = []
    for bench, plant, region, name in zip(found, table[plant_column], table[REGION], ids, strict=True):
        names.append(joined_name(bench, plant) if bench and name.endswith(f":{region}") else bench)
    return pd.Series(names, found.index, "str", found.name)


def _column_within_file(table: pd.DataFrame, choices: Choices) -> str | None:
    """The one that tells a file's plants apart. A cube's regions have no column of plants, unless the user gave one."""
    plant_column = find_plant_column(table)
    is_named_beside_pattern = column_called(as_list(choices.after_patterns().plant), REGION)
    if plant_column is None and PIXELS in table and not is_named_beside_pattern:
        return REGION
    return plant_column


def _given(choices: Choices) -> dict[str, tuple[str, str | None]]:
    """Each pattern by its role, with any column that the user named for it."""
    given = {}
    if choices.plant_pattern:
        given["plant"] = choices.plant_pattern, choices.pattern_source
    if choices.day_pattern:
        given["day"] = choices.day_pattern, choices.day
    return given


def _first_places(table: pd.DataFrame, ids: Sequence[str], column: str | None) -> list[pd.Series]:
    places = []
    named = column_called(table, column) if column else None
    if named:
        places.append(table[named])
    files = file_names(table, ids)
    only_row_numbers = files.str.fullmatch(r"\d*").all()
    if not only_row_numbers or table.columns.empty:
        places.append(files)
    return places


def _search(table: pd.DataFrame, ids: Sequence[str], role: str, pattern: str, column: str | None) -> pd.Series:
    """In the column that the user named, then in the files' names, then in any one column that it fits."""
    extract = extractor(pattern, role)
    for place in _first_places(table, ids, column):
        found = name_keys(place, extract)
        if found.ne("").any():
            return found.rename(role)
    anywhere = {name: name_keys(table[name], extract) for name in table if table[name].dtype == "str"}
    fits = {name: found for name, found in anywhere.items() if found.ne("").mean() > 0.5}
    if len({tuple(found) for found in fits.values()}) > 1:
        raise InputError(
            f"The pattern for the {role} fits several columns: {listing(map(repr, fits))}. Say which with `{role}=`."
        )
    return next(iter(fits.values()), pd.Series("", table.index, "str")).rename(role)
