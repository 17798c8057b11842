"""What counts as whitespace, and how runs of it collapse."""

import re

from aspectstream.reviews.rewriting import Rewrite, rewrite

_SPACES = r" \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
_ZERO_WIDTH = r"\u200b\u2060\ufeff"
# Tokenizers cannot spell these, so a model could never quote a phrase that holds one.
_UNSPELLABLE = r"\x00-\x1f\x7f-\x9f\ud800-\udfff\U00040000-\U0010ffff"
_BLANK = f"[{_SPACES}{_ZERO_WIDTH}{_UNSPELLABLE}]"

# Any run but a lone space, so that ordinary text needs no edits.
_UNTIDY_RUN = re.compile(f"{_BLANK}(?:{_BLANK}+|(?<! ))")
_LINE_BREAK = re.compile(r"[\n\r\u2028\u2029]")


def clean(text: str) -> str:
    """The text, stripped, with one space for each run of whitespace."""
    is_tidy = text.isascii() and text.isprintable() and "  " not in text
    return (text if is_tidy else _UNTIDY_RUN.sub(" ", text)).strip()


def collapse_whitespace(text: str) -> Rewrite:
    """Turn each run of whitespace into one line break if it holds any, or else one space."""
    return rewrite(text, _UNTIDY_RUN, lambda run: "\n" if _LINE_BREAK.search(run[0]) else " ")
