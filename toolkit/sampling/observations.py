"""Measured temperatures: reading them, accounting for every row, and folding them in."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from toolkit.errors import BadInput
from toolkit.ocean.field import Field
from toolkit.ocean.forecast.storage import File
from toolkit.ocean.forecast.units import TEMPERATURE, conversion, factor
from toolkit.ocean.grid import Array
from toolkit.ocean.tables import PLACE_COLUMNS, Table, read_table
from toolkit.sampling.twin import Sites, analyse, temperature_at, water_column
from toolkit.settings.forecast import ReaderConfig
from toolkit.settings.sampling import FilterConfig

MOST_AVERAGES = 50_000
_COLUMNS = {**PLACE_COLUMNS, "temperature": r"(?:sea)?(?:water)?temp(?:erature)?|sst|thetao"}
_SENSOR_OFFSET = 2.0
"""Metres above the surface that a pressure sensor may read while it is in the water."""
_ROWS_AT_ONCE, _TURNS_AT_ONCE = 50_000, 1000


@dataclass(frozen=True, kw_only=True, eq=False)
class Observations:
    """Every row of a file, with NaN in its gaps."""

    sites: Sites
    values: Array
    """(rows,) °C."""
    lines: NDArray[np.int_]
    """(rows,) where each stands in the file."""


def read_observations(path: Path, epoch: float) -> Observations:
    """Read `time,lat,lon,depth,temperature`. Seconds count from `epoch`, seconds after 1970."""
    table = read_table(path, _COLUMNS, ["lat", "lon", "depth", "temperature"])
    clocks = [table.cells[name] for name in ("date", "time") if name in table]
    if not clocks:
        raise BadInput(f"{path.name} has no column of times: add `time`, as 2024-01-31T06:00Z")
    dated = [
        row
        for row, texts in enumerate(zip(*clocks, strict=True))
        if all(re.search(r"\d", text) for text in texts)
    ]
    columns = np.full((5, len(table.lines)), np.nan)
    if dated:
        cells = {name: [column[row] for row in dated] for name, column in table.cells.items()}
        whole = Table(table.name, cells, table.units, [table.lines[row] for row in dated])
        lon, lat = (whole.numbers(name, blanks=True) for name in ("lon", "lat"))
        columns[:, dated] = lon, lat, _depths(whole), whole.stamps() - epoch, _celsius(path, whole)
    sites = Sites(columns[:2].T, columns[2], columns[3])
    return Observations(sites=sites, values=columns[4], lines=np.array(table.lines))


def _depths(table: Table) -> Array:
    unit = table.units["depth"].strip("-") or "m"
    metres = factor(unit, "m")
    if metres is None:
        raise BadInput(f"in {table.name}, the depth's unit {unit!r} is no length: give metres")
    depths = metres * table.numbers("depth", blanks=True)
    aloft = (depths < -_SENSOR_OFFSET) & ~np.isin(depths, (-99, -999, -9999))
    if aloft.sum() > (depths > 0).sum():
        raise BadInput(f"most depths in {table.name} are negative: give metres below the surface")
    return depths


def _celsius(path: Path, table: Table) -> Array:
    unit = re.sub(r"(?i)i[tp]+s.?\d\d", "", table.units["temperature"]).strip(" ,-") or "degC"
    labelled = File(path, xr.Dataset({"temperature": ((), 0.0, {"units": unit})}), lambda: None)
    try:
        line = conversion(labelled.variables["temperature"], TEMPERATURE, ReaderConfig())
    except BadInput:
        raise BadInput(
            f"in {table.name}, the temperature's unit {unit!r} is unknown: write (degC), (K) or "
            "(degF) in its heading"
        ) from None
    return line.scale * table.numbers("temperature", blanks=True) + line.offset


def screen(observations: Observations, mean: Field, largest_misfit: float) -> tuple[NDArray, Array]:
    """(rows,) why each is left out, or ""; and (rows,) how much warmer it is than the forecast.

    `mean` is the forecast as one run, with its land and bathymetry.
    """
    sites, values = observations.sites, observations.values
    reasons, misfit = np.full(len(values), "", object), np.full(len(values), np.nan)

    def leave_out(reason: str, rows: NDArray[np.bool_]) -> Sites:
        """Mark some of the rows that are still in use, and return the rest."""
        reasons[np.flatnonzero(reasons == "")[rows]] = reason
        return sites.only(reasons == "")

    rest = leave_out("with gaps", np.isnan(np.column_stack([*sites, values])).any(1))
    absurd = (abs(rest.position) > (360, 90)).any(1) | (rest.depth < -_SENSOR_OFFSET)
    absurd |= (rest.depth > 11_000) | TEMPERATURE.impossible(values[reasons == ""])
    rest = leave_out("with absurd values", absurd)
    rest = leave_out("outside the grid", ~mean.grid.covers(mean.grid.index(rest.position)))
    rest = leave_out("on land", mean.is_land(rest.position))
    if len(mean.seconds) > 1:
        untimely = (rest.seconds < mean.seconds[0] - 1) | (rest.seconds > mean.seconds[-1] + 1)
        rest = leave_out("outside the forecast's times", untimely)
    column, row = np.rint(mean.grid.index(rest.position)).astype(int).T
    leave_out("below the sea bed or the last level", rest.depth > _bottom(mean)[row, column])
    usable = np.flatnonzero(reasons == "")
    for first in range(0, len(usable), _ROWS_AT_ONCE):
        rows = usable[first : first + _ROWS_AT_ONCE]
        misfit[rows] = values[rows] - temperature_at(mean, Sites(*(s[rows] for s in sites)))[0]
    leave_out("below the sea bed or the last level", np.isnan(misfit[reasons == ""]))
    far = abs(misfit[reasons == ""]) > largest_misfit
    leave_out(f"over {largest_misfit:g} °C from the forecast", far)
    return reasons, misfit


def _bottom(mean: Field) -> Array:
    """(rows, columns) the depth to which each column's last wet level speaks, m."""
    temperature, depths = water_column(mean)
    wet = np.isfinite(temperature[0]).all(0).sum(0)
    beyond = depths[-1] + max(5.0, float(np.diff(depths[-2:]).sum()) / 2)
    if mean.bathymetry is None:
        return np.concatenate([[-np.inf], (depths[1:] + depths[:-1]) / 2, [beyond]])[wet]
    return np.minimum(np.append(depths, beyond)[wet], mean.bathymetry)


