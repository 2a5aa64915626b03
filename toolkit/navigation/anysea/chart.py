"""What a vessel knows of its passage, and what it makes of each heading."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from toolkit.errors import BadInput
from toolkit.navigation.anysea import kernels
from toolkit.navigation.anysea.kernels import FORESIGHT, PARTS, Indices, Table, Task
from toolkit.navigation.routing.voyage import Voyage
from toolkit.ocean.grid import Array, bilinear
from toolkit.ocean.legs import Sea
from toolkit.ocean.shore import Shore, file_edges

HEADINGS = np.exp(2j * np.pi * np.arange(16) / 16)
"""East + i north, anticlockwise from east."""

FEATURES = 12
"""Numbers that the policy sees of each heading."""

RISK = 4
"""Which of them is its risk."""

MARGIN = 0.2
"""Steps that the action filter keeps in hand, beyond the clearance."""

MOST_MARKS = 1_000_000
_MOST_TIMES, _MOST_VALUES = 100, 10_000_000
_FAR = 1e9
_MOVES = [(i, j) for i in range(-2, 3) for j in range(-2, 3) if math.gcd(i, j) == 1]


class Fix(NamedTuple):
    """What a vessel measures."""

    mark: Array
    """(4,) where it is."""
    time: float
    """Seconds since the field's epoch."""
    current: complex
    """East + i north, m/s."""


class View(NamedTuple):
    """What holding each heading would bring, in the forecast shifted to the measured current."""

    to_go: float
    """Steps from here to the goal."""
    lost: Array
    """(headings, 2) steps by which the arrival slips, after one step and after FORESIGHT."""
    room: Array
    """(headings,) steps until land, up to FORESIGHT."""
    risk: Array
    """(headings,) zero if the step keeps the margin; over PARTS if it touches land."""
    current: complex
    """In vessel speeds."""
    surprise: complex
    """The measured current less the forecast, in vessel speeds."""

    @property
    def cut_off(self) -> bool:
        """Whether no water leads from here to the goal."""
        return self.to_go >= _FAR

    def features(self) -> Array:
        """(headings, FEATURES), without a unit or a compass direction. The first is the loss."""
        seen = np.empty((len(HEADINGS), FEATURES))
        current, surprise = self.current / HEADINGS, self.surprise / HEADINGS
        seen[:, :2] = np.arcsinh(self.lost)
        seen[:, 2] = seen[:, 0].min()
        seen[:, 3], seen[:, RISK] = 1 - self.room / FORESIGHT, self.risk / PARTS
        seen[:, 5] = self.risk > PARTS
        seen[:, 6], seen[:, 7] = current.real, abs(current.imag)
        seen[:, 8], seen[:, 9] = surprise.real, surprise.imag * np.sign(current.imag)
        seen[:, 10], seen[:, 11] = abs(self.current), math.tanh(self.to_go / 10)
        return seen

    def safest(self, preference: Array) -> int:
        """The action filter: the most preferred of the headings that carry the least risk."""
        return int(np.where(self.risk == self.risk.min(), preference, -np.inf).argmax())


