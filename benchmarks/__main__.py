"""`make bench`: every figure of docs/speed.md. Run it on a machine that is otherwise idle."""

import pickle
from collections.abc import Sequence
from functools import reduce
from operator import add
from pathlib import Path
from typing import Annotated, Literal, get_args

import cyclopts
from msgspec.structs import replace

from aspectstream.choice import choose
from aspectstream.cli.app import ModelOptions, merged
from aspectstream.cli.terminal import configure_logging, run_until_signal
from aspectstream.engines import start_engine
from aspectstream.engines.protocol import Engine
from aspectstream.evaluation.datasets import Dataset, load_dataset
from aspectstream.evaluation.experiment import design, design_tuned
from aspectstream.models import SHIPPED
from aspectstream.settings import MethodSettings, ModelSettings
from benchmarks import engines, floor, growth, interfaces, plot, stream
from benchmarks.speed import Timing, compare, report, time_strategy

ROOT = Path(__file__).parents[1]
STORED = ROOT / "build/bench"
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

Row = Literal[
    "quads", "examples", "triplets", "tuned", "interfaces", "growth", "engines", "stream", "backlog"
]
Several = cyclopts.Parameter(consume_multiple=True)


def main(
    *rows: Row,
    quads: Path | None = None,
    triplets: Annotated[tuple[Path, ...], Several] = (),
    tuned: Path | None = None,
    limit: int | None = None,
    model_options: ModelOptions = ModelSettings(),
) -> None:
    """Measure these rows, or all. The sentences are by default those of data/ecommerce.

    Parameters
    ----------
    quads
        A labelled set of quads, whose test sentences all rows but `triplets` use.
    triplets
        Labelled sets of triplets.
    tuned
        A model that was tuned on the quads' training split. Without it, that row is left out.
    limit
        How many sentences of a set each row takes, in place of its own number.
    """
    configure_logging()
    rows = rows or get_args(Row)
    settings = merged(model_options)
    dataset = _load(quads)
    if not quads and {"interfaces", "growth"} & {*rows}:
        print("The shipped model has learnt these sentences. For fair figures, see docs/speed.md")
    sentences = [item.text for item in dataset.sample("test", None).values()]

    async def with_models() -> None:
        if {"quads", "examples", "triplets"} & {*rows}:
            async with start_engine(settings.model or SMALL_MODEL, settings) as engine:
                if "quads" in rows:
                    await _quads(engine, dataset, limit or 80)
                if "examples" in rows:
                    await _many_examples(engine, dataset, limit or 40)
                if "triplets" in rows:
                    await _triplets(engine, [*map(_load, triplets or [None])], limit or 250)
        if "tuned" in rows and not tuned:
            print("Left out: the tuned model's row, which needs --tuned and --quads")
        elif "tuned" in rows:
            await _tuned(str(tuned), settings, dataset, limit)
        if {"interfaces", "growth"} & {*rows}:
            async with start_engine(SHIPPED, settings) as engine:
                if "interfaces" in rows:
                    await interfaces.measure(engine, sentences[:limit])
                if "growth" in rows:
                    await growth.measure(engine, sentences)
        if "engines" in rows:
            await engines.measure(SMALL_MODEL, dataset, limit or 64)

    run_until_signal(with_models())
    if "stream" in rows:
        stream.main(jobs=("extraction", "counts", "quix"))
        stream.main(reviews=10_000, jobs=("engine",))
    if "backlog" in rows:
        stream.main(reviews=1_000_000, jobs=("extraction",))
    if stored := [pickle.loads(path.read_bytes()) for path in sorted(STORED.glob("*.pickle"))]:
        plot.draw(dict(stored), STORED / "accuracy-cost.png")


def _load(folder: Path | None) -> Dataset:
    if folder:
        return load_dataset(folder)
    items = load_dataset(ROOT / "data/ecommerce").sample("train", None).values()
    judging = [item for item in items if item.opinions]
    return Dataset("ecommerce", {"train": judging[:200], "test": judging[200:700]})


async def _quads(engine: Engine, dataset: Dataset, limit: int) -> None:
    print(f"Quads with 10 examples: {engine.model} on {dataset.name}")
    experiment = design(dataset, MethodSettings(), domain=None, shots=10, limit=limit + 3)
    items = [*experiment.items.items()]
    timings = await compare(engine, replace(experiment, items=dict(items[3:])), ["adaptive", "mvp"])
    report(timings)
    floor.report(engine.model, timings["adaptive"])

    print("One review of three sentences, on an idle engine")
    report(await compare(engine, replace(experiment, items=dict(items[:3])), ["adaptive"]))


async def _many_examples(engine: Engine, dataset: Dataset, limit: int) -> None:
    print(f"Quads with 100 examples: {engine.model} on {dataset.name}")
    experiment = design(dataset, MethodSettings(), domain=None, shots=100, limit=limit)
    report(await compare(engine, experiment, ["adaptive"]))


async def _triplets(engine: Engine, datasets: Sequence[Dataset], limit: int) -> None:
    by_set = []
    for dataset in datasets:
        print(f"Triplets with 10 examples: {engine.model} on {dataset.name}")
        method = MethodSettings(task="tasd")
        experiment = design(dataset, method, domain=None, shots=10, limit=limit)
        by_set.append(await compare(engine, experiment, ["adaptive", "single"]))
        report(by_set[-1])
    print("Triplets, all sets together")
    together = {name: reduce(add, (one[name] for one in by_set)) for name in by_set[0]}
    report(together)
    _store("triplets", f"Triplets, {engine.model.rpartition('/')[2]}", together)


async def _tuned(model: str, settings: ModelSettings, dataset: Dataset, limit: int | None) -> None:
    print(f"Quads with a tuned model, on {dataset.name}")
    choice = choose(ModelSettings(model=model), MethodSettings())
    experiment = design_tuned(dataset, choice, limit=limit)
    async with start_engine(model, settings) as engine:
        timings = {
            name: await time_strategy(engine, experiment, name)
            for name in ("adaptive", "single", "mvp")
        }
    report(timings, baseline="mvp")
    kept, whole = (timings[name].f1 - timings["single"].f1 for name in ("adaptive", "mvp"))
    print(f"  on single, mvp gains {whole:+.1f} points, and adaptive {kept:+.1f}")
    floor.report(model, timings["adaptive"])
    _store("tuned", "Quads, a tuned model", timings)


def _store(row: Row, title: str, timings: dict[str, Timing]) -> None:
    """For the plot, which shows the latest run of each row."""
    STORED.mkdir(parents=True, exist_ok=True)
    (STORED / f"{row}.pickle").write_bytes(pickle.dumps((title, timings)))


if __name__ == "__main__":
    cyclopts.run(main)
