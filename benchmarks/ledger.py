"""Fills a real Redis through the ledger; reports its bytes per review and the dashboard's times."""

import asyncio
import random
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import cyclopts
import httpx
from msgspec.structs import replace

from aspectstream.evaluation.formats import read_labelled
from aspectstream.events import Opinion, Provenance, Result, Source, Span
from aspectstream.extraction.extractor import verdicts
from aspectstream.extraction.spans import locate
from aspectstream.settings import LedgerSettings, WebSettings, WorkerSettings
from aspectstream.stream.alerts.watcher import watch_mentions
from aspectstream.stream.ledger import Ledger
from aspectstream.stream.migration import open_ledger
from aspectstream.stream.redis import connect_redis
from aspectstream.stream.store import Store
from aspectstream.stream.versions import entry_of
from aspectstream.web.server import serve
from scripts.services import Redis

SENTENCES = Path(__file__).parent.parent / "data/ecommerce/train.jsonl"
NOW = datetime.now(UTC)
BATCH = 1000


def main(*, reviews: int = 1_000_000, products: int = 50_000) -> None:
    """A year of three-sentence reviews. Half go to products evenly, and half by Zipf's law."""
    with TemporaryDirectory() as folder, Redis(Path(folder)) as server:
        asyncio.run(_measure(LedgerSettings(redis=server.url), reviews, products))


async def _measure(settings: LedgerSettings, reviews: int, products: int) -> None:
    async with connect_redis(settings) as redis:
        ledger = Ledger(store := Store(redis, "aspects"), settings, WorkerSettings())
        await open_ledger(ledger)
        await redis.config_set("appendonly", "no", "save", "")
        empty = (await redis.info())["used_memory"]

        for batch in _results(reviews, products):
            await ledger.restore([(one.review_id, entry_of(one), one) for one in batch])
            await watch_mentions(store, [])
            # As after publishing.
            await redis.unlink(store.key("changed"))

        used = (await redis.info())["used_memory"] - empty
        print(f"{reviews:,} reviews of {products:,} products: {used / reviews:.0f} bytes each")
        await _time_queries(settings)
        for part in ("reviews", "totals:*", "quote*", "watches:*"):
            before = (await redis.info())["used_memory"]
            keys = await redis.keys(store.key(part))
            for start in range(0, len(keys), BATCH):
                await redis.delete(*keys[start : start + BATCH])
            print(f"  {part}: {(before - (await redis.info())['used_memory']) / reviews:.0f} bytes")


def _results(reviews: int, products: int):
    chance = random.Random(0)
    sentences = [[*_opinions(one)] for one in read_labelled(SENTENCES)]
    texts = [sum(chance.sample(sentences, 3), []) for _ in range(20_000)]  # noqa: RUF017
    provenance = Provenance("model", "adaptive", "0123456789abcdef")
    blanks = [
        Result(review_id="", opinions=tuple(one), categories=verdicts(one), extractor=provenance)
        for one in texts
    ]
    zipf = [*accumulate(1 / rank for rank in range(1, products + 1))]

    for start in range(0, reviews, BATCH):
        batch = []
        for at in range(start, min(start + BATCH, reviews)):
            time = NOW - timedelta(days=365) * (1 - at / reviews)
            [product] = (
                [at // 2 % products]
                if at % 2
                else chance.choices(range(products), cum_weights=zipf)
            )
            source = Source(
                topic="reviews",
                partition=at % 6,
                offset=at // 6,
                timestamp=time,
                keyed=True,
                changed_at=time,
                content_hash=f"{chance.getrandbits(128):032x}",
            )
            names = {"review_id": f"R{at:013}", "product_id": f"B{product:09}"}
            batch.append(replace(chance.choice(blanks), created_at=time, source=source, **names))
        yield batch


def _opinions(example):
    def span(bounds):
        return bounds and Span(example.text[slice(*bounds)], "text", *bounds)

    for label in example.opinions:
        aspect, opinion = map(span, locate(label.aspect, label.opinion, example.text))
        yield Opinion(
            category=label.category,
            polarity=label.polarity,
            agreement=1,
            aspect=aspect,
            opinion=opinion,
            sentence=span((0, len(example.text))),
        )


async def _time_queries(settings: LedgerSettings) -> None:
    paths = ["overview", "alerts", "series", "worsening", "terms", "sentences", "sentences?term=no"]
    async with (
        serve(WebSettings(http_port=0), settings, "aspects", None) as url,
        httpx.AsyncClient(base_url=url, trust_env=False) as client,
    ):
        for path in paths:
            times = []
            for days in (1, 3, 7, 30, 90, 365):
                for product in ({}, {"product": f"B{0:09}"}, {"product": f"B{777:09}"}):
                    query = {"since": (NOW - timedelta(days=days)).isoformat(), **product}
                    start = perf_counter()
                    response = await client.get(httpx.URL(f"/api/{path}").copy_merge_params(query))
                    times.append(1000 * (perf_counter() - start))
                    response.raise_for_status()
            print(f"  {path}: median {median(times):.0f} ms, slowest {max(times):.0f} ms")


if __name__ == "__main__":
    cyclopts.run(main)
