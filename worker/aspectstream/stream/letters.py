"""Lists the dead letters that are still open, and sends them again."""

from collections.abc import AsyncIterator, Collection

import msgspec
from aiokafka import AIOKafkaProducer
from aiokafka.errors import MessageSizeTooLargeError
from msgspec.structs import replace

from aspectstream.events import DeadLetter
from aspectstream.settings import KafkaSettings
from aspectstream.stream.kafka import PRODUCER_OPTIONS, run_client
from aspectstream.stream.reading import latest_events
from aspectstream.stream.records import origin_header, position
from aspectstream.stream.security import client_options


async def open_letters(kafka: KafkaSettings) -> AsyncIterator[DeadLetter]:
    def rank(letter: DeadLetter) -> tuple[object, int]:
        return (position(letter), letter.timestamp), 2 * letter.attempts + letter.resent

    async for letter in latest_events(kafka, kafka.dead_letters_topic, DeadLetter, rank):
        if not letter.resent:
            yield letter


async def resend(
    kafka: KafkaSettings, positions: Collection[str]
) -> AsyncIterator[tuple[str, bool]]:
    """Each open letter's position, or only those named, and whether it could be sent.

    A record keeps its first position and time, so it neither counts twice nor undoes a later edit.
    """
    producer = AIOKafkaProducer(**client_options(kafka), **PRODUCER_OPTIONS)
    async with run_client(kafka, producer):
        async for letter in open_letters(kafka):
            if not positions or position(letter) in positions:
                yield position(letter), await _resend(producer, letter, kafka.dead_letters_topic)


async def _resend(producer: AIOKafkaProducer, letter: DeadLetter, letters_topic: str) -> bool:
    # Without its value, the record would be a tombstone.
    if letter.value is None:
        return False
    headers = [*letter.headers, origin_header(letter)]
    try:
        await producer.send_and_wait(letter.topic, letter.value, letter.key, headers=headers)
    except MessageSizeTooLargeError:
        return False
    receipt = msgspec.json.encode(replace(letter, resent=True, key=None, value=None, headers=()))
    await producer.send_and_wait(letters_topic, receipt, position(letter).encode())
    return True
