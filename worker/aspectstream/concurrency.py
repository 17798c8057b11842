"""Runs coroutines together, with no task left behind when one fails."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Coroutine, Iterable
from concurrent.futures import Future
from threading import Thread
from typing import Any, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


async def gather(work: Iterable[Coroutine[Any, Any, Outcome]]) -> list[Outcome]:
    """Like `asyncio.gather`, but the first failure cancels the rest."""
    coroutines = list(work)
    if len(coroutines) == 1:
        return [await coroutines[0]]

    tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
    try:
        return await asyncio.gather(*tasks)
    except BaseException:
        await cancel(tasks)
        raise


async def race(*work: Coroutine[Any, Any, None]) -> None:
    """Until the first returns or fails. That cancels the rest."""
    tasks = [asyncio.create_task(coroutine) for coroutine in work]
    try:
        finished, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in finished:
            task.result()
    finally:
        await cancel(tasks)


async def in_batches(items: AsyncIterable[Item], size: int) -> AsyncGenerator[list[Item], None]:
    batch = []
    async for item in items:
        batch.append(item)
        if len(batch) == size:
            yield batch
            batch = []
    if batch:
        yield batch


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


async def in_background(function: Callable[..., Outcome], *arguments: Any) -> Outcome:
    """Like `asyncio.to_thread`, but a process that is told to stop does not wait for it."""
    outcome = Future[Outcome]()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(function(*arguments))
        except BaseException as error:
            outcome.set_exception(error)

    Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(outcome)


def raise_if_cancelled() -> None:
    """For endless loops: a library's `wait_for` may swallow a cancellation."""
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError


async def cancel(tasks: Iterable[asyncio.Task[Any]]) -> None:
    tasks = list(tasks)
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
