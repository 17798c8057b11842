"""Micro-batches: each review awaits its own answer, while Redis sees one call for many."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Generic, TypeVar

from aspectstream.concurrency import cancel

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


class Batcher(Generic[Item, Outcome]):
    """Hands items to `handle`, in order, once `size` have gathered or `linger` has passed."""

    def __init__(
        self,
        handle: Callable[[list[Item]], Awaitable[Sequence[Outcome]]],
        size: int,
        linger: float = 0,
    ) -> None:
        self._handle = handle
        self._size = size
        self._linger = linger
        self._waiting: list[tuple[Item, asyncio.Future[Outcome]]] = []
        self._full = asyncio.Event()
        self._sender: asyncio.Task[None] | None = None

    def __call__(self, item: Item) -> asyncio.Future[Outcome]:
        future = asyncio.get_running_loop().create_future()
        self._waiting.append((item, future))
        if len(self._waiting) >= self._size:
            self._full.set()
        if self._sender is None or self._sender.done():
            self._sender = asyncio.create_task(self._send_all())
        return future

    async def drain(self) -> None:
        """An item is handled even if its caller has been cancelled."""
        if self._sender:
            await asyncio.wait([self._sender])

    async def close(self) -> None:
        await cancel([self._sender] if self._sender else [])

    async def _send_all(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._full.wait(), self._linger)
        while self._waiting:
            batch, self._waiting = self._waiting[: self._size], self._waiting[self._size :]
            await self._send(batch)
        self._full.clear()

    async def _send(self, batch: list[tuple[Item, asyncio.Future[Outcome]]]) -> None:
        try:
            outcomes = await self._handle([item for item, _ in batch])
        except Exception as error:
            for _, future in batch:
                if not future.cancelled():
                    future.set_exception(error)
        else:
            for (_, future), outcome in zip(batch, outcomes, strict=True):
                if not future.cancelled():
                    future.set_result(outcome)
