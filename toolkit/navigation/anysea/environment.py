"""The environment in which every episode is a new sea, and the forecast differs from the truth."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torchrl.data import Categorical

from toolkit.learning.episodes import EpisodicEnv, State
from toolkit.navigation.anysea.chart import HEADINGS, Chart, Fix, View
from toolkit.navigation.anysea.kernels import AGROUND, ARRIVED, UNDER_WAY
from toolkit.navigation.anysea.sailing import measure, step
from toolkit.navigation.anysea.seas import SECONDS, generate
from toolkit.ocean.legs import Sea
from toolkit.settings.anysea import AnySeaConfig


class _Episode(NamedTuple):
    chart: Chart
    truth: Sea
    first: dict[str, np.ndarray]


class AnySeaEnv(EpisodicEnv):
    """An episode's draw is the seed of its sea. Seas are made and sailed on the CPU.

    The reward is -asinh(steps by which the forecast arrival has slipped), less a penalty for land.
    """

    def __init__(
        self,
        config: AnySeaConfig,
        *,
        seeds: Sequence[int],
        envs: int,
        device: torch.device | str = "cpu",
    ) -> None:
        super().__init__(seeds=seeds, envs=envs, max_steps=int(2 * SECONDS[-1]), device=device)
        self.config = config
        # Each row has a sea under way and one that is next, which `begin` asks for at every reset.
        self._episode = lru_cache(maxsize=3 * len(self.next_draw))(self._new_episode)
        self.declare(Categorical(len(HEADINGS)))

    def begin(self, draw: Tensor) -> State:
        return self._stacked([self._episode(seed).first for seed in draw.tolist()])

    def advance(self, state: State, action: Tensor) -> tuple[State, Tensor, Tensor]:
        known = (state[key].cpu().numpy() for key in ("seed", "mark", "time", "to_go"))
        rows, rewards = [], []
        for seed, mark, time, to_go, chosen in zip(*known, action.tolist(), strict=True):
            chart, truth, _ = self._episode(int(seed))
            fix, outcome, taken = step(chart, truth, measure(truth, mark, time), HEADINGS[chosen])
            view = chart.view(fix)
            slip = np.clip(taken + view.to_go * (outcome != ARRIVED) - to_go, -100, 100)
            rewards.append(-math.asinh(slip) - self.config.grounding * (outcome == AGROUND))
            rows.append(_entries(seed, fix, view, outcome))
        after = self._stacked(rows)
        return after, torch.tensor(rewards, device=self.device), after["outcome"] != UNDER_WAY

    def _new_episode(self, seed: int) -> _Episode:
        sea = generate(seed)
        error = np.random.default_rng([seed, 1]).uniform(0, self.config.most_error)
        truth, chart = sea.voyage(), Chart.of(sea.voyage(error))
        fix = measure(truth.sea, truth.stops[0], 0.0)
        return _Episode(chart, truth.sea, _entries(seed, fix, chart.view(fix), UNDER_WAY))

    def _stacked(self, rows: list[dict[str, np.ndarray]]) -> State:
        return {
            key: torch.as_tensor(np.array([row[key] for row in rows]), device=self.device)
            for key in rows[0]
        }


def _entries(seed: int, fix: Fix, view: View, outcome: int) -> dict[str, np.ndarray]:
    entries = {"seed": seed, "mark": fix.mark, "time": fix.time, "to_go": view.to_go}
    entries |= {"outcome": outcome, "success": outcome == ARRIVED}
    observation = {"observation": view.features().astype(np.float32).ravel()}
    return observation | {key: np.asarray(value) for key, value in entries.items()}
