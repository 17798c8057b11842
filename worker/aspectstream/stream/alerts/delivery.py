"""Delivers the alerts in an outbox, in order and at least once."""

import asyncio
import html
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import httpx
import msgspec
from msgspec.structs import replace
from redis.exceptions import LockError

from aspectstream.events import Alert, Evidence
from aspectstream.stream.quotes import Search, find_quotes
from aspectstream.stream.store import Store

log = logging.getLogger(__name__)

FOR_KAFKA = "alerts:unsent"
FOR_WEBHOOK = "alerts:unposted"

EVIDENCE_SENTENCES = 3
LEASE_SECONDS = 30
POST_SECONDS = 10
RETRY_SECONDS = 10
GIVE_UP_AFTER = timedelta(days=1)

Send = Callable[[Alert], Awaitable[bool]]
"""Returns whether the alert is dealt with."""


async def deliver(store: Store, outbox: str, send: Send) -> None:
    """Under a lease, so that only a crash or a long stall makes two workers send one alert."""
    key = store.key(outbox)
    lease = store.redis.lock(f"{key}:lease", timeout=LEASE_SECONDS, blocking=False)
    with suppress(LockError):
        while await store.redis.exists(key):
            async with lease:
                stored = await store.redis.lindex(key, 0)
                if not (stored and await send(await _with_evidence(store, stored))):
                    return
                await store.redis.lrem(key, 1, stored)


async def _with_evidence(store: Store, stored: str) -> Alert:
    """Looked up only now, so that an outbox never holds the words of a deleted review."""
    alert = msgspec.json.decode(stored, type=Alert)
    if alert.status != "open":
        return alert
    search = Search(product_id=alert.product_id, category=alert.category, polarity="negative")
    evidence: dict[str, Evidence] = {}
    async for found in find_quotes(store, search):
        evidence.setdefault(found.review_id, Evidence(found.review_id, found.quote.text))
        if len(evidence) == EVIDENCE_SENTENCES:
            break
    return replace(alert, evidence=tuple(evidence.values()))


async def post(url: str, alert: Alert) -> bool:
    """The URL is a secret, so neither it nor an error that may quote it is logged."""
    if datetime.now(UTC) - alert.at > GIVE_UP_AFTER:
        log.error("Gave up on the webhook for the alert %s", alert.alert_id)
        return True
    message = {"text": describe(alert), "mrkdwn": False, "unfurl_links": False}
    try:
        async with asyncio.timeout(POST_SECONDS), httpx.AsyncClient() as client:
            response = await client.post(url, json=message)
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as error:
        failure = type(error).__name__
    else:
        if response.is_success:
            return True
        failure = f"status {response.status_code}"
    log.warning("The webhook failed with %s; trying again", failure)
    await asyncio.sleep(RETRY_SECONDS)
    return False


def describe(alert: Alert) -> str:
    """Escaped as Slack asks, so that no review can link or mention. Other chats go by the @."""
    lines = [alert.headline, *(f"“{evidence.sentence}”" for evidence in alert.evidence)]
    return html.escape("\n".join(lines), quote=False).replace("@", "@\u200b")
