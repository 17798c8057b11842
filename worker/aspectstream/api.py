"""The Python API, and the one place where settings become an extractor."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

from aspectstream.concurrency import map_in_order
from aspectstream.domains import load_domain
from aspectstream.engines import hardware, start_engine
from aspectstream.events import Result
from aspectstream.extraction.domain import Domain, for_prompt
from aspectstream.extraction.extractor import Extractor, SentenceCache
from aspectstream.extraction.strategies import build_strategy
from aspectstream.extraction.tasks import choose_task
from aspectstream.reviews.review import Review
from aspectstream.settings import MethodSettings, ModelSettings


@asynccontextmanager
async def open_extractor(
    model: ModelSettings | None = None,
    method: MethodSettings | None = None,
    *,
    cache: SentenceCache | None = None,
) -> AsyncIterator[Extractor]:
    """Start the model and pin its prefixes. That takes a while, so keep the extractor open."""
    model = model or ModelSettings()
    method = method or MethodSettings()
    domain = prompt_domain(method)
    async with start_engine(model.model, model.vllm) as engine:
        extractor = Extractor(engine, domain, method, cache)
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


def prompt_domain(method: MethodSettings) -> Domain:
    """The domain, with only the examples that the prompt shows."""
    domain = load_domain(method.domain or "ecommerce")
    task = choose_task(method)
    # Only to refuse the strategy's settings now, rather than once the model has loaded.
    build_strategy(method, task)
    shots = hardware.choose_shots(method.shots)
    return for_prompt(domain, task, shots, exactly=method.shots is not None)
