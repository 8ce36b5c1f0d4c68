"""A table: its header, found below any title, and its rows in blocks of bounded size."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Protocol, TypeAlias

import numpy as np
import pandas as pd

from turgor.core.errors import InputError, require_extra
from turgor.core.numbers import NotANumber
from turgor.core.progress import note
from turgor.core.wording import listing
from turgor.io.tables.blocks import Block, FrameBlock, TextBlock
from turgor.io.tables.damage import CELLS_MISSING, CUT_OFF, last_row_is_short, rows_with_cells_missing
from turgor.io.tables.header import find_header
from turgor.io.tables.text import CELL, SAMPLE_ROWS, Row, cell_text, ends_mid_line, head, sheet_rows, text_rows
from turgor.io.tables.workbook import looks_like_workbook, workbook_sheets

SUFFIXES = frozenset({".csv", ".tsv", ".tab", ".txt", ".dat", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet"})
MAX_WHOLE_CELLS = 100_000_000
# A second sheet of data may gain or lack a column, such as notes. A summary shares fewer.
_SAME_COLUMNS_SHARE = 0.9
_BLOCK_CELLS = 500_000
_BLOCK_ROWS = 10_000
_PARQUET_BLOCK_CELLS = 4_000_000


class Tabular(Protocol):
    def to_frame(self) -> pd.DataFrame: ...


TableSource: TypeAlias = str | PathLike[str] | pd.DataFrame | Tabular
"""A file, a frame, or a result such as that of `convert`."""


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    """What to call it in a message."""
    header: tuple[str, ...]
    """As written: names may be blank or repeated."""
    blocks: Iterator[Block]
    """To be gone through once."""
    units: tuple[str, ...] = ()
    """The row under the header, if that is what it holds."""
    title: str = ""
    """The words above the header."""

    def text(self, block: Block, columns: Sequence[int]) -> pd.DataFrame:
        names = distinct([self.header[column] or f"column_{column + 1}" for column in columns])
        return pd.DataFrame(block.text(columns), range(len(block.row_numbers)), names, dtype="str")

    def numbers(self, block: Block, columns: Sequence[int]) -> np.ndarray:
        try:
            return block.numbers(columns)
        except NotANumber as error:
            row, column = divmod(error.position, len(columns))
            raise InputError(
                f"{self.name}: row {block.row_numbers[row]}, column {self.header[columns[column]]!r}: {error}. "
                "Correct the cell or leave it blank."
            ) from None

    def whole(self) -> Iterator[Block]:
        """The blocks, for a reader that keeps them all, and whose results one damaged row could spoil."""
        rows = 0
        for block in self.blocks:
            if block.damage:
                number = min(block.damage)
                raise InputError(f"{self.name}: row {number} {block.damage[number]}.")
            rows += len(block.row_numbers)
            if rows * len(self.header) > MAX_WHOLE_CELLS:
                raise InputError(
                    f"{self.name}: over the limit of {MAX_WHOLE_CELLS:,} cells for a table that is held whole. "
                    "Split it or, if it holds spectra, put each in a row."
                )
            yield block

    def frame(self) -> pd.DataFrame:
        """All the text, without the columns that have neither a heading nor an entry."""
        columns = range(len(self.header))
        frame = pd.concat([self.text(block, columns) for block in self.whole()], ignore_index=True)
        kept = [column for column in columns if self.header[column] or frame.iloc[:, column].ne("").any()]
        return frame.iloc[:, kept]


def read_table(source: TableSource) -> pd.DataFrame:
    """Every cell as text, with "" for a blank, so that a plant called 007 or NA keeps its name."""
    return table_of(source).frame()


def table_of(source: TableSource) -> Table:
    if isinstance(source, str | PathLike):
        return open_table(Path(source))
    if isinstance(source, pd.DataFrame):
        return from_frame(source)
    if hasattr(source, "to_frame"):
        return from_frame(source.to_frame())
    raise InputError(f"Can't read a {type(source).__name__} as a table. Give a path or a pandas frame.")


def with_own_types(table: pd.DataFrame, sources: Iterable[object]) -> pd.DataFrame:
    """With numbers and dates again in the text columns that had them in the caller's frames."""
    dtype_kinds = {}
    for frame in sources:
        if isinstance(frame, pd.DataFrame):
            for name in frame.columns.drop_duplicates(keep=False):
                dtype_kinds[name] = frame[name].dtype.kind
    typed = {}
    for name in table:
        kind = dtype_kinds.get(name)
        if kind not in ("i", "u", "f", "M") or table[name].dtype != "str":
            continue
        cells = table[name].replace("", None)
        with suppress(ValueError):
            typed[name] = pd.to_datetime(cells, format="ISO8601") if kind == "M" else pd.to_numeric(cells)
    return table.assign(**typed)


def source_name(source: TableSource) -> str:
    """What to call it in a message."""
    return str(source) if isinstance(source, str | PathLike) else "The data frame"


def open_table(path: Path) -> Table:
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Check the name.")
    # By content, because instruments and web exports give text the name of a workbook.
    start = head(path)
    if start.startswith(b"PAR1"):
        return _from_parquet(path)
    if looks_like_workbook(start):
        return _from_workbook(path)
    return _from_rows(str(path), text_rows(path), may_be_cut=ends_mid_line(path))


