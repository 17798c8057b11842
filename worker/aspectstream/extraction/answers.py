"""The answer format: `"broke" (zipper) negative about durability; "cheap" (NULL) ...` or `none`.

Each element has marks of its own, so a small model can tell them apart in any order, at fewer
tokens than a Python list takes. An answer parses one way only, because the model is shown a
sentence that holds none of the marks, nor the word NULL.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import Any, get_args

from aspectstream.events import Polarity
from aspectstream.extraction.spans import occurrences
from aspectstream.extraction.tasks import Element, Label, Task, View

MARKS: dict[Element, tuple[str, str]] = {
    "aspect": (" (", ")"),
    "opinion": (' "', '"'),
    "category": (" about ", ""),
    "polarity": (" ", ""),
}
BETWEEN_TUPLES = ";"
IMPLICIT = "NULL"
NO_OPINION = " none"

POLARITIES: tuple[Polarity, ...] = get_args(Polarity)

_LOOK_ALIKES = str.maketrans('"();', "'[],")
_IMPLICIT_AS_A_WORD = re.compile(rf"(?<![A-Z0-9]){IMPLICIT}(?![A-Za-z0-9])")

Row = Sequence[str]


def show(text: str) -> str:
    """The text as the model sees it. Every character and word keeps its place."""
    return _IMPLICIT_AS_A_WORD.sub(IMPLICIT.title(), text.translate(_LOOK_ALIKES))


def write_format(view: View) -> str:
    return _write_row(view, view).strip()


def write_answer(labels: Iterable[Label], view: View) -> str:
    rows = ([getattr(label, element) for element in view] for label in labels)
    return BETWEEN_TUPLES.join(_write_row(row, view) for row in rows) or NO_OPINION


def split_answer(answer: str, view: View, *, truncated: bool = False) -> list[Row] | None:
    """The answer's well-formed rows, less a last one that the token limit cut short."""
    line, line_break, _ = answer.partition("\n")
    if line.strip() == NO_OPINION.strip():
        return []
    tuples = line.split(BETWEEN_TUPLES)
    if truncated and not line_break:
        tuples.pop()
    matches = (_row_pattern(view).fullmatch(f" {text.strip()}") for text in tuples)
    return [match.groups() for match in matches if match] or None


def to_labels(
    rows: Sequence[Row] | None, view: View, sentence: str, task: Task, categories: Collection[str]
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
            return {show(category): category for category in categories}[show(value)]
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


def _write_row(values: Sequence[str | None], view: View) -> str:
    return "".join(
        (IMPLICIT if value is None else show(value)).join(MARKS[element])
        for element, value in zip(view, values, strict=True)
    )


@cache
def _row_pattern(view: View) -> re.Pattern[str]:
    values = {element: r"(\w+)" if element == "polarity" else r'([^"()]+)' for element in view}
    return re.compile("".join(values[name].join(map(re.escape, MARKS[name])) for name in view))


def _as_written(term: str, sentence: str) -> str:
    shown = show(sentence)
    start, end = (occurrences(term, shown) or occurrences(term, shown, ignore_case=True))[0]
    return sentence[start:end]
