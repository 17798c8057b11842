import sys
from contextlib import asynccontextmanager

import pytest
from hypothesis import settings
from redis import Redis as RedisClient

from aspectstream import ModelSettings, api, cli, engines
from scripts.services import Kafka, Redis
from tests.pool import Pool
from tests.scripted import ScriptedEngine
from tests.shop import Shop

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# A cache small enough to flood; and float32, in which engines agree on every CPU.
TEST_ENGINE = {"max_model_len": 2048, "num_gpu_blocks_override": 128, "dtype": "float32"}
SERVER_KEY = "open-sesame"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One process starts the real engines, and installs the deployment's tools."""
    for item in items:
        slow_to_start = item.get_closest_marker("model") or item.path.parent.name == "deploy"
        item.add_marker(pytest.mark.xdist_group("model" if slow_to_start else item.path.stem))


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    with Kafka(tmp_path_factory.mktemp("kafka")) as server:
        yield server


@pytest.fixture(scope="session")
def redis(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
async def shop(kafka, redis):
    shop = await Shop(kafka.address, redis.url).create_topics()
    yield shop
    # The sentence cache is shared by all pipelines, and would carry over to the next test.
    with RedisClient.from_url(redis.url) as client:
        client.flushall()


@pytest.fixture(scope="session")
async def vllm():
    async with engines.start_engine(SMALL_MODEL, ModelSettings(vllm=TEST_ENGINE)) as engine:
        yield engine


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pool")
    with Pool(folder, SMALL_MODEL, api_key=SERVER_KEY, **TEST_ENGINE) as pool:
        yield pool.url


@pytest.fixture(scope="session")
async def remote(server):
    settings = ModelSettings(server=server, server_key=SERVER_KEY)
    async with engines.start_engine(SMALL_MODEL, settings) as engine:
        yield engine


@pytest.fixture(scope="session")
async def portable():
    async with engines.start_engine(SMALL_MODEL, ModelSettings(engine="portable")) as engine:
        yield engine


@pytest.fixture
def engine(monkeypatch):
    engine = ScriptedEngine()

    @asynccontextmanager
    async def start_engine(model, settings):
        engine.started_with = (model, settings.vllm)
        yield engine

    monkeypatch.setattr(api, "start_engine", start_engine)
    monkeypatch.setattr(engines, "start_engine", start_engine)
    return engine


@pytest.fixture
def command(monkeypatch, tmp_path, capsys, engine):
    """Runs a command in an empty folder, checks its exit status, and returns its output."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["aspectstream", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            cli.main()
        assert exit_info.value.code == status
        return capsys.readouterr().out

    return run
