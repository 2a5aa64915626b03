"""Putting a start, via points and a goal on the water, or saying why they are not."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from toolkit.errors import BadInput
from toolkit.navigation.routing.waters import DECIMALS, Waters
from toolkit.ocean.cells import Mask
from toolkit.ocean.forecast.coverage import SWAPPED, covers, swapped
from toolkit.ocean.forecast.reader import Forecast
from toolkit.ocean.grid import Array
from toolkit.ocean.plane import metres_between
from toolkit.ocean.shore import gaps, nearest_points
from toolkit.settings.notation import LatLon, format_length


class NoWaterNear(BadInput):
    """A stop is on land, and the region that was read may not hold the nearest water."""


def stop_names(count: int) -> list[str]:
    """What the user calls each of so many stops."""
    return ["the start", *(f"via point {n}" for n in range(1, count - 1)), "the goal"]


def require_apart(stops: Sequence[LatLon]) -> None:
    """Refuse a stop that is where the one before it is."""
    for names, leg in zip(pairwise(stop_names(len(stops))), pairwise(stops), strict=True):
        if metres_between(*leg) < 5:
            raise BadInput(f"{' and '.join(names)} are the same position, {leg[0]}")


def _is_water(forecast: Forecast, position: LatLon) -> bool:
    if not covers(forecast, position):
        return False
    first = forecast.times[0] if forecast.times else None
    try:
        return not forecast.read(around=[position], end=first).is_land(position[::-1])
    except BadInput:  # A region without any water is refused.
        return False


def launch(
    forecast: Forecast, waters: Waters, stops: Sequence[LatLon], snap: float, searched: float
) -> list[LatLon]:
    """The stops as waypoints in open water, each moved by at most `snap` metres.

    Raises:
        NoWaterNear: There is no water within `searched` metres, the margin of the region.
        BadInput: The nearest water is farther than `snap`.
    """
    afloat = [_as_waypoint(waters, stop) for stop in stops]
    launched = []
    for name, stop, ready in zip(stop_names(len(stops)), stops, afloat, strict=True):
        if ready is not None:
            launched.append(ready)
            continue
        obstacle = waters.obstacles([stop[::-1]])[0] or "on the very edge of land"
        water = _nearest_water(waters, stop, [each for each in afloat if each is not None])
        if water is None:
            raise NoWaterNear(f"{name} {stop} is {obstacle}, and no open water was found near it")
        gap = metres_between(stop, water)
        if gap <= min(snap, searched):
            launched.append(water)
            continue
        slipped = gap > 3 * waters.field.grid.cell_size and _is_water(forecast, swapped(stop))
        raise (NoWaterNear if gap > searched else BadInput)(
            f"{name} {stop} is {obstacle}; the nearest water is {water}, {format_length(gap)} "
            f"away: use that, or allow the move with --snap {np.ceil(gap * 1.01):.0f}"
            + (f"\n({SWAPPED.format(swapped(stop))})" if slipped else "")
            + "".join(f"\n({note})" for note in waters.field.notes if _is_guess(obstacle, note))
        )
    return launched


def _is_guess(obstacle: str, note: str) -> bool:
    """Whether a reader's note says that this obstacle was only inferred."""
    return obstacle == "on land" and "--zeros water" in note


def _as_waypoint(waters: Waters, stop: LatLon) -> LatLon | None:
    """The nearest position that a file can hold, if it is in open water."""
    steps = np.stack(np.meshgrid(*[np.arange(-2, 3)] * 2), -1).reshape(-1, 2)
    positions = (np.array(stop[::-1]) + steps * 10.0**-DECIMALS).round(DECIMALS)
    return _first_open(waters, stop, positions, 0.3 / waters.edges[:, 4])


def _nearest_water(waters: Waters, stop: LatLon, afloat: list[LatLon]) -> LatLon | None:
    """The nearest position that keeps the clearance and is not in a pond of its own."""
    sea = _open_sea(waters, afloat)
    if not sea.any():
        return None
    point, edges = waters.plane.point(stop[::-1]), waters.edges
    nodes = waters.sea.nodes[sea, :2]
    nodes = nodes[np.argsort(waters.plane.distance(nodes, point))[:200]]
    edges = edges[np.argsort(gaps(edges, point))[:200]]
    turns = np.exp(2j * np.pi * np.arange(8) / 8)
    ring = np.stack([turns.real, turns.imag], -1) * np.array([1.1, 1.5] * 4)[:, None]
    coastal = nearest_points(edges, point)[:, None] + edges[:, 4, None, None] * ring
    positions = waters.plane.position(np.concatenate([coastal.reshape(-1, 2), nodes]))
    index = np.rint(waters.field.grid.index(positions)).astype(int)
    column, row = np.clip(index, 0, np.array(sea.shape[::-1]) - 1).T
    positions = positions[sea[row, column]].round(DECIMALS)
    return _first_open(waters, stop, positions, 1.0) or _first_open(waters, stop, positions, 0.05)


def _open_sea(waters: Waters, afloat: list[LatLon]) -> Mask:
    """Open nodes of the bodies of water that are largest, reach the rim or hold another stop."""
    from scipy.ndimage import label

    body, count = label(~waters.closed)
    if count == 0:
        return ~waters.closed
    index = waters.field.grid.index(np.reshape([stop[::-1] for stop in afloat], (-1, 2)))
    column, row = np.rint(index).astype(int).T
    largest = np.bincount(body.ravel())[1:].argmax() + 1
    kept = np.concatenate(
        [body[0], body[-1], body[:, 0], body[:, -1], body[row, column], [largest]]
    )
    return np.asarray(np.isin(body, kept) & ~waters.closed)


def _first_open(
    waters: Waters, stop: LatLon, positions: Array, share: float | Array
) -> LatLon | None:
    """The nearest of these positions that is open, and off each edge by `share` of its berth."""
    positions = positions[waters.obstacles(positions) == ""]
    points, edges = waters.plane.point(positions), waters.edges
    for best in np.argsort(waters.plane.distance(points, waters.plane.point(stop[::-1]))):
        if (gaps(edges, points[best]) > share * edges[:, 4]).all():
            return LatLon(float(positions[best, 1]), float(positions[best, 0]))
    return None
