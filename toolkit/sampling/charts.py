"""What a planner knows of its seas, as tables from which a step only has to look things up.

A *place* is a complex number: metres along the columns from the first node, plus i times metres
along the rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from scipy.ndimage import distance_transform_edt
from torch import Tensor
from torch.nn.functional import softplus

from toolkit.errors import BadInput
from toolkit.ocean.ensemble import region
from toolkit.ocean.ensemble.oceans import OceanSeed, Split, forecasts, twin_ocean
from toolkit.ocean.field import Field
from toolkit.ocean.grid import Array, Grid
from toolkit.sampling.covariance import ensemble_of, filter_for, settled
from toolkit.sampling.gradients import Values, ranked_fields
from toolkit.sampling.regrid import on_plane
from toolkit.sampling.twin import water_column
from toolkit.sampling.uncertainty import Uncertainty, stacked, tabulated_frames, uncertainty_of
from toolkit.settings.notation import LatLon, format_length
from toolkit.settings.sampling import SamplingConfig
from toolkit.settings.survey import ErrorConfig

LAND = -1.0
"""The floor of a dry node, and of everything beyond the outermost ones."""
LAUNCHES = 512
_LEAST_STEPS_ACROSS = 10
_TABLES = ("floor", "fields", "worth", "current", "launch", "heading")


@dataclass(frozen=True, kw_only=True, eq=False)
class Charts:
    """Seas that share a grid, depths and times. Every table has a leading row for each sea."""

    grid: Grid
    spacing: tuple[float, float]
    """Metres between columns and between rows."""
    depths: Array
    """(levels,) m, down to the first at or below the platforms' rated depth."""
    seconds: Array
    """(steps + 1,) even times of the launch and the measurements, since the forecast's epoch."""
    floor: Tensor
    """(seas, rows, columns) the deepest wet level, m; `LAND` where there is none."""
    fields: Tensor
    """(seas, steps + 1, levels, 3, rows, columns) RankGauss of T, |∇T| and |∂T/∂t|."""
    worth: Tensor
    """(seas, steps + 1, levels, rows, columns) what a place pays: positive in water, else zero."""
    current: Tensor
    """(seas, steps + 1, levels, rows, columns, 2) mean over the step that starts then, m/s."""
    launch: Tensor
    """(seas, LAUNCHES, 1 or platforms) places."""
    heading: Tensor
    """(seas, LAUNCHES) the first platform's, radians anticlockwise from the columns' axis."""
    uncertainty: Uncertainty | None = None
    """For the variance reward."""

    def __len__(self) -> int:
        return len(self.floor)

    @property
    def step_seconds(self) -> float:
        """The length of a step."""
        return float(self.seconds[1] - self.seconds[0])

    @property
    def extent(self) -> complex:
        """The place of the last node."""
        rows, columns = self.grid.shape
        return complex((columns - 1) * self.spacing[0], (rows - 1) * self.spacing[1])

    def to(self, device: torch.device) -> "Charts":
        """The same charts on a device."""
        tables = {name: getattr(self, name).to(device) for name in _TABLES}
        return replace(self, **tables, uncertainty=self.uncertainty and self.uncertainty.to(device))

    def node(self, place: Tensor) -> tuple[Tensor, Tensor]:
        """The row and the column of the node nearest to each place."""
        rows, columns = self.grid.shape
        row = (place.imag / self.spacing[1]).round_().clamp_(0, rows - 1)
        column = (place.real / self.spacing[0]).round_().clamp_(0, columns - 1)
        return row.long(), column.long()

    def floor_at(self, sea: Tensor, place: Tensor) -> Tensor:
        """The floor under (rows, ...) places, in the (rows,) seas, m."""
        x, y, last = place.real, place.imag, self.extent
        outside = (torch.minimum(x, y) < 0) | (x > last.real) | (y > last.imag)
        row, column = self.node(place)
        node = (row * self.grid.shape[1] + column).flatten(1)
        return self.floor[sea].flatten(1).gather(1, node).view_as(x).masked_fill_(outside, LAND)

    def position(self, place: Tensor) -> Array:
        """(..., 2) longitude and latitude of places."""
        return self.grid.position(torch.view_as_real(place).cpu().numpy() / self.spacing)


@lru_cache(maxsize=3)
def built_in_charts(config: SamplingConfig, split: Split, count: int) -> Charts:
    """The forecasts of the first `count` built-in oceans of a split; 4 to 10 MB each."""
    seeds = [OceanSeed(split, number) for number in range(count)]
    seconds = _times(config, region.SECONDS[0], region.SECONDS[-1])
    tables: dict[str, Any] = {}
    for seed, forecast in zip(seeds, forecasts(config.ocean, seeds), strict=True):
        chart = chart_of(forecast, region.SPACING, seconds, config, seed.chance("launches"))
        for name in _TABLES:
            row = getattr(chart, name)[0]
            if name not in tables:
                tables[name] = row.new_empty(count, *row.shape)
            tables[name][seed.number] = row
    if config.reward.kind == "variance":
        ensembles = (twin_ocean(config.ocean, seed).ensemble for seed in seeds)
        seas = (uncertainty_on(chart, each, config, config.reward.modes) for each in ensembles)
        tables["uncertainty"] = stacked(seas, count)
    return replace(chart, **tables)


