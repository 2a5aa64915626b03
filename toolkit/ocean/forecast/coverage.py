"""Whether a forecast covers a position, and the likely typing mistake if it does not."""

import numpy as np

from toolkit.errors import BadInput
from toolkit.ocean.forecast.reader import Forecast
from toolkit.ocean.plane import metres_between
from toolkit.settings.notation import LatLon

SWAPPED = "latitude and longitude may be swapped; latitude comes first, as in {}"

_ROUNDING = 3.0
"""Metres by which a typed position may miss the grid through rounding alone."""


def covers(forecast: Forecast, position: LatLon, within: float = 0.0) -> bool:
    """Whether a position lies no more than `within` metres beyond the outermost nodes."""
    if abs(position.lat) > 90:
        return False
    grid = forecast.grid
    index = grid.index([position[::-1]])[0]
    inside = np.clip(index, 0, np.array(grid.shape[::-1]) - 1)
    if forecast.wraps:
        inside[0] = index[0]
    return metres_between(position, LatLon(*grid.position(inside)[::-1])) <= within + _ROUNDING


def require_covers(forecast: Forecast, position: LatLon, name: str, within: float = 0.0) -> None:
    """Refuse a position that `covers` does not accept, naming the forecast's area."""
    if not covers(forecast, position, within):
        area = "latitudes {:.2f} to {:.2f} and longitudes {:.2f} to {:.2f}".format(*forecast.bounds)
        mend = _slip(forecast, position) or "choose a position inside it, or another forecast"
        raise BadInput(
            f"{name} {position} is outside the forecast's grid, which spans {area}: {mend}"
        )


def swapped(position: LatLon) -> LatLon:
    """The position that was meant, if it was typed longitude first."""
    return LatLon(position.lon, position.lat)


def _slip(forecast: Forecast, position: LatLon) -> str | None:
    if covers(forecast, swapped(position)):
        return SWAPPED.format(swapped(position))
    for signed in (LatLon(position.lat, -position.lon), LatLon(-position.lat, position.lon)):
        if not forecast.wraps and covers(forecast, signed):
            return f"west and south are negative, as in {signed}"
    return None
