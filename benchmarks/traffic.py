"""Distinct reviews, and the rule that reads them. Quix's environment imports this too."""

import random
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from typing import Any

PRODUCTS = 1000
REVIEWS_AN_HOUR = 1000

CATEGORIES = {"zipper": "durability", "price": "price", "tea": "taste", "box": "packaging"}
POLARITIES = {"good": "positive", "bad": "negative", "okay": "neutral"}

SENTENCE = re.compile(r"The (\w+) is (\w+)[^.]*\.")

_ENDINGS = (
    "on order {}",
    "again, just as it was with order {}",
    "if you ask me, and I have said so on ticket {}",
    "compared with the one that my sister got in parcel {} last spring",
)


def make_reviews(count: int, until: datetime) -> Iterator[dict[str, Any]]:
    """One to three sentences each. A few products sell most, and a review is up to an hour late."""
    draw = random.Random(0)
    sales = list(accumulate(1 / rank for rank in range(1, PRODUCTS + 1)))
    for number in range(count):
        sentences = (
            f"The {draw.choice([*CATEGORIES])} is {draw.choices([*POLARITIES], (6, 3, 1))[0]} "
            f"{draw.choice(_ENDINGS).format(3 * number + place)}."
            for place in range(draw.randint(1, 3))
        )
        written = until - timedelta(hours=(count - number) / REVIEWS_AN_HOUR + draw.random())
        yield {
            "review_id": f"r{number}",
            "product_id": f"B{draw.choices(range(PRODUCTS), cum_weights=sales)[0]:04}",
            "text": " ".join(sentences),
            "rating": draw.randint(1, 5),
            "created_at": f"{written.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}",
        }


def find_opinions(text: str) -> list[dict[str, Any]]:
    """As a result event holds them."""

    def span(found: re.Match[str], group: int) -> dict[str, Any]:
        start, end = found.span(group)
        return {"text": found[group], "field": "text", "start": start, "end": end}

    return [
        {
            "category": CATEGORIES[found[1]],
            "polarity": POLARITIES[found[2]],
            "agreement": 1.0,
            "aspect": span(found, 1),
            "opinion": span(found, 2),
            "sentence": span(found, 0),
        }
        for found in SENTENCE.finditer(text)
    ]


def find_verdicts(opinions: list[dict[str, Any]]) -> dict[str, str]:
    verdicts: dict[str, str] = {}
    for opinion in opinions:
        earlier, polarity = verdicts.get(opinion["category"], "neutral"), opinion["polarity"]
        if polarity == "neutral":
            polarity = earlier
        verdicts[opinion["category"]] = polarity if earlier in ("neutral", polarity) else "mixed"
    return verdicts
