"""Any Gymnasium environment with vector observations, as a batched environment."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor
from torchrl.data import Bounded, Categorical, TensorSpec

from toolkit.errors import BadInput
from toolkit.learning.environment import BatchedEnv, State

LONGEST_EPISODE = 10_000
"""Steps allowed in an environment that sets no limit of its own."""


class GymEnv(BatchedEnv):
    """Copies of a Gymnasium environment, stepped in turn. Continuous actions span [-1, 1].

    Each episode is seeded by its draw and remembers its actions, so that a checkpoint can bring
    it back by playing them again.
    """

    def __init__(
        self, name: str, *, seeds: Sequence[int], envs: int, device: torch.device | str = "cpu"
    ) -> None:
        super().__init__(seeds=seeds, envs=envs, device=device)
        self._copies = [_make(name) for _ in self.next_draw]
        self._episode_seeds = [0] * len(self._copies)
        self._actions: list[list[Any]] = [[] for _ in self._copies]
        self._space = self._copies[0].action_space
        seen = self._copies[0].observation_space
        if not isinstance(seen, spaces.Box) or len(seen.shape) != 1:
            raise BadInput(f"gym:{name} observes {seen}, but only a flat Box (a vector) will do")
        self._observations = np.zeros((len(self._copies), *seen.shape), np.float32)
        self._declare_specs(_action_spec(name, self._space), self._observed())

    def move(self, action: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        outcomes = []
        for row, command in enumerate(self._commands(action)):
            self._actions[row].append(command)
            self._observations[row], *outcome, _ = self._copies[row].step(command)
            outcomes.append(outcome)
        self.state = self._observed()
        reward, terminated, truncated = np.array(outcomes, np.float32).T
        parts = reward, terminated > 0, truncated > terminated
        reward_, terminated_, truncated_ = (self._tensor(part) for part in parts)
        return reward_, terminated_, truncated_

    @torch.no_grad()
    def returns(self, policy: Callable[[State], Tensor], draw: Tensor) -> Tensor:
        """(rows,) return of one whole episode a row. It abandons the running episodes."""
        self.next_draw = draw
        self.restart()
        total, running = np.zeros(len(draw)), set(range(len(draw)))
        while running:
            commands = self._commands(policy(self._observed()))
            for row in list(running):
                self._observations[row], reward, *ends, _ = self._copies[row].step(commands[row])
                total[row] += float(reward)
                if any(ends):
                    running.remove(row)
        return torch.from_numpy(total).float()

    def snapshot(self, group: int) -> dict[str, Any]:
        rows = range(group * self.envs, (group + 1) * self.envs)
        episodes = [
            (self._episode_seeds[row], torch.from_numpy(np.array(self._actions[row])))
            for row in rows
        ]
        return super().snapshot(group) | {"episodes": episodes}

    def restore(self, snapshots: Sequence[Mapping[str, Any]]) -> None:
        super().restore(snapshots)
        episodes = [episode for group in snapshots for episode in group["episodes"]]
        for row, (seed, actions) in enumerate(episodes):
            self._begin_row(row, seed)
            self._actions[row] = list(actions.numpy())
            for command in self._actions[row]:
                self._observations[row] = self._copies[row].step(command)[0]
        if not torch.equal(self.state["observation"], self._observed()["observation"]):
            warnings.warn(
                "this environment does not repeat itself given a seed and actions, "
                "so the run continues, but not exactly as it would have",
                stacklevel=2,
            )
            self.state = self._observed()

    def _begin_rows(self, rows: Tensor) -> None:
        for row, (marked, draw) in enumerate(
            zip(rows.tolist(), self.next_draw.tolist(), strict=True)
        ):
            if marked:
                self._begin_row(row, draw)
        self.state = self._observed()

    def _begin_row(self, row: int, seed: int) -> None:
        self._episode_seeds[row], self._actions[row] = seed, []
        self._observations[row] = self._copies[row].reset(seed=seed)[0]

    def _commands(self, action: Tensor) -> list[Any]:
        """Each row's action in the environment's own terms."""
        space = self._space
        if isinstance(space, spaces.Box):
            share = (action.numpy(force=True).reshape(-1, *space.shape) + 1) / 2
            return list((space.low + share * (space.high - space.low)).astype(space.dtype))
        assert isinstance(space, spaces.Discrete)
        return [int(space.start) + index for index in action.tolist()]

    def _observed(self) -> State:
        return {"observation": self._tensor(self._observations.copy())}

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.next_draw.device)


def _make(name: str) -> gymnasium.Env:
    try:
        env = gymnasium.make(name, disable_env_checker=True)
    except (gymnasium.error.Error, ImportError) as error:
        raise BadInput(f"cannot make gym:{name}: {str(error).splitlines()[0]}") from None
    if env.spec is not None and env.spec.max_episode_steps:
        return env
    return gymnasium.wrappers.TimeLimit(env, LONGEST_EPISODE)


def _action_spec(name: str, space: gymnasium.Space) -> TensorSpec:
    if isinstance(space, spaces.Discrete):
        return Categorical(int(space.n))
    if isinstance(space, spaces.Box) and space.is_bounded():
        return Bounded(-1.0, 1.0, (space.low.size,))
    raise BadInput(f"gym:{name} acts in {space}, but only Discrete or a bounded Box will do")
