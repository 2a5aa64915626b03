"""Writing an analysed ensemble: as a copy of its input, or else as plain CF."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from netCDF4 import Dataset
from numpy.typing import NDArray

from toolkit.ocean.field import Field
from toolkit.ocean.forecast.catalog import Catalog
from toolkit.ocean.forecast.clock import find_clock
from toolkit.ocean.forecast.series import Series
from toolkit.ocean.forecast.storage import Floats
from toolkit.ocean.forecast.units import TEMPERATURE, conversion

FORMAT = 1

_MEMBER = {"standard_name": "realization", "long_name": "ensemble member"}
_PACKING = {"scale_factor", "add_offset", "_Unsigned", "actual_range"}
_PACKING |= {"_FillValue", "missing_value", "fill_value", "FillValue"}
_PACKING |= {"valid_range", "valid_min", "valid_max"}


def has_one_layout(catalog: Catalog, source: Path) -> bool:
    """Whether the forecast is the one NetCDF file `source`, with temperature on its own nodes."""
    seat = catalog.temperature.seat
    if len(catalog.files) > 1 or any(seat.offset) or seat.shape != catalog.layout.stored_shape:
        return False
    try:
        with Dataset(source) as file:
            return not file.groups
    except OSError:
        return False


def write_like(
    path: Path, source: Path, catalog: Catalog, read: Field, analysis: Floats, history: str
) -> None:
    """Copy a file, with its temperature changed and given a member dimension if it had none.

    Args:
        path: The new file.
        source: The file of `catalog`, for which `has_one_layout` holds.
        catalog: What the reader found in it.
        read: Its whole temperature, as it was read.
        analysis: (members, times, depths, rows, columns) °C on the nodes of `read`.
        history: What was done, for the attribute of that name.
    """
    series = catalog.temperature
    variable, levels = series.variable, series.levels
    free = [dim for dim in variable.dims if dim not in (*series.seat.dims, levels.dim)]
    clock = find_clock(variable, free, catalog.config)
    members = len(analysis)
    member = next((d for d in free if d != clock.dim and variable.sizes[d] == members), None)
    steps = [0] if clock.stamps is None else np.searchsorted(series.stamps, clock.stamps)
    axes = [member, clock.dim, levels.dim, *series.seat.dims]
    unit = conversion(variable, TEMPERATURE, catalog.config)
    with _full_disk(), Dataset(source) as old, Dataset(path, "w") as new:
        dims = _copy_all_but(old, new, variable.name, None if member else members)
        attributes = {key: value for key, value in variable.attrs.items() if key not in _PACKING}
        stored = new.createVariable(
            variable.name, "f4", dims, "zlib", complevel=1, fill_value=np.float32("nan")
        )
        stored.setncatts(attributes)
        order = [member or dims[0], *axes[1:]]
        values = variable.read(
            *((dim, np.arange(variable.sizes.get(dim or "", 1))) for dim in axes)
        )
        values = np.array(np.broadcast_to(values, (members, *values.shape[1:])))
        assert read.temperature is not None
        rows, columns = catalog.layout.rows[:, None], catalog.layout.columns
        for slot, step in enumerate(steps):
            change = _on_own_levels(series, read, analysis[:, step] - read.temperature[:, step])
            at = levels.order[: change.shape[1], None, None]
            values[:, slot][:, at, rows, columns] += change / unit.scale
        held = values.reshape([n for n, dim in zip(values.shape, order, strict=True) if dim])
        named = [dim for dim in order if dim]
        stored[:] = held.transpose([named.index(d) for d in dims if d in named]).reshape(
            [len(new.dimensions[dim]) or variable.sizes[dim] for dim in dims]
        )
        new.setncatts(_stamp(history, getattr(old, "history", "")))


def _copy_all_but(old: Dataset, new: Dataset, name: str, members: int | None) -> tuple[str, ...]:
    """Copy a file without one variable, and return its dimensions, with a new one for `members`."""
    old.set_auto_maskandscale(False)
    old.set_auto_chartostring(False)
    new.setncatts(vars(old))
    for dim in old.dimensions.values():
        new.createDimension(dim.name, len(dim))
    dims = old[name].dimensions
    if members is not None:  # First, so that a reader finds it before any label of the lone run.
        taken = {*old.dimensions, *old.variables}
        member = next(dim for dim in ("member", "realization", "member_id") if dim not in taken)
        new.createDimension(member, members)
        new.createVariable(member, "i4", member).setncatts(_MEMBER)
        new[member][:] = np.arange(members)
        dims = (member, *dims)
    for source in (each for each in old.variables.values() if each.name != name):
        attributes = dict(vars(source))
        fill = attributes.pop("_FillValue", None)
        if fill is not None and source.dtype is not str:
            # A fill value that its type cannot hold never matched anything.
            with np.errstate(invalid="ignore", over="ignore"):
                cast = np.asarray(fill).astype(source.dtype)
            fill = cast if cast == fill or cast != cast else None
        packed: Any = "zlib" if source.dtype is not str and source.ndim > 1 else None
        copy = new.createVariable(
            source.name, source.dtype, source.dimensions, packed, complevel=1, fill_value=fill
        )
        copy.set_auto_maskandscale(False)
        copy.set_auto_chartostring(False)
        copy.setncatts(attributes)
        copy[...] = source[...]
    return tuple(dims)


def _on_own_levels(series: Series, read: Field, change: Floats) -> Floats:
    """A (members, depths, rows, columns) change, on the file's levels from the top; 0 where dry."""
    terrain = series.levels.terrain
    if terrain is None or read.depths is None or read.bathymetry is None:
        return np.nan_to_num(change)
    bed = np.nan_to_num(read.bathymetry)
    level = np.interp(terrain.fractions(bed) * bed, read.depths, np.arange(len(read.depths)))
    level = np.minimum(level, np.maximum(np.isfinite(change[0]).sum(0) - 1, 0))
    above, below = (
        np.take_along_axis(change, edge(level).astype(int)[None], 1) for edge in (np.floor, np.ceil)
    )
    return np.nan_to_num(above + (level % 1).astype(np.float32) * (below - above))


