"""The worker: wires Kafka, Redis and the extractor together, runs, and stops in order."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from urllib.parse import urlsplit

from redis.asyncio import Redis
from redis.exceptions import RedisError

from aspectstream.concurrency import gather
from aspectstream.errors import AspectstreamError, SettingsError
from aspectstream.extraction.extractor import Extractor, SentenceCache
from aspectstream.reviews.fields import Fields
from aspectstream.settings import KafkaSettings, WorkerSettings
from aspectstream.stream.cache import RedisSentenceCache
from aspectstream.stream.intake import Intake
from aspectstream.stream.kafka import (
    CLOSING_SECONDS,
    connect,
    has_results,
    input_topics,
    output_topics,
)
from aspectstream.stream.ledger import Ledger
from aspectstream.stream.outages import ENGINE, KAFKA
from aspectstream.stream.pipeline import Pipeline
from aspectstream.stream.publisher import Publisher

log = logging.getLogger(__name__)

COMMIT_SECONDS = 1
WINDOW_SECONDS = 0.5
REVIVE_SECONDS = 1
REPORT_SECONDS = 60

OpenExtractor = Callable[[SentenceCache | None], AbstractAsyncContextManager[Extractor]]


async def run_worker(
    open_extractor: OpenExtractor, kafka: KafkaSettings, settings: WorkerSettings, fields: Fields
) -> None:
    """Run until cancelled; then finish the reviews in flight, and commit."""
    async with AsyncExitStack() as stack:
        # The quick checks come first: a wrong address should not cost a model's start-up.
        redis = await stack.enter_async_context(_connect_redis(settings.redis))
        topics = input_topics(kafka) | output_topics(kafka)
        broker = await stack.enter_async_context(connect(kafka, topics, wait=True))
        ledger = Ledger(redis, kafka.output_topic, settings)
        stack.push_async_callback(ledger.close)
        await ledger.open(must_exist=await KAFKA.call(lambda: has_results(kafka)))

        cache = RedisSentenceCache(redis, settings.cache_size) if settings.cache_size else None
        extractor = await stack.enter_async_context(open_extractor(cache))

        publisher = Publisher(broker, ledger, kafka)
        pipeline = Pipeline(extractor, ledger, publisher, fields)
        group = settings.group or f"aspectstream.{kafka.output_topic}"
        intake = Intake(broker, kafka.input_topic, group, pipeline.process, settings)
        try:
            await KAFKA.call(broker.start)
            log.info("Ready: %s -> %s", kafka.input_topic, kafka.output_topic)
            await gather(
                [
                    intake.fetch(),
                    _every(COMMIT_SECONDS, intake.commit),
                    _every(WINDOW_SECONDS, publisher.changed_windows),
                    _every(REVIVE_SECONDS, lambda: ENGINE.call(extractor.prompter.engine.revive)),
                    _every(REPORT_SECONDS, pipeline.report),
                ]
            )
        finally:
            await _stop(intake, publisher, settings.drain_seconds)
            await pipeline.report()


async def _stop(intake: Intake, publisher: Publisher, seconds: float) -> None:
    log.info("Stopping")
    # 1. Finish what can be finished in time. A second signal cuts that short.
    with suppress(asyncio.CancelledError):
        await intake.drain(seconds)
    # 2. Commit up to the first record that did not finish.
    await intake.commit()
    # 3. Publish the totals.
    await publisher.finish(CLOSING_SECONDS)


@asynccontextmanager
async def _connect_redis(url: str) -> AsyncIterator[Redis]:
    try:
        # Part of such a password would pass for the host, which errors name.
        if "@" in "".join(urlsplit(url)[2:]):
            raise ValueError
        redis = Redis.from_url(url, decode_responses=True, socket_timeout=10)
    except ValueError:
        raise SettingsError(
            "--redis must be a URL such as redis://127.0.0.1:6379/0, with its password URL-encoded"
        ) from None
    try:
        async with redis:
            yield redis
    except RedisError as error:
        raise AspectstreamError(f"Redis: {error}") from error


async def _every(seconds: float, job: Callable[[], Awaitable[None]]) -> None:
    while True:
        await asyncio.sleep(seconds)
        await job()
