"""Three workers on a real Kafka and Redis of their own, through a seeded series of faults.

For a long run: python -m tests.faults.storm --reviews 100000 --faults 200
"""

import asyncio
import multiprocessing
import os
import random
import signal
import sys
from collections import Counter
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

import cyclopts
from aiokafka.admin import AIOKafkaAdminClient, NewPartitions
from confluent_kafka import Producer
from redis.asyncio import Redis as RedisClient

from aspectstream.stream.redis import SOCKET_SECONDS
from scripts.services import Kafka, Redis
from scripts.services.server import free_port
from tests.faults import worker
from tests.faults.checker import find_violations
from tests.faults.proxy import Proxy
from tests.faults.traffic import Traffic
from tests.shop import Shop, eventually

WORKERS = 3
# Each outlasts the timeout that our client of it has.
STALL_SECONDS = {"Kafka": worker.SESSION_SECONDS + 1, "Redis": SOCKET_SECONDS + 1}
EXPECTED_EXITS = (None, 0, -signal.SIGKILL, -signal.SIGTERM)
# Forked from a process that has imported all they need, workers start at once.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload([worker.__name__])


class Storm:
    def __init__(self, shop, log, seed=0, sabotage=None):
        self.shop, self.log, self.sabotage = shop, log, sabotage
        self.chance = random.Random(seed)
        self.traffic = Traffic(random.Random(seed))
        self.order = PROCESSES.Value("i", 0, lock=False)
        self.workers = []
        self.crashes = []
        self.faults = {
            f"kill or upset: {name}": partial(self._command, name) for name in worker.ORDERS[1:]
        }
        self.faults |= {
            "frozen past its session": self._freeze,
            "leaves": partial(self._signal, signal.SIGTERM),
            "joins": self._start,
            "poison": self._poison,
            "stalled, then killed": self._stall_and_kill,
        }
        own = {"enable.idempotence": True, "partitioner": "murmur2_random", "log_level": 0}
        own |= {"topic.metadata.refresh.interval.ms": 1000, "reconnect.backoff.max.ms": 500}
        self.producer = Producer({"bootstrap.servers": shop.topics.kafka, **own})

    async def run(self, reviews, faults, names=None):
        """Every kind of fault comes once before any comes again. Returns the violations."""
        plan = []
        while len(plan) < faults:
            plan += self.chance.sample(names or [*self.faults], len(names or self.faults))
        self.injected = Counter(plan[:faults])
        try:
            await self._replace_the_dead()
            for name in plan[:faults]:
                # The shop writes at a pace that the workers keep up with, so faults meet work.
                await eventually(partial(self._is_behind_by_at_most, 3 * reviews // faults), 180)
                self._send(self.traffic.records(-(-reviews // faults)))
                await self.faults[name]()
                await self._replace_the_dead()
            await asyncio.to_thread(self.producer.flush)
            await eventually(partial(self._is_behind_by_at_most, 0), 180)
            return await self._check()
        finally:
            for process in self.workers:
                process.kill()
                process.join()

    def _send(self, records):
        for key, value in records:
            self.producer.produce(self.shop.topics.input_topic, value, key)
        self.producer.poll(0)

    async def _start(self):
        arguments = (self.shop.topics, self.shop.ledger, self.order, self.sabotage, self.log)
        self.workers.append(PROCESSES.Process(target=worker.main, args=arguments))
        await asyncio.to_thread(self.workers[-1].start)

    async def _replace_the_dead(self):
        exits = (process.exitcode for process in self.workers)
        self.crashes += [code for code in exits if code not in EXPECTED_EXITS]
        self.workers = [process for process in self.workers if process.is_alive()]
        while len(self.workers) < WORKERS:
            await self._start()

    async def _is_behind_by_at_most(self, records):
        await self._replace_the_dead()
        with suppress(Exception):
            return await asyncio.wait_for(self.shop.uncommitted(), 5) <= records
        return False

    async def _command(self, name):
        self.order.value = worker.ORDERS.index(name)

        async def obeyed():
            self._send(self.traffic.records(1))
            await self._replace_the_dead()
            return not self.order.value

        await eventually(obeyed, 120)

    async def _signal(self, number):
        await asyncio.sleep(self.chance.random() / 4)
        await self._replace_the_dead()
        process = self.chance.choice(self.workers)
        with suppress(ProcessLookupError):
            os.kill(process.pid, number)
        return process

    async def _freeze(self):
        process = await self._signal(signal.SIGSTOP)
        await asyncio.sleep(worker.SESSION_SECONDS + 2)
        with suppress(ProcessLookupError):
            os.kill(process.pid, signal.SIGCONT)

    async def _stall_and_kill(self):
        """All at once, after a commit has come round with work in flight."""
        await self._command("hangs")
        await asyncio.sleep(1.5)
        for process in self.workers:
            process.kill()
            process.join()

    async def _poison(self):
        self._send([self.traffic.poison(), *self.traffic.records(20)])

    async def _check(self):
        topics = self.shop.topics
        deadline = monotonic() + 15
        # Totals follow their commits by a moment.
        await asyncio.sleep(2)
        while True:
            names = (topics.output_topic, topics.windows_topic, topics.dead_letters_topic)
            values = [[one.value for one in await self.shop.read(name)] for name in names]
            found = find_violations(self.traffic.truth, self.traffic.refused, *values)
            if not found or self.sabotage or monotonic() > deadline:
                return found | ({"crashes, by exit code": self.crashes} if self.crashes else {})


@asynccontextmanager
async def storm_with_servers(folder, seed):
    """All clients reach the servers through proxies, and the servers too can be upset."""
    async with AsyncExitStack() as stack:
        kafka, redis = Kafka(folder / "kafka"), Redis(folder / "redis")
        proxies = {
            server.name: await stack.enter_async_context(Proxy(server.port, free_port()))
            for server in (kafka, redis)
        }
        address = f"127.0.0.1:{proxies['Kafka'].port}"
        kafka.more_properties = f"advertised.listeners=PLAINTEXT://{address}\n"
        for server in (kafka, redis):
            await asyncio.to_thread(server.start)
            stack.push_async_callback(asyncio.to_thread, server.stop)
        shop = await Shop(address, f"redis://127.0.0.1:{proxies['Redis'].port}/0").create_topics()

        async def restart(server):
            await asyncio.sleep(0.3)
            os.kill(server.pid, storm.chance.choice([signal.SIGKILL, signal.SIGTERM]))
            await asyncio.to_thread(server.stop)
            await asyncio.to_thread(server.start)

        async def cut(proxy):
            for _ in range(3):
                await asyncio.sleep(0.15)
                proxy.cut()

        async def fill_redis():
            async with RedisClient.from_url(redis.url) as client:
                await client.config_set("maxmemory", 1)
                await asyncio.sleep(1)
                await client.config_set("maxmemory", 0)

        async def add_partition():
            shop.input_partitions += 1
            admin = AIOKafkaAdminClient(bootstrap_servers=address)
            await admin.start()
            await admin.create_partitions(
                {shop.topics.input_topic: NewPartitions(shop.input_partitions)}
            )
            await admin.close()

        storm = Storm(shop, folder / "workers.log", seed)
        storm.faults |= {"Redis is full": fill_redis, "a partition is added": add_partition}
        for server in (kafka, redis):
            storm.faults |= {
                f"{server.name} restarts": partial(restart, server),
                f"connections to {server.name} are cut": partial(cut, proxies[server.name]),
                f"connections to {server.name} stall": partial(
                    proxies[server.name].stall, STALL_SECONDS[server.name]
                ),
            }
        yield storm


async def main(*, reviews: int = 100_000, faults: int = 200, seed: int = 0):
    started = monotonic()
    with TemporaryDirectory() as folder:
        async with storm_with_servers(Path(folder), seed) as storm:
            try:
                violations = await storm.run(reviews, faults)
            except BaseException:
                print(storm.log.read_text()[-5000:])
                raise
    print(*(f"{count:4} {name}" for name, count in sorted(storm.injected.items())), sep="\n")
    print(f"{len(storm.traffic.truth):,} reviews, {faults} faults, {monotonic() - started:.0f} s")
    print(f"Violations: {violations or 'none'}")
    sys.exit(bool(violations))


if __name__ == "__main__":
    cyclopts.run(main)
