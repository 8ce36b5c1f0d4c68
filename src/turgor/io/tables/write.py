"""Writing CSV and workbooks that a spreadsheet opens as data, never as formulas."""

import sys
import time
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, groupby
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.files import atomic_path, check_output, replacing_only
from turgor.core.numbers import numbers
from turgor.design.columns import holds_names
from turgor.io.tables.decimals import as_float64, decimal_rows
from turgor.io.tables.escaping import escaped
from turgor.io.tables.table import distinct
from turgor.io.tables.workbook import MAX_CELLS

# A leading zero marks a name, and Excel keeps only 15 digits.
_WHOLE_NUMBER = r"0|[1-9][0-9]{0,14}"
_MEASURED_NUMBER = rf"-?(?:{_WHOLE_NUMBER})(?:[.,][0-9]+)?(?:[eE][+-][0-9]{{1,2}})?"
_BLOCK_CELLS = 1_000_000
_SHEET_ROWS = 1_048_576
_SHEET_COLUMNS = 16_384
_CELL_CHARACTERS = 32_767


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
    from rustpy_xlsxwriter import Format, write_worksheet

    frames = iter(frames)
    first = next(frames, pd.DataFrame())
    # The writer takes a row as a dictionary, in which a repeated heading would cost a column.
    headings = distinct(str(name) for name in first.columns)
    # Without the format @, a spreadsheet turns text into a number as soon as its cell is edited.
    text_format = Format().set_num_format("@")
    formats = {
        heading: text_format for heading, (_, cells) in zip(headings, first.items(), strict=True) if _is_text(cells)
    }
    rows = (dict(zip(headings, row, strict=True)) for row in _sheet_rows(chain([first], frames)))
    try:
        write_worksheet(
            rows,
            file,
            freeze_row=1,
            column_width=18,
            column_formats=formats,
            header_format=text_format,
            inf_value="inf",
        )
    except BaseException as error:
        # The writer's sign that it couldn't fill its temporary file. It has no class that could be imported.
        if type(error).__name__ == "PanicException":
            raise OSError(f"the workbook couldn't be put together in the temporary folder ({error})") from None
        raise


def _sheet_rows(frames: Iterable[pd.DataFrame]) -> Iterator[Iterable[object]]:
    rows = 0
    for frame in frames:
        rows += len(frame)
        _check_sheet_size(rows, frame.shape[1])
        columns = [_python_values(cells) for _, cells in frame.items()]
        yield from zip(*columns, strict=True)
    if rows == 0:
        # The headings are written with the first row.
        yield [None] * frame.shape[1]


def _is_text(cells: pd.Series) -> bool:
    """Whether the column holds names, or words and no numbers."""
    if cells.dtype.kind != "O":
        return False
    types = {type(value) for value in _python_values(cells) if value is not None}
    return types == {str} or (str in types and holds_names(str(cells.name)))


def _python_values(cells: pd.Series) -> list[object]:
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind == "f":
        return as_float64(cells.to_numpy()).tolist()
    values = _with_numbers(cells) if cells.dtype.kind == "O" else cells.tolist()
    return [_sheet_cell(value) for value in values]


def _sheet_cell(value: object) -> bool | float | str | None:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, float | int | np.number):
        return float(value)
    if pd.isna(value) or value == "":
        return None
    text = str(value)
    if len(text) > _CELL_CHARACTERS:
        raise _too_large(f"{_CELL_CHARACTERS:,} characters in a cell")
    return text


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
