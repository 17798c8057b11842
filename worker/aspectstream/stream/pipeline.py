"""One record's way through the worker. When `process` returns, its offset may be committed."""

import asyncio
import logging
from collections import Counter
from weakref import WeakValueDictionary

from aiokafka import ConsumerRecord

from aspectstream.errors import ReviewError
from aspectstream.events import Result
from aspectstream.extraction.extractor import Extractor
from aspectstream.stream.decoding import Decoder
from aspectstream.stream.ledger import Ledger
from aspectstream.stream.publisher import Publisher
from aspectstream.stream.records import dead_letter
from aspectstream.stream.tracing import continue_trace
from aspectstream.stream.versions import Step, Version, advance, as_deleted, judge, revise
from aspectstream.stream.vitals import Vitals

log = logging.getLogger(__name__)


class Pipeline:
    def __init__(
        self,
        extractor: Extractor,
        ledger: Ledger,
        publisher: Publisher,
        decoder: Decoder,
        vitals: Vitals,
        deletions: Ledger | None = None,
    ) -> None:
        """A replay respects the `deletions` of the live ledger, also those outside its range."""
        self._extractor = extractor
        self._ledger = ledger
        self._publisher = publisher
        self._decoder = decoder
        self._deletions = deletions
        self._latency = vitals.latency
        self._tally = vitals.tally
        self._reported = Counter[str]()
        self._in_order = WeakValueDictionary[str, asyncio.Lock]()

    async def process(self, record: ConsumerRecord) -> None:
        """Each step is safe to repeat, so the worker may die between any two."""
        with self._latency.time(), continue_trace(record):
            try:
                # 1. Decode.
                await self.apply(await self._decoder.read(record))
            except ReviewError as error:
                await self._publisher.dead_letter(dead_letter(record, str(error)))
                self._tally["dead letters"] += 1

    async def apply(self, version: Version) -> None:
        async with self._in_order.setdefault(version.review_id, asyncio.Lock()):
            # 2. Ask the ledger, extract if the review is new, and record the result.
            unsent = await self._record(version)
            # 3. Publish what the ledger holds, whichever worker recorded it.
            await self._publisher.result(version.review_id, unsent)

    async def report(self) -> None:
        """Log what has happened since the last report, if anything has."""
        if news := self._tally - self._reported:
            log.info(", ".join(f"{what}: {count}" for what, count in news.items()))
            self._reported += news

    async def _record(self, version: Version) -> str | None:
        """Returns the review's result, unless Kafka is known to have it already."""
        if self._deletions:
            version = as_deleted(version, (await self._deletions.read(version.review_id)).entry)

        found = None
        # The first writer wins. A loser reads the ledger again, but does not extract again.
        while True:
            standing = await self._ledger.read(version.review_id)
            step = judge(standing.entry, version)

            if step is Step.SKIP:
                self._tally["skipped"] += 1
                # A worker that died over this record may have sent its old revision too late.
                return standing.unsent or standing.revised

            if step is Step.ADVANCE and standing.entry:
                if await self._ledger.advance(standing, advance(standing.entry, version)):
                    self._tally["duplicates"] += 1
                    return standing.unsent
                continue

            found = found or await self._extract(version)
            entry, result = revise(standing.entry, version, found)
            if encoded := await self._ledger.record(standing, entry, result):
                self._tally["results"] += 1
                self._tally["in another language (see --languages)"] += bool(
                    result.unsupported_language
                )
                return encoded

    async def _extract(self, version: Version) -> Result:
        if (review := version.review) is None:
            return Result(review_id=version.review_id, extractor=self._extractor.provenance)
        if not review.text:
            # Shown in the log, where it gives away a wrong --fields.text.
            self._tally["with no text (see --fields.text)"] += 1
        return await self._extractor.extract(review)
