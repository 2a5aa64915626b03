"""A route from the track that a helm steers through a forecast."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path as File

import numpy as np

from toolkit.errors import NoRoute
from toolkit.navigation.anysea.chart import Chart
from toolkit.navigation.anysea.kernels import AGROUND, ARRIVED
from toolkit.navigation.anysea.policy import learned, read_layers
from toolkit.navigation.anysea.sailing import Helm, sail
from toolkit.navigation.routing.planner import Plan
from toolkit.navigation.routing.polish import best_through
from toolkit.navigation.routing.stops import stop_names
from toolkit.navigation.routing.voyage import Path, Voyage

FILE_MARKS = 10_000
"""A forecast's region with fewer nodes is subdivided, which shortens the step."""

_PATIENCE = 5
"""A helm is given up after so many times the optimal duration."""

_MEND = "--planner optimal finds a route"


def helm_maker(planner: str, run: str | File | None) -> Callable[[Voyage, Chart], Helm]:
    """What makes the helm of "policy" or "apf" for a voyage and its chart."""
    if planner == "apf":
        from toolkit.navigation.anysea.apf import PotentialHelm

        return partial(PotentialHelm, least_marks=FILE_MARKS)
    layers = read_layers(run)
    return lambda _, chart: learned(layers, chart)


def steered(optimal: Plan, make: Callable[[Voyage, Chart], Helm], name: str) -> tuple[Plan, float]:
    """The plan with a helm's track as its path, and the seconds that the helm itself took.

    Raises:
        NoRoute: It does not arrive, or its track cannot be held as legs between waypoints.
    """
    assert optimal.path is not None
    voyage, time = optimal.voyage, optimal.voyage.departures[0]
    until = min(voyage.sea.end, time + _PATIENCE * optimal.path.duration)
    pieces, names = [], stop_names(len(voyage.stops))[1:]
    for (start, goal), stop in zip(pairwise(voyage.stops), names, strict=True):
        leg = replace(voyage, stops=np.array([start, goal])).leaving(time)
        chart = Chart.of(leg, FILE_MARKS)
        trip = sail(chart, voyage.sea, make(leg, chart), start, time, until)
        if trip.outcome != ARRIVED:
            fate = "is set into the clearance" if trip.outcome == AGROUND else "runs out of time"
            raise NoRoute(f"--planner {name} {fate} before it reaches {stop}: {_MEND}")
        pieces.append(trip.marks)
        time += trip.seconds
    marks = np.vstack([*pieces, voyage.stops[-1]])
    pinned = np.isin(np.arange(len(marks)), np.cumsum([0, *map(len, pieces)]))
    path = _held(voyage, Path(marks, pinned, np.full(len(marks), math.nan)))
    if path is None:
        raise NoRoute(
            f"the track of --planner {name} cannot be held as legs against the current, "
            f"or ends after the forecast: {_MEND}"
        )
    return replace(optimal, path=path), time - voyage.departures[0]


def _held(voyage: Voyage, track: Path) -> Path | None:
    """A sailable path by a track's marks, or else by points a cell beside them.

    A helm may lose ground for a while, which a route may not, so marks may be left out.
    """
    beside = np.append(0, voyage.waters.spacing.min() * 1j ** np.arange(4))
    for offsets in (beside[:1], beside):
        path = best_through(voyage, track, np.tile(offsets, (len(track.marks), 1)), skip=16)
        if path is not None:
            return path
    return None
