"""Publishes events. Each call returns only once Kafka has acknowledged them."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

import msgspec
from aiokafka.errors import MessageSizeTooLargeError
from msgspec.structs import replace

from aspectstream.errors import SettingsError
from aspectstream.events import Alert, DeadLetter
from aspectstream.settings import KafkaSettings
from aspectstream.stream.batching import Batcher
from aspectstream.stream.kafka import MAX_EVENT_BYTES
from aspectstream.stream.ledger import Ledger
from aspectstream.stream.records import position
from aspectstream.stream.sending import Event, Sender, Stretch
from aspectstream.stream.tracing import trace_headers
from aspectstream.stream.windows import to_event

RESULTS_AT_ONCE = WINDOWS_AT_ONCE = 1000


class Publisher:
    def __init__(self, sender: Sender, ledger: Ledger, topics: KafkaSettings) -> None:
        self.sender = sender
        self._ledger = ledger
        self._topics = topics
        self._results = Batcher(self._send_results, RESULTS_AT_ONCE)

    async def result(self, review_id: str, result: str | None) -> None:
        if result is not None:
            await self._results(Event(review_id, result.encode(), trace_headers()))

    async def dead_letter(self, letter: DeadLetter) -> None:
        topic = self._topics.dead_letters_topic
        try:
            await self._send(topic, position(letter), letter)
        except MessageSizeTooLargeError:
            reason = f"{letter.reason}; too large to copy, so read it at its position"
            pointer = replace(letter, reason=reason, key=None, value=None, headers=())
            await self._send(topic, position(letter), pointer)

    async def alert(self, alert: Alert) -> bool:
        await self._send(self._topics.alerts_topic, alert.alert_id, alert)
        return True

    async def changed_windows(self) -> None:
        """Publish every window that any worker has changed."""
        while True:
            turn, changed = await self._ledger.changed_windows(WINDOWS_AT_ONCE)
            if changed:
                events = [to_event(place, totals) for place, totals in changed]
                landed = await self.sender.send(self._topics.windows_topic, events)
                versions = {place: totals[-1] for place, totals in changed}
                await self._ledger.confirm_windows(versions, landed, turn)
            if len(changed) < WINDOWS_AT_ONCE:
                return

    async def follow_up(self, results: Sequence[Event], landed: Sequence[Stretch]) -> None:
        """An old revision may land after a newer one, which is then sent again."""
        while newer := await self._ledger.confirm_results(results, landed):
            # Only with the newer ones behind them do these stretches count as checked.
            results, landed = newer, [*landed, *await self._send_all(newer)]

    async def finish(self, seconds: float) -> None:
        """Totals that cannot be published in time stay marked, for the next worker."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._results.drain()
                await self.changed_windows()

    async def close(self) -> None:
        await self._results.close()

    async def _send_results(self, results: list[Event]) -> list[None]:
        await self.follow_up(results, await self._send_all(results))
        return [None] * len(results)

    async def _send_all(self, results: Sequence[Event]) -> list[Stretch]:
        try:
            return await self.sender.send(self._topics.output_topic, results)
        except MessageSizeTooLargeError as error:
            size = max(len(result.value) for result in results)
            raise SettingsError(
                f"{self._topics.output_topic} refuses a result of {size:,} bytes: "
                f"raise its max.message.bytes to {MAX_EVENT_BYTES}"
            ) from error

    async def _send(self, topic: str, key: str, event: DeadLetter | Alert) -> None:
        await self.sender.send(topic, [Event(key, msgspec.json.encode(event), trace_headers())])
