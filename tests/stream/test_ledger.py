"""The ledger's rules, on real Redis."""

import asyncio
import json
from collections import Counter
from uuid import uuid4

import pytest
from aiokafka import ConsumerRecord
from hypothesis import given, settings
from hypothesis import strategies as st
from redis.asyncio import Redis

from aspectstream.errors import SettingsError
from aspectstream.reviews.fields import Fields
from aspectstream.reviews.review import Review
from aspectstream.settings import KafkaSettings, LedgerSettings, WorkerSettings
from aspectstream.stream.decoding import Decoder
from aspectstream.stream.ledger import Ledger
from aspectstream.stream.migration import open_ledger
from aspectstream.stream.pipeline import Pipeline
from aspectstream.stream.publisher import Publisher
from aspectstream.stream.quotes import Search, find_quotes
from aspectstream.stream.store import Store
from aspectstream.stream.versions import Order, Version, revise
from aspectstream.stream.vitals import Vitals
from tests.scripted import make_extractor
from tests.shop import VERDICTS, review

TEXTS = {
    "The tea is good": {"taste": "positive"},
    "The tea is bad": {"taste": "negative"},
    "The box is okay. The price is bad.": {"packaging": "neutral", "price": "negative"},
    "Hello": {},
}
NOON = 1_798_891_200_000


@pytest.fixture(scope="module")
async def client(redis):
    async with Redis.from_url(redis.url, decode_responses=True) as client:
        yield client


class Topics:
    """Stands in for Kafka, so that a test can choose when each event lands."""

    def __init__(self, client):
        self.settings = KafkaSettings(output_topic=uuid4().hex)
        self.client = client
        self.events = []

    async def open(self):
        await open_ledger(self.ledger())
        return self

    def ledger(self):
        store = Store(self.client, self.settings.output_topic)
        return Ledger(store, LedgerSettings(), WorkerSettings(linger_ms=0))

    def worker(self, gate=None, receipt=None):
        """Its events land once `gate` is set, and are acknowledged once `receipt` is."""
        events = self.events

        class Sender:
            async def send(self, topic, batch):
                if gate:
                    await gate.wait()
                events.extend(json.loads(event.value) for event in batch)
                if receipt:
                    await receipt.wait()
                return []

        ledger = self.ledger()
        publisher = Publisher(Sender(), ledger, self.settings)
        extractor = make_extractor(strategy="single")
        return Pipeline(extractor, ledger, publisher, Decoder(Fields()), Vitals(600)), publisher

    def revisions(self):
        return [event["revision"] for event in self.events if "revision" in event]

    async def totals(self, minutes=60):
        await self.worker()[1].changed_windows()
        events = [event for event in self.events if event.get("minutes") == minutes]
        windows = {(event["product_id"], event["category"]): event for event in events}
        return +Counter({(*key, v): window[v] for key, window in windows.items() for v in VERDICTS})


def record(offset, text, review_id="r1", key="own", partition=0, **fields):
    value = None if text is None else json.dumps(review(review_id, text, **fields)).encode()
    key = (review_id if key == "own" else key).encode()
    return ConsumerRecord(
        "reviews", partition, offset, NOON + offset, 0, key, value, None, 0, 0, ()
    )


async def totals_after(client, *records):
    topics = await Topics(client).open()
    pipeline, _ = topics.worker()
    for each in records:
        await pipeline.process(each)
    return await topics.totals()


def counted(*texts):
    verdicts = [pair for text in texts for pair in TEXTS[text].items()]
    return Counter((product, *pair) for pair in verdicts for product in ("B01", None))


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from([*TEXTS, None])), max_size=10),
    st.data(),
)
async def test_racing_workers_in_any_order_give_the_totals_of_a_recount(client, history, data):
    records = [
        record(offset, text, review_id, updated_at=NOON + offset)
        for offset, (review_id, text) in enumerate(history)
    ]
    topics = await Topics(client).open()

    async def work(shuffled):
        pipeline, publisher = topics.worker()
        for each in shuffled:
            await pipeline.process(each)
            await publisher.changed_windows()

    await asyncio.gather(*map(work, [data.draw(st.permutations(records)) for _ in range(2)]))

    latest = {name: text for name, text in dict(history).items() if text}
    assert await topics.totals(60) == await topics.totals(1440) == counted(*latest.values())
    quoted = {found.review_id async for found in find_quotes(topics.ledger().store, Search())}
    assert quoted == {name for name, text in latest.items() if TEXTS[text]}
    results = [event for event in topics.events if "revision" in event]
    assert len({json.dumps(r) for r in results}) == len(
        {(r["review_id"], r["revision"]) for r in results}
    )


