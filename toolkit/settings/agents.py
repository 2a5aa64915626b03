"""Settings of the learners."""

from dataclasses import dataclass
from typing import Literal

from toolkit.errors import BadInput, require_range


@dataclass(frozen=True, kw_only=True)
class AgentConfig:
    """What DQN, SAC and DDPG have in common."""

    hidden: tuple[int, ...] = (64, 64)
    """Widths of the hidden layers."""
    batch_size: int = 64
    """Transitions in a gradient update, over all ranks."""
    updates_per_step: float = 1.0
    """Gradient updates per transition collected."""
    updates_per_block: int = 64
    """About how many updates share one round of collecting and sampling."""
    learning_rate: float = 1e-3
    """Adam's step size at the start."""
    final_rate_share: float = 1.0
    """Share of the learning rate left at the end; it falls linearly."""
    discount: float = 0.99
    """γ: the worth now of a reward one step later."""
    target_rate: float = 0.005
    """τ: how far the target networks move towards the learner's at each update."""
    clip_norm: float | None = None
    """Greatest norm of each network's gradient, for each member."""
    replay_size: int = 200_000
    """Transitions remembered, over all ranks."""
    warmup_steps: int = 1000
    """Transitions collected before the first update; at most a quarter of the run."""
    priority_exponent: float = 0.0
    """α of prioritised replay: 0 samples uniformly, 1 in proportion to the TD error."""
    priority_correction: float = 0.4
    """β of prioritised replay at the start; it rises to 1."""

    def __post_init__(self) -> None:
        if not 1 <= len(self.hidden) <= 16:
            raise BadInput(f"hidden must list 1 to 16 layer widths, got {list(self.hidden)}")
        for width in self.hidden:
            require_range("hidden", width, 1, 16_384)
        require_range("batch_size", self.batch_size, 1, 1_000_000)
        require_range("updates_per_step", self.updates_per_step, 0, 1000, above=True)
        require_range("updates_per_block", self.updates_per_block, 1, 10_000)
        require_range("learning_rate", self.learning_rate, 0, 1, above=True)
        require_range("target_rate", self.target_rate, 0, 1, above=True)
        require_range("replay_size", self.replay_size, 1)
        require_range("warmup_steps", self.warmup_steps, 0)
        for share in ("discount", "final_rate_share", "priority_exponent", "priority_correction"):
            require_range(share, getattr(self, share), 0, 1)
        if self.clip_norm is not None:
            require_range("clip_norm", self.clip_norm, 0, above=True)


@dataclass(frozen=True, kw_only=True)
class DQNConfig(AgentConfig):
    """DQN, with a switch for each mechanism of APF-DQN."""

    dueling: bool = True
    """Split Q into a state value and advantages (eq. 34)."""
    double: bool = True
    """Let the learner choose the next action and the target network value it."""
    huber: float | None = 1.0
    """TD error beyond which the loss grows linearly; null for the plain square of eq. 38."""
    fastest_target_rate: float | None = None
    """τ_max of the adaptive soft update (eq. 39), whose τ_min is `target_rate`; null fixes τ."""
    exploration: Literal["median", "uniform"] = "uniform"
    """Explore among actions of middling Q (eq. 42), or among all (eq. 41)."""
    first_epsilon: float = 1.0
    """Chance of exploring at the start."""
    last_epsilon: float = 0.02
    """Chance of exploring once it has fallen."""
    epsilon_share: float = 0.2
    """Share of the run over which that chance falls."""
    apf_loss: float = 0.0
    """λ_APF of eq. 45: the pull of advantages towards the force; 0 turns it off."""
    final_apf_share: float = 1.0
    """Share of λ_APF left at the end; it falls geometrically."""
    apf_scale: float = 0.1
    """α of eq. 45: the advantage that a unit of force stands for."""
    fusion_share: float = 0.0
    """T_decay of eq. 47, as a share of the run; 0 turns policy fusion off."""
    fusion_variance: float = 1.0
    """σ_w of eq. 47: the variance of Q at which the learner starts to trust itself."""
    q_temperature: float = 0.02
    """T_Q of eq. 46."""
    force_temperature: float = 0.2
    """T_F of eq. 46."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for share in ("first_epsilon", "last_epsilon", "epsilon_share", "fusion_share"):
            require_range(share, getattr(self, share), 0, 1)
        for weight in ("apf_loss", "apf_scale"):
            require_range(weight, getattr(self, weight), 0)
        require_range("final_apf_share", self.final_apf_share, 0, 1, above=True)
        for scale in ("fusion_variance", "q_temperature", "force_temperature", "huber"):
            if getattr(self, scale) is not None:
                require_range(scale, getattr(self, scale), 0, above=True)
        if self.fastest_target_rate is not None:
            require_range("fastest_target_rate", self.fastest_target_rate, self.target_rate, 1)

    @property
    def guided(self) -> bool:
        """Whether the learner needs guidance from its environment."""
        return self.apf_loss > 0 or self.fusion_share > 0


@dataclass(frozen=True, kw_only=True)
class SACConfig(AgentConfig):
    """Soft actor-critic, with twin critics and a learned temperature."""

    first_temperature: float = 0.2
    """α at the start: the reward that a nat of entropy is worth."""
    entropy_per_action: float = -1.0
    """The entropy that the temperature steers towards, in nats for each action dimension."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("first_temperature", self.first_temperature, 0, above=True)
        require_range("entropy_per_action", self.entropy_per_action, -20, 0.69)


@dataclass(frozen=True, kw_only=True)
class DDPGConfig(AgentConfig):
    """Deep deterministic policy gradient."""

    noise: float = 0.1
    """Standard deviation of the exploration noise, on actions in [-1, 1]."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("noise", self.noise, 0, 2)
