"""From labels to an answer's text, and back."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, get_args

from aspectstream.events import Polarity
from aspectstream.extraction.formats import IMPLICIT, Format, show
from aspectstream.extraction.spans import occurrences
from aspectstream.extraction.tasks import Element, Label, Task

POLARITIES: tuple[Polarity, ...] = get_args(Polarity)

Row = Sequence[str]

_TERM = '[^"();]+'


def write_format(form: Format) -> str:
    return "".join(element.join(marks) for element, marks in form.marks.items()).strip()


def write_answer(labels: Iterable[Label], form: Format) -> str:
    def write(element: Element, value: str | None) -> str:
        if value is None:
            return IMPLICIT
        return form.categories[value] if element == "category" else show(value)

    rows = (
        "".join(write(name, getattr(label, name)).join(marks) for name, marks in form.marks.items())
        for label in labels
    )
    return form.between_tuples.join(rows) or form.no_opinion


def split_answer(answer: str, form: Format, *, truncated: bool = False) -> list[Row] | None:
    """The answer's well-formed rows, less a last one that the token limit cut short."""
    line, line_break, _ = answer.partition("\n")
    if line.strip() == form.no_opinion.strip():
        return []
    tuples = line.split(form.between_tuples)
    if truncated and not line_break:
        tuples.pop()
    pattern = _row_pattern((*form.marks.items(),), (*form.categories.items(),))
    matches = (pattern.fullmatch(f" {text.strip()}") for text in tuples)
    return [match.groups() for match in matches if match] or None


def to_labels(
    rows: Sequence[Row] | None, form: Format, sentence: str, task: Task
) -> tuple[Label, ...] | None:
    """The rows that are valid tuples of this sentence, or None for an answer that cannot be read.

    Under the grammar every row is valid. An answer with only invalid rows is not "no opinion".
    """
    if rows is None:
        return None

    def read(element: Element, value: str) -> Any:
        if element in task.implicit and value == IMPLICIT:
            return None
        if element == "category":
            return _by_spelling((*form.categories.items(),))[show(value)]
        if element == "polarity":
            return POLARITIES[POLARITIES.index(value.lower())]
        return _as_written(value, sentence)

    labels = []
    for row in rows:
        try:
            elements = {name: read(name, text) for name, text in zip(form.view, row, strict=True)}
        except (LookupError, ValueError):
            continue
        labels.append(Label(**elements))
    return tuple(dict.fromkeys(labels)) if labels or not rows else None


@cache
def _row_pattern(
    marked: tuple[tuple[Element, tuple[str, str]], ...], categories: tuple[tuple[str, str], ...]
) -> re.Pattern[str]:
    known = {
        "polarity": "(?i:" + "|".join(POLARITIES) + ")",
        "category": "|".join(map(re.escape, _by_spelling(categories))),
    }
    parts = (
        f"({known.get(element, _TERM)})".join(map(re.escape, marks)) for element, marks in marked
    )
    return re.compile("".join(parts))


@cache
def _by_spelling(categories: tuple[tuple[str, str], ...]) -> dict[str, str]:
    """A free answer may spell a category in full. The short spellings come first, and win."""
    short = {spelling: name for name, spelling in categories}
    return short | {show(name): name for name, _ in categories} | short


def _as_written(term: str, sentence: str) -> str:
    shown = show(sentence)
    start, end = (occurrences(term, shown) or occurrences(term, shown, ignore_case=True))[0]
    return sentence[start:end]
