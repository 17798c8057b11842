"""A real `vllm serve`, behind a gateway that can spoil what passes through it."""

import asyncio
import logging
from contextlib import asynccontextmanager

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from aspectstream import ModelSettings, ReviewError, SettingsError
from aspectstream.engines import remote as remote_module
from aspectstream.engines import start_engine
from aspectstream.engines.protocol import EngineUnavailableError, Prefix, Request
from tests.conftest import SERVER_KEY, SMALL_MODEL

pytestmark = pytest.mark.model

YES = Request(prefix=Prefix("Say"), text=" so:", grammar='root ::= " yes"', max_tokens=8)


class Gateway:
    def __init__(self, server):
        self.server = server
        self.dropped_field = None
        self.statuses = []
        self.bodies = []

    async def forward(self, request):
        if self.statuses:
            return web.Response(status=self.statuses.pop(0), text="secret words")
        body = await request.json() if request.method == "POST" else None
        if body:
            body.pop(self.dropped_field, None)
            self.bodies.append(body)
        headers = {"Authorization": request.headers["Authorization"]}
        url = self.server + request.path
        async with aiohttp.request(request.method, url, json=body, headers=headers) as reply:
            return web.Response(status=reply.status, body=await reply.read())

    @asynccontextmanager
    async def engine(self, model=SMALL_MODEL, key=SERVER_KEY):
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", self.forward)
        async with TestServer(app) as site:
            settings = ModelSettings(server=str(site.make_url("/v1")), server_key=key)
            async with start_engine(model, settings) as engine:
                yield engine


@pytest.fixture
def gateway(server):
    return Gateway(server)


@pytest.mark.parametrize(
    ("field", "cause"),
    [
        ("structured_outputs", "does not enforce grammars"),
        ("logprobs", "log-probabilities"),
        ("return_token_ids", "token ids"),
    ],
)
async def test_a_server_that_ignores_what_we_need_is_refused_at_the_start(gateway, field, cause):
    gateway.dropped_field = field
    with pytest.raises(SettingsError, match=cause):
        await gateway.engine().__aenter__()


async def test_a_wrong_key_is_named_and_not_shown(gateway, caplog):
    caplog.set_level(logging.DEBUG)
    with pytest.raises(SettingsError, match="ASPECTSTREAM_SERVER_KEY") as refusal:
        await gateway.engine(key="hunter2").__aenter__()
    assert "hunter2" not in f"{refusal.value}{caplog.text}"


async def test_a_server_with_another_model_is_refused(gateway):
    with pytest.raises(SettingsError, match=f"has {SMALL_MODEL}, and not ecommerce-135m"):
        await gateway.engine("ecommerce-135m").__aenter__()


async def test_only_a_refusal_of_the_request_itself_is_the_reviews_fault(gateway):
    async with gateway.engine() as engine:
        gateway.statuses = [500, 429]
        assert (await engine.complete(YES)).text == " yes"

        faults = {400: ReviewError, 404: EngineUnavailableError}
        for status, fault in faults.items():
            gateway.statuses = [status]
            with pytest.raises(fault) as failure:
                await engine.complete(YES)
            assert "secret" not in str(failure.value)
            assert (await engine.complete(YES)).text == " yes"


async def test_a_server_that_comes_back_is_probed_again(gateway):
    async with gateway.engine() as engine:
        gateway.statuses = [404]
        with pytest.raises(EngineUnavailableError):
            await engine.complete(YES)
        gateway.dropped_field = "structured_outputs"
        with pytest.raises(EngineUnavailableError, match="does not enforce grammars"):
            await engine.complete(YES)


async def test_idle_prefixes_are_kept_warm(gateway, monkeypatch):
    monkeypatch.setattr(remote_module, "WARM_SECONDS", 0.1)
    async with gateway.engine() as engine, asyncio.timeout(30):
        await engine.pin([YES.prefix])
        warming = gateway.bodies[-1]
        while gateway.bodies.count(warming) < 3:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
    assert warming["prompt"][:-1] == engine.tokens.of_prefix(YES.prefix)
