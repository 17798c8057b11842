"""What the alerts learn from one result. The ledger queues this with the result, exactly once."""

from time import time

import msgspec
from msgspec import Struct

from aspectstream.events import Provenance
from aspectstream.stream.versions import Entry

# A first edit is often news: "Update: it broke". One customer's later edits are no trend.
_LAST_REVISION = 2


class Mention(Struct, frozen=True, array_like=True):
    """The order of fields is a stored format."""

    fingerprint: str
    product_id: str | None
    hour: int | None
    """In which it was written. None for history, which shapes the baselines and alerts nobody."""
    negative: dict[str, bool]


def mention(old: Entry | None, new: Entry, extractor: Provenance, alert_hours: float) -> str | None:
    earlier = old.verdicts if old else {}
    negative = {
        category: verdict in ("negative", "mixed")
        for category, verdict in new.verdicts.items()
        if verdict != earlier.get(category)
    }
    if not negative or (old and new.revision > _LAST_REVISION):
        return None

    # An old review that is first seen now is a backfill, whatever its `updated_at` says.
    written = new.order.changed_at if old else min(new.created_at or 0, new.order.changed_at)
    now = time() / 3600
    hour = min(written / 3_600_000, now)
    live = now - hour < alert_hours
    found = Mention(extractor.fingerprint, new.product_id, int(hour) if live else None, negative)
    return msgspec.json.encode(found).decode()
