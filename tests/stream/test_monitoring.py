"""Alerts, erasure, traces and rebuilding, on real Kafka and Redis."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import jsonschema
import pytest
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from redis.asyncio import Redis

from aspectstream.errors import AspectstreamError, SettingsError
from aspectstream.settings import LedgerSettings, WorkerSettings
from aspectstream.stream.alerts import delivery
from aspectstream.stream.kafka import connect
from aspectstream.stream.rebuild import rebuild
from tests.scripted import ScriptedEngine
from tests.shop import Shop, ago, eventually, review

ALERT_SCHEMA = json.loads(Path("schemas/alert.schema.json").read_bytes())


def zippers(name, count, word, **age):
    text = f"The zipper is {word}."
    return [review(f"{name}{n}", text, created_at=ago(**age)) for n in range(count)]


@pytest.fixture
def webhook(monkeypatch):
    """Refuses the first message, and keeps the others."""
    monkeypatch.setattr(delivery, "RETRY_SECONDS", 0)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.posts.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(200 if len(server.posts) > 1 else 500)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts, server.url = [], f"http://127.0.0.1:{server.server_port}/secret"
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


async def test_two_workers_raise_one_alert_for_a_fault_and_none_for_history(shop, webhook, caplog):
    async def posted(count):
        async def enough():
            return len(webhook.posts) >= count

        await eventually(enough)

    await shop.send(*zippers("good", 200, "good", days=9), *zippers("old", 20, "bad", days=8))
    async with shop.worker(webhook=webhook.url), shop.worker(webhook=webhook.url):
        await shop.settle()
        mixed = review("mixed", "The zipper is good. The zipper is bad.", created_at=ago())
        await shop.send(*zippers("new", 20, "bad", minutes=5) * 2, mixed)
        await shop.settle()
        await posted(2)
        await shop.send(*zippers("fixed", 40, "good", minutes=1))
        await posted(3)
        await shop.settle()

    opened, ended = sorted(await shop.alerts(), key=lambda alert: alert["status"], reverse=True)
    jsonschema.validate(opened, ALERT_SCHEMA)
    assert (opened["product_id"], opened["category"]) == ("B01", "durability")
    assert (opened["compared_with"], round(opened["baseline"], 1)) == ("product", 0.1)
    assert [one["sentence"] for one in opened["evidence"]] == ["The zipper is bad."] * 3
    assert (ended["alert_id"], ended["reason"]) == (opened["alert_id"], "recovered")
    assert ended["negative"] == 21
    assert [post["text"].split(":")[0] for post in webhook.posts[1:]] == [
        "Complaints are rising",
        "Back to normal",
    ]
    assert "secret" not in "".join(r.getMessage() for r in caplog.records if r.name != "httpx")


async def test_a_tombstone_leaves_no_word_in_redis_or_as_the_topics_last_value(shop):
    async def everything():
        async with Redis.from_url(shop.ledger.redis) as client:
            await client.config_set("rdbcompression", "no")
            return repr([await client.dump(key) async for key in client.scan_iter()])

    await shop.send(review("r1", "My quokka zipper is bad"), review("r1", "A quokka box is bad"))
    async with shop.worker():
        await shop.settle()
        assert "quokka" in await everything()
        await shop.send(None, key=b"r1")
        await shop.settle()

    assert "quokka" not in await everything()
    *_, last = await shop.read(shop.topics.output_topic)
    assert last.key == b"r1"
    assert b"quokka" not in last.value


async def test_a_result_topic_from_before_gains_a_bound_on_compaction_and_keeps_the_rest(
    kafka, redis
):
    shop = Shop(kafka.address, redis.url)
    own = {"cleanup.policy": "compact", "max.message.bytes": "777777"}
    topic = shop.topics.output_topic
    async with connect(shop.topics, {topic: own}) as broker:
        await shop.create_topics()
        for name in ("r1", "r2"):
            await shop.send(review(name, "The tea is good"))
            async with shop.worker():
                await shop.settle()
        resource = ConfigResource(ConfigResourceType.TOPIC, topic)
        [response] = await broker.config.admin_client.describe_configs([resource])
    settings = {name: value for name, value, *_ in response.resources[0][4]}
    assert settings.items() >= (own | {"max.compaction.lag.ms": "86400000"}).items()


@pytest.mark.parametrize("url", ["chat.example/hook", "https://chat.example:44x/a", "https://"])
def test_a_mistyped_webhook_is_refused_at_the_start(url):
    with pytest.raises(SettingsError, match="--webhook must be a URL"):
        WorkerSettings(webhook=url)


async def test_trace_context_passes_to_results_and_dead_letters(shop):
    trace = ("traceparent", b"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01")
    await shop.send(review("traced", "The tea is good"), b"{", headers=[trace])
    await shop.send(review("plain", "The tea is good"))
    async with shop.worker():
        await shop.settle()

    results = {one.key: dict(one.headers) for one in await shop.read(shop.topics.output_topic)}
    [letter] = await shop.read(shop.topics.dead_letters_topic)
    assert trace in letter.headers
    assert results[b"traced"]["traceparent"] == trace[1]
    assert "traceparent" not in results[b"plain"]


async def test_rebuild_restores_a_lost_ledger_with_no_inference(shop):
    reviews = [review(f"r{n}", f"The tea is good {n}") for n in range(20)]
    await shop.send(*reviews, review("r1", "The box is bad"))
    await shop.send(None, key=b"r2")
    async with shop.worker():
        await shop.settle()
        with pytest.raises(AspectstreamError, match="stop the workers"):
            await rebuild(shop.topics, shop.ledger, print)

    async with Redis.from_url(shop.ledger.redis) as client:
        key = f"aspectstream:{{{shop.topics.output_topic}}}:reviews"
        entries = await client.hgetall(key)
        other_zone = LedgerSettings(redis=shop.ledger.redis, time_zone="Asia/Tokyo")
        with pytest.raises(SettingsError, match="--time-zone that the workers had"):
            await rebuild(shop.topics, other_zone, print)
        await client.flushall()
        await rebuild(shop.topics, shop.ledger, print)
        assert await client.hgetall(key) == entries

    engine = ScriptedEngine()
    await shop.send(*reviews[3:], review("r0", "The tea is bad"))
    async with shop.worker(engine):
        await shop.settle()
    assert {request.text for request in engine.requests} == {" The tea is bad"}
    assert (await shop.totals()).total() == 2 * 19
