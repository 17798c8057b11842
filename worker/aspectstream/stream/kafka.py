"""Connects to Kafka, and creates the topics that are missing."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import GroupLoadInProgressError, KafkaError, TopicAlreadyExistsError, for_code
from faststream.kafka import KafkaBroker

from aspectstream.errors import AspectstreamError, SettingsError
from aspectstream.settings import KafkaSettings
from aspectstream.stream.outages import KAFKA
from aspectstream.stream.security import broker_options, check_login, client_options

log = logging.getLogger(__name__)

# A result or a dead letter can be several times as large as its input record.
MAX_EVENT_BYTES = 16_000_000

CLOSING_SECONDS = 5
METADATA_MILLISECONDS = 15_000

PRODUCER_OPTIONS: dict[str, Any] = {
    # This is how soon new partitions are noticed.
    "metadata_max_age_ms": METADATA_MILLISECONDS,
    # Not idempotent: a repeated event is harmless, whereas one refused batch would break
    # an idempotent producer's sequence for good.
    "acks": "all",
    "compression_type": "zstd",
    "linger_ms": 2,
    "max_batch_size": 256_000,
    "max_request_size": MAX_EVENT_BYTES,
}

TopicConfig = Mapping[str, str]

_LARGE = {"max.message.bytes": str(MAX_EVENT_BYTES)}
# Compaction is what erases a deleted review's words, and a quiet topic would put it off for ever.
_ERASING = {"max.compaction.lag.ms": str(24 * 3600_000)}
_COMPACTED = _LARGE | _ERASING | {"cleanup.policy": "compact"}
_SET_ON_THE_TOPIC = 1
_KEPT = _LARGE | {"retention.ms": "-1"}


def input_topics(settings: KafkaSettings) -> dict[str, TopicConfig]:
    return {settings.input_topic: {}}


def output_topics(settings: KafkaSettings) -> dict[str, TopicConfig]:
    return {
        settings.output_topic: _COMPACTED,
        settings.windows_topic: _COMPACTED,
        settings.alerts_topic: {},
        settings.dead_letters_topic: _KEPT,
    }


@asynccontextmanager
async def connect(
    settings: KafkaSettings, topics: Mapping[str, TopicConfig], *, wait: bool = False
) -> AsyncIterator[KafkaBroker]:
    """A broker on which these topics exist. With `wait`, an outage is not an error."""
    addresses = settings.kafka.split(",")
    broker = KafkaBroker(addresses, **broker_options(settings), **PRODUCER_OPTIONS, logger=None)

    async def prepare() -> None:
        try:
            await check_login(settings)
            await broker.connect()
            await _create_missing(broker, topics, settings)
        except BaseException:
            await stop_client(broker)
            raise

    try:
        with _naming_faults(settings):
            await (KAFKA.call(prepare) if wait else prepare())
            yield broker
    finally:
        await stop_client(broker)


@asynccontextmanager
async def run_client(settings: KafkaSettings, client: Any) -> AsyncIterator[None]:
    """Starts and stops a consumer or a producer for a command, to which an outage is an error."""
    try:
        with _naming_faults(settings):
            await check_login(settings)
            await client.start()
            yield
    finally:
        await stop_client(client)


async def has_results(settings: KafkaSettings) -> bool:
    """Whether anything was ever published on the output topic."""
    topic = settings.output_topic
    async with AIOKafkaConsumer(topic, **client_options(settings)) as consumer:
        numbers = consumer.partitions_for_topic(topic) or ()
        ends = await consumer.end_offsets([TopicPartition(topic, number) for number in numbers])
    return any(ends.values())


async def require_no_workers(broker: KafkaBroker, group: str) -> None:
    admin = broker.config.admin_client
    [described] = await KAFKA.call(lambda: admin.describe_consumer_groups([group]))
    if any(one["members"] for one in described.to_object()["groups"]):
        raise AspectstreamError(f"stop the workers of the group {group} first")


async def bound_compaction(broker: KafkaBroker, topic: str) -> None:
    """Give a result topic that we did not create the same bound, unless it has one of its own."""
    admin = broker.config.admin_client
    [response] = await admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, topic)])
    [described] = response.to_object()["resources"]
    own = {
        entry["config_names"]: entry["config_value"]
        for entry in described["config_entries"]
        if entry["config_source"] == _SET_ON_THE_TOPIC
    }
    if not (code := described["error_code"]) and _ERASING.keys() - own.keys():
        # This call resets every setting that it does not name.
        wanted = ConfigResource(ConfigResourceType.TOPIC, topic, own | _ERASING)
        [response] = await admin.alter_configs([wanted])
        code = response.to_object()["resources"][0]["error_code"]
    if code:
        log.warning("To erase deleted reviews in time, set max.compaction.lag.ms on %s", topic)


async def read_commits(broker: KafkaBroker, settings: KafkaSettings) -> dict[TopicPartition, Any]:
    """The group's commits. Each has an `offset` and its `metadata`."""
    ask = partial(broker.config.admin_client.list_consumer_group_offsets, settings.consumer_group)

    async def attempt() -> dict[TopicPartition, Any]:
        if commits := await ask():
            return dict(commits)
        # aiokafka also gives none if the coordinator is not ready. One that is says so with a -1.
        named = await ask(partitions=[TopicPartition(settings.input_topic, 0)])
        if [commit.offset for commit in named.values()] != [-1]:
            raise GroupLoadInProgressError
        return {}

    return await KAFKA.call(attempt)


async def _create_missing(
    broker: KafkaBroker, topics: Mapping[str, TopicConfig], settings: KafkaSettings
) -> None:
    admin = broker.config.admin_client
    missing = topics.keys() - await admin.list_topics()
    if not missing:
        return
    if not settings.create_topics:
        raise SettingsError(
            f"missing, or hidden from this user: the topics {', '.join(sorted(missing))}"
        )

    replicas = min(len((await admin.describe_cluster())["brokers"]), 3)
    response = await admin.create_topics(
        [
            NewTopic(name, settings.partitions, replicas, topic_configs=topics[name])
            for name in missing
        ]
    )
    for name, code, *_ in response.topic_errors:
        if code not in (0, TopicAlreadyExistsError.errno):
            raise for_code(code)(f"the topic {name} is missing or hidden, and cannot be created")
    log.info("Created the topics %s", ", ".join(sorted(missing)))


@contextmanager
def _naming_faults(settings: KafkaSettings) -> Iterator[None]:
    try:
        yield
    except KafkaError as error:
        raise AspectstreamError(f"Kafka at {settings.kafka}: {error}") from error


async def stop_client(client: Any) -> None:
    """Whatever an absent broker has not acknowledged in time is uncommitted, and is read again."""
    # After a failed fetch, aiokafka's `stop` raises CancelledError, which would pass for a signal.
    stopping = asyncio.gather(client.stop(), return_exceptions=True)
    with suppress(TimeoutError):
        await asyncio.wait_for(stopping, CLOSING_SECONDS)
