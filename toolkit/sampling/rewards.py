"""The terms of equation 15: gradients that pay once, and the penalty for crowding."""

import math

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool1d

from toolkit.sampling.charts import Charts
from toolkit.settings.sampling import RewardConfig

LAYERS = 4
_CELLS_A_RADIUS = 2.5
_LEAST_RADII_ACROSS = 5


class Coverage:
    """Which water a fleet has sampled, and what sampling more would pay.

    A measurement has a Gaussian footprint in place and in level. A cell is *covered*, from 0 to 1,
    by the largest footprint that has ever lain on it, and pays its worth times each increase. So
    it pays once: staying, coming back or sending a second platform earns nothing.

    Cells are averages of the chart's nodes, as coarse as the footprint allows. A *cover* is
    (fleets, LAYERS, rows, columns) of them.
    """

    def __init__(self, charts: Charts, config: RewardConfig, stride: float) -> None:
        """`stride` is the length of a full step, m."""
        widest = math.sqrt(charts.extent.real * charts.extent.imag) / _LEAST_RADII_ACROSS
        self.radius = max(min(config.footprint * stride, widest), max(charts.spacing))
        """The footprint's horizontal standard deviation, m."""
        levels, device = len(charts.depths), charts.floor.device
        self._thickness = config.footprint_depth * levels
        down, self._levels = _cells(levels, LAYERS, device)
        (across, x), (up, y) = (
            _cells(nodes, math.ceil(nodes / max(1, self.radius / _CELLS_A_RADIUS // gap)), device)
            for nodes, gap in zip(charts.grid.shape[::-1], charts.spacing, strict=True)
        )
        self.x, self.y = x * charts.spacing[0], y * charts.spacing[1]
        """The middles of the cells' columns and rows, m."""
        pooled = [up @ (worth.float() @ across.T) for worth in charts.worth]
        self.worth = torch.einsum("kl,stlyx->stkyx", down, torch.stack(pooled)).contiguous()
        """(seas, steps + 1, LAYERS, rows, columns)."""
        # A full step into fresh water pays the mean worth of each layer that it covers.
        cell_area = math.prod(charts.spacing) * math.prod(charts.grid.shape) / (len(x) * len(y))
        self._rate = cell_area / (stride * self.radius * math.sqrt(2 * math.pi))

    def at_launch(self, place: Tensor) -> Tensor:
        """The cover around (fleets, platforms) launches, which pays nothing at any depth."""
        return self._patch(place).amax(1, keepdim=True).repeat(1, LAYERS, 1, 1)

    def harvest(
        self, cover: Tensor, worth: Tensor, place: Tensor, level: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The cover after (fleets, platforms) measurements, and (fleets,) what they are paid."""
        height = _bell(level[..., None] - self._levels, self._thickness)
        footprints = height[..., None, None] * self._patch(place)[:, :, None]
        after = torch.maximum(cover, footprints.amax(1))
        return after, (after - cover).mul_(worth).sum((1, 2, 3)) * self._rate

    def offer(self, cover: Tensor, worth: Tensor, place: Tensor) -> Tensor:
        """(fleets, platforms, LAYERS) what each layer holds for a measurement at each place."""
        added = (self._patch(place)[:, :, None] - cover[:, None]).clamp_(min=0)
        return added.mul_(worth[:, None]).sum((3, 4)) * self._rate

    def _patch(self, place: Tensor) -> Tensor:
        up = _bell(place.imag[..., None] - self.y, self.radius)
        return up[..., None] * _bell(place.real[..., None] - self.x, self.radius)[..., None, :]


def nearest_neighbour(place: Tensor) -> Tensor:
    """From each of (fleets, platforms) places to the nearest other; zero for a lone platform."""
    offsets = place[:, None] - place[:, :, None]
    distances = offsets.abs()
    distances.diagonal(dim1=1, dim2=2).fill_(torch.inf)
    return offsets.gather(2, distances.argmin(2, keepdim=True))[..., 0]


def crowding(place: Tensor, separation: float) -> Tensor:
    """(fleets, platforms) 1 − distance / separation to the nearest other one, at least zero."""
    if place.shape[1] == 1:
        return torch.zeros_like(place.real)
    return (1 - nearest_neighbour(place).abs() / separation).clamp_(min=0)


def _cells(nodes: int, cells: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """The (cells, nodes) matrix that averages an axis, and each cell's middle as an index."""
    mean = adaptive_avg_pool1d(torch.eye(nodes, device=device), max(cells, 2)).T
    return mean, mean @ torch.arange(nodes, dtype=mean.dtype, device=device)


def _bell(offset: Tensor, width: float) -> Tensor:
    # The limit keeps products clear of denormal numbers, which are slow.
    return offset.square_().mul_(-0.5 / width**2).clamp_(min=-20).exp_()
