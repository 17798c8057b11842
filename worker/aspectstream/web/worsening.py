"""The products that are getting worse: recent complaints name them, and exact totals rank them."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from aspectstream.stream.alerts.rule import FEWEST_IN_BASELINE, Share, find_baseline, weigh
from aspectstream.stream.alerts.watcher import read_incidents
from aspectstream.stream.quotes import Search, find_quotes
from aspectstream.stream.store import Store
from aspectstream.stream.windows import Counts, read_totals
from aspectstream.web.period import Period

CANDIDATES = 30
EARLIER_WINDOWS = 168
LEAST_EVIDENCE = 2.0


@dataclass(frozen=True)
class Worsening:
    product_id: str
    category: str
    negative: int
    mentions: int
    baseline: float
    compared_with: Literal["product", "shop"]
    evidence: float


async def find_worsening(store: Store, period: Period, product: str | None) -> list[Worsening]:
    products = [product] if product else await _candidates(store, period)
    starts = period.before(EARLIER_WINDOWS).starts + period.starts
    shop, *totals = await read_totals(store, period.minutes, [None, *products], starts)
    shop_shares = {category: _shares(counts, period) for category, counts in shop.items()}

    found = []
    for product_id, categories in zip(products, totals, strict=True):
        for category, counts in categories.items():
            earlier, now = _shares(counts, period)
            shop_earlier, shop_now = shop_shares.get(category, (Share(), Share()))
            others = Share(shop_now.negative - now.negative, shop_now.mentions - now.mentions)
            baseline = find_baseline(earlier, shop_earlier) or find_baseline(earlier, others)
            if (
                baseline
                and (evidence := weigh(now.negative, now.mentions, baseline)) > LEAST_EVIDENCE
            ):
                found.append(
                    Worsening(
                        product_id,
                        category,
                        int(now.negative),
                        int(now.mentions),
                        round(baseline, 3),
                        "product" if earlier.mentions >= FEWEST_IN_BASELINE else "shop",
                        round(evidence, 1),
                    )
                )
    return sorted(found, key=lambda one: (-one.evidence, one.product_id, one.category))


async def _candidates(store: Store, period: Period) -> list[str]:
    search = Search(polarity="negative", since=period.since, until=period.until)
    complaints = Counter[tuple[str | None, str | None]]()
    async for found in find_quotes(store, search):
        complaints.update((found.review.product_id, mark.category) for mark in found.marks)

    alerted = sorted(product for product, _ in await read_incidents(store) if product)
    named = (product for (product, _), _ in complaints.most_common() if product)
    return [*dict.fromkeys([*alerted[: CANDIDATES // 2], *named])][:CANDIDATES]


def _shares(counts: Mapping[int, Counts], period: Period) -> tuple[Share, Share]:
    """Before the period, and within it. Mixed counts as negative."""
    earlier, within = Share(), Share()
    since = period.since
    for start, (positive, neutral, negative, mixed) in counts.items():
        share = earlier if start < since else within
        share.negative += negative + mixed
        share.mentions += positive + neutral + negative + mixed
    return earlier, within
