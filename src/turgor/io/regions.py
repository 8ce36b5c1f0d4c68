"""The parts of a frame that each hold one plant, in a cube, a photo or a video."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.numbers import numbers
from turgor.design.columns import FILE, PLANT, column_like, role_of
from turgor.design.plants import find_plant_column
from turgor.io.source import Source
from turgor.io.tables.table import read_table

MAX_REGIONS = 2000
NOT_LISTED = "the table of regions has no row for it."
# ImageJ calls a rectangle's corner BX and BY, and its centre X and Y.
_BOX = (("bx|left", "x"), ("by|top", "y"), ("width|w",), ("height|h",))
_NAME = ("region", "name", *PLANT, "label", "id")
_FILE = ("cube", *FILE, "photo|image|video")


@dataclass(frozen=True)
class Region:
    name: str
    """Empty for the whole frame."""
    lines: slice
    columns: slice
    cells: dict[str, str] = field(default_factory=dict)
    """The user's other columns."""
    plant: str = ""
    """What stands there for as long as the camera is fixed. Empty for a lone region without a name."""
    file: str = ""
    """The only one that it is in. Empty for every file."""

    @property
    def box(self) -> tuple[int, int, int, int]:
        """Left, top, right and bottom."""
        return self.columns.start, self.lines.start, self.columns.stop, self.lines.stop


class Regions:
    """What `regions=` and `grid=` say, read once for any number of frames. Errors leave out the frame's name."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._listed = [] if source.regions is None else _listed(source.regions)
        self._rows_by_file_name: dict[str, list[int]] = defaultdict(list)
        for row, region in enumerate(self._listed):
            self._rows_by_file_name[Path(region.file).name].append(row)

    def of(self, paths: Sequence[Path], size: tuple[int, int] | None) -> list[Region]:
        """Those in the file with these `paths`, which has this width and height. `size` is None if it can't be read."""
        width, height = size or (0, 0)
        regions = [Region("", slice(0, height), slice(0, width))]
        if self._source.regions is not None:
            regions = _numbered(self._rows_for(paths))
        rows, columns = self._source.grid_shape
        if len(regions) * rows * columns > MAX_REGIONS:
            raise InputError(f"over the limit of {MAX_REGIONS:,} regions in a frame. Give fewer.")
        for region in regions:
            left, top, right, bottom = region.box
            if size and not (0 <= left < right <= width and 0 <= top < bottom <= height):
                raise InputError(
                    f"the region {region.name!r} is not within its {width} by {height} pixels. "
                    "Count x to the right and y downwards, both from 0 at the top left."
                )
        _refuse_two_plants_in_one_place(regions)
        if self._source.regions is not None:
            _require_own_names(regions)
        if self._source.grid is None:
            return regions
        return [pot for region in regions for pot in _pots(region, rows, columns)]

    def are_shared(self, paths: Sequence[Path]) -> bool:
        """Whether this file gets boxes, in pixels, that were drawn for every file."""
        return any(not region.file for region in self._rows_for(paths))

    def _rows_for(self, paths: Sequence[Path]) -> list[Region]:
        """A row names a file by the end of its path, with or without the extension."""
        spellings = [each.absolute() for path in paths for each in (path, path.with_suffix(""))]
        rows = set(self._rows_by_file_name.get("", ()))
        for path in spellings:
            for row in self._rows_by_file_name.get(path.name, ()):
                parts = Path(self._listed[row].file).parts
                if path.parts[-len(parts) :] == parts:
                    rows.add(row)
        return [self._listed[row] for row in sorted(rows)]


def _pots(tray: Region, rows: int, columns: int) -> list[Region]:
    """Named as a plate's wells are: A1 is at the top left, and A2 to its right."""
    pots = []
    for row, down in enumerate(_equal_parts(tray.lines, rows)):
        for column, across in enumerate(_equal_parts(tray.columns, columns), 1):
            well = f"{_letters(row)}{column}"
            name = f"{tray.name} {well}".strip()
            plant = f"{tray.plant} {well}".strip()
            pots.append(replace(tray, name=name, plant=plant, lines=down, columns=across))
    return pots


