"""What `analyze` and the worker cost on top of the extractor, with one real engine for all."""

import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, redirect_stdout
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import msgspec

from aspectstream.choice import choose
from aspectstream.cli.analyze import find_results, write_json_lines
from aspectstream.cli.exports import CheckedExport
from aspectstream.concurrency import gather, race
from aspectstream.engines.protocol import Engine
from aspectstream.extraction.extractor import Extractor, SentenceCache
from aspectstream.reviews.fields import Fields
from aspectstream.settings import MethodSettings, ModelSettings
from aspectstream.stream.vitals import Vitals
from aspectstream.stream.worker import run_worker
from scripts.services import Kafka, Redis
from tests.shop import Shop, eventually, review


async def warm_extractor(engine: Engine, cache: SentenceCache | None = None) -> Extractor:
    """A new one each time, so that no sentence is remembered."""
    choice = choose(ModelSettings(model=engine.model), MethodSettings())
    extractor = Extractor(engine, choice.domain, choice.method, cache, tuned=choice.tuned)
    await extractor.warm_up()
    return extractor


async def measure(engine: Engine, sentences: Sequence[str]) -> None:
    texts = ["\n".join(sentences[at : at + 3]) for at in range(0, len(sentences), 3)]
    reviews = [review(f"r{at}", text) for at, text in enumerate(texts)]
    print(f"Interfaces: {engine.model}, {len(reviews)} reviews of three sentences")

    # An engine's first pass over these sentences is a tenth slower, whoever makes it.
    await _bare(engine, texts)
    before = await _bare(engine, texts)
    with TemporaryDirectory() as folder:
        seconds = {
            "Kafka to Kafka": await _stream(engine, reviews, Path(folder)),
            "analyze": await _analyze(engine, reviews, Path(folder)),
        }
    bare = (before + await _bare(engine, texts)) / 2

    print(f"  bare extractor: {len(reviews) / bare:.2f} reviews a second")
    for name, own in seconds.items():
        print(f"  {name}: {bare / own:.1%} of that")


async def _bare(engine: Engine, texts: Sequence[str]) -> float:
    extractor = await warm_extractor(engine)
    start = perf_counter()
    await gather(map(extractor.extract, texts))
    return perf_counter() - start


async def _analyze(engine: Engine, reviews: list[dict], folder: Path) -> float:
    (path := folder / "reviews.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(reviews))
    extractor = await warm_extractor(engine)
    start = perf_counter()
    with Path(os.devnull).open("w") as pipe, redirect_stdout(pipe):  # noqa: ASYNC230
        await write_json_lines(find_results(extractor, CheckedExport(path, Fields())))
    return perf_counter() - start


async def _stream(engine: Engine, reviews: list[dict], folder: Path) -> float:
    """From the first record that is fetched until Kafka has acknowledged the last result."""
    vitals = Vitals(600)
    times = []

    @asynccontextmanager
    async def open_extractor(cache: SentenceCache | None) -> AsyncIterator[Extractor]:
        yield await warm_extractor(engine, cache)

    async def is_busy() -> bool:
        return bool(vitals.running and vitals.running[0].in_flight)

    async def is_done() -> bool:
        return vitals.tally["results"] == len(reviews) and not await is_busy()

    async def watch() -> None:
        for condition in (is_busy, is_done):
            await eventually(condition, 3600)
            times.append(perf_counter())

    with Kafka(folder / "kafka") as kafka, Redis(folder / "redis") as redis:
        shop = await Shop(kafka.address, redis.url).create_topics()
        await shop.send(*reviews)
        setup = replace(shop.setup(), open_extractor=open_extractor)
        await race(run_worker(setup, vitals), watch())
    return times[1] - times[0]
