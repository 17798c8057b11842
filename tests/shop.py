"""A shop's side of a pipeline on real Kafka and Redis: it sends records and reads events."""

import asyncio
import json
import sys
from collections import Counter
from contextlib import asynccontextmanager
from copy import copy
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import httpx
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition

from aspectstream.concurrency import cancel
from aspectstream.reviews.fields import Fields
from aspectstream.settings import KafkaSettings, LedgerSettings, WebSettings, WorkerSettings
from aspectstream.stream.kafka import connect, input_topics, output_topics
from aspectstream.stream.outages import KAFKA
from aspectstream.stream.vitals import Vitals
from aspectstream.stream.worker import Setup, run_worker
from aspectstream.web.server import serve
from tests.scripted import ScriptedEngine, opener

VERDICTS = ("positive", "neutral", "negative", "mixed")


def review(review_id, text, **fields):
    defaults = {"product_id": "B01", "created_at": "2027-01-02T10:15:00Z"}
    return defaults | {"review_id": review_id, "text": text} | fields


def ago(**time):
    return (datetime.now(UTC) - timedelta(**time)).isoformat()


async def eventually(condition, seconds=60):
    async with asyncio.timeout(seconds):
        while not await condition():  # noqa: ASYNC110
            await asyncio.sleep(0.1)


class Shop:
    def __init__(self, kafka_address, redis_url, partitions=3):
        name = uuid4().hex[:8]
        self.topics = KafkaSettings(
            kafka=kafka_address,
            input_topic=f"reviews-{name}",
            output_topic=f"aspects-{name}",
            partitions=partitions,
        )
        self.settings = WorkerSettings(drain_seconds=1)
        self.input_partitions = partitions
        self.ledger = LedgerSettings(redis=redis_url)

    @property
    def options(self):
        """The command-line flags that name this shop's topics."""
        topics = self.topics
        names = ["--input-topic", topics.input_topic, "--output-topic", topics.output_topic]
        return ["--kafka", topics.kafka, *names]

    async def create_topics(self):
        async with connect(
            self.topics, input_topics(self.topics) | output_topics(self.topics), wait=True
        ):
            return self

    def writing_to(self, suffix):
        """The same shop, as a reader of a replay's topics."""
        other = copy(self)
        other.topics = replace(self.topics, output_topic=f"{self.topics.output_topic}.{suffix}")
        return other

    def setup(self, engine=None, fields=None, method=None, ledger=None, **settings):
        return Setup(
            opener(engine or ScriptedEngine(), **method or {}),
            self.topics,
            replace(self.ledger, **ledger or {}),
            replace(self.settings, **settings),
            fields or Fields(),
        )

    @asynccontextmanager
    async def web(self, vitals=None, **settings):
        web = WebSettings(http_port=0, **settings)
        async with (
            serve(web, self.ledger, self.topics.output_topic, vitals) as url,
            httpx.AsyncClient(base_url=url, trust_env=False) as client,
        ):
            yield client

    @asynccontextmanager
    async def worker(self, *arguments, vitals=None, **settings):
        setup = self.setup(*arguments, **settings)
        task = asyncio.create_task(run_worker(setup, vitals or Vitals(600)))
        try:
            yield task
        finally:
            await cancel([task])
        assert task.cancelled(), task.exception()

    @asynccontextmanager
    async def worker_process(self):
        topics = self.topics
        arguments = [topics.kafka, topics.input_topic, topics.output_topic, self.ledger.redis]
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-m", "tests.scripted", *arguments, stderr=asyncio.subprocess.PIPE
        )
        try:
            yield process
        finally:
            if process.returncode is None:
                process.kill()
            await process.wait()

    async def send(self, *values, key=None, **options):
        """Reviews are keyed by their id, unless a key is given."""
        async with AIOKafkaProducer(bootstrap_servers=self.topics.kafka, linger_ms=5) as producer:
            sending = []
            for value in values:
                own_key = value.get("review_id", "").encode() if isinstance(value, dict) else None
                body = json.dumps(value).encode() if isinstance(value, dict) else value
                sending.append(
                    await producer.send(
                        self.topics.input_topic, body, key or own_key or None, **options
                    )
                )
            await asyncio.gather(*sending)

    async def read(self, topic):
        async with AIOKafkaConsumer(
            bootstrap_servers=self.topics.kafka, auto_offset_reset="earliest"
        ) as consumer:
            partitions = self._partitions(topic)
            consumer.assign(partitions)
            ends = await consumer.end_offsets(partitions)
            records = []
            while len(records) < sum(ends.values()):
                for batch in (await consumer.getmany(timeout_ms=100)).values():
                    records += batch
            return records

    async def results(self):
        return await self._events(self.topics.output_topic)

    async def alerts(self):
        return await self._events(self.topics.alerts_topic)

    async def dead_letters(self):
        return await self._events(self.topics.dead_letters_topic)

    async def uncommitted(self):
        group = f"aspectstream.{self.topics.output_topic}"
        partitions = self._partitions(self.topics.input_topic)
        async with AIOKafkaConsumer(bootstrap_servers=self.topics.kafka) as consumer:
            ends = await consumer.end_offsets(partitions)
        async with connect(self.topics, {}) as broker:
            admin = broker.config.admin_client
            committed = await KAFKA.call(lambda: admin.list_consumer_group_offsets(group))
        return sum(ends.values()) - sum(max(position.offset, 0) for position in committed.values())

    async def settle(self, seconds=60):
        """Wait until every record is committed, and the published totals equal a recount."""

        async def settled():
            return not await self.uncommitted() and all(
                [
                    await self.totals(minutes) == await self.recount(minutes)
                    for minutes in (60, 1440)
                ]
            )

        await eventually(settled, seconds)

    async def has_results(self, count):
        async def arrived():
            return len({result["review_id"] for result in await self.results()}) >= count

        await eventually(arrived)

    async def totals(self, minutes=60):
        windows = sorted(await self._events(self.topics.windows_topic), key=lambda w: w["version"])
        latest = {
            (w["product_id"], w["category"], w["start"]): w
            for w in windows
            if w["minutes"] == minutes
        }
        counts = {(*key, verdict): w[verdict] for key, w in latest.items() for verdict in VERDICTS}
        return +Counter(counts)

    async def recount(self, minutes=60):
        results = sorted(await self.results(), key=lambda result: result["revision"])
        counts = Counter()
        for result in {result["review_id"]: result for result in results}.values():
            for category, verdict in result["categories"].items():
                written = datetime.fromisoformat(result["created_at"])
                start = f"{written:%Y-%m-%d}T{written.hour * (minutes == 60):02}:00:00Z"
                for product in {result["product_id"], None}:
                    counts[product, category, start, verdict] += 1
        return counts

    async def _events(self, topic):
        return [json.loads(record.value) for record in await self.read(topic)]

    def _partitions(self, topic):
        count = (
            self.input_partitions if topic == self.topics.input_topic else self.topics.partitions
        )
        return [TopicPartition(topic, number) for number in range(count)]
