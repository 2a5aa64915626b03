"""`route`: from forecast files and two positions to waypoints that a vessel can load."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np

from toolkit.api.route_figures import Route, describe, remarks
from toolkit.errors import BadInput, require_range
from toolkit.export.itinerary import Itinerary
from toolkit.export.waypoints import format_of
from toolkit.files import Files, paths_of, replacing
from toolkit.navigation.routing.choice import Choice, Chooser
from toolkit.navigation.routing.passage import Passage, departure, find_passage
from toolkit.navigation.routing.planner import Plan
from toolkit.navigation.routing.request import Request
from toolkit.ocean.forecast.reader import Forecast, open_forecast
from toolkit.settings.forecast import ReaderConfig
from toolkit.settings.notation import (
    format_duration,
    format_length,
    format_time,
    parse_position,
    parse_speed,
    parse_time,
)
from toolkit.settings.route import PLANNERS, RouteConfig

Position = str | tuple[float, float]
Steering = Callable[[Plan], tuple[Plan, float]]

MOST_DEPARTURES = 200
MOST_VIA_POINTS = 100
_USUAL, _NO_FLAGS = RouteConfig(), ReaderConfig()


def route(
    files: Files,
    *,
    start: Position,
    goal: Position,
    speed: str | float,
    depart: str | datetime | None = None,
    depart_until: str | datetime | None = None,
    depart_every: float | None = None,
    arrive: str | datetime | None = None,
    via: Sequence[Position] = (),
    avoid: Files = (),
    out: Files = (),
    planner: str = "optimal",
    policy: str | Path | None = None,
    config: RouteConfig = _USUAL,
    reader: ReaderConfig = _NO_FLAGS,
) -> Route:
    """Plan the fastest sailable route, or the thriftiest that arrives by a time, and write it.

    Args:
        files: Forecast files or folders.
        start: Latitude first, as text or a pair of degrees.
        goal: Likewise.
        speed: Through the water: m/s, or text such as "4kn". With `arrive`, the top speed.
        depart: ISO 8601; by default now if the forecast covers it, else its first time.
        depart_until: The end of a window of departures, of which the fastest is taken.
        depart_every: Hours between them; by default the window is cut into about 24 steps.
        arrive: Arrive by then with the least propulsive energy, instead of as soon as possible.
        via: Positions to pass, in order.
        avoid: GeoJSON files of zones and coastlines.
        out: Files to write, all or none. Each one's suffix picks its format.
        planner: "optimal"; or "policy" or "apf", whose own track then becomes the route.
        policy: A run of the any_sea recipe, in place of the weights that ship.
        config: Clearance, depths, snapping, sturdiness and the waypoint limit.
        reader: What settles an ambiguous file.

    Raises:
        BadInput: A setting, position or file is wrong.
        NoRoute: Land, the current or the end of the forecast bars the way.
    """
    require_range("the number of via points", len(via), 0, MOST_VIA_POINTS)
    stops, water_speed = [parse_position(at) for at in (start, *via, goal)], parse_speed(speed)
    first, last, deadline = (
        None if time is None else parse_time(time) for time in (depart, depart_until, arrive)
    )
    steering = _steering(planner, policy, searches=bool(last or deadline))
    limits = _output_limits(paths_of(out), [*paths_of(files), *paths_of(avoid)], config)
    with open_forecast(files, reader) as forecast:
        request = Request(
            stops=stops,
            speed=water_speed,
            departures=_departures(forecast, first, last, depart_every),
            config=config,
            until=deadline,
        )
        _check_deadline(forecast, request)
        notes: list[str] = []
        if paths_of(avoid):
            from toolkit.navigation.routing.avoiding import zones_for

            zones, notes = zones_for(forecast, paths_of(avoid))
            request = replace(request, zones=zones)
        passage, chooser, choices = _choose(forecast, request, set(limits.values()), steering)
        notes += remarks(forecast, request, passage)
    if chooser.steered_seconds is not None:
        notes.append(
            f"--planner {planner} steered the passage in {format_duration(chooser.steered_seconds)}"
            ", and the route is its track, simplified. The optimal planner's track takes "
            f"{format_duration(passage.track.duration)}."
        )
    routes = {
        choice: describe(
            passage, chooser, choice, [p for p in limits if choices[limits[p]] is choice], planner
        )
        for choice in choices.values()
    }
    main, *replanned = routes.values()
    if len(request.departures) > 1:
        seconds = (None if each == math.inf else each for each in passage.durations)
        main = replace(main, window=list(zip(request.departures, seconds, strict=True)))
    main = replace(main, notes=notes, replanned=replanned)
    _write(main, passage, chooser, next(iter(routes)))
    return main


def _steering(planner: str, policy: str | Path | None, *, searches: bool) -> Steering | None:
    """What turns the optimal plan into that of a helm; None for the optimal planner itself."""
    if planner not in PLANNERS:
        raise BadInput(f"unknown planner {planner}: choose {', '.join(PLANNERS)}")
    if policy is not None and planner != "policy":
        raise BadInput("--policy gives the weights of --planner policy: add that, or leave it out")
    if planner == "optimal":
        return None
    if searches:
        raise BadInput(
            f"--planner {planner} sails one departure at full speed: "
            "--arrive and --depart-until need --planner optimal"
        )
    from toolkit.navigation.anysea.piloted import helm_maker, steered

    return partial(steered, make=helm_maker(planner, policy), name=planner)


def _output_limits(
    outputs: list[Path], inputs: list[Path], config: RouteConfig
) -> dict[Path, int | None]:
    """Each output's waypoint limit. Outputs that cannot be written are refused before planning."""
    limits = {}
    for path in {path.resolve(): path for path in outputs}.values():
        own = None if _is_picture(path) else format_of(path).limit
        if path.is_dir() or path.resolve() in [each.resolve() for each in inputs]:
            what = "a folder" if path.is_dir() else "one of the input files"
            raise BadInput(f"--out {path} is {what}: choose another name")
        limits[path] = config.max_waypoints or own
    return limits


