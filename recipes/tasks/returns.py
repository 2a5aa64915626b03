"""Tasks that are judged by their return alone: Gymnasium's, and users' own environments."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import Tensor

from toolkit.learning.callbacks import Policy
from toolkit.learning.environment import DRAW_RANGE
from toolkit.learning.episodes import EpisodicEnv
from toolkit.learning.gym import GymEnv
from toolkit.runs.task import EPISODES, Task, Verdict
from toolkit.settings.run import RunConfig

VALIDATION_EPISODES = 10


class ReturnTask(Task):
    """Validation and test episodes have draws past those of training, and of each other."""

    @abstractmethod
    def returns(self, policy: Policy, draw: Tensor) -> Tensor:
        """(rows,) return of the episode of each draw."""

    def validate(self, policy: Policy, actors: int) -> dict[str, Tensor]:
        draw = DRAW_RANGE + torch.arange(VALIDATION_EPISODES).repeat(actors)
        return {"return": self.returns(policy, draw).view(actors, -1).mean(1)}

    def judge(self, policy: Policy, episodes: int | None) -> Verdict:
        draw = DRAW_RANGE + VALIDATION_EPISODES + torch.arange(episodes or EPISODES)
        returns = self.returns(policy, draw).double()
        figures = returns.mean(), returns.min(), returns.max()
        return Verdict(
            evaluation={"return": float(returns.mean())},
            episodes={"return": returns.tolist()},
            table=[
                ["", "return", "worst", "best", "episodes"],
                ["policy", *(f"{figure:.1f}" for figure in figures), str(len(returns))],
            ],
        )


class GymTask(ReturnTask):
    """The environment that `--task gym:ID` names."""

    def __init__(self, config: RunConfig, kept: Path | None = None) -> None:
        self.name = config.task.partition(":")[2]

    def make_env(self, seeds: Sequence[int], envs: int, device: torch.device) -> GymEnv:
        return GymEnv(self.name, seeds=seeds, envs=envs, device=device)

    def returns(self, policy: Policy, draw: Tensor) -> Tensor:
        return GymEnv(self.name, seeds=[0], envs=len(draw)).returns(policy, draw)


class EpisodicTask(ReturnTask):
    """A user's `EpisodicEnv`, from a class or function that takes `seeds`, `envs` and `device`."""

    def __init__(self, make: Callable[..., EpisodicEnv]) -> None:
        self.make = make

    def make_env(self, seeds: Sequence[int], envs: int, device: torch.device) -> EpisodicEnv:
        return self.make(seeds=seeds, envs=envs, device=device)

    def returns(self, policy: Policy, draw: Tensor) -> Tensor:
        env = self.make_env([0], 1, torch.device("cpu"))
        return env.play(policy, draw, ["return"])["return"][-1]
