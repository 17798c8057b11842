"""Follows the output topics, in no consumer group, so that no worker is disturbed."""

import logging
from collections.abc import AsyncGenerator

import msgspec
from aiokafka import AIOKafkaConsumer

from aspectstream.events import DeadLetter, Result, Window
from aspectstream.settings import KafkaSettings
from aspectstream.stream.kafka import connect, output_topics
from aspectstream.stream.records import position

log = logging.getLogger(__name__)

Event = Result | Window | DeadLetter


async def follow(settings: KafkaSettings, *, from_start: bool) -> AsyncGenerator[Event, None]:
    kinds: dict[str, type[Event]] = {
        settings.output_topic: Result,
        settings.windows_topic: Window,
        settings.dead_letters_topic: DeadLetter,
    }
    async with (
        connect(settings, output_topics(settings)),
        AIOKafkaConsumer(
            *kinds,
            bootstrap_servers=settings.kafka.split(","),
            auto_offset_reset="earliest" if from_start else "latest",
        ) as consumer,
    ):
        async for record in consumer:
            try:
                event = msgspec.json.decode(record.value or b"", type=kinds[record.topic])
            except msgspec.DecodeError:
                log.warning("The record at %s is not one of our events", position(record))
            else:
                yield event
