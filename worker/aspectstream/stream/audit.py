"""Reads back the results and totals that no worker has checked, and follows up the outdated ones.

Those come from a worker that died after sending, or from a stalled connection that delivered late.
The ledger lists the stretches that have been checked, so without such faults nothing is read.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError, TopicAuthorizationFailedError

from aspectstream.errors import SettingsError
from aspectstream.events import Result, Window
from aspectstream.settings import KafkaSettings
from aspectstream.stream.kafka import stop_client
from aspectstream.stream.ledger import Ledger
from aspectstream.stream.publisher import Publisher
from aspectstream.stream.reading import decode_event, make_reader, read_range
from aspectstream.stream.sending import Event, Stretch
from aspectstream.stream.windows import place_of

log = logging.getLogger(__name__)

AUDIT_SECONDS = 30
# For a worker to check what it has just sent.
GRACE_SECONDS = 1


class Audit:
    def __init__(self, kafka: KafkaSettings, ledger: Ledger, publisher: Publisher) -> None:
        self._kafka = kafka
        self._ledger = ledger
        self._publisher = publisher

    async def take_turn(self) -> None:
        if await self._ledger.claim_audit(AUDIT_SECONDS):
            await self.run()

    async def run(self) -> None:
        """What this does not get to in time is left for the next turn."""
        try:
            async with (
                self._open_reader() as reader,
                asyncio.timeout(GRACE_SECONDS + AUDIT_SECONDS),
            ):
                await reader.start()
                gaps = await self._find_gaps(reader)
                # A fault leaves a short gap, which should not wait for all that precedes a rebuild.
                for gap in sorted(gaps, key=lambda gap: gap.end - gap.start):
                    await self._read_back(reader, gap)
        except TopicAuthorizationFailedError as error:
            log.warning("To mend late events, let the worker read its output topics: %s", error)
        except SettingsError as error:
            log.warning("The audit of the output topics failed: %s", error)
        except (KafkaError, OSError) as error:
            log.debug("The audit did not finish: %r", error)

    @asynccontextmanager
    async def _open_reader(self) -> AsyncIterator[AIOKafkaConsumer]:
        reader = make_reader(self._kafka)
        try:
            yield reader
        finally:
            await stop_client(reader)
            # A stop that fails leaves its sockets open.
            await reader._client.close()

    async def _find_gaps(self, reader: AIOKafkaConsumer) -> list[Stretch]:
        partitions = [
            TopicPartition(topic, number)
            for topic in (self._kafka.output_topic, self._kafka.windows_topic)
            for number in range(await self._publisher.sender.count_partitions(topic))
        ]
        ends = await reader.end_offsets(partitions)
        await asyncio.sleep(GRACE_SECONDS)

        stored = await self._ledger.read_checked()
        await self._ledger.replace_checked(stored, checked := merge(stored))
        wholes = (Stretch(at.topic, at.partition, 0, end) for at, end in ends.items())
        return [gap for whole in wholes for gap in find_gaps(whole, checked)]

    async def _read_back(self, reader: AIOKafkaConsumer, gap: Stretch) -> None:
        check = self._results if gap.topic == self._kafka.output_topic else self._windows
        partition = TopicPartition(gap.topic, gap.partition)
        async for records, end in read_range(reader, partition, range(gap.start, gap.end)):
            await check(records, gap._replace(end=end))

    async def _results(self, records: Sequence[ConsumerRecord], read: Stretch) -> None:
        results = {
            result.review_id: record.value
            for record in records
            if (result := decode_event(record, Result))
        }
        await self._publisher.follow_up([Event(*last) for last in results.items()], [read])

    async def _windows(self, records: Sequence[ConsumerRecord], read: Stretch) -> None:
        windows = filter(None, (decode_event(record, Window) for record in records))
        versions = {place_of(window).encode(): window.version for window in windows}
        await self._ledger.confirm_windows(versions, [read])


def merge(stretches: Iterable[Stretch]) -> list[Stretch]:
    """In order, with those that touch or overlap made one."""
    merged: list[Stretch] = []
    for stretch in sorted(stretches):
        if merged and merged[-1][:2] == stretch[:2] and stretch.start <= merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(merged[-1].end, stretch.end))
        else:
            merged.append(stretch)
    return merged


def find_gaps(whole: Stretch, merged: Iterable[Stretch]) -> Iterator[Stretch]:
    for stretch in merged:
        if stretch[:2] == whole[:2] and stretch.start < whole.end:
            if whole.start < stretch.start:
                yield whole._replace(end=stretch.start)
            whole = whole._replace(start=stretch.end)
    if whole.start < whole.end:
        yield whole
