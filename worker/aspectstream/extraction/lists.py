"""Reads the Python list that ends a free answer, as the zero-shot prompts ask for."""

import ast
import re
from collections.abc import Collection
from difflib import get_close_matches

from aspectstream.extraction.answers import Row
from aspectstream.extraction.formats import IMPLICIT
from aspectstream.extraction.tasks import View

_VALUE = r"""(?:'(?:[^'\\\n]|\\['"\\])*'|"(?:[^"\\\n]|\\['"\\])*"|None)"""
_TUPLE = rf"[(\[]\s*{_VALUE}(?:\s*,\s*{_VALUE})+\s*(?:,\s*)?[)\]]"
_LIST = re.compile(rf"\[\s*{_TUPLE}(?:\s*,\s*{_TUPLE})*\s*(?:,\s*)?\]")

# Models echo "give [] if...", so an empty list counts only as an answer's last word.
_ENDS_EMPTY = re.compile(r"\[\][\s.`*]*\Z")

_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")


def split_list(
    answer: str, view: View, categories: Collection[str], *, truncated: bool = False
) -> list[Row] | None:
    """The rows of the answer's last list of tuples, or None if it has none."""
    lists = _LIST.findall(answer) or _LIST.findall(answer.translate(_STRAIGHT_QUOTES))
    if not lists:
        return [] if _ENDS_EMPTY.search(answer) and not truncated else None

    try:
        rows = ast.literal_eval(lists[-1])
    except (SyntaxError, ValueError):
        return None

    def read(at: int, value: str | None) -> str:
        is_category = view[at : at + 1] == ("category",)
        return _nearest(value, categories) if value and is_category else value or IMPLICIT

    return [[read(at, value) for at, value in enumerate(row)] for row in rows]


def _nearest(name: str, categories: Collection[str]) -> str:
    by_lower_case = {category.lower(): category for category in categories}
    matches = get_close_matches(name.lower(), by_lower_case, n=1)
    return by_lower_case[matches[0]] if matches else ""
