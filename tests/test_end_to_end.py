"""The installed commands, on real Kafka, Redis and vLLM, with the default model."""

import asyncio
import csv
import sys
from asyncio.subprocess import PIPE
from contextlib import asynccontextmanager

import psutil
import pytest

pytestmark = pytest.mark.model

REVIEWS = [
    {"review_id": "r1", "title": "Great blender", "text": "The jar is <b>beautiful</b> 😍"},
    {"review_id": "r2", "title": "", "text": "Great coffee!<br />Fast shipping"},
    {"review_id": "r3", "title": "", "text": ""},
]


@asynccontextmanager
async def command(shop, *arguments):
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "aspectstream", *arguments, *shop.options),
        stdout=PIPE,
        stderr=PIPE,
    )
    try:
        yield process
    finally:
        if process.returncode is None:
            process.terminate()
        await process.wait()


async def test_an_export_goes_through_send_run_and_tail(shop, tmp_path):
    with (tmp_path / "reviews.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, REVIEWS[0])
        writer.writeheader()
        writer.writerows(REVIEWS)
    for _ in range(2):
        async with command(shop, "send", tmp_path / "reviews.csv") as send:
            assert await send.wait() == 0

    options = ("--redis", shop.ledger.redis, "--max-views", "3")
    async with command(shop, "run", *options) as worker:
        await worker.stderr.readuntil(b"Ready")
        engine = psutil.Process(worker.pid).children(recursive=True)
        listeners = [c for p in engine for c in p.net_connections() if c.status == "LISTEN"]
        await shop.settle(120)
        worker.kill()
    assert b"coffee" not in await worker.stderr.read()
    assert {listener.laddr.ip for listener in listeners} <= {"127.0.0.1", "::1"}
    # The log has ended, so the engine has not outlived the killed worker.
    _, alive = psutil.wait_procs(engine, timeout=10)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)

    results = sorted(await shop.results(), key=lambda result: result["review_id"])
    assert [result["review_id"] for result in results] == ["r1", "r2", "r3"]
    assert results[1]["categories"]["delivery"] == "positive"
    for review, result in zip(REVIEWS, results, strict=True):
        terms = [opinion[term] for opinion in result["opinions"] for term in ("aspect", "opinion")]
        for span in filter(None, terms):
            assert review[span["field"]][span["start"] : span["end"]] == span["text"]

    async with command(shop, "tail", "--from-start") as tail:
        await tail.stdout.readuntil(b"shipping / Fast")
