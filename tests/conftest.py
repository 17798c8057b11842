import pytest
from hypothesis import settings
from redis import Redis as RedisClient

from aspectstream.engines import start_engine
from scripts.services import Kafka, Redis
from tests.shop import Shop

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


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
    """One real engine for the whole run, with a cache small enough to flood."""
    arguments = {"max_model_len": 2048, "num_gpu_blocks_override": 128, "block_size": 32}
    async with start_engine(SMALL_MODEL, arguments) as engine:
        yield engine
