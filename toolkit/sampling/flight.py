"""A leg on a forecast's own grid: a constant heading through the water, carried by the current.

Both the curved track and the straight leg between its ends must clear land and the sea bed, so a
vehicle may hold the heading or steer for the waypoint. A *mark* is as in `toolkit.ocean.legs`.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from toolkit.ocean.compiled import inner, kernel
from toolkit.ocean.grid import Array
from toolkit.ocean.legs import locate
from toolkit.ocean.shore import Shore, is_clear

CRUISE = 0.97
"""The share of its speed at which a platform is planned to go."""


class Water(NamedTuple):
    """A sea as the kernel reads it."""

    nodes: Array
    """(rows, columns, 3) x and y in the plane, and true metres per unit of the plane."""
    floor: Array
    """(rows, columns) the deepest that is safe, m; infinite on land, which the shore guards."""
    current: NDArray[np.float32]
    """(times, levels, rows, columns, 2) m/s that carry a platform which works at each level."""
    seconds: Array
    depths: Array


class Craft(NamedTuple):
    """A platform and its step, as the kernel reads them."""

    speed: float
    """m/s."""
    seconds: float
    """The length of a step."""
    pieces: int
    """Of the integration, each shorter than a cell."""
    climb: float
    """The most that its depth changes in a step, m."""
    glides: bool
    """Whether its depth is that of a sawtooth's bottom, which holds for the whole leg."""


@kernel
def fly(
    water: Water,
    shore: Shore,
    fence: Shore,
    craft: Craft,
    time: float,
    orders: Array,
    marks: Array,
    ends: Array,
) -> None:
    """Fly one step. A platform makes for a shallower depth where the sea bed demands it.

    Args:
        water: The sea.
        shore: What may not be touched.
        fence: What is only noticed.
        craft: The platform.
        time: At the start, s.
        orders: (legs, 8) a mark, the depth there, the depth to make for, and the throttle to the
            east and to the north.
        marks: (pieces + 1, 4) room to work in.
        ends: (legs, 5) receives x, y, the depth, whether the leg is safe, and whether it keeps
            off the fence.
    """
    last = craft.pieces
    for leg in range(len(orders)):
        order = orders[leg]
        depth = order[4]
        target = min(max(order[5], depth - craft.climb), depth + craft.climb)
        safe = False
        for _ in range(4):
            top = target if craft.glides else depth
            _drift(water, craft, time, order, top, target, marks)
            limit, needed = _sound(water, craft, time, top, target, marks)
            if target <= limit:
                safe = needed <= craft.speed
                break
            if limit < max(depth - craft.climb, 0.0):
                break
            target = limit
        for piece in range(last):
            safe = safe and is_clear(shore, marks, piece, piece + 1)
        safe = safe and is_clear(shore, marks, 0, last)
        ends[leg, 0], ends[leg, 1], ends[leg, 2] = marks[last, 0], marks[last, 1], target
        ends[leg, 3], ends[leg, 4] = safe, safe and is_clear(fence, marks, 0, last)


@kernel
def open_links(shore: Shore, marks: Array, pairs: NDArray[np.int64], clear: Array) -> None:
    """Fill (links,) `clear` with whether each of (links, 2) pairs of marks see each other."""
    for link in range(len(pairs)):
        clear[link] = is_clear(shore, marks, pairs[link, 0], pairs[link, 1])


@inner
def _drift(
    water: Water, craft: Craft, time: float, order: Array, top: float, bottom: float, marks: Array
) -> None:
    """Fill `marks` with the track, by the midpoint rule, as the depth goes from top to bottom."""
    x, y, tick = order[0], order[1], craft.seconds / craft.pieces
    sinking = (bottom - top) / craft.seconds
    headway = math.sqrt(max((CRUISE * craft.speed) ** 2 - sinking**2, 0.0))
    east, north = headway * order[6], headway * order[7]
    column, row, scale = locate(water.nodes, x, y, order[2], order[3])
    u, v = _current(water, column, row, top, time)
    marks[0, 0], marks[0, 1], marks[0, 2], marks[0, 3] = x, y, column, row
    for piece in range(1, craft.pieces + 1):
        half, since = tick / scale / 2, (piece - 0.5) * tick
        ahead_x, ahead_y = x + (east + u) * half, y + (north + v) * half
        column, row, scale = _located(water.nodes, ahead_x, ahead_y, column, row, scale)
        u, v = _current(water, column, row, top + sinking * since, time + since)
        x, y = x + (east + u) * tick / scale, y + (north + v) * tick / scale
        column, row, scale = _located(water.nodes, x, y, column, row, scale)
        marks[piece, 0], marks[piece, 1], marks[piece, 2], marks[piece, 3] = x, y, column, row


