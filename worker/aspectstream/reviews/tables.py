"""CSV and TSV files."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Self, TextIO

from aspectstream.reviews.fields import Fields
from aspectstream.reviews.headers import Header, find_header
from aspectstream.reviews.records import MAX_RECORD_BYTES
from aspectstream.reviews.rows import BadRow, Row

HEADER_SEARCH_LINES = 50

# Far above the largest record, so that an oversized row is still read to its end and
# reported as one, yet an unclosed quote cannot pull a whole file into memory.
_MAX_CELL_LENGTH = 20 * MAX_RECORD_BYTES

_TOTALS = re.compile(r"(?:Grand )?(?:Total|TOTAL|Sum|Average):?[\d.,\s]+")


@dataclass(frozen=True)
class Table:
    """Rows under a header. A broken row is reported, and never takes its neighbours with it."""

    path: Path
    header: Header

    @classmethod
    def open(cls, path: Path, fields: Fields) -> Self:
        csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL_LENGTH))
        with _open(path) as file:
            return cls(path, find_header(list(islice(file, HEADER_SEARCH_LINES)), fields))

    @property
    def columns(self) -> list[str]:
        return self.header.names

    def rows(self) -> Iterator[Row | BadRow]:
        with _open(self.path) as file:
            lines = _Lines(islice(file, self.header.line, None), start=self.header.line + 1)
            while lines.start_row():
                cells = self._read_cells(lines)
                if cells is None:
                    yield BadRow(lines.start, "a quote is not closed, or not doubled in its cell")
                elif not self._is_filler(cells):
                    yield self._to_row(lines.start, cells)

    def _read_cells(self, lines: "_Lines") -> list[str] | None:
        """The next row's cells, or None if its quotes are broken."""
        delimiter, spaced = self.header.delimiter, self.header.spaced
        try:
            cells = next(
                csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced, strict=True)
            )
            if len(lines.taken) == 1 or not self._are_separate_rows(lines.taken):
                return cells
        except csv.Error:
            pass

        # The lines that the broken quote swallowed are other reviews.
        lines.keep_only_first()

        # Many TSV files have no quoting at all: there a quote is just a character.
        cells = lines.taken[0].rstrip("\r\n").split("\t")
        return cells if delimiter == "\t" and len(cells) == len(self.columns) else None

    def _are_separate_rows(self, lines: list[str]) -> bool:
        """Whether a stray quote, such as an inch mark, has closed a cell of an earlier row."""
        # Prose has a space after its commas, and a row does not.
        separator = re.compile(re.escape(self.header.delimiter) + "(?! )")
        separators = max(len(self.columns) - 1, 2)
        return all(len(separator.findall(line)) >= separators for line in (lines[0], lines[-1]))

    def _is_filler(self, cells: list[str]) -> bool:
        """A row of blanks or dashes, or the header again where two exports were joined."""
        stripped = [cell.lstrip("\ufeff").strip() for cell in cells]
        return not "".join(stripped).strip("-") or stripped == self.columns

    def _to_row(self, line: int, cells: list[str]) -> Row | BadRow:
        width = len(self.columns)
        too_many = len(cells) > max(width, self.header.usual_width) or any(cells[width:])
        too_few = any(self.columns[len(cells) :])
        if too_many or too_few:
            return BadRow(line, f"the row has {len(cells)} cells, but the header has {width}")

        content = "".join(cells)
        if _TOTALS.fullmatch(content):
            return BadRow(line, "the row holds totals, not a review")
        if len(content.encode()) > MAX_RECORD_BYTES:
            return BadRow(line, f"the row is larger than {MAX_RECORD_BYTES:,} bytes")
        return Row(line, dict(zip(self.columns, cells, strict=False)))


class _Lines:
    """Lines for the CSV reader. Those of the current row are kept, and can be given back."""

    def __init__(self, lines: Iterator[str], start: int) -> None:
        self.start = start
        self.taken: list[str] = []
        self._lines = lines
        self._waiting: deque[str] = deque()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        line = self._waiting.popleft() if self._waiting else next(self._lines)
        self.taken.append(line)
        return line

    def start_row(self) -> bool:
        """Move on to the next row, if there is one."""
        self.start += len(self.taken)
        self.taken = []
        if not self._waiting:
            self._waiting.extend(islice(self._lines, 1))
        return bool(self._waiting)

    def keep_only_first(self) -> None:
        self._waiting.extendleft(reversed(self.taken[1:]))
        del self.taken[1:]


def _open(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", newline="")
