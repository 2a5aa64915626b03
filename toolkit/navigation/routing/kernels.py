"""The planner's compiled loops: a search over a lattice, and the best chain of candidates.

They carry several *clocks* to each mark. The first is the vessel as planned, and is minimised. The
others leave earlier, later or slower, and only have to hold it: that is how a route is made sturdy.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from toolkit.ocean.compiled import inner, kernel
from toolkit.ocean.grid import Array
from toolkit.ocean.legs import Sea, current_at, locate, may_beat, sail
from toolkit.ocean.shore import Shore, is_clear

Integers = NDArray[np.int64]
SETTLED = -2

LEAST_SHARE = 0.05
"""Of its top speed, the least at which a vessel still steers."""


class Labels(NamedTuple):
    """What is known of each of n marks."""

    clocks: Array
    """(n + 1, clocks) seconds of the best arrival, inf if none. The last row is scratch."""
    parent: Integers
    """(n,) the mark from which it was reached, or -1."""
    speeds: Array
    """(clocks,) through the water, m/s."""
    overran: NDArray[np.bool_]
    """(1,) whether a leg was given up only because the forecast ended."""


class Links(NamedTuple):
    """Which marks of a lattice are joined. Its regular marks come first, row by row."""

    columns: int
    rows: int
    steps: NDArray[np.bool_]
    """(2 reach + 1, 2 reach + 1) the steps that join regular marks, centred on none."""
    home: Integers
    """(n,) the regular mark nearest to each mark; extra marks are joined to all within reach."""
    first: Integers
    """The extra marks at home in h are `first[h]` to `first[h + 1]`."""
    ahead: Array
    """(n,) a lower bound on the seconds from each mark to the goal; inf for a mark on land."""


@inner
def _try_leg(
    sea: Sea, shore: Shore, marks: Array, labels: Labels, start: int, end: int, limit: float
) -> bool:
    """Record the leg as the way to `end`, if it arrives before `limit` and is sailable."""
    clocks, scratch = labels.clocks, len(labels.clocks) - 1
    for clock in range(len(labels.speeds)):
        arrival = sail(sea, marks, start, end, clocks[start, clock], labels.speeds[clock])
        if arrival == math.inf:
            return False
        if clock == 0 and not (arrival < limit and is_clear(shore, marks, start, end)):
            return False
        if clock == 0 and arrival > sea.end:
            labels.overran[0] = True
            return False
        clocks[scratch, clock] = arrival
    for clock in range(len(labels.speeds)):
        clocks[end, clock] = clocks[scratch, clock]
    labels.parent[end] = start
    return True


@kernel
def search(
    sea: Sea,
    shore: Shore,
    marks: Array,
    labels: Labels,
    links: Links,
    start: int,
    goal: int,
    heap: Integers,
    place: Integers,
    keys: Array,
) -> None:
    """A* on arrival times, until the goal is settled or nothing more can be reached.

    `heap`, `place` and `keys` are (n,) work space; `place` starts at -1.
    """
    clocks, ahead, reach = labels.clocks, links.ahead, len(links.steps) // 2
    regular, size = links.columns * links.rows, 1
    heap[0] = start
    while size:
        here = heap[0]
        size -= 1
        _sink(heap, place, keys, size)
        place[here] = SETTLED
        if here == goal:
            return
        now, speed = clocks[here, 0], labels.speeds[0]
        u, v, _ = current_at(sea, marks[here, 2], marks[here, 3], now)
        row, column = links.home[here] // links.columns, links.home[here] % links.columns
        for j in range(row - reach, row + reach + 1):
            for i in range(column - reach, column + reach + 1):
                if j < 0 or j >= links.rows or i < 0 or i >= links.columns:
                    continue
                home = j * links.columns + i
                joined = here >= regular or links.steps[j - row + reach, i - column + reach]
                extra = links.first[home]
                for slot in range(extra - 1 if joined else extra, links.first[home + 1]):
                    there = home if slot < extra else slot
                    if place[there] == SETTLED or ahead[there] == math.inf:
                        continue
                    known = clocks[there, 0]
                    if not may_beat(sea, marks, here, there, now, speed, u, v, known):
                        continue
                    if not _try_leg(sea, shore, marks, labels, here, there, known):
                        continue
                    keys[there] = clocks[there, 0] + ahead[there]
                    if place[there] < 0:
                        place[there] = size
                        size += 1
                    _lift(heap, place, keys, there)


@inner
def _lift(heap: Integers, place: Integers, keys: Array, mark: int) -> None:
    at = place[mark]
    while at and keys[heap[(at - 1) >> 1]] > keys[mark]:
        heap[at] = heap[(at - 1) >> 1]
        place[heap[at]] = at
        at = (at - 1) >> 1
    heap[at], place[mark] = mark, at


@inner
def _sink(heap: Integers, place: Integers, keys: Array, size: int) -> None:
    """Fill the top of the heap with its last mark, and let that sink to its place."""
    mark, at = heap[size], 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size and keys[heap[child + 1]] < keys[heap[child]]:
            child += 1
        if keys[heap[child]] >= keys[mark]:
            break
        heap[at], place[heap[child]] = heap[child], at
        at = child
    heap[at], place[mark] = mark, at


@kernel
def chain(
    sea: Sea,
    shore: Shore,
    marks: Array,
    labels: Labels,
    sources: Integers,
    toll: float,
    tolls: Array,
) -> None:
    """The earliest arrival at each mark from the first, by dynamic programming.

    Mark k may be reached from the marks `sources[k, 0]` to `sources[k, 1]`, which precede it. Each
    leg counts `toll` seconds more than it takes; `tolls` is (n,) work space that starts at zero.
    The marks' indices need only be near the truth, and are set right.
    """
    clocks = labels.clocks
    for end in range(len(marks)):
        marks[end, 2], marks[end, 3], _ = locate(
            sea.nodes, marks[end, 0], marks[end, 1], marks[end, 2], marks[end, 3]
        )
        for start in range(sources[end, 0], sources[end, 1]):
            limit = clocks[end, 0] + tolls[end] - tolls[start] - toll
            if clocks[start, 0] < limit and _try_leg(sea, shore, marks, labels, start, end, limit):
                tolls[end] = tolls[start] + toll


@kernel
def thrifty_chain(
    sea: Sea,
    shore: Shore,
    marks: Array,
    labels: Labels,
    sources: Integers,
    due: Array,
    top: Array,
    energy: Array,
    speeds: Array,
) -> None:
    """As `chain`, but the least Σ speed³ × seconds that passes each mark k at the time `due[k]`.

    `top` is (clocks,) the top speeds. `energy` starts at inf for all marks but the first, and
    `speeds` receives the speed of the leg that ends at each.
    """
    for end in range(len(marks)):
        marks[end, 2], marks[end, 3], _ = locate(
            sea.nodes, marks[end, 0], marks[end, 1], marks[end, 2], marks[end, 3]
        )
        for start in range(sources[end, 0], sources[end, 1]):
            if energy[start] >= energy[end] or due[end] <= due[start]:
                continue
            speed = _speed_to_arrive(sea, marks, start, end, due[start], due[end], top[0])
            total = energy[start] + speed**3 * (due[end] - due[start])
            if total >= energy[end]:
                continue
            for clock in range(len(top)):
                labels.speeds[clock] = speed * top[clock] / top[0]
            if _try_leg(sea, shore, marks, labels, start, end, math.inf):
                energy[end], speeds[end] = total, speed


@inner
def _speed_to_arrive(
    sea: Sea, marks: Array, start: int, end: int, leave: float, arrive: float, top: float
) -> float:
    """The speed at which a leg takes just so long; inf if none between the least and `top` does.

    The secant method on the leg's mean speed over ground, kept within a bracket.
    """
    low, high = LEAST_SHARE * top, top
    speed, last_speed, last_haste = top, 0.0, -1.0
    for _ in range(20):
        haste = (arrive - leave) / (sail(sea, marks, start, end, leave, speed) - leave) - 1
        if abs(haste) < 1e-5:
            return speed
        low, high = (speed, high) if haste < 0 else (low, speed)
        if high - low < 1e-6 * top:
            break
        guess = speed - haste * (speed - last_speed) / (haste - last_haste)
        if haste > -1:
            last_speed, last_haste = speed, haste
        speed = guess if haste > -1 and low < guess < high else (low + high) / 2
    return math.inf
