"""Seas to learn prediction in: random simulated ones, or places and times in a field.

A sea is known by its number. Positions are (east, north) steps from where a vessel is launched in
it, times are steps since then, and currents are in typical speeds.
"""

import math
from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor, nn

from toolkit.errors import BadInput
from toolkit.ocean.currents import Currents
from toolkit.ocean.field import Field

EPISODE_STEPS = 30

WAVES = 12
EDDY_WAVELENGTHS = (16.0, 100.0)
"""Steps. A sea has its own in this range, and waves from half to twice as long."""
PERIODS = (40.0, 400.0)
"""Steps. A sea has its own in this range, and waves from there up to standing still."""
COASTAL_SHARE = 0.25

SPLIT = (0.6, 0.75)
"""Shares of a forecast's times at which validation and testing begin."""


class Seas(nn.Module, ABC):
    """A numbered collection. Arguments are (rows,) numbers and (rows, points, ...) places."""

    drift: Tensor
    """(seas,) each one's typical speed, as a share of the vessel's."""
    episode_steps = EPISODE_STEPS

    @abstractmethod
    def current(self, sea: Tensor, position: Tensor, steps: Tensor) -> Tensor:
        """(rows, points, 2) at (rows, points, 2) positions and (rows, points) times."""

    @abstractmethod
    def water(self, sea: Tensor, position: Tensor) -> Tensor:
        """(rows, points) whether the positions are on water."""

    def _hold(self, **tables: np.ndarray) -> None:
        for name, table in tables.items():
            self.register_buffer(name, torch.tensor(table, dtype=torch.float32))


class RandomSeas(Seas):
    """Eddies as a stream function of travelling waves, and a tide that is the same everywhere.

    Some have a winding coast, towards which the current dies away over two steps.
    """

    waves: Tensor
    velocities: Tensor
    coasts: Tensor

    def __init__(self, count: int, chance: np.random.Generator) -> None:
        super().__init__()

        def spread(low: float, high: float, each: int = 1) -> np.ndarray:
            return np.exp(chance.uniform(math.log(low), math.log(high), (count, each)))

        def angles(each: int) -> np.ndarray:
            return chance.uniform(0, math.tau, (count, each))

        def along(angle: np.ndarray) -> np.ndarray:
            return np.stack([np.cos(angle), np.sin(angle)], -1)

        wavelength, direction = spread(*EDDY_WAVELENGTHS) * spread(0.5, 2, WAVES), angles(WAVES)
        frequency = math.tau / spread(*PERIODS) * chance.uniform(-1, 1, (count, WAVES))
        speed = wavelength * chance.rayleigh(size=(count, WAVES))
        # The first two waves are endless: together, a tidal ellipse.
        number = math.tau / wavelength * (np.arange(WAVES) >= 2)
        frequency[:, 1] = frequency[:, 0]
        speed[:, :2] *= spread(0.1, 4)
        speed *= spread(0.35, 2) / np.sqrt((speed**2).sum(1, keepdims=True) / 2)
        waves = [number[..., None] * along(direction), np.stack([frequency, angles(WAVES)], -1)]

        # Distance from the coast is a constant, a slope, and one bend: b sin(k·p).
        offshore = np.where(chance.random((count, 1)) < COASTAL_SHARE, spread(1, 10), 1e4)
        bend = along(angles(1))[:, 0] * math.tau / spread(12, 50)
        self._hold(
            waves=np.concatenate(waves, -1).transpose(0, 2, 1).copy(),
            velocities=speed[..., None] * along(direction + math.pi / 2),
            coasts=np.concatenate([offshore, spread(1, 4), along(angles(1))[:, 0], bend], 1),
            drift=spread(0.05, 0.7)[:, 0],
        )

    def current(self, sea: Tensor, position: Tensor, steps: Tensor) -> Tensor:
        event = torch.cat([position, steps[..., None], torch.ones_like(steps)[..., None]], -1)
        open_sea = (event @ self.waves[sea]).cos() @ self.velocities[sea]
        return open_sea * (self._offshore(sea, position) / 2).clamp(0, 1)[..., None]

    def water(self, sea: Tensor, position: Tensor) -> Tensor:
        return self._offshore(sea, position) > 0

    def _offshore(self, sea: Tensor, position: Tensor) -> Tensor:
        coast = self.coasts[sea]
        slope, bend = (position @ coast[:, 2:].view(-1, 2, 2).mT).unbind(-1)
        return coast[:, :1] + slope + coast[:, 1:2] * bend.sin()


class FieldSeas(Seas):
    """Launches anywhere on a field's water. A step is a cell long.

    Args:
        speed: The vessel's, m/s.
        span: The seconds within which every predicted window lies.
        horizon: Steps from a vessel's present to its window.
    """

    launches: Tensor
    seconds: Tensor
    to_cells: Tensor

    def __init__(
        self,
        field: Field,
        speed: float,
        span: tuple[float, float],
        horizon: float,
        count: int,
        chance: np.random.Generator,
    ) -> None:
        super().__init__()
        self.currents, grid = Currents(field, speed), field.grid
        if not self.currents.typical:
            raise BadInput("the water stands still, so there is nothing to predict")
        self.step_seconds = grid.cell_size / speed
        room = (span[1] - span[0]) / self.step_seconds
        self.episode_steps = min(EPISODE_STEPS, int(room / 2))
        if self.episode_steps < 1:
            raise BadInput(
                "the forecast is too short to hold some of it out, as each part must last while "
                "the vessel crosses two cells: give more of it, or a higher --speed"
            )
        row, column = chance.choice(np.argwhere(~field.land), count).T
        first = chance.uniform(0, room - self.episode_steps, count) - horizon
        self._hold(
            launches=np.stack([column, row], -1) + chance.uniform(-0.45, 0.45, (count, 2)),
            seconds=span[0] + first * self.step_seconds,
            to_cells=np.linalg.inv(grid.metric_at(row, column) / grid.cell_size),
            drift=np.full(count, self.currents.typical),
        )

    def current(self, sea: Tensor, position: Tensor, steps: Tensor) -> Tensor:
        seconds = self.seconds[sea, None] + steps * self.step_seconds
        return self.currents(self._index(sea, position), seconds) / self.currents.typical

    def water(self, sea: Tensor, position: Tensor) -> Tensor:
        return self.currents.water(self._index(sea, position)) > 0

    def _index(self, sea: Tensor, position: Tensor) -> Tensor:
        return self.launches[sea, None] + position @ self.to_cells[sea].mT


def split_times(seconds: np.ndarray) -> list[tuple[float, float]]:
    """Spans for training, validation and testing, in that order, that share no stored time."""
    if len(seconds) < 6:
        raise BadInput(
            f"the forecast has {len(seconds)} of the 6 times that it takes to hold some out: "
            "give a longer one"
        )
    test = min(round(SPLIT[1] * len(seconds)), len(seconds) - 2)
    parts = np.split(seconds, [min(round(SPLIT[0] * len(seconds)), test - 2), test])
    return [(float(part[0]), float(part[-1])) for part in parts]