def write_plain(path: Path, analysis: Field, flow: Field | None, history: str) -> None:
    """Write an ensemble's temperature as CF NetCDF, with its ice and any currents."""
    grid, coordinates = analysis.grid, {}
    plane = ("lat", "lon") if grid.rectilinear else ("y", "x")
    north, east = (grid.y[:, 0], grid.x[0]) if grid.rectilinear else (grid.y, grid.x)
    coordinates["lat"] = _cf(plane[: north.ndim], north, "latitude", "degrees_north")
    coordinates["lon"] = _cf(plane[-east.ndim :], east, "longitude", "degrees_east")

    def axes(field: Field, suffix: str) -> tuple[str, ...]:
        time, depth = f"time{suffix}", f"depth{suffix}"
        if field.epoch is not None:
            since = f"seconds since {field.epoch:%Y-%m-%d %H:%M:%S}"
            coordinates[time] = _cf([time], field.seconds, "time", since)
        depths = np.zeros(1) if field.depths is None else field.depths
        coordinates[depth] = _cf([depth], depths, "depth", "m", positive="down")
        return time, depth, *plane

    assert analysis.temperature is not None
    coordinates["member"] = xr.Variable("member", np.arange(len(analysis.temperature)), _MEMBER)
    dims = ("member", *axes(analysis, ""))
    variables = {"temperature": _cf(dims, analysis.temperature, "sea_water_temperature", "degC")}
    if analysis.bathymetry is not None:
        variables["bathymetry"] = _cf(plane, analysis.bathymetry, "sea_floor_depth", "m")
    if analysis.ice_cover is not None:
        variables["ice"] = _cf((dims[1], *plane), analysis.ice_cover, "sea_ice_area_fraction", "1")
    if flow is not None and flow.current is not None:
        alike = np.array_equal(flow.seconds, analysis.seconds)
        alike &= np.array_equal(np.asarray(flow.depths), np.asarray(analysis.depths))
        dims = axes(flow, "" if alike else "_current")
        u, v = np.where(flow.land, np.float32("nan"), np.moveaxis(flow.current.mean(0), -1, 0))
        variables["u"] = _cf(dims, u, "eastward_sea_water_velocity", "m s-1")
        variables["v"] = _cf(dims, v, "northward_sea_water_velocity", "m s-1")
    data = xr.Dataset(variables, coordinates, {"Conventions": "CF-1.8", **_stamp(history, "")})
    with _full_disk():
        data.to_netcdf(path, encoding={name: {"zlib": True, "complevel": 1} for name in variables})


def _cf(dims: Any, values: NDArray[Any], name: str, units: str, **more: str) -> xr.Variable:
    return xr.Variable(dims, values, {"standard_name": name, "units": units, **more})


def _stamp(history: str, earlier: str) -> dict[str, Any]:
    return {"history": f"{history}\n{earlier}".strip(), "toolkit_format": np.int32(FORMAT)}


@contextmanager
def _full_disk() -> Iterator[None]:
    """The NetCDF library reports a full disk as a RuntimeError."""
    try:
        yield
    except RuntimeError as error:
        raise OSError(str(error)) from error
