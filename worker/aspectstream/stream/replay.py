"""Reprocesses a range of the input topic, as a worker with topics, a group and keys of its own."""

from dataclasses import replace

import msgspec
from aiokafka import TopicPartition
from aiokafka.errors import UnknownTopicOrPartitionError, for_code
from faststream.kafka import KafkaBroker
from msgspec import Struct

from aspectstream.concurrency import gather, in_batches
from aspectstream.errors import SettingsError
from aspectstream.settings import KafkaSettings, LedgerSettings
from aspectstream.stream.kafka import connect, output_topics, read_commits, require_no_workers
from aspectstream.stream.ledger import Ledger
from aspectstream.stream.outages import REDIS
from aspectstream.stream.pipeline import Pipeline
from aspectstream.stream.ranges import Extent, OnProgress, RangeIntake, find_offsets
from aspectstream.stream.reading import Ranges
from aspectstream.stream.redis import connect_redis
from aspectstream.stream.store import Store
from aspectstream.stream.versions import tombstone
from aspectstream.stream.vitals import Vitals
from aspectstream.stream.worker import Setup, open_worker


class Plan(Struct, frozen=True):
    """Stored by the first process, so that all of them, and every resumption, end alike."""

    input_topic: str
    extent: Extent
    fingerprint: str
    offsets: dict[int, tuple[int, int]]


def replay_topics(live: KafkaSettings, name: str | None) -> KafkaSettings:
    suffix = "replay" if name is None else f"replay-{name}"
    return replace(live, output_topic=f"{live.output_topic}.{suffix}", group=None)


async def replay(live: Setup, name: str | None, extent: Extent, on_progress: OnProgress) -> None:
    """Returns once the whole range is finished, by this process or by others."""
    kafka = replay_topics(live.kafka, name)
    setup = replace(live, kafka=kafka, worker=replace(live.worker, alert_hours=0, webhook=None))
    vitals = Vitals(setup.worker.stuck_seconds)
    offsets = await find_offsets(kafka, extent)

    async with open_worker(setup, vitals) as worker:
        store = worker.ledger.store
        ours = Plan(kafka.input_topic, extent, worker.extractor.provenance.fingerprint, offsets)
        ranges = await _agree(store, ours, worker.broker, kafka)

        deletions = Ledger(Store(store.redis, live.kafka.output_topic), live.ledger, live.worker)
        pipeline = worker.build_pipeline(deletions)
        parts = (worker.broker, kafka, setup.worker, pipeline.process, worker.ledger.witness)
        intake = RangeIntake(*parts, ranges=ranges, on_progress=on_progress)
        try:
            await worker.run(intake, pipeline)
            await _erase_deleted(store, deletions, pipeline)
        finally:
            await deletions.close()
        await worker.audit.run()
        await worker.publisher.changed_windows()


async def drop_replay(live: KafkaSettings, ledger: LedgerSettings, name: str | None) -> None:
    kafka = replay_topics(live, name)
    async with connect_redis(ledger) as redis, connect(kafka, {}) as broker:
        store = Store(redis, kafka.output_topic)
        if not await redis.exists(store.key("replay")):
            raise SettingsError(f"there is no replay {kafka.output_topic}")
        await require_no_workers(broker, kafka.consumer_group)
        deleted = await broker.config.admin_client.delete_topics([*output_topics(kafka)])
        for topic, code in deleted.topic_error_codes:
            if code not in (0, UnknownTopicOrPartitionError.errno):
                raise for_code(code)(f"cannot delete the topic {topic}")
        await store.clear()


async def _erase_deleted(store: Store, live: Ledger, pipeline: Pipeline) -> None:
    """So a replay that is run again also takes in the deletions since it finished."""

    async def erase(review_id: str) -> None:
        entry = (await live.read(review_id)).entry
        if entry and entry.deleted:
            await pipeline.apply(tombstone(review_id, entry.order))

    async for entries in in_batches(store.redis.hscan_iter(store.key("reviews"), count=500), 500):
        await gather(erase(review_id) for review_id, _ in entries)


async def _agree(store: Store, ours: Plan, broker: KafkaBroker, kafka: KafkaSettings) -> Ranges:
    key, output_topic = store.key("replay"), kafka.output_topic
    used = await read_commits(broker, kafka)
    if used and not await REDIS.call(lambda: store.redis.exists(key)):
        raise SettingsError(
            f"Kafka still has the offsets of an earlier {output_topic}: use a new name"
        )
    await REDIS.call(lambda: store.redis.set(key, msgspec.json.encode(ours), nx=True))
    plan = msgspec.json.decode(await REDIS.call(lambda: store.redis.get(key)), type=Plan)
    if (plan.input_topic, plan.extent) != (ours.input_topic, ours.extent):
        raise SettingsError(
            f"{output_topic} is a replay of another range: give this one a new name"
        )
    if plan.fingerprint != ours.fingerprint:
        raise SettingsError(
            f"{output_topic} is a replay with another model or method: give this one a new name"
        )
    return {TopicPartition(plan.input_topic, at): range(*ends) for at, ends in plan.offsets.items()}
