"""Areas and lines to keep off, from GeoJSON: avoid zones and coastlines."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from toolkit.errors import BadInput
from toolkit.ocean.grid import Array
from toolkit.ocean.plane import Plane

MOST_BYTES = 200_000_000
"""The size limit of a zone file."""

_LONGEST_EDGE = 0.02
"""Degrees. GeoJSON's edges are straight in longitude and latitude, so they bend in the plane."""


@dataclass(frozen=True)
class Zone:
    """A polygon that may not be entered, or a line that may not be crossed."""

    shape: shapely.Polygon | shapely.LineString
    """In degrees, longitude first."""
    name: str
    """As a message names it."""


def read_zones(path: str | Path) -> list[Zone]:
    """The polygons and lines of a GeoJSON file. Whatever else it holds is refused, not skipped."""
    path = Path(path)
    try:
        if path.stat().st_size > MOST_BYTES:
            raise BadInput(f"{path} is past the limit of 200 MB for zones: clip it to your area")
        document = json.loads(path.read_bytes(), object_pairs_hook=_lower_keys)
        to_degrees = _projection(document, path)
        zones = [
            Zone(_shape(kind, coordinates, name, to_degrees), name)
            for name, geometry in _features(document, path)
            for kind, coordinates in _parts(geometry, name)
        ]
    except BadInput:
        raise
    except OSError as error:
        raise BadInput(f"cannot read the zones {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path} is not valid JSON in UTF-8 ({error}): save it as GeoJSON") from None
    except (AttributeError, KeyError, TypeError):
        raise BadInput(
            f"{path} is not GeoJSON: it needs a FeatureCollection, a Feature or a geometry, "
            'each with its "type" and its "features", "geometry" or "coordinates"'
        ) from None
    if not zones:
        raise BadInput(f"{path} holds no polygon or line to avoid")
    return zones


def _lower_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in pairs}


def _projection(document: Any, path: Path) -> Callable[[Array], Array] | None:
    """How to reach degrees from the reference system that an older GeoJSON file names."""
    if not isinstance(document, dict) or not document.get("crs"):
        return None
    name = str(document["crs"]["properties"]["name"])
    if name.endswith(("CRS84", ":4326")):
        return None
    import pyproj

    try:
        transformer = pyproj.Transformer.from_crs(name, "OGC:CRS84", always_xy=True)
    except pyproj.exceptions.ProjError:
        raise BadInput(f"{path} names the unknown crs {name!r}: save it in WGS 84") from None
    return lambda points: np.stack(transformer.transform(*points.T), -1)


def _features(document: Any, path: Path) -> Iterator[tuple[str, Any]]:
    if isinstance(document, dict) and _kind(document) == "featurecollection":
        document = document["features"]
    for number, feature in enumerate(document if isinstance(document, list) else [document], 1):
        label = (feature.get("properties") or {}).get("name")
        name = f"zone {str(label)[:60]!r}" if label else f"zone {number}"
        geometry = feature["geometry"] if _kind(feature) == "feature" else feature
        if geometry is not None:
            yield f"{name} of {path.name}", geometry


def _kind(member: Any) -> str:
    return str(member["type"].strip().lower())


def _parts(geometry: Any, name: str) -> Iterator[tuple[str, Any]]:
    kind = _kind(geometry)
    if kind == "geometrycollection":
        for member in geometry["geometries"]:
            yield from _parts(member, name)
    elif kind in ("multipolygon", "multilinestring"):
        yield from ((kind.removeprefix("multi"), part) for part in geometry["coordinates"])
    elif kind in ("polygon", "linestring"):
        yield kind, geometry["coordinates"]
    else:
        raise BadInput(f"{name} is a {geometry['type']}, which has no extent: draw it as a polygon")


def _shape(
    kind: str, coordinates: Any, name: str, to_degrees: Callable[[Array], Array] | None
) -> shapely.Polygon | shapely.LineString:
    if kind == "linestring":
        line = _vertices(coordinates, name, to_degrees)
        if len(np.unique(line, axis=0)) < 2:
            raise BadInput(f"{name} is an invalid line: it needs two different points")
        return shapely.LineString(line)
    rings = [_vertices(ring, name, to_degrees) for ring in coordinates]
    if not rings or min(map(len, rings)) < 3:
        raise BadInput(f"{name} is an invalid polygon: each ring needs three corners or more")
    polygon = shapely.Polygon(rings[0], rings[1:])
    if not polygon.is_valid:
        raise BadInput(
            f"{name} is an invalid polygon ({shapely.is_valid_reason(polygon)}): "
            "redraw it so that it has an area and its outline does not cross itself"
        )
    return polygon


