"""Whether straight steps touch land, exactly and for many at once."""

import torch
from torch import Tensor, nn

GRAZE = 1e-3
"""Cells. A step this close to land touches it, so rounding can never let one through."""


class Shore(nn.Module):
    """Closed land cells around whole (column, row) indices, and land past the outermost nodes.

    A step that starts in water touches land exactly if it meets an edge of a land cell. So it is
    enough to look where it crosses the lines between columns, and those between rows.

    Args:
        land: (rows, columns).
        longest: The most cells that a step can span along either axis.
    """

    edges: Tensor
    last: Tensor
    strides: Tensor
    offsets: Tensor
    lines: Tensor
    sides: Tensor

    def __init__(self, land: Tensor, longest: float) -> None:
        super().__init__()
        rows, columns = land.shape
        # Edge k of an axis lies at k + ½. The last has only one cell, and nothing reaches it.
        between_columns = land | land.roll(-1, 1)
        between_rows = land | land.roll(-1, 0)
        for name, value in {
            "edges": torch.cat([between_columns.flatten(), between_rows.flatten()]),
            "last": torch.tensor([columns - 1.0, rows - 1.0]),
            "strides": torch.tensor([[1], [columns]]),
            "offsets": torch.tensor([[0], [land.numel()]]),
            "lines": torch.arange(float(int(longest + 2 * GRAZE) + 1)),
            "sides": torch.tensor([-GRAZE, GRAZE]).view(2, 1, 1),
        }.items():
            self.register_buffer(name, value)

    def forward(self, start: Tensor, end: Tensor) -> Tensor:
        """(...) whether the steps between (..., 2) indices touch land."""
        start, end = torch.broadcast_tensors(start, end)
        outside = ((end <= 0) | (end >= self.last)).any(-1)
        # From here the shape is (..., axis, line), and then (..., side, axis, line).
        start, end, last = start[..., None], end[..., None], self.last[:, None]
        edge = (torch.minimum(start, end) - (0.5 + GRAZE)).ceil() + self.lines
        crossed = edge <= torch.maximum(start, end) - (0.5 - GRAZE)
        span = end - start
        share = ((edge + 0.5 - start) / span).nan_to_num(0).clamp(0, 1)
        other = torch.addcmul(start.flip(-2), share, span.flip(-2))
        beside = (other.unsqueeze(-3) + self.sides).round().clamp(min=0).minimum(last.flip(0))
        along = edge.clamp(min=0).minimum(last).long() * self.strides + self.offsets
        dry = self.edges[along.unsqueeze(-3) + beside.long() * self.strides.flip(0)]
        return outside | (dry & crossed.unsqueeze(-3)).flatten(-3).any(-1)
