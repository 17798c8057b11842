"""The paper's recipe beside `adaptive`: one engine, with the same examples and sentences."""

import asyncio
from pathlib import Path
from time import perf_counter

import cyclopts

from aspectstream.cli.app import MethodOptions, ModelOptions, merged
from aspectstream.cli.terminal import configure_logging
from aspectstream.concurrency import gather
from aspectstream.domains import load_domain
from aspectstream.engines import start_engine
from aspectstream.engines.hardware import choose_shots, detect
from aspectstream.engines.protocol import Usage
from aspectstream.evaluation.datasets import Dataset, load_dataset
from aspectstream.evaluation.experiment import Experiment, design
from aspectstream.evaluation.scores import micro
from aspectstream.extraction.extractor import Extractor
from aspectstream.extraction.vote import vote
from aspectstream.reviews.sentences import clean
from aspectstream.settings import MethodSettings, ModelSettings


def main(
    data: Path | None = None,
    *,
    limit: int = 32,
    model_options: ModelOptions = ModelSettings(),
    method: MethodOptions = MethodSettings(),
) -> None:
    """Time both on a labelled set, or on the built-in domains' examples that hold an opinion."""
    dataset = load_dataset(data) if data else _built_in()
    experiment = design(dataset, method, domain=None, shots=choose_shots(method.shots), limit=limit)
    configure_logging()
    asyncio.run(_compare(experiment, merged(model_options)))


def _built_in() -> Dataset:
    examples = [example for example in load_domain("ecommerce").examples if example.opinions]
    return Dataset("ecommerce", {"train": examples[:30], "test": examples[30:]})


async def _compare(experiment: Experiment, model: ModelSettings) -> None:
    sentences = [clean(item.text) for item in experiment.items.values()]

    async with start_engine(model.model or detect().model, model.vllm) as engine:
        from benchmarks.recipe import run_recipe

        extractor = Extractor(engine, experiment.domain, experiment.method)
        task = extractor.prompter.task
        gold = [task.restrict(item.opinions) for item in experiment.items.values()]
        print(
            f"{engine.model}, {experiment.dataset}, {task.name}, "
            f"{len(experiment.domain.examples)} examples, {len(sentences)} sentences"
        )

        def report(name: str, seconds: float, decisions: list, answers: list) -> None:
            score = micro(zip(gold, (decision or () for decision in decisions), strict=True))
            usage = sum((answer.usage for each in answers for answer in each), Usage())
            views = sum(map(len, answers))
            print(
                f"{name:>10}: {seconds / len(sentences):6.3f} s and "
                f"{views / len(sentences):4.1f} views per sentence; "
                f"{(usage.prompt_tokens - usage.cached_tokens) / views:4.1f} uncached prompt and "
                f"{usage.answer_tokens / views:4.1f} answer tokens per view; F1 {score.f1:4.1f}",
                flush=True,
            )

        # Ours runs first, so that what is slow only once counts against us.
        await extractor.warm_up()
        start = perf_counter()
        decided = await gather(map(extractor.decide, sentences))
        ours = perf_counter() - start
        report(
            experiment.method.strategy,
            ours,
            [decision for decision, _ in decided],
            [answers.values() for _, answers in decided],
        )

        await engine.pin([])
        answers, theirs = await run_recipe(engine, experiment.domain, task, sentences)
        report("recipe", theirs, [vote(each, task.m) for each in answers], answers)
        print(f"{experiment.method.strategy} is {theirs / ours:.1f} times as fast")


if __name__ == "__main__":
    cyclopts.run(main)
