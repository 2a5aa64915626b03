"""An endless supply of seas, each made from its seed alone.

They are dimensionless: a cell is one long, and the vessel's speed is one. The published scores rest
on this generator, so a test holds it still.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.ndimage import distance_transform_edt, gaussian_filter, label

from toolkit.navigation.routing.voyage import Voyage
from toolkit.navigation.routing.waters import Waters
from toolkit.ocean.cells import Mask
from toolkit.ocean.field import Field
from toolkit.ocean.grid import Array, Grid

TUNING_SEEDS, VERDICT_SEEDS, TEST_SEEDS = 2**32, 2**33, 2**35
"""The first seeds of validation, of a run's final evaluation, and of the benchmark. Training draws
its own below 2³¹."""

SIDE = 32
SECONDS = np.arange(0.0, 129.0, 4.0)
STRONGEST = 1.5
"""Each sea's strength, which its current exceeds at one node in 50, is uniform up to this."""

_GRID = Grid.from_axes(np.arange(SIDE), np.arange(SIDE), geographic=False)
_NODES = _GRID.x + 1j * _GRID.y


@dataclass(frozen=True, eq=False)
class GeneratedSea:
    """Land, a true current, a pattern of forecast error, and a passage that leaves at time zero."""

    land: Mask
    current: np.ndarray
    """(times, rows, columns) east + i north."""
    mistake: np.ndarray
    """Another such flow, of the same root mean square."""
    ends: Array
    """(2, 2) the start and the goal."""

    def voyage(self, error: float = 0.0, clearance: float = 0.0) -> Voyage:
        """The passage in a forecast whose r.m.s. error is this share of the r.m.s. current."""
        flow = (self.current + error * self.mistake).astype(np.complex64)
        current = flow[None, :, None, ..., None].view(np.float32)
        field = Field(grid=_GRID, land=self.land, seconds=SECONDS, current=current)
        waters = Waters(field, clearance=clearance)
        return Voyage.between(waters, waters.marks(self.ends), 1.0, 0.0)


def generate(seed: int) -> GeneratedSea:
    """The sea of a seed. Water joins its start and goal, though the current may bar the way."""
    chance = np.random.default_rng(seed)
    while True:
        start, goal = chance.uniform(1, SIDE - 2, (2, 2)) @ [1, 1j]
        if abs(goal - start) < SIDE / 2:
            continue
        land = np.pad(np.zeros((SIDE - 2, SIDE - 2), bool), 1, constant_values=True)
        for feature in (_coast, _islands, _trap, _channel):
            if chance.random() < 0.5:
                land |= feature(chance, start, goal)
        body = label(~land)[0]
        first, last = (body[round(end.imag), round(end.real)] for end in (start, goal))
        if first == last != 0:
            break
    current, mistake = (_along_coasts(_flow(chance), land) for _ in range(2))
    current *= chance.uniform(0, STRONGEST) / np.quantile(abs(current[::4, ~land]), 0.98)
    mistake *= _typical(current) / _typical(mistake)
    ends = np.array([[end.real, end.imag] for end in (start, goal)])
    return GeneratedSea(land, current, mistake, ends)


def _typical(flow: np.ndarray) -> float:
    return float(np.sqrt(np.mean(abs(flow) ** 2)))


def _direction(chance: Generator) -> complex:
    return complex(np.exp(2j * np.pi * chance.random()))


def _relief(chance: Generator, width: float) -> Array:
    """Smooth noise of unit variance."""
    noise = gaussian_filter(chance.normal(size=(SIDE, SIDE)), width, mode="wrap")
    return np.asarray((noise - noise.mean()) / noise.std())


def _coast(chance: Generator, start: complex, goal: complex) -> Mask:
    inland = ((_NODES - _NODES.mean()) * _direction(chance)).real
    return np.asarray(inland + 3 * _relief(chance, 2.5) > chance.uniform(4, 12))


def _islands(chance: Generator, start: complex, goal: complex) -> Mask:
    return np.asarray(_relief(chance, chance.uniform(0.8, 2.5)) > chance.uniform(0.8, 1.8))


