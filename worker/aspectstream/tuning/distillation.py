"""Makes labelled sentences out of reviews and a larger model's results for them."""

import logging
from collections import Counter
from collections.abc import Iterator

from aspectstream.errors import FileError, ReviewError, SettingsError
from aspectstream.evaluation.datasets import Dataset
from aspectstream.events import Opinion, Result, Span
from aspectstream.extraction.domain import Example
from aspectstream.extraction.spans import words
from aspectstream.extraction.tasks import Label
from aspectstream.reviews.review import Review, content_hash
from aspectstream.reviews.sentences import Sentence, split_review

log = logging.getLogger(__name__)

# More would take days to learn on a CPU. Later ones are passed over, which bounds the memory.
MOST_REVIEWS = 50_000


class Votes:
    """Takes results, then reviews, and keeps the sentences on which the views agreed."""

    def __init__(self, min_agreement: float, *, whole: bool, teacher: str | None = None) -> None:
        self._teacher = teacher
        self._min_agreement = min_agreement
        self._whole = whole
        self._results: dict[str | None, Result] = {}
        self._examples: dict[str, Example] = {}
        self._tally = Counter[str]()

    def add_result(self, result: Result) -> None:
        earlier = self._results.get(result.review_id)
        if earlier is None and not self._is_teachers(result):
            self._tally["results of other models"] += 1
        elif earlier is None and len(self._results) >= MOST_REVIEWS:
            self._tally[f"results past the first {MOST_REVIEWS:,}"] += 1
        elif earlier is None or result.revision >= earlier.revision:
            self._results[result.review_id] = result

    def add_review(self, review_id: str | None, review: Review) -> None:
        result = self._results.get(review_id)
        if not (result and self._is_teachers(result)) or result.deleted:
            return
        if result.unsupported_language:
            return
        try:
            if result.source and result.source.content_hash != content_hash(review):
                raise ReviewError("another version")
            examples = [*self._agreed(review, result)]
        except ReviewError:
            self._tally["reviews that differ from their result"] += 1
        else:
            self._examples |= {example.text: example for example in examples}

    def dataset(self) -> Dataset:
        passed_over = "".join(f"; passed over {n} {what}" for what, n in self._tally.items())
        if not self._examples:
            raise FileError(f"no review has a result to learn from{passed_over}")
        models = {one.extractor.model for one in self._results.values() if not one.deleted}
        if len(models) > 1 and not self._teacher:
            raise SettingsError(f"name one of these as the --teacher: {', '.join(sorted(models))}")
        log.info("Learning from the votes on %d sentences%s", len(self._examples), passed_over)
        return Dataset("reviews", {"train": [*self._examples.values()]})

    def _is_teachers(self, result: Result) -> bool:
        return self._teacher in (None, result.extractor.model)

    def _agreed(self, review: Review, result: Result) -> Iterator[Example]:
        doubted = [
            *result.unparsed,
            *(doubt.sentence for doubt in result.doubts if doubt.agreement < self._min_agreement),
            *(_place(one) for one in result.opinions if one.agreement < self._min_agreement),
        ]
        for span in (*doubted, *map(_place, result.opinions)):
            if getattr(review, span.field)[span.start : span.end] != span.text:
                raise ReviewError("another text")

        for sentence in split_review(review, whole=self._whole):
            whole = sentence.span(0, len(sentence.text))
            if any(_overlap(span, whole) for span in doubted):
                self._tally["sentences with a close vote"] += 1
                continue
            opinions = [one for one in result.opinions if _overlap(_place(one), whole)]
            if any(one.sentence not in (None, whole) for one in opinions):
                raise SettingsError("the results were made with another --unit: give the same")
            yield Example(sentence.text, tuple(_label(one, sentence) for one in opinions))


def _place(opinion: Opinion) -> Span:
    if span := opinion.sentence or opinion.aspect or opinion.opinion:
        return span
    raise ReviewError("an opinion that is in no known sentence")


def _overlap(one: Span, other: Span) -> bool:
    return one.field == other.field and one.start < other.end and other.start < one.end


def _label(opinion: Opinion, sentence: Sentence) -> Label:
    def term(span: Span | None) -> str | None:
        """Spans count in the field as it arrived; the model reads the clean sentence."""
        if span is None:
            return None
        within = [at for at in words(sentence.text) if _overlap(sentence.span(*at), span)]
        if not within:
            raise ReviewError("a term outside its sentence")
        return sentence.text[within[0][0] : within[-1][1]]

    return Label(
        aspect=term(opinion.aspect),
        category=opinion.category,
        polarity=opinion.polarity,
        opinion=term(opinion.opinion),
    )
