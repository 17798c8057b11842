"""Reads an export for a command: bad rows are reported, and the good ones go on."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from aspectstream.cli.terminal import log
from aspectstream.errors import FileError
from aspectstream.reviews.fields import Fields
from aspectstream.reviews.files import open_reviews
from aspectstream.reviews.review import Review
from aspectstream.reviews.rows import BadRow


class CheckedExport:
    """Reads the file through once, so that its faults are named before any slow work starts."""

    def __init__(self, path: Path, fields: Fields) -> None:
        self._path = path
        self._file = open_reviews(path, fields)
        self._left_out = 0
        self.size = 0
        _report_columns(self._file.columns)
        for row in self._file:
            if isinstance(row, BadRow):
                self.leave_out(f"line {row.line}", row.reason)
            else:
                self.size += 1

    def __iter__(self) -> Iterator[Review]:
        return (row for row in self._file if isinstance(row, Review))

    def leave_out(self, where: str, reason: str) -> None:
        self._left_out += 1
        log.error("%s, %s: %s", self._path, where, reason)

    def raise_if_incomplete(self) -> None:
        if self._left_out:
            raise FileError(f"{self._path}: rows left out, as listed above: {self._left_out}")


def _report_columns(columns: Mapping[str, str]) -> None:
    """What is guessed wrongly would stay in the ledger, so show the guess."""
    found = ", ".join(f"{field} from {column!r}" for field, column in columns.items())
    missing = [field for field in ("review_id", "product_id", "created_at") if field not in columns]
    log.info("Reading %s%s", found, f"; no {', '.join(missing)}" if missing else "")
