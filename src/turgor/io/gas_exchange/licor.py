"""LI-COR's logs as text or workbook: the LI-6800, the LI-6400 and the LI-600 porometer."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from statistics import median_high

import pandas as pd

from turgor.core.errors import InputError
from turgor.core.progress import note
from turgor.core.wording import listing
from turgor.design.dates import is_date, iso_time, iso_times, time_of_day, without_time
from turgor.io.gas_exchange.exports import GasTable
from turgor.io.gas_exchange.formulas import computed_sheets
from turgor.io.tables.table import distinct
from turgor.io.tables.text import cell_text, ends_mid_line, head, lines
from turgor.io.tables.workbook import is_workbook

_LOG = re.compile(rb'(?m)^"?(\[Header\]|\[Data\]|OPEN \d|SYS"?[,;\t]"?SYS|Sys(Obs)?"?[,;\t]"?Sys|Obs"?[,;\t]"?HHMMSS)')
_HEADER_LINE = re.compile(r'"?obs#?"?([\t,;])', re.IGNORECASE)
_CLOCK = re.compile(r"\d\d:\d\d:\d\d")
# What the instruments write among the user's remarks.
_STATUS = re.compile(
    r"^(Stability Def|Launched|Log Option|Matched|(\w* ?Lamp|Coolers?|Flow|Fan|Pump) ?(:|->)|CO2 Mixer"
    r"|(F[mosv]'?|Fv'?/Fm'?|Area|Oxygen%?) ?=|\w+#\d+ .*=)"
)


@dataclass
class LogSection:
    """A header and the observations under it. A log that was reopened has several."""

    groups: list[str]
    names: list[str]
    opened: str
    """The day on which the log was opened."""
    units: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    """For each row, the last remark that was typed before it."""

    @property
    def instrument(self) -> str:
        if "Photo" in self.names:
            return "LI-6400"
        return "LI-600" if "PORO" in self.groups else "LI-6800"


def looks_like_log(head: bytes) -> bool:
    return _LOG.search(head) is not None


def heads_a_log(header: Iterable[str]) -> bool:
    """Whether what was taken for the header of a workbook's table is that of a log."""
    return not {"GasEx", "PORO", "HHMMSS"}.isdisjoint(header)


def read_log(path: Path) -> list[GasTable]:
    """The observations of each section; none if the file is no LI-COR log."""
    start = head(path)
    if is_workbook(start):
        sections = _workbook_sections(path)
    elif looks_like_log(start):
        sections = _sections(path, _text_rows(path), may_be_cut=ends_mid_line(path))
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
    timed_remarks = []
    for name, typed_rows in computed_sheets(path).items():
        rows = [[cell_text(cell) for cell in row] for row in typed_rows]
        if name == "Remarks":
            timed_remarks = [(row[0], row[1]) for row in rows if len(row) > 1]
        else:
            sections += _sections(path, rows)
    if timed_remarks:
        for section in sections:
            section.remarks = _remarks_by_time(section, timed_remarks)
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
        if match := _HEADER_LINE.match(line):
            return match[1]
    return "\t"


def _sections(path: Path, rows: Iterable[list[str]], *, may_be_cut: bool = False) -> list[LogSection]:
    sections: list[LogSection] = []
    above: list[str] = []
    opened = ""
    remark = ""
    for row in rows:
        cells = [cell.strip() for cell in row]
        if not any(cells):
            continue
        if _is_header(cells, above):
            groups = above if "gsw" in cells else []  # The LI-6400 has no row of groups.
            sections.append(LogSection(groups, cells, opened))
        elif sections and cells[0].isdecimal() and len(cells) > 2:
            sections[-1].rows.append(cells)
            sections[-1].remarks.append(remark)
        elif sections and above is sections[-1].names and not cells[0]:
            sections[-1].units = cells
        elif above and above[0].startswith("OPEN ") and is_date(cells[0]):
            opened = without_time(cells[0])
            remark = ""
        elif cells[0] == "File opened" and len(cells) > 1:
            opened = without_time(cells[1])
        else:
            remark = _users_remark(cells) or remark
        above = cells
    for section in sections:
        _drop_short_rows(path, section, may_be_cut=may_be_cut and section is sections[-1])
    return [section for section in sections if section.rows]


