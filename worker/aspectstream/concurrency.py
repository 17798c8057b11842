"""Runs coroutines together, with no task left behind when one fails."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterable
from typing import Any, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


async def gather(work: Iterable[Coroutine[Any, Any, Outcome]]) -> list[Outcome]:
    """Like `asyncio.gather`, but the first failure cancels the rest."""
    tasks = [asyncio.create_task(coroutine) for coroutine in work]
    try:
        return await asyncio.gather(*tasks)
    except BaseException:
        await cancel(tasks)
        raise


async def map_in_order(
    function: Callable[[Item], Coroutine[Any, Any, Outcome]], items: Iterable[Item], ahead: int
) -> AsyncGenerator[Outcome, None]:
    """The outcomes in the items' order, with at most `ahead` items started and not yet yielded."""
    running: deque[asyncio.Task[Outcome]] = deque()
    try:
        for item in items:
            running.append(asyncio.create_task(function(item)))
            if len(running) >= ahead:
                yield await running.popleft()
        while running:
            yield await running.popleft()
    finally:
        await cancel(running)


async def cancel(tasks: Iterable[asyncio.Task[Any]]) -> None:
    tasks = list(tasks)
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
