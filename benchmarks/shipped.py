"""Scores a model with the `ecommerce` domain on public sets that it was never tuned on."""

import asyncio
import re
import tomllib
from collections import Counter
from pathlib import Path

import cyclopts
from msgspec.structs import replace

from aspectstream.choice import choose
from aspectstream.cli.app import MethodOptions, ModelOptions, merged
from aspectstream.cli.terminal import configure_logging
from aspectstream.engines import start_engine
from aspectstream.evaluation.datasets import Split, load_dataset
from aspectstream.evaluation.experiment import Experiment, run_experiment
from aspectstream.evaluation.journal import Trial
from aspectstream.evaluation.scores import Pair, f1_interval, invented_rate, micro
from aspectstream.extraction.domain import Example
from aspectstream.extraction.tasks import TASKS
from aspectstream.settings import MethodSettings, ModelSettings

MAPPINGS = tomllib.loads(Path(__file__).with_name("categories.toml").read_text())


def main(
    sets: Path,
    *,
    split: Split = "test",
    limit: int | None = None,
    output: Path = Path("evaluations/shipped"),
    model_options: ModelOptions = ModelSettings(),
    method: MethodOptions = MethodSettings(),
) -> None:
    """`sets` holds a folder for each set that categories.toml names. An interrupted run resumes."""
    configure_logging()
    choice = choose(model_options, method)

    async def run() -> None:
        async with start_engine(choice.model, merged(model_options)) as engine:
            for name, mapping in MAPPINGS.items():
                items = load_dataset(sets / name).sample(split, limit)
                experiment = Experiment(
                    dataset=name,
                    split=split,
                    items={at: _in_our_categories(item, mapping) for at, item in items.items()},
                    domain=choice.domain,
                    method=choice.method,
                    split_items=False,
                    scored=TASKS["acos"],
                    tuned=choice.tuned,
                )
                folder = output / f"{name}-{split}"
                done = await run_experiment(experiment, choice.method.strategy, engine, folder)
                report(f"{choice.model} on {name}", done.trials)

    asyncio.run(run())


def _in_our_categories(item: Example, mapping: dict[str, str]) -> Example:
    def ours(category: str) -> str:
        return next(name for theirs, name in mapping.items() if re.fullmatch(theirs, category))

    labels = (replace(label, category=ours(label.category)) for label in item.opinions)
    return replace(item, opinions=tuple(labels))


def report(title: str, trials: list[Trial]) -> None:
    seconds = sum(trial.seconds for trial in trials) / len(trials)
    views = sum(len(trial.answers) for trial in trials) / len(trials)
    print(f"{title}: {len(trials)} sentences, {seconds:.2f} s and {views:.1f} views each")
    for task in (TASKS["e2e"], TASKS["acsa"]):
        pairs = [Pair(task.restrict(one.gold), task.restrict(one.predicted)) for one in trials]
        low, high = f1_interval(pairs)
        print(
            f"  {task.elements}: F1 {micro(pairs).f1:.1f} ({low:.1f} to {high:.1f}); "
            f"best constant answer {_best_constant(pairs):.1f}"
        )
    if (invented := invented_rate(pairs)) is not None:
        print(
            f"  invents an opinion for {invented:.1f}% of the sentences that have none", flush=True
        )


def _best_constant(pairs: list[Pair]) -> float:
    """The same tuples for every sentence, chosen with hindsight."""
    commonest = [
        label for label, _ in Counter(x for gold, _ in pairs for x in gold).most_common(20)
    ]
    return max(micro((gold, commonest[:n]) for gold, _ in pairs).f1 for n in range(1, 21))


if __name__ == "__main__":
    cyclopts.run(main)
