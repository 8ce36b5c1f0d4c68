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
from turgor.io.gas_exchange.formulas import computed_sheets
from turgor.io.tables.damage import is_cut_number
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
    units: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    @property
    def instrument(self) -> str:
        return "LI-6400" if "Photo" in self.names else "LI-600" if "PORO" in self.groups else "LI-6800"


@dataclass(frozen=True, eq=False)
class Observations:
    """All text."""

    own: pd.DataFrame
    """When, with which instrument, and the columns that the user defined."""
    measured: pd.DataFrame
    units: dict[str, str]
    """As written, by heading."""
    usual_units: dict[str, str] = field(default_factory=dict)
    """The instrument's own for E and gs."""


def looks_like_log(head: bytes) -> bool:
    return _LOG.search(head) is not None


def heads_a_log(header: Iterable[str]) -> bool:
    """Whether what was taken for the header of a workbook's table is that of a log."""
    return not {"GasEx", "PORO", "HHMMSS"}.isdisjoint(header)


def read_log(path: Path) -> list[Observations]:
    """The observations of each section; none if the file is no LI-COR log."""
    if is_workbook(start := head(path)):
        sheets = {name: [list(map(cell_text, row)) for row in rows] for name, rows in computed_sheets(path).items()}
        timed_remarks = [(row[0], row[1]) for row in sheets.pop("Remarks", []) if len(row) > 1]
        sections = [section for rows in sheets.values() for section in _sections(path, iter(rows))]
        for section in sections if timed_remarks else []:
            section.remarks = _remarks_by_time(section, timed_remarks)
    elif looks_like_log(start):
        sections = _sections(path, _text_rows(path), ends_mid_line(path))
        if not sections and start.lstrip(b'"').startswith((b"[Header]", b"OPEN")):
            raise InputError(f"{path}: the log has no observations. It is cut off, or none were logged.")
    else:
        return []
    found = [_observations(section) for section in sections]
    if found and "date" in found[0].own:
        _check_clock(path, sections[0].opened, found[0].own["date"].iloc[0])
    return found


def _check_clock(path: Path, opened: str, first_day: str) -> None:
    """In real LI-6800 logs the header's date and the rows' can be a day apart, and nothing says which is right."""
    if is_date(opened) and is_date(first_day) and iso_time(first_day) < iso_time(opened):
        note(
            f"{path} was opened on {opened}, but its observations are dated {first_day}, and that date is used. "
            "If it is wrong, convert the log and correct the column 'date': labels are joined by day."
        )


def _text_rows(path: Path) -> Iterator[list[str]]:
    """Line by line, because the LI-6400 sometimes garbles a remark and leaves its quote open."""
    separator = next((match[1] for line in lines(path) if (match := _HEADER_LINE.match(line))), "\t")
    for line in lines(path):
        yield next(csv.reader([line.replace("\0", "").rstrip("\n")], delimiter=separator), [])


def _sections(path: Path, rows: Iterator[list[str]], may_be_cut: bool = False) -> list[LogSection]:
    sections: list[LogSection] = []
    above: list[str] = []
    opened = remark = ""
    for row in rows:
        cells = [cell.strip() for cell in row]
        if not any(cells):
            continue
        if _is_header(cells, above):
            sections.append(LogSection(above if "gsw" in cells else [], cells, opened))
        elif sections and cells[0].isdecimal() and len(cells) > 2:
            sections[-1].rows.append(cells)
            sections[-1].remarks.append(remark)
        elif sections and above is sections[-1].names and not cells[0]:
            sections[-1].units = cells
        elif above and above[0].startswith("OPEN ") and is_date(cells[0]):
            opened, remark = without_time(cells[0]), ""
        elif cells[0] == "File opened" and len(cells) > 1:
            opened = without_time(cells[1])
        elif (text := _remark(cells)) and not _STATUS.search(text):
            remark = text
        above = cells
    for section in sections:
        _drop_cut_rows(path, section, may_be_cut and section is sections[-1])
    return [section for section in sections if section.rows]


def _is_header(cells: list[str], above: list[str]) -> bool:
    if cells[0].lower() not in ("obs", "obs#"):
        return False
    return {"HHMMSS", "Photo", "Cond"} <= set(cells) or ("gsw" in cells and bool({"GasEx", "PORO"} & set(above)))


