"""The products that are getting worse: recent complaints name them, and exact totals rank them."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate
from typing import Literal

from aspectstream.reviews.times import from_seconds
from aspectstream.stream.alerts.rule import FEWEST_IN_BASELINE, Share, find_baseline, weigh
from aspectstream.stream.alerts.watcher import read_incidents
from aspectstream.stream.quotes import Search, find_quotes
from aspectstream.stream.store import Store
from aspectstream.stream.windows import Counts, read_totals
from aspectstream.web.period import Period

CANDIDATES = 30
LEAST_EVIDENCE = 2.0
# A rise may have begun this many windows before the period's end. What lies before is its baseline.
RISE_WINDOWS = (1, 2, 4, 8, 16, 32)
ALL_WINDOWS = 128


@dataclass(frozen=True)
class Worsening:
    product_id: str
    category: str
    since: datetime
    negative: int
    mentions: int
    baseline: float
    compared_with: Literal["product", "shop"]
    evidence: float


async def find_worsening(store: Store, period: Period, product: str | None) -> list[Worsening]:
    onsets = sorted({period.starts[-windows:][0] for windows in RISE_WINDOWS})
    products = [product] if product else await _candidates(store, onsets[0], period.until)
    starts = period.latest(ALL_WINDOWS).starts
    shop, *totals = await read_totals(store, period.minutes, [None, *products], starts)
    shop_shares = {category: _split(counts, onsets) for category, counts in shop.items()}

    found = []
    for product_id, categories in zip(products, totals, strict=True):
        for category in categories.keys() & shop_shares.keys():
            own = _split(categories[category], onsets)
            rises = (
                _weigh_rise(product_id, category, onset, own[onset], shop_shares[category][onset])
                for onset in onsets
            )
            found += sorted(filter(None, rises), key=lambda rise: rise.evidence)[-1:]
    return sorted(found, key=lambda one: (-one.evidence, one.product_id, one.category))


def _weigh_rise(
    product_id: str, category: str, onset: int, own: tuple[Share, Share], shop: tuple[Share, Share]
) -> Worsening | None:
    (earlier, since), (shop_earlier, shop_since) = own, shop
    baseline = find_baseline(earlier, shop_earlier) or find_baseline(earlier, shop_since - since)
    if (
        not baseline
        or (evidence := weigh(since.negative, since.mentions, baseline)) < LEAST_EVIDENCE
    ):
        return None
    return Worsening(
        product_id=product_id,
        category=category,
        since=from_seconds(onset),
        negative=int(since.negative),
        mentions=int(since.mentions),
        baseline=round(baseline, 3),
        compared_with="product" if earlier.mentions >= FEWEST_IN_BASELINE else "shop",
        evidence=round(evidence, 1),
    )


async def _candidates(store: Store, since: int, until: int) -> list[str]:
    complaints = Counter[tuple[str | None, str | None]]()
    async for found in find_quotes(store, Search(polarity="negative", since=since, until=until)):
        for mark in found.marks:
            complaints[found.review.product_id, mark.category] += 1

    alerted = sorted(product for product, _ in await read_incidents(store) if product)
    named = (product for (product, _), _ in complaints.most_common() if product)
    return [*dict.fromkeys([*alerted[: CANDIDATES // 2], *named])][:CANDIDATES]


def _split(counts: Mapping[int, Counts], onsets: list[int]) -> dict[int, tuple[Share, Share]]:
    """For each onset, the mentions before it and since. Mixed counts as negative."""
    starts = [*counts]
    negative = [0, *accumulate(one[2] + one[3] for one in counts.values())]
    mentions = [0, *accumulate(map(sum, counts.values()))]
    whole = Share(negative[-1], mentions[-1])
    cuts = {onset: bisect_left(starts, onset) for onset in onsets}
    earlier = {onset: Share(negative[cut], mentions[cut]) for onset, cut in cuts.items()}
    return {onset: (share, whole - share) for onset, share in earlier.items()}
