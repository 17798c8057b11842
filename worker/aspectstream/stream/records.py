"""From a Kafka record to a version of a review, or to a dead letter."""

from aiokafka import ConsumerRecord

from aspectstream.errors import ReviewError
from aspectstream.events import DeadLetter
from aspectstream.reviews.fields import Fields
from aspectstream.reviews.records import decode_review
from aspectstream.reviews.review import content_hash, identify
from aspectstream.stream.versions import Order, Version, from_milliseconds, to_milliseconds

# `send` has already mapped a file's columns, so its records use our own field names.
OWN_FIELDS_HEADER = ("aspectstream-review", b"1")
_OWN_FIELDS = Fields()

_LATEST_TIMESTAMP = 220_000_000_000_000
_LONGEST_KEY = 2048


def read_version(record: ConsumerRecord, fields: Fields) -> Version:
    """Raises ReviewError for a record that is neither a review nor a tombstone."""
    timestamp = _timestamp(record)
    order = Order(timestamp, timestamp, record.topic, record.partition, record.offset)
    if record.value is None:
        review_id = _tombstone_id(record.key)
        return Version(review_id=review_id, review=None, content_hash="", order=order, keyed=True)

    own_fields = OWN_FIELDS_HEADER in record.headers
    review = decode_review(record.value, _OWN_FIELDS if own_fields else fields)
    # Offsets start again when a topic is deleted and created; timestamps do not.
    review_id = identify(review, f"{position(record)}@{timestamp}")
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
    return DeadLetter(
        reason=reason,
        topic=record.topic,
        partition=record.partition,
        offset=record.offset,
        timestamp=from_milliseconds(_timestamp(record)),
        key=record.key,
        value=record.value,
        headers=tuple(record.headers),
    )


def position(record: ConsumerRecord | DeadLetter) -> str:
    return f"{record.topic}:{record.partition}:{record.offset}"


def _timestamp(record: ConsumerRecord) -> int:
    """A producer may set any number, and not every number is a date."""
    return int(min(max(record.timestamp or 0, 0), _LATEST_TIMESTAMP))


def _tombstone_id(key: bytes | None) -> str:
    try:
        if key and len(key) <= _LONGEST_KEY:
            return key.decode()
    except UnicodeDecodeError:
        pass
    raise ReviewError("the record has no value, and its key is not a review's id")
