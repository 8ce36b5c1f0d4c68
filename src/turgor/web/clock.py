"""The grower's own time, which need not be the server's. Stored times are local, with no zone."""

from contextvars import ContextVar
from datetime import date, datetime, timedelta, timezone
from typing import Annotated

from fastapi import Header, Query

_MAX_OFFSET_MINUTES = 14 * 60
_DESCRIPTION = "The grower's time zone, in minutes east of UTC. Default: the server's."
# Each request has its own value.
_zone: ContextVar[timezone | None] = ContextVar("zone", default=None)


async def use_growers_zone(
    x_utc_offset: Annotated[
        int | None, Header(ge=-_MAX_OFFSET_MINUTES, le=_MAX_OFFSET_MINUTES, description=_DESCRIPTION)
    ] = None,
    utc_offset: Annotated[
        int | None, Query(ge=-_MAX_OFFSET_MINUTES, le=_MAX_OFFSET_MINUTES, description="The same, for a link.")
    ] = None,
) -> None:
    """Runs before every request. It is async so that the handler, in whichever thread, inherits the zone."""
    minutes = x_utc_offset if utc_offset is None else utc_offset
    _zone.set(None if minutes is None else timezone(timedelta(minutes=minutes)))


def now() -> datetime:
    return datetime.now(_zone.get()).replace(tzinfo=None, microsecond=0)


def today() -> date:
    return now().date()


def local(time: datetime) -> datetime:
    """A time that names another zone, as the grower's clock showed it."""
    zone = _zone.get()
    if zone and time.tzinfo and date.min.year < time.year < date.max.year:
        time = time.astimezone(zone)
    return time.replace(tzinfo=None, microsecond=0)
