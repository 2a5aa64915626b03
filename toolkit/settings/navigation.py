"""Settings of the navigation task. Equation numbers are the APF-DQN paper's.

Lengths are in *steps*, the distance that the vessel makes through the water in one step, and
velocities are shares of its speed. So the same values serve a pond and a sea.
"""

from dataclasses import dataclass, field, fields
from typing import Literal

from toolkit.errors import BadInput, require_range


def _require_no_negatives(config: "RewardConfig | PotentialConfig") -> None:
    for setting in fields(config):
        require_range(setting.name, getattr(config, setting.name), 0)


@dataclass(frozen=True, kw_only=True)
class RewardConfig:
    """Weights of eqs. 29-33, each with its module's weight w_i multiplied in."""

    goal: float = 1.0
    """R_goal, paid on arrival."""
    collision: float = 4.0
    """R_collision, charged on touching land."""
    progress: float = 0.1
    """α, for each step's length gained towards the goal."""
    turning: float = 0.002
    """β₁, for each radian of turn."""
    acceleration: float = 0.002
    """β₂, for the change of velocity."""
    current: float = 0.002
    """γ, for heading with the current."""
    open_water: float = 0.002
    """δ₁, for distance from land."""
    closeness: float = 0.01
    """δ₂, charged near land."""
    safe_distance: float = 0.5
    """d_safe, over which that charge fades."""
    novelty: float = 0.002
    """η₁, for a place not yet visited."""
    coverage: float = 0.002
    """η₂, for a flat visit count."""
    energy: float = 0.1
    """λ, for speed through the water. As that is constant, it is the price of a step."""

    def __post_init__(self) -> None:
        _require_no_negatives(self)
        require_range("safe_distance", self.safe_distance, 0, above=True)


@dataclass(frozen=True, kw_only=True)
class PotentialConfig:
    """The enhanced potential field, eqs. 19-28."""

    attraction: float = 1.0
    """k_att."""
    attraction_range: float = 1.0
    """Distance beyond which the attraction stops growing."""
    repulsion: float = 0.01
    """k_rep."""
    repulsion_range: float = 2.0
    """d₀."""
    range_near_goal: float = 0.5
    """λ of eq. 22: the range is at most this share of the distance to the goal."""
    flow: float = 0.3
    """k_f."""
    clearance_sensitivity: float = 2.0
    """α of eq. 24."""
    crowding_sensitivity: float = 0.3
    """β of eq. 24."""
    adaptive_weights: bool = True
    """Weigh the three forces by eq. 24; off, they count equally."""
    printed_attraction_weight: bool = False
    """Use w_att = exp(-α d_min) as printed, which drops the attraction in open water."""
    smoothing: float = 0.95
    """η of eq. 25: the newest force's share."""
    alignment: float = 1.0
    """ω₁ of eq. 26."""
    nearness: float = 1.0
    """ω₂ of eq. 26."""
    first_temperature: float = 0.1
    """T₀ of eq. 27."""
    last_temperature: float = 0.03
    """The least temperature; at zero the entropy could never signal a trap."""
    cooling_steps: float = 10.0
    """τ of eq. 27."""
    escape_entropy: float = 1.6
    """H_threshold of eq. 28, in nats; eight equal choices have 2.08."""
    shun_land: bool = True
    """Rule out headings that would touch land at every step, not only while escaping."""

    def __post_init__(self) -> None:
        _require_no_negatives(self)
        require_range("smoothing", self.smoothing, 0, 1, above=True)
        for name in ("repulsion_range", "range_near_goal", "last_temperature", "cooling_steps"):
            require_range(name, getattr(self, name), 0, above=True)


