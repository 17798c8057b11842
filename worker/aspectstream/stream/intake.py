"""Fetches records, keeps a bounded number in flight, and commits those that have finished."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Iterable
from typing import Any

from aiokafka import ConsumerRebalanceListener, ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError
from faststream import AckPolicy
from faststream.kafka import KafkaBroker, Topic

from aspectstream.concurrency import cancel
from aspectstream.errors import AspectstreamError
from aspectstream.settings import WorkerSettings
from aspectstream.stream.offsets import Offsets

log = logging.getLogger(__name__)

POLL_MILLISECONDS = 1000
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
        self._process = process
        self._limit = settings.max_in_flight
        self._batch_size = min(settings.batch_size, settings.max_in_flight)
        self._in_flight: dict[asyncio.Task[None], tuple[TopicPartition, int]] = {}
        self._offsets = Offsets()
        self._committed: dict[TopicPartition, int] = {}
        self._failure: BaseException | None = None
        self._paused = False

        self._subscriber = broker.subscriber(
            Topic(topic, declare=False),
            group_id=group,
            ack_policy=AckPolicy.MANUAL,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            session_timeout_ms=settings.session_timeout_ms,
            heartbeat_interval_ms=min(settings.session_timeout_ms // 4, 3000),
            listener=self,
        )

    @property
    def _consumer(self) -> Any:
        return self._subscriber.consumer

    async def fetch(self) -> None:
        """Fetch until a record ends in an error, and raise that. Its offset is never committed.

        This is no FastStream handler, because FastStream fetches on after an error. By then
        aiokafka has moved past the other records of that fetch, and they would be lost.
        """
        while self._failure is None:
            try:
                batches = await self._consumer.getmany(
                    timeout_ms=POLL_MILLISECONDS, max_records=self._batch_size
                )
            except UnicodeDecodeError:
                raise AspectstreamError(
                    "a record has a header whose name is not UTF-8, which Kafka's protocol "
                    "forbids; fix its producer, and move the group's offset past its batch"
                ) from None
            for partition, records in batches.items():
                self._launch(partition, records)
        raise self._failure

    async def commit(self) -> None:
        """A commit that fails costs only a second reading of finished records."""
        offsets = self._offsets.committable()
        if offsets == self._committed:
            return
        try:
            async with asyncio.timeout(COMMIT_TIMEOUT_SECONDS):
                await self._consumer.commit(offsets)
        except (KafkaError, TimeoutError) as error:
            log.debug("Could not commit: %r", error)
        else:
            self._committed = offsets

    async def drain(self, seconds: float) -> None:
        """Once fetching has ended, give the records in flight some time."""
        try:
            if self._in_flight:
                await asyncio.wait(self._in_flight, timeout=seconds)
        finally:
            if self._in_flight:
                log.info("Unfinished reviews, which will be read again: %d", len(self._in_flight))
            await cancel(self._in_flight)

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
            self._consumer.pause(*ours)
        log.info("Reading partitions %s", sorted(partition.partition for partition in ours))

    def _launch(self, partition: TopicPartition, records: Iterable[ConsumerRecord]) -> None:
        for record in records:
            self._offsets.start(partition, record.offset)
            task = asyncio.create_task(self._process(record))
            self._in_flight[task] = (partition, record.offset)
            task.add_done_callback(self._land)

        # Pause rather than wait: a consumer that stops polling is thrown out of its group.
        if len(self._in_flight) >= self._limit:
            self._paused = True
            self._consumer.pause(*self._consumer.assignment())

    def _land(self, task: asyncio.Task[None]) -> None:
        partition, offset = self._in_flight.pop(task)
        if not task.cancelled():
            if error := task.exception():
                self._failure = self._failure or error
            else:
                self._offsets.finish(partition, offset)

        # Not at once, since each pause throws away what aiokafka has fetched ahead.
        if self._paused and len(self._in_flight) <= self._limit // 2:
            self._paused = False
            self._consumer.resume(*self._consumer.assignment())
