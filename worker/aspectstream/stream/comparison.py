"""Which verdicts differ between two runs over the same reviews."""

from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable

from msgspec import Struct, field

from aspectstream.events import Result, Verdict
from aspectstream.reviews.sentences import visible_text

Run = Callable[[], AsyncIterator[Result]]
"""Each review's latest result, as often as it is called."""


class Example(Struct):
    review_id: str
    before: Verdict | None
    after: Verdict | None
    sentence: str | None


class CategoryChanges(Struct):
    """`changes` counts by "before -> after", where "none" is a category that was not mentioned."""

    same: int = 0
    changes: Counter[str] = field(default_factory=Counter)
    examples: list[Example] = []


class Comparison(Struct):
    reviews: int = 0
    """Those with the same content in both runs. Only they are compared."""
    changed_reviews: int = 0
    edited_reviews: int = 0
    only_in_first: int = 0
    only_in_second: int = 0
    categories: dict[str, CategoryChanges] = {}


async def compare(first: Run, second: Run, examples: int) -> Comparison:
    earlier = {
        result.review_id: (_content(result), result.categories)
        async for result in first()
        if not result.deleted
    }
    found = Comparison()
    async for result in second():
        content, before = earlier.pop(result.review_id, (None, None))
        if result.deleted:
            continue
        if before is None:
            found.only_in_second += 1
        elif content != _content(result):
            found.edited_reviews += 1
        else:
            _count(found, before, result, examples)
    found.only_in_first = len(earlier)
    found.categories = dict(sorted(found.categories.items()))
    await _quote_lost_verdicts(found, first)
    return found


def _count(found: Comparison, before: dict[str, Verdict], result: Result, examples: int) -> None:
    found.reviews += 1
    found.changed_reviews += before != result.categories
    for category in before.keys() | result.categories.keys():
        counts = found.categories.setdefault(category, CategoryChanges())
        old, new = before.get(category), result.categories.get(category)
        if old == new:
            counts.same += 1
            continue
        counts.changes[f"{old or 'none'} -> {new or 'none'}"] += 1
        if len(counts.examples) < examples:
            counts.examples.append(Example(result.review_id, old, new, _words(result, category)))


async def _quote_lost_verdicts(found: Comparison, first: Run) -> None:
    """Where the second run found nothing, only the first has the sentence."""
    wanted = defaultdict[str, list[tuple[str, Example]]](list)
    for category, counts in found.categories.items():
        for example in counts.examples:
            if example.sentence is None:
                wanted[example.review_id].append((category, example))
    if wanted:
        async for result in first():
            for category, example in wanted.get(result.review_id, ()):
                example.sentence = _words(result, category)


def _content(result: Result) -> str | None:
    return result.source.content_hash if result.source else None


def _words(result: Result, category: str) -> str | None:
    spans = (one.sentence or one.opinion for one in result.opinions if one.category == category)
    return " ".join(dict.fromkeys(visible_text(span.text) for span in spans if span)) or None
