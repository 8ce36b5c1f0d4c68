"""The parts of a frame that each hold one plant."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.numbers import numbers
from turgor.design.columns import FILE, PLANT, column_like
from turgor.io.cubes.cube import Cube
from turgor.io.source import Source
from turgor.io.tables.table import read_table

MAX_REGIONS = 2000
# ImageJ calls a rectangle's corner BX and BY, and its centre X and Y.
_BOX = (("bx|left", "x"), ("by|top", "y"), ("width|w",), ("height|h",))
_NAME = ("region", "name", *PLANT, "label", "id")


@dataclass(frozen=True)
class Region:
    name: str
    """Empty for the whole frame."""
    lines: slice
    columns: slice
    cells: dict[str, str] = field(default_factory=dict)
    """The user's other columns."""


def regions_of(cube: Cube, source: Source) -> list[Region]:
    whole = Region("", slice(0, cube.shape[0]), slice(0, cube.shape[1]))
    regions = [whole] if source.regions is None else _listed(cube, source.regions)
    rows, columns = source.grid_shape
    if len(regions) * rows * columns > MAX_REGIONS:
        raise InputError(f"{cube.header.path}: over the limit of {MAX_REGIONS:,} regions in a cube. Give fewer.")
    if source.grid is None:
        return regions
    return [pot for region in regions for pot in _pots(region, rows, columns)]


def _pots(tray: Region, rows: int, columns: int) -> list[Region]:
    """Named as a plate's wells are: A1 is at the top left, and A2 to its right."""
    pots = []
    for row, down in enumerate(_equal_parts(tray.lines, rows)):
        for column, across in enumerate(_equal_parts(tray.columns, columns), 1):
            name = f"{tray.name} {_letters(row)}{column}".strip()
            pots.append(replace(tray, name=name, lines=down, columns=across))
    return pots


def _equal_parts(span: slice, count: int) -> list[slice]:
    edges = np.linspace(span.start, span.stop, count + 1).round().astype(int).tolist()
    return [slice(start, stop) for start, stop in pairwise(edges)]


def _letters(row: int) -> str:
    """A for row 0, Z for row 25, then AA."""
    last = chr(ord("A") + row % 26)
    return last if row < 26 else _letters(row // 26 - 1) + last


def _listed(cube: Cube, given: object) -> list[Region]:
    table = _as_table(given)
    box_columns = [column_like(table, patterns) for patterns in _BOX]
    if None in box_columns:
        raise InputError(
            "The regions need an x, y, width and height, in pixels from the top left. Give a column of each."
        )
    cube_column = column_like(table, ["cube", *FILE])
    if cube_column:
        of_this_cube = [_names_the_cube(cell, cube) for cell in table[cube_column]]
        table = table[of_this_cube].drop(columns=cube_column)
    if table.empty:
        raise InputError(f"{cube.header.path}: the table of regions has no row for it.")
    name_column = column_like(table, _NAME)
    names = table[name_column].tolist() if name_column else [str(number + 1) for number in range(len(table))]
    if "" in names or len(set(names)) < len(names):
        raise InputError(
            f"{cube.header.path}: its regions' names, in the column {name_column!r}, are blank or repeat. "
            "Give each its own, in a column 'region'."
        )

    boxes = np.column_stack([numbers(table[name]) for name in box_columns]).round()
    others = table.drop(columns=[*box_columns, "region"], errors="ignore")
    lines, columns, _ = cube.shape
    regions = []
    for row, (x, y, width, height) in enumerate(boxes):
        if not (0 <= x < x + width <= columns and 0 <= y < y + height <= lines):
            raise InputError(
                f"{cube.header.path}: the region {names[row]!r} is not within its {columns} by {lines} pixels. "
                "Count x along a line and y down the lines, both from 0."
            )
        down = slice(int(y), int(y + height))
        across = slice(int(x), int(x + width))
        regions.append(Region(names[row], down, across, others.iloc[row].to_dict()))
    return regions


def _as_table(given: object) -> pd.DataFrame:
    """Empty for anything but a table, or a dict of each region's x, y, width and height."""
    if isinstance(given, Mapping) and all(np.shape(box) == (4,) for box in given.values()):
        given = pd.DataFrame([[name, *box] for name, box in given.items()], columns=["region", "x", "y", "w", "h"])
    return read_table(given) if isinstance(given, str | os.PathLike | pd.DataFrame) else pd.DataFrame()


def _names_the_cube(cell: str, cube: Cube) -> bool:
    """Whether it is the end of the cube's path, with or without the extension. A blank stands for every cube."""
    parts = Path(cell.replace("\\", "/")).parts
    paths = (cube.path, cube.header.path, cube.path.with_suffix(""), cube.header.path.with_suffix(""))
    return not parts or any(path.absolute().parts[-len(parts) :] == parts for path in paths)
