"""Fetches records, keeps a bounded number in flight, and commits those that have finished."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Iterable
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import Any, NamedTuple

from aiokafka import ConsumerRebalanceListener, ConsumerRecord, TopicPartition
from aiokafka.errors import (
    GroupAuthorizationFailedError,
    IllegalStateError,
    KafkaError,
    KafkaTimeoutError,
    NoOffsetForPartitionError,
    OffsetMetadataTooLargeError,
    OffsetOutOfRangeError,
    TopicAuthorizationFailedError,
)
from faststream import AckPolicy
from faststream.kafka import KafkaBroker, Topic

from aspectstream.concurrency import cancel, raise_if_cancelled
from aspectstream.errors import AspectstreamError
from aspectstream.settings import KafkaSettings, WorkerSettings
from aspectstream.stream.kafka import read_commits
from aspectstream.stream.offsets import Offsets
from aspectstream.stream.outages import KAFKA
from aspectstream.stream.witness import Witness

log = logging.getLogger(__name__)

POLL_MILLISECONDS = 1000
PAUSE_AFTER_SECONDS = 0.5
COMMIT_TIMEOUT_SECONDS = 3
LAG_TIMEOUT_SECONDS = 10

_REFUSALS = (
    GroupAuthorizationFailedError,
    TopicAuthorizationFailedError,
    OffsetMetadataTooLargeError,
)

Process = Callable[[ConsumerRecord], Coroutine[Any, Any, None]]


class Flight(NamedTuple):
    partition: TopicPartition
    offset: int
    started_at: float


class Intake(ConsumerRebalanceListener):  # type: ignore[misc]
    """Each record is a task of its own: no batch waits for another, nor for its slowest review."""

    def __init__(
        self,
        broker: KafkaBroker,
        kafka: KafkaSettings,
        settings: WorkerSettings,
        process: Process,
        witness: Witness,
    ) -> None:
        self.lost_offsets = 0
        self.in_flight: dict[asyncio.Task[None], Flight] = {}
        self.polled_at = self.progressed_at = monotonic()
        self._process = process
        self._witness = witness
        self._read_commits = partial(read_commits, broker, kafka)
        self._assignment, self._verified = 0, -1
        self._limit = settings.max_in_flight
        self._batch_size = min(settings.batch_size, settings.max_in_flight)
        self._offsets = Offsets()
        self._committed: dict[TopicPartition, int] = {}
        self._failure: BaseException | None = None
        self._paused = False
        self._has_room = asyncio.Event()
        self._has_room.set()

        self._subscriber = broker.subscriber(
            Topic(kafka.input_topic, declare=False),
            group_id=kafka.consumer_group,
            ack_policy=AckPolicy.MANUAL,
            # With any other policy, aiokafka would pass over lost offsets in silence.
            auto_offset_reset="none",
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
            except NoOffsetForPartitionError as error:
                await self._restart(error.args[0], None)
                continue
            except OffsetOutOfRangeError as error:
                for partition, offset in error.args[0].items():
                    await self._restart(partition, offset)
                continue
            except UnicodeDecodeError:
                raise AspectstreamError(
                    "a record has a header whose name is not UTF-8, which Kafka's protocol "
                    "forbids; fix its producer, and move the group's offset past its batch"
                ) from None
            for partition, records in batches.items():
                self._launch(partition, records)
            self.polled_at = monotonic()
            await self._pass_gaps()
            await self._wait_for_room()
            raise_if_cancelled()
        raise self._failure

    async def lag(self) -> dict[int, int]:
        """By partition of ours, the offsets that are not finished yet."""
        try:
            async with asyncio.timeout(LAG_TIMEOUT_SECONDS):
                ends = await self._consumer.end_offsets(self._consumer.assignment())
                finished = self._offsets.committable()
                for partition in ends.keys() - finished.keys():
                    if (position := await self._position(partition)) is not None:
                        finished[partition] = position
        except TimeoutError:
            raise KafkaTimeoutError("no answer") from None
        return {at.partition: max(end - finished.get(at, end), 0) for at, end in ends.items()}

    async def commit(self) -> None:
        """A commit that fails costs only a second reading of finished records."""
        offsets, assignment = self._offsets.committable(), self._assignment
        try:
            async with asyncio.timeout(COMMIT_TIMEOUT_SECONDS):
                await self._verify_ledger()
                if assignment != self._assignment:
                    return
                if offsets != self._committed:
                    testimony = self._witness.testify()
                    await self._consumer.commit(
                        {at: (one, testimony) for at, one in offsets.items()}
                    )
        except _REFUSALS:
            raise
        except (KafkaError, TimeoutError) as error:
            log.debug("Could not commit: %r", error)
        else:
            self._committed = offsets

    async def drain(self, seconds: float) -> None:
        """Once fetching has ended, give the records in flight some time."""
        try:
            if self.in_flight:
                await asyncio.wait(self.in_flight, timeout=seconds)
        finally:
            if self.in_flight:
                log.info("Unfinished reviews, which will be read again: %d", len(self.in_flight))
            await cancel(self.in_flight)

    async def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        # The whole group waits for this callback, so it must never wait for inference.
        await self.commit()

    async def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        ours = set(assigned)
        self._offsets.keep_only(ours)
        self._committed = {}
        self._assignment += 1
        for task, (partition, *_) in self.in_flight.items():
            if partition not in ours:
                task.cancel()
        # A rebalance clears every pause.
        if self._paused:
            self._consumer.pause(*ours)
        log.info("Reading partitions %s", sorted(partition.partition for partition in ours))

    async def _verify_ledger(self) -> None:
        """Our commits replace what a partition's last owner saw, so check that first."""
        assignment = self._assignment
        inherited = {} if assignment == self._verified else await self._read_commits()
        await self._witness.verify(commit.metadata for commit in inherited.values())
        self._verified = assignment

    async def _restart(self, partition: TopicPartition, wanted: int | None) -> None:
        """Go on from the oldest record that is left."""
        [oldest] = (
            await KAFKA.call(lambda: self._consumer.beginning_offsets([partition]))
        ).values()
        with suppress(IllegalStateError):
            self._consumer.seek(partition, oldest)
        if wanted is not None and wanted < oldest:
            self.lost_offsets += oldest - wanted
            log.error(
                "REVIEWS ARE LOST: Kafka deleted the offsets %d to %d of partition %d before they "
                "were read. Send those reviews again, and raise the topic's retention",
                *(wanted, oldest - 1, partition.partition),
            )
        elif wanted is None and oldest:
            log.warning(
                "The group has no offset in partition %d, and Kafka has deleted all before %d. "
                "If this pipeline has run before, reviews from the time between may be lost",
                *(partition.partition, oldest),
            )
        elif wanted is not None:
            log.error(
                "Partition %d ends before our offset %d, so Kafka has lost records or the topic is "
                "new. Reading it from its start",
                *(partition.partition, wanted),
            )

    async def _pass_gaps(self) -> None:
        """A partition may end in a transaction's marker, which is no record but has an offset."""
        for partition in self._offsets.committable():
            if (position := await self._position(partition)) is not None:
                self._offsets.reach(partition, position)

    async def _position(self, partition: TopicPartition) -> int | None:
        """None just after a rebalance. Waiting could hold up the fetch that finds one."""
        with suppress(IllegalStateError, TimeoutError):
            async with asyncio.timeout(0):
                return int(await self._consumer.position(partition))
        return None

    def _launch(self, partition: TopicPartition, records: Iterable[ConsumerRecord]) -> None:
        if not self.in_flight:
            self.progressed_at = monotonic()
        for record in records:
            self._offsets.start(partition, record.offset)
            task = asyncio.create_task(self._process(record))
            self.in_flight[task] = Flight(partition, record.offset, monotonic())
            task.add_done_callback(self._land)
        if len(self.in_flight) >= self._limit:
            self._has_room.clear()

    async def _wait_for_room(self) -> None:
        """A pause throws away what aiokafka has fetched ahead, so a short wait comes first.

        A long one will not do: a consumer that stops polling is thrown out of its group.
        """
        with suppress(TimeoutError):
            async with asyncio.timeout(0 if self._paused else PAUSE_AFTER_SECONDS):
                await self._has_room.wait()
        if not self._has_room.is_set():
            self._paused = True
            self._consumer.pause(*self._consumer.assignment())

    def _land(self, task: asyncio.Task[None]) -> None:
        partition, offset, _ = self.in_flight.pop(task)
        self.progressed_at = monotonic()
        if not task.cancelled():
            if error := task.exception():
                self._failure = self._failure or error
            else:
                self._offsets.finish(partition, offset)

        if len(self.in_flight) <= self._limit // 2:
            self._has_room.set()
            if self._paused:
                self._paused = False
                self._consumer.resume(*self._consumer.assignment())
