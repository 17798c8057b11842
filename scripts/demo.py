"""A short story on a throwaway Kafka, Redis and worker: one product develops a fault."""

import asyncio
import json
import signal
import sys
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console

from aspectstream.cli.display import describe, totals_table
from aspectstream.cli.terminal import configure_logging, run_until_signal
from aspectstream.concurrency import race
from aspectstream.errors import AspectstreamError
from aspectstream.events import Alert, Result
from aspectstream.reviews.review import Review
from aspectstream.settings import KafkaSettings
from aspectstream.stream.kafka import has_results
from aspectstream.stream.send import send_reviews
from aspectstream.stream.tail import Event, follow
from scripts.services import Kafka, Redis, ServiceError

STORY = Path(__file__).with_name("demo-reviews.jsonl")
FAULT_STARTS_HOURS_AGO = 48
ALERT_SECONDS = 10

KEEP = "--keep"
ATTACH = "--attach"

console = Console(soft_wrap=True, highlight=False)


async def demo(topics: KafkaSettings, redis: str) -> None:
    async def outlive(worker: asyncio.subprocess.Process) -> None:
        await worker.wait()
        raise AspectstreamError("The worker stopped early; its messages are above.")

    console.print("Starting the worker. The model takes a minute or two to load.")
    async with _worker(
        *("--kafka", topics.kafka, "--redis", redis),
        *("--input-topic", topics.input_topic, "--output-topic", topics.output_topic),
    ) as worker:
        await race(_tell_and_close(topics), outlive(worker))


async def attach(topics: KafkaSettings) -> None:
    """The story alone, for a worker that is already running."""
    if await has_results(topics):
        console.print(f"{topics.output_topic} already holds results, so the demo sends nothing.")
    else:
        await _tell(topics)


async def _tell_and_close(topics: KafkaSettings) -> None:
    await _tell(topics)
    if KEEP in sys.argv:
        console.print("\nThe dashboard stays open, at the address above, until Ctrl-C.")
        await asyncio.Event().wait()
    console.print(f"\nTo keep the dashboard open: make demo ARGS={KEEP}")
    console.print("For your own reviews: .venv/bin/aspectstream analyze YOUR.csv")


async def _tell(topics: KafkaSettings) -> None:
    usual, recent = _read_story()
    async with aclosing(follow(topics, from_start=True)) as events:
        console.print(f"First, a usual month in an outdoor shop: {len(usual)} reviews.")
        await send_reviews(usual, topics)
        results = await _await_results(events, len(usual))
        console.print(totals_table(results))

        console.print("Then the last two days. Each review is sent twice, and counts once.\n")
        alerts = []
        for review in recent:
            await send_reviews([review, review], topics)
            await _await_results(events, 1, alerts)
        if not alerts:
            await _await_alert(events)


def _read_story() -> tuple[list[Review], list[Review]]:
    usual, recent = [], []
    for fields in map(json.loads, STORY.read_text("utf-8").splitlines()):
        hours = fields.pop("hours_ago")
        review = Review(**fields, created_at=datetime.now(UTC) - timedelta(hours=hours))
        (usual if hours > FAULT_STARTS_HOURS_AGO else recent).append(review)
    return usual, recent


async def _await_results(
    events: AsyncIterator[Event], count: int, alerts: list[Alert] | None = None
) -> list[Result]:
    """With a list for `alerts`, also show what arrives."""
    results = []
    while len(results) < count:
        event = await anext(events)
        if isinstance(event, Result):
            results.append(event)
        if alerts is not None and isinstance(event, Result | Alert):
            console.print(describe(event))
            alerts += [event] * isinstance(event, Alert)
    return results


async def _await_alert(events: AsyncIterator[Event]) -> None:
    try:
        async with asyncio.timeout(ALERT_SECONDS):
            console.print(describe(await anext(e async for e in events if isinstance(e, Alert))))
    except TimeoutError:
        raise AspectstreamError("No alert fired: this model missed the complaints.") from None


@asynccontextmanager
async def _worker(*options: str) -> AsyncIterator[asyncio.subprocess.Process]:
    own = (argument for argument in sys.argv[1:] if argument != KEEP)
    command = [sys.executable, "-m", "aspectstream", "run", *options, *own]
    worker = await asyncio.create_subprocess_exec(*command, start_new_session=True)
    try:
        yield worker
    finally:
        if worker.returncode is None:
            worker.send_signal(signal.SIGTERM)
        await worker.wait()


def _run_on_own_servers() -> None:
    # The servers have sessions of their own, so only an orderly exit stops them.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    console.print("Starting Kafka and Redis.")
    with (
        TemporaryDirectory(prefix="aspectstream-demo-") as folder,
        Kafka(Path(folder, "kafka")) as kafka,
        Redis(Path(folder, "redis")) as redis,
    ):
        run_until_signal(demo(KafkaSettings(kafka=kafka.address), redis.url))


def main() -> None:
    configure_logging()
    try:
        match sys.argv[1:]:
            case [flag, kafka] if flag == ATTACH:
                run_until_signal(attach(KafkaSettings(kafka=kafka)))
            case _:
                _run_on_own_servers()
    except (AspectstreamError, ServiceError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
