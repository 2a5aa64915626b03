"""Writing a built-in ocean as CF NetCDF."""

from pathlib import Path

import numpy as np
import xarray as xr

from toolkit import __version__
from toolkit.ocean.field import Field

FORMAT = 1

_AXES = ("member", "time", "depth", "lat", "lon")
_PACKED = {"dtype": "int16", "_FillValue": -32768, "zlib": True, "complevel": 1}


def write_ocean(path: Path, field: Field, title: str) -> None:
    """Write a dated, rectilinear field with all its parts, to 0.001 °C and 0.0002 m/s."""
    if field.temperature is None or field.current is None or field.epoch is None:
        raise ValueError("an ocean file needs temperature, currents and a date")
    dry = np.isnan(field.temperature[0, 0])
    east, north = (np.where(dry, np.float32("nan"), field.current[..., axis]) for axis in (0, 1))
    since = f"seconds since {field.epoch:%Y-%m-%d %H:%M:%S}"
    members = np.arange(len(field.temperature), dtype=np.int32)
    coordinates = {
        "member": ("member", members, _about("realization", "1")),
        "time": ("time", field.seconds, _about("time", since, axis="T", calendar="standard")),
        "depth": ("depth", field.depths, _about("depth", "m", axis="Z", positive="down")),
        "lat": ("lat", field.grid.y[:, 0], _about("latitude", "degrees_north", axis="Y")),
        "lon": ("lon", field.grid.x[0], _about("longitude", "degrees_east", axis="X")),
    }
    variables = {
        "temperature": (
            _AXES,
            field.temperature,
            _about("sea_water_temperature", "degree_Celsius"),
        ),
        "u": (_AXES, east, _about("eastward_sea_water_velocity", "m s-1")),
        "v": (_AXES, north, _about("northward_sea_water_velocity", "m s-1")),
        "bathymetry": (_AXES[3:], field.bathymetry, _about("sea_floor_depth_below_geoid", "m")),
    }
    attributes = {
        "Conventions": "CF-1.8",
        "title": title,
        "source": f"marine-rl-toolkit {__version__}, two-layer quasi-geostrophic model",
        "comment": "A simulated sea with an invented island. Not for navigation.",
        "toolkit_format": np.int32(FORMAT),
    }
    packed = _PACKED | {"chunksizes": (1, 1, *dry.shape)}
    encoding = {name: {"_FillValue": None} for name in coordinates} | {
        "temperature": packed | {"scale_factor": np.float32(1e-3), "add_offset": np.float32(15)},
        "u": packed | {"scale_factor": np.float32(2e-4)},
        "v": packed | {"scale_factor": np.float32(2e-4)},
    }
    try:
        xr.Dataset(variables, coordinates, attributes).to_netcdf(path, encoding=encoding)
    except RuntimeError as error:  # how the NetCDF library reports a full disk
        raise OSError(str(error)) from error


def _about(standard_name: str, units: str, **more: str) -> dict[str, str]:
    return {"standard_name": standard_name, "units": units, **more}
