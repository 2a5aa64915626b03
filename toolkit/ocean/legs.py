"""Sailing a leg: how long a vessel takes to hold a straight track through a changing current.

A *mark* is a row (x, y, column, row): a point of the plane, and its index on the grid.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from toolkit.ocean.compiled import inner
from toolkit.ocean.grid import Array

_HEADWAY = 4
"""Speed over ground is at least so many reserves: near a stall, small errors grow large."""


class Sea(NamedTuple):
    """A field's currents, as kernels read them."""

    nodes: Array
    """(rows, columns, 3) x and y in the plane, and true metres per unit of the plane."""
    current: NDArray[np.float32]
    """(times, rows, columns, 2) east and north, m/s."""
    seconds: Array
    """(times,) ascending. Before the first and after the last, the current stays as it is."""
    end: float
    """No leg may finish later than this."""
    stride: float
    """The longest step of the integration, in cells."""
    reserve: float
    """The share of its speed that the vessel keeps in hand, both to steer and to advance."""


@inner
def locate(nodes: Array, x: float, y: float, column: float, row: float) -> tuple[float, ...]:
    """Column, row and scale at a point, by Newton's method from a nearby index."""
    rows, columns = nodes.shape[0], nodes.shape[1]
    scale = 1.0
    for _ in range(12):
        i, j = _cell(column, columns), _cell(row, rows)
        a, b = column - i, row - j
        x0, y0 = nodes[j, i, 0], nodes[j, i, 1]
        xa, ya = nodes[j, i + 1, 0] - x0, nodes[j, i + 1, 1] - y0
        xb, yb = nodes[j + 1, i, 0] - x0, nodes[j + 1, i, 1] - y0
        twist_x = nodes[j + 1, i + 1, 0] - x0 - xa - xb
        twist_y = nodes[j + 1, i + 1, 1] - y0 - ya - yb
        xa, ya = xa + b * twist_x, ya + b * twist_y
        miss_x, miss_y = x - x0 - a * xa - b * xb, y - y0 - a * ya - b * yb
        xb, yb = xb + a * twist_x, yb + a * twist_y
        inverse = 1 / (xa * yb - xb * ya)
        da, db = (miss_x * yb - miss_y * xb) * inverse, (miss_y * xa - miss_x * ya) * inverse
        moved = abs(da) + abs(db)
        if not moved < 1e6:  # A collapsed cell, at a pole.
            break
        column, row, a, b = column + da, row + db, a + da, b + db
        scale = (nodes[j, i, 2] * (1 - a) + nodes[j, i + 1, 2] * a) * (1 - b)
        scale += (nodes[j + 1, i, 2] * (1 - a) + nodes[j + 1, i + 1, 2] * a) * b
        if moved < 0.02:
            break
    return column, row, scale


@inner
def _cell(index: float, count: int) -> int:
    whole = int(index)
    return 0 if whole < 0 else count - 2 if whole > count - 2 else whole


@inner
def current_at(sea: Sea, column: float, row: float, time: float) -> tuple[float, float, float]:
    """East and north current, linear in space and time, and the seconds between stored times."""
    current, seconds = sea.current, sea.seconds
    last = len(seconds) - 1
    before, after, share, interval = 0, 0, 0.0, math.inf
    if last and time >= seconds[last]:
        before = after = last
    elif last and time >= seconds[0]:
        before = _cell((time - seconds[0]) / (seconds[last] - seconds[0]) * last, last + 1)
        while seconds[before] > time:
            before -= 1
        while seconds[before + 1] < time:
            before += 1
        after = before + 1
        interval = seconds[after] - seconds[before]
        share = (time - seconds[before]) / interval
    i, j = _cell(column, current.shape[2]), _cell(row, current.shape[1])
    a, b = column - i, row - j
    east = north = 0.0
    for corner in range(4):
        right, up = corner & 1, corner >> 1
        weight = (a if right else 1 - a) * (b if up else 1 - b)
        early, late = weight * (1 - share), weight * share
        east += early * current[before, j + up, i + right, 0]
        north += early * current[before, j + up, i + right, 1]
        east += late * current[after, j + up, i + right, 0]
        north += late * current[after, j + up, i + right, 1]
    return east, north, interval


