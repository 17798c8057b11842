"""Reviews from a shop's export: CSV, TSV, JSON Lines, a JSON array, xlsx or Parquet."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from aspectstream.errors import FileError, ReviewError
from aspectstream.reviews.columns import match_columns
from aspectstream.reviews.fields import Fields
from aspectstream.reviews.json_files import JsonFile
from aspectstream.reviews.records import pick_values
from aspectstream.reviews.review import Review, identify
from aspectstream.reviews.rows import BadRow, Export, Row
from aspectstream.reviews.survey import Survey, survey_export
from aspectstream.reviews.tables import Table
from aspectstream.reviews.values import make_review

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_JSON_START = re.compile(r'\s*(?:\[\s*)?\{\s*"')

# How databases, spreadsheets and data frames write that a value is missing.
_MISSING_MARKS = (
    "NULL",
    "null",
    r"\N",
    "NA",
    "N/A",
    "n/a",
    "#N/A",
    "NaN",
    "nan",
    "NaT",
    "None",
    "-",
)


class ReviewFile:
    """A surveyed file, whose rows can be read many times. Every review has an id."""

    def __init__(self, path: Path, export: Export, survey: Survey) -> None:
        self.columns = survey.paths
        """The column that each field is read from."""
        self._path = path
        self._export = export
        self._survey = survey

    def __iter__(self) -> Iterator[Review | BadRow]:
        with _naming_faults(self._path):
            for number, row in enumerate(self._export.rows(), start=1):
                yield row if isinstance(row, BadRow) else _read_row(row, number, self._survey)


def open_reviews(path: Path, fields: Fields) -> ReviewFile:
    """Surveys the file to its end, so that a FileError comes before any review."""
    with _naming_faults(path):
        export = _open_export(path, fields)
        survey = survey_export(export, match_columns(export.columns, fields), fields)
    return ReviewFile(path, export, survey)


@contextmanager
def _naming_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise FileError(f"{path}: not UTF-8 text; save it as CSV UTF-8 or .xlsx") from None
    except OSError as error:
        raise FileError(f"{path}: {error.strerror}") from None
    except (FileError, csv.Error) as error:
        raise FileError(f"{path}: {error}") from None


def _open_export(path: Path, fields: Fields) -> Export:
    if path.exists() and not path.is_file():
        raise FileError("not a regular file; a folder or a pipe cannot be read")

    # Their libraries are slow to import, and most files need neither.
    with path.open("rb") as binary:
        magic = binary.read(4)
    if magic == b"PK\x03\x04":
        from aspectstream.reviews.workbooks import open_workbook

        return open_workbook(path, fields)
    if magic == b"PAR1":
        from aspectstream.reviews.parquet_files import open_parquet

        return open_parquet(path)

    with path.open(encoding="utf-8-sig") as file:
        start = file.read(4096)
    if not start:
        raise FileError("the file is empty")

    if path.suffix.lower() in _JSON_SUFFIXES or _JSON_START.match(start):
        return JsonFile.open(path)
    return Table.open(path, fields)


def _read_row(row: Row, number: int, survey: Survey) -> Review | BadRow:
    try:
        values = {
            field: value
            for field, value in pick_values(row.record, survey.paths).items()
            if field in ("title", "text") or value not in _MISSING_MARKS
        }
        review = make_review(values, survey.day_first)
    except ReviewError as error:
        return BadRow(row.line, str(error))

    return replace(review, review_id=identify(review, f"{survey.content_hash}:{number}"))
