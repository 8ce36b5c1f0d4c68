"""The server's patterns, as they apply to one uploaded file."""

from dataclasses import replace

import pandas as pd

from turgor.core.samples import Samples
from turgor.design.choices import Choices, as_list
from turgor.design.columns import column_called, role_of
from turgor.design.names import name_keys
from turgor.design.patterns import extractor
from turgor.steps.watch.patterns import found_in_file_name


def with_server_patterns(
    samples: Samples, file: str, choices: Choices, one_plant: bool
) -> tuple[pd.DataFrame, Choices]:
    """The file's columns with any `plant` and `day` that the patterns find, and the choices for that table."""
    table = samples.columns
    plant_columns = as_list(choices.plant, list(table))
    day_column = choices.day
    found = found_in_file_name(samples, [file] * len(samples), choices, one_plant)

    if plant_columns and not column_called(plant_columns, "plant"):
        found.pop("plant", None)
        # Under a known heading, such as `tree` or `genotype`, the cells are whole names already.
        source = next((column for column in reversed(plant_columns) if role_of(column) is None), None)
        plants = _found_in_column(table, source, choices.plant_pattern, "plant")
        if plants is not None:
            found["plant"] = plants
            plant_columns = ["plant" if column == source else column for column in plant_columns]

    if day_column:
        found.pop("day", None)
        days = _found_in_column(table, day_column, choices.day_pattern, "day")
        if days is not None:
            found["day"] = days
    if "day" in found:
        day_column = "day"

    applied = replace(choices, plant=plant_columns, day=day_column, plant_pattern=None, day_pattern=None)
    return table.assign(**found), applied


def _found_in_column(table: pd.DataFrame, name: str | None, pattern: str | None, role: str) -> pd.Series | None:
    """None unless it fits every cell that isn't blank, since the other rows would lose their plant or day."""
    column = column_called(table, name) if name else None
    if not column or not pattern:
        return None
    found = name_keys(table[column], extractor(pattern, role))
    is_lost = found.eq("") & name_keys(table[column]).ne("")
    return None if is_lost.any() else found