def _from_workbook(path: Path) -> Table:
    """The fullest sheet. The others are taken for notes and summaries, unless they have most of its columns."""
    sheets = {name: sheet_rows(rows) for name, rows in workbook_sheets(path).items() if rows}
    fullest = max(sheets, key=lambda name: _filled_cells(sheets[name]), default="")
    rows = sheets.pop(fullest, [])
    table = _from_rows(str(path), rows)
    sheets.pop("Remarks", None)  # The LI-6800's.
    for name, others in sheets.items():
        if _has_most_headings(others, table.header) and others != rows:
            raise InputError(
                f"{path}: the sheets {fullest!r} and {name!r} have the same columns, or nearly, and either could be "
                "the data. Put all rows on one sheet, hide the other, or save each as a file of its own."
            )
    if sheets:
        note(f"{path}: only the fullest sheet, {fullest!r}, is read, and not {listing(sheets)}.")
    return table


def _has_most_headings(rows: list[Row], header: tuple[str, ...]) -> bool:
    """In any order and letter case."""
    headings = {name.casefold() for name in header if name}
    for _, row in rows[:SAMPLE_ROWS]:
        shared = headings & {cell.strip().casefold() for cell in row.split(CELL)}
        if len(shared) >= _SAME_COLUMNS_SHARE * len(headings):
            return True
    return False


def _filled_cells(rows: list[Row]) -> int:
    return sum(1 for _, row in rows for cell in row.split(CELL) if cell)


def _from_rows(name: str, rows: Iterable[Row], *, may_be_cut: bool = False) -> Table:
    header, data = find_header(name, rows)
    return Table(name, header.names, _text_blocks(name, data, header.names, may_be_cut), header.units, header.title)


def _text_blocks(name: str, data: Iterator[Row], header: tuple[str, ...], may_be_cut: bool) -> Iterator[Block]:
    width = len(header)
    # One row is read ahead, to know which block is the last.
    next_row = next(data, None)
    if next_row is None:
        raise InputError(f"{name}: there are no rows of data below the header.")
    # The last block may hold too few rows to show what is usual.
    recent: list[Row] = []
    while next_row is not None:
        rows = [next_row, *islice(data, min(_BLOCK_ROWS, _BLOCK_CELLS // width))]
        next_row = next(data, None)

        lines = [line for _, line in rows]
        uneven = [index for index, line in enumerate(lines) if line.count(CELL) + 1 != width]
        for index in uneven:
            lines[index] = _padded(name, rows[index], width)
        damage = {}
        if uneven:
            damage = dict.fromkeys(rows_with_cells_missing(header, rows, recent), CELLS_MISSING)
        recent = [*recent, *rows][-SAMPLE_ROWS:]
        if may_be_cut and next_row is None and last_row_is_short(header, recent):
            last_number, _ = rows[-1]
            damage[last_number] = CUT_OFF

        row_numbers = np.array([number for number, _ in rows])
        yield TextBlock(np.array(lines, object), width, row_numbers, damage)


def _padded(name: str, row: Row, width: int) -> str:
    """The row with blank cells added or removed at its end, to be as wide as the header."""
    number, line = row
    cells = line.split(CELL)
    if "".join(cells[width:]).strip():
        raise InputError(
            f"{name}: row {number} has {len(cells)} cells, but the header has {width}. "
            "Give every column a name, and put quotes around text that holds the separator."
        )
    return CELL.join(cells[:width] + [""] * (width - len(cells)))


def from_frame(frame: pd.DataFrame) -> Table:
    name = source_name(frame)
    if frame.empty:
        raise InputError(f"{name}: there are no rows of data.")
    frame = _with_index(frame)
    return Table(name, frame_header(frame), _frame_blocks([frame]))


def frame_header(frame: pd.DataFrame) -> tuple[str, ...]:
    return tuple(cell_text(name).strip() for name in frame.columns)


def _frame_blocks(frames: Iterable[pd.DataFrame]) -> Iterator[Block]:
    done = 0
    for frame in frames:
        yield FrameBlock(frame, np.arange(done + 1, done + len(frame) + 1))
        done += len(frame)


def _with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """An index that holds names or wavelengths, not just positions, is a column like any other."""
    if not any(frame.index.names) and frame.index.dtype.kind in "iu":
        return frame
    if set(frame.index.names) & set(frame.columns):
        return frame
    return frame.copy().reset_index(names=[name or "" for name in frame.index.names], allow_duplicates=True)


def require_parquet(path: Path) -> None:
    require_extra("parquet", f"{path}: reading Parquet")


def _from_parquet(path: Path) -> Table:
    require_parquet(path)
    frames = _parquet_frames(path)
    first = next(frames, None)
    if first is None:
        raise InputError(f"{path}: there are no rows of data.")
    return Table(str(path), frame_header(first), _frame_blocks(chain([first], frames)))


def _parquet_frames(path: Path) -> Iterator[pd.DataFrame]:
    from pyarrow import ArrowException
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(path, buffer_size=1 << 14, pre_buffer=False) as file:
            rows = _PARQUET_BLOCK_CELLS // max(file.metadata.num_columns, 100) + 1
            # One reader for the whole file would keep every row group that it has passed.
            for group in range(file.num_row_groups):
                for batch in file.iter_batches(rows, [group], use_threads=False):
                    yield _with_index(batch.to_pandas(use_threads=False))
    except (ArrowException, OSError, ValueError, KeyError) as error:
        raise InputError(f"{path}: the Parquet file can't be read ({error}). Write it again.") from error


def distinct(names: Iterable[str]) -> list[str]:
    """A name that comes again gets a number: plant, plant_2."""
    seen: Counter[str] = Counter()
    result = []
    for name in names:
        seen[name] += 1
        while seen[name] > 1:
            name = f"{name}_{seen[name]}"
            seen[name] += 1
        result.append(name)
    return result
