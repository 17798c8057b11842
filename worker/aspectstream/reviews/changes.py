"""Debezium's change events, and the envelope that Kafka Connect may put around any JSON."""

from aspectstream.errors import ReviewError
from aspectstream.reviews.columns import plain_name
from aspectstream.reviews.records import Record

_UNAVAILABLE = "__debezium_unavailable_value"


def unwrap(value: object) -> object:
    if isinstance(value, dict) and value.keys() == {"schema", "payload"}:
        return value["payload"]
    return value


def is_change(record: Record) -> bool:
    return {"op", "source"} <= record.keys() and ("after" in record or "before" in record)


def changed_row(change: Record) -> tuple[Record, bool]:
    """The row, and whether it was deleted. Then it may hold no more than its key."""
    deleted = change["op"] == "d"
    row = change.get("before" if deleted else "after") or ({} if deleted else None)
    if change["op"] not in ("c", "r", "u", "d") or not isinstance(row, dict):
        raise ReviewError("the change event is about no row, as after a TRUNCATE")
    if not deleted and _UNAVAILABLE in row.values():
        raise ReviewError("the change event lacks a long value: set REPLICA IDENTITY FULL")
    return row, deleted


def primary_id(key: Record) -> Record:
    """The key, if it is the row's own id. Debezium can be told to key by any column."""
    return key if len(key) == 1 and plain_name(*key) in ("id", "uuid", "reviewid") else {}