@dataclass(frozen=True, kw_only=True)
class StateConfig:
    """What the vessel observes, eqs. 13 and 44."""

    window: int = 5
    """n: side of the windows of land and current, whose points lie a step apart."""
    overview: int = 2
    """Side to which the whole land map is averaged down."""
    history: int = 1
    """T: past steps whose position, heading and current are shown."""
    force: bool = True
    """Show the potential field's force and its gradient (eq. 44)."""
    lookahead: bool = True
    """Show the tide's clock, and for each heading the progress it makes and if it touches land."""

    def __post_init__(self) -> None:
        require_range("window", self.window, 1, 41)
        if self.window % 2 == 0:
            raise BadInput(f"window must be odd, to centre on the vessel, got {self.window}")
        require_range("overview", self.overview, 1, 128)
        require_range("history", self.history, 1, 100)


@dataclass(frozen=True, kw_only=True)
class SafetyConfig:
    """The safety layer. It guards the policy in evaluation, and never in training."""

    action_filter: bool = False
    """Replace a heading that may touch land, or that leaves no way on, by the nearest safe one."""
    conservative_mode: bool = False
    """Give E-APF the helm for a while when the policy dithers or is often overruled."""
    trap_stop: bool = False
    """Make an emergency stop when the vessel has long been confined."""
    kalman_filter: bool = False
    """Blend noisy position fixes with dead reckoning."""
    patience: int = 6
    """Steps over which the policy is watched; conservative mode lasts twice as many."""
    trap_steps: int = 30
    """T_trap: steps of confinement before the stop."""
    trap_radius: float = 2.0
    """Distance from one place within which the vessel counts as confined."""
    reckoning_noise: float = 0.05
    """Standard deviation, along each axis, of dead reckoning's error in one step."""

    def __post_init__(self) -> None:
        require_range("patience", self.patience, 2, 100)
        require_range("trap_steps", self.trap_steps, 1)
        require_range("trap_radius", self.trap_radius, 0, above=True)
        require_range("reckoning_noise", self.reckoning_noise, 0, 10)

    @property
    def active(self) -> bool:
        """Whether any mechanism is on."""
        return any(getattr(self, name) for name in MECHANISMS)


MECHANISMS = ("action_filter", "conservative_mode", "trap_stop", "kalman_filter")


@dataclass(frozen=True, kw_only=True)
class NavigationConfig:
    """Steering from a start to a goal."""

    state: StateConfig = field(default_factory=StateConfig)
    reward: RewardConfig = field(default_factory=RewardConfig)
    potential: PotentialConfig = field(default_factory=PotentialConfig)
    safety: SafetyConfig = field(default_factory=SafetyConfig)
    vessel: Literal["kinematic", "otter"] = "kinematic"
    """kinematic turns at once; otter is the 3-DOF hull of eqs. 1-6, with an autopilot."""
    current: Literal["predicted", "present", "future"] = "present"
    """The current in the window and the force: the Transformer's, or the true one now or ahead."""
    predictor: str | None = None
    """A run of current_transformer, in place of the shipped weights. The run keeps a copy."""
    position_noise: float = 0.0
    """Standard deviation, along each axis and in cells, of the position that the vessel is told."""
    baselines: Literal["usual", "parts", "none"] = "usual"
    """Beside the policy: E-APF and T-APF; also E-APF's parts, one by one; or nothing."""
    through_water: bool = True
    """Measure attraction and progress along the shortest way through water, not straight."""
    senses_current: bool = True
    """Off, the current leaves the state, reward and force, but still carries the vessel."""
    jittered_share: float = 0.5
    """Share of training episodes that start near the start, at another phase of the tide."""
    roaming_share: float = 0.3
    """Share of training episodes that start anywhere on the way."""

    def __post_init__(self) -> None:
        require_range("position_noise", self.position_noise, 0, 10)
        if self.predictor is not None and self.current != "predicted":
            raise BadInput(f"predictor means nothing to the {self.current} current: drop one")
        require_range("jittered_share", self.jittered_share, 0, 1)
        require_range("roaming_share", self.roaming_share, 0, 1)
        if self.jittered_share + self.roaming_share > 1 + 1e-9:
            raise BadInput(
                "jittered_share and roaming_share must add up to 1 at most, "
                f"got {self.jittered_share} and {self.roaming_share}"
            )

    @property
    def predicts(self) -> bool:
        """Whether the environment needs a predictor."""
        return self.current == "predicted" and self.senses_current
