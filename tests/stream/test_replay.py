"""Replays and the commands around them, on real Kafka and Redis."""

import asyncio
import csv
import json
from datetime import UTC, datetime, timedelta
from time import time

import pytest
from aiokafka import AIOKafkaProducer
from aiokafka.admin import NewTopic
from pyarrow import parquet
from redis.asyncio import Redis

from aspectstream.concurrency import cancel
from aspectstream.errors import SettingsError
from aspectstream.reviews.fields import Fields
from aspectstream.stream.kafka import connect
from aspectstream.stream.ranges import Extent
from aspectstream.stream.reading import read_records
from aspectstream.stream.replay import drop_replay, replay
from tests.scripted import ScriptedEngine, answer_by_rule
from tests.shop import Shop, ago, eventually, review


def teas(count, start=0, note=""):
    return [review(f"r{n}", f"The tea is good{note} {n}") for n in range(start, start + count)]


async def replayed(shop, name="a", engine=None, progress=None, settings=None, **extent):
    progress = [] if progress is None else progress
    setup = shop.setup(engine, **settings or {})
    async with asyncio.timeout(90):
        await replay(setup, name, Extent(**extent), lambda *step: progress.append(step))
    run = shop.writing_to(f"replay-{name}")
    assert await run.totals() == await run.recount()
    assert progress[-1][0] == progress[-1][1]
    return sorted({result["review_id"] for result in await run.results() if not result["deleted"]})


async def test_a_replay_leaves_the_live_run_alone_and_reuses_its_inference(shop):
    await shop.send(*teas(5), partition=0)
    async with shop.worker():
        await shop.settle()
    await shop.send(*teas(2, start=5), partition=0)

    engine = ScriptedEngine()
    assert await replayed(shop, engine=engine, from_offset=3, to_offset=6) == ["r3", "r4", "r5"]
    assert {request.text for request in engine.requests} == {" The tea is good 5"}
    assert (len(await shop.results()), await shop.uncommitted()) == (5, 2)

    with pytest.raises(SettingsError, match="another range"):
        await replayed(shop, from_offset=2)
    with pytest.raises(SettingsError, match="another model or method"):
        await replayed(shop, settings={"method": {"lead": 3}}, from_offset=3, to_offset=6)

    # Switching over: a worker on the replay's topic goes on from the end of its range.
    async with shop.writing_to("replay-a").worker():
        await shop.writing_to("replay-a").settle()
    assert len(await shop.writing_to("replay-a").results()) == 4


async def test_a_replay_takes_a_range_of_times(shop):
    now = datetime.now(UTC)
    for hours, one in zip((3, 2, 1), teas(3), strict=True):
        await shop.send(one, partition=1, timestamp_ms=int((time() - hours * 3600) * 1000))
    hour = timedelta(hours=1)
    assert await replayed(shop, since=now - 2.5 * hour, until=now - 1.5 * hour) == ["r1"]


async def test_a_replay_ends_on_an_empty_topic_and_on_ranges_past_the_end(shop):
    assert await replayed(shop, "empty") == []
    await shop.send(*teas(2))
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    assert await replayed(shop, "later", since=tomorrow, from_offset=100) == []
    assert await replayed(shop, "beyond", until=tomorrow, to_offset=10**9) == ["r0", "r1"]


async def test_a_replay_ends_on_markers_and_aborted_or_open_transactions(shop):
    producer = AIOKafkaProducer(bootstrap_servers=shop.topics.kafka, transactional_id="replay")
    async with producer:
        endings = [(0, "commit"), (0, "abort"), (1, "abort"), (2, None)]
        for one, (partition, ending) in zip(teas(4), endings, strict=True):
            await producer.begin_transaction()
            value = json.dumps(one).encode()
            await producer.send_and_wait(shop.topics.input_topic, value, partition=partition)
            if ending:
                await getattr(producer, f"{ending}_transaction")()
        assert await replayed(shop) == ["r0"]
        await producer.abort_transaction()


async def test_a_replay_ends_in_a_gap_that_compaction_left(kafka, redis):
    shop = Shop(kafka.address, redis.url, partitions=1)
    eager = {"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0"}
    async with connect(shop.topics, {}) as broker:
        topic = NewTopic(shop.topics.input_topic, 1, 1, topic_configs=eager)
        await broker.config.admin_client.create_topics([topic])
    await shop.create_topics()
    for one in [*teas(4), *teas(3, start=1, note=", edited"), *teas(1, start=9)]:
        await shop.send(one)
        await asyncio.sleep(0.01)

    async def compacted():
        records = read_records(shop.topics, shop.topics.input_topic)
        return [record.offset async for record in records] == [0, 4, 5, 6, 7]

    await eventually(compacted)
    assert await replayed(shop, to_offset=3) == ["r0"]


async def test_an_interrupted_replay_resumes_and_processes_share_it(shop):
    await shop.send(*teas(1500, note=", if slow"))
    settings = {"cache_size": 0, "max_in_flight": 40, "method": {"strategy": "single"}}
    first, progress = ScriptedEngine(), []

    async def under_way():
        return bool(progress) and progress[-1][0] > 0

    task = asyncio.create_task(replayed(shop, "a", first, progress, settings))
    await eventually(under_way)
    await cancel([task])
    await shop.send(*teas(5, start=1500))

    class PatientEngine(ScriptedEngine):
        """So that the process which joins first cannot finish the other's share."""

        async def complete(self, request):
            completion = await super().complete(request)
            await eventually(both_are_asked)
            return completion

    async def both_are_asked():
        return all(engine.requests for engine in engines)

    engines = [PatientEngine(), PatientEngine()]
    found = await asyncio.gather(*(replayed(shop, "a", one, None, settings) for one in engines))
    assert len(found[0]) == len(found[1]) == 1500
    assert all(engine.requests for engine in engines)
    assert not {r.text for r in first.requests[:20]} & {r.text for e in engines for r in e.requests}


