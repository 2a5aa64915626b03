"""What every waypoint format is written from."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, kw_only=True)
class Waypoint:
    """A place and a time, and the leg that leaves it. The last waypoint has no leg.

    The fields are the columns of the CSV, so a subclass adds columns by adding fields.
    """

    time: datetime
    lat: float
    lon: float
    """In [-180, 180). Positions are written to 0.00001°, which every format holds exactly."""
    course: float | None = None
    """Over ground, degrees true."""
    heading: float | None = None
    """To steer, degrees true: the mean over the leg."""
    ground_speed: float | None = None
    """m/s, the mean over the leg."""
    water_speed: float | None = None
    """m/s."""
    distance: float | None = None
    """Metres along the leg."""


@dataclass(frozen=True, kw_only=True)
class Itinerary:
    """The waypoints of one vehicle, from its start."""

    waypoints: Sequence[Waypoint]
    radius: float
    """Metres within which a glider counts a waypoint as reached."""
    name: str = "route"

    @property
    def labels(self) -> list[str]:
        """A short name for each waypoint."""
        return [f"WP{number:02d}" for number in range(len(self.waypoints))]
