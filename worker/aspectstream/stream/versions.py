"""Which version of a review counts: pure rules over a record and the ledger's entry."""

from datetime import UTC, datetime, timedelta
from enum import Enum, auto
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from aspectstream.errors import AspectstreamError
from aspectstream.events import Result, Source, Verdict
from aspectstream.reviews.review import Review
from aspectstream.reviews.times import from_milliseconds, to_milliseconds

_CLOCK_SKEW = timedelta(days=2) // timedelta(milliseconds=1)


class Order(NamedTuple):
    """Sorts a review's versions. Times are in milliseconds."""

    changed_at: int
    timestamp: int
    topic: str
    partition: int
    offset: int


class Version(Struct, frozen=True, kw_only=True):
    """What one record says about a review. A tombstone has no review and no content hash."""

    review_id: str
    review: Review | None
    content_hash: str
    order: Order
    keyed: bool


class Entry(Struct, frozen=True, array_like=True):
    """What the ledger keeps about a review for good. The order of fields is a stored format.

    Revision 0 marks the deletion of a review that has not arrived yet.
    """

    revision: int
    order: Order
    content_hash: str
    keyed: bool
    deleted: bool
    product_id: str | None
    created_at: int | None
    verdicts: dict[str, Verdict]


class Step(Enum):
    SKIP = auto()
    ADVANCE = auto()
    ANALYSE = auto()
    DELETE = auto()


def judge(entry: Entry | None, version: Version) -> Step:
    if version.review is None:
        return _judge_tombstone(entry, version.order) if entry or version.keyed else Step.SKIP
    if entry is None or (entry.revision == 0 and not version.keyed):
        return Step.ANALYSE
    if version.order <= entry.order:
        return Step.SKIP

    if entry.deleted:
        # Only the review's own time can tell a new posting from a late copy.
        written = claimed_time(
            version.review.updated_at or version.review.created_at, version.order
        )
        reposted = written and written > entry.order.changed_at
        return Step.ANALYSE if reposted else Step.SKIP
    return Step.ADVANCE if version.content_hash == entry.content_hash else Step.ANALYSE


def claimed_time(time: datetime | None, order: Order) -> int | None:
    """A time far in the future is a mistake, which would outrank every later edit."""
    latest = max(order.timestamp, to_milliseconds(datetime.now(UTC))) + _CLOCK_SKEW
    claimed = None if time is None else to_milliseconds(time)
    return None if claimed is None or claimed > latest else claimed


def _judge_tombstone(entry: Entry | None, order: Order) -> Step:
    if entry is None:
        return Step.DELETE
    # A tombstone has only Kafka's clock, and the shop's may run ahead of that.
    same_partition = (order.topic, order.partition) == (entry.order.topic, entry.order.partition)
    later = (
        order > entry.order
        or order.timestamp > entry.order.timestamp
        or (same_partition and order.offset > entry.order.offset)
    )
    if not (entry.keyed and later):
        return Step.SKIP
    return Step.ADVANCE if entry.deleted else Step.DELETE


def advance(entry: Entry, version: Version) -> Entry:
    """The entry after a duplicate."""
    return replace(entry, order=_order_after(entry, version), keyed=entry.keyed or version.keyed)


def revise(entry: Entry | None, version: Version, found: Result) -> tuple[Entry, Result]:
    """The entry and the result after a first version, an edit or a deletion."""
    deleted = version.review is None
    seen = entry if entry and entry.revision else None
    revision = seen.revision + 1 if seen else int(not deleted)
    order = _order_after(seen, version) if seen else version.order
    keyed = version.keyed or (seen is not None and seen.keyed)
    created_at = None if deleted else found.created_at or from_milliseconds(order.timestamp)

    source = Source(
        topic=order.topic,
        partition=order.partition,
        offset=order.offset,
        timestamp=from_milliseconds(order.timestamp),
        keyed=keyed,
        changed_at=from_milliseconds(order.changed_at),
        content_hash=version.content_hash,
    )
    result = replace(
        found,
        review_id=version.review_id,
        revision=revision,
        deleted=deleted,
        created_at=created_at,
        source=source,
    )
    return entry_of(result), result


def entry_of(result: Result) -> Entry:
    """A published result holds all of its entry, so that the ledger can be rebuilt."""
    if (source := result.source) is None:
        raise AspectstreamError(f"the result of {result.review_id!r} is not a worker's")
    times = map(to_milliseconds, (source.changed_at, source.timestamp))
    return Entry(
        revision=result.revision,
        order=Order._make((*times, source.topic, source.partition, source.offset)),
        content_hash=source.content_hash,
        keyed=source.keyed,
        deleted=result.deleted,
        product_id=result.product_id,
        created_at=to_milliseconds(result.created_at) if result.created_at else None,
        verdicts=result.categories,
    )


def as_deleted(version: Version, elsewhere: Entry | None) -> Version:
    """A tombstone in the version's place, if another ledger knows that it has been deleted."""
    if elsewhere and elsewhere.deleted and judge(elsewhere, version) is Step.SKIP:
        return tombstone(version.review_id, elsewhere.order)
    return version


def tombstone(review_id: str, order: Order) -> Version:
    return Version(review_id=review_id, review=None, content_hash="", order=order, keyed=True)


def _order_after(entry: Entry, version: Version) -> Order:
    """The order never goes back, not even for a tombstone whose clock is behind."""
    if version.order > entry.order:
        return version.order
    timestamp = max(version.order.timestamp, entry.order.timestamp)
    return version.order._replace(changed_at=entry.order.changed_at, timestamp=timestamp)
