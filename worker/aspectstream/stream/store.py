"""One pipeline's keys in Redis, and the scripts that change them."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec
from redis.asyncio import Redis
from redis.exceptions import RedisError

from aspectstream.concurrency import in_batches
from aspectstream.errors import AspectstreamError, SettingsError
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


@asynccontextmanager
async def connect_redis(url: str) -> AsyncIterator[Redis]:
    try:
        # Part of such a password would pass for the host, which errors name.
        if "@" in "".join(urlsplit(url)[2:]):
            raise ValueError
        redis = Redis.from_url(url, decode_responses=True, socket_timeout=10)
    except ValueError:
        raise SettingsError(
            "--redis must be a URL such as redis://127.0.0.1:6379/0, with its password URL-encoded"
        ) from None
    try:
        async with redis:
            yield redis
    except RedisError as error:
        raise AspectstreamError(f"Redis: {error}") from error
