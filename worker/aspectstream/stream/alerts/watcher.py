"""Works through the queue of mentions. Any worker may; of two that race, one's work is dropped."""

from collections import defaultdict
from collections.abc import Sequence
from time import time

import msgspec

from aspectstream.stream.alerts.board import Board, Incident, Series
from aspectstream.stream.alerts.mentions import Mention
from aspectstream.stream.alerts.rule import Watch
from aspectstream.stream.store import Store

MENTIONS_AT_ONCE = 1000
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
    before = _lasting(board)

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
    after = _lasting(board)
    changed = {at: after.get(at, "") for at in before | after if after.get(at) != before.get(at)}
    outcome = {
        "turn": turn,
        "taken": len(mentions),
        "watches": watches,
        "watch_seconds": WATCH_SECONDS,
        "fields": [(*at, text) for at, text in changed.items()],
        "alerts": [*map(_encode, board.alerts)],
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
        for series, tilt in zip(
            wanted, await store.redis.hmget(store.key("tilts"), names), strict=True
        ):
            if tilt:
                board.tilts[series] = float(tilt)
    return board


def _lasting(board: Board) -> dict[tuple[str, str], str]:
    """What does not depend on the model, by hash and field."""
    incidents = {("incidents", _encode(at)): _encode(one) for at, one in board.incidents.items()}
    tilts = {("tilts", _encode(at)): str(tilt) for at, tilt in board.tilts.items() if tilt != 1}
    return incidents | tilts


def _encode(value: object) -> str:
    return msgspec.json.encode(value).decode()
