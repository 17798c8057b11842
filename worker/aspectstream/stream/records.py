"""Where a Kafka record comes from, and its dead letter."""

from contextlib import suppress
from typing import Annotated

import msgspec
from aiokafka import ConsumerRecord
from msgspec import Meta, Struct

from aspectstream.events import DeadLetter
from aspectstream.reviews.times import from_milliseconds, to_milliseconds

# `send` has already mapped a file's columns, so its records use our own field names.
OWN_FIELDS_HEADER = ("aspectstream-review", b"1")

_LATEST_TIMESTAMP = 220_000_000_000_000
_ORIGIN_HEADER = "aspectstream-origin"

_Count = Annotated[int, Meta(ge=0, le=1 << 62)]


class Origin(Struct, frozen=True):
    """Where a record first stood. A dead letter that is sent again names that in a header."""

    topic: str
    partition: _Count
    offset: _Count
    timestamp: Annotated[int, Meta(ge=0, le=_LATEST_TIMESTAMP)]
    attempts: _Count = 0


def dead_letter(record: ConsumerRecord, reason: str) -> DeadLetter:
    origin = find_origin(record)
    return DeadLetter(
        reason=reason,
        topic=origin.topic,
        partition=origin.partition,
        offset=origin.offset,
        timestamp=from_milliseconds(origin.timestamp),
        key=record.key,
        value=record.value,
        headers=tuple(header for header in record.headers if header[0] != _ORIGIN_HEADER),
        attempts=origin.attempts + 1,
    )


def origin_header(letter: DeadLetter) -> tuple[str, bytes]:
    timestamp = to_milliseconds(letter.timestamp)
    origin = Origin(letter.topic, letter.partition, letter.offset, timestamp, letter.attempts)
    return _ORIGIN_HEADER, msgspec.json.encode(origin)


def position(record: ConsumerRecord | Origin | DeadLetter) -> str:
    return f"{record.topic}:{record.partition}:{record.offset}"


def find_origin(record: ConsumerRecord) -> Origin:
    for name, value in record.headers:
        if name == _ORIGIN_HEADER:
            with suppress(ValueError):
                return msgspec.json.decode(value or b"", type=Origin)
    # A producer may set any number, and not every number is a date.
    timestamp = min(max(record.timestamp or 0, 0), _LATEST_TIMESTAMP)
    return Origin(record.topic, record.partition, record.offset, timestamp)
