"""The Redis ledger: what has been counted, and what has yet to be published."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from redis.asyncio import Redis

from aspectstream.errors import AspectstreamError, SettingsError
from aspectstream.settings import WorkerSettings
from aspectstream.stream import windows
from aspectstream.stream.batching import Batcher
from aspectstream.stream.outages import REDIS
from aspectstream.stream.versions import Entry

log = logging.getLogger(__name__)

FORMAT_VERSION = 1

_LUA = {path.stem: path.read_text("utf-8") for path in Path(__file__).parent.glob("lua/*.lua")}
_KEYS = ("reviews", "unsent", "revised", "windows", "changed", "format")

_LOST = (
    "Redis has lost the ledger of this output topic, so reviews could count twice: "
    "restore Redis, or start again on a new --output-topic"
)

_decode_entry = msgspec.json.Decoder(Entry).decode


class Standing(Struct, frozen=True):
    """A review in the ledger at one moment. `stored` is the entry's exact text."""

    review_id: str
    stored: str
    entry: Entry | None
    unsent: str | None
    revised: str | None


class Ledger:
    def __init__(self, redis: Redis, output_topic: str, settings: WorkerSettings) -> None:
        self._redis = redis
        self._prefix = f"aspectstream:{{{output_topic}}}"
        self._keys = [f"{self._prefix}:{name}" for name in _KEYS]
        self._scripts = {name: redis.register_script(source) for name, source in _LUA.items()}
        self._window_minutes = settings.window_minutes

        size, linger = settings.batch_size, settings.linger_ms / 1000
        self._read = Batcher[str, Any](partial(self._run, "read"), size, linger)
        self._record = Batcher[Any, int](self._record_all, size)
        self._confirm = Batcher[Any, str | None](partial(self._run, "confirm_results"), size)

    async def open(self, *, must_exist: bool = False) -> None:
        """Refuse a Redis or a ledger on which totals could go wrong."""
        server = await REDIS.call(self._redis.info)
        if server["maxmemory"] and server["maxmemory_policy"].startswith("allkeys"):
            raise SettingsError("Redis may evict the ledger: set maxmemory-policy to noeviction")
        if not server["aof_enabled"]:
            log.warning("Redis has appendonly off, so a crash would lose recent counts")

        ours = {"version": FORMAT_VERSION, "window_minutes": self._window_minutes}
        key = f"{self._prefix}:format"
        if not must_exist:
            await REDIS.call(lambda: self._redis.set(key, msgspec.json.encode(ours), nx=True))
        if not (stored := await REDIS.call(lambda: self._redis.get(key))):
            raise AspectstreamError(_LOST)

        theirs = msgspec.json.decode(stored)
        if theirs["version"] != FORMAT_VERSION:
            raise SettingsError(f"the ledger has format {theirs['version']}: upgrade aspectstream")
        if theirs["window_minutes"] != self._window_minutes:
            raise SettingsError(
                f"the ledger has windows of {theirs['window_minutes']} minutes: "
                "keep that --window-minutes, or choose a new --output-topic"
            )

    async def close(self) -> None:
        for batcher in (self._read, self._record, self._confirm):
            await batcher.close()

    async def read(self, review_id: str) -> Standing:
        stored, unsent, revised = await self._read(review_id)
        entry = _decode_entry(stored) if stored else None
        return Standing(review_id, stored or "", entry, unsent, revised)

    async def record(self, standing: Standing, entry: Entry, result: str | None = None) -> bool:
        """Store the entry and its result, and move the totals. False if another was first."""
        amounts = windows.changes(standing.entry, entry, self._window_minutes * 60)
        stored = msgspec.json.encode(entry).decode()
        change = (standing.review_id, standing.stored, stored, result or "", amounts)
        return bool(await self._record(change))

    async def confirm_result(self, review_id: str, result: str) -> str | None:
        """Note that Kafka has the result. Returns a newer one, if that must be sent after it."""
        return await self._confirm((review_id, result))

    async def changed_windows(self, most: int) -> list[tuple[str, str]]:
        return [(key, totals) for key, totals in await self._run("changed_windows", most)]

    async def confirm_windows(self, published: Sequence[tuple[str, str]]) -> None:
        await self._run("confirm_windows", published)

    async def _record_all(self, changes: list[Any]) -> Sequence[int]:
        outcomes: Sequence[int] | None = await self._run("record", changes)
        if outcomes is None:
            raise AspectstreamError(_LOST)
        return outcomes

    async def _run(self, script: str, argument: object) -> Any:
        # Every script is safe to repeat, which matters when only its reply was lost.
        packed = msgspec.msgpack.encode(argument)
        return await REDIS.call(lambda: self._scripts[script](self._keys, [packed]))
