"""The commands that measure."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from shlex import join
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
from cyclopts import Parameter, validators

from aspectstream.cli.app import MethodOptions, ModelOptions, merged
from aspectstream.cli.terminal import log, progress_bar, run_until_signal
from aspectstream.settings import MethodSettings, ModelSettings, StrategyName

if TYPE_CHECKING:
    from aspectstream.evaluation.experiment import Experiment
    from aspectstream.evaluation.journal import Run

JsonFlag = Annotated[bool, Parameter(name="--json", negative=())]


def evaluate(
    data: Path,
    /,
    *,
    compare: Annotated[tuple[StrategyName, ...], Parameter(consume_multiple=True)] = (),
    split: Literal["train", "dev", "test"] = "test",
    limit: Annotated[int | None, Parameter(validator=validators.Number(gte=1))] = None,
    seed: int = 0,
    output: Path = Path("evaluations"),
    as_json: JsonFlag = False,
    model_options: ModelOptions = ModelSettings(),
    method: MethodOptions = MethodSettings(),
) -> None:
    """Score a model and strategies on labelled reviews. An interrupted run resumes.

    Parameters
    ----------
    data
        A folder with train and test files, or one labelled file. The domain, the task and the
        unit follow from it unless you set them.
    compare
        More strategies, to show beside --strategy.
    split
        Choose settings on dev; report on test.
    limit
        Score a fixed random sample of this many items.
    seed
        Draws the examples from the training split.
    output
        Where answers and reports are stored.
    as_json
        Print one JSON object for each strategy, and no table.
    """
    from aspectstream.domains import dump_domain, load_domain
    from aspectstream.engines.hardware import choose_shots
    from aspectstream.evaluation.datasets import load_dataset
    from aspectstream.evaluation.experiment import design
    from aspectstream.evaluation.report import write_report
    from aspectstream.evaluation.summary import comparison, summarize

    experiment = design(
        load_dataset(data),
        method,
        domain=load_domain(method.domain) if method.domain else None,
        shots=choose_shots(method.shots),
        seed=seed,
        split=split,
        limit=limit,
    )
    settled = experiment.method
    source = experiment.domain.name if method.domain else f"seed{seed}"
    name = f"{experiment.dataset}-{split}-{settled.task}-{settled.shots}shots-{source}"
    folder = output / name.replace("/", "-")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "domain.yaml").write_text(dump_domain(experiment.domain), encoding="utf-8")

    strategies = dict.fromkeys([method.strategy, *compare])
    model = merged(model_options)
    runs = run_until_signal(_run_all(experiment, strategies, model, folder))
    summaries = summarize(runs)
    write_report(folder / "report.html", runs, summaries)

    if as_json:
        _print_json_lines(summaries)
    else:
        rows = [[name, *cells] for name, cells in comparison(summaries).items()]
        _print_table([f"{len(experiment.items)} items", *strategies], rows)
    log.info("Report: %s", folder / "report.html")
    if settled.require_opinion:
        log.info('This run forbade "no opinion". A stream must allow it: add examples of it')
    streamed = replace(settled, domain=str(folder / "domain.yaml"), require_opinion=None)
    log.info("To stream with it: %s", _run_command(summaries[0].model, model.vllm, streamed))


def sweep(run: Path, /, *, as_json: JsonFlag = False) -> None:
    """Score other votes and stopping rules on stored answers, with no model.

    Parameters
    ----------
    run
        The mvp-FINGERPRINT.jsonl file that `evaluate --strategy mvp` stored.
    as_json
        Print one JSON object for each rule, and no table.
    """
    from aspectstream.evaluation import sweep as sweeping
    from aspectstream.evaluation.journal import read_run

    outcomes = run_until_signal(sweeping.sweep(read_run(run)))
    if as_json:
        _print_json_lines(outcomes)
    else:
        rows = [
            [outcome.options, f"{outcome.micro_f1:.1f}", f"{outcome.views_per_sentence:.1f}"]
            for outcome in outcomes
        ]
        _print_table(["Options", "Micro-F1", "Views per sentence"], rows)


async def _run_all(
    experiment: "Experiment", strategies: Iterable[StrategyName], model: ModelSettings, folder: Path
) -> "list[Run]":
    from aspectstream.engines import start_engine
    from aspectstream.evaluation.experiment import run_experiment

    async def run(strategy: StrategyName) -> "Run":
        with progress_bar() as progress:
            bar = progress.add_task(strategy, total=len(experiment.items))
            log.info("Scoring %s on %d items", strategy, len(experiment.items))
            return await run_experiment(
                experiment,
                strategy,
                engine,
                folder,
                lambda done: progress.update(bar, completed=done),
            )

    async with start_engine(model.model, model.vllm) as engine:
        return [await run(strategy) for strategy in strategies]


def _run_command(model: str, vllm: Mapping[str, object], method: MethodSettings) -> str:
    command = ["aspectstream", "run", "--model", model]
    command += [f"--vllm.{name}={json.dumps(value)}" for name, value in vllm.items()]
    for field in fields(method):
        flag, value = field.name.replace("_", "-"), getattr(method, field.name)
        if value != field.default:
            command += [f"--no-{flag}"] if value is False else [f"--{flag}", str(value)]
    return join(command)


def _print_json_lines(lines: Sequence[msgspec.Struct]) -> None:
    sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(lines))


def _print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    first, *others = headings
    columns = (Column(heading, justify="right", overflow="fold") for heading in others)
    table = Table(first, *columns, box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*row)
    Console(width=None if sys.stdout.isatty() else 200).print(table)
