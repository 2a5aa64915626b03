"""The global stage of planning: the fastest path over a lattice laid on the field's own grid."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from toolkit.navigation.routing.kernels import Links, search
from toolkit.navigation.routing.voyage import Path, Voyage, lineage
from toolkit.ocean.grid import Array, bilinear

LEAST_MARKS = 3000
"""A grid with fewer open nodes is subdivided."""

SMALL_GRID = 100_000
"""A grid with fewer nodes is searched more finely where that may find a way."""


@dataclass(frozen=True, eq=False)
class Search:
    """What a search found."""

    path: Path | None
    overran: bool
    """Whether the end of the forecast stopped it anywhere."""
    rim_arrivals: Array
    """(4,) the soonest that the goal might be reached by way of each side of the grid: first
    column, first row, last column, last row. Inf for a side that was not reached."""
    reached: int
    """How many marks were reached from the last stop that was."""
    stuck_at: int
    """The number of that stop."""


class Lattice:
    """Marks at and between the grid's nodes, off every headland and zone, and at the stops."""

    def __init__(self, voyage: Voyage, fineness: float = 1.0) -> None:
        """Lay `fineness` times the usual marks."""
        waters = voyage.waters
        # Where the current outruns the vessel, only a narrow fan of courses can be held.
        if voyage.top_speed > 2.25 * voyage.speeds[0] and waters.closed.size < SMALL_GRID:
            fineness *= 3
        reach = 4 if fineness == 1 else 6
        split = _subdivision(voyage, fineness)
        last = np.array(waters.closed.shape[::-1]) - 1
        columns, rows = (int(count) for count in last * split + 1)
        across, up = np.arange(columns) / split[0], np.arange(rows) / split[1]
        index = np.stack(np.meshgrid(across, up), -1).reshape(-1, 2)
        nodes = waters.sea.nodes[..., :2]
        points = bilinear(nodes, index) if split.max() > 1 else nodes.reshape(-1, 2)
        closed = waters.closed[np.ix_(np.rint(up).astype(int), np.rint(across).astype(int))]

        apart = 2 * float((waters.spacing / split).min())
        extra = np.concatenate([voyage.stops, waters.turning_marks(apart)])
        home = np.rint(np.clip(extra[:, 2:], 0, last) * split).astype(int) @ [1, columns]
        order = np.argsort(home, kind="stable")
        counts = np.bincount(home, minlength=len(index))
        self.marks = np.concatenate([np.hstack([points, index]), extra[order]])
        self.stops = len(index) + np.argsort(order)[: len(voyage.stops)]
        self._closed = np.pad(closed.ravel(), (0, len(extra)))
        self._leave_rim(voyage, last)
        if waters.charted_zones is not None:
            self._closed |= waters.charted_zones.cover(self.marks[:, :2])
        self._calm = voyage.becalmed()
        offsets = np.arange(-reach, reach + 1)
        self._links = Links(
            columns=columns,
            rows=rows,
            steps=np.gcd(*np.meshgrid(offsets, offsets)) == 1,
            home=np.append(np.arange(len(index)), home[order]),
            first=len(index) + np.append(0, np.cumsum(counts)),
            ahead=np.empty(0),
        )

    def _leave_rim(self, voyage: Voyage, last: Array) -> None:
        """Move the marks on the rim, which is land, just inside it."""
        waters, index = voyage.waters, self.marks[:, 2:]
        sides = np.hstack([index == 0, index == last])
        sides[self.stops] = False
        self._sides = [np.flatnonzero(side) for side in sides.T]
        rim = np.concatenate(self._sides)
        inset = 1.1 * waters.berth(self.marks[rim, 1])[:, None] / waters.spacing + 0.02
        inset = np.minimum(inset, last / 2)
        index[rim] = np.clip(index[rim], inset, last - inset)
        self.marks[rim, :2] = bilinear(waters.sea.nodes[..., :2], index[rim])

    @cached_property
    def shortest(self) -> Search:
        """The search from start to goal in still water."""
        return self.search(self._calm)

    @cached_property
    def shortest_back(self) -> Search:
        """The search from goal to start in still water."""
        return self.search(self._calm, backwards=True)

    def search(self, voyage: Voyage, *, backwards: bool = False) -> Search:
        """The fastest path through the stops in turn."""
        count, clocks = len(self.marks), np.array(voyage.departures)
        stops = self.stops[::-1] if backwards else self.stops
        order, seconds = [int(stops[0])], [clocks[0]]
        pins = [0]
        overran, rim_delays = False, np.full(4, np.inf)
        for number, (start, goal) in enumerate(pairwise(stops)):
            metres = voyage.waters.plane.distance(self.marks[:, :2], self.marks[goal, :2])
            ahead = np.where(self._closed, np.inf, metres / voyage.top_speed)
            labels = voyage.labels(count, start, clocks)
            work = np.empty(count, int), np.full(count, -1), np.zeros(count)
            links = self._links._replace(ahead=ahead)
            search(voyage.sea, voyage.shore, self.marks, labels, links, start, goal, *work)
            overran |= bool(labels.overran[0])
            by_rim = np.array(
                [(labels.clocks[side, 0] + ahead[side]).min(initial=np.inf) for side in self._sides]
            )
            clocks, reached = labels.clocks[goal], int((labels.parent >= 0).sum())
            if clocks[0] == np.inf:
                return Search(None, overran, by_rim, reached, number)
            rim_delays = np.minimum(rim_delays, by_rim - clocks[0])
            leg = lineage(labels.parent, int(goal))[1:]
            order += leg
            seconds += list(labels.clocks[leg, 0])
            pins.append(len(order) - 1)
        path = Path(self.marks[order], np.isin(np.arange(len(order)), pins), np.array(seconds))
        return Search(path, overran, rim_delays + clocks[0], reached, len(stops) - 1)


def _subdivision(voyage: Voyage, fineness: float) -> np.ndarray:
    """Into how many steps to cut a cell along each axis, for enough marks about evenly spaced."""
    waters = voyage.waters
    open_nodes = max(int((~waters.closed).sum()), waters.closed.size // 8)
    step = math.sqrt(waters.spacing.prod() * open_nodes / (LEAST_MARKS * fineness))
    # A wide clearance can leave a channel open between two rows of nodes, and on neither.
    wide = waters.clearance > 0.4 * waters.field.grid.cell_size and open_nodes < SMALL_GRID
    step = min(step, waters.spacing.min() / (2 if wide or fineness > 1 else 1))
    return np.clip(np.rint(waters.spacing / step), 1, 64).astype(int)
