"""What the predictor is given. Lengths and times are in steps, velocities in typical speeds."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from toolkit.ocean.noise import Noise
from toolkit.settings.prediction import PredictionConfig

CurrentAt = Callable[[Tensor, Tensor], Tensor]
"""From (rows, points, 2) offsets from the vessel and (points,) steps ahead, to the true current."""


class Readings(NamedTuple):
    """An observation in its parts. Vectors are (east, north), and the newest comes first."""

    maps: Tensor
    """(..., maps, nodes², 2) coarse currents, row after row from the south-west."""
    measured: Tensor
    """(..., history, 2) the current that the vessel measured at each of its last positions."""
    wake: Tensor
    """(..., history, 2) offsets of those positions."""


def centred(count: int, spacing: float = 1.0) -> Tensor:
    """(count,) evenly spaced places around zero."""
    return (torch.arange(count) - (count - 1) / 2) * spacing


def square(side: Tensor) -> Tensor:
    """(len(side)², 2) points of a square, row after row from the south-west."""
    return torch.cartesian_prod(side, side).flip(-1)


def linear_weights(at: Tensor, side: Tensor) -> Tensor:
    """(..., len(side)) weights that interpolate evenly spaced values at (...), held beyond them."""
    within = at.clamp(side[0], side[-1])[..., None]
    return (1 - (within - side).abs() / (side[1] - side[0])).clamp(min=0)


class Sensors(nn.Module):
    """A coarse product of the recent past around the vessel, and the vessel's own current meter."""

    map_side: Tensor
    window_side: Tensor
    window: Tensor
    nodes: Tensor
    ahead: Tensor
    spread: Tensor
    to_window: Tensor

    def __init__(self, config: PredictionConfig) -> None:
        super().__init__()
        self.config = config
        map_side, window_side = centred(config.nodes, config.spacing), centred(config.window)
        map_ages = torch.tensor(config.map_ages).repeat_interleave(config.nodes**2)
        self.sizes = [2 * len(map_ages), 2 * config.history, 2 * config.history]
        spread = [config.map_noise] * self.sizes[0] + [config.meter_noise] * self.sizes[1]
        along = linear_weights(window_side, map_side)
        for name, value in {
            "map_side": map_side,
            "window_side": window_side,
            "window": square(window_side),
            "nodes": square(map_side).repeat(len(config.map_ages), 1),
            "ahead": -torch.cat([map_ages, torch.arange(config.history)]),
            "spread": torch.tensor(spread),
            "to_window": torch.kron(torch.kron(along, along), torch.eye(2)).T.contiguous(),
        }.items():
            self.register_buffer(name, value)
        self.noise = Noise(len(spread), stream=1)

    def forward(self, current_at: CurrentAt, wake: Tensor, key: Tensor) -> Tensor:
        """(rows, features) observations, from a (rows, history, 2) wake and (rows,) noise keys."""
        places = torch.cat([self.nodes.expand(len(wake), -1, -1), wake], 1)
        true = current_at(places, self.ahead).flatten(1)
        return torch.cat([torch.addcmul(true, self.spread, self.noise(key)), wake.flatten(1)], 1)

    def split(self, observation: Tensor) -> Readings:
        """The parts of (..., features) observations."""
        parts = observation.split(self.sizes, -1)
        maps, measured, wake = (part.unflatten(-1, (-1, 2)) for part in parts)
        return Readings(maps.unflatten(-2, (len(self.config.map_ages), -1)), measured, wake)

    def persistence(self, observation: Tensor) -> Tensor:
        """(..., window² × 2) the newest map, interpolated bilinearly and held."""
        return observation[..., : len(self.to_window)] @ self.to_window.to(observation)
