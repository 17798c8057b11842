"""A task is data: the elements of its tuples. A view is one order of those elements."""

from collections.abc import Collection, Iterable
from functools import cache
from itertools import combinations, permutations
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from aspectstream.events import Polarity
from aspectstream.settings import MethodSettings

Element = Literal["aspect", "category", "polarity", "opinion"]
View = tuple[Element, ...]

TERMS: tuple[Element, ...] = ("aspect", "opinion")


class Label(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """A sentiment tuple as text. An element is None if implicit or not part of the task."""

    aspect: str | None = None
    category: str | None = None
    polarity: Polarity
    opinion: str | None = None


class Task(Struct, frozen=True):
    name: str
    elements: View
    m: int
    implicit: tuple[Element, ...] = ()
    allows_no_opinion: bool = True
    tuned: bool = False
    lead: int = 2
    """By how many votes `adaptive` wants every tuple in or out, for a tuned model."""

    @property
    def views(self) -> tuple[View, ...]:
        return (_spread_views if self.tuned else _terms_first)(self.elements)

    def covers(self, other: "Task") -> bool:
        """Whether the other's tuples are ours, or ours with elements left out."""
        return other.name == self.name or set(other.elements) < set(self.elements)

    def expresses(self, labels: Collection[Label]) -> bool:
        """Whether the grammar allows these labels as an answer, so that they can be an example."""
        required = [element for element in self.elements if element not in self.implicit]
        whole = all(getattr(label, element) for label in labels for element in required)
        return whole and (bool(labels) or self.allows_no_opinion)

    def restrict(self, labels: Iterable[Label]) -> tuple[Label, ...]:
        """The distinct labels that are left when only this task's elements count."""
        restricted = (
            Label(**{element: getattr(label, element) for element in self.elements})
            for label in labels
        )
        return tuple(dict.fromkeys(restricted))


# Terms come first: a small model labels better once it has quoted its evidence.
TASKS = {
    task.name: task
    for task in (
        Task("acos", ("opinion", "aspect", "polarity", "category"), m=17, lead=3, implicit=TERMS),
        Task(
            "asqp",
            ("opinion", "aspect", "polarity", "category"),
            m=17,
            lead=3,
            implicit=("aspect",),
        ),
        Task("tasd", ("aspect", "polarity", "category"), m=5, implicit=("aspect",)),
        Task("aste", ("opinion", "aspect", "polarity"), m=5),
        Task("acsa", ("category", "polarity"), m=1),
        Task("e2e", ("aspect", "polarity"), m=1),
    )
}


def choose_task(settings: MethodSettings, *, tuned: bool = False) -> Task:
    task = TASKS[settings.task or "acos"]
    return replace(task, allows_no_opinion=not settings.require_opinion, tuned=tuned)


@cache
def _terms_first(elements: View) -> tuple[View, ...]:
    """A vote that stops early has run the best views: those that quote before they judge."""

    def early_judgements(view: View) -> int:
        return sum(a not in TERMS and b in TERMS for a, b in combinations(view, 2))

    return tuple(sorted(_by_swaps(elements), key=early_judgements))


@cache
def _spread_views(elements: View) -> tuple[View, ...]:
    """A tuned model answers alike for as long as two views open alike, so the first ones differ."""
    views = _by_swaps(elements)

    def shared_opening(view: View) -> int:
        earlier = views[: views.index(view)]
        return sum(any(view[:n] == one[:n] for one in earlier) for n in range(1, len(view)))

    return tuple(sorted(views, key=shared_opening))


def _by_swaps(elements: View) -> list[View]:
    """Every order, by how many pairs it swaps."""

    def swaps(view: View) -> int:
        return sum(elements.index(a) > elements.index(b) for a, b in combinations(view, 2))

    return sorted(permutations(elements), key=swaps)
