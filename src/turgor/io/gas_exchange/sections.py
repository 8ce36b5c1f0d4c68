"""The rows of a LI-COR log, sorted into headers, observations and remarks. Its owner may have added columns."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median_high

from turgor.core.numbers import is_number
from turgor.core.progress import note
from turgor.core.wording import listing
from turgor.design.dates import is_date, without_time

_VARIABLE_HEADINGS = {
    "LI-600": ("E_apparent", "gsw"),
    "LI-6400": ("Photo", "Trmmol", "Cond"),
    "LI-6800": ("A", "E", "gsw"),
}
_OBSERVATION_NUMBER = re.compile(r"\d+([.,]0+)?")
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
    """One for each name. The LI-6400 has none."""
    names: list[str]
    obs_column: int
    """The instrument's first column."""
    opened: str
    """The day on which the log was opened."""
    units: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    """For each row, the last remark that was typed before it."""

    @property
    def instrument(self) -> str:
        if not self.groups:
            return "LI-6400"
        return "LI-600" if "PORO" in self.groups else "LI-6800"

    @property
    def variable_headings(self) -> tuple[str, ...]:
        """The instrument's own, with that of gs last."""
        return _VARIABLE_HEADINGS[self.instrument]

    @property
    def gs_column(self) -> int:
        return self.names.index(self.variable_headings[-1], self.obs_column)


def log_sections(path: Path, rows: Iterable[list[str]], *, may_be_cut: bool = False) -> list[LogSection]:
    """Those that have observations."""
    sections: list[LogSection] = []
    above: list[str] = []
    opened = ""
    remark = ""
    unnumbered = []
    for number, row in enumerate(rows, 1):
        cells = [cell.strip() for cell in row]
        if not any(cells):
            continue
        new_section = _section_headed_by(cells, above, opened)
        from_obs = cells[sections[-1].obs_column :] if sections else []
        if new_section:
            sections.append(new_section)
        elif len(from_obs) > 2 and _OBSERVATION_NUMBER.fullmatch(from_obs[0]):
            sections[-1].rows.append(cells)
            sections[-1].remarks.append(remark)
        elif sections and _has_conductance(sections[-1], cells):
            unnumbered.append(str(number))
        elif len(from_obs) > 2 and above is sections[-1].names and from_obs[0] in ("", "in"):
            sections[-1].units = cells
        elif any(cell.startswith("OPEN ") for cell in above) and is_date(_filled(cells)[0]):
            opened = without_time(_filled(cells)[0])
            remark = ""
        elif "File opened" in cells:
            opened = day_opened([cells])
        else:
            remark = _users_remark(cells) or _users_remark(from_obs) or remark
        above = cells
    if unnumbered:
        note(f"{path}: row {listing(unnumbered)} has values but no observation number, and was left out.")
    for section in sections:
        _drop_short_rows(path, section, may_be_cut=may_be_cut and section is sections[-1])
    return [section for section in sections if section.rows]


def day_opened(rows: Iterable[list[str]]) -> str:
    """From the LI-6800's line `File opened`, or "" if there is none."""
    for cells in map(_filled, rows):
        if "File opened" in cells[:-1]:
            return without_time(cells[cells.index("File opened") + 1])
    return ""


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell]


def _section_headed_by(cells: list[str], above: list[str], opened: str) -> LogSection | None:
    """None unless the cells are a log's headings."""
    if "gsw" in cells and ("GasEx" in above or "PORO" in above):
        width = max(len(cells), len(above))
        groups = above + [""] * (width - len(above))
        cells += [""] * (width - len(cells))
    elif "HHMMSS" in cells and "Photo" in cells and "Cond" in cells:
        groups = []
    else:
        return None
    obs_columns = [column for column, name in enumerate(cells) if name.lower() in ("obs", "obs#")]
    if not obs_columns:
        return None
    # The owner's column of that name has no group.
    grouped = [column for column in obs_columns if groups and groups[column]]
    section = LogSection(groups, cells, (grouped or obs_columns)[0], opened)
    # With the instrument's own columns moved in front of Obs, it is a table like any other.
    is_rearranged = any(name in cells and name not in cells[section.obs_column :] for name in section.variable_headings)
    return None if is_rearranged else section


def _has_conductance(section: LogSection, cells: list[str]) -> bool:
    """Whether a row as wide as an observation has a number for gs. Lines of constants are narrower."""
    last_named = _last_named_column(section)
    return len(_filled(cells)) > last_named / 2 and any(map(is_number, cells[section.gs_column :][:1]))


def _last_named_column(section: LogSection) -> int:
    return max(column for column, name in enumerate(section.names) if name)


def _users_remark(cells: list[str]) -> str:
    """The words after the time in a line such as `09:05:00 bench 2`, or "" for any other line."""
    line = " ".join(_filled(cells)).removeprefix("Remark=").strip(' "')
    clock = _CLOCK.match(line)
    if clock is None:
        return ""
    text = line[clock.end() :].strip()
    return "" if _STATUS.search(text) else text


def _drop_short_rows(path: Path, section: LogSection, *, may_be_cut: bool) -> None:
    """A log that lost power ends in half a row. In one that lost a cell to an editor, the rest have shifted."""
    if not section.rows:
        return
    last_named = _last_named_column(section)
    width = max(median_high(len(row) for row in section.rows), last_named + 1)
    whole = [len(row) >= width or any(row[last_named:]) for row in section.rows]
    if may_be_cut and len(section.rows[-1]) < width:
        whole[-1] = False
    if not all(whole):
        short = [row[section.obs_column] for row, kept in zip(section.rows, whole, strict=True) if not kept]
        note(f"{path}: observation {listing(short)} is cut off or has cells missing, and was left out.")
        section.rows = [row for row, kept in zip(section.rows, whole, strict=True) if kept]
        section.remarks = [remark for remark, kept in zip(section.remarks, whole, strict=True) if kept]


def remarks_by_time(section: LogSection, timed: list[tuple[str, str]]) -> list[str]:
    """For each row, the last remark before it. The LI-6800's workbook has them on a sheet of their own."""
    if "date" not in section.names[section.obs_column :]:
        return section.remarks
    remarks = sorted((time, text) for time, text in timed if _CLOCK.fullmatch(time) and not _STATUS.search(text))
    date_column = section.names.index("date", section.obs_column)
    found = []
    for row in section.rows:
        clock = row[date_column][-len("hh:mm:ss") :]
        earlier = [text for time, text in remarks if time <= clock]
        found.append(earlier[-1] if earlier else "")
    return found
