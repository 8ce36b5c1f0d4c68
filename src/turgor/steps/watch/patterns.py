"""The patterns of `watch` and `serve`. They are given once for files of every kind, so they only fill gaps."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from turgor.core.samples import Samples
from turgor.design.choices import Choices
from turgor.design.columns import FILE, column_like, role_of
from turgor.design.dates import date_in_name, without_time
from turgor.design.days import day_columns, file_names
from turgor.design.patterns import extractor, pattern_columns
from turgor.design.plants import are_regions, find_plant_column


def found_in_file_name(
    samples: Samples, names: Sequence[str], choices: Choices, one_plant: bool = False
) -> dict[str, pd.Series]:
    """The columns `plant` and `day`, where a pattern fits and the file doesn't state its own.

    `names` has the file's name for each row. With `one_plant`, the user has said that all rows are of one plant.
    """
    table = samples.columns
    files = file_names(table, names).unique().tolist()
    fitting = Choices()
    # Without a fit, other columns would be searched, and an instrument such as PSR+3500_SN15 would become the plant.
    if _fits_any(choices.plant_pattern, "plant", files) and _is_named_by_file(samples, one_plant):
        fitting = replace(fitting, plant_pattern=choices.plant_pattern)
    if _fits_any(choices.day_pattern, "day", files) and own_day_column(table, names[0]) is None:
        fitting = replace(fitting, day_pattern=choices.day_pattern)
    return pattern_columns(table, names, fitting)


def own_day_column(table: pd.DataFrame, file: str) -> str | None:
    """Reading adds a camera's or instrument's clock, and any date in the file's name. A pattern overrules those."""
    date_of_file = date_in_name(file.rpartition("/")[2])
    for column in day_columns(table):
        days = {without_time(cell) for cell in table[column].unique() if cell}
        is_clock = column == "datetime" and len(days) == 1
        if not is_clock and days != {date_of_file}:
            return column
    return None


def _fits_any(pattern: str | None, role: str, files: Sequence[str]) -> bool:
    return any(map(extractor(pattern, role), files)) if pattern else False


def _is_named_by_file(samples: Samples, one_plant: bool) -> bool:
    """Several spectra in one file may be of as many plants, of which the wet ones would hide the dry."""
    table = samples.columns
    if are_regions(table, samples.ids):
        return True
    # A plot or a pot may hold several plants, which the files' names tell apart.
    if role_of(find_plant_column(table) or "") == "plant":
        return False
    has_file_for_each_row = column_like(table, FILE) is not None
    return len(samples) == 1 or one_plant or has_file_for_each_row
