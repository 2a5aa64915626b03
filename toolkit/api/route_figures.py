"""What `route` returns: a chosen route as waypoints, figures and remarks."""

import math
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np

from toolkit.export.itinerary import Waypoint
from toolkit.navigation.routing.choice import Choice, Chooser
from toolkit.navigation.routing.passage import Passage
from toolkit.navigation.routing.request import Request
from toolkit.navigation.routing.sailing import Check
from toolkit.navigation.routing.soundings import Soundings, sound
from toolkit.navigation.routing.stops import stop_names
from toolkit.navigation.routing.waters import DECIMALS
from toolkit.ocean.forecast.reader import ICE_EDGE, Forecast
from toolkit.ocean.grid import wrap_degrees
from toolkit.ocean.plane import metres_between
from toolkit.settings.notation import format_length


@dataclass(frozen=True, kw_only=True)
class Route:
    """A sailable route. Its times are those of its replay; lengths are metres."""

    waypoints: list[Waypoint]
    distance: float
    seconds: float
    depart: datetime
    arrive: datetime
    energy: float
    """Propulsive energy, as seconds at the full speed: Σ (leg's speed / full speed)³ × seconds."""
    objective: str
    """What was minimised: time or energy."""
    shortest_distance: float | None
    """Of the shortest route, which ignores the current."""
    shortest_cost: float | None
    """Its seconds or energy in the current; None if it cannot be sailed, or not in time."""
    saving: float | None
    """Per cent of `shortest_cost` that this route saves."""
    clearance: float
    least: Soundings
    checks: list[Check]
    """The replays 30 minutes early, 30 minutes late and at 90% speed."""
    sturdier_cost: float | None
    """Per cent more that a sturdier route costs, where the best fails a replay and one exists."""
    sturdier_taken: bool
    window: list[tuple[datetime, float | None]]
    """Each departure of a window with its seconds, None where it has no route."""
    notes: list[str]
    files: list[Path]
    """The outputs that hold this route."""
    replanned: list["Route"]
    """The routes of the outputs whose format holds fewer waypoints than this one has."""
    planner: str
    """What found it: optimal, policy or apf."""
    steered_seconds: float | None
    """What the policy or the potential field itself took, before its track was simplified."""


def remarks(forecast: Forecast, request: Request, passage: Passage) -> list[str]:
    """What was moved or assumed, as sentences for the user."""
    notes = []
    names = stop_names(len(request.stops))
    for name, asked, used in zip(names, request.stops, passage.stops, strict=True):
        gap = metres_between(asked, used)
        if gap > 4:
            notes.append(
                f"{name.capitalize()} was moved {format_length(gap)} to open water, from {asked} "
                f"to {used}. The route does not cover that gap."
            )
    field, path = passage.field, passage.plan.path
    if field.ice_cover is not None and path is not None and request.config.max_ice is None:
        nodes = np.rint(path.marks[path.pinned, 2:]).astype(int)
        for name, (column, row), time in zip(names, nodes, path.seconds[path.pinned], strict=True):
            cover = np.interp(time, field.seconds, field.ice_cover[:, row, column])
            if cover >= ICE_EDGE:
                notes.append(
                    f"{name.capitalize()} lies in very open drift ice when the vessel is there: "
                    f"{cover:.0%} of its cell. --max-ice {ICE_EDGE} refuses that."
                )
    if len(forecast.times) < 2:
        notes.append("The forecast has a single time, so its currents are taken as steady.")
    if forecast.members > 1:
        notes.append(f"The currents are the mean of {forecast.members} ensemble members.")
    return [*notes, *passage.field.notes]


def describe(
    passage: Passage, chooser: Chooser, choice: Choice, files: list[Path], planner: str
) -> Route:
    """The figures of a chosen route."""
    voyage, sailing, shortest = passage.plan.voyage, choice.sailing, chooser.shortest
    waters, path = voyage.waters, sailing.path
    lengths = waters.plane.leg_lengths(path.marks[:, :2])
    courses, headings = sailing.steering(voyage)
    columns = {
        "course": courses,
        "heading": headings,
        "ground_speed": lengths / np.diff(path.seconds),
        "water_speed": sailing.speeds,
        "distance": lengths,
    }
    waypoints = [
        Waypoint(
            time=waters.field.time_at(path.seconds[at]),
            lat=round(float(lat), DECIMALS),
            lon=round(float(wrap_degrees(round(lon, DECIMALS))), DECIMALS),
            **{name: float(values[at]) for name, values in columns.items() if at < len(values)},
        )
        for at, (lon, lat) in enumerate(waters.plane.position(path.marks[:, :2]))
    ]
    baseline = None
    if shortest is not None and shortest.path.duration < math.inf:
        baseline = chooser.cost(shortest)
    return Route(
        waypoints=waypoints,
        distance=float(lengths.sum()),
        seconds=path.duration,
        depart=waypoints[0].time,
        arrive=waypoints[-1].time,
        energy=sailing.energy / voyage.speeds[0] ** 3,
        objective="time" if chooser.deadline is None else "energy",
        shortest_distance=None
        if shortest is None
        else float(waters.plane.leg_lengths(shortest.path.marks[:, :2]).sum()),
        shortest_cost=baseline,
        saving=None if baseline is None else 100 * (1 - chooser.cost(sailing) / baseline),
        clearance=waters.clearance,
        least=sound(waters, path, passage.cut),
        checks=choice.checks,
        sturdier_cost=choice.sturdier_cost,
        sturdier_taken=choice.sturdier_taken,
        window=[],
        notes=[],
        files=files,
        replanned=[],
        planner=planner,
        steered_seconds=chooser.steered_seconds,
    )
