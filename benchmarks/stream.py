"""The stream alone: one worker on real Kafka and Redis, with an engine that answers at once."""

import asyncio
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

import cyclopts

from aspectstream.stream.vitals import Vitals
from scripts.services import Kafka, Redis
from tests.shop import Shop, eventually, review


def main(*, reviews: int = 20_000) -> None:
    """Every review has a sentence of its own, which is asked in one view, with no cache."""
    with (
        TemporaryDirectory() as folder,
        Kafka(Path(folder, "kafka")) as kafka,
        Redis(Path(folder, "redis")) as redis,
    ):
        asyncio.run(_measure(Shop(kafka.address, redis.url), reviews))


async def _measure(shop: Shop, reviews: int) -> None:
    await shop.create_topics()
    await shop.send(
        *(review(f"r{n}", f"The tea is good {n}", product_id=f"B{n % 100}") for n in range(reviews))
    )
    vitals = Vitals(600)

    async def has_done(count: int) -> bool:
        return vitals.tally["results"] >= count

    async with shop.worker(vitals=vitals, method={"strategy": "single"}, cache_size=0):
        await eventually(lambda: has_done(1))
        first, start, cpu = vitals.tally["results"], perf_counter(), process_time()
        await eventually(lambda: has_done(reviews), 600)
        seconds, cpu = perf_counter() - start, process_time() - cpu
    done = reviews - first
    print(f"{done / seconds:,.0f} reviews a second; {1000 * cpu / done:.2f} ms of CPU each")


if __name__ == "__main__":
    cyclopts.run(main)
