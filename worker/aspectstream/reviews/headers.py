"""Finding a table's header and delimiter: those that name the most fields."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec import Struct

from aspectstream.errors import FileError
from aspectstream.reviews.columns import recognised_fields
from aspectstream.reviews.fields import Fields, option

_DELIMITERS = ",;\t|"
_MAX_NAME_LENGTH = 200

# Short, wordy and not the end of a sentence.
_NAME = re.compile(r"(?=.*[^\W\d])(?:\S{1,40} ?){1,5}+(?<![.!。！])")


class Header(Struct, frozen=True, kw_only=True):
    """A table's column names, the line on which they end, and how its rows are written."""

    names: list[str]
    line: int
    delimiter: str
    spaced: bool
    usual_width: int


def find_header(lines: Sequence[str], fields: Fields, delimiters: str = _DELIMITERS) -> Header:
    """The header among a file's first lines, which may start with titles and empty rows."""
    candidates = [header for mark in delimiters for header in _candidates(lines, mark)]
    if not candidates:
        raise FileError("the file is empty")

    candidates = _without_titles(candidates)

    def merit(header: Header) -> tuple[int, bool, int]:
        recognised = recognised_fields(header.names, fields)
        return len(recognised), "text" in recognised, -header.line

    if any(recognised_fields(header.names, fields) for header in candidates):
        best = max(candidates, key=merit)
    else:
        best = max(candidates, key=_fit)

    # Errors list the columns, so a row of reviews must never pass for them.
    if "text" not in recognised_fields(best.names, fields) and not _are_names(best.names):
        raise FileError(f"found no header row with a text column; add one, or set {option('text')}")
    return best


def _candidates(lines: Sequence[str], delimiter: str) -> Iterator[Header]:
    rows = list(_filled_rows(lines, delimiter))
    for index, (line, cells) in enumerate(rows):
        widths = Counter(len(later) for _, later in rows[index + 1 :])
        yield Header(
            names=[cell.strip()[:_MAX_NAME_LENGTH] for cell in cells],
            line=line,
            delimiter=delimiter,
            spaced=lines[line - 1].count(f"{delimiter} ") >= len(cells) - 1 > 0,
            usual_width=max(widths, key=widths.__getitem__, default=len(cells)),
        )


def _filled_rows(lines: Sequence[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        if "".join(cells).strip():
            yield reader.line_num, cells


def _without_titles(candidates: list[Header]) -> list[Header]:
    """A line is a title if it looks like one, and no delimiter splits it into several names."""
    titles = {above.line for above, below in pairwise(candidates) if _is_title(above, below)}
    titles -= {header.line for header in candidates if _filled(header) > 1}
    return [header for header in candidates if header.line not in titles]


def _is_title(row: Header, below: Header) -> bool:
    """A lone "Reviews" above a row of names is not the header of a one-column table."""
    is_lone = _filled(row) == 1 and bool(row.names[0]) and row.line < below.line
    return is_lone and _filled(below) > 1 and not below.spaced and _are_names(below.names)


def _fit(header: Header) -> tuple[int, int]:
    return min(_filled(header), header.usual_width), -header.line


def _filled(header: Header) -> int:
    return sum(map(bool, header.names))


def _are_names(cells: list[str]) -> bool:
    return all(_NAME.fullmatch(cell) for cell in cells if cell)
