"""The route of least propulsive energy, Σ speed³ × seconds, for a given time of arrival."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from toolkit.navigation.routing.kernels import LEAST_SHARE, thrifty_chain
from toolkit.navigation.routing.planner import Plan, plan
from toolkit.navigation.routing.polish import candidates, divided, sources, strides
from toolkit.navigation.routing.sailing import Sailing
from toolkit.navigation.routing.simplify import simplify, spread
from toolkit.navigation.routing.voyage import Path, Voyage, lineage

_SPEED_CHANGES = 16
"""Waypoints that a route is given at least, since speed changes only at a waypoint."""


def lowest_speed(top: float, arrives: Callable[[float], bool], steps: int) -> float:
    """The lowest constant speed at which a vessel `arrives`, by bisection; `top` is known to."""
    low, high = LEAST_SHARE * top, top
    for _ in range(steps):
        middle = math.sqrt(low * high)
        low, high = (low, middle) if arrives(middle) else (middle, high)
    return high


def slowest_plan(fastest: Plan, deadline: float) -> Plan:
    """The fastest path at about the lowest constant speed that arrives by the deadline."""
    timely = fastest.voyage.with_sea(end=deadline)
    lattice = fastest.lattice
    top = timely.speeds[0]
    speed = lowest_speed(top, lambda v: lattice.search(timely.at_speed(v)).path is not None, 8)
    slow = plan(timely.at_speed(speed), lattice, insist=False)
    return fastest if slow.path is None else slow


def thriftiest(fastest: Plan, slow: Plan, deadline: float, limit: int | None) -> Sailing | None:
    """Few waypoints and a speed for each leg, refined from the slow plan or else the fastest."""
    voyage = fastest.voyage
    for seed in (slow, fastest):
        assert seed.path is not None
        sailed = seed.voyage.with_sea(end=voyage.sea.end)
        path = simplify(sailed, seed.path, limit)
        if path is None:
            continue
        count = min(limit or _SPEED_CHANGES, _SPEED_CHANGES)
        finer = divided(sailed, path, spread(path, count))
        for start in (finer, path):
            sailing = _refined(voyage, start, deadline)
            if sailing is not None:
                return sailing
        if path.seconds[-1] <= deadline:
            return Sailing.steady(sailed, path)
    return None


def _refined(voyage: Voyage, path: Path, deadline: float) -> Sailing | None:
    """Move the waypoints in space and in time, in turn, while that saves energy."""
    careful = voyage.with_sea(stride=0.5, reserve=voyage.sea.reserve / 4)
    depart = path.seconds[0]
    aim = deadline - 1 - 1e-4 * (deadline - depart)
    squeeze = min((aim - depart) / path.duration, 1)
    path = replace(path, seconds=depart + (path.seconds - depart) * squeeze)
    best: Sailing | None = None
    sizes = np.full(3, 0.2)
    for move in range(150):
        kind = move % 3
        moved = _best_move(careful, path, kind, sizes[kind], aim)
        if moved is not None and (best is None or moved.energy < best.energy * (1 - 1e-5)):
            best, path = moved, moved.path
        else:
            sizes[kind] *= 0.6
        if sizes.max() < 2e-3:
            break
    if best is None:
        return None
    for haste in (1, 1.001, 1.003, 1.01, 1.03):
        speeds = np.minimum(np.ceil(best.speeds * haste * 1000) / 1000, voyage.speeds[0])
        replayed = Sailing(best.path, speeds).replayed(voyage)
        if replayed.path.seconds[-1] <= deadline:
            return replayed
    return None


def _best_move(voyage: Voyage, path: Path, kind: int, size: float, aim: float) -> Sailing | None:
    """The thriftiest chain when each waypoint may move in time (0), abeam (1) or ahead (2)."""
    signs = np.array([0.0, 1, -1])
    legs = np.diff(path.seconds)
    spans = np.append(0, np.sqrt(legs * np.append(legs[1:], legs[-1])))
    offsets = size * strides(path)[:, None] * signs * (0, 1j, 1)[kind]
    movable = replace(path, pinned=np.arange(len(spans)) == 0) if kind == 0 else path
    marks, stage = candidates(voyage, movable, offsets, rounded=True)
    sign = signs[np.arange(len(stage)) - np.searchsorted(stage, stage)]
    due = np.minimum(path.seconds[stage] + size * spans[stage] * sign * (1, 0, 1)[kind], aim)
    labels = voyage.labels(len(marks), 0, voyage.departures)
    energy, speeds = np.append(0, np.full(len(marks) - 1, np.inf)), np.zeros(len(marks))
    top = np.array(voyage.speeds)
    links = sources(movable, stage, 0)
    thrifty_chain(voyage.sea, voyage.shore, marks, labels, links, due, top, energy, speeds)
    goals = np.flatnonzero(stage == stage[-1])
    if energy[goals].min() == math.inf:
        return None
    chosen = lineage(labels.parent, int(goals[energy[goals].argmin()]))
    return Sailing(Path(marks[chosen], path.pinned, due[chosen]), speeds[chosen[1:]])
