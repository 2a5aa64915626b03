"""Our two tasks as registered Gymnasium environments, for other libraries.

gymnasium.make("toolkit.api.envs:MarineNavigation-v0", flow="single_gyre")
gymnasium.make("toolkit.api.envs:MarineSampling-v0", platforms=2)
"""

from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium import spaces

from toolkit.api.training import configure
from toolkit.learning.environment import DRAW_RANGE


class MarineEnv(gymnasium.Env[np.ndarray, Any]):
    """One row of the batched environment that a recipe trains in.

    Args:
        recipe: `apf_dqn` gives eight headings; `sac` with `task="navigation"` gives free ones.
        settings: The recipe's; nested ones as dicts, such as `navigation={"vessel": "otter"}`.
    """

    def __init__(self, recipe: str, render_mode: None = None, **settings: Any) -> None:
        found, config = configure(recipe, settings)
        self.batched = found.make_task(config).make_env([0], 1, torch.device("cpu"))
        features, action = self.batched.observation_spec["observation"], self.batched.action_spec
        self.observation_space = spaces.Box(-np.inf, np.inf, tuple(features.shape[1:]))
        if hasattr(action, "n"):
            self.action_space = spaces.Discrete(action.n)
        else:
            self.action_space = spaces.Box(-1, 1, tuple(action.shape[1:]))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.batched.next_draw = torch.tensor([self.np_random.integers(1, DRAW_RANGE)])
        self.batched.restart()
        return self._shown()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        command = torch.tensor(np.asarray(action, self.action_space.dtype)[None])
        reward, terminated, truncated = self.batched.move(command)
        observation, info = self._shown()
        return observation, float(reward), bool(terminated), bool(truncated), info

    def _shown(self) -> tuple[np.ndarray, dict[str, Any]]:
        state = self.batched.state
        info = {"is_success": bool(state["success"])} if "success" in state else {}
        return state["observation"][0].numpy().copy(), info


gymnasium.register("MarineNavigation-v0", f"{__name__}:MarineEnv", kwargs={"recipe": "apf_dqn"})
gymnasium.register("MarineSampling-v0", f"{__name__}:MarineEnv", kwargs={"recipe": "sac"})
