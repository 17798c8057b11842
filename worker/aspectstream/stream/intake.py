"""Fetches records, keeps a bounded number in flight, and commits those that have finished."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Iterable
from typing import Any

from aiokafka import ConsumerRebalanceListener, ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError
from faststream import AckPolicy
from faststream.kafka import KafkaBroker, KafkaMessage, Topic
from faststream.kafka.message import FAKE_CONSUMER

from aspectstream.concurrency import cancel
from aspectstream.settings import WorkerSettings
from aspectstream.stream.offsets import Offsets

log = logging.getLogger(__name__)

COMMIT_TIMEOUT_SECONDS = 3

Process = Callable[[ConsumerRecord], Coroutine[Any, Any, None]]


class Intake(ConsumerRebalanceListener):  # type: ignore[misc]
    """Each record is a task of its own: no batch waits for another, nor for its slowest review."""

    def __init__(
        self,
        broker: KafkaBroker,
        topic: str,
        group: str,
        process: Process,
        settings: WorkerSettings,
    ) -> None:
        self._failures = asyncio.Queue[BaseException]()
        self._process = process
        self._limit = settings.max_in_flight
        self._in_flight: dict[asyncio.Task[None], tuple[TopicPartition, int]] = {}
        self._offsets = Offsets()
        self._committed: dict[TopicPartition, int] = {}
        self._paused = False
        self._draining = False

        self._subscriber = broker.subscriber(
            Topic(topic, declare=False),
            group_id=group,
            batch=True,
            max_records=min(settings.batch_size, settings.max_in_flight),
            batch_timeout_ms=50,
            ack_policy=AckPolicy.MANUAL,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            session_timeout_ms=settings.session_timeout_ms,
            heartbeat_interval_ms=min(settings.session_timeout_ms // 4, 3000),
            listener=self,
            parser=_wrap_unread,
            decoder=_unwrap,
            no_reply=True,
        )
        self._subscriber(self._accept)

    @property
    def _consumer(self) -> Any:
        return self._subscriber.consumer

    async def watch(self) -> None:
        """Raise the first error that a record ends in. Its offset is never committed."""
        raise await self._failures.get()

    async def commit(self) -> None:
        """A commit that fails costs only a second reading of finished records."""
        offsets = self._offsets.committable()
        if offsets == self._committed:
            return
        try:
            await asyncio.wait_for(self._consumer.commit(offsets), COMMIT_TIMEOUT_SECONDS)
        except (KafkaError, TimeoutError) as error:
            log.debug("Could not commit: %r", error)
        else:
            self._committed = offsets

    async def drain(self, seconds: float) -> int:
        """Stop fetching, and give the records in flight some time. Returns how many needed more."""
        self._draining = True
        self._pause()
        if self._in_flight:
            await asyncio.wait(self._in_flight, timeout=seconds)
        unfinished = list(self._in_flight)
        await cancel(unfinished)
        return len(unfinished)

    async def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        # The whole group waits for this callback, so it must never wait for inference.
        await self.commit()

    async def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        ours = set(assigned)
        self._offsets.keep_only(ours)
        self._committed = {}
        for task, (partition, _) in self._in_flight.items():
            if partition not in ours:
                task.cancel()
        # A rebalance clears every pause.
        if self._paused:
            self._pause()
        log.info("Reading partitions %s", sorted(partition.partition for partition in ours))

    async def _accept(self, records: tuple[ConsumerRecord, ...]) -> None:
        if self._draining:
            return
        ours = self._consumer.assignment()
        for record in records:
            partition = TopicPartition(record.topic, record.partition)
            if partition in ours:
                self._offsets.start(partition, record.offset)
                task = asyncio.create_task(self._process(record))
                self._in_flight[task] = (partition, record.offset)
                task.add_done_callback(self._land)
        # Pause rather than block: a consumer that stops polling is thrown out of its group.
        if len(self._in_flight) >= self._limit:
            self._pause()

    def _land(self, task: asyncio.Task[None]) -> None:
        partition, offset = self._in_flight.pop(task)
        if not task.cancelled():
            if error := task.exception():
                self._failures.put_nowait(error)
            else:
                self._offsets.finish(partition, offset)

        if self._paused and not self._draining and len(self._in_flight) < self._limit:
            self._paused = False
            self._consumer.resume(*self._consumer.assignment())

    def _pause(self) -> None:
        self._paused = True
        if self._consumer:
            self._consumer.pause(*self._consumer.assignment())


async def _wrap_unread(records: tuple[ConsumerRecord, ...]) -> KafkaMessage:
    """FastStream's own parser drops a whole batch for one binary header or one bad body."""
    return KafkaMessage(raw_message=records, body=b"", consumer=FAKE_CONSUMER)


async def _unwrap(message: KafkaMessage) -> Any:
    return message.raw_message
