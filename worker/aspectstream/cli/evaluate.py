"""The commands that measure."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from pathlib import Path
from shlex import join
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter, validators

from aspectstream.cli.app import MethodOptions, ModelOptions, merged
from aspectstream.cli.terminal import (
    JsonFlag,
    log,
    print_json_lines,
    print_table,
    progress_bar,
    run_until_signal,
)
from aspectstream.settings import MethodSettings, ModelSettings, StrategyName

if TYPE_CHECKING:
    from aspectstream.evaluation.experiment import Experiment
    from aspectstream.evaluation.journal import Run
    from aspectstream.evaluation.summary import Summary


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
    from aspectstream.choice import choose_tuned
    from aspectstream.domains import dump_domain, load_domain
    from aspectstream.engines import hardware
    from aspectstream.evaluation.datasets import load_dataset
    from aspectstream.evaluation.experiment import design, design_tuned
    from aspectstream.evaluation.report import write_report
    from aspectstream.evaluation.summary import summarize

    dataset = load_dataset(data)
    # A tuned model answers its own task. --task then says which elements are scored.
    own_task = replace(method, task=None)
    chosen = _choose_model(model_options, method, compare)
    if tuned := choose_tuned(chosen, own_task):
        for strategy in compare:
            choose_tuned(chosen, replace(own_task, strategy=strategy))
        experiment = design_tuned(dataset, tuned, scored=method.task, split=split, limit=limit)
        source = "tuned"
    else:
        domain = load_domain(method.domain) if method.domain else None
        shots = hardware.choose_shots(method.shots, model_options)
        experiment = design(
            dataset, method, domain=domain, shots=shots, seed=seed, split=split, limit=limit
        )
        source = f"{experiment.method.shots}shots-{domain.name if domain else f'seed{seed}'}"
    settled = experiment.method
    name = f"{experiment.dataset}-{split}-{experiment.scored.name}-{source}"
    folder = output / name.replace("/", "-")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "domain.yaml").write_text(dump_domain(experiment.domain), encoding="utf-8")

    strategies = dict.fromkeys([settled.strategy, *compare])
    model = merged(replace(model_options, model=chosen))
    runs = run_until_signal(run_all(experiment, strategies, model, folder))
    summaries = summarize(runs)
    write_report(folder / "report.html", runs, summaries)

    print_summaries(summaries, [f"{len(experiment.items)} items", *strategies], as_json=as_json)
    log.info("Report: %s", folder / "report.html")
    if settled.require_opinion:
        log.info('This run forbade "no opinion". A stream must allow it: add examples of it')
    streamed = replace(settled, domain=str(folder / "domain.yaml"), require_opinion=None)
    command = _run_command(model, own_task if tuned else streamed)
    log.info("To stream with it: %s", command)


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
        print_json_lines(outcomes)
    else:
        rows = [
            [outcome.options, f"{outcome.micro_f1:.1f}", f"{outcome.views_per_sentence:.1f}"]
            for outcome in outcomes
        ]
        print_table(["Options", "Micro-F1", "Views per sentence"], rows)


async def run_all(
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

    async with start_engine(str(model.model), model) as engine:
        return [await run(strategy) for strategy in strategies]


def print_summaries(
    summaries: "Sequence[Summary]", headings: Sequence[str], *, as_json: bool
) -> None:
    from aspectstream.evaluation.summary import comparison

    if as_json:
        print_json_lines(summaries)
    else:
        print_table(headings, [[name, *cells] for name, cells in comparison(summaries).items()])


def _choose_model(
    settings: ModelSettings, method: MethodSettings, compare: Iterable[StrategyName]
) -> str:
    """With no --model, the stream's own default, if it can do all that is to be compared."""
    from aspectstream.choice import default_model
    from aspectstream.engines import hardware
    from aspectstream.extraction.tasks import TASKS, choose_task

    if settings.model:
        return settings.model
    if method.domain and TASKS["acos"].covers(choose_task(method)):
        defaults = {
            default_model(settings, replace(method, task=None, strategy=strategy))
            for strategy in (method.strategy, *compare)
        }
        if len(defaults) == 1:
            return defaults.pop()
    return hardware.detect(settings).model


def _run_command(model: ModelSettings, method: MethodSettings) -> str:
    command = ["aspectstream", "run", "--model", str(model.model)]
    command += ["--engine", model.engine] if model.engine else []
    command += ["--server", model.server] if model.server else []
    command += [f"--vllm.{name}={json.dumps(value)}" for name, value in model.vllm.items()]
    for field in fields(method):
        flag, value = field.name.replace("_", "-"), getattr(method, field.name)
        if isinstance(value, tuple):
            command += [word for one in value for word in (f"--{flag}", one)]
        elif value != field.default:
            command += [f"--no-{flag}"] if value is False else [f"--{flag}", str(value)]
    return join(command)
