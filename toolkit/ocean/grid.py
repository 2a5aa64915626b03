"""A model's own grid: positions to indices and back, and the local metric."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

EARTH_RADIUS = 6_371_008.8
"""Mean radius, m."""

Array = NDArray[np.float64]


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
        separable = (self.x == self.x[:1]).all() and (self.y == self.y[:, :1]).all()
        return bool(separable and self.x[0, 0] < self.x[0, 1] and self.y[0, 0] < self.y[1, 0])

    def position(self, index: ArrayLike) -> Array:
        """Positions at fractional indices, continued linearly beyond the edge."""
        index = np.asarray(index, float)
        if self.rectilinear:
            x = _extrapolate(index[..., 0], np.arange(self.shape[1]), self.x[0])
            y = _extrapolate(index[..., 1], np.arange(self.shape[0]), self.y[:, 0])
            return np.stack([x, y], -1)
        point = bilinear(self._nodes, index)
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
        column = _extrapolate(x, self.x[0], np.arange(self.shape[1]))
        row = _extrapolate(position[..., 1], self.y[:, 0], np.arange(self.shape[0]))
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
        steps = np.stack(np.gradient(self._nodes, axis=(1, 0)), -1)
        if not self.geographic:
            return steps
        return np.asarray(EARTH_RADIUS * _east_north(np.stack([self.x, self.y], -1)) @ steps)

    @cached_property
    def cell_size(self) -> float:
        """The median over nodes of a cell's shorter side, m."""
        return float(np.median(np.linalg.norm(self.metric, axis=-2).min(-1)))

    @cached_property
    def _nodes(self) -> Array:
        return self._embed(np.stack([self.x, self.y], -1))

    def _embed(self, position: Array) -> Array:
        """Points in a space without seams or poles: unit vectors, or the plane itself."""
        if not self.geographic:
            return position
        lon, lat = np.radians(position[..., 0]), np.radians(position[..., 1])
        return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], -1)

    def _invert(self, position: Array) -> Array:
        """Newton's method on `position`, from the nearest node."""
        from scipy.spatial import KDTree

        if "_tree" not in self.__dict__:
            self.__dict__["_tree"] = KDTree(self._nodes.reshape(-1, self._nodes.shape[-1]))
        target = self._embed(position)
        row, column = np.unravel_index(self.__dict__["_tree"].query(target)[1], self.shape)
        nearest = np.stack([column, row], -1).astype(float)
        plane = _east_north(position) if self.geographic else np.eye(2)
        index = nearest
        for _ in range(6):
            here = bilinear(self._nodes, index)
            slope = np.stack(
                [bilinear(self._nodes, index + 1e-4 * s) - here for s in np.eye(2)], -1
            )
            step = np.linalg.pinv(plane @ slope / 1e-4) @ plane @ (target - here)[..., None]
            index = np.clip(index + step[..., 0], nearest - 3, nearest + 3)
        # The antipode solves the same equations.
        behind = self.geographic & ((bilinear(self._nodes, index) * target).sum(-1) < 0)
        return np.where(behind[..., None], -3.0, index)


def bilinear(values: NDArray[np.floating], index: Array) -> Array:
    """Interpolate (rows, columns, ...) values at (..., 2) indices, linearly beyond the edge too."""
    corner = np.clip(np.floor(index), 0, np.array(values.shape[1::-1]) - 2).astype(int)
    column, row = corner[..., 0], corner[..., 1]
    trailing = (..., *[None] * (values.ndim - 2))
    across, up = (index[..., 0] - column)[trailing], (index[..., 1] - row)[trailing]
    below = values[row, column] * (1 - across) + values[row, column + 1] * across
    above = values[row + 1, column] * (1 - across) + values[row + 1, column + 1] * across
    return np.asarray(below * (1 - up) + above * up)


def _extrapolate(at: Array, known: NDArray[np.number], values: NDArray[np.number]) -> Array:
    left = np.clip(np.searchsorted(known, at) - 1, 0, len(known) - 2)
    share = (at - known[left]) / (known[left + 1] - known[left])
    return np.asarray(values[left] + share * (values[left + 1] - values[left]), float)


def _east_north(position: Array) -> Array:
    """(..., 2, 3) unit vectors pointing east and north at (longitude, latitude)."""
    lon, lat = np.radians(position[..., 0]), np.radians(position[..., 1])
    east = np.stack([-np.sin(lon), np.cos(lon), np.zeros_like(lon)], -1)
    north = np.stack([-np.sin(lat) * np.cos(lon), -np.sin(lat) * np.sin(lon), np.cos(lat)], -1)
    return np.stack([east, north], -2)