def averaged(sites: Sites, misfit: Array, mean: Field) -> tuple[Sites, Array]:
    """One measurement for each cell, level and time of the forecast that has any, oldest first.

    It is the misfits that are averaged, so a thermocline within a cell brings no bias.
    """
    index = mean.grid.index(sites.position)
    axes = (sites.seconds, mean.seconds), (sites.depth, water_column(mean)[1])
    nearest = [np.interp(at, axis, np.arange(len(axis))) for at, axis in axes]
    cells = np.rint([*nearest, index[:, 1], index[:, 0]]).astype(int)
    flat = np.ravel_multi_index(tuple(cells), water_column(mean)[0].shape[1:])
    _, group, counts = np.unique(flat, return_inverse=True, return_counts=True)
    if len(counts) > MOST_AVERAGES:
        raise BadInput(
            f"the measurements fill {len(counts):,} cells and times, past the limit of "
            f"{MOST_AVERAGES:,}: assimilate them in parts, each into the last one's output"
        )
    column, row, depth, seconds, misfit = (
        np.bincount(group, values) / counts
        for values in (*index.T, sites.depth, sites.seconds, misfit)
    )
    middles = Sites(mean.grid.position(np.stack([column, row], -1)), depth, seconds)
    return middles, temperature_at(mean, middles)[0] + misfit


def assimilated(ensemble: Field, sites: Sites, values: Array, config: FilterConfig) -> Field:
    """The ensemble at all its times, given these measurements."""
    for first in range(0, len(values), _TURNS_AT_ONCE):
        some = slice(first, first + _TURNS_AT_ONCE)
        taken = Sites(*(part[some] for part in sites))
        analysis = analyse(ensemble, taken, values[some], config, slice(None))
        ensemble = replace(ensemble, temperature=np.asarray(analysis, np.float32))
        config = replace(config, inflation=1.0)
    return ensemble
