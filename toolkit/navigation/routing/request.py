"""A passage as it is asked for, and its plans on a field that has been read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from toolkit.errors import BadInput
from toolkit.navigation.routing.ice import VERY_OPEN_ICE, ice_in_the_way
from toolkit.navigation.routing.lattice import Lattice
from toolkit.navigation.routing.planner import Plan, plan
from toolkit.navigation.routing.stops import launch, require_apart
from toolkit.navigation.routing.voyage import Voyage
from toolkit.navigation.routing.waters import Waters, peak_current
from toolkit.ocean.cells import Mask
from toolkit.ocean.field import Field
from toolkit.ocean.forecast.reader import ICE_EDGE, Forecast
from toolkit.ocean.plane import metres_between
from toolkit.settings.notation import LatLon
from toolkit.settings.route import RouteConfig

if TYPE_CHECKING:
    from toolkit.ocean.zones import Zone


@dataclass(frozen=True, kw_only=True)
class Request:
    """A passage as it is asked for."""

    stops: Sequence[LatLon]
    """The start, any via points and the goal."""
    speed: float
    """Through the water, m/s."""
    departures: Sequence[datetime]
    """The one with the shortest passage is taken."""
    config: RouteConfig
    zones: Sequence["Zone"] = ()
    until: datetime | None = None
    """A time until which the vessel may be under way, if later than the fastest arrival."""
    spare: float = 2.0
    """The field lasts so many times the passage's duration, if the file does."""

    @property
    def distance(self) -> float:
        """Metres through the stops, along great circles."""
        return sum(metres_between(*leg) for leg in pairwise(self.stops))


class Outing(NamedTuple):
    """The plan for one departure."""

    plan: Plan
    stops: list[LatLon]
    """As they were put on the water."""
    ice_until: float
    """Seconds since the epoch: a route that arrives by then meets no ice."""

    @property
    def duration(self) -> float:
        """Seconds; inf without a route."""
        return math.inf if self.plan.path is None else self.plan.path.duration


class Outings:
    """Plans a request's departures on one field, laying a new lattice only where ice differs."""

    def __init__(self, forecast: Forecast, field: Field, request: Request, margin: float) -> None:
        if request.config.min_depth is not None and field.bathymetry is None:
            raise BadInput(
                "--min-depth needs the water's depth, which this forecast does not hold: "
                "give the shallows as --avoid zones instead"
            )
        self._forecast, self._field, self._request, self._margin = forecast, field, request, margin
        self._fastest = request.speed + peak_current(field)
        self._laid: tuple[Mask | None, list[LatLon], Voyage, Lattice] | None = None

    def all(self) -> list[Outing | None]:
        """For each departure; None where ice then covers a stop, unless it always does."""
        outings: list[Outing | None] = []
        refusal = None
        for time in self._request.departures:
            try:
                outings.append(self._at(self._field.seconds_at(time), insist=not outings))
            except BadInput as error:
                if self._field.ice_cover is None:
                    raise
                refusal = refusal or error
                outings.append(None)
        if refusal and not any(outings):
            raise refusal
        return outings

    def _at(self, depart: float, insist: bool) -> Outing:
        request = self._request
        soonest = depart + request.distance / self._fastest
        until = max(soonest, self._field.seconds_at(request.until) if request.until else soonest)
        ice = self._ice(depart, until)
        while True:
            stops, voyage, lattice = self._lay(ice)
            found = plan(voyage.leaving(depart), lattice, insist=insist)
            if ice is None or found.path is None:
                return Outing(found, stops, math.inf)
            # The passage lasts longer than was supposed, so more ice may be in its way.
            until = max(until, depart + 1.01 * found.path.duration)
            more = ice | np.asarray(self._ice(depart, until))
            if np.array_equal(more, ice):
                return Outing(found, stops, until)
            ice = more

    def _ice(self, depart: float, arrive: float) -> Mask | None:
        if self._field.ice_cover is None:
            return None
        request = self._request
        stops, grid = np.array(request.stops)[:, ::-1], self._field.grid
        cover = ice_in_the_way(
            self._field, stops[[0, -1]], self._fastest, depart, arrive, request.config.snap
        )
        if request.config.max_ice is not None:
            return cover >= request.config.max_ice
        limit = np.full(grid.shape, ICE_EDGE)
        limit[self._stop_nodes()] = VERY_OPEN_ICE
        return cover >= limit

    def _clearance(self) -> float:
        """A tenth of the usual cell, but no more than a fifth of the cell at any stop."""
        if self._request.config.clearance is not None:
            return self._request.config.clearance
        grid = self._field.grid
        sides = np.linalg.norm(grid.metric_at(*self._stop_nodes()), axis=-2)
        return min(grid.cell_size / 10, float(sides.min()) / 5)

    def _stop_nodes(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The row and the column of each stop's node."""
        grid = self._field.grid
        index = np.rint(grid.index(np.array(self._request.stops)[:, ::-1]))
        column, row = np.clip(index, 0, np.array(grid.shape[::-1]) - 1).astype(np.intp).T
        return row, column

    def _lay(self, ice: Mask | None) -> tuple[list[LatLon], Voyage, Lattice]:
        if self._laid is None or np.any(self._laid[0] != ice):
            request, config = self._request, self._request.config
            field = self._field if ice is None else replace(self._field, ice=ice)
            longitudes = np.unwrap([stop.lon for stop in request.stops], period=360)
            waters = Waters(
                field,
                meridian=float(longitudes.min() + longitudes.max()) / 2,
                clearance=self._clearance(),
                least_depth=config.min_depth,
                zones=request.zones,
            )
            stops = launch(self._forecast, waters, request.stops, config.snap, self._margin)
            require_apart(stops)
            marks = waters.marks([stop[::-1] for stop in stops])
            voyage = Voyage.between(waters, marks, float(request.speed), float(field.seconds[0]))
            self._laid = ice, stops, voyage, Lattice(voyage)
        return self._laid[1:]