@pytest.mark.parametrize("cancelled", [False, True])
async def test_an_old_revision_that_lands_late_is_followed_by_the_current_one(client, cancelled):
    topics = await Topics(client).open()
    gate = asyncio.Event()
    pipeline, publisher = topics.worker(gate)
    slow = asyncio.create_task(pipeline.process(record(0, "The tea is good")))
    await asyncio.sleep(0.2)
    if cancelled:
        slow.cancel()

    await topics.worker()[0].process(record(1, "The tea is bad"))
    gate.set()
    await publisher.finish(5)

    assert topics.revisions() == [2, 1, 2]


async def test_old_totals_that_land_late_are_followed_by_the_current_ones(client):
    topics = await Topics(client).open()
    pipeline, publisher = topics.worker()
    gate = asyncio.Event()
    await pipeline.process(record(0, "The tea is good"))
    slow = asyncio.create_task(topics.worker(gate)[1].changed_windows())
    await asyncio.sleep(0.2)

    await pipeline.process(record(1, "The tea is good", "r2"))
    await publisher.changed_windows()
    gate.set()
    await slow

    assert await topics.totals() == counted("The tea is good", "The tea is good")


async def test_a_late_receipt_for_current_totals_does_not_hide_old_ones_behind_them(client):
    topics = await Topics(client).open()
    pipeline, _ = topics.worker()
    gate, receipt = asyncio.Event(), asyncio.Event()
    await pipeline.process(record(0, "The tea is good"))
    old = asyncio.create_task(topics.worker(gate)[1].changed_windows())
    await asyncio.sleep(0.2)
    await pipeline.process(record(1, "The tea is good", "r2"))
    current = asyncio.create_task(topics.worker(receipt=receipt)[1].changed_windows())
    await asyncio.sleep(0.2)

    gate.set()
    await old
    receipt.set()
    await current

    assert await topics.totals() == counted("The tea is good", "The tea is good")
    assert not await client.exists(*map(topics.ledger().store.key, ("changed", "overtaken")))


async def test_a_tombstone_spares_a_review_that_came_under_another_key(client):
    by_product = record(1, "The tea is good", key="B01", partition=1)
    for records in ([by_product, record(2, None)], [record(2, None), by_product]):
        assert await totals_after(client, *records) == counted("The tea is good")


async def test_a_tombstone_deletes_a_review_from_a_clock_that_runs_ahead(client):
    ahead = record(0, "The tea is good", updated_at="2030-01-01T00:00:00Z")
    late_copy = record(2, "The tea is good", updated_at="2030-01-01T00:00:00Z")
    assert await totals_after(client, ahead, record(1, None), ahead) == Counter()
    assert await totals_after(client, ahead, record(1, None), late_copy) == Counter()


async def test_no_late_copy_undoes_a_deletion_but_a_new_posting_does(client):
    first, edit = "The tea is good", "The tea is bad"
    deleted = [record(0, first), record(1, edit), record(2, None)]
    assert await totals_after(client, *deleted, record(3, first)) == Counter()
    assert await totals_after(client, record(0, None), record(1, first)) == Counter()

    posted_again = record(3, first, updated_at=NOON + 3)
    assert await totals_after(client, *deleted, posted_again) == counted(first)


ENTRY = (
    '[1,[1798891200007,1798891200007,"reviews",0,7],'
    '"e6d313a355990ac40dce7278f3d3bd4e",true,false,"B01",1798884900000,{"taste":"positive"}]'
)


