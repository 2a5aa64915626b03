"""From a dense track to few waypoints, at positions that every format holds exactly."""

import math

import numpy as np

from toolkit.navigation.routing.polish import best_through, cost, divided, relax, thin
from toolkit.navigation.routing.voyage import Path, Voyage
from toolkit.settings.route import USUAL_WAYPOINTS

_WORTH = 2e-4
"""A waypoint is kept if it saves this share of the duration."""

_USUAL_LOSS = 0.007
"""What keeping to the usual number of waypoints may cost, as a share of the duration."""

_RING = np.append(0, np.exp(2j * np.pi * np.arange(8) / 8))


def simplify(voyage: Voyage, path: Path, limit: int | None = None) -> Path | None:
    """A path of few, rounded waypoints with the times of its replay.

    With a `limit` it has at most so many, or is None. Without, it has the usual number or fewer
    where that costs little.
    """
    for stride, share in ((0.5, 0.5), (0.1, 0.25)):
        careful = voyage.with_sea(stride=stride, reserve=voyage.sea.reserve * share)
        few = _reduced(careful, careful.timed(path.marks, path.pinned), _WORTH * path.duration)
        fewer = _within(careful, few, limit or USUAL_WAYPOINTS)
        if fewer is None and limit is not None:
            return None
        if fewer is not None and (limit or fewer.duration < (1 + _USUAL_LOSS) * path.duration):
            few = fewer
        replayed = voyage.replay(_rounded(careful, few))
        if replayed.duration < math.inf:
            return replayed
    return None


def _reduced(voyage: Voyage, path: Path, toll: float) -> Path:
    """Leave out the waypoints that save less than `toll` seconds, and move the others to suit."""
    for _ in range(3):
        count = len(path.marks)
        path = relax(voyage, thin(voyage, path, toll), 0.1, 8)
        if len(path.marks) == count:
            break
    return _merged(voyage, path, toll, (0.3, 0.05))


def _merged(voyage: Voyage, path: Path, toll: float, sizes: tuple[float, ...]) -> Path:
    """Move waypoints far enough that one can stand for two, as round a blunt headland."""
    for turn, size in enumerate(sizes):
        legs = np.diff(path.marks[:, 0] + 1j * path.marks[:, 1])
        # Along either leg, which then still clears what it grazes, and all round.
        beyond = np.stack([np.append(0, legs), -np.append(legs, 0)], -1)
        lengths = np.maximum(abs(beyond), 1e-9)
        shorter = np.sqrt(lengths.min(1) * lengths.mean(1))[:, None]
        ring = _RING * np.exp(0.3j * turn)
        along = beyond / lengths
        offsets = size * shorter * np.hstack([np.tile(ring, (len(along), 1)), along, -along])
        merged = best_through(voyage, path, offsets, skip=2, toll=toll)
        if merged is not None and cost(merged, toll) < cost(path, toll):
            path = merged
    return path


def _within(voyage: Voyage, path: Path, limit: int) -> Path | None:
    """The path replanned with at most `limit` waypoints, by making each dearer until it fits."""
    if len(path.marks) <= limit:
        return path
    toll = _WORTH * path.duration
    while len(path.marks) > limit:
        if not toll < 4 * path.duration:
            path = _scattered(voyage, path, toll)
            if len(path.marks) > limit:
                return None
        toll *= 1.7 if toll < 0.02 * path.duration else 4
        path = _reduced(voyage, path, toll)
        if len(path.marks) > limit and toll > 0.005 * path.duration:
            path = _merged(voyage, path, toll, (2, 1, 0.5, 0.2))
    path = _merged(voyage, relax(voyage, path, 0.2, 12), 0, tuple(0.2 * 0.7 ** np.arange(14)))
    if len(path.marks) < limit:  # The last toll took out more than it had to.
        fuller = relax(voyage, divided(voyage, path, spread(path, limit)), 0.2, 20)
        path = thin(voyage, fuller, _WORTH * path.duration)
    return path


def _scattered(voyage: Voyage, path: Path, toll: float) -> Path:
    """The last resort: offer waypoints far and wide, where few long legs may clear everything."""
    extent = np.ptp(path.marks[:, :2], axis=0).max()
    for size in (1.0, 0.4, 0.15):
        count = int(np.clip(600 // len(path.marks), 8, 120))
        seeds = np.arange(count)  # As in a sunflower, which spreads them evenly.
        turns = np.exp(2.4j * seeds) * np.exp(1j * np.arange(len(path.marks)))[:, None]
        offsets = size * extent * seeds / count * turns
        fewer = best_through(voyage, path, offsets, skip=8, toll=toll)
        if fewer is not None and cost(fewer, toll) < cost(path, toll):
            path = relax(voyage, fewer, 0.2, 20)
    return path


def spread(path: Path, count: int) -> np.ndarray:
    """Into how many pieces to cut each leg, the longest in time first, for `count` waypoints."""
    seconds = np.diff(path.seconds)
    pieces = np.ones(len(seconds), int)
    for _ in range(count - len(path.marks)):
        pieces[np.argmax(seconds / pieces)] += 1
    return pieces


def _rounded(voyage: Voyage, path: Path) -> Path:
    """The best path among the positions near each waypoint that a file can hold."""
    for metres in (1.5, 6.0, 25.0):
        step = metres / voyage.waters.plane.scale(path.marks[:, 1:2])
        rounded = best_through(voyage, path, step * _RING, rounded=True)
        if rounded is not None:
            return rounded
    return voyage.timed(voyage.waters.rounded(path.marks), path.pinned)
