from datetime import UTC, datetime

import pytest

from toolkit.errors import BadInput
from toolkit.settings.notation import parse_position, parse_speed, parse_time


@pytest.mark.parametrize(
    "typed",
    [
        "48.55,-5.2",
        " 48.55 ; −5.2 ",
        "48.55 -5.2",
        "(48.55, -5.2)",
        "48.55n,5.2w",
        "5.2W 48.55N",
        "48°33.0'N 5°12.0'W",
        "48°33′00″N, 005°12′00″W",
        "48 33.0N 5 12.0W",
        (48.55, -5.2),
    ],
)
def test_positions_as_people_type_them(typed):
    assert parse_position(typed) == pytest.approx((48.55, -5.2))


def test_a_position_under_one_degree_keeps_its_sign():
    assert parse_position("-0°30' 0°15'W") == (-0.5, -0.25)


@pytest.mark.parametrize(
    "typed", ["48.55", "48,55,-5,2", "120,30", "48N,5N", "-48S,5E", "48°60'N 5°W", "nan,1", "1,400"]
)
def test_doubtful_positions_are_refused(typed):
    with pytest.raises(BadInput):
        parse_position(typed)


@pytest.mark.parametrize(
    ("typed", "speed"), [("2", 2), ("4kn", 2.0578), ("3.6 KM/H", 1), (1.5, 1.5)]
)
def test_speeds(typed, speed):
    assert parse_speed(typed) == pytest.approx(speed, abs=1e-4)


@pytest.mark.parametrize("typed", ["0", "-1", "1,5", "4 mph", "inf", "nan", ""])
def test_doubtful_speeds_are_refused(typed):
    with pytest.raises(BadInput):
        parse_speed(typed)


@pytest.mark.parametrize(
    "typed", ["2024-01-31T06:00Z", "2024-01-31 06:00", "2024-01-31T08:00+02:00"]
)
def test_times_are_utc_unless_they_say_otherwise(typed):
    assert parse_time(typed) == datetime(2024, 1, 31, 6, tzinfo=UTC)
