"""The compiled loops of steering: a table of the time to go, a step, and the view of each heading.

A *step* is the time between two decisions, or the distance made through the water in it.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from toolkit.ocean.compiled import inner, kernel
from toolkit.ocean.grid import Array
from toolkit.ocean.legs import Sea, current_at, locate
from toolkit.ocean.shore import Shore, is_clear

Indices = NDArray[np.int32]

UNDER_WAY, ARRIVED, AGROUND = 0, 1, 2
PARTS = 4
"""A step is sailed, and tested against land, in so many straight parts."""

FORESIGHT = 3
"""Steps for which each heading is followed."""

_CRAWL = 0.02
"""Of the vessel's speed: the pace credited on a leg that the forecast bars, as it may be wrong."""


class Table(NamedTuple):
    """Seconds to the goal, from a lattice of marks at several times."""

    marks: Array
    """(rows, columns, 4)."""
    split: Array
    """(2,) lattice cells in a cell of the grid, along a row and along a column."""
    values: Array
    """(times, rows × columns); inf where water does not lead to the goal."""
    first: float
    interval: float


class Task(NamedTuple):
    """Where a vessel is bound, and how it moves."""

    goal: Array
    """(4,) a mark."""
    speed: float
    step: float
    """Seconds."""


@inner
def _leg_seconds(dx: float, dy: float, u: float, v: float, speed: float) -> float:
    """To hold a leg of (dx, dy) metres in a uniform current."""
    length = math.sqrt(dx * dx + dy * dy) + 1e-12
    along, across = (u * dx + v * dy) / length, (u * dy - v * dx) / length
    spare = speed * speed - across * across
    ground = along + math.sqrt(spare) if spare > 0 else 0.0
    return length / (ground if ground > _CRAWL * speed else _CRAWL * speed)


@kernel
def cut_links(shore: Shore, marks: Array, links: Indices) -> None:
    """Set to -1 those of the (n, links) neighbours of each mark that land hides from it."""
    for here in range(len(links)):
        for link in range(links.shape[1]):
            if links[here, link] >= 0 and not is_clear(shore, marks, here, links[here, link]):
                links[here, link] = -1


@kernel
def time_links(
    sea: Sea, marks: Array, links: Indices, time: float, speed: float, flow: Array, costs: Array
) -> None:
    """Fill `flow` with (n + 1, 2) currents at the marks, and `costs` with each link's seconds."""
    for here in range(len(marks)):
        flow[here, 0], flow[here, 1], _ = current_at(sea, marks[here, 2], marks[here, 3], time)
    for here in range(len(links)):
        scale = sea.nodes[int(marks[here, 3]), int(marks[here, 2]), 2]
        for link in range(links.shape[1]):
            there = links[here, link]
            if there >= 0:
                dx, dy = marks[there, 0] - marks[here, 0], marks[there, 1] - marks[here, 1]
                u, v = flow[here, 0] + flow[there, 0], flow[here, 1] + flow[there, 1]
                costs[here, link] = _leg_seconds(dx * scale, dy * scale, u / 2, v / 2, speed)


@kernel
def sweep(
    links: Indices, costs: Array, order: NDArray[np.int64], now: Array, later: Array, gap: float
) -> None:
    """T(x, t) = min over links of τ + T(x', t + τ), linear in time between `now` and `later`."""
    for here in order:
        best = math.inf
        for link in range(links.shape[1]):
            there, cost = links[here, link], costs[here, link]
            if there >= 0:
                share = cost / gap if cost < gap else 1.0
                total = cost + now[there] + share * (later[there] - now[there])
                best = total if total < best else best
        now[here] = best


@inner
def _goal_gap(shore: Shore, task: Task, work: Array, scale: float, reach: float) -> float:
    """Steps from the mark `work[0]` to the goal; inf if that is beyond `reach`, or hidden."""
    work[1, 0], work[1, 1] = task.goal[0], task.goal[1]
    dx, dy = work[1, 0] - work[0, 0], work[1, 1] - work[0, 1]
    gap = math.sqrt(dx * dx + dy * dy) * scale / (task.speed * task.step)
    return gap if gap <= reach and is_clear(shore, work, 0, 1) else math.inf


