"""From a request to its mission: the waters, the launches, the steps and the area to be scored."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import numpy as np
import shapely

from toolkit.api.survey_parts.reading import read_sea
from toolkit.errors import BadInput, NoRoute
from toolkit.navigation.routing.stops import launch
from toolkit.navigation.routing.waters import Waters
from toolkit.ocean.field import Field
from toolkit.ocean.forecast.reader import Forecast
from toolkit.ocean.grid import Array, Grid
from toolkit.ocean.plane import metres_between
from toolkit.ocean.zones import Zone, read_zones
from toolkit.sampling.grounds import Grounds, Points, safe_floor
from toolkit.sampling.helm import Mission, SeaHelm
from toolkit.settings.notation import LatLon, format_length, parse_position
from toolkit.settings.survey import MOST_STEPS, Platform, SurveyConfig

_NODES = 40
"""Along the longer side of the grid on which the uncertainty is tabulated."""
_USUAL_STEP, _LEAST_STEPS, _USUAL_MOST_STEPS = 6 * 3600.0, 10, 120
_STEPS_ACROSS = 10
_USUAL_SEPARATION = 1000.0
_ROOM = 1.2
"""The area that is read and scored reaches this many times as far as the fleet can."""


@dataclass(frozen=True, kw_only=True)
class Request:
    """A survey as it is asked for."""

    platforms: Sequence[Platform]
    starts: Sequence[LatLon]
    """One for each platform."""
    recovery: LatLon | None
    span: tuple[datetime, datetime]
    zones: Sequence[Zone]
    region: Sequence[Zone]
    config: SurveyConfig

    @property
    def seconds(self) -> float:
        """How long it lasts."""
        return (self.span[1] - self.span[0]).total_seconds()


@dataclass(frozen=True, kw_only=True, eq=False)
class Layout:
    """A mission, and what it was laid out on."""

    heat: Field
    waters: Waters
    mission: Mission
    helms: list[SeaHelm]
    grid: Grid
    """Of the area to be scored; even in the plane, with its first node at the mission's origin."""
    spacing: float
    weight: Array
    """(rows, columns) each node's area, in any unit; zero outside the region."""
    notes: list[str]


def read_region(region: str | Path) -> list[Zone]:
    """The polygons of a GeoJSON file, or the box `LAT,LON,LAT,LON` with these corners."""
    numbers = re.fullmatch(r"\s*([^,/]+,[^,/]+),([^,/]+,[^,/]+)", str(region))
    if not Path(region).exists():
        if numbers is None:
            raise BadInput(f"the region {region} is no file: name one, or give LAT,LON,LAT,LON")
        (south, west), (north, east) = map(parse_position, numbers.groups())
        east += 360 * (west - east > 180)
        if south == north or west == east:
            raise BadInput(f"the region {region} has no area: give two opposite corners")
        return [Zone(shapely.box(west, south, east, north), "the region")]
    zones = read_zones(region)
    if not all(isinstance(zone.shape, shapely.Polygon) for zone in zones):
        raise BadInput(f"the region {region} holds a line: draw it as polygons alone")
    return zones


def lay_out(forecast: Forecast, currents: Forecast | None, request: Request) -> Layout:
    """Read a window that grows until the current cannot carry the fleet out of it."""
    stops = [*request.starts, *filter(None, [request.recovery])]
    swum = [p.speed * min(request.seconds, p.lasts) for p in request.platforms]
    margin = _ROOM * max(swum) + 3 * forecast.grid.cell_size + request.config.snap
    for attempt in range(4):
        heat, sea = read_sea(forecast, currents, stops, margin, request.span)
        waters = _waters(sea, request)
        afloat = _launched(forecast, waters, request, margin)
        grounds = _grounds(heat, waters, afloat, request)
        points = np.asarray(waters.plane.point([stop[::-1] for stop in afloat]) @ [1, 1j], complex)
        reach = _reach(grounds, request, points)
        farthest = abs(reach[:, None] - points).min(1) * grounds.plane.scale(reach.imag)
        if farthest.max() < margin or heat.grid.shape == forecast.grid.shape or attempt == 3:
            break
        margin = _ROOM * float(farthest.max())
    if request.recovery:  # Half of the way is spent on getting there.
        reach = (reach + points[-1]) / 2
    origin, spacing, table = _table(grounds, points, reach)
    position = grounds.position(table)
    weight = grounds.in_region(table) * grounds.plane.scale(table.imag) ** 2
    if not weight[~heat.is_land(position)].any():
        raise NoRoute("no water of the region is within the fleet's reach: start nearer to it")
    seconds = _seconds(grounds, request, weight, spacing)
    shortest = min(p.speed for p in request.platforms) * (seconds[1] - seconds[0])
    separation = request.config.separation
    mission = Mission(
        grounds=grounds,
        origin=origin,
        seconds=seconds,
        launches=points[: len(request.starts)],
        recovery=complex(points[-1]) if request.recovery else None,
        separation=min(_USUAL_SEPARATION, shortest / 4) if separation is None else separation,
    )
    moves = {(a, b): metres_between(a, b) for a, b in zip(stops, afloat, strict=True)}
    return Layout(
        heat=heat,
        waters=waters,
        mission=mission,
        helms=[
            SeaHelm(mission, platform, complex(point))
            for platform, point in zip(request.platforms, mission.launches, strict=True)
        ],
        grid=Grid.from_axes(position[0, :, 0], position[:, 0, 1], geographic=True),
        spacing=spacing,
        weight=weight,
        notes=[
            f"{asked} was moved {format_length(gap)} to open water, to {used}."
            for (asked, used), gap in moves.items()
            if gap > 4
        ],
    )


