"""Writing CSV and workbooks that a spreadsheet opens as data, never as formulas."""

import math
import sys
import time
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.files import atomic_path, check_output, replacing_only
from turgor.core.numbers import numbers
from turgor.design.columns import holds_names
from turgor.io.tables.decimals import as_float64, decimal_rows
from turgor.io.tables.escaping import escaped
from turgor.io.tables.workbook import MAX_CELLS

# A leading zero marks a name, and Excel keeps only 15 digits.
_WHOLE_NUMBER = r"0|[1-9][0-9]{0,14}"
_MEASURED_NUMBER = rf"-?(?:{_WHOLE_NUMBER})(?:[.,][0-9]+)?(?:[eE][+-][0-9]{{1,2}})?"
_BLOCK_CELLS = 1_000_000
_SHEET_ROWS = 1_048_576
_SHEET_COLUMNS = 16_384
_CELL_CHARACTERS = 32_767
_BOOLEANS = (bool, np.bool_)
_NUMBERS = (float, int, np.number)


def check_table_output(path: Path | None, inputs: Iterable[Path | None]) -> None:
    """As check_output, and refuse a name that promises another format, such as that of a model."""
    check_output(path, inputs)
    if path and path.suffix.lower() in (".xls", ".ods", ".parquet", ".turgor"):
        raise InputError(f"Can't write {path}: tables are written as CSV or workbooks. End the name in .csv or .xlsx.")
    replacing_only(path, [".csv", ".tsv", ".txt", ".log", ".xlsx"])


def is_workbook(path: str | Path | None) -> bool:
    return path is not None and Path(path).suffix.lower() == ".xlsx"


def check_table_size(path: str | Path | None, rows: int, columns: int) -> None:
    """Ask before writing: it takes minutes to fill a workbook."""
    if is_workbook(path):
        _check_sheet_size(rows, columns)


def write_table(frame: pd.DataFrame, path: str | Path | None) -> None:
    check_table_size(path, *frame.shape)
    step = _BLOCK_CELLS // max(frame.shape[1], 1) + 1
    starts = range(0, max(len(frame), 1), step)  # An empty table still has its header.
    write_frames((frame.iloc[start : start + step] for start in starts), path)


def write_frames(frames: Iterable[pd.DataFrame], path: str | Path | None) -> None:
    """Pieces of one table, all or nothing: as a workbook if the name ends in .xlsx, and otherwise as CSV."""
    if path and is_workbook(path):
        with atomic_path(path) as draft, draft.open("wb") as file:
            write_workbook(frames, file)
    else:
        write_csv((csv_text(frame, header=index == 0) for index, frame in enumerate(frames)), path)


def write_workbook(frames: Iterable[pd.DataFrame], file: BinaryIO) -> None:
    """Numbers are stored as numbers, and names such as 007, 1.10 or 5-27 as text."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    with TemporaryDirectory() as scratch:
        book = Workbook(file, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        # Without the format @, a spreadsheet turns text into a number as soon as its cell is edited.
        text_format = book.add_format({"num_format": "@"})
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        for row, cells in enumerate(_sheet_rows(frames)):
            for column, cell in enumerate(cells):
                if isinstance(cell, _BOOLEANS):
                    sheet.write_boolean(row, column, cell)
                elif isinstance(cell, _NUMBERS) and math.isfinite(cell):
                    sheet.write_number(row, column, cell)
                elif not pd.isna(cell) and cell != "":
                    text = str(cell)
                    if len(text) > _CELL_CHARACTERS:
                        raise _too_large(f"{_CELL_CHARACTERS:,} characters in a cell")
                    sheet.write_string(row, column, text, text_format)
        sheet.set_column(0, sheet.dim_colmax or 0, 18)
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None


def _sheet_rows(frames: Iterable[pd.DataFrame]) -> Iterator[Iterable[object]]:
    rows = 0
    for index, frame in enumerate(frames):
        rows += len(frame)
        _check_sheet_size(rows, frame.shape[1])
        if index == 0:
            yield [str(name) for name in frame.columns]
        columns = [_python_values(cells) for _, cells in frame.items()]
        yield from zip(*columns, strict=True)


def _python_values(cells: pd.Series) -> list[object]:
    if cells.dtype.kind == "O":
        return _with_numbers(cells)
    if cells.dtype != np.float32:
        return cells.tolist()
    return as_float64(cells.to_numpy()).tolist()


def _with_numbers(cells: pd.Series) -> list[object]:
    """The user's own columns are carried along as text, but a spreadsheet can only calculate with numbers."""
    # pandas ignores copy=True for strings that have been pickled.
    values = cells.to_numpy(object).copy()
    texts = cells.astype("str")
    # In a column of names, 1.10 may be the tenth plant of row 1.
    pattern = _WHOLE_NUMBER if holds_names(str(cells.name)) else _MEASURED_NUMBER
    is_number = texts.str.fullmatch(pattern, na=False).to_numpy(bool)
    if not is_number.any():
        return values.tolist()
    try:
        parsed = numbers(texts[is_number])
    except InputError:  # 1,650 may have a decimal or a thousands mark
        return values.tolist()
    # Under a heading that turgor doesn't know, 1.1 beside 1.10 may still be two names.
    is_decimal = is_number & texts.str.contains("[.,]", na=False).to_numpy(bool)
    if texts[is_decimal].nunique() == len(np.unique(parsed[is_decimal[is_number]])):
        values[is_number] = parsed
    return values.tolist()


