"""Positions, speeds and times as people type them."""

import math
import re
from datetime import UTC, datetime
from typing import NamedTuple

from toolkit.errors import BadInput

KNOT = 1852 / 3600
"""One knot in m/s."""

_NUMBER = r"(?:\d+(?:\.\d*)?|\.\d+)"
_ANGLE = (
    rf"([+-]?)({_NUMBER})\s*°?"
    rf"(?:(?<=[°\s])\s*({_NUMBER})\s*(?:'|(?=[NSEW]))(?:\s*({_NUMBER})\s*(?:\"|''))?)?"
    r"\s*([NSEW]?)"
)
_POSITION = re.compile(rf"{_ANGLE}(?:\s*[,;]\s*|\s+|(?<=[NSEW])){_ANGLE}")
_TYPOGRAPHY = str.maketrans("\u2212\u2013\u00ba\u2032\u2019\u2033\u201d", "--°''\"\"", "()[]")
_SPEED_UNITS = {"": 1.0, "m/s": 1.0, "km/h": 1 / 3.6} | dict.fromkeys(
    ("kn", "kt", "kts", "knot", "knots"), KNOT
)


class LatLon(NamedTuple):
    """A position on the chart, in degrees north and east."""

    lat: float
    lon: float

    def __str__(self) -> str:
        return f"{self.lat:.5f},{(self.lon + 180) % 360 - 180:.5f}"


def parse_position(value: str | tuple[float, float]) -> LatLon:
    """Read `48.55,-5.2`, `48.55N,5.2W`, `48°33.0'N 5°12.0'W` or a (lat, lon) pair.

    Latitude comes first unless hemisphere letters say otherwise.
    """
    if isinstance(value, str):
        match = _POSITION.fullmatch(value.translate(_TYPOGRAPHY).upper().strip())
        if match is None:
            raise BadInput(
                f"cannot read the position {value!r}: write latitude then longitude with decimal "
                "points, as 48.55,-5.2 or 48.55N,5.2W or 48°33.0'N 5°12.0'W"
            )
        first, second = match.groups("")[:5], match.groups("")[5:]
        if first[4] in ("E", "W") and second[4] in ("N", "S"):
            first, second = second, first
        lat, lon = _degrees(first, "NS", value), _degrees(second, "EW", value)
    else:
        lat, lon = map(float, value)
    if not abs(lat) <= 90:
        raise BadInput(f"latitude {lat:g} is beyond ±90°: positions are latitude first, LAT,LON")
    if not -180 <= lon <= 360:
        raise BadInput(f"longitude {lon:g} must lie between -180 and 360")
    return LatLon(lat, lon)


def _degrees(parts: tuple[str, ...], hemispheres: str, typed: str) -> float:
    sign, degrees, minutes, seconds, letter = parts
    if letter not in hemispheres:
        raise BadInput(f"in {typed!r}, latitude takes N or S and longitude takes E or W")
    if sign == "-" and letter:
        raise BadInput(f"{typed!r} has both a minus sign and a hemisphere letter: use one")
    if max(float(minutes or 0), float(seconds or 0)) >= 60:
        raise BadInput(f"in {typed!r}, minutes and seconds must be below 60")
    size = float(degrees) + float(minutes or 0) / 60 + float(seconds or 0) / 3600
    return -size if sign == "-" or letter == hemispheres[1] else size


def parse_speed(value: str | float) -> float:
    """Read a speed through the water, in m/s unless it ends in `kn` or `km/h`. Returns m/s."""
    match = re.fullmatch(rf"([+-]?{_NUMBER}(?:e[+-]?\d+)?)\s*(\D*)", str(value).strip().lower())
    if match is None or match[2] not in _SPEED_UNITS:
        raise BadInput(f"cannot read the speed {value!r}: write m/s as 1.5, or knots as 4kn")
    speed = float(match[1]) * _SPEED_UNITS[match[2]]
    if not 0 < speed < math.inf:
        raise BadInput(f"speed must be positive and finite, got {value}")
    return speed


def parse_time(value: str | datetime) -> datetime:
    """Read an ISO 8601 time, which is UTC unless it carries an offset. Returns it in UTC."""
    try:
        time = (
            value if isinstance(value, datetime) else datetime.fromisoformat(value.strip().upper())
        )
    except ValueError:
        raise BadInput(
            f"cannot read the time {value!r}: write it in ISO 8601, as 2024-01-31T06:00Z"
        ) from None
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def format_time(time: datetime) -> str:
    """ISO 8601 in UTC, to the nearest second."""
    return datetime.fromtimestamp(round(time.timestamp()), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def format_duration(seconds: float) -> str:
    """A duration in the unit that suits its size."""
    if seconds < 600:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.2f} h"


def format_length(metres: float) -> str:
    """A length in the unit that suits its size."""
    return f"{metres:.1f} m" if metres < 2000 else f"{metres / 1000:.1f} km"