def _waters(sea: Field, request: Request) -> Waters:
    config = request.config
    if config.min_depth is not None and sea.bathymetry is None:
        raise BadInput("--min-depth needs a forecast with bathymetry: use --avoid zones instead")
    return Waters(
        sea,
        meridian=request.starts[0].lon,
        clearance=sea.grid.cell_size / 10 if config.clearance is None else config.clearance,
        least_depth=config.min_depth,
        zones=request.zones,
    )


def _launched(forecast: Forecast, waters: Waters, request: Request, margin: float) -> list[LatLon]:
    """The starts and then any recovery point, as waypoints in open water."""
    afloat = {}
    for start in dict.fromkeys(request.starts):
        try:
            pair = [start, request.recovery or start]
            afloat[start], end = launch(forecast, waters, pair, request.config.snap, margin)
        except BadInput as refusal:
            raise BadInput(str(refusal).replace("the goal", "the recovery point")) from None
    return [afloat[start] for start in request.starts] + ([end] if request.recovery else [])


def _grounds(heat: Field, waters: Waters, afloat: Sequence[LatLon], request: Request) -> Grounds:
    region = None
    if request.region:
        charted = replace(waters, zones=request.region).charted_zones
        if charted is None:
            raise NoRoute(
                "the region lies beyond the forecast or the fleet's reach: start nearer to it, and "
                "check that a box has latitude first and GeoJSON has longitude first"
            )
        region = shapely.union_all(charted.shapes)
        shapely.prepare(region)
    return Grounds(
        field=waters.field,
        plane=waters.plane,
        nodes=waters.sea.nodes,
        floor=safe_floor(heat, request.config.altitude),
        shore=waters.shore(waters.marks([stop[::-1] for stop in afloat])),
        region=region,
    )


def _reach(grounds: Grounds, request: Request, points: Points) -> Points:
    """Where the platforms would end on each of 16 constant headings, if nothing stopped them."""
    compass, depart = np.exp(2j * np.pi * np.arange(16) / 16), request.span[0]
    ends = []
    for platform, point in zip(request.platforms, points, strict=False):
        seconds = min(request.seconds, platform.lasts)
        craft, top = grounds.craft(platform, seconds), np.zeros(1)
        time = grounds.field.seconds_at(depart)
        ends.append(grounds.fly(craft, time, np.array([point]), top, top, compass)[0, :, :2])
    return np.asarray(np.concatenate(ends) @ [1, 1j])


def _table(grounds: Grounds, stops: Points, reach: Points) -> tuple[complex, float, Points]:
    """The first node, the spacing and the (rows, columns) nodes of the area to be scored."""

    def box(points: Points) -> Array:
        pairs = np.stack([points.real, points.imag], -1)
        return np.array([pairs.min(0), pairs.max(0)])

    def overlap(one: Array, other: Array) -> Array:
        return np.array([np.maximum(one[0], other[0]), np.minimum(one[1], other[1])])

    bounds = box(np.append(reach, stops))
    bounds = bounds.mean(0) + _ROOM * (bounds - bounds.mean(0))
    bounds = overlap(bounds, box(grounds.points[~grounds.field.land]))
    if grounds.region is not None:
        wanted = overlap(bounds, np.reshape(grounds.region.bounds, (2, 2)))
        bounds = wanted if (wanted[0] < wanted[1]).all() else bounds
    size = np.maximum(bounds[1] - bounds[0], 1)
    spacing = float(size.max()) / (_NODES - 1)
    x, y = (np.arange(max(math.ceil(side / spacing - 1e-6), 1) + 1) * spacing for side in size)
    origin = complex(*bounds[0])
    return origin, spacing, origin + x + 1j * y[:, None]


def _seconds(grounds: Grounds, request: Request, weight: Array, spacing: float) -> Array:
    """Whole, even times of the waypoints, since the field's epoch."""
    platforms, field = request.platforms, grounds.field
    spans = [min(request.seconds, platform.lasts) for platform in platforms]
    span, lasts = max(spans), min(spans)
    if request.config.step_hours is not None:
        step = min(request.config.step_hours * 3600, lasts)
        if span / step > MOST_STEPS:
            raise BadInput(f"a survey has at most {MOST_STEPS} steps: raise --step-hours")
        count = int(span / step + 1e-6)
    else:
        assert field.current is not None
        width = spacing * math.sqrt(weight.max()) * max(weight.shape)
        step = min(_USUAL_STEP, width / _STEPS_ACROSS / max(p.speed for p in platforms))
        top = field.current[0, :, 0][:, ~field.land]
        if len(top) > 1:  # A tide must not turn much within a step.
            change = np.sqrt(np.square(np.diff(top, axis=0)).sum(-1).mean(1))
            rate = (change / np.diff(field.seconds)).mean() + 1e-12
            step = min(step, min(p.speed for p in platforms) / 2 / rate)
        step = min(max(step, span / _USUAL_MOST_STEPS), lasts / _LEAST_STEPS)
        count = min(math.ceil(span / step - 1e-6), MOST_STEPS)
        step = min(span / count, lasts)
    return field.seconds_at(request.span[0]) + max(math.floor(step), 1) * np.arange(count + 1.0)
