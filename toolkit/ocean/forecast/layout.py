"""The tracer grid in the order that fields hold it, and the windows that are cut from it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from toolkit.errors import BadInput
from toolkit.ocean.forecast.mesh import Mesh
from toolkit.ocean.forecast.storage import Flags, Indices
from toolkit.ocean.grid import Array, Grid, extrapolate, wrap_degrees
from toolkit.settings.notation import LatLon

MOST_NODES = 100_000_000
"""The largest grid with two-dimensional coordinates, which have to be read whole."""


@dataclass(frozen=True)
class Layout:
    """The grid of a forecast, and where each of its rows and columns is stored."""

    grid: Grid
    rows: Indices
    columns: Indices
    stored_shape: tuple[int, int]
    wraps: bool
    """Whether the last column is followed by the first."""
    holes: Flags | None = None
    """(rows, columns) nodes whose positions the file left out. They are land."""

    @classmethod
    def of(cls, mesh: Mesh) -> "Layout":
        """The layout of a mesh's nodes."""
        if not (mesh.separable and mesh.projection is None) and math.prod(mesh.shape) > MOST_NODES:
            raise BadInput(
                f"the grid of {mesh.x.file.name} is past the limit of {MOST_NODES:,} nodes: "
                "download a smaller region"
            )
        return cls.of_nodes(*mesh.nodes(*map(np.arange, mesh.shape)), mesh.x.file.name)

    @classmethod
    def of_nodes(cls, lon: Array, lat: Array, source: str) -> "Layout":
        """The layout of longitudes and latitudes that broadcast to (rows, columns)."""
        shape = lat.shape[0], lon.shape[1]
        if min(shape) < 2:
            raise BadInput(
                f"{source} has {shape[1]} × {shape[0]} nodes: download an area of at least 2 × 2"
            )
        holes = np.isnan(lon) if lon.shape == lat.shape and np.isnan(lon).any() else None
        if holes is not None:
            lon, lat = _fill_holes(lon, lat, source)
        if lon.shape != lat.shape or _separable(lon, lat):
            rows, y = _latitudes(lat[:, 0], source)
            columns, x, wraps = _longitudes(lon[0], source)
            grid = Grid.from_axes(x, y, geographic=True)
        else:
            period = _period(lon, lat)
            rows, columns, wraps = np.arange(shape[0]), np.arange(period or shape[1]), bool(period)
            grid = Grid(lon[:, : len(columns)], lat[:, : len(columns)], geographic=True)
        holes = None if holes is None else holes[np.ix_(rows, columns)]
        return cls(grid, rows, columns, shape, wraps, holes)

    def stored_index(self, position: Array) -> Array:
        """(..., 2) fractional (row, column) of positions, in the order of the file."""
        index = self.grid.index(position)
        found = []
        for at, stored in ((index[..., 1], self.rows), (index[..., 0], self.columns)):
            node = np.clip(np.rint(at), 0, len(stored) - 1).astype(int)
            found.append(stored[node] + (at - node) * np.sign(np.median(np.diff(stored))))
        return np.stack(found, -1)

    def whole(self, side: int | None = None) -> "Window":
        """All of the grid, thinned to at most `side` nodes each way."""
        stride = math.ceil(max(self.grid.shape) / side) if side else 1
        rows, columns = (np.arange(0, n, min(stride, n - 1)) for n in self.grid.shape)
        return Window(self, rows, columns, thinned=stride > 1)

    def around(self, points: Sequence[LatLon], margin: float) -> "Window":
        """The box that holds the points and `margin` metres beyond them along both axes."""
        height, width = self.grid.shape
        index = self.grid.index([(point.lon, point.lat) for point in points])
        column, row = np.clip(np.rint(index), 0, (width - 1, height - 1)).astype(int).T
        if self.wraps:  # Cut the circle at the widest gap between the points.
            ring = np.sort(column)
            first = ring[np.argmax(np.diff(ring, prepend=ring[-1] - width))]
            column = np.where(column < first, column + width, column)
        rows, columns = [], []
        for j, i in zip(row, column, strict=True):
            line = np.arange(width) + (i - width // 2 if self.wraps else 0)
            across = self.grid.metric_at(j, line % width)[:, :, 0]
            up = self.grid.metric_at(np.arange(height), i % width)[:, :, 1]
            columns += [line[0] + end for end in _reach(across, i - line[0], margin)]
            rows += _reach(up, j, margin)
        low, high = min(columns), max(columns)
        spare = max(high - low + 1 - width, 0)
        return Window(
            self,
            np.arange(min(rows), max(rows) + 1),
            np.arange(low + spare // 2, high + 1 - (spare - spare // 2)) % width,
        )


@dataclass(frozen=True)
class Window:
    """Some rows and columns of a layout's grid."""

    layout: Layout
    rows: Indices
    columns: Indices
    thinned: bool = False
    """Whether nodes are skipped, as in an overview."""

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return len(self.rows), len(self.columns)

    @property
    def stored(self) -> tuple[Indices, Indices]:
        """The rows and columns as the file counts them."""
        return self.layout.rows[self.rows], self.layout.columns[self.columns]

    @cached_property
    def grid(self) -> Grid:
        """The window's own grid, with longitudes that run on across a seam."""
        whole = self.layout.grid
        if whole.rectilinear:
            x = whole.x[0, self.columns] + 360 * (self.columns < self.columns[0])
            x -= 360 * (x[-1] > 360 and self.layout.wraps)
            return Grid.from_axes(x, whole.y[self.rows, 0], geographic=True)
        nodes = np.ix_(self.rows, self.columns)
        return Grid(whole.x[nodes], whole.y[nodes], geographic=True)

    def heading(self) -> Array:
        """(rows, columns) radians anticlockwise from east to the direction of rising columns."""
        step = self.layout.grid.metric_at(self.rows[:, None], self.columns)[..., 0]
        return np.arctan2(step[..., 1], step[..., 0])


def _reach(steps: Array, start: int, margin: float) -> list[int]:
    """The first nodes past `margin` on either side of node `start`, given (n, 2) steps in m."""
    lengths = np.linalg.norm(steps, axis=-1)
    distance = np.cumsum(lengths) - lengths / 2
    low, high = np.searchsorted(distance, distance[start] + np.array([-margin, margin]))
    return [max(int(low) - 2, 0), min(int(high) + 1, len(steps) - 1)]


def _latitudes(stored: Array, source: str) -> tuple[Indices, Array]:
    steps = np.diff(stored)
    if not (abs(stored) <= 90.001).all() or not ((steps > 0).all() or (steps < 0).all()):
        raise BadInput(
            f"the latitudes of {source} run from {stored[0]:g} to {stored[-1]:g}, but must rise "
            "or fall steadily within ±90°: check that they are degrees, and not the longitudes"
        )
    order = np.argsort(stored)
    return order, stored[order]


def _longitudes(stored: Array, source: str) -> tuple[Indices, Array, bool]:
    """Columns in eastward order without repeats, their longitudes, and whether they close."""
    steady = len(set(np.sign(np.diff(stored)))) == 1
    x = stored if steady else np.unwrap(stored, period=360)
    steps = np.diff(x)
    if not (abs(stored) <= 720).all() or not ((steps > 0).all() or (steps < 0).all()):
        raise BadInput(f"the longitudes of {source} must be degrees that rise or fall steadily")
    step = float(np.median(abs(steps)))
    order = np.argsort(x)
    order = order[x[order] < x.min() + 360 - step / 2]
    x = x[order]
    # The widest gap is the grid's outside, even where a sorted Pacific region has it in the middle.
    gaps = np.diff(x, prepend=x[-1] - 360)
    first = int(np.argmax(gaps))
    if gaps[first] < 1.5 * max(gaps[first - 1], gaps[(first + 1) % len(x)]):
        return order, x, True
    return np.roll(order, -first), np.r_[x[first:], x[:first] + 360], False


def _separable(lon: Array, lat: Array) -> bool:
    """Whether two-dimensional coordinates only repeat an eastward and a north-south axis."""
    east, north = wrap_degrees(np.diff(lon[0])), abs(np.diff(lat[:, 0]))
    some = np.s_[:: len(lon) // 100 + 1]
    return bool(
        east.min() > 0
        and abs(wrap_degrees(lon[some] - lon[0])).max() <= east.min() / 1000
        and abs(lat[some] - lat[some, :1]).max() <= north.min() / 1000
    )


def _period(lon: Array, lat: Array) -> int:
    """After how many columns a curvilinear grid comes round again; zero if it does not."""
    x, y = lon[len(lon) // 2], lat[len(lat) // 2]

    def apart(column: int) -> float:
        east = wrap_degrees(x[column] - x[0]) * math.cos(math.radians(y[0]))
        return float(np.hypot(east, y[column] - y[0]))

    if len(x) < 12:
        return 0
    repeats = next((n for n in (2, 1) if apart(-n) < apart(1) / 4), 0)
    return len(x) - repeats if repeats or apart(-1) < 1.5 * apart(1) else 0


def _fill_holes(lon: Array, lat: Array, source: str) -> tuple[Array, Array]:
    """Continue the grid across nodes without a position: along rows, then along columns."""
    for x, y in ((lon, lat), (lon.T, lat.T)):
        for line in np.flatnonzero(np.isnan(x).any(1)):
            known, absent = np.flatnonzero(~np.isnan(x[line])), np.flatnonzero(np.isnan(x[line]))
            if len(known) > 1:
                at = absent.astype(float)
                x[line, absent] = extrapolate(at, known, np.unwrap(x[line, known], period=360))
                y[line, absent] = extrapolate(at, known, y[line, known]).clip(-90, 90)
    if np.isnan(lon).any():
        raise BadInput(f"the longitudes and latitudes of {source} are missing, or not degrees")
    return lon, lat
