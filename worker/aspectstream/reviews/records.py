"""JSON records, as they arrive on a topic or in a file."""

from collections.abc import Mapping
from functools import cache

import msgspec

from aspectstream.errors import ReviewError
from aspectstream.reviews.fields import Fields
from aspectstream.reviews.review import Review
from aspectstream.reviews.values import make_review

MAX_RECORD_BYTES = 1_000_000

Record = Mapping[str, object]

_MISSING = object()


def decode_json(value: bytes) -> object:
    """A Kafka record's value. Raises ReviewError, and nothing else."""
    check_size(len(value))
    try:
        return _parse(value.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise ReviewError(f"the record is not UTF-8 (byte {error.start})") from None


def to_review(record: Record, fields: Fields) -> Review:
    return make_review(pick_values(record, _paths(fields)), fields.day_first)


def pick_id(record: Record, fields: Fields) -> Record:
    """The part of the record that is its review's id. Empty if it has no such field."""
    return find_values(record, {"review_id": fields.review_id or "review_id"})


def check_size(size: int) -> None:
    if size > MAX_RECORD_BYTES:
        raise ReviewError(f"the record is larger than {MAX_RECORD_BYTES:,} bytes")


def parse_record(text: str) -> Record:
    return as_record(_parse(text))


def as_record(value: object) -> Record:
    if not isinstance(value, dict):
        raise ReviewError("the record is not a JSON object")
    return value


def _parse(text: str) -> object:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError as error:
        detail = str(error).removeprefix("JSON is malformed: ")
        raise ReviewError(f"the record is not valid JSON: {detail}") from None
    except RecursionError:
        raise ReviewError("the record is nested too deeply") from None


def pick_values(record: Record, paths: Mapping[str, str]) -> dict[str, object]:
    """Like `find_values`, but a record with none of the paths is not a review."""
    values = find_values(record, paths)
    if not values:
        raise ReviewError(f"the record has none of the fields {', '.join(paths.values())}")
    return values


def find_values(record: Record, paths: Mapping[str, str]) -> dict[str, object]:
    """The raw value of each field whose path is in the record."""
    values = {}
    for field, path in paths.items():
        value = record[path] if path in record else _follow(record, path)
        if value is not _MISSING:
            values[field] = value
    return values


def _follow(value: object, path: str) -> object:
    for step in path.split("."):
        if isinstance(value, dict) and step in value:
            value = value[step]
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return _MISSING
    return value


@cache
def _paths(fields: Fields) -> dict[str, str]:
    paths = {field: fields.path(field) for field in Review.__struct_fields__}
    return {field: path or field for field, path in paths.items() if path != ""}
