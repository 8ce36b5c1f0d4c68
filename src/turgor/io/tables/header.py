"""Finding a table's header and data among the titles, units, remarks and totals that people add."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from statistics import median_low

import pyarrow as pa

from turgor.core.errors import InputError
from turgor.core.numbers import BLANKS, is_number
from turgor.core.progress import note
from turgor.io.tables.text import CELL, SAMPLE_ROWS, Row
from turgor.io.tables.write import unescape

MAX_COLUMNS = 200_000
_UNIT = re.compile(
    r"|[-–%]|units?|[(\[].*[)\]]|[nµμuc]?m|[mk]?pa|bars?|°?c|days?|[ymdh/:.-]{5,}"
    r"|counts|a\.?u\.?|percent|fraction|(reflect|transmitt?|absorb)ance( ?\(?%\)?)?",
    re.IGNORECASE,
)
_MOLES = re.compile(r"[(\[]?(\S{0,2}|micro|milli)mol(\b|m)")
_SUMMARY = re.compile(rf"(?:(?:grand )?total|sum):?{CELL}|(?:mean|average|sd|stdev|se):?{CELL}{CELL}", re.IGNORECASE)


def find_header(source: str, rows: Iterable[Row]) -> tuple[str, tuple[str, ...], tuple[str, ...], Iterator[Row]]:
    """What stands above the headings, the headings, their units if a row gives them, and the rows of data."""
    rest = (row for row in rows if row[1].strip(CELL + " \t") and not _is_comment(row[1]))
    sample = list(islice(rest, SAMPLE_ROWS))
    if len(sample) < 2:
        raise InputError(f"{source}: there are no rows of data. A table needs a header and at least one row.")
    if (width := max(row.rstrip(CELL).count(CELL) for _, row in sample) + 1) > MAX_COLUMNS:
        raise InputError(f"{source}: {width:,} columns are over the limit of {MAX_COLUMNS:,}.")
    cells = [[cell.strip() for cell in row.split(CELL)] for _, row in sample]
    start = _header_row(cells)
    title = " ".join(cell for row in cells[:start] for cell in row if cell)[:2000]
    sample, cells = sample[start:], cells[start:]
    names, units, top = _headings(cells)

    # A table on a sheet need not start in column A.
    margin = min(next((column for column, cell in enumerate(row) if cell), 0) for row in cells)
    reach = max(map(_reach, cells))
    header = unescape(pa.array(names[margin:reach], pa.string())).to_pylist()
    numbered = all(row[0] == str(number) and len(row) == len(header) + 1 for number, row in enumerate(cells[1:], 1))
    if numbered and len(header) > 10 and all(row[-1] for row in cells):
        header.insert(0, "")  # R's write.table gives the row numbers no heading.
    data = _data(source, chain(sample[top:], rest), [row for _, row in sample[:top]], CELL * margin)
    return title, tuple(header), tuple(units[margin:]), data


def _is_comment(row: str) -> bool:
    return row.startswith(("# ", "```")) and CELL not in row.rstrip(CELL)


def _headings(rows: list[list[str]]) -> tuple[list[str], list[str], int]:
    """The names, the units, and how many rows they take. Gas-exchange software adds a row of groups, in any place."""
    if len(rows) > 3 and not any(map(is_number, [*rows[1], *rows[2]])):
        for units, words in ((rows[2], rows[1]), (rows[1], rows[2])):
            if any(map(_MOLES.match, units)) and 2 * sum(cell.lower() not in BLANKS for cell in words) > len(words):
                return max(rows[0], words, key=lambda row: len(set(row))), units, 3
    return (rows[0], rows[1], 2) if len(rows) > 2 and _holds_units(rows[1]) else (rows[0], [], 1)


def _holds_units(row: list[str]) -> bool:
    if any(map(is_number, row)):
        return False
    return any(_MOLES.match(cell) for cell in row) or all(len(cell) < 40 and _UNIT.fullmatch(cell) for cell in row)


def _reach(row: list[str]) -> int:
    return next((column for column in range(len(row), 0, -1) if row[column - 1]), 0)


def _header_row(sample: list[list[str]]) -> int:
    """The first row that is as wide as the data. Titles and remarks above it are narrower."""
    filled, reach = [sum(map(bool, row)) for row in sample], list(map(_reach, sample))
    width, cells = median_low(reach[len(sample) // 2 :]), median_low(filled[len(sample) // 2 :])
    # Most rows may be empty but for their name, as those of failed scans are.
    cells = max([cells, *(filled[i] for i, row in enumerate(sample) if is_number(row[reach[i] - 1]))])
    rows = range(len(sample) - 1)
    start = next((i for i in rows if reach[i] >= width - (filled[i] > 2) and filled[i] * 2 >= cells), 0)
    # Headings neither repeat a number nor go below zero. These are data, cut too often by their decimal commas.
    figures = list(filter(is_number, sample[start]))
    if len(set(figures)) < len(figures) or any(figure.startswith("-") for figure in figures):
        return next((i for i in reversed(range(start)) if filled[i] * 2 >= max(cells, 3)), start)
    # A row that heads groups of columns, or a title with a comma in it, has a fuller row of words below it.
    while start + 1 in rows and filled[start + 1] > filled[start] + (not sample[start][0]):
        if any(map(is_number, sample[start + 1])):
            break
        start += 1
    return start


def _data(source: str, rows: Iterable[Row], headings: list[str], margin: str) -> Iterator[Row]:
    for number, row in rows:
        # Files that were pasted together repeat their header.
        if row in headings:
            continue
        # A sentence on a line of its own, such as who exported the table.
        if CELL not in row and " " in row.strip() and headings[0].count(CELL) > 1:
            note(f"{source}: row {number} is a remark, and was left out.")
        elif not row.startswith(margin):
            raise InputError(f"{source}: row {number} has a cell to the left of the header. Give its column a name.")
        elif _SUMMARY.match(row, len(margin)):
            note(f"{source}: row {number} sums up the others, and was left out.")
        else:
            yield number, row[len(margin) :]
