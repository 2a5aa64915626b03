"""Where a vehicle sails: a forecast file, or a map with a simulated flow."""

from dataclasses import dataclass, field
from typing import Literal

from toolkit.errors import BadInput, require_range
from toolkit.settings.forecast import ReaderConfig
from toolkit.settings.notation import parse_position, parse_speed, parse_time

FlowName = Literal["double_gyre", "co_rotating", "single_gyre", "uniform", "still"]


@dataclass(frozen=True, kw_only=True)
class ScenarioConfig:
    """Left as it is, the reference scenario."""

    forecast: tuple[str, ...] = ()
    """Forecast files, or a folder of them."""
    map: str | None = None
    """A land map, north at the top: an image with dark land, or a .npy array with 1 on land."""
    cell_size: float | None = None
    """Side of one of the map's cells, m."""
    land_share: float | None = None
    """Shrink or grow the reference map's obstacles, from 0.25, until they cover this share."""
    flow: FlowName | None = None
    """The simulated current; by default double_gyre."""
    flow_peak: float | None = None
    """Its peak, m/s; by default 5 on the reference map and the vessel's speed on another."""
    start: str | None = None
    """LAT,LON on a forecast; X,Y in metres from the bottom left corner on a map."""
    goal: str | None = None
    """As for the start."""
    speed: str | None = None
    """Through the water, in m/s or as 4kn; by default 5 on a map."""
    depart: str | None = None
    """ISO 8601; by default now if the forecast covers it, else the forecast's first time."""
    reader: ReaderConfig = field(default_factory=ReaderConfig)
    """What settles an ambiguous forecast file."""

    def __post_init__(self) -> None:
        if self.speed is not None:
            parse_speed(self.speed)
        if self.forecast:
            self._check_forecast()
        else:
            self._check_map()

    def _check_forecast(self) -> None:
        for name in ("map", "cell_size", "land_share", "flow", "flow_peak"):
            if getattr(self, name) is not None:
                flag = name.replace("_", "-")
                raise BadInput(f"--{flag} is for a simulated sea, not for --forecast: drop one")
        for position in filter(None, (self.start, self.goal)):
            parse_position(position)
        if self.depart is not None:
            parse_time(self.depart)

    def _check_map(self) -> None:
        if self.depart is not None:
            raise BadInput("--depart needs --forecast: a simulated sea has no date")
        if (self.map is None) != (self.cell_size is None):
            raise BadInput("--map and --cell-size go together: the file, and a cell's side in m")
        if self.cell_size is not None:
            require_range("cell_size", self.cell_size, 0.001, 1e6)
        if self.land_share is not None:
            require_range("land_share", self.land_share, 0, 0.5)
            if self.map is not None:
                raise BadInput("--land-share changes the reference map, not a --map: drop one")
        if self.flow_peak is not None:
            require_range("flow_peak", self.flow_peak, 0, 100)
