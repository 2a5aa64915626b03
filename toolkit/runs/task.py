"""What a run asks of its task: environments to train in, validation, and a final verdict."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from toolkit.errors import BadInput
from toolkit.settings.run import RunConfig

if TYPE_CHECKING:
    import torch
    from matplotlib.figure import SubFigure

    from toolkit.learning.agent import Agent
    from toolkit.learning.callbacks import Policy
    from toolkit.learning.environment import BatchedEnv


SEA_FILE = "sea.npz"
"""Where in a run folder a task keeps its field."""

EPISODES = 20
"""Fresh episodes in a verdict, unless the user or the task asks for another number."""


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """How a greedy policy did on fresh episodes."""

    evaluation: dict[str, Any]
    """The summary's `evaluation`; it holds "return"."""
    table: list[list[str]]
    """The same for people, beside any baselines: a header and rows."""
    baselines: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Figures of other methods on the same episodes, by name."""
    episodes: dict[str, list[float]] = field(default_factory=dict)
    """Figures for each episode, in an order that is the same for all runs, for paired tests."""
    files: dict[str, str] = field(default_factory=dict)
    """Text files for the run folder, by name."""
    draw: "Callable[[SubFigure], None] | None" = None
    """Draws the episodes."""


class Task(ABC):
    """A problem to learn. It must pickle, since ranks share the first one's."""

    notes: tuple[str, ...] = ()
    """What the user should know before training starts."""

    @abstractmethod
    def make_env(self, seeds: Sequence[int], envs: int, device: "torch.device") -> "BatchedEnv":
        """Training environments, `envs` for each seed."""

    @abstractmethod
    def validate(self, policy: "Policy", actors: int) -> "dict[str, torch.Tensor]":
        """(actors,) scores, with "return"; see `toolkit.learning.callbacks.Validator`."""

    @abstractmethod
    def judge(self, policy: "Policy", episodes: int | None) -> Verdict:
        """Score one actor on episodes that neither training nor validation has seen."""

    def judge_all(self, policies: "Sequence[Policy]", episodes: int | None) -> list[Verdict]:
        """`judge` for several actors. A task may share work between them."""
        return [self.judge(policy, episodes) for policy in policies]

    def sketch(self, policy: "Policy") -> dict[str, Any] | None:
        """One quick episode for the dashboard's map; see `toolkit.export.sketch`."""
        return None

    @property
    def settled(self) -> dict[str, Any]:
        """Settings that were left open and have now been chosen, for the run's config."""
        return {}

    def keep_inputs(self, folder: Path) -> None:  # noqa: B027
        """Store whatever was read from the user's files, so that the run no longer needs them."""


def probe_env(config: RunConfig, task: Task, agent_class: "type[Agent[Any]]") -> "BatchedEnv":
    """One of the task's environments, refused if the algorithm cannot act in it."""
    import torch

    env = task.make_env([0], 1, torch.device("cpu"))
    if agent_class.discrete != hasattr(env.action_spec, "n"):
        has, use = ("continuous", "sac") if agent_class.discrete else ("discrete", "dqn")
        raise BadInput(
            f"{config.task} has {has} actions, which {config.recipe} cannot take: use {use}"
        )
    if getattr(config.agent, "guided", False) and "guidance" not in env.shown:
        raise BadInput(f"{config.task} offers no force to be guided by: use the dqn recipe")
    return env
