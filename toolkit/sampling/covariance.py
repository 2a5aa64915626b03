"""The errors of a user's forecast: an ensemble where the file has none, and its localisation.

A built member is the forecast plus σ ξ. The spread σ comes from the forecast's own variability,
and ξ is a smooth random field with the correlation

    exp(−½ [(distance / length)² + (Δ ln(depth + 50 m) / 0.7)² + (Δt / 10 days)²])

It is a fixed sum of waves in longitude, latitude, depth and time, so every command that reads any
part of a file builds the same ensemble there.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from toolkit.ocean.field import Field
from toolkit.ocean.grid import EARTH_RADIUS, Array, Grid, bilinear
from toolkit.sampling.eakf import gaspari_cohn
from toolkit.sampling.gradients import Values, slope
from toolkit.sampling.twin import cartesian, water_column
from toolkit.settings.notation import format_length
from toolkit.settings.sampling import FilterConfig
from toolkit.settings.survey import ErrorConfig

LEAST_SPREAD = 0.05
"""°C, added in quadrature: water that does not change is still not known exactly."""
_USUAL_LENGTH = 30_000.0
_MIXED_DEPTH, _LOG_DEPTH_SCALE, _MEMORY = 50.0, 0.7, 10 * 86_400.0
_WAVES_ACROSS, _WAVES_DOWN = 256, 12
_NODES_AT_ONCE = 4096
_PAIRS, _BINS = 20_000, 20


def settled(errors: ErrorConfig, grid: Grid) -> ErrorConfig:
    """The settings with a correlation length, given a forecast's whole grid."""
    cell = grid.cell_size
    usual = max(min(_USUAL_LENGTH, cell * max(grid.shape) / 8), 2.5 * cell)
    return replace(errors, correlation_length=errors.correlation_length or usual)


def source_of(forecast: Field, errors: ErrorConfig) -> str:
    """Where the uncertainty comes from, in words."""
    members, times = water_column(forecast)[0].shape[:2]
    if members > 1:
        return f"the forecast's {members} ensemble members"
    spread = f"its own variability in time, over {times} times"
    if errors.forecast_error:
        spread = f"an error of {errors.forecast_error:g} °C"
    elif times == 1:
        spread = "its change from cell to cell, since it has one time"
    return (
        f"the forecast has no ensemble, so {errors.members} members were built from {spread}, with "
        f"a Gaussian covariance of length {format_length(errors.correlation_length or 0)}"
    )


def ensemble_of(
    forecast: Field,
    errors: ErrorConfig,
    grid: Grid | None = None,
    frames: NDArray[np.int_] | slice = slice(None),
) -> Field:
    """A forecast's own members, or else built ones whose mean it is.

    Args:
        forecast: With temperature at all of the file's times.
        errors: As `settled` gives them.
        grid: Where the members are wanted, if not on the forecast's own nodes.
        frames: The times that are wanted.
    """
    temperature = water_column(forecast)[0]

    def moved(values: Values) -> Values:
        return values if grid is None else _resampled(values, forecast.grid, grid)

    members = moved(temperature[:, frames])
    field = Field(
        grid=grid or forecast.grid,
        land=np.isnan(members[0, 0, 0]),
        seconds=forecast.seconds[frames],
        epoch=forecast.epoch,
        temperature=members,
        depths=forecast.depths,
    )
    if len(members) > 1:
        return field
    built = _random_fields(field, errors)
    built *= errors.forecast_error or moved(_variability(temperature[0]))
    built += members
    return replace(field, temperature=built)


def filter_for(ensemble: Field, errors: ErrorConfig) -> FilterConfig:
    """The filter for a user's ensemble, with the half-widths that its own correlations call for.

    They are fitted to the localisation that minimises the sampling error of N Gaussian members,
    where r² is the mean squared sample correlation at a distance:

        (N − 1) / ((N + 1)(N − 2)) · (N − 1 − 1 / r²)
    """
    temperature, depths = water_column(ensemble)
    final = temperature[:, -1].reshape(len(temperature), len(depths), -1)
    level, node = np.nonzero(np.ptp(final, axis=0) > 0)
    across = down = np.inf
    if len(node) and len(final) > 2:
        chance, grid = np.random.default_rng(0), ensemble.grid
        drawn = chance.integers(len(node), size=_PAIRS)
        level, node = level[drawn], node[drawn]
        # Partners at all scales, from the next node to the far side.
        reach = max(grid.shape) ** chance.uniform(0, 1, _PAIRS)
        shift = np.rint(reach * chance.uniform(-1, 1, (2, _PAIRS))).astype(int)
        rows_and_columns = np.unravel_index(node, grid.shape) + shift
        beside = np.ravel_multi_index(tuple(rows_and_columns), grid.shape, mode="clip")
        points = cartesian(np.stack([grid.x, grid.y], -1).reshape(-1, 2))
        apart = EARTH_RADIUS * np.linalg.norm(points[node] - points[beside], axis=1)
        across = _half_width(final[:, level, node], final[:, level, beside], apart)
        below = chance.integers(len(depths), size=_PAIRS)
        apart = abs(depths[level] - depths[below])
        down = _half_width(final[:, level, node], final[:, below, node], apart)
    usual = FilterConfig()
    return FilterConfig(
        observation_error=errors.observation_error,
        horizontal_half_width=errors.localisation
        or (across if across < np.inf else usual.horizontal_half_width),
        vertical_half_width=errors.vertical_localisation
        or (down if down < np.inf else usual.vertical_half_width),
    )


