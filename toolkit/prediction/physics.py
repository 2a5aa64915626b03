"""The terms of eq. 18, on (..., n, n, 2) windows: north, east, component. Points are a step apart.

Each is a sum over the window, as the paper's norms are. `wet` is (..., n, n): 1 on water.
"""

import torch
from torch import Tensor

from toolkit.prediction.sensors import linear_weights

LEAST_VARIANCE = 1e-3
"""Added to each fitted Gaussian, so that a uniform current has a density."""


def divergence_and_curl(current: Tensor) -> tuple[Tensor, Tensor]:
    """(..., n - 1, n - 1) ∂u/∂x + ∂v/∂y and ∂v/∂x - ∂u/∂y, at the middle of each four points."""
    rising = current[..., 1:, 1:, :] - current[..., :-1, :-1, :]
    falling = current[..., :-1, 1:, :] - current[..., 1:, :-1, :]
    (du_dx, dv_dx), (du_dy, dv_dy) = (rising + falling).unbind(-1), (rising - falling).unbind(-1)
    return (du_dx + dv_dy) / 2, (dv_dx - du_dy) / 2


def open_water(wet: Tensor) -> Tensor:
    """(..., n - 1, n - 1) 1 where all of four neighbouring points are on water."""
    return wet[..., 1:, 1:] * wet[..., :-1, :-1] * wet[..., 1:, :-1] * wet[..., :-1, 1:]


def squared_error(predicted: Tensor, true: Tensor, wet: Tensor) -> Tensor:
    """(...) ‖V̂ - V‖²."""
    return ((predicted - true).square() * wet[..., None]).sum((-3, -2, -1))


def mass_and_vorticity(predicted: Tensor, true: Tensor, wet: Tensor) -> tuple[Tensor, Tensor]:
    """(...) ‖∇·V̂‖² and ‖∇×V̂ - ω‖², where ω is the curl of the true current."""
    (divergence, curl), counted = divergence_and_curl(predicted), open_water(wet)
    missed = curl - divergence_and_curl(true)[1]
    return (divergence.square() * counted).sum((-2, -1)), (missed.square() * counted).sum((-2, -1))


def discontinuity(later: Tensor, earlier: Tensor, moved: Tensor, side: Tensor) -> Tensor:
    """(...) ‖V̂(t) - V̂(t - 1)‖₁ at the places that both windows cover.

    Args:
        later: Predicted after the vessel has `moved` by (..., 2).
        earlier: Predicted before.
        side: (n,) offsets of a window's rows and columns.
    """
    places = side + moved[..., None]
    east, north = linear_weights(places, side).to(earlier.dtype).unbind(-3)
    shifted = torch.einsum("...ai,...ijc,...bj->...abc", north, earlier, east)
    columns, rows = (places.abs() <= side[-1]).unbind(-2)
    shared = rows[..., :, None] & columns[..., None, :]
    return ((later - shifted).abs() * shared[..., None]).sum((-3, -2, -1))


def gaussian_divergence(first: Tensor, second: Tensor) -> Tensor:
    """(...) KL(N₁ ‖ N₂) between Gaussians fitted to two sets of (..., points, 2) velocities."""
    (mean, (a, b, c)), (other_mean, (p, q, r)) = _fit(first), _fit(second)
    x, y = (mean - other_mean).unbind(-1)
    determinant = p * r - q * q
    trace_and_shift = (r * (a + x * x) - 2 * q * (b + x * y) + p * (c + y * y)) / determinant
    return (trace_and_shift - 2 + (determinant / (a * c - b * b)).log()) / 2


def _fit(velocities: Tensor) -> tuple[Tensor, tuple[Tensor, Tensor, Tensor]]:
    """The mean, and the covariance as its east, cross and north entries."""
    mean = velocities.float().mean(-2)
    east, north = (velocities - mean[..., None, :]).unbind(-1)
    east_variance, north_variance = (
        part.square().mean(-1) + LEAST_VARIANCE for part in (east, north)
    )
    return mean, (east_variance, (east * north).mean(-1), north_variance)
