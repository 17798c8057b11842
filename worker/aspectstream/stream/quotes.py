"""The latest reviews' sentences, kept so that people can read what lies behind a figure."""

from collections import defaultdict
from collections.abc import AsyncIterator
from typing import NamedTuple

import msgspec
from msgspec import Struct

from aspectstream.events import Opinion, Polarity, Result, Span
from aspectstream.extraction.spans import Bounds
from aspectstream.reviews.sentences import visible_text
from aspectstream.reviews.times import to_milliseconds
from aspectstream.stream.store import Store

MOST_SENTENCES = 20
MOST_SEARCHED = 3000
_PAGE = 500


class Mark(Struct, frozen=True, array_like=True):
    """An opinion, by its offsets in the quote."""

    category: str | None
    polarity: Polarity
    aspect: Bounds | None
    opinion: Bounds | None


class Quote(Struct, frozen=True, array_like=True):
    text: str
    marks: list[Mark]

    def term(self, mark: Mark) -> str | None:
        """What the opinion is about, or if that is implicit, its own words."""
        bounds = mark.aspect or mark.opinion
        return self.text[slice(*bounds)].lower() if bounds else None


class Quoted(Struct, frozen=True, array_like=True):
    """One review's quotes. The order of fields is a stored format, which record.lua reads too."""

    indexes: list[str]
    created_at: int
    product_id: str | None
    quotes: list[Quote]


class Search(Struct, frozen=True, kw_only=True):
    """Times are in epoch seconds."""

    product_id: str | None = None
    category: str | None = None
    polarity: Polarity | None = None
    term: str | None = None
    since: int | None = None
    until: int | None = None


class Found(NamedTuple):
    review_id: str
    review: Quoted
    quote: Quote
    marks: list[Mark]


_decode = msgspec.json.Decoder(Quoted).decode


def quote_result(result: Result) -> str:
    """What to keep of a review. Empty if it has no opinion."""
    by_sentence = defaultdict[Span, list[Opinion]](list)
    for opinion in result.opinions:
        if opinion.sentence:
            by_sentence[opinion.sentence].append(opinion)
    if not (by_sentence and result.created_at):
        return ""

    def is_no_complaint(sentence: Span) -> bool:
        return all(opinion.polarity != "negative" for opinion in by_sentence[sentence])

    kept = sorted(by_sentence, key=is_no_complaint)[:MOST_SENTENCES]
    quotes = [_quote(sentence, by_sentence[sentence]) for sentence in kept]
    indexes = {_index(product_id=result.product_id)} | {
        _index(category=category, polarity=polarity)
        for quote in quotes
        for mark in quote.marks
        for category in (mark.category, None)
        for polarity in (mark.polarity, None)
    }
    quoted = Quoted(sorted(indexes), to_milliseconds(result.created_at), result.product_id, quotes)
    return msgspec.json.encode(quoted).decode()


async def find_quotes(store: Store, search: Search) -> AsyncIterator[Found]:
    """The newest first, from the latest `MOST_SEARCHED` reviews that may match."""
    index = _index(search.product_id, search.category, search.polarity)
    oldest = "-inf" if search.since is None else search.since * 1000
    newest = "+inf" if search.until is None else f"({search.until * 1000}"
    ids = await store.redis.zrevrangebyscore(store.key(index), newest, oldest, 0, MOST_SEARCHED)

    for start in range(0, len(ids), _PAGE):
        page = ids[start : start + _PAGE]
        for review_id, stored in zip(
            page, await store.redis.hmget(store.key("quotes"), page), strict=True
        ):
            if stored:
                review = _decode(stored)
                for quote in review.quotes:
                    if marks := [mark for mark in quote.marks if _matches(search, quote, mark)]:
                        yield Found(review_id, review, quote, marks)


def _matches(search: Search, quote: Quote, mark: Mark) -> bool:
    return (
        search.category in (None, mark.category)
        and search.polarity in (None, mark.polarity)
        and (search.term is None or search.term.lower() == quote.term(mark))
    )


def _index(
    product_id: str | None = None, category: str | None = None, polarity: Polarity | None = None
) -> str:
    """The narrowest sorted set that holds all such reviews. Complaints have sets of their own."""
    if product_id is not None:
        return f"quoted:product:{product_id}"
    complaints = ":negative" if polarity == "negative" else ""
    return f"quoted{complaints}" if category is None else f"quoted{complaints}:category:{category}"


def _quote(sentence: Span, opinions: list[Opinion]) -> Quote:
    text = visible_text(sentence.text)

    def locate(term: Span | None) -> Bounds | None:
        if term is None:
            return None
        words = visible_text(term.text)
        start = text.find(words, len(visible_text(sentence.text[: term.start - sentence.start])))
        return None if start < 0 else (start, start + len(words))

    marks = [
        Mark(one.category, one.polarity, locate(one.aspect), locate(one.opinion))
        for one in opinions
    ]
    return Quote(text, marks)
