"""Gas exchange in a table: Walz's GFS-3000, PP Systems' CIRAS, or the user's own."""

import re
from collections.abc import Sequence

import pandas as pd

from turgor.core.errors import InputError
from turgor.core.progress import note
from turgor.design.columns import column_called, column_like
from turgor.design.dates import iso_times, orders_that_fit, parse_date, without_time
from turgor.io.gas_exchange.licor import Observations
from turgor.io.layouts import band_columns
from turgor.io.tables.table import Table

VARIABLES = ("A", "E", "gs")
LABEL_COLUMNS = {"stress", "reason", "flags"}
_UNIT = r"((?:[µμum]|micro|milli)?mol\w*)?"
_NAMES = {
    "A": ("a", "photo|anet|an|pn|asat", "(net)?(assimilation|photosynthesis)(rate)?"),
    "E": ("e", "trmmol|emm|eapparent|tr|evap", "transpiration(rate)?"),
    "gs": ("gs", "gsw|cond", "(stomatal)?conductance", "gh2o"),
}
# Any other column in their files is the user's own, or is for the user's words.
_WALZ_COLUMNS = re.compile(
    r"date|time|code|area|weight|status|d?(co2|h2o)\w*|flow|pamb|aux\d|t(cuv|leaf|amb|top)|par\w+|imp|rh|e|vpd|gh2o|a"
    r"|c[ia]|wa|f[mov]?\W?(/fm|calc)?|yield|etr\S*|q[pln]|npq|y\(\w+\)",
    re.IGNORECASE,
)
_CIRAS_COLUMNS = re.compile(
    r"timestamp|(date|excel)?time|date|rec ?type|(co2|h2o) ?[rad]\w*|par\w*|red|green|blue|white|farred|t(amb|cuv|leaf)"
    r"|aleaf|area|flow|p(atm|cuv)|rh|ci|gs|vpd|a|e|pn|evap|wue|rb|stomatar|zdiff|\wcontrol|tsensor|accessory|status"
    r"|plc|nsamples",
    re.IGNORECASE,
)


def variable_column(header: Sequence[str], variable: str) -> str | None:
    return column_like(header, [f"(?:{pattern}){_UNIT}" for pattern in _NAMES[variable]])


def read_export(table: Table, format: str | None, date_order: str | None) -> Observations:
    frame = table.frame().drop(columns=band_columns(table.header))
    names = [name for variable in VARIABLES if (name := variable_column(list(frame), variable))]
    if not names:
        raise InputError(f"{table.source}: not a LI-COR log, nor a table with the columns A, E and gs.")
    if set(frame) >= LABEL_COLUMNS:
        raise InputError(f"{table.source}: these are labels already. Give the measurements that they were made from.")
    units = {name: unit for name, unit in zip(table.header, table.units, strict=False) if "mol" in unit.lower()}
    if {"obs", "instrument", *VARIABLES} <= set(frame):
        # `convert` wrote it, with the instrument's columns from A on.
        return Observations(frame.loc[:, :"A"].iloc[:, :-1], frame.loc[:, "A":], units, {"E": "mmol", "gs": "mol"})
    if column_called(frame, "GH2O") in names:
        note("GH2O is taken as gs. It is the total conductance, of stomata and boundary layer, so a little lower.")
    format = format or _format(frame)
    if format not in ("walz", "ciras"):
        return Observations(frame.drop(columns=names), frame[names], units)
    if format == "walz" and (code := column_called(frame, "Code")):
        # A zero point compares the analyser's cells with each other, and is of no leaf.
        frame = frame[~frame[code].str.upper().str.startswith("ZP")].reset_index(drop=True)
    instrument, pattern = ("GFS-3000", _WALZ_COLUMNS) if format == "walz" else ("CIRAS", _CIRAS_COLUMNS)
    measured = [name for name in frame if name in names or pattern.fullmatch(name)]
    leading = pd.DataFrame({"instrument": instrument, "obs": (frame.index + 1).astype("str")}, dtype="str")
    if times := _times(frame, date_order):
        leading = pd.concat([pd.DataFrame({"datetime": times, "date": map(without_time, times)}), leading], axis=1)
        measured = [name for name in measured if not re.fullmatch("(date)?time|date|timestamp", name.lower())]
    own = frame[[name for name in frame if name not in names and not pattern.fullmatch(name)]]
    leading = leading.drop(columns=list(own), errors="ignore")
    return Observations(pd.concat([leading, own], axis=1), frame[measured], units, {"E": "mmol", "gs": "mmol"})


def _format(frame: pd.DataFrame) -> str:
    headings = {name.lower().replace(" ", "") for name in frame}
    if {"gh2o", "code", "object"} <= headings:
        return "walz"
    is_ciras = {"co2r", "gs"} <= headings and bool({"co2a", "co2d", "co2diff"} & headings)
    return "ciras" if is_ciras else "table"


def _times(frame: pd.DataFrame, order: str | None) -> list[str]:
    whole = column_like(frame, ["datetime", "exceltime"])
    if not (parts := [whole] if whole else [column_called(frame, name) for name in ("date", "time")])[0]:
        return []
    texts = [" ".join(cells) for cells in frame[list(filter(None, parts))].to_numpy().tolist()]
    # The CIRAS-4 writes its date as it was set to, and also the seconds since 1970.
    stamp = column_called(frame, "timestamp")
    if not order and stamp and len(frame) and re.fullmatch(r"1\d{9}", seconds := frame[stamp].iloc[0]):
        moment = pd.Timestamp(int(seconds), unit="s")
        days_off = {each: abs(moment - parse_date(texts[0], each)).days for each in orders_that_fit(texts)}
        order = next((each for each, days in days_off.items() if days < 1), None)
    # Dates with slashes are otherwise left for all the files together to settle.
    return iso_times(texts, order) if order or not any("/" in text for text in texts) else texts