def _equal_parts(span: slice, count: int) -> list[slice]:
    edges = np.linspace(span.start, span.stop, count + 1).round().astype(int).tolist()
    return [slice(start, stop) for start, stop in pairwise(edges)]


def _letters(row: int) -> str:
    """A for row 0, Z for row 25, then AA."""
    last = chr(ord("A") + row % 26)
    return last if row < 26 else _letters(row // 26 - 1) + last


def _refuse_two_plants_in_one_place(regions: list[Region]) -> None:
    """A table of several trays would give each tray's values to the plants of all."""
    left, top, right, bottom = np.reshape([region.box for region in regions], (-1, 4)).T
    overlap_width = np.minimum.outer(right, right) - np.maximum.outer(left, left)
    overlap_height = np.minimum.outer(bottom, bottom) - np.maximum.outer(top, top)
    overlap = overlap_width.clip(0) * overlap_height.clip(0)
    area = (right - left) * (bottom - top)
    # Most of each, since neighbours may overlap a little, and a small box may lie inside a large one.
    is_same_place = overlap > np.maximum.outer(area, area) / 2
    for first, second in np.argwhere(np.triu(is_same_place, 1)):
        if _plant_and_design(regions[first]) != _plant_and_design(regions[second]):
            raise InputError(
                f"the regions {regions[first].name!r} and {regions[second].name!r} are different plants in the same "
                "place. If the table is of several trays or benches, name each row's photo or cube in a column 'file'. "
                "If both are of one plant, give them the same name in a column 'plant'."
            )


def _plant_and_design(region: Region) -> list[str]:
    """Plant 1 of one tray is not plant 1 of the next."""
    return [region.plant, *(cell for heading, cell in region.cells.items() if role_of(heading))]


def _require_own_names(regions: list[Region]) -> None:
    names = [region.name for region in regions]
    if "" in names or len(set(names)) < len(names):
        raise InputError("its regions' names are blank or repeat. Give each its own, in a column 'region'.")


def _numbered(regions: list[Region]) -> list[Region]:
    """One file's regions, numbered if the table names none."""
    if any(region.name for region in regions):
        return regions
    numbered = []
    for number, region in enumerate(regions, 1):
        # Nothing says that region 1 of one file is the plant in region 1 of the next.
        plant = f"{region.file} {number}".strip() if len(regions) > 1 else ""
        numbered.append(replace(region, name=str(number), plant=plant))
    return numbered


def _listed(given: object) -> list[Region]:
    table = _as_table(given)
    box_columns = [column_like(table, patterns) for patterns in _BOX]
    if None in box_columns or table.empty:
        raise InputError(
            "The regions need an x, y, width and height, in pixels from the top left. Give a column of each."
        )
    boxes = np.column_stack([numbers(table[name]) for name in box_columns]).round()
    incomplete = np.flatnonzero(~np.isfinite(boxes).all(axis=1))
    if len(incomplete):
        raise InputError(
            f"Row {incomplete[0] + 1} of the regions lacks its x, y, width or height. Give each in pixels."
        )
    file_column = column_like(table, _FILE)
    name_column = column_like(table, _NAME)
    plant_column = find_plant_column(table)
    not_carried = [*box_columns, file_column, column_like(table, ["region"])]
    regions = []
    for row, box in zip(table.to_dict("records"), boxes, strict=True):
        x, y, width, height = map(int, box)
        name = row.get(name_column, "")
        region = Region(
            name=name,
            lines=slice(y, y + height),
            columns=slice(x, x + width),
            cells={str(heading): cell for heading, cell in row.items() if heading not in not_carried},
            plant=row.get(plant_column) or name,
            # A table typed on Windows has backslashes.
            file=row.get(file_column, "").replace("\\", "/"),
        )
        regions.append(region)
    return regions


def _as_table(given: object) -> pd.DataFrame:
    """Empty for anything but a table, or a dict of each region's x, y, width and height."""
    if isinstance(given, Mapping) and all(np.shape(box) == (4,) for box in given.values()):
        given = pd.DataFrame([[name, *box] for name, box in given.items()], columns=["region", "x", "y", "w", "h"])
    return read_table(given) if isinstance(given, str | os.PathLike | pd.DataFrame) else pd.DataFrame()
