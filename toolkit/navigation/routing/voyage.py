"""A vessel between its stops, and the paths on which it is timed."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from toolkit.navigation.routing.kernels import Integers, Labels, chain
from toolkit.navigation.routing.waters import Waters
from toolkit.ocean.grid import Array
from toolkit.ocean.legs import Sea
from toolkit.ocean.shore import Shore


@dataclass(frozen=True, eq=False)
class Path:
    """Marks joined by legs, and when a vessel passes them."""

    marks: Array
    """(n, 4)."""
    pinned: NDArray[np.bool_]
    """(n,) which marks are stops, which may be neither moved nor left out."""
    seconds: Array
    """(n,) since the field's epoch; inf from the first leg that is not sailable."""

    @property
    def duration(self) -> float:
        """Seconds from start to goal; inf if the path is not sailable."""
        return float(self.seconds[-1] - self.seconds[0])


@dataclass(frozen=True, eq=False)
class Voyage:
    """Everything that decides whether a path is sailable, and how long it takes."""

    waters: Waters
    sea: Sea
    shore: Shore
    stops: Array
    """(n, 4) marks of the start, any via points and the goal."""
    departures: tuple[float, ...]
    """Seconds since the epoch: the planned one, then those of the upsets that must be survived."""
    speeds: tuple[float, ...]
    """Through the water, m/s, for each of these departures."""

    @classmethod
    def between(cls, waters: Waters, stops: Array, speed: float, depart: float) -> "Voyage":
        """The voyage of one vessel through (n, 4) marks."""
        return cls(waters, waters.sea, waters.shore(stops), stops, (depart,), (speed,))

    def leaving(self, depart: float, speed: float | None = None) -> "Voyage":
        """The same voyage at another time or speed, with no upsets to survive."""
        return replace(self, departures=(depart,), speeds=(speed or self.speeds[0],))

    def at_speed(self, speed: float) -> "Voyage":
        """The same voyage at another speed, with the upsets' speeds in proportion."""
        return replace(self, speeds=tuple(speed * (each / self.speeds[0]) for each in self.speeds))

    def with_sea(self, **changes: float | NDArray[np.floating]) -> "Voyage":
        """The same voyage with these fields of its `Sea` changed."""
        return replace(self, sea=self.sea._replace(**changes))  # type: ignore[arg-type]

    def becalmed(self) -> "Voyage":
        """The same voyage in still water that never ends: its fastest path is the shortest."""
        still = np.zeros_like(self.sea.current[:1])
        calm = self.with_sea(current=still, seconds=np.zeros(1), end=math.inf, stride=8.0)
        return calm.leaving(self.departures[0])

    @cached_property
    def top_speed(self) -> float:
        """Over ground, m/s: the vessel's own, plus a current that one node in 200 exceeds."""
        current = self.sea.current.reshape(-1, 2)
        some = current[:: len(current) // 20_000 | 1]
        drift = np.hypot(some[:, 0], some[:, 1])
        return self.speeds[0] + float(np.quantile(drift[drift > 0], 0.995) if drift.any() else 0)

    def labels(self, count: int, start: int, clocks: Array | tuple[float, ...]) -> Labels:
        """Labels for so many marks, of which only `start` has been reached."""
        known = np.full((count + 1, len(self.speeds)), np.inf)
        known[start] = clocks
        return Labels(known, np.full(count, -1), np.array(self.speeds, float), np.zeros(1, bool))

    def arrivals(self, marks: Array, sources: Integers, toll: float = 0.0) -> Labels:
        """Run `chain` from the first of these marks, whose indices are set right in place."""
        labels = self.labels(len(marks), 0, self.departures)
        chain(self.sea, self.shore, marks, labels, sources, float(toll), np.zeros(len(marks)))
        return labels

    def timed(self, marks: Array, pinned: NDArray[np.bool_]) -> Path:
        """The path through these marks in turn."""
        marks, order = np.array(marks), np.arange(len(marks))
        labels = self.arrivals(marks, np.stack([np.maximum(order - 1, 0), order], -1))
        return Path(marks, pinned, labels.clocks[:-1, 0])

    def replay(self, path: Path) -> Path:
        """A path timed in fine steps, with all but none of the planner's reserve of speed."""
        return self.with_sea(stride=0.05, reserve=0.0005).timed(path.marks, path.pinned)


def lineage(parent: Integers, end: int) -> list[int]:
    """The marks that lead to `end`, from the first."""
    order = [end]
    while parent[order[-1]] >= 0:
        order.append(int(parent[order[-1]]))
    return order[::-1]
