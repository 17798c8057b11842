"""Notices a Redis that has gone back in time, as after a crash or a failover.

Each worker numbers its calls, and the ledger keeps the last number. The worker remembers that
number and leaves it with its committed offsets, so a ledger with a lower one has lost something.
"""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from time import time_ns
from typing import Any
from uuid import uuid4

import msgspec
from msgspec import Struct

from aspectstream.stream.layout import LostLedgerError
from aspectstream.stream.store import Store


class Testimony(Struct, frozen=True, array_like=True):
    """The metadata of a committed offset, and so a stored format."""

    born: int
    """When the ledger began. What was seen of an earlier one, before a rebuild, is void."""
    calls: dict[str, int]


class Witness:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._name = uuid4().hex[:12]
        self._born = 0
        self._answered = Counter[str]()

    async def begin(self) -> None:
        self._born = int(await self._store.run("born", str(time_ns() // 1_000_000)))

    async def run(self, script: str, argument: dict[str, Any]) -> Any:
        """Calls of one script must not overlap, so that each vouches for all before it."""
        caller = f"{self._name}:{script}"
        call = {"caller": caller, "answered": self._answered[caller], "born": self._born}
        reply = await self._store.run(script, argument | call if self._born else argument)
        if reply is None:
            raise LostLedgerError
        self._answered[caller] += 1
        return reply

    def testify(self) -> str:
        return msgspec.json.encode(Testimony(self._born, self._answered)).decode()

    async def verify(self, others: Iterable[str] = ()) -> None:
        """Raises LostLedgerError, and closes the ledger, if it lacks what anyone has seen."""
        testimonies = []
        for text in {self.testify(), *others}:
            # An offset may have been set by hand, or by a release that left nothing with it.
            with suppress(msgspec.DecodeError):
                testimonies.append(msgspec.json.decode(text, type=Testimony))
        if not await self._store.run("verify", testimonies):
            raise LostLedgerError
