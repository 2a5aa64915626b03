"""How near a route comes to what it must keep off, and how shallow it gets."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from toolkit.navigation.routing.voyage import Path
from toolkit.navigation.routing.waters import Waters
from toolkit.ocean.cells import outline
from toolkit.ocean.grid import Array
from toolkit.ocean.plane import Plane, divide
from toolkit.ocean.shore import nearest_points


@dataclass(frozen=True)
class Soundings:
    """Least distances and depth along a route, in metres."""

    land: float | None
    """To a dry node's cell; None if there is none within `searched`."""
    zone: float | None
    """To an avoid zone or coastline; likewise."""
    ice: float | None
    """To sea ice; likewise."""
    edge: float | None
    """To the forecast's outermost nodes; likewise."""
    searched: float | None
    """How far from the route the forecast was read; None if all of it was."""
    depth: float | None
    """Of the shallowest cell that the route crosses; None if the forecast has no bathymetry."""
    cell_size: float
    """How fine the land mask is."""


def sound(waters: Waters, path: Path, cut: NDArray[np.bool_]) -> Soundings:
    """Measure a path. `cut` tells the sides of the region beyond which the file goes on."""
    field, plane, points = waters.field, waters.plane, path.marks[:, :2]
    nodes = waters.sea.nodes[..., :2]
    coast, side = outline(field.grid, plane, nodes, field.land | waters.off_chart)
    on_cut = np.append(cut, False)[side]
    searched = _least_distance(plane, points, coast[on_cut])

    def nearest(edges: Array) -> float | None:
        metres = _least_distance(plane, points, edges)
        return metres if metres < searched else None

    ice = None
    if field.ice is not None and (field.ice & ~field.land).any():
        floes, floe_side = outline(field.grid, plane, nodes, field.ice | waters.off_chart)
        ice = nearest(floes[floe_side < 0])
    zones = waters.charted_zones
    return Soundings(
        land=nearest(coast[side < 0]),
        zone=None if zones is None else nearest(zones.edges(waters.spacing.min())),
        ice=ice,
        edge=nearest(coast[(side >= 0) & ~on_cut]),
        searched=searched if searched < math.inf else None,
        depth=_least_depth(waters, path),
        cell_size=field.grid.cell_size,
    )


def _least_distance(plane: Plane, points: Array, edges: Array) -> float:
    """Metres between the legs through (n, 2) points and edges that they do not cross."""
    least = math.inf
    if len(edges):
        corners = np.concatenate([edges[:, :2], edges[:, 2:4]])
        for point in points:
            least = min(least, plane.distance(nearest_points(edges, point), point).min())
        for leg in np.hstack([points[:-1], points[1:]]):
            least = min(least, plane.distance(nearest_points(leg[None], corners), corners).min())
    return float(least)


def _least_depth(waters: Waters, path: Path) -> float | None:
    bathymetry = waters.field.bathymetry
    if bathymetry is None:
        return None
    cells = np.linalg.norm(np.diff(path.marks[:, 2:], axis=0), axis=1)
    knots = waters.marks(waters.plane.position(divide(path.marks[:, :2], 4 * cells)))
    # Between knots a quarter of a cell apart, the index is as good as straight.
    column, row = np.rint(divide(knots[:, 2:], 50)).astype(int).T
    depths = bathymetry[row, column][~waters.closed[row, column]]
    return float(depths.min()) if np.isfinite(depths).all() else None
