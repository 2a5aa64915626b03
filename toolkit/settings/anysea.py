"""Settings of the policy for any sea."""

from dataclasses import dataclass, field

from toolkit.errors import require_range
from toolkit.settings.run import RunConfig


@dataclass(frozen=True, kw_only=True)
class AnySeaConfig:
    """Training on generated seas. A forecast's error is its r.m.s. over that of the current."""

    most_error: float = 0.5
    """Each training sea's forecast error is uniform between zero and this."""
    judged_error: float = 0.25
    """The forecast error in validation and evaluation."""
    grounding: float = 10.0
    """The penalty for touching land, where losing one step of time costs about one."""
    validation_seas: int = 200
    """Seas on which the run's policy is chosen."""

    def __post_init__(self) -> None:
        require_range("most_error", self.most_error, 0, 2)
        require_range("judged_error", self.judged_error, 0, 2)
        require_range("grounding", self.grounding, 0, 1000)
        require_range("validation_seas", self.validation_seas, 1, 1000)


@dataclass(frozen=True, kw_only=True)
class AnySeaRunConfig(RunConfig):
    """A run on generated seas."""

    anysea: AnySeaConfig = field(default_factory=AnySeaConfig)