def _half_width(one: Values, other: Values, apart: Array) -> float:
    """The best Gaspari–Cohn half-width for (members, pairs) values; inf if there are too few."""
    count = len(one)
    one, other = (values - values.mean(0) for values in (one, other))
    joint, separate = (one * other).sum(0) ** 2, (one**2).sum(0) * (other**2).sum(0)
    usable = np.flatnonzero((separate > 0) & (apart > 0))
    if len(usable) < 10 * _BINS:
        return np.inf
    bins = np.array_split(usable[np.argsort(apart[usable])], _BINS)
    distance = np.array([apart[pairs].mean() for pairs in bins])
    ratio = np.array([1 / np.mean(joint[pairs] / separate[pairs]) for pairs in bins])
    best = ((count - 1) / (count + 1) / (count - 2) * (count - 1 - ratio)).clip(0, 1)
    widths = np.geomspace(distance[0], 4 * distance[-1], 200)
    misfit = [np.square(gaspari_cohn(distance, width) - best).sum() for width in widths]
    return float(f"{widths[np.argmin(misfit)]:.2g}")


def _variability(temperature: Values) -> Values:
    """(depths, rows, columns) σ of a (times, depths, rows, columns) run."""
    if len(temperature) > 1:
        variance = temperature.var(0, ddof=1)
    else:
        variance = slope(temperature[0], 1, 1.0) ** 2 + slope(temperature[0], 2, 1.0) ** 2
    return np.asarray(np.sqrt(variance + np.float32(LEAST_SPREAD**2)))


def _random_fields(like: Field, errors: ErrorConfig) -> Values:
    """(members, times, depths, rows, columns) ξ, with mean 0 and variance 1 at every node."""
    assert errors.correlation_length is not None
    chance, members, depths = np.random.default_rng(0), errors.members, water_column(like)[1]
    across = chance.standard_normal((3, _WAVES_ACROSS)) * EARTH_RADIUS / errors.correlation_length
    down, onward = chance.standard_normal((2, members, 1, 1, _WAVES_DOWN))
    sizes = chance.standard_normal((members, 2 * _WAVES_DOWN, 2 * _WAVES_ACROSS), np.float32)

    def waves(phase: Array) -> Values:
        turned = (phase % (2 * math.pi)).astype(np.float32)
        return np.concatenate([np.cos(turned), np.sin(turned)], -1)

    height = np.log(depths + _MIXED_DEPTH)[:, None] / _LOG_DEPTH_SCALE
    upright = waves(down * height + onward * like.seconds[:, None, None] / _MEMORY)
    upright = upright.reshape(members, -1, 2 * _WAVES_DOWN)
    points = cartesian(np.stack([like.grid.x, like.grid.y], -1).reshape(-1, 2))
    fields = np.empty((*upright.shape[:2], len(points)), np.float32)
    for first in range(0, len(points), _NODES_AT_ONCE):
        some = slice(first, first + _NODES_AT_ONCE)
        piece = fields[..., some]
        np.matmul(upright, sizes @ waves(points[some] @ across).T, out=piece)
        piece -= piece.mean(0)
        piece /= np.sqrt(np.einsum("mln,mln->ln", piece, piece) / (members - 1))
    return fields.reshape(members, len(like.seconds), len(depths), *like.grid.shape)


def _resampled(values: Values, source: Grid, grid: Grid) -> Values:
    """(..., rows, columns) values, linear between wet nodes; NaN where most around are dry."""
    index = source.index(np.stack([grid.x, grid.y], -1))
    inside = source.covers(index)
    index = np.clip(index, 0, np.array(source.shape[::-1]) - 1)
    moved = np.empty((*values.shape[:-2], *grid.shape), np.float32)
    for part in np.ndindex(values.shape[:-3]):
        column = np.moveaxis(values[part], 0, -1)
        wet = bilinear(np.isfinite(column), index)
        wet[(wet < 0.3) | ~inside[..., None]] = np.nan
        moved[part] = np.moveaxis(bilinear(np.nan_to_num(column), index) / wet, -1, 0)
    return moved
