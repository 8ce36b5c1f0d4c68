"""LI-COR's logs as text or workbook: the LI-6800, the LI-6400 and the LI-600 porometer."""

import csv
import re
from collections.abc import Iterable, Iterator
from datetime import timedelta
from pathlib import Path

import pandas as pd

from turgor.core.errors import InputError
from turgor.core.numbers import BLANKS, is_number
from turgor.core.progress import note
from turgor.design.columns import role_of
from turgor.design.dates import is_date, iso_time, iso_times, time_of_day, without_time
from turgor.io.gas_exchange.exports import VARIABLES, GasTable, variable_column
from turgor.io.gas_exchange.formulas import computed_sheets
from turgor.io.gas_exchange.sections import LogSection, day_opened, log_sections, remarks_by_time
from turgor.io.tables.table import distinct
from turgor.io.tables.text import cell_text, ends_mid_line, head, lines
from turgor.io.tables.workbook import looks_like_workbook

# A log's first line, its row of groups, or the LI-6400's headings. The owner's columns may stand anywhere among them.
_LOG = re.compile(
    rb'(?m)^[",;\t]*(\[Header\]|\[Data\]|OPEN \d|SYS"?[,;\t]"?SYS|Sys(Obs)?"?[,;\t]"?Sys|Obs"?[,;\t]"?HHMMSS)'
    rb"|SYS\b.*\bPORO\b|Sys(Obs)?\b.*\bGasEx\b|Obs\b.*\bHHMMSS\b.*\bPhoto\b"
)
_HEADER_LINE = re.compile(r'\b(?i:obs)#?[" ]*([\t,;|]).*\b(gsw|Cond)\b')
# As in the log's column flashID: the fluorometer's serial number, and the time.
_FLASH_NAME = re.compile(r"PSF-\d+_\d{14}")
_LI6400_HEADINGS = ("HHMMSS", "FTime", "EBal?", "Photo", "Cond", "Trmmol")
# The instruments have headings of their own for days, times and chambers, but none for these.
_OWNERS_ROLES = ("plant", "plot", "treatment", "genotype", "species", "site", "batch", "block", "replicate")


def looks_like_log(head: bytes) -> bool:
    return _LOG.search(head) is not None


def heads_a_log(header: Iterable[str]) -> bool:
    """Whether what was taken for the header of a workbook's table is that of a log."""
    return not {"GasEx", "PORO", "HHMMSS"}.isdisjoint(header)


def is_flash_file(path: Path) -> bool:
    """Whether it is the trace of one fluorescence flash, which the LI-600 saves beside its log."""
    if path.suffix.lower() != ".csv":
        return False
    words = sorted(set(re.findall(r"[A-Za-z]\w*", head(path).decode("latin_1"))))
    is_marked = _FLASH_NAME.search(path.name) or "flashid" in map(str.lower, words)
    return bool(is_marked) and not variable_column(words, "gs")


def read_log(path: Path) -> list[GasTable]:
    """The observations of each section; none if the file is no LI-COR log."""
    start = head(path)
    if looks_like_workbook(start):
        sections = _workbook_sections(path)
    elif looks_like_log(start):
        sections = log_sections(path, _text_rows(path), may_be_cut=ends_mid_line(path))
        if not sections and start.lstrip(b'"').startswith((b"[Header]", b"OPEN")):
            raise InputError(f"{path}: the log has no observations. It is cut off, or none were logged.")
    else:
        return []
    tables = [_as_table(section) for section in sections]
    if tables and "date" in tables[0].own:
        _check_clock(path, sections[0].opened, tables[0].own["date"].iloc[0])
    return tables


def _workbook_sections(path: Path) -> list[LogSection]:
    sections = []
    remark_rows = []
    for name, typed_rows in computed_sheets(path).items():
        rows = [[cell_text(cell) for cell in row] for row in typed_rows]
        if name == "Remarks":
            remark_rows = rows
        else:
            sections += log_sections(path, rows)
    timed_remarks = [(row[0], row[1]) for row in remark_rows if len(row) > 1]
    if timed_remarks:
        for section in sections:
            section.opened = section.opened or day_opened(remark_rows)
            section.remarks = remarks_by_time(section, timed_remarks)
    return sections


def _check_clock(path: Path, opened: str, first_day: str) -> None:
    """In real LI-6800 logs the header's date and the rows' can be a day apart, and nothing says which is right."""
    if is_date(opened) and is_date(first_day) and iso_time(first_day) < iso_time(opened):
        note(
            f"{path} was opened on {opened}, but its observations are dated {first_day}, and that date is used. "
            "If it is wrong, convert the log and correct the column 'date': labels are joined by day."
        )


def _text_rows(path: Path) -> Iterator[list[str]]:
    """Line by line, because the LI-6400 sometimes garbles a remark and leaves its quote open."""
    separator = _separator(path)
    for line in lines(path):
        yield next(csv.reader([line.replace("\0", "").rstrip("\n")], delimiter=separator), [])


