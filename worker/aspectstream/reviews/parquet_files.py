"""Parquet files. The columns of a struct go by dotted paths, as in JSON."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import isnan
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
from pyarrow import parquet

from aspectstream.errors import FileError, ReviewError
from aspectstream.reviews.records import check_size
from aspectstream.reviews.rows import BadRow, Row

_ROWS_AT_ONCE = 1000


@dataclass(frozen=True)
class ParquetFile:
    path: Path
    columns: list[str]

    def rows(self) -> Iterator[Row | BadRow]:
        for number, record in enumerate(self._records(), start=1):
            try:
                check_size(
                    sum(len(value.encode()) for value in record.values() if isinstance(value, str))
                )
            except ReviewError as error:
                yield BadRow(number, str(error))
            else:
                yield Row(number, record)

    def _records(self) -> Iterator[dict[str, object]]:
        try:
            with parquet.ParquetFile(self.path) as file:
                for batch in file.iter_batches(_ROWS_AT_ONCE):
                    for record in _flat(pa.table(batch)).to_pylist():
                        yield {name: _plain(value) for name, value in record.items()}
        except (pa.ArrowException, OverflowError) as error:
            raise FileError(f"not a readable Parquet file: {type(error).__name__}") from None


def open_parquet(path: Path) -> ParquetFile:
    try:
        return ParquetFile(path, _flat(parquet.read_schema(path).empty_table()).column_names)
    except pa.ArrowException as error:
        raise FileError(f"not a readable Parquet file: {type(error).__name__}") from None


def _flat(table: Any) -> Any:
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    # Python's times hold no nanoseconds.
    coarser = (
        field.with_type(pa.timestamp("us", field.type.tz))
        if pa.types.is_timestamp(field.type)
        else field
        for field in table.schema
    )
    return table.cast(pa.schema(coarser), safe=False)


def _plain(value: object) -> object:
    if isinstance(value, bytes):
        # Older writers leave their strings unmarked.
        return value.decode(errors="replace")
    is_missing = isinstance(value, float) and isnan(value)
    return None if is_missing else msgspec.to_builtins(value, enc_hook=str)
