"""Gas exchange in a table: Walz's GFS-3000, PP Systems' CIRAS, CID's CI-340, or the user's own."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from turgor.core.errors import InputError
from turgor.core.progress import note
from turgor.design.columns import column_called, column_like, columns_like, is_label_sheet
from turgor.design.dates import iso_times, orders_that_fit, parse_date, without_time
from turgor.io.layouts import band_columns
from turgor.io.tables.table import Table

VARIABLES = ("A", "E", "gs")
_UNIT = r"((?:[µμum]|micro|milli)?mol\w*)?"
_HEADINGS = {
    "A": ("a", "photo|anet|an|pn|asat", "(net)?(assimilation|photosynthesis)(rate)?"),
    "E": ("e", "trmmol|emm|eapparent|tr|evap", "transpiration(rate)?"),
    "gs": ("gs", "gsw|cond", "(stomatal)?conductance", "gh2o"),
}
_INSTRUMENTS = {"walz": "GFS-3000", "ciras": "CIRAS", "cid": "CI-340"}
# What each instrument writes. Any other column in its file is the user's own, or is for the user's words.
_INSTRUMENT_COLUMNS = {
    "walz": re.compile(
        r"date|time|code|area|weight|status|d?(co2|h2o)\w*|flow|pamb|aux\d|t(cuv|leaf|amb|top)|par\w+|imp|rh|e|vpd"
        r"|gh2o|a|c[ia]|wa|f[mov]?\W?(/fm|calc)?|yield|etr\S*|q[pln]|npq|y\(\w+\)",
        re.IGNORECASE,
    ),
    "ciras": re.compile(
        r"timestamp|(date|excel)?time|date|rec ?type|(co2|h2o) ?[rad]\w*|par\w*|red|green|blue|white|farred"
        r"|t(amb|cuv|leaf)|aleaf|area|flow|p(atm|cuv)|rh|ci|gs|vpd|a|e|pn|evap|wue|rb|stomatar|zdiff|\wcontrol"
        r"|tsensor|accessory|status|plc|nsamples",
        re.IGNORECASE,
    ),
    "cid": re.compile(
        r"(count|year|m(_2)?|month|d|date|time|h|min|s|(co2|h2o|rh) ?(in|out)|int ?co2|flow|pressure|atm|par"
        r"|t(air|leaf)|vpd)( ?[(\[].*)?",
        re.IGNORECASE,
    ),
}
_CLOCK_COLUMNS = ("datetime", "date", "time", "timestamp")


@dataclass(frozen=True, eq=False)
class GasTable:
    """A table, or one section of a log, as text."""

    own: pd.DataFrame
    """When, with which instrument, and the columns that the user defined."""
    measured: pd.DataFrame
    units_row: dict[str, str]
    """As written, by heading."""
    instrument_units: dict[str, str] = field(default_factory=dict)
    """Those in which the instrument writes E and gs."""


def variable_column(header: Sequence[str], variable: str) -> str | None:
    """The column of A, E or gs."""
    patterns = list(_HEADINGS[variable])
    if variable == "gs" and _is_ci340(header):
        patterns.append("c")  # In any other table, C is more likely carbon.
    return column_like(header, [f"(?:{pattern}){_UNIT}" for pattern in patterns])


def _is_ci340(header: Sequence[str]) -> bool:
    """By the headings in ESS-DIVE's table of instruments."""
    return all(column_like(header, [pattern]) for pattern in (f"c{_UNIT}", f"pn{_UNIT}", r"(intco2|co2in)\w*"))


def is_ciras_xml(head: bytes) -> bool:
    return b"<PpSystemsCiras" in head


