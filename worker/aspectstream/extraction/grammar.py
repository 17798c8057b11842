"""The grammar of one sentence's answers, in XGrammar's EBNF. Its size is linear in the sentence."""

import json
from collections.abc import Iterable
from itertools import pairwise

from aspectstream.extraction.answers import (
    BETWEEN_ELEMENTS,
    BETWEEN_TUPLES,
    IMPLICIT,
    NO_OPINION,
    POLARITIES,
    show,
)
from aspectstream.extraction.spans import words
from aspectstream.extraction.tasks import TERMS, Task, View


def build_grammar(sentence: str, view: View, task: Task, categories: Iterable[str]) -> str:
    """An answer is a bounded list of tuples, whose terms are spans of the sentence."""
    more = most_tuples(sentence) - 1
    answers = [f"tuple ({_spaced(BETWEEN_TUPLES)} tuple){{0,{more}}}"]
    if task.allows_no_opinion:
        answers.append(_spaced(NO_OPINION))

    rules = {
        "root": f'({" | ".join(answers)}) "\\n"?',
        "tuple": f" {_spaced(BETWEEN_ELEMENTS)} ".join(view),
        "polarity": " | ".join(map(_spaced, POLARITIES)),
    }
    if "category" in view:
        rules["category"] = " | ".join(map(_spaced, categories))
    if terms := [term for term in TERMS if term in view]:
        rules |= {
            term: f"span | {_spaced(IMPLICIT)}" if term in task.implicit else "span"
            for term in terms
        }
        rules |= _span_rules(show(sentence))
    return "".join(f"{name} ::= {body}\n" for name, body in rules.items())


def most_tuples(sentence: str) -> int:
    """Small models repeat themselves until they are stopped."""
    length = len(words(sentence))
    return min(length, 4 + length // 6, 24)


def _span_rules(sentence: str) -> dict[str, str]:
    """One rule per word, which may go on to the next word. A span starts at any of them."""
    edges = words(sentence)
    rules = {f"w{at}": _literal(sentence[start:end]) for at, (start, end) in enumerate(edges)}
    for at, ((_, end), (start, _)) in enumerate(pairwise(edges)):
        gap = _literal(sentence[end:start]) if start > end else ""
        rules[f"w{at}"] += f" ({gap} w{at + 1})?"
    return {"span": f'" " ({" | ".join(rules)})'} | rules


def _spaced(text: str) -> str:
    return _literal(f" {text}")


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
