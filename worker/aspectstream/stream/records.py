"""From a Kafka record to a version of a review, or to a dead letter."""

from contextlib import suppress
from typing import Annotated

import msgspec
from aiokafka import ConsumerRecord
from msgspec import Meta, Struct

from aspectstream.errors import ReviewError
from aspectstream.events import DeadLetter
from aspectstream.reviews.fields import Fields
from aspectstream.reviews.records import decode_review
from aspectstream.reviews.review import content_hash, identify
from aspectstream.stream.versions import (
    Order,
    Version,
    from_milliseconds,
    to_milliseconds,
    tombstone,
)

# `send` has already mapped a file's columns, so its records use our own field names.
OWN_FIELDS_HEADER = ("aspectstream-review", b"1")
_OWN_FIELDS = Fields()

_LATEST_TIMESTAMP = 220_000_000_000_000
_LONGEST_KEY = 2048
_ORIGIN_HEADER = "aspectstream-origin"

_Count = Annotated[int, Meta(ge=0, le=1 << 62)]


class Origin(Struct, frozen=True):
    """Where a record first stood. A dead letter that is sent again names that in a header."""

    topic: str
    partition: _Count
    offset: _Count
    timestamp: Annotated[int, Meta(ge=0, le=_LATEST_TIMESTAMP)]
    attempts: _Count = 0


def read_version(record: ConsumerRecord, fields: Fields) -> Version:
    """Raises ReviewError for a record that is neither a review nor a tombstone."""
    origin = _origin(record)
    timestamp = origin.timestamp
    order = Order(timestamp, timestamp, origin.topic, origin.partition, origin.offset)
    if record.value is None:
        return tombstone(_tombstone_id(record.key), order)

    own_fields = OWN_FIELDS_HEADER in record.headers
    review = decode_review(record.value, _OWN_FIELDS if own_fields else fields)
    # Offsets start again when a topic is deleted and created; timestamps do not.
    review_id = identify(review, f"{position(origin)}@{timestamp}")
    if review.updated_at is not None:
        order = order._replace(changed_at=to_milliseconds(review.updated_at))
    return Version(
        review_id=review_id,
        review=review,
        content_hash=content_hash(review),
        order=order,
        keyed=record.key == review_id.encode(),
    )


def dead_letter(record: ConsumerRecord, reason: str) -> DeadLetter:
    origin = _origin(record)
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


def _origin(record: ConsumerRecord) -> Origin:
    for name, value in record.headers:
        if name == _ORIGIN_HEADER:
            with suppress(ValueError):
                return msgspec.json.decode(value or b"", type=Origin)
    # A producer may set any number, and not every number is a date.
    timestamp = min(max(record.timestamp or 0, 0), _LATEST_TIMESTAMP)
    return Origin(record.topic, record.partition, record.offset, timestamp)


def _tombstone_id(key: bytes | None) -> str:
    try:
        if key and len(key) <= _LONGEST_KEY:
            return key.decode()
    except UnicodeDecodeError:
        pass
    raise ReviewError("the record has no value, and its key is not a review's id")
