"""Times as shops write them, read into UTC. A ValueError's message follows a field's name."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from dateutil import parser

from aspectstream.reviews.fields import option

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_END = datetime(9001, 1, 1, tzinfo=UTC)
_OUT_OF_RANGE = "is outside the years 1970 to 9000"
_NOT_A_TIME = "is not a date or time"
_MAX_LENGTH = 100

# As seconds this is the year 5138, and as milliseconds 1973.
_FIRST_MILLISECONDS = 100_000_000_000
# As milliseconds this is past the last year that we take, and as microseconds 1979.
_FIRST_MICROSECONDS = 300_000_000_000_000
# A smaller number is a year, a spreadsheet's count of days or a date, not a time before 1973.
_FIRST_SECONDS = 100_000_000

_NUMBER = re.compile(r"-?\d+(?:\.\d+)?", re.ASCII)
_COMPACT_DATE = re.compile(r"(?:19|20)\d{6}(?:\d{4}|\d{6})?", re.ASCII)
_YEAR_LAST = re.compile(r"(?<![\w:./-])(\d\d?)[-/. ] ?(\d\d?)[-/., ] ?(\d{4}|\d\d)(?![\d:])")

# dateutil reads GMT+1 as POSIX does, an hour west. People and JavaScript mean an hour east.
_ZONE_DECORATION = re.compile(r"(?:GMT|UTC)(?=[-+]\d)| \([A-Za-z ]+\)$")
# Names that mean several zones, such as CST and IST, are left out.
_ZONE_HOURS = {
    **{"UTC": 0, "GMT": 0, "Z": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9},
    **{"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
}


def to_time(value: object, day_first: bool | None) -> datetime | None:
    """The time in UTC, cut to milliseconds. None if the value is null or blank."""
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError("must be a string or a number")

    text = str(value).strip()
    if not text:
        return None

    time = _parse(text, day_first)
    if time.tzinfo is None:
        time = time.replace(tzinfo=UTC)
    if not EPOCH <= time < _END:
        raise ValueError(_OUT_OF_RANGE)

    time = time.astimezone(UTC)
    return time - timedelta(microseconds=time.microsecond % 1000)


def possible_orders(text: str) -> set[bool]:
    """Which values of `day_first` a date such as 01/02/2027 allows. Empty if it tells nothing."""
    date = _YEAR_LAST.search(text)
    if date is None:
        return set()

    first, second = int(date[1]), int(date[2])
    if first == second:
        return set()
    return {day_first for day_first, month in [(True, second), (False, first)] if month <= 12}


@lru_cache(1024)
def from_seconds(seconds: int) -> datetime:
    return EPOCH + timedelta(seconds=seconds)


def from_milliseconds(milliseconds: int) -> datetime:
    return EPOCH + milliseconds * _MILLISECOND


def to_milliseconds(time: datetime) -> int:
    return (time - EPOCH) // _MILLISECOND


def _parse(text: str, day_first: bool | None) -> datetime:
    if len(text) > _MAX_LENGTH:
        raise ValueError(_NOT_A_TIME)
    if _NUMBER.fullmatch(text) and not _COMPACT_DATE.fullmatch(text):
        return _from_number(float(text))
    if not text.isdigit():
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    return _from_spelling(text, _day_comes_first(text, day_first))


def _from_number(number: float) -> datetime:
    if 0 < number < _FIRST_SECONDS:
        raise ValueError("is too small for epoch seconds; write it as a full date")
    try:
        if number >= _FIRST_MICROSECONDS:
            return EPOCH + timedelta(microseconds=number)
        if number >= _FIRST_MILLISECONDS:
            return EPOCH + timedelta(milliseconds=number)
        return EPOCH + timedelta(seconds=number)
    except OverflowError:
        raise ValueError(_OUT_OF_RANGE) from None


def _day_comes_first(text: str, day_first: bool | None) -> bool:
    orders = possible_orders(text)
    if not orders:
        return False
    if day_first is None and len(orders) == 1:
        return orders.pop()
    if day_first is None:
        raise ValueError(f"could have its day or its month first; set {option('day_first')}")
    if day_first not in orders:
        raise ValueError(f"does not have its {'day' if day_first else 'month'} first")
    return day_first


def _from_spelling(text: str, day_first: bool) -> datetime:
    text = _ZONE_DECORATION.sub(" ", text)
    try:
        # dateutil fills what is missing from a default, so two defaults show a partial date.
        time, other = (
            parser.parse(text, default=default, dayfirst=day_first, tzinfos=_zone_offset)
            for default in (datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, tzinfo=UTC))
        )
        time.utcoffset()  # An impossible offset fails only once it is used.
    except _UnknownZoneError:
        raise ValueError("has an unknown time zone; write it as an offset like +01:00") from None
    except (ValueError, ArithmeticError, LookupError, TypeError):
        raise ValueError(_NOT_A_TIME) from None

    if time.date() != other.date():
        raise ValueError("lacks its year, month or day")
    return time


class _UnknownZoneError(Exception):
    pass


def _zone_offset(name: str | None, offset: int | None) -> int:
    if offset is not None:
        return offset
    if name is None:
        return 0
    if name not in _ZONE_HOURS:
        raise _UnknownZoneError
    return _ZONE_HOURS[name] * 3600