@dataclass(frozen=True, eq=False)
class Chart:
    """A forecast, what to keep off, and the time to one goal from everywhere."""

    sea: Sea
    shore: Shore
    margin: Shore
    table: Table
    task: Task

    @classmethod
    def of(cls, voyage: Voyage, least_marks: int = 1000) -> "Chart":
        """The chart to a voyage's last stop, on its grid cut into about `least_marks` or more.

        A step is half a cell of that lattice.
        """
        waters, goal, speed = voyage.waters, voyage.stops[-1], voyage.speeds[0]
        wanted = math.sqrt(waters.spacing.prod() * waters.closed.size / least_marks)
        # Odd, or a row of marks would lie on every coast and be lost.
        split = np.minimum(waters.spacing / min(wanted, waters.spacing.min()) // 2 * 2 + 1, 63)
        stride = float((waters.spacing / split).min()) / 2
        task = Task(goal, speed, stride * float(waters.plane.scale(goal[1])) / speed)
        widened = voyage.shore.edges + np.array([0, 0, 0, 0, MARGIN * stride])
        margin = file_edges(widened, voyage.shore.side, geographic=voyage.shore.geographic)
        return cls(voyage.sea, voyage.shore, margin, _time_to_go(voyage, margin, split, task), task)

    def view(self, fix: Fix, turn: complex = 1) -> View:
        """The view from a fix along HEADINGS, each turned by a unit number."""
        work, found = np.tile(fix.mark, (3, 1)), np.empty((len(HEADINGS), 4))
        sea, shore, table, task = self.sea, self.shore, self.table, self.task
        surprise = fix.current - kernels.current_by(sea, fix.mark, fix.time)
        velocities = (task.speed * turn * HEADINGS + surprise)[:, None].view(float)
        to_go = min(kernels.steps_to_go(sea, shore, table, task, work, fix.time), _FAR)
        kernels.try_headings(
            sea, shore, self.margin, table, task, work, fix.time, velocities, found
        )
        lost = np.clip(found[:, :2] - to_go, -100, 100)
        current = fix.current / task.speed
        return View(to_go, lost, found[:, 2], found[:, 3], current, surprise / task.speed)


def _time_to_go(voyage: Voyage, margin: Shore, split: Array, task: Task) -> Table:
    """Dynamic programming backwards in time, from the forecast's last current held for ever."""
    sea, first = voyage.sea, voyage.departures[0]
    lattice = _lattice(sea, split)
    marks = np.vstack([lattice.reshape(-1, 4), task.goal])
    links = _links(voyage.shore, margin, marks, lattice.shape[:2], split)
    span = max(float(sea.seconds[-1]) - first, 0) if len(sea.seconds) > 1 else 0
    gaps = min(math.ceil(span / (8 * task.step)), _MOST_TIMES, _MOST_VALUES // len(marks))
    interval = span / gaps if gaps else math.inf
    flow, costs = np.empty((len(marks), 2)), np.zeros(links.shape)
    values = np.empty((gaps + 1, len(marks)))

    kernels.time_links(sea, marks, links, first + span, task.speed, flow, costs)
    joined = links >= 0
    ends = links[joined], np.nonzero(joined)[0].astype(np.int32)
    backwards = csr_array((costs[joined], ends), shape=(len(marks), len(marks)))
    values[:] = dijkstra(backwards, indices=len(links))
    reached = np.flatnonzero(np.isfinite(values[-1, :-1]))
    for moment in reversed(range(gaps)):
        now, later = values[moment], values[moment + 1]
        kernels.time_links(sea, marks, links, first + moment * interval, task.speed, flow, costs)
        now[:] = later
        for _ in range(3):
            kernels.sweep(links, costs, reached[now[reached].argsort()], now, later, interval)
    return Table(lattice, split, values, float(first), float(interval))


def _lattice(sea: Sea, split: Array) -> Array:
    """(rows, columns, 4) marks at and between the grid's nodes."""
    counts = (np.array(sea.nodes.shape[1::-1]) - 1) * split + 1
    if counts.prod() > MOST_MARKS:
        raise BadInput(
            f"the region is too large to steer in: {counts.prod():,.0f} nodes, past the limit of "
            f"{MOST_MARKS:,}. Use --planner optimal, or plan the passage in stages"
        )
    index = np.stack(
        np.meshgrid(*(np.arange(n) / k for n, k in zip(counts, split, strict=True))), -1
    )
    return np.concatenate([bilinear(sea.nodes[..., :2], index), index], -1)


def _links(
    shore: Shore, margin: Shore, marks: Array, shape: tuple[int, ...], split: Array
) -> Indices:
    """(n, 17) the marks in sight of each: in sixteen directions, and the goal. Else -1.

    Links between marks keep the margin, lest they lead into a gap that the action filter bars.
    """
    rows, columns = shape
    number = np.pad(np.arange(rows * columns).reshape(shape), 2, constant_values=-1)
    beside = [number[2 + j : 2 + j + rows, 2 + i : 2 + i + columns].ravel() for i, j in _MOVES]
    near = (abs(marks[:-1, 2:] - marks[-1, 2:]) * split).max(1) <= 3
    onward = np.stack(beside, -1, dtype=np.int32)
    final = np.where(near, rows * columns, -1).astype(np.int32)[:, None]
    kernels.cut_links(margin, marks, onward)
    kernels.cut_links(shore, marks, final)
    return np.hstack([onward, final])
