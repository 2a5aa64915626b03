"""The twin experiment: measure a known truth along a plan, assimilate, and score the result."""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from toolkit.ocean.field import Field
from toolkit.ocean.grid import EARTH_RADIUS, Array
from toolkit.sampling.eakf import Floats, adjust, gaspari_cohn, inflate, regress
from toolkit.settings.sampling import FilterConfig

_POINTS_AT_ONCE = 1024


class Sites(NamedTuple):
    """Where and when temperatures are measured, in the order of their assimilation."""

    position: Array
    """(sites, 2) longitude and latitude."""
    depth: Array
    """(sites,) m."""
    seconds: Array
    """(sites,) since the field's epoch."""

    def only(self, chosen: NDArray[np.bool_]) -> "Sites":
        """The sites marked."""
        return Sites(*(part[chosen] for part in self))


def water_column(field: Field) -> tuple[NDArray[np.float32], Array]:
    """A field's temperature and its depths. A lone level of unknown depth is the surface."""
    if field.temperature is None:
        raise ValueError("this field holds no temperature")
    return field.temperature, np.zeros(1) if field.depths is None else field.depths


def bracket(at: Array, axis: Array) -> list[tuple[NDArray[np.int_], Array]]:
    """The indices before and after each value on an ascending axis, with their linear weights."""
    index = np.interp(at, axis, np.arange(len(axis)))
    return [(np.floor(index).astype(int), 1 - index % 1), (np.ceil(index).astype(int), index % 1)]


def temperature_at(field: Field, sites: Sites) -> Array:
    """(members, sites) °C, linear between the wet nodes around each site; NaN if there are none."""
    temperature, depths = water_column(field)
    column, row = field.grid.index(sites.position).T
    axes = [
        bracket(sites.seconds, field.seconds),
        bracket(sites.depth, depths),
        bracket(row, np.arange(field.grid.shape[0], dtype=float)),
        bracket(column, np.arange(field.grid.shape[1], dtype=float)),
    ]
    corners = np.array(list(itertools.product(*axes)))  # (16, axes, index or weight, sites)
    time, level, row, column = corners[:, :, 0].astype(int).swapaxes(0, 1)
    values = temperature[:, time, level, row, column]
    weights = corners[:, :, 1].prod(1) * np.isfinite(values).all(0)
    with np.errstate(invalid="ignore"):
        return np.asarray((np.nan_to_num(values) * weights).sum(1) / weights.sum(0))


def analyse(
    ensemble: Field, sites: Sites, values: Array, config: FilterConfig, frame: int | slice
) -> Floats:
    """The ensemble's temperature at some of its times, given measurements from any of them.

    Args:
        ensemble: A geographic field with two members or more.
        sites: In water, on the ensemble's grid.
        values: (sites,) measured °C.
        config: The filter.
        frame: The index of the time to analyse, or a slice of them.

    Returns:
        (members, depths, rows, columns) °C; for a slice, with the times as the second axis.
    """
    temperature, depths = water_column(ensemble)

    def across(points: Array) -> Array:
        return gaspari_cohn(chords(sites.position, points), config.horizontal_half_width)

    def down(others: Array) -> Array:
        return gaspari_cohn(sites.depth[:, None] - others, config.vertical_half_width)

    priors = inflate(temperature_at(ensemble, sites), config.inflation)
    taper = across(sites.position) * down(sites.depth)
    increments = adjust(priors, values, config.observation_error**2, taper)

    nodes = np.stack([ensemble.grid.x, ensemble.grid.y], -1).reshape(-1, 2)
    prior = temperature[:, frame].reshape(len(temperature), -1, len(nodes))
    vertical = down(np.resize(depths, prior.shape[1]))
    analysis = np.empty_like(prior)
    for first in range(0, len(nodes), _POINTS_AT_ONCE):
        points = slice(first, first + _POINTS_AT_ONCE)
        piece = inflate(prior[..., points], config.inflation)
        regress(piece, increments, across(nodes[points]), vertical)
        analysis[..., points] = piece
    return analysis.reshape(temperature[:, frame].shape)


class TwinExperiment:
    """Scores plans by the error of the ensemble's mean when the survey ends.

    The error is the root mean square over every wet node of every level.
    """

    def __init__(self, ensemble: Field, truth: Field, config: FilterConfig, end: float) -> None:
        """`truth` is one run on the ensemble's grid and times; `end` is in its seconds."""
        self.ensemble, self.truth, self.config = ensemble, truth, config
        self._frame = int(np.abs(ensemble.seconds - end).argmin())
        self.prior_rmse = self._error(water_column(ensemble)[0][:, self._frame])
        """°C, without any measurement."""

    def rmse(self, sites: Sites, noise: Array) -> float:
        """°C after measuring at `sites`, with (sites,) standard normal `noise` as their errors."""
        values = temperature_at(self.truth, sites)[0] + self.config.observation_error * noise
        wet = np.isfinite(values)
        analysis = analyse(self.ensemble, sites.only(wet), values[wet], self.config, self._frame)
        return self._error(analysis)

    def _error(self, members: Floats) -> float:
        error = members.mean(0, dtype=float) - water_column(self.truth)[0][0, self._frame]
        return float(np.sqrt(np.nanmean(error**2)))


def chords(one: Array, other: Array) -> Array:
    """(n, m) metres straight between positions. Chords keep a taper positive definite."""
    return EARTH_RADIUS * np.sqrt(np.maximum(2 - 2 * cartesian(one) @ cartesian(other).T, 0))


def cartesian(position: Array) -> Array:
    """(points, 3) unit vectors of (points, 2) positions."""
    lon, lat = np.radians(position).T
    return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], -1)
