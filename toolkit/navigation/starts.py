"""Where and when episodes begin."""

from typing import NamedTuple

import numpy as np

from toolkit.navigation.collision import GRAZE
from toolkit.navigation.scenario import Scenario
from toolkit.navigation.waters import Waters
from toolkit.ocean.grid import Array

JITTER = 2.0
"""Steps through water between the start and a jittered one, at most."""

DETOUR = 1.4
"""A roaming start lies on a way at most this many times as long as the shortest."""


class Starts(NamedTuple):
    """A table of beginnings."""

    position: Array
    """(count, 2) fractional (column, row)."""
    delay: Array
    """(count,) seconds after the scenario's departure."""


def joined(*tables: Starts) -> Starts:
    """Several tables as one."""
    return Starts(*(np.concatenate(parts) for parts in zip(*tables, strict=True)))


def exact_starts(scenario: Scenario, count: int) -> Starts:
    """The scenario's own start and departure, repeated."""
    return Starts(np.tile(scenario.field.grid.index(scenario.start), (count, 1)), np.zeros(count))


def jittered_starts(
    scenario: Scenario, waters: Waters, count: int, chance: np.random.Generator
) -> Starts:
    """Starts near the scenario's, at other phases of the tide."""
    position, _ = _scatter(waters, waters.from_start <= JITTER, count, chance)
    return Starts(position, chance.uniform(0, scenario.latest_delay, count))


def roaming_starts(
    scenario: Scenario, waters: Waters, count: int, chance: np.random.Generator
) -> Starts:
    """Starts anywhere on the way, at about the time when a vessel might pass."""
    via = waters.from_start + waters.to_goal
    position, pixel = _scatter(waters, via <= DETOUR * via.min(), count, chance)
    sailed = waters.from_start[pixel] / via[pixel].clip(1e-9)
    passing = scenario.optimal_seconds * sailed * chance.uniform(0.9, 1.3, count)
    late = chance.uniform(0, scenario.latest_delay, count) * (chance.random(count) < 0.5)
    return Starts(position, passing + late)


def _scatter(
    waters: Waters, allowed: np.ndarray, count: int, chance: np.random.Generator
) -> tuple[Array, tuple[np.ndarray, np.ndarray]]:
    """Uniform positions in the allowed pixels, and those pixels' rows and columns."""
    row, column = chance.choice(np.argwhere(allowed), count).T
    within = chance.uniform(-0.45, 0.45, (count, 2)) / waters.split
    position = waters.pixel_centres()[row, column] + within
    return position.clip(2 * GRAZE, waters.size.numpy(force=True) - 1 - 2 * GRAZE), (row, column)