@kernel
def steps_to_go(
    sea: Sea, shore: Shore, table: Table, task: Task, work: Array, time: float
) -> float:
    """From the mark `work[0]`: bilinear between the lattice's marks that it can see."""
    rows, columns, last = table.marks.shape[0], table.marks.shape[1], len(table.values) - 1
    moment = (time - table.first) / table.interval
    moment = 0.0 if moment < 0 else float(last) if moment > last else moment
    before = int(moment)
    after = before + 1 if before < last else last
    column, row = work[0, 2] * table.split[0], work[0, 3] * table.split[1]
    total = weights = 0.0
    for reach in range(1, 4):
        for j in range(int(row) + 1 - reach, int(row) + 1 + reach):
            for i in range(int(column) + 1 - reach, int(column) + 1 + reach):
                if j < 0 or j >= rows or i < 0 or i >= columns:
                    continue
                early, late = (
                    table.values[before, j * columns + i],
                    table.values[after, j * columns + i],
                )
                work[1, 0], work[1, 1] = table.marks[j, i, 0], table.marks[j, i, 1]
                if early < math.inf and is_clear(shore, work, 0, 1):
                    weight = (reach - abs(i - column)) * (reach - abs(j - row)) + 1e-9
                    total += weight * (early + (moment - before) * (late - early))
                    weights += weight
        if weights > 0:
            break
    seconds = total / weights if weights > 0 else math.inf
    scale = locate(sea.nodes, work[0, 0], work[0, 1], work[0, 2], work[0, 3])[2]
    if _goal_gap(shore, task, work, scale, 4.0) < math.inf:
        u, v, _ = current_at(sea, work[0, 2], work[0, 3], time)
        dx, dy = (task.goal[0] - work[0, 0]) * scale, (task.goal[1] - work[0, 1]) * scale
        direct = _leg_seconds(dx, dy, u, v, task.speed)
        seconds = direct if direct < seconds else seconds
    return seconds / task.step


@kernel
def sail_parts(
    sea: Sea, shore: Shore, task: Task, work: Array, time: float, u: float, v: float, parts: int
) -> tuple[int, float]:
    """Move the mark `work[0]` at (u, v) m/s plus the current, by the midpoint rule.

    Returns:
        UNDER_WAY, AGROUND, or ARRIVED within a step of the goal; and the steps taken, with what is
        then left to the goal counted at the speed through the water.
    """
    span = task.step / PARTS
    for part in range(parts):
        x, y, column, row = work[0, 0], work[0, 1], work[0, 2], work[0, 3]
        column, row, scale = locate(sea.nodes, x, y, column, row)
        for half in range(2):
            east, north, _ = current_at(sea, column, row, time + span * (part + half / 2))
            reach = span * (half + 1) / 2 / scale
            work[1, 0], work[1, 1] = x + (u + east) * reach, y + (v + north) * reach
            column, row, scale = locate(sea.nodes, work[1, 0], work[1, 1], column, row)
        if not is_clear(shore, work, 0, 1):
            return AGROUND, part / PARTS
        work[0, 0], work[0, 1], work[0, 2], work[0, 3] = work[1, 0], work[1, 1], column, row
        gap = _goal_gap(shore, task, work, scale, 1.0)
        if gap < math.inf:
            return ARRIVED, (part + 1) / PARTS + gap
    return UNDER_WAY, parts / PARTS


@kernel
def try_headings(
    sea: Sea,
    shore: Shore,
    margin: Shore,
    table: Table,
    task: Task,
    work: Array,
    time: float,
    velocities: Array,
    found: Array,
) -> None:
    """Follow each of (headings, 2) velocities from the mark `work[2]`.

    `found` is (headings, 4): the steps taken plus those to go, after one step and after FORESIGHT;
    the steps until land, up to FORESIGHT; and the risk of the first step. That is the number of its
    parts that end within the margin, or over PARTS if it touches land.
    """
    for heading in range(len(velocities)):
        u, v = velocities[heading, 0], velocities[heading, 1]
        for axis in range(4):
            work[0, axis] = work[2, axis]
        outcome, taken, risk = UNDER_WAY, 0.0, 0.0
        for stage in range(PARTS + 1):
            if outcome == UNDER_WAY:
                parts = 1 if stage < PARTS else (FORESIGHT - 1) * PARTS
                now = time + taken * task.step
                outcome, steps = sail_parts(sea, shore, task, work, now, u, v, parts)
                taken += steps
                if stage < PARTS and outcome == AGROUND:
                    risk = 2.0 * PARTS - stage
                elif stage < PARTS and not is_clear(margin, work, 0, 0):
                    risk += 1
            if stage >= PARTS - 1:
                total = taken
                if outcome != ARRIVED:
                    total += steps_to_go(sea, shore, table, task, work, time + taken * task.step)
                found[heading, stage - PARTS + 1] = total
        found[heading, 2] = taken if outcome == AGROUND else FORESIGHT
        found[heading, 3] = risk


@kernel
def current_by(sea: Sea, mark: Array, time: float) -> complex:
    """East + i north at a mark, m/s."""
    east, north, _ = current_at(sea, mark[2], mark[3], time)
    return complex(east, north)
