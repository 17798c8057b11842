from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aspectstream.stream.calendar import window_at, windows_between


def seconds(time):
    return int(datetime.fromisoformat(time).timestamp())


@pytest.mark.parametrize(
    ("zone", "minutes", "time", "start", "hours"),
    [
        ("UTC", 1440, "2027-01-02T10:15Z", "2027-01-02T00:00Z", 24),
        ("Europe/Berlin", 1440, "2027-01-02T23:15Z", "2027-01-03T00:00+01:00", 24),
        ("Europe/Berlin", 1440, "2027-03-28T10:15Z", "2027-03-28T00:00+01:00", 23),
        ("Europe/Berlin", 1440, "2026-10-25T10:15Z", "2026-10-25T00:00+02:00", 25),
        ("Europe/Berlin", 60, "2026-10-25T02:30+01:00", "2026-10-25T02:00+01:00", 1),
        ("America/Santiago", 1440, "2026-09-06T12:00Z", "2026-09-06T01:00-03:00", 23),
        ("Asia/Kolkata", 60, "2027-01-02T10:15Z", "2027-01-02T15:00+05:30", 1),
    ],
)
def test_windows_follow_the_zones_clock(zone, minutes, time, start, hours):
    assert window_at(seconds(time), minutes, zone) == (
        seconds(start),
        seconds(start) + hours * 3600,
    )


@given(
    st.sampled_from(["2027-03-28T01:00Z", "2026-10-25T01:00Z"]),
    st.sampled_from([1, 7, 15, 45, 60, 90, 150, 1440]),
    st.integers(-9000, 9000),
)
def test_windows_tile_time_when_clocks_change(change, minutes, offset):
    time = seconds(change) + offset
    windows = [*windows_between(time - 8000, time + 8000, minutes, "Europe/Berlin")]
    assert [end for _, end in windows[:-1]] == [start for start, _ in windows[1:]]
    assert [(start, end) for start, end in windows if start <= time < end] == [
        window_at(time, minutes, "Europe/Berlin")
    ]
