"""The stretch of time that a query is about, in whole windows."""

from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from time import time
from typing import Annotated
from zoneinfo import ZoneInfo

from fastapi import Depends, HTTPException, Query, Request

from aspectstream.stream.calendar import Bounds, windows_between
from aspectstream.stream.layout import Layout, read_layout
from aspectstream.stream.store import Store

MOST_WINDOWS = 1500
# A finer length is chosen for as long as it gives no more windows than this.
READABLE_WINDOWS = 80
USUAL_SECONDS = 7 * 24 * 3600
_LATEST = datetime(9000, 1, 1, tzinfo=UTC).timestamp()


@dataclass(frozen=True)
class Period:
    minutes: int
    zone: str
    windows: list[Bounds]

    @property
    def since(self) -> int:
        return self.windows[0][0]

    @property
    def until(self) -> int:
        return self.windows[-1][1]

    @property
    def starts(self) -> list[int]:
        return [start for start, _ in self.windows]

    def latest(self, count: int) -> "Period":
        """This many windows up to our end, however long we are."""
        since = max(self.until - count * self.minutes * 60, 0)
        windows = windows_between(since, self.until, self.minutes, self.zone)
        return Period(self.minutes, self.zone, [*windows])


async def _store(request: Request) -> Store:
    store: Store = request.app.state.store
    return store


StoreOf = Annotated[Store, Depends(_store)]


async def _layout(store: StoreOf) -> Layout:
    layout = await read_layout(store)
    if layout is None:
        raise HTTPException(503, "Redis has no ledger for this output topic yet.")
    if not layout.is_current:
        raise HTTPException(503, "The ledger is being migrated or rebuilt.")
    return layout


LayoutOf = Annotated[Layout, Depends(_layout)]


async def _period(
    layout: LayoutOf,
    since: Annotated[datetime | None, Query(description="By default a week before `until`")] = None,
    until: Annotated[datetime | None, Query(description="Not included. By default now")] = None,
    minutes: Annotated[int | None, Query(description="By default chosen to suit")] = None,
) -> Period:
    def seconds(moment: datetime) -> int:
        return int(moment.replace(tzinfo=moment.tzinfo or ZoneInfo(layout.time_zone)).timestamp())

    end = seconds(until) if until else int(time()) + 1
    start = seconds(since) if since else max(end - USUAL_SECONDS, 0)
    if not 0 <= start < end < _LATEST:
        raise HTTPException(422, "The period must start before it ends, and after 1970.")

    lengths = layout.window_minutes
    readable = (length for length in lengths if end - start <= READABLE_WINDOWS * length * 60)
    minutes = minutes or next(readable, lengths[-1])
    if minutes not in lengths:
        raise HTTPException(422, f"The ledger's windows have {list(lengths)} minutes.")

    windows = [*islice(windows_between(start, end, minutes, layout.time_zone), MOST_WINDOWS + 1)]
    if len(windows) > MOST_WINDOWS:
        raise HTTPException(422, f"Choose a period of at most {MOST_WINDOWS} windows.")
    return Period(minutes, layout.time_zone, windows)


PeriodOf = Annotated[Period, Depends(_period)]
