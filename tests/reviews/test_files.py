import csv
import io
import json
import tracemalloc
from datetime import UTC, datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from aspectstream.errors import FileError
from aspectstream.reviews.fields import Fields
from aspectstream.reviews.files import open_reviews
from aspectstream.reviews.review import Review
from aspectstream.reviews.rows import BadRow

HEADER = ["Review ID", "SKU", "Review Text", "Stars", "Date"]
ROWS = [
    ["r1", "B01", 'It broke; "sadly",\nin a week', "2", "2027-01-02"],
    ["r2", "B02", "Café", "4,5", "2027-01-25"],
]
REVIEWS = [
    Review(
        review_id=row[0],
        product_id=row[1],
        text=row[2],
        rating=rating,
        created_at=datetime(2027, 1, day, tzinfo=UTC),
    )
    for row, rating, day in zip(ROWS, [2, 4.5], [2, 25], strict=True)
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def table(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def outline(rows):
    return [row.line if isinstance(row, BadRow) else row.text for row in rows]


@pytest.fixture
def start_reading(tmp_path):
    def start_reading(content, name="reviews.csv", **fields):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return open_reviews(path, Fields(**fields))

    return start_reading


@pytest.fixture
def read(start_reading):
    return lambda *args, **fields: list(start_reading(*args, **fields))


SAVED = {
    "crlf.csv": table(),
    "lf.csv": table(lineterminator="\n"),
    "semicolons.csv": "sep=;\n" + table(delimiter=";"),
    "tabs.txt": table(delimiter="\t"),
    "bom.csv": "\ufeff" + table(quoting=csv.QUOTE_ALL),
    "titles.csv": "Reviews,,,,\nExported today\n\n" + table(),
    "empty-rows.csv": table([HEADER, [], ROWS[0], [""] * 5, ROWS[1], []]),
    "joined.csv": table([HEADER, ROWS[0], HEADER, ROWS[1]]),
    "trailing-commas.csv": table([HEADER, *([*row, ""] for row in ROWS)]),
    "day-first.csv": table().replace("2027-01-02", "2.1.2027").replace("2027-01-25", "25.1.2027"),
    "month-first.csv": table().replace("2027-01-02", "1/2/27").replace("2027-01-25", "1/25/27"),
    "lines.json": "\ufeff" + json_lines(RECORDS) + "\n",
    "lines.txt": json_lines(RECORDS),
    "array.json": json.dumps(RECORDS),
    "indented-array.json": json.dumps(RECORDS, indent=2),
    "indented-objects.json": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_to_save_a_file_gives_the_same_reviews(read, name):
    assert read(SAVED[name], name) == REVIEWS


@settings(
    derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(st.lists(st.text("ab ,;\t\"'\r\né\x00", max_size=12), max_size=5), st.sampled_from(",;\t"))
def test_any_text_survives_a_table(read, texts, delimiter):
    rows = [[f"r{number}", "B01", text, 5, ""] for number, text in enumerate(texts)]
    assert outline(read(table([HEADER, *rows], delimiter=delimiter))) == texts


def test_spaces_after_commas_do_not_hide_quotes(read):
    assert outline(read('sku, text\nB01, "Good, warm"\n')) == ["Good, warm"]


def test_a_tsv_file_may_hold_bare_quotes(read):
    texts = ['"Warm" is a lie', '"Unclosed', "Fine"]
    assert outline(read("sku\ttext\n" + "".join(f"B01\t{text}\n" for text in texts))) == texts


def test_nested_names_are_recognised(read):
    records = [{"review": {"text": "Good"}, "product": {"id": 7}}, {"product": None, "stars": 1}]
    first, second = read(json_lines(records), "reviews.jsonl")
    assert (first.text, first.product_id, second.text, second.rating) == ("Good", "7", "", 1)


def test_settings_beat_usual_names(read):
    (review,) = read("text,Title,score\nno,Good,high\n", text="title", rating="")
    assert (review.text, review.title, review.rating) == ("Good", "", None)


def test_marks_for_missing_values_are_not_ids(read):
    first, second = read("review_id,text,rating\nNULL,N/A,NaN\nNULL,N/A,\\N\n")
    assert first.review_id != second.review_id
    assert (first.text, first.rating, second.rating) == ("N/A", None, None)


@pytest.mark.parametrize("ids", [("0", "1", "2"), ("3", "1", "2"), ("1", "2", "5")])
def test_a_row_counter_is_an_id_only_if_asked(read, ids):
    content = table([["id", "text"], *([number, "Great!"] for number in ids)])
    assert len({review.review_id for review in read(content)} - set(ids)) == 3
    assert tuple(review.review_id for review in read(content, review_id="id")) == ids


def test_a_slice_of_an_export_keeps_the_ids_that_the_whole_has(read):
    header = ["id", "date", "text"]
    rows = [[number, "2027-01-02", f"Review {number}"] for number in range(100)]
    whole = [review.review_id for review in read(table([header, *rows]))]
    assert [review.review_id for review in read(table([header, *rows[90:]]))] == whole[90:]


def test_reviews_inside_one_object_are_not_taken_for_one_review(read):
    with pytest.raises(FileError, match="in the list 'reviews'"):
        read(json.dumps({"message": "ok", "reviews": [{"text": "Good"}, {"text": "Bad"}]}))


@pytest.mark.parametrize("ids", [("a1", "a2"), ("8812", "9001")])
def test_a_bare_id_column_of_real_ids_is_the_id(read, ids):
    content = table([["id", "text"], *([name, "Great!"] for name in ids)])
    assert tuple(review.review_id for review in read(content)) == ids


def test_made_ids_follow_the_content_not_the_way_it_is_saved(read):
    original = read("sku,text\nB01,Great!\nB01,Bad\n")
    assert read("\ufeffSKU;Text\r\n\r\nB01;Great!\r\nB01;Bad", "copy.csv") == original
    assert read("sku,text\nB01,Great!\nB01,Poor\n")[0].review_id != original[0].review_id


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ('r1,"open,5\nr2,Two,4\nr3,Three,3\n', [2, "Two", "Three"]),
        ('r1,"open,5\nr2,Two,4\nr3,"Th\nree",3\nr4,x,bad\n', [2, "Two", "Th\nree", 6]),
        ('r1,"open,5\nr2,Two,4\nr3,Only 6",3\n', [2, "Two", 'Only 6"']),
        ("r1,One,5\nr2,Good, warm,4\nr3,Three,3\n", ["One", 3, "Three"]),
        ("r1,Cut\nin two,5\nr2,Two,4\n", [2, 3, "Two"]),
        ("--,--,--\nr1,One,5\nTotal,,5\n", ["One", 4]),
    ],
)
def test_a_broken_row_is_reported_and_its_neighbours_survive(read, rows, expected):
    assert outline(read("review_id,text,rating\n" + rows)) == expected


def test_a_broken_record_is_reported_with_its_line(read):
    lines = '{"text": "One"}\n\n{"text": \n7\n{"other": 1}\n{"text": "Two"}'
    array = '[\n{"text":\n"One"},\n{"text": 7},\n{"text": "Two"}]'
    assert outline(read(lines, "reviews.jsonl")) == ["One", 3, 4, 5, "Two"]
    assert outline(read(array, "reviews.json")) == ["One", 4, "Two"]


def test_long_cells_are_read_up_to_the_record_limit(read):
    texts = ["a" * 900_000, "b" * 1_100_000, "Fine"]
    assert outline(read("\n".join(["text", *texts]))) == [texts[0], 3, "Fine"]


def test_a_long_array_is_read_to_its_end(read):
    records = [{"text": f"{number} " * 20_000} for number in range(60)]
    rows = read(json.dumps([*records, 7], indent=0), "reviews.json")
    assert outline(rows) == [*(record["text"] for record in records), 182]


@pytest.mark.parametrize(
    ("content", "fields", "cause"),
    [
        ("", {}, "the file is empty"),
        (b"text\n" + b"secret\n" * 9999 + b"caf\xe9\n", {}, "not UTF-8"),
        ("sku;words\nB01;secret\n", {}, "set --fields.text. The columns are 'sku', 'words'"),
        ("Reviews,\nfoo,bar\n1,secret\n", {}, "set --fields.text. The columns are 'foo', 'bar'"),
        ("B01,secret,5\nB02,secret,4\n", {}, "no header row"),
        ("text,body\nsecret,secret\n", {}, "'text' and 'body' could each be the text"),
        ("text,text\nsecret,secret\n", {}, "rename one"),
        ("text\nsecret\n", {"product_id": "sku"}, "no column 'sku' for --fields.product-id"),
        ("text,date\nsecret,2027-01-02\nsecret,1/2/2027\n", {}, "line 3 .*--fields.day-first"),
        ("id,text\n" + "B01,secret\n" * 20, {}, "repeats too often.*--fields.review-id"),
        ('[{"text": "secret"},\n{"text": "secret"}', {}, "JSON on line 2 is invalid, cut off"),
        ('[{"text": "secret"}]\n[{"text": "secret"}]', {}, "more follows the JSON array"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_unreadable_file_fails_before_its_first_review(start_reading, content, fields, cause):
    with pytest.raises(FileError, match=cause) as failure:
        start_reading(content, **fields)
    assert "secret" not in str(failure.value)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(FileError, match=r"gone\.csv: No such file"):
        open_reviews(tmp_path / "gone.csv", Fields())


def test_memory_does_not_grow_with_the_file(tmp_path):
    path = tmp_path / "reviews.csv"
    path.write_text("sku,text\n" + f"B01,{'word ' * 1000}\n" * 2000)
    tracemalloc.start()
    try:
        assert sum(1 for _ in open_reviews(path, Fields())) == 2000
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 3_000_000
