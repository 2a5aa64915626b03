"""From forecast files and two positions to the region that matters and the fastest track in it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from toolkit.errors import BadInput, NoRoute, require_range
from toolkit.navigation.routing.diagnosis import why_not
from toolkit.navigation.routing.planner import Plan, Track
from toolkit.navigation.routing.request import Outings, Request
from toolkit.navigation.routing.stops import NoWaterNear, require_apart, stop_names
from toolkit.ocean.field import Field
from toolkit.ocean.forecast.coverage import require_covers
from toolkit.ocean.forecast.reader import Forecast, open_forecast
from toolkit.ocean.plane import metres_between
from toolkit.settings.forecast import ReaderConfig
from toolkit.settings.notation import LatLon, format_time
from toolkit.settings.route import UPSET_SECONDS, RouteConfig

MOST_NODES = 10_000_000
"""The size limit of a passage's region: a global grid of 1/12° fits."""

_NO_FLAGS = ReaderConfig()
_GROWTH = 2.5
_LEAST_MARGIN = 8
"""Cells read around the stops, however short the passage."""


@dataclass(frozen=True, eq=False)
class Passage:
    """A region and span of a forecast that hold the best route, and that route."""

    plan: Plan
    """For the best departure."""
    stops: list[LatLon]
    """As they were put on the water."""
    ice_until: float
    """Seconds since the epoch: a route that arrives by then meets no ice."""
    durations: list[float]
    """Seconds for each departure that was asked for; inf where there is no route."""
    cut: NDArray[np.bool_]
    """(4,) whether the file goes on past the first column, first row, last column and last row."""

    @property
    def field(self) -> Field:
        """The region and span that were read."""
        return self.plan.voyage.waters.field

    @property
    def depart(self) -> float:
        """Seconds since the field's epoch."""
        return self.plan.voyage.departures[0]

    @property
    def track(self) -> Track:
        """The fastest track."""
        assert self.plan.path is not None
        return Track.along(self.plan.voyage.waters, self.plan.path)


def load_passage(
    paths: Sequence[str | Path],
    start: LatLon,
    goal: LatLon,
    speed: float,
    depart: datetime | None,
    reader: ReaderConfig = _NO_FLAGS,
) -> Passage:
    """Read what a passage needs of a forecast, and find its fastest track with no clearance.

    The field lasts three times as long as that track, if the file does.

    Args:
        paths: Forecast files or folders.
        start: Where the vessel leaves.
        goal: Where it is bound.
        speed: Through the water, m/s.
        depart: In UTC; None for now if the forecast covers it, else the forecast's first time.
        reader: What settles an ambiguous file.

    Raises:
        BadInput: A file, a position or the departure is wrong.
        NoRoute: Land, the current or the end of the forecast bars the way.
    """
    with open_forecast(paths, reader) as forecast:
        request = Request(
            stops=[start, goal],
            speed=speed,
            departures=[departure(forecast, depart)],
            config=RouteConfig(clearance=0.0),
            spare=3.0,
        )
        return find_passage(forecast, request)


def departure(forecast: Forecast, asked: datetime | None, flag: str = "--depart") -> datetime:
    """The departure: by default now if the forecast covers it, else its first time."""
    times = forecast.times
    if asked is None:
        now = datetime.now(UTC).replace(microsecond=0)
        return now if not times or times[0] <= now < times[-1] else times[0]
    if len(times) > 1 and not times[0] - timedelta(seconds=1) < asked <= times[-1]:
        raise BadInput(
            f"the departure {format_time(asked)} is outside the forecast, which runs from "
            f"{format_time(times[0])} to {format_time(times[-1])}: choose a {flag} within it"
        )
    return asked


def find_passage(forecast: Forecast, request: Request) -> Passage:
    """Plan in a region and span that grow until no better route can lie outside them."""
    require_range("speed", request.speed, 0, 1000, above=True)
    for name, stop in zip(stop_names(len(request.stops)), request.stops, strict=True):
        require_covers(forecast, stop, name, request.config.snap)
    require_apart(request.stops)
    distance = request.distance
    margin = max(distance / 2, _LEAST_MARGIN * _cell_size(forecast, request.stops[0]))
    margin += request.config.clearance or 0
    span = (request.spare + 0.7) * distance / request.speed + 2 * UPSET_SECONDS
    passage, shape, growths = None, None, 0
    while True:
        try:
            field = _read(forecast, request, margin, span)
        except BadInput:
            if passage is None or passage.plan.path is None:
                raise
            return passage  # The next region is past the size limit; this one has a route.
        try:
            passage = _plan_in(forecast, field, request, margin)
        except NoWaterNear:
            if field.grid.shape == shape or field.land.size > 1_000_000:
                raise
            margin, shape = margin * _GROWTH, field.grid.shape
            continue
        needed = _span_needed(passage, request, span)
        if needed > span and not _holds_end(forecast, field):
            span = needed
        elif field.grid.shape != shape and _needs_room(passage, growths):
            margin, shape, growths = margin * _GROWTH, field.grid.shape, growths + 1
        elif passage.plan.path is None:
            raise NoRoute(why_not(_widest_view(forecast, passage, request, margin, span)))
        else:
            return passage


