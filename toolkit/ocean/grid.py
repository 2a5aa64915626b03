"""A model's own grid: positions to indices and back, and the local metric."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from scipy.spatial import KDTree

EARTH_RADIUS = 6_371_008.8
"""Mean radius, m."""

Array = NDArray[np.float64]

_SAMPLE_NODES = 100_000
"""Searches and statistics on a larger grid use about this many of its nodes."""


@dataclass(frozen=True, eq=False)
class Grid:
    """Nodes in rows and columns, at least two of each.

    A *position* is (..., 2) with x first: (longitude, latitude) in degrees on a geographic grid,
    else metres. An *index* is (..., 2) fractional (column, row), whole at the nodes.
    """

    x: Array
    """(rows, columns) longitude, without a jump at the antimeridian if rectilinear; or metres."""
    y: Array
    """(rows, columns) latitude, or metres."""
    geographic: bool

    @classmethod
    def from_axes(cls, x: ArrayLike, y: ArrayLike, *, geographic: bool) -> "Grid":
        """The rectilinear grid with these ascending axes."""
        columns, rows = np.meshgrid(np.asarray(x, float), np.asarray(y, float), copy=False)
        return cls(columns, rows, geographic)

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return self.x.shape[0], self.x.shape[1]

    @cached_property
    def rectilinear(self) -> bool:
        """Whether x ascends along columns alone and y along rows alone."""
        from_axes = self.x.strides[0] == self.y.strides[1] == 0
        separable = from_axes or ((self.x == self.x[:1]).all() and (self.y == self.y[:, :1]).all())
        return bool(separable and self.x[0, 0] < self.x[0, 1] and self.y[0, 0] < self.y[1, 0])

    def position(self, index: ArrayLike) -> Array:
        """Positions at fractional indices, continued linearly beyond the edge."""
        index = np.asarray(index, float)
        if self.rectilinear:
            x = extrapolate(index[..., 0], np.arange(self.shape[1]), self.x[0])
            y = extrapolate(index[..., 1], np.arange(self.shape[0]), self.y[:, 0])
            return np.stack([x, y], -1)
        point = self._patch(index)[0]
        if not self.geographic:
            return point
        longitude = np.arctan2(point[..., 1], point[..., 0])
        latitude = np.arctan2(point[..., 2], np.hypot(point[..., 0], point[..., 1]))
        return np.degrees(np.stack([longitude, latitude], -1))

    def index(self, position: ArrayLike) -> Array:
        """Fractional indices of positions; see `covers` for those that lie outside."""
        position = np.asarray(position, float)
        if not self.rectilinear:
            return self._invert(position)
        x = position[..., 0]
        if self.geographic:
            middle = (self.x[0, 0] + self.x[0, -1]) / 2
            x = x - 360 * np.round((x - middle) / 360)
        column = extrapolate(x, self.x[0], np.arange(self.shape[1]))
        row = extrapolate(position[..., 1], self.y[:, 0], np.arange(self.shape[0]))
        return np.stack([column, row], -1)

    def covers(self, index: ArrayLike) -> NDArray[np.bool_]:
        """Whether fractional indices lie within the outermost nodes."""
        index = np.asarray(index, float)
        last = np.array(self.shape[::-1]) - 1
        return np.asarray(((index >= -1e-9) & (index <= last + 1e-9)).all(-1))

    @cached_property
    def metric(self) -> Array:
        """(rows, columns, 2, 2) metres (east, north) gained per step of (column, row).

        `metric @ index_step` is a displacement in metres: it holds both spacing and rotation.
        """
        return self.metric_at(np.arange(self.shape[0])[:, None], np.arange(self.shape[1]))

    def metric_at(self, row: ArrayLike, column: ArrayLike) -> Array:
        """(..., 2, 2) the `metric` at some nodes, by central differences."""
        row, column = np.asarray(row), np.asarray(column)
        below, above = np.maximum(row - 1, 0), np.minimum(row + 1, self.shape[0] - 1)
        left, right = np.maximum(column - 1, 0), np.minimum(column + 1, self.shape[1] - 1)
        across = (self._node(row, right) - self._node(row, left)) / (right - left)[..., None]
        up = (self._node(above, column) - self._node(below, column)) / (above - below)[..., None]
        steps = np.stack([across, up], -1)
        if not self.geographic:
            return steps
        return np.asarray(EARTH_RADIUS * _east_north(self._at(row, column)) @ steps)

    @cached_property
    def cell_size(self) -> float:
        """The median over nodes of a cell's shorter side, m."""
        metric = self.metric_at(*self._sample)
        return float(np.median(np.linalg.norm(metric, axis=-2).min(-1)))

    @cached_property
    def _stride(self) -> int:
        return math.ceil(math.sqrt(self.x.size / _SAMPLE_NODES))

    @cached_property
    def _sample(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Rows (n, 1) and columns (m,) of evenly spread nodes: all, on a small grid."""
        rows, columns = (np.arange(0, n, self._stride) for n in self.shape)
        return rows[:, None], columns

    @cached_property
    def _tree(self) -> "KDTree":
        from scipy.spatial import KDTree

        nodes = self._node(*self._sample)
        return KDTree(nodes.reshape(-1, nodes.shape[-1]), balanced_tree=False)

    @cached_property
    def _nodes(self) -> Array:
        return self._embed(np.stack([self.x, self.y], -1))

    def _at(self, row: NDArray[np.intp], column: NDArray[np.intp]) -> Array:
        return np.stack([self.x[row, column], self.y[row, column]], -1)

    def _node(self, row: NDArray[np.intp], column: NDArray[np.intp]) -> Array:
        """Embedded nodes. A large grid is embedded only where it is asked for."""
        return self._nodes[row, column] if self._stride == 1 else self._embed(self._at(row, column))

    def _patch(self, index: Array) -> tuple[Array, Array, Array]:
        """The embedded point at indices, and its derivatives by column and by row."""
        column, row = _corner(index, self.shape)
        across, up = (index[..., 0] - column)[..., None], (index[..., 1] - row)[..., None]
        low, high = self._node(row, column), self._node(row + 1, column)
        along_low = self._node(row, column + 1) - low
        twist = self._node(row + 1, column + 1) - high - along_low
        by_row = high - low + across * twist
        return low + across * along_low + up * by_row, along_low + up * twist, by_row

    def _embed(self, position: Array) -> Array:
        """Points in a space without seams or poles: unit vectors, or the plane itself."""
        if not self.geographic:
            return position
        lon, lat = np.radians(position[..., 0]), np.radians(position[..., 1])
        return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], -1)

    def _invert(self, position: Array) -> Array:
        """Newton's method on `position`, from the nearest node."""
        target = self._embed(position)
        row, column = np.divmod(self._tree.query(target)[1], len(self._sample[1]))
        nearest = self._stride * np.stack([column, row], -1).astype(float)
        plane = _east_north(position) if self.geographic else np.eye(2)
        reach = 8 * self._stride
        index = nearest
        for _ in range(12):
            here, by_column, by_row = self._patch(index)
            system = plane @ np.stack([by_column, by_row, target - here], -1)
            (a, b, east), (c, d, north) = np.moveaxis(system, (-2, -1), (0, 1))
            area = np.where(a * d == b * c, np.inf, a * d - b * c)
            step = np.stack([d * east - b * north, a * north - c * east], -1) / area[..., None]
            index, before = np.clip(index + step, nearest - reach, nearest + reach), index
            if (abs(index - before) < 1e-10).all():
                break
        # Far from the grid, the search may stop inside it, or at the antipode.
        astray = np.linalg.norm(target - here, axis=-1) > np.linalg.norm(
            by_column + by_row, axis=-1
        )
        return np.where((astray & self.covers(index))[..., None], -float(reach), index)


def wrap_degrees(angle: ArrayLike) -> Array:
    """The same longitude, or difference of longitudes, in [-180, 180)."""
    return (np.asarray(angle, float) + 180) % 360 - 180


def _corner(index: Array, shape: tuple[int, ...]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Column and row of the first corner of the cell that holds each index, or is nearest."""
    corner = np.clip(np.floor(index), 0, np.array(shape[1::-1]) - 2).astype(np.intp)
    return corner[..., 0], corner[..., 1]


def bilinear(values: NDArray[np.floating], index: Array) -> Array:
    """Interpolate (rows, columns, ...) values at (..., 2) indices, linearly beyond the edge too."""
    column, row = _corner(index, values.shape)
    trailing = (..., *[None] * (values.ndim - 2))
    across, up = (index[..., 0] - column)[trailing], (index[..., 1] - row)[trailing]
    below = values[row, column] * (1 - across) + values[row, column + 1] * across
    above = values[row + 1, column] * (1 - across) + values[row + 1, column + 1] * across
    return np.asarray(below * (1 - up) + above * up)


def extrapolate(at: Array, known: NDArray[np.number], values: NDArray[np.number]) -> Array:
    """Like `np.interp`, but continued linearly beyond the ends."""
    left = np.clip(np.searchsorted(known, at) - 1, 0, len(known) - 2)
    share = (at - known[left]) / (known[left + 1] - known[left])
    return np.asarray(values[left] + share * (values[left + 1] - values[left]), float)


def _east_north(position: Array) -> Array:
    """(..., 2, 3) unit vectors pointing east and north at (longitude, latitude)."""
    lon, lat = np.radians(position[..., 0]), np.radians(position[..., 1])
    east = np.stack([-np.sin(lon), np.cos(lon), np.zeros_like(lon)], -1)
    north = np.stack([-np.sin(lat) * np.cos(lon), -np.sin(lat) * np.sin(lon), np.cos(lat)], -1)
    return np.stack([east, north], -2)
