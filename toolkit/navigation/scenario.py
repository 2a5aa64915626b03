"""One passage to learn: a sea, a start, a goal, a vessel, and the scales that follow from them."""

import math
import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from toolkit.errors import BadInput
from toolkit.navigation.distance import water_distance
from toolkit.navigation.routing.passage import load_passage
from toolkit.navigation.routing.planner import Track, fastest_track
from toolkit.ocean.field import Field
from toolkit.ocean.flows import REFERENCE_CELL, Flow, map_field, reference_land
from toolkit.ocean.grid import Array
from toolkit.ocean.maps import read_map
from toolkit.settings.notation import parse_position, parse_speed, parse_time
from toolkit.settings.scenario import ScenarioConfig

REFERENCE_START, REFERENCE_GOAL = "177.5,12.5", "27.5,177.5"
REFERENCE_SPEED = 5.0
"""m/s: the vessel's speed, and the current's peak."""

STEPS_IN_A_PASSAGE = (40, 120)
"""A step is a cell long, unless the best route would then take fewer or more steps than this."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Scenario:
    """Positions are the grid's own, x first. Times are seconds since the field's epoch."""

    field: Field
    start: Array
    goal: Array
    speed: float
    """Through the water, m/s."""
    depart: float

    @cached_property
    def optimum(self) -> Track:
        """The fastest track with free headings, to the goal's very position."""
        return fastest_track(self.field, self.start, self.goal, self.speed, self.depart)

    @property
    def optimal_seconds(self) -> float:
        """How long the fastest track takes."""
        return float(self.optimum.seconds[-1] - self.optimum.seconds[0])

    @cached_property
    def step_length(self) -> float:
        """Metres through the water in one step. Arrival is within this distance of the goal."""
        fewest, most = STEPS_IN_A_PASSAGE
        through_water = self.speed * self.optimal_seconds
        return min(max(self.field.grid.cell_size, through_water / most), through_water / fewest)

    @property
    def step_seconds(self) -> float:
        """Duration of one step."""
        return self.step_length / self.speed

    @property
    def tide_seconds(self) -> float:
        """The period of a simulated tide; else a span that an episode does not outlast."""
        flow = self.field.formula
        return flow.period if isinstance(flow, Flow) else 4 * self.optimal_seconds

    @property
    def latest_delay(self) -> float:
        """Seconds by which a jittered episode may leave late.

        On a simulated tide, its whole period. On a forecast, a tenth of the passage if the
        file lasts.
        """
        if self.field.formula is not None:
            return self.tide_seconds
        spare = self.field.last_second - self.depart - 1.5 * self.optimal_seconds
        return float(np.clip(spare, 0, 0.1 * self.optimal_seconds))

    @property
    def max_steps(self) -> int:
        """The time limit: 200 steps or thrice the optimum, but never past a forecast's end."""
        usual = max(200, math.ceil(3 * self.optimal_seconds / self.step_seconds))
        if self.field.formula is not None:
            return usual
        left = self.field.last_second - self.depart - self.latest_delay
        return int(min(usual, left / self.step_seconds))

    def departing(self, start: Array, delay: float) -> "Scenario":
        """The same passage from another position, `delay` seconds later."""
        return replace(self, start=start, depart=self.depart + delay)


def load_scenario(config: ScenarioConfig) -> Scenario:
    """Read the sea and check the passage, refusing one that cannot be sailed."""
    scenario = _on_forecast(config) if config.forecast else _on_map(config)
    if scenario.optimal_seconds <= 0:
        raise BadInput("the start and the goal are the same place: move one")
    return scenario


def _on_forecast(config: ScenarioConfig) -> Scenario:
    if config.start is None or config.goal is None or config.speed is None:
        raise BadInput("--forecast needs a passage: add --start LAT,LON --goal LAT,LON --speed V")
    start, goal = parse_position(config.start), parse_position(config.goal)
    speed = parse_speed(config.speed)
    depart = None if config.depart is None else parse_time(config.depart)
    passage = load_passage(config.forecast, start, goal, speed, depart, config.reader)
    return Scenario(
        field=passage.field,
        start=np.array(start[::-1]),
        goal=np.array(goal[::-1]),
        speed=speed,
        depart=passage.depart,
    )


def _on_map(config: ScenarioConfig) -> Scenario:
    speed = parse_speed(config.speed or REFERENCE_SPEED)
    if config.map is None:
        land, cell, peak = reference_land(config.land_share), REFERENCE_CELL, REFERENCE_SPEED
    else:
        land, cell, peak = read_map(Path(config.map)), config.cell_size or 0.0, speed
        if config.start is None or config.goal is None:
            raise BadInput("--map needs a passage: add --start X,Y --goal X,Y, in metres")
    start = _point_in_water("start", config.start or REFERENCE_START, land, cell)
    goal = _point_in_water("goal", config.goal or REFERENCE_GOAL, land, cell)

    height, width = (count * cell for count in land.shape)
    flow = Flow(
        name=config.flow or "double_gyre",
        width=width,
        height=height,
        peak=peak if config.flow_peak is None else config.flow_peak,
        period=2.5 * width / peak,
    )
    metric = np.broadcast_to(cell * np.eye(2), (*land.shape, 2, 2))
    distance, _ = water_distance(~land, metric, [start // cell])
    way = np.nan_to_num(distance[0, int(goal[1] // cell), int(goal[0] // cell)], posinf=0)
    horizon = flow.period + 4 * max(way, width, height) / speed
    seconds = np.zeros(1) if flow.steady else np.arange(0, horizon, flow.period / 50)
    field = map_field(land, cell, flow, seconds)
    return Scenario(field=field, start=start, goal=goal, speed=speed, depart=0.0)


def _point_in_water(name: str, typed: str, land: np.ndarray, cell: float) -> Array:
    try:
        x, y = map(float, re.split(r"\s*[,;]\s*|\s+", typed.strip("()[] ")))
    except ValueError:
        raise BadInput(
            f"cannot read the {name} {typed!r}: write X,Y in metres, as 20,35.5"
        ) from None
    point, size = np.array([x, y]), np.array(land.shape[::-1]) * cell
    if not ((point > 0) & (point < size)).all():
        raise BadInput(
            f"the {name} {typed} is off the map: x must lie between 0 and {size[0]:g} m, "
            f"and y between 0 and {size[1]:g} m (for LAT,LON, add --forecast)"
        )
    # A point on a cell's edge touches the cells on both sides.
    columns, rows = (np.unique([math.ceil(part) - 1, math.floor(part)]) for part in point / cell)
    if land[np.ix_(rows, columns)].any():
        water = (np.argwhere(~land)[:, ::-1] + 0.5) * cell
        near_x, near_y = water[np.linalg.norm(water - point, axis=1).argmin()]
        raise BadInput(f"the {name} {typed} is on land: the nearest water is {near_x:g},{near_y:g}")
    return point
