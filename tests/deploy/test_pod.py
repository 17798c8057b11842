"""The chart's own command, environment and config, on real Kafka and Redis and a real model."""

import asyncio
import json
import os
import re
import sys
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import httpx
import pytest
from huggingface_hub.constants import HF_HUB_CACHE

from scripts.services.server import HOST, free_port
from tests.deploy.chart import ROOT, lay_out, pod_of, render, values
from tests.shop import eventually, review

pytestmark = pytest.mark.model


@asynccontextmanager
async def started(process, command=None):
    outside = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    # Only the download is shared with the other tests.
    outside |= {"PATH": str(Path(sys.executable).parent), "HF_HUB_CACHE": HF_HUB_CACHE}
    child = await asyncio.create_subprocess_exec(
        *command or process.command, cwd=process.folder, env=outside | process.environment
    )
    try:
        yield child
    finally:
        if child.returncode is None:
            child.kill()
        await child.wait()


async def passes_the_images_health_check(process):
    dockerfile = (ROOT / "docker" / "Dockerfile").read_text().replace("\\\n", "")
    command = json.loads(re.search(r"^HEALTHCHECK .* CMD (.*)", dockerfile, re.MULTILINE)[1])
    async with started(process, command) as check:
        return await check.wait() == 0


async def test_the_rendered_worker_passes_its_probes_and_the_rendered_job_replays(shop, tmp_path):
    topics = {name: getattr(shop.topics, name) for name in ("kafka", "input_topic", "output_topic")}
    manifests = render(
        values(
            "cpu",
            topics | {"partitions": shop.topics.partitions, "engine": "portable", "max_views": 3},
            secrets={"env": "shop"},
            http={"host": HOST, "port": free_port()},
            worker={"resources": {"cpu": {"requests": {"cpu": 1}}}},
            serviceMonitor={"enabled": True},
            replay={"name": "again", "fromOffset": 0},
        )
    )
    secrets = {"shop": {"ASPECTSTREAM_REDIS": shop.ledger.redis, "ASPECTSTREAM_HTTP_TOKEN": "t"}}
    process = lay_out(manifests, ("Deployment", "worker"), tmp_path, secrets)
    pod, container = pod_of(manifests["Deployment", "worker"])
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    await shop.send(review("r1", "Fast shipping"))

    async with started(process) as worker, httpx.AsyncClient(trust_env=False) as client:

        async def get(port, path):
            return await client.get(f"http://{HOST}:{ports[port]}{path}")

        async def passes(probe):
            assert worker.returncode is None
            with suppress(httpx.TransportError):
                return (await get(**container[probe]["httpGet"])).is_success

        assert not await passes_the_images_health_check(process)
        await eventually(lambda: passes("startupProbe"), 240)
        assert await passes("livenessProbe")
        assert await passes("readinessProbe")
        assert await passes_the_images_health_check(process)

        [scrape] = manifests["ServiceMonitor", "worker"]["spec"]["endpoints"]
        assert "aspectstream_ready 1" in (await get(**scrape)).text
        assert (await get("http", "/")).status_code == 401

        await shop.has_results(1)
        worker.terminate()
        assert await asyncio.wait_for(worker.wait(), pod["terminationGracePeriodSeconds"]) == 0

    [result] = await shop.results()
    assert result["categories"] == {"delivery": "positive"}
    assert await shop.uncommitted() == 0
    assert [*tmp_path.glob("cache/.cache/aspectstream/*/*.safetensors")]
    assert [path.name for path in process.folder.iterdir()] == ["aspectstream.toml"]

    async with started(lay_out(manifests, ("Job", "replay"), tmp_path, secrets)) as job:
        assert await job.wait() == 0
    [replayed] = await shop.writing_to("replay-again").results()
    assert replayed["opinions"] == result["opinions"]
