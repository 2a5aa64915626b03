"""The outline of a grid's closed cells, under both readings of "nearest node".

A point's nearest node may be found by rounding its index, or by true distance. On a rectilinear
grid the two differ by the curvature of the Earth alone, which a small berth covers. On a
curvilinear grid the second reading is a Voronoi diagram, whose edges are added to the first's.
"""

import numpy as np
from numpy.typing import NDArray

from toolkit.ocean.grid import EARTH_RADIUS, Array, Grid
from toolkit.ocean.plane import Plane

Mask = NDArray[np.bool_]


def outline(grid: Grid, plane: Plane, nodes: Array, closed: Mask) -> tuple[Array, NDArray[np.int8]]:
    """Edges between open water and closed cells or the grid's rim.

    Args:
        grid: The grid.
        plane: Where the edges are drawn.
        nodes: (rows, columns, 2) the grid's nodes in that plane.
        closed: (rows, columns) nodes whose cells may not be touched.

    Returns:
        (n, 5) edges, with the berth that covers what a straight edge leaves out; and (n,) the side
        of the rim that each lies on: 0 to 3 for first column, first row, last column and last row,
        or -1 for a cell's edge.
    """
    padded = np.pad(closed, 1, constant_values=True)
    last = np.array(closed.shape[::-1]) - 1
    row, column = np.nonzero(padded[1:-1, 1:] != padded[1:-1, :-1])
    upright = np.stack([column - 0.5, row], -1)[:, None] + [(0, -0.5), (0, 0), (0, 0.5)]
    row, column = np.nonzero(padded[1:, 1:-1] != padded[:-1, 1:-1])
    level = np.stack([column, row - 0.5], -1)[:, None] + [(-0.5, 0), (0, 0), (0.5, 0)]
    index = np.concatenate([upright, level])
    beyond = np.concatenate([index[:, 1] < 0, index[:, 1] > last], axis=1)
    rim = np.where(beyond.any(1), beyond.argmax(1), -1).astype(np.int8)
    points = plane.point(grid.position(np.clip(index, 0, last)), wrap=not grid.rectilinear)
    diagonal = _diagonals(nodes, index[:, 1])
    if grid.rectilinear:
        ends = points[:, ::2].reshape(-1, 4)
        return np.column_stack([ends, _curvature(plane, ends, diagonal) * (rim < 0)]), rim
    ends = np.concatenate([points[:, :2], points[:, 1:]]).reshape(-1, 4)
    diagonal, rim = np.tile(diagonal, 2), np.tile(rim, 2)
    # Programs differ in how they invert a curvilinear grid, by about this much.
    edges = np.column_stack([ends, _curvature(plane, ends, diagonal) + 0.002 * diagonal])
    bisectors = _bisectors(plane, nodes, closed)
    return np.concatenate([edges, bisectors]), np.pad(rim, (0, len(bisectors)), constant_values=-1)


def headlands(closed: Mask) -> tuple[Array, Array]:
    """(n, 2) indices of the closed cells' convex corners, and the signs that point out to sea."""
    quarters = np.stack([closed[:-1, :-1], closed[:-1, 1:], closed[1:, :-1], closed[1:, 1:]])
    row, column = np.nonzero(quarters.sum(0, dtype=np.int8) == 1)
    seaward = np.array([(1.0, 1), (-1, 1), (1, -1), (-1, -1)])[quarters[:, row, column].argmax(0)]
    return np.stack([column, row], -1).astype(float) + 0.5, seaward


def _diagonals(nodes: Array, index: Array) -> Array:
    """(n,) about the diagonal of the cell at each index, in the plane."""
    last = np.array(nodes.shape[1::-1]) - 2
    column, row = np.clip(index, 0, last).astype(int).T
    step = nodes[row + 1, column + 1] - nodes[row, column]
    # A cell on the chart's seam has nodes at both of its ends.
    return np.asarray(
        np.hypot(np.where(abs(step[:, 0]) > 3 * EARTH_RADIUS, 0, step[:, 0]), step[:, 1])
    )


def _curvature(plane: Plane, ends: Array, diagonal: Array) -> Array:
    """How far the true border between two nodes may lie from the straight edge: d² sin φ / 6R."""
    if not plane.geographic:
        return np.zeros(len(ends))
    return np.asarray(
        diagonal**2 * np.tanh(abs(ends[:, 1]) / EARTH_RADIUS + 0.02) / 6 / EARTH_RADIUS
    )


def _bisectors(plane: Plane, nodes: Array, closed: Mask) -> Array:
    """(n, 5) the Voronoi edges between open and closed nodes."""
    from scipy.spatial import Voronoi

    coastal = _grown(closed) & _grown(~closed)
    if not coastal.any():
        return np.empty((0, 5))
    sites, dry = nodes[coastal] - nodes[coastal].mean(0), closed[coastal]
    far = 10 * np.ptp(sites, axis=0).max() * np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)])
    diagram = Voronoi(np.concatenate([sites, far]))
    pairs = diagram.ridge_points
    kind = np.append(dry, [-1] * 4)[pairs]
    index = np.argwhere(coastal)[:, ::-1]
    # Other pairs face each other only beyond the rim, or across water or land that was left out.
    chosen = np.flatnonzero((kind.min(1) == 0) & (kind.max(1) == 1))
    chosen = chosen[abs(index[pairs[chosen, 0]] - index[pairs[chosen, 1]]).max(1) <= 3]
    ends = diagram.vertices[np.array(diagram.ridge_vertices)[chosen]]
    middle = sites[pairs[chosen]].mean(1, keepdims=True)
    diagonal = _diagonals(nodes, index[pairs[chosen, 0]])
    reach = np.maximum(np.linalg.norm(ends - middle, axis=-1), 1e-30)
    ends = middle + (ends - middle) * np.minimum(2 * diagonal[:, None] / reach, 1)[..., None]
    ends = (ends + nodes[coastal].mean(0)).reshape(-1, 4)
    return np.column_stack([ends, _curvature(plane, ends, diagonal)])


def _grown(mask: Mask) -> Mask:
    """The nodes within three steps of the mask."""
    for _ in range(3):
        padded = np.pad(mask, 1)
        across = padded[:, :-2] | padded[:, 1:-1] | padded[:, 2:]
        mask = across[:-2] | across[1:-1] | across[2:]
    return mask
