"""Where the sentences of a tidy text start and end."""

import re
from collections.abc import Iterator
from itertools import pairwise

import sentencex  # type: ignore[import-untyped]

Bounds = tuple[int, int]

MAX_SENTENCE_LENGTH = 400

# The splitter's time grows faster than its input, so it gets a long line in parts.
_MAX_SPLITTER_INPUT = 4000

_LINE = re.compile(r"[^\n]+")
_EMOJI = r"\u203c\u2049\u2300-\u23ff\u25a0-\u27bf\u2b00-\u2bff\ufe0f\U0001f000-\U0001faff"
_MEANINGFUL = re.compile(rf"[^\W_]|[{_EMOJI}]")

# The splitter keeps quotations and brackets whole, and would see one open in 5'8" or :(
_FALSE_OPENING = re.compile(r"""['"](?<=\d.)|\((?<=[:;].)""")

# Best first. Each matches up to the last such place.
_PLACES_TO_CUT = (
    re.compile(r".*(?:[.!?…] |[。！？।؟])"),
    re.compile(r".*(?:[,;:)–—] | - |[，、；：،؛])"),
    re.compile(r".* "),
)


def find_sentences(text: str) -> Iterator[Bounds]:
    """The bounds of each sentence, without the spaces around it. A line break ends one."""
    for line in _LINE.finditer(text):
        for part in _cut(text, *line.span(), limit=_MAX_SPLITTER_INPUT):
            for sentence in _split(text, *part):
                yield from _cut(text, *sentence, limit=MAX_SENTENCE_LENGTH)


def _split(text: str, start: int, end: int) -> Iterator[Bounds]:
    masked = _FALSE_OPENING.sub("_", text[start:end])

    # The English rules know every script's full stops. Taking only the places
    # to cut from the splitter means that it cannot drop text.
    sentences = sentencex.get_sentence_boundaries("en", masked)
    cuts = [start + sentence["start_index"] for sentence in sentences[1:]]
    return pairwise([start, *cuts, end])


def _cut(text: str, start: int, end: int, *, limit: int) -> Iterator[Bounds]:
    """Pieces of at most `limit` characters, less those that are only punctuation."""
    start, end = _strip(text, start, end)
    while start < end:
        cut = end if end - start <= limit else _best_cut(text, start + limit // 2, start + limit)
        if _MEANINGFUL.search(text, start, cut):
            yield _strip(text, start, cut)
        start = cut


def _best_cut(text: str, earliest: int, latest: int) -> int:
    for place in _PLACES_TO_CUT:
        if found := place.match(text, earliest, latest):
            return found.end()
    return latest


def _strip(text: str, start: int, end: int) -> Bounds:
    if text.startswith(" ", start, end):
        start += 1
    if text.endswith(" ", start, end):
        end -= 1
    return start, end
