"""A CSV table of currents or temperatures, laid out as a NetCDF file would be."""

import math
import re
from pathlib import Path

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from toolkit.errors import BadInput
from toolkit.ocean.grid import Array, wrap_degrees
from toolkit.ocean.tables import PLACE_COLUMNS, NoTable, Table, read_table
from toolkit.settings.forecast import ReaderConfig

_FLOW = r"(?:seawater|water|current)?(?:velocity|vel|current|component|comp)?"
_VALUES = {
    "u": rf"(?:water|current)?(?:u(?:o|gos|total)?|(?:u)?east(?:ward)?|zonal){_FLOW}",
    "v": rf"(?:water|current)?(?:v(?:o|gos|total)?|(?:v)?north(?:ward)?|meridional){_FLOW}",
    "speed": r"(?:current|seawater)?speed|drift",
    "direction": r"(?:current)?dir(?:ection)?(?:to)?|set",
    "temperature": r"(?:seawater|water)?temp(?:erature)?|thetao|sst",
}
_MOST_CELLS = 100_000_000

_Axes = dict[str, tuple[Array, NDArray[np.intp], dict[str, str]]]


def read_lattice(path: Path, config: ReaderConfig) -> xr.Dataset:
    """A row for each node and time, in any order. Nodes without a row, or a value, are land."""
    flagged = {"u": config.u_var, "v": config.v_var, "temperature": config.temperature_var}
    patterns = {key: re.sub(r"[\W_]", "", name.lower()) for key, name in flagged.items() if name}
    try:
        wanted = PLACE_COLUMNS | {"member": "member|realization"} | _VALUES | patterns
        table = read_table(path, wanted, required=("lat", "lon"))
    except NoTable:
        raise BadInput(
            f"{path} is not a NetCDF file, nor a CSV table in UTF-8 with lat and lon columns: "
            "download the forecast as NetCDF"
        ) from None
    axes = _axes(table, config)
    shape = tuple(len(values) for values, _, _ in axes.values())
    nodes = len(np.unique(axes["lat"][1] * shape[-1] + axes["lon"][1]))
    if (nodes < max(shape[-2:]) * 1.5 and min(shape[-2:]) > 2) or nodes < shape[-2] * shape[
        -1
    ] / 50:
        raise BadInput(
            f"the positions in {path.name} are scattered: give a row for each node of a "
            "regular latitude and longitude grid"
        )
    if math.prod(shape) > _MOST_CELLS:
        raise BadInput(
            f"{path.name} spans a grid past the limit of {_MOST_CELLS:,} values: check its times"
        )
    cell = np.ravel_multi_index([index for _, index, _ in axes.values()], shape)
    data = {}
    for column in filter(table.__contains__, _VALUES):
        unit = re.sub(r"^([cm]?m)[_ ]?s(?:-?1)?$", r"\1/s", table.units[column])
        values = _scatter(table, column, cell, shape)
        data[flagged.get(column) or column] = (tuple(axes), values, {"units": unit})
    return xr.Dataset(
        data, {name: (name, values, attrs) for name, (values, _, attrs) in axes.items()}
    )


def _axes(table: Table, config: ReaderConfig) -> _Axes:
    """For each axis its values, each row's index on it, and its attributes."""
    axes: _Axes = {}
    if "member" in table:
        axes["member"] = (*np.unique(table.numbers("member"), return_inverse=True), {})
    if "time" in table or "date" in table:
        counted = config.time_units or table.units.get("time", "")
        if "time" in table and " since " in counted:
            times, unit = table.numbers("time"), counted
        else:
            times, unit = table.stamps(), "seconds since 1970-01-01"
        axes["time"] = (*np.unique(times, return_inverse=True), {"units": unit})
    if "depth" in table:
        depths = np.unique(table.numbers("depth"), return_inverse=True)
        axes["depth"] = (*depths, {"units": table.units["depth"] or "m"})
    lon = table.numbers("lon")
    if np.ptp(wrap_degrees(lon - lon[0])) < np.ptp(lon) - 1:  # The table straddles a seam.
        lon = lon[0] + wrap_degrees(lon - lon[0])
    return axes | {"lat": (*_even_axis(table.numbers("lat")), {}), "lon": (*_even_axis(lon), {})}


def _even_axis(positions: Array) -> tuple[Array, NDArray[np.intp]]:
    """An axis through the positions, with the lines put back that were left out as all land."""
    known, index = np.unique(positions.round(7), return_inverse=True)
    steps = np.diff(known)
    if len(steps) < 2:
        return known, index
    # A stretched axis has gaps too, but they grow gradually.
    beside = np.minimum(np.r_[np.inf, steps[:-1]], np.r_[steps[1:], np.inf])
    counts = np.where(steps > 1.75 * beside, np.rint(steps / beside), 1).clip(1, 10_000).astype(int)
    places = np.r_[0, np.cumsum(counts)]
    return np.interp(np.arange(places[-1] + 1), places, known), places[index]


def _scatter(table: Table, column: str, cell: NDArray[np.intp], shape: tuple[int, ...]) -> Array:
    values = table.numbers(column, blanks=True)
    lattice = np.full(math.prod(shape), np.nan)
    lattice[cell] = values
    clash = ~np.isclose(lattice[cell], values, rtol=0, atol=1e-6, equal_nan=True)
    if clash.any():
        row = int(clash.argmax())
        other = table.lines[np.flatnonzero(cell == cell[row])[-1]]
        raise table.refusal(
            row,
            f"line {other} is a conflicting duplicate, with another {column} for the same place "
            "and time: keep one",
        )
    return lattice.reshape(shape)
