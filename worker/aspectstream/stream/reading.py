"""Reads a range of a topic and then ends, in no consumer group, so that no worker is disturbed."""

import logging
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Hashable, Mapping
from contextlib import aclosing, asynccontextmanager
from typing import TypeVar

import msgspec
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from aspectstream.errors import SettingsError
from aspectstream.events import Result
from aspectstream.settings import KafkaSettings
from aspectstream.stream.kafka import run_client
from aspectstream.stream.records import position
from aspectstream.stream.security import client_options

log = logging.getLogger(__name__)

Event = TypeVar("Event")
Ranges = Mapping[TopicPartition, range]

_BATCH = 1000


def make_reader(settings: KafkaSettings) -> AIOKafkaConsumer:
    return AIOKafkaConsumer(
        **client_options(settings), auto_offset_reset="earliest", isolation_level="read_committed"
    )


@asynccontextmanager
async def open_reader(settings: KafkaSettings) -> AsyncIterator[AIOKafkaConsumer]:
    async with run_client(settings, reader := make_reader(settings)):
        yield reader


async def whole_topic(reader: AIOKafkaConsumer, topic: str) -> Ranges:
    """The offsets that each partition holds now."""
    if topic not in await reader.topics():
        raise SettingsError(f"the topic {topic} does not exist")
    # Only this makes the consumer keep the topic's metadata.
    await reader.beginning_offsets([TopicPartition(topic, 0)])
    partitions = [TopicPartition(topic, number) for number in reader.partitions_for_topic(topic)]
    starts = await reader.beginning_offsets(partitions)
    ends = await reader.end_offsets(partitions)
    return {partition: range(starts[partition], ends[partition]) for partition in partitions}


async def read_range(
    reader: AIOKafkaConsumer, partition: TopicPartition, offsets: range
) -> AsyncIterator[tuple[list[ConsumerRecord], int]]:
    """The records in batches, each with the offset that the reading has reached."""
    reader.assign([partition])
    reader.seek(partition, reached := offsets.start)
    while reached < offsets.stop:
        fetched = await reader.getmany(timeout_ms=200, max_records=_BATCH)
        # By position: the last offset may be a transaction's marker, or compacted away.
        reached = min(await reader.position(partition), offsets.stop)
        yield [record for record in fetched.get(partition, ()) if record.offset < reached], reached


async def read_records(settings: KafkaSettings, topic: str) -> AsyncGenerator[ConsumerRecord, None]:
    """All that the topic holds when the reading starts."""
    async with open_reader(settings) as reader:
        for partition, held in (await whole_topic(reader, topic)).items():
            async for records, _ in read_range(reader, partition, held):
                for record in records:
                    yield record


async def read_events(
    settings: KafkaSettings, topic: str, kind: type[Event]
) -> AsyncGenerator[Event, None]:
    async with aclosing(read_records(settings, topic)) as records:
        async for record in records:
            if event := decode_event(record, kind):
                yield event


async def latest_events(
    settings: KafkaSettings,
    topic: str,
    kind: type[Event],
    rank: Callable[[Event], tuple[Hashable, int]],
) -> AsyncGenerator[Event, None]:
    """For each key, the event that ranks highest. It reads twice, and so holds only the keys."""
    highest: dict[Hashable, int] = {}
    async for key, height in (rank(event) async for event in read_events(settings, topic, kind)):
        highest[key] = max(height, highest.get(key, height))

    async with aclosing(read_events(settings, topic, kind)) as events:
        async for event in events:
            key, height = rank(event)
            if key in highest and height >= highest[key]:
                del highest[key]
                yield event


def latest_results(settings: KafkaSettings, topic: str) -> AsyncGenerator[Result, None]:
    return latest_events(settings, topic, Result, lambda one: (one.review_id, one.revision))


def decode_event(record: ConsumerRecord, kind: type[Event]) -> Event | None:
    try:
        return msgspec.json.decode((record.value or b"").decode(), type=kind)
    except (ValueError, RecursionError):
        log.warning("The record at %s is not one of our events", position(record))
        return None
