"""A Redis that rolls back, offsets that retention takes, and reviews that break the engine."""

import asyncio
import json
from time import monotonic

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete
from redis.asyncio import Redis

from aspectstream.engines.protocol import EngineUnavailableError
from aspectstream.stream.kafka import connect
from aspectstream.stream.layout import LostLedgerError
from aspectstream.stream.ledger import Ledger
from aspectstream.stream.migration import open_ledger
from aspectstream.stream.rebuild import rebuild
from aspectstream.stream.redis import connect_redis
from aspectstream.stream.store import Store
from aspectstream.stream.vitals import Vitals
from tests.scripted import ScriptedEngine
from tests.shop import eventually, review


async def take_snapshot(shop):
    """Returns the call that puts Redis back, in one step, to what it holds now."""
    async with Redis.from_url(shop.ledger.redis) as client:
        dumps = {key: await client.dump(key) async for key in client.scan_iter()}

    async def roll_back():
        async with Redis.from_url(shop.ledger.redis) as client, client.pipeline() as step:
            step.flushall()
            for key, dump in dumps.items():
                step.restore(key, 0, dump)
            await step.execute()

    return roll_back


async def run_to_its_end(shop, *before):
    async with shop.worker() as worker:
        for step in before:
            await step()
        await worker


@pytest.mark.parametrize("while_running", [True, False])
async def test_a_rollback_stops_the_workers_until_a_rebuild(shop, while_running):
    await shop.send(review("r1", "The tea is good"))
    async with shop.worker():
        await shop.settle()
    roll_back = await take_snapshot(shop)
    await shop.send(review("r2", "The tea is good"))

    if while_running:
        with pytest.raises(LostLedgerError):
            await run_to_its_end(shop, shop.settle, roll_back)
    else:
        async with shop.worker():
            await shop.settle()
        await roll_back()
    with pytest.raises(LostLedgerError, match="aspectstream rebuild"):
        await run_to_its_end(shop)

    await rebuild(shop.topics, shop.ledger, print)
    await shop.send(review("r2", "The tea is good"), review("r3", "The tea is good"))
    async with shop.worker():
        await shop.settle()
    assert (await shop.totals()).total() == 2 * 3


async def test_neither_a_stalled_call_nor_a_worker_from_before_a_rebuild_closes_the_ledger(shop):
    async with connect_redis(shop.ledger) as client:
        store = Store(client, "topic")
        old, new = (Ledger(store, shop.ledger, shop.settings) for _ in range(2))
        await open_ledger(old)
        for _ in range(3):
            await old.read("r1")
        born, calls = json.loads(old.witness.testify())
        await store.run(
            "read", {"ids": [], "caller": next(iter(calls)), "answered": 0, "born": born}
        )
        await old.read("r1")

        await store.clear()
        await open_ledger(new)
        with pytest.raises(LostLedgerError):
            await old.read("r1")
        await new.witness.verify([old.witness.testify()])


async def test_offsets_lost_to_retention_are_reported(shop, caplog):
    await shop.send(review("r0", "The tea is good"), partition=0)
    async with shop.worker():
        await shop.settle()
    await shop.send(*(review(f"r{n}", "The tea is good") for n in range(1, 6)), partition=0)
    async with connect(shop.topics, {}) as broker:
        partition = TopicPartition(shop.topics.input_topic, 0)
        await broker.config.admin_client.delete_records({partition: RecordsToDelete(4)})

    async with shop.web(vitals := Vitals(600)) as web, shop.worker(vitals=vitals):
        await shop.settle()
        assert "aspectstream_lost_offsets_total 3.0" in (await web.get("/metrics")).text
    assert "REVIEWS ARE LOST: Kafka deleted the offsets 1 to 3 of partition 0" in caplog.text
    assert {result["review_id"] for result in await shop.results()} == {"r0", "r4", "r5"}


class FragileEngine(ScriptedEngine):
    """One word kills it, with all that is in flight, until it is revived."""

    dead, deaths, broken = False, 0, False

    async def revive(self):
        self.dead = False

    async def complete(self, request):
        if "poison" in request.text and not self.dead:
            self.dead, self.deaths = True, self.deaths + 1
        await asyncio.sleep(0.01)
        if self.dead or self.broken:
            self.requests.append(request)
            raise EngineUnavailableError("dead")
        return await super().complete(request)


@pytest.mark.parametrize("word", ["poison", "stuck"])
async def test_a_review_that_kills_or_hangs_the_engine_is_the_only_dead_letter(shop, word):
    teas = [review(f"r{n}", f"The tea is good {n}") for n in range(100)]
    await shop.send(
        *teas[:50], review("bad", f"The box is good. I am {word}."), *teas[50:], partition=0
    )
    engine = FragileEngine()
    async with shop.worker(engine, engine_seconds=1):
        await shop.settle()

    [letter] = await shop.dead_letters()
    assert (letter["offset"], len(await shop.results())) == (50, 100)
    assert "the engine fails on this review" in letter["reason"]
    assert engine.deaths == (4 if word == "poison" else 0)


async def test_an_engine_that_fails_everything_gets_pauses_and_causes_no_dead_letter(shop):
    engine = FragileEngine()
    engine.broken = True
    await shop.send(*(review(f"r{n}", f"The tea is good {n}") for n in range(5)))

    async def has_failed():
        return bool(engine.requests)

    async with shop.worker(engine, vitals=(vitals := Vitals(600)), max_in_flight=2):
        await eventually(has_failed)
        await asyncio.sleep(3)
        # So no outage, however long, outlasts Kafka's poll interval.
        assert monotonic() - vitals.running[0].polled_at < 2.5
        assert (vitals.why_not_live(), vitals.why_not_ready()) == (None, "waiting for the engine")
        assert len(engine.requests) < 5 * 3 + 15
        engine.broken = False
        await shop.settle()
    assert (len(await shop.results()), await shop.dead_letters()) == (5, [])
