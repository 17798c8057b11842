"""The guarantees, on real Kafka and Redis."""

import asyncio
import base64
import json
import logging
import os
import signal
from collections import Counter
from pathlib import Path

import jsonschema
import pytest
from aiokafka import AIOKafkaProducer
from aiokafka.admin import NewTopic
from aiokafka.record.default_records import (
    _DefaultRecordBatchBuilderPy as DefaultRecordBatchBuilderPy,
)
from redis.asyncio import Redis

from aspectstream.errors import AspectstreamError, SettingsError
from aspectstream.reviews.fields import Fields
from aspectstream.reviews.review import Review
from aspectstream.stream.kafka import connect
from aspectstream.stream.ledger import Ledger
from aspectstream.stream.publisher import Publisher
from aspectstream.stream.send import send_reviews
from tests.scripted import ScriptedEngine
from tests.shop import Shop, eventually, review

HOUR = "2027-01-02T10:00:00Z"


def both(category, verdict, count=1):
    return Counter({(product, category, HOUR, verdict): count for product in ("B01", None)})


async def test_a_review_gives_the_documented_result_and_windows(shop):
    await shop.send(review("r1", "<b>Hm.</b> The zipper is bad 😞", rating=2), partition=1)
    async with shop.worker():
        await shop.settle()

    [record] = await shop.read(shop.topics.output_topic)
    result = json.loads(record.value)
    assert record.key == b"r1"
    assert (result["schema"], result["revision"], result["product_id"]) == (1, 1, "B01")
    assert (result["source"]["partition"], result["source"]["offset"]) == (1, 0)
    assert result["categories"] == {"durability": "negative"}
    assert result["opinions"] == [
        {
            "category": "durability",
            "polarity": "negative",
            "agreement": 1.0,
            "aspect": {"text": "zipper", "field": "text", "start": 15, "end": 21},
            "opinion": {"text": "bad", "field": "text", "start": 25, "end": 28},
            "sentence": {"text": "The zipper is bad 😞", "field": "text", "start": 11, "end": 30},
        }
    ]
    assert await shop.totals() == both("durability", "negative")


async def test_published_events_follow_their_schemas(shop):
    await shop.send(review("r1", "The tea is good"), b"{", headers=[("trace", b"\xff")])
    async with shop.worker():
        await shop.settle()

    topics = shop.topics
    names = {
        topics.output_topic: "result",
        topics.windows_topic: "window",
        topics.dead_letters_topic: "dead-letter",
    }
    for topic, name in names.items():
        schema = json.loads(Path(f"schemas/{name}.schema.json").read_bytes())  # noqa: ASYNC240
        record, *_ = await shop.read(topic)
        jsonschema.validate(json.loads(record.value), schema)


async def test_a_burst_of_10000_reviews_gives_10000_distinct_results(shop):
    await shop.send(*(review(f"r{n}", f"The tea is good, I have {n}.") for n in range(10_000)))
    async with shop.worker(method={"strategy": "single"}):
        await shop.settle(120)

    assert sorted(result["review_id"] for result in await shop.results()) == sorted(
        f"r{n}" for n in range(10_000)
    )
    assert await shop.totals() == both("taste", "positive", 10_000)


async def test_a_resent_review_is_neither_counted_nor_analysed_again(shop):
    engine = ScriptedEngine()
    async with shop.worker(engine):
        await shop.send(review("r1", "The tea is good"), review("r1", "The tea is good"))
        await shop.settle()
        await shop.send(review("r1", "The tea is good"), key=b"another partition")
        await shop.settle()

    assert len(await shop.results()) == 1
    assert await shop.totals() == both("taste", "positive")
    assert len(engine.requests) == 2


async def test_two_customers_may_write_the_same_words(shop):
    await shop.send({"text": "The tea is good"}, {"text": "The tea is good"}, {"text": ""})
    async with shop.worker():
        await shop.settle()

    assert len({result["review_id"] for result in await shop.results()}) == 3
    totals = await shop.totals()
    assert totals.total() == 2
    assert {product for product, *_ in totals} == {None}


