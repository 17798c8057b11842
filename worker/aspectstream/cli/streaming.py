"""The commands that talk to Kafka."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from aspectstream.cli.app import (
    FieldOptions,
    KafkaOptions,
    LedgerOptions,
    MethodOptions,
    ModelOptions,
    WebOptions,
    WorkerOptions,
    merged,
)
from aspectstream.cli.terminal import log, progress_bar, run_until_signal
from aspectstream.events import Window
from aspectstream.reviews.fields import Fields
from aspectstream.settings import (
    KafkaSettings,
    LedgerSettings,
    MethodSettings,
    ModelSettings,
    WebSettings,
    WorkerSettings,
)

if TYPE_CHECKING:
    from aspectstream.stream.worker import Setup


def run(
    *,
    model_options: ModelOptions = ModelSettings(),
    method: MethodOptions = MethodSettings(),
    topics: KafkaOptions = KafkaSettings(),
    ledger: LedgerOptions = LedgerSettings(),
    worker: WorkerOptions = WorkerSettings(),
    web: WebOptions = WebSettings(),
    fields: FieldOptions = Fields(),
) -> None:
    """Run the worker: reviews in; results, totals, alerts and a dashboard out."""
    from aspectstream.stream.vitals import Vitals
    from aspectstream.stream.worker import run_worker
    from aspectstream.web.server import serve

    setup = worker_setup(model_options, method, topics, ledger, worker, fields)
    vitals = Vitals(worker.stuck_seconds)

    async def work() -> None:
        async with serve(web, ledger, topics.output_topic, vitals):
            await run_worker(setup, vitals)

    with suppress(KeyboardInterrupt):
        run_until_signal(work())


def worker_setup(
    model: ModelSettings,
    method: MethodSettings,
    topics: KafkaSettings,
    ledger: LedgerSettings,
    worker: WorkerSettings,
    fields: Fields,
) -> "Setup":
    """Names a fault in the model or the domain now, rather than after a wait for Kafka or Redis."""
    from aspectstream.api import open_choice
    from aspectstream.choice import choose
    from aspectstream.stream.worker import Setup

    model = merged(model)
    open_extractor = partial(open_choice, choose(model, method), model)
    return Setup(open_extractor, topics, ledger, worker, fields)


def dashboard(
    *,
    topics: KafkaOptions = KafkaSettings(),
    ledger: LedgerOptions = LedgerSettings(),
    web: WebOptions = WebSettings(),
) -> None:
    """Serve the dashboard alone, as for a replay's --output-topic. It needs only Redis."""
    import asyncio

    from aspectstream.web.server import serve

    async def work() -> None:
        async with serve(web, ledger, topics.output_topic, vitals=None):
            await asyncio.Event().wait()

    with suppress(KeyboardInterrupt):
        run_until_signal(work())


def send(
    file: Path, /, *, topics: KafkaOptions = KafkaSettings(), fields: FieldOptions = Fields()
) -> None:
    """Put an export on the input topic. Sending it again counts nothing twice.

    Parameters
    ----------
    file
        A CSV, TSV, JSON Lines, JSON, xlsx or Parquet file of reviews.
    """
    from aspectstream.cli.exports import CheckedExport
    from aspectstream.stream.send import send_reviews

    export = CheckedExport(file, fields)
    with progress_bar() as progress:
        reviews = progress.track(export, total=export.size, description="Sending")
        sent = run_until_signal(send_reviews(reviews, topics))
    log.info("Reviews sent to %s: %d", topics.input_topic, sent)
    export.raise_if_incomplete()


def tail(
    *, from_start: bool = False, products: bool = False, topics: KafkaOptions = KafkaSettings()
) -> None:
    """Follow results, totals, alerts and dead letters, readably.

    Parameters
    ----------
    from_start
        Show what the topics already hold, too.
    products
        Show each product's totals, and not only the whole shop's.
    """
    from rich.console import Console

    from aspectstream.cli.display import describe
    from aspectstream.stream.tail import follow

    console = Console(soft_wrap=True)

    async def work() -> None:
        async for event in follow(topics, from_start=from_start):
            if products or not (isinstance(event, Window) and event.product_id):
                console.print(describe(event))

    with suppress(KeyboardInterrupt):
        run_until_signal(work())
