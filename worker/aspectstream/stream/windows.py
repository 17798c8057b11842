"""How a review's verdicts add up to window totals, and how those are read back."""

from collections.abc import Iterable, Iterator, Sequence
from operator import sub
from typing import NamedTuple, get_args

import msgspec

from aspectstream.events import Verdict, Window
from aspectstream.reviews.times import from_seconds
from aspectstream.stream.calendar import window_at
from aspectstream.stream.layout import Layout
from aspectstream.stream.sending import Event
from aspectstream.stream.store import Store
from aspectstream.stream.versions import Entry

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)

Counts = Sequence[int]
"""In the order of VERDICTS."""

_CELL = 1 + len(VERDICTS) + 1
_NOTHING = [0] * len(VERDICTS)
_ONE_OF = {own: [int(verdict == own) for verdict in VERDICTS] for own in VERDICTS}


class Place(NamedTuple):
    """Which window. As JSON this is a stored format, and so are the rows that prelude.lua keeps."""

    product_id: str | None
    category: str
    start: int
    end: int
    minutes: int

    def encode(self) -> str:
        return msgspec.json.encode(self).decode()


_decode_place = msgspec.json.Decoder(Place).decode
_decode_numbers = msgspec.json.Decoder(list[int]).decode


def changes(old: Entry | None, new: Entry, layout: Layout) -> dict[str, Counts]:
    """By window, what to add to each total when `new` replaces `old`."""
    amounts = dict(_count(new, layout))
    if old is None:
        return amounts
    for place, counts in _count(old, layout):
        amounts[place] = [*map(sub, amounts.get(place, _NOTHING), counts)]
    return {place: counts for place, counts in amounts.items() if any(counts)}


def to_event(encoded_place: str, totals: Sequence[int]) -> Event:
    place = _decode_place(encoded_place)
    positive, neutral, negative, mixed, version = totals
    window = Window(
        product_id=place.product_id,
        category=place.category,
        start=from_seconds(place.start),
        end=from_seconds(place.end),
        minutes=place.minutes,
        positive=positive,
        neutral=neutral,
        negative=negative,
        mixed=mixed,
        version=version,
    )
    return Event(msgspec.json.encode(place[:4]).decode(), msgspec.json.encode(window))


def place_of(window: Window) -> Place:
    start, end = int(window.start.timestamp()), int(window.end.timestamp())
    return Place(window.product_id, window.category, start, end, window.nominal_minutes)


async def read_categories(store: Store) -> dict[int, str]:
    numbers = await store.redis.hgetall(store.key("categories"))
    return {int(number): name for name, number in numbers.items()}


async def read_starts(store: Store, minutes: int) -> list[int]:
    """The start of each of the shop's windows that has ever had a count."""
    return sorted(map(int, await store.redis.hkeys(_totals_key(store, minutes, None))))


async def read_totals(
    store: Store, minutes: int, products: Iterable[str | None], starts: Sequence[int]
) -> list[dict[str, dict[int, Counts]]]:
    """For each product, by category and by start, the totals of the windows that have any."""
    async with store.redis.pipeline(transaction=False) as pipeline:
        for product in products:
            pipeline.hmget(_totals_key(store, minutes, product), starts)
        replies = await pipeline.execute()
    names = await read_categories(store)

    def by_category(rows: Iterable[str | None]) -> dict[str, dict[int, Counts]]:
        totals: dict[str, dict[int, Counts]] = {}
        for start, row in zip(starts, rows, strict=True):
            numbers = _decode_numbers(row) if row else []
            for at in range(0, len(numbers), _CELL):
                if any(counts := numbers[at + 1 : at + _CELL - 1]):
                    totals.setdefault(names[numbers[at]], {})[start] = counts
        return totals

    return [by_category(rows) for rows in replies]


def _totals_key(store: Store, minutes: int, product: str | None) -> str:
    return store.key(f"totals:{minutes}" if product is None else f"totals:{minutes}:{product}")


def _count(entry: Entry, layout: Layout) -> Iterator[tuple[str, Counts]]:
    if entry.created_at is None:
        return
    for minutes in layout.window_minutes:
        start, end = window_at(entry.created_at // 1000, minutes, layout.time_zone)
        for product_id in {entry.product_id, None}:
            for category, verdict in entry.verdicts.items():
                # A plain tuple encodes as a Place does, and is quicker to make.
                place = (product_id, category, start, end, minutes)
                yield msgspec.json.encode(place).decode(), _ONE_OF[verdict]