def uncertainty_on(
    charts: Charts, forecast: Field, config: SamplingConfig, modes: int
) -> Uncertainty:
    """That of a forecast's members, or of those built for it, on the charts' grid and times."""
    ensemble, settings = forecast, config.filter
    if forecast.grid is not charts.grid:
        errors = settled(ErrorConfig(observation_error=settings.observation_error), forecast.grid)
        frames, _ = tabulated_frames(forecast.seconds, charts.seconds)
        ensemble = ensemble_of(forecast, errors, charts.grid, frames)
        if len(water_column(forecast)[0]) == 1:
            settings = filter_for(ensemble, errors)
    deepest = float(charts.depths[-1])
    return uncertainty_of(
        ensemble, charts.spacing, charts.seconds, deepest=deepest, modes=modes, config=settings
    )


def forecast_chart(
    forecast: Field, members: slice, config: SamplingConfig, starts: Sequence[LatLon], depart: float
) -> Charts:
    """The mean of some of a forecast's members, from second `depart` on.

    Steps are shortened where the sea is so small that fewer than ten would cross it.
    """
    seconds = _times(config, depart, forecast.last_second)
    speed = config.platform.top_speed
    field, cell = on_plane(forecast, members, starts, reach=speed * (seconds[-1] - depart))
    if field.land.all():
        raise BadInput("the forecast has no open water to survey: choose a wider region")
    longest = cell * max(field.grid.shape) / _LEAST_STEPS_ACROSS / speed * config.steps
    seconds = _times(config, depart, min(seconds[-1], depart + longest))
    chart = chart_of(field, (cell, cell), seconds, config, np.random.default_rng(0))
    if config.reward.kind == "variance":
        believed = replace(forecast, temperature=water_column(forecast)[0][members])
        uncertainty = uncertainty_on(chart, believed, config, config.reward.modes)
        chart = replace(chart, uncertainty=uncertainty)
    if not starts:
        return chart
    places = torch.stack([_place_of(start, chart) for start in starts])
    return replace(chart, launch=places.expand(1, LAUNCHES, -1))


def chart_of(
    forecast: Field,
    spacing: tuple[float, float],
    seconds: Array,
    config: SamplingConfig,
    chance: np.random.Generator,
) -> Charts:
    """Tabulate one run on an evenly spaced grid, and draw its launches.

    worth = softplus(2 s) / 2, where s is the weighted sum of the two ranked gradients.
    """
    temperature, depths = water_column(forecast)
    levels = int(np.searchsorted(depths, config.platform.rated_depth)) + 1
    depths = depths[:levels]
    temperature = _at_times(temperature[0, :, :levels], forecast.seconds, seconds[:, None])
    wet = np.isfinite(temperature[0])
    floor = np.where(wet, depths[:, None, None], LAND).max(0)

    fields = torch.from_numpy(ranked_fields(temperature, spacing))
    score = (
        config.reward.space_weight * fields[:, :, 1] + config.reward.time_weight * fields[:, :, 2]
    )
    worth = softplus(score, beta=2) * torch.from_numpy(wet)

    step = seconds[1] - seconds[0]
    current = np.zeros((*temperature.shape, 2), np.float32)
    if forecast.current is not None:
        during = seconds[:, None] + step * (np.arange(24) + 0.5) / 24
        current[:] = _at_times(forecast.current[0, :, :levels], forecast.seconds, during)

    room = distance_transform_edt(np.pad(wet[0], 1), spacing[::-1])[1:-1, 1:-1]
    row, column = np.nonzero(room >= min(2 * step * config.platform.top_speed, room.max() / 2))
    launch = chance.choice(column * spacing[0] + 1j * row * spacing[1], (1, LAUNCHES, 1))
    return Charts(
        grid=forecast.grid,
        spacing=spacing,
        depths=depths,
        seconds=seconds,
        floor=torch.tensor(floor[None], dtype=torch.float32),
        fields=fields[None].half(),
        worth=worth[None].half(),
        current=torch.from_numpy(current)[None].half(),
        launch=torch.tensor(launch, dtype=torch.complex64),
        heading=torch.tensor(chance.uniform(-np.pi, np.pi, (1, LAUNCHES)), dtype=torch.float32),
    )


def _times(config: SamplingConfig, first: float, last: float) -> Array:
    end = min(last, first + config.steps * config.step_hours * 3600)
    return np.linspace(first, end, config.steps + 1)


def _at_times(values: Values, stored: Array, wanted: Array) -> Values:
    """(stored, ...) values, linear in time and averaged over each row of `wanted` seconds."""
    shares = [np.interp(wanted, stored, frame).mean(1) for frame in np.eye(len(stored))]
    return np.tensordot(np.array(shares, np.float32), values, (0, 0))


def _place_of(start: LatLon, chart: Charts) -> Tensor:
    index = chart.grid.index((start.lon, start.lat)) * chart.spacing
    place = torch.tensor([complex(*index)], dtype=torch.complex64)
    if chart.floor_at(torch.tensor([0]), place[None]) != LAND:
        return place[0]
    water = chart.launch.flatten()
    lon, lat = chart.position(water[(water - place).abs().argmin()])
    raise BadInput(
        f"the start {start} is on land, or too near it or the forecast's edge for a survey on "
        f"cells of {format_length(chart.spacing[0])}: start in open water, as at {LatLon(lat, lon)}"
    )
