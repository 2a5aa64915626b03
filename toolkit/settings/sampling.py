"""Settings of the adaptive sampling task, and of the filter that judges it."""

from dataclasses import dataclass, field
from typing import Literal

from toolkit.errors import BadInput, require_range
from toolkit.settings.ocean import OceanConfig
from toolkit.settings.survey import OptimiserConfig

MAX_PLATFORMS = 32
MAX_OCEANS = 500


@dataclass(frozen=True, kw_only=True)
class PlatformConfig:
    """A long-range underwater vehicle, and the meaning of its three actions."""

    top_speed: float = 1.25
    """Speed through the water at full throttle, m/s."""
    least_throttle: float = 0.2
    """The lowest speed, as a share of `top_speed`."""
    max_turn: float = 90.0
    """The largest change of heading in one step, degrees."""
    max_pitch: float = 20.0
    """The steepest climb or dive, degrees."""
    rated_depth: float = 1000.0
    """The deepest it may go, m."""
    endurance: float = 600_000.0
    """The distance that it can cover through the water, m. After that it drifts."""
    vertical_action: Literal["depth", "pitch"] = "depth"
    """Whether the second action names the depth to pitch for, or the pitch itself."""

    def __post_init__(self) -> None:
        require_range("top_speed", self.top_speed, 0, 20, above=True)
        require_range("least_throttle", self.least_throttle, 0, 1)
        require_range("max_turn", self.max_turn, 0, 180, above=True)
        require_range("max_pitch", self.max_pitch, 0, 90, above=True)
        require_range("rated_depth", self.rated_depth, 0, 11_000)
        require_range("endurance", self.endurance, 0, above=True)
        if self.vertical_action not in ("depth", "pitch"):
            raise BadInput(f"vertical_action must be depth or pitch, got {self.vertical_action!r}")


@dataclass(frozen=True, kw_only=True)
class RewardConfig:
    """What measuring pays, less the penalties of the paper's equation 15. Lengths are in steps."""

    kind: Literal["gradient", "variance"] = "variance"
    """What pays: the paper's steep gradients, or the fall in the ensemble's variance."""
    modes: int = 64
    """For the variance: leading modes of the forecast's error that each fleet keeps track of."""
    ensembles: int = 24
    """For the variance: the most oceans to train on, and to validate on. Each needs its ensemble,
    which takes over a second to build."""
    space_weight: float = 0.75
    """Weight of the horizontal temperature gradient, after RankGauss."""
    time_weight: float = 0.25
    """Weight of the rate of change of temperature, after RankGauss."""
    footprint: float = 4.0
    """Standard deviation of the patch of sea that one measurement uses up, in steps; kept between
    one grid cell and a fifth of the region's width."""
    footprint_depth: float = 0.3
    """The same in the vertical, as a share of the forecast's levels."""
    collision: float = 1.0
    """Penalty for a step cut short by land, the sea bed or the region's edge."""
    exhaustion: float = 1.0
    """Penalty for each step's length asked for beyond the endurance."""
    crowding: float = 1.0
    """Penalty for standing on another platform; it falls to zero at `separation`."""
    separation: float = 2.0
    """The distance that platforms should keep, in steps."""
    dispersal: int = 4
    """Steps after launch in which crowding is free."""

    def __post_init__(self) -> None:
        if self.kind not in ("gradient", "variance"):
            raise BadInput(f"reward.kind must be gradient or variance, got {self.kind!r}")
        for name in ("space_weight", "time_weight", "collision", "exhaustion", "crowding"):
            require_range(name, getattr(self, name), 0)
        require_range("modes", self.modes, 2, 256)
        require_range("ensembles", self.ensembles, 1, MAX_OCEANS)
        require_range("footprint", self.footprint, 0, above=True)
        require_range("footprint_depth", self.footprint_depth, 0, above=True)
        require_range("separation", self.separation, 0, above=True)
        require_range("dispersal", self.dispersal, 0)


@dataclass(frozen=True, kw_only=True)
class FilterConfig:
    """The ensemble adjustment Kalman filter."""

    observation_error: float = 0.1
    """Standard deviation of a measurement about its cell's true temperature, °C."""
    horizontal_half_width: float = 350_000.0
    """Gaspari–Cohn half-width, m: a measurement has no effect beyond twice this."""
    vertical_half_width: float = 3000.0
    """The same in depth, m."""
    inflation: float = 1.0
    """Factor on the prior's anomalies. The built-in ensemble's spread needs none."""

    def __post_init__(self) -> None:
        for name in ("observation_error", "horizontal_half_width", "vertical_half_width"):
            require_range(name, getattr(self, name), 0, above=True)
        require_range("inflation", self.inflation, 0, 10, above=True)


@dataclass(frozen=True, kw_only=True)
class SamplingConfig:
    """A survey in which each platform measures the temperature once a step."""

    steps: int = 20
    """Steps in a survey."""
    step_hours: float = 6.0
    """Length of a step; shortened where the forecast would end before the survey."""
    window: int = 0
    """Points along each side of the local fields shown to each platform; 0 for none."""
    overview: int = 0
    """Cells along each side of the global fields shown to the fleet; 0 for none."""
    training_oceans: int = 128
    """Built-in oceans to train on."""
    validation_oceans: int = 32
    """Built-in oceans on which policies are compared during training."""
    test_oceans: int = 32
    """Built-in oceans in an evaluation, unless it asks for another number."""
    yardstick: Literal["none", "optimiser", "loop"] = "none"
    """Further baselines in an evaluation: the direct optimiser; or that, and the optimiser that
    assimilates what it has measured halfway and plans again."""
    optimiser: OptimiserConfig = field(default_factory=OptimiserConfig)
    """The effort of those."""
    platform: PlatformConfig = field(default_factory=PlatformConfig)
    """Each vehicle of the fleet."""
    reward: RewardConfig = field(default_factory=RewardConfig)
    """What a step pays."""
    filter: FilterConfig = field(default_factory=FilterConfig)
    """How measurements are assimilated when a plan is scored."""
    ocean: OceanConfig = field(default_factory=OceanConfig)
    """The built-in oceans."""

    def __post_init__(self) -> None:
        require_range("steps", self.steps, 1, 200)
        require_range("step_hours", self.step_hours, 0, above=True)
        require_range("window", self.window, 0, 31)
        require_range("overview", self.overview, 0, 31)
        for name in ("training_oceans", "validation_oceans", "test_oceans"):
            require_range(name, getattr(self, name), 1, MAX_OCEANS)
        if self.yardstick not in ("none", "optimiser", "loop"):
            raise BadInput(f"yardstick must be none, optimiser or loop, got {self.yardstick!r}")
        require_range("ocean.members", self.ocean.members, 2)


PAPER_SAMPLING = SamplingConfig(
    window=5,
    overview=6,
    test_oceans=100,
    platform=PlatformConfig(vertical_action="pitch"),
    reward=RewardConfig(kind="gradient"),
)
"""The paper's state, with local and global fields; its action and reward; its 100 test groups."""
