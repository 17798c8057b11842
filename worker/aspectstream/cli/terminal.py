"""Logs, progress, tables and signals. All but results go to standard error."""

import asyncio
import logging
import signal
import sys
from collections.abc import Callable, Coroutine, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from math import inf
from time import monotonic
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import msgspec
from cyclopts import Parameter

if TYPE_CHECKING:
    from rich.progress import Progress

log = logging.getLogger("aspectstream")

Outcome = TypeVar("Outcome")

JsonFlag = Annotated[bool, Parameter(name="--json", negative=())]

REPORT_SECONDS = 30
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


@contextmanager
def show_progress(activity: str) -> Iterator[Callable[..., None]]:
    """For long work: a bar on a terminal, and elsewhere a line in the log now and then."""
    first: tuple[float, int] | None = None
    reported = monotonic()

    def show(done: int, total: int, detail: str = "") -> None:
        nonlocal first, reported
        now = monotonic()
        first = first or (now, done)
        if first[1] == done:
            # What an earlier run has done says nothing about the speed.
            progress.reset(bar, completed=done, total=total)
        progress.update(bar, completed=done, description=activity + detail)
        if progress.disable and done > first[1] and now - reported > REPORT_SECONDS:
            reported = now
            left = timedelta(seconds=round((now - first[0]) / (done - first[1]) * (total - done)))
            log.info("%s%s: %d of %d, about %s left", activity, detail, done, total, left)

    with progress_bar() as progress:
        bar = progress.add_task(activity, total=None)
        yield show


def print_json_lines(lines: Sequence[msgspec.Struct]) -> None:
    sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(lines))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    first, *others = headings
    columns = (Column(heading, justify="right", overflow="fold") for heading in others)
    table = Table(first, *columns, box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*row)
    Console(width=None if sys.stdout.isatty() else 200).print(table)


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