async def test_a_replay_respects_a_deletion_outside_its_range_and_alerts_nobody(shop):
    usual = [review(f"u{n}", "The box is good", created_at=ago()) for n in range(60)]
    fault = [review(f"f{n}", "The box is bad", created_at=ago()) for n in range(30)]
    await shop.send(review("r1", "My secret tea is bad"), *usual, *fault, partition=0)
    await shop.send(None, key=b"r1", partition=0)
    async with shop.worker():
        await shop.settle()

    assert len(await replayed(shop, to_offset=91)) == 90
    assert "secret" not in repr(await shop.writing_to("replay-a").results())
    assert await shop.writing_to("replay-a").alerts() == []

    await shop.send(None, key=b"u0", partition=0)
    async with shop.worker():
        await shop.settle()
    await replayed(shop, to_offset=91)
    assert (await shop.writing_to("replay-a").totals()).total() == 2 * 89


async def test_a_dropped_replay_leaves_nothing_and_does_not_pass_for_finished(shop):
    await shop.send(*teas(2))
    await replayed(shop)
    await drop_replay(shop.topics, shop.ledger, "a")

    async with connect(shop.topics, {}) as broker, Redis.from_url(shop.ledger.redis) as client:
        left = [*await broker.config.admin_client.list_topics(), *map(str, await client.keys())]
    assert not [name for name in left if f"{shop.topics.output_topic}.replay" in name]
    with pytest.raises(SettingsError, match="use a new name"):
        await replayed(shop)


def test_compare_shows_the_verdicts_that_a_new_model_changed(shop, command, engine):
    async def stream():
        await shop.send(*teas(2), review("r2", "Hi. The box is bad."))
        async with shop.worker():
            await shop.settle()

    asyncio.run(stream())
    engine.identity = "new"
    engine.reply = lambda request: " none" if "box" in request.text else answer_by_rule(request)
    command("replay", "new", *shop.options, "--redis", shop.ledger.redis, "--shots", 4)

    runs = (shop.topics.output_topic, f"{shop.topics.output_topic}.replay-new")
    found = json.loads(command("compare", *runs, *shop.options, "--json"))
    assert (found["reviews"], found["changed_reviews"]) == (3, 1)
    assert found["categories"]["taste"] == {"same": 2, "changes": {}, "examples": []}
    assert found["categories"]["packaging"]["changes"] == {"negative -> none": 1}
    assert "r2: The box is bad." in command("compare", *runs, *shop.options)
    command("compare", runs[0], "missing", *shop.options, status=1)


def test_exports_hold_the_latest_state_and_no_formula(shop, command, tmp_path):
    async def stream():
        formula = review("r0", "=1+1 and the <b>box</b> is bad", product_id="@P")
        await shop.send(*teas(2), formula, review("r2", "Hello"))
        await shop.send(None, key=b"r1")
        async with shop.worker():
            await shop.settle()

    asyncio.run(stream())
    for name in ("results.csv", "results.parquet", "totals.parquet"):
        command("export", name.split(".")[0], name, *shop.options)
    command("export", "totals", "totals.xls", *shop.options, status=1)

    with (tmp_path / "results.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = {row["review_id"]: row for row in csv.DictReader(file)}
    assert rows.keys() == {"r0", "r2"}
    assert (rows["r0"]["product_id"], rows["r0"]["revision"]) == ("'@P", "2")
    assert rows["r0"]["sentence"] == "'=1+1 and the box is bad"
    assert (
        "=1+1 and the box is bad" in parquet.read_table("results.parquet")["sentence"].to_pylist()
    )
    totals = parquet.read_table("totals.parquet").to_pylist()
    assert {
        (row["product_id"], row["minutes"], row["category"], row["negative"]) for row in totals
    } == {(product, minutes, "packaging", 1) for product in ("@P", None) for minutes in (60, 1440)}


def test_a_dead_letter_that_is_sent_again_keeps_its_place_among_versions(shop, command):
    async def work(fields=None):
        async with shop.worker(fields=fields):
            await shop.settle()

    asyncio.run(shop.send({"id": "r1", "body": "The tea is bad"}, partition=0))
    asyncio.run(shop.send({"body": "The box is good"}, b"{", partition=0))
    asyncio.run(shop.send(review("r1", "The tea is good"), partition=0))
    asyncio.run(work())
    assert len(command("dead-letters", "list", *shop.options).splitlines()) == 3

    command("dead-letters", "resend", "reviews:9:9", *shop.options, status=1)
    command("dead-letters", "resend", *shop.options)
    assert command("dead-letters", "list", *shop.options) == ""
    asyncio.run(work(Fields(review_id="id", text="body")))

    letter = json.loads(command("dead-letters", "list", "--json", *shop.options))
    assert (letter["offset"], letter["attempts"], letter["headers"]) == (2, 2, [])
    verdicts = sorted(
        item for one in asyncio.run(shop.results()) for item in one["categories"].items()
    )
    assert verdicts == [("packaging", "positive"), ("taste", "positive")]