async def test_an_edit_replaces_the_counts_and_an_older_version_does_not(shop):
    await shop.send(
        review("r1", "The tea is good", updated_at="2024-01-02T11:00:00Z"),
        review("r1", "The price is bad", updated_at="2024-01-02T13:00:00Z"),
        review("r1", "The box is okay", updated_at="2024-01-02T12:00:00Z"),
    )
    async with shop.worker():
        await shop.settle()

    assert {result["revision"] for result in await shop.results()} == {1, 2}
    assert await shop.totals() == both("price", "negative")


async def test_a_tombstone_retracts_a_review_and_a_late_copy_does_not_restore_it(shop):
    async with shop.worker():
        await shop.send(review("r1", "The tea is good"))
        await shop.settle()
        await shop.send(None, review("r1", "The tea is good"), key=b"r1")
        await shop.settle()

    _, deletion, *repeats = await shop.results()
    assert all(repeat == deletion for repeat in repeats)
    assert (deletion["revision"], deletion["deleted"], deletion["opinions"]) == (2, True, [])
    assert await shop.totals() == Counter()


async def test_a_bad_record_is_a_dead_letter_and_its_neighbours_go_through(shop):
    bad = [b"\xff\xfe", b'{"text": "secret', b'{"other": 1}', b"[]", b""]
    await shop.send(review("r1", "The tea is good"), *bad, partition=0)
    await shop.send(
        review("r2", "The tea is good"),
        partition=0,
        headers=[("a", b"\xff"), ("b", None), ("reply_to", b"x")],
    )
    await shop.send(review("r3", "Hi. " * 3000), partition=0)
    async with shop.worker():
        await shop.settle()

    letters = sorted(await shop.dead_letters(), key=lambda letter: letter["offset"])
    assert [letter["offset"] for letter in letters] == [1, 2, 3, 4, 5, 7]
    assert [base64.b64decode(letter["value"]) for letter in letters[:5]] == bad
    assert "not valid JSON" in letters[1]["reason"]
    assert "more than 2000 sentences" in letters[5]["reason"]
    assert await shop.totals() == both("taste", "positive", 2)


async def test_a_dead_letter_that_the_broker_refuses_still_says_where_the_record_is(kafka, redis):
    shop = Shop(kafka.address, redis.url)
    small = NewTopic(
        shop.topics.dead_letters_topic, 3, 1, topic_configs={"max.message.bytes": "2000"}
    )
    async with connect(shop.topics, {}) as broker:
        await broker.config.admin_client.create_topics([small])
    await shop.create_topics()

    await shop.send(os.urandom(50_000), partition=2)
    async with shop.worker():
        await shop.settle()

    [letter] = await shop.dead_letters()
    assert (letter["partition"], letter["offset"], letter["value"]) == (2, 0, None)


async def test_an_aborted_transaction_is_not_counted(shop):
    producer = AIOKafkaProducer(bootstrap_servers=shop.topics.kafka, transactional_id="shop")
    async with producer:
        await producer.begin_transaction()
        aborted = json.dumps(review("aborted", "The tea is bad")).encode()
        await producer.send_and_wait(shop.topics.input_topic, aborted, partition=0)
        await producer.abort_transaction()
    await shop.send(review("r1", "The tea is good"), partition=0)
    async with shop.worker():
        await shop.has_results(1)

    assert [result["review_id"] for result in await shop.results()] == ["r1"]


async def test_sent_reviews_are_read_whatever_fields_the_worker_expects(shop):
    await send_reviews([Review(review_id="r1", text="The tea is good", author="Jo")], shop.topics)
    await shop.send({"id": "r2", "body": {"words": "The tea is bad"}})
    async with shop.worker(fields=Fields(review_id="id", text="body.words")):
        await shop.settle()

    verdicts = {result["review_id"]: result["categories"] for result in await shop.results()}
    assert verdicts == {"r1": {"taste": "positive"}, "r2": {"taste": "negative"}}
    assert not any(b"Jo" in record.value for record in await shop.read(shop.topics.input_topic))


