"""Logs, progress and signals. All but results go to standard error."""

import asyncio
import logging
import signal
from collections.abc import Coroutine
from math import inf
from time import monotonic
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

log = logging.getLogger("aspectstream")

Outcome = TypeVar("Outcome")

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)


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
        last_signal = -inf

        def stop() -> None:
            nonlocal last_signal
            # A supervisor may signal both the process and its group. A later signal is a new one.
            if monotonic() - last_signal > 1:
                last_signal = monotonic()
                task.cancel()

        for number in STOP_SIGNALS:
            asyncio.get_running_loop().add_signal_handler(number, stop)
        return await task

    try:
        return asyncio.run(supervise())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None
