"""How a review's verdicts add up to window totals."""

from collections import Counter
from typing import get_args

import msgspec

from aspectstream.events import Verdict, Window
from aspectstream.stream.versions import Entry, from_milliseconds

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)

# Both are stored formats: [product, category, start, end] in seconds, and the four totals in
# the order of VERDICTS, followed by the version.
_decode_key = msgspec.json.Decoder(tuple[str | None, str, int, int]).decode
_decode_totals = msgspec.json.Decoder(tuple[int, int, int, int, int]).decode


def changes(old: Entry | None, new: Entry, seconds: int) -> dict[str, list[int]]:
    """By window key, what to add to each total when `new` replaces `old`."""
    counts = _counts(new, seconds)
    counts.subtract(_counts(old, seconds))
    keys = dict.fromkeys(key for (key, _), change in counts.items() if change)
    return {key: [counts[key, verdict] for verdict in VERDICTS] for key in keys}


def to_window(key: str, totals: str) -> Window:
    product_id, category, start, end = _decode_key(key)
    positive, neutral, negative, mixed, version = _decode_totals(totals)
    return Window(
        product_id=product_id,
        category=category,
        start=from_milliseconds(start * 1000),
        end=from_milliseconds(end * 1000),
        positive=positive,
        neutral=neutral,
        negative=negative,
        mixed=mixed,
        version=version,
    )


def _counts(entry: Entry | None, seconds: int) -> Counter[tuple[str, Verdict]]:
    if entry is None or entry.created_at is None:
        return Counter()
    start = entry.created_at // 1000 // seconds * seconds
    return Counter(
        (msgspec.json.encode((product_id, category, start, start + seconds)).decode(), verdict)
        for product_id in dict.fromkeys((entry.product_id, None))
        for category, verdict in entry.verdicts.items()
    )