@inner
def _sound(
    water: Water, craft: Craft, time: float, top: float, bottom: float, marks: Array
) -> tuple[float, float]:
    """The deepest safe end of the track and of the straight leg, and the speed that leg needs."""
    last = craft.pieces
    dx, dy = marks[last, 0] - marks[0, 0], marks[last, 1] - marks[0, 1]
    column, row, scale = locate(water.nodes, marks[0, 0], marks[0, 1], marks[0, 2], marks[0, 3])
    limit, east, north = math.inf, 0.0, 0.0
    for piece in range(1, last + 1):
        share, middle = piece / last, (piece - 0.5) / last
        x, y = marks[0, 0] + share * dx, marks[0, 1] + share * dy
        to_column, to_row, to_scale = _located(water.nodes, x, y, column, row, scale)
        before, after = marks[piece - 1], marks[piece]
        floor = min(
            _least(water.floor, column, row, to_column, to_row),
            _least(water.floor, before[2], before[3], after[2], after[3]),
        )
        if craft.glides:
            limit = min(limit, floor)
        elif floor >= top:
            limit = min(limit, top + (floor - top) / share)
        else:  # It has to have climbed by the start of this piece.
            limit = min(limit, top + (floor - top) / (share - 1 / last + 1e-12))
        depth, moment = top + middle * (bottom - top), time + middle * craft.seconds
        u, v = _current(water, (column + to_column) / 2, (row + to_row) / 2, depth, moment)
        pace = (scale + to_scale) / 2 / craft.seconds
        east, north = east + (dx * pace - u) / last, north + (dy * pace - v) / last
        column, row, scale = to_column, to_row, to_scale
    return limit, math.sqrt(east**2 + north**2 + ((bottom - top) / craft.seconds) ** 2)


@inner
def _located(
    nodes: Array, x: float, y: float, column: float, row: float, scale: float
) -> tuple[float, float, float]:
    """As `locate`; but a point beyond the grid keeps the last index and scale that were on it."""
    new_column, new_row, new_scale = locate(nodes, x, y, column, row)
    if -1 < new_column < nodes.shape[1] and -1 < new_row < nodes.shape[0]:
        return new_column, new_row, new_scale
    return column, row, scale


@inner
def _least(floor: Array, column: float, row: float, to_column: float, to_row: float) -> float:
    """The least floor of the nodes around a short piece."""
    least = math.inf
    rows = min(math.ceil(max(row, to_row)) + 1, floor.shape[0])
    columns = min(math.ceil(max(column, to_column)) + 1, floor.shape[1])
    for j in range(max(int(min(row, to_row)), 0), rows):
        for i in range(max(int(min(column, to_column)), 0), columns):
            least = min(least, floor[j, i])
    return least


@inner
def _current(
    water: Water, column: float, row: float, depth: float, time: float
) -> tuple[float, float]:
    """East and north, linear in place, depth and time, and held beyond the last of each."""
    current = water.current
    early, late, later = _between(water.seconds, time)
    upper, lower, deeper = _between(water.depths, depth)
    i = min(max(int(column), 0), current.shape[3] - 2)
    j = min(max(int(row), 0), current.shape[2] - 2)
    across, up = min(max(column - i, 0.0), 1.0), min(max(row - j, 0.0), 1.0)
    east = north = 0.0
    for corner in range(16):
        right, above = corner & 1, corner >> 1 & 1
        weight = (across if right else 1 - across) * (up if above else 1 - up)
        weight *= (deeper if corner & 4 else 1 - deeper) * (later if corner & 8 else 1 - later)
        frame, level = late if corner & 8 else early, lower if corner & 4 else upper
        east += weight * current[frame, level, j + above, i + right, 0]
        north += weight * current[frame, level, j + above, i + right, 1]
    return east, north


@inner
def _between(axis: Array, value: float) -> tuple[int, int, float]:
    """The indices on either side of a value, and the weight of the second."""
    low, high = 0, len(axis) - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if axis[middle] <= value else (low, middle)
    share = (value - axis[low]) / (axis[high] - axis[low]) if high > low else 0.0
    return low, high, min(max(share, 0.0), 1.0)
