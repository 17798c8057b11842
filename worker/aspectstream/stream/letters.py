"""Lists the dead letters that are still open, and sends them again."""

from collections.abc import AsyncIterator, Collection

import msgspec
from aiokafka import AIOKafkaProducer
from msgspec.structs import replace

from aspectstream.events import DeadLetter
from aspectstream.settings import KafkaSettings
from aspectstream.stream.kafka import MAX_EVENT_BYTES, client_options, reporting_errors
from aspectstream.stream.reading import latest_events
from aspectstream.stream.records import origin_header, position


async def open_letters(kafka: KafkaSettings) -> AsyncIterator[DeadLetter]:
    def rank(letter: DeadLetter) -> tuple[str, int]:
        return position(letter), 2 * letter.attempts + letter.resent

    async for letter in latest_events(kafka, kafka.dead_letters_topic, DeadLetter, rank):
        if not letter.resent:
            yield letter


async def resend(
    kafka: KafkaSettings, positions: Collection[str]
) -> AsyncIterator[tuple[str, bool]]:
    """Each open letter's position, or only those named, and whether it could be sent.

    A record keeps its first position and time, so it neither counts twice nor undoes a later edit.
    """
    producer = AIOKafkaProducer(
        **client_options(kafka), acks="all", max_request_size=MAX_EVENT_BYTES
    )
    async with reporting_errors(kafka, producer):
        async for letter in open_letters(kafka):
            if positions and position(letter) not in positions:
                continue
            # Without its value, the record would be a tombstone.
            if letter.value is not None:
                headers = [*letter.headers, origin_header(letter)]
                await producer.send_and_wait(
                    letter.topic, letter.value, letter.key, headers=headers
                )
                receipt = replace(letter, resent=True, key=None, value=None, headers=())
                await producer.send_and_wait(
                    kafka.dead_letters_topic,
                    msgspec.json.encode(receipt),
                    position(letter).encode(),
                )
            yield position(letter), letter.value is not None
