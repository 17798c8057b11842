"""Puts reviews on the input topic."""

import asyncio
from collections.abc import Iterable
from itertools import islice

import msgspec
from msgspec.structs import replace

from aspectstream.reviews.review import Review
from aspectstream.reviews.times import EPOCH
from aspectstream.settings import KafkaSettings
from aspectstream.stream.kafka import connect, input_topics
from aspectstream.stream.records import OWN_FIELDS_HEADER

_UNACKNOWLEDGED = 2000
_HEADERS = {"content-type": "application/json", OWN_FIELDS_HEADER[0]: OWN_FIELDS_HEADER[1].decode()}


async def send_reviews(reviews: Iterable[Review], settings: KafkaSettings) -> int:
    """Send reviews that have ids, each keyed by its id. Returns how many Kafka acknowledged."""
    remaining = iter(reviews)
    sent = 0
    async with connect(settings, input_topics(settings)) as broker:
        while batch := list(islice(remaining, _UNACKNOWLEDGED)):
            acknowledgements = [
                await broker.publish(
                    _encode(review),
                    settings.input_topic,
                    key=(review.review_id or "").encode(),
                    headers=_HEADERS,
                    no_confirm=True,
                )
                for review in batch
            ]
            sent += len(await asyncio.gather(*acknowledgements))
    return sent


def _encode(review: Review) -> bytes:
    # The author has already served for the id. With `updated_at`, an old export undoes no edit.
    updated_at = review.updated_at or review.created_at or EPOCH
    return msgspec.json.encode(replace(review, author=None, updated_at=updated_at))
