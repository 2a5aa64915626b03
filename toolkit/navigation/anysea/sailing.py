"""A vessel that holds a heading for a step at a time, in a current that may surprise it."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from toolkit.navigation.anysea.chart import HEADINGS, Chart, Fix
from toolkit.navigation.anysea.kernels import ARRIVED, PARTS, UNDER_WAY, current_by, sail_parts
from toolkit.ocean.grid import Array
from toolkit.ocean.legs import Sea

Helm = Callable[[Fix], complex]
"""From what is measured to a heading, as the unit number east + i north."""


class Trip(NamedTuple):
    """How a vessel fared."""

    outcome: int
    """ARRIVED, AGROUND, or still UNDER_WAY when time ran out."""
    marks: Array
    """(decisions + 1, 4)."""
    seconds: float
    """Its duration; inf unless it arrived."""


def measure(truth: Sea, mark: Array, time: float) -> Fix:
    """The fix at a place and time."""
    return Fix(mark, time, current_by(truth, mark, time))


def step(chart: Chart, truth: Sea, fix: Fix, heading: complex) -> tuple[Fix, int, float]:
    """The next fix, the outcome, and the steps taken; see `kernels.sail_parts`."""
    work, task = np.tile(fix.mark, (2, 1)), chart.task
    velocity = complex(heading * task.speed)
    outcome, taken = sail_parts(
        truth, chart.shore, task, work, fix.time, velocity.real, velocity.imag, PARTS
    )
    return measure(truth, work[0], fix.time + taken * task.step), outcome, taken


def sail(chart: Chart, truth: Sea, helm: Helm, start: Array, depart: float, until: float) -> Trip:
    """Let a helm steer from a mark until the vessel arrives, touches land or runs out of time."""
    fix, outcome, marks = measure(truth, start, depart), UNDER_WAY, [start]
    while outcome == UNDER_WAY and fix.time < until:
        fix, outcome, _ = step(chart, truth, fix, helm(fix))
        marks.append(fix.mark)
    return Trip(outcome, np.array(marks), fix.time - depart if outcome == ARRIVED else math.inf)


def descent(chart: Chart) -> Helm:
    """Takes the heading that leaves the least time to go, under the action filter."""

    def helm(fix: Fix) -> complex:
        view = chart.view(fix)
        return complex(HEADINGS[view.safest(-view.lost[:, 0])])

    return helm
