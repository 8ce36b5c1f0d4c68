"""A run of a table's rows, from which columns are taken as text or as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from turgor.io.tables.numbers import NotANumber, parse_numbers
from turgor.io.tables.rows import cell_text
from turgor.io.tables.write import unescape


@dataclass(frozen=True, eq=False)
class TextBlock:
    cells: pa.Array
    starts: np.ndarray
    """Where each row begins in `cells`."""
    row_numbers: np.ndarray

    def only(self, rows: np.ndarray) -> "TextBlock":
        return TextBlock(self.cells, self.starts[rows], self.row_numbers[rows])

    def text(self, columns: Sequence[int]) -> np.ndarray:
        cells = unescape(pc.utf8_trim_whitespace(self._take(columns)))
        return cells.to_numpy(zero_copy_only=False).reshape(len(self.row_numbers), len(columns))

    def numbers(self, columns: Sequence[int]) -> np.ndarray:
        return parse_numbers(self._take(columns)).reshape(len(self.row_numbers), len(columns))

    def _take(self, columns: Sequence[int]) -> pa.Array:
        return self.cells.take(np.add.outer(self.starts, np.asarray(columns, int)).ravel())


@dataclass(frozen=True, eq=False)
class FrameBlock:
    """Typed columns, from Parquet or from pandas."""

    frame: pd.DataFrame
    row_numbers: np.ndarray

    def only(self, rows: np.ndarray) -> "FrameBlock":
        return FrameBlock(self.frame.iloc[rows], self.row_numbers[rows])

    def text(self, columns: Sequence[int]) -> np.ndarray:
        cells = np.empty((len(self.frame), len(columns)), object)
        for place, column in enumerate(columns):
            series = self.frame.iloc[:, column]
            cells[:, place] = [
                "" if gap else cell_text(v).strip() for v, gap in zip(series, series.isna(), strict=True)
            ]
        return cells

    def numbers(self, columns: Sequence[int]) -> np.ndarray:
        part = self.frame.iloc[:, list(columns)]
        if not all(dtype.kind in "fiu" for dtype in set(part.dtypes)):
            return parse_numbers(pa.array(self.text(columns).ravel(), pa.string())).reshape(part.shape)
        values = part.to_numpy(float, na_value=np.nan)
        return np.where(np.isinf(values), np.nan, values)


Block = TextBlock | FrameBlock


def place_of(error: NotANumber, block: Block, columns: Sequence[int]) -> tuple[int, int]:
    """The row number and the column of the cell that `block.numbers(columns)` stopped at."""
    row, column = divmod(error.position, len(columns))
    return int(block.row_numbers[row]), columns[column]
