"""Settings of the current Transformer. Equation numbers are the APF-DQN paper's.

As in navigation, lengths and times are in *steps*. Velocities are shares of the sea's typical
speed, the root of its mean square.
"""

from dataclasses import dataclass

from toolkit.errors import BadInput, require_range
from toolkit.settings.agents import AgentConfig


@dataclass(frozen=True, kw_only=True)
class PredictionConfig:
    """What the predictor is given, and what it is asked for."""

    window: int = 11
    """n: side of the predicted window, whose points lie a step apart."""
    horizon: float = 2.0
    """How far ahead the window is predicted."""
    spacing: float = 4.0
    """Distance between the nodes of the coarse maps."""
    nodes: int = 6
    """Nodes along each side of a coarse map, which is centred on the vessel."""
    map_ages: tuple[float, ...] = (2.0, 6.0, 10.0)
    """How old each coarse map is, the newest first."""
    map_noise: float = 0.15
    """Standard deviation of each component on a map."""
    history: int = 10
    """T: how many of the vessel's own measurements are given, one a step."""
    meter_noise: float = 0.03
    """Standard deviation of each component of such a measurement."""

    def __post_init__(self) -> None:
        require_range("window", self.window, 3, 41)
        require_range("horizon", self.horizon, 0, 100)
        require_range("spacing", self.spacing, 1, 100)
        require_range("nodes", self.nodes, 2, 32)
        require_range("history", self.history, 2, 100)
        for noise in ("map_noise", "meter_noise"):
            require_range(noise, getattr(self, noise), 0, 10)
        if self.window % 2 == 0:
            raise BadInput(f"window must be odd, to centre on the vessel, got {self.window}")
        if self.nodes % 2:
            raise BadInput(f"nodes must be even, as a token holds two by two, got {self.nodes}")
        if (span := (self.nodes - 1) * self.spacing) < self.window - 1:
            raise BadInput(f"window is wider than the maps' {span:g} steps: give them more nodes")
        ages = list(self.map_ages)
        if not 1 <= len(ages) <= 16 or ages != sorted(set(ages)):
            raise BadInput(f"map_ages must list 1 to 16 rising ages, got {ages}")
        for age in ages:
            require_range("map_ages", age, 0, 1000)


@dataclass(frozen=True, kw_only=True)
class TransformerConfig(AgentConfig):
    """The network, and the weights of eq. 18; a weight of 0 turns its term off."""

    hidden: tuple[int, ...] = (64,)
    """Widths of the hidden layers in each block's feed-forward part."""
    width: int = 32
    """d: size of a token."""
    heads: int = 2
    """Attention heads, each with its own penalties for time and distance (eq. 17)."""
    encoder_blocks: int = 1
    """Blocks of the global encoder."""
    decoder_blocks: int = 2
    """Blocks of the local decoder."""
    mass: float = 0.1
    """λ₁, on the divergence."""
    vorticity: float = 0.1
    """λ₂, on the error of the curl."""
    continuity: float = 0.05
    """λ₃, on the change between one step's prediction and the next."""
    statistics: float = 0.01
    """λ₄, on the KL divergence between Gaussians fitted to the prediction and to the maps."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("width", self.width, 1, 1024)
        require_range("heads", self.heads, 1, 64)
        if self.width % self.heads:
            raise BadInput(f"width must divide by the {self.heads} heads, got {self.width}")
        for blocks in ("encoder_blocks", "decoder_blocks"):
            require_range(blocks, getattr(self, blocks), 1, 16)
        for weight in ("mass", "vorticity", "continuity", "statistics"):
            require_range(weight, getattr(self, weight), 0)