def _separator(path: Path) -> str:
    for line in lines(path):
        if match := _HEADER_LINE.search(line):
            return match[1]
    return "\t"


def _as_table(section: LogSection) -> GasTable:
    width = len(section.names)
    rows = [row[:width] + [""] * (width - len(row)) for row in section.rows]
    cells = pd.DataFrame(rows, dtype="str")
    own_columns = [column for column in range(width) if _is_owners(section, column, rows)]
    logged_columns = [column for column in range(width) if column not in own_columns]

    # Named apart, so that an owner's `Date` or `gsw` never takes the place of the instrument's.
    own = cells[[column for column in own_columns if _heading(section, column) or cells[column].ne("").any()]]
    own = own.set_axis(distinct(_heading(section, column) or "unnamed" for column in own), axis=1)
    names = distinct(section.names[column] or "unnamed" for column in logged_columns)
    logged = cells[logged_columns].set_axis(names, axis=1)
    units = {name: _cell(section.units, column) for name, column in zip(names, logged_columns, strict=True)}

    times = _times(section, logged, units)
    about = {
        "datetime": times,
        "date": [without_time(time) for time in times],
        "instrument": section.instrument,
        "obs": cells[section.obs_column],
        "remark": section.remarks,
    }
    # A column that the user filled in outranks ours of the same name.
    leading = pd.DataFrame(about, dtype="str").drop(columns=[name.lower() for name in own], errors="ignore")

    redundant = {"time", "unnamed", *leading, *(name.lower() for name in own)}
    measured = []
    for name in names[1:]:
        # A repeated heading has a number after it, as in date_2.
        if re.sub(r"_\d+$", "", name.lower()) not in redundant or name in section.variable_headings:
            measured.append(name)
    instrument_units = {"E": "mol" if section.instrument == "LI-6800" else "mmol", "gs": "mol"}
    return GasTable(pd.concat([leading, own], axis=1), logged[measured], units, instrument_units)


def _is_owners(section: LogSection, column: int, rows: list[list[str]]) -> bool:
    """Whether the user defined the column on the instrument, or added it afterwards."""
    name = section.names[column]
    if column <= section.obs_column:
        return column < section.obs_column
    if not name or role_of(name) in _OWNERS_ROLES or _would_displace_a_variable(name, section.variable_headings):
        return True
    if section.groups:
        group = section.groups[column]
        return not group or group.lower().startswith("userdef")

    # The LI-6400 puts its prompts before Photo. From there on it writes numbers, and may mark each as `in` or `out`.
    if name in _LI6400_HEADINGS:
        return False
    if column < section.names.index("Photo") or role_of(name) == "day":
        return True
    is_unmarked = "out" in section.units and not _cell(section.units, column)
    entries = [row[column] for row in rows if row[column].lower() not in BLANKS]
    return is_unmarked or (bool(entries) and not any(map(is_number, entries)))


def _would_displace_a_variable(name: str, logged: tuple[str, ...]) -> bool:
    """As an owner's `gs`, worked out in mmol, would displace the instrument's `Cond`."""
    for variable in VARIABLES:
        if name not in logged and variable_column([name], variable) and variable_column(logged, variable):
            return variable_column([name, *logged], variable) == name
    return False


def _heading(section: LogSection, column: int) -> str:
    """An owner may have typed it in any of the header's rows."""
    group = _cell(section.groups, column)
    if group.lower().startswith("userdef"):
        return section.names[column]
    return section.names[column] or group or _cell(section.units, column)


def _cell(row: list[str], column: int) -> str:
    return row[column] if column < len(row) else ""


def _times(section: LogSection, frame: pd.DataFrame, units: dict[str, str]) -> list[str]:
    if "HHMMSS" in frame and section.opened:
        return _li6400_times(section.opened, frame["HHMMSS"].tolist())
    if "Date" in frame and "Time" in frame:
        # The LI-600 gives the order as the date's unit.
        order = {"MMDD": "mdy", "DDMM": "dmy"}.get(units.get("Date", "")[:4])
        return iso_times((frame["Date"] + " " + frame["Time"]).tolist(), order)
    if "date" in frame:
        return iso_times(frame["date"].tolist())
    return [""] * len(frame)


def _li6400_times(opened: str, clocks: list[str]) -> list[str]:
    """The LI-6400 writes the date once. A clock that jumps back has passed midnight."""
    day = pd.Timestamp(iso_time(opened))
    previous = timedelta()
    times = []
    for text in clocks:
        clock = time_of_day(text)
        if clock is None:
            clock = previous
        if clock < previous - timedelta(hours=12):
            day += timedelta(days=1)
        times.append((day + clock).isoformat())
        previous = clock
    return times
