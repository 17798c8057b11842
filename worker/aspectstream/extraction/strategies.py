"""A strategy chooses which questions to ask about a sentence, and what to make of the answers."""

from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from statistics import quantiles
from typing import Literal, Protocol

from msgspec import Struct

from aspectstream.errors import SettingsError
from aspectstream.extraction.tasks import Task
from aspectstream.extraction.vote import Answer, Decision, narrowest_lead, parsed, vote
from aspectstream.settings import MethodSettings, StrategyName

Style = Literal["direct", "reasoning", "cot", "umr"]

# Prompted models get none: in the paper, voting only where entropy is high loses most of the gain.
TUNED_SURE = 0.03
MOST_VIEWS = 7


class Question(Struct, frozen=True):
    """One way to ask about a sentence. With a `sample` number, the answer is not greedy."""

    view: int = 0
    style: Style = "direct"
    sample: int | None = None


Ask = Callable[[Sequence[Question]], Awaitable[list[Answer]]]


class Strategy(Protocol):
    @property
    def questions(self) -> Sequence[Question]:
        """All that it may ask, in the order that it would."""

    @property
    def needs_entropy(self) -> bool: ...

    async def decide(self, ask: Ask) -> Decision: ...


@dataclass(frozen=True)
class Vote:
    """Asks every question, and lets the m most confident answers vote."""

    questions: Sequence[Question]
    m: int
    needs_entropy = True

    async def decide(self, ask: Ask) -> Decision:
        return vote(await ask(self.questions), self.m)


@dataclass(frozen=True)
class Adaptive:
    """Asks in waves, until every tuple is in or out by `lead` votes or can no longer swing.

    A first answer whose entropy is below `sure` needs no vote.
    """

    questions: Sequence[Question]
    lead: int
    sure: float = 0

    @property
    def needs_entropy(self) -> bool:
        return self.sure > 0 or len(self.questions) % 2 == 0

    async def decide(self, ask: Ask) -> Decision:
        answers = await ask(self.questions[:1]) if self.sure else []
        if any(answer.entropy < self.sure for answer in parsed(answers)):
            return vote(answers, m=1)

        while wave := self._next_wave(answers):
            answers += await ask(wave)

        # In a tie, the least confident view sits out.
        return vote(answers, m=len(parsed(answers)) - (narrowest_lead(answers) == 0))

    def _next_wave(self, answers: list[Answer]) -> Sequence[Question]:
        """The fewest further views that could settle the vote."""
        remaining = self.questions[len(answers) :]
        lead = narrowest_lead(answers)
        if lead >= self.lead or lead > len(remaining):
            return []
        to_be_unassailable = (len(remaining) - lead) // 2 + 1
        return remaining[: min(self.lead - lead, to_be_unassailable)]


@dataclass(frozen=True)
class Efficient:
    """One view, and the full vote only for the least confident quarter of recent sentences."""

    questions: Sequence[Question]
    m: int
    recent: deque[float] = field(default_factory=lambda: deque(maxlen=1000), repr=False)
    needs_entropy = True

    async def decide(self, ask: Ask) -> Decision:
        [first] = answers = await ask(self.questions[:1])
        self.recent.append(first.entropy)
        if first.labels is None or self._is_doubtful(first):
            answers += await ask(self.questions[1:])
        return vote(answers, self.m)

    def _is_doubtful(self, answer: Answer) -> bool:
        return len(self.recent) < 4 or answer.entropy > quantiles(self.recent, n=4)[-1]


def build_strategy(settings: MethodSettings, task: Task) -> Strategy:
    views = [Question(view) for view in range(len(task.views))]
    m = settings.m or task.m
    if m > len(views):
        raise SettingsError(f"--m is {m}, but the task {task.name} has {len(views)} views")
    strategies: dict[StrategyName, Strategy] = {
        "adaptive": _adaptive(views, settings, task),
        "mvp": Vote(views, m),
        "mvp-eff": Efficient(views, m),
        "single": Vote(views[:1], m=1),
        "self-consistency": Vote([Question(sample=sample) for sample in range(5)], m=5),
        "reasoning": Vote([Question(style="reasoning")], m=1),
        "cot": Vote([Question(style="cot")], m=1),
        "umr": Vote([Question(style="umr")], m=1),
    }
    return strategies[settings.strategy]


def _adaptive(views: Sequence[Question], settings: MethodSettings, task: Task) -> Adaptive:
    """A tuned model knows all views alike. For a prompted one, the later half only adds noise."""
    if task.tuned:
        lead, most, sure = task.lead, MOST_VIEWS, TUNED_SURE
    else:
        lead, most, sure = 2, min(MOST_VIEWS, len(views) // 2), 0
    # The last of an even number of views could only make a tie.
    most = min(settings.max_views or max(most, 2), max(len(views) - 1, 2))
    sure = sure if settings.sure is None else settings.sure
    return Adaptive(views[:most], settings.lead or lead, sure)
