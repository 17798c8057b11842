"""Writes a run's results or totals as a table, in CSV or Parquet."""

import csv
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import pyarrow as pa
from pyarrow import parquet

from aspectstream.concurrency import in_batches
from aspectstream.errors import FileError
from aspectstream.events import Result, Span, Window
from aspectstream.reviews.sentences import visible_text
from aspectstream.settings import KafkaSettings
from aspectstream.stream.reading import latest_events, latest_results
from aspectstream.stream.windows import VERDICTS

Row = dict[str, Any]
Write = Callable[[Sequence[Row]], None]

_ROWS_AT_ONCE = 20_000
_TIME = pa.timestamp("ms", "UTC")
_RESULTS = pa.schema(
    {"review_id": pa.string(), "revision": pa.int64(), "product_id": pa.string()}
    | {"created_at": _TIME, "rating": pa.float64()}
    | dict.fromkeys(("category", "verdict", "polarity", "aspect", "opinion"), pa.string())
    | {"sentence": pa.string(), "agreement": pa.float64()}
    | dict.fromkeys(("unsupported_language", "model"), pa.string())
)
_TOTALS = pa.schema(
    {"product_id": pa.string(), "category": pa.string(), "start": _TIME, "end": _TIME}
    | dict.fromkeys(("minutes", *VERDICTS), pa.int64())
)


async def export(kafka: KafkaSettings, what: Literal["results", "totals"], path: Path) -> int:
    """Returns the number of rows. The file appears only once it is whole."""
    opener = _WRITERS.get(path.suffix.lower())
    if opener is None:
        raise FileError(f"{path}: an export's name ends in {' or '.join(_WRITERS)}")
    rows, schema = (_results(kafka), _RESULTS) if what == "results" else (_totals(kafka), _TOTALS)

    count = 0
    with TemporaryDirectory(dir=path.parent) as folder:
        unfinished = Path(folder, path.name)
        with opener(unfinished, schema) as write:
            async for batch in in_batches(rows, _ROWS_AT_ONCE):
                write(batch)
                count += len(batch)
        unfinished.replace(path)  # noqa: ASYNC240
    return count


async def _results(kafka: KafkaSettings) -> AsyncIterator[Row]:
    """A row for each opinion, and one for a review that has none."""
    async for result in latest_results(kafka, kafka.output_topic):
        if not result.deleted:
            review = {name: getattr(result, name, None) for name in _RESULTS.names}
            for opinion in [*_opinions(result)] or [{}]:
                yield review | {"model": result.extractor.model} | opinion


def _opinions(result: Result) -> Iterator[Row]:
    def words(span: Span | None) -> str | None:
        return visible_text(span.text) if span else None

    for opinion in result.opinions:
        yield {
            name: words(getattr(opinion, name)) for name in ("aspect", "opinion", "sentence")
        } | {
            "category": opinion.category,
            "verdict": result.categories.get(opinion.category or ""),
            "polarity": opinion.polarity,
            "agreement": opinion.agreement,
        }


async def _totals(kafka: KafkaSettings) -> AsyncIterator[Row]:
    def rank(window: Window) -> tuple[object, int]:
        return (window.product_id, window.category, window.start, window.end), window.version

    async for window in latest_events(kafka, kafka.windows_topic, Window, rank):
        if any(getattr(window, verdict) for verdict in VERDICTS):
            yield {name: getattr(window, name) for name in _TOTALS.names}


@contextmanager
def _open_parquet(path: Path, schema: Any) -> Iterator[Write]:
    with parquet.ParquetWriter(path, schema) as writer:
        yield lambda rows: writer.write_table(pa.Table.from_pylist(rows, schema))


@contextmanager
def _open_csv(path: Path, schema: Any) -> Iterator[Write]:
    # With the byte order mark, Excel reads UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(schema.names)
        yield lambda rows: writer.writerows([_cell(row[at]) for at in schema.names] for row in rows)


def _cell(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat()
    # A spreadsheet would run such text as a formula.
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value


_WRITERS: dict[str, Callable[[Path, Any], AbstractContextManager[Write]]] = {
    ".csv": _open_csv,
    ".parquet": _open_parquet,
}