def read_export(table: Table, format: str | None, date_order: str | None) -> GasTable:
    frame = table.frame().drop(columns=band_columns(table.header))
    found = [variable_column(list(frame), variable) for variable in VARIABLES]
    variables = [name for name in found if name]
    if not variables:
        raise InputError(f"{table.name}: not a LI-COR log, nor a table with the columns A, E and gs.")
    if is_label_sheet(frame):
        raise InputError(f"{table.name}: these are labels already. Give the measurements that they were made from.")
    units = {name: unit for name, unit in zip(table.header, table.units, strict=False) if "mol" in unit.lower()}
    if {"id", "obs", "instrument", *VARIABLES} <= set(frame):
        # `convert` wrote it, with the instrument's columns from A on.
        start = frame.columns.get_loc("A")
        return GasTable(frame.iloc[:, :start], frame.iloc[:, start:], units, {"E": "mmol", "gs": "mol"})
    if column_called(frame, "GH2O") in variables:
        note("GH2O is taken as gs. It is the total conductance, of stomata and boundary layer, so a little lower.")
    format = format or _format(frame)
    if format not in _INSTRUMENTS:
        return GasTable(frame.drop(columns=variables), frame[variables], units)

    code = column_called(frame, "Code")
    if format == "walz" and code:
        # A zero point compares the analyser's cells with each other, and is of no leaf.
        is_zero_point = frame[code].str.upper().str.startswith("ZP")
        frame = frame[~is_zero_point].reset_index(drop=True)
    measured = [name for name in frame if name in variables or _INSTRUMENT_COLUMNS[format].fullmatch(name)]
    own = frame.drop(columns=measured)
    about: dict[str, object] = {}
    times = _ci340_times(frame) if format == "cid" else []
    times = times or _times(frame, date_order)
    if times:
        about = {"datetime": times, "date": [without_time(time) for time in times]}
        measured = [name for name in measured if name.lower() not in _CLOCK_COLUMNS]
    about |= {"instrument": _INSTRUMENTS[format], "obs": (frame.index + 1).astype("str")}
    leading = pd.DataFrame(about, dtype="str").drop(columns=list(own), errors="ignore")
    return GasTable(pd.concat([leading, own], axis=1), frame[measured], units, {"E": "mmol", "gs": "mmol"})


def _format(frame: pd.DataFrame) -> str:
    headings = {name.lower().replace(" ", "") for name in frame}
    if {"gh2o", "code", "object"} <= headings:
        return "walz"
    if {"co2r", "gs"} <= headings and {"co2a", "co2d", "co2diff"} & headings:
        return "ciras"
    return "cid" if _is_ci340(list(frame)) else "table"


def _ci340_times(frame: pd.DataFrame) -> list[str]:
    """Empty unless the year, the month and the day each have a column."""
    # The month's M comes before the minute's m, which gets a number if it is in the same case.
    month, minute, *_ = [*columns_like(frame, ["month", "m", "m2", "min"]), None, None]
    date_columns = [column_called(frame, "year"), month, column_like(frame, ["d", "date"])]
    clock_columns = [column_called(frame, "h"), minute, column_called(frame, "s")]
    if not all(date_columns):
        return []

    def joined(columns: list[str | None], separator: str) -> pd.Series:
        whole_numbers = frame[columns].map(lambda cell: re.sub(r"[.,]0+$", "", cell).zfill(2))
        return whole_numbers.agg(separator.join, axis=1)

    texts = joined(date_columns, "-").str.replace(r"^(\d\d)-", r"20\1-", regex=True)
    if all(clock_columns):
        texts += " " + joined(clock_columns, ":")
    return iso_times(texts.tolist(), "ymd")


def _times(frame: pd.DataFrame, order: str | None) -> list[str]:
    """The instrument's clock. Empty if the file has no date."""
    date_and_time = column_like(frame, ["datetime", "exceltime"])
    date = column_called(frame, "date")
    time = column_called(frame, "time")
    if date_and_time:
        texts = frame[date_and_time].tolist()
    elif date and time:
        texts = (frame[date] + " " + frame[time]).tolist()
    elif date:
        texts = frame[date].tolist()
    else:
        return []
    order = order or _order_by_timestamp(frame, texts)
    if order is None and any("/" in text for text in texts):
        return texts  # They are read later, together with those of the other files.
    return iso_times(texts, order)


def _order_by_timestamp(frame: pd.DataFrame, texts: list[str]) -> str | None:
    """The CIRAS-4 writes its date as it was set to, and also the seconds since 1970."""
    column = column_called(frame, "timestamp")
    if column is None or frame.empty or not re.fullmatch(r"1\d{9}", frame[column].iloc[0]):
        return None
    moment = pd.Timestamp(int(frame[column].iloc[0]), unit="s")
    for order in orders_that_fit(texts):
        if abs(moment - parse_date(texts[0], order)).days < 1:
            return order
    return None
