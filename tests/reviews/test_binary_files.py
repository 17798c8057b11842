from datetime import UTC, date, datetime
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet

from aspectstream.errors import FileError
from aspectstream.reviews.fields import Fields
from aspectstream.reviews.files import open_reviews
from aspectstream.reviews.rows import BadRow

CSV = """Review ID,SKU,Stars,Review text,Date
1001,77,4.5,"Soft, warm
and cheap, too",2027-01-02 10:15
1002,77,,100,2027-01-03
"""
HEADER = ["Review ID", "SKU", "Stars", "Review text", "Date"]
ROWS = [
    [1001, 77.0, 4.5, "Soft, warm\nand cheap, too", datetime(2027, 1, 2, 10, 15)],  # noqa: DTZ001
    [1002, 77, None, 100, date(2027, 1, 3)],
]


@pytest.fixture
def expected(tmp_path):
    (tmp_path / "clean.csv").write_text(CSV)
    return [*open_reviews(tmp_path / "clean.csv", Fields())]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_with_a_cover_sheet_a_title_and_gaps_reads_as_its_csv(tmp_path, expected):
    rows = [["Export of January"], [], [None, *HEADER], [None, *ROWS[0]], [], [None, *ROWS[1]]]
    path = workbook(tmp_path / "Book.XLSX", Cover=[["Made by", "the shop"]], Reviews=rows)
    assert [*open_reviews(path, Fields())] == expected


def test_of_two_sheets_with_reviews_one_must_be_named(tmp_path, expected):
    path = workbook(tmp_path / "book.xlsx", May=[HEADER, ROWS[0]], June=[HEADER, ROWS[1]])
    for sheet in (None, "July"):
        with pytest.raises(FileError, match=r"set --fields\.sheet to one of .*'May', 'June'"):
            open_reviews(path, Fields(sheet=sheet))
    assert [*open_reviews(path, Fields(sheet="June"))] == expected[1:]


def test_an_id_that_excel_has_rounded_is_refused(tmp_path):
    path = workbook(tmp_path / "book.xlsx", Reviews=[HEADER, [1234567890123456789, 1, 5, "Good"]])
    assert [*open_reviews(path, Fields())] == [
        BadRow(2, "review_id was rounded by a spreadsheet; export it as text")
    ]


def test_parquet_with_its_own_types_reads_as_its_csv(tmp_path, expected):
    times = [datetime(2027, 1, 2, 10, 15, tzinfo=UTC), datetime(2027, 1, 3, tzinfo=UTC)]
    table = pa.table(
        {
            "review": [{"id": 1001, "text": ROWS[0][3]}, {"id": 1002, "text": "100"}],
            "sku": pa.array([b"77", b"77"]),
            "stars": [4.5, float("nan")],
            "price": [Decimal("1.50"), None],
            "date": pa.array([int(t.timestamp()) * 10**9 + 1 for t in times], pa.timestamp("ns")),
        }
    )
    parquet.write_table(table, tmp_path / "reviews.parquet")
    assert [*open_reviews(tmp_path / "reviews.parquet", Fields())] == expected


@pytest.mark.parametrize(("start", "kind"), [(b"PK\x03\x04", ".xlsx"), (b"PAR1", "Parquet")])
def test_a_damaged_file_is_named(tmp_path, start, kind):
    (tmp_path / "reviews").write_bytes(start + bytes(100))
    with pytest.raises(FileError, match=f"not a readable {kind}"):
        open_reviews(tmp_path / "reviews", Fields())