def _check_sheet_size(rows: int, columns: int) -> None:
    """Excel's limits, and the one on reading the workbook again. The header is a row too."""
    if rows + 1 > _SHEET_ROWS or columns > _SHEET_COLUMNS or (rows + 1) * columns > MAX_CELLS:
        raise _too_large(f"{_SHEET_ROWS:,} rows, {_SHEET_COLUMNS:,} columns and {MAX_CELLS:,} cells")


def _too_large(limit: str) -> InputError:
    return InputError(f"The table is over a workbook's limit of {limit}. Write it as CSV.")


def write_csv(texts: Iterable[str], path: str | Path | None) -> None:
    """In UTF-8, all or nothing; to standard output if there is no path."""
    if path is not None:
        with atomic_path(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            file.writelines(texts)
        return
    try:
        sys.stdout.flush()
        # As bytes, because the locale's encoding may lack the letters of a plant's name.
        stream = getattr(sys.stdout.buffer, "raw", sys.stdout.buffer)
        for text in texts:
            _write_all(stream, text.encode())
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Can't write to standard output: {error.strerror}. Check where it leads.") from error


def _write_all(stream: BinaryIO, content: bytes) -> None:
    """An unbuffered stream takes only what it has room for, and says so by its count alone."""
    rest = memoryview(content)
    while rest:
        taken = stream.write(rest)
        if taken:
            rest = rest[taken:]
        else:
            time.sleep(0.01)


def csv_text(frame: pd.DataFrame, header: bool = True) -> str:
    """The frame as CSV, for writers that append."""
    header_line = ""
    if header:
        header_line = ",".join(escaped(str(name)) for name in frame.columns) + "\n"
    if frame.empty:
        return header_line
    # Neighbouring columns of one type are formatted in one call: spectra have thousands.
    pieces = []
    start = 0
    for float_type, dtypes in groupby(frame.dtypes, _float_type):
        stop = start + len(list(dtypes))
        part = frame.iloc[:, start:stop]
        pieces.append(decimal_rows(part.to_numpy()) if float_type else _text_rows(part))
        start = stop
    lines = [",".join(cells) for cells in zip(*pieces, strict=True)]
    return header_line + "\n".join(lines) + "\n"


def _float_type(dtype: object) -> str | None:
    return dtype.name if isinstance(dtype, np.dtype) and dtype.kind == "f" else None


def _text_rows(frame: pd.DataFrame) -> list[str]:
    """For each row, its cells with commas between them."""
    rows = frame.astype("str").to_numpy(object, na_value="").tolist()
    # Names repeat down a column, and each need be looked at only once.
    escaped_once = cache(escaped)
    return [",".join(map(escaped_once, row)) for row in rows]
