"""What a policy is shown of the uncertainty that is left, in training and at sea alike."""

from collections.abc import Sequence

import torch
from torch import Tensor

from toolkit.sampling.rewards import nearest_neighbour
from toolkit.sampling.uncertainty import LEVELS, Uncertainty, gains

PAY = 40.0
"""The reward for removing all of the variance, which makes a usual step's about one."""
FEATURES = 43
"""Numbers for each platform."""

_AHEAD = (-90, -45, 0, 45, 90)
_RINGS = {1.5: _AHEAD, 3.5: (-120, -70, -35, 0, 35, 70, 120), 7: (-135, *_AHEAD, 135, 180)}
"""Bearings in degrees at which gains are probed, by their distance in steps."""
_NEIGHBOURLY = 6
"""Steps within which another platform is shown."""


class Lookout:
    """Probes what measurements would gain around each platform, from its own place and heading."""

    def __init__(self, uncertainty: Uncertainty) -> None:
        self.uncertainty = uncertainty
        device = uncertainty.prior.device

        def fan(degrees: Sequence[float], lengths: Sequence[float]) -> Tensor:
            angle = torch.tensor(degrees, dtype=torch.float32, device=device).deg2rad()
            return torch.polar(angle.new_tensor(lengths), angle[:, None])

        self._probes = torch.cat([fan(ring, [far]).flatten() for far, ring in _RINGS.items()])
        self._rays = fan(_AHEAD, (0.75, 1.5, 2.25, 3))
        self._levels = torch.arange(LEVELS, device=device)
        self._wet = uncertainty.variance[:, 0].isfinite().flatten(1)
        halves = uncertainty.variance.nansum((2, 3)).unflatten(1, (2, -1))
        self._richest = halves.argmax(-1) + self._levels[:: LEVELS // 2]

    def observe(
        self,
        covariance: Tensor,
        sea: Tensor,
        step: Tensor,
        *,
        place: Tensor,
        forward: Tensor,
        drift: Tensor,
        own: Tensor,
    ) -> Tensor:
        """(rows, platforms, FEATURES) numbers of order one.

        Args:
            covariance: (rows, modes, modes) as the fleet's measurements have left it.
            sea: (rows,)
            step: (rows,) steps flown.
            place: (rows, platforms)
            forward: (rows, platforms) a full step straight ahead, as a complex number.
            drift: (rows, platforms) likewise, the current's in the coming step.
            own: (rows, platforms, 3) the depth setting, and the shares left of range and of time.
        """
        tables, here, ahead = self.uncertainty, place[..., None], forward[..., None]
        which = sea[:, None, None]
        coming = (step + 1).clamp(max=len(tables.frames) - 1)[:, None, None]
        node, inside = tables.node(here + ahead * self._probes)
        richest = self._richest[sea, None, None]
        around = tables.view_at(which[..., None], coming[..., None], richest, node[..., None])
        column = tables.view_at(which, coming, self._levels, tables.node(here + ahead)[0])
        views = torch.cat([column, around.flatten(2, 3)], 2)
        gain = gains(covariance, views.flatten(1, 2)[:, :, None]).view(*place.shape, -1)
        by_level = gain[..., :LEVELS]
        by_bearing = gain[..., LEVELS:].unflatten(-1, (-1, 2)).amax(-1) * inside
        offers = torch.cat([by_level, by_bearing], -1)
        usual = offers.mean(-1, keepdim=True) + 1e-6

        node, inside = tables.node(here[..., None] + ahead[..., None] * self._rays)
        clear = (self._wet[which[..., None], node] & inside).cumprod(-1).float().mean(-1)
        neighbour = nearest_neighbour(place) / forward
        closeness = (1 - neighbour.abs() / _NEIGHBOURLY).clamp(min=0)
        pointers = torch.stack([drift / forward, neighbour.sgn() * closeness], -1)
        left = covariance.diagonal(dim1=1, dim2=2).sum(-1)[:, None, None].expand_as(usual)
        features = [
            1.5 * (offers / usual).sqrt() - 1.5,
            by_level.argmax(-1, keepdim=True) * (2 / (LEVELS - 1)) - 1,
            (PAY * usual).sqrt() - 0.7,
            left - 0.5,
            1 - clear,
            torch.view_as_real(pointers).flatten(2).float(),
            own,
        ]
        return torch.cat(features, -1)
