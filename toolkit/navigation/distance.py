"""Distance through water, ignoring currents."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from toolkit.ocean.grid import Array

# Each move as (columns, rows), with the cells beside its ends that it touches on the way.
_MOVES = {
    (1, 0): [],
    (0, 1): [],
    (1, 1): [(1, 0), (0, 1)],
    (-1, 1): [(-1, 0), (0, 1)],
    (2, 1): [(1, 0), (1, 1)],
    (-2, 1): [(-1, 0), (-1, 1)],
    (1, 2): [(0, 1), (1, 1)],
    (-1, 2): [(0, 1), (-1, 1)],
}


def water_distance(
    water: NDArray[np.bool_], metric: Array, sources: ArrayLike
) -> tuple[Array, Array]:
    """Shortest ways over cell centres, in sixteen directions; at most 3% too long.

    Args:
        water: (rows, columns).
        metric: (rows, columns, 2, 2) displacement for each step of (column, row).
        sources: (count, 2) fractional (column, row), each in a water cell.

    Returns:
        (count, rows, columns) distance, infinite where the water does not reach; and
        (count, rows, columns, 2) unit vectors along the way back, zero there and at the source.
    """
    rows, columns = water.shape
    padded = np.pad(water, 2)
    flat_metric = metric.reshape(-1, 2, 2)
    tails, heads, lengths = [], [], []
    for move, touched in _MOVES.items():
        cells = [padded[2 + j : 2 + j + rows, 2 + i : 2 + i + columns] for i, j in (move, *touched)]
        tail = np.flatnonzero(np.logical_and.reduce([water, *cells])).astype(np.int32)
        tails.append(tail)
        heads.append(tail + move[1] * columns + move[0])
        lengths.append(np.linalg.norm(flat_metric[tail] @ np.array(move, float), axis=-1))
    edges = np.concatenate(lengths), (np.concatenate(tails), np.concatenate(heads))
    column, row = np.rint(sources).astype(int).T
    distance, previous = dijkstra(
        csr_array(edges, shape=(water.size, water.size)),
        directed=False,
        indices=row * columns + column,
        return_predecessors=True,
    )
    cell = np.arange(water.size)
    back = np.where(previous < 0, cell, previous)
    back = np.take_along_axis(back, back, 1)  # Two moves give finer directions than one.
    step = np.stack([back % columns - cell % columns, back // columns - cell // columns], -1)
    way = np.einsum("cij,scj->sci", flat_metric, step)
    way /= np.linalg.norm(way, axis=-1, keepdims=True).clip(1e-12)
    return distance.reshape(-1, rows, columns), way.reshape(-1, rows, columns, 2)
