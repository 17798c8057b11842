"""A review as clean sentences, each of which can point back into the field that it came from."""

from itertools import islice

from msgspec import Struct

from aspectstream.errors import ReviewError
from aspectstream.events import Span, TextField
from aspectstream.reviews.boundaries import MAX_SENTENCE_LENGTH, Bounds, find_sentences
from aspectstream.reviews.markup import strip_markup
from aspectstream.reviews.review import Review
from aspectstream.reviews.rewriting import Rewrite
from aspectstream.reviews.whitespace import clean, collapse_whitespace

__all__ = [
    "MAX_PASSAGE_LENGTH",
    "MAX_SENTENCES",
    "MAX_SENTENCE_LENGTH",
    "Sentence",
    "clean",
    "split_review",
    "visible_text",
]

MAX_PASSAGE_LENGTH = 2000
MAX_SENTENCES = 2000


class Cleaning(Struct, frozen=True):
    """A field at each step: as it arrived, without markup, and with tidy whitespace."""

    original: str
    visible: Rewrite
    tidy: Rewrite


class Sentence(Struct, frozen=True):
    """Clean text, never empty, that starts at `offset` in its tidy field."""

    text: str
    field: TextField
    cleaning: Cleaning
    offset: int

    def span(self, start: int, end: int) -> Span:
        """The slice of the field, as it arrived, that became text[start:end]."""
        start, end = self.cleaning.tidy.trace(self.offset + start, self.offset + end)
        start, end = self.cleaning.visible.trace(start, end)
        return Span(self.cleaning.original[start:end], self.field, start, end)


def split_review(review: Review, *, whole: bool = False) -> list[Sentence]:
    """The title's sentences, then the text's. `whole` joins each field's into long passages."""
    fields: dict[TextField, str] = {"title": review.title, "text": review.text}
    sentences = []
    room = MAX_SENTENCES

    for field, original in fields.items():
        if not original:
            continue
        visible = strip_markup(original)
        tidy = collapse_whitespace(visible.text)
        cleaning = Cleaning(original, visible, tidy)

        bounds = list(islice(find_sentences(tidy.text), room + 1))
        room -= len(bounds)
        if room < 0:
            raise ReviewError(f"the review has more than {MAX_SENTENCES} sentences")

        for start, end in _join(bounds) if whole else bounds:
            text = tidy.text[start:end].replace("\n", " ")
            sentences.append(Sentence(text, field, cleaning, start))

    return sentences


def visible_text(text: str) -> str:
    """A field, or a span of one, as a reader sees it."""
    return clean(strip_markup(text).text)


def _join(sentences: list[Bounds]) -> list[Bounds]:
    passages: list[Bounds] = []
    for start, end in sentences:
        if passages and end - passages[-1][0] <= MAX_PASSAGE_LENGTH:
            start, _ = passages.pop()
        passages.append((start, end))
    return passages
