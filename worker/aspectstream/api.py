"""The Python API, and the one place where settings become an extractor."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import AbstractAsyncContextManager, asynccontextmanager

from aspectstream.choice import Choice, choose
from aspectstream.concurrency import map_in_order
from aspectstream.engines import start_engine
from aspectstream.events import Result
from aspectstream.extraction.extractor import Extractor, SentenceCache
from aspectstream.reviews.review import Review
from aspectstream.settings import MethodSettings, ModelSettings


def open_extractor(
    model: ModelSettings | None = None,
    method: MethodSettings | None = None,
    *,
    cache: SentenceCache | None = None,
) -> AbstractAsyncContextManager[Extractor]:
    """Start the model and pin its prefixes. That takes a while, so keep the extractor open."""
    model = model or ModelSettings()
    return open_choice(choose(model, method or MethodSettings()), model, cache)


@asynccontextmanager
async def open_choice(
    choice: Choice, model: ModelSettings, cache: SentenceCache | None
) -> AsyncIterator[Extractor]:
    async with start_engine(choice.model, model) as engine:
        extractor = Extractor(engine, choice.domain, choice.method, cache, tuned=choice.tuned)
        await extractor.warm_up()
        yield extractor


def analyze(
    reviews: Iterable[Review | str],
    model: ModelSettings | None = None,
    method: MethodSettings | None = None,
) -> list[Result]:
    """The result of each review or plain text, in order."""
    if isinstance(reviews, str):
        raise TypeError("analyze takes a list of reviews, not one string")

    async def run() -> list[Result]:
        async with open_extractor(model, method) as extractor:
            results = map_in_order(extractor.extract, reviews, extractor.reviews_at_once)
            return [result async for result in results]

    return asyncio.run(run())
