"""The answer format: ` zipper | durability | negative | broke ; NULL | price | ...` or ` none`.

It has no quotes or brackets, since every answer token costs a decode step. It parses one way
only, because the model is shown a sentence that holds neither delimiter nor the word NULL.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any, get_args

from aspectstream.events import Polarity
from aspectstream.extraction.spans import occurrences
from aspectstream.extraction.tasks import Element, Label, Task, View

BETWEEN_ELEMENTS = "|"
BETWEEN_TUPLES = ";"
IMPLICIT = "NULL"
NO_OPINION = "none"

POLARITIES: tuple[Polarity, ...] = get_args(Polarity)

_IMPLICIT_AS_A_WORD = re.compile(rf"(?<![A-Z0-9]){IMPLICIT}(?![A-Za-z0-9])")


def show(text: str) -> str:
    """The text as the model sees it. Every character and word keeps its place."""
    text = text.replace(BETWEEN_ELEMENTS, "/").replace(BETWEEN_TUPLES, ",")
    return _IMPLICIT_AS_A_WORD.sub(IMPLICIT.title(), text)


def write_answer(labels: Iterable[Label], view: View) -> str:
    def write(label: Label) -> str:
        values = (getattr(label, element) for element in view)
        shown = (IMPLICIT if value is None else show(value) for value in values)
        return f" {BETWEEN_ELEMENTS} ".join(shown)

    return " " + (f" {BETWEEN_TUPLES} ".join(map(write, labels)) or NO_OPINION)


def split_answer(answer: str, *, truncated: bool = False) -> list[list[str]] | None:
    """The answer's rows of elements, less a last one that the token limit cut short."""
    line = answer.partition("\n")[0].strip()
    if line == NO_OPINION:
        return []
    rows = line.split(BETWEEN_TUPLES)
    if truncated and "\n" not in answer:
        rows.pop()
    return [[value.strip() for value in row.split(BETWEEN_ELEMENTS)] for row in rows] or None


def to_labels(
    rows: Sequence[Sequence[str]] | None,
    view: View,
    sentence: str,
    task: Task,
    categories: Collection[str],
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
            return {category: category for category in categories}[value]
        if element == "polarity":
            return POLARITIES[POLARITIES.index(value.lower())]
        return _as_written(value, sentence)

    labels = []
    for row in rows:
        try:
            elements = {name: read(name, value) for name, value in zip(view, row, strict=True)}
        except (LookupError, ValueError):
            continue
        labels.append(Label(**elements))
    return tuple(dict.fromkeys(labels)) if labels or not rows else None


def _as_written(term: str, sentence: str) -> str:
    shown = show(sentence)
    start, end = (occurrences(term, shown) or occurrences(term, shown, ignore_case=True))[0]
    return sentence[start:end]
