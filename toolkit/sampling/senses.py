"""What a policy is shown. Each platform sees the sea from its own place and heading.

The observation holds an equal block for each platform in turn (34 numbers with the gradient reward,
43 with the variance), and then the overview, if there is one. All are of order one.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, grid_sample

from toolkit.learning.episodes import State
from toolkit.sampling.charts import LAND
from toolkit.sampling.lookout import Lookout
from toolkit.sampling.motion import Motion
from toolkit.sampling.rewards import Coverage, nearest_neighbour
from toolkit.settings.sampling import SamplingConfig

_AHEAD = (-90, -45, 0, 45, 90)
_Layer = tuple[Tensor, Tensor, Tensor]
"""Indices of the sea, the time and the level."""
_AROUND = (-135, *_AHEAD, 135, 180)


class Senses:
    """Turns a state into an observation."""

    def __init__(self, motion: Motion, coverage: Coverage, config: SamplingConfig) -> None:
        self.motion, self.coverage, self.config = motion, coverage, config
        self.charts = charts = motion.charts
        x, y = coverage.x, coverage.y
        self._lookout = charts.uncertainty and Lookout(charts.uncertainty)

        def fan(degrees: Sequence[float], lengths: Sequence[float], unit: float) -> Tensor:
            angle = x.new_tensor(degrees).deg2rad()[:, None]
            return torch.polar(x.new_tensor(lengths) * unit, angle)

        def blur(axis: Tensor) -> Tensor:
            apart = (axis - axis[:, None]) / coverage.radius
            return (-apart.square()).clamp(min=-20).softmax(1)

        self._near = fan(_AHEAD, (1,), coverage.radius).flatten()
        self._far = fan(_AROUND, (2.25,), coverage.radius).flatten()
        self._rays = fan(_AHEAD, (0.75, 1.5, 2.25, 3), motion.stride)
        side = torch.arange(config.window, device=x.device) - (config.window - 1) / 2
        self._window = (side[:, None] + 1j * side).flatten() * motion.stride
        self._blur_x, self._blur_y = blur(x), blur(y)
        if config.overview:
            columns = [self._coarse(fields.float().mean(1)) for fields in charts.fields]
            self._global_fields = torch.stack(columns)
            depth = charts.floor[:, None] / max(float(charts.depths[-1]), 1)
            self._obstacles = self._coarse(torch.where(charts.floor[:, None] == LAND, 1, 1 - depth))

    def observe(self, state: State, frame: Tensor, level: Tensor) -> Tensor:
        """(rows, features), given each row's index in time and each platform's level."""
        place, sea = torch.view_as_complex(state["place"]), state["sea"]
        forward = torch.polar(torch.ones_like(level), state["heading"])
        here, turn = place[..., None], forward[..., None]
        layer = (sea[:, None], frame[:, None], level.round().long())
        shares = [
            self.motion.setting_for(level),
            state["range"] / self.config.platform.endurance,
            (1 - frame / self.config.steps)[:, None].expand_as(level),
        ]
        own = torch.stack(shares, -1)
        if self._lookout:
            drift, ahead = torch.view_as_complex(state["drift"]), forward * self.motion.stride
            seen = self._lookout.observe(
                state["covariance"], sea, frame, place=place, forward=ahead, drift=drift, own=own
            )
            features = [seen]
        else:
            features = [*self._gradients(state, frame, layer, here, turn), own]
        if self.config.window:
            fields = self.charts.fields[layer].flatten(0, 1).float()
            local = self._sample(fields, (here + turn * self._window).flatten(0, 1)[:, None])
            features.append(local.reshape(*place.shape, -1) / 2)
        if not self.config.overview:
            return torch.cat(features, -1).flatten(1)
        features += [self._unit_square(place), torch.view_as_real(forward)]
        shared = [self._global_fields[sea, frame], self._obstacles[sea]]
        if not self._lookout:
            shared.append(self._coarse(state["covered"].mean(1, keepdim=True)))
        return torch.cat([torch.cat(features, -1).flatten(1), *shared], -1)

    def _gradients(
        self, state: State, frame: Tensor, layer: _Layer, here: Tensor, turn: Tensor
    ) -> list[Tensor]:
        """What the gradient reward shows: unpaid worth, obstacles, the fields and pointers."""
        place = here[..., 0]
        rays = self.charts.floor_at(state["sea"], here[..., None] + turn[..., None] * self._rays)
        clear = (rays >= state["depth"][..., None, None]).cumprod(-1).sum(-1) / rays.shape[-1]
        row, column = self.charts.node(place)
        return [
            *self._worth_left(state, frame, here, turn),
            1 - clear,
            self.charts.fields[(*layer, slice(None), row, column)].float() / 2,
            torch.view_as_real(self._pointers(state, place) * turn.conj()).flatten(2),
        ]

    def _worth_left(self, state: State, frame: Tensor, here: Tensor, turn: Tensor) -> list[Tensor]:
        """Unpaid worth: nearby and far off by direction, and one step ahead by layer."""
        worth, cover = self.coverage.worth[state["sea"], frame], state["covered"]
        left = (worth * (1 - cover)).mean(1, keepdim=True)
        near = self._sample(left, here + turn * self._near)
        far = self._sample(self._blur_y @ left @ self._blur_x.T, here + turn * self._far)
        offer = self.coverage.offer(cover, worth, (here + turn * self.motion.stride)[..., 0])
        return [3 * near[:, 0] - 1, 3 * far[:, 0] - 0.5, offer.sqrt() - 1]

    def _pointers(self, state: State, place: Tensor) -> Tensor:
        """(rows, platforms, 3) the current, the region's middle and the nearest platform."""
        stride, middle = self.motion.stride, self.charts.extent / 2
        neighbour = nearest_neighbour(place)
        closeness = (1 - neighbour.abs() / (3 * self.config.reward.separation * stride)).clamp(
            min=0
        )
        drift = torch.view_as_complex(state["drift"]) / stride
        return torch.stack([drift, (middle - place) / abs(middle), neighbour.sgn() * closeness], -1)

    def _sample(self, maps: Tensor, place: Tensor) -> Tensor:
        """(n, channels, rows, columns) maps at (n, a, b) places: (n, channels, a, b), 0 outside."""
        return grid_sample(maps, self._unit_square(place), align_corners=True)

    def _unit_square(self, place: Tensor) -> Tensor:
        last = self.charts.extent
        return torch.stack([place.real * (2 / last.real), place.imag * (2 / last.imag)], -1) - 1

    def _coarse(self, maps: Tensor) -> Tensor:
        return adaptive_avg_pool2d(maps, self.config.overview).flatten(1)
