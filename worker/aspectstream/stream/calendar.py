"""Where windows start and end, by the clock of one time zone. Times are in epoch seconds."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from aspectstream.reviews.times import EPOCH

Bounds = tuple[int, int]

_WALL_EPOCH = EPOCH.replace(tzinfo=None)


def window_at(time: int, minutes: int, zone: str) -> Bounds:
    return _window_at(time - time % 60, minutes * 60, zone)


def windows_between(since: int, until: int, minutes: int, zone: str) -> Iterator[Bounds]:
    """Every window that holds a moment from `since` to just before `until`."""
    while since < until:
        start, since = window_at(since, minutes, zone)
        yield start, since


@lru_cache(8192)
def _window_at(time: int, seconds: int, zone: str) -> Bounds:
    clock = ZoneInfo(zone)
    offset = datetime.fromtimestamp(time, clock).utcoffset() or timedelta()
    number, elapsed = divmod(time + int(offset.total_seconds()), seconds)
    # When clocks go back, an hour is on the wall twice, and so are the windows within it.
    if 3600 % seconds == 0:
        return time - elapsed, time - elapsed + seconds

    # Longer windows stretch and shrink with the clock: a day may have 23 or 25 hours.
    def edge(number: int) -> int:
        wall = _WALL_EPOCH + timedelta(seconds=number * seconds)
        return int(wall.replace(tzinfo=clock).timestamp())

    reach = 3600 // seconds + 1
    edges = [edge(near) for near in range(number - reach, number + reach + 2)]
    return max(at for at in edges if at <= time), min(at for at in edges if at > time)
