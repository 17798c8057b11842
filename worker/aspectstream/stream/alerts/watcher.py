"""Works through the queue of mentions. Any worker may; of two that race, one's work is dropped."""

from collections import defaultdict
from collections.abc import Sequence
from time import time

import msgspec
from msgspec.structs import replace

from aspectstream.events import Alert, Evidence
from aspectstream.stream.alerts.board import Board, Incident, Series
from aspectstream.stream.alerts.mentions import Mention
from aspectstream.stream.alerts.rule import Watch
from aspectstream.stream.quotes import Search, find_quotes
from aspectstream.stream.store import Store

MENTIONS_AT_ONCE = 1000
EVIDENCE_SENTENCES = 3
# The baselines of a model that no longer runs are dropped after this long.
WATCH_SECONDS = 400 * 24 * 3600


async def watch_mentions(store: Store, outboxes: Sequence[str]) -> None:
    while await _take_turn(store, outboxes) == MENTIONS_AT_ONCE:
        pass


async def read_incidents(store: Store) -> dict[Series, Incident]:
    stored = await store.redis.hgetall(store.key("incidents"))
    return {
        msgspec.json.decode(name, type=Series): msgspec.json.decode(text, type=Incident)
        for name, text in stored.items()
    }


async def _take_turn(store: Store, outboxes: Sequence[str]) -> int:
    # 1. Read the turn first: whatever is read after it belongs to that turn, or the script refuses.
    turn = await store.redis.get(store.key("alerts:turn")) or "0"
    queued = await store.redis.lrange(store.key("mentions"), 0, MENTIONS_AT_ONCE - 1)
    mentions = [msgspec.json.decode(text, type=Mention) for text in queued]
    board = await _read_board(store, mentions)
    before = {series: _encode(incident) for series, incident in board.incidents.items()}

    # 2. Apply the rule.
    now = int(time())
    board.expire(now)
    for mention in mentions:
        board.take(mention, now)
    if not (mentions or board.alerts):
        return 0

    # 3. Store the outcome, and its alerts, in one step.
    watches = defaultdict[str, dict[str, str]](dict)
    for (fingerprint, series), watch in board.watches.items():
        watches[f"watches:{fingerprint}"][_encode(series)] = _encode(watch)
    after = dict.fromkeys(before, "") | {at: _encode(one) for at, one in board.incidents.items()}
    outcome = {
        "turn": turn,
        "taken": len(mentions),
        "watches": watches,
        "watch_seconds": WATCH_SECONDS,
        "incidents": {_encode(at): text for at, text in after.items() if text != before.get(at)},
        "alerts": [_encode(await _with_evidence(store, alert)) for alert in board.alerts],
        "outboxes": outboxes,
    }
    return len(mentions) if await store.run("watched", outcome) else 0


async def _read_board(store: Store, mentions: Sequence[Mention]) -> Board:
    board = Board()
    board.incidents = await read_incidents(store)
    needed = defaultdict[str, set[Series]](set)
    for mention in mentions:
        for category in mention.negative:
            needed[mention.fingerprint] |= {(mention.product_id, category), (None, category)}

    for fingerprint, wanted in needed.items():
        names = [*map(_encode, wanted)]
        stored = await store.redis.hmget(store.key(f"watches:{fingerprint}"), names)
        for series, text in zip(wanted, stored, strict=True):
            if text:
                board.watches[fingerprint, series] = msgspec.json.decode(text, type=Watch)
    return board


async def _with_evidence(store: Store, alert: Alert) -> Alert:
    if alert.status != "open":
        return alert
    search = Search(product_id=alert.product_id, category=alert.category, polarity="negative")
    evidence: dict[str, Evidence] = {}
    async for found in find_quotes(store, search):
        evidence.setdefault(found.review_id, Evidence(found.review_id, found.quote.text))
        if len(evidence) == EVIDENCE_SENTENCES:
            break
    return replace(alert, evidence=tuple(evidence.values()))


def _encode(value: object) -> str:
    return msgspec.json.encode(value).decode()
