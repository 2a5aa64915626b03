"""The terms of equation 15: gradients that pay once, and the penalty for crowding."""

import torch
from torch import Tensor


def footprints(place: Tensor, x: Tensor, y: Tensor, radius: float) -> Tensor:
    """exp(−distance² / 2 radius²) from each of (...) places to the nodes, as (..., rows, columns).

    `x` and `y` are the (columns,) and (rows,) coordinates of the nodes, in the places' unit.
    """

    def bell(offset: Tensor) -> Tensor:
        # The limit keeps products clear of denormal numbers, which are slow.
        return offset.square_().mul_(-0.5 / radius**2).clamp_(min=-20).exp_()

    return (
        bell(place.imag[..., None] - y)[..., None] * bell(place.real[..., None] - x)[..., None, :]
    )


def harvest(covered: Tensor, footprint: Tensor, worth: Tensor) -> tuple[Tensor, Tensor]:
    """Pay for the sea that a fleet's measurements newly cover.

    A node is covered by the largest footprint that has ever lain on it, and pays its worth times
    the increase. So it pays once: staying, returning, or a second platform there earns nothing.

    Args:
        covered: (fleets, rows, columns) from 0 to 1.
        footprint: (fleets, platforms, rows, columns) of the new measurements.
        worth: (fleets, platforms, rows, columns) at each platform's depth. Platforms that reach
            the same node are paid in proportion to what each would have added.

    Returns:
        The new cover, and (fleets,) pay summed over the nodes.
    """
    added = (footprint - covered[:, None]).clamp_(min=0)
    increase = added.amax(1)
    rate = (added * worth).sum(1) / added.sum(1).clamp_(min=1e-12)
    return covered + increase, (increase * rate).sum((1, 2))


def nearest_neighbour(place: Tensor) -> Tensor:
    """From each of (fleets, platforms) places to the nearest other; zero for a lone platform."""
    offsets = place[:, None] - place[:, :, None]
    distances = offsets.abs()
    distances.diagonal(dim1=1, dim2=2).fill_(torch.inf)
    return offsets.gather(2, distances.argmin(2, keepdim=True))[..., 0]


def crowding(place: Tensor, separation: float) -> Tensor:
    """(fleets, platforms) 1 − distance / separation to the nearest other platform, at least zero."""
    if place.shape[1] == 1:
        return torch.zeros_like(place.real)
    return (1 - nearest_neighbour(place).abs() / separation).clamp_(min=0)
