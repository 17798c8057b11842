"""The worker: wires Kafka, Redis and the extractor together, runs, and stops in order."""

import asyncio
import gc
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import (
    AbstractAsyncContextManager,
    AsyncExitStack,
    asynccontextmanager,
    contextmanager,
    suppress,
)
from dataclasses import dataclass
from functools import partial

from faststream.kafka import KafkaBroker

from aspectstream.concurrency import race, raise_if_cancelled
from aspectstream.extraction.extractor import Extractor, SentenceCache
from aspectstream.reviews.fields import Fields
from aspectstream.settings import KafkaSettings, LedgerSettings, WorkerSettings
from aspectstream.stream.alerts import delivery
from aspectstream.stream.alerts.watcher import watch_mentions
from aspectstream.stream.audit import AUDIT_SECONDS, Audit
from aspectstream.stream.cache import RedisSentenceCache
from aspectstream.stream.decoding import Decoder
from aspectstream.stream.intake import Intake
from aspectstream.stream.isolation import IsolatingEngine
from aspectstream.stream.kafka import (
    CLOSING_SECONDS,
    bound_compaction,
    connect,
    has_results,
    input_topics,
    output_topics,
    read_commits,
)
from aspectstream.stream.ledger import Ledger
from aspectstream.stream.migration import open_ledger
from aspectstream.stream.outages import ENGINE, KAFKA, REDIS
from aspectstream.stream.pipeline import Pipeline
from aspectstream.stream.publisher import Publisher
from aspectstream.stream.redis import connect_redis
from aspectstream.stream.sending import open_sender
from aspectstream.stream.store import Store
from aspectstream.stream.vitals import Vitals

log = logging.getLogger(__name__)

COMMIT_SECONDS = 1
WINDOW_SECONDS = 0.5
ALERT_SECONDS = 1
REVIVE_SECONDS = 1
LAG_SECONDS = 5
REPORT_SECONDS = 60
OBJECTS_BETWEEN_COLLECTIONS = 100_000

OpenExtractor = Callable[[SentenceCache | None], AbstractAsyncContextManager[Extractor]]


@dataclass(frozen=True)
class Setup:
    open_extractor: OpenExtractor
    kafka: KafkaSettings
    ledger: LedgerSettings
    worker: WorkerSettings
    fields: Fields


async def run_worker(setup: Setup, vitals: Vitals) -> None:
    """Run until cancelled; then finish the reviews in flight, and commit."""
    async with open_worker(setup, vitals) as worker:
        pipeline, witness = worker.build_pipeline(), worker.ledger.witness
        intake = Intake(worker.broker, setup.kafka, setup.worker, pipeline.process, witness)
        await worker.run(intake, pipeline)


@asynccontextmanager
async def open_worker(setup: Setup, vitals: Vitals) -> AsyncIterator["Worker"]:
    kafka, cache_size = setup.kafka, setup.worker.cache_size
    async with AsyncExitStack() as stack:
        # The quick checks come first: a wrong address should not cost a model's start-up.
        redis = await stack.enter_async_context(connect_redis(setup.ledger))
        topics = input_topics(kafka) | output_topics(kafka)
        broker = await stack.enter_async_context(connect(kafka, topics, wait=True))
        ledger = Ledger(Store(redis, kafka.output_topic), setup.ledger, setup.worker)
        stack.push_async_callback(ledger.close)
        in_use = await KAFKA.call(lambda: has_results(kafka))
        await open_ledger(ledger, must_exist=in_use)
        commits = await read_commits(broker, kafka)
        await ledger.witness.verify(commit.metadata for commit in commits.values())
        if in_use:
            await KAFKA.call(lambda: bound_compaction(broker, kafka.output_topic))

        publisher = Publisher(await stack.enter_async_context(open_sender(kafka)), ledger, kafka)
        stack.push_async_callback(publisher.close)
        cache = RedisSentenceCache(redis, cache_size) if cache_size else None
        if cache:
            stack.push_async_callback(cache.close)
        extractor = await ENGINE.call(
            lambda: stack.enter_async_context(setup.open_extractor(cache))
        )
        prompter = extractor.prompter
        known_good = prompter.sample_request(extractor.strategy.questions[0])
        prompter.engine = IsolatingEngine(prompter.engine, known_good, setup.worker.engine_seconds)
        stack.enter_context(_collecting_rarely())
        yield Worker(setup, vitals, broker, ledger, extractor, publisher)


@dataclass(frozen=True)
class Worker:
    setup: Setup
    vitals: Vitals
    broker: KafkaBroker
    ledger: Ledger
    extractor: Extractor
    publisher: Publisher

    @property
    def audit(self) -> Audit:
        return Audit(self.setup.kafka, self.ledger, self.publisher)

    def build_pipeline(self, deletions: Ledger | None = None) -> Pipeline:
        decoder = Decoder(self.setup.fields, self.setup.kafka.schema_registry)
        return Pipeline(
            self.extractor, self.ledger, self.publisher, decoder, self.vitals, deletions
        )

    async def run(self, intake: Intake, pipeline: Pipeline) -> None:
        """Until cancelled, or until the intake ends."""
        kafka, engine = self.setup.kafka, self.extractor.prompter.engine
        try:
            await KAFKA.call(self.broker.start)
            self.vitals.running = (intake, self.extractor)
            log.info("Ready: %s -> %s", kafka.input_topic, kafka.output_topic)
            await race(
                intake.fetch(),
                _every(COMMIT_SECONDS, intake.commit),
                _every(WINDOW_SECONDS, self.publisher.changed_windows),
                _every(AUDIT_SECONDS, self.audit.take_turn),
                _every(ALERT_SECONDS, partial(REDIS.call, self._raise_alerts)),
                _every(ALERT_SECONDS, partial(REDIS.call, self._post_alerts)),
                _every(REVIVE_SECONDS, partial(ENGINE.call, engine.revive)),
                _every(LAG_SECONDS, partial(self._measure_lag, intake)),
                _every(REPORT_SECONDS, pipeline.report),
            )
        finally:
            self.vitals.running = None
            await self._stop(intake)
            await pipeline.report()

    async def _raise_alerts(self) -> None:
        store = self.ledger.store
        outboxes = [delivery.FOR_KAFKA] + [delivery.FOR_WEBHOOK] * bool(self.setup.worker.webhook)
        await watch_mentions(store, outboxes)
        await delivery.deliver(store, delivery.FOR_KAFKA, self.publisher.alert)

    async def _post_alerts(self) -> None:
        if url := self.setup.worker.webhook:
            await delivery.deliver(
                self.ledger.store, delivery.FOR_WEBHOOK, partial(delivery.post, url)
            )

    async def _measure_lag(self, intake: Intake) -> None:
        """This is also how an idle worker notices that Kafka is down."""
        self.vitals.lag = await KAFKA.call(intake.lag)

    async def _stop(self, intake: Intake) -> None:
        log.info("Stopping")
        # 1. Finish what can be finished in time. A second signal cuts that short.
        with suppress(asyncio.CancelledError):
            await intake.drain(self.setup.worker.drain_seconds)
        # 2. Commit up to the first record that did not finish.
        await intake.commit()
        # 3. Publish the totals.
        await self.publisher.finish(CLOSING_SECONDS)


@contextmanager
def _collecting_rarely() -> Iterator[None]:
    """By default Python looks for cycles every 700 objects, and so walks all records in flight."""
    usual = gc.get_threshold()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


async def _every(seconds: float, job: Callable[[], Awaitable[None]]) -> None:
    while True:
        await asyncio.sleep(seconds)
        await job()
        raise_if_cancelled()