async def test_the_stored_format_is_version_2(client):
    topics = await Topics(client).open()
    await topics.worker()[0].process(record(7, "The tea is good"))

    key = topics.ledger().store.key
    assert await client.hgetall(key("reviews")) == {"r1": ENTRY}
    assert await client.hgetall(key("categories")) == {"taste": "0"}
    assert await client.hgetall(key("totals:60:B01")) == {"1798884000": "[0,1,0,0,0,1]"}
    assert await client.hgetall(key("totals:1440")) == {"1798848000": "[0,1,0,0,0,1]"}
    assert await client.hgetall(key("quotes")) == {
        "r1": '[["quoted","quoted:category:taste","quoted:product:B01"],1798884900000,"B01",'
        '[["The tea is good",[["taste","positive",[4,7],[11,15]]]]]]'
    }
    assert not await client.exists(key("unsent"), key("revised"))


async def format_1(client, more=0):
    topics = Topics(client)
    key = topics.ledger().store.key
    await client.set(key("format"), '{"version":1,"window_minutes":60}')
    await client.hset(key("reviews"), mapping={f"r{n}": ENTRY for n in range(1, more + 2)})
    await client.hset(key("unsent"), "r1", '{"revision":1,"stored":"by format 1"}')
    for product in ('"B01"', "null"):
        window = f'[{product},"taste",1798884000,1798887600]'
        await client.hset(key("windows"), window, f"[{more + 1},0,0,0,9000]")
        await client.sadd(key("changed"), window)
    return topics


async def test_a_ledger_of_format_1_opens_whole_and_gains_days(client):
    topics = await (await format_1(client)).open()
    await topics.worker()[0].process(record(7, "The tea is good"))

    assert topics.events == [{"revision": 1, "stored": "by format 1"}]
    assert await topics.totals(60) == await topics.totals(1440) == counted("The tea is good")
    assert {event["version"] for event in topics.events if event.get("minutes") == 60} == {9001}
    # The type that stops a worker of format 1 before it writes.
    assert await client.type(topics.ledger().store.key("windows")) == "string"


async def test_an_interrupted_migration_is_finished_by_racing_workers(client, monkeypatch):
    topics = await format_1(client, more=1499)
    restore = Ledger.restore

    async def die_after_a_batch(*arguments):
        await restore(*arguments)
        raise RuntimeError("killed")

    with monkeypatch.context() as patch:
        patch.setattr(Ledger, "restore", die_after_a_batch)
        with pytest.raises(RuntimeError, match="killed"):
            await topics.open()
    await asyncio.gather(topics.open(), topics.open())

    assert await topics.totals(1440) == counted(*["The tea is good"] * 1500)


async def test_only_the_latest_reviews_are_quoted(client):
    topics = await Topics(client).open()
    store = topics.ledger().store
    ledger = Ledger(store, LedgerSettings(quoted_reviews=2), WorkerSettings())
    pipeline = Pipeline(
        make_extractor(), ledger, topics.worker()[1], Decoder(Fields()), Vitals(600)
    )
    for day in (3, 1, 4, 2):
        await pipeline.process(
            record(day, "The tea is bad", f"r{day}", created_at=f"2026-12-0{day}")
        )

    assert [found.review_id async for found in find_quotes(store, Search())] == ["r4", "r3"]
    indexes = [key async for key in client.scan_iter(store.key("quoted*"))]
    assert {await client.zcard(key) for key in indexes} == {await client.hlen(store.key("quotes"))}


async def test_a_batch_may_hold_more_values_than_one_redis_command_takes(client):
    topics = await Topics(client).open()
    store = topics.ledger().store
    ledger = Ledger(store, LedgerSettings(), WorkerSettings(batch_size=5000))
    result = await make_extractor().extract("The tea is good")
    order = Order(NOON, NOON, "reviews", 0, 0)
    version = Version(review_id="", review=Review(), content_hash="", order=order, keyed=True)
    entry, result = revise(None, version, result)
    ids = [f"r{number}" for number in range(4500)]

    await ledger.restore([(name, entry, result) for name in ids[1:]])

    standings = await asyncio.gather(*map(ledger.read, ids))
    assert [standing.entry for standing in standings] == [None] + [entry] * 4499
    assert await client.zcard(store.key("quoted")) == 4499
    assert await client.llen(store.key("mentions")) == 4499


async def test_a_redis_that_may_evict_the_ledger_is_refused(client):
    await client.config_set("maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
    try:
        with pytest.raises(SettingsError, match="noeviction"):
            await Topics(client).open()
    finally:
        await client.config_set("maxmemory", "0", "maxmemory-policy", "noeviction")
