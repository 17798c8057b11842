"""JSON Lines files, and JSON arrays of objects."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Self, TextIO

from aspectstream.errors import FileError, ReviewError
from aspectstream.reviews.columns import recognised_fields
from aspectstream.reviews.fields import Fields
from aspectstream.reviews.records import MAX_RECORD_BYTES, check_size, parse_record
from aspectstream.reviews.rows import BadRow, Row

_MAX_COLUMNS = 1000
_MAX_COLUMN_DEPTH = 6

# JSON Lines never starts with a bracket, or with a brace on a line of its own.
_DOCUMENT_START = re.compile(r"\s*(?:\[|\{[ \t\r]*\n)")
_ARRAY_START = re.compile(r"\s*\[")
_SEPARATOR = re.compile(r"[\s,]*")


@dataclass(frozen=True)
class JsonFile:
    """Its columns are the dotted paths of the values in any of its records."""

    path: Path
    columns: list[str]

    @classmethod
    def open(cls, path: Path) -> Self:
        columns: dict[str, None] = {}
        first_bad = None
        _refuse_wrapper(list(islice(_read_rows(path), 2)))
        for row in _read_rows(path):
            if isinstance(row, BadRow):
                first_bad = first_bad or row
            elif len(columns) < _MAX_COLUMNS:
                columns.update(dict.fromkeys(_value_paths(row.record)))

        if not columns:
            cause = f". Line {first_bad.line}: {first_bad.reason}" if first_bad else ""
            raise FileError(f"found no JSON objects with values{cause}")

        # A null "author" in one record is no rival to "author.name" in the others.
        parents = {column.rpartition(".")[0] for column in columns}
        return cls(path, [column for column in columns if column not in parents])

    def rows(self) -> Iterator[Row | BadRow]:
        return _read_rows(self.path)


def _refuse_wrapper(rows: list[Row | BadRow]) -> None:
    """An API's `{"message": "ok", "reviews": [...]}` must not pass for one review."""
    if len(rows) != 1 or not isinstance(rows[0], Row):
        return
    for path in _value_paths(rows[0].record):
        wrapper, _, column = path.partition(".0.")
        if "text" in recognised_fields([column], Fields()):
            raise FileError(
                f"the reviews seem to lie in the list {wrapper!r} of one object; "
                "save that list on its own"
            )


def _read_rows(path: Path) -> Iterator[Row | BadRow]:
    with path.open(encoding="utf-8-sig") as file:
        is_document = _DOCUMENT_START.match(file.read(4096))
        file.seek(0)

        for line, text in _split_document(file) if is_document else enumerate(file, start=1):
            if text.isspace():
                continue
            try:
                check_size(len(text.encode()))
                yield Row(line, parse_record(text.lstrip("\ufeff")))
            except ReviewError as error:
                yield BadRow(line, str(error))


def _split_document(file: TextIO) -> Iterator[tuple[int, str]]:
    """The line and text of each item in an array, or in a series of indented objects."""
    decoder = json.JSONDecoder()
    buffer = file.read(MAX_RECORD_BYTES)
    opening = _ARRAY_START.match(buffer)
    line, start, end = 1, 0, opening.end() if opening else 0

    while True:
        line += buffer.count("\n", start, end)
        if len(buffer) - end < MAX_RECORD_BYTES and (more := file.read(MAX_RECORD_BYTES)):
            buffer, end = buffer[end:] + more, 0

        gap = _SEPARATOR.match(buffer, end)
        start = gap.end() if gap else end
        line += buffer.count("\n", end, start)

        if buffer.startswith("]", start) and opening:
            if (buffer[start + 1 :] + file.read(MAX_RECORD_BYTES)).strip():
                raise FileError(f"more follows the JSON array that ends on line {line}")
            return
        if start == len(buffer) and not opening:
            return

        try:
            _, end = decoder.raw_decode(buffer, start)
        except (ValueError, RecursionError):
            raise FileError(f"the JSON on line {line} is invalid, cut off or too large") from None
        yield line, buffer[start:end]


def _value_paths(value: object, path: tuple[str, ...] = ()) -> Iterator[str]:
    if len(path) < _MAX_COLUMN_DEPTH and value and isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value[:3]):
            yield from _value_paths(child, (*path, str(key)))
    elif path:
        yield ".".join(path)
