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
from aspectstream.settings import KafkaSettings, WorkerSettings
from aspectstream.stream.ledger import Ledger
from aspectstream.stream.pipeline import Pipeline
from aspectstream.stream.publisher import Publisher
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
        await Ledger(self.client, self.settings.output_topic, WorkerSettings()).open()
        return self

    def worker(self, gate=None):
        events = self.events

        class Broker:
            async def publish(self, value, topic, **_):
                if gate:
                    await gate.wait()
                events.append(json.loads(value))

        ledger = Ledger(self.client, self.settings.output_topic, WorkerSettings(linger_ms=0))
        publisher = Publisher(Broker(), ledger, self.settings)
        return Pipeline(make_extractor(strategy="single"), ledger, publisher, Fields()), publisher

    def revisions(self):
        return [event["revision"] for event in self.events if "revision" in event]

    async def totals(self):
        await self.worker()[1].changed_windows()
        windows = {(e["product_id"], e["category"]): e for e in self.events if "version" in e}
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

    assert await topics.totals() == counted(*filter(None, dict(history).values()))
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


async def test_the_stored_format_is_version_1(client):
    topics = await Topics(client).open()
    await topics.worker()[0].process(record(7, "The tea is good"))

    prefix = f"aspectstream:{{{topics.settings.output_topic}}}"
    assert await client.hgetall(f"{prefix}:reviews") == {
        "r1": '[1,[1798891200007,1798891200007,"reviews",0,7],'
        '"e6d313a355990ac40dce7278f3d3bd4e",true,false,"B01",1798884900000,{"taste":"positive"}]'
    }
    assert await client.hgetall(f"{prefix}:windows") == {
        '["B01","taste",1798884000,1798887600]': "[1,0,0,0,1]",
        '[null,"taste",1798884000,1798887600]': "[1,0,0,0,1]",
    }
    assert not await client.exists(f"{prefix}:unsent", f"{prefix}:revised")


async def test_a_redis_that_may_evict_the_ledger_is_refused(client):
    await client.config_set("maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
    try:
        with pytest.raises(SettingsError, match="noeviction"):
            await Ledger(client, "evicting", WorkerSettings()).open()
    finally:
        await client.config_set("maxmemory", "0", "maxmemory-policy", "noeviction")
