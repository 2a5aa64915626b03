"""A field's surface current as tensors, for asking about many places and times at once."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import grid_sample

from toolkit.ocean.field import Field


class Currents(nn.Module):
    """Positions are fractional (column, row) on the field's own grid.

    Args:
        field: The sea.
        unit: The speed in m/s that counts as one.
        origin: The field's second that counts as zero.
    """

    size: Tensor
    wet: Tensor
    frames: Tensor
    times: Tensor
    corner: Tensor

    def __init__(self, field: Field, unit: float, origin: float = 0.0) -> None:
        super().__init__()
        self.unit, self.origin = unit, origin
        self.formula, self.cell_size = field.formula, field.grid.cell_size
        current = field.surface_current / unit
        squares = np.square(current).sum(-1)
        self.peak = float(np.sqrt(squares.max()))
        self.typical = float(np.sqrt(squares.mean(0)[~field.land].mean()))
        """The root mean square of the speed, over the water and all times."""
        for name, value in {
            "size": np.array(field.grid.shape[::-1]),
            "wet": ~field.land[None, None],
            "frames": np.zeros(0) if self.formula else current.transpose(3, 0, 1, 2)[None],
            "times": field.seconds - origin,
            "corner": field.grid.position([0, 0]),
        }.items():
            self.register_buffer(
                name, torch.tensor(np.ascontiguousarray(value), dtype=torch.float32)
            )

    def forward(self, position: Tensor, seconds: Tensor) -> Tensor:
        """(rows, points, 2) current at (rows, points, 2) positions and (rows, points or 1) times.

        Beyond a forecast's edges, and before or after its times, its last values hold.
        """
        if self.formula is not None:
            x, y = (self.corner + position * self.cell_size).unbind(-1)
            return torch.stack(self.formula(x, y, seconds + self.origin, torch), -1) / self.unit
        if len(self.times) == 1:
            return self.sample(self.frames[:, :, 0], position, "bilinear", "border")
        after = torch.searchsorted(self.times, seconds.contiguous()).clamp(1, len(self.times) - 1)
        early, late = self.times[after - 1], self.times[after]
        frame = after - (late - seconds) / (late - early)
        depth = ((2 * frame + 1) / len(self.times) - 1).expand(position.shape[:2])
        where = torch.cat([self.normalised(position), depth[..., None]], -1)
        values = grid_sample(self.frames, where[None, None], "bilinear", "border", False)
        return values[0, :, 0].permute(1, 2, 0)

    def water(self, position: Tensor) -> Tensor:
        """(rows, points) 1 on water, and 0 on land or off the grid."""
        return self.sample(self.wet, position, "nearest", "zeros")[..., 0]

    def normalised(self, position: Tensor) -> Tensor:
        """Positions scaled so that the grid spans [-1, 1]."""
        return (2 * position + 1) / self.size - 1

    def sample(self, table: Tensor, position: Tensor, mode: str, padding: str) -> Tensor:
        """(rows, points, layers) values of a (1, layers, height, width) raster over the grid."""
        values = grid_sample(table, self.normalised(position)[None], mode, padding, False)
        return values[0].permute(1, 2, 0)
