"""The majority vote over a sentence's answers."""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec import Struct

from aspectstream.engines.protocol import Usage
from aspectstream.extraction.tasks import Label

Decision = dict[Label, float] | None
"""The tuples that won, each with its share of the votes. None if no answer could be parsed."""


class Answer(Struct, frozen=True):
    """One view's tuples, or None if its answer could not be parsed, and the model's words."""

    labels: tuple[Label, ...] | None
    entropy: float
    usage: Usage = Usage()
    text: str = ""


def vote(answers: Iterable[Answer], m: int) -> Decision:
    """The paper's equation 3: of the m most confident views, more than half hold the tuple."""
    voters = sorted(parsed(answers), key=lambda answer: answer.entropy)[:m]
    if not voters:
        return None
    m = len(voters)
    return {label: votes / m for label, votes in _tally(voters).items() if votes > m / 2}


def narrowest_lead(answers: Iterable[Answer]) -> int:
    """For the closest call, how far apart the views with the tuple and those without it are."""
    voters = parsed(answers)
    leads = (abs(2 * votes - len(voters)) for votes in _tally(voters).values())
    return min(leads, default=len(voters))


def agreement(answers: Sequence[Answer]) -> float:
    """The share of the views that are on the larger side of the closest call."""
    return 0.5 + narrowest_lead(answers) / len(parsed(answers)) / 2


def parsed(answers: Iterable[Answer]) -> list[Answer]:
    """An answer that could not be parsed abstains: it is no vote for "no opinion"."""
    return [answer for answer in answers if answer.labels is not None]


def _tally(voters: list[Answer]) -> Counter[Label]:
    return Counter(label for answer in voters for label in dict.fromkeys(answer.labels or ()))
