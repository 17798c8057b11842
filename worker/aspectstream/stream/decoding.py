"""From a Kafka record, in any format that we read, to a version of a review."""

from contextlib import suppress

import msgspec
from aiokafka import ConsumerRecord
from msgspec.structs import replace

from aspectstream.errors import ReviewError
from aspectstream.reviews import changes
from aspectstream.reviews.fields import Fields
from aspectstream.reviews.records import Record, as_record, decode_json, pick_id, to_review
from aspectstream.reviews.review import content_hash, identify
from aspectstream.reviews.values import to_id
from aspectstream.stream.records import OWN_FIELDS_HEADER, find_origin, position
from aspectstream.stream.registry import Registry, is_framed
from aspectstream.stream.versions import Order, Version, claimed_time, tombstone

_OWN_FIELDS = Fields()
_LONGEST_KEY = 2048


class Decoder:
    def __init__(self, fields: Fields, schema_registry: str | None = None) -> None:
        self._fields = fields
        self._registry = Registry(schema_registry)

    async def read(self, record: ConsumerRecord) -> Version:
        """Raises ReviewError for a record that is neither a review nor a deletion."""
        origin = find_origin(record)
        order = Order(
            origin.timestamp, origin.timestamp, origin.topic, origin.partition, origin.offset
        )
        fields = _OWN_FIELDS if OWN_FIELDS_HEADER in record.headers else self._fields
        if record.value is None:
            deletion = tombstone(_require(await self._key_id(record.key, fields)), order)
            # A structure that names no review, as after Debezium's deletion, leaves no marker.
            structure = await self._parse_key(record.key, fields)
            return replace(deletion, keyed=not structure or bool(pick_id(structure, fields)))

        row = as_record(await self._parse(record.value))
        if is_change := changes.is_change(row):
            row, deleted = changes.changed_row(row)
            named = pick_id(row, fields)
            named = named or changes.primary_id(await self._parse_key(record.key, fields))
            row_id = _require(_read_id(named))
            if deleted:
                return tombstone(row_id, order)
            review = replace(to_review(row, fields), review_id=row_id)
        else:
            review = to_review(row, fields)

        # Offsets start again when a topic is deleted and created; timestamps do not.
        review_id = identify(review, f"{position(origin)}@{origin.timestamp}")
        keyed = is_change or record.key == review_id.encode()
        changed_at = claimed_time(review.updated_at, order)
        return Version(
            review_id=review_id,
            review=review,
            content_hash=content_hash(review),
            order=order if changed_at is None else order._replace(changed_at=changed_at),
            keyed=keyed or await self._key_id(record.key, fields) == review_id,
        )

    async def _parse(self, value: bytes) -> object:
        parsed = await self._registry.decode(value) if is_framed(value) else decode_json(value)
        return changes.unwrap(parsed)

    async def _key_id(self, key: bytes | None, fields: Fields) -> str | None:
        """The review that a key names: by its text, or by our id's field if it has a structure."""
        if not key or len(key) > _LONGEST_KEY:
            return None
        structure = await self._parse_key(key, fields)
        if named := _read_id(pick_id(structure, fields)):
            return named
        if structure and is_framed(key):
            return msgspec.json.encode(structure).decode()
        with suppress(UnicodeDecodeError):
            return key.decode()
        return None

    async def _parse_key(self, key: bytes | None, fields: Fields) -> Record:
        """A structured key. Empty for any other."""
        with suppress(ReviewError):
            if key and (is_framed(key) or key.startswith(b"{")):
                parsed = await self._parse(key)
                return (
                    parsed
                    if isinstance(parsed, dict)
                    else {fields.review_id or "review_id": parsed}
                )
        return {}


def _read_id(only_field: Record) -> str | None:
    with suppress(ValueError):
        [value] = only_field.values()
        return to_id(value)
    return None


def _require(review_id: str | None) -> str:
    if review_id is None:
        raise ReviewError(
            "the record deletes or changes a review, but has no id: see --fields.review-id"
        )
    return review_id
