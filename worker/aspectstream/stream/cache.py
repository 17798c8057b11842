"""The sentence cache that all workers and pipelines share: offsets and labels, but no text."""

from contextlib import suppress

import msgspec
from redis.asyncio import Redis
from redis.exceptions import RedisError

from aspectstream.extraction.extractor import Reading
from aspectstream.stream.batching import Batcher

KEY = "aspectstream:sentences:1"

_BATCH_SIZE = 512
_decode = msgspec.json.Decoder(tuple[str, Reading]).decode


class RedisSentenceCache:
    """Each sentence has one of `size` slots, and replaces whatever was there.

    So the cache is bounded on a Redis that evicts nothing, as the ledger's must be.
    """

    def __init__(self, redis: Redis, size: int) -> None:
        self._redis = redis
        self._size = size
        self._get = Batcher(self._get_all, _BATCH_SIZE)
        self._put = Batcher(self._put_all, _BATCH_SIZE)

    async def get(self, key: bytes) -> Reading | None:
        with suppress(RedisError, msgspec.DecodeError):
            owner, reading = _decode(await self._get(self._slot(key)) or "")
            if owner == key.hex():
                return reading
        return None

    async def put(self, key: bytes, reading: Reading) -> None:
        with suppress(RedisError):
            await self._put((self._slot(key), msgspec.json.encode((key.hex(), reading))))

    async def close(self) -> None:
        await self._get.close()
        await self._put.close()

    def _slot(self, key: bytes) -> str:
        return str(int.from_bytes(key) % self._size)

    async def _get_all(self, slots: list[str]) -> list[bytes | str | None]:
        return await self._redis.hmget(KEY, slots)

    async def _put_all(self, entries: list[tuple[str, bytes]]) -> list[None]:
        await self._redis.hset(KEY, items=[part for entry in entries for part in entry])
        return [None] * len(entries)
