"""The stream alone: one process works through a backlog on real Kafka and Redis.

The clock starts when it has its partitions, and stops at the last event that it publishes.
CPU time also covers the seconds after that, in which it commits.
"""

import asyncio
import subprocess
import sys
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any, Literal

import cyclopts
import msgspec
import psutil
from aiokafka import AIOKafkaConsumer, TopicPartition
from redis import Redis as RedisClient

from aspectstream.cli.terminal import configure_logging
from aspectstream.settings import KafkaSettings
from benchmarks.traffic import find_opinions, find_verdicts, make_reviews
from scripts.services import Kafka, Redis
from tests.shop import VERDICTS, Shop

ROOT = Path(__file__).parents[1]

Job = Literal["extraction", "counts", "quix", "engine"]
JOBS: dict[Job, str] = {
    "extraction": "aspectstream, instant extraction",
    "counts": "aspectstream, instant extraction, and like Quix with no quotes or alerts",
    "quix": "Quix Streams, instant extraction",
    "engine": "aspectstream, whole extractor over an instant engine",
}

RESENT_ONE_IN = 20
POLL_SECONDS = 0.1
# Longer than the 5 seconds between two of Quix's checkpoints.
QUIET_SECONDS = 6
STALLED_SECONDS = 120


@dataclass(frozen=True)
class Figures:
    reviews_per_second: float
    cpu_ms_per_review: dict[str, float]
    """Of the worker, Redis and Kafka."""
    windows_per_review: float
    resident_mb: list[float]
    """The worker's, at each tenth of the backlog."""


def main(*, reviews: int = 100_000, jobs: tuple[Job, ...] = tuple(JOBS)) -> None:
    """Measure each job on the same reviews, and check its results and totals."""
    configure_logging()
    for job, figures in measure(reviews, jobs).items():
        print(JOBS[job], describe(figures), sep="\n")


def measure(reviews: int = 100_000, jobs: Sequence[Job] = tuple(JOBS)) -> dict[Job, Figures]:
    with _services() as (kafka, redis):
        # So that the first job does not pay for a cold JVM.
        asyncio.run(measure_job("extraction", min(reviews, 5000), kafka, redis))
        return {job: asyncio.run(measure_job(job, reviews, kafka, redis)) for job in jobs}


def describe(figures: Figures) -> str:
    cpu = ", ".join(f"{name} {ms:.3f}" for name, ms in figures.cpu_ms_per_review.items())
    return (
        f"  {figures.reviews_per_second:,.0f} reviews a second, "
        f"with {figures.windows_per_review:.1f} window events each\n"
        f"  ms of CPU per review: {cpu}\n"
        f"  resident MB at each tenth: {' '.join(f'{mb:.0f}' for mb in figures.resident_mb)}"
    )


async def measure_job(job: Job, reviews: int, kafka: Kafka, redis: Redis) -> Figures:
    """This empties the Redis."""
    with RedisClient.from_url(redis.url) as client:
        client.flushall()
    shop = await Shop(kafka.address, redis.url, KafkaSettings().partitions).create_topics()
    now = datetime.now(UTC)
    backlog = make_reviews(reviews, now)
    while batch := list(islice(backlog, 10_000)):
        await shop.send(*batch, *batch[::RESENT_ONE_IN])

    async with AIOKafkaConsumer(bootstrap_servers=kafka.address) as reader:
        async with _start(_command(job, shop)) as worker:
            pids = {"worker": worker, "Redis": redis.pid, "Kafka": kafka.pid}
            processes = {name: psutil.Process(pid) for name, pid in pids.items()}
            figures = await _watch(shop, reader, processes, reviews)
        await _check(shop.topics, reader, make_reviews(reviews, now))
    return figures


@contextmanager
def _services() -> Iterator[tuple[Kafka, Redis]]:
    with (
        TemporaryDirectory() as folder,
        Kafka(Path(folder, "kafka")) as kafka,
        Redis(Path(folder, "redis")) as redis,
    ):
        yield kafka, redis


def _command(job: Job, shop: Shop) -> list[str | Path]:
    topics = shop.topics.kafka, shop.topics.input_topic, shop.topics.output_topic
    if job == "quix":
        return [_install_quix(), "-m", "benchmarks.quix", *topics]
    return [sys.executable, "-m", "benchmarks.instant", job, *topics, shop.ledger.redis]


