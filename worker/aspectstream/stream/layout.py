"""What a ledger was started with, which every worker on it must keep."""

import logging
from typing import Literal

import msgspec
from msgspec import Struct

from aspectstream.errors import AspectstreamError, SettingsError
from aspectstream.settings import LedgerSettings
from aspectstream.stream.outages import REDIS
from aspectstream.stream.store import Store

log = logging.getLogger(__name__)

FORMAT_VERSION = 2

State = Literal["open", "migrating", "rebuilding", "damaged"]


class LostLedgerError(AspectstreamError):
    def __init__(self) -> None:
        super().__init__(
            "Redis has lost the ledger of this output topic, or holds only a part of it, so "
            "reviews could count twice: stop all workers, and run `aspectstream rebuild`"
        )


class Layout(Struct, frozen=True, kw_only=True):
    version: int = FORMAT_VERSION
    window_minutes: tuple[int, ...]
    time_zone: str = "UTC"
    state: State = "open"

    @property
    def is_current(self) -> bool:
        return (self.version, self.state) == (FORMAT_VERSION, "open")

    @classmethod
    def of(cls, settings: LedgerSettings, state: State = "open") -> "Layout":
        minutes = tuple(sorted(set(settings.window_minutes)))
        return cls(window_minutes=minutes, time_zone=settings.time_zone, state=state)


async def read_layout(store: Store) -> Layout | None:
    if not (text := await store.redis.get(store.key("format"))):
        return None
    stored = msgspec.json.decode(text)
    if stored["version"] > FORMAT_VERSION:
        raise SettingsError(f"the ledger has format {stored['version']}: upgrade aspectstream")
    if stored["version"] == 1:
        return Layout(version=1, window_minutes=(stored["window_minutes"],))
    return msgspec.convert(stored, Layout)


async def write_layout(store: Store, layout: Layout, *, only_if_new: bool = False) -> None:
    encoded = msgspec.json.encode(layout)
    await REDIS.call(lambda: store.redis.set(store.key("format"), encoded, nx=only_if_new))


async def check_server(store: Store) -> None:
    server = await REDIS.call(store.redis.info)
    if server["maxmemory"] and server["maxmemory_policy"].startswith("allkeys"):
        raise SettingsError("Redis may evict the ledger: set maxmemory-policy to noeviction")
    if not server["aof_enabled"]:
        log.warning("Redis has appendonly off, so a crash would lose recent counts")


async def check_layout(store: Store, ours: Layout, *, must_exist: bool) -> Layout:
    """The stored layout, which is ours for a new ledger. Refuses one that could count wrongly."""
    if not must_exist:
        await write_layout(store, ours, only_if_new=True)
    theirs = await REDIS.call(lambda: read_layout(store))
    if theirs is None or theirs.state in ("rebuilding", "damaged"):
        raise LostLedgerError

    # The migration counts every review again, so it can add lengths.
    added = set(ours.window_minutes) if theirs.version == 1 else set()
    lengths = set(theirs.window_minutes) | added
    if (lengths, theirs.time_zone) != (set(ours.window_minutes), ours.time_zone):
        minutes = " and ".join(map(str, theirs.window_minutes))
        raise SettingsError(
            f"the ledger has windows of {minutes} minutes in {theirs.time_zone}: keep that "
            "--window-minutes and --time-zone, or replay into a new output topic"
        )
    return theirs
