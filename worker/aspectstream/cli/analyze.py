"""The command that needs no broker."""

import sys
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from aspectstream.cli.app import FieldOptions, MethodOptions, ModelOptions, merged
from aspectstream.cli.terminal import progress_bar, run_until_signal
from aspectstream.concurrency import map_in_order
from aspectstream.errors import ReviewError
from aspectstream.events import Result
from aspectstream.reviews.fields import Fields
from aspectstream.reviews.review import Review
from aspectstream.settings import MethodSettings, ModelSettings

if TYPE_CHECKING:
    from aspectstream.cli.exports import CheckedExport
    from aspectstream.extraction.extractor import Extractor


def analyze(
    file: Path,
    /,
    *,
    model_options: ModelOptions = ModelSettings(),
    method: MethodOptions = MethodSettings(),
    fields: FieldOptions = Fields(),
) -> None:
    """Analyse an export: a table on a terminal, result events as JSON Lines on a pipe.

    Parameters
    ----------
    file
        A CSV, TSV, JSON Lines, JSON, xlsx or Parquet file of reviews.
    """
    from aspectstream.api import open_extractor
    from aspectstream.cli.exports import CheckedExport

    export = CheckedExport(file, fields)
    show = _show_tables if sys.stdout.isatty() else write_json_lines

    async def work() -> None:
        async with (
            open_extractor(merged(model_options), method) as extractor,
            aclosing(find_results(extractor, export)) as results,
        ):
            await show(results)

    if export.size:
        run_until_signal(work())
    export.raise_if_incomplete()


async def find_results(
    extractor: "Extractor", export: "CheckedExport"
) -> AsyncGenerator[Result, None]:
    with progress_bar() as progress:
        bar = progress.add_task("Analysing", total=export.size)

        async def extract(review: Review) -> Result | None:
            try:
                return await extractor.extract(review)
            except ReviewError as error:
                export.leave_out(f"review {review.review_id!r}", str(error))
                return None
            finally:
                progress.advance(bar)

        async with aclosing(map_in_order(extract, export, extractor.reviews_at_once)) as results:
            async for result in results:
                if result:
                    yield result


async def write_json_lines(results: AsyncIterator[Result]) -> None:
    async for result in results:
        sys.stdout.buffer.write(msgspec.json.encode(result) + b"\n")
        sys.stdout.buffer.flush()


async def _show_tables(results: AsyncIterator[Result]) -> None:
    from rich.console import Console

    from aspectstream.cli.display import opinions_table, totals_table

    finished = []
    try:
        async for result in results:
            finished.append(result)
    finally:
        # Also after Ctrl-C: what has been computed is worth seeing.
        Console().print(opinions_table(finished), totals_table(finished))