def _is_header(cells: list[str], above: list[str]) -> bool:
    if cells[0].lower() not in ("obs", "obs#"):
        return False
    is_li6400 = {"HHMMSS", "Photo", "Cond"} <= set(cells)
    is_below_groups = "GasEx" in above or "PORO" in above
    return is_li6400 or ("gsw" in cells and is_below_groups)


def _users_remark(cells: list[str]) -> str:
    """The words after the time in a line such as `09:05:00 bench 2`, or "" for any other line."""
    line = " ".join(cells).removeprefix("Remark=").strip(' "')
    clock = _CLOCK.match(line)
    if clock is None:
        return ""
    text = line[clock.end() :].strip()
    return "" if _STATUS.search(text) else text


def _drop_short_rows(path: Path, section: LogSection, *, may_be_cut: bool) -> None:
    """A log that lost power ends in half a row. In one that lost a cell to an editor, the rest have shifted."""
    if not section.rows:
        return
    last_named = max(column for column, name in enumerate(section.names) if name)
    width = max(median_high(len(row) for row in section.rows), last_named + 1)
    whole = [len(row) >= width or any(row[last_named:]) for row in section.rows]
    if may_be_cut and len(section.rows[-1]) < width:
        whole[-1] = False
    if not all(whole):
        short = [row[0] for row, kept in zip(section.rows, whole, strict=True) if not kept]
        note(f"{path}: observation {listing(short)} is cut off or has cells missing, and was left out.")
        section.rows = [row for row, kept in zip(section.rows, whole, strict=True) if kept]
        section.remarks = [remark for remark, kept in zip(section.remarks, whole, strict=True) if kept]


def _remarks_by_time(section: LogSection, timed: list[tuple[str, str]]) -> list[str]:
    """For each row, the last remark before it. The LI-6800's workbook has them on a sheet of their own."""
    if "date" not in section.names:
        return section.remarks
    remarks = sorted((time, text) for time, text in timed if _CLOCK.fullmatch(time) and not _STATUS.search(text))
    date_column = section.names.index("date")
    found = []
    for row in section.rows:
        clock = row[date_column][-len("hh:mm:ss") :]
        earlier = [text for time, text in remarks if time <= clock]
        found.append(earlier[-1] if earlier else "")
    return found


def _as_table(section: LogSection) -> GasTable:
    width = len(section.names)
    names = distinct(name or "unnamed" for name in section.names)
    rows = [row[:width] + [""] * (width - len(row)) for row in section.rows]
    frame = pd.DataFrame(rows, columns=names, dtype="str")
    units = dict(zip(names, section.units, strict=False))
    own = _users_columns(section, frame)

    times = _times(section, frame, units)
    about = {
        "datetime": times,
        "date": [without_time(time) for time in times],
        "instrument": section.instrument,
        "obs": frame.iloc[:, 0],
        "remark": section.remarks,
    }
    # A column that the user filled in outranks ours of the same name.
    leading = pd.DataFrame(about, dtype="str").drop(columns=[name.lower() for name in own], errors="ignore")

    # A repeated heading has a number after it, as in date_2.
    redundant = {"time", "unnamed", *leading, *(name.lower() for name in own)}
    measured = [name for name in names[1:] if re.sub(r"_\d+$", "", name.lower()) not in redundant and name not in own]
    instrument_units = {"E": "mol" if section.instrument == "LI-6800" else "mmol", "gs": "mol"}
    return GasTable(pd.concat([leading, frame[own]], axis=1), frame[measured], units, instrument_units)


def _users_columns(section: LogSection, frame: pd.DataFrame) -> list[str]:
    names = list(frame)
    if section.groups:
        own = [name for name, group in zip(names, section.groups, strict=False) if group.lower().startswith("userdef")]
    else:
        # The LI-6400 puts them before Photo.
        own = [name for name in names[: names.index("Photo")] if name not in ("Obs", "HHMMSS", "FTime", "EBal?")]
    return [name for name in own if not name.startswith("unnamed") or frame[name].ne("").any()]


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
