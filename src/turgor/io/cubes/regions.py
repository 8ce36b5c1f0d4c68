"""The parts of a frame that each hold one plant."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.numbers import numbers
from turgor.design.columns import column_like
from turgor.io.cubes.cube import Cube
from turgor.io.source import Source
from turgor.io.tables.table import read_table

MAX_REGIONS = 2000
# ImageJ calls a rectangle's corner BX and BY, and its centre X and Y.
_BOX = (("bx|left", "x"), ("by|top", "y"), ("width|w",), ("height|h",))
_NAME = ("region", "name", "plant(id)?", "pot(id)?", "label", "id")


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
    return [pot for region in regions for pot in _pots(region, rows, columns)] if source.grid else regions


def _pots(tray: Region, rows: int, columns: int) -> list[Region]:
    """Named as a plate's wells are: A1 is at the top left, and A2 to its right."""
    return [
        replace(tray, name=f"{tray.name} {_letters(row)}{column + 1}".strip(), lines=down, columns=across)
        for (row, down), (column, across) in product(
            enumerate(_parts(tray.lines, rows)), enumerate(_parts(tray.columns, columns))
        )
    ]


def _parts(span: slice, count: int) -> list[slice]:
    edges = np.linspace(span.start, span.stop, count + 1).round().astype(int).tolist()
    return list(map(slice, edges, edges[1:]))


def _letters(row: int) -> str:
    return (_letters(row // 26 - 1) if row >= 26 else "") + chr(ord("A") + row % 26)


def _listed(cube: Cube, given: object) -> list[Region]:
    if isinstance(given, Mapping) and all(np.shape(box) == (4,) for box in given.values()):
        given = pd.DataFrame([[name, *box] for name, box in given.items()], columns=["region", *"xywh"])
    table = read_table(given) if isinstance(given, str | os.PathLike | pd.DataFrame) else pd.DataFrame()
    if len(box := [name for patterns in _BOX if (name := column_like(table, patterns))]) < 4:
        raise InputError(
            "The regions need an x, y, width and height, in pixels from the top left. Give a column of each."
        )
    if which := column_like(table, ["cube|file(name)?"]):
        table = table[[_names(cell, cube) for cell in table[which]]].drop(columns=which)
    naming = column_like(table, _NAME)
    names = table[naming].tolist() if naming else [str(number + 1) for number in range(len(table))]
    if not names:
        raise InputError(f"{cube.header.path}: the table of regions has no row for it.")
    if len({*names} - {""}) < len(names):
        raise InputError(f"{cube.header.path}: its regions' names are blank or repeat. Give each its own.")
    boxes = np.column_stack([numbers(table[name]) for name in box]).round()
    others = table.drop(columns=[*box, "region"], errors="ignore")
    regions = []
    for at, (x, y, width, height) in enumerate(boxes):
        if not (0 <= x < x + width <= cube.shape[1] and 0 <= y < y + height <= cube.shape[0]):
            raise InputError(
                f"{cube.header.path}: the region {names[at]!r} is not within its {cube.shape[1]} by {cube.shape[0]} "
                "pixels. Count x along a line and y down the lines, both from 0."
            )
        spans = slice(int(y), int(y + height)), slice(int(x), int(x + width))
        regions.append(Region(names[at], *spans, others.iloc[at].to_dict()))
    return regions


def _names(cell: str, cube: Cube) -> bool:
    """Whether it is the end of the cube's path, with or without the extension. A blank stands for every cube."""
    parts = Path(cell.replace("\\", "/")).parts
    paths = (cube.path, cube.header.path, cube.path.with_suffix(""), cube.header.path.with_suffix(""))
    return not parts or any(path.absolute().parts[-len(parts) :] == parts for path in paths)
