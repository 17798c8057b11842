import pytest

from aspectstream.reviews.times import to_time


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("2027-01-02T10:15:00Z", "2027-01-02 10:15:00"),
        ("2027-01-02 10:15", "2027-01-02 10:15:00"),
        ("2027-01-02T11:15:00.123999+01:00", "2027-01-02 10:15:00.123000"),
        ("2027-01-02 10:15:00 UTC", "2027-01-02 10:15:00"),
        ("2027-01-02 05:15:00 -0500", "2027-01-02 10:15:00"),
        (1798884900, "2027-01-02 10:15:00"),
        (1798884900.123, "2027-01-02 10:15:00.123000"),
        ("1798884900123", "2027-01-02 10:15:00.123000"),
        (0, "1970-01-01 00:00:00"),
        (20270102, "2027-01-02 00:00:00"),
        ("20270102101500", "2027-01-02 10:15:00"),
        ("2027/1/2", "2027-01-02 00:00:00"),
        ("January 2nd, 2027 5:15 am EST", "2027-01-02 10:15:00"),
        ("Sat, 02 Jan 2027 10:15:00 GMT", "2027-01-02 10:15:00"),
        ("Sat Jan 02 2027 11:15:00 GMT+0100 (Central European Time)", "2027-01-02 10:15:00"),
        ("25.01.2027 10:15", "2027-01-25 10:15:00"),
        ("1/25/27", "2027-01-25 00:00:00"),
        ("02/02/2027", "2027-02-02 00:00:00"),
    ],
)
def test_every_spelling_gives_utc_in_milliseconds(value, expected):
    assert str(to_time(value, None)) == f"{expected}+00:00"


@pytest.mark.parametrize("value", ["01/02/2027", "1.2.27 10:15", "01 2, 2027"])
def test_day_and_month_are_never_guessed(value):
    assert to_time(value, True).month == 2
    assert to_time(value, False).month == 1
    with pytest.raises(ValueError, match=r"--fields\.day-first"):
        to_time(value, None)


def test_day_first_leaves_a_date_that_starts_with_its_year():
    assert to_time("2027/01/02", True).month == 1


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        ("1969-12-31", "outside the years"),
        ("0001-01-01T00:00:00+01:00", "outside the years"),
        ("9001-01-01", "outside the years"),
        (-1, "outside the years"),
        (10**30, "outside the years"),
        (46389, "too small for epoch seconds"),
        ("January 2027", "lacks its year, month or day"),
        ("10:15", "lacks its year, month or day"),
        ("2 Jan 2027 10:15 IST", "unknown time zone"),
        ("2 Jan 2027 10:15 +9900", "not a date"),
        ("2027-02-30", "not a date"),
        ("01/25/2027", "does not have its day first"),
        (True, "must be a string or a number"),
    ],
)
def test_a_doubtful_time_is_refused(value, reason):
    with pytest.raises(ValueError, match=reason):
        to_time(value, True)
