"""A review, and what makes two of them the same."""

from datetime import datetime
from hashlib import blake2b

import msgspec


class Review(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One customer's review. Times carry a zone. The author is only ever hashed."""

    review_id: str | None = None
    product_id: str | None = None
    title: str = ""
    text: str = ""
    rating: float | None = None
    author: str | None = None
    created_at: datetime | None = None
    updated_at: datetime | None = None


def identify(review: Review, position: str) -> str:
    """The review's own id, or a stable one made for it.

    Two customers may both write "Great!", so with neither author nor time only
    its position tells a review apart.
    """
    if review.review_id is not None:
        return review.review_id
    if review.author is None and review.created_at is None:
        return _digest(position)
    return _digest(review.product_id, review.author, _instant(review), review.title, review.text)


def content_hash(review: Review) -> str:
    """Equal for two versions of a review exactly if they would give the same result."""
    rating = None if review.rating is None else float(review.rating)
    return _digest(review.product_id, _instant(review), rating, review.title, review.text)


def _instant(review: Review) -> int | None:
    return None if review.created_at is None else round(review.created_at.timestamp() * 1000)


def _digest(*parts: str | float | None) -> str:
    # Ledgers and result topics store these digests: the recipe must never change.
    return blake2b(msgspec.msgpack.encode(parts), digest_size=16).hexdigest()
