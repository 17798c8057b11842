"""One pipeline's keys in Redis, and the scripts that change them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
from redis.asyncio import Redis

from aspectstream.concurrency import in_batches
from aspectstream.stream.outages import REDIS

_BATCH = 500
_LUA = {path.stem: path.read_text("utf-8") for path in Path(__file__).parent.glob("lua/*.lua")}
_PRELUDE = _LUA.pop("prelude")


class Store:
    def __init__(self, redis: Redis, output_topic: str) -> None:
        self.redis: Any = redis
        self._prefix = f"aspectstream:{{{output_topic}}}:"
        self._scripts = {name: redis.register_script(_PRELUDE + lua) for name, lua in _LUA.items()}

    def key(self, name: str) -> str:
        return self._prefix + name

    async def clear(self, but: Iterable[str] = ()) -> None:
        kept = {*map(self.key, but)}
        async for keys in in_batches(self.redis.scan_iter(self.key("*"), count=_BATCH), _BATCH):
            if stale := set(keys) - kept:
                await self.redis.unlink(*stale)

    async def run(self, script: str, argument: object) -> Any:
        # Every script is safe to repeat, which matters when only its reply was lost.
        packed = msgspec.msgpack.encode(argument)
        return await REDIS.call(lambda: self._scripts[script]([self._prefix], [packed]))
