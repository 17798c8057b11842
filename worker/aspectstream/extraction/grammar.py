"""The grammar of one sentence's answers, in XGrammar's EBNF, and linear in the sentence."""

from functools import lru_cache
from itertools import pairwise
from json.encoder import encode_basestring as _literal

from aspectstream.extraction.answers import POLARITIES
from aspectstream.extraction.formats import IMPLICIT, Format, show
from aspectstream.extraction.spans import words
from aspectstream.extraction.tasks import TERMS, Task


def build_grammar(sentence: str, form: Format, task: Task) -> str:
    """An answer is a bounded list of tuples, whose terms are spans of the sentence."""
    answers = f"tuple ({_literal(form.between_tuples)} tuple){{0,{most_tuples(sentence) - 1}}}"
    if task.allows_no_opinion:
        answers += f" | {_literal(form.no_opinion)}"

    rules = {"root": f'({answers}) "\\n"{{0,2}}', "tuple": " ".join(form.view)}
    for element, marks in form.marks.items():
        if element in TERMS:
            opening, closing = map(_literal, marks)
            term = f"(span | {_literal(IMPLICIT)})" if element in task.implicit else "span"
            rules[element] = f"{opening} {term} {closing}"
        else:
            values = form.categories.values() if element == "category" else POLARITIES
            rules[element] = " | ".join(_literal(value.join(marks)) for value in values)
    has_terms = any(term in form.view for term in TERMS)
    return _write(rules) + (_span_rules(sentence) if has_terms else "")


def most_tuples(sentence: str) -> int:
    """Small models repeat themselves until they are stopped."""
    length = len(words(sentence))
    return min(length + 1, 4 + length // 6, 24)


@lru_cache(256)
def _span_rules(sentence: str) -> str:
    """One rule per word, which may go on to the next word. A span starts at any of them."""
    sentence = show(sentence)
    edges = words(sentence)
    rules = {f"w{at}": _literal(sentence[start:end]) for at, (start, end) in enumerate(edges)}
    for at, ((_, end), (start, _)) in enumerate(pairwise(edges)):
        gap = _literal(sentence[end:start]) if start > end else ""
        rules[f"w{at}"] += f" ({gap} w{at + 1})?"
    return _write({"span": " | ".join(rules)} | rules)


def _write(rules: dict[str, str]) -> str:
    return "".join(f"{name} ::= {body}\n" for name, body in rules.items())
