"""All the settings of one training run."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal

from toolkit.errors import BadInput, require_range
from toolkit.settings.agents import AgentConfig
from toolkit.settings.evolution import EvolutionConfig
from toolkit.settings.navigation import NavigationConfig
from toolkit.settings.prediction import PredictionConfig
from toolkit.settings.sampling import SamplingConfig
from toolkit.settings.scenario import ScenarioConfig

SCENARIO_SETTINGS = tuple(setting.name for setting in fields(ScenarioConfig))

TASK_SETTINGS = {
    "navigation": (*SCENARIO_SETTINGS, "navigation"),
    "sampling": ("forecast", "start", "speed", "depart", "reader", "platforms", "sampling"),
    "prediction": ("forecast", "speed", "reader", "prediction"),
}
"""The settings that belong to a kind of task, and mean nothing to the others."""


@dataclass(frozen=True, kw_only=True)
class WandbConfig:
    """Logging to Weights & Biases."""

    mode: Literal["auto", "online", "offline", "disabled"] = "auto"
    """auto follows WANDB_MODE if it is set; else it is online if you are logged in, or offline."""
    project: str | None = None
    """By default WANDB_PROJECT, or marine-rl-toolkit."""
    entity: str | None = None
    """The user or team; by default your own."""
    group: str | None = None
    """A name shared by related runs."""


@dataclass(frozen=True, kw_only=True)
class RunConfig(ScenarioConfig):
    """A run is repeated exactly by its settings."""

    recipe: str = ""
    """The recipe's name."""
    preset: str | None = None
    """`paper` pins the published settings in place of our best ones."""
    task: str = "navigation"
    """navigation, sampling, or gym:ID for a Gymnasium environment with vector observations."""
    seed: int = 0
    """The source of all chance in the run."""
    steps: int = 100_000
    """Transitions to collect, over all environments and ranks."""
    schedule_steps: int | None = None
    """Transitions over which exploration and other schedules run; by default `steps`."""
    envs: int = 8
    """Environments stepped together, over all ranks."""
    platforms: int = 1
    """Size of the sampling fleet."""
    validations: int = 20
    """How often during the run the greedy policy is scored; the best one is the run's result."""
    episodes: int | None = None
    """Fresh episodes in the final evaluation; by default 20, or the task's own number."""
    driver: Literal["auto", "standard", "compiled"] = "auto"
    """auto compiles the update if there is a C++ compiler and the run is long enough to gain."""
    threads: int | None = None
    """CPU threads for each rank; by default one, or up to four for large networks."""
    checkpoint_seconds: float = 20.0
    """Time between checkpoints."""
    agent: AgentConfig = field(default_factory=AgentConfig)
    evolution: EvolutionConfig | None = None
    navigation: NavigationConfig = field(default_factory=NavigationConfig)
    sampling: SamplingConfig = field(default_factory=SamplingConfig)
    prediction: PredictionConfig = field(default_factory=PredictionConfig)
    wandb: WandbConfig = field(default_factory=WandbConfig)
    trainer: dict[str, Any] = field(default_factory=dict)
    """Arguments of Lightning's Trainer, such as devices, accelerator, precision and profiler."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("seed", self.seed, 0, 2**63 - 1)
        require_range("steps", self.steps, 1, 10**12)
        require_range("envs", self.envs, 1, 100_000)
        require_range("platforms", self.platforms, 1, 64)
        require_range("validations", self.validations, 1, 100_000)
        require_range("checkpoint_seconds", self.checkpoint_seconds, 0)
        if self.schedule_steps is not None:
            require_range("schedule_steps", self.schedule_steps, 1, 10**12)
        if self.episodes is not None:
            require_range("episodes", self.episodes, 1, 10_000)
        if self.threads is not None:
            require_range("threads", self.threads, 1, 1024)
        if self.task == "gym" or self.task == "gym:":
            raise BadInput("name the Gymnasium environment, as --task gym:CartPole-v1")

    @property
    def task_kind(self) -> str:
        """The task without its argument: navigation, sampling, prediction or gym."""
        return self.task.partition(":")[0]

    @property
    def foreign_settings(self) -> set[str]:
        """Top-level settings that mean nothing to this run."""
        others = {name for names in TASK_SETTINGS.values() for name in names}
        others -= set(TASK_SETTINGS.get(self.task_kind, ()))
        return others | ({"evolution"} if self.evolution is None else set())
