"""Whether instruments wrote the day or the month first. All the files of one format in a run have one order."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from turgor.core.errors import InputError
from turgor.core.progress import note
from turgor.design.dates import iso_times, orders_that_fit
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
    """The only order that all the dates fit.

    Failing that, a single date is read as the instrument usually writes it, which can't put any scans out of sequence.
    Several stay as written, and whatever needs their sequence asks for `date_order=`.
    """
    orders = orders_that_fit(dates)
    if dates and len(orders) == 1:
        return orders[0]
    if len(dates) != 1 or usual_order not in orders:
        return None
    note(
        f"The date {dates[0]} was read month first, as this instrument usually writes it. "
        "If the day is first, give `Source(data, date_order='dmy')`."
    )
    return usual_order
