"""Runs the stream's own extractor over labelled items, and stores every answer."""

import dataclasses
import logging
from collections.abc import Callable
from pathlib import Path
from time import perf_counter

from msgspec import Struct
from msgspec.structs import replace

from aspectstream.choice import Choice
from aspectstream.concurrency import gather
from aspectstream.engines.protocol import Engine
from aspectstream.errors import SettingsError
from aspectstream.evaluation.datasets import Dataset, Split, is_expressible
from aspectstream.evaluation.energy import EnergyMeter
from aspectstream.evaluation.journal import Header, Passage, Run, Trial, append, resume_run
from aspectstream.extraction.domain import Domain, Example, for_prompt
from aspectstream.extraction.extractor import Extractor
from aspectstream.extraction.tasks import TASKS, Task, choose_task
from aspectstream.reviews.review import Review
from aspectstream.reviews.sentences import split_review
from aspectstream.settings import MethodSettings, StrategyName, TaskName

log = logging.getLogger(__name__)


class Experiment(Struct, frozen=True, kw_only=True):
    """All that is the same for the strategies under comparison."""

    dataset: str
    split: Split
    items: dict[int, Example]
    domain: Domain
    method: MethodSettings
    split_items: bool
    scored: Task
    """The task whose elements count. A tuned model may answer with more."""
    tuned: bool = False


def design(
    dataset: Dataset,
    method: MethodSettings,
    *,
    domain: Domain | None,
    shots: int,
    seed: int = 0,
    split: Split = "test",
    limit: int | None = None,
) -> Experiment:
    """Fill in what the settings leave open from the data set."""
    items = dataset.sample(split, limit)
    whole_reviews = dataset.holds_whole_reviews()
    unit = method.unit or ("review" if whole_reviews else "sentence")
    # An item that is already a sentence is left as its labellers saw it.
    split_items = whole_reviews and unit == "sentence"

    require_opinion = method.require_opinion
    if require_opinion is None:
        always = all(item.opinions for item in dataset.items)
        require_opinion = always and not split_items and domain is None

    task_name = method.task or dataset.natural_task()
    method = dataclasses.replace(method, task=task_name, unit=unit, require_opinion=require_opinion)
    task = choose_task(method)
    dataset.require(task)

    if domain is None:
        if split == "train" and shots:
            raise SettingsError("the examples come from the training split: score on dev or test")
        domain = dataset.domain(task, shots, seed)
    elif "category" in task.elements:
        check_categories(dataset, domain)
    domain = for_prompt(domain, task, shots, exactly=method.shots is not None)
    if shots and not domain.examples:
        log.warning("%s has no examples, so the prompt shows none", domain.name)

    own = dataset.domain(task, shots=0, seed=seed)
    if beyond := sum(not is_expressible(item, own, task) for item in items.values()):
        log.warning(
            "%d of %d items cannot be answered fully: a term is not in the text as written, "
            "or is implicit where %s forbids that",
            beyond,
            len(items),
            task.name,
        )

    return Experiment(
        dataset=dataset.name,
        split=split,
        items=items,
        domain=domain,
        method=dataclasses.replace(method, shots=len(domain.examples)),
        split_items=split_items,
        scored=task,
    )


def design_tuned(
    dataset: Dataset,
    choice: Choice,
    *,
    scored: TaskName | None = None,
    split: Split = "test",
    limit: int | None = None,
) -> Experiment:
    """A tuned model answers its own task, of which `scored` may count fewer elements."""
    own = choose_task(choice.method)
    task = TASKS[scored] if scored else own
    if not own.covers(task):
        raise SettingsError(f"{choice.model} was tuned for the task {own.name}, not {task.name}")
    dataset.require(task)
    unknown = set(dataset.categories) - choice.domain.categories.keys()
    if "category" in task.elements and unknown:
        if len(unknown) > len(dataset.categories) / 2:
            check_categories(dataset, choice.domain)
        log.warning("The model never learnt, and will miss: %s", ", ".join(sorted(unknown)))
    return Experiment(
        dataset=dataset.name,
        split=split,
        items=dataset.sample(split, limit),
        domain=choice.domain,
        method=choice.method,
        split_items=dataset.holds_whole_reviews() and choice.method.unit == "sentence",
        scored=task,
        tuned=True,
    )


async def run_experiment(
    experiment: Experiment,
    strategy: StrategyName,
    engine: Engine,
    folder: Path,
    on_progress: Callable[[int], None] = lambda done: None,
) -> Run:
    """Items that the folder already holds for this fingerprint are not run again."""
    method = dataclasses.replace(experiment.method, strategy=strategy)
    extractor = Extractor(engine, experiment.domain, method, tuned=experiment.tuned)
    task = experiment.scored
    header = Header(
        dataset=experiment.dataset,
        split=experiment.split,
        task=extractor.prompter.task,
        scored=task.name,
        shots=len(experiment.domain.examples),
        extractor=extractor.provenance,
    )
    run = resume_run(folder / f"{strategy}-{extractor.provenance.fingerprint}.jsonl", header)

    # Labels may have been corrected since: only a changed text needs the model again.
    trials = {
        trial.number: replace(trial, gold=task.restrict(item.opinions))
        for trial in run.trials
        if (item := experiment.items.get(trial.number)) and item.text == trial.text
    }
    waiting = iter([number for number in experiment.items if number not in trials])
    on_progress(len(trials))
    if len(trials) < len(experiment.items):
        await extractor.warm_up()

    meter = EnergyMeter()
    clock = perf_counter()

    async def read(text: str) -> Passage:
        decision, answers = await extractor.decide(text)
        labels = None if decision is None else task.restrict(decision)
        return Passage(labels, list(answers.items()))

    async def work() -> None:
        nonlocal clock
        for number in waiting:
            item = experiment.items[number]
            texts = split_review(Review(text=item.text), whole=not experiment.split_items)
            passages = await gather(read(passage.text) for passage in texts)
            earlier, clock = clock, perf_counter()
            trials[number] = Trial(
                number=number,
                text=item.text,
                gold=task.restrict(item.opinions),
                passages=passages,
                seconds=clock - earlier,
                milliwatt_hours=meter.lap(),
            )
            append(run.path, trials[number])
            on_progress(len(trials))

    await gather(work() for _ in range(extractor.sentences_at_once))
    return Run(run.path, header, [trials[number] for number in sorted(trials)])


def check_categories(dataset: Dataset, domain: Domain) -> None:
    if unknown := [name for name in dataset.categories if name not in domain.categories]:
        raise SettingsError(
            f"{dataset.name} has categories that the domain {domain.name} lacks: "
            f"{', '.join(unknown)}. Add them, or score --task aste or e2e"
        )
