"""Sends events to Kafka in whole batches, and tells where they landed."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from functools import lru_cache
from typing import Any, NamedTuple

from aiokafka import AIOKafkaProducer
from aiokafka.errors import MessageSizeTooLargeError
from aiokafka.partitioner import DefaultPartitioner
from msgspec import Struct

from aspectstream.settings import KafkaSettings
from aspectstream.stream.kafka import MAX_EVENT_BYTES, PRODUCER_OPTIONS, stop_client
from aspectstream.stream.outages import KAFKA
from aspectstream.stream.security import client_options

Headers = list[tuple[str, bytes]]

_JSON = [("content-type", b"application/json")]


class Event(Struct, frozen=True):
    key: str
    value: bytes
    headers: Headers = []


class Stretch(NamedTuple):
    """Offsets of one partition, from `start` to just before `end`. A stored format."""

    topic: str
    partition: int
    start: int
    end: int


class Sender:
    def __init__(self, producer: AIOKafkaProducer) -> None:
        self._producer = producer

    async def send(self, topic: str, events: Sequence[Event]) -> list[Stretch]:
        """Returns once Kafka has acknowledged them all. It may also hold earlier attempts."""
        if any(len(event.value) > MAX_EVENT_BYTES for event in events):
            raise MessageSizeTooLargeError
        return await KAFKA.call(lambda: self._attempt(topic, events))

    async def count_partitions(self, topic: str) -> int:
        return len(await self._producer.partitions_for(topic))

    async def _attempt(self, topic: str, events: Sequence[Event]) -> list[Stretch]:
        partitions = await self.count_partitions(topic)
        by_partition = defaultdict[int, list[Event]](list)
        for event in events:
            by_partition[_partition(event.key, partitions)].append(event)

        sent: list[tuple[asyncio.Future[Any], int]] = []
        try:
            for partition, own in by_partition.items():
                for batch in self._fill_batches(own):
                    receipt = await self._producer.send_batch(batch, topic, partition=partition)
                    sent.append((receipt, batch.record_count()))
            landed = [(await receipt, count) for receipt, count in sent]
        finally:
            # Otherwise asyncio would log each further failure.
            for receipt, _ in sent:
                receipt.cancel()
        return [Stretch(topic, at.partition, at.offset, at.offset + count) for at, count in landed]

    def _fill_batches(self, events: Sequence[Event]) -> Iterator[Any]:
        batch = self._producer.create_batch()
        for event in events:
            key, headers = event.key.encode(), _JSON + event.headers
            # An empty batch takes an event of any size.
            while not batch.append(key=key, value=event.value, headers=headers, timestamp=None):
                yield batch
                batch = self._producer.create_batch()
        yield batch


@asynccontextmanager
async def open_sender(settings: KafkaSettings) -> AsyncIterator[Sender]:
    producer = AIOKafkaProducer(**client_options(settings), **PRODUCER_OPTIONS)
    try:
        await KAFKA.call(producer.start)
        yield Sender(producer)
    finally:
        await stop_client(producer)


# The hash is slow in Python, and a window's key comes again and again.
@lru_cache(8192)
def _partition(key: str, partitions: int) -> int:
    return int(DefaultPartitioner()(key.encode(), range(partitions), ()))
