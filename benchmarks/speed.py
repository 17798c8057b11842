"""The paper's recipe beside our strategies: one engine, with the same examples and sentences."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from time import perf_counter

from aspectstream.concurrency import gather
from aspectstream.engines.protocol import Engine, Usage
from aspectstream.evaluation.experiment import Experiment
from aspectstream.evaluation.scores import Pair, f1_interval, micro
from aspectstream.extraction.extractor import Extractor
from aspectstream.extraction.tasks import choose_task
from aspectstream.extraction.vote import Answer, Decision, vote
from aspectstream.reviews.sentences import clean
from aspectstream.settings import StrategyName


@dataclass(frozen=True)
class Timing:
    seconds: float
    pairs: list[Pair]
    answers: list[Answer]

    def __add__(self, other: "Timing") -> "Timing":
        return Timing(
            self.seconds + other.seconds, self.pairs + other.pairs, self.answers + other.answers
        )

    @property
    def seconds_each(self) -> float:
        return self.seconds / len(self.pairs)

    @property
    def usage(self) -> Usage:
        return sum((answer.usage for answer in self.answers), Usage())

    @property
    def f1(self) -> float:
        return micro(self.pairs).f1


async def time_strategy(engine: Engine, experiment: Experiment, strategy: StrategyName) -> Timing:
    method = replace(experiment.method, strategy=strategy)
    extractor = Extractor(engine, experiment.domain, method, tuned=experiment.tuned)
    await extractor.warm_up()
    start = perf_counter()
    decided = await gather(map(extractor.decide, _sentences(experiment)))
    seconds = perf_counter() - start
    answers = [answer for _, each in decided for answer in each.values()]
    return Timing(seconds, _pairs(experiment, [decision for decision, _ in decided]), answers)


async def time_recipe(engine: Engine, experiment: Experiment) -> Timing:
    from benchmarks.recipe import run_recipe

    task = choose_task(experiment.method)
    await engine.pin([])
    answers, seconds = await run_recipe(engine, experiment.domain, task, _sentences(experiment))
    pairs = _pairs(experiment, [vote(each, task.m) for each in answers])
    return Timing(seconds, pairs, [answer for each in answers for answer in each])


async def compare(
    engine: Engine, experiment: Experiment, strategies: Sequence[StrategyName]
) -> dict[str, Timing]:
    """Ours run first, so that what is slow only once counts against us."""
    timings: dict[str, Timing] = {
        name: await time_strategy(engine, experiment, name) for name in strategies
    }
    return timings | {"recipe": await time_recipe(engine, experiment)}


def report(timings: dict[str, Timing], baseline: str = "recipe") -> None:
    theirs = timings[baseline]
    print(f"  {len(theirs.pairs)} sentences")
    for name, timing in timings.items():
        views, usage = len(timing.answers), timing.usage
        low, high = f1_interval(timing.pairs, theirs.pairs)
        print(
            f"  {name:>9}: {theirs.seconds / timing.seconds:6.2f}x; {timing.seconds_each:.3f} s "
            f"and {views / len(timing.pairs):.1f} views a sentence; "
            f"{(usage.prompt_tokens - usage.cached_tokens) / views:.1f} tokens read and "
            f"{usage.answer_tokens / views:.1f} written a view; "
            f"F1 {timing.f1:.1f} ({low:+.1f} to {high:+.1f} on {baseline})"
        )


def _sentences(experiment: Experiment) -> list[str]:
    return [clean(item.text) for item in experiment.items.values()]


def _pairs(experiment: Experiment, decisions: Sequence[Decision]) -> list[Pair]:
    restrict = experiment.scored.restrict
    return [
        Pair(restrict(item.opinions), restrict(decision or ()))
        for item, decision in zip(experiment.items.values(), decisions, strict=True)
    ]