def _cell_size(forecast: Forecast, stop: LatLon) -> float:
    """The longer side of the cell at a stop, m."""
    index = forecast.grid.index([stop[::-1]])
    here, *others = (LatLon(y, x) for x, y in forecast.grid.position(index + np.eye(3)[:, 1:]))
    return max(metres_between(here, other) for other in others)


def _read(
    forecast: Forecast, request: Request, margin: float, span: float, lead: float = UPSET_SECONDS
) -> Field:
    rows, columns = forecast.catalog.layout.around(request.stops, margin).grid.shape
    if rows * columns > MOST_NODES:
        raise BadInput(
            f"the region is too large: this passage needs {columns:,} × {rows:,} nodes, past the "
            f"planner's limit of {MOST_NODES:,}. Plan it in stages, or on a coarser forecast"
        )
    first = last = None
    if len(forecast.times) > 1:
        begin, end = forecast.times[0], forecast.times[-1]
        whole = (end - begin).total_seconds()
        first = max(min(request.departures) - timedelta(seconds=min(lead, whole)), begin)
        last = max(request.departures) + timedelta(seconds=min(span, whole))
        last = min(max(last, request.until or last), end)
        first = min(first, forecast.times[-2])
    field = forecast.read(
        around=request.stops, margin=margin, start=first, end=last, depth=request.config.depth
    )
    return field if field.epoch else replace(field, epoch=min(request.departures))


def _plan_in(forecast: Forecast, field: Field, request: Request, margin: float) -> Passage:
    outings = Outings(forecast, field, request, margin).all()
    durations = [math.inf if each is None else each.duration for each in outings]
    # Of departures that are as fast to the second, the first is taken.
    best = min(filter(None, outings), key=lambda each: np.round(each.duration))
    return Passage(*best, durations, _cut_sides(forecast, field))


def _cut_sides(forecast: Forecast, field: Field) -> NDArray[np.bool_]:
    columns, rows = np.array(field.grid.shape[::-1]) - 1
    beyond = [(-0.5, rows / 2), (columns / 2, -0.5), (columns + 0.5, rows / 2)]
    beyond.append((columns / 2, rows + 0.5))
    cut = forecast.grid.covers(forecast.grid.index(field.grid.position(beyond)))
    cut[::2] |= forecast.wraps
    return cut


def _holds_end(forecast: Forecast, field: Field) -> bool:
    if len(forecast.times) < 2:
        return True
    return field.time_at(field.seconds[-1] + 1) >= forecast.times[-1]


def _span_needed(passage: Passage, request: Request, span: float) -> float:
    """Seconds that the field should last after the last departure."""
    if passage.plan.path is None:
        return span * _GROWTH if passage.plan.search.overran else span
    longest = max(duration for duration in passage.durations if duration < math.inf)
    if request.until is not None:
        longest = max(longest, passage.field.seconds_at(request.until) - passage.depart)
    needed = 1.05 * request.spare * longest + UPSET_SECONDS
    held = passage.field.last_second - passage.field.seconds_at(max(request.departures))
    if math.inf in passage.durations and len(passage.durations) > 1:
        needed = max(needed, 4 * longest)  # A slow departure must not fail for want of reading.
    return max(1.1 * needed, 1.1 * span) if needed > held else span


def _needs_room(passage: Passage, growths: int) -> bool:
    """Whether a route, or a better one, may lie beyond a side at which the file was cut."""
    found = passage.plan
    by_way_of_cut = found.search.rim_arrivals[passage.cut].min(initial=math.inf)
    if found.search.path is not None:
        return bool(by_way_of_cut < found.search.path.seconds[-1])
    outward = found.lattice.shortest
    if outward.path is not None:  # A strong current carries a search to the rim of any region.
        return bool(growths < 2 and by_way_of_cut < found.voyage.sea.end)
    back = found.lattice.shortest_back
    return all(np.isfinite(each.rim_arrivals[passage.cut]).any() for each in (outward, back))


def _widest_view(
    forecast: Forecast, failed: Passage, request: Request, margin: float, span: float
) -> Plan:
    """A failed plan on a field that also holds the days around it, where a departure may work."""
    if len(failed.field.seconds) == max(len(forecast.times), 1):
        return failed.plan
    days = 3 * 86_400
    try:
        field = _read(forecast, request, margin, span + days, lead=days)
        first = replace(request, departures=request.departures[:1])
        wider = _plan_in(forecast, field, first, margin).plan
    except BadInput:  # Past the size limit, or ice of those days covers a stop.
        return failed.plan
    return wider if wider.path is None else failed.plan