@inner
def _pace(
    sea: Sea, column: float, row: float, time: float, east: float, north: float, speed: float
) -> tuple[float, ...]:
    """Speed over ground along the unit vector (east, north), and what goes with it.

    ground = along + sqrt(speed² - across²). The slack is by how many m/s the current could worsen
    before the vessel is set off the track or stopped.
    """
    u, v, interval = current_at(sea, column, row, time)
    along, across = u * east + v * north, abs(u * north - v * east)
    if across >= speed:
        return 0.0, -1.0, u, v, interval
    ground = along + math.sqrt(speed * speed - across * across)
    slack = speed - (across if along >= 0 else math.sqrt(u * u + v * v))
    return ground, slack, u, v, interval


@inner
def may_beat(
    sea: Sea,
    marks: Array,
    start: int,
    end: int,
    time: float,
    speed: float,
    u: float,
    v: float,
    known: float,
) -> bool:
    """Whether a short leg is worth sailing to beat a `known` arrival, judged at its middle.

    (u, v) is the current at its start. The vessel is credited with all that this changes by.
    """
    if known == math.inf:
        return True
    dx, dy = marks[end, 0] - marks[start, 0], marks[end, 1] - marks[start, 1]
    length = math.sqrt(dx * dx + dy * dy) + 1e-30
    column, row = (marks[start, 2] + marks[end, 2]) / 2, (marks[start, 3] + marks[end, 3]) / 2
    ground, slack, middle_u, middle_v, _ = _pace(
        sea, column, row, (time + known) / 2, dx / length, dy / length, speed
    )
    rows, columns = sea.nodes.shape[0], sea.nodes.shape[1]
    i, j = _cell(column, columns), _cell(row, rows)
    scale = sea.nodes[j, i, 2] + (row - j) * (sea.nodes[j + 1, i, 2] - sea.nodes[j, i, 2])
    scale += (column - i) * (sea.nodes[j, i + 1, 2] - sea.nodes[j, i, 2])
    hope = (ground if slack > 0 else speed) + abs(middle_u - u) + abs(middle_v - v)
    return length * scale < 1.002 * hope * (known - time)


@inner
def sail(sea: Sea, marks: Array, start: int, end: int, time: float, speed: float) -> float:
    """When a vessel that leaves one mark at `time` reaches another; inf if it cannot hold the leg.

    dt/ds = 1 / ground(s, t), by Kutta's third-order rule. A step is halved while the current
    changes within it by more than the slack, so that no stretch that cannot be held is skipped.
    """
    x, y, column, row = marks[start, 0], marks[start, 1], marks[start, 2], marks[start, 3]
    dx, dy = marks[end, 0] - x, marks[end, 1] - y
    length = math.sqrt(dx * dx + dy * dy)
    if length == 0:
        return time
    east, north, least = dx / length, dy / length, sea.reserve * speed
    columns, rows = marks[end, 2] - column, marks[end, 3] - row
    longest = 1 / math.ceil(math.sqrt(columns * columns + rows * rows) / sea.stride + 1e-9)
    column, row, scale = locate(sea.nodes, x, y, column, row)
    ground, slack, u, v, interval = _pace(sea, column, row, time, east, north, speed)
    if slack <= least or ground <= _HEADWAY * least:
        return math.inf
    rate, done, step = length * scale / ground, 0.0, longest
    while done < 1 - 1e-9:
        if step * rate > sea.stride * interval:
            step = sea.stride * interval / rate
        if step > 1 - done:
            step = 1 - done
        at_column, at_row, at_u, at_v, at_rate, at_slack = column, row, u, v, rate, slack
        middle_rate, change, tightest = rate, 0.0, slack
        for half in range(1, 3):
            share = done + step * half / 2
            at_column, at_row = at_column + columns * step / 2, at_row + rows * step / 2
            at_column, at_row, scale = locate(
                sea.nodes, x + share * dx, y + share * dy, at_column, at_row
            )
            middle_rate = at_rate
            at_time = time + step * (rate / 2 if half == 1 else 2 * middle_rate - rate)
            ground, at_slack, new_u, new_v, interval = _pace(
                sea, at_column, at_row, at_time, east, north, speed
            )
            if at_slack <= least or ground <= _HEADWAY * least:
                return math.inf
            change += abs(new_u - at_u) + abs(new_v - at_v)
            tightest = at_slack if at_slack < tightest else tightest
            at_u, at_v, at_rate = new_u, new_v, length * scale / ground
        if change > sea.stride * tightest and step > longest / 64:
            step /= 2
            continue
        time += step * (rate + 4 * middle_rate + at_rate) / 6
        done += step
        columns, rows = (at_column - column) / step, (at_row - row) / step
        column, row, u, v, rate, slack = at_column, at_row, at_u, at_v, at_rate, at_slack
        if 2 * change < sea.stride * tightest:
            step = 2 * step if 2 * step < longest else longest
    return time
