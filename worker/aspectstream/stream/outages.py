"""An outage is never a dead letter: whoever needs Kafka, Redis or the engine waits for it."""

import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from math import inf
from time import monotonic
from typing import TypeVar

from aiokafka.errors import KafkaError, KafkaTimeoutError
from redis.exceptions import AuthenticationError, NoPermissionError, RedisError
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, wait_random_exponential

from aspectstream.engines.protocol import EngineUnavailableError
from aspectstream.stream.security import find_tls_error

log = logging.getLogger(__name__)

Outcome = TypeVar("Outcome")

LONGEST_PAUSE_SECONDS = 10
HICCUP_SECONDS = 2
REMINDER_SECONDS = 60


SERVICES: list["Service"] = []


class Service:
    """Something that can be down. Its outage is logged once a minute, however many wait."""

    def __init__(self, name: str, is_outage: Callable[[BaseException], bool]) -> None:
        self.name = name
        self._is_outage = is_outage
        self._reported_at: float | None = None
        self._waiting = 0
        self.recovered_at = -inf
        SERVICES.append(self)

    @property
    def is_down(self) -> bool:
        return self._waiting > 0

    @contextmanager
    def outage(self) -> Iterator[None]:
        self._waiting += 1
        try:
            yield
        finally:
            self._waiting -= 1
        self.recovered_at = monotonic()

    async def call(self, attempt: Callable[[], Awaitable[Outcome]]) -> Outcome:
        """Repeat the attempt, with growing pauses, until it does not meet an outage."""
        try:
            return await attempt()
        except Exception as error:
            if not self._is_outage(error):
                raise

        # tenacity awaits a coroutine function, but not a lambda that returns a coroutine.
        async def again() -> Outcome:
            return await attempt()

        with self.outage():
            outcome: Outcome = await AsyncRetrying(
                retry=retry_if_exception(self._is_outage),
                wait=wait_random_exponential(0.2, max=LONGEST_PAUSE_SECONDS),
                before_sleep=self._report,
            )(again)
        if self._reported_at is not None:
            self._reported_at = None
            log.info("%s is back", self.name)
        return outcome

    def _report(self, state: RetryCallState) -> None:
        if (state.seconds_since_start or 0) < HICCUP_SECONDS:
            return
        if self._reported_at is None or monotonic() - self._reported_at > REMINDER_SECONDS:
            self._reported_at = monotonic()
            log.warning(
                "Waiting for %s: %s", self.name, state.outcome and state.outcome.exception()
            )


def _kafka_is_down(error: BaseException) -> bool:
    retriable = isinstance(error, KafkaError) and error.retriable
    return retriable or isinstance(error, KafkaTimeoutError | OSError)


def _redis_is_down(error: BaseException) -> bool:
    refused = isinstance(error, AuthenticationError | NoPermissionError) or find_tls_error(error)
    # From inside a script, and through Sentinel, a refusal arrives only as words.
    said = any(words in str(error) for words in ("ACL failure", "AuthenticationError", "[SSL"))
    return isinstance(error, RedisError) and not (refused or said)


KAFKA = Service("Kafka", _kafka_is_down)
REDIS = Service("Redis", _redis_is_down)
ENGINE = Service("the engine", lambda error: isinstance(error, EngineUnavailableError))
