"""Two ways to sail by the optimal planner when the forecast is wrong, as helms."""

import math
from dataclasses import replace

import numpy as np

from toolkit.navigation.anysea.chart import HEADINGS, Chart, Fix
from toolkit.navigation.routing.planner import plan
from toolkit.navigation.routing.voyage import Voyage

LOOK_AHEAD = 1.0
"""Cells along the route at which the autopilot aims."""


class Autopilot:
    """Follows the forecast's optimal route by line of sight, against the measured cross-current.

    Its heading is free, and has the action filter. Where the forecast allows no route, it follows
    the shortest.
    """

    def __init__(self, voyage: Voyage, chart: Chart) -> None:
        self.voyage, self.chart = voyage, chart
        path = plan(voyage).path or plan(voyage.becalmed()).path
        self.follow(voyage.stops if path is None else path.marks)

    def follow(self, marks: np.ndarray) -> None:
        points = marks[:, 0] + 1j * marks[:, 1]
        along = np.append(0, np.cumsum(abs(np.diff(points))))
        self.route = np.interp(np.append(np.arange(0, along[-1], 0.05), along[-1]), along, points)

    def __call__(self, fix: Fix) -> complex:
        here = complex(*fix.mark[:2])
        self.route = self.route[abs(self.route[:100] - here).argmin() :]
        course = self.route[min(round(LOOK_AHEAD / 0.05), len(self.route) - 1)] - here
        course /= abs(course)
        across = np.clip((fix.current / course).imag, -1, 1)
        wanted = course * complex(math.sqrt(1 - across**2), -across)
        return wanted * HEADINGS[self.chart.view(fix, wanted).safest(HEADINGS.real)]


class Replanner(Autopilot):
    """Plans anew from every fix on the same forecast, and keeps its route where it finds none."""

    def __call__(self, fix: Fix) -> complex:
        stops, waters = np.array([fix.mark, self.voyage.stops[-1]]), self.voyage.waters
        onward = replace(self.voyage, stops=stops, shore=waters.shore(stops)).leaving(fix.time)
        if (path := plan(onward, insist=False).path) is not None:
            self.follow(path.marks)
        return super().__call__(fix)
