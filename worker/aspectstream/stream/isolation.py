"""Tells a request that breaks the engine from an engine that is broken."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from aspectstream.engines.protocol import (
    Completion,
    Engine,
    EngineUnavailableError,
    Prefix,
    Request,
)
from aspectstream.errors import ReviewError
from aspectstream.stream.outages import ENGINE

log = logging.getLogger(__name__)

FAILURES_ALONE = 3
GOOD_ANSWERS_BETWEEN = 3


class IsolatingEngine:
    """A request that fails is tried again alone, between requests that are known to be good."""

    def __init__(self, engine: Engine, known_good: Request, patience: float) -> None:
        self.model, self.identity = engine.model, engine.identity
        self.concurrency = engine.concurrency
        self._engine = engine
        self._known_good = known_good
        self._patience = patience
        self._door = asyncio.Lock()
        self._reviving = asyncio.Lock()
        self._inside = 0
        self._empty = asyncio.Event()

    async def pin(self, prefixes: Sequence[Prefix]) -> None:
        await self._engine.pin(prefixes)

    async def revive(self) -> None:
        async with self._reviving:
            await self._engine.revive()

    def abandon(self) -> None:
        self._engine.abandon()

    async def complete(self, request: Request) -> Completion:
        with suppress(EngineUnavailableError):
            async with self._together():
                return await self._ask(request)

        with ENGINE.outage():
            async with self._alone():
                failures = 0
                await ENGINE.call(self._prove_health)
                while failures < FAILURES_ALONE:
                    with suppress(EngineUnavailableError):
                        return await self._ask_alone(request)
                    try:
                        await self._prove_health()
                        failures += 1
                    except EngineUnavailableError:
                        # An engine that also fails the good request proves nothing of this one.
                        failures = 0
                        await ENGINE.call(self._prove_health)
        log.warning("A review makes the engine fail, so it becomes a dead letter")
        raise ReviewError("the engine fails on this review, also alone, while it answers others")

    async def _ask(self, request: Request) -> Completion:
        try:
            async with asyncio.timeout(self._patience):
                return await self._engine.complete(request)
        except TimeoutError:
            raise _SilenceError(f"no answer in {self._patience:.0f} seconds") from None

    async def _ask_alone(self, request: Request) -> Completion:
        try:
            return await self._ask(request)
        except _SilenceError:
            self._engine.abandon()
            raise

    async def _prove_health(self) -> None:
        await ENGINE.call(self.revive)
        for _ in range(GOOD_ANSWERS_BETWEEN):
            await self._ask_alone(self._known_good)

    @asynccontextmanager
    async def _together(self) -> AsyncIterator[None]:
        async with self._door:
            self._inside += 1
            self._empty.clear()
        try:
            yield
        finally:
            self._inside -= 1
            if not self._inside:
                self._empty.set()

    @asynccontextmanager
    async def _alone(self) -> AsyncIterator[None]:
        async with self._door:
            await self._empty.wait()
            yield


class _SilenceError(EngineUnavailableError):
    pass
