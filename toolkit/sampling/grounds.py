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
from toolkit.ocean.grid import Array, bilinear
from toolkit.ocean.plane import Plane
from toolkit.ocean.shore import Shore, file_edges
from toolkit.ocean.zones import ChartedZones
from toolkit.sampling.flight import Craft, Water, fly, open_links
from toolkit.sampling.twin import water_column
from toolkit.settings.survey import Platform

Points = NDArray[np.complex128]

_MOST_PIECES = 2000
_LEAST_HEADWAY = 0.05
"""What a leg that cannot be held counts as, in shares of the speed: the current may yet turn."""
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

    @cached_property
    def points(self) -> Points:
        """(rows, columns) those of the nodes."""
        return np.asarray(self.nodes[..., 0] + 1j * self.nodes[..., 1], complex)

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

    def usual_current(self, dive: float | None) -> Points:
        """(rows, columns) m/s over time: at the top, or as a glider's with dives to this depth."""
        water = self._water if dive is None else self._dive_mean
        level = abs(water.depths[:, None, None] - np.minimum(self.floor, dive or 0)).argmin(0)
        mean = np.take_along_axis(water.current.mean(0), level[None, ..., None], 0)[0]
        return np.asarray(mean @ [1, 1j])

    @cached_property
    def links(self) -> NDArray[np.int64]:
        """(links, 2) flat indices of neighbouring nodes with open water between them."""
        flat = np.arange(self.floor.size).reshape(self.floor.shape)
        sides = [(flat[:, :-1], flat[:, 1:]), (flat[:-1], flat[1:])]
        sides += [(flat[:-1, :-1], flat[1:, 1:]), (flat[:-1, 1:], flat[1:, :-1])]
        pairs = np.concatenate([np.stack(side, -1).reshape(-1, 2) for side in sides])
        pairs = pairs[~self.field.land.ravel()[pairs].any(1)]
        points, clear = self.nodes.reshape(-1, 3), np.empty(len(pairs))
        open_links(self.shore, points, pairs, clear)
        return np.asarray(pairs[clear > 0])

    @cached_property
    def _peak(self) -> float:
        return float(max(self._water.current.max(), -self._water.current.min()))

    @cached_property
    def _water(self) -> Water:
        field = self.field
        assert field.current is not None
        depths = np.zeros(1) if field.depths is None else field.depths
        current = np.require(field.current[0], np.float32, ["C", "W"])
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
    """About how far a platform has to go through the water to reach a point or an area."""

    def __init__(self, grounds: Grounds, goal: shapely.Geometry, flow: Points) -> None:
        """`flow` is the (rows, columns) usual current, as a share of the platform's speed."""
        self.grounds, self.goal, self.flow = grounds, goal, flow
        self._near = 1.5 * grounds.field.grid.cell_size
        nodes, flow = grounds.points.ravel(), flow.ravel()
        # The search runs backwards, from one more node that stands for the goal.
        later, earlier = np.concatenate([grounds.links, grounds.links[:, ::-1]]).T
        legs = (nodes[later] - nodes[earlier]) * grounds.plane.scale(nodes[later].imag) / _DETOUR
        last = self._straight(nodes)
        near, source = np.flatnonzero(abs(last) <= self._near), len(nodes)
        lengths = _swum(legs, (flow[later] + flow[earlier]) / 2), _swum(last[near], flow[near]) + 1
        ends = np.append(later, np.full_like(near, source)), np.append(earlier, near)
        graph = coo_array((np.concatenate(lengths), ends), shape=(source + 1, source + 1)).tocsr()
        self._metres = dijkstra(graph, indices=source)[:-1].reshape(grounds.points.shape)

    def metres(self, point: Points) -> Array:
        """From each of (n,) points; straight if it is near, or the nodes around lead nowhere."""
        grounds = self.grounds
        index = grounds.field.grid.index(grounds.position(point))
        corner = np.clip(index.astype(int), 0, np.array(self._metres.shape[::-1]) - 2)
        around = corner[:, 1:] + [0, 0, 1, 1], corner[:, :1] + [0, 1, 0, 1]
        apart = abs(grounds.points[around] - point[:, None]) * grounds.nodes[*around, 2]
        with np.errstate(invalid="ignore"):
            between = bilinear(self._metres, index)
        by_nodes = np.fmin(between, (self._metres[around] + apart).min(1))
        straight = self._straight(point)
        direct = (abs(straight) <= self._near) | ~np.isfinite(by_nodes)
        return np.where(direct, _swum(straight, self.flow[around].mean(1)), by_nodes)

    def _straight(self, point: Points) -> Points:
        """Metres east and north to the nearest part of the goal."""
        lines = shapely.shortest_line(shapely.points(point.real, point.imag), self.goal)
        nearest = shapely.get_coordinates(lines)[1::2] @ [1, 1j]
        return np.asarray((nearest - point) * self.grounds.plane.scale(point.imag))


def _swum(leg: Points, flow: Points) -> Array:
    """Metres through the water for a straight leg, in a current of `flow` times the speed."""
    turned = flow * np.exp(-1j * np.angle(leg))
    ground = turned.real + np.sqrt(np.maximum(1 - turned.imag**2, 0))
    return np.asarray(abs(leg) / np.maximum(ground * (abs(turned.imag) < 1), _LEAST_HEADWAY))
