"""Logs, progress, tables and signals. All but results go to standard error."""

import asyncio
import logging
import signal
import sys
from collections.abc import Coroutine, Iterable, Sequence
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
