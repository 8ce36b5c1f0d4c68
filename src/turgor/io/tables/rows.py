"""The rows of a text table, before anything is known about its header."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import chain, islice
from pathlib import Path

from turgor.core.errors import InputError
from turgor.io.tables.text import MAX_LINE_CHARACTERS, lines

CELL = "\x1f"
"""A row travels as one string with this between its cells: a list of thousands of strings is many times slower."""
Row = tuple[int, str]
"""The row's number in the file, and its cells."""

SAMPLE_ROWS = 80
# A comma comes last, because it may be the decimal mark.
_SEPARATORS = "\t;|,"

csv.field_size_limit(MAX_LINE_CHARACTERS)


def text_rows(path: Path) -> Iterator[Row]:
    source = lines(path)
    sample = list(islice(source, SAMPLE_ROWS))
    if any("\0" in line.rstrip("\0") for line in sample):
        raise InputError(f"{path}: it holds binary data, and is no table or known instrument file. Export it as CSV.")
    separator = _separator([line for line in sample if line.strip() and not line.startswith("# ")])
    rest = chain(sample, source)
    for number, line in enumerate(rest, 1):
        if separator == " ":
            line = re.sub(" +", " ", line.strip())
        if '"' in line:
            yield number, CELL.join(_quoted(path, number, chain([line], rest), separator))
        else:
            yield number, line.rstrip("\n\x1a\0").replace(separator, CELL)


def _quoted(path: Path, number: int, source: Iterator[str], separator: str) -> list[str]:
    # The last line is reached only by a quote that swallowed the rest of the file.
    cells = csv.reader(chain(islice(source, 200), ["\0"]), delimiter=separator, skipinitialspace=True)
    row = next(cells)
    if row[-1].endswith("\0"):
        raise InputError(f'{path}: row {number} opens a quote (") that is never closed. Close it or remove it.')
    return row


def _separator(sample: list[str]) -> str:
    """The one that cuts the most lines into the same number of cells."""
    bare = re.sub(r'"[^"]*"', "q", "".join(sample)).splitlines()

    def agreement(separator: str) -> int:
        return max(Counter(line.count(separator) for line in bare if separator in line).values(), default=0)

    best = max(_SEPARATORS, key=agreement)
    spaced = sum(re.search(r"\d +-?\d", line) is not None for line in bare)
    return " " if spaced > 2 * sum(best in line for line in bare) else best


def joined(rows: Iterable[Iterable[object]]) -> list[Row]:
    return [(number, CELL.join(map(cell_text, row))) for number, row in enumerate(rows, 1)]


def cell_text(value: object) -> str:
    """A typed cell as a person would type it: 7, not 7.0."""
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    if isinstance(value, datetime):
        return value.isoformat().removesuffix("T00:00:00")
    return str(value)
