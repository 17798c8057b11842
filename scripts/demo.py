"""Streams sample reviews through a throwaway Kafka, Redis and worker, and shows what comes out."""

import asyncio
import signal
import sys
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console

from aspectstream.cli.display import describe, totals_table
from aspectstream.cli.terminal import configure_logging, run_until_signal
from aspectstream.concurrency import cancel
from aspectstream.errors import AspectstreamError, ReviewError
from aspectstream.events import DeadLetter, Result, Window
from aspectstream.reviews.fields import Fields
from aspectstream.reviews.records import decode_review
from aspectstream.settings import KafkaSettings
from aspectstream.stream.kafka import connect, input_topics
from aspectstream.stream.tail import follow
from scripts.services import Kafka, Redis, ServiceError

RECORDS = Path(__file__).with_name("demo-reviews.jsonl").read_bytes().splitlines()

console = Console(soft_wrap=True, highlight=False)


async def demo(topics: KafkaSettings, redis: str) -> None:
    async with connect(topics, input_topics(topics), wait=True) as broker:
        for record in RECORDS:
            await broker.publish(record, topics.input_topic, partition=0)
    console.print(f"Sent {len(RECORDS)} records: one is a repeat, and one is malformed.")
    console.print("Starting the worker. The model takes a minute or two to load.\n")

    async with _worker(
        *("--kafka", topics.kafka, "--redis", redis),
        *("--input-topic", topics.input_topic, "--output-topic", topics.output_topic),
    ) as worker:
        showing = asyncio.create_task(_show_events(topics))
        exiting = asyncio.create_task(worker.wait())
        try:
            await asyncio.wait([showing, exiting], return_when=asyncio.FIRST_COMPLETED)
            if not showing.done():
                raise AspectstreamError("The worker stopped early; its messages are above.")
            results = showing.result()
        finally:
            await cancel([showing, exiting])

    console.print(totals_table(results))
    console.print(f"{len(RECORDS)} records gave {len(results)} results and a dead letter.")
    console.print("The repeat was counted once. Next: .venv/bin/aspectstream analyze YOUR.csv")


async def _show_events(topics: KafkaSettings) -> list[Result]:
    """Until every record is accounted for, and the shop's totals equal a recount."""
    expected = {_review_id(record) for record in RECORDS}
    results: dict[str | None, Result] = {}
    seen: set[str | None] = set()
    totals = Counter[str]()

    async with aclosing(follow(topics, from_start=True)) as events:
        async for event in events:
            match event:
                case Result():
                    results[event.review_id] = event
                    seen.add(event.review_id)
                case DeadLetter():
                    seen.add(None)
                case Window(product_id=None):
                    totals[event.category] = (
                        event.positive + event.neutral + event.negative + event.mixed
                    )
                case _:
                    continue
            console.print(describe(event))
            recount = Counter(name for result in results.values() for name in result.categories)
            if seen == expected and totals == recount:
                break
    return list(results.values())


def _review_id(record: bytes) -> str | None:
    try:
        return decode_review(record, Fields()).review_id
    except ReviewError:
        return None


@asynccontextmanager
async def _worker(*options: str) -> AsyncIterator[asyncio.subprocess.Process]:
    command = [sys.executable, "-m", "aspectstream", "run", *options, *sys.argv[1:]]
    worker = await asyncio.create_subprocess_exec(*command, start_new_session=True)
    try:
        yield worker
    finally:
        if worker.returncode is None:
            worker.send_signal(signal.SIGTERM)
        await worker.wait()


def main() -> None:
    configure_logging()
    # The servers have sessions of their own, so only an orderly exit stops them.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    console.print("Starting Kafka and Redis.")
    try:
        with (
            TemporaryDirectory(prefix="aspectstream-demo-") as folder,
            Kafka(Path(folder, "kafka")) as kafka,
            Redis(Path(folder, "redis")) as redis,
        ):
            run_until_signal(demo(KafkaSettings(kafka=kafka.address), redis.url))
    except (AspectstreamError, ServiceError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
