"""Reads a range of a topic and then ends, in no consumer group, so that no worker is disturbed."""

import logging
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager
from typing import TypeVar

import msgspec
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError

from aspectstream.errors import AspectstreamError, SettingsError
from aspectstream.settings import KafkaSettings
from aspectstream.stream.records import position

log = logging.getLogger(__name__)

Event = TypeVar("Event")
Ranges = Mapping[TopicPartition, range]


@asynccontextmanager
async def open_reader(settings: KafkaSettings) -> AsyncIterator[AIOKafkaConsumer]:
    consumer = AIOKafkaConsumer(
        bootstrap_servers=settings.kafka.split(","),
        auto_offset_reset="earliest",
        isolation_level="read_committed",
    )
    try:
        await consumer.start()
        yield consumer
    except KafkaError as error:
        raise AspectstreamError(f"Kafka at {settings.kafka}: {error}") from error
    finally:
        await consumer.stop()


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


async def read_records(settings: KafkaSettings, topic: str) -> AsyncGenerator[ConsumerRecord, None]:
    """All that the topic holds when the reading starts."""
    async with open_reader(settings) as reader:
        ranges = {at: held for at, held in (await whole_topic(reader, topic)).items() if held}
        reader.assign(list(ranges))
        while ranges:
            for partition, records in (await reader.getmany(*ranges, timeout_ms=200)).items():
                for record in records:
                    if record.offset < ranges[partition].stop:
                        yield record
            # By position: the last offset may be a transaction's marker, or compacted away.
            ranges = {at: held for at, held in ranges.items() if await reader.position(at) in held}


async def read_events(
    settings: KafkaSettings, topic: str, kind: type[Event]
) -> AsyncGenerator[Event, None]:
    async with aclosing(read_records(settings, topic)) as records:
        async for record in records:
            if event := decode_event(record, kind):
                yield event


def decode_event(record: ConsumerRecord, kind: type[Event]) -> Event | None:
    try:
        return msgspec.json.decode(record.value or b"", type=kind)
    except msgspec.DecodeError:
        log.warning("The record at %s is not one of our events", position(record))
        return None
