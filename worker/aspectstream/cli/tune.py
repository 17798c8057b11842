"""The command that trains."""

from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
from cyclopts import Parameter

from aspectstream.cli.app import FieldOptions, KafkaOptions, TuneOptions
from aspectstream.cli.evaluate import print_summaries, run_all
from aspectstream.cli.terminal import JsonFlag, log, run_until_signal, show_progress
from aspectstream.errors import FileError, ReviewError, SettingsError
from aspectstream.events import Result
from aspectstream.reviews.fields import Fields
from aspectstream.settings import (
    KafkaSettings,
    MethodSettings,
    ModelSettings,
    TaskName,
    TuneSettings,
)

if TYPE_CHECKING:
    from aspectstream.tuning.distillation import Votes
    from aspectstream.tuning.plan import Plan


def tune(
    data: Path | None = None,
    /,
    *,
    output: Path,
    results: Path | None = None,
    from_topics: Annotated[bool, Parameter(negative=())] = False,
    teacher: str | None = None,
    domain: str | None = None,
    task: TaskName | None = None,
    unit: Literal["sentence", "review"] | None = None,
    languages: Annotated[tuple[str, ...], Parameter(consume_multiple=True)] = (),
    as_json: JsonFlag = False,
    settings: TuneOptions = TuneSettings(),
    topics: KafkaOptions = KafkaSettings(),
    fields: FieldOptions = Fields(),
) -> None:
    """Tune a small model on labels, or on a larger model's votes. An interrupted run resumes.

    Parameters
    ----------
    data
        A folder with a train file, or one labelled file. With --results, an export of reviews.
    output
        The folder for the model, which `--model` then takes.
    results
        Learn from these results of `analyze` for the export, and not from labels.
    from_topics
        Learn from the reviews and the results on a worker's topics.
    teacher
        If the results are by several models, the one to learn from.
    domain
        The categories to teach. By default those of the data.
    task
        Which elements an opinion has. By default all that the data has.
    unit
        Whether the model will read one sentence at a time, or a title and text whole.
    languages
        The model's languages, as in en de. By default those of the data.
    as_json
        Print the scores before and after as two JSON objects, and no table.
    """
    from aspectstream.engines import hardware

    if not find_spec("torch"):
        raise SettingsError("tuning needs PyTorch, which this installation leaves out")
    # The libraries read the environment as they are imported.
    hardware.prepare_environment(ModelSettings())
    from aspectstream.evaluation.datasets import load_dataset
    from aspectstream.tuning.distillation import Votes
    from aspectstream.tuning.plan import VOTES, carry_out, make_plan

    if bool(data) == from_topics or (results and from_topics):
        raise SettingsError("name labelled data, or an export and its --results, or --from-topics")
    votes = Votes(settings.min_agreement, whole=unit == "review", teacher=teacher)
    if data and results:
        _read_files(votes, data, results, fields)
    elif from_topics and not (output / VOTES).exists():
        # The topics move on, and a tuning that resumes needs the sentences that it began with.
        run_until_signal(_read_topics(votes, topics, fields))
        lines = msgspec.json.Encoder().encode_lines(votes.dataset().items)
        output.mkdir(parents=True, exist_ok=True)
        (output / VOTES).write_bytes(lines)
    dataset = votes.dataset() if results else load_dataset(data or output / VOTES, alone="train")

    method = MethodSettings(domain=domain, task=task, unit=unit, languages=languages)
    plan = make_plan(dataset, method, settings)
    log.info(
        "Tuning %s on %d sentences for %s", settings.base, len(plan.examples), plan.method.task
    )
    with show_progress("Tuning") as show:
        carry_out(plan, output, lambda done, steps, loss: show(done, steps, f", loss {loss:.1f}"))
    (output / VOTES).unlink(missing_ok=True)
    log.info("Tuned. Use it with: --model %s", output.resolve())
    _score(plan, output, as_json=as_json)


def _read_files(votes: "Votes", export: Path, results: Path, fields: Fields) -> None:
    from aspectstream.cli.exports import CheckedExport

    with results.open("rb") as lines:
        for number, line in enumerate(lines, start=1):
            try:
                if line.strip():
                    votes.add_result(msgspec.json.decode(line, type=Result))
            except msgspec.DecodeError as error:
                raise FileError(f"{results}, line {number}: not a result: {error}") from None
    for review in CheckedExport(export, fields):
        votes.add_review(review.review_id, review)


async def _read_topics(votes: "Votes", topics: KafkaSettings, fields: Fields) -> None:
    from aspectstream.stream.decoding import Decoder
    from aspectstream.stream.reading import read_events, read_records

    async for result in read_events(topics, topics.output_topic, Result):
        votes.add_result(result)
    decoder = Decoder(fields, topics.schema_registry)
    async for record in read_records(topics, topics.input_topic):
        # What is no review is on the dead letter topic already.
        with suppress(ReviewError):
            if (version := await decoder.read(record)).review:
                votes.add_review(version.review_id, version.review)


def _score(plan: "Plan", output: Path, *, as_json: bool) -> None:
    from aspectstream.evaluation.summary import summarize
    from aspectstream.tuning.scoring import before_and_after

    runs = []
    # The answers quote the sentences, so they stay out of a folder that people will share.
    with TemporaryDirectory() as answers:
        for model, experiment in before_and_after(plan, output).items():
            strategies, settings = [experiment.method.strategy], ModelSettings(model=model)
            runs += run_until_signal(run_all(experiment, strategies, settings, Path(answers)))
    if not runs:
        return

    summaries = summarize(runs)
    headings = [f"{summaries[0].sentences} held out", "Before, prompted", "After"]
    print_summaries(summaries, headings, as_json=as_json)
