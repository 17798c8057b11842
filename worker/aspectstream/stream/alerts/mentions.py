"""What the alerts learn from one result. The ledger queues this with the result, exactly once."""

from time import time

import msgspec
from msgspec import Struct

from aspectstream.stream.versions import Entry


class Mention(Struct, frozen=True, array_like=True):
    """The order of fields is a stored format."""

    fingerprint: str
    product_id: str | None
    hour: int | None
    """In which it was written. None for history, which shapes the baselines and alerts nobody."""
    negative: dict[str, bool]


def mention(entry: Entry, fingerprint: str, alert_hours: float) -> str | None:
    """For a review's first version only: people edit to complain, so edits are no fair sample."""
    negative = {name: verdict in ("negative", "mixed") for name, verdict in entry.verdicts.items()}
    if not negative:
        return None

    # An old review that is first seen now is a backfill, whatever its `updated_at` says.
    written = min(entry.created_at or 0, entry.order.changed_at)
    now = time() / 3600
    hour = min(written / 3_600_000, now)
    live = now - hour < alert_hours
    found = Mention(fingerprint, entry.product_id, int(hour) if live else None, negative)
    return msgspec.json.encode(found).decode()
