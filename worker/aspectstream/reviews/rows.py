"""What the readers of all file formats have in common."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from msgspec import Struct

from aspectstream.reviews.records import Record


class Row(Struct, frozen=True):
    """A row's values by column, and the line on which it starts."""

    line: int
    record: Record


class BadRow(Struct, frozen=True):
    """A row that cannot be read, and the line on which it starts."""

    line: int
    reason: str


class Export(Protocol):
    """A file of reviews. Its rows can be read many times."""

    @property
    def columns(self) -> Sequence[str]: ...

    def rows(self) -> Iterator[Row | BadRow]: ...
