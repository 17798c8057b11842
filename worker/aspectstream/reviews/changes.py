"""Debezium's change events, and the envelope that Kafka Connect may put around any JSON."""

from aspectstream.errors import ReviewError
from aspectstream.reviews.records import Record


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
    return row, deleted
