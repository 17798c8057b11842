"""Reads the Python list that ends a free answer, as the zero-shot prompts ask for."""

import ast
import re
from collections.abc import Collection
from difflib import get_close_matches

from aspectstream.extraction.answers import IMPLICIT, Row
from aspectstream.extraction.tasks import View

_STRING = r"""(?:'[^'\n]*'|"[^"\n]*")"""
_VALUE = rf"(?:{_STRING}|None)"
_TUPLE = rf"[(\[]\s*{_VALUE}(?:\s*,\s*{_VALUE})+\s*(?:,\s*)?[)\]]"
_LIST = re.compile(rf"\[\s*(?:{_TUPLE}\s*(?:,\s*)?)*\]")


def split_list(answer: str, view: View, categories: Collection[str]) -> list[Row] | None:
    """The rows of the answer's last list of tuples, or None if it has none."""
    lists = _LIST.findall(answer.replace("‘", "'").replace("’", "'"))
    try:
        rows = [[value or IMPLICIT for value in row] for row in ast.literal_eval(lists[-1])]
    except (IndexError, SyntaxError, TypeError, ValueError):
        return None

    if "category" in view:
        at = view.index("category")
        for row in rows:
            row[at : at + 1] = [_nearest(name, categories) for name in row[at : at + 1]]
    return list(rows)


def _nearest(name: str, categories: Collection[str]) -> str:
    by_lower_case = {category.lower(): category for category in categories}
    matches = get_close_matches(name.lower(), by_lower_case, n=1)
    return by_lower_case[matches[0]] if matches else name
