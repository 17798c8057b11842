"""The values of a record or a row, converted into a Review."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any

from aspectstream.errors import ReviewError
from aspectstream.reviews.review import Review
from aspectstream.reviews.times import to_time

MAX_ID_LENGTH = 512
TIME_FIELDS = ("created_at", "updated_at")

_LARGEST_EXACT_FLOAT = 2**53
_ROUNDED_BY_SPREADSHEET = re.compile(r"\d[.,]\d+E\+\d+")
_RATING = re.compile(
    r"""
    (?P<number> [-+]? \d+ (?: [.,]\d+ )? (?: e[-+]?\d+ )? )
    (?: \s* (?: / | out\ of | of ) \s* \d+ (?: [.,]0 )? )?
    (?: \s* stars? )?
    """,
    re.VERBOSE | re.IGNORECASE,
)


def make_review(values: Mapping[str, object], day_first: bool | None) -> Review:
    """A review from raw values, which are keyed by our own field names."""
    converted: dict[str, Any] = {}
    for field, value in values.items():
        if value is None:
            continue
        try:
            if field in TIME_FIELDS:
                converted[field] = to_time(value, day_first)
            else:
                converted[field] = _CONVERTERS[field](value)
        except ValueError as problem:
            raise ReviewError(f"{field} {problem}") from None
    return Review(**converted)


def _to_text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("must be a string")
    return value


def _to_name(value: object) -> str | None:
    if isinstance(value, str):
        return value.strip() or None
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError("must be a string or a number")
    if isinstance(value, float) and abs(value) >= _LARGEST_EXACT_FLOAT:
        raise ValueError("is a number too large to be exact; write it as a string")
    return str(value).removesuffix(".0")


def to_id(value: object) -> str | None:
    name = _to_name(value)
    if name is None:
        return None
    if len(name) > MAX_ID_LENGTH:
        raise ValueError(f"is longer than {MAX_ID_LENGTH} characters")
    if _ROUNDED_BY_SPREADSHEET.fullmatch(name):
        raise ValueError("was rounded by a spreadsheet; export it as text")
    return name


def _to_rating(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError("must be a number")

    text = str(value).strip()
    if not text:
        return None
    if isinstance(value, str):
        spelled = _RATING.fullmatch(text)
        if spelled is None:
            raise ValueError("is not a number")
        text = spelled["number"].replace(",", ".")

    rating = float(text)
    if not math.isfinite(rating):
        raise ValueError("is not finite")
    return rating


_CONVERTERS: dict[str, Callable[[object], object]] = {
    "review_id": to_id,
    "product_id": to_id,
    "title": _to_text,
    "text": _to_text,
    "rating": _to_rating,
    "author": _to_name,
}
