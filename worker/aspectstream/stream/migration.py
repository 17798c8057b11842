"""Opens a ledger, and brings one of format 1 up to date. Any number of workers may, at once."""

import logging
from collections.abc import AsyncIterator

import msgspec
from msgspec.structs import replace

from aspectstream.stream.layout import check_layout, check_server
from aspectstream.stream.ledger import Ledger
from aspectstream.stream.outages import REDIS
from aspectstream.stream.store import Store
from aspectstream.stream.versions import Entry
from aspectstream.stream.windows import Place

log = logging.getLogger(__name__)

_BATCH = 500


async def open_ledger(ledger: Ledger, *, must_exist: bool = False) -> None:
    """Refuse a Redis or a ledger on which totals could go wrong."""
    await check_server(ledger.store)
    stored = await check_layout(ledger.store, ledger.layout, must_exist=must_exist)
    while not stored.is_current:
        log.info("Migrating the ledger to format %d", ledger.layout.version)
        await REDIS.call(lambda: _migrate(ledger))
        stored = await check_layout(ledger.store, ledger.layout, must_exist=True)
    await ledger.witness.begin()


async def _migrate(ledger: Ledger) -> None:
    """Every step is safe to repeat, so an interrupted migration goes on with the next worker."""
    store = ledger.store
    migrating = replace(ledger.layout, state="migrating")
    await store.run("leave_format_1", msgspec.json.encode(migrating).decode())
    await check_layout(store, ledger.layout, must_exist=True)

    async for entries in _drain(store, "reviews:1"):
        await ledger.restore(
            [(name, msgspec.json.decode(text, type=Entry), None) for name, text in entries.items()]
        )
    async for totals in _drain(store, "windows:1"):
        versions = {_place(key): msgspec.json.decode(text)[-1] for key, text in totals.items()}
        await ledger.raise_versions(versions)
    await store.run("finish_migration", msgspec.json.encode(ledger.layout).decode())


async def _drain(store: Store, name: str) -> AsyncIterator[dict[str, str]]:
    """A hash's fields, in batches. Each batch is deleted once it has been dealt with."""
    key, cursor = store.key(name), 0
    while await store.redis.exists(key):
        cursor, fields = await store.redis.hscan(key, cursor, count=_BATCH)
        if fields:
            yield fields
            await store.redis.hdel(key, *fields)


def _place(key: str) -> str:
    product_id, category, start, end = msgspec.json.decode(key)
    return Place(product_id, category, start, end, (end - start) // 60).encode()
