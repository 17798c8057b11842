"""The commands that work on what the topics already hold."""

from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from cyclopts import Parameter, validators

from aspectstream.cli.app import (
    FieldOptions,
    KafkaOptions,
    LedgerOptions,
    MethodOptions,
    ModelOptions,
    WorkerOptions,
)
from aspectstream.cli.streaming import worker_setup
from aspectstream.cli.terminal import (
    JsonFlag,
    log,
    print_json_lines,
    progress_bar,
    run_until_signal,
    show_progress,
)
from aspectstream.errors import SettingsError
from aspectstream.reviews.fields import Fields
from aspectstream.settings import (
    KafkaSettings,
    LedgerSettings,
    MethodSettings,
    ModelSettings,
    WorkerSettings,
)

Count = Annotated[int, Parameter(validator=validators.Number(gte=0))]


def replay(
    name: str | None = None,
    /,
    *,
    since: str | None = None,
    until: str | None = None,
    from_offset: Count | None = None,
    to_offset: Count | None = None,
    drop: Annotated[bool, Parameter(negative=())] = False,
    model_options: ModelOptions = ModelSettings(),
    method: MethodOptions = MethodSettings(),
    topics: KafkaOptions = KafkaSettings(),
    ledger: LedgerOptions = LedgerSettings(),
    worker: WorkerOptions = WorkerSettings(),
    fields: FieldOptions = Fields(),
) -> None:
    """Reprocess part of the input topic, beside the live worker. Run it again to resume or to help.

    Parameters
    ----------
    name
        The results go to OUTPUT_TOPIC.replay-NAME, or with no name to OUTPUT_TOPIC.replay.
    since
        The first record's timestamp, as in 2027-01-31 or 2027-01-31T10:00Z.
    until
        The timestamp to stop before. By default the topic's end as the replay first starts.
    from_offset
        The first offset, in every partition.
    to_offset
        The offset to stop before, in every partition.
    drop
        Delete this replay's topics and its keys in Redis, and replay nothing.
    """
    from aspectstream.stream import replay as replaying
    from aspectstream.stream.ranges import Extent

    if drop:
        run_until_signal(replaying.drop_replay(topics, ledger, name))
        return

    start, end = (_read_time(time, ledger.time_zone) for time in (since, until))
    if (start and end and start > end) or (
        to_offset is not None and (from_offset or 0) > to_offset
    ):
        raise SettingsError("the range ends before it starts")
    extent = Extent(since=start, until=end, from_offset=from_offset, to_offset=to_offset)
    output = replaying.replay_topics(topics, name).output_topic
    setup = worker_setup(model_options, method, topics, ledger, worker, fields)
    with show_progress("Replaying") as on_progress:
        run_until_signal(replaying.replay(setup, name, extent, on_progress))
    log.info(
        "Replayed into %s. Next: aspectstream compare %s %s", output, topics.output_topic, output
    )


def _read_time(text: str | None, zone: str) -> datetime | None:
    try:
        time = datetime.fromisoformat(text) if text else None
    except ValueError:
        raise SettingsError(f"{text!r} is no time such as 2027-01-31T10:00Z") from None
    return time.replace(tzinfo=time.tzinfo or ZoneInfo(zone)) if time else None


def rebuild(
    *, topics: KafkaOptions = KafkaSettings(), ledger: LedgerOptions = LedgerSettings()
) -> None:
    """Restore Redis from the output topics, with no inference. Stop the workers first."""
    from aspectstream.stream import rebuild as rebuilding

    with progress_bar() as progress:
        bar = progress.add_task("Rebuilding", total=None)
        run_until_signal(rebuilding.rebuild(topics, ledger, partial(progress.advance, bar)))
        log.info("Reviews restored: %d", progress.tasks[0].completed)


def compare(
    first: str,
    second: str,
    /,
    *,
    examples: Count = 3,
    as_json: JsonFlag = False,
    topics: KafkaOptions = KafkaSettings(),
) -> None:
    """Show which verdicts differ between two runs, by category.

    Parameters
    ----------
    first
        One run's output topic, such as aspects.
    second
        The other's, such as aspects.replay.
    examples
        How many changed reviews to quote for each category.
    as_json
        Print one JSON object, and no table.
    """
    from rich.console import Console

    from aspectstream.cli.display import describe_comparison
    from aspectstream.stream import comparison
    from aspectstream.stream.reading import latest_results

    before, after = (partial(latest_results, topics, topic) for topic in (first, second))
    found = run_until_signal(comparison.compare(before, after, examples))
    if as_json:
        print_json_lines([found])
    else:
        Console().print(*describe_comparison(found), sep="\n")


def export(
    what: Literal["results", "totals"], file: Path, /, *, topics: KafkaOptions = KafkaSettings()
) -> None:
    """Write the latest results or totals as a table.

    Parameters
    ----------
    what
        Results give a row for each opinion; totals a row for each window and category.
    file
        A name that ends in .csv or .parquet.
    """
    from aspectstream.stream import export as exporting

    rows = run_until_signal(exporting.export(topics, what, file))
    log.info("Rows written to %s: %d", file, rows)
