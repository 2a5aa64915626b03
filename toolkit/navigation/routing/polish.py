"""The local stage of planning: free a path from the lattice, and take out needless waypoints.

Each move offers a few candidates for every waypoint and takes the best chain through them, so all
waypoints move at once, and a path is only ever exchanged for one that is sailable and better.
"""

import math

import numpy as np

from toolkit.navigation.routing.voyage import Path, Voyage, lineage
from toolkit.ocean.grid import Array
from toolkit.ocean.plane import divide

_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
_ABEAM = np.array([0, 1j, -1j])
_AROUND = np.array([0, 1, -1, 1j, -1j])


def polish(voyage: Voyage, path: Path) -> Path:
    """The nearby fastest path, with as many waypoints as its bends are worth."""
    path = thin(voyage, path, 1e-3 * path.duration / len(path.marks))
    path = relax(voyage, path, 0.2, 10)
    for _ in range(3):
        before = path.duration
        lengths = np.hypot(*np.diff(path.marks[:, :2], axis=0).T)
        pieces = np.clip(np.rint(2 * lengths / lengths.mean()), 1, 4).astype(int)
        path = relax(voyage, divided(voyage, path, pieces), 0.1, 10)
        path = thin(voyage, path, 1e-4 * path.duration / len(path.marks))
        if path.duration > before * (1 - 1e-3):
            break
    return path


def relax(voyage: Voyage, path: Path, size: float, moves: int, *, rounded: bool = False) -> Path:
    """Move the waypoints, at first by `size` times their legs' length, and less as they settle."""
    sizes = np.full(len(path.marks), size)
    for move in range(moves):
        pattern = _AROUND * np.exp(1j * _GOLDEN_ANGLE * move) if move % 2 else _ABEAM
        offsets = (sizes * strides(path))[:, None] * pattern
        moved = best_through(voyage, path, offsets, rounded=rounded)
        if moved is None or moved.duration >= path.duration:
            sizes *= 0.5
            continue
        sizes *= np.where(abs(moved.marks - path.marks)[:, :2].max(1) > 1e-6, 0.9, 0.55)
        path = moved
    return path


def thin(voyage: Voyage, path: Path, toll: float, *, rounded: bool = False) -> Path:
    """Leave out the waypoints that save less than `toll` seconds each."""
    while True:
        none = np.zeros((len(path.marks), 1), complex)
        fewer = best_through(voyage, path, none, skip=5, toll=toll, rounded=rounded)
        if fewer is None or cost(fewer, toll) >= cost(path, toll):
            return path
        path = fewer


def cost(path: Path, toll: float) -> float:
    """A path's duration, with `toll` seconds for each waypoint."""
    return path.duration + toll * len(path.marks)


def best_through(
    voyage: Voyage,
    path: Path,
    offsets: np.ndarray,
    *,
    skip: int = 0,
    toll: float = 0.0,
    rounded: bool = False,
) -> Path | None:
    """The best sailable chain through candidates for a path's waypoints, if there is one.

    Args:
        voyage: Who sails it.
        path: Whose stops stay where they are.
        offsets: (waypoints, candidates) x + iy from each waypoint; the first column is zero.
        skip: How many waypoints in a row may be left out.
        toll: Seconds that each leg counts more than it takes.
        rounded: Whether to keep to positions that a waypoint file can hold.
    """
    marks, stage = candidates(voyage, path, offsets, rounded=rounded)
    labels = voyage.arrivals(marks, sources(path, stage, skip), toll)
    if labels.parent[-1] < 0:
        return None
    chosen = lineage(labels.parent, len(marks) - 1)
    return Path(marks[chosen], path.pinned[stage[chosen]], labels.clocks[chosen, 0])


def candidates(
    voyage: Voyage, path: Path, offsets: np.ndarray, *, rounded: bool
) -> tuple[Array, np.ndarray]:
    """(n, 4) marks at `offsets` from a path's waypoints, and (n,) the waypoint of each."""
    offered = np.ones(offsets.shape, bool)
    offered[path.pinned, 1:] = False
    stage = np.nonzero(offered)[0]
    marks = path.marks[stage]
    marks[:, 0] += offsets[offered].real
    marks[:, 1] += offsets[offered].imag
    return voyage.waters.rounded(marks) if rounded else marks, stage


def sources(path: Path, stage: np.ndarray, skip: int) -> np.ndarray:
    """(n, 2) the range of candidates from which each may be reached without skipping a stop."""
    order = np.arange(len(path.marks))
    first = np.searchsorted(stage, order)
    last_stop = np.append(0, np.maximum.accumulate(order * path.pinned)[:-1])
    return np.stack([first[np.maximum(order - 1 - skip, last_stop)], first], -1)[stage]


def strides(path: Path) -> np.ndarray:
    """(n,) x + iy along the path at each waypoint, about as long as its shorter leg."""
    legs = np.diff(path.marks[:, 0] + 1j * path.marks[:, 1])
    before, after = abs(legs[:-1]) + 1e-9, abs(legs[1:]) + 1e-9
    direction = np.exp(1j * np.angle(legs[:-1] / before + legs[1:] / after))
    return np.concatenate([[0], direction * np.sqrt(before * after), [0]])


def divided(voyage: Voyage, path: Path, pieces: np.ndarray) -> Path:
    """The same path with each leg cut into so many pieces, if it stays sailable."""
    pinned = np.zeros(pieces.sum() + 1, bool)
    pinned[np.append(0, np.cumsum(pieces))] = path.pinned
    marks = divide(path.marks, pieces)
    # A leg at the very limit of the reserve may be just past it when it is sampled elsewhere.
    finer = voyage.with_sea(reserve=voyage.sea.reserve / 2).timed(marks, pinned)
    return finer if finer.duration < math.inf else path