def _vertices(coordinates: Any, name: str, to_degrees: Callable[[Array], Array] | None) -> Array:
    """(n, 2) longitudes and latitudes."""
    try:
        points = np.array(coordinates, float)
    except ValueError:
        points = np.empty(0)
    if points.ndim != 2 or points.shape[1] not in (2, 3) or not np.isfinite(points).all():
        raise BadInput(
            f"{name} has invalid coordinates: write each ring or line as a list of "
            "[longitude, latitude] pairs, with decimal points"
        )
    points = to_degrees(points[:, :2]) if to_degrees else points[:, :2]
    wrong = ~(abs(points) <= (540, 90.000001)).all(1)
    if wrong.any():
        raise BadInput(
            f"{name} has the position {points[wrong][0].tolist()}: "
            "GeoJSON takes degrees, longitude first"
        )
    jumps = abs(np.diff(points[:, 0]))
    polar = abs(points[1:, 1]) > 89
    if ((jumps > 180) & (abs(jumps - 360) > 1e-3) & ~polar).any():
        raise BadInput(
            f"{name} has an edge that spans over 180° of longitude, which could go either way "
            "round: cut it at the antimeridian, or let its longitudes run on, as 179 to 181"
        )
    return points


def touching(zones: Sequence[Zone], low: Array, high: Array) -> Iterator[tuple[Zone, float]]:
    """The zones that reach a box of degrees, each with the turn of longitude that puts it there."""
    shapes = np.array([zone.shape for zone in zones])
    for turn in (-720.0, -360.0, 0.0, 360.0, 720.0):
        box = shapely.box(low[0] - turn, low[1], high[0] - turn, high[1])
        yield from (
            (zones[int(at)], turn) for at in np.flatnonzero(shapely.intersects(box, shapes))
        )


@dataclass(frozen=True, eq=False)
class ChartedZones:
    """The parts of zones that lie in a region, in its plane."""

    shapes: NDArray[np.object_]
    names: list[str]

    def edges(self, longest: float) -> Array:
        """(n, 4) the outlines, as segments no longer than this."""
        polygons = shapely.get_dimensions(self.shapes) == 2
        lines = np.append(shapely.get_rings(self.shapes[polygons]), self.shapes[~polygons])
        points, line = shapely.get_coordinates(
            shapely.segmentize(lines, longest), return_index=True
        )
        return np.hstack([points[:-1], points[1:]])[line[:-1] == line[1:]]

    def skirt(self, berth: Callable[[Array], Array], spare: float, apart: float) -> Array:
        """(n, 2) points round each shape, just outside its berth, at most `apart`."""
        width = berth(abs(shapely.bounds(self.shapes)[:, 1::2]).max(1))
        # A quarter circle in two chords comes 8% nearer, and simplifying may take 5% more.
        around = shapely.buffer(self.shapes, 1.14 * width + spare, quad_segs=2)
        around = shapely.simplify(around, 0.05 * width + spare / 2)
        return np.unique(shapely.get_coordinates(shapely.segmentize(around, apart)), axis=0)

    def cover(self, points: Array) -> NDArray[np.bool_]:
        """(n,) whether (n, 2) points lie in a polygon."""
        return np.asarray(shapely.intersects_xy(self._area, *points.T))

    def describe(self, points: Array) -> list[str]:
        """For each of (n, 2) points "inside" and the name of its zone, or "" if it is in none."""
        found = shapely.STRtree(self.shapes).query(shapely.points(points), "intersects")
        inside = {point: f"inside {self.names[shape]}" for point, shape in found.T}
        return [inside.get(point, "") for point in range(len(points))]

    @cached_property
    def _area(self) -> shapely.Geometry:
        area = shapely.union_all(self.shapes[shapely.get_dimensions(self.shapes) == 2])
        shapely.prepare(area)
        return area


def chart_zones(
    zones: Sequence[Zone], plane: Plane, low: Array, high: Array
) -> ChartedZones | None:
    """The parts of zones between two corners of the plane; None if there are none."""
    low, high = plane.position(low), plane.position(high)
    shapes, names = [], []
    for zone, turn in touching(zones, low, high):
        turned = shapely.transform(zone.shape, lambda points, turn=turn: np.add(points, (turn, 0)))
        for part in shapely.get_parts(turned.intersection(shapely.box(*low, *high))):
            if part.length > 0:
                fine = part.segmentize(_LONGEST_EDGE)
                drawn = shapely.transform(fine, lambda points: plane.point(points, wrap=False))
                shapes.append(drawn.simplify(0.1))
                names.append(zone.name)
    if not shapes:
        return None
    charted = np.array(shapes)
    # Outlines that all but touch may cross once they are bent into the plane.
    crossed = ~shapely.is_valid(charted)
    charted[crossed] = shapely.make_valid(charted[crossed], method="structure")
    parts, origin = shapely.get_parts(charted, return_index=True)
    return ChartedZones(parts, [names[at] for at in origin])
