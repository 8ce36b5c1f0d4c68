"""From a text file's bytes to its lines, and to rows of cells."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import chain, islice
from pathlib import Path

from turgor.core.errors import InputError

MAX_LINE_CHARACTERS = 20_000_000
# In Latin-1 every byte is a letter of its own, so in any other encoding numbers stay right and names stay apart.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252", "cp932", "latin-1"]
_SAMPLE_LINES = 100
_HEAD_BYTES = 16_384
_MOST_LINES_IN_A_CELL = 200
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)

CELL = "\x1f"
"""A row travels as one string with this between its cells: a list of thousands of strings is many times slower."""
Row = tuple[int, str]
"""The row's number in the file, and its cells."""

SAMPLE_ROWS = 80
# A comma comes last, because it may be the decimal mark.
_SEPARATORS = "\t;|,"

csv.field_size_limit(MAX_LINE_CHARACTERS)


def lines(path: Path) -> Iterator[str]:
    """The file's lines, whatever their encoding and line ends, without holding them all."""
    try:
        with path.open(encoding=_encoding(path), errors="replace") as file:
            while line := file.readline(MAX_LINE_CHARACTERS):
                if len(line) == MAX_LINE_CHARACTERS:
                    raise InputError(f"{path}: a line is over the limit of {MAX_LINE_CHARACTERS:,} characters.")
                yield line.lstrip("\ufeff")
    except OSError as error:
        raise _unopenable(path, error) from error


def head(path: Path) -> bytes:
    """The first bytes of a file, by which its format is told. Text in UTF-16 looks as it would in ASCII."""
    try:
        with path.open("rb") as file:
            start = file.read(_HEAD_BYTES)
    except OSError as error:
        raise _unopenable(path, error) from error
    if start.startswith(_UTF16_MARKS):
        return start[2:].replace(b"\0", b"")
    return start.removeprefix(codecs.BOM_UTF8)


def _unopenable(path: Path, error: OSError) -> InputError:
    return InputError(f"{path}: can't be opened ({error.strerror}). Check the name.")


def _encoding(path: Path) -> str | None:
    """Only the lines that go beyond ASCII say anything about it."""
    with path.open("rb") as file:
        if all(block.isascii() for block in iter(lambda: file.read(_HEAD_BYTES), b"")):
            return "ascii"
        file.seek(0)
        raw_lines = iter(lambda: file.readline(MAX_LINE_CHARACTERS), b"")
        sample = b"".join(islice((line for line in raw_lines if not line.isascii()), _SAMPLE_LINES))
    import chardet

    return chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]


def ends_mid_line(path: Path) -> bool:
    """Whether the last line lacks its line break, as that of a cut-off file does, and of some whole ones."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 4096, 0))
        return not file.read().rstrip(b"\0\x1a").endswith((b"\n", b"\r"))


def text_rows(path: Path) -> Iterator[Row]:
    unread = lines(path)
    sample = list(islice(unread, SAMPLE_ROWS))
    if any("\0" in line.rstrip("\0") for line in sample):
        raise InputError(f"{path}: it holds binary data, and is no table or known instrument file. Export it as CSV.")
    separator = separator_of([line for line in sample if line.strip() and not line.startswith("# ")])
    rest = chain(sample, unread)
    for number, line in enumerate(rest, 1):
        if separator == " ":
            line = re.sub(" +", " ", line.strip())
        if '"' in line:
            yield number, CELL.join(_quoted_cells(path, number, chain([line], rest), separator))
        else:
            yield number, line.rstrip("\n\x1a\0").replace(separator, CELL)


def _quoted_cells(path: Path, number: int, unread: Iterator[str], separator: str) -> list[str]:
    """The next row's cells. A quoted one may run over several lines."""
    # The added last line is reached only by a quote that swallowed the rest of the file.
    text = chain(islice(unread, _MOST_LINES_IN_A_CELL), ["\0"])
    row = next(csv.reader(text, delimiter=separator, skipinitialspace=True))
    if row[-1].endswith("\0"):
        raise InputError(f'{path}: row {number} opens a quote (") that is never closed. Close it or remove it.')
    return row


def separator_of(sample: list[str]) -> str:
    """The one that cuts the most lines into the same number of cells."""
    unquoted = re.sub(r'"[^"]*"', "q", "".join(sample)).splitlines()

    def agreeing_lines(separator: str) -> int:
        lines_by_count = Counter(line.count(separator) for line in unquoted if separator in line)
        return max(lines_by_count.values(), default=0)

    best = max(_SEPARATORS, key=agreeing_lines)
    with_best = sum(1 for line in unquoted if best in line)
    with_spaced_numbers = sum(1 for line in unquoted if re.search(r"\d +-?\d", line))
    return " " if with_spaced_numbers > 2 * with_best else best


def sheet_rows(rows: Iterable[Iterable[object]]) -> list[Row]:
    """A workbook's typed cells, as the rows of a text file would be."""
    return [(number, CELL.join(map(cell_text, row))) for number, row in enumerate(rows, 1)]


def cell_text(value: object) -> str:
    """A typed cell as a person would type it: 7, not 7.0."""
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    if isinstance(value, datetime):
        return value.isoformat().removesuffix("T00:00:00")
    return str(value)
