"""How platforms move: equation 1 of the paper, with the current, the sea bed and the shore."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from toolkit.errors import BadInput
from toolkit.sampling.charts import LAND, Charts
from toolkit.settings.sampling import PlatformConfig


class Leg(NamedTuple):
    """Where a step ends; each entry is (rows, platforms)."""

    place: Tensor
    depth: Tensor
    blocked: Tensor
    """Whether land, the sea bed or the region's edge cut it short."""


class Motion:
    """One kind of platform in some seas. A *level* is a fractional index into their depths."""

    def __init__(self, charts: Charts, platform: PlatformConfig) -> None:
        self.charts, self.platform = charts, platform
        self.stride = platform.top_speed * charts.step_seconds
        """Metres through the water in a step at top speed."""
        self.shallowest = float(charts.depths[0])
        self.deepest = min(float(charts.depths[-1]), platform.rated_depth)
        if self.deepest < self.shallowest:
            raise BadInput(
                f"the forecast's top level, {self.shallowest:g} m, is below the rated depth of "
                f"{platform.rated_depth:g} m: raise rated_depth"
            )
        device = charts.floor.device
        depths = torch.tensor(charts.depths, dtype=torch.float32, device=device)
        self._tops, self._gaps = depths[:-1], depths.diff()
        self._levels = torch.arange(len(self._gaps), device=device)
        self._last_level = float(self.level(depths.new_tensor(self.deepest)))
        # No piece of a leg may be longer than a cell, however strong the current.
        drift = max(float(charts.current.max()), -float(charts.current.min())) * charts.step_seconds
        pieces = math.ceil(max(4 * self.stride, self.stride + drift) / min(charts.spacing))
        self._shares = torch.linspace(0, 1, pieces + 1, device=device)

    def level(self, depth: Tensor) -> Tensor:
        """The level of each depth."""
        return ((depth[..., None] - self._tops) / self._gaps).clamp_(0, 1).sum(-1)

    def depth_for(self, setting: Tensor) -> Tensor:
        """Metres for settings from −1, the top level, to 1, the deepest allowed; even in levels."""
        level = (setting + 1) * (self._last_level / 2)
        return (level[..., None] - self._levels).clamp_(0, 1) @ self._gaps + self.shallowest

    def setting_for(self, level: Tensor) -> Tensor:
        """The setting that `depth_for` takes to each level."""
        return level * (2 / (self._last_level or 1)) - 1

    def fly(
        self,
        place: Tensor,
        depth: Tensor,
        drift: Tensor,
        *,
        sea: Tensor,
        heading: Tensor,
        target: Tensor,
        distance: Tensor,
    ) -> Leg:
        """One straight leg. With s the distance and φ the pitch that reaches the target depth,

            Δplace = s cos φ · exp(i heading) + drift,    Δdepth = s sin φ

        The platform aims no deeper than the floor along its way, and stops short of what it would
        hit. All but `sea`, which is (rows,), are (rows, platforms).

        Args:
            place: Where it is.
            depth: m.
            drift: How far the current carries it in this step, m, as a complex number.
            sea: Each row's sea.
            heading: Radians anticlockwise from the columns' axis.
            target: The depth to make for, m.
            distance: Through the water, m.
        """
        steepest = distance * math.sin(math.radians(self.platform.max_pitch))
        dive = (target.clamp(self.shallowest, self.deepest) - depth).clamp(-steepest, steepest)
        run = (distance.square() - dive.square()).clamp_(min=0).sqrt_()
        path = place[..., None] + (torch.polar(run, heading) + drift)[..., None] * self._shares

        # A piece lies within the cells of its bounding box's corners, so no corner is cut.
        x, y = path.real.unfold(-1, 2, 1), path.imag.unfold(-1, 2, 1)
        corners = torch.complex(*torch.broadcast_tensors(x[..., None], y[..., None, :]))
        floor = self.charts.floor_at(sea, corners).flatten(-2)
        headroom = floor.masked_fill(floor == LAND, math.inf).flatten(-2).amin(-1)
        end = torch.minimum(depth + dive, headroom).maximum(depth - steepest)
        passing = torch.lerp(depth[..., None], end[..., None], self._shares)
        clear = torch.maximum(passing[..., 1:], passing[..., :-1]) <= floor.amin(-1)
        pieces = clear.cumprod(-1).sum(-1, keepdim=True)
        return Leg(path.gather(-1, pieces)[..., 0], end, pieces[..., 0] < clear.shape[-1])
