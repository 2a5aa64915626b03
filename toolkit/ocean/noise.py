"""Sensor noise that is a pure function of an episode and its step, so that it can be replayed."""

import torch
from torch import Tensor, nn

_PLACES = 262_139
_STRIDE = 40_507
"""Primes: how many runs of numbers there are, and how far apart those of successive keys start."""


def noise_key(draw: Tensor, steps: Tensor | int) -> Tensor:
    """(rows,) keys, from (rows,) numbers of episodes and their steps so far."""
    return (draw * 1009 + steps) % _PLACES


class Noise(nn.Module):
    """From (rows,) keys to (rows, count) standard normal numbers; each `stream` has its own."""

    numbers: Tensor

    def __init__(self, count: int, stream: int) -> None:
        super().__init__()
        self.count, chance = count, torch.Generator().manual_seed(stream)
        self.register_buffer("numbers", torch.randn(_PLACES + count, generator=chance))

    def forward(self, key: Tensor) -> Tensor:
        return self.numbers.unfold(0, self.count, 1).index_select(0, key * _STRIDE % _PLACES)
