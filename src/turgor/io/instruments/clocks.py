"""Whether instruments wrote the day or the month first, settled once for all the files of a run."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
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
    orders: dict[tuple[str, str | None], str | None] = field(default_factory=dict)

    def times(self, scans: Scans, format: str, stated: str | None) -> list[str]:
        """As 2024-07-31T09:30:00, or as written if nothing settles their order."""
        order = scans.date_order or stated
        if not order and len(orders_that_fit(scans.times)) > 1:
            if (key := (format, scans.usual_date_order)) not in self.orders:
                self.orders[key] = _settle(sorted(self._dates[format]), scans.usual_date_order)
            order = self.orders[key]
        return iso_times(scans.times, order)

    @cached_property
    def _dates(self) -> dict[str | None, set[str]]:
        """By format, as two instruments may be set differently. Only the files' heads are read."""
        dates: dict[str | None, set[str]] = defaultdict(set)
        for path in self.paths:
            with suppress(InputError):
                start = head(path)
                lines = b" ".join(filter(_CLOCK_LINE.match, start.splitlines()[:_HEADER_LINES]))
                dates[format_of(path, start)] |= {date[0].decode() for date in _DATE.finditer(lines)}
        return dates


def _settle(dates: Sequence[str], usual: str | None) -> str | None:
    if len(orders := orders_that_fit(dates)) < 2:
        return orders[0] if dates and orders else None

    def span(order: str) -> timedelta:
        days = [day for date in dates if (day := parse_date(date, order))]
        return max(days) - min(days)

    # Read month first, three days in a row would fall in three months.
    if usual is None or span(usual) > 2 * min(map(span, orders)):
        return None
    if max(map(span, orders)) <= 2 * span(usual):
        note(
            f"Dates such as {dates[0]} were read month first, as this instrument usually writes them. "
            "If the day is first, give `Source(data, date_order='dmy')`."
        )
    return usual