def _remark(cells: list[str]) -> str:
    text = " ".join(cells).removeprefix("Remark=").strip(' "')
    return text[8:].strip() if _CLOCK.match(text) else ""


def _drop_cut_rows(path: Path, section: LogSection, may_be_cut: bool) -> None:
    """A log that lost power ends in half a row. In one that lost a cell to an editor, the rest have shifted."""
    named = max(column for column, name in enumerate(section.names, 1) if name)
    width = max(median_high([len(row) for row in section.rows] or [0]), named)
    whole = [len(row) >= width or any(row[named - 1 :]) for row in section.rows]
    if may_be_cut and section.rows:
        *above, last = section.rows
        ends = [row[len(last) - 1] for row in above if len(row) >= len(last)]
        whole[-1] = whole[-1] and len(last) >= width and not is_cut_number(last[-1], ends)
    if not all(whole):
        short = [row[0] for row, kept in zip(section.rows, whole, strict=True) if not kept]
        note(f"{path}: observation {listing(short)} is cut off or has cells missing, and was left out.")
        section.rows = [row for row, kept in zip(section.rows, whole, strict=True) if kept]
        section.remarks = [remark for remark, kept in zip(section.remarks, whole, strict=True) if kept]


def _remarks_by_time(section: LogSection, timed: list[tuple[str, str]]) -> list[str]:
    remarks = sorted((time, text) for time, text in timed if _CLOCK.fullmatch(time) and not _STATUS.search(text))
    if "date" not in section.names:
        return section.remarks
    clocks = [row[section.names.index("date")][-8:] for row in section.rows]
    return [next((text for time, text in reversed(remarks) if time <= clock), "") for clock in clocks]


def _observations(section: LogSection) -> Observations:
    width = len(section.names)
    names = distinct(name or "unnamed" for name in section.names)
    frame = pd.DataFrame([(row + [""] * width)[:width] for row in section.rows], columns=names, dtype="str")
    units = dict(zip(names, section.units, strict=False))
    if section.groups:
        own = [name for name, group in zip(names, section.groups, strict=False) if group.lower().startswith("userdef")]
    else:
        own = [name for name in names[: names.index("Photo")] if name not in ("Obs", "HHMMSS", "FTime", "EBal?")]
    times = _times(section, frame, units)
    about = {"datetime": times, "date": [without_time(time) for time in times], "instrument": section.instrument}
    leading = pd.DataFrame(about | {"obs": frame.iloc[:, 0], "remark": section.remarks}, dtype="str")
    own = [name for name in own if not name.startswith("unnamed") or frame[name].ne("").any()]
    # A column that the user filled in outranks ours of the same name.
    leading = leading.drop(columns=[name.lower() for name in own], errors="ignore")
    usual = {"E": "mol" if section.instrument == "LI-6800" else "mmol", "gs": "mol"}
    told = {"time", "unnamed", *leading, *map(str.lower, own)}
    rest = [name for name in names[1:] if re.sub(r"_\d+$", "", name.lower()) not in told and name not in own]
    return Observations(pd.concat([leading, frame[own]], axis=1), frame[rest], units, usual)


def _times(section: LogSection, frame: pd.DataFrame, units: dict[str, str]) -> list[str]:
    if "HHMMSS" in frame and section.opened:
        # The LI-6400 writes the date once. A clock that jumps back has passed midnight.
        day, previous, times = pd.Timestamp(iso_time(section.opened)), timedelta(), []
        for clock in map(time_of_day, frame["HHMMSS"].tolist()):
            clock = previous if clock is None else clock
            day += timedelta(days=clock < previous - timedelta(hours=12))
            times.append((day + clock).isoformat())
            previous = clock
        return times
    if "Date" in frame and "Time" in frame:
        order = {"MMDD": "mdy", "DDMM": "dmy"}.get(units.get("Date", "")[:4])
        return iso_times((frame["Date"] + " " + frame["Time"]).tolist(), order)
    return iso_times(frame["date"].tolist()) if "date" in frame else [""] * len(frame)