def _across_the_way(chance: Generator, start: complex, goal: complex) -> np.ndarray:
    """The nodes as seen from a point between the ends, with the real axis about at the goal."""
    centre = start + chance.uniform(0.35, 0.65) * (goal - start)
    return np.asarray(
        (_NODES - centre) * np.exp(-1j * (np.angle(goal - start) + chance.normal(0, 0.3)))
    )


def _trap(chance: Generator, start: complex, goal: complex) -> Mask:
    """A U that opens towards the start."""
    seen = _across_the_way(chance, start, goal)
    half, depth = chance.uniform(3.5, 7), chance.uniform(4, 9)
    outer = (abs(seen.imag) < half) & (seen.real > 2 - depth) & (seen.real < 2)
    return np.asarray(outer & ((abs(seen.imag) > half - 1.6) | (seen.real > 0.4)))


def _channel(chance: Generator, start: complex, goal: complex) -> Mask:
    """A barrier with one winding gap."""
    seen = _across_the_way(chance, start, goal)
    middle = chance.uniform(-8, 8) + chance.uniform(0, 1.5) * np.sin(seen.real / 2)
    barrier = abs(seen.real) < chance.uniform(1, 5)
    return np.asarray(barrier & (abs(seen.imag - middle) > chance.uniform(0.9, 2.5)))


def _eddies(chance: Generator) -> np.ndarray:
    """Gaussian vortices that drift."""
    flow = np.zeros((len(SECONDS), SIDE, SIDE), complex)
    for _ in range(chance.integers(2, 8)):
        radius, drift = chance.uniform(2, 7), chance.uniform(0, 0.12) * _direction(chance)
        centre = chance.uniform(0, SIDE, 2) @ [1, 1j] + drift * (SECONDS[:, None, None] - 20)
        x, y = (_GRID.x[:1] - centre.real) / radius, (_GRID.y[:, :1] - centre.imag) / radius
        flow += (1j * x - y) * (1.65 * chance.normal() * np.exp(-x * x / 2) * np.exp(-y * y / 2))
    return flow


def _tide(chance: Generator) -> np.ndarray:
    """A long wave whose current runs round an ellipse."""
    lag = (_NODES * _direction(chance)).real / chance.uniform(60, 300) + chance.random()
    turn = np.exp(2j * np.pi * SECONDS / chance.uniform(30, 120))[:, None, None]
    wave = turn * np.exp(-2j * np.pi * lag)
    return np.asarray(_direction(chance) * (wave.real + 1j * chance.uniform(-0.6, 0.6) * wave.imag))


def _jet(chance: Generator) -> np.ndarray:
    """A stream whose meanders travel."""
    axis = _direction(chance)
    seen = (_NODES - chance.uniform(6, SIDE - 6, 2) @ [1, 1j]) / axis
    number, swing = 2 * np.pi / chance.uniform(16, 48), chance.uniform(0, 4)
    travel = np.exp(-1j * number * chance.uniform(0, 0.2) * SECONDS)[:, None, None]
    meander = swing * np.exp(1j * number * seen.real) * travel
    profile = np.exp(-(((seen.imag - meander.imag) / chance.uniform(2, 5)) ** 2))
    return np.asarray(axis * profile * (1 + 1j * number * meander.real))


def _flow(chance: Generator) -> np.ndarray:
    kinds: list[Callable[[Generator], np.ndarray]] = [_eddies, _tide, _jet]
    chosen = chance.permutation(3)[: chance.integers(1, 4)]
    return np.asarray(sum(chance.uniform(0.3, 1) * kinds[kind](chance) for kind in chosen))


def _along_coasts(flow: np.ndarray, land: Mask) -> np.ndarray:
    """The flow with its part across the shore fading near land, and still water on dry nodes."""
    offshore = distance_transform_edt(~land)
    north, east = np.gradient(offshore)
    normal = np.exp(1j * np.arctan2(north, east))
    fading = normal * np.exp(-offshore / 2)
    return np.asarray((flow - (flow * normal.conj()).real * fading) * ~land)