def _install_quix() -> Path:
    uv, folder = [Path(sys.executable).with_name("uv"), "--quiet"], ROOT / "build/quix"
    pins = ROOT / "benchmarks/quix.txt"
    subprocess.run([*uv, "venv", "--allow-existing", "-p", sys.executable, folder], check=True)
    subprocess.run([*uv, "pip", "sync", "-p", folder, "--require-hashes", pins], check=True)
    return folder / "bin/python"


@asynccontextmanager
async def _start(command: Sequence[str | Path]) -> AsyncIterator[int]:
    process = await asyncio.create_subprocess_exec(*command, cwd=ROOT, stderr=subprocess.PIPE)
    log = b""
    try:
        while b"Reading partitions" not in log and not process.stderr.at_eof():
            log += await process.stderr.readline()
        yield process.pid
    finally:
        if process.returncode is None:
            process.terminate()
        log += (await process.communicate())[1]
        if process.returncode:
            raise RuntimeError(f"the job failed:\n{log.decode()}")


async def _watch(
    shop: Shop, reader: AIOKafkaConsumer, processes: dict[str, psutil.Process], reviews: int
) -> Figures:
    async def count(topic: str) -> int:
        return sum((await reader.end_offsets(_partitions(shop.topics, topic))).values())

    def cpu_seconds() -> dict[str, float]:
        return {name: sum(one.cpu_times()[:4]) for name, one in processes.items()}

    started_at = moved_at = perf_counter()
    before = cpu_seconds()
    results, windows, resident = 0, 0, []
    while (still := perf_counter() - moved_at) < QUIET_SECONDS or results < reviews:
        if still > STALLED_SECONDS:
            raise RuntimeError(f"the job stalled after {results} results")
        await asyncio.sleep(POLL_SECONDS)
        counts = await count(shop.topics.output_topic), await count(shop.topics.windows_topic)
        if counts != (results, windows):
            (results, windows), moved_at = counts, perf_counter()
        while len(resident) < 10 * min(results, reviews) // reviews:
            resident.append(processes["worker"].memory_info().rss / 1e6)

    after = cpu_seconds()
    cpu = {name: 1000 * (after[name] - before[name]) / reviews for name in processes}
    return Figures(reviews / (moved_at - started_at), cpu, windows / reviews, resident)


async def _check(
    topics: KafkaSettings, reader: AIOKafkaConsumer, reviews: Iterator[dict[str, Any]]
) -> None:
    verdicts, totals = {}, Counter()
    for review in reviews:
        verdicts[review["review_id"]] = own = find_verdicts(find_opinions(review["text"]))
        time = _seconds(review["created_at"])
        totals.update(
            (product, category, time - time % (60 * minutes), minutes, verdict)
            for product in (review["product_id"], None)
            for minutes in (60, 1440)
            for category, verdict in own.items()
        )

    results = _read(topics, reader, topics.output_topic)
    if {one["review_id"]: one["categories"] async for one in results} != verdicts:
        raise RuntimeError("the results are wrong")

    published = {}
    async for window in _read(topics, reader, topics.windows_topic):
        start = _seconds(window["start"])
        place = window["product_id"], window["category"], start, window["minutes"]
        published |= {(*place, verdict): window[verdict] for verdict in VERDICTS if window[verdict]}
    if published != totals:
        raise RuntimeError("the totals are wrong")


async def _read(topics: KafkaSettings, reader: AIOKafkaConsumer, topic: str) -> AsyncIterator[Any]:
    for partition, end in (await reader.end_offsets(_partitions(topics, topic))).items():
        reader.assign([partition])
        await reader.seek_to_beginning()
        while await reader.position(partition) < end:
            for record in (await reader.getmany(timeout_ms=100)).get(partition, ()):
                yield msgspec.json.decode(record.value)


def _partitions(topics: KafkaSettings, topic: str) -> list[TopicPartition]:
    return [TopicPartition(topic, number) for number in range(topics.partitions)]


def _seconds(time: str | int) -> int:
    return time if isinstance(time, int) else int(datetime.fromisoformat(time).timestamp())


if __name__ == "__main__":
    cyclopts.run(main)
