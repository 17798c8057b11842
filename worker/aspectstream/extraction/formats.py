"""How one view's answer is written. An answer parses one way only, because the model is shown a
sentence that holds neither `"();` nor the word NULL. It may hold colons: the aspect's is the last
one outside those marks.

A prompted model writes `"broke" zipper: negative durability; ...` or `none`, which it can pick up
from a few examples. A tuned one writes `" broke( zipper; negative) durability" ...` or nothing: one
token announces each element, so its prompt need not name the view.
"""

import re
from collections import Counter
from collections.abc import Collection
from functools import lru_cache
from itertools import pairwise

from msgspec import Struct

from aspectstream.extraction.tasks import Element, Task, View

IMPLICIT = "NULL"
PROMPTED_CUE = " =>"
PROMPTED_NO_OPINION = " none"

_PROMPTED_MARKS: dict[Element, tuple[str, str]] = {
    "aspect": (" ", ":"),
    "opinion": (' "', '"'),
    "category": (" ", ""),
    "polarity": (" ", ""),
}
_BRACKETS = (" (", ")")
_TUNED_MARKS: dict[Element, str] = {"opinion": '"', "aspect": "(", "polarity": ";", "category": ")"}

_LOOK_ALIKES = str.maketrans('"();', "'[],")
_IMPLICIT_AS_A_WORD = re.compile(rf"(?<![A-Z0-9]){IMPLICIT}(?![A-Za-z0-9])")


class Format(Struct, frozen=True, kw_only=True):
    marks: dict[Element, tuple[str, str]]
    """What stands before and after each element, in the view's order."""
    cue: str
    between_tuples: str
    no_opinion: str
    categories: dict[str, str]
    """Each category's spelling in an answer."""

    @property
    def view(self) -> View:
        return tuple(self.marks)


def choose_format(task: Task, view: View, categories: Collection[str]) -> Format:
    spellings = _abbreviate(categories)
    if not task.tuned:
        marks = _PROMPTED_MARKS | ({} if _need_no_marks(spellings) else {"category": _BRACKETS})
        return Format(
            marks={element: marks[element] for element in view},
            cue=PROMPTED_CUE,
            between_tuples=";",
            no_opinion=PROMPTED_NO_OPINION,
            categories=spellings,
        )

    # The space makes a term the same tokens in the answer as in the sentence.
    first, *others = view
    return Format(
        marks={first: (" ", "")} | {name: (f"{_TUNED_MARKS[name]} ", "") for name in others},
        cue=_TUNED_MARKS[first],
        between_tuples=_TUNED_MARKS[first],
        no_opinion="",
        categories=spellings,
    )


@lru_cache(512)
def show(text: str) -> str:
    """The text as the model sees it. Every character and word keeps its place."""
    return _IMPLICIT_AS_A_WORD.sub(IMPLICIT.title(), text.translate(_LOOK_ALIKES))


def _need_no_marks(spellings: dict[str, str]) -> bool:
    """Whether it is plain where each category ends, whatever follows it."""
    ordered = sorted(f"{spelling} " for spelling in spellings.values())
    opens_another = any(later.startswith(earlier) for earlier, later in pairwise(ordered))
    return not opens_another and ":" not in "".join(ordered)


def _abbreviate(categories: Collection[str]) -> dict[str, str]:
    """The fewest opening words that tell each category from the others."""
    words = {name: tuple(re.findall(r"[^\W_]+", name.lower())) for name in categories}
    if len(set(words.values()) - {()}) < len(words):
        return {name: show(name) for name in categories}

    openings = {name: [own[: n + 1] for n in range(len(own))] for name, own in words.items()}
    uses = Counter(opening for own in openings.values() for opening in own)
    return {
        name: " ".join(next((opening for opening in own if uses[opening] == 1), own[-1]))
        for name, own in openings.items()
    }
