"""Which offsets a replay covers, and an intake that reads only those and then ends."""

import asyncio
import logging
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from msgspec import Struct

from aspectstream.concurrency import race, raise_if_cancelled
from aspectstream.reviews.times import to_milliseconds
from aspectstream.settings import KafkaSettings
from aspectstream.stream.intake import Intake
from aspectstream.stream.reading import Ranges, open_reader, whole_topic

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


async def find_offsets(kafka: KafkaSettings, extent: Extent) -> dict[int, tuple[int, int]]:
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


class RangeIntake(Intake):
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