async def test_a_slow_review_holds_back_its_offset_but_no_other_result(shop):
    later = [review(f"r{n}", f"The tea is good {n}") for n in range(600)]
    await shop.send(review("a", "The tea is good"), review("b", "I am stuck"), *later, partition=0)
    async with shop.worker(batch_size=10):
        await shop.has_results(601)

    assert await shop.uncommitted() == 601


async def test_work_in_flight_is_bounded(shop):
    await shop.send(*(review(f"r{n}", f"I am stuck {n}") for n in range(200)))
    engine = ScriptedEngine()
    engine.concurrency = 1000

    async def full():
        return len(engine.requests) >= 10

    async with shop.worker(engine, method={"strategy": "single"}, max_in_flight=10, batch_size=5):
        await eventually(full)
        await asyncio.sleep(1)

    assert len(engine.requests) < 15


async def test_a_backlog_that_moves_quickly_is_not_fetched_twice(shop, monkeypatch):
    pauses = []
    monkeypatch.setattr("aiokafka.AIOKafkaConsumer.pause", lambda *call: pauses.append(call))
    monkeypatch.setattr("aspectstream.stream.intake.PAUSE_AFTER_SECONDS", 30)
    await shop.send(*(review(f"r{n}", f"The tea is good {n}") for n in range(100)))
    async with shop.worker(max_in_flight=10):
        await shop.settle(20)
    assert not pauses


async def test_workers_share_the_sentence_cache_which_holds_no_text(shop, redis):
    for review_id, requests in (("r1", 2), ("r2", 0)):
        await shop.send(review(review_id, "The zipper is bad"))
        engine = ScriptedEngine()
        async with shop.worker(engine, ledger={"quoted_reviews": 0}):
            await shop.settle()
        assert len(engine.requests) == requests

    first, second = await shop.results()
    assert first["opinions"] == second["opinions"] != []
    async with Redis.from_url(redis.url) as client:
        hashes = [await client.hgetall(key) async for key in client.scan_iter(_type="hash")]
    assert "durability" in repr(hashes)
    assert "zipper" not in repr(hashes)


@pytest.mark.parametrize(
    ("owner", "step"), [(Ledger, "record"), (Publisher, "result"), (Ledger, "confirm_results")]
)
async def test_a_crash_before_any_step_loses_nothing_and_repeats_the_same_bytes(
    shop, monkeypatch, owner, step
):
    async def crash(*_):
        raise RuntimeError("crash")

    await shop.send(review("r1", "The tea is good"))
    with monkeypatch.context() as patch:
        patch.setattr(owner, step, crash)
        with pytest.raises(RuntimeError, match="crash"):
            async with shop.worker() as worker:
                await worker
    assert await shop.uncommitted() == 1

    # Another model would answer otherwise, so an equal result must be the stored one.
    reply = None if step == "record" else lambda _: " none"
    async with shop.worker(ScriptedEngine(reply), cache_size=0):
        await shop.settle()

    values = [record.value for record in await shop.read(shop.topics.output_topic)]
    assert len(values) == (2 if step == "confirm_results" else 1)
    assert len(set(values)) == 1
    assert await shop.totals() == both("taste", "positive")


async def test_killing_one_of_two_workers_loses_nothing_and_counts_nothing_twice(shop):
    async with shop.worker_process() as victim, shop.worker_process() as survivor:
        for worker in (victim, survivor):
            # Until the group has shared out the partitions, so that both have work.
            await worker.stderr.readuntil(b"Ready")
        await asyncio.sleep(3)
        await shop.send(*(review(f"r{n}", f"The tea is good, if slow {n}") for n in range(1500)))
        await shop.has_results(200)
        victim.send_signal(signal.SIGKILL)
        assert await shop.uncommitted() > 0
        await shop.settle()
        survivor.terminate()
        assert b"Reading partitions [0, 1, 2]" in await survivor.stderr.read()

    records = await shop.read(shop.topics.output_topic)
    assert {record.key.decode() for record in records} == {f"r{n}" for n in range(1500)}
    assert len({record.value for record in records}) == 1500
    assert await shop.totals() == both("taste", "positive", 1500)


