"""The Redis ledger: what has been counted, and what has yet to be published."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import msgspec
from msgspec import Struct

from aspectstream.events import Result
from aspectstream.settings import LedgerSettings, WorkerSettings
from aspectstream.stream import windows
from aspectstream.stream.alerts.mentions import mention
from aspectstream.stream.batching import Batcher
from aspectstream.stream.layout import Layout
from aspectstream.stream.outages import REDIS
from aspectstream.stream.quotes import quote_result
from aspectstream.stream.sending import Event, Stretch
from aspectstream.stream.store import Store
from aspectstream.stream.versions import Entry
from aspectstream.stream.witness import Witness

_decode_entry = msgspec.json.Decoder(Entry).decode


class Standing(Struct, frozen=True):
    """A review in the ledger at one moment. `stored` is the entry's exact text."""

    review_id: str
    stored: str = ""
    entry: Entry | None = None
    unsent: str | None = None
    revised: str | None = None


class Change(Struct, kw_only=True, omit_defaults=True):
    """One review's part of a call of record.lua."""

    id: str
    expected: str
    entry: str
    amounts: dict[str, windows.Counts]
    unsent: str | None = None
    revised: str | None = None
    quoted: str | None = None
    mention: str | None = None


class Ledger:
    def __init__(self, store: Store, settings: LedgerSettings, worker: WorkerSettings) -> None:
        self.store = store
        self.witness = Witness(store)
        self.layout = Layout.of(settings)
        self._most_quoted = settings.quoted_reviews
        self._alert_hours = worker.alert_hours

        size, linger = worker.batch_size, worker.linger_ms / 1000
        self._read = Batcher[str, Any](self._read_all, size, linger)
        self._record = Batcher[Change, int](self._record_all, size)

    async def close(self) -> None:
        for batcher in (self._read, self._record):
            await batcher.close()

    async def read(self, review_id: str) -> Standing:
        stored, unsent, revised = await self._read(review_id)
        entry = _decode_entry(stored) if stored else None
        return Standing(review_id, stored or "", entry, unsent, revised)

    async def advance(self, standing: Standing, entry: Entry) -> bool:
        """Store the entry after a duplicate. False if another worker was first."""
        return bool(await self._record(self._change(standing, entry, None)))

    async def record(self, standing: Standing, entry: Entry, result: Result) -> str | None:
        """Store the entry, and move the totals. Returns the result to publish, if we were first."""
        change = self._change(standing, entry, result)
        if entry.revision == 1:
            change.mention = mention(entry, result.extractor.fingerprint, self._alert_hours)
        change.unsent = msgspec.json.encode(result).decode()
        change.revised = change.unsent if standing.entry else None
        return change.unsent if await self._record(change) else None

    async def restore(self, reviews: Sequence[tuple[str, Entry, Result | None]]) -> None:
        """Count reviews whose results are published already, unless the ledger has them."""
        changes = []
        for review_id, entry, result in reviews:
            changes.append(change := self._change(Standing(review_id), entry, result))
            change.mention = mention(entry, result.extractor.fingerprint if result else "", 0)
            if result and result.revision > 1:
                change.revised = msgspec.json.encode(result).decode()
        await self._record_all(changes)

    async def raise_versions(self, published: dict[str, int]) -> None:
        await self.witness.run("raise_versions", {"versions": published})

    async def confirm_results(
        self, results: Sequence[Event], landed: Iterable[Stretch]
    ) -> list[Event]:
        """Note that Kafka has the results. Returns the newer ones that must be sent after them."""
        ids, values = [one.key for one in results], [one.value.decode() for one in results]
        argument = {"ids": ids, "results": values, "landed": _encode_all(landed)}
        newer = await self.store.run("confirm_results", argument)
        return [Event(review_id, result.encode()) for review_id, result in newer]

    async def changed_windows(self, most: int) -> tuple[int, list[tuple[str, list[int]]]]:
        """The number of this turn, and each window with its four totals and its version."""
        turn, changed = await self.store.run("changed_windows", most)
        return turn, changed

    async def confirm_windows(
        self, versions: Mapping[str, int], landed: Iterable[Stretch], turn: int = 0
    ) -> None:
        published = {"windows": [*versions], "versions": [*versions.values()], "turn": turn}
        await self.store.run("confirm_windows", published | {"landed": _encode_all(landed)})

    async def claim_audit(self, seconds: int) -> bool:
        claim = partial(self.store.redis.set, self.store.key("audit"), 1, nx=True, ex=seconds)
        return bool(await REDIS.call(claim))

    async def read_checked(self) -> list[Stretch]:
        stored = await REDIS.call(partial(self.store.redis.smembers, self.store.key("checked")))
        return [msgspec.json.decode(text, type=Stretch) for text in stored]

    async def replace_checked(self, old: Iterable[Stretch], new: Iterable[Stretch]) -> None:
        await self.store.run("replace_checked", {"old": _encode_all(old), "new": _encode_all(new)})

    def _change(self, standing: Standing, entry: Entry, result: Result | None) -> Change:
        change = Change(
            id=standing.review_id,
            expected=standing.stored,
            entry=msgspec.json.encode(entry).decode(),
            amounts=windows.changes(standing.entry, entry, self.layout),
        )
        if result:
            change.quoted = quote_result(result) if self._most_quoted else ""
        return change

    async def _read_all(self, ids: list[str]) -> Any:
        return await self.witness.run("read", {"ids": ids})

    async def _record_all(self, changes: list[Change]) -> Any:
        return await self.witness.run(
            "record", {"changes": changes, "most_quoted": self._most_quoted}
        )


def _encode_all(stretches: Iterable[Stretch]) -> list[str]:
    return [msgspec.json.encode(stretch).decode() for stretch in stretches]
