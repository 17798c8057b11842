"""The grammar of one sentence's answers, in XGrammar's EBNF, and linear in the sentence."""

import json
from collections.abc import Iterable
from itertools import pairwise

from aspectstream.extraction.answers import (
    BETWEEN_TUPLES,
    IMPLICIT,
    MARKS,
    NO_OPINION,
    POLARITIES,
    show,
)
from aspectstream.extraction.spans import words
from aspectstream.extraction.tasks import TERMS, Element, Task, View


def build_grammar(sentence: str, view: View, task: Task, categories: Iterable[str]) -> str:
    """An answer is a bounded list of tuples, whose terms are spans of the sentence."""
    answers = f"tuple ({_literal(BETWEEN_TUPLES)} tuple){{0,{most_tuples(sentence) - 1}}}"
    if task.allows_no_opinion:
        answers += f" | {_literal(NO_OPINION)}"

    rules = {"root": f'({answers}) "\\n"{{0,2}}', "tuple": " ".join(view)}
    for element in view:
        if element in TERMS:
            opening, closing = map(_literal, MARKS[element])
            term = f"(span | {_literal(IMPLICIT)})" if element in task.implicit else "span"
            rules[element] = f"{opening} {term} {closing}"
        else:
            rules[element] = _one_of(categories if element == "category" else POLARITIES, element)
    if any(term in view for term in TERMS):
        rules |= _span_rules(show(sentence))
    return "".join(f"{name} ::= {body}\n" for name, body in rules.items())


def most_tuples(sentence: str) -> int:
    """Small models repeat themselves until they are stopped."""
    length = len(words(sentence))
    return min(length + 1, 4 + length // 6, 24)


def _span_rules(sentence: str) -> dict[str, str]:
    """One rule per word, which may go on to the next word. A span starts at any of them."""
    edges = words(sentence)
    rules = {f"w{at}": _literal(sentence[start:end]) for at, (start, end) in enumerate(edges)}
    for at, ((_, end), (start, _)) in enumerate(pairwise(edges)):
        gap = _literal(sentence[end:start]) if start > end else ""
        rules[f"w{at}"] += f" ({gap} w{at + 1})?"
    return {"span": " | ".join(rules)} | rules


def _one_of(values: Iterable[str], element: Element) -> str:
    return " | ".join(_literal(show(value).join(MARKS[element])) for value in values)


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
