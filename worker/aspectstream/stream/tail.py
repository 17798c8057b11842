"""Follows the output topics, in no consumer group, so that no worker is disturbed."""

from collections.abc import AsyncGenerator

from aiokafka import AIOKafkaConsumer

from aspectstream.events import Alert, DeadLetter, Result, Window
from aspectstream.settings import KafkaSettings
from aspectstream.stream.kafka import connect, output_topics
from aspectstream.stream.reading import decode_event
from aspectstream.stream.security import client_options

Event = Result | Window | Alert | DeadLetter


async def follow(settings: KafkaSettings, *, from_start: bool) -> AsyncGenerator[Event, None]:
    kinds: dict[str, type[Event]] = {
        settings.output_topic: Result,
        settings.windows_topic: Window,
        settings.alerts_topic: Alert,
        settings.dead_letters_topic: DeadLetter,
    }
    async with (
        connect(settings, output_topics(settings)),
        AIOKafkaConsumer(
            *kinds,
            **client_options(settings),
            auto_offset_reset="earliest" if from_start else "latest",
        ) as consumer,
    ):
        async for record in consumer:
            if event := decode_event(record, kinds[record.topic]):
                yield event
