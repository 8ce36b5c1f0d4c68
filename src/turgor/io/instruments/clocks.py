"""Whether instruments wrote the day or the month first. All the files of one format in a run have one order."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from pathlib import Path

from turgor.core.errors import InputError
from turgor.core.progress import note
from turgor.design.dates import iso_times, orders_that_fit, parse_date
from turgor.io.instruments import format_of
from turgor.io.instruments.scans import Scans
from turgor.io.tables.text import head

_CLOCK_LINE = re.compile(rb'(?i)"?(date|time|datum|fecha|data|spectrum saved)\b')
_HEADER_LINES = 40
_DATE = re.compile(rb"(?<![\d:./-])\d\d?([-/.])\d\d?\1(?:\d{4}|\d\d)\b")


@dataclass
class Clocks:
    paths: Sequence[Path]
    _orders: dict[tuple[str, str | None], str | None] = field(default_factory=dict)

    def times(self, scans: Scans, format: str, stated_order: str | None) -> list[str]:
        """As 2024-07-31T09:30:00, or as written if nothing settles their order."""
        order = scans.date_order or stated_order
        if order is None and len(orders_that_fit(scans.times)) > 1:
            key = (format, scans.usual_date_order)
            if key not in self._orders:
                self._orders[key] = _order_of(sorted(self._dates_by_format[format]), scans.usual_date_order)
            order = self._orders[key]
        return iso_times(scans.times, order)

    @cached_property
    def _dates_by_format(self) -> dict[str | None, set[str]]:
        """Two instruments may be set differently. Only the files' heads are read."""
        dates: dict[str | None, set[str]] = defaultdict(set)
        for path in self.paths:
            try:
                start = head(path)
            except InputError:
                continue
            of_format = dates[format_of(path, start)]
            for line in start.splitlines()[:_HEADER_LINES]:
                if _CLOCK_LINE.match(line):
                    of_format.update(match[0].decode() for match in _DATE.finditer(line))
        return dates


def _order_of(dates: Sequence[str], usual_order: str | None) -> str | None:
    """The only order that all the dates fit, or else the instrument's usual one.

    With None they stay as written, and whatever needs their sequence asks for `date_order=`.
    """
    orders = orders_that_fit(dates)
    if not dates or not orders:
        return None
    if len(orders) == 1:
        return orders[0]
    # Read in the wrong order, three days in a row would fall in three months.
    spans = {order: _span(dates, order) for order in orders}
    if usual_order is None or spans[usual_order] > min(spans.values()):
        return None
    if spans["mdy"] == spans["dmy"]:
        note(
            f"Dates such as {dates[0]} were read month first, as this instrument usually writes them. "
            "If the day is first, give `Source(data, date_order='dmy')`."
        )
    return usual_order


def _span(dates: Sequence[str], order: str) -> timedelta:
    parsed = [parse_date(date, order) for date in dates]
    days = [day for day in parsed if day]
    return max(days) - min(days)
