"""Reprocesses a range of the input topic, as a worker with topics, a group and keys of its own."""

import asyncio
import logging
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime
from typing import Any

import msgspec
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import UnknownTopicOrPartitionError, for_code
from faststream.kafka import KafkaBroker
from msgspec import Struct

from aspectstream.concurrency import gather, in_batches, race, raise_if_cancelled
from aspectstream.errors import SettingsError
from aspectstream.reviews.times import to_milliseconds
from aspectstream.settings import KafkaSettings, LedgerSettings
from aspectstream.stream.intake import Intake
from aspectstream.stream.kafka import connect, output_topics, read_commits, require_no_workers
from aspectstream.stream.ledger import Ledger
from aspectstream.stream.outages import REDIS
from aspectstream.stream.pipeline import Pipeline
from aspectstream.stream.reading import Ranges, open_reader, whole_topic
from aspectstream.stream.redis import connect_redis
from aspectstream.stream.store import Store
from aspectstream.stream.versions import tombstone
from aspectstream.stream.vitals import Vitals
from aspectstream.stream.worker import Setup, open_worker

log = logging.getLogger(__name__)

PROGRESS_SECONDS = 0.5

OnProgress = Callable[[int, int], None]
"""Called with the offsets that all processes have finished, and the offsets in all."""


class Extent(Struct, frozen=True, kw_only=True):
    """Records by their timestamp and offset. Each range holds its start, but not its end."""

    since: datetime | None = None
    until: datetime | None = None
    from_offset: int | None = None
    to_offset: int | None = None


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
    offsets = await _find_offsets(kafka, extent)

    async with open_worker(setup, vitals) as worker:
        store = worker.ledger.store
        ours = Plan(kafka.input_topic, extent, worker.extractor.provenance.fingerprint, offsets)
        ranges = await _agree(store, ours, worker.broker, kafka)

        deletions = Ledger(Store(store.redis, live.kafka.output_topic), live.ledger, live.worker)
        pipeline = worker.build_pipeline(deletions)
        parts = (worker.broker, kafka, setup.worker, pipeline.process, worker.ledger.witness)
        intake = _RangeIntake(*parts, ranges=ranges, on_progress=on_progress)
        try:
            await worker.run(intake, pipeline)
            await _erase_deleted(store, deletions, pipeline)
        finally:
            await deletions.close()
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


async def _find_offsets(kafka: KafkaSettings, extent: Extent) -> dict[int, tuple[int, int]]:
    async with open_reader(kafka) as reader:
        held = await whole_topic(reader, kafka.input_topic)
        starts = await _offsets_at(reader, held, extent.since) if extent.since else {}
        ends = await _offsets_at(reader, held, extent.until) if extent.until else {}

    offsets = {}
    for partition, whole in held.items():
        last = whole.stop if extent.to_offset is None else extent.to_offset
        end = min(whole.stop, ends.get(partition, last), last)
        start = max(whole.start, starts.get(partition, 0), extent.from_offset or 0)
        if 0 < whole.start == start != extent.from_offset:
            log.warning(
                "Kafka no longer has partition %d before offset %d", partition.partition, start
            )
        offsets[partition.partition] = (min(start, end), end)
    return offsets


async def _offsets_at(
    reader: AIOKafkaConsumer, held: Ranges, time: datetime
) -> dict[TopicPartition, int]:
    found = await reader.offsets_for_times(dict.fromkeys(held, max(to_milliseconds(time), 0)))
    return {at: found[at].offset if found.get(at) else whole.stop for at, whole in held.items()}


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


class _RangeIntake(Intake):
    """Its group's committed offsets are the progress that processes share and resume from."""

    def __init__(self, *parts: Any, ranges: Ranges, on_progress: OnProgress) -> None:
        super().__init__(*parts)
        self._ranges = ranges
        self._on_progress = on_progress
        self._reading: set[TopicPartition] = set()

    async def fetch(self) -> None:
        await race(super().fetch(), self._wait_for_the_group())

    async def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        await super().on_partitions_assigned(assigned := set(assigned))
        self._reading = assigned & self._ranges.keys()
        for partition in [*self._reading]:
            committed, wanted = await self._consumer.committed(partition), self._ranges[partition]
            if committed is None:
                self._consumer.seek(partition, wanted.start)
            elif committed >= wanted.stop:
                self._reading.discard(partition)

    def _launch(self, partition: TopicPartition, records: Iterable[ConsumerRecord]) -> None:
        wanted = self._ranges.get(partition, ())
        super()._launch(partition, [record for record in records if record.offset in wanted])

    async def _pass_gaps(self) -> None:
        """As for a live worker, but never past the range's end, where a switch-over goes on."""
        for partition in self._consumer.assignment():
            if partition not in self._reading:
                self._consumer.pause(partition)
                continue
            if (position := await self._position(partition)) is not None:
                end = self._ranges[partition].stop
                self._offsets.reach(partition, min(position, end))
                if position >= end:
                    self._consumer.pause(partition)

    async def _wait_for_the_group(self) -> None:
        total = sum(map(len, self._ranges.values()))
        while True:
            commits = await self._read_commits()
            done = sum(
                len(range(wanted.start, min(commits[partition].offset, wanted.stop)))
                for partition, wanted in self._ranges.items()
                if partition in commits
            )
            self._on_progress(done, total)
            if done == total:
                return
            raise_if_cancelled()
            await asyncio.sleep(PROGRESS_SECONDS)
