"""A forecast file's temperature and currents, moved to a small plane grid for the environment."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pyproj import Proj

from toolkit.errors import BadInput
from toolkit.ocean.field import Field
from toolkit.ocean.grid import EARTH_RADIUS, Array, Grid, bilinear, wrap_degrees
from toolkit.sampling.twin import water_column
from toolkit.settings.notation import LatLon

MAX_NODES = 48
"""Along the longer side. The cost of a step grows with the number of nodes."""


def on_plane(
    forecast: Field, members: slice, starts: Sequence[LatLon], reach: float
) -> tuple[Field, float]:
    """The mean of some members on square cells of an azimuthal equidistant projection.

    A cell is only as deep as the shallowest of the file's cells that it overlaps, so a track
    that is clear here is clear in the file. Currents are turned to follow the new axes.

    Args:
        forecast: A geographic field with temperature.
        members: Those to average.
        starts: The sea within `reach` metres of these is kept; without any, that of its middle.
        reach: m.

    Returns:
        The field, and the side of a cell in metres.
    """
    temperature, depths = water_column(forecast)
    temperature = temperature[members].mean(0)
    wet = np.logical_and.accumulate(np.isfinite(temperature).all(0)) & ~forecast.land
    grid, corners, cell = _plane(forecast.grid, wet[0], starts, reach)
    levels = _least_in_cells(wet.sum(0), forecast.grid, corners)
    index = forecast.grid.index(np.stack([grid.x, grid.y], -1))

    def moved(values: NDArray[np.floating]) -> Array:
        return np.moveaxis(bilinear(np.moveaxis(values, (-2, -1), (0, 1)), index), (0, 1), (-2, -1))

    water = np.arange(len(depths))[:, None, None] < levels
    weight = np.where(water, moved(wet.astype(float)), np.nan)
    regridded = moved(np.where(wet, temperature, 0)) / weight
    current = None
    if forecast.current is not None:
        given = forecast.current if len(forecast.current) == 1 else forecast.current[members]
        east, north = moved(np.moveaxis(given.mean(0), -1, 0))
        turn = np.exp(-1j * np.arctan2(grid.metric[..., 1, 0], grid.metric[..., 0, 0]))
        flow = (east + 1j * north) * turn * water
        current = np.stack([flow.real, flow.imag], -1)[None].astype(np.float32)
    field = Field(
        grid=grid,
        land=levels == 0,
        seconds=forecast.seconds,
        epoch=forecast.epoch,
        current=current,
        temperature=regridded[None].astype(np.float32),
        depths=depths,
    )
    return field, cell


def _plane(
    native: Grid, water: NDArray[np.bool_], starts: Sequence[LatLon], reach: float
) -> tuple[Grid, Array, float]:
    """The new grid, the (rows + 1, columns + 1, 2) positions of its cells' corners, their side."""
    middle = native.position((np.array(native.shape[::-1]) - 1) / 2)
    anchors = np.array([(start.lon, start.lat) for start in starts] or [tuple(middle)])
    project = Proj(proj="aeqd", lon_0=anchors[0, 0], lat_0=anchors[0, 1], R=EARTH_RADIUS)
    around = np.stack(project(*anchors.T), -1)
    nodes = np.stack(project(native.x[water], native.y[water]), -1)
    nodes = nodes[((nodes >= around.min(0) - reach) & (nodes <= around.max(0) + reach)).all(-1)]
    if len(nodes) < 9:
        raise BadInput(
            f"the forecast has temperatures at {len(nodes)} places within the platforms' reach of "
            f"{reach / 1000:,.0f} km, too few to survey: start in open water, or use a finer file"
        )
    low, size = nodes.min(0), np.ptp(nodes, axis=0)
    cell = float(size.max()) / MAX_NODES
    counts = [min(max(math.ceil(side / cell), 2), MAX_NODES) for side in size]
    edges = [first + cell * np.arange(count + 1) for first, count in zip(low, counts, strict=True)]

    def positions(x: Array, y: Array) -> tuple[Array, Array]:
        lon, lat = project(*np.meshgrid(x, y), inverse=True)
        return anchors[0, 0] + wrap_degrees(lon - anchors[0, 0]), lat

    grid = Grid(*positions(edges[0][:-1] + cell / 2, edges[1][:-1] + cell / 2), geographic=True)
    return grid, np.stack(positions(*edges), -1), cell


def _least_in_cells(values: NDArray[np.int_], native: Grid, corners: Array) -> NDArray[np.int_]:
    """For each new cell, the least of the native values under it; zero if it passes the edge."""
    index = np.lib.stride_tricks.sliding_window_view(native.index(corners), (2, 2), (0, 1))
    low, high = index.min((-2, -1)), index.max((-2, -1))
    least = np.zeros(low.shape[:2], int)
    for cell in map(tuple, np.argwhere(native.covers(low) & native.covers(high))):
        (left, bottom), (right, top) = np.rint([low[cell], high[cell]]).astype(int)
        least[cell] = values[bottom : top + 1, left : right + 1].min()
    return least