def _is_picture(path: Path) -> bool:
    return path.suffix.lower() == ".png"


def _departures(
    forecast: Forecast, first: datetime | None, last: datetime | None, hours: float | None
) -> list[datetime]:
    first = departure(forecast, first)
    if last is None:
        if hours is not None:
            raise BadInput("--depart-every needs a window: add --depart-until")
        return [first]
    window = (departure(forecast, last, "--depart-until") - first).total_seconds()
    if window < 0:
        raise BadInput(f"--depart-until is before the first departure, {format_time(first)}")
    if hours is None:
        steps = (0.25, 0.5, 1, 2, 3, 6, 12, 24)
        hours = next(
            (h for h in steps if window <= 24 * 3600 * h), window // (24 * 86400) * 24 + 24
        )
    require_range("--depart-every", hours, 1 / 60)
    offsets = np.append(np.arange(0, window, 3600 * hours)[:MOST_DEPARTURES], window)
    if len(offsets) > MOST_DEPARTURES:
        raise BadInput(f"the window holds over {MOST_DEPARTURES} departures: raise --depart-every")
    return [first + timedelta(seconds=offset) for offset in np.unique(offsets.round())]


def _check_deadline(forecast: Forecast, request: Request) -> None:
    if request.until is None:
        return
    if len(request.departures) > 1:
        raise BadInput("--arrive plans for one departure: leave out --depart-until")
    if request.until <= request.departures[0]:
        raise BadInput(
            f"--arrive must be after the departure, {format_time(request.departures[0])}"
        )
    if len(forecast.times) > 1 and request.until > forecast.times[-1]:
        raise BadInput(
            f"--arrive is after the forecast ends, at {format_time(forecast.times[-1])}: "
            "choose an earlier time or a longer forecast"
        )


def _choose(
    forecast: Forecast, request: Request, limits: set[int | None], steering: Steering | None
) -> tuple[Passage, Chooser, dict[int | None, Choice]]:
    """The route for each waypoint limit, the widest first. Limits that it meets share it."""
    deadline = request.until
    while True:
        passage = find_passage(forecast, request)
        due = None if deadline is None else passage.field.seconds_at(deadline)
        found, seconds = steering(passage.plan) if steering else (passage.plan, None)
        chooser = Chooser(found, request.config.sturdy_cost, due, seconds)
        choices: dict[int | None, Choice] = {}
        choice = None
        for limit in sorted(
            limits or {request.config.max_waypoints}, key=lambda n: -(n or math.inf)
        ):
            if choice is None or len(choice.sailing.path.marks) > (limit or math.inf):
                choice = chooser.choose(limit)
            choices[limit] = choice
        latest = max(each.sailing.path.seconds[-1] for each in choices.values())
        if latest <= passage.ice_until:
            return passage, chooser, choices
        # A route with fewer waypoints is slower, and may meet ice that the fastest does not.
        request = replace(request, until=passage.field.time_at(latest + 60))


def _write(main: Route, passage: Passage, chooser: Chooser, choice: Choice) -> None:
    with ExitStack() as stack:
        for each in (main, *main.replanned):
            # A glider turns as soon as it is within the radius, so it must not cut the clearance.
            radius = float(np.clip(each.clearance / 2, 10, 1000))
            for path in each.files:
                draft = stack.enter_context(replacing(path))
                if not _is_picture(path):
                    text = format_of(path).render(
                        Itinerary(waypoints=each.waypoints, radius=radius)
                    )
                    draft.write_text(text, encoding="utf-8", newline="")
                    continue
                from toolkit.export.route_picture import draw_route

                title = (
                    f"{format_length(main.distance)} in {format_duration(main.seconds)}; "
                    f"currents at departure, {format_time(main.depart)}"
                )
                shortest = chooser.shortest.path if chooser.shortest else None
                waters = passage.plan.voyage.waters
                draw_route(draft, title, waters, choice.sailing.path, shortest, main.window)
