"""Health, metrics, access and the API, on real Kafka and Redis."""

import asyncio
import json
import re
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from aspectstream.errors import SettingsError
from aspectstream.settings import WebSettings
from aspectstream.stream.vitals import Vitals
from aspectstream.web.access import Access
from aspectstream.web.server import serve
from tests.shop import ago, eventually, review

MONITORING = "".join(path.read_text() for path in Path("monitoring").glob("*.*"))


async def becomes(web, path, status):
    async def answered():
        return (await web.get(path)).status_code == status

    await eventually(answered)
    return (await web.get(path)).text


async def test_liveness_fails_when_stuck_but_not_when_idle_or_waiting(shop, redis):
    vitals = Vitals(stuck_seconds=2)
    async with shop.web(vitals) as web:
        assert await becomes(web, "/health/ready", 503) == "not started\n"
        assert (await web.get("/health/live")).status_code == 200
        async with shop.worker(vitals=vitals):
            await becomes(web, "/health/ready", 200)
            await asyncio.sleep(2.5)
            assert (await web.get("/health/live")).status_code == 200

            await asyncio.to_thread(redis.stop)
            await shop.send(review("r1", "The tea is good"))
            assert await becomes(web, "/health/ready", 503) == "waiting for Redis\n"
            await asyncio.sleep(2.5)
            waiting = [
                (await web.get(path)).status_code for path in ("/health/live", "/api/series")
            ]
            await asyncio.to_thread(redis.start)
            assert waiting == [200, 503]
            await shop.settle()

            await shop.send(review("r2", "I am stuck"))
            assert await becomes(web, "/health/live", 503) == "the engine does not answer\n"


async def test_metrics_count_the_work_hold_no_text_and_back_the_grafana_panels(shop):
    vitals = Vitals(600)
    tea = review("r1", "The tea is good")
    await shop.send(tea, tea, review("r2", "The tea is good"), b"{", partition=0)
    await shop.send(review("r3", "I am stuck"), partition=0)

    async def measured():
        return vitals.lag.get(0) == 1

    async with shop.web(vitals) as web, shop.worker(vitals=vitals):
        await eventually(measured)
        text = (await web.get("/metrics")).text

    samples = [one for family in text_string_to_metric_families(text) for one in family.samples]
    value = {
        (one.name.removeprefix("aspectstream_"), *one.labels.values()): one.value for one in samples
    }
    outcomes = [value["records_total", name] for name in ("result", "duplicate", "dead_letter")]
    assert outcomes == [2, 1, 1]
    work = [value[(f"{name}_total",)] for name in ("sentences", "inferred_sentences", "views")]
    assert work == [2, 1, 2]
    assert (value[("in_flight",)], value["lag", "0"], value[("record_seconds_count",)]) == (1, 1, 4)
    assert value[("oldest_in_flight_seconds",)] > 1
    assert not re.search(r"\b(tea|stuck|r1)\b", text)
    assert {one.name for one in samples} > set(re.findall(r"aspectstream_\w+", MONITORING)) != set()


async def test_a_token_guards_all_but_health_and_metrics(shop):
    async with shop.web(Vitals(600), http_token="s3cret") as web:
        for path in ("/", "/static/views.js", "/api/alerts", "/api/openapi.json"):
            assert (await web.get(path)).status_code == 401
            assert (await web.get(path, auth=("", "wrong"))).status_code == 401
            assert (await web.get(path, auth=("anyone", "s3cret"))).status_code == 200
            assert (await web.get(path, headers={"authorization": "Bearer s3cret"})).is_success
        for path in ("/health/live", "/metrics"):
            assert (await web.get(path)).status_code == 200


async def test_with_no_token_only_loopback_under_its_own_name_is_served(shop, monkeypatch):
    async with shop.web() as web:
        assert web.base_url.host == "127.0.0.1"
        assert (await web.get("/api/alerts")).status_code == 200
        assert (await web.get("/api/alerts", headers={"host": "shop.example"})).status_code == 403

    monkeypatch.setattr("aspectstream.web.server.Access", lambda token, **_: Access(token, False))
    async with shop.web(Vitals(600)) as web:
        statuses = [(await web.get(path)).status_code for path in ("/", "/api/alerts", "/metrics")]
    assert statuses == [403, 403, 200]


async def test_workers_on_one_machine_find_ports_but_a_named_port_must_be_free(shop):
    arguments = (shop.ledger, "topic", None)
    async with serve(WebSettings(), *arguments) as one, serve(WebSettings(), *arguments) as other:
        assert one != other
        with pytest.raises(SettingsError, match="cannot listen"):
            async with serve(WebSettings(http_port=int(one.rpartition(":")[2])), *arguments):
                pass


async def test_the_api_answers_alike_from_every_replica(shop):
    old = [review(f"o{n}", "The zipper is good", created_at=ago(days=20)) for n in range(40)]
    text = "Hi. 😀 &amp; the <b>zipper</b> is bad, the box is good."
    new = [review(f"n{n}", text, created_at=ago(hours=1 + n)) for n in range(4)]
    await shop.send(*old, *new, review("x", "The price is bad", product_id="B02", created_at=ago()))
    async with shop.worker():
        await shop.settle()

    async with shop.web() as web, shop.web() as replica:

        async def get(path):
            response = await web.get(f"/api/{path}")
            assert response.json() == (await replica.get(f"/api/{path}")).json()
            return response.json()

        series = await get("series?product=B01")
        assert (series["minutes"], len(series["edges"])) == (1440, 9)
        assert series["categories"].keys() == {"durability", "packaging"}
        assert sum(series["categories"]["durability"]["negative"]) == 4
        assert (await get(f"series?since={ago(days=1)[:19]}"))["minutes"] == 60

        [worse] = await get("worsening")
        assert (worse["product_id"], worse["negative"], worse["compared_with"]) == (
            "B01",
            4,
            "product",
        )
        assert await get(f"worsening?since={ago(days=30)[:19]}") == [worse]
        assert await get("terms") == [
            {"term": "zipper", "category": "durability", "reviews": 4},
            {"term": "price", "category": "price", "reviews": 1},
        ]
        first, second = await get("sentences?term=Zipper&limit=2")
        assert (first["review_id"], second["review_id"]) == ("n0", "n1")
        [opinion] = first["opinions"]
        assert [first["text"][slice(*opinion[term])] for term in ("aspect", "opinion")] == [
            "zipper",
            "bad",
        ]
        assert first["text"] == "😀 & the zipper is bad, the box is good."

        for query in (
            "since=1980-01-01",
            "since=2999-01-01",
            "minutes=5",
            "until=soon",
            "until=0001-01-01",
        ):
            assert (await web.get(f"/api/series?{query}")).status_code == 422
        assert "/api/terms" in json.dumps(await get("openapi.json"))
