"""How a route is planned, beyond its positions, speed and times."""

from dataclasses import dataclass

from toolkit.errors import BadInput, require_range

PLANNERS = ("optimal", "policy", "apf")

UPSET_SECONDS = 1800.0
"""A route is replayed this much early, and this much late."""

UPSET_SPEED = 0.9
"""A route is replayed at this share of its speed."""

USUAL_WAYPOINTS = 40
"""A route has no more than these, unless land or the current demands it."""


@dataclass(frozen=True, kw_only=True)
class RouteConfig:
    """What a route keeps off, and what it may pay for being sturdy and short to type."""

    clearance: float | None = None
    """Metres to keep off land, ice, shallows and zones; None for a tenth of a cell."""
    min_depth: float | None = None
    """The least depth of water to sail in, m. It needs a forecast with bathymetry."""
    max_ice: float | None = None
    """The share of a cell under sea ice from which it is closed. None is the usual ice edge of
    0.15, but up to 0.3 in the cells of the start, the via points and the goal."""
    depth: float | tuple[float, float] | None = None
    """The depth whose current carries the vessel, or the range that a glider dives through, m;
    None for the top level."""
    snap: float = 0.0
    """Metres by which a position that is not in open water may be moved to the nearest that is."""
    sturdy_cost: float = 2.0
    """Per cent that a route may cost more, to survive leaving early, leaving late and sailing
    slowly. Zero keeps the best route whatever the replays show."""
    max_waypoints: int | None = None
    """The most waypoints in any output, start and goal included; None for each format's own."""

    def __post_init__(self) -> None:
        if self.clearance is not None:
            require_range("clearance", self.clearance, 0, 1_000_000)
        if self.min_depth is not None:
            require_range("min_depth", self.min_depth, 0, 11_000)
        if self.max_ice is not None:
            require_range("max_ice", self.max_ice, 0, 1, above=True)
        depths = self.depth if isinstance(self.depth, tuple) else (self.depth or 0,)
        for depth in depths:
            require_range("depth", depth, 0, 11_000)
        if list(depths) != sorted(depths):
            raise BadInput(f"a depth range runs from shallow to deep, got {self.depth}")
        require_range("snap", self.snap, 0, 1_000_000)
        require_range("sturdy_cost", self.sturdy_cost, 0)
        if self.max_waypoints is not None:
            require_range("max_waypoints", self.max_waypoints, 2, 10_000)
