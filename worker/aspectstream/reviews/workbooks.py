"""Excel workbooks. A sheet is read as the table that saving it as CSV would give."""

import csv
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import date
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import Any
from warnings import catch_warnings
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import openpyxl
from openpyxl.utils.escape import unescape

from aspectstream.errors import FileError
from aspectstream.reviews.columns import recognised_fields
from aspectstream.reviews.fields import Fields, option
from aspectstream.reviews.headers import find_header
from aspectstream.reviews.rows import BadRow, Row
from aspectstream.reviews.tables import HEADER_SEARCH_LINES, Table


@dataclass(frozen=True)
class Sheet(Table):
    name: str

    def rows(self) -> Iterator[Row | BadRow]:
        width = len(self.columns)
        with _open(self.path) as book:
            below = islice(_cells(book[self.name]), self.header.line, None)
            for line, cells in enumerate(below, start=self.header.line + 1):
                cells += [""] * (width - len(cells))
                if not self._is_filler(cells):
                    yield self._to_row(line, cells)


def open_workbook(path: Path, fields: Fields) -> Sheet:
    """The one sheet that holds reviews."""
    sheets, faults = [], []
    with _open(path) as book:
        names = [sheet.title for sheet in book.worksheets]
        for name in (name for name in names if fields.sheet in (None, name)):
            try:
                lines = [*map(_as_line, islice(_cells(book[name]), HEADER_SEARCH_LINES))]
                sheets.append(Sheet(path, find_header(lines, fields, delimiters=","), name))
            except FileError as error:
                faults.append(error)

    with_text = [sheet for sheet in sheets if "text" in recognised_fields(sheet.columns, fields)]
    if len(with_text) > 1 or not (sheets or faults):
        raise FileError(f"set {option('sheet')} to one of {', '.join(map(repr, names))}")
    if not sheets:
        raise faults[0]
    return (with_text or sheets)[0]


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    try:
        with path.open("rb") as file:
            # It warns of styles and other things that we do not read.
            with catch_warnings(action="ignore"):
                book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            with closing(book):
                yield book
    except (BadZipFile, KeyError, ParseError, ValueError) as error:
        raise FileError(f"not a readable .xlsx workbook: {type(error).__name__}") from None


def _cells(sheet: Any) -> Iterator[list[str]]:
    # Some programs store a wrong size, which would cut the sheet short.
    sheet.reset_dimensions()
    for values in sheet.iter_rows(values_only=True):
        cells = [*map(_as_text, values)]
        while cells and not cells[-1]:
            cells.pop()
        yield cells


def _as_text(value: object) -> str:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, int | float) and abs(value) >= 1e15:
        # Excel keeps 15 digits of a number, so a longer id has lost some. This spelling is refused.
        return f"{value:.14E}"
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return "" if value is None else unescape(str(value))


def _as_line(cells: list[str]) -> str:
    line = StringIO()
    csv.writer(line).writerow(" ".join(cell.splitlines()) for cell in cells)
    return line.getvalue()
