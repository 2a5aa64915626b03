"""The time-optimal planner: the fastest track through a field, on free headings."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from toolkit.errors import BadInput, NoRoute, require_range
from toolkit.navigation.routing.lattice import SMALL_GRID, Lattice, Search
from toolkit.navigation.routing.polish import polish, relax
from toolkit.navigation.routing.voyage import Path, Voyage
from toolkit.navigation.routing.waters import Waters
from toolkit.ocean.field import Field
from toolkit.ocean.grid import Array


@dataclass(frozen=True, eq=False)
class Track:
    """Positions joined by rhumb lines, and when the vessel passes them."""

    positions: Array
    """(n, 2) with x first: longitude and latitude, or metres."""
    seconds: Array
    """(n,) since the field's epoch."""

    @property
    def duration(self) -> float:
        """Seconds from start to goal."""
        return float(self.seconds[-1] - self.seconds[0])

    @classmethod
    def along(cls, waters: Waters, path: Path) -> "Track":
        """The track that a path stands for."""
        return cls(waters.plane.position(path.marks[:, :2]), path.seconds)


@dataclass(frozen=True, eq=False)
class Plan:
    """The outcome of planning a voyage."""

    voyage: Voyage
    """With the step and the reserve of speed under which `path` was found."""
    lattice: Lattice
    search: Search
    path: Path | None
    """The fastest path, with the times of its replay."""


def fastest_track(
    field: Field, start: ArrayLike, goal: ArrayLike, speed: float, depart: float
) -> Track:
    """The fastest sailable track between two positions, with no clearance.

    Args:
        field: Land, ice and currents; the top level of the members' mean is sailed in.
        start: A position on the field's grid, x first: longitude and latitude, or metres.
        goal: Likewise. The track ends exactly there.
        speed: Through the water, m/s.
        depart: Seconds since the field's epoch.

    Raises:
        BadInput: The start or the goal is not in open water.
        NoRoute: Land, the current or the end of the field bars the way.
    """
    require_range("speed", speed, 0, above=True)
    ends = np.array([start, goal], float)
    waters = Waters(field, meridian=float(ends[0, 0]))
    for name, obstacle in zip(("start", "goal"), waters.obstacles(ends), strict=True):
        if obstacle:
            raise BadInput(f"the {name} is {obstacle}")
    found = plan(Voyage.between(waters, waters.marks(ends), float(speed), float(depart)))
    if found.path is None:
        from toolkit.navigation.routing.diagnosis import why_not

        raise NoRoute(why_not(found))
    return Track.along(waters, found.path)


def plan(voyage: Voyage, lattice: Lattice | None = None, *, insist: bool = True) -> Plan:
    """Search the lattice, polish what it gives, and replay that.

    With `insist`, a failure is tried again in shorter steps, with almost no speed in reserve and,
    unless the grid is large, on a finer lattice with more headings.
    """
    lattice = lattice or Lattice(voyage)
    found = _attempt(voyage, lattice)
    if found.path is not None or not insist:
        return found
    strict = voyage.with_sea(stride=0.5, reserve=0.002)
    if voyage.waters.closed.size > SMALL_GRID:
        hopeless = found.search.path is None and (
            found.search.overran or lattice.shortest.path is None
        )
        return found if hopeless else _attempt(strict, lattice)
    fine = Lattice(strict, fineness=3)
    if lattice.shortest.path is None:
        from_goal = lattice.shortest_back.reached < lattice.shortest.reached
        if (fine.shortest_back if from_goal else fine.shortest).path is None:
            return found
        return _attempt(strict, fine)
    second = _attempt(strict, fine)
    return found if second.path is None else second


def _attempt(voyage: Voyage, lattice: Lattice) -> Plan:
    # The lattice's path is a little slow, so it may end after the forecast where the best does not.
    spare = 0.03 * (voyage.sea.end - voyage.departures[0])
    lenient = voyage.with_sea(end=voyage.sea.end + spare)
    search = lattice.search(lenient)
    if search.path is None:
        return Plan(voyage, lattice, search, None)
    path = polish(lenient, search.path) if search.path.duration > 0 else search.path
    replayed = voyage.replay(path)
    if replayed.duration == math.inf:
        careful = lenient.with_sea(stride=0.1)
        replayed = voyage.replay(relax(careful, careful.timed(path.marks, path.pinned), 0.1, 12))
    if replayed.duration == math.inf:
        late = lenient.replay(path).duration < math.inf
        return Plan(voyage, lattice, replace(search, overran=search.overran or late), None)
    return Plan(voyage, lattice, search, replayed)
