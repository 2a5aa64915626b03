"""The environment whose rollouts the Transformer learns from."""

import math
from collections.abc import Sequence
from copy import deepcopy

import torch
from torch import Tensor
from torchrl.data import Bounded

from toolkit.learning.episodes import EpisodicEnv, State
from toolkit.ocean.noise import noise_key
from toolkit.prediction.seas import Seas
from toolkit.prediction.sensors import Sensors
from toolkit.settings.prediction import PredictionConfig

SHARPEST_TURN = math.pi / 4


class WanderingEnv(EpisodicEnv):
    """Vessels that move as in navigation (eq. 12), without a goal, and turn back at land.

    The action is a turn in [-1, 1], and there is no reward. Beside the sensors' observation it
    shows "ahead", the true (n, n, 2) window at the horizon, and "wet", its (n, n) water.
    """

    def __init__(
        self,
        seas: Seas,
        config: PredictionConfig,
        *,
        seeds: Sequence[int] = (0,),
        envs: int = 1,
        device: torch.device | str = "cpu",
    ) -> None:
        super().__init__(seeds=seeds, envs=envs, max_steps=seas.episode_steps, device=device)
        self.seas = seas if self.device == seas.drift.device else deepcopy(seas).to(device)
        self.sensors = Sensors(config).to(device)
        self.declare(Bounded(-1.0, 1.0, (1,)), shown=("ahead", "wet"))

    def begin(self, draw: Tensor) -> State:
        fixes = torch.zeros(len(draw), self.sensors.config.history, 2, device=draw.device)
        bearing = (draw % 360).float().deg2rad()
        return self._sense({"draw": draw, "fixes": fixes, "bearing": bearing}, 0 * draw)

    def advance(self, state: State, action: Tensor) -> tuple[State, Tensor, Tensor]:
        sea, here = self._sea(state), state["fixes"][:, :1]
        bearing = state["bearing"] + SHARPEST_TURN * action[:, 0]
        current = self.seas.current(sea, here, state["steps"][:, None].float())
        heading = torch.stack([bearing.cos(), bearing.sin()], -1)
        there = here + heading[:, None] + self.seas.drift[sea, None, None] * current
        afloat = self.seas.water(sea, there)
        fixes = torch.cat([there.where(afloat[..., None], here), state["fixes"][:, :-1]], 1)
        bearing = bearing + math.pi * ~afloat[:, 0]
        after = {"draw": state["draw"], "fixes": fixes, "bearing": bearing}
        nothing = torch.zeros_like(bearing)
        return self._sense(after, state["steps"] + 1), nothing, nothing.bool()

    def samples(self, episodes: int) -> State:
        """Every third moment of the first seas' episodes, always the same, as rows."""
        chance, kept = torch.Generator().manual_seed(0), ("observation", "ahead", "wet")
        turns = 2 * torch.rand(self.max_steps, episodes, 1, generator=chance) - 1
        played = self.play(lambda state: turns[state["steps"][0]], torch.arange(episodes), kept)
        return {key: moments[1::3].flatten(0, 1) for key, moments in played.items()}

    def _sea(self, state: State) -> Tensor:
        return state["draw"] % len(self.seas.drift)

    def _sense(self, state: State, steps: Tensor) -> State:
        sea, here, config = self._sea(state), state["fixes"][:, :1], self.sensors.config

        def current_at(offsets: Tensor, ahead: Tensor) -> Tensor:
            return self.seas.current(sea, here + offsets, steps[:, None] + ahead)

        window, shape = self.sensors.window, (-1, config.window, config.window)
        key = noise_key(state["draw"], steps)
        return state | {
            "observation": self.sensors(current_at, state["fixes"] - here, key),
            "ahead": current_at(window, window.new_full([len(window)], config.horizon)).reshape(
                *shape, 2
            ),
            "wet": self.seas.water(sea, here + window).view(shape),
        }
