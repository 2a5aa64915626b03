"""Where a vessel may go in a field: its currents and everything to keep off, ready for kernels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from toolkit.ocean.cells import Mask, headlands, outline
from toolkit.ocean.field import Field
from toolkit.ocean.grid import EARTH_RADIUS, Array, bilinear
from toolkit.ocean.legs import Sea
from toolkit.ocean.plane import HIGHEST_LATITUDE, Plane, divide
from toolkit.ocean.shore import Shore, file_edges, gaps

if TYPE_CHECKING:
    from toolkit.ocean.zones import ChartedZones, Zone

DECIMALS = 5
"""Of a degree in a waypoint: about a metre, and exact in every format, DDMM.MMMM included."""

LEAST_BERTH = 2.0
"""Metres kept off land even without clearance: a receiver may store waypoints less exactly."""


@dataclass(frozen=True, eq=False)
class Waters:
    """A field, and the rules of where to go in it."""

    field: Field
    meridian: float = 0.0
    """A longitude near the passage; the chart of a grid round a pole is cut opposite to it."""
    clearance: float = 0.0
    """Metres to keep off land, ice, shallows and zones."""
    least_depth: float | None = None
    zones: Sequence["Zone"] = ()

    @cached_property
    def plane(self) -> Plane:
        """The plane in which legs are straight."""
        grid = self.field.grid
        middle = (grid.x[0, 0] + grid.x[0, -1]) / 2
        return Plane(grid.geographic, float(middle if grid.rectilinear else self.meridian))

    @cached_property
    def sea(self) -> Sea:
        """The currents, with the coarsest integration that the planner uses."""
        grid = self.field.grid
        points = self.plane.point(np.stack([grid.x, grid.y], -1), wrap=not grid.rectilinear)
        return Sea(
            nodes=np.dstack([points, self.plane.scale(points[..., 1])]),
            current=np.require(self.field.surface_current, np.float32, ["C", "W"]),
            seconds=np.array(self.field.seconds, float),
            end=self.field.last_second,
            stride=1.0,
            reserve=0.02,
        )

    @cached_property
    def closures(self) -> dict[str, Mask]:
        """(rows, columns) nodes whose cells are closed, by what a position there is said to be."""
        field = self.field
        closures = {"on land": field.land}
        if field.ice is not None:
            closures["in sea ice"] = field.ice
        if self.least_depth is not None and field.bathymetry is not None:
            shallow = ~(field.bathymetry >= self.least_depth)
            closures[f"in water shallower than {self.least_depth:g} m"] = shallow
        if field.grid.geographic:
            closures["too near the pole"] = self.off_chart
        return closures

    @cached_property
    def off_chart(self) -> Mask:
        """(rows, columns) nodes near a pole, or on the meridian along which the chart is cut."""
        off = abs(self.field.grid.y) > HIGHEST_LATITUDE
        if not self.field.grid.rectilinear:
            x = self.sea.nodes[..., 0]
            torn = np.ptp([x[1:, 1:], x[1:, :-1], x[:-1, 1:], x[:-1, :-1]], axis=0) > EARTH_RADIUS
            torn = np.pad(torn, 1)
            off |= torn[1:, 1:] | torn[1:, :-1] | torn[:-1, 1:] | torn[:-1, :-1]
        return np.asarray(off)

    @cached_property
    def closed(self) -> Mask:
        """(rows, columns) nodes whose cells are closed for any reason."""
        return np.asarray(np.logical_or.reduce(list(self.closures.values())))

    @cached_property
    def spacing(self) -> Array:
        """The usual length in the plane of a step along a row, and along a column."""
        stride = max(self.closed.shape) // 64 + 1
        nodes = self.sea.nodes[..., :2]
        some = nodes[:-1:stride, :-1:stride]
        steps = nodes[:-1:stride, 1::stride] - some, nodes[1::stride, :-1:stride] - some
        return np.array([np.median(np.linalg.norm(step, axis=-1)) for step in steps])

    @cached_property
    def charted_zones(self) -> "ChartedZones | None":
        """The zones that reach this field, in the plane."""
        if not self.zones:
            return None
        from toolkit.ocean.zones import chart_zones

        nodes = self.sea.nodes[..., :2].reshape(-1, 2)
        pad = self.berth(abs(nodes[:, 1]).max()) + self.spacing.max()
        return chart_zones(self.zones, self.plane, nodes.min(0) - pad, nodes.max(0) + pad)

    @cached_property
    def edges(self) -> Array:
        """(n, 5) the edges of closed cells, the grid's rim and the zones, with their berths."""
        edges = outline(self.field.grid, self.plane, self.sea.nodes[..., :2], self.closed)[0]
        if self.charted_zones is not None:
            drawn = self.charted_zones.edges(self.spacing.min())
            edges = np.concatenate([edges, np.pad(drawn, ((0, 0), (0, 1)))])
        edges[:, 4] += self.berth(abs(edges[:, [1, 3]]).max(1))
        return edges

    def berth(self, y: ArrayLike) -> Array:
        """The clearance in units of the plane, at ordinates y."""
        if not self.plane.geographic:
            return np.full(np.shape(y), max(self.clearance, 1e-6 * self.spacing.min()))
        metres = self.clearance + LEAST_BERTH
        poleward = np.abs(y) + np.minimum(metres / self.plane.scale(y), EARTH_RADIUS / 10)
        return metres / self.plane.scale(poleward)

    def shore(self, stops: Array) -> Shore:
        """The edges, with their berths narrowed just where one of (n, 4) stops lies within them."""
        edges = self.edges
        for stop in stops[:, :2]:
            near = gaps(edges, stop) <= 1.02 * edges[:, 4]
            if near.any():
                pieces = np.concatenate([_in_pieces(edge) for edge in edges[near]])
                room, berths = gaps(pieces, stop), pieces[:, 4]
                narrowed = np.minimum(np.maximum(0.9 * room.min(), room / 2), berths)
                pieces[:, 4] = np.where(room <= 1.02 * berths, narrowed, berths)
                edges = np.concatenate([edges[~near], pieces])
        return file_edges(edges, self.spacing.max(), geographic=self.plane.geographic)

    def turning_marks(self, apart: float) -> Array:
        """(n, 4) marks just off each headland, and round the zones at most `apart`."""
        corner, seaward = headlands(self.closed)
        nodes = self.sea.nodes[..., :2]
        point = bilinear(nodes, corner)
        sides = [np.linalg.norm(bilinear(nodes, corner + s / 2) - point, axis=1) for s in np.eye(2)]
        spare = 0.015 if self.field.grid.rectilinear else 0.04
        off = self.berth(point[:, 1])[:, None] / (2 * np.stack(sides, -1)) + spare
        index = corner + seaward * off
        marks = np.hstack([bilinear(nodes, index), index])
        if self.charted_zones is not None:
            around = self.charted_zones.skirt(self.berth, self.spacing.min() / 200, apart)
            marks = np.concatenate([marks, self.marks(self.plane.position(around))])
        return marks[self.field.grid.covers(marks[:, 2:])]

    def marks(self, positions: ArrayLike) -> Array:
        """(n, 4) marks at (n, 2) positions."""
        return np.hstack([self.plane.point(positions), self.field.grid.index(positions)])

    def rounded(self, marks: Array) -> Array:
        """Marks moved to the positions that a waypoint file can hold."""
        if not self.plane.geographic:
            return marks
        position = self.plane.position(marks[..., :2]).round(DECIMALS)
        return np.concatenate([self.plane.point(position, wrap=False), marks[..., 2:]], -1)

    def obstacles(self, positions: ArrayLike) -> NDArray[np.object_]:
        """(n,) why each of (n, 2) positions is closed, as in "the start is ..."; "" if open."""
        grid, marks = self.field.grid, self.marks(positions)
        reasons = np.full(len(marks), "", object)
        if self.charted_zones is not None:
            reasons[:] = self.charted_zones.describe(marks[:, :2])
        last = np.array(grid.shape[::-1]) - 1
        rounded = np.clip(np.rint(marks[:, 2:]), 0, last).astype(int)
        steps = np.stack(np.meshgrid(*[np.arange(-3, 4)] * 2), -1).reshape(-1, 2)
        around = np.clip(rounded[:, None] + steps, 0, last)
        nodes = self.sea.nodes[around[..., 1], around[..., 0], :2]
        nearest = around[
            range(len(marks)), self.plane.distance(nodes, marks[:, None, :2]).argmin(1)
        ]
        for reason, mask in reversed(self.closures.items()):
            reasons[mask[tuple(rounded.T[::-1])] | mask[tuple(nearest.T[::-1])]] = reason
        reasons[~grid.covers(marks[:, 2:])] = "beyond the outermost nodes"
        return reasons


def peak_current(field: Field) -> float:
    """The strongest current anywhere in a field, m/s."""
    frames = field.surface_current
    return max(float(np.hypot(frame[..., 0], frame[..., 1]).max()) for frame in frames)


def _in_pieces(edge: Array) -> Array:
    """An edge cut into pieces about as long as its berth."""
    ends = edge[:4].reshape(2, 2)
    points = divide(ends, min(np.linalg.norm(ends[1] - ends[0]) / max(edge[4], 1e-30), 32))
    return np.column_stack([points[:-1], points[1:], np.full(len(points) - 1, edge[4])])
