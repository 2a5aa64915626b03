"""The exact test of a leg against land: distances between line segments, never sampled points.

Whatever must be kept off is a set of *edges*, rows (x0, y0, x1, y1, berth) in the plane. A leg that
starts in open water and passes every edge by more than its berth touches no land.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from toolkit.ocean.compiled import inner
from toolkit.ocean.grid import EARTH_RADIUS, Array

_MOST_BUCKETS = 4_000_000


class Shore(NamedTuple):
    """Edges, filed by the square buckets that they or their berths reach."""

    edges: Array
    first: NDArray[np.int64]
    """Bucket b, counted along rows, holds the edges `filed[first[b]:first[b + 1]]`."""
    filed: NDArray[np.int64]
    left: float
    bottom: float
    side: float
    columns: int
    rows: int
    geographic: bool

    def emptied(self) -> "Shore":
        """A shore with nothing on it."""
        return self._replace(first=np.zeros(2, np.int64), columns=1, rows=1)


def file_edges(edges: Array, side: float, *, geographic: bool) -> Shore:
    """File (n, 5) edges in buckets of about this side."""
    ends, berth = edges[:, :4].reshape(-1, 2, 2), edges[:, 4:]
    low, high = ends.min(1) - berth, ends.max(1) + berth
    origin, extent = low.min(0), high.max(0) - low.min(0)
    side = max(side, float(np.median(berth)), math.sqrt(extent.prod() / _MOST_BUCKETS))
    columns, rows = (extent / side).astype(int) + 1
    corner = ((low - origin) / side).astype(int)
    span = ((high - origin) / side).astype(int) - corner + 1
    counts = span.prod(1)
    edge = np.repeat(np.arange(len(edges)), counts)
    up, right = np.divmod(np.arange(len(edge)) - (np.cumsum(counts) - counts)[edge], span[edge, 0])
    bucket = (corner[edge, 1] + up) * columns + corner[edge, 0] + right
    first = np.append(0, np.cumsum(np.bincount(bucket, minlength=columns * rows)))
    return Shore(
        np.ascontiguousarray(edges),
        first,
        edge[np.argsort(bucket, kind="stable")],
        float(origin[0]),
        float(origin[1]),
        float(side),
        int(columns),
        int(rows),
        geographic,
    )


def nearest_points(edges: Array, point: Array) -> Array:
    """(n, 2) the point of each edge that is nearest to a point; either may be one or n."""
    start, along = edges[:, :2], edges[:, 2:4] - edges[:, :2]
    share = ((point - start) * along).sum(1) / np.maximum((along**2).sum(1), 1e-30)
    return np.asarray(start + np.clip(share, 0, 1)[:, None] * along)


def gaps(edges: Array, point: Array) -> Array:
    """(n,) how far each edge is from `point`, in the plane."""
    return np.asarray(np.linalg.norm(nearest_points(edges, point) - point, axis=1))


@inner
def is_clear(shore: Shore, marks: Array, start: int, end: int) -> bool:
    """Whether both the rhumb line and the great circle between two marks keep off every edge.

    On Mercator's chart a great circle is sinh(y/R) = A sin(x/R) + B cos(x/R). It bows towards the
    pole by at most length × |Δx| sin φ / 8R. It is tested as chords, each widened by its own bow.
    """
    x0, y0, x1, y1 = marks[start, 0], marks[start, 1], marks[end, 0], marks[end, 1]
    bow = 0.0
    if shore.geographic:
        poleward = (abs(y0) if abs(y0) > abs(y1) else abs(y1)) / EARTH_RADIUS
        bow = math.sqrt((x1 - x0) ** 2 + (y1 - y0) ** 2) * abs(x1 - x0) / (7 * EARTH_RADIUS)
        bow *= poleward if poleward < 1 else 1.0
    if abs(x1 - x0) > 0.5 * EARTH_RADIUS and shore.geographic:  # Past where that bound holds.
        return False
    if _passes(shore, x0, y0, x1, y1, bow):
        return True
    if bow < 0.01 or not _passes(shore, x0, y0, x1, y1, 0.0):
        return False
    chords = 2 + int(math.sqrt(bow * 2))
    turn = (x1 - x0) / EARTH_RADIUS
    first, last = math.sinh(y0 / EARTH_RADIUS), math.sinh(y1 / EARTH_RADIUS)
    x, y = x0, y0
    for chord in range(1, chords + 1):
        share = chord / chords
        height = first * math.sin(turn * (1 - share)) + last * math.sin(turn * share)
        next_x, next_y = x0 + share * (x1 - x0), EARTH_RADIUS * math.asinh(height / math.sin(turn))
        if not _passes(shore, x, y, next_x, next_y, bow / (chords * chords)):
            return False
        x, y = next_x, next_y
    return True


@inner
def _passes(shore: Shore, x0: float, y0: float, x1: float, y1: float, extra: float) -> bool:
    """Whether a segment passes every edge by more than its berth plus `extra`."""
    if y0 > y1:
        x0, y0, x1, y1 = x1, y1, x0, y0
    dx, dy, edges = x1 - x0, y1 - y0, shore.edges
    lowest = _bucket(y0 - extra - shore.bottom, shore.side, shore.rows)
    for row in range(lowest, _bucket(y1 + extra - shore.bottom, shore.side, shore.rows) + 1):
        below = shore.bottom + row * shore.side - extra
        above = below + shore.side + 2 * extra
        west = x0 + dx * (below - y0) / dy if y0 < below <= y1 else x0
        east = x0 + dx * (above - y0) / dy if y0 <= above < y1 else x1
        if west > east:
            west, east = east, west
        low = row * shore.columns + _bucket(west - extra - shore.left, shore.side, shore.columns)
        high = row * shore.columns + _bucket(east + extra - shore.left, shore.side, shore.columns)
        for place in range(shore.first[low], shore.first[high + 1]):
            edge = shore.filed[place]
            ax, ay = edges[edge, 0] - x0, edges[edge, 1] - y0
            bx, by = edges[edge, 2] - x0, edges[edge, 3] - y0
            berth = (edges[edge, 4] + extra) ** 2
            side_a, side_b = dx * ay - dy * ax, dx * by - dy * bx
            if side_a * side_b > 0:
                least = berth * (dx * dx + dy * dy)
                if side_a * side_a > least and side_b * side_b > least:
                    continue
            elif (ax * by - ay * bx) * ((ax - dx) * (by - dy) - (ay - dy) * (bx - dx)) < 0:
                return False
            if (
                _squared_gap(ax, ay, dx, dy) <= berth
                or _squared_gap(bx, by, dx, dy) <= berth
                or _squared_gap(-ax, -ay, bx - ax, by - ay) <= berth
                or _squared_gap(dx - ax, dy - ay, bx - ax, by - ay) <= berth
            ):
                return False
    return True


@inner
def _bucket(offset: float, side: float, count: int) -> int:
    whole = int(offset / side)
    return 0 if whole < 0 else count - 1 if whole >= count else whole


@inner
def _squared_gap(x: float, y: float, dx: float, dy: float) -> float:
    """From the point (x, y) to the segment that joins the origin to (dx, dy)."""
    share = (x * dx + y * dy) / (dx * dx + dy * dy + 1e-30)
    share = 0.0 if share < 0 else 1.0 if share > 1 else share
    return (x - share * dx) ** 2 + (y - share * dy) ** 2
