"""The survey grounds: a forecast's own cells, currents and depths, and ways through them.

Here a *point* is a complex number in the plane in which legs are straight.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from toolkit.ocean.field import Field
from toolkit.ocean.grid import Array
from toolkit.ocean.plane import Plane
from toolkit.ocean.shore import Shore, file_edges
from toolkit.ocean.zones import ChartedZones
from toolkit.sampling.flight import Craft, Water, fly, open_links
from toolkit.sampling.twin import water_column
from toolkit.settings.survey import Platform

Points = NDArray[np.complex128]

_MOST_PIECES = 2000
_DETOUR = 1.04
"""By how much a path along the nodes' rows, columns and diagonals is longer, on average."""


def safe_floor(forecast: Field, altitude: float) -> Array:
    """(rows, columns) the deepest level with a temperature, or `altitude` above the bed if less."""
    temperature, depths = water_column(forecast)
    wet = np.logical_and.accumulate(np.isfinite(temperature[0]).all(0))
    floor = np.where(wet, depths[:, None, None], 0.0).max(0)
    if forecast.bathymetry is not None:
        # A lone level tells nothing of the water under it.
        known = floor if len(depths) > 1 else np.inf
        floor = np.minimum(known, forecast.bathymetry - altitude).clip(min=0)
    return np.where(forecast.land, np.inf, floor)


@dataclass(frozen=True, kw_only=True, eq=False)
class Grounds:
    """Where a fleet may go."""

    field: Field
    """With one member's currents."""
    plane: Plane
    nodes: Array
    """(rows, columns, 3) as in `Water`."""
    floor: Array
    shore: Shore
    region: shapely.Geometry | None
    """The polygons to be surveyed, in the plane."""

    def position(self, point: Points) -> Array:
        """(..., 2) longitude and latitude."""
        return self.plane.position(np.stack([point.real, point.imag], -1))

    def in_region(self, point: Points) -> NDArray[np.bool_]:
        """Whether points are to be surveyed."""
        if self.region is None:
            return np.ones(point.shape, bool)
        return np.asarray(shapely.intersects_xy(self.region, point.real, point.imag))

    def craft(self, platform: Platform, seconds: float) -> Craft:
        """A platform that takes steps of so many seconds."""
        cells = (platform.speed + self._peak) * seconds / self.field.grid.cell_size
        frames = seconds / np.diff(self.field.seconds).min(initial=np.inf)
        pieces = min(math.ceil(max(1.5 * cells, 2 * frames, 4)), _MOST_PIECES)
        climb = math.inf if platform.glides else platform.climb * seconds
        return Craft(float(platform.speed), float(seconds), pieces, climb, platform.glides)

    def fly(
        self, craft: Craft, time: float, start: Points, depth: Array, target: Array, thrust: Points
    ) -> Array:
        """(beams, options, 5) ends as `flight.fly` gives them.

        `start` and `depth` are (beams,); the depths to make for and the throttles, as east plus i
        times north, broadcast to (beams, options).
        """
        index = self.field.grid.index(self.position(start))
        given = [part[:, None] for part in (start.real, start.imag, *index.T, depth)]
        orders = np.stack(np.broadcast_arrays(*given, target, thrust.real, thrust.imag), -1)
        ends, marks = np.empty((*orders.shape[:2], 5)), np.empty((craft.pieces + 1, 4))
        water = self._dive_mean if craft.glides else self._water
        legs, found = orders.reshape(-1, 8), ends.reshape(-1, 5)
        fly(water, self.shore, self._fence, craft, float(time), legs, marks, found)
        return ends

    @cached_property
    def links(self) -> tuple[NDArray[np.int64], Array]:
        """(links, 2) flat indices of neighbouring nodes with open water between, and the metres."""
        flat = np.arange(self.floor.size).reshape(self.floor.shape)
        sides = [(flat[:, :-1], flat[:, 1:]), (flat[:-1], flat[1:])]
        sides += [(flat[:-1, :-1], flat[1:, 1:]), (flat[:-1, 1:], flat[1:, :-1])]
        pairs = np.concatenate([np.stack(side, -1).reshape(-1, 2) for side in sides])
        pairs = pairs[~self.field.land.ravel()[pairs].any(1)]
        points, clear = self.nodes.reshape(-1, 3), np.empty(len(pairs))
        open_links(self.shore, points, pairs, clear)
        pairs = pairs[clear > 0]
        return pairs, self.plane.distance(points[pairs[:, 0], :2], points[pairs[:, 1], :2])

    @cached_property
    def _peak(self) -> float:
        return float(max(self._water.current.max(), -self._water.current.min()))

    @cached_property
    def _water(self) -> Water:
        field = self.field
        assert field.current is not None
        depths = np.zeros(1) if field.depths is None else field.depths
        current = np.require(field.current[0], np.float32, "CW")
        return Water(self.nodes, self.floor, current, np.array(field.seconds), np.array(depths))

    @cached_property
    def _dive_mean(self) -> Water:
        """With the mean current above each level, which is what carries a glider."""
        current, depths = self._water.current, self._water.depths
        mean, total = current.copy(), current[:, 0] * np.float32(depths[0])
        for level in range(1, len(depths)):
            half = np.float32(depths[level] - depths[level - 1]) / 2
            total += half * (current[:, level - 1] + current[:, level])
            mean[:, level] = total / depths[level]
        return self._water._replace(current=mean)

    @cached_property
    def _fence(self) -> Shore:
        if self.region is None:
            return self.shore.emptied()
        outline = ChartedZones(shapely.get_parts(self.region), []).edges(self.shore.side)
        edges = np.pad(outline, ((0, 0), (0, 1)), constant_values=self.shore.side / 1000)
        return file_edges(edges, self.shore.side, geographic=True)


class Approach:
    """About how far it is through open water to a point or an area."""

    def __init__(self, grounds: Grounds, goal: shapely.Geometry) -> None:
        self.grounds, self.goal = grounds, goal
        self._slack = 1.5 * grounds.field.grid.cell_size
        straight = self._straight(grounds.nodes[..., 0] + 1j * grounds.nodes[..., 1]).ravel()
        (pairs, metres), near = grounds.links, np.flatnonzero(straight <= self._slack)
        source = len(straight)
        ends = np.concatenate([pairs, np.stack([near, np.full_like(near, source)], -1)])
        lengths = np.append(metres / _DETOUR, straight[near] + 1)
        graph = coo_array((lengths, tuple(ends.T)), shape=(source + 1, source + 1)).tocsr()
        self._metres = dijkstra(graph, False, source)[:-1].reshape(grounds.floor.shape)

    def metres(self, point: Points) -> Array:
        """From each point; as the crow flies where the nodes around it lead nowhere."""
        grounds = self.grounds
        index = grounds.field.grid.index(grounds.position(point))
        corner = np.clip(index.astype(int), 0, np.array(self._metres.shape[::-1]) - 2)
        column, row = corner[..., :1] + [0, 1, 0, 1], corner[..., 1:] + [0, 0, 1, 1]
        x, y, scale = np.moveaxis(grounds.nodes[row, column], -1, 0)
        by_nodes = (self._metres[row, column] + scale * abs(x + 1j * y - point[..., None])).min(-1)
        by_nodes = np.where(by_nodes < np.inf, by_nodes - self._slack, 0)
        return np.maximum(self._straight(point), by_nodes)

    def _straight(self, point: Points) -> Array:
        apart = shapely.distance(self.goal, shapely.points(point.real, point.imag))
        return np.asarray(apart * self.grounds.plane.scale(point.imag))
