"""Small forecasts for tests of routing, whose best routes can be worked out by hand.

By default they lie on the equator, where a hundredth of a degree is `CELL` metres either way.
"""

import json
from datetime import UTC, datetime, timedelta

import numpy as np
import xarray as xr
from sailing import Referee

CELL = 1111.9508
START = datetime(2024, 5, 1, tzinfo=UTC)
AXIS = np.arange(31) / 100


def after(hours):
    return START + timedelta(hours=hours)


def still(lon, lat, hours):
    return 0.001, 0.0  # Not quite zero, which files use for land.


class Sea:
    """A forecast on disk, and the referee who knows the same arrays without reading it.

    `flow(lon, lat, hours)` gives east and north. `lon` and `lat` are axes, or (rows, columns).
    Further variables are (rows, columns) or (hours, rows, columns), with their attributes.
    """

    def __init__(
        self, folder, flow=still, land=None, lon=AXIS, lat=AXIS - 0.15, hours=(0, 48), **more
    ):
        x, y = np.meshgrid(lon, lat) if np.ndim(lon) == 1 else (lon, lat)
        dry = np.zeros(x.shape, bool)
        if land is not None:
            dry[land] = True
        hours = np.array(hours, float)
        calm = np.zeros((len(hours), *x.shape))
        east, north = (calm + part for part in flow(x, y, hours[:, None, None]))
        self.referee = Referee(x, y, dry, 3600 * hours, east * ~dry, north * ~dry)
        axes = ("time", "y", "x")
        variables = {
            name: (axes, np.where(dry, np.nan, values), {"standard_name": cf, "units": "m s-1"})
            for name, values, cf in (
                ("uo", east, "eastward_sea_water_velocity"),
                ("vo", north, "northward_sea_water_velocity"),
            )
        }
        variables |= {name: (axes[-v.ndim :], v, attrs) for name, (v, attrs) in more.items()}
        coordinates = {
            "time": ("time", hours, {"units": "hours since 2024-05-01"}),
            "lon": ("x" if np.ndim(lon) == 1 else axes[1:], lon, {"units": "degrees_east"}),
            "lat": ("y" if np.ndim(lat) == 1 else axes[1:], lat, {"units": "degrees_north"}),
        }
        self.path = folder / f"sea{len(list(folder.glob('sea*.nc')))}.nc"
        xr.Dataset(variables, coordinates).to_netcdf(self.path)


def box(west, south, east, north):
    corners = [[west, south], [east, south], [east, north], [west, north], [west, south]]
    return {"type": "Polygon", "coordinates": [corners]}


def zone_file(folder, *geometries):
    features = [
        {"type": "Feature", "properties": {"name": f"range {number}"}, "geometry": geometry}
        for number, geometry in enumerate(geometries, 1)
    ]
    path = folder / "zones.geojson"
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path
