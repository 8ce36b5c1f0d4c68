"""Some rows of a table, whose columns are taken as text or as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from turgor.core.numbers import parse_numbers, parse_tidy_rows
from turgor.io.tables.escaping import unescaped
from turgor.io.tables.text import CELL, cell_text


@dataclass(frozen=True, eq=False)
class TextBlock:
    """Rows of a text file or a sheet."""

    lines: np.ndarray
    """A string for each row, of `width` cells."""
    width: int
    row_numbers: np.ndarray
    damage: dict[int, str] = field(default_factory=dict)
    """By its number, what is wrong with each row whose cells can't be trusted."""

    def only(self, rows: np.ndarray) -> "TextBlock":
        return TextBlock(self.lines[rows], self.width, self.row_numbers[rows])

    def text(self, columns: Sequence[int]) -> np.ndarray:
        cells = self._cells(columns)
        # Names repeat down a column. This way each is held in memory once.
        texts = {cell: unescaped(cell.strip()) for cell in set(cells)}
        return np.array([texts[cell] for cell in cells], object).reshape(len(self.lines), len(columns))

    def numbers(self, columns: Sequence[int]) -> np.ndarray:
        shape = (len(self.lines), len(columns))
        if 0 in shape:
            return np.empty(shape)
        for lines in (self.lines, map(_with_nan_for_blanks, self.lines)):
            values = parse_tidy_rows(lines, CELL, columns)
            if values is not None and values.shape == shape:
                return values
        return parse_numbers(self._cells(columns)).reshape(shape)

    def _cells(self, columns: Sequence[int]) -> list[str]:
        """Those of these columns, row by row."""
        if not len(self.lines) or not len(columns):
            return []
        # Names stand at a row's ends, so the thousands of bands between them need not be cut apart.
        middle = self.width // 2
        from_left = max((column + 1 for column in columns if column < middle), default=0)
        from_right = max((self.width - column for column in columns if column >= middle), default=0)
        if 2 * (from_left + from_right) > middle:
            cells = np.array(CELL.join(self.lines).split(CELL), object).reshape(-1, self.width)
            return cells[:, columns].ravel().tolist()
        positions = [column if column < middle else column - self.width for column in columns]
        picked = []
        for line in self.lines:
            ends = line.split(CELL, from_left) + line.rsplit(CELL, from_right)
            picked += [ends[position] for position in positions]
        return picked


def _with_nan_for_blanks(line: str) -> str:
    """Only the two commonest spellings, which would otherwise make whole tables slow to read."""
    line = f"{CELL}{line}{CELL}"
    for blank in ("", "NA"):
        cell = f"{CELL}{blank}{CELL}"
        # Neighbouring cells share a separator, so one pass finds only every other one.
        while cell in line:
            line = line.replace(cell, f"{CELL}nan{CELL}")
    return line[1:-1]


@dataclass(frozen=True, eq=False)
class FrameBlock:
    """Typed columns, from Parquet or from pandas."""

    frame: pd.DataFrame
    row_numbers: np.ndarray
    damage: dict[int, str] = field(default_factory=dict)

    def only(self, rows: np.ndarray) -> "FrameBlock":
        return FrameBlock(self.frame.iloc[rows], self.row_numbers[rows])

    def text(self, columns: Sequence[int]) -> np.ndarray:
        cells = np.empty((len(self.frame), len(columns)), object)
        for place, column in enumerate(columns):
            series = self.frame.iloc[:, column]
            if series.dtype.kind == "m" and series.dropna().eq(series.dropna().dt.floor("D")).all():
                series = series.dt.days  # as from date - start
            cells[:, place] = [
                "" if missing else cell_text(value).strip()
                for value, missing in zip(series, series.isna(), strict=True)
            ]
        return cells

    def numbers(self, columns: Sequence[int]) -> np.ndarray:
        part = self.frame.iloc[:, list(columns)]
        if not all(dtype.kind in "fiu" for dtype in set(part.dtypes)):
            return parse_numbers(self.text(columns).ravel().tolist()).reshape(part.shape)
        values = part.to_numpy(float, na_value=np.nan)
        return np.where(np.isinf(values), np.nan, values)


Block = TextBlock | FrameBlock
