"""Text that has been rewritten, and the way back to offsets in the original."""

import re
from bisect import bisect_right
from collections.abc import Callable
from operator import attrgetter

from msgspec import Struct


class Edit(Struct, frozen=True, gc=False):
    """One replacement: where it lies in the new text, and what it replaced in the original."""

    start: int
    end: int
    original_start: int
    original_end: int


class Rewrite(Struct, frozen=True):
    """A text, with the edits that made it from its original, in order."""

    text: str
    edits: tuple[Edit, ...] = ()

    def trace(self, start: int, end: int) -> tuple[int, int]:
        """The stretch of the original that became text[start:end]."""
        original_start, _ = self._trace_character(start)
        if end <= start:
            return original_start, original_start
        _, original_end = self._trace_character(end - 1)
        return original_start, original_end

    def _trace_character(self, index: int) -> tuple[int, int]:
        earlier = bisect_right(self.edits, index, key=attrgetter("start"))
        if earlier:
            edit = self.edits[earlier - 1]
            if index < edit.end:
                return edit.original_start, edit.original_end
            index += edit.original_end - edit.end
        return index, index + 1


def rewrite(
    original: str, pattern: re.Pattern[str], replace: Callable[[re.Match[str]], str]
) -> Rewrite:
    """Like `pattern.sub`, but it remembers the edits."""
    edits: list[Edit] = []
    shift = 0

    def record(match: re.Match[str]) -> str:
        nonlocal shift
        replacement = replace(match)
        if replacement != match[0]:
            start = match.start() + shift
            edits.append(Edit(start, start + len(replacement), *match.span()))
            shift += len(replacement) - len(match[0])
        return replacement

    text = pattern.sub(record, original)
    return Rewrite(text, tuple(edits))
