"""Publishes events. Each call returns only once Kafka has acknowledged them."""

import asyncio
from collections.abc import Coroutine, Iterable
from contextlib import suppress
from typing import Any

import msgspec
from aiokafka.errors import MessageSizeTooLargeError
from faststream.kafka import KafkaBroker
from msgspec.structs import replace

from aspectstream.concurrency import cancel
from aspectstream.errors import SettingsError
from aspectstream.events import Alert, DeadLetter
from aspectstream.settings import KafkaSettings
from aspectstream.stream.kafka import MAX_EVENT_BYTES
from aspectstream.stream.ledger import Ledger
from aspectstream.stream.outages import KAFKA
from aspectstream.stream.records import position
from aspectstream.stream.tracing import trace_headers
from aspectstream.stream.windows import to_event

WINDOWS_AT_ONCE = 1000

Event = tuple[str, bytes]
"""A key and a value."""

_HEADERS = {"content-type": "application/json"}


class Publisher:
    def __init__(self, broker: KafkaBroker, ledger: Ledger, topics: KafkaSettings) -> None:
        self._broker = broker
        self._ledger = ledger
        self._topics = topics
        self._sending: set[asyncio.Task[None]] = set()

    async def result(self, review_id: str, result: str | None) -> None:
        if result is not None:
            await self._to_the_end(self._send_result(review_id, result))

    async def dead_letter(self, letter: DeadLetter) -> None:
        topic = self._topics.dead_letters_topic
        try:
            if len(letter.value or b"") > MAX_EVENT_BYTES:
                raise MessageSizeTooLargeError
            await self._send(topic, (position(letter), msgspec.json.encode(letter)))
        except MessageSizeTooLargeError:
            reason = f"{letter.reason}; too large to copy, so read it at its position"
            pointer = replace(letter, reason=reason, key=None, value=None, headers=())
            await self._send(topic, (position(letter), msgspec.json.encode(pointer)))

    async def alert(self, alert: Alert) -> bool:
        await self._send(self._topics.alerts_topic, (alert.alert_id, msgspec.json.encode(alert)))
        return True

    async def changed_windows(self) -> None:
        """Publish every window that any worker has changed."""
        while changed := await self._ledger.changed_windows(WINDOWS_AT_ONCE):
            await self._to_the_end(self._send_windows(changed))
            if len(changed) < WINDOWS_AT_ONCE:
                return

    async def finish(self, seconds: float) -> None:
        """Totals that cannot be published in time stay marked, for the next worker."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await asyncio.gather(*self._sending, return_exceptions=True)
                await self.changed_windows()
        await cancel(self._sending)

    async def _to_the_end(self, sending: Coroutine[Any, Any, None]) -> None:
        """aiokafka still delivers a cancelled message, so the check after it must still run."""
        task = asyncio.create_task(sending)
        self._sending.add(task)
        task.add_done_callback(self._sending.discard)
        await asyncio.shield(task)

    async def _send_result(self, review_id: str, result: str | None) -> None:
        """A slow worker's old revision may land after a newer one, which is then sent again."""
        while result is not None:
            try:
                await self._send(self._topics.output_topic, (review_id, result.encode()))
            except MessageSizeTooLargeError as error:
                raise SettingsError(
                    f"{self._topics.output_topic} refuses a result of {len(result):,} bytes: "
                    f"raise its max.message.bytes to {MAX_EVENT_BYTES}"
                ) from error
            result = await self._ledger.confirm_result(review_id, result)

    async def _send_windows(self, changed: list[tuple[str, str]]) -> None:
        windows = (to_event(place, totals) for place, totals in changed)
        events = [(key, msgspec.json.encode(window)) for key, window in windows]
        await self._send(self._topics.windows_topic, *events)
        await self._ledger.confirm_windows(changed)

    async def _send(self, topic: str, *events: Event) -> None:
        await KAFKA.call(lambda: self._attempt(topic, events))

    async def _attempt(self, topic: str, events: Iterable[Event]) -> None:
        headers = _HEADERS | trace_headers()
        acknowledgements = []
        try:
            for key, value in events:
                # FastStream would draw a correlation id, but a repeat must be identical.
                acknowledgement = await self._broker.publish(
                    value,
                    topic,
                    key=key.encode(),
                    headers=headers,
                    correlation_id=key,
                    no_confirm=True,
                )
                acknowledgements.append(acknowledgement)
            for acknowledgement in acknowledgements:
                await acknowledgement
        finally:
            # Otherwise asyncio would log each further failure.
            for acknowledgement in acknowledgements:
                acknowledgement.cancel()
