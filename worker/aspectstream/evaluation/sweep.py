"""Replays a stored `mvp` run under other votes and stopping rules, with no model."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from aspectstream.errors import FileError
from aspectstream.evaluation.journal import Passage, Run
from aspectstream.evaluation.scores import Pair, micro
from aspectstream.extraction.strategies import Question, Strategy, build_strategy
from aspectstream.extraction.tasks import Label
from aspectstream.extraction.vote import Answer
from aspectstream.settings import MethodSettings


class Outcome(Struct, frozen=True):
    options: str
    micro_f1: float
    views_per_sentence: float


async def sweep(run: Run) -> list[Outcome]:
    if run.header.extractor.strategy != "mvp" or not run.trials:
        raise FileError(
            f"{run.path}: a sweep needs every view's answer, so a run of --strategy mvp"
        )
    task = run.header.task
    return [
        Outcome(options, *await _replay(run, build_strategy(settings, task)))
        for options, settings in _rules(len(task.views))
    ]


def _rules(views: int) -> Iterator[tuple[str, MethodSettings]]:
    yield "--strategy single", MethodSettings(strategy="single")
    for m in range(1, views + 1):
        yield f"--strategy mvp --m {m}", MethodSettings(strategy="mvp", m=m)
    yield "--strategy mvp-eff", MethodSettings(strategy="mvp-eff")
    for most in sorted({min(most, views) for most in (3, 5, 7, 9, 13, views)}):
        for lead in range(2, min(most, 4) + 1):
            options = f"--strategy adaptive --lead {lead} --max-views {most}"
            yield options, MethodSettings(strategy="adaptive", lead=lead, max_views=most)


async def _replay(run: Run, strategy: Strategy) -> tuple[float, float]:
    views = 0

    async def decide(passage: Passage) -> set[Label]:
        stored = dict(passage.answers)

        async def ask(questions: Sequence[Question]) -> list[Answer]:
            nonlocal views
            views += len(questions)
            return [stored[question] for question in questions]

        return set(run.header.scored_task.restrict(await strategy.decide(ask) or ()))

    pairs = [
        Pair(trial.gold, {label for passage in trial.passages for label in await decide(passage)})
        for trial in run.trials
    ]
    return micro(pairs).f1, views / len(pairs)
