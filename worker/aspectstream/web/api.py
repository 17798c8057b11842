"""The JSON API. Every answer comes from Redis alone, so all replicas give the same."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from time import time
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Query

from aspectstream.events import Polarity, Verdict
from aspectstream.reviews.times import from_milliseconds, from_seconds
from aspectstream.stream.alerts.board import to_alert
from aspectstream.stream.alerts.watcher import read_incidents
from aspectstream.stream.calendar import window_at
from aspectstream.stream.quotes import Search, find_quotes
from aspectstream.stream.windows import VERDICTS, read_starts, read_totals
from aspectstream.web.period import LayoutOf, PeriodOf, StoreOf
from aspectstream.web.worsening import Worsening, find_worsening

router = APIRouter(prefix="/api")

Text = Annotated[str | None, Query(min_length=1, max_length=2048)]
Limit = Annotated[int, Query(ge=1, le=500)]


@dataclass
class Overview:
    now: datetime
    time_zone: str
    window_minutes: tuple[int, ...]
    latest: datetime | None


@dataclass
class Series:
    minutes: int
    edges: list[datetime]
    categories: dict[str, dict[Verdict, list[int]]]


@dataclass
class Term:
    term: str
    category: str | None
    reviews: int


@dataclass
class Opinion:
    category: str | None
    polarity: Polarity
    aspect: tuple[int, int] | None
    opinion: tuple[int, int] | None


@dataclass
class Sentence:
    review_id: str
    product_id: str | None
    created_at: datetime
    text: str
    opinions: list[Opinion]


@router.get("/overview")
async def overview(store: StoreOf, layout: LayoutOf) -> Overview:
    """The ledger's windows, and the end of the latest that has begun and has had a count."""
    now, minutes = int(time()), layout.window_minutes[-1]
    begun = [start for start in await read_starts(store, minutes) if start <= now]
    latest = from_seconds(window_at(begun[-1], minutes, layout.time_zone)[1]) if begun else None
    return Overview(from_seconds(now), layout.time_zone, layout.window_minutes, latest)


@router.get("/series")
async def series(store: StoreOf, period: PeriodOf, product: Text = None) -> Series:
    """By category and verdict, the reviews in each window. Windows lie between the `edges`."""
    starts = period.starts
    [totals] = await read_totals(store, period.minutes, [product], starts)
    categories = {
        category: {
            verdict: [counts[start][at] if start in counts else 0 for start in starts]
            for at, verdict in enumerate(VERDICTS)
        }
        for category, counts in sorted(totals.items())
    }
    return Series(period.minutes, [*map(from_seconds, [*starts, period.until])], categories)


@router.get("/worsening")
async def worsening(
    store: StoreOf, period: PeriodOf, product: Text = None, limit: Limit = 10
) -> list[Worsening]:
    """Products whose negative share in a category lies clearly above its usual one."""
    return (await find_worsening(store, period, product))[:limit]


@router.get("/terms")
async def terms(
    store: StoreOf, period: PeriodOf, product: Text = None, category: Text = None, limit: Limit = 10
) -> list[Term]:
    """What the period's latest complaints name most, each review counted once for a term."""
    search = Search(
        product_id=product,
        category=category,
        polarity="negative",
        since=period.since,
        until=period.until,
    )
    named = {
        (found.review_id, term, mark.category): None
        async for found in find_quotes(store, search)
        for mark in found.marks
        if (term := found.quote.term(mark))
    }
    counts = Counter((term, category) for _, term, category in named)
    return [Term(term, category, count) for (term, category), count in counts.most_common(limit)]


@router.get("/sentences")
async def sentences(
    store: StoreOf,
    period: PeriodOf,
    product: Text = None,
    category: Text = None,
    polarity: Polarity | None = None,
    term: Text = None,
    limit: Limit = 50,
) -> list[Sentence]:
    """The newest first, without markup. Offsets count code points in `text`."""
    search = Search(
        product_id=product,
        category=category,
        polarity=polarity,
        term=term,
        since=period.since,
        until=period.until,
    )
    found = []
    async for review_id, review, quote, marks in find_quotes(store, search):
        opinions = [Opinion(*msgspec.structs.astuple(mark)) for mark in marks]
        written = from_milliseconds(review.created_at)
        found.append(Sentence(review_id, review.product_id, written, quote.text, opinions))
        if len(found) == limit:
            break
    return found


@router.get("/alerts")
async def alerts(store: StoreOf, product: Text = None, limit: Limit = 50) -> list[dict[str, Any]]:
    """The open alerts, newest first: as their events, with current counts and no evidence."""
    found = [
        to_alert(series, incident, incident.opened_at)
        for series, incident in (await read_incidents(store)).items()
        if product in (None, series[0])
    ]
    found.sort(key=lambda alert: (alert.opened_at, alert.alert_id), reverse=True)
    return [msgspec.to_builtins(alert) for alert in found[:limit]]
