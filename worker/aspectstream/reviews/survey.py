"""What only a whole file can tell: its hash, the order in its dates, and what its `id` is."""

import re
from hashlib import blake2b

import msgspec

from aspectstream.errors import FileError
from aspectstream.reviews.columns import list_columns, plain_name
from aspectstream.reviews.fields import Fields, option
from aspectstream.reviews.records import find_values
from aspectstream.reviews.rows import Export, Row
from aspectstream.reviews.times import possible_orders
from aspectstream.reviews.values import TIME_FIELDS

_WHOLE_NUMBER = re.compile(r"\d{1,18}(?:\.0)?")
_MIN_ID_SAMPLE = 20
_MAX_ID_SAMPLE = 10_000


class Survey(msgspec.Struct, frozen=True):
    """How to read a file's rows."""

    content_hash: str
    paths: dict[str, str]
    day_first: bool | None


def survey_export(export: Export, paths: dict[str, str], fields: Fields) -> Survey:
    # Hashing the values, not the bytes, keeps ids stable when a file is saved in another way.
    content = blake2b(digest_size=16)
    ids, dates = _Ids(), _Dates()

    for row in export.rows():
        if not isinstance(row, Row):
            continue
        content.update(msgspec.json.encode(list(row.record.values())))
        values = find_values(row.record, paths)
        ids.add(values.get("review_id"))
        for field in TIME_FIELDS:
            dates.add(values.get(field), row.line)

    if fields.review_id is None and plain_name(paths.get("review_id", "")) == "id":
        if ids.mostly_repeat():
            raise FileError(
                f"{paths['review_id']!r} repeats too often to be the review's id; set "
                f'{option("review_id")} to a column, or to "". {list_columns(export.columns)}'
            )
        # A slice of a counter looks like real ids. With an author or a time, no guess is needed.
        has_identity = "author" in paths or "created_at" in paths
        if ids.are_numbers() and (has_identity or ids.are_small()):
            paths = {field: path for field, path in paths.items() if field != "review_id"}

    day_first = dates.day_first() if fields.day_first is None else fields.day_first
    return Survey(content.hexdigest(), paths, day_first)


class _Ids:
    """Evidence of whether a column holds ids, in bounded memory."""

    def __init__(self) -> None:
        self._sample: list[str] = []
        self._count = 0
        self._numbers = 0
        self._largest = 0.0

    def add(self, value: object) -> None:
        text = "" if value is None else str(value).strip()
        if not text:
            return
        self._count += 1
        if len(self._sample) < _MAX_ID_SAMPLE:
            self._sample.append(text)
        if _WHOLE_NUMBER.fullmatch(text):
            self._numbers += 1
            self._largest = max(self._largest, float(text))

    def mostly_repeat(self) -> bool:
        size = len(self._sample)
        return size >= _MIN_ID_SAMPLE and len(set(self._sample)) < size / 2

    def are_numbers(self) -> bool:
        return self._numbers >= self._count / 2

    def are_small(self) -> bool:
        # With room for a counter whose rows were since sorted, filtered or given a footer.
        return self._largest <= 2 * self._count


class _Dates:
    """Evidence of whether the day or the month comes first."""

    def __init__(self) -> None:
        self._proven: set[bool] = set()
        self._ambiguous_line: int | None = None

    def add(self, value: object, line: int) -> None:
        orders = possible_orders(value) if isinstance(value, str) else set()
        if len(orders) == 1:
            self._proven |= orders
        elif orders and self._ambiguous_line is None:
            self._ambiguous_line = line

    def day_first(self) -> bool | None:
        if len(self._proven) == 1:
            return True in self._proven
        if self._ambiguous_line is None:
            return None
        raise FileError(
            f"the date on line {self._ambiguous_line} could have its day or its month first, and "
            f"the others do not settle it; set {option('day_first')}=true or =false"
        )
