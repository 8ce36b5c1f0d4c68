"""Finding a table's header and data among the titles, units, remarks and totals that people add."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from statistics import median_low

from turgor.core.errors import InputError
from turgor.core.numbers import BLANKS, is_number
from turgor.core.progress import note
from turgor.io.tables.escaping import unescaped
from turgor.io.tables.text import CELL, SAMPLE_ROWS, Row

MAX_COLUMNS = 200_000
_TITLE_CHARACTERS = 2000
_UNIT = re.compile(
    r"|[-–%]|units?|[(\[].*[)\]]|[nµμuc]?m|[mk]?pa|bars?|°?c|days?|[ymdh/:.-]{5,}"
    r"|counts|a\.?u\.?|percent|fraction|(reflect|transmitt?|absorb)ance( ?\(?%\)?)?"
    r"|in|out",  # The LI-6400 marks its columns as measured or computed.
    re.IGNORECASE,
)
_MOLES = re.compile(r"[(\[]?(\S{0,2}|micro|milli)mol(\b|m)")
_SUMMARY = re.compile(rf"(?:(?:grand )?total|sum):?{CELL}|(?:mean|average|sd|stdev|se):?{CELL}{CELL}", re.IGNORECASE)


@dataclass(frozen=True)
class Header:
    title: str
    """The words above the headings."""
    names: tuple[str, ...]
    units: tuple[str, ...]
    """Empty unless a row gives them."""


def find_header(table_name: str, rows: Iterable[Row]) -> tuple[Header, Iterator[Row]]:
    """The header, and the rows of data below it."""
    filled_rows = (row for row in rows if row[1].strip(CELL + " \t") and not _is_comment(row[1]))
    sample = list(islice(filled_rows, SAMPLE_ROWS))
    _check_size(table_name, sample)
    cells = [[cell.strip() for cell in row.split(CELL)] for _, row in sample]

    start = _header_row(cells)
    title = " ".join(cell for row in cells[:start] for cell in row if cell)
    sample = sample[start:]
    cells = cells[start:]
    names, units, header_rows = _names_and_units(cells)

    # A table on a sheet need not start in column A.
    margin = min(_leading_blanks(row) for row in cells)
    width = max(_width(row) for row in cells)
    names = [unescaped(name) for name in names[margin:width]]
    if _has_unheaded_row_numbers(cells, len(names)):
        names.insert(0, "")

    header = Header(title[:_TITLE_CHARACTERS], tuple(names), tuple(units[margin:]))
    header_lines = [row for _, row in sample[:header_rows]]
    return header, _data_rows(table_name, chain(sample[header_rows:], filled_rows), header_lines, margin)


def _check_size(table_name: str, sample: list[Row]) -> None:
    if len(sample) < 2:
        raise InputError(f"{table_name}: there are no rows of data. A table needs a header and at least one row.")
    width = max(row.rstrip(CELL).count(CELL) + 1 for _, row in sample)
    if width > MAX_COLUMNS:
        raise InputError(f"{table_name}: {width:,} columns are over the limit of {MAX_COLUMNS:,}.")


def _is_comment(row: str) -> bool:
    return row.startswith(("# ", "```")) and CELL not in row.rstrip(CELL)


def _header_row(sample: list[list[str]]) -> int:
    """The first row that is as wide as the data. Titles and remarks above it are narrower."""
    filled = [len(row) - row.count("") for row in sample]
    widths = [_width(row) for row in sample]
    middle = len(sample) // 2
    usual_width = median_low(widths[middle:])
    usual_filled = median_low(filled[middle:])
    # Most rows may be empty but for their name, as those of failed scans are.
    for row, width, count in zip(sample, widths, filled, strict=True):
        if is_number(row[width - 1]):
            usual_filled = max(usual_filled, count)

    start = _first_full_row(widths, filled, usual_width, usual_filled)
    if _cannot_be_headings(sample[start]):
        # These are data, which their decimal commas have made wider than the header above them.
        candidates = [index for index in range(start) if 2 * filled[index] >= max(usual_filled, 3)]
        return candidates[-1] if candidates else start

    if _is_title_wider_than_its_table(sample[start:]):
        start += 1

    return _past_group_headings(sample, filled, start)


def _first_full_row(widths: list[int], filled: list[int], usual_width: int, usual_filled: int) -> int:
    """The first that is as wide as usual and at least half as full, or else the top one. The last is no header."""
    for index in range(len(widths) - 1):
        # A header of three or more names may lack its last one.
        least_width = usual_width - 1 if filled[index] > 2 else usual_width
        if widths[index] >= least_width and 2 * filled[index] >= usual_filled:
            return index
    return 0


def _past_group_headings(sample: list[list[str]], filled: list[int], start: int) -> int:
    """A row that heads groups of columns, or a title with a comma in it, has a fuller row of words below it."""
    while start + 2 < len(sample):
        headed = filled[start] if sample[start][0] else filled[start] + 1  # The first heading may be blank.
        if filled[start + 1] <= headed or _has_number(sample[start + 1]):
            break
        start += 1
    return start


def _is_title_wider_than_its_table(rows: list[list[str]]) -> bool:
    """Whether the first row, cut at its commas, has more cells than any other, and headings and numbers follow it."""
    if len(rows) < 3 or _width(rows[0]) <= max(len(row) for row in rows[1:]):
        return False
    below = rows[1]
    are_words = not _has_number(below) and not any(cell.lower() in BLANKS for cell in below[1:])
    return are_words and not _holds_units(below) and all(_has_number(row) for row in rows[2:4])


def _cannot_be_headings(row: list[str]) -> bool:
    """Headings neither repeat a number nor go below zero."""
    figures = [cell for cell in row if is_number(cell)]
    return len(set(figures)) < len(figures) or any(figure.startswith("-") for figure in figures)


def _names_and_units(rows: list[list[str]]) -> tuple[list[str], list[str], int]:
    """The names, the units, and how many rows they take. Gas-exchange software adds a row of groups, in any place."""
    if len(rows) > 3 and not _has_number(rows[1]) and not _has_number(rows[2]):
        for units, words in ((rows[2], rows[1]), (rows[1], rows[2])):
            filled = [cell for cell in words if cell.lower() not in BLANKS]
            if _has_moles(units) and 2 * len(filled) > len(words):
                # Groups repeat, and names don't.
                names = words if len(set(words)) > len(set(rows[0])) else rows[0]
                return names, units, 3
    if len(rows) > 2 and _holds_units(rows[1]):
        return rows[0], rows[1], 2
    return rows[0], [], 1


def _holds_units(row: list[str]) -> bool:
    if _has_number(row):
        return False
    return _has_moles(row) or all(len(cell) < 40 and _UNIT.fullmatch(cell) for cell in row)


def _has_number(row: list[str]) -> bool:
    return any(is_number(cell) for cell in row)


def _has_moles(row: list[str]) -> bool:
    return any(_MOLES.match(cell) for cell in row)


def _has_unheaded_row_numbers(rows: list[list[str]], headings: int) -> bool:
    """R's write.table numbers the rows, and gives the numbers no heading."""
    if headings <= 10 or not all(row[-1] for row in rows):
        return False
    return all(row[0] == str(number) and len(row) == headings + 1 for number, row in enumerate(rows[1:], 1))


def _leading_blanks(row: list[str]) -> int:
    for column, cell in enumerate(row):
        if cell:
            return column
    return 0


def _width(row: list[str]) -> int:
    """The number of cells up to the last filled one."""
    width = len(row)
    while width and not row[width - 1]:
        width -= 1
    return width


def _data_rows(table_name: str, rows: Iterable[Row], header_lines: list[str], margin: int) -> Iterator[Row]:
    blank_margin = CELL * margin
    has_three_columns = header_lines[0].count(CELL) >= 2
    for number, row in rows:
        # Files that were pasted together repeat their header.
        if row in header_lines:
            continue
        # A sentence on a line of its own, such as who exported the table.
        if has_three_columns and CELL not in row and " " in row.strip():
            note(f"{table_name}: row {number} is a remark, and was left out.")
        elif not row.startswith(blank_margin):
            raise InputError(
                f"{table_name}: row {number} has a cell to the left of the header. Give its column a name."
            )
        elif _SUMMARY.match(row, margin):
            note(f"{table_name}: row {number} sums up the others, and was left out.")
        else:
            yield number, row[margin:]
