"""Logs, progress and signals. All but results go to standard error."""

import asyncio
import logging
import signal
from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

log = logging.getLogger("aspectstream")

Outcome = TypeVar("Outcome")


def configure_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.ERROR)
    log.setLevel(logging.INFO)
    # aiokafka logs each failed attempt to reconnect; we report an outage once.
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)


def progress_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    return Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=console,
        transient=True,
        refresh_per_second=2,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )


def run_until_signal(work: Coroutine[Any, Any, Outcome]) -> Outcome:
    """SIGTERM and Ctrl-C cancel the work, so that it cleans up. Then raise KeyboardInterrupt."""

    async def supervise() -> Outcome:
        task = asyncio.create_task(work)
        for stop in (signal.SIGTERM, signal.SIGINT):
            # Once: a supervisor may signal both the process and its group.
            asyncio.get_running_loop().add_signal_handler(
                stop, lambda: task.cancelling() or task.cancel()
            )
        return await task

    try:
        return asyncio.run(supervise())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None
