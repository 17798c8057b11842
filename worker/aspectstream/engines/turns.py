"""View-by-view scheduling, for prefixes that the cache cannot hold all at once."""

import asyncio
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager


class _Turn:
    def __init__(self, key: Hashable) -> None:
        self.key = key
        self.members = 0
        self.started = asyncio.Event()


class Turns:
    """Lets the holders of one key run together, and one key run at a time, oldest first."""

    def __init__(self) -> None:
        self._queue: list[_Turn] = []

    @asynccontextmanager
    async def take(self, key: Hashable) -> AsyncIterator[None]:
        turn = self._join(key)
        try:
            await turn.started.wait()
            yield
        finally:
            turn.members -= 1
            if not turn.members:
                self._queue.remove(turn)
                self._start_next()

    def _join(self, key: Hashable) -> _Turn:
        # The running turn is closed to newcomers once others wait, or it might never end.
        joinable = self._queue[1:] or self._queue
        turn = next((turn for turn in joinable if turn.key == key), None)
        if turn is None:
            turn = _Turn(key)
            self._queue.append(turn)
            self._start_next()
        turn.members += 1
        return turn

    def _start_next(self) -> None:
        if self._queue:
            self._queue[0].started.set()
