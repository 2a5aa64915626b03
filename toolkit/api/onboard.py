"""`Pilot`: the policy for any sea, as an object to ask for the next heading on board."""

import cmath
import math
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np

from toolkit.api.routing import Position
from toolkit.errors import BadInput, NoRoute, require_range
from toolkit.files import Files, paths_of
from toolkit.navigation.anysea.chart import Chart, Fix
from toolkit.navigation.anysea.piloted import FILE_MARKS
from toolkit.navigation.anysea.policy import learned, read_layers
from toolkit.navigation.routing.passage import departure, find_passage
from toolkit.navigation.routing.request import Request
from toolkit.ocean.forecast.reader import open_forecast
from toolkit.ocean.plane import metres_between
from toolkit.ocean.shore import gaps
from toolkit.settings.forecast import ReaderConfig
from toolkit.settings.notation import format_time, parse_position, parse_speed, parse_time
from toolkit.settings.route import RouteConfig

_USUAL, _NO_FLAGS = RouteConfig(), ReaderConfig()


class Pilot:
    """Steers one passage. It reads the forecast once, and remembers nothing between questions.

    The arguments and refusals are those of `route`. `policy` is a run of the any_sea recipe; by
    default the weights that ship are used.
    """

    def __init__(
        self,
        files: Files,
        *,
        start: Position,
        goal: Position,
        speed: str | float,
        depart: str | datetime | None = None,
        avoid: Files = (),
        policy: str | Path | None = None,
        config: RouteConfig = _USUAL,
        reader: ReaderConfig = _NO_FLAGS,
    ) -> None:
        self._layers = read_layers(policy)
        with open_forecast(files, reader) as forecast:
            request = Request(
                stops=[parse_position(start), parse_position(goal)],
                speed=parse_speed(speed),
                departures=[departure(forecast, None if depart is None else parse_time(depart))],
                config=config,
                spare=3.0,
            )
            if paths_of(avoid):
                from toolkit.navigation.routing.avoiding import zones_for

                request = replace(request, zones=zones_for(forecast, paths_of(avoid))[0])
            passage = find_passage(forecast, request)
            if passage.ice_until < math.inf:  # Close what ice may reach while a late vessel is out.
                late = passage.field.time_at(passage.depart + 1.5 * passage.track.duration)
                passage = find_passage(forecast, replace(request, until=late))
        self._voyage, self._goal = passage.plan.voyage, passage.stops[-1]
        self._until = min(passage.field.last_second, passage.ice_until)
        self._chart = Chart.of(self._voyage, FILE_MARKS)
        self.step_seconds = self._chart.task.step
        """Ask again within this time: the action filter vouches for no longer."""

    def arrived(self, position: Position) -> bool:
        """Whether the goal is no farther than the vessel sails in `step_seconds`."""
        reach = self.step_seconds * self._chart.task.speed
        return metres_between(parse_position(position), self._goal) <= reach

    def heading(
        self, position: Position, time: str | datetime, current: tuple[float, float]
    ) -> float:
        """The heading to steer through the water, in degrees true.

        Args:
            position: Latitude first, as text or a pair of degrees.
            time: ISO 8601 or a datetime; UTC unless it has an offset.
            current: As measured there: east and north, m/s.

        Raises:
            BadInput: The position is not in open water, or the time is outside what was read.
            NoRoute: No water leads from there to the goal.
        """
        for part in current:
            require_range("the current in m/s", part, -20, 20)
        at, waters, chart = parse_position(position), self._voyage.waters, self._chart
        if obstacle := waters.obstacles([at[::-1]])[0]:
            raise BadInput(f"{at} is {obstacle}, so the pilot cannot steer from there")
        fix = Fix(waters.marks([at[::-1]])[0], self._seconds(time), complex(*current))
        if (gaps(chart.shore.edges, fix.mark[:2]) <= chart.shore.edges[:, 4]).any():
            # From within the clearance, every heading would count as touching land.
            chart = replace(chart, shore=waters.shore(np.vstack([self._voyage.stops, fix.mark])))
        if chart.view(fix).cut_off:
            raise NoRoute(f"no water that keeps the clearance leads from {at} to the goal")
        return round(90 - math.degrees(cmath.phase(learned(self._layers, chart)(fix))), 6) % 360

    def _seconds(self, time: str | datetime) -> float:
        field = self._voyage.waters.field
        seconds = field.seconds_at(parse_time(time))
        if seconds > self._until or (len(field.seconds) > 1 and seconds < field.seconds[0]):
            first, last = (format_time(field.time_at(s)) for s in (field.seconds[0], self._until))
            raise BadInput(
                f"the pilot holds the forecast from {first} to {last}, and not at {time}: "
                "make a new Pilot from the present position and time"
            )
        return seconds
