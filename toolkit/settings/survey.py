"""Settings of `survey` and `assimilate`, and of the direct optimiser."""

import math
from dataclasses import dataclass, field
from typing import Literal

from toolkit.errors import BadInput, require_range

PLANNERS = ("optimiser", "policy")
VEHICLES = ("auv", "glider")
GLIDER_SPEED = 0.4
"""A platform this slow or slower is a glider unless it is said not to be, m/s."""
USUAL_DAYS = 5.0
MOST_STEPS = 400
LARGEST_MISFIT = 8.0
"""°C. A measurement that is farther from the forecast is taken to be a fault."""


@dataclass(frozen=True, kw_only=True)
class OptimiserConfig:
    """The effort of the direct optimiser."""

    modes: int = 128
    """Leading modes of the forecast's error that it keeps track of."""
    beams: int = 64
    """Partial tracks kept at each step."""
    rounds: int = 3
    """How often each platform of a fleet is planned, given the others."""

    def __post_init__(self) -> None:
        require_range("modes", self.modes, 2, 512)
        require_range("beams", self.beams, 2, 1024)
        require_range("rounds", self.rounds, 1, 100)


@dataclass(frozen=True, kw_only=True)
class ErrorConfig:
    """How unsure a user's forecast and measurements are. None is taken from the forecast."""

    observation_error: float = 0.1
    """Standard deviation of a measurement about its cell's true temperature, °C."""
    localisation: float | None = None
    """Gaspari–Cohn half-width, m: a measurement has no effect beyond twice this."""
    vertical_localisation: float | None = None
    """The same in depth, m."""
    members: int = 40
    """Size of the ensemble that is built for a forecast without one."""
    correlation_length: float | None = None
    """Of that ensemble's errors, m; by default 30 km, but at most an eighth of the forecast's
    width and at least 2.5 cells."""
    forecast_error: float | None = None
    """Of that ensemble: one standard deviation for all places, °C, instead of the variability."""

    def __post_init__(self) -> None:
        require_range("observation_error", self.observation_error, 0.001, 10)
        require_range("members", self.members, 3, 500)
        for name in ("localisation", "vertical_localisation", "correlation_length"):
            if getattr(self, name) is not None:
                require_range(name, getattr(self, name), 1, 1e8)
        if self.forecast_error is not None:
            require_range("forecast_error", self.forecast_error, 0.001, 5)


@dataclass(frozen=True, kw_only=True)
class Platform:
    """One vehicle of a survey."""

    speed: float
    """Through the water, m/s; a glider's is horizontal."""
    vehicle: Literal["auv", "glider"]
    """An AUV measures at each waypoint's depth. A glider dives and climbs, and measures it all."""
    rated_depth: float = 1000.0
    """The deepest it may go, m."""
    vertical_speed: float | None = None
    """m/s; by default 0.1 for a glider, and a third of an AUV's speed."""
    endurance: float | None = None
    """Metres that it can cover through the water. Its survey ends before they are used up."""

    def __post_init__(self) -> None:
        require_range("speed", self.speed, 0.01, 20)
        if self.vehicle not in VEHICLES:
            raise BadInput(f"vehicle must be {' or '.join(VEHICLES)}, got {self.vehicle!r}")
        require_range("rated depth", self.rated_depth, 1 if self.glides else 0, 11_000)
        if self.vertical_speed is not None:
            require_range("vertical speed", self.vertical_speed, 0, 20, above=True)
        if self.endurance is not None:
            require_range("endurance", self.endurance, 100)

    @property
    def glides(self) -> bool:
        """Whether it flies a sawtooth."""
        return self.vehicle == "glider"

    @property
    def lasts(self) -> float:
        """Seconds of endurance at its speed."""
        return (self.endurance or math.inf) / self.speed

    @property
    def climb(self) -> float:
        """The vertical speed that it uses, m/s. An AUV keeps some of its speed for headway."""
        if self.glides:
            return self.vertical_speed or 0.1
        return min(self.vertical_speed or self.speed / 3, 0.7 * self.speed)


@dataclass(frozen=True, kw_only=True)
class SurveyConfig:
    """How long a survey lasts, and what its tracks keep off."""

    days: float | None = None
    """None for five, or what is left of the forecast."""
    step_hours: float | None = None
    """Time between waypoints; None for six hours, or less in a small or fast-changing sea."""
    separation: float | None = None
    """Metres between platforms, except near a launch or the recovery; None for 1 km, or a
    quarter of the shortest step if that is less."""
    clearance: float | None = None
    """Metres to keep off land, ice, shallows and zones; None for a tenth of a cell."""
    altitude: float = 10.0
    """Metres to keep above the sea bed."""
    min_depth: float | None = None
    """The least depth of water to enter, m."""
    snap: float = 0.0
    """Metres by which a position that is not in open water may be moved to the nearest that is."""
    optimiser: OptimiserConfig = field(default_factory=OptimiserConfig)

    def __post_init__(self) -> None:
        limits = {
            "days": (0.001, 365),
            "step_hours": (0.01, 240),
            "separation": (0, 1_000_000),
            "clearance": (0, 1_000_000),
            "altitude": (0, 11_000),
            "min_depth": (0, 11_000),
            "snap": (0, 1_000_000),
        }
        for name, (low, high) in limits.items():
            if getattr(self, name) is not None:
                require_range(name, getattr(self, name), low, high)