async def test_sigterm_drains_and_commits_and_the_log_holds_no_review_text(shop):
    reviews = [review(f"r{n}", f"The tea is good, if slow {n}") for n in range(2000)]
    await shop.send(b'{"text": "The tea', *reviews)
    async with shop.worker_process() as worker:
        await shop.has_results(50)
        worker.terminate()
        _, log = await worker.communicate()

    assert worker.returncode == 0
    assert b"tea" not in log
    assert len(log.splitlines()) < 8
    finished = len(await shop.results()) + len(await shop.dead_letters())
    assert 0 < await shop.uncommitted() == 2001 - finished
    assert await shop.totals() == await shop.recount()


async def test_a_failing_engine_is_waited_for(shop):
    engine = ScriptedEngine()
    engine.failures_left = 7
    await shop.send(review("r1", "The tea is good"))
    async with shop.worker(engine):
        await shop.settle()

    assert await shop.dead_letters() == []
    assert await shop.totals() == both("taste", "positive")


@pytest.mark.parametrize("service", ["kafka", "redis"])
async def test_an_outage_is_waited_for(shop, request, service, caplog):
    server = request.getfixturevalue(service)
    await shop.send(*(review(f"r{n}", f"The tea is good, if slow {n}") for n in range(600)))
    async with shop.worker():
        await shop.has_results(30)
        await asyncio.to_thread(server.stop)
        await asyncio.sleep(2)
        await asyncio.to_thread(server.start)
        await shop.settle(120)

    assert await shop.dead_letters() == []
    assert await shop.totals() == both("taste", "positive", 600)
    ours = [record for record in caplog.records if record.name.startswith("aspectstream")]
    assert len([record for record in ours if record.levelno >= logging.WARNING]) <= 2


async def test_a_ledger_refuses_another_window_length(shop):
    await shop.send(review("r1", "The tea is good"))
    async with shop.worker():
        await shop.settle()

    with pytest.raises(SettingsError, match="windows of 60 and 1440 minutes"):
        async with shop.worker(ledger={"window_minutes": (5,)}) as worker:
            await worker


async def test_a_lost_ledger_stops_the_worker_and_the_next_one(shop, redis):
    async def lose_the_ledger():
        async with shop.worker() as worker, Redis.from_url(redis.url) as client:
            await shop.send(review("r1", "The tea is good"))
            await shop.settle()
            await client.flushall()
            await shop.send(review("r1", "The tea is good"))
            await worker

    with pytest.raises(AspectstreamError, match="lost the ledger"):
        await lose_the_ledger()
    with pytest.raises(AspectstreamError, match="lost the ledger"):
        async with shop.worker() as worker:
            await worker
    assert len(await shop.results()) == 1


async def test_a_fetch_that_fails_commits_nothing_that_has_no_result(shop):
    class NotUtf8(str):
        def encode(self, *_):
            return b"\xff"

    for partition in range(3):
        await shop.send(review(f"r{partition}", "The tea is good"), partition=partition)
    batch = DefaultRecordBatchBuilderPy(2, 0, False, -1, -1, -1, 10_000)
    batch.append(0, None, None, b"{}", [(NotUtf8("x"), b"")])
    async with AIOKafkaProducer(bootstrap_servers=shop.topics.kafka) as producer:
        wrapper = producer.create_batch()
        wrapper.append(timestamp=None, key=None, value=b"{}")
        wrapper._builder = batch
        await (await producer.send_batch(wrapper, shop.topics.input_topic, partition=1))

    with pytest.raises(AspectstreamError, match="header whose name is not UTF-8"):
        async with shop.worker() as worker:
            await worker
    assert await shop.uncommitted() == 4 - len(await shop.results())


async def test_an_export_with_no_times_does_not_undo_an_edit(shop):
    export = [Review(review_id="r1", text="The tea is good")]
    await send_reviews(export, shop.topics)
    await shop.send(review("r1", "The tea is bad"))
    await send_reviews(export, shop.topics)
    async with shop.worker():
        await shop.settle()

    assert await shop.totals() == both("taste", "negative")
