"""The paper's phrase set: a term is any run of consecutive words of its sentence."""

import re
from bisect import bisect
from collections.abc import Sequence
from functools import lru_cache

Bounds = tuple[int, int]

# Words end at whitespace, punctuation, hyphens, camel case and every non-ASCII character.
_WORD = re.compile(r"[A-Za-z0-9](?:[a-z0-9]|(?<![a-z])[A-Z])*|\S")
# Each view of a sentence asks again for its words, and mostly for the same terms.
_REMEMBERED = 512


@lru_cache(_REMEMBERED)
def words(sentence: str) -> Sequence[Bounds]:
    return [match.span() for match in _WORD.finditer(sentence)]


@lru_cache(_REMEMBERED)
def occurrences(term: str, sentence: str, *, ignore_case: bool = False) -> Sequence[Bounds]:
    """Every place where the term is a span of the sentence."""
    edges = words(sentence)
    ends = {end for _, end in edges}

    def matches(text: str) -> bool:
        return text == term or (ignore_case and text.lower() == term.lower())

    candidates = ((start, start + len(term)) for start, _ in edges if term)
    return [
        (start, end) for start, end in candidates if end in ends and matches(sentence[start:end])
    ]


def locate(
    aspect: str | None, opinion: str | None, sentence: str
) -> tuple[Bounds | None, Bounds | None]:
    """Where both terms are. If a term occurs twice, the two that lie closest belong together."""
    aspects = occurrences(aspect or "", sentence)
    opinions = occurrences(opinion or "", sentence)
    if aspects and opinions:
        neighbours = (
            (aspect, opinion)
            for aspect in aspects
            for opinion in opinions[max(bisect(opinions, aspect) - 1, 0) :][:2]
        )
        return min(neighbours, key=lambda pair: _distance(pair, sentence))
    return next(iter(aspects), None), next(iter(opinions), None)


def _distance(pair: tuple[Bounds, Bounds], sentence: str) -> tuple[int, int]:
    (_, first_end), (second_start, _) = sorted(pair)
    between = sentence[first_end:second_start]
    clause_breaks = sum(map(between.count, ",;.!?，；。"))
    return clause_breaks, len(between)
