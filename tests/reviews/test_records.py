import json
from datetime import UTC, datetime

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aspectstream.errors import ReviewError
from aspectstream.reviews.fields import Fields
from aspectstream.reviews.records import MAX_RECORD_BYTES, as_record, decode_json, to_review
from aspectstream.reviews.review import Review


def decode_review(value, fields):
    return to_review(as_record(decode_json(value)), fields)


def decode(record, **fields):
    value = record if isinstance(record, bytes) else json.dumps(record).encode()
    return decode_review(value, Fields(**fields))


def test_our_own_names_need_no_settings():
    record = {
        "review_id": "r1",
        "product_id": "B01",
        "title": "Meh",
        "text": " It <b>broke</b>.",
        "rating": 2,
        "author": "ann",
        "created_at": "2027-01-02T10:15:00Z",
        "updated_at": 1798885800,
    }
    times = {
        "created_at": datetime(2027, 1, 2, 10, 15, tzinfo=UTC),
        "updated_at": datetime(2027, 1, 2, 10, 30, tzinfo=UTC),
    }
    assert decode(record | {"other": []}) == Review(**record | times)


def test_paths_reach_into_objects_lists_and_dotted_keys():
    record = {"review": {"body": "Good"}, "items": [{"sku": "B01"}], "a.b": 4, "user": None}
    paths = {"text": "review.body", "product_id": "items.0.sku", "rating": "a.b"}
    review = decode(record, **paths, author="user.id")
    assert review == Review(text="Good", product_id="B01", rating=4)


def test_a_byte_order_mark_is_ignored():
    assert decode(b'\xef\xbb\xbf{"text": "Good"}') == Review(text="Good")


@pytest.mark.parametrize("number", [7, 7.0, "7", " 7 "])
def test_one_id_has_one_spelling(number):
    assert decode({"review_id": number}).review_id == "7"


def test_empty_values_are_absent():
    record = dict.fromkeys(["review_id", "product_id", "author", "rating", "created_at"], " ")
    assert decode(record | {"text": None}) == Review()


@pytest.mark.parametrize(
    ("value", "rating"),
    [(4, 4), ("4,5", 4.5), ("4 out of 5", 4), ("4.0 out of 5 stars", 4), ("8/10", 8), ("2E+0", 2)],
)
def test_ratings_are_read_as_people_write_them(value, rating):
    assert decode({"rating": value}).rating == rating


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        (b"", "not valid JSON"),
        (b'{"text": secret}', "not valid JSON"),
        (b'{"text": "secret \\ud83d"}', "not valid JSON"),
        (b'{"text": "secret \xff"}', "not UTF-8"),
        pytest.param(b"[" * 500_000, "nested too deeply", id="deep"),
        (["secret"], "not a JSON object"),
        ({"body": "secret"}, "none of the fields review_id, "),
        ({"text": ["secret"]}, "text must be a string"),
        ({"text": "x" * MAX_RECORD_BYTES}, "larger than 1,000,000 bytes"),
        ({"review_id": True}, "review_id must be a string or a number"),
        ({"review_id": 1e19}, "review_id is a number too large to be exact"),
        ({"review_id": "1.23457E+11"}, "review_id was rounded by a spreadsheet"),
        ({"product_id": "x" * 513}, "product_id is longer than 512"),
        ({"rating": "secret"}, "rating is not a number"),
        ({"rating": "1e999"}, "rating is not finite"),
        ({"created_at": "secret"}, "created_at is not a date or time"),
    ],
)
def test_a_refusal_gives_the_reason_but_no_text(record, reason):
    with pytest.raises(ReviewError, match=reason) as refusal:
        decode(record)
    assert "secret" not in str(refusal.value)


date_like = st.lists(st.sampled_from([*"019-/.:+, TZ", "2027", "Jan", "pm", "inf"])).map("".join)
scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | date_like
records = st.dictionaries(st.sampled_from(Review.__struct_fields__), scalars | st.lists(scalars))


@settings(derandomize=True, deadline=None, max_examples=300)
@given(records | st.binary())
def test_any_record_is_refused_or_survives_being_sent_again(record):
    try:
        review = decode(record)
    except ReviewError:
        return
    assert decode(msgspec.to_builtins(review) | {"text": review.text}) == review
    assert msgspec.json.decode(msgspec.json.encode(review), type=Review) == review


def test_a_field_that_is_set_to_nothing_is_ignored():
    review = decode_review(b'{"text": "Good", "rating": {"fit": 3}}', Fields(rating=""))
    assert (review.text, review.rating) == ("Good", None)


def test_a_compact_date_is_never_taken_for_epoch_time():
    review = decode_review(b'{"created_at": "202701021015"}', Fields())
    assert review.created_at.isoformat() == "2027-01-02T10:15:00+00:00"
    for partial in (b"202701", b"270102", b"20270102.0"):
        with pytest.raises(ReviewError, match="too small for epoch seconds"):
            decode_review(b'{"created_at": %s}' % partial, Fields())
