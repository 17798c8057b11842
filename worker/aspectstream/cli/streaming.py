"""The commands that talk to Kafka."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from aspectstream.cli.app import (
    FieldOptions,
    KafkaOptions,
    MethodOptions,
    ModelOptions,
    WorkerOptions,
    merged,
)
from aspectstream.cli.terminal import log, progress_bar, run_until_signal
from aspectstream.events import Window
from aspectstream.reviews.fields import Fields
from aspectstream.settings import KafkaSettings, MethodSettings, ModelSettings, WorkerSettings


def run(
    *,
    model_options: ModelOptions = ModelSettings(),
    method: MethodOptions = MethodSettings(),
    topics: KafkaOptions = KafkaSettings(),
    worker: WorkerOptions = WorkerSettings(),
    fields: FieldOptions = Fields(),
) -> None:
    """Run the worker: reviews in; results, window totals and dead letters out."""
    from aspectstream.api import open_choice
    from aspectstream.choice import choose
    from aspectstream.stream.worker import run_worker

    # Name a fault in the domain now, rather than after a wait for Kafka or Redis.
    choice = choose(model_options.model, method)
    open_extractor = partial(open_choice, choice, merged(model_options))
    with suppress(KeyboardInterrupt):
        run_until_signal(run_worker(open_extractor, topics, worker, fields))


def send(
    file: Path, /, *, topics: KafkaOptions = KafkaSettings(), fields: FieldOptions = Fields()
) -> None:
    """Put an export on the input topic. Sending it again counts nothing twice.

    Parameters
    ----------
    file
        A CSV, TSV, JSON Lines or JSON file of reviews.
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
    """Follow results, totals and dead letters, readably.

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
