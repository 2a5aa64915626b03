"""Scoring helms on generated seas, against the fastest route through the true current."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from toolkit.navigation.anysea.chart import Chart
from toolkit.navigation.anysea.kernels import AGROUND, ARRIVED
from toolkit.navigation.anysea.sailing import Helm, Trip, sail
from toolkit.navigation.anysea.seas import GeneratedSea, generate
from toolkit.navigation.routing.planner import plan
from toolkit.navigation.routing.voyage import Voyage


class Trial(NamedTuple):
    """A sea that the optimal planner can solve."""

    seed: int
    sea: GeneratedSea
    truth: Voyage
    optimum: float
    """The duration of the fastest route, planned on the truth with no clearance."""

    def sailed(self, chart: Chart, helm: Helm) -> Trip:
        """The helm's trip, which must end before the sea does."""
        return sail(chart, self.truth.sea, helm, self.truth.stops[0], 0.0, self.truth.sea.end)


def trials(first_seed: int) -> Iterator[Trial]:
    """The solvable seas, in the order of their seeds."""
    for seed in count(first_seed):
        sea = generate(seed)
        truth = sea.voyage()
        if (path := plan(truth).path) is not None:
            yield Trial(seed, sea, truth, path.duration)


def score(trips: Sequence[Trip], optima: Sequence[float]) -> dict[str, float]:
    """Shares that arrive and that touch land, and the excess time, infinite for a failure."""
    excess = np.array([trip.seconds for trip in trips]) / optima - 1
    median, high = np.quantile(excess, [0.5, 0.9], method="higher")
    return {
        "success_rate": float(np.mean([trip.outcome == ARRIVED for trip in trips])),
        "grounding_rate": float(np.mean([trip.outcome == AGROUND for trip in trips])),
        "median_excess": float(median),
        "excess_90": float(high),
    }
